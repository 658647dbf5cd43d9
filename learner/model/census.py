"""Counts of the training rows that reach each place in a model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from learner.graph import flow
from learner.table.routing import pack, unpack
from learner.written import Written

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
class Census:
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

    def of_tests(self, tests: Iterable[int]) -> "Census":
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
        """Fractions are rounded, since the order of the rows changes a sum's last digits."""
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
