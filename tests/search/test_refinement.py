"""Nodes that only made up for a misplaced threshold go, and all others stay."""

import numpy as np

import learner
from learner.graph import Graph
from learner.learn.graphs.objective import Classifier
from learner.learn.graphs.thresholds import Rows, move_thresholds, pruned
from learner.table import Threshold, read_training

X = np.arange(1000)
BIT = X % 2


def settled(y, nodes):
    """Settle a graph on the tests x <= 650, x <= 200 and bit <= 0."""
    training = read_training({"x": X, "bit": BIT}, y, identifiers=[])
    x, bit = training.columns
    tests = [Threshold(x, (650,)), Threshold(x, (200,)), Threshold(bit, (0,))]
    rows, classifier = Rows(training, tests), Classifier.of(Graph(nodes, len(nodes) - 1))
    move_thresholds(rows, classifier)
    classifier = pruned(rows, classifier.with_leaves(), [1, 1], 0, 4)
    move_thresholds(rows, classifier)
    return [str(rows.tests[test]) for test, _, _ in classifier.written.nodes]


def test_a_split_whose_errors_a_moved_threshold_has_mended_is_dropped():
    assert settled(X > 600, ((1, ~0, ~0), (0, ~1, 0))) == ["x <= 600"]


def test_a_split_between_two_risks_stays():
    y = (X > 600) | (X % 10 == 1)
    assert "not bit" in settled(y, ((2, ~0, ~0), (0, ~1, 0)))


def test_a_node_that_saves_no_error_is_dropped():
    nodes = ((1, ~1, ~0), (0, ~1, 0))
    y = X > 100
    assert settled(y, nodes) == ["x <= 100"]


def test_copied_nodes_do_not_lengthen_the_graph_of_a_formula():
    """Terms have different cuts on one column, so dropping implied tests copies nodes."""
    random = np.random.default_rng(4)
    X = random.integers(4, size=(6000, 24))
    y = np.zeros(len(X), bool)
    for _ in range(10):
        y |= (X[:, random.choice(24, 4, replace=False)] > random.integers(1, 3, 4)).all(1)
    model = learner.fit(X[:1500], y[:1500], form="graph")
    assert (model.predict(X[1500:]) == y[1500:]).all()
