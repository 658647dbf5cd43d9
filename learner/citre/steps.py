"""The four aspects of feature construction (Matheus and Rendell, 1989), as replaceable steps.

A branch is the operands on the way from a tree's root to one leaf of the positive class.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, product

import numpy as np

from learner.citre.formulas import Branch, Condition, Feature, Formula, join
from learner.citre.problem import Problem
from learner.sample.kernel import entropy_bits


def several_positive_leaves(branches: Sequence[Branch]) -> bool:
    """Detection: the tree splits the positive class into regions that a feature might merge.

    >>> several_positive_leaves([()]), several_positive_leaves([(), ()])
    (False, True)
    """
    return len(branches) > 1


def pairs_along_branches(branches: Sequence[Branch], problem: Problem) -> Iterator[Formula]:
    """Selection: each operator on each pair of a branch's operands that the knowledge admits.

    >>> from learner.citre import fit
    >>> X, y = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, [0, 1, 1, 0]
    >>> print(fit(X, y, select=pairs_along_branches, operators=["xor"]).constructed[0])
    a = 1 xor b = 1
    """
    seen: set[tuple[Formula, Formula]] = set()
    for branch in branches:
        stages = list(map(_operands, branch))
        for depth, seconds in enumerate(stages):
            for pair in product(chain(*stages[:depth]), seconds):
                if pair not in seen and not _is_idle(*pair):
                    seen.add(pair)
                    yield from _combinations(*pair, problem)


def _operands(step: Formula) -> Sequence[Formula]:
    """On either side of its test, a symmetric pattern may grow, or lend one piece to another."""
    for wide in step, ~step:
        if wide.operator == "anywhere":
            return list(dict.fromkeys([step, wide, *wide.images[0].conditions]))
    return [step]


def _is_idle(first: Formula, second: Formula) -> bool:
    """Whether two operands are the same, or give one column two values."""
    if isinstance(first, Condition) and isinstance(second, Condition):
        return first.columns == second.columns and first.relation == second.relation == "="
    return first == second


def _combinations(first: Formula, second: Formula, problem: Problem) -> Iterator[Formula]:
    for operator in problem.operators:
        pairs = [(first, second)]
        if operator == "or":
            pairs.append((~first, second))  # the other side of the first test may be positive too
        elif operator == "and":
            # A symmetric pattern grows by joining one of its images, not the whole orbit.
            pairs += [(image, second.images[0]) for image in first.images]
            pairs += [(first.images[0], image) for image in second.images]
        for pair in dict.fromkeys(pairs):
            if problem.admits(*pair):
                yield join(operator, pair)


def constants_to_variables(formula: Formula, problem: Problem) -> Iterator[Feature]:
    """Generalisation: a formula that asks for one value throughout, for every value.

    >>> from learner.citre import fit
    >>> X, y = {"a": list("xxoo"), "b": list("xoxo")}, [1, 0, 0, 1]
    >>> print(fit(X, y, generalize=constants_to_variables).constructed[0])
    a = V and b = V, for V in {o, x}
    """
    if len(formula.values) == 1 and all(c.relation in ("=", "!=") for c in formula.conditions):
        values = problem.common_values(formula)
        if len(values) > 1:
            yield Feature(tuple(problem.with_value(formula, v) for v in values), tuple(values))


def over_symmetries(feature: Feature, problem: Problem) -> Iterator[Feature]:
    """Generalisation, as in section 4.2: a feature wherever the symmetries can put it."""
    formulas = [found for f in feature.formulas if (found := problem.anywhere(f))]
    if len(formulas) == len(feature.formulas):
        yield Feature(tuple(formulas), feature.values)


def information_gain(feature: Feature, problem: Problem) -> float:
    """Evaluation: the bits a row gained by splitting all training rows by the feature's values.

    >>> from learner.citre import fit
    >>> X, y = {"a": list("xxoo"), "b": list("xoxo")}, [1, 0, 0, 1]
    >>> fit(X, y, evaluate=information_gain).scores[0]
    1.0
    """
    sample = problem.sample
    inside = sample.class_counts(problem.cells(feature)).astype(float)
    counts = np.column_stack([inside, (sample.class_totals - inside.sum(1)).clip(0)])
    return float(entropy_bits(sample.class_totals) - entropy_bits(counts).sum()) / sample.total
