"""What an algorithm declares, and the small parts that recipes share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from treewright.engine import impurity
from treewright.engine.job import Job
from treewright.engine.pruning import Fitted
from treewright.engine.source import Batch
from treewright.options import CriterionName, Pruning, Task

IMPURITIES = {
    "gini": impurity.GINI,
    "gain": impurity.ENTROPY,
    "gain-ratio": impurity.ENTROPY,
    "twoing": impurity.TWOING,
    "variance": impurity.VARIANCE,
}


@dataclass(frozen=True)
class Recipe:
    title: str
    fit: Callable[[Job], Fitted]
    """Takes a job whose `task`, `criterion` and `prune` are settled."""
    criteria: dict[Task, tuple[CriterionName, ...]]
    """For each task that the algorithm can do; the first is the default."""
    prune: Pruning
    keeps_blank_rows: bool
    """Whether rows that lack every feature are trained on."""


def impure_with_rows(job: Job, least_rows: float) -> Callable[[Batch], np.ndarray]:
    """Return the usual test of whether a node may be split."""
    return lambda batch: (batch.n_rows >= least_rows) & job.outcome.varies(batch.sums)
