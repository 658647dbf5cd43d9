"""The shape of a decision graph, which learning, prediction and the exports share.

A node is (test, low, high): go to `low` if the yes/no test of that number fails, and to `high` if
it holds. An edge holds a reference `ref`: node number `ref` if ref >= 0, and else terminal `~ref`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

Node = tuple[int, int, int]
Rows = Any  # a set of rows with &, | and ^: an int, a bitarray or an array of words
T = TypeVar("T")

NO, YES = ~0, ~1  # the terminals of a graph that answers a yes/no question


class Graph(NamedTuple):
    """Nodes with children before parents, all reachable from `root`.

    During the search a terminal is a class. In a model it is a leaf, which holds class counts.
    """

    nodes: tuple[Node, ...]
    root: int

    def levels(self) -> dict[int, int] | None:
        """Each test's place in an order that every path keeps, or None if there is none."""
        return find_levels(dict(enumerate(self.nodes)))

    def top_down(self) -> Iterator[tuple[int, Node]]:
        """Each node with its number, parents first."""
        return zip(range(len(self.nodes) - 1, -1, -1), reversed(self.nodes), strict=True)


class Builder:
    """The one maker of nodes: none is idle and no two are equal.

    >>> build = Builder()
    >>> build.node(0, NO, NO), build.node(0, NO, YES), build.node(0, NO, YES)
    (-1, 0, 0)
    """

    def __init__(self) -> None:
        self.made: dict[Node, int] = {}

    def node(self, test: int, low: int, high: int) -> int:
        if low == high:
            return low
        return self.made.setdefault((test, low, high), len(self.made))

    def graph(self, root: int) -> Graph:
        """What has been built under `root`."""
        return trimmed(tuple(self.made), root)


class DescriptionLength(NamedTuple):
    """Bits to state a graph, and bits to state the training labels given that graph."""

    graph_bits: float
    error_bits: float

    @property
    def total(self) -> float:
        return self.graph_bits + self.error_bits


def find_levels(nodes: dict[int, Node]) -> dict[int, int] | None:
    """An order of the tests that every path keeps, or None if there is none (Kahn's sort)."""
    later: dict[int, list[int]] = {test: [] for test, _, _ in nodes.values()}
    waits = dict.fromkeys(later, 0)
    for test, low, high in nodes.values():
        for child in low, high:
            if child >= 0:
                below = nodes[child][0]
                later[test].append(below)
                waits[below] += 1
    order = [test for test, count in waits.items() if not count]
    for test in order:
        for below in later[test]:
            waits[below] -= 1
            if not waits[below]:
                order.append(below)
    return {test: i for i, test in enumerate(order)} if len(order) == len(later) else None


def reachable(nodes: dict[int, Node], root: int) -> dict[int, Node]:
    """The nodes to which some path from the root leads."""
    found: dict[int, Node] = {}
    queue = [root]
    for ref in queue:
        if ref >= 0 and ref not in found:
            found[ref] = node = nodes[ref]
            queue += node[1:]
    return found


def numbered(nodes: dict[int, Node], root: int) -> Graph:
    """The graph of nodes that are listed children first, under any numbers."""
    number = {ref: i for i, ref in enumerate(nodes)}.get
    listed = tuple((t, number(a, a), number(b, b)) for t, a, b in nodes.values())
    return Graph(listed, number(root, root))


def trimmed(nodes: Sequence[Node], root: int) -> Graph:
    """The graph of those of `nodes`, listed children first, that lie under `root`."""
    return numbered(dict(sorted(reachable(dict(enumerate(nodes)), root).items())), root)


def fold(graph: Graph, terminal: Callable[[int], T], combine: Callable[[int, T, T], T]) -> T:
    """The root's value, from each terminal's and from `combine(test, low's, high's)`.

    >>> fold(Graph(((1, NO, YES), (0, 0, YES)), 1), lambda k: 1, lambda test, a, b: a + b)  # paths
    3
    """
    values: list[T] = []

    def at(ref: int) -> T:
        return values[ref] if ref >= 0 else terminal(~ref)

    for test, low, high in graph.nodes:
        values.append(combine(test, at(low), at(high)))
    return at(graph.root)


def choose(holds: Rows, low: Rows, high: Rows) -> Rows:
    """Each row's bit in `high` if the test holds for it, and else in `low`."""
    return low ^ (holds & (low ^ high))


def select(graph: Graph, holds: Sequence[Rows] | Rows, terminals: Sequence[Rows] | Rows) -> Rows:
    """For each row, its bit in the set of the terminal at which the graph leaves it."""
    return fold(graph, terminals.__getitem__, lambda test, a, b: choose(holds[test], a, b))


def flow(
    top_down: Iterable[tuple[int, Node]],
    root: int,
    holds: Sequence[Rows] | Mapping[int, Rows] | Rows,
    rows: Rows,
) -> Iterator[tuple[int, Rows, Rows]]:
    """Each node under `root`, parents first, with the rows on its low and its high edge.

    >>> list(flow(Graph(((1, NO, YES), (0, 0, YES)), 1).top_down(), 1, [0b1100, 0b1010], 0b1111))
    [(1, 3, 12), (0, 1, 2)]
    """
    reach = {root: rows}
    for ref, (test, low, high) in top_down:
        if ref in reach:
            here = reach.pop(ref)
            passing = here & holds[test]
            failing = here ^ passing
            if low >= 0:
                reach[low] = reach[low] | failing if low in reach else failing
            if high >= 0:
                reach[high] = reach[high] | passing if high in reach else passing
            yield ref, failing, passing
