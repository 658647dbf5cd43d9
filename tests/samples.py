"""Small packed samples and graphs, and slow row-by-row answers to check the fast ones against."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from learner.graph import Graph
from learner.table import encode, read_training


def sample_of(X, y, weights=None):
    """The sample of a 0/1 matrix with no constant column; test i is column i."""
    return encode(replace(read_training(np.asarray(X, bool), y, weights), unit=1.0))[1]


def random_bits(seed, rows, columns):
    return np.random.default_rng(seed).random((rows, columns)) < 0.5


def walk(graph, row, ref=None):
    """The terminal at which a row ends."""
    ref = graph.root if ref is None else ref
    while ref >= 0:
        test, low, high = graph.nodes[ref]
        ref = high if row[test] else low
    return ~ref


def predictions(graph, X):
    return np.array([walk(graph, row) for row in X])


@st.composite
def problems(draw):
    """Rows, noisy labels of two to four classes, weights, and a random ordered graph."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    columns, classes = draw(st.integers(2, 6)), draw(st.integers(2, 4))
    X = rng.random((draw(st.integers(8, 150)), columns)) < 0.5
    X[0], X[1] = True, False
    y = (X @ rng.integers(0, classes, columns) + (rng.random(len(X)) < 0.1)) % classes
    y[:classes] = range(classes)
    weights = rng.integers(1, 200, len(X)) if draw(st.booleans()) else np.ones(len(X), int)
    nodes = []
    for test in rng.permutation(columns).tolist():
        below = len(nodes)
        nodes += [(test, *rng.integers(-classes, below, 2).tolist()) for _ in range(3)]
    return X, y, weights, Graph(tuple(nodes), len(nodes) - 1)
