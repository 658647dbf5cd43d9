"""One output of a model: what it predicts, and the counts of the training rows at each place."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from learner.errors import OptionError
from learner.graph import flow
from learner.model.readouts import Formula, Readout, Softmax, Spread
from learner.table.column import Column
from learner.table.routing import pack, unpack
from learner.table.text_format import TextFormat
from learner.written import Form, Written

POPCOUNT_CLASSES = 16  # past this many, one pass over the rows beats a popcount for each class


class Counts(NamedTuple):
    """Some places, such as nodes or leaves, and who reaches each. An amount has one class."""

    weights: np.ndarray  # float64 (places, classes)
    rows: np.ndarray  # float64 (places,): real rows, whatever their weights

    def take(self, places: Sequence[int] | np.ndarray) -> "Counts":
        return Counts(self.weights[places], self.rows[places])

    def without(self, class_factors: np.ndarray | None) -> "Counts":
        """The counts as they were before the classes were weighed."""
        return self if class_factors is None else Counts(self.weights / class_factors, self.rows)


@dataclass(frozen=True, eq=False)
class RowCounter:
    """The outcomes of a model's tests on its training rows, for counts that are made on first use.

    It stays in the process that made the fit: a saved or pickled model has only the counts.
    """

    holds: Sequence[np.ndarray]  # the packed rows for which each test holds
    labels: np.ndarray  # each row's class
    class_count: int
    weights: np.ndarray | None = None
    class_factors: np.ndarray | None = None  # the part of the weights that `class_weight` gave

    @cached_property
    def everyone(self) -> np.ndarray:
        return pack(np.ones(len(self.labels), bool))

    @cached_property
    def _class_rows(self) -> np.ndarray:
        return np.array([pack(self.labels == label) for label in range(self.class_count)])

    def of_tests(self, tests: Iterable[int]) -> "RowCounter":
        return replace(self, holds=[self.holds[test] for test in tests])

    def count(self, sets: Iterable[np.ndarray]) -> Counts:
        """Who is in each packed set of rows."""
        found = np.array([self._count(rows) for rows in sets], float)
        found = found.reshape(-1, self.class_count + 1)
        return Counts(found[:, :-1], found[:, -1])

    def _count(self, rows: np.ndarray) -> list[float]:
        if self.weights is None and self.class_count <= POPCOUNT_CLASSES:
            counts = np.bitwise_count(self._class_rows & rows).sum(1).tolist()
            return [*counts, sum(counts)]
        members = np.flatnonzero(unpack(rows, len(self.labels)))
        return [*self._weigh(self.labels[members], members, self.class_count), len(members)]

    def _weigh(self, cells: np.ndarray, members: np.ndarray | slice, size: int) -> np.ndarray:
        """The weight in each cell, without the last digits, which the row order would change."""
        if self.weights is None:
            return np.bincount(cells, None, size).astype(float)
        sums = np.bincount(cells, self.weights[members], size)
        mantissas, exponents = np.frexp(sums)
        rounded = np.ldexp(np.rint(np.ldexp(mantissas, 36)), exponents - 36)
        return np.where(sums == np.rint(sums), sums, rounded)

    def by_place(self, places: np.ndarray, place_count: int) -> Counts:
        """Who is at each place, given each row's."""
        cells = places.astype(np.intp) * self.class_count + self.labels
        weights = self._weigh(cells, slice(None), place_count * self.class_count)
        weights = weights.reshape(place_count, -1)
        rows = weights.sum(1) if self.weights is None else np.bincount(places, None, place_count)
        return Counts(weights, rows.astype(float))

    def by_node(self, written: Written) -> tuple[Counts, Counts]:
        """Who reaches each node of one output, and who leaves it by its high edge."""
        holds, graph = written.with_parts(self.holds, self.everyone), written.graph
        edges = flow(graph.top_down(), graph.root, holds, self.everyone)
        counts = self.count(rows for _, low, high in edges for rows in (low | high, high))
        last = np.arange(2 * len(graph.nodes) - 2, -1, -2)
        return counts.take(last), counts.take(last + 1)

    def by_outcomes(self, tests: Sequence[int]) -> dict[tuple[bool, ...], float]:
        """The sample weight of each combination of these tests' outcomes that some row has."""
        groups = split_rows(self.everyone, [self.holds[test] for test in tests])
        weights = self.count(groups.values()).without(self.class_factors).weights
        return dict(zip(groups, weights.sum(1).tolist(), strict=True))


def split_rows(rows: np.ndarray, holds: Iterable[np.ndarray]) -> dict[tuple[bool, ...], np.ndarray]:
    """Packed rows, divided by the outcomes of some tests. No group is empty."""
    keys: list[tuple[bool, ...]] = [()]
    groups = rows[None]
    for passing in holds:
        halves = np.stack([groups & ~passing, groups & passing], axis=1).reshape(-1, len(rows))
        kept = np.flatnonzero(halves.any(axis=1)).tolist()
        keys, groups = [(*keys[at // 2], at % 2 == 1) for at in kept], halves[kept]
    return dict(zip(keys, groups, strict=True))


class LineFacts(NamedTuple):
    """What is known of one line of a card, beside its points. None stands for unknown."""

    rows: float | None = None  # the training rows that meet it
    weight: float | None = None
    observed: tuple[float, ...] | None = None  # their share of each class, or their mean or rate
    errors: tuple[float, ...] | None = None  # the standard errors of its points
    is_pinned: bool = False  # whether a refit must keep its points
    is_unfitted: bool = False  # whether its points are still to be fitted; they stand as 0


@dataclass(frozen=True, eq=False)
class Target:
    """One output of a model. Its node counts are for the nodes under its root, in their order."""

    name: str | None
    form: Form
    class_array: np.ndarray | None  # the labels, as `predict` returns them; None for amounts
    readout: Readout
    scores: np.ndarray  # int64, rising: every row's score is among them; empty for a softmax
    leaves: Counts  # for a softmax, by predicted class; all 0 if the model was never trained
    nodes: Counts | None = None  # None for a card
    passing: Counts | None = None  # who leaves each node by its high edge
    event: int | None = None  # the class whose probability is the risk
    cutoff: float | None = None  # the event is predicted from this risk up
    spread: Spread | None = None
    text_format: TextFormat | None = None  # how the training file spelled it
    class_factors: np.ndarray | None = None  # the part of the counts' weights from `class_weight`
    is_ordered: bool = False  # whether the classes are grades, lowest first; else they are sorted
    exposure: Column | None = None  # the readout gives the rate for each unit of this column
    has_formula: bool = True  # False if a typed card gave none, so that its readout means nothing
    lines: tuple[LineFacts, ...] = ()  # one for each line of a card
    information: Mapping[int, float] = field(default_factory=dict)  # value, by column position
    cover: tuple[str, ...] | None = None  # after an exact fit to a PLA, the cubes that predict 1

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

    @property
    def additive(self) -> Formula | None:
        """The formula of a card whose lines are written in the target's own units, or None."""
        readout = self.readout
        return readout if isinstance(readout, Formula) and readout.link == "identity" else None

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

    @property
    def has_leaves(self) -> bool:
        return not isinstance(self.readout, Softmax)

    def _leaf_readout(self) -> Any:
        if not self.has_leaves:
            raise OptionError(
                "A card with points for each class has no leaves and no small ordered form. "
                'Fit with form="graph" to get a model that has them.',
                'form="graph"',
            )
        return self.readout

    @cached_property
    def leaf_of(self) -> np.ndarray:
        """The leaf of each score, counted from the lowest. A gap takes the next score's leaf."""
        leaves = self._leaf_readout().leaves(self.scores)
        gaps = np.diff(self.scores, prepend=self.scores[0] - 1)
        return leaves.astype(np.min_scalar_type(leaves.max())).repeat(gaps.astype(np.intp))

    def leaf(self, score: int) -> int:
        """The leaf of a score. A score that no row can have gets that of a near one."""
        return int(self.leaf_of[min(max(score - self.scores[0], 0), len(self.leaf_of) - 1)])

    def look_up(self, by_leaf: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The entry of `by_leaf` for the leaf of each score."""
        return by_leaf[self.leaf_of].take(self._offsets(scores), axis=0)

    def _offsets(self, scores: np.ndarray) -> np.ndarray:
        return np.subtract(scores, int(self.scores[0]), dtype=np.intp, casting="unsafe")

    def places(self, scores: np.ndarray) -> np.ndarray:
        """Where `leaves` counts each score: at its leaf, or for a softmax at its label."""
        if not self.has_leaves:
            return self.classes_of(self.values(scores))
        return self.leaf_of.take(self._offsets(scores))

    def values(self, scores: np.ndarray) -> np.ndarray:
        """(scores, classes) of probabilities, or (scores, 1) of amounts or rates."""
        if isinstance(self.readout, Softmax):
            return self.readout.at(scores)
        return self.look_up(self.leaf_values, scores)

    def classes_of(self, values: np.ndarray) -> np.ndarray:
        """The class for each row of probabilities: by the cutoff, or else the first likeliest."""
        return choose_classes(values, self.event, self.cutoff)

    def predictions(self, scores: np.ndarray) -> np.ndarray:
        """The label of each score, or its amount or rate."""
        if self.has_leaves:
            return self.look_up(self.leaf_predictions, scores)
        return self.require_classes().take(self.places(scores))

    @cached_property
    def leaf_values(self) -> np.ndarray:
        """(leaves, classes) of probabilities, or (leaves, 1) of amounts."""
        return self._leaf_readout().leaf_values(self.scores, self.event)

    @cached_property
    def leaf_labels(self) -> tuple[int, ...]:
        """The class that each leaf predicts."""
        self.require_classes("labels")
        return tuple(self.classes_of(self.leaf_values).tolist())

    @cached_property
    def leaf_predictions(self) -> np.ndarray:
        """What `predict` returns at each leaf."""
        if self.class_array is None:
            return self.leaf_values[:, 0]
        return self.class_array.take(self.leaf_labels)


class NoClassesError(ValueError, AttributeError):
    """A model of an amount was asked about classes. `hasattr` then says no."""


def choose_classes(values: np.ndarray, event: int | None, cutoff: float | None) -> np.ndarray:
    if cutoff is not None:
        values = values.copy()
        values[:, event] = np.where(values[:, event] >= cutoff, 2, -1)
    return values.argmax(axis=1)


def python_labels(class_array: np.ndarray) -> tuple[Any, ...]:
    return tuple(class_array if class_array.dtype.kind in "Mm" else class_array.tolist())


def usual_event(class_array: np.ndarray, totals: np.ndarray) -> int | None:
    """Of two classes, 1 or True, or else the rarer."""
    if len(class_array) != 2:
        return None
    return 1 if is_yes_no(class_array) or totals[1] <= totals[0] else 0


def is_yes_no(class_array: np.ndarray) -> bool:
    return class_array.dtype.kind in "biufO" and class_array.tolist() == [0, 1]
