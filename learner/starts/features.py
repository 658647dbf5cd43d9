"""Constructed features: new tests defined from older ones, for fulfringe and CITRE."""

from collections.abc import Iterable, Sequence

import numpy as np

from learner.graph import Graph, Node
from learner.sample import Sample
from learner.sample.packed import select

FALSE, TRUE = ~0, ~1
OPERATOR_BITS = 2.0  # whether an operand is itself constructed, and by which operator

Literal = tuple[int, bool]  # a test, and the outcome that is asked of it


def disjunction(terms: Sequence[Sequence[Literal]], yes: int = TRUE, no: int = FALSE) -> Graph:
    """A graph that ends at terminal `yes` if all literals of some term hold, and else at `no`."""
    return decision_list([(term, yes) for term in terms], no)


def decision_list(rules: Sequence[tuple[Sequence[Literal], int]], otherwise: int) -> Graph:
    """A graph that ends at the terminal of the first rule whose literals all hold."""
    nodes: list[Node] = []
    for term, onward in reversed(rules):
        for test, outcome in reversed(term):
            nodes.append((test, otherwise, onward) if outcome else (test, onward, otherwise))
            onward = len(nodes) - 1
        otherwise = onward
    return Graph(tuple(nodes), otherwise)


def exclusive_or(first: int, second: int) -> Graph:
    return Graph(((second, FALSE, TRUE), (second, TRUE, FALSE), (first, 0, 1)), 2)


class Features:
    """A sample's tests, followed by features that are numbered on from them.

    A feature's definition is a graph over earlier tests and features that ends in FALSE or TRUE.
    """

    def __init__(self, sample: Sample) -> None:
        self.primitives = sample
        self.definitions: dict[int, Graph] = {}
        self.vectors = list(sample.vectors)
        self.bits: list[float] = sample.test_bits.tolist()
        self._known = {vector.tobytes() for vector in self.vectors}

    def vector(self, definition: Graph) -> np.ndarray:
        """The rows for which a definition holds."""
        rows = self.primitives.rows
        return select(definition, self.vectors, np.array([np.zeros_like(rows), rows]))

    def add(self, definition: Graph, bits: float | None = None) -> int | None:
        """Number a new feature; None if an earlier test splits the sample in the same way.

        Unless `bits` says otherwise, naming it costs its operands' names and an operator.
        """
        vector = self.vector(definition)
        if not self._known.isdisjoint(
            [vector.tobytes(), (vector ^ self.primitives.rows).tobytes()]
        ):
            return None
        if bits is None:
            operands = sorted({test for test, _, _ in definition.nodes})
            bits = OPERATOR_BITS + sum(self.bits[test] for test in operands)
        self._known.add(vector.tobytes())
        self.definitions[len(self.vectors)] = definition
        self.vectors.append(vector)
        self.bits.append(bits)
        return len(self.vectors) - 1

    def sample(self, kept: Iterable[int] | None = None) -> Sample:
        """The primitives and then the features in `kept` (by default all), as a sample's tests."""
        chosen = list(self.definitions if kept is None else kept)
        if not chosen:
            return self.primitives
        vectors = np.array([self.vectors[feature] for feature in chosen])
        return self.primitives.extended(vectors, [self.bits[feature] for feature in chosen])

    def inline(self, graph: Graph) -> Graph:
        """An equal graph, in general not ordered, that asks primitive tests only."""
        nodes: list[Node] = []
        made: dict[Node, int] = {}

        def copy(source: Graph, terminals: dict[int, int]) -> int:
            refs = dict(terminals)
            for node, (test, low, high) in enumerate(source.nodes):
                refs[node] = ask(test, refs.get(low, low), refs.get(high, high))
            return refs.get(source.root, source.root)

        def ask(test: int, low: int, high: int) -> int:
            if low == high:
                return low
            if (test, low, high) not in made:
                if test in self.definitions:
                    made[test, low, high] = copy(self.definitions[test], {FALSE: low, TRUE: high})
                else:
                    made[test, low, high] = len(nodes)
                    nodes.append((test, low, high))
            return made[test, low, high]

        root = copy(graph, {})
        return Graph(tuple(nodes), root)
