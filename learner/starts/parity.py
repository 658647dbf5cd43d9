"""Interactions that no single test reveals: a scan of exclusive-ors, and modular equations."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from learner.budget import Budget
from learner.objective.length import log2_choose
from learner.sample import Sample
from learner.sample.kernel import cross, entropy_bits, split_bits

SCAN_WORDS = 8  # the scan looks at this many words; what it finds is then judged on all
MAX_SIZE = 8
KEPT = 16  # sets of each size that go on to be judged
PRIMES = (2, 3, 5, 7)


def balanced_tests(sample: Sample) -> np.ndarray:
    """The test of each column that comes nearest to halving the rows."""
    return sample.first_of_each_column(abs(sample.counts(sample.vectors) - sample.total / 2))


def scan(sample: Sample, budget: Budget) -> list[tuple[int, ...]]:
    """Sets of tests whose exclusive-or tells more than any one test, best first."""
    tests = balanced_tests(sample)
    inside = sample.word_classes == sample.class_totals.argmax()
    found: list[tuple[int, ...]] = []
    for size in range(2, min(len(tests), MAX_SIZE) + 1):
        subsets = math.comb(len(tests), size)
        words = int(min(SCAN_WORDS, budget.left / subsets - 2)) // 2
        if words < 2 or budget.late:
            break
        first, second = np.flatnonzero(inside)[:words], np.flatnonzero(~inside)[:words]
        chosen = np.concatenate([first, second])
        rows = np.bitwise_count(sample.rows[chosen]).astype(np.float32)
        weights = np.where(inside[chosen], rows[len(first) :].sum(), -rows[: len(first)].sum())
        budget.spend(
            subsets * (len(chosen) + 2)
            + 5e4 * len(tests)
            + 500 * math.comb(len(tests), size - size // 2)
        )
        vectors = sample.vectors[tests].take(chosen, axis=1)
        found += [tuple(tests[s].tolist()) for s in _most_skewed(vectors, weights, size)]
    return _significant(sample, found)


def _most_skewed(vectors: np.ndarray, weights: np.ndarray, size: int) -> list[np.ndarray]:
    """Meet in the middle: every set is a first half that ends before its second half begins."""
    count = len(vectors)
    heads = np.array(list(itertools.combinations(range(count), size - size // 2)))
    tails = np.array(list(itertools.combinations(range(count), size // 2)))
    heads = heads[np.argsort(heads[:, -1], kind="stable")]
    left, right = (np.bitwise_xor.reduce(vectors[half], axis=1) for half in (heads, tails))
    ends = np.searchsorted(heads[:, -1], np.arange(count + 1)).tolist()
    begins = np.searchsorted(tails[:, 0], np.arange(count + 1)).tolist()
    best = []
    for a, b, c in zip(ends, ends[1:], begins[1:], strict=False):
        if a < b and c < len(tails):
            skew = abs(cross(left[a:b], right[c:], weights[None], np.bitwise_xor)[0])
            i, j = np.unravel_index(skew.argmax(), skew.shape)
            best.append((-float(skew[i, j]), a + int(i), c + int(j)))
    return [np.concatenate([heads[i], tails[j]]) for _, i, j in sorted(best)[:KEPT]]


def _significant(sample: Sample, sets: list[tuple[int, ...]]) -> list[tuple[int, ...]]:
    if not sets:
        return []
    vectors = np.array([np.bitwise_xor.reduce(sample.vectors[list(s)]) for s in sets])
    totals = sample.class_totals
    alone = split_bits(totals, sample.class_counts(sample.vectors))
    names = [log2_choose(sample.column_count, len(s)) + 3 for s in sets]
    bars = np.array([min(alone[list(s)].min(), entropy_bits(totals)) for s in sets])
    bits = split_bits(totals, sample.class_counts(vectors)) + names
    return [sets[i] for i in np.argsort(bits, kind="stable").tolist() if bits[i] < bars[i]]


def congruences(sample: Sample, budget: Budget) -> Iterator[tuple[np.ndarray, int]]:
    """Weights for the tests, and a prime modulo which their sum is constant on one class.

    Each trial solves for a few more rows than unknowns, so it succeeds if none of them is noisy.
    """
    tests = np.arange(sample.test_count) if sample.test_count <= 64 else balanced_tests(sample)
    unknowns = len(tests) + 1
    bits = np.vstack([sample.unpacked(tests), np.ones((1, sample.row_count), np.uint8)]).T
    classes = sample.row_classes
    rng = np.random.default_rng(0)
    for trial in itertools.count():
        for label in np.argsort(sample.class_totals, kind="stable")[:2].tolist():
            own, others = bits[classes == label], bits[classes != label][:256]
            for prime in PRIMES if trial % 4 == 0 else PRIMES[:2]:
                budget.spend(unknowns * (2e4 + 2 * unknowns**2))
                if budget.spent:
                    return
                if len(own) < unknowns + 12:
                    continue
                rows = own[rng.choice(len(own), min(len(own), 256 + unknowns), replace=False)]
                basis = _null_space(rows[: unknowns + (8 if trial == 0 else 0)], prime)
                held = (rows[unknowns:] @ basis.T % prime == 0).mean(0)
                margin = held - (others @ basis.T % prime == 0).mean(0)
                if margin.max(initial=0) > 0.4:
                    weights = np.zeros(sample.test_count, int)
                    weights[tests] = basis[margin.argmax(), :-1]
                    yield weights, prime
                    return


def _null_space(matrix: np.ndarray, prime: int) -> np.ndarray:
    """A basis of the vectors that a matrix sends to zero modulo a prime (Gauss and Jordan)."""
    rows = matrix.astype(np.uint8)
    pivots: list[int] = []
    for column in range(rows.shape[1]):
        rank = len(pivots)
        candidates = rows[rank:, column].nonzero()[0]
        if len(candidates):
            source = rank + candidates[0]
            pivot = rows[source] * pow(int(rows[source, column]), -1, prime) % prime
            rows[source] = rows[rank]
            rows += rows[:, column, None] * (prime - pivot)
            rows -= rows // prime * prime
            rows[rank] = pivot
            pivots.append(column)
    free = [column for column in range(rows.shape[1]) if column not in pivots]
    basis = np.eye(rows.shape[1], dtype=int)[free]
    basis[:, pivots] = (prime - rows[: len(pivots), free].T) % prime
    return basis
