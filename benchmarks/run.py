"""Time Treewright beside its peers: python benchmarks/run.py [PART ...]. docs/benchmarks.md has the results."""

import multiprocessing
import sys
import tempfile

import polars as pl
import tables
from harness import added_memory, best_time, describe_machine, heading, line, process_time, seconds

import treewright as tw

UNPRUNED = {"algorithm": "cart", "prune": "none", "surrogates": 0, "min_samples_leaf": 5}


def fitting():
    from sklearn.tree import DecisionTreeClassifier

    heading("Unpruned CART", "Rows", "Treewright", "Leaves", "scikit-learn", "Leaves", "Ratio")
    tw.train(*tables.normal(1000), **UNPRUNED)
    for n in (1000, 100_000, 1_000_000):
        X, y = tables.normal(n)
        ours, model = best_time(lambda X=X, y=y: tw.train(X, y, **UNPRUNED))
        theirs, peer = best_time(lambda X=X, y=y: DecisionTreeClassifier(min_samples_leaf=5, random_state=0).fit(X, y))
        line(f"{n:,}", seconds(ours), model.n_leaves, seconds(theirs), peer.get_n_leaves(), f"{theirs / ours:.1f}")


def _memory_ratio(as_frame):
    tw.train(*tables.normal(1000), **UNPRUNED)
    X, y = tables.normal(1_000_000)
    data = pl.DataFrame(X) if as_frame else X
    return added_memory(lambda: tw.train(data, y, **UNPRUNED)) / X.nbytes


def memory():
    heading("Peak memory above the input", "Input", "Times the input")
    for name, as_frame in (("NumPy", False), ("Polars", True)):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            line(name, f"{pool.apply(_memory_ratio, [as_frame]):.2f}")


def startup():
    heading("treewright train example:credit", "First run", "Later runs")
    with tempfile.TemporaryDirectory() as cache:
        first, *later = (process_time("train", "example:credit", NUMBA_CACHE_DIR=cache) for _ in range(4))
    line(seconds(first), seconds(min(later)))


PARTS = {part.__name__: part for part in (fitting, memory, startup)}

if __name__ == "__main__":
    describe_machine("scikit-learn")
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
