"""Moving the thresholds of a finished graph from the candidate cuts to the best raw ones."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from learner.graph import Graph
from learner.table.cells import Cells
from learner.table.decimals import short_cut
from learner.table.routing import as_mask, as_set, reach_sets
from learner.table.scalars import Number
from learner.table.tests import Test, Threshold
from learner.table.training import Training


def move_thresholds(
    training: Training, tests: Sequence[Test], graph: Graph, leaf_labels: Sequence[int]
) -> list[Test]:
    """The graph's tests, with each threshold in the widest gap that makes fewest errors.

    Errors never rise, and some training value stays between any two thresholds of a column.

    >>> from learner.table import read_training
    >>> training = read_training({"x": [1.0, 2.5, 3.5, 9.0]}, [0, 0, 0, 1])
    >>> test = Threshold(training.columns[0], (2.0,))
    >>> str(move_thresholds(training, [test], Graph(((0, ~1, ~0),), 0), [0, 1])[0])
    'x <= 6'
    """
    tests = list(tests)
    movable = [number for number, test in enumerate(tests) if _is_movable(test)]
    if not movable:
        return tests
    holds = training.outcome_sets(tests)
    wrong = {label: as_set(training.labels != label) for label in set(leaf_labels)}
    leaf_misses = [wrong[label] for label in leaf_labels]
    for number in movable:
        test = tests[number]
        assert isinstance(test, Threshold)
        wants = _wanted_outcomes(graph, holds, leaf_misses, number, training.row_count)
        others = [t for at, t in enumerate(tests) if at != number and t.column == test.column]
        cuts = [cut for other in others if isinstance(other, Threshold) for cut in other.cuts]
        cells = training.cells[test.column.index].contiguous()
        blanks = cells.blanks() if test.column.has_blanks else None
        known = -1 if blanks is None else ~as_set(blanks)
        low_rows, high_rows = wants[test.below] & known, wants[not test.below] & known
        if low_rows and high_rows and test.cuts[0] not in cuts:
            bounds = _bounds(test, cuts, cells.data if blanks is None else cells.data[~blanks])
            gap = _best_gap(training, test, cells.data, low_rows, high_rows, bounds)
            if gap is not None:
                tests[number] = moved = replace(test, cuts=(short_cut(test.column.kind, *gap),))
                holds[number] = as_set(moved.outcomes(cells))
    return tests


def _is_movable(test: Test) -> bool:
    if not isinstance(test, Threshold) or len(test.cuts) > 1 or test.column.low is None:
        return False
    return not (test.column.kind == "integer" and test.column.high == test.column.low + 1)


def _wanted_outcomes(
    graph: Graph, holds: list[int], leaf_misses: list[int], test: int, row_count: int
) -> tuple[int, int]:
    """The rows that are right only if `test` fails, and those that are right only if it holds."""
    misses = [0] * len(graph.nodes) + leaf_misses[::-1]  # a terminal's ref counts from the end
    for number, (index, low, high) in enumerate(graph.nodes):
        misses[number] = misses[low] ^ (misses[low] ^ misses[high]) & holds[index]
    if_fails = if_holds = 0
    for ref, rows in reach_sets(graph, holds, row_count):
        if ref >= 0 and graph.nodes[ref][0] == test:
            _, low, high = graph.nodes[ref]
            decided = rows & (misses[low] ^ misses[high])
            if_fails |= decided & misses[high]
            if_holds |= decided & misses[low]
    return if_fails, if_holds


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
    low_rows: int,
    high_rows: int,
    bounds: tuple[Number, Number],
) -> tuple[Number, Number] | None:
    """The widest of the gaps that best part the rows, or None if the present cut is better."""
    rows = np.flatnonzero(as_mask(low_rows | high_rows, training.row_count))
    values = values[rows]
    gains = as_mask(low_rows, training.row_count)[rows] * 2 - 1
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
