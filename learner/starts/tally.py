"""Tallies: the label as a function of a sum of small whole points, one for each test that holds.

They cover votes, score cards, counters and parities. Their graphs are wide but their names short.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from learner.budget import Budget
from learner.graph import Graph, Node
from learner.objective.length import count_bits, exception_bits, log2_choose
from learner.sample import Sample
from learner.sample.kernel import entropy_bits
from learner.starts.start import Seed

NAME_SHARE = 0.75  # the weight of a tally's own bits against its errors'
MAX_PERIOD = 8
MAX_STATES = 20_000  # tests times sums


class Tally(NamedTuple):
    cost: float
    bits: float
    tests: np.ndarray
    points: np.ndarray
    labels: np.ndarray  # by sum, from the lowest possible one up

    def seed(self) -> Seed:
        """A node for each test and each sum so far, the weightiest test first."""
        refs = (~self.labels).tolist()
        made: dict[Node, int] = {}
        for i in np.argsort(abs(self.points), kind="stable").tolist():
            test, points = int(self.tests[i]), int(self.points[i])
            less, more = refs[: -abs(points)], refs[abs(points) :]
            pairs = zip(less, more, strict=True) if points > 0 else zip(more, less, strict=True)
            refs = [a if a == b else made.setdefault((test, a, b), len(made)) for a, b in pairs]
        return Seed(Graph(tuple(made), refs[0]), self.bits)


def _sum_counts(
    sample: Sample, tests: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's sum above the lowest possible, and the class counts by sum."""
    lowest = points[points < 0].sum()
    sums = (points.astype(np.float32) @ sample.unpacked(tests)).astype(int) - lowest
    span = int(abs(points).sum()) + 1
    cells = sample.row_classes * span + sums
    counts = np.bincount(cells, sample.row_weights, sample.class_count * span)
    return sums, counts.reshape(-1, span)


def tally(sample: Sample, weights: np.ndarray) -> Tally:
    """The best reading of one sum: by a threshold, by its remainder, or by a table of sums."""
    tests = np.flatnonzero(weights)
    points = weights[tests]
    counts = _sum_counts(sample, tests, points)[1]
    name = _points_bits(sample, tests, points)
    found = []
    for labels, table_bits in _readings(counts):
        errors = sample.total - counts[labels, np.arange(len(labels))].sum()
        bits = name + table_bits
        cost = NAME_SHARE * bits + exception_bits(sample.total, max(errors, 0), sample.class_count)
        found.append(Tally(cost, bits, tests, points, labels))
    return min(found, key=lambda reading: reading.cost)


def _points_bits(sample: Sample, tests: np.ndarray, points: np.ndarray) -> float:
    """Which tests, in no order; the largest size of a point; each one's size and sign."""
    size, columns = len(tests), sample.column_count
    largest = int(abs(points).max(initial=1))
    names = sample.test_bits[tests].sum() - math.log2(math.factorial(size))
    if len(set(sample.test_columns[tests].tolist())) == size:
        names = (
            sample.test_bits[tests].sum() - size * math.log2(columns) + log2_choose(columns, size)
        )
    signs = math.log2(size + 1) + log2_choose(size, int((points < 0).sum()))
    return count_bits(size) + names + count_bits(largest - 1) + size * math.log2(largest) + signs


def _readings(counts: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    """Labels by sum, and the bits that state them."""
    classes, span = counts.shape
    sums, label_bits = np.arange(span), math.log2(classes)
    below = counts.cumsum(1)
    above = below[:, -1:] - below
    right = below.max(0) + above.max(0)
    ties = np.flatnonzero(right == right.max())
    cut = ties[len(ties) // 2]
    labels = np.where(sums <= cut, below[:, cut].argmax(), above[:, cut].argmax())
    yield labels, 2 + math.log2(span) + 2 * label_bits
    seen = np.flatnonzero(counts.any(0))
    labels = counts.argmax(0)[seen[abs(sums[:, None] - seen).argmin(1)]]
    changes = int(np.count_nonzero(np.diff(labels)))
    run_bits = label_bits + changes * math.log2(classes - 1)
    yield labels, 2 + math.log2(span) + log2_choose(span - 1, changes) + run_bits
    if changes > 1:
        for period in range(2, min(MAX_PERIOD, span - 1) + 1):
            folded = counts @ (sums[:, None] % period == np.arange(period))
            yield folded.argmax(0)[sums % period], 2 + math.log2(MAX_PERIOD) + period * label_bits


def climb(sample: Sample, weights: np.ndarray, budget: Budget) -> Tally:
    """Change one test's points by one, again and again, while the sum then tells more."""
    weights, best, last = weights.copy(), tally(sample, weights), math.inf
    while weights.any() and not budget.spent:
        tests = np.flatnonzero(weights)
        sums, counts = _sum_counts(sample, tests, weights[tests])
        by_sum = sample.packed(sums == np.arange(counts.shape[1])[:, None])
        passing = sample.class_cross(by_sum, sample.vectors)
        budget.spend(
            6e5 + passing[0].size * (sample.word_count + 40) + 4 * len(sums) * sum(counts.shape)
        )
        failing = np.maximum(counts[..., None] - passing, 0)  # rounding, with huge weights
        # By class, new sum, a point more or fewer, and test: the counts after that change.
        moved = np.zeros((len(counts), counts.shape[1] + 1, 2, sample.test_count))
        moved[:, :-1, 0], moved[:, :-1, 1] = failing, passing
        moved[:, 1:, 0] += passing
        moved[:, 1:, 1] += failing
        changed = weights + np.array([[1], [-1]])
        names = NAME_SHARE * np.maximum(sample.test_bits - math.log2(len(tests)), 1)
        named = names[tests].sum() + names * ((changed != 0).astype(int) - (weights != 0))
        bits = (entropy_bits(moved) + 0.5 * np.log2(1 + moved.sum(0))).sum(0) + named
        step, test = np.unravel_index(bits.argmin(), bits.shape)
        if bits[step, test] >= last - 1e-6 or len(tests) * counts.shape[1] > MAX_STATES:
            break
        weights[test], last = changed[step, test], bits[step, test]
        best = min(best, tally(sample, weights), key=lambda found: found.cost)
    return best
