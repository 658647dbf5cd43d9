"""What `citre.fit` returns: a decision tree over constructed features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from learner.citre.formulas import Condition, Feature, Formula, truth
from learner.graph import Graph
from learner.model.graph_text import graph_lines
from learner.model.words import count_text, label_text, rows_text
from learner.table import Column
from learner.table.cells import Cells
from learner.table.rows import read_blocks

MAX_WIDTH = 70  # of a formula in the printed tree


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """CITRE's last tree and the features that it had to choose from.

    >>> from learner.citre import fit
    >>> result = fit({"a": list("xxoo"), "b": list("xoxo")}, ["same", "not", "not", "same"])
    >>> result.predict({"a": ["o", "x"], "b": ["o", "o"]}).tolist()
    ['same', 'not']
    >>> result.constructed_names[:2]
    ['a != x and b != x', 'a = x and b = x']
    >>> result.transform({"a": ["o", "x"], "b": ["o", "o"]})[:, :2].tolist()
    [[True, False], [False, False]]
    """

    columns: tuple[Column, ...]
    is_named: bool
    class_array: np.ndarray
    tests: tuple[Formula, ...]  # those that the tree asks
    tree: Graph  # its terminals are leaves
    leaf_counts: np.ndarray  # (leaves, classes)
    leaf_probabilities: np.ndarray
    constructed: tuple[Feature, ...]  # best first
    scores: tuple[float, ...]  # of each constructed feature
    considered_count: int  # the distinct features that were evaluated
    round_count: int
    notes: tuple[str, ...] = ()

    @property
    def classes(self) -> list[Any]:
        """The labels, sorted, in the order of `predict_proba`'s columns."""
        return python_labels(self.class_array)

    @property
    def n_nodes(self) -> int:
        """The number of decision nodes."""
        return len(self.tree.nodes)

    @property
    def features(self) -> list[str | int]:
        """The columns that the tree reads, in their training order."""
        return [column.key for column in _columns_of(self.tests)]

    @property
    def constructed_names(self) -> list[str]:
        """The names of `transform`'s columns."""
        return [str(formula) for formula in self._constructed_formulas]

    @cached_property
    def _constructed_formulas(self) -> list[Formula]:
        return list(dict.fromkeys(f for feature in self.constructed for f in feature.formulas))

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row. Named input needs only the columns in `features`."""
        return self.class_array.take(self.leaf_probabilities.argmax(axis=1).take(self._leaves(X)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class for each row."""
        return self.leaf_probabilities.take(self._leaves(X), axis=0)

    def transform(self, X: Any) -> np.ndarray:
        """The constructed features as Boolean columns; a many-valued one has one for each value."""
        return self._outcomes(X, self._constructed_formulas).T

    def _outcomes(self, X: Any, formulas: Sequence[Formula]) -> np.ndarray:
        blocks = read_blocks(X, _columns_of(formulas), len(self.columns), self.is_named)
        parts = [_block_outcomes(formulas, *block) for block in blocks]
        return np.concatenate([np.empty((len(formulas), 0), bool), *parts], axis=1)

    def _leaves(self, X: Any) -> np.ndarray:
        outcomes = self._outcomes(X, self.tests)
        leaves = np.zeros(outcomes.shape[1], np.intp)
        waiting = [(self.tree.root, np.arange(len(leaves)))]
        while waiting:
            ref, rows = waiting.pop()
            if ref < 0:
                leaves[rows] = ~ref
            elif len(rows):
                test, low, high = self.tree.nodes[ref]
                holds = outcomes[test].take(rows)
                waiting += (low, rows.compress(~holds)), (high, rows.compress(holds))
        return leaves

    def __str__(self) -> str:
        tree = graph_lines(self.tree.nodes, {"": self.tree.root}, self._wording, self._leaf_text)
        listed = [f"{s:7.3f}  {f}" for f, s in zip(self.constructed, self.scores, strict=True)]
        paragraphs = [
            [self._summary()],
            list(tree),
            [f"{name} is {self.tests[test]}" for test, name in self._short_names.items()],
            listed and ["  score  constructed feature", *listed],
            [f"Note: {note}" for note in self.notes],
        ]
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)

    def __repr__(self) -> str:
        return f"<{self._summary()}>"

    def _summary(self) -> str:
        nodes = f"{self.n_nodes} node" + "s" * (self.n_nodes != 1)
        return (
            f"CITRE tree: {nodes}, {rows_text(self.leaf_counts.sum())}, "
            f"{len(self.constructed)} of {self.considered_count} constructed features kept"
        )

    def _wording(self, test: int, outcome: bool) -> str:
        if test in self._short_names:
            return "not " * (not outcome) + self._short_names[test]
        return str(self.tests[test] if outcome else ~self.tests[test])

    @cached_property
    def _short_names(self) -> dict[int, str]:
        """For the formulas that are too long to write out at each node."""
        long = [n for n, test in enumerate(self.tests) if test.parts and len(str(test)) > MAX_WIDTH]
        return {test: f"<F{number}>" for number, test in enumerate(long, 1)}

    def _leaf_text(self, leaf: int) -> str:
        counts, label = self.leaf_counts[leaf], self.leaf_probabilities[leaf].argmax()
        wrong = count_text(counts.sum() - counts[label])
        return f"{label_text(self.classes[label])} ({rows_text(counts.sum())}, {wrong} wrong)"


def python_labels(class_array: np.ndarray) -> list[Any]:
    return list(class_array) if class_array.dtype.kind in "Mm" else class_array.tolist()


def _block_outcomes(
    formulas: Sequence[Formula], row_count: int, cells: dict[int, Cells]
) -> np.ndarray:
    def ask(condition: Condition) -> np.ndarray:
        holds = np.packbits(condition.test.outcomes(cells[condition.test.column.index]))
        return holds if condition.outcome else ~holds

    known: dict[Formula, np.ndarray] = {}
    outcomes = np.empty((len(formulas), row_count), bool)
    for formula, row in zip(formulas, outcomes, strict=True):
        row[:] = np.unpackbits(truth(formula, known, ask), count=row_count)
    return outcomes


def _columns_of(formulas: Sequence[Formula]) -> list[Column]:
    columns = {c.test.column.index: c.test.column for f in formulas for c in f.conditions}
    return [columns[index] for index in sorted(columns)]
