"""The tree grower behind ID3, fulfringe, CITRE and the default's tree start (Quinlan, 1986)."""

import math

import numpy as np

from learner.budget import Budget
from learner.graph import Graph, Node
from learner.sample import Sample
from learner.sample.kernel import entropy_bits, split_bits

MAX_COUNTS = 1 << 21  # class counts held at once


def grow(
    sample: Sample,
    budget: Budget | None = None,
    *,
    entropy_floor: float = 0.0,
    price: float = 0.0,
    max_nodes: float = math.inf,
    ordered: bool = False,
) -> Graph:
    """Grow a tree by information gain. Its terminals are classes; ties go to the first test.

    A leaf is left alone once its entropy is at most `entropy_floor` bits a row. A positive `price`
    charges that share of each test's name against its gain, and refuses a split that cannot pay.
    If `ordered`, all paths keep to one order of the tests, so the ordered graph is no larger.
    """
    budget = budget or Budget()
    splits: dict[int, Node] = {}  # by position: a place in the tree, numbered from the top down
    labels = [int(sample.class_totals.argmax())]
    above: dict[int, set[int]] = {}  # the tests that must come before each test, and itself
    pending = [(0, -1, sample.rows)] if sample.test_count else []  # position, parent's test, rows
    batch = max(1, MAX_COUNTS // (sample.class_count * sample.test_count + 1))
    while pending and len(splits) < max_nodes and not budget.spent:
        leaves, pending = pending[:batch], pending[batch:]
        sets = np.array([rows for _, _, rows in leaves])
        gains, totals, passing = _gains(sample, sets, budget)
        gains -= price * sample.test_bits
        for i in np.argsort(-gains.max(1), kind="stable").tolist():
            position, parent, rows = leaves[i]
            if ordered and parent >= 0:
                gains[i, list(above[parent])] = -np.inf
            test = int(gains[i].argmax())
            if gains[i, test] <= (0 if price else -np.inf) or len(splits) >= max_nodes:
                continue
            if ordered:
                _put_after(above, parent, test)
            splits[position] = (test, len(labels), len(labels) + 1)
            high = rows & sample.vectors[test]
            counts = passing[:, i, test]
            for side, side_counts in (rows ^ high, totals[:, i] - counts), (high, counts):
                if _is_mixed(side_counts.tolist(), entropy_floor):
                    pending.append((len(labels), test, side))
                labels.append(int(side_counts.argmax()))
    return _as_graph(splits, labels)


def _gains(
    sample: Sample, sets: np.ndarray, budget: Budget
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each test's gain in each set (minus infinity if it splits nothing), and the class counts."""
    totals = sample.class_counts(sets)
    passing = sample.class_cross(sets, sample.vectors)
    budget.spend(passing[0].size * (sample.word_count + 8 * sample.class_count) + 2e4 * len(sets))
    entropies = entropy_bits(totals)[:, None]
    gains = entropies - split_bits(totals, passing)
    trivial = ~passing.any(0) | (passing == totals[..., None]).all(0)
    gains[trivial | ((totals > 0).sum(0) < 2)[:, None]] = -np.inf
    return gains, totals, passing


def _is_mixed(counts: list[float], entropy_floor: float) -> bool:
    total = sum(counts)
    return -sum(n * math.log2(n / total) for n in counts if n > 0) > entropy_floor * total


def _put_after(above: dict[int, set[int]], parent: int, test: int) -> None:
    above.setdefault(test, {test})
    if parent >= 0 and parent not in above[test]:
        for earlier in above.values():
            if test in earlier:
                earlier |= above[parent]


def _as_graph(splits: dict[int, Node], labels: list[int]) -> Graph:
    refs = [~label for label in labels]
    nodes: list[Node] = []
    for position in sorted(splits, reverse=True):
        test, low, high = splits[position]
        refs[position] = len(nodes)
        nodes.append((test, refs[low], refs[high]))
    return Graph(tuple(nodes), refs[0])
