"""Seeded synthetic tables."""

import numpy as np


def normal(n_rows, n_columns=20, n_classes=2, seed=0):
    """Normal float64 columns, and a noisy target that depends on four of them: a class, or with 0 classes a number."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    signal = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + 0.5 * rng.normal(size=n_rows)
    if not n_classes:
        return X, signal
    return X, np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))
