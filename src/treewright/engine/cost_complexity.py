"""Exact cost-complexity pruning (Breiman et al. 1984, chapter 3), at a given complexity or by cross-validation."""

from dataclasses import replace

import numpy as np

from treewright.engine.folds import deal_folds
from treewright.engine.grower import Growth
from treewright.engine.job import Job
from treewright.engine.metrics import Brier, ErrorCost, Metric, SquaredError
from treewright.jit import kernel, subkernel
from treewright.model.outcome import TIE, Regression
from treewright.model.record import Curve
from treewright.model.routing import land
from treewright.model.splits import BELOW, LEVELS
from treewright.model.tree import Tree

FOLDS = 10
STANDARD_ERRORS = 0.25
#: Folds are grown together while they hold no more cells than this, which spares small tables Python's overhead.
_CELLS_TOGETHER = 1 << 21
#: Risks below this share of the root's are rounding error.
_NOISE = 1e-12


@subkernel
def _merge(a: int, b: int, key: np.ndarray, links: np.ndarray) -> int:
    """Merge two skew heaps, with the largest key on top. -1 is the empty heap."""
    top, tail = -1, -1
    while a >= 0 or b >= 0:
        if a < 0 or (b >= 0 and key[b] > key[a]):
            a, b = b, a
        if tail < 0:
            top = a
        else:
            links[tail, 0] = a
        if b < 0:
            break
        tail, a = a, links[a, 1]
        links[tail, 1] = links[tail, 0]
    return top


@kernel
def _find_complexities(
    first_child: np.ndarray, risk: np.ndarray, key: np.ndarray, cost: np.ndarray, links: np.ndarray
) -> None:
    """Write to `key` the price of a leaf at which each split goes.

    A split absorbs those below it that save more risk per leaf than it does, since they can only go when it goes.
    `links` (all -1) holds a heap of the others: its columns are the two children in the heap, and each node's top.
    """
    for t in range(len(risk) - 1, -1, -1):
        if first_child[t] == first_child[t + 1]:
            continue
        saved, leaves, heap = risk[t], -1.0, np.int64(-1)
        for child in range(first_child[t], first_child[t + 1]):
            saved -= risk[child]
            leaves += 1
            heap = _merge(heap, links[child, 2], key, links)
        while heap >= 0 and key[heap] * leaves >= saved:
            saved += key[heap] * cost[heap]
            leaves += cost[heap]
            heap = _merge(links[heap, 0], links[heap, 1], key, links)
        key[t], cost[t] = max(saved / leaves, 0.0), leaves
        links[t, 2] = _merge(heap, t, key, links)
    for t in range(len(risk)):
        for child in range(first_child[t], first_child[t + 1]):
            key[child] = min(key[child], key[t])


def complexities(tree: Tree, risk: np.ndarray) -> np.ndarray:
    """Return, for each node, the price of a leaf from which on it is no longer split. It is 0 at the leaves."""
    key, raised = np.zeros(len(tree)), np.array(risk)
    if tree.is_root_forced:  # a forced split outlasts all others
        raised[: tree.n_roots] *= 1 + tree.n_children[: tree.n_roots]
    _find_complexities(tree.first_child, raised, key, np.empty(len(tree)), np.full((len(tree), 3), -1))
    key[key <= _NOISE * risk[0]] = 0
    return key


def _sequence(tree: Tree, complexity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the prices that give the nested subtrees, from the root alone to the largest, and their leaves."""
    order = (-complexity).argsort()
    prices = complexity[order]
    is_new = np.append(True, prices[1:] < prices[:-1] * (1 - TIE))
    added = np.append(0, np.maximum(tree.n_children[order] - 1, 0).cumsum()[:-1])
    is_new[0] = not tree.is_root_forced or len(tree) == 1
    return prices[is_new], 1 + added[is_new]


def prune_at_cp(job: Job, growth: Growth, cp: float) -> Tree:
    """Keep the smallest subtree that minimises its risk plus `cp` times the root's risk for each leaf."""
    outcome = job.outcome
    root_risk = outcome.risk(job.root_sums)[0]
    price, may_split = cp * root_risk, growth.may_split
    job.progress.begin("Growing", job.n_rows)
    tree = job.grow(
        replace(
            growth,
            may_split=lambda batch: may_split(batch) & (outcome.risk(batch.sums) > price),
            least_gain=_NOISE * root_risk,  # rpart stops at zero gain
        )
    )
    complexity = complexities(tree, outcome.risk(tree.sums))
    prices, leaves = _sequence(tree, complexity)
    least_price = prices[leaves <= max(job.options.max_leaf_nodes or np.inf, leaves[0])][-1]
    return tree.cut_back(complexity > max(price * (1 + TIE), least_price))


def prune_by_validation(job: Job, growth: Growth) -> tuple[Tree, Curve]:
    """Grow a tree, and keep the subtree that cross-validation finds best."""
    options, metric = job.options, choose_metric(job)
    n_folds = int(min(options.folds or FOLDS, job.n_rows))
    job.progress.begin("Growing and cross-validating", job.n_rows * n_folds)
    tree = job.grow(growth)
    risk = metric.risk(tree.sums)
    complexity = complexities(tree, risk)
    prices, leaves = _sequence(tree, complexity)
    if len(prices) == 1:
        return tree.cut_back(complexity > prices[0]), Curve(metric.name)

    # Each subtree is the best one over a range of prices, and the geometric mean of that range stands for it.
    typical = np.append(np.inf, np.sqrt(prices[:-1]) * np.sqrt(prices[1:]))
    total, squares = cross_validate(job, growth, metric, typical, deal_folds(job, n_folds))
    weight = job.weight.sum()
    validated = total / weight
    error = np.sqrt(np.maximum(squares / weight - validated**2, 0) / weight)
    allowed = np.where(leaves <= (options.max_leaf_nodes or np.inf), validated, np.inf)
    best = allowed.argmin()
    margin = STANDARD_ERRORS if options.standard_errors is None else options.standard_errors
    chosen = int((allowed <= allowed[best] * (1 + TIE) + margin * error[best]).argmax())
    trained = (risk[tree.is_leaf].sum() + np.append((prices[:-1] * np.diff(leaves))[::-1].cumsum()[::-1], 0)) / weight
    curve = Curve(metric.name, n_folds, leaves.tolist(), trained.tolist(), validated.tolist(), error.tolist())
    return tree.cut_back(complexity > prices[chosen]), curve


def choose_metric(job: Job) -> Metric:
    if isinstance(job.outcome, Regression):
        return SquaredError()
    return ErrorCost(job.outcome) if job.options.metric == "error" else Brier(job.altered_factors)


def cross_validate(job: Job, growth: Growth, metric: Metric, prices: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Return the held-out rows' total loss and total squared loss at each of the descending `prices`."""
    if growth.surrogates:
        growth = replace(growth, surrogates=replace(growth.surrogates, only_where_used=True))
    steps = np.zeros((2, len(prices) + 1))
    together = max(1, _CELLS_TOGETHER // len(job.data.matrix.cells))
    for first in range(0, len(held), together):
        some = held[first : first + together]
        forest = job.grow(growth, job.count - some)
        losses = _held_out_losses(job, forest, metric, some)

        # Risks shrink with the rows, so a fold's prices do too. A node answers from the first price at which its
        # parent is split, until the first at which it is split itself.
        share = job.outcome.weight(forest.sums)[forest.root] / job.weight.sum()
        complexity = complexities(forest, metric.risk(forest.sums)) / share
        until = np.searchsorted(-prices * (1 + TIE), -complexity, side="right")
        since = np.where(forest.parent < 0, 0, until[forest.parent])
        for power, (passing, ending) in enumerate(losses):
            steps[power] += np.bincount(since, passing + ending, len(prices) + 1)
            steps[power] -= np.bincount(until, passing, len(prices) + 1)
    return steps.cumsum(axis=1)[:, :-1]


def _held_out_losses(job: Job, forest: Tree, metric: Metric, held: np.ndarray) -> np.ndarray:
    """Return (loss, squared loss) by (rows that pass through the node, rows that end there) by nodes."""
    roots, rows = held.nonzero()
    totals, losses = np.zeros((2, 2, len(forest))), metric.losses(forest.sums)
    for at, nodes, share in land(_steadied(forest), job.data.matrix, rows, roots):
        y, weight = job.data.y[rows[at]], share * held[roots[at], rows[at]] * job.row_weight[rows[at]]
        ends_here = 1
        while len(nodes):
            loss = metric.loss(losses, nodes, y)
            np.add.at(totals[0, ends_here], nodes, weight * loss)
            np.add.at(totals[1, ends_here], nodes, weight * loss * loss)
            nodes, ends_here = forest.parent[nodes], 0
            if not (inside := nodes >= 0).all():
                nodes, y, weight = nodes[inside], y[inside], weight[inside]
    return totals


def _steadied(tree: Tree) -> Tree:
    """Move cuts by a hair, so that a held-out value on a midpoint takes the same side whatever its unit."""
    splits = tree.splits
    direction = np.select([splits.kind == LEVELS, splits.kind == BELOW], [0, -1], 1).repeat(splits.stop - splits.start)
    return replace(
        tree, splits=splits._replace(points=splits.points * (1 + np.sign(splits.points) * direction * 1e-14))
    )
