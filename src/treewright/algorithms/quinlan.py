"""What C4.5 and C5.0 share around their trees: winnowing, rulesets and boosting."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from treewright.engine.boosting import boost
from treewright.engine.grower import Growth
from treewright.engine.job import Job
from treewright.engine.pruning import Fitted, grow_and_prune
from treewright.engine.quinlan import Restriction
from treewright.engine.rule_candidates import ConditionCoder
from treewright.engine.rule_selection import make_ruleset
from treewright.engine.source import Batch
from treewright.engine.winnowing import winnow
from treewright.errors import listing
from treewright.model.outcome import TIE
from treewright.model.predictors import Ensemble, Member, count_leaves
from treewright.model.tree import Tree

LEAST_BRANCH = 2
#: A boosted tree may have this many times the leaves of the first.
_LEAF_ALLOWANCE = 1.1


@dataclass(frozen=True)
class Trial:
    """The circumstances of one of the trees that a fit grows."""

    least: float
    """The weight that two branches of a split must have."""
    least_to_split: float
    n_rows: float
    class_factors: np.ndarray | None
    restriction: Restriction
    is_first: bool = True
    is_winnowing: bool = False

    def may_split(self, purity: float) -> Callable[[Batch], np.ndarray]:
        """Return the test of whether a node is heavy enough, and its class holds less than `purity` of it."""

        def test(batch: Batch) -> np.ndarray:
            sums = batch.sums if self.class_factors is None else batch.sums * self.class_factors
            mass = sums.sum(axis=1)
            is_heavy = mass >= max(2 * self.least, self.least_to_split) * (1 - TIE)
            return is_heavy & (sums.max(axis=1) < purity * mass) & (self.restriction.allowance(mass) >= 2)

        return test


@dataclass(frozen=True)
class Parts:
    """How one algorithm grows, prunes by errors, and tidies a tree."""

    growth: Growth
    prune: Callable[[Tree], Tree]
    tidy: Callable[[Tree], Tree] = lambda tree: tree


def fit_with(job: Job, parts_for: Callable[[Job, Trial], Parts], class_factors: np.ndarray | None = None) -> Fitted:
    options, notes = job.options, []
    scale = 1.0 if class_factors is None else float(class_factors.min())
    least, everything = job.size(options.min_samples_leaf, LEAST_BRANCH), np.ones(job.data.matrix.n_features, bool)
    trial = Trial(
        least * scale,
        job.size(options.min_samples_split, 0) * scale,
        job.n_rows,
        class_factors,
        Restriction(everything),
    )

    def fit_for_winnowing(half: Job, usable: np.ndarray) -> tuple[Tree, Tree]:
        smaller = max(least / 2, LEAST_BRANCH) * scale
        parts = parts_for(
            half, replace(trial, least=smaller, n_rows=half.n_rows, restriction=Restriction(usable), is_winnowing=True)
        )
        grown = half.grow(parts.growth)
        return grown, parts.tidy(parts.prune(grown))

    if options.winnow:
        is_forced = np.array([name == options.first_split for name in job.data.schema.names])
        trial = replace(trial, restriction=Restriction(winnow(job, fit_for_winnowing) | is_forced))
        removed = [job.data.schema.names[f] for f in np.flatnonzero(~trial.restriction.usable)]
        notes.append(f"Winnowing removed {listing(removed, 20) or 'no feature'}.")

    parts = parts_for(job, trial)
    tree, curve = grow_and_prune(job, parts.growth, parts.prune)
    tree = parts.tidy(tree)
    allowance = replace(trial.restriction, leaves_per_weight=_LEAF_ALLOWANCE * count_leaves(tree) / job.n_rows)
    coder = ConditionCoder(job, max(1, int(trial.restriction.usable.sum())), tree)

    def as_member(own: Job, tree: Tree) -> Member:
        return make_ruleset(own, tree, coder, trial.least, class_factors) if options.ruleset else tree

    def fit_next(own: Job, heavy: np.ndarray) -> Member:
        parts = parts_for(own, replace(trial, restriction=allowance, is_first=False))
        grower = own.on_rows(heavy) if options.prune == "error-based" else own
        return as_member(own, parts.tidy(grow_and_prune(grower, parts.growth, parts.prune).tree))

    members, why = [as_member(job, tree)], ""
    if (options.trials or 1) > 1:
        members, why = boost(job, members[0], options.trials or 1, fit_next, scale)
    if why:
        notes.append(f"Boosting kept {len(members)} of {options.trials} trials, because {why}.")
    return Fitted(Ensemble(tuple(members)) if len(members) > 1 else members[0], curve, tuple(notes))
