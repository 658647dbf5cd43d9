"""The default method's starts."""

from collections.abc import Iterator

import numpy as np

from learner.budget import Budget
from learner.sample import Sample
from learner.sample.kernel import split_bits
from learner.starts import parity
from learner.starts.fringe import fulfringe
from learner.starts.layered import layered
from learner.starts.linear import score_cards
from learner.starts.merging import level_merging
from learner.starts.rules import rules
from learner.starts.start import Seed, Start, usual_weight
from learner.starts.tally import climb, tally
from learner.starts.tree import grow

TREE_PRICE = 0.67  # of the graph weight: a tree grows past what the search will keep
TREE_NODES = 400
WARY_MERGE_BITS = 0.5  # a second layered graph keeps more nodes apart
COUNTED_TESTS = 64  # a count of every test is tried up to this many
OPENING_TESTS = 6


def _tree(sample: Sample, budget: Budget) -> Iterator[Seed]:
    price = TREE_PRICE * usual_weight(sample)
    limit = TREE_NODES + sample.class_count
    yield Seed(grow(sample, budget, price=price, ordered=True, max_nodes=limit))


def _layered(sample: Sample, budget: Budget) -> Iterator[Seed]:
    yield Seed(layered(sample, budget))
    if sample.is_logical:
        yield Seed(layered(sample, budget, tolerance=WARY_MERGE_BITS))


def _fringe(sample: Sample, budget: Budget) -> Iterator[Seed]:
    price = TREE_PRICE * usual_weight(sample)
    yield fulfringe(sample, budget, price, negative=int(sample.class_totals.argmax()))


def _count(sample: Sample, budget: Budget) -> Iterator[Seed]:
    """A symmetric function hardly shows in a single test, but it does in a count over all columns.

    The count begins with a point for every test, or for each column's best test in its direction.
    """
    if sample.test_count > COUNTED_TESTS:
        return
    totals, passing = sample.class_totals, sample.class_counts(sample.vectors)
    best = sample.first_of_each_column(split_bits(totals, passing))
    leaning = np.zeros(sample.test_count, int)
    leaning[best] = np.where(passing[0] * sample.total > passing.sum(0) * totals[0], 1, -1)[best]
    tallies = [climb(sample, p, budget.share(0.5)) for p in (np.ones_like(leaning), leaning)]
    yield min(tallies, key=lambda found: found.cost).seed()


def _parity(sample: Sample, budget: Budget) -> Iterator[Seed]:
    """The best exclusive-or, as the first terms of a tally and as the first layers of a graph."""
    for tests in parity.scan(sample, budget.share(1 if sample.is_logical else 0.1))[:1]:
        if len(tests) <= OPENING_TESTS:
            yield Seed(layered(sample, budget, tests))
        points = np.zeros(sample.test_count, int)
        points[list(tests)] = 1
        yield climb(sample, points, budget.share(0.3)).seed()


def _congruence(sample: Sample, budget: Budget) -> Iterator[Seed]:
    if sample.is_logical:
        for points, prime in parity.congruences(sample, budget.share(0.3)):
            middle = (prime - 1) // 2
            multiples = [(k * points + middle) % prime - middle for k in range(1, prime)]
            yield min((tally(sample, m) for m in multiples), key=lambda found: found.cost).seed()


def _level_merging(sample: Sample, budget: Budget) -> Iterator[Seed]:
    """With no leader to narrow the tests down, finding the order takes a few starts' work."""
    return level_merging(sample, budget.share(3))


# A stage runs only if those before it have left something to gain.
STAGES: tuple[dict[str, Start], ...] = (
    {"tree": _tree, "layered": _layered},
    {"count": _count, "congruence": _congruence, "score card": score_cards},
    {"rules": rules, "fringe": _fringe, "parity": _parity},
    {"level merging": _level_merging},
)
