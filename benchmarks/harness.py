"""Timing, peak memory and report lines, shared by the benchmarks."""

import gc
import os
import platform
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path


def best_time(work, budget=3.0, most=30):
    """Return the least of several timings within about `budget` seconds, and the work's result."""
    times = []
    while len(times) < most and sum(times) < budget:
        gc.collect()
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def process_time(*arguments, **environment):
    """Time the `treewright` command as a whole process."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "treewright", *map(str, arguments)]
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - start


def _status(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def added_memory(work):
    """Return how many bytes the process's peak rose above its size before `work`. Needs Linux."""
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS")
    work()
    return _status("VmHWM") - before


def seconds(t):
    return f"{t:.2f} s" if t >= 0.995 else f"{t * 1e3:.3g} ms" if t >= 1e-3 else f"{t * 1e6:.3g} µs"


def line(*cells):
    """Print one row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(title, *columns):
    print(f"\n## {title}\n")
    line(*columns)
    line(*["---"] * len(columns))


def describe_machine(*packages):
    versions = [f"{name} {metadata.version(name)}" for name in ("numpy", "numba", "polars", *packages)]
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, {', '.join(versions)}")
