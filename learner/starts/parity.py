"""Interactions that no single test reveals: a scan of exclusive-ors."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from learner.budget import Budget
from learner.objective import Objective, Seed, tuning
from learner.objective.length import log2_factorial
from learner.sample import Sample
from learner.sample.kernel import cross, entropy_bits, split_bits
from learner.starts.chains import chain
from learner.starts.layered import layered
from learner.starts.tally import climb, tally

MAX_SIZES = 4, 8  # of a scanned set, and while little is explained; `congruence` finds larger ones


def exclusive_ors(objective: Objective, budget: Budget) -> Iterator[Seed]:
    """The best exclusive-or, as a tally, its first terms, and the top of a graph or a chain."""
    for tests in scan(objective, budget.share(1))[:1]:
        for head in combinations(tests, len(tests) - 1):  # the other test would begin the chain
            yield from chain(objective, budget, head)
        points = np.zeros(objective.sample.test_count, int)
        points[list(tests)] = 1
        yield Seed.of(layered(objective, budget, tests))
        first = tally(objective, points)
        odd = np.arange(len(tests) + 1) % 2
        labels = (first.counts @ np.column_stack([1 - odd, odd])).argmax(0)
        yield first._replace(reading=(labels, None, 2)).seed()  # even if it changes no label
        yield climb(objective, points, budget.share(0.3)).seed()


def scan(objective: Objective, budget: Budget) -> list[tuple[int, ...]]:
    """Sets of tests whose exclusive-or tells more than any one test, best first."""
    sample, share = objective.sample, objective.blind_share
    tests = np.flatnonzero(sample.halving)
    inside = sample.word_classes == sample.class_totals.argmax()
    found: list[tuple[int, ...]] = []
    for size in range(2, min(sample.column_count, MAX_SIZES[bool(objective.is_blind)]) + 1):
        subsets = math.comb(len(tests), size) or math.inf
        left = budget.share(share if size == 3 else math.sqrt(share)).left
        words = int(min(tuning.SCAN_WORDS, left / subsets - 2)) // 2
        if words < 2 or budget.late:
            break
        first, second = np.flatnonzero(inside)[:words], np.flatnonzero(~inside)[:words]
        chosen = np.concatenate([first, second])
        rows = np.bitwise_count(sample.rows[chosen]).astype(np.float32)
        weights = np.where(inside[chosen], rows[len(first) :].sum(), -rows[: len(first)].sum())
        budget.spend(subsets * (len(chosen) + 2) + 5e4 * len(tests))
        budget.spend(500 * math.comb(len(tests), size - size // 2))
        vectors = sample.vectors[tests].take(chosen, axis=1)
        found += [tuple(tests[s].tolist()) for s in _most_skewed(vectors, weights, size)]
    return _significant(sample, found)


def _most_skewed(vectors: np.ndarray, weights: np.ndarray, size: int) -> Iterator[np.ndarray]:
    """Meet in the middle: every set is a first half that ends before its second half begins."""
    count = len(vectors)
    heads, tails = (
        np.array([*combinations(range(count), k)]) for k in ((size + 1) // 2, size // 2)
    )
    heads = heads[np.argsort(heads[:, -1], kind="stable")]
    left, right = (np.bitwise_xor.reduce(vectors[half], axis=1) for half in (heads, tails))
    ends = np.searchsorted(heads[:, -1], np.arange(count + 1)).tolist()
    begins = np.searchsorted(tails[:, 0], np.arange(count + 1)).tolist()
    for a, b, c in zip(ends, ends[1:], begins[1:], strict=False):
        if a < b and c < len(tails):
            skew = abs(cross(left[a:b], right[c:], weights[None], np.bitwise_xor)[0])
            i, j = divmod(int(skew.argmax()), skew.shape[1])
            yield np.concatenate([heads[a + i], tails[c + j]])


def _significant(sample: Sample, sets: list[tuple[int, ...]]) -> list[tuple[int, ...]]:
    sets = [s for s in sets if len(set(sample.test_columns[list(s)].tolist())) == len(s)]
    if not sets:
        return []
    vectors = np.array([np.bitwise_xor.reduce(sample.vectors[list(s)]) for s in sets])
    totals = sample.class_totals
    alone = np.minimum(split_bits(totals, sample.passing), entropy_bits(totals)).tolist()
    names = sample.test_bits.tolist()
    bits = split_bits(totals, sample.class_counts(vectors)) + tuning.PROOF_BITS
    bits += [sum(names[test] for test in s) - log2_factorial(len(s)) for s in sets]
    order = np.argsort(bits, kind="stable").tolist()
    return [sets[i] for i in order if bits[i] < min(alone[test] for test in sets[i])]
