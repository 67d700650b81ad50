"""Kernels that find each feature's best split by impurity, for every node of a batch.

A gain is the fall in impurity over the cases whose value is known, times their mass (in bits for entropy). Among
splits whose gains tie, the first wins. The kernels write to `figures`, which is features by nodes by figures, and
leave it alone where a feature has no admissible split.
"""

import math
from typing import NamedTuple

import numpy as np

from treewright.engine.entries import GAPS, MASS, START, STOP, TARGET, Entries
from treewright.engine.tables import Tables
from treewright.jit import AHEAD, kernel, prefetch, subkernel
from treewright.model.outcome import TIE

# Criteria. AGREEMENT is for surrogates: the mass that goes the same way as its class, 0 or 1.
VARIANCE, GINI, ENTROPY, TWOING, AGREEMENT = range(5)

# Figures: the gain; the entropy of the branches' masses, with the gaps as one more part; how many cuts were
# admissible, or how many branches there are; and the mass of the known values.
GAIN, SPLIT_INFO, N_CHOICES, KNOWN = range(4)
N_FIGURES = 4

# What `find_cuts` records of a cut: rows that hold the node's least value, the values on either side of the cut and
# the greatest value; and whether a surrogate sends the low side to the second child.
LEAST, LOWER, UPPER, GREATEST, FLIPPED = range(5)

#: With more than two classes, every subset is tried for up to this many levels in the node.
MOST_LEVELS_TO_ENUMERATE = 16
#: Above that, the best order of levels is improved by moving single levels, for at most this many rounds.
_CLIMBING_ROUNDS = 10

_U1 = np.uint64(1)
_LEFT, _TOTAL, _RIGHT, _LEFT_TERM, _RIGHT_TERM = range(5)  # rows of `work`
N_WORK_ROWS = 5


class Criterion(NamedTuple):
    """How a split is scored, and how small its branches may be."""

    code: int
    least: float
    """The least size of a branch."""
    logs: np.ndarray
    """n·log2(n) for small whole n."""
    least_share: float = 0.0
    """Each side of a cut also needs this share of the known mass, though never more than `least_cap` for it."""
    least_cap: float = 0.0


@subkernel
def _look_ahead(e: Entries, i: np.uint64) -> None:
    """Fetch the case of a later entry. In a large node, cases lie far apart in memory."""
    prefetch(e.targets.pair, e.entries[min(i + AHEAD, np.uint64(len(e.entries) - 1))] & ~_U1)


@subkernel
def _xlog(x: float, logs: np.ndarray) -> float:
    whole = np.int64(x)
    if whole == x and np.uint64(whole) < len(logs):
        return logs[np.uint64(whole)]
    return x * math.log2(x) if x > 0 else 0.0


@subkernel
def _purity(rule: Criterion, sums: np.ndarray, at: int) -> float:
    """Score one part so that the gain of a split is its parts' scores less that of the whole."""
    if rule.code == VARIANCE:
        return sums[at, 1] ** 2 / sums[at, 0] if sums[at, 0] > 0 else 0.0
    mass, terms = 0.0, 0.0
    for k in range(sums.shape[1]):
        m = sums[at, k]
        mass += m
        terms += _xlog(m, rule.logs) if rule.code == ENTROPY else m * m
    if rule.code == ENTROPY:
        return terms - _xlog(mass, rule.logs)
    return terms / mass if mass > 0 else 0.0


@subkernel
def _twoing(work: np.ndarray) -> float:
    """Return the twoing value, scaled to the Gini gain of the best grouping of the classes into two."""
    left, whole, apart = 0.0, 0.0, 0.0
    for k in range(work.shape[1]):
        left += work[_LEFT, k]
        whole += work[_TOTAL, k]
    for k in range(work.shape[1]):
        apart += abs(work[_LEFT, k] * whole - work[_TOTAL, k] * left)
    return apart * apart / (2 * whole * left * (whole - left)) if 0 < left < whole else 0.0


@subkernel
def _binary_gain(rule: Criterion, work: np.ndarray, whole_purity: float) -> float:
    if rule.code == TWOING:
        return _twoing(work)
    for k in range(work.shape[1]):
        work[_RIGHT, k] = work[_TOTAL, k] - work[_LEFT, k]
    return _purity(rule, work, np.int64(_LEFT)) + _purity(rule, work, np.int64(_RIGHT)) - whole_purity


@subkernel
def _scan_means(
    e: Entries, low: int, first: int, last: int, centre: float, mass: float, mean: float, gains: np.ndarray
) -> None:
    """Variance, and so Gini with two classes: a cut's gain follows from the left side's sum of centred targets."""
    pair, entries = e.targets.pair, e.entries
    left, excess, floor = 0.0, 0.0, 1e-16 * mass * mass
    for i in range(np.uint64(low), np.uint64(first)):
        case = entries[i] >> _U1
        left += pair[case, MASS]
        excess += pair[case, MASS] * (pair[case, TARGET] - centre - mean)
    for i in range(np.uint64(first), np.uint64(last)):
        _look_ahead(e, i)
        gains[i - np.uint64(first)] = excess * excess * mass / max(left * (mass - left), floor)
        case = entries[i] >> _U1
        left += pair[case, MASS]
        excess += pair[case, MASS] * (pair[case, TARGET] - centre - mean)


@subkernel
def _scan_sides(e: Entries, low: int, first: int, last: int, work: np.ndarray, gains: np.ndarray) -> None:
    """Agreement, in the better of the two orientations."""
    pair, lead = e.targets.pair, 0.0
    for i in range(low, last):
        _look_ahead(e, np.uint64(i))
        if i >= first:
            gains[np.uint64(i - first)] = max(work[_TOTAL, 1] + lead, work[_TOTAL, 0] - lead)
        case = e.entries[np.uint64(i)] >> _U1
        lead += pair[case, MASS] * (1 - 2 * pair[case, TARGET])


@subkernel
def _scan_classes(
    e: Entries, rule: Criterion, low: int, first: int, last: int, mass: float, work: np.ndarray, gains: np.ndarray
) -> None:
    """Gini, entropy and twoing for any number of classes. An entry changes only its own class's terms."""
    pair, logs = e.targets.pair, rule.logs
    left, left_terms, right_terms = 0.0, 0.0, 0.0
    for k in range(work.shape[1]):
        total = work[_TOTAL, k]
        work[_LEFT, k] = work[_LEFT_TERM, k] = 0.0
        work[_RIGHT_TERM, k] = _xlog(total, logs) if rule.code == ENTROPY else total * total
        right_terms += work[_RIGHT_TERM, k]
    whole = right_terms - _xlog(mass, logs) if rule.code == ENTROPY else right_terms / mass
    for i in range(low, last):
        _look_ahead(e, np.uint64(i))
        entry = e.entries[np.uint64(i)]
        if i >= first and entry & 1:
            right = max(mass - left, 1e-16 * mass)
            if rule.code == GINI:
                gain = left_terms / left + min(right_terms / right, right) - whole
            elif rule.code == ENTROPY:
                gain = left_terms - _xlog(left, logs) + right_terms - _xlog(right, logs) - whole
            else:
                gain = _twoing(work)
            gains[np.uint64(i - first)] = max(gain, 0.0)
        w, label = pair[entry >> _U1, MASS], np.uint32(pair[entry >> _U1, TARGET])
        here = work[_LEFT, label] + w
        there = work[_TOTAL, label] - here
        work[_LEFT, label] = here
        left += w
        if rule.code == ENTROPY:
            here, there = _xlog(here, logs), _xlog(there, logs)
        else:
            here, there = here * here, there * there
        left_terms += here - work[_LEFT_TERM, label]
        right_terms += there - work[_RIGHT_TERM, label]
        work[_LEFT_TERM, label], work[_RIGHT_TERM, label] = here, there


@kernel
def find_cuts(
    e: Entries,
    rule: Criterion,
    noise: np.ndarray,
    work: np.ndarray,
    gains: np.ndarray,
    figures: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """Find the best cut between neighbouring values, and record it in `cuts` (features by nodes by 5).

    Gains within `noise[t]` of each other tie. `gains` is room for one node's entries.
    """
    cases, entries, bits = e.targets, e.entries, gains.view(np.int64)
    for j in range(len(e.features)):
        f = e.features[j]
        for t in range(e.bounds.shape[1]):
            low, high = e.bounds[j, t, START], e.bounds[j, t, GAPS]
            if high - low < 2:
                continue
            centre, mass, gap_mass = cases.centre[t], 0.0, 0.0
            for k in range(work.shape[1]):
                work[_TOTAL, k] = cases.totals[t, k]
            for i in range(high, e.bounds[j, t, STOP]):
                w, y = cases.pair[entries[i] >> 1, MASS], cases.pair[entries[i] >> 1, TARGET]
                gap_mass += w
                work[_TOTAL, np.int64(y) if cases.n_classes else 0] -= w
                if not cases.n_classes:
                    work[_TOTAL, 1] -= w * (y - centre)
            for k in range(max(cases.n_classes, 1)):
                mass += work[_TOTAL, k]

            # A cut falls before an entry, and those from `first` up to `last` leave enough on both sides.
            least = max(rule.least, min(rule.least_cap, rule.least_share * mass)) * (1 - TIE)
            first, last, size = low, high + 1, 0.0
            while first < high and size < least:
                size += cases.size[entries[np.uint64(first)] >> _U1]
                first += 1
            size = 0.0
            while last > first and size < least:
                last -= 1
                size += cases.size[entries[np.uint64(last - 1)] >> _U1]
            if last <= first or not mass > 0:
                continue

            scale = 1.0
            if rule.code == AGREEMENT:
                _scan_sides(e, low, first, last, work, gains)
            elif cases.n_classes <= 2 and rule.code != ENTROPY:
                _scan_means(e, low, first, last, centre, mass, work[_TOTAL, 1] / mass, gains)
                scale = 2.0 if cases.n_classes else 1.0
            else:
                _scan_classes(e, rule, low, first, last, mass, work, gains)

            # Gains are not negative, so they rank as their bits do, and whole numbers let the loop run in vectors.
            top, n_cuts = np.int64(-1), np.int64(0)
            for at in range(np.uint64(last - first)):
                is_cut = np.int64(entries[np.uint64(first) + at] & 1)
                bits[at] |= is_cut - 1
                top = max(top, bits[at])
                n_cuts += is_cut
            if not n_cuts:
                continue
            enough = max(np.int64(top).view(np.float64) * (1 - TIE) - noise[t], 0.0)
            best = np.uint64(0)
            while not gains[best] >= enough:
                best += _U1
            cut = first + np.int64(best)

            figures[f, t, GAIN], figures[f, t, N_CHOICES], figures[f, t, KNOWN] = gains[best] * scale, n_cuts, mass
            cuts[f, t, LEAST], cuts[f, t, GREATEST] = cases.row[entries[low] >> 1], cases.row[entries[high - 1] >> 1]
            cuts[f, t, LOWER], cuts[f, t, UPPER] = cases.row[entries[cut - 1] >> 1], cases.row[entries[cut] >> 1]
            if rule.code == ENTROPY or rule.code == AGREEMENT:
                left, second = 0.0, 0.0
                for at in range(np.uint64(low), np.uint64(cut)):
                    w = cases.pair[entries[at] >> _U1, MASS]
                    left += w
                    second += w * cases.pair[entries[at] >> _U1, TARGET]
                if rule.code == AGREEMENT:
                    cuts[f, t, FLIPPED] = work[_TOTAL, 1] + left - 2 * second < mass / 2
                else:
                    parts = _xlog(left, rule.logs) + _xlog(mass - left, rule.logs) + _xlog(gap_mass, rule.logs)
                    figures[f, t, SPLIT_INFO] = (_xlog(mass + gap_mass, rule.logs) - parts) / (mass + gap_mass)


@subkernel
def _total_levels(tables: Tables, low: int, high: int, work: np.ndarray) -> float:
    """Sum the levels `low:high` into the _TOTAL row, clear the _LEFT row, and return their size."""
    size = 0.0
    for k in range(work.shape[1]):
        work[_TOTAL, k] = work[_LEFT, k] = 0.0
    for level in range(low, high):
        size += tables.size[level]
        for k in range(work.shape[1]):
            work[_TOTAL, k] += tables.sums[level, k]
    return size


@subkernel
def _shift_level(tables: Tables, level: int, sign: float, work: np.ndarray) -> float:
    """Add a level to the left side, or with a sign of -1 take it away, and return the change in size."""
    for k in range(work.shape[1]):
        work[_LEFT, k] += sign * tables.sums[level, k]
    return sign * tables.size[level]


@subkernel
def _best_run(
    tables: Tables,
    rule: Criterion,
    low: int,
    high: int,
    k: int,
    bar: float,
    noise: float,
    work: np.ndarray,
    order: np.ndarray,
    keys: np.ndarray,
) -> float:
    """Order the levels by their mean, or their share of class k, and try each leading run as the left side.

    If a gain is above `bar`, marks the best run in `tables.branch` and returns its gain; otherwise returns -1.
    """
    n = high - low
    for i in range(n):
        mass = 0.0
        for other in range(1 if rule.code == VARIANCE else work.shape[1]):
            mass += tables.sums[low + i, other]
        order[i], keys[i] = i, tables.sums[low + i, k] / mass
    step = n
    while step > 1:  # Shell's sort, with equal keys left in level order
        step = max(1, step * 5 // 11)
        for i in range(step, n):
            mover, at = order[i], i
            while at >= step and (
                keys[order[at - step]] > keys[mover]
                or (keys[order[at - step]] == keys[mover] and order[at - step] > mover)
            ):
                order[at] = order[at - step]
                at -= step
            order[at] = mover
    size, left, least = _total_levels(tables, low, high, work), 0.0, rule.least * (1 - TIE)
    whole, best, best_gain = _purity(rule, work, np.int64(_TOTAL)), -1, -1.0
    for i in range(n - 1):
        left += _shift_level(tables, low + order[i], 1.0, work)
        if left >= least and size - left >= least:
            gain = max(_binary_gain(rule, work, whole), 0.0)
            if gain > bar:
                best, best_gain, bar = i, gain, gain * (1 + TIE) + noise
    if best >= 0:
        for i in range(n):
            tables.branch[low + order[i]] = i > best
    return best_gain


@kernel
def find_runs(
    features: np.ndarray,
    tables: Tables,
    rule: Criterion,
    noise: np.ndarray,
    work: np.ndarray,
    order: np.ndarray,
    keys: np.ndarray,
    figures: np.ndarray,
) -> None:
    """Split the levels in two for regression or two classes, where the best subset is a run of the ordered levels."""
    for f in features:
        for t in range(len(noise)):
            low, high = tables.start[f, t], tables.stop[f, t]
            if high - low > 1:
                k = np.int64(rule.code == VARIANCE)
                figures[f, t, GAIN] = _best_run(tables, rule, low, high, k, -1.0, noise[t], work, order, keys)


@kernel
def find_subsets(
    features: np.ndarray,
    tables: Tables,
    rule: Criterion,
    noise: np.ndarray,
    work: np.ndarray,
    order: np.ndarray,
    keys: np.ndarray,
    figures: np.ndarray,
) -> None:
    """Split the levels in two for more than two classes.

    Few levels are enumerated in Gray code order. Many are ordered by each class's share in turn, and the best run is
    then improved by moving one level at a time.
    """
    least = rule.least * (1 - TIE)
    for f in features:
        for t in range(len(noise)):
            low, high = tables.start[f, t], tables.stop[f, t]
            n, best_gain, bar = high - low, -1.0, -1.0
            if n < 2:
                continue
            size, left = _total_levels(tables, low, high, work), 0.0
            whole = _purity(rule, work, np.int64(_TOTAL))
            if n <= MOST_LEVELS_TO_ENUMERATE:
                best = 0
                for i in range(1, 1 << (n - 1)):
                    subset, bit = i ^ (i >> 1), 0
                    while not (i >> bit) & 1:
                        bit += 1
                    left += _shift_level(tables, low + bit, 2.0 * ((subset >> bit) & 1) - 1, work)
                    if left >= least and size - left >= least:
                        gain = max(_binary_gain(rule, work, whole), 0.0)
                        if gain > bar:
                            best, best_gain, bar = subset, gain, gain * (1 + TIE) + noise[t]
                for bit in range(n):
                    tables.branch[low + bit] = 1 - ((best >> bit) & 1)
            else:
                for k in range(work.shape[1]):
                    if work[_TOTAL, k] > 0:
                        gain = _best_run(tables, rule, low, high, k, bar, noise[t], work, order, keys)
                        if gain >= 0:
                            best_gain, bar = gain, gain * (1 + TIE) + noise[t]
                _total_levels(tables, low, high, work)
                for level in range(low, high):
                    left += _shift_level(tables, level, 1.0 - tables.branch[level], work)
                for _ in range(_CLIMBING_ROUNDS if best_gain >= 0 else 0):
                    before = best_gain
                    for level in range(low, high):
                        sign = 2.0 * tables.branch[level] - 1
                        left += _shift_level(tables, level, sign, work)
                        gain = _binary_gain(rule, work, whole)
                        if gain > bar and left >= least and size - left >= least:
                            tables.branch[level] ^= 1
                            best_gain, bar = gain, gain * (1 + TIE) + noise[t]
                        else:
                            left += _shift_level(tables, level, -sign, work)
                    if best_gain == before:
                        break
            figures[f, t, GAIN] = best_gain


@kernel
def score_levels(
    features: np.ndarray, tables: Tables, rule: Criterion, n_large: int, work: np.ndarray, figures: np.ndarray
) -> None:
    """Score the split with a branch for each level. `n_large` branches, or with 0 all of them, need the least size."""
    for f in features:
        for t in range(figures.shape[1]):
            low, high = tables.start[f, t], tables.stop[f, t]
            large, gain, known, parts = 0, 0.0, 0.0, 0.0
            for level in range(low, high + 1):  # the gaps come last
                mass = 0.0
                for k in range(work.shape[1]):
                    mass += tables.sums[level, k]
                parts += _xlog(mass, rule.logs)
                if level < high:
                    tables.branch[level] = level - low
                    large += tables.size[level] >= rule.least * (1 - TIE)
                    gain += _purity(rule, tables.sums, level)
                    known += mass
            if high - low > 1 and large >= (n_large or high - low):
                _total_levels(tables, low, high, work)
                figures[f, t, GAIN] = max(gain - _purity(rule, work, np.int64(_TOTAL)), 0.0)
                figures[f, t, SPLIT_INFO] = (_xlog(known + mass, rule.logs) - parts) / (known + mass)
                figures[f, t, N_CHOICES], figures[f, t, KNOWN] = high - low, known


@kernel
def match_levels(features: np.ndarray, tables: Tables, least: float, figures: np.ndarray) -> None:
    """Send each level to the side that holds more of it, for a surrogate. A tie goes to the heavier side."""
    for f in features:
        for t in range(figures.shape[1]):
            low, high = tables.start[f, t], tables.stop[f, t]
            lead, agreed, left, right = 0.0, 0.0, 0.0, 0.0
            for level in range(low, high):
                lead += tables.sums[level, 0] - tables.sums[level, 1]
            for level in range(low, high):
                first, second = tables.sums[level, 0], tables.sums[level, 1]
                if first + second > 0:
                    side = np.int64(lead <= 0 if first == second else second > first)
                    tables.branch[level] = side
                    agreed += max(first, second)
                    left += tables.size[level] * (1 - side)
                    right += tables.size[level] * side
            if min(left, right) >= least:
                figures[f, t, GAIN] = agreed
