"""The parts of CHAID's search: bins for numeric features, merged categories, and selection by adjusted p."""

from dataclasses import replace

import numpy as np

from treewright.data.dataset import Dataset
from treewright.data.matrix import Matrix
from treewright.engine.merging import Merging, merge_categories
from treewright.engine.search import LevelFinder, Offers
from treewright.engine.selection import NO_SPLIT
from treewright.jit import kernel
from treewright.model.splits import LOG_P, PASS, UP_TO, Splits
from treewright.ragged import offsets
from treewright.workers import Workers

#: Values of ln p this close are tied.
LOG_P_TIE = 1e-9
_LARGEST = float(np.finfo(float).max)


def bin_limits(x: np.ndarray, count: np.ndarray | None, n_bins: int) -> np.ndarray:
    """Return the largest value of each of SPSS's bins, which divide the mean ranks evenly. Empty bins vanish."""
    if count is None:
        x = np.sort(x)
        x = x[: x.searchsorted(np.nan)]
        rows_before = None
    else:
        order = x.argsort()[: np.count_nonzero(x == x)]
        x, rows_before = x[order], offsets(count[order].astype(np.int64))
    if not len(x):
        return x
    # A bin can only end at the value that holds a boundary's rank, or at the value before it.
    n = len(x) if rows_before is None else int(rows_before[-1])
    ranks = np.array([min(n, -(-edge * (n + 1) // n_bins)) for edge in range(1, n_bins + 1)])
    holders = ranks - 1 if rows_before is None else rows_before.searchsorted(ranks) - 1
    first, last = x.searchsorted(x[holders]), x.searchsorted(x[holders], side="right")
    twice_mean_rank = first + last + 1 if rows_before is None else rows_before[first] + rows_before[last] + 1
    is_below = [n_bins * rank < 2 * edge * (n + 1) for edge, rank in enumerate(twice_mean_rank.tolist(), 1)]
    ends = np.where(is_below, last, first)
    return np.unique(x[ends[ends > 0] - 1]).clip(-_LARGEST, _LARGEST)


@kernel
def _round_up(limits: np.ndarray, x: np.ndarray) -> None:
    """Replace each known value by the limit of its bin."""
    for i in range(len(x)):
        low, n = 0, len(limits) - 1
        while n > 0:
            half = n >> 1
            low += (n - half) * (x[i] > limits[np.uint64(low + half)])
            n = half
        x[i] = limits[np.uint64(low)] if x[i] == x[i] else np.nan


def binned(data: Dataset, n_bins: int, workers: Workers) -> Dataset:
    """Return the table with each numeric value rounded up to its bin's limit, so that cuts fall on the limits."""
    values, count = np.empty(data.matrix.values.shape[::-1]), None if (data.count == 1).all() else data.count

    def bin_column(f: int) -> None:
        values[f] = data.matrix.values[:, f]
        if not data.schema.features[f].has_levels and len(limits := bin_limits(values[f], count, n_bins)):
            _round_up(limits, values[f])

    workers.map(bin_column, range(len(values)), values.size)
    return replace(data, matrix=Matrix.of(values.T))


class MergedCategories(LevelFinder):
    """Gives a branch to each group of categories. Missing is a category; ordered ones merge with neighbours."""

    def __init__(self, offers: Offers, rule: Merging, is_nominal: bool) -> None:
        super().__init__(offers, is_nominal)
        self.rule, self.is_nominal, self.tests = rule, is_nominal, offers.tests

    def assign(self, features: np.ndarray, work: np.ndarray) -> None:
        merge_categories(
            features, self.is_nominal, self.tables, self.criterion, self.rule, self.noise, self.figures, self.tests
        )

    def splits(self, features: np.ndarray, nodes: np.ndarray) -> Splits:
        splits = super().splits(features, nodes)
        last, branches = splits.stop - 1, splits.branches
        splits = splits._replace(missing=branches[last], test=self.tests[features, nodes])
        branches[last] = PASS
        if self.is_nominal:
            return splits
        # Keep the highest category of each group. Its value is the cut, so categories that the node lacks go up.
        is_kept = branches != np.roll(branches, -1)
        is_kept[last] = False
        edges = offsets(np.add.reduceat(is_kept, splits.start, dtype=np.int64))
        points = splits.points[is_kept]
        points[edges[1:] - 1] = 0
        return splits._replace(
            kind=np.full(len(last), UP_TO), start=edges[:-1], stop=edges[1:], points=points, branches=branches[is_kept]
        )


def least_p(log_p: np.ndarray, log_alpha: float) -> np.ndarray:
    """Return the earliest feature that ties with the least p, if that is significant."""
    least = log_p.min(axis=0)
    return np.where(least <= log_alpha, (log_p <= least + LOG_P_TIE).argmax(axis=0), NO_SPLIT)


def by_adjusted_p(offers: Offers, log_alpha: float) -> np.ndarray:
    log_p = np.where(offers.gain >= 0, offers.tests[:, :, LOG_P], np.inf)
    return least_p(log_p, log_alpha if log_alpha < 0 else _LARGEST)  # an adjusted p above 1 counts as 1
