"""The finish on raw rows: move the thresholds, and drop the nodes that only made up for them."""

import math
from collections.abc import Sequence

import numpy as np

from learner.graph import Graph, Node, numbered, reachable
from learner.sample.kernel import entropy_bits
from learner.table.routing import as_mask, as_set, reach_sets
from learner.table.tests import Test
from learner.table.thresholds import move_thresholds
from learner.table.training import Training

ROUNDS = 6
SLACK = 1e-4  # of the rows: the errors that a node must save, which a moved threshold may undo
RISK_BITS = 4.0  # with half a log of its rows, what a node must tell about their errors


def settle(
    training: Training, tests: Sequence[Test], graph: Graph, is_formula: bool = False
) -> tuple[list[Test], Graph]:
    """The tests after their thresholds have moved, and what is left of a graph over classes.

    A search that lacks the exact cut mends the nearest one with further nodes, which decide nothing
    once that cut has moved. The tests keep their numbers, so some may end up unused. The graph of
    a formula keeps its function, since it speaks for rows that are not in the table.

    >>> from learner.table import Threshold, read_training
    >>> training = read_training({"x": range(10)}, [x > 5 for x in range(10)])
    >>> tests = [Threshold(training.columns[0], (cut,)) for cut in (7, 2)]
    >>> tests, graph = settle(training, tests, Graph(((1, ~0, ~0), (0, ~1, 0)), 1))
    >>> str(tests[0]), graph
    ('x <= 5', Graph(nodes=((0, -2, -1),), root=0))
    """
    tests = list(tests)
    for round_number in range(ROUNDS):
        used = sorted({test for test, _, _ in graph.nodes})
        place = {test: at for at, test in enumerate(used)}
        own = Graph(tuple((place[test], low, high) for test, low, high in graph.nodes), graph.root)
        before = [tests[test] for test in used]
        moved = move_thresholds(training, before, own, range(training.class_count))
        if moved == before and not round_number:
            break
        for test, new in zip(used, moved, strict=True):
            tests[test] = new
        size, graph = len(graph.nodes), _without_idle_nodes(training, tests, graph, is_formula)
        if len(graph.nodes) == size:
            break
    return tests, graph


def _without_idle_nodes(
    training: Training, tests: Sequence[Test], graph: Graph, is_formula: bool
) -> Graph:
    """Bottom-up, put a child in the place of each node that does no better than that child."""
    holds = training.outcome_sets(tests)
    reach = dict(reach_sets(graph, holds, training.row_count))
    labels = {ref for _, *refs in graph.nodes for ref in refs if ref < 0}
    misses = {ref: as_set(training.labels != ~ref) for ref in labels}
    refs = {ref: ref for ref in labels}
    nodes: list[Node] = []
    known: dict[Node, int] = {}
    for old, (test, low, high) in enumerate(graph.nodes):
        low, high, rows = refs[low], refs[high], reach.get(old, 0)
        miss = misses[low] ^ (misses[low] ^ misses[high]) & holds[test]
        errors, child = min((_weight(training, rows & misses[c]), c) for c in (low, high))
        saves = errors - _weight(training, rows & miss) > SLACK * training.total
        stays = saves or (is_formula and low != high)
        if low == high >= 0 or not (stays or _parts_risks(training, rows, holds[test], miss)):
            refs[old] = child
        elif low != high and (test, low, high) in known:  # splits by risk keep their own leaves
            refs[old] = known[test, low, high]
        else:
            refs[old] = known[test, low, high] = len(nodes)
            misses[len(nodes)] = miss
            nodes.append((test, low, high))
    root = refs[graph.root]
    return numbered(dict(sorted(reachable(dict(enumerate(nodes)), root).items())), root)


def _weight(training: Training, rows: int) -> int:
    if training.weights is None:
        return rows.bit_count()
    return training.weigh(as_mask(rows, training.row_count))


def _parts_risks(training: Training, rows: int, holds: int, miss: int) -> bool:
    """Whether the two sides of a test differ in how often, or for which class, they are wrong."""
    counts = np.zeros((training.class_count + 1, 2))
    for side, part in enumerate((rows & ~holds, rows & holds)):
        wrong = np.flatnonzero(as_mask(part & miss, training.row_count))
        weights = None if training.weights is None else training.weights[wrong]
        counts[:-1, side] = np.bincount(training.labels[wrong], weights, training.class_count)
        counts[-1, side] = _weight(training, part & ~miss)
    counts *= training.unit
    gain = entropy_bits(counts.sum(1, keepdims=True)).sum() - entropy_bits(counts).sum()
    return bool(gain > RISK_BITS + math.log2(counts.sum() + 1) / 2)
