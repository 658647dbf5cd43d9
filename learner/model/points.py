"""A card as tables from each column's value to its points.

Prediction, SQL and proofs work on these tables, so a slope costs them one look-up and not one test
for each rung.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import and_

import numpy as np

from learner.graph import Node
from learner.table.bins import Bins, Lookup
from learner.table.cells import Cells
from learner.table.routing import unpack
from learner.table.tests import Ladder, Test
from learner.written import END, Line, Literal, Points, Written, card_of, lines_of

Conditions = tuple[Literal, ...]
MAX_POINTS = 1 << 20  # all of a card's points together, whatever their signs


def split_line(line: Line, tests: Sequence[Test]) -> tuple[Conditions, Conditions]:
    """A line's context and its own conditions, which are the last ones that share a column."""
    columns = [block_of(test, tests) for test, _ in line.conditions]
    start = len(columns) - 1
    while start and columns[start - 1] == columns[-1]:
        start -= 1
    return line.conditions[:start], line.conditions[start:]


def block_of(test: int, tests: Sequence[Test]) -> int:
    """The position of the column that a test reads. A part is a column of its own, at ~part."""
    return test if test < 0 else tests[test].column.index


def card_size(lines: Iterable[Line], tests: Sequence[Test]) -> int:
    """The tests that a reader reads on a card.

    Each test or slope counts once in each context where it gives points. A test of a context
    counts only if no line has it already.
    """
    scored: set[tuple[frozenset[Literal], int]] = set()
    contexts: set[int] = set()
    for line in lines:
        if any(line.points):
            context, own = split_line(line, tests)
            scored.update((frozenset(context), test) for test, _ in own)
            contexts.update(test for test, _ in context)
    return len(scored) + len(contexts - {test for _, test in scored})


@dataclass(frozen=True, eq=False)
class PointTable:
    """The lines of a card that share a context and a column, as the points of each bin.

    A table on a part has no `bins` but two rows: for when the part fails, and for when it holds.
    """

    context: Conditions  # rows that fail any of these get no points here
    block: int  # the column's position, or ~part
    bins: Bins | None
    lines: tuple[int, ...]  # their positions on the card
    counts: np.ndarray  # int64 (bins, lines): how many times a bin gets each line's points
    points: np.ndarray  # int64 (bins, columns of points)

    def locate(
        self, cells: Mapping[int, Cells], holds: Sequence[np.ndarray], row_count: int
    ) -> np.ndarray:
        """Each row's bin, or `len(self.points)` for a row outside the context.

        `holds` has the packed rows of each part, and of each test that a context asks.
        """
        if self.bins is None:
            found = unpack(holds[self.block], row_count).view(np.uint8)
        else:
            found = self.bins.locate(cells[self.block])
        if not self.context:
            return found
        outside = np.min_scalar_type(len(self.points)).type(len(self.points))
        return np.maximum(found, ~self._is_inside(holds, row_count) * outside)

    def row_points(
        self, cells: Mapping[int, Cells], holds: Sequence[np.ndarray], row_count: int
    ) -> np.ndarray:
        """Each row's points, or (rows, classes) of them. `holds` is as for `locate`."""
        if self._lookup is None:
            points = np.vstack([self.points, 0 * self.points[:1]]).astype(np.int32)
            points = points[:, 0] if points.shape[1] == 1 else points
            return points.take(self.locate(cells, holds, row_count), axis=0)
        found = self._lookup(cells[self.block])
        return found * self._is_inside(holds, row_count) if self.context else found

    @cached_property
    def _lookup(self) -> Lookup | None:
        if self.bins is None or self.points.shape[1] > 1:
            return None
        kind = np.int16 if abs(self.points).max() < 2**15 - 1 else np.int32
        return Lookup(self.bins, self.points[:, 0].astype(kind))

    def _is_inside(self, holds: Sequence[np.ndarray], row_count: int) -> np.ndarray:
        sides = (holds[test] if side else ~holds[test] for test, side in self.context)
        return unpack(reduce(and_, sides), row_count)


def rung_counts(tests: Sequence[Test], lines: Sequence[Line]) -> np.ndarray:
    """The most times that a row can get each line's points."""
    rungs = {at: test.rungs for at, test in enumerate(tests) if isinstance(test, Ladder)}
    return np.array([rungs.get(line.conditions[-1][0], 1) for line in lines], np.int64)


def point_tables(lines: Sequence[Line], tests: Sequence[Test]) -> tuple[PointTable, ...]:
    """One table for each context and column, in the order of their first lines."""
    times = rung_counts(tests, lines).tolist()
    if sum(k * max(map(abs, own.points)) for k, own in zip(times, lines, strict=True)) > MAX_POINTS:
        raise ValueError(f"the card's points add up to more than {MAX_POINTS:,}")
    groups: dict[tuple[Conditions, int], dict[int, Conditions]] = defaultdict(dict)
    for at, line in enumerate(lines):
        context, own = split_line(line, tests)
        groups[context, block_of(own[0][0], tests)][at] = own
    tables = []
    for (context, block), members in groups.items():
        asked = dict.fromkeys(test for own in members.values() for test, _ in own)
        if block < 0:
            bins, outcomes = None, {block: np.arange(2, dtype=np.int64)}
        else:
            bins = Bins(tests[next(iter(asked))].column, (tests[test] for test in asked))
            outcomes = {test: bins.counts(tests[test]) for test in asked}
        counts = np.column_stack(
            [
                np.prod([outcomes[t] if side else 1 - outcomes[t] for t, side in own], axis=0)
                for own in members.values()
            ]
        )
        points = counts @ np.array([lines[at].points for at in members], np.int64)
        tables.append(PointTable(context, block, bins, tuple(members), counts, points))
    return tuple(tables)


def possible_scores(tables: Iterable[PointTable]) -> np.ndarray:
    """Every sum of one entry from each table, rising. Assumes one column of points.

    Every row's score is among them. Where lines are nested, some may be out of any row's reach.
    """
    lowest, bits = 0, 1  # a bit for each score, counted from the lowest
    for table in tables:
        outside = [0] if table.context else []
        values = sorted({*table.points[:, 0].tolist(), *outside})
        lowest += values[0]
        bits = reduce(int.__or__, (bits << value - values[0] for value in values))
    digits = np.frombuffer(f"{bits:b}".encode()[::-1], np.uint8)
    return lowest + np.flatnonzero(digits == ord("1")).astype(np.int64)


def expand_ladders(
    written: Written, tests: Sequence[Test], cards: Sequence[Sequence[Line]]
) -> tuple[Written, tuple[Test, ...]]:
    """The equal model with a line for each rung, and its tests. `cards` has each output's lines."""
    place: dict[Test, int] = {}
    rungs = [
        [place.setdefault(plain, len(place)) for plain in getattr(test, "thresholds", [test])]
        for test in tests
    ]
    singles = []
    for at, lines in enumerate(cards):
        single = written.output(at).renumbered(lambda test: rungs[test][0])
        if lines:
            expanded: list[Line] = []
            for old, (conditions, points) in zip(lines, lines_of(single), strict=True):
                (last, _), (*earlier, (part, outcome)) = old.conditions[-1], conditions
                lasts = [part] if last < 0 else rungs[last]
                expanded += (Line((*earlier, (rung, outcome)), points) for rung in lasts)
            single = single.with_nodes_of(card_of(expanded))
        singles.append(single)
    return Written.joined(singles)[0] if len(singles) > 1 else singles[0], tuple(place)


def banded_graph(card: Written, tables: Sequence[PointTable], tests: Sequence[Test]) -> Written:
    """The graph of a card without ladders in which no path through a table asks what it knows.

    Its scores are exactly `possible_scores`, so it unrolls to far fewer nodes than the lines do.
    """
    number = {test: at for at, test in enumerate(tests)}
    nodes: list[Node] = []
    points: list[tuple[Points, Points]] = []

    def add(test: int, low: tuple[int, int], high: tuple[int, int]) -> tuple[int, int]:
        nodes.append((test, low[0], high[0]))
        points.append(((low[1],), (high[1],)))
        return len(nodes) - 1, 0

    def split(table: PointTable, onward: int) -> tuple[int, int]:
        """The edge, as (where to, points), into a tree that finds the table's points."""
        if table.bins is None:
            outcomes = {table.block: np.array([False, True])}
        else:
            outcomes = {number[t]: table.bins.counts(t) > 0 for t in table.bins.tests}
        values = table.points[:, 0]
        groups, steps = [np.arange(len(values))], []  # a list, since bands may nest deeply
        for bins in groups:
            own = values[bins]
            test = None
            if own.min() < own.max():
                test = min(t for t, holds in outcomes.items() if np.ptp(holds[bins].view(np.uint8)))
                groups += bins[~outcomes[test][bins]], bins[outcomes[test][bins]]
            steps.append((test, len(groups) - 2, int(own[0])))
        edges: dict[int, tuple[int, int]] = {}
        for at, (test, low, value) in reversed(list(enumerate(steps))):
            edges[at] = (onward, value) if test is None else add(test, edges[low], edges[low + 1])
        return edges[0]

    onward, constant = END, 0
    for table in reversed(tables):
        edge = split(table, onward)
        for test, outcome in reversed(table.context):
            edge = add(test, (onward, 0), edge) if outcome else add(test, edge, (onward, 0))
        onward, constant = edge[0], constant + edge[1]
    if constant:
        onward, _ = add(card.nodes[0][0], (onward, constant), (onward, constant))
    return replace(card, nodes=tuple(nodes), roots=(onward,), points=tuple(points))
