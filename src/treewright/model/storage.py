"""The model file: versioned JSON, checked in full before any kernel sees it. docs/model-file.md describes it."""

import os
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from treewright.atomic import local_path, replacing
from treewright.data.schema import Feature, Level, Schema
from treewright.errors import TreewrightError
from treewright.model.outcome import Classification, Outcome, Regression
from treewright.model.record import Record
from treewright.model.splits import BELOW, ENDS_HERE, LEVELS, PASS, Splits
from treewright.model.tree import Tree
from treewright.options import MAX_DEPTH, Spellings
from treewright.ragged import offsets

FORMAT, VERSION = "treewright-model", 1
MOST_BYTES = 1 << 31

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
_Branch = Annotated[int, msgspec.Meta(ge=ENDS_HERE, lt=2**31)]
_Amount = Annotated[float, msgspec.Meta(ge=0, le=1e300)]
_Share = Annotated[float, msgspec.Meta(ge=0, le=1 + 1e-9)]


class Contents(NamedTuple):
    schema: Schema
    target: str
    outcome: Outcome
    tree: Tree
    record: Record


class _Header(msgspec.Struct):
    format: str
    version: int


class _Classes(msgspec.Struct, forbid_unknown_fields=True):
    names: tuple[Level, ...]
    prior_factors: list[_Amount]
    costs: list[list[_Amount]] | None


class _Splits(msgspec.Struct, forbid_unknown_fields=True):
    feature: list[_Count]
    kind: list[Annotated[int, msgspec.Meta(ge=BELOW, le=LEVELS)]]
    missing: list[_Branch]
    gain: list[_Amount]
    agreement: list[_Share]
    n_slots: list[_Count]
    points: list[float]
    branches: list[_Branch]


class _Tree(msgspec.Struct, forbid_unknown_fields=True):
    splits: _Splits
    n_children: list[_Count]
    n_splits: list[_Count]
    share: list[_Share]
    n_rows: list[_Amount]
    sums: list[list[float]]


class _File(_Header, forbid_unknown_fields=True):
    target: str
    classes: _Classes | None
    features: tuple[Feature, ...]
    spellings: Spellings | None
    record: Record
    tree: _Tree


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    schema, target, outcome, tree, record = contents
    classes = None
    if isinstance(outcome, Classification):
        costs = None if outcome.costs is None else outcome.costs.tolist()
        classes = _Classes(outcome.classes, outcome.prior_factors.tolist(), costs)
    file = _File(FORMAT, VERSION, target, classes, schema.features, schema.spellings, record, _pack_tree(tree))
    with replacing(path) as stream:
        stream.write(msgspec.json.encode(file, enc_hook=str) + b"\n")


def _pack_tree(tree: Tree) -> _Tree:
    s = tree.splits
    columns = s.feature, s.kind, s.missing, s.gain, s.agreement, s.stop - s.start, s.points, s.branches
    nodes = tree.n_children, tree.n_splits, tree.share, tree.n_rows, tree.sums
    return _Tree(_Splits(*(column.tolist() for column in columns)), *(column.tolist() for column in nodes))


def read(path: str | os.PathLike[str]) -> Contents:
    try:
        if local_path(path).stat().st_size > MOST_BYTES:
            raise TreewrightError(f"Cannot open the model {path}. It is larger than the limit of 2 GiB.")
        text = local_path(path).read_bytes().removeprefix(b"\xef\xbb\xbf")
    except OSError as error:
        raise TreewrightError(f"Cannot open the model {path}. {error.strerror}.") from None
    try:
        header = msgspec.json.decode(text, type=_Header)
        _require(header.format == FORMAT and header.version >= 1, "it has another format")
        if header.version <= VERSION:
            return _unpack(msgspec.json.decode(text, type=_File))
    except (ValueError, RecursionError) as error:
        raise TreewrightError(f"{path} is not a Treewright model, or is damaged: {error}.") from None
    raise TreewrightError(
        f"{path} has version {header.version} of the model format, and this Treewright reads up to version {VERSION}. "
        "Upgrade Treewright."
    )


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def _are_levels(levels: tuple[Level, ...]) -> bool:
    return len(set(levels)) == len(levels) and len({isinstance(level, str) for level in levels}) <= 1


def _unpack(file: _File) -> Contents:
    schema = Schema(file.features, file.spellings)
    _require(len(set(schema.names)) == len(schema.names) > 0, "the features are not distinct")
    _require(
        all(_are_levels(f.levels) and (f.has_levels or not f.levels) for f in file.features), "a feature has bad levels"
    )
    outcome: Outcome = Regression()
    if file.classes is not None:
        names, factors = file.classes.names, np.array(file.classes.prior_factors)
        costs = None if file.classes.costs is None else np.array(file.classes.costs)
        _require(names and _are_levels(names), "the classes are not distinct")
        _require(len(factors) == len(names) and factors.min() > 0, "the priors do not fit the classes")
        _require(costs is None or costs.shape == (len(names), len(names)), "the costs do not fit the classes")
        outcome = Classification(names, factors, costs)
    return Contents(schema, file.target, outcome, _unpack_tree(file.tree, schema, outcome), file.record)


def _unpack_tree(stored: _Tree, schema: Schema, outcome: Outcome) -> Tree:
    n_children, n_splits = np.array(stored.n_children, np.int64), np.array(stored.n_splits, np.int64)
    n, splits = len(n_children), _unpack_splits(stored.splits, schema)
    tree = Tree(n_children, n_splits, splits, np.array(stored.share), np.array(stored.n_rows), np.array(stored.sums))
    _require(n == len(n_splits) == len(tree.share) == len(tree.n_rows), "the nodes' columns differ in length")
    _require(tree.sums.shape == (n, outcome.n_classes or 3), "the nodes' statistics do not fit the target")
    _require(tree.n_roots == 1 and (tree.first_child[:-1] > np.arange(n)).all(), "the nodes do not form a tree")
    _require(tree.depth <= MAX_DEPTH, f"the tree is deeper than {MAX_DEPTH:,}")
    _require(((n_splits > 0) == (n_children > 1)).all() and 1 not in n_children, "a node lacks a split or its children")
    _require(n_splits.sum() == len(splits.feature), "the nodes and the splits do not match")
    with np.errstate(all="ignore"):
        amounts = tree.sums if outcome.n_classes else outcome.risk(tree.sums)
        is_sound = (amounts >= 0).all() and (outcome.weight(tree.sums) > 0).all()
        _require(is_sound and np.isfinite(outcome.estimate(tree.sums)).all(), "a node's statistics are impossible")
    if n > 1:
        _require((splits.count_branches() <= n_children.repeat(n_splits)).all(), "a split leads to no child")
        _require(_reach_all_children(tree), "no branch leads to one of the children")
        shares = np.add.reduceat(tree.share, tree.first_child[:-1][~tree.is_leaf])
        _require(np.allclose(shares, 1, rtol=0, atol=1e-9), "the children's shares do not add up")
    return tree


def _reach_all_children(tree: Tree) -> bool:
    inner = np.flatnonzero(~tree.is_leaf)
    primary = tree.splits.take(tree.first_split[inner]).compact()
    listed = primary.branches.copy()
    listed[primary.stop[primary.kind == LEVELS] - 1] = PASS
    owners = np.append(inner.repeat(primary.stop - primary.start), inner)
    branches = np.append(listed, primary.missing)
    return len(np.unique((tree.first_child[owners] + branches)[branches >= 0])) == len(tree) - 1


def _unpack_splits(stored: _Splits, schema: Schema) -> Splits:
    feature, kind, missing, n_slots, branches = (
        np.array(column, np.int64)
        for column in (stored.feature, stored.kind, stored.missing, stored.n_slots, stored.branches)
    )
    gain, agreement, points = np.array(stored.gain), np.array(stored.agreement), np.array(stored.points)
    edges = offsets(n_slots)
    _require(
        len({len(column) for column in (feature, kind, missing, gain, agreement, n_slots)}) == 1,
        "the splits' columns differ in length",
    )
    _require(edges[-1] == len(points) == len(branches) and (n_slots > 1).all(), "the splits' slots do not add up")
    _require((feature < len(schema.features)).all(), "a split tests an unknown feature")
    is_nominal = np.array([f.kind == "nominal" for f in schema.features])[feature]
    _require(((kind == LEVELS) == is_nominal).all(), "a split does not fit its feature's kind")
    used = np.ones(len(points), bool)
    used[edges[1:] - 1] = False
    _require((points[1:] > points[:-1])[used[1:] & used[:-1]].all(), "a split's points do not ascend")
    n_levels = np.array([len(f.levels) for f in schema.features])[feature].repeat(n_slots)
    is_code = (points >= 0) & (points < n_levels) & (points % 1 == 0)
    _require(is_code[used & is_nominal.repeat(n_slots)].all(), "a split names an unknown level")
    _require((branches > PASS)[~is_nominal.repeat(n_slots)].all(), "a cut leads to no child")
    return Splits(feature, kind, missing, gain, agreement, edges[:-1], edges[1:], points, branches)
