"""Moving the thresholds of a finished graph from the candidate cuts to the best raw ones."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from bitarray import bitarray

from learner.graph import Graph, choose, fold
from learner.sample.packed import as_bits
from learner.table.cells import Cells
from learner.table.decimals import short_cut
from learner.table.routing import pack, packed_outcomes
from learner.table.scalars import Number
from learner.table.tests import Test, Threshold
from learner.table.training import Training


class Rows:
    """Sets of raw training rows: those for which each of some tests holds, and those of a class."""

    def __init__(self, training: Training, tests: Sequence[Test]) -> None:
        self.training, self.tests = training, list(tests)
        self.holds = list(map(as_bits, packed_outcomes(tests, training.cells)))
        self.everyone = self.of(np.ones(training.row_count, bool))
        self.others = cache(lambda label: self.of(training.labels != label))
        self._numbers: dict[Test, int] = {}

    @staticmethod
    def of(mask: np.ndarray) -> bitarray:
        return as_bits(pack(mask))

    @staticmethod
    def members(rows: bitarray) -> np.ndarray:
        return np.flatnonzero(np.frombuffer(rows.unpack(), bool))

    def number(self, test: Test) -> int:
        """The number of a test, which is added if it is new. No threshold may move after this."""
        self._numbers = self._numbers or {known: at for at, known in enumerate(self.tests)}
        if test not in self._numbers:
            self._numbers[test] = len(self.tests)
            self.tests.append(test)
            self.holds.append(self.of(self.training.outcomes(test)))
        return self._numbers[test]

    def weigh(self, rows: bitarray) -> int:
        weights = self.training.weights
        return rows.count() if weights is None else int(weights[self.members(rows)].sum())

    def by_class(self, rows: bitarray) -> np.ndarray:
        training, members = self.training, self.members(rows)
        weights = None if training.weights is None else training.weights[members]
        return np.bincount(training.labels[members], weights, training.class_count)

    def misses(self, graph: Graph) -> bitarray:
        """The rows that a graph over classes gets wrong."""
        return fold(graph, self.others, lambda test, a, b: choose(self.holds[test], a, b))

    def errors(self, graph: Graph) -> int:
        return self.weigh(self.misses(graph))


def move_thresholds(rows: Rows, graph: Graph) -> bool:
    """Put each threshold of a graph over classes in the widest gap that makes fewest errors.

    Says whether any has moved. Errors never rise, and some training value stays between any two
    thresholds of a column.

    >>> from learner.table import read_training
    >>> training = read_training({"x": [1.0, 2.5, 3.5, 9.0]}, [0, 0, 0, 1])
    >>> rows = Rows(training, [Threshold(training.columns[0], (2.0,))])
    >>> move_thresholds(rows, Graph(((0, ~1, ~0),), 0)), str(rows.tests[0])
    (True, 'x <= 6')
    """
    tests, before = rows.tests, list(rows.tests)
    asked = sorted({test for test, _, _ in graph.nodes})
    for number in (number for number in asked if _is_movable(tests[number])):
        test, kept = tests[number], rows.holds[number]
        assert isinstance(test, Threshold)
        misses = []
        for forced in kept ^ kept, rows.everyone:
            rows.holds[number] = forced
            misses.append(rows.misses(graph))
        rows.holds[number] = kept
        others = [tests[at] for at in asked if at != number and tests[at].column is test.column]
        cuts = [cut for other in others if isinstance(other, Threshold) for cut in other.cuts]
        cells = rows.training.cells[test.column.index].contiguous()
        blanks = cells.blanks() if test.column.has_blanks else None
        decided = misses[0] ^ misses[1]
        if blanks is not None:
            decided &= ~rows.of(blanks)
        wants_low = decided & misses[not test.below]
        if 0 < wants_low.count() < decided.count() and test.cuts[0] not in cuts:
            bounds = _bounds(test, cuts, cells.data if blanks is None else cells.data[~blanks])
            gap = _best_gap(rows.training, test, cells.data, decided, wants_low, bounds)
            if gap is not None:
                tests[number] = replace(test, cuts=(short_cut(test.column.kind, *gap),))
                rows.holds[number] = rows.of(tests[number].outcomes(cells))
    return tests != before


def _is_movable(test: Test) -> bool:
    if not isinstance(test, Threshold) or len(test.cuts) > 1 or test.column.low is None:
        return False
    return not (test.column.kind == "integer" and test.column.high == test.column.low + 1)


def _at_most(test: Threshold, cut: Number, values: np.ndarray) -> np.ndarray:
    return Threshold(test.column, (cut,)).outcomes(Cells("number", values))


def _bounds(test: Threshold, cuts: list[Number], values: np.ndarray) -> tuple[Number, Number]:
    """The least and greatest of `values` between the cuts on either side of the test's."""
    lower = [cut for cut in cuts if cut < test.cuts[0]]
    upper = [cut for cut in cuts if cut > test.cuts[0]]
    if not cuts:
        return -np.inf, np.inf
    if lower:
        values = values.compress(~_at_most(test, max(lower), values))
    if upper:
        values = values.compress(_at_most(test, min(upper), values))
    if not len(values):
        return np.inf, -np.inf
    return values.item(values.argmin()), values.item(values.argmax())


def _best_gap(
    training: Training,
    test: Threshold,
    values: np.ndarray,
    decided: bitarray,
    wants_low: bitarray,
    bounds: tuple[Number, Number],
) -> tuple[Number, Number] | None:
    """The widest of the gaps that best part the rows, or None if the present cut is better."""
    rows = Rows.members(decided)
    values = values[rows]
    gains = np.frombuffer(wants_low.unpack(), bool)[rows] * 2 - 1
    if training.weights is not None:
        gains *= training.weights[rows]
    order = values.argsort()
    values, saved = values[order], gains[order].cumsum()
    at_present = np.count_nonzero(_at_most(test, test.cuts[0], values))
    # Gap k lies between values k and k + 1, and must overlap the bounds.
    first = max(bisect_right(values, bounds[0], key=_python_number) - 1, 0)
    stop = min(bisect_left(values, bounds[1], key=_python_number), len(values) - 1)
    gaps = first + np.flatnonzero((values[:-1] != values[1:])[first:stop])
    if not len(gaps) or bounds[0] >= bounds[1]:
        return None
    best = saved[gaps].max()
    if best < (saved[at_present - 1] if at_present else 0):
        return None
    ties = gaps[saved[gaps] == best]
    pairs = zip(values[ties].tolist(), values[ties + 1].tolist(), strict=True)
    clipped = ((max(low, bounds[0]), min(high, bounds[1])) for low, high in pairs)
    return max(clipped, key=lambda gap: gap[1] - gap[0])


def _python_number(value: Any) -> Number:
    return value.item() if isinstance(value, np.generic) else value
