"""Open a file, standard input or a packaged example, and hand its bytes to the reader for its format."""

import gzip
import io
import os
import re
import sys
import zlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import charset_normalizer
import polars as pl

from treewright.atomic import local_path
from treewright.data.cells import Style
from treewright.data.delimited import read_delimited
from treewright.data.layout import HEAD_BYTES
from treewright.data.read_options import ReadOptions
from treewright.errors import TreewrightError, option, suggest

EXAMPLES = {"loan": "提供贷款", "credit": "class", "concrete": "compressive_strength"}
"""Each packaged example, with its target."""

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "gb18030", "cp950", "cp1252"]
_FAMILIAR_NAMES = {"gb18030": "GBK", "cp950": "Big5", "cp1252": "Windows-1252", "utf_16_le": "UTF-16LE"}
_OTHER_FORMATS = {
    rb"PK\x03\x04": "an Excel workbook or a zip archive",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook",
    rb"\$FL[23]@": "an SPSS file",
    rb"%PDF-": "a PDF document",
    rb"(?i)\s*<(?:\?xml|!doctype|html|table)": "a web page or XML",
    rb'\s*(?:\[\s*)?\{\s*"': "JSON",
}
_SAVE_AS = "Save the table as CSV or Parquet."


@dataclass(frozen=True)
class File:
    """A table as it was found in a file."""

    frame: pl.DataFrame
    """Delimited text as String columns, with the cells as typed; Parquet with its own types."""
    style: Style | None = None
    """How to type the text columns; None when the format has its own types."""
    notes: tuple[str, ...] = ()
    """Sentences on how the file was read, for a summary."""
    hint: str = ""
    """A sentence on the guessed encoding, for a message about a column that was not found."""
    target: str | None = None
    """An example's own target."""


def open_file(source: str | os.PathLike[str], options: ReadOptions) -> File:
    """Read a local file, `-` for standard input, or `example:<name>`. The content decides the format, not the name."""
    name = os.fspath(source)
    if name.startswith("example:"):
        example = name.removeprefix("example:")
        if example not in EXAMPLES:
            raise TreewrightError(f"There is no {name!r}. {suggest(example, EXAMPLES)}")
        path = Path(__file__).with_name("examples") / f"{example}.csv"
        return replace(open_file(path, replace(options, encoding="utf-8")), target=EXAMPLES[example])
    label = "standard input" if name == "-" else name
    try:
        data = _load(name)
        return _read_parquet(data, options) if data.startswith(b"PAR1\x15") else _read_text(data, label, options)
    except TreewrightError as error:
        raise TreewrightError(f"Cannot read {label}. {error}") from None


def _load(name: str) -> bytes:
    path = local_path(name)
    try:
        if path.is_dir():
            raise TreewrightError("It is a folder. Name one file in it.")
        data = sys.stdin.buffer.read() if name == "-" else path.read_bytes()
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except FileNotFoundError:
        advice = "Only local files are read." if "://" in name else f"Looked in {path.absolute().parent}."
        raise TreewrightError(f"There is no such file. {advice}") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise TreewrightError("It is a gzip file that is damaged or cut short.") from None
    except OSError as error:
        raise TreewrightError(f"{error.strerror or error}.") from None


def _read_parquet(data: bytes, options: ReadOptions) -> File:
    try:
        frame = pl.read_parquet(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise TreewrightError(f"It is a Parquet file that is damaged or cut short ({error}).") from None
    given = [name for name, value in asdict(options).items() if value]
    return File(frame, notes=tuple(f"Parquet has its own types, so {option(name)} was not used." for name in given))


def _read_text(data: bytes, label: str, options: ReadOptions) -> File:
    for signature, kind in _OTHER_FORMATS.items():
        if re.match(signature, data):
            raise TreewrightError(f"It is {kind}. {_SAVE_AS}")
    data, guess = _to_utf8(data, options.encoding)
    hint = f"The encoding was guessed to be {guess}; if that is wrong, set {option('encoding')}." if guess else ""
    try:
        frame, style, notes = read_delimited(_plain_lines(data), options)
    except TreewrightError as error:
        raise TreewrightError(f"{error} {hint}".strip()) from None
    return File(frame, replace(style, source=label), (hint, *notes) if hint else tuple(notes), hint)


def _to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str | None]:
    """Return the text as UTF-8, and the name of its encoding if that was a guess."""
    if not encoding and data.isascii():  # Nothing to decode.
        return data, None
    if encoding:
        try:
            return data.decode(encoding).encode(), None
        except UnicodeError as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise TreewrightError(f"Line {line} is not {encoding} text. Check {option('encoding')}.") from None
    match = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise TreewrightError(f"It is binary, or text in an unusual encoding. {_SAVE_AS} Or set {option('encoding')}.")
    if match.encoding == "utf_8":
        return data, None
    return str(match).encode(), _FAMILIAR_NAMES.get(match.encoding)


def _plain_lines(data: bytes) -> bytes:
    """Remove a byte-order mark, the NULs that pad fixed-width exports, and the line ends of old Macs."""
    data = data.removeprefix(b"\xef\xbb\xbf")
    start = data[:4096]
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]", start)) * 50 > len(start):
        raise TreewrightError(f"It is binary, not text. {_SAVE_AS}")
    if b"\0" in data:
        data = data.replace(b"\0", b"")
    return re.sub(rb"\r(?!\n)", b"\n", data) if re.search(rb"\r[^\n]", data[:HEAD_BYTES]) else data
