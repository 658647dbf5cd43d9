"""The shape of a decision graph, which every step from the starts to the exports shares.

Glossary
    test   the index of a yes/no question about a row
    node   (test, low, high): go to `low` if the test fails and to `high` if it holds
    ref    where an edge points: node number `ref` if ref >= 0, else terminal number `~ref`
"""

from typing import NamedTuple

Node = tuple[int, int, int]


class Graph(NamedTuple):
    """Nodes with children before parents, all reachable from `root`.

    During the search a terminal is a class. In a model it is a leaf, which holds class counts.
    """

    nodes: tuple[Node, ...]
    root: int

    def levels(self) -> dict[int, int] | None:
        """Each test's place in an order that every path keeps, or None if there is none."""
        return find_levels(dict(enumerate(self.nodes)))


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
