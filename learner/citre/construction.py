"""CITRE's loop: grow a tree, construct features from its branches, and grow again."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice, takewhile
from typing import NamedTuple

from learner.budget import Budget
from learner.citre import steps
from learner.citre.formulas import Feature, Formula
from learner.citre.problem import Problem
from learner.citre.steps import Branch
from learner.graph import Graph
from learner.starts.features import Features
from learner.starts.tree import grow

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
    price: float = 0.0  # as in `grow`


class Round(NamedTuple):
    tree: Graph  # over `formulas`; its terminals are classes
    formulas: list[Formula]  # the meaning of each test in `store`: the primitives come first
    store: Features
    scores: dict[Feature, float]  # the constructed features on hand, best first
    considered_count: int  # distinct features so far, before evaluation


def rounds(problem: Problem, settings: Settings, budget: Budget) -> Iterator[Round]:
    """The first tree, and one more for each round that keeps a feature never kept before.

    Eviction cannot cycle, since a set of features that have all been kept before ends the loop.
    """
    considered: set[Feature] = set()
    ever_kept: set[Feature] = set()
    generalize = cache(partial(_generalizations, problem, settings, budget))
    current = _grow(problem, settings, budget, {}, 0)
    for _ in range(settings.max_rounds):
        selected = takewhile(lambda _: not budget.spent, _select(current, problem, settings))
        features = [*current.scores, *chain.from_iterable(map(generalize, selected))]
        considered.update(features)
        scores = _keep_best(dict.fromkeys(features), problem, settings)
        if ever_kept.issuperset(scores) or budget.spent:
            break
        yield current
        ever_kept.update(scores)
        current = _grow(problem, settings, budget, scores, len(considered))
    yield current._replace(considered_count=len(considered))


def _grow(
    problem: Problem, settings: Settings, budget: Budget, scores: dict[Feature, float], count: int
) -> Round:
    store = Features(problem.sample)
    formulas: list[Formula] = list(problem.primitives)
    for formula in (formula for feature in scores for formula in feature.formulas):
        if store.add(problem.definition(formula), problem.bits(formula)) is not None:
            formulas.append(formula)
    tree = grow(store.sample(), budget, price=settings.price, max_nodes=settings.max_nodes)
    return Round(tree, formulas, store, scores, count)


def _select(current: Round, problem: Problem, settings: Settings) -> Iterator[Formula]:
    """Detection and selection, with each class that may be the positive one in turn."""
    for label, branches in _branches(current.tree, current.formulas).items():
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


def _branches(tree: Graph, formulas: Sequence[Formula]) -> dict[int, list[Branch]]:
    """Each class's branches, shortest first."""
    found: dict[int, list[Branch]] = {}
    queue: list[tuple[int, Branch]] = [(tree.root, ())]
    for ref, branch in queue:
        if ref < 0:
            found.setdefault(~ref, []).append(branch)
        else:
            test, low, high = tree.nodes[ref]
            queue += (high, (*branch, formulas[test])), (low, (*branch, ~formulas[test]))
    return dict(sorted(found.items()))


def _keep_best(
    features: Iterable[Feature], problem: Problem, settings: Settings
) -> dict[Feature, float]:
    """Evaluation. A tie goes to the shorter name, and then to the older feature.

    A feature takes no place if the primitives and better features already split the rows its way.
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
