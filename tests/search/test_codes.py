"""Kraft's inequality: a length is a code's only if 2 ** -length sums to at most 1."""

from itertools import combinations, product

import numpy as np
import pytest

from learner.graph import Builder
from learner.objective import length
from learner.objective.targets import dirichlet_bits, exception_bits, label_bits


def kraft(lengths):
    return sum(2.0**-bits for bits in lengths)


def ordered_graph(table, tests):
    build = Builder()

    def node(part, depth):
        if len(part) == 1:
            return ~part[0]
        half = len(part) // 2
        return build.node(tests[depth], node(part[:half], depth + 1), node(part[half:], depth + 1))

    return build.graph(node(table, 0))


@pytest.mark.parametrize(("tests", "classes"), [(1, 2), (2, 2), (3, 2), (2, 3), (2, 5)])
def test_graphs_of_every_function_in_two_orders(tests, classes):
    names = [np.log2(tests)] * tests
    lengths = {}
    for table in product(range(classes), repeat=2**tests):
        for order in range(tests), range(tests)[::-1]:
            graph = ordered_graph(table, order)
            lengths[graph] = length.graph_bits(graph.nodes, names, classes)
    assert 0.5 <= kraft(lengths.values()) <= 1


@pytest.mark.parametrize("tests", [1, 2, 3])
def test_rules_of_up_to_three_terms(tests):
    signs = product((None, False, True), repeat=tests)
    terms = [[(t, sign) for t, sign in enumerate(s) if sign is not None] for s in signs][1:]
    lists = [chosen for size in (1, 2, 3) for chosen in combinations(terms, size)]
    names = [np.log2(tests)] * tests
    lengths = [length.rules_bits([(t, ~1) for t in chosen], names, 2) for chosen in lists]
    constants = kraft([length.rules_bits([], names, 2)] * 2)
    assert 0.5 < constants + 2 * kraft(lengths) <= 1


def test_tallies_of_four_bits():
    names = length.Names([2.0] * 4, range(4), 4)
    tallies = map(np.array, product(range(-3, 4), repeat=4))
    lengths = [length.points_bits(np.flatnonzero(p), p[p != 0], names) for p in tallies]
    assert 0.1 < kraft(lengths) <= 1


@pytest.mark.parametrize(("rows", "classes"), [(1, 2), (9, 2), (6, 3), (4, 5)])
def test_labels_as_exceptions_and_by_their_frequencies(rows, classes):
    labels = np.array(list(product(range(classes), repeat=rows)))
    errors = np.count_nonzero(labels, axis=1).tolist()
    assert 0.5 < kraft(exception_bits(rows, count, classes) for count in errors) <= 1
    counts = np.array([(labels == label).sum(1) for label in range(classes)], float)
    adaptive = [dirichlet_bits(row[None], np.full((1, 1, classes), 0.5))[0] for row in counts.T]
    assert kraft(adaptive) == pytest.approx(1, abs=0.01)
    assert 0.2 < kraft(label_bits(row[None], [0]) for row in counts.T) <= 1.01
