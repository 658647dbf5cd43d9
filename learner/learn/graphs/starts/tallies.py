"""Tallies: the label as a function of a sum of small whole points, one for each test that holds.

They cover votes, counters and parities. Their ordered graphs are wide but their names short.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from learner.budget import Budget
from learner.learn.graphs.objective import Classifier, Objective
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

    def classifier(self) -> Classifier:
        """The weightiest test comes first."""
        tests = np.argsort(-abs(self.points), kind="stable")[: np.count_nonzero(self.points)]
        pairs = zip(tests.tolist(), self.points[tests].tolist(), strict=True)
        card = card_of([Line(((test, points > 0),), (abs(points),)) for test, points in pairs])
        labels, cuts, period = self.reading
        return Classifier(card, "card", None, tuple(labels.tolist()), cuts, period)


def tally(objective: Objective, points: np.ndarray) -> Tally:
    """The best reading of one total: by a threshold, by bands, or by its remainder."""
    sample, tests = objective.sample, np.flatnonzero(points)
    own, classes = points[tests], sample.class_count
    totals, span = (
        sample.sums(sample.vectors[tests], own) - own[own < 0].sum(),
        int(abs(own).sum()) + 1,
    )
    counts = np.bincount(sample.row_classes * span + totals, sample.row_weights, classes * span)
    counts = counts.reshape(-1, span)
    name = math.inf
    if len(tests) <= objective.max_nodes:
        name = points_bits(tests.tolist(), own.tolist(), objective.names)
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


def count(objective: Objective, budget: Budget) -> Iterator[Classifier]:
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
        yield cheapest(climb(objective, t.points, budget.share(0.5)) for t in tallies).classifier()


MAX_TERMS = 40
RIDGE = 0.05  # keeps the coefficients finite when the classes can be separated
SCALES = (1, 1.49, 2, 3, 4, 6, 8, 11, 16, 24)  # points for the weightiest test


def regressions(objective: Objective, budget: Budget) -> Iterator[np.ndarray]:
    """Coefficients by test for class 1, each with one more test, for as long as that test pays."""
    sample = objective.sample
    X = sample.unpacked(np.arange(sample.test_count)).astype(np.float32)
    y, weights = sample.row_classes == 1, sample.row_weights
    chosen: list[int] = []
    design = np.ones((1, len(y)))
    beta = np.array([math.log(sample.class_totals[1] / sample.class_totals[0])])
    while not budget.spent:
        budget.spend(3e5 + X.size * (1 + len(beta) / 16) + 100 * len(y))
        for _ in range(3):  # Newton's method
            p = 1 / (1 + np.exp(-np.clip(beta @ design, -30, 30)))
            curved = design * (weights * p * (1 - p))
            inverse = np.linalg.inv(curved @ design.T + RIDGE * np.eye(len(beta)))
            beta = beta + inverse @ (design @ (weights * (y - p)) - RIDGE * beta)
        if chosen:
            coefficients = np.zeros(sample.test_count)
            coefficients[chosen] = beta[1:]
            yield coefficients
        # Rao's score test, in bits, for every test at once.
        products = X @ np.vstack([weights * (y - p), curved]).T.astype(np.float32)
        shared = products[:, 1:]
        spread = shared[:, 0] - ((shared @ inverse) * shared).sum(1)
        gains = products[:, 0] ** 2 / (np.maximum(spread, 0) + 0.5) / (2 * math.log(2))
        gains -= objective.growth_price * sample.test_bits
        gains[chosen] = -np.inf
        if gains.max() <= 0 or len(chosen) >= min(MAX_TERMS, objective.max_nodes):
            return
        chosen.append(int(gains.argmax()))
        design, beta = np.vstack([design, X[chosen[-1]]]), np.append(beta, 0)


def votes(objective: Objective, budget: Budget) -> Iterator[Classifier]:
    """The best rounding of a regression, polished."""
    sample = objective.sample
    if sample.class_count != 2 or not sample.class_totals.all():
        return
    path = list(regressions(objective, budget.share(1)))[2:]
    tried: dict[bytes, Tally] = {}
    # The last regression is rounded at every scale, and some shorter ones at the coarse scales.
    for coefficients in path[::-1][:1] + path[-2::-1][:: max(1, len(path) // 6)]:
        for scale in SCALES if not tried else SCALES[:4]:
            points = np.round(coefficients * scale / abs(coefficients).max()).astype(int)
            if (
                points.tobytes() not in tried
                and np.count_nonzero(points) * abs(points).sum() < MAX_STATES
            ):
                tried[points.tobytes()] = tally(objective, points)
    if tried:
        yield climb(objective, cheapest(tried.values()).points, budget).classifier()
