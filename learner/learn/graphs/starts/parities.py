"""Interactions that no single test reveals: exclusive-ors, and the chains that they may head.

A chain runs over two words of bits, as in a comparator or an adder, whatever the columns' order.
A link is a pair of tests that decides the label where they differ, or where they agree, and else
leaves it to the next link. An adder's sum is a chain, turned over by the exclusive-or of a head.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from learner.budget import Budget
from learner.graph import NO, YES, Builder
from learner.learn.graphs.objective import Classifier, Objective
from learner.learn.graphs.starts.layers import layered
from learner.learn.graphs.starts.tallies import climb, tally
from learner.objective.length import LN2, count_bits, log2_factorial
from learner.sample import Sample
from learner.sample.kernel import cross, entropy_bits, split_bits
from learner.settings import settings

MAX_VOTERS = 256
EIGENVALUE_MARGIN = 0.5
MAX_HEAD = 4  # the most tests in a shared parity
HEAD_WORDS = 64  # the rows on which it is looked for
MAX_SIZES = 4, 8  # of a scanned set, and while little is explained; `congruence` finds larger ones


def exclusive_ors(objective: Objective, budget: Budget) -> Iterator[Classifier]:
    """The best exclusive-or, as a tally, its first terms, and the top of a graph or a chain."""
    for tests in scan(objective, budget.share(1 if objective.is_blind else 0.2))[:1]:
        for head in combinations(tests, len(tests) - 1):  # the other test would begin the chain
            yield from chain(objective, budget, head)
        points = np.zeros(objective.sample.test_count, int)
        points[list(tests)] = 1
        yield Classifier.of(layered(objective, budget, tests))
        first = tally(objective, points)
        odd = np.arange(len(tests) + 1) % 2
        labels = (first.counts @ np.column_stack([1 - odd, odd])).argmax(0)
        yield first._replace(reading=(labels, None, 2)).classifier()  # even if it changes no label
        yield climb(objective, points, budget.share(0.3)).classifier()


def scan(objective: Objective, budget: Budget) -> list[tuple[int, ...]]:
    """Sets of tests whose exclusive-or tells more than any one test, best first."""
    sample, share = objective.sample, objective.blind_share
    tests = np.flatnonzero(sample.halving)
    inside = sample.word_classes == sample.class_totals.argmax()
    found: list[tuple[int, ...]] = []
    for size in range(2, min(sample.column_count, MAX_SIZES[bool(objective.is_blind)]) + 1):
        subsets = math.comb(len(tests), size) or math.inf
        left = budget.share(share if size in (3, 4) else math.sqrt(share)).left
        words = int(min(settings.scan_words, left / subsets - 2)) // 2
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


def shared_parity(sample: Sample, budget: Budget) -> tuple[int, ...]:
    """The tests whose exclusive-or with the label is best told by single tests, if any stand out.

    If the label is a parity of these tests with something else, many Walsh coefficients share
    them. Together those can be evidence where no single one is.
    """
    tests = np.flatnonzero(sample.halving)
    sample = sample.take(tests).thinned(HEAD_WORDS)
    ones, most = sample.labels[1], settings.evidence_bits
    name_bits = math.log2(max(len(tests), 24) / 3)  # of a coefficient, as one of several
    best: tuple[int, ...] = ()
    for size in range(1, MAX_HEAD + 1):
        count = math.comb(len(tests), size)
        if not 0 < count * len(tests) * (sample.word_count + 10) < budget.left:
            break
        heads = np.array([*combinations(range(len(tests)), size)])
        rests = np.bitwise_xor.reduce(sample.vectors[heads], axis=1) ^ ones
        sizes, passing = sample.counts(rests)[:, None], sample.counts(sample.vectors)
        expected = sizes * passing / sample.total
        variances = expected * (1 - sizes / sample.total) * (1 - passing / sample.total)
        squares = (sample.cross(rests, sample.vectors) - expected) ** 2 / (variances + 1e-9)
        squares[np.arange(count)[:, None], heads] = 0
        bits = np.maximum(squares / (2 * LN2) - name_bits, 0).sum(1)
        bits -= math.log2(count * len(tests))
        if bits.max() > most:
            best, most = tuple(tests[heads[bits.argmax()]].tolist()), bits.max()
    return best


def multiplied_votes(sample: Sample) -> list[np.ndarray]:
    """The rows that win each of two votes whose exclusive-or tells the label, if that stands out.

    The Walsh coefficients of the pairs of tests then form a matrix a b' + b a', whose extreme
    eigenvectors are a + b and a - b. Noise alone has eigenvalues up to twice the root of its size.
    """
    signs = 2.0 * sample.unpacked(np.flatnonzero(sample.halving)[:MAX_VOTERS]) - 1
    signs -= signs.mean(1, keepdims=True)
    labels = sample.row_weights * (sample.row_classes - sample.class_totals[1] / sample.total)
    pairs = (signs * labels) @ signs.T / np.linalg.norm(labels)
    np.fill_diagonal(pairs, 0)
    values, vectors = np.linalg.eigh(pairs.round(9))
    if min(-values[0], values[-1]) < 2 * math.sqrt(len(signs)) + EIGENVALUE_MARGIN:
        return []
    points = vectors[:, -1] + np.outer([1, -1], vectors[:, 0])
    return list(sample.packed((points @ signs).round(9) > 0))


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
    bits = split_bits(totals, sample.class_counts(vectors)) + settings.evidence_bits
    bits += [sum(names[test] for test in s) - log2_factorial(len(s)) for s in sets]
    order = np.argsort(bits, kind="stable").tolist()
    return [sets[i] for i in order if bits[i] < min(alone[test] for test in sets[i])]


SCAN_SHARE = 8  # one scan for a link may take this fraction of the budget


class Link(NamedTuple):
    """If `first` holds and `second` has the outcome `other`, the label is `label`; in the opposite
    case it is the opposite."""

    first: int
    second: int
    other: bool
    label: bool


def chain(objective: Objective, budget: Budget, head: Sequence[int] = ()) -> Iterator[Classifier]:
    """Take the surest link of the rows still open, for as long as one pays for its name.

    Only the scan that fails is charged to the budget, so a chain that keeps gaining goes on.
    """
    sample, links = objective.sample, list[Link]()
    if sample.class_count != 2:
        return
    ones = sample.labels[1] ^ np.bitwise_xor.reduce(sample.vectors[list(head)])
    rows, is_free = sample.rows, sample.halving.copy()
    is_free[list(head)] = False
    most = math.isqrt(int(min(budget.work, 1e12) / SCAN_SHARE / sample.word_count))
    while not budget.late and (link := _surest(sample, rows, ones, np.flatnonzero(is_free), most)):
        links.append(link)
        is_free[[link.first, link.second]] = False
        differ = sample.vectors[link.first] ^ sample.vectors[link.second]
        rows = rows & (differ if link.other else ~differ)
    if len(links) > 2:  # the search finds a shorter chain by itself
        last = bool(2 * sample.counts(rows & ones) > sample.counts(rows))
        yield _classifier(objective, head, links, last)


def _surest(
    sample: Sample, rows: np.ndarray, ones: np.ndarray, tests: np.ndarray, most: int
) -> Link | None:
    """The link with the least share of errors, among the `most` tests that lean most to a label.

    With tests and labels as signs, a link's right rows less its wrong ones are half the sum or the
    difference of its tests' leanings. So only the number of its rows takes a count of pairs.
    """
    holding = sample.vectors[tests] & rows
    total, positive = sample.counts(rows), sample.counts(rows & ones)
    passing = sample.counts(holding)
    leaning = 4 * sample.counts(holding & ones) - 2 * passing - 2 * positive + total
    kept = np.argsort(-abs(leaning), kind="stable")[:most]
    if len(kept) < 2:
        return None
    tests, passing, leaning = tests[kept], passing[kept], leaning[kept]
    both = sample.cross(holding[kept], holding[kept])
    first, second = np.triu_indices(len(tests), 1)
    a, b, both = passing[first], passing[second], both[first, second]
    cells = np.array([[a - both, both], [b - both, total - a - b + both]])  # (case, other, pair)
    margin = np.array([leaning[first] - leaning[second], leaning[first] + leaning[second]]) / 2
    decided = cells.sum(0)
    wrong = (decided - abs(margin)).clip(0) / 2
    share = (wrong + 1) / (decided + 2)
    names = sample.test_bits[tests[first]] + sample.test_bits[tests[second]]
    saved = entropy_bits(cells) - entropy_bits(np.array([wrong, decided - wrong]))
    share[saved < names + settings.evidence_bits] = 1
    other, pair = divmod(int(share.argmin()), len(first))
    if share[other, pair] > settings.link_error_share:
        return None
    label = bool(margin[other, pair] > 0)
    return Link(int(tests[first[pair]]), int(tests[second[pair]]), bool(other), label)


def _classifier(
    objective: Objective, head: Sequence[int], links: list[Link], last: bool
) -> Classifier:
    build = Builder()

    def linked(is_turned: bool) -> int:
        ends = (YES, NO) if is_turned else (NO, YES)
        onward = ends[last]
        for first, second, other, label in reversed(links):
            low, high = (ends[not label], onward), (onward, ends[label])
            step = 1 if other else -1
            onward = build.node(first, *(build.node(second, *side[::step]) for side in (low, high)))
        return onward

    even, odd = linked(False), linked(True)
    for test in head:
        even, odd = build.node(test, even, odd), build.node(test, odd, even)
    asked = [*head, *(test for link in links for test in link[:2])]
    bits = count_bits(len(head)) + count_bits(len(links)) + len(links) + 1
    return Classifier.of(
        build.graph(even), bits=bits + sum(objective.names.bits[test] for test in asked)
    )
