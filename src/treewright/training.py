"""`train`: from a table to a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from treewright.algorithms import RECIPES, check_options, settle_task
from treewright.data.dataset import prepare
from treewright.data.schema import spell
from treewright.data.table import READ_OPTIONS, Table
from treewright.engine.job import Job, Progress, Silent
from treewright.engine.pruning import Fitted
from treewright.engine.source import Source
from treewright.errors import TreewrightError, option
from treewright.model.model import Model
from treewright.model.predictors import count_leaves, members_of
from treewright.model.record import Record
from treewright.model.tree import Tree
from treewright.options import MAX_DEPTH, OWN_OPTIONS, Options
from treewright.workers import Workers


def train(data: Any, target: Any = None, **options: Any) -> Model:
    """Fit a tree on all the rows of a table.

    Parameters
    ----------
    data
        A file name, an example such as `example:credit`, a Polars, pandas or Arrow table, or a NumPy array.
    target
        The name of the column to predict, or its values. An example knows its own.
    **options
        Those of docs/options.md, such as `algorithm` and `max_depth`, and for a file those of `read`.

    Examples
    --------
    >>> model = train("example:loan", algorithm="id3")
    >>> model.n_leaves
    5
    """
    reading = {name: options.pop(name) for name in READ_OPTIONS & options.keys()}
    checked = check_options(Options.of(options))
    with open_job(Table.of(data, **reading), target, checked) as job:
        return fit(job)


@contextmanager
def open_job(
    table: Table, target: Any, options: Options, weights: Any = None, progress: Progress | None = None
) -> Iterator[Job]:
    """Encode and order a table. `options` must have passed `check_options`."""
    recipe = RECIPES[options.algorithm]
    data = prepare(table, target, options, recipe.keeps_blank_rows, weights)
    if options.first_split is not None:
        options = replace(options, first_split=table.find(options.first_split, "named in first_split"))
        if options.first_split not in data.schema.names:
            raise TreewrightError(
                f"{option('first_split')} names {options.first_split!r}, which is not among the features."
            )
    options = settle_task(options, data.task, data.target.name)
    is_nominal = np.array([feature.kind == "nominal" for feature in data.schema.features])
    with Workers(options.n_jobs) as workers:
        data = recipe.prepare(data, options, workers)
        source = Source(data.matrix, is_nominal, data.y, len(data.target.levels), workers)
        yield Job(data, source, options, data.count, data.weight, progress or Silent())


def fit(job: Job) -> Model:
    """Run the algorithm's recipe."""
    recipe, data = RECIPES[job.options.algorithm], job.data
    fitted = recipe.fit(job)
    settings = {name: _spell_keys(value) for name, value in job.options.given().items() if name != "n_jobs"}
    record = Record(
        recipe.title, settings, data.set_aside, data.left_out, [*fitted.notes, *_notes(job, fitted)], fitted.curve
    )
    return Model(data.schema, data.target.name, job.outcome, fitted.predictor, record)


def _spell_keys(value: Any) -> Any:
    return {spell(key): _spell_keys(item) for key, item in value.items()} if isinstance(value, dict) else value


def _notes(job: Job, fitted: Fitted) -> list[str]:
    """Explain a model that tests nothing, or a tree that met the limit on depth."""
    first, options = members_of(fitted.predictor)[0], job.options
    if isinstance(first, Tree) and first.depth == MAX_DEPTH:
        return [f"The tree was stopped at the greatest depth, {MAX_DEPTH:,}."]
    if count_leaves(first) > isinstance(first, Tree):
        return []
    if options.first_split is not None and isinstance(first, Tree) and np.ptp(job.data.y) and options.max_depth != 0:
        raise TreewrightError(
            f"{option('first_split')} names {options.first_split!r}, which cannot split the rows "
            "within the limits on size."
        )
    if np.ptp(job.data.y) == 0:
        reason = f"every row has the same value of {job.data.target.name}."
    elif options.cp is not None or options.metric == "error" or options.prune == "error-based":
        reason = (
            "pruning counted errors, and no split changes a predicted class, or saves enough errors, to be kept. "
            f"To keep groups apart that differ only in their rates, use CART with its default pruning, or set "
            f"{option('costs')} so that missing the rare class costs more."
        )
    elif fitted.curve and fitted.curve.leaves:
        reason = f"no split held up in cross-validation. To see the splits, set {option('prune')} to 'none'."
    elif "alpha_split" in OWN_OPTIONS[options.algorithm]:
        reason = f"no split is significant within the limits on size. Try a larger {option('alpha_split')}."
    else:
        reason = "no feature separates the rows within the limits on size and gain."
    return [f"{'The tree is a single leaf' if isinstance(first, Tree) else 'The ruleset is empty'}: {reason}"]
