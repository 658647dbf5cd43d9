"""One output of a model: what it predicts, and how a score becomes that prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from learner.model.census import Counts
from learner.model.readouts import Readout, Spread
from learner.table.text_format import TextFormat
from learner.written import Form


@dataclass(frozen=True, eq=False)
class Target:
    """Its node counts are for the nodes under its own root, in their order."""

    name: str | None
    form: Form
    class_array: np.ndarray | None  # the sorted labels, as `predict` returns them; None for amounts
    readout: Readout
    scores: np.ndarray  # int64: those of all paths, rising
    leaves: Counts
    nodes: Counts | None = None
    passing: Counts | None = None  # who leaves each node by its high edge
    event: int | None = None  # the class whose probability is the risk
    cutoff: float | None = None  # the event is predicted from this risk up
    spread: Spread | None = None
    text_format: TextFormat | None = None  # how the training file spelled it
    class_factors: np.ndarray | None = None  # the part of the counts' weights from `class_weight`

    @property
    def population(self) -> Counts:
        """Who was at each leaf, without class weights: what new rows are compared with."""
        return self.leaves.without(self.class_factors)

    def on_edges(self, edges: Sequence[tuple[int, bool]]) -> Counts | None:
        """Who leaves some nodes with these outcomes, as one place; None if that was not counted."""
        if self.nodes is None or self.passing is None:
            return None
        sums = (
            sum(high[node] if outcome else reach[node] - high[node] for node, outcome in edges)
            for reach, high in zip(self.nodes, self.passing, strict=True)
        )
        return Counts(*(np.array([total]).clip(0) for total in sums))

    @property
    def is_amount(self) -> bool:
        return self.class_array is None

    @cached_property
    def labels(self) -> tuple[Any, ...]:
        """The classes as Python values."""
        return python_labels(self.require_classes())

    def require_classes(self, what: str = "classes") -> np.ndarray:
        if self.class_array is None:
            raise NoClassesError(
                f"The model predicts an amount, so it has no {what}. Use predict or "
                'predict_interval, or fit with task="classes".'
            )
        return self.class_array

    @cached_property
    def leaf_of(self) -> np.ndarray:
        """The leaf of each score, counted from the lowest."""
        leaves = self.readout.leaves(self.scores)
        table = np.zeros(self.scores[-1] - self.scores[0] + 1, np.min_scalar_type(leaves.max()))
        table[self.scores - self.scores[0]] = leaves
        return table

    def leaf(self, score: int) -> int:
        return int(self.leaf_of[score - self.scores[0]])

    @cached_property
    def leaf_values(self) -> np.ndarray:
        """(leaves, classes) of probabilities, or (leaves, 1) of amounts."""
        return self.readout.leaf_values(self.scores, self.event)

    @cached_property
    def leaf_labels(self) -> tuple[int, ...]:
        """The class that each leaf predicts: by the cutoff, or else the first most probable one."""
        self.require_classes("labels")
        values = self.leaf_values.copy()
        if self.cutoff is not None:
            values[:, self.event] = np.where(values[:, self.event] >= self.cutoff, 2, -1)
        return tuple(values.argmax(axis=1).tolist())

    @cached_property
    def leaf_predictions(self) -> np.ndarray:
        """What `predict` returns at each leaf."""
        if self.class_array is None:
            return self.leaf_values[:, 0]
        return self.class_array.take(self.leaf_labels)


class NoClassesError(ValueError, AttributeError):
    """A model of an amount was asked about classes. `hasattr` then says no."""


def python_labels(class_array: np.ndarray) -> tuple[Any, ...]:
    return tuple(class_array if class_array.dtype.kind in "Mm" else class_array.tolist())


def usual_event(class_array: np.ndarray, totals: np.ndarray) -> int | None:
    """Of two classes, 1 or True, or else the rarer."""
    if len(class_array) != 2:
        return None
    return 1 if is_yes_no(class_array) or totals[1] <= totals[0] else 0


def is_yes_no(class_array: np.ndarray) -> bool:
    return class_array.dtype.kind in "biufO" and class_array.tolist() == [0, 1]
