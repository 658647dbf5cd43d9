"""The one tree grower (Quinlan, 1986), and the criteria by which it splits classes and amounts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from learner.budget import Budget
from learner.graph import Graph, Node
from learner.learn.graphs.objective import Classifier, Objective
from learner.objective.length import NODE_SHAPE_BITS
from learner.sample import Sample
from learner.sample.kernel import entropy_bits, split_bits
from learner.sample.packed import exit_rows

MAX_COUNTS = 1 << 21  # counts held at once
MAX_NODES = 400  # of the tree start


@dataclass(frozen=True, eq=False)
class Criterion:
    """What a tree may split by, and what each split gains."""

    sample: Sample

    def gains(self, sets: np.ndarray, budget: Budget) -> np.ndarray:
        """(sets, splits): the bits gained, or minus infinity for a split that is not to be made."""
        raise NotImplementedError

    def tests(self, split: int) -> Sequence[int]:
        """The sample's tests that a split asks in turn."""
        return (split,)


@dataclass(frozen=True, eq=False)
class Entropy(Criterion):
    """Information gain.

    A positive `price` charges that share of each test's name, and refuses a split that cannot pay.
    If leaves are to have their own frequencies, a split must also pay for its node and for those.
    """

    price: float = 0.0
    entropy_floor: float = 0.0  # rows with at most this many bits each are left alone
    has_frequencies: bool = False
    least_rows: float = 0.0  # on either side
    signs: np.ndarray | None = None  # `Config.sign` of each test
    worths: np.ndarray | None = None  # of each class, whose mean the signs are about

    def gains(self, sets: np.ndarray, budget: Budget) -> np.ndarray:
        sample = self.sample
        found = np.full((len(sets), sample.test_count), -np.inf)
        totals = sample.class_counts(sets)
        rows, entropies = totals.sum(0), entropy_bits(totals)
        toll = self.price * self.has_frequencies * self._frequency_bits(totals)
        least = np.maximum(self.entropy_floor * rows, self.price * sample.test_bits.min() + toll)
        is_open = (entropies > least) & ((totals > 0).sum(0) > 1)
        if not is_open.any():
            return found
        totals, passing = totals[:, is_open], sample.class_cross(sets[is_open], sample.vectors)
        budget.spend(passing[0].size * (sample.word_count + 8 * sample.class_count))
        budget.spend(2e4 * len(sets))
        gains = (entropies - toll)[is_open, None] - split_bits(totals, passing)
        gains -= self.price * sample.test_bits
        high = passing.sum(0)
        low = rows[is_open, None] - high
        is_allowed = np.minimum(low, high) >= max(self.least_rows, sample.unit / 2) - 1e-6
        if self.signs is not None and self.worths is not None:
            inside = np.tensordot(self.worths, passing, 1)
            outside = (self.worths @ totals)[:, None] - inside
            is_allowed &= self.signs * (inside * low - outside * high) >= 0
        if self.price:
            is_allowed &= gains > 0
        found[is_open] = np.where(is_allowed, gains, -np.inf)
        return found

    @staticmethod
    def _frequency_bits(totals: np.ndarray) -> np.ndarray:
        """A further class frequency costs half a log of the rows (Rissanen); a lone row, a bit."""
        common, lone = (totals > 1).sum(0), ((totals > 0) & (totals <= 1)).sum(0)
        return NODE_SHAPE_BITS + np.maximum(common - 1, 0) * np.log2(totals.sum(0) + 1) / 2 + lone


@dataclass(frozen=True, eq=False)
class Variance(Criterion):
    """The bits that a second mean saves, if it pays for its node.

    The difference of the means is judged by the larger of its pooled variance and Welch's (1947).
    By Welch's, one huge amount is never more than one standard error.
    """

    moments: np.ndarray  # (4, rows): evidence w, exposure w e, amount w y, and square w y y / e
    price: float = 1.0
    least_rows: float = 0.0
    signs: np.ndarray | None = None

    @cached_property
    def _holds(self) -> np.ndarray:
        """(rows, tests)"""
        return np.ascontiguousarray(self.sample.bits_of(self.sample.vectors).T)

    def gains(self, sets: np.ndarray, budget: Budget) -> np.ndarray:
        sample = self.sample
        high = np.zeros((4, len(sets), sample.test_count))
        totals = np.zeros((4, len(sets), 1))
        for at, is_member in enumerate(sample.bits_of(sets)):
            members = np.flatnonzero(is_member)
            budget.spend(2e4 + len(members) * sample.test_count / 4)
            totals[:, at, 0] = self.moments[:, members].sum(1)
            for block in np.array_split(members, 1 + len(members) * sample.test_count // 2**16):
                high[:, at] += self.moments[:, block] @ self._holds[block].astype(float)
        rows, exposures, sums, squares = np.stack([totals - high, high], 1)
        is_allowed = rows.min(0) >= max(self.least_rows, sample.unit / 2) - 1e-6
        rows, exposures = np.maximum(rows, 1e-9), np.maximum(exposures, 1e-9)
        means = sums / exposures
        residuals = np.maximum(squares - sums * means, 0) + 1e-9 * (totals[3] + 1e-6)
        pooled = residuals.sum(0) / rows.sum(0) * (1 / exposures).sum(0)
        welch = (residuals / rows / exposures).sum(0)
        difference, count = means[1] - means[0], totals[0] + 1e-9
        gains = count / 2 * np.log2(1 + difference**2 / np.maximum(pooled, welch) / count)
        gains -= self.price * (sample.test_bits + NODE_SHAPE_BITS + np.log2(count + 1) / 2)
        if self.signs is not None:
            is_allowed &= self.signs * difference >= 0
        return np.where(is_allowed & (gains > 0), gains.round(6), -np.inf)


class Leaf(NamedTuple):
    position: int  # its place in the growing graph; a child's is higher than its parent's
    parent: int  # the test that leads to it, or -1
    rows: np.ndarray
    path: tuple[tuple[int, tuple[int, ...]], ...] = ()  # each split above, and its tests that held


class Tree:
    """A tree that grows at each exit of a graph whose exits are classes.

    If it is `ordered`, all paths keep to one order of the tests, so its ordered form is no larger.
    """

    def __init__(self, sample: Sample, base: Graph | None = None, ordered: bool = False) -> None:
        base = base or Graph((), ~int(sample.class_totals.argmax()))
        size = len(base.nodes)
        self.sample, self.ordered, self.split_count = sample, ordered, 0
        self.nodes: dict[int, Node] = {}  # by position, with positions for children
        self.labels = [0] * size or [~base.root]  # by position; unused where there is a node
        self.above: dict[int, set[int]] = {}  # the tests that must come before each, and itself
        self.leaves = [] if size else [Leaf(0, -1, sample.rows)]
        rows = exit_rows(base, sample.vectors, sample.rows)
        for ref, (test, *children) in base.top_down():
            self._put_after(-1, test)
            for side, child in enumerate(children):
                if child < 0:
                    children[side] = len(self.labels)
                    self.leaves.append(Leaf(len(self.labels), test, rows[ref, side]))
                    self.labels.append(~child)
                else:
                    children[side] = size - 1 - child
                    self._put_after(test, base.nodes[child][0])
            self.nodes[size - 1 - ref] = (test, children[0], children[1])

    def grow(self, criterion: Criterion, budget: Budget, max_nodes: float = math.inf) -> "Tree":
        """Split level by level, best leaf first. Ties go to the first split."""
        sample = self.sample
        if not sample.test_count:
            return self
        batch = 1 + MAX_COUNTS // sample.test_count // (
            sample.class_count + sample.word_count // 16
        )
        pending, self.leaves = self.leaves, []
        while pending and len(self.nodes) < max_nodes and not budget.spent:
            leaves, pending = pending[:batch], pending[batch:]
            gains = criterion.gains(np.array([leaf.rows for leaf in leaves]), budget)
            for at in np.argsort(-gains.max(1), kind="stable").tolist():
                leaf = leaves[at]
                if self.ordered and leaf.parent >= 0:
                    gains[at, list(self.above[leaf.parent])] = -np.inf
                split = int(gains[at].argmax())
                if gains[at, split] > -np.inf and len(self.nodes) < max_nodes:
                    pending += self._split(leaf, split, criterion.tests(split))
                else:
                    self.leaves.append(leaf)
        self.leaves += pending
        return self

    def _split(self, leaf: Leaf, split: int, tests: Sequence[int]) -> list[Leaf]:
        """The leaves for the outcomes of these tests that some rows have."""
        cells: list[tuple[Leaf, tuple[int, ...]]] = [(leaf, ())]
        for test in tests:
            before, cells = cells, []
            for cell, held in before:
                high = cell.rows & self.sample.vectors[test]
                low = cell.rows ^ high
                if not (high.any() and low.any()):
                    cells.append((cell, held if low.any() else (*held, test)))
                    continue
                first = len(self.labels)
                self.nodes[cell.position] = (test, first, first + 1)
                self.labels += self.sample.class_counts(np.array([low, high])).argmax(0).tolist()
                self._put_after(cell.parent, test)
                cells += (
                    (Leaf(first, test, low), held),
                    (Leaf(first + 1, test, high), (*held, test)),
                )
        self.split_count += 1
        return [cell._replace(path=(*leaf.path, (split, held))) for cell, held in cells]

    def _put_after(self, parent: int, test: int) -> None:
        above = self.above
        above.setdefault(test, {test})
        if self.ordered and parent >= 0 and parent not in above[test]:
            for earlier in above.values():
                if test in earlier:
                    earlier |= above[parent]

    @property
    def graph(self) -> Graph:
        """Its exits are classes. Both exits of a node may have the same one."""
        refs = [~label for label in self.labels]
        nodes: list[Node] = []
        for position in sorted(self.nodes, reverse=True):
            test, low, high = self.nodes[position]
            refs[position] = len(nodes)
            nodes.append((test, refs[low], refs[high]))
        return Graph(tuple(nodes), refs[0])


def grow(
    criterion: Criterion,
    budget: Budget,
    max_nodes: float = math.inf,
    base: Graph | None = None,
    ordered: bool = False,
) -> Graph:
    """The graph of a `Tree`, grown once."""
    return Tree(criterion.sample, base, ordered).grow(criterion, budget, max_nodes).graph


def tree(objective: Objective, budget: Budget) -> Iterator[Classifier]:
    """The tree start: its paths keep to one order, and it grows past what the search will keep."""
    sample = objective.sample
    criterion, limit = Entropy(sample, objective.growth_price), MAX_NODES + sample.class_count
    yield Classifier.of(grow(criterion, budget, limit, ordered=True))
