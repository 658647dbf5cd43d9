"""Taking out of a graph the questions that earlier answers on the same column have settled."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_

from learner.graph import Builder, Graph
from learner.table.domain import Domain
from learner.table.tests import Test

SPARE_VISITS = 20  # for each node that the result may have


def without_implied(graph: Graph, tests: Sequence[Test], max_nodes: int) -> Graph:
    """A graph with the same answer for every possible row, on which no path asks what it knows.

    That can take copies of a shared node. If they would pass `max_nodes`, no node is copied, and an
    edge skips only what all the paths through it know. An ordered graph keeps its order. A part,
    which has a negative number, is never skipped.

    >>> from learner.table import Column, Threshold
    >>> tests = [Threshold(Column("age", 0, "integer"), (cut,)) for cut in (30, 40)]
    >>> without_implied(Graph(((1, ~0, ~1), (0, ~2, 0)), 1), tests, 2)
    Graph(nodes=((0, -3, -2),), root=0)
    """
    knowledge = _Knowledge(graph, tests)
    if not knowledge.cells:
        return graph
    apart = knowledge.rebuilt(SPARE_VISITS * max(max_nodes, len(graph.nodes)))
    if apart is not None and len(apart.nodes) <= max(max_nodes, len(graph.nodes)):
        return apart
    return knowledge.rebuilt(None) or graph


def _cells(asked: Iterable[int], tests: Sequence[Test]) -> dict[int, tuple[int, int]]:
    """The cells on which each test fails, and holds, if its column has another.

    Each cell of each column has a bit of its own.
    """
    by_column = defaultdict(list)
    for number in sorted(asked):
        if number >= 0:
            by_column[tests[number].column.index].append(number)
    cells, shift = {}, 0
    for numbers in by_column.values():
        if len(numbers) > 1:
            domain = Domain(tests[numbers[0]].column, [tests[number] for number in numbers])
            for number in numbers:
                holds = domain.passing[tests[number]]
                cells[number] = (domain.everything ^ holds) << shift, holds << shift
            shift += domain.everything.bit_length()
    return cells


class _Knowledge:
    """What a path knows is an int with a bit for each cell of each column that is ruled out."""

    def __init__(self, graph: Graph, tests: Sequence[Test]) -> None:
        self.graph = graph
        self.cells = _cells({test for test, _, _ in graph.nodes}, tests)
        self.asked: dict[int, int] = defaultdict(
            int
        )  # the cells of the columns tested from here on
        for ref, (test, low, high) in enumerate(graph.nodes):
            self.asked[ref] = sum(self.cells.get(test, ())) | self.asked[low] | self.asked[high]

    def skip(self, ref: int, known: int) -> tuple[int, int]:
        """The first node from `ref` on whose answer is open, and what still matters there."""
        while ref >= 0 and (test := self.graph.nodes[ref][0]) in self.cells:
            can_fail, can_hold = (bool(cells & ~known) for cells in self.cells[test])
            if can_fail and can_hold:
                break
            ref = self.graph.nodes[ref][1 + can_hold]
        return ref, known & self.asked[ref]

    def rebuilt(self, max_visits: int | None) -> Graph | None:
        """A node for each thing known there or, with no limit, for what all paths know."""
        top = self.skip(self.graph.root, 0)
        arriving: dict[int, dict[int, None]] = defaultdict(dict, {top[0]: {0: None}})
        visits = []
        for ref, (test, low, high) in self.graph.top_down():
            ways = list(arriving.pop(ref, ()))
            groups = [ways] if ways and max_visits is None else [[known] for known in ways]
            fails, holds = self.cells.get(test, (0, 0))
            for group in groups:
                known = ~reduce(or_, (~way for way in group))
                children = self.skip(low, known | holds), self.skip(high, known | fails)
                visits.append((ref, group, test, children))
                for child, onward in children:
                    arriving[child][onward] = None
            if max_visits is not None and len(visits) > max_visits:
                return None
        build, made = Builder(), dict[tuple[int, int], int]()
        for ref, group, test, children in reversed(visits):
            node = build.node(test, *(made.get(child, child[0]) for child in children))
            made.update(((ref, known), node) for known in group)
        return build.graph(made.get(top, top[0]))
