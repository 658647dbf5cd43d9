"""Concrete rows that show an answer, made of the most natural values that can."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from learner.model import Fitted
from learner.reasons.boxes import Boxes, overlaps
from learner.reasons.frontier import NOTHING, Frontier
from learner.reasons.layers import ColumnGraph, Gauge
from learner.reasons.paths import leaf_of
from learner.reasons.space import Space
from learner.table.column import Column
from learner.table.conditions import Condition
from learner.table.domain import STRANGE, Choice, Domain

STRANGE_NOTE = (
    "This takes a kind of value that its column never held in training: "
    "a blank, a category or a fraction."
)

Options = list[Sequence[Choice | None]]  # for each place, a value for each state that is allowed


class Example(NamedTuple):
    """A state and a value for each place."""

    space: Space
    states: list[int]
    choices: list[Choice]
    asked: list[int]  # the places that matter

    @property
    def is_strange(self) -> bool:
        return any(self.choices[place].oddness >= STRANGE for place in self.asked)

    def leaf(self, model: Fitted) -> int:
        return leaf_of(model, self.space.outcomes(model.tests, self.states))

    def row(self, columns: Iterable[Column], given: Mapping[str, Condition] | None = None) -> dict:
        """The whole row. A column that no model tests meets `given`, or is as in training."""
        row = {}
        for column in columns:
            if (place := self.space.places.get(column.name)) is not None:
                domain, choice = self.space.domains[place], self.choices[place]
            elif given and column.name in given:
                domain, choice = given[column.name].domain, _ranked(given[column.name])[0]
            else:
                domain = Domain(column, ())
                choice = domain.choices()[0]
            row[column.key] = domain.value(choice.known)
        return row

    def keys(self, columns: Iterable[Column], also: Iterable[str] = ()) -> tuple[str | int, ...]:
        """The columns that matter, and those named in `also`."""
        names = {*also, *(self.space.domains[place].column.name for place in self.asked)}
        return tuple(column.key for column in columns if column.name in names)


def options_of(space: Space, given: Mapping[str, Condition] | None = None) -> Options:
    """The best value of each state that meets the conditions, whose cells may be finer."""
    options: Options = []
    for domain in space.domains:
        if given and domain.column.name in given:
            best = {domain.state(c.known): c for c in reversed(_ranked(given[domain.column.name]))}
            options.append([best.get(state) for state in range(len(domain.signatures))])
        else:
            options.append(domain.choices())
    return options


def _ranked(condition: Condition) -> list[Choice]:
    """A value from each cell of a condition, the most natural first."""
    return sorted(map(condition.domain.choice, filter(condition.has, condition.domain.cells)))


def usual_first(options: Options) -> Iterator[Options]:
    """The options without strange values, and then all of them if that is more."""
    usual: Options = [
        [c if c and c.oddness < STRANGE else None for c in found] for found in options
    ]
    if usual != options and all(map(any, usual)):
        yield usual
    yield options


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


def _costs(options: Options) -> tuple[list[np.ndarray], float]:
    """The prices, and a toll by which few columns that matter count for more than distance."""
    costs = [prices(choices, len(options)) for choices in options]
    return [cost - cost.min() for cost in costs], _scale(len(options)) ** 3


def _example(space: Space, options: Options, states: list[int], *gauges: Gauge) -> Example:
    chosen = [choices[state] for choices, state in zip(options, states, strict=True)]
    asked = sorted({place for gauge in gauges for place in gauge.graph.asked(states)})
    return Example(space, states, [choice for choice in chosen if choice], asked)


def cheapest(
    flag: Gauge, costs: Sequence[np.ndarray], node_limit: int, toll: float = 0
) -> list[int] | None:
    """The states of the cheapest row that has the flag set."""
    need = flag.need
    if isinstance(flag.graph, Boxes) or not flag.graph.has_points:
        return flag.graph.cheapest(costs, need, toll)
    best = Frontier(flag.graph, NOTHING, costs).best(
        lambda gain, loss: np.where(gain >= need, -loss, -np.inf), -np.inf, node_limit
    )
    return None if best is None else best.states


def find_example(space: Space, flag: Gauge, options: Options, node_limit: int) -> Example | None:
    """The most natural row that has the flag set."""
    costs, toll = _costs(options)
    states = cheapest(flag, costs, node_limit, toll)
    return None if states is None else _example(space, options, states, flag)


def find_gap(
    space: Space,
    first: Gauge,
    second: Gauge,
    options: Options,
    node_limit: int,
    *,
    above: float = 0,
    is_any: bool = False,
    avoided: ColumnGraph = NOTHING,
) -> Example | None:
    """The row on which `first` is furthest above `second`, if by more than `above`.

    With `is_any`, some such row whose scores are far apart. `avoided` scores 0 on it.
    """
    costs, toll = _costs(options)
    ones, twos = first.values.astype(float), second.values.astype(float)
    if isinstance(first.graph, Boxes) or isinstance(second.graph, Boxes):
        states = _gap_of_boxes(first, second, costs, toll, above, is_any, avoided)
        return None if states is None else _example(space, options, states, first, second)
    frontier = Frontier(first.graph, second.graph, costs, toll, avoided)
    is_one_scale = first.graph.has_points and np.array_equal(ones, twos)
    if is_one_scale and not frontier.can_lead(node_limit):
        return None

    def gap(gain: np.ndarray, loss: np.ndarray) -> np.ndarray:
        return ones[gain] - twos[loss.astype(np.intp)]

    def margin(gain: np.ndarray, loss: np.ndarray) -> np.ndarray:
        return np.where(gap(gain, loss) > above, gain - loss, -np.inf)

    if is_any:
        best = frontier.best(margin, -np.inf, node_limit, is_any=True)
    else:
        best = frontier.best(gap, above, node_limit)
    return None if best is None else _example(space, options, best.states, first, second)


def _gap_of_boxes(
    first: Gauge,
    second: Gauge,
    costs: list[np.ndarray],
    toll: float,
    above: float,
    is_any: bool,
    avoided: ColumnGraph,
) -> list[int] | None:
    assert isinstance(first.graph, Boxes) and isinstance(second.graph, Boxes)
    ones, twos, best = first.values.astype(float), second.values.astype(float), None

    @cache
    def ceiling(end: int) -> int:
        return int(np.count_nonzero(ones[end] - twos > above))

    for one, two in overlaps(first.graph, second.graph, costs, toll, ceiling):
        shared = second.graph.within(two, first.graph.within(one, costs))
        states = avoided.flipped(1).cheapest([cost - cost.min() for cost in shared], 1)
        if states is not None:
            if is_any:
                return states
            best, above = states, ones[first.graph.ends[one]] - twos[second.graph.ends[two]]
            ceiling.cache_clear()
    return best
