"""Constructed features: new tests defined from older ones, for fulfringe."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from learner.graph import NO, YES, Builder, Graph, fold, select
from learner.objective import Seed
from learner.objective.length import OPERATOR_BITS, graph_bits
from learner.sample import Sample
from learner.written import Literal, Written, decision_list


def disjunction(terms: Sequence[Sequence[Literal]]) -> Graph:
    """A graph that ends in YES if all literals of some term hold."""
    return decision_list([(term, YES) for term in terms], NO)


def exclusive_or(first: int, second: int) -> Graph:
    return Graph(((second, NO, YES), (second, YES, NO), (first, 0, 1)), 2)


class Features:
    """A sample's tests, followed by features that are numbered on from them.

    A feature's definition is a graph over earlier tests and features that ends in NO or YES.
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

    def add(self, definition: Graph) -> int | None:
        """Number a new feature; None if an earlier test splits the sample in the same way.

        Naming it costs its operands' names and an operator.
        """
        vector = self.vector(definition)
        if not self._known.isdisjoint(
            [vector.tobytes(), (vector ^ self.primitives.rows).tobytes()]
        ):
            return None
        operands = sorted({test for test, _, _ in definition.nodes})
        self._known.add(vector.tobytes())
        self.definitions[len(self.vectors)] = definition
        self.vectors.append(vector)
        self.bits.append(OPERATOR_BITS + sum(self.bits[test] for test in operands))
        return len(self.vectors) - 1

    def sample(self) -> Sample:
        """The primitives and then the features, as a sample's tests."""
        if not self.definitions:
            return self.primitives
        first = self.primitives.test_count
        return self.primitives.extended(np.array(self.vectors[first:]), self.bits[first:])

    def seed(self, graph: Graph) -> Seed:
        """A graph over tests and features, with those features as its parts.

        A feature that only one node of another asks is written out in place.
        """
        asked = Counter(test for test, _, _ in graph.nodes * min(len(graph.nodes), 2))
        for feature in reversed(self.definitions):
            if asked[feature]:
                asked.update(test for test, _, _ in self.definitions[feature].nodes)
        named = [feature for feature in self.definitions if asked[feature] > 1]
        numbers = {feature: ~at for at, feature in enumerate(named)}

        def written_out(source: Graph) -> Graph:
            build = Builder()

            def ask(test: int, low: int, high: int) -> int:
                if test in numbers or test not in self.definitions:
                    return build.node(numbers.get(test, test), low, high)
                return fold(self.definitions[test], (low, high).__getitem__, ask)

            return build.graph(fold(source, lambda terminal: ~terminal, ask))

        top, parts = written_out(graph), [written_out(self.definitions[f]) for f in named]
        bits = graph_bits(graph.nodes, self.bits, self.primitives.class_count)
        return Seed(Written(top.nodes, (top.root,), parts=tuple(parts)).output(0), bits=bits)
