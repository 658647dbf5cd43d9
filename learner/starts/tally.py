"""Tallies: the label as a function of a sum of small whole points, one for each test that holds.

They cover votes, counters and parities. Their ordered graphs are wide but their names short.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from learner.budget import Budget
from learner.objective import Objective, Seed
from learner.objective.length import points_bits, reading_bits
from learner.sample import Sample
from learner.sample.kernel import entropy_bits, split_bits
from learner.written import Line, card_of

MAX_PERIOD = 8
MAX_STATES = 20_000  # tests times totals

Reading = tuple[np.ndarray, tuple[int, ...] | None, int | None]  # labels, cuts and period


class Tally(NamedTuple):
    cost: float
    points: np.ndarray  # for every test; a negative point goes to the rows that fail
    reading: Reading
    totals: np.ndarray  # each row's
    counts: np.ndarray  # (classes, totals)

    def seed(self) -> Seed:
        """The weightiest test comes first."""
        tests = np.argsort(-abs(self.points), kind="stable")[: np.count_nonzero(self.points)]
        pairs = zip(tests.tolist(), self.points[tests].tolist(), strict=True)
        card = card_of([Line(((test, points > 0),), (abs(points),)) for test, points in pairs])
        labels, cuts, period = self.reading
        return Seed(card, "card", None, tuple(labels.tolist()), cuts, period)


def tally(objective: Objective, points: np.ndarray) -> Tally:
    """The best reading of one total: by a threshold, by bands, or by its remainder."""
    sample, tests = objective.sample, np.flatnonzero(points)
    own, classes = points[tests], sample.class_count
    totals, span = sample.sums(tests, own) - own[own < 0].sum(), int(abs(own).sum()) + 1
    counts = np.bincount(sample.row_classes * span + totals, sample.row_weights, classes * span)
    counts = counts.reshape(-1, span)
    name = points_bits(sample, tests, own) if len(tests) <= objective.max_nodes else math.inf
    found = []
    for right, (labels, cuts, period) in _readings(counts):
        bits = name + reading_bits(len(labels), period is not None, span, classes)
        cost = objective.cost(bits, sample.total - right) if bits < math.inf else bits
        found.append(Tally(cost, points, (labels, cuts, period), totals, counts))
    return cheapest(found)


def cheapest(tallies: Iterable[Tally]) -> Tally:
    return min(tallies, key=lambda found: found.cost)


def _readings(counts: np.ndarray) -> Iterator[tuple[float, Reading]]:
    """Each with the weight of the rows that it gets right."""
    totals = np.arange(counts.shape[1])
    below = counts.cumsum(1)
    above = below[:, -1:] - below
    right = below.max(0) + above.max(0)
    ties = np.flatnonzero(right == right.max())
    cut = ties[len(ties) // 2]
    labels = np.where(totals <= cut, below[:, cut].argmax(), above[:, cut].argmax())
    yield right[cut], _bands(labels)
    seen = np.flatnonzero(counts.any(0))
    labels = counts.argmax(0)[seen[abs(totals[:, None] - seen).argmin(1)]]
    bands = _bands(labels)
    if len(bands[0]) > 2:
        if (labels[2:] != labels[:-2]).any():  # or else it reads better as odd and even
            yield counts.max(0).sum(), bands
        for period in range(2, min(MAX_PERIOD, len(totals) - 1) + 1):
            folded = counts @ (totals[:, None] % period == np.arange(period))
            yield folded.max(0).sum(), (folded.argmax(0), None, period)


def _bands(labels: np.ndarray) -> Reading:
    cuts = np.flatnonzero(labels[1:] != labels[:-1])
    return labels[np.append(cuts, -1)], tuple(cuts.tolist()), None


def climb(objective: Objective, points: np.ndarray, budget: Budget) -> Tally:
    """Change one test's points by one, again and again, while the total then tells more."""
    sample, last = objective.sample, math.inf
    best = now = tally(objective, points)
    while len(tests := np.flatnonzero(points)) and not budget.spent:
        counts = now.counts
        by_total = sample.packed(now.totals == np.arange(counts.shape[1])[:, None])
        passing = sample.class_cross(by_total, sample.vectors)
        budget.spend(6e5 + passing[0].size * (sample.word_count + 20 * sample.class_count))
        budget.spend(4 * sample.row_count * counts.shape[1])
        failing = np.maximum(counts[..., None] - passing, 0)  # rounding, with huge weights
        # By class, new total, a point more or fewer, and test: the counts after that change.
        moved = np.zeros((len(counts), counts.shape[1] + 1, 2, sample.test_count), np.float32)
        moved[:, :-1, 0], moved[:, :-1, 1] = failing, passing
        moved[:, 1:, 0] += passing
        moved[:, 1:, 1] += failing
        changed = points + np.array([[1], [-1]])
        added = (changed != 0).astype(int) - (points != 0)
        names = objective.weight * np.maximum(sample.test_bits - math.log2(len(tests)), 1)
        bits = _total_bits(moved) + names * added
        bits[len(tests) + added > max(objective.max_nodes, len(tests) - 1)] = np.inf
        step, test = np.unravel_index(bits.argmin(), bits.shape)
        reached = bits[step, test] + names[tests].sum()
        if reached >= last - 1e-3 or len(tests) * counts.shape[1] > MAX_STATES:
            break
        points, last = points.copy(), reached
        points[test] = changed[step, test]
        now = tally(objective, points)
        best = cheapest([best, now])
    return best


def _total_bits(counts: np.ndarray) -> np.ndarray:
    """The length of the labels if each total has its own risk, from counts by class and total."""
    return (entropy_bits(counts) + (len(counts) - 1) / 2 * np.log2(1 + counts.sum(0))).sum(0)


def leaning(sample: Sample) -> np.ndarray:
    """A point for the most telling test of each column, towards the first class."""
    totals, passing = sample.class_totals, sample.passing
    best = sample.first_of_each_column(split_bits(totals, passing))
    points = np.zeros(sample.test_count, int)
    points[best] = np.where(passing[0] * sample.total > passing.sum(0) * totals[0], 1, -1)[best]
    return points


def count(objective: Objective, budget: Budget) -> Iterator[Seed]:
    """A symmetric function hardly shows in a single test, but it does in a count over all columns.

    The count begins with a point for every yes/no column, or with each column's leaning.
    """
    sample = objective.sample
    beginnings = [(sample.column_sizes == 1).astype(int)]
    beginnings += [leaning(sample)] if sample.class_count == 2 else []
    tallies = [tally(objective, p) for p in beginnings if 1 < np.count_nonzero(p) ** 2 < MAX_STATES]
    flat = _total_bits(sample.class_totals[:, None])
    tallies = [t for t in tallies if _total_bits(t.counts) < flat]
    if tallies:
        yield cheapest(climb(objective, t.points, budget.share(0.5)) for t in tallies).seed()
