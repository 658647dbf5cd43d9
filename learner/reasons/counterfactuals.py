"""The least change to a row that gives it another label, risk or amount."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from learner.model import Fitted
from learner.model.words import is_risk
from learner.reasons.compiling import COMPILING, compile_model, limited, remember
from learner.reasons.examples import cheapest, prices
from learner.reasons.measures import Aim, answer_text, find_aim, find_measure, is_number, prediction
from learner.reasons.names import find_column, value_text
from learner.reasons.paths import leaf_of
from learner.table.column import quoted
from learner.table.domain import outcome
from learner.table.frames import read_row


@dataclass(frozen=True)
class Counterfactual:
    """New values for some columns, and the prediction that they bring."""

    changes: dict[str | int, Any]
    label: Any  # or the amount
    value: float | None  # the probability that was aimed at; else the event's risk, or the amount
    row: dict[str | int, Any]  # the training columns that the caller gave, with the changes made
    before: dict[str | int, Any]  # the old value of each changed column
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def counterfactual(
    model: Fitted,
    row: Any,
    to: Any = None,
    fixed: Iterable[Any] = (),
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    node_limit: int | None = None,
) -> Counterfactual | None:
    """The fewest columns to change for the label `to`, or for any other; None if none can.

    With `at_least` or `at_most` it aims at an amount, or at the probability of `to`, which is by
    default the event. An amount given as `to` is to be reached or passed.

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
    values, domains = model.read_row(row), remember(model).domains
    known = {at: domain.column.read(values[at]) for at, domain in domains.items()}
    own = {at: domain.state(known[at]) for at, domain in domains.items()}
    start = leaf_of(model, [outcome(test, known[test.column.index]) for test in model.tests])
    aim = _aim(model, start, to, at_least, at_most)
    with limited(node_limit, COMPILING) as limit:
        compiled = compile_model(model, limit, by_label=aim.measure is None)
        order = [domain.column.index for domain in compiled.space.domains]
        choices = {at: domains[at].choices(known[at]) for at in order}
        costs = [prices(choices[at], len(order)) + (np.inf if at in frozen else 1) for at in order]
        for cost, at in zip(costs, order, strict=True):
            cost[own[at]] = 0
        states = cheapest(compiled.gauge(aim.flags), costs, limit)
    if states is None:
        return None
    changes = {
        domains[at].column.key: domains[at].value(choices[at][state].known)
        for at, state in sorted(zip(order, states, strict=True))
        if state != own[at]
    }
    old, end = _as_dict(model, row), leaf_of(model, compiled.space.outcomes(model.tests, states))
    before = {key: old[key] for key in changes}
    measure = aim.measure or (None if model.event is None else find_measure(model))
    value = None if measure is None else float(measure.values[end])
    text = _text(model, aim, before, changes, start, end)
    return Counterfactual(changes, prediction(model, end), value, old | changes, before, text)


def _aim(model: Fitted, start: int, to: Any, at_least: Any, at_most: Any) -> Aim:
    has_limit = at_least is not None or at_most is not None
    if model.target.is_amount and to is not None:
        if has_limit or not is_number(to):
            raise ValueError(
                "The model predicts an amount. Give one number: to, at_least or at_most."
            )
        rises = to >= prediction(model, start)
        return find_aim(model, None, to if rises else None, None if rises else to)
    if to is None and not has_limit and not model.target.is_amount:
        return Aim(np.array(model.leaf_labels) != model.leaf_labels[start], "")
    if not has_limit and is_number(to) and 0 < to < 1 and to not in model.labels:
        raise ValueError(f"to is a label. To aim at a risk, pass at_most={to} or at_least={to}.")
    return find_aim(model, to, at_least, at_most)


def _text(model: Fitted, aim: Aim, before: dict, changes: dict, start: int, end: int) -> str:
    goal = aim.text or answer_text(model, end, None)
    if not changes:
        return f"T{aim.subject[1:]} is already {goal}."
    opening = f"To make {aim.subject}" if aim.measure else "To get"
    lines = [f"{opening} {goal}, change {len(changes)} column{'s' * (len(changes) > 1)}:"]
    for key, value in changes.items():
        lines.append(f"  {quoted(str(key))}: {value_text(before[key])} -> {value_text(value)}")
    if measure := aim.measure or (is_risk(model.target) and find_measure(model)):
        ends = measure.values[[start, end]]
        was, now = map(measure.parting(ends).text, ends)
        lines.append(f"T{measure.name[1:]} goes from {was} to {now}.")
    return "\n".join(lines)


def _as_dict(model: Fitted, row: Any) -> dict[str | int, Any]:
    """The training columns that a row holds, under their training names."""
    fields = getattr(row, "_fields", None) or getattr(getattr(row, "dtype", None), "names", None)
    names = set(map(str, row.keys() if hasattr(row, "keys") else fields or ()))
    is_named = (hasattr(row, "keys") or fields) and {c.name for c in model.tested_columns} <= names
    given = [column for column in model.columns if not is_named or column.name in names]
    values = read_row(row, given, len(model.columns), model.is_named)
    return {column.key: value for column, value in zip(given, values, strict=True)}
