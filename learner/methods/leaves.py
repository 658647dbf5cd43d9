"""The last step: terminals become leaves with class probabilities, some split by risk."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from learner.budget import Budget
from learner.objective import Objective, Seed, tuning
from learner.objective.length import NODE_SHAPE_BITS, exception_bits, label_bits
from learner.starts.tree import grow
from learner.written import Written

STRENGTHS = 2.0 ** np.arange(0, 13)  # how many rows a label's pooled counts may be worth


def by_risk(seeds: Sequence[Seed], objective: Objective, budget: Budget) -> Seed:
    """The seed whose leaves tell most for its length, once a graph's exits are split by risk.

    Both halves of an exit may keep one label, so the search, counting errors, cannot see the gain.
    """
    split = [split_by_risk(seed, objective, budget) if seed.is_plain else seed for seed in seeds]
    return min(split, key=objective.leaf_score) if len(split) > 1 else split[0]


def split_by_risk(
    seed: Seed, objective: Objective, budget: Budget, leanings: np.ndarray | None = None
) -> Seed:
    def toll(totals: np.ndarray) -> np.ndarray:
        """A further class frequency costs half a log of the rows (Rissanen); a lone row, a bit."""
        common, lone = (totals > 1).sum(0), ((totals > 0) & (totals <= 1)).sum(0)
        return NODE_SHAPE_BITS + np.maximum(common - 1, 0) * np.log2(totals.sum(0) + 1) / 2 + lone

    base, limit = seed.graph, objective.max_nodes
    graph = grow(
        objective.sample,
        budget,
        price=1,
        toll=toll,
        max_nodes=limit,
        ordered=True,
        base=base,
        leanings=leanings,
    )
    split = Seed.of(graph)
    if seed.bits is not None:  # a formula still names the graph, but for the nodes added
        split = Seed.of(
            graph, bits=seed.bits + objective.bits(split) - objective.bits(Seed.of(base))
        )
    return split if objective.allows(split) else seed


def with_leaves(seed: Seed) -> tuple[Written, Sequence[int]]:
    """A seed's written graph with leaves for exits, and each leaf's class.

    A graph has a leaf on each edge into a terminal, and rules have one for each class.
    """
    if seed.form == "card":
        return seed.written, seed.labels
    leaves: dict[object, tuple[int, int]] = {}

    def leaf(ref: int) -> int:
        if ref >= 0:
            return ref
        key = ref if seed.form == "rules" else len(leaves)
        return leaves.setdefault(key, (~len(leaves), ~ref))[0]

    graph = seed.written.graph
    nodes = tuple((test, leaf(low), leaf(high)) for test, low, high in graph.nodes)
    written = replace(seed.written, nodes=nodes, roots=(leaf(graph.root),))
    return written, [label for _, label in leaves.values()]


def probabilities(counts: np.ndarray, labels: list[int], graph_bits: float) -> np.ndarray:
    """Each leaf's class probabilities: its counts, shrunk towards all the leaves with its label.

    The pool is worth as many rows as makes the leaves' own labels most likely. Training
    counts flatter a graph that was chosen on them, so some doubt is then mixed in.
    """
    classes = counts.shape[1]
    pooled = np.zeros((classes, classes))
    np.add.at(pooled, labels, counts)
    prior = pooled + 1 / classes
    prior = (prior / prior.sum(1, keepdims=True))[labels]
    lengths = [label_bits(counts.T, strength * prior.T).sum() for strength in STRENGTHS]
    smoothed = counts + STRENGTHS[np.argmin(lengths)] * prior
    doubt = tuning.DOUBT_ROWS * graph_bits / len(counts)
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
