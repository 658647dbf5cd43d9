"""Concrete rows that show an answer, made of the most natural values that can."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from learner.reasons.layers import ColumnGraph
from learner.reasons.space import Space
from learner.table.column import Column
from learner.table.conditions import Condition
from learner.table.domain import STRANGE, Choice, Domain

STRANGE_NOTE = "This takes a blank in a column that had none in training, or an unseen category."


class Example(NamedTuple):
    """A value for each place, and where they lead."""

    choices: list[Choice]
    asked: list[int]  # the places that matter
    terminals: tuple[int, ...]  # in each graph that the question is about

    @property
    def is_strange(self) -> bool:
        return any(self.choices[place].oddness >= STRANGE for place in self.asked)


def prices(choices: Sequence[Choice | None], column_count: int) -> np.ndarray:
    """Costs that rank rows by strange values, then unusual ones, then distance.

    Their sum over a row's columns stays below 1.
    """
    scale = _scale(column_count)
    weights = (0, scale**2, scale)
    return np.array(
        [np.inf if c is None else weights[c.oddness] + c.distance * scale**4 for c in choices]
    )


def _scale(column_count: int) -> float:
    """A factor so small that all columns together do not make up for one step in rank."""
    return 1 / (2 * column_count + 2)


def find_example(
    space: Space,
    graph: ColumnGraph,
    targets: np.ndarray,
    given: Mapping[str, Condition] | None = None,
) -> Example | None:
    """The most natural row that reaches a flagged terminal and meets the `given` conditions."""
    given = given or {}
    options = [_options(domain, given.get(domain.column.name)) for domain in space.domains]
    costs = [prices(choices, len(options)) for choices in options]
    toll = _scale(len(options)) ** 3  # few columns that matter count for more than distance
    path = graph.cheapest([cost - cost.min() for cost in costs], targets, toll)
    if path is None:
        return None
    states = [path.states.get(place, int(cost.argmin())) for place, cost in enumerate(costs)]
    chosen = [choices[state] for choices, state in zip(options, states, strict=True)]
    return Example([choice for choice in chosen if choice], list(path.states), (path.terminal,))


def _options(domain: Domain, condition: Condition | None) -> Sequence[Choice | None]:
    """The best value of each state that meets a condition, whose cells may be finer."""
    if condition is None:
        return domain.choices()
    best = {domain.state(choice.known): choice for choice in reversed(ranked(condition))}
    return [best.get(state) for state in range(len(domain.signatures))]


def ranked(condition: Condition) -> list[Choice]:
    """A value from each cell of a condition, the most natural first."""
    return sorted(map(condition.domain.choice, filter(condition.has, condition.domain.cells)))


def example_row(columns: Iterable[Column], space: Space, example: Example) -> dict[Any, Any]:
    """The example as a whole row. A column that no model tests gets a value from training."""
    row = {}
    for column in columns:
        place = space.places.get(column.name)
        domain = Domain(column, ()) if place is None else space.domains[place]
        choice = domain.choices()[0] if place is None else example.choices[place]
        row[column.key] = domain.value(choice.known)
    return row
