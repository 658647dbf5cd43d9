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


class DescriptionLength(NamedTuple):
    """Bits to state a graph, and bits to state the training labels given that graph."""

    graph_bits: float
    error_bits: float

    @property
    def total(self) -> float:
        return self.graph_bits + self.error_bits
