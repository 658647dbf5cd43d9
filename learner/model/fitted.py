"""The learned model, and the door to everything that is derived from it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from learner.graph import DescriptionLength, Graph
from learner.model import text
from learner.model.walker import link, walk
from learner.table.column import Column
from learner.table.routing import route
from learner.table.rows import Block, read_blocks, read_row
from learner.table.tests import Test

if TYPE_CHECKING:
    pass

# A rule's (test, outcome) pairs, its class, and the training weight of each class that meets it.
RuleCounts = tuple[tuple[tuple[int, bool], ...], int, tuple[float, ...]]


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    """A reduced ordered decision graph over tests on the columns of a table.

    >>> import learner
    >>> model = learner.fit({"age": list(range(60))}, ["young"] * 30 + ["old"] * 30)
    >>> model.classes, model.features, model.n_nodes
    (['old', 'young'], ['age'], 1)
    >>> model.predict({"age": [5, 50]}).tolist(), model.predict_one({"age": 29})
    (['young', 'old'], 'young')
    """

    columns: tuple[Column, ...]  # all training columns, tested or not
    class_array: np.ndarray  # the sorted labels, in the dtype that `predict` returns
    tests: tuple[Test, ...]  # in the graph's order; each is used by some node
    graph: Graph  # its terminals are leaves
    leaf_counts: np.ndarray  # float64 (leaves, classes): weighted training rows
    node_counts: np.ndarray  # float64 (nodes, classes)
    leaf_probabilities: np.ndarray  # float64 (leaves, classes)
    description_length: DescriptionLength
    notes: tuple[str, ...] = ()
    stopped_early: bool = False
    method: str = "auto"
    is_named: bool = True  # False if the training columns had no names, so x0, x1, ... stand in
    rule_counts: tuple[RuleCounts, ...] = ()  # shared nodes hide these from `node_counts`

    @property
    def classes(self) -> list[Any]:
        """The labels, sorted, in the order of `predict_proba`'s columns."""
        return list(self.labels)

    @property
    def n_nodes(self) -> int:
        """The number of decision nodes."""
        return len(self.graph.nodes)

    @property
    def features(self) -> list[str | int]:
        """The columns that the model tests, in their training order."""
        return [column.key for column in self.tested_columns]

    @cached_property
    def labels(self) -> tuple[Any, ...]:
        """`classes` as a tuple of Python values."""
        is_time = self.class_array.dtype.kind in "Mm"
        return tuple(self.class_array if is_time else self.class_array.tolist())

    @cached_property
    def leaf_labels(self) -> tuple[int, ...]:
        """The class that each leaf predicts: its most probable one, and the first in a tie."""
        return tuple(self.leaf_probabilities.argmax(axis=1).tolist())

    @cached_property
    def tested_columns(self) -> tuple[Column, ...]:
        return tuple(self.columns[at] for at in sorted({test.column.index for test in self.tests}))

    @cached_property
    def parent_counts(self) -> Counter[int]:
        """How many edges point at each leaf."""
        return Counter(~ref for _, *refs in self.graph.nodes for ref in refs if ref < 0)

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row. Named input needs only the columns in `features`."""
        return self.class_array.take(
            route(self.graph, self.tests, self._blocks(X), self.leaf_labels)
        )

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class for each row."""
        return self.leaf_probabilities.take(self.leaves(X), axis=0)

    def leaves(self, X: Any) -> np.ndarray:
        """The leaf that each row reaches."""
        return route(self.graph, self.tests, self._blocks(X), range(len(self.leaf_counts)))

    def outcomes(self, X: Any) -> np.ndarray:
        """A boolean matrix with a row for each row and a column for each test."""
        parts = [np.zeros((len(self.tests), 0), bool)]
        for row_count, cells in self._blocks(X):
            outcomes = [test.outcomes(cells[test.column.index]) for test in self.tests]
            parts.append(np.array(outcomes, bool).reshape(-1, row_count))
        return np.hstack(parts).T

    def _blocks(self, X: Any) -> Iterator[Block]:
        return read_blocks(X, self.tested_columns, len(self.columns), self.is_named)

    def predict_one(self, row: Any) -> Any:
        """The label of one row: a mapping from column names, or a sequence in training order."""
        by_key, by_position, keys, width = self._linked
        kind = type(row)
        if kind is dict:
            if row.keys() >= keys:
                return walk(by_key, row)
        elif kind is list or kind is tuple:
            if len(row) == width:
                return walk(by_position, row)
        elif kind is np.ndarray and row.shape == (width,) and row.dtype.kind in "fiub":
            return walk(by_position, row.tolist())
        return walk(by_position, self.read_row(row))

    def read_row(self, row: Any) -> dict[int, Any]:
        """The caller's value in each tested column, by the column's training position."""
        values = read_row(row, self.tested_columns, len(self.columns), self.is_named)
        return {c.index: value for c, value in zip(self.tested_columns, values, strict=True)}

    @cached_property
    def _linked(self) -> tuple[Any, Any, frozenset[str | int], int]:
        leaves = [self.labels[label] for label in self.leaf_labels]
        by_key = link(self.graph, self.tests, [t.column.key for t in self.tests], leaves)
        by_position = link(self.graph, self.tests, [t.column.index for t in self.tests], leaves)
        return by_key, by_position, frozenset(self.features), len(self.columns)

    def __str__(self) -> str:
        return text.model_text(self)

    def __repr__(self) -> str:
        return f"<{text.summary(self)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))
