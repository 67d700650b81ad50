"""The work of `predict`: read rows, score them, and write them out beside their scores."""

from typing import Any

import polars as pl

from treewright.atomic import check_output
from treewright.cli.terminal import announcing_compilation, note
from treewright.data.table import Table
from treewright.data.writing import check_format, write_table
from treewright.model.model import load


def score_file(model: str, data: str, output: str | None, spellings: str | None, reading: dict[str, Any]) -> None:
    check_format(output)
    if output is not None:
        check_output(output, [model, data])
    fitted, table = load(model), Table.of(data, **reading)
    for text in table.notes:
        note(text)
    with announcing_compilation():
        scores = fitted.predict_table(table, spellings=spellings)
    kept = []
    for name in table.names:
        free = name
        while free in scores.columns or (free != name and free in table.names):
            free += "_input"
        if free != name:
            note(f"The input's column {name!r} is kept as {free!r}.")
        kept.append(table.given(name).alias(free))
    write_table(pl.DataFrame([*kept, *scores]), output)
    if output is not None:
        note(f"Scored {table.n_rows:,} rows into {output}")
