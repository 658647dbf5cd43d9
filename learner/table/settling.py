"""The finish on raw rows: move the thresholds, and drop the nodes that only made up for them."""

import math
from collections.abc import Sequence

import numpy as np
from bitarray import bitarray

from learner.graph import Graph, Node, choose, flow, trimmed
from learner.sample.kernel import entropy_bits
from learner.table.tests import Test
from learner.table.thresholds import Rows, move_thresholds
from learner.table.training import Training


def settle(
    training: Training, tests: Sequence[Test], graph: Graph, node_errors: float, node_bits: float
) -> tuple[list[Test], Graph]:
    """The tests after their thresholds have moved, and what is left of a graph over classes.

    A search that lacks the exact cut mends the nearest one with further nodes, which decide nothing
    once that cut has moved. A node stays if it saves more than `node_errors` of whole weight, or
    tells more than `node_bits` about the errors. Tests keep their numbers.

    >>> from learner.table import Threshold, read_training
    >>> training = read_training({"x": range(10)}, [x > 5 for x in range(10)])
    >>> tests = [Threshold(training.columns[0], (cut,)) for cut in (7, 2)]
    >>> tests, graph = settle(training, tests, Graph(((1, ~0, ~0), (0, ~1, 0)), 1), 0, 4)
    >>> str(tests[0]), graph
    ('x <= 5', Graph(nodes=((0, -2, -1),), root=0))
    """
    rows = Rows(training, tests)
    if move_thresholds(rows, graph):
        while len((less := pruned(rows, graph, node_errors, node_bits)).nodes) < len(graph.nodes):
            move_thresholds(rows, graph := less)
    return rows.tests, graph


def pruned(rows: Rows, graph: Graph, node_errors: float, node_bits: float) -> Graph:
    """Bottom-up, put a child in the place of each node that does no better than that child."""
    edges = flow(graph.top_down(), graph.root, rows.holds, rows.everyone)
    sides = {ref: (failing, passing) for ref, failing, passing in edges}
    misses = {ref: rows.others(~ref) for node in graph.nodes for ref in node[1:] if ref < 0}
    refs = {ref: ref for ref in misses}
    nodes: list[Node] = []
    for old, (test, low, high) in enumerate(graph.nodes):
        low, high, here = refs[low], refs[high], sides[old][0] | sides[old][1]
        miss = choose(rows.holds[test], misses[low], misses[high])
        errors, child = min((rows.weigh(here & misses[c]), c) for c in (low, high))
        saves = errors - rows.weigh(here & miss) > node_errors
        if low == high >= 0 or not (saves or _risk_bits(rows, sides[old], miss) > node_bits):
            refs[old] = child
        elif low != high and (test, low, high) in nodes:  # splits by risk keep their own leaves
            refs[old] = nodes.index((test, low, high))
        else:
            refs[old], misses[len(nodes)] = len(nodes), miss
            nodes.append((test, low, high))
    return trimmed(nodes, refs[graph.root])


def _risk_bits(rows: Rows, sides: Sequence[bitarray], miss: bitarray) -> float:
    """What a test tells about how often, and for which class, its rows are wrong."""
    counts = np.array([[*rows.by_class(side & miss), rows.weigh(side & ~miss)] for side in sides])
    counts = counts.T * rows.training.unit
    gain = entropy_bits(counts.sum(1)) - entropy_bits(counts).sum()
    return float(gain) - math.log2(counts.sum() + 1) / 2
