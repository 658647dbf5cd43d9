"""The layered start: one test a level for the whole frontier, whose like nodes then merge."""

from collections.abc import Iterator, Sequence

import numpy as np

from learner.budget import Budget
from learner.graph import Builder, Graph, Node
from learner.learn.graphs.objective import Classifier, Objective
from learner.sample.kernel import entropy_bits, split_bits
from learner.settings import settings

SPLIT_BITS = 1.0  # the least that a node adds to the code
MAX_NODES = 600


class _Frontier:
    """The open nodes: their positions, rows, and class counts in all and by test."""

    def __init__(self, objective: Objective, budget: Budget) -> None:
        self.sample = sample = objective.sample
        self.budget, self.prices = budget, objective.growth_price * sample.test_bits
        self.positions = np.zeros(1, int)
        self.rows = sample.rows[None].copy()
        self.totals = sample.class_counts(self.rows)
        self.passing = sample.passing[:, None].copy()
        self.gains = self._gains(self.totals, self.passing)
        self.splits: list[tuple[int, Node]] = []  # a position, and the node there
        self.merged: list[tuple[int, int]] = []  # a position, and the one that it joined
        self.used: list[int] = []

    @staticmethod
    def _gains(totals: np.ndarray, passing: np.ndarray) -> np.ndarray:
        return entropy_bits(totals)[:, None] - split_bits(totals, passing)

    def split(self, test: int, chosen: np.ndarray) -> None:
        sample = self.sample
        high = self.rows[chosen] & sample.vectors[test]
        totals, passing = self.passing[:, chosen, test], sample.class_cross(high, sample.vectors)
        self.budget.spend(4e5 + passing[0].size * (sample.word_count + 20 * sample.class_count))
        lows = 1 + 2 * (len(self.splits) + np.arange(len(chosen)))
        for position, low in zip(self.positions[chosen].tolist(), lows.tolist(), strict=True):
            self.splits.append((position, (test, low, low + 1)))
        self.used.append(test)
        self.positions[chosen] = lows
        self.rows[chosen] ^= high
        self.totals[:, chosen] -= totals
        self.passing[:, chosen] -= passing
        self.gains[chosen] = self._gains(self.totals[:, chosen], self.passing[:, chosen])
        self.positions = np.concatenate([self.positions, lows + 1])
        self.rows = np.concatenate([self.rows, high])
        self.totals = np.concatenate([self.totals, totals], axis=1)
        self.passing = np.concatenate([self.passing, passing], axis=1)
        self.gains = np.concatenate([self.gains, self._gains(totals, passing)])
        self.gains[:, self.used] = 0

    def merge(self, tolerance: float) -> None:
        """Join nodes, cheapest pair first, while their next splits barely suffer."""
        ahead = np.unique(np.argsort(-self.gains, axis=1, kind="stable")[:, :2])
        prices = (self.prices[ahead] + SPLIT_BITS).astype(self.gains.dtype)
        prices[[test in self.used for test in ahead.tolist()]] = np.inf
        totals, passing = self.totals, self.passing[:, :, ahead]

        def bits(totals: np.ndarray, passing: np.ndarray) -> np.ndarray:
            return np.minimum(entropy_bits(totals), (split_bits(totals, passing) + prices).min(-1))

        joint = bits(totals[:, :, None] + totals[:, None], passing[:, :, None] + passing[:, None])
        alone = bits(totals, passing)
        loss = joint - alone - alone[:, None]
        self.budget.spend(20 * passing.size * len(loss))
        np.fill_diagonal(loss, np.inf)
        open_, grown = np.ones(len(loss), bool), set()
        while loss.min() < tolerance or open_.sum() > settings.layer_width:
            i, j = sorted(divmod(int(loss.argmin()), len(loss)))
            self.merged.append((int(self.positions[j]), int(self.positions[i])))
            self.rows[i] |= self.rows[j]
            totals[:, i] += totals[:, j]
            passing[:, i] += passing[:, j]
            self.passing[:, i] += self.passing[:, j]
            alone[i], open_[j] = joint[i, j], False
            grown.add(i)
            joint[i] = joint[:, i] = bits(
                totals + totals[:, i, None], passing + passing[:, i, None]
            )
            loss[i] = loss[:, i] = np.where(open_, joint[i] - alone - alone[i], np.inf)
            loss[j] = loss[:, j] = loss[i, i] = np.inf
            self.budget.spend(1e5)
        if grown:
            changed = sorted(grown)
            self.gains[changed] = self._gains(totals[:, changed], self.passing[:, changed])
            self.gains[:, self.used] = 0
            self.positions, self.rows = self.positions[open_], self.rows[open_]
            self.totals, self.passing = totals[:, open_], self.passing[:, open_]
            self.gains = self.gains[open_]

    def graph(self) -> Graph:
        joined = dict(self.merged)
        refs = dict(zip(self.positions.tolist(), (~self.totals.argmax(0)).tolist(), strict=True))

        def ref(position: int) -> int:
            while position in joined:
                position = joined[position]
            return refs[position]

        build = Builder()
        for position, (test, low, high) in reversed(self.splits):
            refs[position] = build.node(test, ref(low), ref(high))
        return build.graph(ref(0))


def layers(objective: Objective, budget: Budget) -> Iterator[Classifier]:
    """For two classes. With more, its graphs are shorter than a tree's but predict worse."""
    if objective.sample.class_count == 2:
        yield Classifier.of(layered(objective, budget))


def wary_layers(objective: Objective, budget: Budget) -> Iterator[Classifier]:
    """A layered graph that keeps more nodes apart, for yes/no columns, where noise is rare."""
    if objective.sample.class_count == 2 and objective.sample.is_binary:
        yield Classifier.of(layered(objective, budget, is_wary=True))


def layered(
    objective: Objective, budget: Budget, opening: Sequence[int] = (), is_wary: bool = False
) -> Graph:
    """Grow an ordered graph from the top. The `opening` tests are asked first, gain or no gain."""
    frontier = _Frontier(objective, budget)
    for test in opening:
        frontier.split(test, np.arange(len(frontier.rows)))
    while len(frontier.splits) < MAX_NODES and not budget.spent:
        if frontier.splits:
            frontier.merge(settings.merge_bits[is_wary])
        surplus = np.maximum(frontier.gains - SPLIT_BITS, 0)
        worth = surplus.sum(0) - frontier.prices
        test = int(worth.argmax())
        if worth[test] <= 0:
            break
        frontier.split(test, np.flatnonzero(surplus[:, test]))
    return frontier.graph()
