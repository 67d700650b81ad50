"""The fitted model, as users meet it."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from treewright.data.matrix import Matrix
from treewright.data.schema import Level, Schema, spell
from treewright.data.table import Table
from treewright.errors import TreewrightError
from treewright.model import storage
from treewright.model.outcome import Classification, Outcome
from treewright.model.outline import outline
from treewright.model.record import Record
from treewright.model.rules import Rules, rules_of_tree
from treewright.model.scoring import Scores, blend
from treewright.model.splits import ENDS_HERE
from treewright.model.tree import Tree
from treewright.model.wording import Wording
from treewright.options import Options, Task


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted tree, with what is needed to read new rows. It never changes, and holds no training rows.

    Methods that score take what `train` takes, or one row as a dict. Columns are matched by name, and extra ones are
    ignored. For a file, keywords say how to read it, as in `read`.

    Examples
    --------
    >>> import treewright as tw
    >>> model = tw.train("example:loan", algorithm="id3")
    >>> model.predict({"年龄": "<30", "有固定收入": "是", "VIP": "否"}).tolist()
    ['是']
    """

    schema: Schema
    target: str
    outcome: Outcome
    tree: Tree
    record: Record

    @property
    def task(self) -> Task:
        return "classification" if isinstance(self.outcome, Classification) else "regression"

    @property
    def classes(self) -> list[Level]:
        """The classes in sorted order; none in regression."""
        return list(self.outcome.classes) if isinstance(self.outcome, Classification) else []

    @property
    def features(self) -> list[str]:
        return list(self.schema.names)

    @property
    def n_leaves(self) -> int:
        return int(self.tree.is_leaf.sum())

    @property
    def depth(self) -> int:
        return self.tree.depth

    @property
    def importance(self) -> dict[str, float]:
        """Each feature's share of the gain of all splits and surrogates, largest first."""
        splits = self.tree.splits
        credit = np.bincount(splits.feature, splits.gain, len(self.schema.features))
        shares = credit / (credit.sum() or 1)
        return {self.schema.names[f]: float(shares[f]) for f in (-shares).argsort(kind="stable")}

    def predict(self, data: Any, **reading: Any) -> np.ndarray:
        """Return each row's class, or its number in regression."""
        return self._answers(self.score_table(data, **reading))

    def predict_proba(self, data: Any, **reading: Any) -> np.ndarray:
        """Return rows by the probabilities of `classes`."""
        if not self.classes:
            raise TreewrightError(
                f"This model predicts the number {self.target!r}, so it has no probabilities. Use predict."
            )
        return self.score_table(data, **reading).estimates

    def apply(self, data: Any, **reading: Any) -> np.ndarray:
        """Return the number of the node where each row ends."""
        return self.score_table(data, **reading).node

    def predict_table(self, data: Any, **reading: Any) -> pl.DataFrame:
        """Return the columns `prediction`, `probability_<class>` and `node`."""
        scores = self.score_table(data, **reading)
        answers = self._answers(scores)
        columns = {"prediction": pl.Series(answers, dtype=pl.String if answers.dtype == object else None)}
        columns |= {
            f"probability_{spell(name)}": pl.Series(scores.estimates[:, k]) for k, name in enumerate(self.classes)
        }
        return pl.DataFrame(columns | {"node": pl.Series(scores.node)})

    def rules(self, lang: str = "en") -> Rules:
        """Return one If-Then rule for each leaf. `lang` is `en` or `zh`."""
        return rules_of_tree(self.tree, self.outcome, Wording(self.schema, self.target, lang))

    def text(self, lang: str = "en", max_depth: int | None = None) -> str:
        """Return the tree as indented text, folded below `max_depth`."""
        return outline(self.tree, self.outcome, Wording(self.schema, self.target, lang), max_depth)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. An existing file is replaced only once the new one is whole."""
        storage.write(path, storage.Contents(self.schema, self.target, self.outcome, self.tree, self.record))

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<treewright.Model: {self.record.algorithm} for {self.target!r}, {self.n_leaves:,} leaves>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.text())

    def score(self, matrix: Matrix, rows: np.ndarray | None = None) -> Scores:
        """Score rows that are already encoded."""
        return blend(self.tree, self._estimates, matrix, np.arange(matrix.n_rows) if rows is None else rows)

    def score_table(self, data: Any, spellings: str | None = None, **reading: Any) -> Scores:
        """Score a table. A column that only surrogates test may be absent, as long as no row needs it."""
        table, tree = Table.of(data, **reading), self.tree
        schema = (
            replace(self.schema, spellings=Options.of({"spellings": spellings}).spellings) if spellings else self.schema
        )
        columns = schema.locate(table)
        absent = np.array([column is None for column in columns])
        primary = tree.splits.feature[tree.first_split[:-1][~tree.is_leaf]] if absent.any() else []
        for f in np.unique(primary):
            if absent[f]:
                raise table.not_found(schema.names[f], "which the tree tests")
        matrix = schema.encode(table, columns, self._tested)
        scores = self.score(matrix)
        if (lacking := absent[tree.splits.feature]).any():
            self._refuse_if_needed(lacking, table, matrix, scores)
        return scores

    def _refuse_if_needed(self, lacking: np.ndarray, table: Table, matrix: Matrix, scores: Scores) -> None:
        """Stop rows at the first surrogate that lacks its column: a row that then ends elsewhere needed it."""
        tree, splits = self.tree, self.tree.splits
        stopping = replace(tree, splits=splits._replace(missing=np.where(lacking, ENDS_HERE, splits.missing)))
        nodes = replace(self, tree=stopping).score(matrix).node
        for row in np.flatnonzero(nodes != scores.node)[:1]:
            split = next(s for s in tree.splits_at(nodes[row]) if lacking[s])
            stands_for = self.schema.names[splits.feature[tree.first_split[nodes[row]]]]
            raise table.not_found(
                self.schema.names[splits.feature[split]], f"the surrogate for {stands_for!r} in row {row + 1}"
            )

    @cached_property
    def _tested(self) -> list[int]:
        return np.unique(self.tree.splits.feature).tolist()

    @cached_property
    def _estimates(self) -> np.ndarray:
        return self.outcome.estimate(self.tree.sums)

    def _answers(self, scores: Scores) -> np.ndarray:
        answers = self.outcome.decide(scores.estimates)
        if not self.classes:
            return answers
        return np.array(self.classes, dtype=object if isinstance(self.classes[0], str) else None)[answers]


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model that `Model.save` wrote. The file is checked in full, and nothing in it is run."""
    return Model(*storage.read(path))
