"""A model as a person would write it down: a graph, a list of rules or a card.

All three are one structure, a decision graph whose tests need not keep one order, whose edges may
carry whole points, and whose nodes may ask a named part. Its terminals are called exits. A row's
score is the number of its exit plus the points on its way: graphs and rules have no points, and a
card has the one exit 0.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count
from typing import Literal as OneOf
from typing import NamedTuple

import robdd
from learner.graph import NO, YES, Builder, Graph, Node, Rows, fold, reachable, select

Form = OneOf["graph", "rules", "card"]
Literal = tuple[int, bool]  # a test, or ~k for part k, and the outcome that is asked of it
Rule = tuple[Sequence[Literal], int]  # the literals, and the exit for rows that meet them all
Points = tuple[int, ...]  # one number, or one for each class under a softmax

END = ~0  # the one exit of a card
MAX_COUNT_NODES = 100_000  # in the graph of a part that counts


class Line(NamedTuple):
    """One line of a card: a row that meets all the conditions gets the points.

    If the last condition is a ladder, the row gets them once for each rung that it reaches.
    """

    conditions: tuple[Literal, ...]
    points: Points

    def renumbered(self, number: Callable[[int], int]) -> "Line":
        return Line(tuple((number(test), side) for test, side in self.conditions), self.points)


class Count(NamedTuple):
    """A part that adds up points, such as a vote, a parity or a counter.

    It holds if the total, or with a `period` the total's remainder, is among the `accepted`.

    >>> parity = Count((Line(((0, True),), (1,)), Line(((1, True),), (1,))), (1,), period=2)
    >>> len(parity.graph().nodes)
    3
    """

    lines: tuple[Line, ...]
    accepted: tuple[int, ...]  # rising
    period: int | None = None

    def graph(self) -> Graph:
        """The same question as a yes/no graph."""

        def holds(total: int) -> int:
            return int((total % self.period if self.period else total) in self.accepted)

        return card_of(self.lines).unrolled(holds, MAX_COUNT_NODES)


@dataclass(frozen=True)
class Written:
    """Nodes, children first, with a root for each output."""

    nodes: tuple[Node, ...]
    roots: tuple[int, ...]
    # For each node's low and high edge, the points of the line that ends there, or else ().
    points: tuple[tuple[Points, Points], ...] = ()
    parts: tuple[Graph, ...] = ()  # each ends in NO or YES, and asks only the parts before it
    names: tuple[str, ...] = ()  # of the parts; () stands for A, B, C and so on
    counts: tuple[Count | None, ...] = ()  # for each part, the count that its graph stands for

    @classmethod
    def of(cls, graph: Graph) -> "Written":
        return cls(graph.nodes, (graph.root,))

    def with_definitions(self, parts: Sequence[Graph | Count]) -> "Written":
        """The same nodes with these parts, each given as a yes/no graph or as a count."""
        graphs = tuple(part.graph() if isinstance(part, Count) else part for part in parts)
        counts = tuple(part if isinstance(part, Count) else None for part in parts)
        return replace(self, parts=graphs, counts=counts if any(counts) else ())

    def with_nodes_of(self, other: "Written") -> "Written":
        """Another graph that asks these parts."""
        return replace(self, nodes=other.nodes, roots=other.roots, points=other.points)

    @property
    def definitions(self) -> list[Graph | Count]:
        """The parts as they are written."""
        counts = self.counts or [None] * len(self.parts)
        return [tally or part for tally, part in zip(counts, self.parts, strict=True)]

    @classmethod
    def joined(cls, singles: Sequence["Written"]) -> tuple["Written", list[list[int]]]:
        """One graph with the roots of several on the same tests, sharing equal nodes and parts.

        Also gives, for each, its own nodes in the order that they now have.
        """
        made: dict[tuple[Node, tuple[Points, Points], int], int] = {}
        parts: dict[Graph | Count, int] = {}
        names: dict[str, None] = {}
        roots, orders = [], []
        for single in singles:
            asks: dict[int, int] = {}
            for old, part in enumerate(single.definitions):
                asks[~old] = ~parts.setdefault(_renumbered(part, _lookup(asks)), len(parts))
                if len(names) < len(parts):
                    wanted = chain(single.names[old : old + 1], map(part_letters, count()))
                    names[next(name for name in wanted if name not in names)] = None
            new: dict[int, int] = {}
            copies: Counter[object] = Counter()  # equal nodes of one output keep their own counts
            for old, (test, low, high) in enumerate(single.nodes):
                node = asks.get(test, test), new.get(low, low), new.get(high, high)
                key = node, single.points[old] if single.points else ((), ())
                copies[key] += 1
                new[old] = made.setdefault((*key, copies[key]), len(made))
            roots.append(new.get(single.graph.root, single.graph.root))
            orders.append(sorted(new, key=new.__getitem__))
        points = tuple(key[1] for key in made) if any(s.points for s in singles) else ()
        written = cls(tuple(key[0] for key in made), tuple(roots), points, names=tuple(names))
        return written.with_definitions(list(parts)), orders

    @property
    def graph(self) -> Graph:
        """The nodes and the root of a single output, without points and parts."""
        (root,) = self.roots
        return Graph(self.nodes, root)

    @property
    def size(self) -> int:
        """The number of nodes, those of the parts included."""
        sizes = (len(p.lines if isinstance(p, Count) else p.nodes) for p in self.definitions)
        return len(self.nodes) + sum(sizes)

    def edge_points(self, node: int) -> tuple[int, int]:
        """The points on a node's low and high edge. Assumes one column of points."""
        low, high = self.points[node] if self.points else ((), ())
        return low[0] if low else 0, high[0] if high else 0

    def part_name(self, part: int) -> str:
        return self.names[part] if self.names else part_letters(part)

    def asked(self) -> list[int]:
        """The tests that are asked, in an order that every path keeps if there is one."""
        found: dict[int, None] = {}

        def visit(part: Graph | Count) -> None:
            graph = card_of(part.lines).graph if isinstance(part, Count) else part
            for test in graph.levels() or [node[0] for node in reversed(graph.nodes)]:
                if test not in found:
                    found[test] = None
                    if test < 0:
                        visit(parts[~test])

        parts = self.definitions
        visit(Graph(self.nodes, self.roots[0]))
        return [test for test in found if test >= 0]

    def renumbered(self, number: Callable[[int], int]) -> "Written":
        """The same graph with other numbers for its tests."""

        def new(test: int) -> int:
            return test if test < 0 else number(test)

        nodes = tuple((new(test), low, high) for test, low, high in self.nodes)
        parts = [_renumbered(part, new) for part in self.definitions]
        return replace(self, nodes=nodes).with_definitions(parts)

    def on_tests(self, kept: Sequence[int]) -> "Written":
        """The same graph with each test numbered by its position in `kept`."""
        return self.renumbered({test: at for at, test in enumerate(kept)}.__getitem__)

    def output(self, index: int) -> "Written":
        """One output, with the nodes and parts that it needs in their present order."""
        kept = sorted(reachable(dict(enumerate(self.nodes)), self.roots[index]))
        used, definitions = {self.nodes[ref][0] for ref in kept}, self.definitions
        for number, part in reversed(list(enumerate(definitions))):
            if ~number in used:
                nodes = card_of(part.lines).nodes if isinstance(part, Count) else part.nodes
                used.update(test for test, _, _ in nodes)
        parts = [part for part in range(len(self.parts)) if ~part in used]
        asks = _lookup({~part: ~at for at, part in enumerate(parts)})
        ref = _lookup({old: at for at, old in enumerate(kept)})
        return Written(
            tuple((asks(test), ref(a), ref(b)) for test, a, b in map(self.nodes.__getitem__, kept)),
            (ref(self.roots[index]),),
            tuple(self.points[old] for old in kept) if self.points else (),
            names=tuple(map(self.part_name, parts)),
        ).with_definitions([_renumbered(definitions[part], asks) for part in parts])

    def with_parts(self, holds: Sequence[Rows], rows: Rows) -> list[Rows]:
        """The rows for which each test holds, and after them those for each part, at `~part`."""
        holds = [*holds, *[rows] * len(self.parts)]
        for number, part in enumerate(self.parts):
            holds[~number] = select(part, holds, (rows ^ rows, rows))
        return holds

    @cached_property
    def _totals(self) -> list[tuple[int, int]]:
        totals: list[tuple[int, int]] = []  # the lowest score under each node, and a bit for each
        for node, (_, *children) in enumerate(self.nodes):
            below = [totals[child] if child >= 0 else (~child, 1) for child in children]
            starts = [
                start + p for (start, _), p in zip(below, self.edge_points(node), strict=True)
            ]
            lowest = min(starts)
            bits = below[0][1] << starts[0] - lowest | below[1][1] << starts[1] - lowest
            totals.append((lowest, bits))
        return totals

    def scores(self, output: int = 0) -> list[int]:
        """The scores of all paths, rising, even of those that no row can take.

        This and `unrolled` take every test for a yes/no question, so they are wrong for ladders.
        """
        root = self.roots[output]
        lowest, bits = self._totals[root] if root >= 0 else (~root, 1)
        return _set_bits(bits, lowest)

    def unrolled(self, terminal: Callable[[int], int], node_limit: int) -> Graph:
        """One output as a graph without points and parts, which ends in each score's `terminal`.

        It has a node for each node and total so far, and is in general not ordered. Raises
        `robdd.NodeLimitError` past the limit. If the parts were taken away, it still asks them.
        """
        graph, build = self.graph, Builder()
        lowest = sum(min(0, *self.edge_points(node)) for node in range(len(self.nodes)))
        masks = {graph.root: 1 << -lowest}  # a bit for each total that arrives, from the lowest
        count = 0
        for node, (_, *children) in graph.top_down():
            count += masks[node].bit_count()
            _keep_within(count, node_limit)
            for child, points in zip(children, self.edge_points(node), strict=True):
                moved = masks[node] << points if points > 0 else masks[node] >> -points
                masks[child] = masks.get(child, 0) | moved
        arriving = {ref: _set_bits(mask, lowest) for ref, mask in masks.items()}
        refs = {
            ref: {total: ~int(terminal(total + ~ref)) for total in totals}
            for ref, totals in arriving.items()
            if ref < 0
        }
        inlined: dict[Node, int] = {}

        def ask(test: int, low: int, high: int) -> int:
            if test >= 0 or not self.parts:
                return build.node(test, low, high)
            if (test, low, high) not in inlined:
                _keep_within(len(build.made), node_limit)
                inlined[test, low, high] = fold(self.parts[~test], (low, high).__getitem__, ask)
            return inlined[test, low, high]

        for node, (test, low, high) in enumerate(graph.nodes):
            a, b = self.edge_points(node)
            refs[node] = {t: ask(test, refs[low][t + a], refs[high][t + b]) for t in arriving[node]}
        return build.graph(refs[graph.root][0])


def _set_bits(bits: int, lowest: int) -> list[int]:
    """The numbers whose bits are set, where the last bit stands for `lowest`."""
    return [lowest + at for at, bit in enumerate(reversed(f"{bits:b}")) if bit == "1"]


def _lookup(changes: dict[int, int]) -> Callable[[int], int]:
    """A function that leaves all other numbers as they are."""
    return lambda number: changes.get(number, number)


def _renumbered(part: Graph | Count, number: Callable[[int], int]) -> Graph | Count:
    if isinstance(part, Count):
        return part._replace(lines=tuple(line.renumbered(number) for line in part.lines))
    return Graph(tuple((number(test), low, high) for test, low, high in part.nodes), part.root)


def part_letters(part: int) -> str:
    return chr(ord("A") + part % 26) + str(part // 26 or "")


def _keep_within(count: int, node_limit: int) -> None:
    if count > node_limit:
        raise robdd.NodeLimitError(f"the ordered form needs more than {node_limit:,} nodes")


def card_of(lines: Sequence[Line]) -> Written:
    """The written graph of lines in series. Every line needs at least one condition.

    >>> lines = Line(((0, True),), (2,)), Line(((0, True), (1, False)), (1,))
    >>> lines_of(card_of(lines)) == lines
    True
    """
    nodes: list[Node] = []
    points: list[tuple[Points, Points]] = []
    onward = END
    for line in reversed(lines):
        *earlier, (test, outcome) = line.conditions
        own = tuple(map(int, line.points))
        nodes.append((test, onward, onward))
        points.append(((), own) if outcome else (own, ()))
        for test, outcome in reversed(earlier):
            rest = len(nodes) - 1
            nodes.append((test, onward, rest) if outcome else (test, rest, onward))
            points.append(((), ()))
        onward = len(nodes) - 1
    return Written(tuple(nodes), (onward,), tuple(points))


def lines_of(card: Written, output: int = 0) -> tuple[Line, ...]:
    """The reverse of `card_of`. A line ends at the node whose two edges lead to one place."""
    lines: list[Line] = []
    conditions: list[Literal] = []
    ref = card.roots[output]
    while ref >= 0:
        test, low, high = card.nodes[ref]
        if low != high:
            conditions.append((test, high > low))
        else:
            on_low, on_high = card.points[ref]
            lines.append(Line((*conditions, (test, bool(on_high))), on_high or on_low))
            conditions = []
        ref = max(low, high)
    return tuple(lines)


def decision_list(rules: Sequence[Rule], otherwise: int) -> Graph:
    """A chain that ends at the terminal of the first rule whose literals all hold."""
    nodes: list[Node] = []
    for literals, onward in reversed(rules):
        for test, outcome in reversed(literals):
            nodes.append((test, otherwise, onward) if outcome else (test, onward, otherwise))
            onward = len(nodes) - 1
        otherwise = onward
    return Graph(tuple(nodes), otherwise)


def rules_of(graph: Graph) -> tuple[list[Rule], int]:
    """The reverse of `decision_list`. Raises `ValueError` if the graph is no chain of rules.

    >>> rules_of(decision_list([([(0, True), (1, False)], YES), ([(2, True)], YES)], NO))
    ([([(0, True), (1, False)], -2), ([(2, True)], -2)], -1)
    """
    rules: list[Rule] = []
    ref = graph.root
    while ref >= 0:
        last = rules[-1][1] if rules else YES
        readings = list(_first_rules(graph, ref))
        if not readings:
            raise ValueError("the graph is not a chain of rules")
        literals, end, ref = max(readings, key=lambda r: (len(r[0]), r[1] == last, r[2] == NO))
        rules.append((literals, end))
    return rules, ref


def _first_rules(graph: Graph, head: int) -> Iterator[tuple[list[Literal], int, int]]:
    """Each way to read a rule from `head` on: its literals, its terminal and where it fails to."""
    for failure in graph.nodes[head][1:]:
        ref, literals = head, []
        while ref >= 0 and failure in graph.nodes[ref][1:]:
            test, low, high = graph.nodes[ref]
            literals.append((test, low == failure))
            ref = high if low == failure else low
        if ref < 0:
            yield literals, ref, failure
