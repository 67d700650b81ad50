"""The training options, declared once for `train`, the estimators and the command line.

Help text imports this module, so it needs no numerical library.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, Self, get_args

from treewright.errors import TreewrightError, listing, option, suggest

AlgorithmName = Literal["auto", "id3", "c45", "c50", "cart", "chaid", "exhaustive-chaid", "quest"]
Task = Literal["classification", "regression"]
CriterionName = Literal["gain", "gain-ratio", "gini", "twoing", "variance", "pearson", "likelihood-ratio"]
Pruning = Literal["auto", "none", "pre", "reduced-error", "error-based", "cost-complexity"]
MetricName = Literal["brier", "error"]
VALIDATIONS = ("cv", "holdout", "bootstrap")
Spellings = Literal["merge", "keep"]

#: The options that only some algorithms have. All others apply to every algorithm.
OWN_OPTIONS = {
    "auto": ("priors", "costs", "monotonic"),
    "id3": ("priors", "costs"),
    "c45": ("ruleset", "trials", "winnow"),
    "c50": ("costs", "ruleset", "trials", "winnow"),
    "cart": ("priors", "costs", "surrogates", "cp", "monotonic"),
    "chaid": ("costs", "alpha_split", "alpha_merge", "intervals"),
    "exhaustive-chaid": ("costs", "alpha_split", "intervals"),
    "quest": ("priors", "costs", "surrogates", "cp", "alpha_split"),
}

#: No tree is grown, or loaded, deeper than this.
MAX_DEPTH = 10_000


def _rule(wanted: str, is_valid: Callable[[Any], bool], default: Any = None) -> Any:
    return field(default=default, metadata={"wanted": wanted, "is_valid": is_valid})


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _whole(least: int, most: float = math.inf, default: int | None = None) -> Any:
    wanted = f"a whole number from {least} " + ("up" if most == math.inf else f"to {most:,}")
    return _rule(wanted, lambda n: _is_number(n) and isinstance(n, Integral) and least <= int(n) <= most, default)


def _amount() -> Any:
    return _rule("a number from 0 up", lambda x: _is_number(x) and x >= 0)


def _probability() -> Any:
    return _rule("a number above 0, up to 1", lambda x: _is_number(x) and 0 < x <= 1)


def _size() -> Any:
    wanted = "a whole number of rows, or a share between 0 and 1"
    return _rule(wanted, lambda n: _is_number(n) and n > 0 and (n < 1 or n == int(n)))


def _choice(choices: Any, default: str | None = None) -> Any:
    return _rule(
        f"one of {listing(get_args(choices))}",
        lambda name: isinstance(name, str) and name in get_args(choices),
        default,
    )


def _flag() -> Any:
    return _rule("true or false", lambda value: isinstance(value, bool))


def _column() -> Any:
    return _rule("a column name", lambda name: isinstance(name, str | Integral))


def _columns() -> Any:
    return _rule(
        "a list of column names",
        lambda names: isinstance(names, list) and all(isinstance(n, str | Integral) for n in names),
    )


def _mapping(wanted: str, is_valid: Callable[[Any], bool]) -> Any:
    return _rule(wanted, lambda given: isinstance(given, dict) and all(map(is_valid, given.values())))


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to train. An option that is left as None takes the algorithm's own default."""

    algorithm: AlgorithmName = _choice(AlgorithmName, "auto")
    """The algorithm. auto aims at the most accurate small tree; the others are faithful to their originals."""
    task: Task | None = _choice(Task)
    """By default, text and whole numbers with up to 10 values are classes, and other numbers are regressed."""

    features: list[str] | None = _columns()
    """The columns to use. By default all are used but identifiers."""
    ignore: list[str] | None = _columns()
    """Columns to leave out."""
    nominal: list[str] | None = _columns()
    """Columns to take as categories although they hold numbers, such as region codes."""
    ordinal: dict[str, list[str]] | None = _mapping(
        "a mapping from columns to their levels in order", lambda v: isinstance(v, list)
    )
    """Ordered categories, with their levels in order: {"size": ["S", "M", "L"]}."""
    spellings: Spellings | None = _choice(Spellings)
    """Whether levels that differ only in letter case or width, such as Good and good, are merged or kept apart."""
    frequency: str | None = _column()
    """A column that says how many rows each row stands for."""
    weight: str | None = _column()
    """A column of relative weights, which are rescaled to a mean of 1."""
    priors: dict[str, float] | None = _mapping(
        "a mapping from classes to numbers above 0", lambda p: _is_number(p) and p > 0
    )
    """The classes' shares in the population, where the table's differ: {"bad": 0.05, "good": 0.95}."""
    costs: dict[str, dict[str, float]] | None = _mapping(
        "a mapping {true class: {predicted class: cost}} with costs from 0 up",
        lambda row: isinstance(row, dict) and all(_is_number(cost) and cost >= 0 for cost in row.values()),
    )
    """The cost of each error, by true and then predicted class: {"bad": {"good": 5}}. Other errors cost 1."""

    criterion: CriterionName | None = _choice(CriterionName)
    """How splits are scored. CART: gini, gain or twoing. ID3: gain, gain-ratio or gini. CHAID: pearson or
    likelihood-ratio. Regression: variance."""
    first_split: str | None = _column()
    """The feature on which the root must split. Pruning leaves that split."""
    monotonic: dict[str, int] | None = _mapping("a mapping from columns to 1 or -1", lambda way: way in (1, -1))
    """auto and CART: features with which the prediction, or the second class's probability, may only rise (1) or
    only fall (-1): {"income": 1}."""
    max_depth: int | None = _whole(0, MAX_DEPTH)
    """The greatest depth. The root has depth 0. The default is 3 for CHAID, 5 for QUEST, and otherwise no limit."""
    min_samples_split: float | None = _size()
    """The fewest rows that a node needs to be split; below 1, a share of all rows."""
    min_samples_leaf: float | None = _size()
    """The fewest rows in a branch (in C4.5 and C5.0, in two of them); below 1, a share of all rows."""
    min_gain: float | None = _amount()
    """The least fall in impurity that a split must bring, times its node's share of all rows."""
    max_leaf_nodes: int | None = _whole(1)
    """The most leaves."""
    surrogates: int | None = _whole(0)
    """CART and QUEST: the most surrogates that a split keeps for rows that lack its feature. The default is 5."""
    alpha_split: float | None = _probability()
    """CHAID and QUEST: the adjusted p that a split must reach. The default is 0.05."""
    alpha_merge: float | None = _probability()
    """CHAID: categories are merged while a pair's p is above this. The default is 0.05, and 1 merges nothing."""
    intervals: int | None = _whole(2, 1000)
    """CHAID: the number of bins for a numeric feature. The default is 10."""

    prune: Pruning | None = _choice(Pruning)
    """How the tree is cut back. By default: auto for auto, error-based for C4.5 and C5.0, cost-complexity
    for CART, and none for the others."""
    confidence: float | None = _rule("a number above 0, up to 0.5", lambda x: _is_number(x) and 0 < x <= 0.5)
    """The confidence factor of error-based pruning: a smaller one prunes more. The default is 0.25."""
    validation: str | None = _rule("cv, holdout, bootstrap, or a table", lambda _: True)
    """What judges pre, reduced-error and cost-complexity pruning: cv, holdout, bootstrap, or a table of other rows.
    The default is holdout for reduced-error, and otherwise cv."""
    metric: MetricName | None = _choice(MetricName)
    """The risk that validation minimises in classification. The default is brier."""
    folds: int | None = _whole(2, 1000)
    """The number of cross-validation folds or bootstrap samples. The default is 10."""
    holdout: float | None = _rule("a share between 0 and 1", lambda x: _is_number(x) and 0 < x < 1)
    """The share of the rows that holdout validation keeps from growth. The default is 0.3."""
    standard_errors: float | None = _amount()
    """Keep the smallest tree within this many standard errors of the least validated risk. The default is 0.25."""
    cp: float | None = _amount()
    """CART and QUEST: fix the size as in rpart, with no validation. A split must save this share of the errors."""

    ruleset: bool | None = _flag()
    """C4.5 and C5.0: turn the tree into fewer, simpler rules that vote."""
    trials: int | None = _whole(1, 1000)
    """C4.5 and C5.0: boost with up to this many trees or rulesets."""
    winnow: bool | None = _flag()
    """C4.5 and C5.0: first remove the features that a trial tree finds idle or harmful."""

    max_bins: int | None = _whole(2, 65_535)
    """Bin a numeric feature at quantiles if it has more values than this. The default is no bins, and 255 on Spark."""
    n_jobs: int | None = _rule("a whole number other than 0", lambda n: isinstance(n, Integral) and n != 0)
    """The number of threads, which never changes the tree. The default is all cores."""
    random_state: int = _whole(0, default=0)
    """The seed for dealing rows into folds."""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Check options by name and value. None stands for the default."""
        known = {entry.name: entry.metadata for entry in fields(cls)}
        values: dict[str, Any] = {}
        for name, value in given.items():
            if name not in known:
                raise TreewrightError(f"There is no option {name!r}. {suggest(name, known)}")
            if value is None:
                continue
            plain = [value] if name in _COLUMN_LISTS and isinstance(value, str) else value
            plain = plain if name == "validation" else _plain(plain)
            if not known[name]["is_valid"](plain):
                raise TreewrightError(f"{option(name)} must be {known[name]['wanted']}, not {value!r}.")
            values[name] = plain
        return cls(**values)

    def given(self) -> dict[str, Any]:
        """Return the options that have a value, other than a flag that is off."""
        return {name: value for name, value in vars(self).items() if value is not None and value is not False}


_COLUMN_LISTS = ("features", "ignore", "nominal")


def _plain(value: Any) -> Any:
    """Turn NumPy numbers, arrays, tuples and the like into Python's own numbers, lists and dicts."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "__iter__") and not isinstance(value, str | bytes):
        return [_plain(item) for item in value]
    return value
