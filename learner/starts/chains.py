"""Chains over two words of bits, as in a comparator or an adder, whatever the columns' order.

A link is a pair of tests that decides the label where they differ, or where they agree, and else
leaves it to the next link. An adder's sum is a chain, turned over by the exclusive-or of a head.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from learner.budget import Budget
from learner.graph import NO, YES, Builder
from learner.objective import Objective, Seed, tuning
from learner.objective.length import count_bits
from learner.sample import Sample
from learner.sample.kernel import entropy_bits

SCAN_SHARE = 8  # one scan for a link may take this fraction of the budget


class Link(NamedTuple):
    """If `first` holds and `second` has the outcome `other`, the label is `label`; in the opposite
    case it is the opposite."""

    first: int
    second: int
    other: bool
    label: bool


def chain(objective: Objective, budget: Budget, head: Sequence[int] = ()) -> Iterator[Seed]:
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
        yield _seed(objective, head, links, last)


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
    share[saved < names + tuning.PROOF_BITS] = 1
    other, pair = divmod(int(share.argmin()), len(first))
    if share[other, pair] > tuning.LINK_ERRORS:
        return None
    label = bool(margin[other, pair] > 0)
    return Link(int(tests[first[pair]]), int(tests[second[pair]]), bool(other), label)


def _seed(objective: Objective, head: Sequence[int], links: list[Link], last: bool) -> Seed:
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
    return Seed.of(build.graph(even), bits=bits + sum(objective.names[test] for test in asked))
