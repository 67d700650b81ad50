"""Conditions as structure. They are read off splits and merged here, and only spelled elsewhere."""

import math
from dataclasses import dataclass, replace
from typing import Self

from treewright.data.schema import Schema
from treewright.model.splits import BELOW, LEVELS, Splits


@dataclass(frozen=True)
class Condition:
    """The values of one feature that pass: a set of levels, or an interval of the encoded numbers."""

    feature: int
    codes: frozenset[int] | None = None
    """For nominal and ordinal features."""
    low: float = -math.inf
    high: float = math.inf
    includes_low: bool = False
    """Whether the interval is `low <= x < high`, and not `low < x <= high`."""
    missing: bool = False
    """Whether a missing value passes too."""

    @property
    def admits_values(self) -> bool:
        return self.low < self.high if self.codes is None else bool(self.codes)

    def admits(self, x: float) -> bool:
        if x != x:
            return self.missing
        if self.codes is not None:
            return x in self.codes
        above = self.low == -math.inf or (x >= self.low if self.includes_low else x > self.low)
        return above and (self.high == math.inf or (x < self.high if self.includes_low else x <= self.high))

    def __and__(self, other: Self) -> Self:
        codes = None if self.codes is None or other.codes is None else self.codes & other.codes
        low, high = max(self.low, other.low), min(self.high, other.high)
        return replace(self, codes=codes, low=low, high=high, missing=self.missing and other.missing)


def branch_conditions(splits: Splits, s: int, schema: Schema) -> dict[int, Condition]:
    """Return the condition of each answer of split `s`, by branch, ENDS_HERE or PASS."""
    f, kind, slots = int(splits.feature[s]), splits.kind[s], slice(splits.start[s], splits.stop[s])
    points, branches, feature = splits.points[slots].tolist()[:-1], splits.branches[slots].tolist(), schema.features[f]
    conditions = {}
    if kind == LEVELS:
        members: dict[int, set[int]] = {branch: set() for branch in branches}
        for point, branch in zip(points, branches, strict=False):
            members[branch].add(int(point))
        if len(points) < len(feature.levels):
            members[branches[-1]] |= set(range(len(feature.levels))).difference(points)
        conditions = {branch: Condition(f, frozenset(codes)) for branch, codes in members.items() if codes}
    else:
        for low, high, branch in zip([-math.inf, *points], [*points, math.inf], branches, strict=True):
            interval = Condition(f, None, low, high, bool(kind == BELOW))
            if feature.has_levels:
                interval = Condition(f, frozenset(filter(interval.admits, range(len(feature.levels)))))
            conditions[branch] = interval
    if (branch := int(splits.missing[s])) >= 0:
        nothing = Condition(f, frozenset() if feature.has_levels else None, math.inf, -math.inf, bool(kind == BELOW))
        conditions[branch] = replace(conditions.get(branch, nothing), missing=True)
    return conditions


def narrow(path: tuple[Condition, ...], condition: Condition) -> tuple[Condition, ...]:
    """Add a condition to those of a path, keeping one for each feature."""
    if all(earlier.feature != condition.feature for earlier in path):
        return (*path, condition)
    return tuple(earlier & condition if earlier.feature == condition.feature else earlier for earlier in path)
