"""What a node's statistics mean: its weight, its estimate, its answer and its risk."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

#: Figures that differ by less than this share of their size are tied.
TIE = 1e-10

# The statistics of a node in regression.
WEIGHT, MEAN, SQUARES = 0, 1, 2


def first_largest(scores: np.ndarray) -> np.ndarray:
    """Return, for each line of scores of about size 1, the first that ties with the largest."""
    return (scores >= scores.max(axis=1, keepdims=True) - TIE).argmax(axis=1)


@dataclass(frozen=True, eq=False)
class Classification:
    """A node's statistics are the weights of its classes."""

    classes: tuple[str | int | float | bool, ...]
    prior_factors: np.ndarray
    """What each class's weight is multiplied by so that the root has the wanted priors."""
    costs: np.ndarray | None = None
    """True classes by predicted ones; without it every error costs 1."""

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @cached_property
    def cost_matrix(self) -> np.ndarray:
        return 1 - np.eye(self.n_classes) if self.costs is None else self.costs

    def weight(self, sums: np.ndarray) -> np.ndarray:
        return sums.sum(axis=1)

    def varies(self, sums: np.ndarray) -> np.ndarray:
        return (sums > 0).sum(axis=1) > 1

    def estimate(self, sums: np.ndarray) -> np.ndarray:
        """Return the probabilities of the classes."""
        mass = sums * self.prior_factors
        return mass / mass.sum(axis=1, keepdims=True)

    def decide(self, estimates: np.ndarray) -> np.ndarray:
        """Return the class of least expected cost, and the first of those that tie."""
        return first_largest(estimates if self.costs is None else -estimates @ self.costs / (self.costs.max() or 1))

    def risk(self, sums: np.ndarray) -> np.ndarray:
        """Return the cost of each node's errors."""
        mass = sums * self.prior_factors
        return mass.sum(axis=1) - mass.max(axis=1) if self.costs is None else (mass @ self.costs).min(axis=1)


@dataclass(frozen=True)
class Regression:
    """A node's statistics are its weight, its mean and its sum of squares about the mean."""

    n_classes = 0

    def weight(self, sums: np.ndarray) -> np.ndarray:
        return sums[:, WEIGHT]

    def varies(self, sums: np.ndarray) -> np.ndarray:
        return sums[:, SQUARES] > 0

    def estimate(self, sums: np.ndarray) -> np.ndarray:
        """Return the means, as one column."""
        return sums[:, MEAN : MEAN + 1]

    def decide(self, estimates: np.ndarray) -> np.ndarray:
        return estimates[:, 0]

    def risk(self, sums: np.ndarray) -> np.ndarray:
        return sums[:, SQUARES]

    def spread(self, sums: np.ndarray) -> np.ndarray:
        """Return the standard deviations, with the weight as divisor."""
        return np.sqrt(sums[:, SQUARES] / sums[:, WEIGHT])


Outcome = Classification | Regression
