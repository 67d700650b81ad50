"""The encoded table that kernels read."""

from typing import NamedTuple, Self

import numpy as np


class Matrix(NamedTuple):
    """Rows by features of float64: numbers as they are, levels by their code, and NaN for a missing value.

    The cells are flat with explicit steps, so that row-major and column-major arrays are both used in place, by the
    same compiled kernel.
    """

    cells: np.ndarray
    row_step: int
    feature_step: int
    n_rows: int
    n_features: int

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        """Wrap a two-dimensional array, copying it only if it is not contiguous float64."""
        n_rows, n_features = values.shape
        by_column = not values.flags.c_contiguous
        cells = np.require(values, np.float64, ["F" if by_column else "C", "A"]).ravel("K").view()
        cells.flags.writeable = False
        row_step, feature_step = (1, n_rows) if by_column else (n_features, 1)
        return cls(cells, row_step, feature_step, n_rows, n_features)

    @property
    def values(self) -> np.ndarray:
        """The cells as a read-only array of rows by features."""
        return self.cells.reshape((self.n_rows, self.n_features), order="F" if self.row_step == 1 else "C")
