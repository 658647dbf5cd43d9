"""The written graph: a model as a person would write it down.

Its tests need not keep one order, its edges may carry whole points, and a node may ask a part.

Glossary
    exit   a terminal of a written graph
    part   a yes/no graph that is defined once under a name; a node with the test `~k` asks part k
    score  the number of the exit that a row reaches, plus the points on its way. A card has the
           one exit 0, so its score is the total; graphs and rules have no points
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count
from typing import Literal as OneOf

import robdd
from learner.graph import NO, YES, Builder, Graph, Node, Rows, fold, reachable, select

Form = OneOf["graph", "rules", "card"]
Literal = tuple[int, bool]  # a test, and the outcome that is asked of it
Rule = tuple[Sequence[Literal], int]  # the literals, and the exit for rows that meet them all


@dataclass(frozen=True)
class Written:
    """Nodes, children first, with a root for each output."""

    nodes: tuple[Node, ...]
    roots: tuple[int, ...]
    points: tuple[tuple[int, int], ...] = ()  # on each node's low and high edge; () if none has any
    parts: tuple[Graph, ...] = ()  # each ends in NO or YES, and asks only the parts before it
    names: tuple[str, ...] = ()  # of the parts; () stands for A, B, C and so on

    @classmethod
    def of(cls, graph: Graph) -> "Written":
        return cls(graph.nodes, (graph.root,))

    @classmethod
    def joined(cls, singles: Sequence["Written"]) -> tuple["Written", list[list[int]]]:
        """One graph with the roots of several on the same tests, sharing equal nodes and parts.

        Also gives, for each, its own nodes in the order that they now have.
        """
        made: dict[tuple[Node, tuple[int, int], int], int] = {}
        parts: dict[Graph, int] = {}
        names: dict[str, None] = {}
        roots, orders = [], []
        for single in singles:
            asks: dict[int, int] = {}
            for old, (nodes, root) in enumerate(single.parts):
                part = Graph(tuple((asks.get(test, test), a, b) for test, a, b in nodes), root)
                asks[~old] = ~parts.setdefault(part, len(parts))
                if len(names) < len(parts):
                    wanted = chain(single.names[old : old + 1], map(_letters, count()))
                    names[next(name for name in wanted if name not in names)] = None
            new: dict[int, int] = {}
            copies: Counter[object] = Counter()  # equal terms of one card must stay apart
            for old, (test, low, high) in enumerate(single.nodes):
                node = asks.get(test, test), new.get(low, low), new.get(high, high)
                key = node, single.edge_points(old)
                copies[key] += 1
                new[old] = made.setdefault((*key, copies[key]), len(made))
            roots.append(new.get(single.graph.root, single.graph.root))
            orders.append(sorted(new, key=new.__getitem__))
        points = tuple(key[1] for key in made) if any(s.points for s in singles) else ()
        nodes = tuple(key[0] for key in made)
        return cls(nodes, tuple(roots), points, tuple(parts), tuple(names)), orders

    @property
    def graph(self) -> Graph:
        """The nodes and the root of a single output, without points and parts."""
        (root,) = self.roots
        return Graph(self.nodes, root)

    @property
    def size(self) -> int:
        """How many tests a reader reads."""
        return len(self.nodes) + sum(len(part.nodes) for part in self.parts)

    def edge_points(self, node: int) -> tuple[int, int]:
        return self.points[node] if self.points else (0, 0)

    def part_name(self, part: int) -> str:
        return self.names[part] if self.names else _letters(part)

    def asked(self) -> list[int]:
        """The tests that are asked, in an order that every path keeps if there is one."""
        found: dict[int, None] = {}

        def visit(graph: Graph) -> None:
            for test in graph.levels() or [node[0] for node in reversed(graph.nodes)]:
                if test not in found:
                    found[test] = None
                    if test < 0:
                        visit(self.parts[~test])

        visit(Graph(self.nodes, self.roots[0]))
        return [test for test in found if test >= 0]

    def renumbered(self, number: Callable[[int], int]) -> "Written":
        """The same graph with other numbers for its tests."""

        def copy(nodes: tuple[Node, ...]) -> tuple[Node, ...]:
            return tuple((test if test < 0 else number(test), a, b) for test, a, b in nodes)

        parts = tuple(Graph(copy(part.nodes), part.root) for part in self.parts)
        return replace(self, nodes=copy(self.nodes), parts=parts)

    def output(self, index: int) -> "Written":
        """One output, with the nodes and parts that it needs in their present order."""
        kept = sorted(reachable(dict(enumerate(self.nodes)), self.roots[index]))
        used = {self.nodes[ref][0] for ref in kept}
        for part in reversed(range(len(self.parts))):
            if ~part in used:
                used.update(test for test, _, _ in self.parts[part].nodes)
        parts = [part for part in range(len(self.parts)) if ~part in used]
        asks = {~part: ~at for at, part in enumerate(parts)}.get
        ref = {old: at for at, old in enumerate(kept)}.get
        nodes = (self.nodes[old] for old in kept)
        return Written(
            tuple((asks(test, test), ref(a, a), ref(b, b)) for test, a, b in nodes),
            (ref(self.roots[index], self.roots[index]),),
            tuple(self.points[old] for old in kept) if self.points else (),
            tuple(
                Graph(tuple((asks(test, test), a, b) for test, a, b in nodes), root)
                for nodes, root in (self.parts[part] for part in parts)
            ),
            tuple(map(self.part_name, parts)),
        )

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
        """The scores of all paths, rising. Some path may be one that no row can take."""
        root = self.roots[output]
        lowest, bits = self._totals[root] if root >= 0 else (~root, 1)
        return [lowest + at for at, bit in enumerate(reversed(f"{bits:b}")) if bit == "1"]

    def score_range(self, output: int = 0) -> tuple[int, int]:
        """The lowest and the highest of `scores`."""
        root = self.roots[output]
        lowest, bits = self._totals[root] if root >= 0 else (~root, 1)
        return lowest, lowest + bits.bit_length() - 1

    def unrolled(self, terminal: Callable[[int], int], node_limit: int) -> Graph:
        """One output as a graph without points and parts, which ends in each score's `terminal`.

        It has a node for each node and total so far, and is in general not ordered. Raises
        `robdd.NodeLimitError` past the limit. If the parts were taken away, it still asks them.
        """
        graph, build = self.graph, Builder()
        arriving: dict[int, set[int]] = {graph.root: {0}}
        count = 0
        for node, (_, *children) in graph.top_down():
            count += len(arriving[node])
            _keep_within(count, node_limit)
            for child, points in zip(children, self.edge_points(node), strict=True):
                arriving.setdefault(child, set()).update(t + points for t in arriving[node])
        refs = {
            ref: {total: ~terminal(total + ~ref) for total in totals}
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


def _letters(part: int) -> str:
    return chr(ord("A") + part % 26) + str(part // 26 or "")


def _keep_within(count: int, node_limit: int) -> None:
    if count > node_limit:
        raise robdd.NodeLimitError(f"the ordered form needs more than {node_limit:,} nodes")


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
