"""The level-merging start, for samples that cover a fair share of all possible rows.

The sample is a truth table with holes: +1 and -1 for the two classes, and 0 for don't-care. An
order is chosen under which the table's parts look alike, and then alike parts are merged.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from learner.budget import Budget
from learner.graph import Builder, Graph
from learner.learn.graphs.objective import Classifier, Objective
from learner.sample import Sample
from learner.settings import settings

MAX_TESTS = 20
MIN_RECTANGLES = 50  # expected fours of rows that pair two prefixes with two suffixes
MAX_NODES = 1600


class _Attempt(NamedTuple):
    cost: float
    order: list[int]
    conflict: float
    graph: Graph


class _Table:
    def __init__(self, sample: Sample, budget: Budget) -> None:
        self.size, self.budget = sample.test_count, budget
        bits = sample.unpacked(np.arange(self.size)).astype(np.float32)
        cells = (2.0 ** np.arange(self.size) @ bits).astype(int)
        votes = np.bincount(cells, sample.row_weights * (2 * sample.row_classes - 1))
        known = np.flatnonzero(votes)
        self.signs = np.sign(votes[known]).astype(np.float32)
        self.bits = (known >> np.arange(self.size)[:, None] & 1).astype(np.float32)
        self.ranks: dict[frozenset[int], float] = {}

    def laid_out(self, order: list[int]) -> np.ndarray:
        """The truth table, with the first test of `order` as the highest bit of the index."""
        places = np.empty(self.size, np.float32)
        places[order] = 2.0 ** np.arange(self.size)[::-1]
        table = np.zeros(1 << self.size, np.float32)
        table[(places @ self.bits).astype(int)] = self.signs
        return table

    def rank(self, above: frozenset[int]) -> float:
        """About how many nodes a graph needs below these tests.

        It is the reciprocal of the mean squared correlation between the parts of the table.
        """
        if above not in self.ranks:
            sides = sorted([above, frozenset(range(self.size)) - above], key=len)
            parts = self.laid_out([*sorted(sides[0]), *sorted(sides[1])])
            parts = parts.reshape(1 << len(sides[0]), -1)
            self.budget.spend(1e5 + parts.size * (2 + len(parts) / 60))
            gram = (parts @ parts.T).astype(float)
            filled = abs(parts).sum(0, dtype=float)
            products = (gram**2).sum() - (gram.diagonal() ** 2).sum() - filled @ (filled - 1)
            share = len(self.signs) / parts.size
            trivial = 1 / parts.shape[0] + 1 / parts.shape[1] - 1 / parts.size
            self.ranks[above] = 1 / (trivial + max(products / share**4 / parts.size**2, 0))
        return self.ranks[above]

    def narrow_order(self) -> list[int]:
        """Move each test to the place where the ranks sum to least, until none moves.

        Tests that belong together cannot move apart, so pairs of neighbours are moved as well.
        """

        def width(order: list[int]) -> float:
            return sum(self.rank(frozenset(order[:cut])) for cut in range(1, self.size))

        order, last = list(range(self.size)), None
        while order != last:
            last = order
            for length, test in itertools.product((1, 2), last):
                if self.budget.spent:
                    return order
                order = min([order, *_moved(order, test, self.size, length)], key=width)
        return order

    def merged(self, order: list[int], conflict: float, limit: float) -> Graph | None:
        """Split every part on each test in turn, then merge the halves that hardly conflict."""
        parts = self.laid_out(order)[None]
        links, total = [], 0
        for _ in order:
            total += len(parts)
            if total > limit or self.budget.late:
                return None
            self.budget.spend(2e4 * len(parts) + parts.size * (4 + len(parts) / 8))
            parts, groups = _merge_alike(parts.reshape(2 * len(parts), -1), conflict)
            links.append(groups)
        refs = [~int(vote > 0) for vote in parts[:, 0]]
        build = Builder()
        for test, groups in zip(order[::-1], links[::-1], strict=True):
            children = [refs[group] for group in groups]
            pairs = zip(children[::2], children[1::2], strict=True)
            refs = [build.node(test, a, b) for a, b in pairs]
        return build.graph(refs[0])


def _moved(order: list[int], test: int, distance: int, length: int = 1) -> Iterator[list[int]]:
    """The other orders in which a run of tests from `test` on has moved up to `distance` places."""
    now = order.index(test)
    run, others = order[now : now + length], order[:now] + order[now + length :]
    for place in range(max(0, now - distance), min(len(others), now + distance) + 1):
        if place != now:
            yield others[:place] + run + others[place:]


def _merge_alike(parts: np.ndarray, conflict: float) -> tuple[np.ndarray, list[int]]:
    """Fullest first, each part joins the group that agrees best, or founds one."""
    signs = np.sign(parts)
    # The dot product of a probe with a group's marks is agreements - conflict * conflicts.
    probes = np.hstack([signs * (conflict + 1), abs(signs) * (1 - conflict)])
    sums, marks = np.zeros_like(parts), np.zeros_like(probes)
    groups, count, width = [0] * len(parts), 0, parts.shape[1]
    for part in np.argsort(-abs(parts).sum(1), kind="stable").tolist():
        fits = marks[: count or 1] @ probes[part]
        group = int(fits.argmax())
        if not count or fits[group] < 0:
            group, count = count, count + 1
        groups[part] = group
        sums[group] += parts[part]
        np.abs(np.sign(sums[group], out=marks[group, :width]), out=marks[group, width:])
    return sums[:count], groups


def level_merging(
    objective: Objective, budget: Budget, tests: Sequence[int] | None = None
) -> Iterator[Classifier]:
    """A graph on the given tests or the yes/no columns, if the rows fill enough of their table."""
    if tests is None:  # with no leader to narrow the tests down, the order takes more work to find
        tests, budget = np.flatnonzero(objective.sample.column_sizes == 1).tolist(), budget.share(3)
    size = len(tests)
    if objective.sample.class_count != 2 or not 2 < size <= MAX_TESTS:
        return
    own = objective.on(tests)
    sample, table = own.sample, _Table(own.sample, budget)
    if len(table.signs) ** 4 / 4 ** (size + 1) < MIN_RECTANGLES:
        return

    def attempt(order: list[int], conflict: float, limit: float = 2 * MAX_NODES) -> _Attempt:
        graph = table.merged(order, conflict, limit)
        if graph is None:
            return _Attempt(math.inf, order, conflict, Graph((), ~0))
        classifier = Classifier.of(graph)
        budget.spend(2e4 + len(graph.nodes) * (3000 + 2 * sample.word_count))
        return _Attempt(
            own.cost(own.bits(classifier), own.errors(classifier)), order, conflict, graph
        )

    order = table.narrow_order()
    best = min(
        attempt(way, conflict)
        for way in (order, order[::-1])
        for conflict in settings.conflict_weights
    )
    last = None
    while best is not last and best.graph.nodes:
        last = best
        for test in last.order:
            for trial in _moved(best.order, test, 2):
                if not budget.spent:
                    best = min(
                        best, attempt(trial, best.conflict, 2 * len(best.graph.nodes) + size)
                    )
    if len(best.graph.nodes) <= MAX_NODES:
        yield Classifier.of(best.graph).renumbered(tests)
