"""From where rows land in a tree to their estimates."""

from typing import NamedTuple

import numpy as np

from treewright.data.matrix import Matrix
from treewright.model.routing import land
from treewright.model.tree import Tree
from treewright.workers import Workers

_ROWS_AT_ONCE = 1 << 15


class Scores(NamedTuple):
    estimates: np.ndarray
    """Rows by class probabilities, or by the one predicted number."""
    node: np.ndarray


def blend(tree: Tree, values: np.ndarray, matrix: Matrix, rows: np.ndarray) -> Scores:
    """Give each row the `values` of the node where it ends, or their blend if it is shared between branches.

    A shared row's node is the one that takes its largest share, and the lowest-numbered of those that tie.
    """
    estimates, nodes = np.empty((len(rows), values.shape[1])), np.empty(len(rows), np.int64)

    def score_from(first: int) -> None:
        some = slice(first, first + _ROWS_AT_ONCE)
        landings = land(tree, matrix, rows[some])
        at, node, _ = next(landings)
        whole = slice(None) if len(at) == len(rows[some]) else at
        estimates[some][whole], nodes[some][whole] = values.take(node, axis=0), node
        for at, node, share in landings:
            order = np.lexsort((node, -share.round(12), at))
            shared, starts = np.unique(at[order], return_index=True)
            estimates[some][shared] = np.add.reduceat(values[node[order]] * share[order, None], starts)
            nodes[some][shared] = node[order[starts]]

    with Workers() as workers:
        workers.map(score_from, range(0, len(rows), _ROWS_AT_ONCE), len(rows))
    return Scores(estimates, nodes)
