"""CITRE's loop: grow a tree, construct features from its branches, and grow again.

Its trees are those of ID3 (Quinlan, 1986), with a branch for each value of a feature.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, count, islice, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from learner.budget import Budget
from learner.citre import steps
from learner.citre.formulas import Branch, Feature, Formula, join
from learner.citre.problem import Problem
from learner.graph import Graph, Node, fold
from learner.learn.graphs import tree as growing
from learner.sample.kernel import entropy_bits
from learner.settings import settings

FORMULA_WORK = 5e4  # what it costs to make and score one, in a budget's units


class Tree(NamedTuple):
    """A split on a feature is written as a chain of nodes that ask its values in turn."""

    graph: Graph  # its tests index `formulas`, and its terminals are classes
    formulas: list[Formula]
    branches: dict[int, list[Branch]]  # to each class's leaves, shortest first
    split_count: int


@dataclass(frozen=True)
class Options:
    """The four steps and the bounds of the loop."""

    detect: Callable[[Sequence[Branch]], bool] = steps.several_positive_leaves
    select: Callable[[Sequence[Branch], Problem], Iterable[Formula]] = steps.pairs_along_branches
    generalize: Callable[[Formula, Problem], Iterable[Feature]] | None = (
        steps.constants_to_variables
    )
    evaluate: Callable[[Feature, Problem], float] = steps.information_gain
    positive: int | None = None  # None gives each class its turn in every round
    max_constructed: int = 18
    max_rounds: int = 20
    max_nodes: float = math.inf
    price: float = 0.0  # as in `grow_tree`


class Outcome(NamedTuple):
    tree: Tree
    scores: dict[Feature, float]  # the constructed features on hand, best first
    considered_count: int  # distinct features, before evaluation
    round_count: int


def construct(problem: Problem, options: Options, budget: Budget) -> Outcome:
    """Grow the first tree, and one more for each round that keeps a feature never kept before.

    Eviction cannot cycle, since a set of features that have all been kept before ends the loop.
    """
    considered: set[Feature] = set()
    ever_kept: set[Feature] = set()
    generalize = cache(partial(_generalizations, problem, options, budget))
    scores: dict[Feature, float] = {}
    for round_count in count():
        features = [*scores, *problem.primitive_features]  # a tie goes to the first
        tree = grow_tree(features, problem, budget, options.price, options.max_nodes)
        if round_count == options.max_rounds:
            break
        selected = takewhile(lambda _: not budget.spent, _select(tree, problem, options))
        candidates = dict.fromkeys(chain(scores, *map(generalize, selected)))
        considered.update(candidates)
        best = _keep_best(candidates, problem, options)
        if ever_kept.issuperset(best) or budget.spent:
            break
        ever_kept.update(scores := best)
    return Outcome(tree, scores, len(considered), round_count)


def _select(tree: Tree, problem: Problem, options: Options) -> Iterator[Formula]:
    """Detection and selection, with each class that may be the positive one in turn."""
    for label, branches in tree.branches.items():
        if options.positive in (None, label) and options.detect(branches):
            selected = islice(
                options.select(branches[: settings.citre_branches], problem),
                settings.citre_candidates,
            )
            yield from (
                formula for formula in selected if formula.size <= settings.citre_conditions
            )


def _generalizations(
    problem: Problem, options: Options, budget: Budget, formula: Formula
) -> list[Feature]:
    """A formula as a feature, and the more general features that follow from it."""
    features = [Feature((formula,))]
    if options.generalize:
        features += options.generalize(formula, problem)
    features += [wide for feature in features for wide in steps.over_symmetries(feature, problem)]
    made = sum(len(formula.images) for feature in features for formula in feature.formulas)
    budget.spend(made * (FORMULA_WORK + 4 * problem.sample.word_count))
    return features


def _keep_best(
    features: Iterable[Feature], problem: Problem, options: Options
) -> dict[Feature, float]:
    """Evaluation. A tie goes to the shorter name, and then to the older feature.

    A feature takes no place if the primitives and better features already ask all that it asks.
    """
    scores = {feature: float(options.evaluate(feature, problem)) for feature in features}
    ranked = sorted(scores, key=lambda f: (-round(scores[f], 12), problem.bits(f.formulas[0])))
    splits = set(problem.primitive_splits)
    kept: dict[Feature, float] = {}
    for feature in ranked:
        if len(kept) == options.max_constructed:
            break
        if not splits.issuperset(own := set(map(problem.split, feature.formulas))):
            splits |= own
            kept[feature] = scores[feature]
    return kept


def grow_tree(
    features: Sequence[Feature], problem: Problem, budget: Budget, price: float, max_nodes: float
) -> Tree:
    """Split by information gain until the leaves are pure. Ties go to the first feature.

    A positive `price` charges that share of a feature's name for each branch after the first.
    """
    formulas = [formula for feature in features for formula in feature.formulas]
    criterion = _FeatureGain.of(features, problem, price)
    grown = growing.Tree(criterion.sample).grow(criterion, budget, max_nodes)
    branches: dict[int, list[Branch]] = {}
    for leaf in sorted(grown.leaves, key=_breadth_first):
        steps: list[Formula] = []
        for split, held in leaf.path:
            steps += [formulas[test] for test in held] or [~join("or", features[split].formulas)]
        branches.setdefault(grown.labels[leaf.position], []).append(tuple(steps))
    numbers: dict[Formula, int] = {}
    nodes: list[Node] = []

    def ask(test: int, low: int, high: int) -> int:
        if low == high and not price:  # values that lead to one class need no test
            return low
        nodes.append((numbers.setdefault(formulas[test], len(numbers)), low, high))
        return len(nodes) - 1

    root = fold(grown.graph, lambda label: ~label, ask)
    by_class = dict(sorted(branches.items()))
    return Tree(Graph(tuple(nodes), root), [*numbers], by_class, grown.split_count)


def _breadth_first(leaf: growing.Leaf) -> tuple[int, list[float]]:
    """Short branches come first, and at each split the values in their order."""
    return len(leaf.path), [min(held, default=math.inf) for _, held in leaf.path]


@dataclass(frozen=True, eq=False)
class _FeatureGain(growing.Criterion):
    """The information gain of each feature. The sample's tests are the features' formulas."""

    formulas: list[range]  # each feature's tests
    cells: np.ndarray  # the rows that have each value of each feature
    starts: np.ndarray  # each feature's first cell
    prices: np.ndarray

    @classmethod
    def of(cls, features: Sequence[Feature], problem: Problem, price: float) -> "_FeatureGain":
        empty = problem.sample.vectors[:0]
        vectors = np.vstack([empty, *(problem.rows(f) for each in features for f in each.formulas)])
        sample = replace(problem.sample, vectors=vectors)
        ends = np.cumsum([0, *(len(feature.formulas) for feature in features)]).tolist()
        cells = [problem.cells(feature) for feature in features]
        starts = np.cumsum([0, *map(len, cells)])[:-1]
        prices = np.array([price and price * problem.bits(each.formulas[0]) for each in features])
        formulas = [range(*pair) for pair in pairwise(ends)]
        return cls(sample, formulas, np.concatenate([empty, *cells]), starts, prices)

    def tests(self, split: int) -> Sequence[int]:
        return self.formulas[split]

    def gains(self, sets: np.ndarray, budget: Budget) -> np.ndarray:
        sample, starts = self.sample, self.starts
        found = np.full((len(sets), len(starts)), -math.inf)
        totals = sample.class_counts(sets).astype(float)
        is_mixed = (totals > 0).sum(0) > 1
        if not is_mixed.any():
            return found
        totals, inside = totals[:, is_mixed], sample.class_cross(sets[is_mixed], self.cells)
        budget.spend(inside[0].size * (sample.word_count + 8 * sample.class_count))
        inside = inside.astype(float)
        outside = totals[..., None] - np.add.reduceat(inside, starts, axis=2)
        outside[outside < sample.unit / 2] = 0  # rounding
        left = np.add.reduceat(entropy_bits(inside), starts, axis=1) + entropy_bits(outside)
        ways = np.add.reduceat(inside.any(0), starts, axis=1, dtype=int) + outside.any(0)
        gains = (entropy_bits(totals)[:, None] - left - self.prices * (ways - 1)).round(9)
        is_allowed = (ways > 1) & ((gains > 0) | (self.prices == 0))
        found[is_mixed] = np.where(is_allowed, gains, -math.inf)
        return found
