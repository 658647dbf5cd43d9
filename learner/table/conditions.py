"""Sets of one column's values: their wording, and the tests that they settle in a graph."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from operator import or_
from typing import Any

from learner.graph import Builder, Graph
from learner.table.column import quoted
from learner.table.domain import Domain
from learner.table.tests import BELOW, Bound, InSet, IsMissing, Test, interval_wording

SPARE_VISITS = 20  # for each node that the result may have


@dataclass(frozen=True, repr=False)
class Condition:
    """Some of a column's values. Those of one column of one model combine as sets do.

    >>> from learner.table import Column, Threshold
    >>> age = Column("age", 0, "integer")
    >>> domain = Domain(age, [Threshold(age, (30,)), Threshold(age, (40,))])
    >>> up_to_30, up_to_40 = (Condition(domain, cells) for cells in domain.passing.values())
    >>> str(up_to_40 & ~up_to_30), up_to_30 <= up_to_40, up_to_30.holds(31)
    ('30 < age <= 40', True, False)
    """

    domain: Domain
    cells: int

    @property
    def column(self) -> str | int:
        """The column's name."""
        return self.domain.column.key

    @property
    def is_everything(self) -> bool:
        return self.cells == self.domain.everything

    def holds(self, value: Any) -> bool:
        """Whether a value, as the caller holds it, is one of these."""
        return self.has(self.domain.locate(self.domain.column.read(value)))

    def has(self, cell: int) -> bool:
        return bool(self.cells >> cell & 1)

    def __bool__(self) -> bool:
        return bool(self.cells)

    def __invert__(self) -> "Condition":
        return Condition(self.domain, self.domain.everything & ~self.cells)

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(self.domain, self.cells & self._cells_of(other))

    def __or__(self, other: "Condition") -> "Condition":
        return Condition(self.domain, self.cells | self._cells_of(other))

    def __le__(self, other: "Condition") -> bool:
        return not self.cells & ~self._cells_of(other)

    def _cells_of(self, other: "Condition") -> int:
        if other.domain is not self.domain:
            raise ValueError("Only conditions on one column of one model can be combined.")
        return other.cells

    def runs(self) -> list[list[int]]:
        """The cells of each unbroken interval."""
        numbers = [number for number in self.domain.cells if number != self.domain.blank]
        return [list(run) for is_held, run in groupby(numbers, self.has) if is_held]

    def wording(self, blanks: bool | None = None) -> str:
        """The condition in words.

        "or missing" is added if `blanks` says so, and by default if training saw blanks.
        """
        column, blank = self.domain.column, 1 << self.domain.blank
        has_blank, known = bool(self.cells & blank), self.cells & ~blank
        if self.is_everything or not self:
            return f"{quoted(column.name)} is {'anything' if self else 'impossible'}"
        if known in (0, self.domain.everything & ~blank):
            return IsMissing(column).wording(has_blank)
        mention = column.has_blanks if blanks is None else blanks
        words = self._intervals() if column.is_ordered else self._categories()
        return f"{words} or missing" if has_blank and mention else words

    def spans(self) -> list[tuple[Bound | None, Bound | None, list[Any]]]:
        """The ends of each interval of an ordered column, and the single numbers that it lacks."""
        bounds = [None, *self.domain.bounds, None]
        spans: list[tuple[Bound | None, Bound | None, list[Any]]] = []
        for run in self.runs():
            low, high = bounds[run[0]], bounds[run[-1] + 1]
            if spans and low and spans[-1][1] == (low[0], BELOW):
                start, _, holes = spans.pop()
                spans.append((start, high, [*holes, low[0]]))
            else:
                spans.append((low, high, []))
        return spans

    def listed(self) -> tuple[tuple[Any, ...], bool]:
        """Some categories, and whether these are the ones that hold or the only ones that fail.

        A set with the unseen categories in it can only be named by what it lacks.
        """
        categories = self.domain.categories
        is_listed = self.domain.column.kind == "boolean" or not self.has(len(categories))
        return tuple(v for v, cell in categories.items() if self.has(cell) == is_listed), is_listed

    def _intervals(self) -> str:
        column, texts = self.domain.column, []
        for low, high, holes in self.spans():
            parts = [interval_wording(column, low, high)] if low or high else []
            parts += (f"{quoted(column.name)} != {column.text(hole)}" for hole in holes)
            texts.append(" and ".join(parts))
        return " or ".join(texts)

    def _categories(self) -> str:
        column, categories = self.domain.column, self.domain.categories
        listed, is_listed = self.listed()
        if column.is_ranked and is_listed and len(listed) > 2:
            first, last = categories[listed[0]], categories[listed[-1]]
            if first > 0 and last - first < len(listed) and last < len(column.categories):
                name = quoted(column.name)
                return f"{column.text(listed[0])} <= {name} <= {column.text(listed[-1])}"
        return InSet(column, listed).wording(is_listed, blanks=False)

    def __str__(self) -> str:
        return self.wording()

    def __repr__(self) -> str:
        return f"<Condition {self.wording(blanks=True)}>"


def conjunction(conditions: Iterable[Condition], blanks: bool | None = None) -> str:
    """Conditions joined by "and", with brackets around those that hold an "or".

    >>> conjunction([])
    'always'
    """
    texts = [condition.wording(blanks) for condition in conditions]
    if len(texts) > 1:
        texts = [f"({text})" if " or " in text else text for text in texts]
    return " and ".join(texts) or "always"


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
        # For each node, the cells of the columns that are tested from there on.
        self.asked: dict[int, int] = defaultdict(int)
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
