"""Growing a tree and cutting it back in the way that the options ask, whichever algorithm it belongs to."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from treewright.engine.cost_complexity import prune_at_cp, prune_by_validation
from treewright.engine.grower import Growth
from treewright.engine.job import Job
from treewright.engine.pessimism import SLACK, Pessimism, pessimistic_errors
from treewright.engine.trimming import keep_best_splits, prune_bottom_up
from treewright.model.predictors import Predictor
from treewright.model.record import Curve
from treewright.model.tree import Tree


class Fitted(NamedTuple):
    predictor: Predictor
    curve: Curve | None = None
    notes: tuple[str, ...] = ()


class Pruned(NamedTuple):
    tree: Tree
    curve: Curve | None = None


def grow_and_prune(job: Job, growth: Growth, error_based: Callable[[Tree], Tree] | None = None) -> Pruned:
    """`error_based` is the algorithm's own form of that pruning, if it has one."""
    options, most_leaves = job.options, job.options.max_leaf_nodes
    if options.prune == "cost-complexity":
        if options.cp is None:
            return Pruned(*prune_by_validation(job, growth))
        return Pruned(prune_at_cp(job, growth, options.cp))
    if most_leaves is not None and options.prune == "none":
        growth = replace(growth, max_depth=min(growth.max_depth, most_leaves - 1))
    job.progress.begin("Growing", job.n_rows)
    tree = job.grow(growth)
    if options.prune == "error-based":
        tree = error_based(tree) if error_based else prune_pessimistically(job, tree)
    return Pruned(tree if most_leaves is None else keep_best_splits(tree, most_leaves))


def prune_pessimistically(job: Job, tree: Tree) -> Tree:
    """Error-based pruning without raising, which would detach splits from their surrogates and their tests."""
    pessimism = Pessimism.of(job.options.confidence, job.source.n_classes, job.altered_factors)
    return prune_bottom_up(tree, pessimistic_errors(pessimism, tree.sums), SLACK)
