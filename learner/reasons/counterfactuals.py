"""The least change to a row that gives it another label: a shortest path in the compiled graph."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from learner.model.words import label_text
from learner.reasons.examples import prices
from learner.reasons.names import find_column, find_label, value_text
from learner.reasons.space import compile_labels
from learner.table.column import quoted
from learner.table.rows import read_row

if TYPE_CHECKING:
    from learner.model import Fitted


@dataclass(frozen=True)
class Counterfactual:
    """New values for some columns, and the label that they bring."""

    changes: dict[str | int, Any]
    label: Any
    row: dict[str | int, Any]  # the training columns that the caller gave, with the changes made
    before: dict[str | int, Any]  # the old value of each changed column

    def __str__(self) -> str:
        if not self.changes:
            return f"The prediction is already {label_text(self.label)}."
        lines = [
            f"  {quoted(str(key))}: {value_text(self.before[key])} -> {value_text(value)}"
            for key, value in self.changes.items()
        ]
        count = f"{len(lines)} column" + "s" * (len(lines) > 1)
        return "\n".join([f"To get {label_text(self.label)}, change {count}:", *lines])


def counterfactual(
    model: "Fitted",
    row: Any,
    to: Any = None,
    fixed: Iterable[Any] = (),
    *,
    node_limit: int | None = None,
) -> Counterfactual | None:
    """The fewest columns to change for the label `to`, or for any other; None if none can.

    Columns in `fixed` keep their values. Among equally few changes it avoids blanks and unseen
    values, and then moves numbers least, as a share of their training range.

    >>> import learner
    >>> model = learner.fit({"age": range(60)}, ["young"] * 30 + ["old"] * 30)
    >>> print(counterfactual(model, {"age": 12}))
    To get old, change 1 column:
      age: 12 -> 30
    >>> counterfactual(model, {"age": 12}, fixed=["age"]) is None
    True
    """
    fixed = () if fixed is None else fixed
    names = [fixed] if isinstance(fixed, str) or not isinstance(fixed, Iterable) else fixed
    frozen = {find_column(model, name).index for name in names}
    values, compiled = model.read_row(row), compile_labels(model, node_limit)
    domains = compiled.space.domains
    known = [domain.column.read(values[domain.column.index]) for domain in domains]
    states = [domain.state(value) for domain, value in zip(domains, known, strict=True)]
    classes = np.arange(len(model.labels))
    if to is None:
        targets = classes != compiled.graph.follow(states).terminal
    else:
        targets = classes == find_label(model, to)
    choices = [domain.choices(value) for domain, value in zip(domains, known, strict=True)]
    costs = []
    for domain, options, state in zip(domains, choices, states, strict=True):
        change = np.inf if domain.column.index in frozen else 1.0
        costs.append(change + prices(options, len(domains)))
        costs[-1][state] = 0
    path = compiled.graph.cheapest(costs, targets)
    if path is None:
        return None
    moved = [place for place, state in path.states.items() if state != states[place]]
    changes = {
        domains[place].column.key: domains[place].value(choices[place][path.states[place]].known)
        for place in sorted(moved, key=lambda place: domains[place].column.index)
    }
    old = _as_dict(model, row)
    before = {key: old[key] for key in changes}
    return Counterfactual(changes, model.labels[path.terminal], old | changes, before)


def _as_dict(model: "Fitted", row: Any) -> dict[str | int, Any]:
    """The training columns that a row holds, under their training names."""
    fields = getattr(row, "_fields", None) or getattr(getattr(row, "dtype", None), "names", None)
    names = set(map(str, row.keys() if hasattr(row, "keys") else fields or ()))
    is_named = (hasattr(row, "keys") or fields) and {c.name for c in model.tested_columns} <= names
    given = [column for column in model.columns if not is_named or column.name in names]
    values = read_row(row, given, len(model.columns), model.is_named)
    return {column.key: value for column, value in zip(given, values, strict=True)}
