"""Votes: sparse logistic regression on the tests, rounded to small whole points."""

import math
from collections.abc import Iterator

import numpy as np

from learner.budget import Budget
from learner.objective import Objective, Seed
from learner.starts.tally import MAX_STATES, Tally, cheapest, climb, tally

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


def votes(objective: Objective, budget: Budget) -> Iterator[Seed]:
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
        yield climb(objective, cheapest(tried.values()).points, budget).seed()
