"""The paper's trees: ID3 (Quinlan, 1986), with a branch for each value of a feature."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from learner.budget import Budget
from learner.citre.formulas import Feature, Formula, join
from learner.citre.problem import Problem
from learner.graph import Graph, Node
from learner.sample.kernel import entropy_bits

Branch = tuple[Formula, ...]  # the operands on the way from the root

MAX_COUNTS = 1 << 21  # class counts held at once


class Tree(NamedTuple):
    """A split on a feature is written as a chain of nodes that ask its values in turn."""

    graph: Graph  # its tests index `formulas`, and its terminals are classes
    formulas: list[Formula]
    branches: dict[int, list[Branch]]  # to each class's leaves, shortest first
    split_count: int


class _Leaf(NamedTuple):
    place: int  # a node's children have higher places
    rows: np.ndarray
    branch: Branch


def grow_tree(
    features: Sequence[Feature], problem: Problem, budget: Budget, price: float, max_nodes: float
) -> Tree:
    """Split by information gain until the leaves are pure. Ties go to the first feature.

    A positive `price` charges that share of a feature's name for each branch after the first.
    """
    sample, gains = problem.sample, _Gains(features, problem, price)
    batch = max(1, MAX_COUNTS // (len(gains.cells) * (sample.class_count + sample.word_count) + 1))
    pending = [_Leaf(0, sample.rows, ())]
    asks: dict[int, tuple[Formula, int]] = {}  # by place, with the place of the low child
    refs: dict[int, int] = {}
    branches: dict[int, list[Branch]] = {}
    split_count = 0
    while pending:
        leaves, pending = pending[:batch], pending[batch:]
        sets = np.array([leaf.rows for leaf in leaves])
        totals = sample.class_counts(sets)
        is_mixed = (totals > 0).sum(0) > 1
        choices = np.full(len(leaves), -1)
        if features and is_mixed.any() and len(asks) < max_nodes and not budget.spent:
            choices[is_mixed] = gains.best(sets[is_mixed], totals[:, is_mixed], budget)
        for leaf, label, choice in zip(leaves, totals.argmax(0).tolist(), choices, strict=True):
            if choice < 0 or len(asks) >= max_nodes:
                refs[leaf.place] = ~label
                branches.setdefault(label, []).append(leaf.branch)
            else:
                pending += _split(leaf, features[choice], problem, asks)
                split_count += 1
    nodes: list[Node] = []
    numbers: dict[Formula, int] = {}
    for place, (formula, low) in reversed(asks.items()):
        if refs[low] == refs[low + 1] and not price:  # values that lead to one class
            refs[place] = refs[low]
        else:
            refs[place] = len(nodes)
            nodes.append((numbers.setdefault(formula, len(numbers)), refs[low], refs[low + 1]))
    return Tree(
        Graph(tuple(nodes), refs[0]), [*numbers], dict(sorted(branches.items())), split_count
    )


def _split(
    leaf: _Leaf, feature: Feature, problem: Problem, asks: dict[int, tuple[Formula, int]]
) -> Iterator[_Leaf]:
    """The leaves for the values that the rows have. Their nodes are added to `asks`."""
    cells = [leaf._replace(branch=())]
    for formula in feature.formulas:
        holds, before, cells = problem.rows(formula), cells, []
        for place, rows, held in before:
            high, low = rows & holds, rows & ~holds
            if high.any() and low.any():
                asks[place] = formula, (first := 2 * len(asks) + 1)
                cells += _Leaf(first + 1, high, (*held, formula)), _Leaf(first, low, held)
            else:
                cells.append(_Leaf(place, rows, held if low.any() else (*held, formula)))
    for place, rows, held in cells:
        steps = held or (~join("or", feature.formulas),)
        yield _Leaf(place, rows, leaf.branch + steps)


class _Gains:
    """Scores all features on many sets of rows at once."""

    def __init__(self, features: Sequence[Feature], problem: Problem, price: float) -> None:
        cells = [problem.cells(feature) for feature in features]
        self.sample, self.least = problem.sample, 0 if price else -math.inf
        self.cells = np.concatenate([problem.sample.vectors[:0], *cells])
        self.starts = np.cumsum([0, *map(len, cells)])[:-1]
        self.prices = price and price * np.array([problem.bits(f.formulas[0]) for f in features])

    def best(self, sets: np.ndarray, totals: np.ndarray, budget: Budget) -> np.ndarray:
        """For each set, the feature to split it by, or -1 if none will do."""
        sample, starts = self.sample, self.starts
        inside = sample.class_cross(sets, self.cells).astype(float)
        budget.spend(inside[0].size * (sample.word_count + 8 * sample.class_count))
        outside = totals[..., None] - np.add.reduceat(inside, starts, axis=2)
        outside[outside < sample.unit / 2] = 0  # rounding
        left = np.add.reduceat(entropy_bits(inside), starts, axis=1) + entropy_bits(outside)
        ways = np.add.reduceat(inside.any(0), starts, axis=1, dtype=int) + outside.any(0)
        gains = entropy_bits(totals.astype(float))[:, None] - left - self.prices * (ways - 1)
        gains = np.where(ways > 1, gains.round(9), -math.inf)
        return np.where(gains.max(1) > self.least, gains.argmax(1), -1)
