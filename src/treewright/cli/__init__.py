"""The `treewright` command. Results go to standard output; notes, progress and errors go to standard error."""

import io
import os
import sys
import warnings
from collections.abc import Sequence

from cyclopts import CycloptsError

from treewright.cli import applying, commands, judging  # noqa: F401 (each adds its commands)
from treewright.cli.app import app
from treewright.cli.terminal import note
from treewright.errors import TreewrightError, TreewrightWarning


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 0, or 2 after a user's mistake."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", TreewrightWarning)
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            app(arguments, exit_on_error=False, print_error=False)
            sys.stdout.flush()
    except (TreewrightError, CycloptsError) as error:
        note(f"Error: {error}")
        return 2
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0
