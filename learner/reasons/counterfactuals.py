"""The least change to a row that gives it another label, risk or amount."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from learner.errors import OptionError
from learner.model import Fitted
from learner.reasons.compiling import Compiled, compile_model, limited
from learner.reasons.diagrams import Costs, CostTable, Diagram, Layer, product
from learner.reasons.examples import prices
from learner.reasons.goals import goals_of
from learner.reasons.questions import (
    Aim,
    answer_text,
    find_aim,
    find_column,
    find_measure,
    has_measure,
    is_number,
    label_measure,
    prediction,
    shortened,
    value_text,
)
from learner.reasons.search import Budget, Search, find_rows
from learner.reasons.space import space_of
from learner.table.column import quoted
from learner.table.domain import USUAL
from learner.table.frames import read_row
from learner.text.words import is_risk

OVERDRAWN = 1e9  # the points that a row loses in each form for changing too many columns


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
    values, and then moves numbers least, as a share of their training range. On a card for many
    classes it moves each changed column as little as it can, given the other changes.

    >>> import learner
    >>> model = learner.fit({"age": range(60)}, ["young"] * 30 + ["old"] * 30)
    >>> counterfactual(model, {"age": 12}).changes
    {'age': 30}
    >>> counterfactual(model, {"age": 12}, fixed=["age"]) is None
    True
    """
    fixed = () if fixed is None else fixed
    names = [fixed] if isinstance(fixed, str) or not isinstance(fixed, Iterable) else fixed
    frozen = {find_column(model, name).index for name in names}
    given, space = model.read_row(row), space_of(model)
    known = {d.column.index: d.column.read(given[d.column.index]) for d in space.domains}
    start = space.values(model, space.row_states(known))
    aim = _aim(model, start, to, at_least, at_most)
    with limited(node_limit, "Finding the fewest changes", model) as budget:
        compiled = compile_model(model, budget.node_limit, by_label=aim.measure.is_label)
        space, own = compiled.space, compiled.space.row_states(known)[:, 0].tolist()
        choices = [domain.choices(known[domain.column.index]) for domain in space.domains]
        costs = [1 + prices(found, len(own)) for found in choices]
        for cost, domain, state in zip(costs, space.domains, own, strict=True):
            cost += np.inf if domain.column.index in frozen else 0
            cost[state] = 0
        if compiled.values is not None:
            states = compiled.diagram.cheapest(aim.flags(compiled.values), costs)
        else:
            oddness = [np.array([choice.oddness for choice in found]) for found in choices]
            oddness = [odd * (cost > 0) for odd, cost in zip(oddness, costs, strict=True)]
            states = _fewest_changes(model, compiled, aim, costs, oddness, budget)
    if states is None:
        return None
    changes = {
        column.key: space.domains[place].value(choices[place][states[place]].known)
        for column in model.tested_columns
        if states[place := space.places[column.name]] != own[place]
    }
    old, end = _as_dict(model, row), space.values(model, np.array(states, np.intp)[:, None])
    before = {key: old[key] for key in changes}
    value = None
    if not aim.measure.is_label or has_measure(model):
        value = (find_measure(model) if aim.measure.is_label else aim.measure).of(end).item()
    text = _text(model, aim, before, changes, start, end)
    return Counterfactual(changes, prediction(model, end), value, old | changes, before, text)


def _aim(model: Fitted, start: np.ndarray, to: Any, at_least: Any, at_most: Any) -> Aim:
    has_limit = at_least is not None or at_most is not None
    if model.target.is_amount and to is not None:
        if has_limit or not is_number(to):
            message = "The model predicts an amount. Give one number: to, at_least or at_most."
            raise OptionError(message, "to", "at_least", "at_most")
        rises = to >= prediction(model, start)
        return find_aim(model, None, to if rises else None, None if rises else to)
    if to is None and not has_limit and not model.target.is_amount:
        return ~Aim(label_measure(model, model.target.classes_of(start).tolist()))
    if not has_limit and is_number(to) and 0 < to < 1 and to not in model.labels:
        raise OptionError(
            f"to is a label. To aim at a risk, pass at_most={to} or at_least={to}.",
            f"at_most={to}",
            f"at_least={to}",
        )
    return find_aim(model, to, at_least, at_most)


def _fewest_changes(
    model: Fitted, compiled: Compiled, aim: Aim, costs: Costs, oddness: Costs, budget: Budget
) -> list[int] | None:
    """The states of a counterfactual on a card for many classes. The row's own states cost 0."""
    diagram, goals = compiled.diagram, goals_of(compiled, aim)
    assert isinstance(diagram, Diagram)
    if all(len(goal.offsets) == 1 for goal in goals):
        # Each goal is about one difference of totals, which makes a plain knapsack problem.
        lines = (diagram.mapped(goal.weights, goal.offsets) for goal in goals)
        found = (CostTable(line, dict(enumerate(costs))).cheapest(0, costs) for line in lines)
        return min(found, key=lambda own: own[0], default=(0, None))[1]

    def accepts(rows: np.ndarray) -> np.ndarray:
        return aim.flags(compiled.space.values(model, rows))

    def find(count: int, costs: Costs) -> list[int] | None:
        counted = product(diagram, _counter(costs, count), budget.node_limit)
        limited_goals = (
            goal._replace(weights=np.pad(goal.weights, ((0, 1), (0, 0)), constant_values=OVERDRAWN))
            for goal in goals
        )
        searches = (Search(counted, goal, costs, budget) for goal in limited_goals)
        return next(find_rows(searches, accepts), None)

    # Bounds are far tighter for few changes, but proving that none will do takes only one search.
    searches = (Search(diagram, goal, costs, budget) for goal in goals)
    if next(find_rows(searches, accepts), None) is None:
        return None
    count, states = next((n, s) for n in range(len(costs) + 1) if (s := find(n, costs)) is not None)
    worst = max((odd[state] for odd, state in zip(oddness, states, strict=True)), default=USUAL)
    for most in range(USUAL, worst):
        pairs = zip(costs, oddness, strict=True)
        if natural := find(count, [np.where(odd > most, np.inf, cost) for cost, odd in pairs]):
            return _shorten_moves(natural, costs, accepts)
    return _shorten_moves(states, costs, accepts)


def _counter(costs: Costs, most: int) -> Diagram:
    """The diagram that scores -1 if over `most` places have a state that is not free, else 0."""
    layers, below = list[Layer](), np.append(np.zeros(most + 1, np.intp), 1)
    for place in reversed(range(len(costs))):
        start = 2 + len(layers) * (most + 1)
        children = below[np.arange(most + 1) + (costs[place] > 0)[:, None]]
        layers.append(Layer(place, start, start + most + 1, children))
        below = np.append(np.arange(start, start + most + 1), 1)
    return Diagram(layers[::-1], int(below[0]), np.array([[0.0], [-1.0]]))


def _shorten_moves(
    states: list[int], costs: Costs, accepts: Callable[[np.ndarray], np.ndarray]
) -> list[int]:
    """Give each column in turn its cheapest state that keeps the row accepted, until none moves."""
    row, before = np.array(states), list[int]()
    while row.tolist() != before:
        before = row.tolist()
        for place, cost in enumerate(costs):
            cheaper = np.flatnonzero(cost < cost[row[place]])
            if len(cheaper):
                rows = row[:, None].repeat(len(cheaper), axis=1)
                rows[place] = cheaper
                row[place] = min(cheaper[accepts(rows)], key=cost.item, default=row[place])
    return before


def _text(
    model: Fitted, aim: Aim, before: dict, changes: dict, start: np.ndarray, end: np.ndarray
) -> str:
    goal, measure, space = aim.text or answer_text(model, end), aim.measure, space_of(model)
    if not changes:
        return f"T{measure.name[1:]} is already {goal}."
    opening = "To get" if measure.is_label else f"To make {measure.name}"
    columns = "1 column" if len(changes) == 1 else f"{len(changes)} columns"
    lines = [f"{opening} {goal}, change {columns}:"]
    for key, value in changes.items():
        old = shortened(space.domains[space.places[str(key)]], before[key])
        lines.append(f"  {quoted(str(key))}: {value_text(old)} -> {value_text(value)}")
    if not measure.is_label or is_risk(model.target):
        measure = find_measure(model) if measure.is_label else measure
        ends = measure.of(np.vstack([start, end]))
        was, now = map(measure.separating(ends).text, ends)
        lines.append(f"T{measure.name[1:]} goes from {was} to {now}.")
    return "\n".join(lines)


def _as_dict(model: Fitted, row: Any) -> dict[str | int, Any]:
    """The training columns that a row holds, under their training names."""
    fields = getattr(row, "_fields", None) or getattr(getattr(row, "dtype", None), "names", None)
    names = set(map(str, row.keys() if hasattr(row, "keys") else fields or ()))
    is_named = (hasattr(row, "keys") or fields) and {c.name for c in model.tested_columns} <= names
    given = [column for column in model.columns if not is_named or column.name in names]
    values = read_row(row, given, model.width, model.is_named)
    return {column.key: value for column, value in zip(given, values, strict=True)}
