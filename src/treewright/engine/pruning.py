"""Growing a tree and cutting it back in the way that the options ask, whichever algorithm it belongs to."""

import heapq
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treewright.engine.cost_complexity import prune_at_cp, prune_by_validation
from treewright.engine.grower import Growth
from treewright.engine.job import Job
from treewright.model.record import Curve
from treewright.model.tree import Tree


class Fitted(NamedTuple):
    tree: Tree
    curve: Curve | None = None


def grow_and_prune(job: Job, growth: Growth) -> Fitted:
    options = job.options
    if options.prune == "cost-complexity":
        return (
            Fitted(*prune_by_validation(job, growth))
            if options.cp is None
            else Fitted(prune_at_cp(job, growth, options.cp))
        )
    job.progress.begin("Growing", job.n_rows)
    if options.max_leaf_nodes is None:
        return Fitted(job.grow(growth))
    tree = job.grow(replace(growth, max_depth=min(growth.max_depth, options.max_leaf_nodes - 1)))
    return Fitted(keep_best_splits(tree, options.max_leaf_nodes))


def keep_best_splits(tree: Tree, most_leaves: int) -> Tree:
    """Keep what best-first growth would have reached: splits in the order of their gain, while they fit."""
    stays_split, n_leaves = np.zeros(len(tree), bool), 1
    waiting = [] if tree.is_leaf[0] else [(0.0, 0)]
    while waiting and n_leaves < most_leaves:
        _, node = heapq.heappop(waiting)
        if n_leaves + tree.n_children[node] - 1 <= most_leaves:
            stays_split[node] = True
            n_leaves += tree.n_children[node] - 1
            for child in tree.children(node):
                if not tree.is_leaf[child]:
                    heapq.heappush(waiting, (-tree.splits.gain[tree.first_split[child]], child))
    return tree.cut_back(stays_split)
