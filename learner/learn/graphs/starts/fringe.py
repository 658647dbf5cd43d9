"""Fulfringe (Oliveira and Sangiovanni-Vincentelli, 1993): features from the fringes of a tree."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from learner.budget import Budget
from learner.graph import NO, YES, Builder, Graph, fold, select
from learner.learn.graphs.objective import Classifier, Objective
from learner.learn.graphs.tree import Entropy, grow
from learner.objective.length import OPERATOR_BITS, graph_bits
from learner.sample import Sample
from learner.settings import settings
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

    def classifier(self, graph: Graph) -> Classifier:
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
        return Classifier(Written(top.nodes, (top.root,), parts=tuple(parts)).output(0), bits=bits)


def fringe_features(tree: Graph, negative: int) -> Iterator[Graph]:
    """The definitions that the three rows of patterns suggest. Class `negative` is not positive."""
    for g, *children in tree.nodes:
        for a in False, True:
            parent, sibling = children[a], children[not a]
            if parent < 0:
                continue
            p, *branches = tree.nodes[parent]
            for b in False, True:
                leaf = branches[b]
                if leaf >= 0:
                    continue
                if (
                    sibling >= 0
                    and tree.nodes[sibling][0] == p
                    and tree.nodes[sibling][2 - b] == leaf
                ):
                    yield exclusive_or(g, p)
                if leaf != ~negative and sibling == leaf:
                    yield disjunction([[(g, not a)], [(p, b)]])
                elif leaf != ~negative:
                    yield disjunction([[(g, a), (p, b)]])


def fulfringe(sample: Sample, budget: Budget, price: float = 0.0, negative: int = 0) -> Classifier:
    """Regrow a tree on the features of the last until it stops shrinking; return the smallest."""
    features = Features(sample)
    best, stale = None, 0
    while True:
        tree = grow(Entropy(features.sample(), price), budget)
        stale += 1
        if best is None or (len(tree.nodes) < len(best.nodes) and not budget.spent):
            best, stale = tree, 0
        added = [features.add(definition) for definition in fringe_features(tree, negative)]
        if budget.spent or stale >= settings.fringe_patience or not any(added):
            break
    return features.classifier(best)


def fringe(objective: Objective, budget: Budget) -> Iterator[Classifier]:
    """Fulfringe on pruned trees, for more than two classes. For two, rules and parts do more."""
    sample = objective.sample
    if sample.class_count > 2:
        yield fulfringe(sample, budget, objective.growth_price, int(sample.class_totals.argmax()))
