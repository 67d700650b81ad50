"""The error and the warning that users see, and the helpers that word them."""

import difflib
from collections.abc import Iterable


class TreewrightError(ValueError):
    """A mistake in the data, the options or a file, with a message that says how to mend it."""


class TreewrightWarning(UserWarning):
    """Something in the data that changes a result, such as a level that training never saw."""


def option(name: str) -> str:
    """Spell an option for a message, as both the keyword and the flag."""
    return f"{name} (--{name.replace('_', '-')})"


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items, and count the rest."""
    quoted = [repr(item) for item in items]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggest(wrong: object, known: Iterable[object]) -> str:
    """Return a sentence that offers the nearest known name, or lists the names when none is near."""
    names = {str(name).casefold(): name for name in known}
    nearest = difflib.get_close_matches(str(wrong).casefold(), names, n=1, cutoff=0.5)
    return f"Did you mean {names[nearest[0]]!r}?" if nearest else f"The choices are {listing(names.values(), 20)}."
