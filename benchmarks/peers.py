"""Timing the programs that are not Python. Only their fit is timed, as they report it, and not their start or reading.

They need `Rscript` on the PATH with the packages C50 and rpart, and `java` with Weka's jar at $WEKA_JAR.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import polars as pl

WEKA_JAR = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")

_R_SCRIPT = """
suppressMessages({{ library(C50); library(rpart) }})
d <- read.csv("{path}", stringsAsFactors = TRUE, na.strings = ""); x <- d[names(d) != "y"]
times <- c()
while (length(times) < 5 && sum(times) < 3) times <- c(times, system.time(m <- {call})[["elapsed"]])
cat(min(times), if (inherits(m, "C5.0")) sum(m$size) else sum(m$frame$var == "<leaf>"))
"""


def _plain(table):
    """Give columns and levels names that every program can read. The target must be `y`."""
    names = [name if name == "y" else f"x{j}" for j, name in enumerate(table.columns)]
    columns = [("v" + c.rank("dense").cast(pl.String)) if c.dtype == pl.String else c for c in table]
    return pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])


def _output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def time_r(table, call):
    """Return the seconds and the leaves of an R call on `x` and `d$y`, or on `d`."""
    with tempfile.TemporaryDirectory() as folder:
        _plain(table).write_csv(path := Path(folder) / "table.csv")
        seconds, leaves = _output(
            "Rscript", "-e", _R_SCRIPT.format(path=path, call=call).replace("\n", ";")[1:]
        ).split()
    return float(seconds), int(leaves)


def time_j48(table):
    table = _plain(table)
    table = table.select(pl.exclude("y"), "y")
    kinds = ["{" + ",".join(c.drop_nulls().unique()) + "}" if c.dtype == pl.String else "numeric" for c in table]
    head = "".join(f"@attribute {name} {kind}\n" for name, kind in zip(table.columns, kinds, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.arff"
        path.write_text(f"@relation t\n{head}@data\n{table.write_csv(include_header=False, null_value='?')}")
        said = _output("java", "-Xmx12g", "-cp", WEKA_JAR, "weka.classifiers.trees.J48", "-t", str(path), "-no-cv")
    return float(re.search(r"build model: ([\d.]+)", said)[1]), int(re.search(r"Leaves\s*:\s*(\d+)", said)[1])
