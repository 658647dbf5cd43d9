"""The last step: terminals become leaves with class probabilities, some split by risk."""

import numpy as np

from learner.budget import Budget
from learner.graph import Graph
from learner.objective.length import exception_bits, label_bits
from learner.sample import Sample
from learner.starts.tree import grow

SHAPE_BITS = 4.0  # what a node adds to the graph code besides its test
STRENGTHS = 2.0 ** np.arange(0, 13)  # how many rows a label's pooled counts may be worth
PRIOR_ROWS = 1.0
DOUBT = 0.15  # rows of unknown class for each bit of graph, which the search has fitted away


def split_by_risk(graph: Graph, sample: Sample, max_nodes: float, budget: Budget) -> Graph:
    """Split each exit where that shortens the per-leaf code by more than the new node costs.

    Both halves may keep one label, which is why the search, counting errors, cannot see the gain.
    """

    def toll(totals: np.ndarray) -> np.ndarray:
        """A further class frequency costs half a log of the rows (Rissanen); a lone row, a bit."""
        common, lone = (totals > 1).sum(0), ((totals > 0) & (totals <= 1)).sum(0)
        return SHAPE_BITS + np.maximum(common - 1, 0) * np.log2(totals.sum(0) + 1) / 2 + lone

    return grow(sample, budget, price=1, toll=toll, max_nodes=max_nodes, ordered=True, base=graph)


def with_leaves(graph: Graph) -> tuple[Graph, list[int]]:
    """The graph with a leaf of its own on each edge into a terminal, and each leaf's class."""
    labels: list[int] = []

    def renumbered(ref: int) -> int:
        if ref >= 0:
            return ref
        labels.append(~ref)
        return -len(labels)

    nodes = tuple((test, renumbered(low), renumbered(high)) for test, low, high in graph.nodes)
    return Graph(nodes, renumbered(graph.root)), labels


def probabilities(counts: np.ndarray, labels: list[int], graph_bits: float) -> np.ndarray:
    """Each leaf's class probabilities: its counts, shrunk towards all the leaves with its label.

    The pool is worth as many rows as makes the leaves' own labels most likely. Training
    counts flatter a graph that was chosen on them, so some doubt is then mixed in.
    """
    classes = counts.shape[1]
    pooled = np.zeros((classes, classes))
    np.add.at(pooled, labels, counts)
    prior = pooled + PRIOR_ROWS / classes
    prior = (prior / prior.sum(1, keepdims=True))[labels]
    lengths = [label_bits(counts.T, strength * prior.T).sum() for strength in STRENGTHS]
    smoothed = counts + STRENGTHS[np.argmin(lengths)] * prior
    doubt = DOUBT * graph_bits / len(counts)
    share = doubt / (counts.sum(1, keepdims=True) + doubt + 2)
    return (1 - share) * smoothed / smoothed.sum(1, keepdims=True) + share / classes


def leaf_bits(counts: np.ndarray, labels: np.ndarray, per_leaf: bool) -> float:
    """Bits for the labels: as exceptions, or leaf by leaf if that is allowed and shorter."""
    rows, classes = float(counts.sum()), counts.shape[1]
    right = float(counts[np.arange(len(counts)), labels].sum())
    bits = exception_bits(rows, max(0.0, rows - right), classes)
    if not per_leaf:
        return bits
    return 1 + min(bits, float(label_bits(counts.T, np.full(counts.T.shape, 0.5)).sum()))
