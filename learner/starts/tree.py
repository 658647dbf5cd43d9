"""The tree grower behind ID3, fulfringe and the default's tree start (Quinlan, 1986)."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from learner.budget import Budget
from learner.graph import Graph, Node
from learner.objective import Objective, Seed
from learner.sample import Sample
from learner.sample.kernel import entropy_bits, split_bits
from learner.sample.packed import exit_rows

MAX_COUNTS = 1 << 21  # class counts held at once
MAX_NODES = 400


def tree(objective: Objective, budget: Budget) -> Iterator[Seed]:
    """A tree whose paths keep to one order, grown past what the search will keep."""
    price = objective.growth_price
    yield Seed.of(grow(objective.sample, budget, price=price, ordered=True, max_nodes=MAX_NODES))


def regrown(objective: Objective, budget: Budget, base: Graph) -> Seed:
    """A searched graph with a tree at each exit, at a price that its nodes did not have to meet."""
    sample, price = objective.sample, objective.growth_price / 2
    return Seed.of(grow(sample, budget, price=price, ordered=True, max_nodes=MAX_NODES, base=base))


def grow(
    sample: Sample,
    budget: Budget | None = None,
    *,
    entropy_floor: float = 0.0,
    price: float = 0.0,
    toll: Callable[[np.ndarray], np.ndarray] | None = None,
    max_nodes: float = math.inf,
    ordered: bool = False,
    base: Graph | None = None,
    leanings: np.ndarray | None = None,
) -> Graph:
    """Grow a tree by information gain. Its terminals are classes; ties go to the first test.

    A leaf is left alone once its entropy is at most `entropy_floor` bits a row. A positive `price`
    charges that share of each test's name against its gain, plus the `toll` for the leaf's class
    counts, and refuses a split that cannot pay. If `ordered`, all paths keep to one order of the
    tests, so the ordered graph is no larger. With a `base`, a tree grows at each of its exits.
    `leanings` has a worth for each class and test: the rows that pass may not have less on average.
    """
    budget = budget or Budget()
    growth = _Growth(sample, base or Graph((), ~int(sample.class_totals.argmax())), ordered)
    pending = growth.exits if sample.test_count else []
    batch = max(
        1, MAX_COUNTS // (sample.test_count * (sample.class_count + sample.word_count // 16) + 1)
    )
    least = price * float(sample.test_bits.min(initial=math.inf)) if price else 0.0
    while pending and len(growth.splits) < max_nodes and not budget.spent:
        leaves, pending = pending[:batch], pending[batch:]
        sets = np.array([rows for _, _, rows in leaves])
        gains, totals, passing = _gains(sample, sets, budget)
        gains -= price * sample.test_bits
        if leanings is not None:
            surplus = passing * totals.sum(0)[:, None] - totals[..., None] * passing.sum(0)
            gains[~((leanings[:, None] * surplus).sum(0) >= 0)] = -np.inf
        if toll:
            gains -= toll(totals)[:, None]
        for i in np.argsort(-gains.max(1), kind="stable").tolist():
            position, parent, rows = leaves[i]
            if ordered and parent >= 0:
                gains[i, list(growth.above[parent])] = -np.inf
            test = int(gains[i].argmax())
            if gains[i, test] <= (0 if price else -np.inf) or len(growth.splits) >= max_nodes:
                continue
            high, counts = rows & sample.vectors[test], passing[:, i, test]
            sides = (rows ^ high, (totals[:, i] - counts).tolist()), (high, counts.tolist())
            low = growth.split(position, parent, test, [n.index(max(n)) for _, n in sides])
            for place, (side, side_counts) in enumerate(sides, low):
                if _entropy_bits(side_counts) > max(entropy_floor * sum(side_counts), least):
                    pending.append((place, test, side))
    return growth.graph()


class _Growth:
    """A graph that grows at its exits. A position is a place in it; children's are the higher."""

    def __init__(self, sample: Sample, base: Graph, ordered: bool) -> None:
        size = len(base.nodes)
        self.ordered = ordered
        self.splits: dict[int, Node] = {}
        self.labels = [0] * size or [~base.root]  # by position; unused where there is a split
        self.above: dict[int, set[int]] = {}  # the tests that must come before each, and itself
        self.exits = [] if size else [(0, -1, sample.rows)]  # position, parent's test, rows
        rows = exit_rows(base, sample.vectors, sample.rows)
        for ref, (test, *children) in reversed(list(enumerate(base.nodes))):
            self._put_after(-1, test)
            for side, child in enumerate(children):
                if child < 0:
                    children[side] = len(self.labels)
                    self.exits.append((len(self.labels), test, rows[ref, side]))
                    self.labels.append(~child)
                else:
                    children[side] = size - 1 - child
                    self._put_after(test, base.nodes[child][0])
            self.splits[size - 1 - ref] = (test, children[0], children[1])

    def split(self, position: int, parent: int, test: int, labels: list[int]) -> int:
        """Put a node at an exit. Returns the position of its low exit; the high one is next."""
        low = len(self.labels)
        self.splits[position] = (test, low, low + 1)
        self.labels += labels
        self._put_after(parent, test)
        return low

    def _put_after(self, parent: int, test: int) -> None:
        above = self.above
        above.setdefault(test, {test})
        if self.ordered and parent >= 0 and parent not in above[test]:
            for earlier in above.values():
                if test in earlier:
                    earlier |= above[parent]

    def graph(self) -> Graph:
        refs = [~label for label in self.labels]
        nodes: list[Node] = []
        for position in sorted(self.splits, reverse=True):
            test, low, high = self.splits[position]
            refs[position] = len(nodes)
            nodes.append((test, refs[low], refs[high]))
        return Graph(tuple(nodes), refs[0])


def _gains(
    sample: Sample, sets: np.ndarray, budget: Budget
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each test's gain in each set (minus infinity if it splits nothing), and the class counts."""
    totals = sample.class_counts(sets)
    passing = sample.class_cross(sets, sample.vectors)
    budget.spend(passing[0].size * (sample.word_count + 8 * sample.class_count) + 2e4 * len(sets))
    entropies = entropy_bits(totals)[:, None]
    gains = entropies - split_bits(totals, passing)
    trivial = ~passing.any(0) | (passing == totals[..., None]).all(0)
    gains[trivial | ((totals > 0).sum(0) < 2)[:, None]] = -np.inf
    return gains, totals, passing


def _entropy_bits(counts: list[float]) -> float:
    total = sum(counts)
    return -sum(n * math.log2(n / total) for n in counts if n > 0)
