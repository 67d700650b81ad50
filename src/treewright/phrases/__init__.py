"""One table of phrases in English and Chinese, which the rules, the commands and the report share."""

from functools import cache

from treewright.errors import TreewrightError, listing
from treewright.phrases import evaluation, explaining, report, trees

LANGUAGES = ("en", "zh")
PARTS = (trees.PHRASES, evaluation.PHRASES, explaining.PHRASES, report.PHRASES)


@cache
def phrasebook(lang: str) -> dict[str, str]:
    """Return the phrases of one language, as templates for `str.format`."""
    if lang not in LANGUAGES:
        raise TreewrightError(f"The language must be one of {listing(LANGUAGES)}, not {lang!r}.")
    return {key: versions[LANGUAGES.index(lang)] for part in PARTS for key, versions in part.items()}
