"""Choosing, in each node, among the features' offers. A selector returns a feature for each node, or NO_SPLIT."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from treewright.engine.impurity import SPLIT_INFO
from treewright.engine.search import Offers, Search
from treewright.engine.source import Batch
from treewright.model.outcome import TIE
from treewright.model.splits import Splits

NO_SPLIT = -1

Selector = Callable[[Offers], np.ndarray]


@dataclass(frozen=True)
class Contest:
    """The usual way to choose splits: every feature offers its best, and a selector picks one."""

    search: Search
    select: Selector

    def __call__(self, batch: Batch, least_gain: float, forced: int | None) -> tuple[np.ndarray, Splits]:
        offers = Offers(self.search, batch, batch.targets())
        if forced is not None:
            features = np.where(offers.gain[forced] >= 0, forced, NO_SPLIT)
        else:
            if least_gain:
                offers.gain[offers.gain < least_gain] = -1
            features = self.select(offers)
        nodes = (features != NO_SPLIT).nonzero()[0]
        return nodes, offers.splits(features[nodes], nodes) if len(nodes) else Splits.join([])


def first_best(scores: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    """Return the earliest feature that ties with the best score. A negative score is no offer."""
    best = scores.max(axis=0)
    choice = (scores >= np.maximum(best * (1 - TIE) - noise, 0)).argmax(axis=0)
    choice[best < 0] = NO_SPLIT
    return choice


def by_gain(offers: Offers) -> np.ndarray:
    return first_best(offers.gain, offers.noise)


def gain_ratio(offers: Offers) -> np.ndarray:
    """Return each offer's gain for each unit of mass over its split information, or -1 where there is no offer."""
    information = np.maximum(offers.figures[:, :, SPLIT_INFO], TIE)
    gain = offers.gain * (offers.gain > offers.noise)
    return np.where(offers.gain >= 0, gain / offers.mass / information, -1)


def by_gain_ratio(offers: Offers) -> np.ndarray:
    return first_best(gain_ratio(offers), 0)
