"""CITRE's loop: grow a tree, construct features from its branches, and grow again."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, count, islice, takewhile
from typing import NamedTuple

from learner.budget import Budget
from learner.citre import steps
from learner.citre.formulas import Feature, Formula
from learner.citre.problem import Problem
from learner.citre.tree import Branch, Tree, grow_tree

MAX_BRANCHES = 128  # of a class in a round, shortest first: a large tree's deep ones are noise
MAX_CANDIDATES = 2000  # of a class in a round
MAX_SIZE = 16  # conditions in a formula
FORMULA_WORK = 5e4  # what it costs to make and score one, in a budget's units


@dataclass(frozen=True)
class Settings:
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


def construct(problem: Problem, settings: Settings, budget: Budget) -> Outcome:
    """Grow the first tree, and one more for each round that keeps a feature never kept before.

    Eviction cannot cycle, since a set of features that have all been kept before ends the loop.
    """
    considered: set[Feature] = set()
    ever_kept: set[Feature] = set()
    generalize = cache(partial(_generalizations, problem, settings, budget))
    scores: dict[Feature, float] = {}
    for round_count in count():
        features = [*scores, *problem.primitive_features]  # a tie goes to the first
        tree = grow_tree(features, problem, budget, settings.price, settings.max_nodes)
        if round_count == settings.max_rounds:
            break
        selected = takewhile(lambda _: not budget.spent, _select(tree, problem, settings))
        candidates = dict.fromkeys(chain(scores, *map(generalize, selected)))
        considered.update(candidates)
        best = _keep_best(candidates, problem, settings)
        if ever_kept.issuperset(best) or budget.spent:
            break
        ever_kept.update(scores := best)
    return Outcome(tree, scores, len(considered), round_count)


def _select(tree: Tree, problem: Problem, settings: Settings) -> Iterator[Formula]:
    """Detection and selection, with each class that may be the positive one in turn."""
    for label, branches in tree.branches.items():
        if settings.positive in (None, label) and settings.detect(branches):
            selected = islice(settings.select(branches[:MAX_BRANCHES], problem), MAX_CANDIDATES)
            yield from (formula for formula in selected if formula.size <= MAX_SIZE)


def _generalizations(
    problem: Problem, settings: Settings, budget: Budget, formula: Formula
) -> list[Feature]:
    """A formula as a feature, and the more general features that follow from it."""
    features = [Feature((formula,))]
    if settings.generalize:
        features += settings.generalize(formula, problem)
    features += [wide for feature in features for wide in steps.over_symmetries(feature, problem)]
    made = sum(len(formula.images) for feature in features for formula in feature.formulas)
    budget.spend(made * (FORMULA_WORK + 4 * problem.sample.word_count))
    return features


def _keep_best(
    features: Iterable[Feature], problem: Problem, settings: Settings
) -> dict[Feature, float]:
    """Evaluation. A tie goes to the shorter name, and then to the older feature.

    A feature takes no place if the primitives and better features already ask all that it asks.
    """
    scores = {feature: float(settings.evaluate(feature, problem)) for feature in features}
    ranked = sorted(scores, key=lambda f: (-round(scores[f], 12), problem.bits(f.formulas[0])))
    splits = set(problem.primitive_splits)
    kept: dict[Feature, float] = {}
    for feature in ranked:
        if len(kept) == settings.max_constructed:
            break
        if not splits.issuperset(own := set(map(problem.split, feature.formulas))):
            splits |= own
            kept[feature] = scores[feature]
    return kept
