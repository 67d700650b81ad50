"""The three things that can predict: a tree, a ruleset, and an ensemble of either."""

from dataclasses import dataclass

import numpy as np

from treewright.model.outcome import Outcome
from treewright.model.ruleset import RuleSet
from treewright.model.tree import Tree

Member = Tree | RuleSet


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Each member adds its confidence to the class that it predicts. The sums, scaled to 1, are the probabilities."""

    members: tuple[Member, ...]


Predictor = Member | Ensemble


def members_of(predictor: Predictor) -> tuple[Member, ...]:
    return predictor.members if isinstance(predictor, Ensemble) else (predictor,)


def count_leaves(member: Member) -> int:
    return int(member.is_leaf.sum()) if isinstance(member, Tree) else len(member.rules)


def credits(member: Member) -> tuple[np.ndarray, np.ndarray]:
    """Return each use of a feature, and its credit: a split's gain, or an even part of a rule's cover."""
    if isinstance(member, Tree):
        return member.splits.feature, member.splits.gain
    rules = member.arrays
    lengths = np.diff(rules.first)
    return rules.feature, (rules.weight / lengths).repeat(lengths)


def essential_features(member: Member) -> np.ndarray:
    """Return the features that are tested by more than surrogates."""
    if isinstance(member, Tree):
        return member.splits.feature[member.first_split[:-1][~member.is_leaf]]
    return member.arrays.feature


def smooth(tree: Tree, outcome: Outcome, estimates: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Add one row of the root's proportions to estimates that rest on `weight`, if the tree is smoothed."""
    if not tree.is_smoothed:
        return estimates
    return (estimates * weight[:, None] + outcome.estimate(tree.sums[:1])) / (weight[:, None] + 1)


def node_estimates(tree: Tree, outcome: Outcome) -> np.ndarray:
    """Return the estimate of a row that ends wholly at each node."""
    if tree.estimates is not None:
        return tree.estimates
    return smooth(tree, outcome, outcome.estimate(tree.sums), outcome.weight(tree.sums))
