"""A light snapshot of an ordered graph on a sample, and the edits that lead to the next one.

A draft knows the rows that leave each node by either edge, and the rows that each node would get
wrong. The smog paper calls these w and y xor l. A test's level is its place in an order that every
path keeps.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from bitarray import bitarray

from learner.graph import Graph, Node, choose, find_levels, flow, numbered, reachable
from learner.learn.graphs.objective import Objective
from learner.sample.packed import as_bits

ENTRY = -1  # the parent of the edge that leads to the root


class Redirect(NamedTuple):
    """Point one edge, which leads to `old`, at a ref or at a new node."""

    parent: int
    side: int  # 0 for low, 1 for high
    old: int
    new: int | Node


Edit = tuple[Redirect, ...]


class Draft:
    """An immutable reduced ordered graph with its vectors and its cost.

    A node keeps its number through edits, so the edits of one scoring pass can be tried in turn.
    """

    def __init__(
        self,
        objective: Objective,
        nodes: dict[int, Node],
        root: int,
        levels: dict[int, int],
        before: "Draft | None" = None,
    ) -> None:
        """Assumes that `nodes` are reachable and keep to `levels`; reduces them."""
        self.objective, self.levels = objective, levels
        self.sample = sample = objective.sample
        self.next_id: int = max(max(nodes, default=0) + 1, before.next_id if before else 0)
        self.nodes, self.root = _reduced(nodes, root, levels)  # lowest level first
        self.miss = self._misses(before)
        self.errors = sample.count(self.miss[self.root])
        self.graph_bits = objective.graph_bits(self.nodes, self.root)
        self.error_bits = objective.error_bits(self.errors)
        self.cost = objective.weight * self.graph_bits + self.error_bits

    @classmethod
    def of(cls, graph: Graph, objective: Objective) -> "Draft":
        """The draft of a graph whose paths all keep to some order."""
        nodes = reachable(dict(enumerate(graph.nodes)), graph.root)
        levels = find_levels(nodes)
        if levels is None:
            raise ValueError("the graph's paths ask their tests in clashing orders")
        return cls(objective, nodes, graph.root, levels)

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def work(self) -> float:
        """What it costs to make a draft of this size."""
        return 2e4 + len(self.nodes) * (3000 + 2 * self.sample.word_count)

    @property
    def score(self) -> float:
        return self.objective.score(self.graph_bits, self.errors, len(self))

    @property
    def node_cost(self) -> float:
        """The mean cost of a node."""
        return self.objective.weight * self.graph_bits / max(1, len(self.nodes))

    def graph(self) -> Graph:
        return numbered(self.nodes, self.root)

    def _misses(self, before: "Draft | None") -> dict[int, bitarray]:
        sample = self.sample
        if before is None:
            old_nodes, old = {}, {~label: as_bits(rows) for label, rows in enumerate(sample.others)}
        else:
            old_nodes, old = before.nodes, before.miss
        miss = {ref: old[ref] for ref in range(-sample.class_count, 0)}
        views = sample.test_views
        for ref, node in self.nodes.items():
            test, low, high = node
            a, b = miss[low], miss[high]
            if old_nodes.get(ref) == node and old[low] is a and old[high] is b:
                miss[ref] = old[ref]
            else:
                miss[ref] = choose(views[test], a, b)
        return miss

    @cached_property
    def sides(self) -> dict[int, tuple[bitarray, bitarray]]:
        """The rows on each node's low and high edge: equation 8 of the smog paper."""
        rows, views = as_bits(self.sample.rows), self.sample.test_views
        edges = flow(reversed(self.nodes.items()), self.root, views, rows)
        return {ref: (low, high) for ref, low, high in edges}

    def weightiest(self, count: int) -> tuple[int, ...]:
        """The tests whose outcomes decide most rows."""
        decided: Counter[int] = Counter()
        for ref, (test, low, high) in self.nodes.items():
            failing, passing = self.sides[ref]
            decided[test] += ((failing | passing) & (self.miss[low] ^ self.miss[high])).count()
        return tuple(sorted(test for test, _ in decided.most_common(count)))

    def allows(self, edit: Edit) -> bool:
        """Whether every edge and node that an edit names is still as it was when it was scored."""
        for parent, side, old, new in edit:
            if parent == ENTRY:
                child: int | None = self.root
            else:
                child = self.nodes[parent][side + 1] if parent in self.nodes else None
            targets = (new,) if isinstance(new, int) else new[1:]
            if child != old or targets[0] not in self.miss or targets[-1] not in self.miss:
                return False
        return True

    def edited(self, edit: Iterable[Redirect]) -> "Draft | None":
        """The draft after an allowed edit; None if no order of the tests would fit it."""
        nodes, root, fresh = dict(self.nodes), self.root, self.next_id
        links = []
        for parent, side, _, new in edit:
            if not isinstance(new, int):
                nodes[fresh] = new
                links += [(fresh, new[1]), (fresh, new[2])]
                new, fresh = fresh, fresh + 1
            if parent == ENTRY:
                root = new
            else:
                test, low, high = nodes[parent]
                nodes[parent] = (test, low, new) if side else (test, new, high)
                links.append((parent, new))
        level = self.levels.get
        in_order = all(
            level(nodes[a][0], len(self.levels))
            < (len(self.levels) if b < 0 else level(nodes[b][0], -1))
            for a, b in links
        )
        nodes = reachable(nodes, root)
        levels = self.levels if in_order else find_levels(nodes)
        return None if levels is None else Draft(self.objective, nodes, root, levels, self)


def _reduced(
    nodes: dict[int, Node], root: int, levels: dict[int, int]
) -> tuple[dict[int, Node], int]:
    """Drop the nodes that an edit has left idle or equal to another."""
    kept: dict[Node, int] = {}
    same: dict[int, int] = {}
    for _, ref, node in sorted([(-levels[node[0]], ref, node) for ref, node in nodes.items()]):
        test, low, high = node
        if same:
            low, high = same.get(low, low), same.get(high, high)
            node = test, low, high
        if low == high:
            same[ref] = low
        elif node in kept:
            same[ref] = kept[node]
        else:
            kept[node] = ref
    return {ref: node for node, ref in kept.items()}, same.get(root, root)
