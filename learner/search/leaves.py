"""The last step: terminals become leaves with class probabilities, some split by risk."""

import numpy as np

from learner.budget import Budget
from learner.graph import Graph
from learner.sample.kernel import entropy_bits, split_bits
from learner.sample.packed import as_words
from learner.search.draft import ENTRY, Draft, find_levels
from learner.search.length import label_bits

SHAPE_BITS = 4.0  # what a node adds to the graph code besides its test
STRENGTHS = 2.0 ** np.arange(0, 13)  # how many rows a label's pooled counts may be worth
PRIOR_ROWS = 1.0


def with_leaves(
    draft: Draft, max_nodes: float, budget: Budget
) -> tuple[Graph, list[int]]:
    """A graph with a leaf on each edge into a terminal, and the class for which each leaf stood.

    A leaf is split where that shortens the per-leaf code by more than the new node costs, even if
    both halves keep its label.
    """
    sample, nodes, root = draft.sample, dict(draft.nodes), draft.root
    pending = [(ENTRY, 0, sample.rows)] if root < 0 else []
    reach = as_words([draft.reach[ref] for ref in nodes], sample.word_count)
    for rows, (ref, (test, low, high)) in zip(reach, nodes.items(), strict=True):
        sides = rows & ~sample.vectors[test], rows & sample.vectors[test]
        pending += [(ref, side, sides[side]) for side in (0, 1) if (low, high)[side] < 0]
    fresh = draft.next_id
    while pending and sample.test_count and len(nodes) < max_nodes and not budget.spent:
        totals = sample.class_counts(np.array([rows for _, _, rows in pending]))
        mixed = np.flatnonzero(entropy_bits(totals) > 2 * SHAPE_BITS + sample.test_bits.min())
        leaves, pending, totals = [pending[i] for i in mixed], [], totals[:, mixed]
        if not leaves:
            break
        passing = sample.class_cross(np.array([rows for _, _, rows in leaves]), sample.vectors)
        budget.spend(passing[0].size * (sample.word_count + 8 * sample.class_count))
        gains = entropy_bits(totals)[:, None] - split_bits(totals, passing) - sample.test_bits
        # Each further class frequency costs half a log of the rows (Rissanen, 1978).
        gains -= SHAPE_BITS + (((totals > 1).sum(0) - 1) * np.log2(totals.sum(0)) / 2)[:, None]
        for i in np.argsort(-gains.max(1), kind="stable").tolist():
            parent, side, rows = leaves[i]
            test = int(gains[i].argmax())
            if gains[i, test] <= 0 or len(nodes) >= max_nodes:
                break
            high = passing[:, i, test]
            trial = {**nodes, fresh: (test, ~int((totals[:, i] - high).argmax()), ~int(high.argmax()))}
            if parent != ENTRY:
                above, *children = nodes[parent]
                children[side] = fresh
                trial[parent] = (above, children[0], children[1])
            if find_levels(trial) is not None:
                nodes, root = trial, fresh if parent == ENTRY else root
                pending += [(fresh, 0, rows & ~sample.vectors[test]), (fresh, 1, rows & sample.vectors[test])]
                fresh += 1
    levels = find_levels(nodes)
    assert levels is not None
    number = {ref: i for i, ref in enumerate(sorted(nodes, key=lambda r: -levels[nodes[r][0]]))}
    labels: list[int] = []

    def renumbered(ref: int) -> int:
        if ref >= 0:
            return number[ref]
        labels.append(~ref)
        return -len(labels)

    listed = tuple((t, renumbered(a), renumbered(b)) for t, a, b in map(nodes.__getitem__, number))
    return Graph(listed, renumbered(root)), labels


def probabilities(counts: np.ndarray, labels: list[int]) -> tuple[np.ndarray, float]:
    """Each leaf's smoothed class probabilities, and the bits of the labels under the leaves.

    A leaf's counts are shrunk towards those of all leaves with its label, by as many rows as makes
    the code shortest.
    """
    classes = counts.shape[1]
    pooled = np.zeros((classes, classes))
    np.add.at(pooled, labels, counts)
    prior = pooled + PRIOR_ROWS / classes
    prior = (prior / prior.sum(1, keepdims=True))[labels]
    lengths = [label_bits(counts.T, strength * prior.T).sum() for strength in STRENGTHS]
    smoothed = counts + STRENGTHS[np.argmin(lengths)] * prior
    return smoothed / smoothed.sum(1, keepdims=True), float(min(lengths))
