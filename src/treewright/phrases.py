"""Everything that trees and rules say, in English and in Chinese."""

from treewright.errors import TreewrightError, listing

LANGUAGES = ("en", "zh")

_PHRASES = {
    "and": (" and ", " 且 "),
    "comma": (", ", "，"),
    "semicolon": ("; ", "；"),
    "labelled": ("{}: {}", "{}：{}"),
    "aside": ("{}  ({})", "{}（{}）"),
    "if then": ("If {} Then {}", "如果 {} 那么 {}"),
    "always": ("Always {}", "总是 {}"),
    "is missing": ("{} is missing", "{} 缺失"),
    "is known": ("{} is not missing", "{} 不缺失"),
    "or missing": ("({} or missing)", "({} 或缺失)"),
    "all rows": ("all rows", "全部样本"),
    "one row": ("1 row", "1 行"),
    "rows": ("{} rows", "{} 行"),
    "confidence": ("confidence {}", "置信度 {}"),
    "lift": ("lift {}", "提升度 {}"),
    "spread": ("SD {}", "标准差 {}"),
    "node": ("node {}", "节点 {}"),
    "folded": ("… {} leaves below", "… 以下有 {} 个叶节点"),
    "rule": ("rule {}", "规则 {}"),
    "rules": ("rules {}-{}", "规则 {}-{}"),
    "other rows": ("Missing values and other levels", "缺失值与其他取值"),
    "unlisted": (
        "A level that is not listed for a split, or that training never saw, counts as missing.",
        "某个分裂未列出的取值，以及训练时未出现过的取值，均按缺失处理。",
    ),
    "when missing": ("At node {}, when {} is missing: {}", "在节点 {}，{} 缺失时：{}"),
    "go to": ("go to {}.", "归入{}。"),
    "blend": ("blend {}.", "按比例混合{}。"),
    "try surrogates": ("the first surrogate that applies decides.", "由第一个适用的替代分裂决定。"),
    "otherwise": ("otherwise {}", "否则{}"),
    "empty branch": (
        "With {} (no training rows), answer as node {}: {}.",
        "{} 时（无训练样本），沿用节点 {} 的结论：{}。",
    ),
    "voting": ("How the rules decide", "规则如何得出结论"),
    "votes": (
        "Every rule that a row meets votes for its class with its confidence, and the largest total wins.",
        "样本满足的每条规则都以其置信度为所属类别投票，总票数最高的类别胜出。",
    ),
    "gaps fail": (
        "A missing value, or a level that training never saw, meets no condition.",
        "缺失值以及训练时未出现过的取值，不满足任何条件。",
    ),
    "default rule": ("A row that meets no rule gets {}.", "不满足任何规则的样本，结论为 {}。"),
    "trial": ("Trial {}", "第 {} 轮"),
    "ensemble": (
        "Boosted model: each of {} trials votes for its class with its confidence, and the largest total wins.",
        "提升模型：共 {} 轮，每轮把置信度加到它预测的类别上，总和最高的类别胜出。",
    ),
    "head rule": ("Rule", "规则"),
    "head if": ("If", "如果"),
    "head then": ("Then", "那么"),
    "head rows": ("Rows", "行数"),
    "head confidence": ("Confidence", "置信度"),
    "head lift": ("Lift", "提升度"),
    "head spread": ("SD", "标准差"),
    "head node": ("Node", "节点"),
}


def phrasebook(lang: str) -> dict[str, str]:
    """Return the phrases of one language, as templates for `str.format`."""
    if lang not in LANGUAGES:
        raise TreewrightError(f"The language must be one of {listing(LANGUAGES)}, not {lang!r}.")
    return {key: versions[LANGUAGES.index(lang)] for key, versions in _PHRASES.items()}
