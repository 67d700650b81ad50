"""Write a table as CSV, TSV or Parquet, in a form that is safe to open in a spreadsheet."""

import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from treewright.atomic import replacing
from treewright.errors import TreewrightError, listing

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_STANDARD_OUTPUT = ("-", "/dev/stdout")
_BATCH_ROWS = 100_000
_FORMULA = r"^\s*[-+=@＝＋－＠]"
# Signed numbers, and the dashes that stand for no value: they begin like formulas, but can call nothing.
_HARMLESS = r"^\s*(?:[-+－＋]\p{Sc}?[\d.,'\s]*(?:[eE][-+]?\d+)?[%\p{Sc}]?|-+|-inf)\s*$"


def check_format(path: str | os.PathLike[str] | None) -> None:
    """Refuse a path whose extension names no format that `write_table` writes."""
    known = [*_SEPARATORS, ".parquet"]
    if path is not None and os.fspath(path) not in _STANDARD_OUTPUT and Path(path).suffix.lower() not in known:
        raise TreewrightError(f"Cannot write a table to {path}. End the name with one of {listing(known)}.")


def write_table(frame: pl.DataFrame, path: str | os.PathLike[str] | None) -> None:
    """Write a table in the format of the path's extension, or as CSV on standard output for None."""
    check_format(path)
    if path is None or os.fspath(path) in _STANDARD_OUTPUT:
        _print(_delimited(frame, ","))
        return
    separator = _SEPARATORS.get(Path(path).suffix.lower())
    with replacing(path) as file:
        if separator is None:
            # Through memory, so that a full disk raises Python's own error.
            frame.write_parquet(buffer := io.BytesIO())
            file.write(buffer.getbuffer())
            return
        if not _is_ascii(frame):
            file.write(b"\xef\xbb\xbf")  # Without this mark, Excel reads the local code page.
        file.writelines(text.encode() for text in _delimited(frame, separator))


def _print(texts: Iterator[str]) -> None:
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):  # Bytes are UTF-8 whatever the locale; a notebook takes only text.
        sys.stdout.buffer.writelines(text.encode() for text in texts)
    else:
        sys.stdout.writelines(texts)
    sys.stdout.flush()


def _is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)


def _is_ascii(frame: pl.DataFrame) -> bool:
    texts = (column.cast(pl.String) for column in frame if _is_text(column))
    return "".join(frame.columns).isascii() and not any(text.str.contains(r"[^\x00-\x7f]").any() for text in texts)


def _defused(text: pl.Series) -> pl.Series:
    """Put an apostrophe before any text that a spreadsheet would run."""
    risky = text.str.contains(_FORMULA)
    if not risky.any():
        return text
    return ("'" + text).zip_with(risky & ~text.str.contains(_HARMLESS), text).alias(text.name)


def _delimited(frame: pl.DataFrame, separator: str) -> Iterator[str]:
    for name, dtype in frame.schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object):
            raise TreewrightError(f"Column {name!r} holds {dtype} values, which CSV cannot. Write a .parquet file.")
    # The header goes out as a row, since two names may be equal once they are defused.
    names = _defused(pl.Series(frame.columns, dtype=pl.String))
    yield names.to_frame().transpose().write_csv(separator=separator, include_header=False)
    for batch in frame.iter_slices(_BATCH_ROWS):
        safe = pl.DataFrame([_defused(column.cast(pl.String)) if _is_text(column) else column for column in batch])
        yield safe.write_csv(separator=separator, include_header=False)
