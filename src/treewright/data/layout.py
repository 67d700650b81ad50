"""Find the separator and the header of delimited text, from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from treewright.data.read_options import ReadOptions
from treewright.errors import TreewrightError, option

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
HEAD_BYTES = 1_000_000
"""How far to look for a habit of the program that wrote a file."""
_SAMPLE_LINES = 100

Record = tuple[int, list[str]]
"""The line where a row starts, counted from 1, and its cells."""


@dataclass(frozen=True)
class Layout:
    """Where the table is in a text, and how its cells are parted."""

    separator: str
    header_line: int
    header: list[str]
    title_lines: int


def records(data: bytes, separator: str, first_line: int) -> Iterator[Record]:
    """Walk through the rows of UTF-8 text one by one: slowly, but knowing the line of each."""
    padded = has_padded_quotes(data, separator)
    reader = csv.reader(_lines(data, first_line), delimiter=separator, strict=True, skipinitialspace=padded)
    line = first_line
    try:
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise TreewrightError(
            f"A quote on line {line} is not closed at the end of its cell ({error}). "
            'Close it, and write a quote inside a quoted cell twice, as in "a ""b"" c".'
        ) from None


def has_padded_quotes(data: bytes, separator: str) -> bool:
    """Say whether a space stands between a separator and a quote, where Polars would take the quote for text."""
    return f'{separator} "'.encode() in data[:HEAD_BYTES]


def filled(cells: list[str]) -> int:
    """Count the cells that are not blank."""
    return sum(1 for cell in cells if cell.strip())


def is_measurement(cell: str) -> bool:
    """Say whether a cell is a number that is unlikely to name a column, as a year might."""
    return bool(re.fullmatch(r"(?!(?:19|20)\d\d$)[-+]?\d[\d.,]*", cell.strip()))


def find_layout(data: bytes, options: ReadOptions) -> Layout:
    """Work out whatever the options leave open about UTF-8 text."""
    declared = re.match(rb'"?sep=([^"\r\n])"?[,;\t|]*[\r\n]', data, re.IGNORECASE)
    start = options.header_line or (2 if declared else 1)
    separator = options.separator or (declared[1].decode("latin-1") if declared else _find_separator(data, start))
    rows = list(islice((row for row in records(data, separator, start) if filled(row[1])), _SAMPLE_LINES))
    if options.header_line and (not rows or rows[0][0] != start):
        raise TreewrightError(f"Line {start} holds no column names. Check {option('header_line')}.")
    if not rows:
        raise TreewrightError("It is empty.")
    titles = 0 if options.header_line else _count_titles([cells for _, cells in rows])
    return Layout(separator, *rows[titles], titles)


def _lines(data: bytes, first_line: int) -> Iterator[str]:
    return islice(io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline=""), first_line - 1, None)


def _find_separator(data: bytes, start: int) -> str:
    sample = "".join(islice(filter(str.strip, _lines(data, start)), _SAMPLE_LINES))
    lines = re.sub(r'"[^"]*"', "x", sample).splitlines()
    if not lines:
        return ","
    counts = {mark: sum(mark in line for line in lines) for mark in SEPARATORS}
    # Decimal commas are on every line but the header, so a mark that is on every line has the better claim.
    candidates = (
        [mark for mark, count in counts.items() if count == len(lines)]
        or [mark for mark, count in counts.items() if count * 2 >= len(lines)]
        or [next((mark for mark in SEPARATORS if mark in lines[0]), ",")]
    )
    if len(candidates) == 1:
        return candidates[0]

    import clevercsv  # A tenth of a second, which most files can do without.

    dialect = clevercsv.Detector().detect(sample[:20_000], delimiters=candidates)
    if dialect is None or dialect.delimiter not in candidates:
        choices = " or by ".join(SEPARATORS[mark] for mark in candidates)
        raise TreewrightError(f"Its cells could be separated by {choices}. Set {option('separator')}.")
    return dialect.delimiter


def _count_titles(rows: list[list[str]]) -> int:
    """Count the rows above the header: they fill half the table's width at most, and a row of names follows them."""
    widths = Counter(map(len, rows))
    usual = max(widths, key=lambda width: (widths[width], width))
    used = max(filled(cells) for cells in rows if len(cells) == usual)
    for position, cells in enumerate(rows):
        over_index = len(cells) == usual and not cells[0].strip() and filled(cells) == used - 1
        if filled(cells) * 2 > used or over_index:
            return 0 if any(map(is_measurement, cells)) else position
    return 0
