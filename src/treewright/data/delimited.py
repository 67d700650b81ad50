"""Split delimited text into columns of text, and refuse what is not one table."""

from collections import Counter
from contextlib import suppress

import polars as pl

from treewright.data.cells import Style, to_numbers, to_text
from treewright.data.layout import SEPARATORS, Layout, filled, find_layout, has_padded_quotes, is_measurement, records
from treewright.data.read_options import ReadOptions
from treewright.errors import TreewrightError, listing, option

_TOTAL = r"(?i)^\s*(?:(?:grand |sub)?totals?|totale|totaal|sum|summe|gesamt|[合总總小]\s*[计計]|总和|汇总)\s*[:：]?\s*$"


def read_delimited(data: bytes, options: ReadOptions) -> tuple[pl.DataFrame, Style, list[str]]:
    """Return the cells of UTF-8 text as they were typed, their style, and notes on how the table was found."""
    layout = find_layout(data, options)
    notes = []
    if layout.separator != ",":
        notes.append(f"Cells are separated by {SEPARATORS.get(layout.separator, repr(layout.separator))}.")
    if layout.title_lines:
        notes.append(f"The column names are on line {layout.header_line}; the text above them was skipped.")
    if not options.header_line and all(map(is_measurement, layout.header)):
        notes.append(f"Line {layout.header_line} holds only numbers, but was taken for the column names.")

    rows = _parse(data, layout)
    if rows is None:
        rows = _parse_irregular(data, layout)
    frame, positions = _without_empty_rows(rows.slice(1))
    if positions is not None and len(positions) and (gaps := positions[-1] + 1 - len(positions)):
        notes.append(f"{gaps:,} empty {'row was' if gaps == 1 else 'rows were'} dropped.")
    frame = _with_names(frame, layout, options)

    def line_of(row: int) -> int:
        above = rows.head(1 + (row if positions is None else positions[row]))
        return layout.header_line + above.height + _count_in_cells(above, "\n")

    style = Style(
        decimal=options.decimal,
        missing=tuple(options.missing or ()),
        date_order=options.date_order,
        usually_point=layout.separator != ";",
        table=frame,
        line_of=line_of,
    )
    return frame, style, notes + _check_totals(frame, style)


def _count_in_cells(rows: pl.DataFrame, mark: str) -> int:
    return sum(rows.lazy().select(pl.all().str.count_matches(mark, literal=True).sum()).collect().row(0))


def _parse(data: bytes, layout: Layout) -> pl.DataFrame | None:
    """Read the header and every line below it with Polars; None if its result cannot be trusted."""
    if has_padded_quotes(data, layout.separator):
        return None
    try:
        rows = pl.read_csv(
            data, separator=layout.separator, has_header=False, skip_lines=layout.header_line - 1, infer_schema=False
        )
    except (pl.exceptions.PolarsError, OSError):  # OSError: it takes text that starts with "x^" for zlib.
        return None
    if rows.width != len(layout.header):
        return None
    if rows.to_series(-1).has_nulls():
        # Polars pads a short row without a word, which only the count of separators reveals.
        mark = layout.separator.encode()
        above = sum(line.count(mark) for line in data.split(b"\n", layout.header_line - 1)[:-1])
        quoted = _count_in_cells(rows, layout.separator) if b'"' in data else 0
        blank_at_end = max(data[-1000:].count(b"\n", len(data[-1000:].rstrip(b"\r\n"))) - 1, 0)
        if data.count(mark) - above - quoted != (rows.width - 1) * (rows.height - blank_at_end):
            return None
    return rows


def _parse_irregular(data: bytes, layout: Layout) -> pl.DataFrame:
    """Read what Polars would not, such as an inch mark or spare separators, or name the line that is at fault."""
    width = len(layout.header)
    named = max(position for position, name in enumerate(layout.header, 1) if name.strip())
    rows = []
    for line, cells in records(data, layout.separator, layout.header_line):
        if len(cells) != width:
            if filled(cells[width:]) or (len(cells) < named and filled(cells)):
                raise TreewrightError(
                    f"Line {line} has {len(cells)} {'cell' if len(cells) == 1 else 'cells'} ({listing(cells, 4)}), "
                    f"but the header on line {layout.header_line} has {width}. Complete or delete the line, and put "
                    f"quotes around any cell that holds {layout.separator!r}; or set {option('separator')} or "
                    f"{option('header_line')}."
                )
            cells = (cells + [""] * width)[:width]
        rows.append(cells)
    columns = {str(position): cells for position, cells in enumerate(zip(*rows, strict=True))}
    return pl.DataFrame(columns).select(pl.all().replace("", None))


def _is_blank(column: pl.Series) -> pl.Series:
    return to_text(column, Style()).is_null()


def _without_empty_rows(frame: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series | None]:
    """Drop the rows that are all blank. If there were any, also return the positions of the others."""
    empty = pl.repeat(True, frame.height, eager=True)
    for column in frame:
        empty &= _is_blank(column)
        if not empty.any():
            return frame, None
    return frame.filter(~empty), (~empty).arg_true()


def _with_names(frame: pl.DataFrame, layout: Layout, options: ReadOptions) -> pl.DataFrame:
    """Name the columns from the header, and drop those that have neither a name nor a value."""
    columns = [
        column.alias(name.strip() or f"Unnamed: {position}")
        for position, (name, column) in enumerate(zip(layout.header, frame, strict=True))
        if name.strip() or not _is_blank(column).all()
    ]
    where = f"The header on line {layout.header_line}"
    fix = f"or set {option('header_line')} if the names are on another line"
    if twice := [name for name, count in Counter(column.name for column in columns).items() if count > 1]:
        raise TreewrightError(f"{where} has {listing(twice)} more than once. Give each column its own name, {fix}.")
    named = filled(layout.header)
    if named * 2 < len(columns) and not options.header_line:
        raise TreewrightError(f"{where} names only {named} of {len(columns)} columns. Name the others, {fix}.")
    return pl.DataFrame(columns)


def _check_totals(frame: pl.DataFrame, style: Style) -> list[str]:
    """Refuse a last row that is labelled as a total and adds up a column; remark on one that only has the label."""
    if frame.height < 3:
        return []
    last = pl.Series(frame.row(-1), dtype=pl.String)
    labelled = [frame.to_series(position) for position in last.str.contains(_TOTAL).arg_true()]
    labels = [column[-1] for column in labelled if (column == column[-1]).sum() == 1]
    if not labels:
        return []
    place = style.place(frame.height - 1)
    for column in frame:
        with suppress(TreewrightError):
            numbers = to_numbers(column, style)
            # The cells may have been rounded for display, and the total not.
            if numbers[-1] and abs(numbers.head(-1).sum() / numbers[-1] - 1) < 0.001:
                break
    else:
        return [f"The last row, on {place}, is labelled {labels[0]!r} and was read as data."]
    raise TreewrightError(
        f"It ends with a totals row ({labels[0]!r} on {place}), which is not a case. Delete that row."
    )
