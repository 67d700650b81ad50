"""The work of `predict --spark`: score a DataFrame into a new Parquet folder or a table."""

from typing import Any

from treewright.cli.terminal import note
from treewright.errors import TreewrightError
from treewright.model.model import load
from treewright.spark.cluster import opened


def score_on_spark(
    master: str,
    model: str,
    data: str,
    output: str | None,
    into: str | None,
    replace: bool,
    spellings: str | None,
    reading: dict[str, Any],
) -> None:
    if output is None and into is None:
        raise TreewrightError("On Spark, name a new Parquet folder with --output, or a table with --into.")
    loaded = load(model)
    with opened(master, data, reading) as frame:
        writer = loaded.predict(frame, spellings=spellings).write
        if into is None:
            writer.parquet(output)
        else:
            writer.mode("overwrite" if replace else "error").saveAsTable(into)
    note(f"Scored into {output or into}")
