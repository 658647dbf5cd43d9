"""Why a row gets its label: its path, and a sufficient reason.

The reason is a subset-minimal one in the sense of Shih, Choi and Darwiche, "A Symbolic Approach to
Explaining Bayesian Network Classifiers" (2018).
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from learner.model.words import count_text, label_text, rows_text
from learner.reasons.names import row_text, value_text
from learner.reasons.rules import general_rule
from learner.reasons.space import compile_labels, remember
from learner.table.conditions import Condition, conjunction
from learner.table.domain import Domain, outcome

if TYPE_CHECKING:
    from learner.model import Fitted

UNSEEN_BLANK = "blank, unseen in training"


@dataclass(frozen=True)
class Step:
    """One test on a row's path."""

    column: str | int
    text: str  # the outcome in words
    value: Any  # the row's
    counts: dict[Any, float]  # by class, the training rows that reach this test by any path
    note: str  # says so if the value is a blank or was not seen in training

    def __str__(self) -> str:
        return self.text + (f" ({self.note})" if self.note else "")


@dataclass(frozen=True)
class Explanation:
    """A row's label, the path to it, and the columns that suffice for it."""

    label: Any
    probabilities: dict[Any, float]
    path: tuple[Step, ...]
    counts: dict[Any, float]  # the training rows of the leaf
    reason: tuple[str | int, ...]  # columns whose values force the label; none can be dropped
    conditions: tuple[Condition, ...]  # how far those values can move and still force it

    def __str__(self) -> str:
        table = [(str(s), value_text(s.value), _counts_text(s.counts)) for s in self.path]
        table = [("Path", "Value", "Training rows that get here"), *table]
        table.append((f"-> {label_text(self.label)}", "", _counts_text(self.counts)))
        left, middle = (max(len(line[at]) for line in table) for at in (0, 1))
        lines = [f"Prediction: {label_text(self.label)} ({self.probabilities[self.label]:.1%})", ""]
        lines += [f"{a:{left}}  {b:{middle}}  {c}" for a, b, c in table]
        if not self.reason:
            return "\n".join([*lines, "", "Reason: every row gets this label."])
        values = {step.column: step.value for step in self.path}
        given = row_text({column: values[column] for column in self.reason})
        reason = f"Reason: {given}, whatever the other columns hold."
        has_blank = any(step.note == UNSEEN_BLANK for step in self.path)
        rule = conjunction(self.conditions, blanks=has_blank or None)
        return "\n".join([*lines, "", reason, f"Rule: {rule}"])


def explain(model: "Fitted", row: Any, *, node_limit: int | None = None) -> Explanation:
    """The path of `row`, and a set of its columns that forces its label with none to spare.

    The reason is drawn from the columns on the path. Other reasons, even shorter ones, may exist.

    >>> import learner
    >>> table = {"age": [20, 20, 50, 50] * 20, "job": ["no", "yes"] * 40}
    >>> model = learner.fit(table, ["deny", "deny", "deny", "grant"] * 20)
    >>> why = explain(model, {"age": 50, "job": "no"})
    >>> why.label, why.reason
    ('deny', ('job',))
    """
    values, domains = model.read_row(row), remember(model).domains
    known = {at: domain.column.read(values[at]) for at, domain in domains.items()}
    path, ref = [], model.graph.root
    asked: dict[int, None] = {}
    while ref >= 0:
        number, *children = model.graph.nodes[ref]
        test = model.tests[number]
        at = test.column.index
        result = outcome(test, known[at])
        text = test.wording(result, blanks=True if known[at] is None else None)
        counts = _by_class(model, model.node_counts[ref])
        path.append(Step(test.column.key, text, values[at], counts, _note(domains[at], known[at])))
        asked[at], ref = None, children[result]
    label, compiled = model.leaf_labels[~ref], compile_labels(model, node_limit)
    places = {at: compiled.space.places[domains[at].column.name] for at in asked}
    cells = {place: domains[at].possible_cell(known[at]) for at, place in places.items()}
    rule = general_rule(compiled.space, [(compiled.graph, label)], cells)
    conditions = tuple(rule[place] for place in places.values() if place in rule)
    return Explanation(
        label=model.labels[label],
        probabilities=_by_class(model, model.leaf_probabilities[~ref]),
        path=tuple(path),
        counts=_by_class(model, model.leaf_counts[~ref]),
        reason=tuple(condition.column for condition in conditions),
        conditions=conditions,
    )


def _note(domain: Domain, known: Any) -> str:
    column = domain.column
    if known is None:
        return "blank" if column.has_blanks else UNSEEN_BLANK
    if column.is_ordered:
        return "" if domain.is_seen(known, known) else "unseen: outside the training range"
    return "" if domain.locate(known) < len(column.categories) else "unseen in training"


def _by_class(model: "Fitted", numbers: np.ndarray) -> dict[Any, float]:
    return dict(zip(model.labels, numbers.tolist(), strict=True))


def _counts_text(counts: dict[Any, float]) -> str:
    parts = [f"{count_text(n)} {label_text(label)}" for label, n in counts.items() if n]
    total = rows_text(sum(counts.values()))
    return f"{total}: {', '.join(parts)}" if parts else total
