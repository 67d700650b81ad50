"""Writing tables, and replacing files whole."""

import csv
import errno
import io
import os
import stat
import subprocess
import sys

import polars as pl
import pytest

from treewright.atomic import check_output, replacing
from treewright.data.writing import check_format, write_table
from treewright.errors import TreewrightError

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def test_cells_stay_as_typed(tmp_path):
    frame = pl.DataFrame({"a": ["007", "-5", "1234567890123456789", "x,y", None], "p": [0.5, -1.25, None, 1.0, 0.1]})
    write_table(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == b'a,p\n007,0.5\n-5,-1.25\n1234567890123456789,\n"x,y",1.0\n,0.1\n'


@pytest.mark.parametrize(("name", "cell"), [("城市", "x"), ("city", "北京")])
def test_only_files_get_a_byte_order_mark(tmp_path, capsysbinary, name, cell):
    frame = pl.DataFrame({name: [cell], "n": [1]})
    write_table(frame, tmp_path / "out.TSV")
    write_table(frame, None)
    assert (tmp_path / "out.TSV").read_bytes() == f"\ufeff{name}\tn\n{cell}\t1\n".encode()
    assert capsysbinary.readouterr().out == f"{name},n\n{cell},1\n".encode()


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_no_text_runs_as_a_formula(monkeypatch, dtype):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1", "-5\n=1"]
    harmless = ["-5", "+3.5", "-1,5", "-1e-5", "-5%", "-", "a=b"]
    monkeypatch.setattr("sys.stdout", out := io.StringIO())
    write_table(pl.DataFrame({"=name": pl.Series(formulas + harmless, dtype=dtype)}), None)
    written = [cell for (cell,) in csv.reader(io.StringIO(out.getvalue()))]
    assert written == ["'=name", *("'" + cell for cell in formulas), *harmless]


def test_no_rows(tmp_path):
    write_table(pl.DataFrame(schema={"a": pl.String, "b": pl.Int64}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "a,b\n"


def test_parquet_holds_what_csv_cannot(tmp_path):
    frame = pl.DataFrame({"a": ["=1"], "b": [[1, 2]]})
    write_table(frame, tmp_path / "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").equals(frame)
    with pytest.raises(TreewrightError, match=r"'b'.*\.parquet"):
        write_table(frame, tmp_path / "out.csv")
    assert [path.name for path in tmp_path.iterdir()] == ["out.parquet"]


def test_an_unknown_extension_is_refused():
    with pytest.raises(TreewrightError, match=r"out\.xlsx.*'\.csv'"):
        check_format("out.xlsx")


def test_bad_outputs_are_refused(tmp_path):
    (data := tmp_path / "data.csv").write_text("a\n")
    inputs = ["-", "example:loan", str(data)]
    check_output(tmp_path / "new.csv", inputs)
    for path, message in [
        (tmp_path, "is a folder"),
        (tmp_path / "absent" / "out.csv", "no folder"),
        (tmp_path / ".." / tmp_path.name / "data.csv", "also an input"),
    ]:
        with pytest.raises(TreewrightError, match=message):
            check_output(path, inputs)


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), TreewrightError)],
)
def test_a_failure_leaves_the_old_file_whole(tmp_path, failure, raised):
    (path := tmp_path / "out").write_bytes(b"old")
    with pytest.raises(raised), replacing(path) as file:
        file.write(b"new")
        raise failure
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


@posix
def test_links_and_permissions_are_kept(tmp_path):
    (real := tmp_path / "real").write_bytes(b"old")
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (True, b"new", 0o640)


@posix
def test_a_pipe_is_written_directly(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(pipe) as file:
            file.write(b"new")
        assert reader.read() == b"new"


@posix
def test_redirected_standard_output_is_not_replaced(tmp_path):
    (log := tmp_path / "log").write_bytes(b"old ")
    code = "from treewright.atomic import replacing\nwith replacing('/dev/stdout') as file: file.write(b'new')"
    with log.open("ab") as out:
        subprocess.run([sys.executable, "-c", code], stdout=out, check=True)
    assert log.read_bytes() == b"old new"
