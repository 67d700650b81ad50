"""How well a model does on rows that neither grew it nor chose its size."""

from dataclasses import dataclass

import numpy as np

from treewright.data.schema import Feature, as_levels, as_numbers
from treewright.data.table import Table
from treewright.engine.folds import deal_folds
from treewright.engine.job import Job
from treewright.errors import TreewrightError
from treewright.model.model import Model
from treewright.model.outcome import Regression
from treewright.training import fit

#: Up to this many cells, the whole fit is repeated for each of ten folds. Above it, once, without a fifth of the rows.
_CELLS_FOR_FOLDS = 300_000
_FOLDS, _HOLD_OUT_PARTS = 10, 5


@dataclass(frozen=True)
class Grade:
    """Figures, with the rows that they were measured on."""

    rows: str
    figures: dict[str, float]
    """Accuracy and the commonest class's share, or RMSE and R²."""


def _grade(rows: str, model: Model, y: np.ndarray, answers: np.ndarray, weight: np.ndarray) -> Grade:
    if isinstance(model.outcome, Regression):
        error = np.average((answers - y) ** 2, weights=weight)
        spread = np.average((y - np.average(y, weights=weight)) ** 2, weights=weight)
        return Grade(rows, {"RMSE": float(np.sqrt(error))} | ({"R²": float(1 - error / spread)} if spread else {}))
    known = y >= 0
    commonest = np.bincount(y[known].astype(np.intp), weight[known], 1).max() / weight.sum()
    return Grade(rows, {"accuracy": float(np.average(answers == y, weights=weight)), "commonest": float(commonest)})


def grade_on_training_rows(job: Job, model: Model) -> Grade:
    answers = model.score(job.data.matrix).answer
    return _grade(f"on the {job.n_rows:,.0f} training rows", model, job.data.y, answers, job.weight)


def grade_by_refitting(job: Job, model: Model) -> Grade | None:
    """Repeat the whole fit, pruning and all, without some rows, and score those. Returns None for a single row."""
    if job.n_rows < 2:
        return None
    is_quick = len(job.data.matrix.cells) <= _CELLS_FOR_FOLDS
    held = deal_folds(job, _FOLDS, stream=1) if is_quick else deal_folds(job, _HOLD_OUT_PARTS, stream=1)[:1]
    job.progress.begin("Estimating accuracy", len(held))
    parts = []
    for count in held:
        rows, rest = count.nonzero()[0], job.on_rows(job.count - count, silent=is_quick)
        refitted = fit(rest)
        answers = refitted.score(job.data.matrix, rows).answer
        parts.append((job.data.y[rows], answers, count[rows] * job.data.weight[rows]))
        job.progress.advance(1)
    if is_quick:
        label = f"on held-out rows, by {len(held)}-fold cross-validation of the whole fit"
    else:
        label = f"on {held.sum():,} held-out rows, from one more fit on the others"
    return _grade(label, model, *map(np.concatenate, zip(*parts, strict=True)))


def grade_on_table(model: Model, table: Table) -> Grade:
    """Score a table that has the target, counting frequencies and weights if it has their columns."""
    column, settings = table.find(model.target, "the target, in the test table"), model.record.settings
    if isinstance(model.outcome, Regression):
        y = as_numbers(table.given(column), "numeric", table.style)
        known = np.isfinite(y)
    else:
        labels = as_levels(table.typed(column) if not isinstance(model.classes[0], str) else table.labels(column))
        y, _ = model.schema.encode_levels(Feature(column, "nominal", model.outcome.classes), labels, table)
        y, known = np.nan_to_num(y, nan=-1), labels.is_not_null().to_numpy()
    count, weight = (
        np.nan_to_num(as_numbers(table.given(name), "numeric", table.style))
        if role in settings and (name := table.match(settings[role]))
        else np.ones(table.n_rows)
        for role in ("frequency", "weight")
    )
    known = known & (count * weight > 0)
    if not known.any():
        raise TreewrightError(f"The test table has no rows with a value of {column!r}.")
    answers = model.score_table(table).answer
    label = f"on the {count[known].sum():,.0f} rows of the test table"
    return _grade(label, model, y[known], answers[known], (count * weight)[known])
