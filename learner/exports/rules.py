"""A model as rules, each of which is true on its own."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from operator import and_
from typing import Any

import numpy as np

from learner.exports.covers import Cover, Steps, count_paths, cover
from learner.exports.labels import label_graph
from learner.model import Fitted
from learner.model.words import label_text, rows_text
from learner.reasons import Condition, conjunction, merge
from learner.table.labels import label_column, read_labels
from learner.table.routing import as_mask, as_set

MAX_RULES = 2000
PATHS_PER_RULE = 10  # the paths that may be walked for each rule allowed

Counted = tuple[Steps, int, tuple[float, ...]]  # steps, class, and the rows of each class, if known


@dataclasses.dataclass(frozen=True)
class Rule:
    """Rows that meet all the conditions get the label. Each condition is on its own column."""

    conditions: tuple[Condition, ...]
    label: Any
    support: float | None  # the weighted rows that meet the conditions; None if never counted
    accuracy: float | None  # the share of them that have the label; None if there are none

    def matches(self, row: Any) -> bool:
        """Whether a mapping from column names to values meets every condition."""
        return all(condition.holds(row[condition.column]) for condition in self.conditions)

    def __str__(self) -> str:
        opening = f"if {conjunction(self.conditions)} then" if self.conditions else "always"
        text = f"{opening} {label_text(self.label)}"
        if self.support is None:
            return text
        right = "" if self.accuracy is None else f", accuracy {self.accuracy:.1%}"
        return f"{text}  (support {rows_text(self.support)}{right})"


class Rules(tuple[Rule, ...]):
    """A tuple of rules that prints as one a line."""

    def __repr__(self) -> str:
        return "\n".join(map(str, self))


def to_rules(model: Fitted, max_rules: int = MAX_RULES, *, X: Any = None, y: Any = None) -> Rules:
    """Rules by class and falling support, none of which has a condition to spare.

    Every row meets a rule, and all rules that it meets give the label that `predict` gives.
    Support and accuracy are those of the training rows, or of `X` and `y` if given.

    >>> import learner
    >>> model = learner.fit({"age": range(90)}, [30 < age <= 50 for age in range(90)])
    >>> model.to_rules()
    if age > 50 then False  (support 39 rows, accuracy 100.0%)
    if age <= 30 then False  (support 31 rows, accuracy 100.0%)
    if 30 < age <= 50 then True  (support 20 rows, accuracy 100.0%)
    """
    if (X is None) != (y is None):
        raise ValueError("Pass both X and y to count the rules on those rows, or neither.")
    found = _find(model, max_rules)
    if found is None:
        paths = count_paths(label_graph(model))
        size = f"{paths:,}" if paths < 10**15 else "over 10^15"
        raise ValueError(
            f"The graph has {size} paths, too many for max_rules={max_rules}. Raise max_rules, "
            "fit with max_nodes, or print the model, which states each shared node once."
        )
    if X is None:
        stored = {(steps, label): counts for steps, label, counts in counted_rules(model)}
        counted = [(*rule, stored.get(rule, ())) for rule in found]
    else:
        counted = _count_on(model, found, X, y)
    counted.sort(key=lambda rule: (rule[1], -sum(rule[2]), len(rule[0])))
    return Rules(_rule(model, *rule) for rule in counted)


def counted_rules(model: Fitted) -> tuple[Counted, ...]:
    """The model's rules with their training rows, or none if it has too many.

    A saved model's own counts cannot tell which way rows came to a shared node.
    """
    census = model.census
    if census is None:
        return model.rule_counts
    passing = [(census.everyone ^ rows, rows) for rows in census.holds]
    found = _find(model, MAX_RULES) or []
    sets = (reduce(and_, (passing[t][o] for t, o in steps), census.everyone) for steps, _ in found)
    counts = census.count(sets).weights.tolist()
    return tuple((*rule, tuple(count)) for rule, count in zip(found, counts, strict=True))


def _find(model: Fitted, max_rules: int) -> Cover | None:
    graph = label_graph(model)
    if count_paths(graph) > PATHS_PER_RULE * max(max_rules, MAX_RULES):
        return None
    return cover(model, graph, max_rules)


def _count_on(model: Fitted, rules: Cover, X: Any, y: Any) -> list[Counted]:
    """Labels that the model does not know are counted after its classes."""
    outcomes = model.outcomes(X)
    classes, labels = read_labels(label_column(y, len(outcomes)))
    known = {label: at for at, label in enumerate(model.labels)}
    values = classes if classes.dtype.kind in "Mm" else classes.tolist()
    codes = np.array([known.get(label, len(known)) for label in values], np.intp)[labels]
    if len(codes) and codes.min() == len(known):
        raise ValueError(f"y holds none of the model's classes, which are {model.classes}.")

    def weigh(rows: np.ndarray) -> np.ndarray:
        return np.bincount(codes[rows], minlength=len(known)).astype(float)

    return list(_count(rules, list(map(as_set, outcomes.T)), len(outcomes), weigh))


def _count(
    rules: Cover,
    holds: Sequence[int],
    row_count: int,
    weigh: Callable[[np.ndarray], np.ndarray],
) -> Iterator[Counted]:
    everyone = (1 << row_count) - 1
    passing = [(everyone ^ rows, rows) for rows in holds]
    for steps, label in rules:
        rows = reduce(and_, (passing[test][outcome] for test, outcome in steps), everyone)
        yield steps, label, tuple(weigh(np.flatnonzero(as_mask(rows, row_count))).tolist())


def _rule(model: Fitted, steps: Steps, label: int, counts: tuple[float, ...]) -> Rule:
    conditions = merge(model, steps)
    assert conditions is not None  # a rule is a possible path, widened
    support = sum(counts) if counts else None
    accuracy = counts[label] / support if support else None
    return Rule(conditions, model.labels[label], support, accuracy)
