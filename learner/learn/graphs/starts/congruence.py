"""Counters and wide parities: a sum of tests that is constant on one class, modulo a prime.

This is decoding by information sets (Prange, 1962; Lee and Brickell, 1988). A few rows of the class
are solved for exactly. The sum is found if at most two of them are noisy, and else they are
exchanged for others.
"""

from collections.abc import Iterator

import numpy as np

from learner.budget import Budget
from learner.learn.graphs.objective import Classifier, Objective
from learner.learn.graphs.starts.tallies import cheapest, climb, tally
from learner.sample import Sample

PRIMES = {2: 0.4, 3: 0.3, 5: 0.15, 7: 0.15}  # each with its share of the work
CHECK_ROWS = 128  # of the class, beyond those solved for, and again of the other classes
SIGMAS = 7.0  # by which a sum must stand out on them


def congruence(objective: Objective, budget: Budget) -> Iterator[Classifier]:
    sample = objective.sample
    tests = _unknowns(sample)
    if (
        sample.class_count > max(PRIMES)
        or len(tests) ** 2 * (len(tests) + CHECK_ROWS) > budget.left
    ):
        return
    bits = np.vstack([sample.unpacked(tests), np.ones((1, sample.row_count), np.uint8)])
    order = np.argsort(_doubt(sample), kind="stable")
    # Of two classes, the rarer is the one that can be a single remainder.
    is_own = sample.row_classes[order] == np.argsort(sample.class_totals, kind="stable")[-2:][0]
    own, others = order[is_own][: len(tests) + CHECK_ROWS], order[~is_own][:CHECK_ROWS]
    budget = budget.share(objective.blind_share / 3 if objective.is_blind else 0.1)
    for prime, share in PRIMES.items():
        found = _decode(bits[:, own], bits[:, others], prime, budget.share(share))
        if found is not None:
            points = np.zeros(sample.test_count, int)
            points[tests] = found[:-1]
            points, middle = _one_test_a_column(sample, points, prime), (prime - 1) // 2
            multiples = [(k * points + middle) % prime - middle for k in range(1, prime)]
            best = cheapest(tally(objective, multiple) for multiple in multiples)
            classifier = climb(objective, best.points, budget.share(0.3)).classifier()
            yield classifier
            if not objective.errors(classifier):
                return


def _unknowns(sample: Sample) -> np.ndarray:
    """Each column's evenest threshold, or its cheapest tests, whose sums give all of its sets."""
    starts, names = sample.column_starts, sample.test_bits
    least = np.minimum.reduceat(names, starts).repeat(sample.column_sizes[starts])
    return np.flatnonzero(np.where(sample.is_threshold, sample.halving, names <= least))


def _doubt(sample: Sample) -> np.ndarray:
    """For each row, about how many of the evenest thresholds put it on the wrong side.

    The true cut is taken to lie within a tenth of the rows of the middle, give or take.
    """
    near = np.flatnonzero(sample.is_threshold & (abs(sample.shares - 0.5) < 0.3))
    evenest = sample.first_of_each_column(abs(sample.shares - 0.5))
    middles = evenest.repeat(sample.column_sizes[evenest])[near]
    likely = np.exp(-50 * (sample.shares[near] - 0.5) ** 2).astype(np.float32)
    return likely @ (sample.unpacked(near) ^ sample.unpacked(middles))


def _decode(own: np.ndarray, others: np.ndarray, prime: int, budget: Budget) -> np.ndarray | None:
    """Factors for the unknowns, whose sum is 0 on most of `own` and on few of `others`."""
    size, count, rng = len(own), own.shape[1], np.random.default_rng(0)
    # Each line is a sum of unknowns: its value on each row, and then its factors.
    lines = np.hstack([own, others, np.eye(size, dtype=np.uint8)])
    width = count + others.shape[1]

    def pivot(line: int, row: int) -> None:
        """Clear a row in all lines but one."""
        kept = lines[line] * pow(int(lines[line, row]), -1, prime) % prime
        if prime == 2:
            lines[lines[:, row] == 1] ^= kept
        else:
            multiples = np.arange(prime, 0, -1, dtype=np.uint8)[:, None] * kept % prime
            np.add(lines, multiples[lines[:, row]], out=lines)
            np.minimum(lines, lines - prime, out=lines)
        lines[line] = kept
        budget.spend(1.5e4 + lines.size / 4)

    pivots = np.full(size, count)
    for line in range(size):
        if len(rows := np.flatnonzero(lines[line, :count])):
            pivots[line] = rows[0]
            pivot(line, rows[0])
    while others.size and not budget.spent:
        signs = np.zeros(width + 1, np.float32)
        signs[:count] = 1
        signs[pivots] = 0
        if (checked := signs.sum()) < CHECK_ROWS / 8:
            return None
        signs[:count] /= checked
        signs[count:] = -1 / others.shape[1]
        # margins[k, i, j]: by how much more often on `own` line i equals k times line j.
        values = lines[:, :width] == np.arange(prime, dtype=np.uint8)[:, None, None]
        left = np.hstack(values * signs[:width])
        times = np.arange(prime)[:, None] * np.arange(prime) % prime
        margins = [np.broadcast_to(left[:, :width].sum(1)[:, None], (size, size))]
        for k in range(1, prime):
            margins.append(left @ np.hstack(values[np.argsort(times[k])]).T.astype(np.float32))
        budget.spend(1e5 + prime**2 * size * width * (1 + size / 100))
        k, i, j = map(int, np.unravel_index(np.argmax(margins), (prime, size, size)))
        chance = (prime - 1) / prime**2 * (1 / checked + 1 / others.shape[1])
        if margins[k][i, j] > SIGMAS * np.sqrt(chance):
            return (lines[i, width:].astype(int) - k * lines[j, width:]) % prime
        for line in rng.permutation(size)[: 1 + size // 4].tolist():
            if len(rows := np.flatnonzero(lines[line, :count])):
                pivots[line] = rows[rng.integers(len(rows))]
                pivot(line, pivots[line])
    return None


def _one_test_a_column(sample: Sample, points: np.ndarray, prime: int) -> np.ndarray:
    """The same sum but for a constant, with a set in the place of its categories."""
    for start in sample.column_starts[np.add.reduceat(points > 0, sample.column_starts) > 0]:
        tests = np.arange(start, start + sample.column_sizes[start])
        holds = sample.unpacked(tests).astype(int)
        rests = (points[tests] @ holds - np.arange(prime)[:, None, None] * holds) % prime
        for factor, test in np.argwhere(np.ptp(rests, axis=2) == 0)[:1]:
            points[tests] = factor * (tests == tests[test])
    return points
