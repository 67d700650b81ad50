"""If-Then rules: one for each leaf, with notes on the rows that no rule covers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import polars as pl

from treewright.model.conditions import Condition, branch_conditions, narrow
from treewright.model.outcome import Outcome
from treewright.model.splits import ENDS_HERE, PASS
from treewright.model.tree import Tree
from treewright.model.wording import Answer, Wording, rounded

_MARKDOWN = re.compile(r"[\\`*\[\]|~$&]|<(?=\S)(?!=)|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Rule:
    number: int
    node: int
    conditions: tuple[Condition, ...]
    """One for each feature on the path, in the order in which the path first tests them."""
    answer: Answer
    words: Wording

    def __str__(self) -> str:
        words, answer = self.words, self.answer
        then = words.conclusion(answer)
        text = (
            words.say("if then", words.conditions(self.conditions), then)
            if self.conditions
            else words.say("always", then)
        )
        figures = [words.say(name, figure) for name, figure in self.figures().items()]
        return words.say(
            "aside",
            text,
            words.phrases["comma"].join([words.rows(answer.rows), *figures, words.say("node", self.node)]),
        )

    __repr__ = __str__

    def figures(self) -> dict[str, str]:
        if self.answer.spread is not None:
            return {"spread": rounded(self.answer.spread, 3)}
        return {"confidence": f"{self.answer.confidence:.1%}", "lift": f"{self.answer.lift:.2f}"}

    def to_dict(self) -> dict[str, Any]:
        about = {
            "rule": self.number,
            "if": self.words.conditions(self.conditions),
            "then": self.words.conclusion(self.answer),
        }
        return (
            about
            | {name: value for name, value in vars(self.answer).items() if value is not None}
            | {"node": self.node}
        )


@dataclass(frozen=True)
class Rules(Sequence[Rule]):
    """The rules in reading order. `notes` say what happens to a row that meets none of them."""

    rules: list[Rule]
    notes: list[list[str]]
    """Each note is a sentence, followed by its details."""
    words: Wording

    def __len__(self) -> int:
        return len(self.rules)

    def __getitem__(self, index: Any) -> Any:
        return self.rules[index]

    def __str__(self) -> str:
        width = len(str(len(self)))
        lines = [f"{rule.number:>{width}}. {rule}" for rule in self]
        return "\n".join([*lines, "", self.notes_text()] if self.notes else lines)

    __repr__ = __str__

    def notes_text(self) -> str:
        return "\n".join([self.words.say("other rows"), *("- " + "\n    ".join(note) for note in self.notes)])

    def to_table(self) -> pl.DataFrame:
        """Return a line for each rule."""
        return pl.DataFrame([rule.to_dict() for rule in self], infer_schema_length=None)

    def to_json(self) -> str:
        document = {"rules": [rule.to_dict() for rule in self], "notes": ["\n".join(note) for note in self.notes]}
        return msgspec.json.format(msgspec.json.encode(document)).decode()

    def to_markdown(self) -> str:
        def escape(text: str) -> str:
            return _MARKDOWN.sub(r"\\\g<0>", text)

        words = self.words
        heads = dict(
            zip(
                ("rule", "if", "then", "rows", "confidence", "lift", "spread", "node"),
                words.say("table heads").split("|"),
                strict=True,
            )
        )
        rows = [rule.to_dict() | rule.figures() | {"rows": rounded(rule.answer.rows, 9)} for rule in self]
        shown = [key for key in heads if key in rows[0]]
        table = [
            [heads[key] for key in shown],
            ["---"] * len(shown),
            *([escape(str(row[key])) for key in shown] for row in rows),
        ]
        lines = [f"| {' | '.join(cells)} |" for cells in table]
        if self.notes:
            lines += [
                "",
                f"**{words.say('other rows')}**",
                "",
                *("- " + "\n    - ".join(map(escape, note)) for note in self.notes),
            ]
        return "\n".join(lines)


def rules_of_tree(tree: Tree, outcome: Outcome, words: Wording) -> Rules:
    answers, notes = Answer.of_nodes(tree, outcome), []
    rules: list[Rule] = []
    n_leaves = tree.sum_leaves(np.ones(len(tree), np.int64)).tolist()
    stack: list[tuple[int, tuple[Condition, ...]]] = [(0, ())]
    while stack:
        node, path = stack.pop()
        if tree.is_leaf[node]:
            rules.append(Rule(len(rules) + 1, node, path, answers[node], words))
            continue
        conditions, children = branch_conditions(tree.splits, tree.first_split[node], words.schema), tree.children(node)
        stack.extend((child, narrow(path, conditions[child - children[0]])) for child in reversed(children))
        destinations, first = [], len(rules) + 1
        for child in children:
            last = first + n_leaves[child] - 1
            destinations.append(words.say("rule", first) if first == last else words.say("rules", first, last))
            first = last + 1
        if tree.splits.missing[tree.first_split[node]] == PASS:
            notes.append(_note_on_missing(tree, node, destinations, words))
        empty = narrow(path, conditions[ENDS_HERE]) if ENDS_HERE in conditions else ()
        if empty and all(condition.admits_values or condition.missing for condition in empty):
            notes.append([words.say("empty branch", words.conditions(empty), node, words.conclusion(answers[node]))])
    if any(words.schema.features[f].has_levels for f in np.unique(tree.splits.feature)):
        notes.insert(0, [words.say("unlisted")])
    return Rules(rules, notes, words)


def _note_on_missing(tree: Tree, node: int, destinations: list[str], words: Wording) -> list[str]:
    primary, *surrogates = tree.splits_at(node)
    if (default := tree.default_branch[node]) != PASS:
        last_resort = words.say("go to", destinations[default])
    else:
        parts = (
            f"{where} ({tree.share[child]:.1%})" for where, child in zip(destinations, tree.children(node), strict=True)
        )
        last_resort = words.say("blend", words.phrases["comma"].join(parts))
    name = words.name(tree.splits.feature[primary])
    if not surrogates:
        return [words.say("when missing", node, name, last_resort)]
    note = [words.say("when missing", node, name, words.say("try surrogates"))]
    for s in surrogates:
        conditions = sorted(item for item in branch_conditions(tree.splits, s, words.schema).items() if item[0] >= 0)
        note.append(
            words.phrases["semicolon"].join(
                f"{words.condition(c)} → {destinations[branch]}" for branch, c in conditions
            )
        )
    return [*note, words.say("otherwise", last_resort)]
