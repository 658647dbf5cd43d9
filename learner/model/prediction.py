"""The scores of many rows at once, and the prediction for one row in a few microseconds."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from learner.graph import NO, YES, Node
from learner.model.points import PointTable
from learner.model.target import Target, python_labels
from learner.table.cells import Cells
from learner.table.column import Column
from learner.table.routing import output_scores, pack, packed_outcomes
from learner.table.tests import InSet, Test, Threshold
from learner.written import Literal, Written, decision_list

Scorer = Callable[[Any], Any]

_NUMBERS = frozenset({float, int, bool})


class BlockScorer:
    """Scores the cells of some rows: graphs and rules on packed bits, and cards by their tables."""

    def __init__(
        self,
        written: Written,
        tests: Sequence[Test],
        targets: Sequence[Target],
        tables: Sequence[Sequence[PointTable]],
    ) -> None:
        self.written, self.tests, self.targets, self.tables = written, tests, targets, tables
        self.routed = list(range(len(tests)))  # the tests that are asked outside the tables
        if not written.parts and all(target.form == "card" for target in targets):
            self.routed = sorted({t for own in tables for table in own for t, _ in table.context})

    def __call__(self, cells: Mapping[int, Cells], row_count: int) -> list[np.ndarray]:
        holds = self._packed(cells, row_count) if row_count else []
        found = []
        for target, root, tables in zip(self.targets, self.written.roots, self.tables, strict=True):
            if target.form == "card":
                scores = np.zeros((row_count, *np.shape(target.readout.start)), np.int32)
                for table in tables if row_count else ():
                    scores += table.row_points(cells, holds, row_count)
            elif row_count:
                scores = output_scores(self.written, root, holds, row_count)
            else:
                scores = np.zeros(0, np.uint8)
            found.append(scores)
        return found

    def _packed(self, cells: Mapping[int, Cells], row_count: int) -> list[np.ndarray]:
        """The rows of each routed test, and of each part."""
        everyone = pack(np.ones(row_count, bool))
        found = packed_outcomes([self.tests[test] for test in self.routed], cells)
        holds = dict(zip(self.routed, found, strict=True))
        listed = [holds.get(test, everyone) for test in range(len(self.tests))]
        return self.written.with_parts(listed, everyone)

    def row_predictors(self, keys: Sequence[Any]) -> list[Callable[[Any], Any]]:
        """For each output, a function from a row to its prediction."""
        scorers = graph_scorers(self.written, self.tests, keys)
        for at, target in enumerate(self.targets):
            if target.form == "card":
                scorers[at] = card_scorer(self.written, self.tests, self.tables[at], keys)
        return [_predictor(*pair, keys) for pair in zip(self.targets, scorers, strict=True)]


def _predictor(
    target: Target, score: Callable[[Any], Any], keys: Sequence[Any]
) -> Callable[[Any], Any]:
    if not target.has_leaves:
        zero = np.zeros((1, len(target.labels)), np.int64)
        return lambda row: target.labels[target.places(zero + score(row))[0]]
    labels = python_labels(target.predictions(target.scores))
    answers = dict(zip(target.scores.tolist(), labels, strict=True))
    if (column := target.exposure) is None:
        return lambda row: answers[score(row)]

    def amount(row: Any) -> float:
        exposure = column.read(row[keys[column.index]])
        if exposure is None or not 0 <= exposure < math.inf:
            raise _bad_exposure(column)
        return answers[score(row)] * exposure

    return amount


def read_exposures(column: Column, cells: Cells) -> np.ndarray:
    """The exposures as floats. Raises `ValueError` for a blank, negative or infinite one."""
    exposures = cells.data.astype(np.float64)
    if cells.blanks() is not None or not ((exposures >= 0) & (exposures < np.inf)).all():
        raise _bad_exposure(column)
    return exposures


def _bad_exposure(column: Column) -> ValueError:
    return ValueError(
        f"Column {column.key!r} is the exposure, so each row needs a finite number of 0 or more "
        "there. Use 1 to get the rate."
    )


def graph_scorers(written: Written, tests: Sequence[Test], keys: Sequence[Any]) -> list[Scorer]:
    """For each root, a function from a row to its exit. Column k is read as `row[keys[k]]`."""
    return [partial(_walk, root) for root in _link(written, tests, keys)]


def card_scorer(
    written: Written, tests: Sequence[Test], tables: Sequence[PointTable], keys: Sequence[Any]
) -> Scorer:
    """A function from a row to the sum of its points, which is an array under a softmax."""

    def meets(conditions: Sequence[Literal]) -> Scorer:
        rule = decision_list([(conditions, YES)], NO)
        return graph_scorers(written.with_nodes_of(Written.of(rule)), tests, keys)[0]

    steps: list[Any] = []
    for table in tables:
        points = table.points[:, 0].tolist() if table.points.shape[1] == 1 else list(table.points)
        context = meets(table.context) if table.context else None
        if table.bins is None:
            steps.append((context, None, meets([(table.block, True)]), points))
        else:
            steps.append((context, keys[table.block], table.bins.locate_one, points))
    return partial(_add_points, steps)


def _add_points(steps: Sequence[Any], row: Any) -> Any:
    total = 0
    for context, key, locate, points in steps:
        if context is None or context(row):
            total = total + points[locate(row if key is None else row[key])]
    return total


def _link(written: Written, tests: Sequence[Test], keys: Sequence[Any]) -> list[Any]:
    """The roots as nested lists, in which an exit is its number.

    A node is [key, cut, known, first, second, test, children]. A number at or below `cut` goes to
    the `first` child, and a string to its child in `known`. For a part, the key is None and the
    test is the part's own root.
    """
    parts: list[Any] = []

    def linked(nodes: Sequence[Node], roots: Sequence[int]) -> list[Any]:
        made: list[Any] = []

        def at(ref: int) -> Any:
            return made[ref] if ref >= 0 else ~ref

        for test, low, high in nodes:
            made.append(ask(test, (at(low), at(high))))
        return [at(root) for root in roots]

    def ask(number: int, children: tuple[Any, Any]) -> list[Any]:
        if number < 0:
            return [None, None, None, None, None, parts[~number], children]
        test, cut, known, first, second = tests[number], None, {}, None, None
        if isinstance(test, Threshold) and len(test.cuts) == 1 and "number" in test.column.families:
            cut, first, second = test.cuts[0], children[test.below], children[not test.below]
        elif isinstance(test, InSet):
            texts = (value for value in test.column.categories if type(value) is str)
            known = {value: children[test.holds_known(value)] for value in texts}
        return [keys[test.column.index], cut, known, first, second, test, children]

    for part in written.parts:
        parts += linked(part.nodes, [part.root])
    return linked(written.nodes, written.roots)


def _walk(node: Any, row: Any) -> int:
    """Follow a row from a linked node to an exit."""
    while type(node) is list:
        key, cut, known, first, second, test, children = node
        if key is None:
            node = children[_walk(test, row)]
            continue
        value = row[key]
        kind = type(value)
        if cut is not None and kind in _NUMBERS:
            node = first if value <= cut else second if value > cut else children[test.blank]
        elif kind is str and value in known:
            node = known[value]
        else:
            node = children[test.holds(value)]
    return node
