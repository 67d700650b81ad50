"""Dealing rows into folds.

The deal depends on what the rows hold, and not on where they stand or what units they are in. So reordering a table,
rescaling a column, or writing ten equal rows as one with a frequency of 10, leaves a cross-validated tree as it was.
"""

import numpy as np

from treewright.engine.job import Job

_MIX = np.uint64(0xD6E8FEB86659FD93)
#: Above this many copies of rows, frequencies are shared out by chance and not dealt one by one.
_MOST_COPIES = 1 << 22


def deal_folds(job: Job, n_folds: int, stream: int = 0) -> np.ndarray:
    """Return folds by rows: how many copies of the row are held out in the fold. Classes are spread evenly.

    `stream` gives another deal from the same `random_state`.
    """
    rng = np.random.default_rng([job.options.random_state, stream])
    n_folds, count = int(min(n_folds, job.n_rows)), job.count.astype(np.int64)
    order = _fingerprints(job).argsort()
    held = np.zeros((n_folds, len(count)), np.min_scalar_type(count.max()))
    if job.n_rows > max(_MOST_COPIES, len(count)):
        held[:, order] = rng.multinomial(count[order], np.full(n_folds, 1 / n_folds)).T
        return held
    copies = rng.permutation(order.repeat(count[order]))
    if job.source.n_classes:
        copies = copies[job.data.y[copies].astype(np.uint16).argsort(kind="stable")]
    for fold in range(n_folds):
        held[fold] = np.bincount(copies[fold::n_folds], minlength=len(count))
    return held


def _fingerprints(job: Job) -> np.ndarray:
    """Hash each row's ranks in the features, the target and the weight."""
    data, source = job.data, job.source
    prints = np.zeros(len(data.y), np.uint64)

    def stir(ranks: np.ndarray) -> None:
        np.multiply(prints + ranks.astype(np.uint64) + np.uint64(1), _MIX, out=prints)
        np.bitwise_xor(prints, prints >> np.uint64(29), out=prints)

    for feature in np.flatnonzero(source.n_values > 1).tolist():
        stir(source.ranks(feature))
    stir(data.y if source.n_classes else np.unique(data.y, return_inverse=True)[1])
    if np.ptp(job.row_weight):
        stir(np.unique(job.row_weight, return_inverse=True)[1])
    return prints
