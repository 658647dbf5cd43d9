"""Rows that show an answer, made of the most natural values that can, and rules around them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from learner.model import Fitted
from learner.model.target import Target
from learner.reasons.boxes import Boxes, concatenate
from learner.reasons.compiling import Compiled
from learner.reasons.diagrams import Box, Costs, Diagram, loosen
from learner.reasons.goals import goals_of, odds_goal
from learner.reasons.questions import Aim, Measure
from learner.reasons.search import Budget, Search, find_rows, improve
from learner.reasons.space import Space
from learner.table.column import Column
from learner.table.conditions import Condition
from learner.table.domain import STRANGE, Choice, Domain

STRANGE_NOTE = (
    "This takes a kind of value that its column never held in training: "
    "a blank, a category or a fraction."
)

Options = list[Sequence[Choice | None]]  # for each place, a value for each state that is allowed
Rule = dict[int, Condition]  # by place


class Example(NamedTuple):
    """A state and a value for each place."""

    space: Space
    states: list[int]
    choices: list[Choice]
    asked: list[int]  # the places that matter

    @classmethod
    def of(cls, states: list[int], options: Options, *compiled: Compiled) -> "Example":
        chosen = [choices[state] for choices, state in zip(options, states, strict=True)]
        asked = sorted({place for own in compiled for place in own.diagram.asked(states)})
        return cls(compiled[0].space, states, [choice for choice in chosen if choice], asked)

    @property
    def is_strange(self) -> bool:
        return any(self.choices[place].oddness >= STRANGE for place in self.asked)

    def values(self, model: Fitted) -> np.ndarray:
        return self.space.values(model, np.array(self.states, np.intp)[:, None])

    def row(
        self,
        columns: Iterable[Column],
        target: Target,
        given: Mapping[str, Condition] | None = None,
    ) -> dict[str | int, Any]:
        """The whole row. A column that no model tests meets `given`, or is as in training.

        An exposure is 1, so that the prediction is the rate.
        """
        row = {}
        for column in columns:
            if (place := self.space.places.get(column.name)) is not None:
                domain, choice = self.space.domains[place], self.choices[place]
            elif given and column.name in given:
                domain, choice = given[column.name].domain, _ranked(given[column.name])[0]
            elif target.exposure is not None and column.name == target.exposure.name:
                row[column.key] = 1
                continue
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
    options: Options = list(space.choices)
    for name, condition in (given or {}).items():
        if (place := space.places.get(name)) is not None:
            domain = space.domains[place]
            best = {domain.state(choice.known): choice for choice in reversed(_ranked(condition))}
            options[place] = [best.get(state) for state in range(len(domain.signatures))]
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


def costs_of(options: Options) -> tuple[list[np.ndarray], float]:
    """The prices, and a toll by which few columns that matter count for more than distance."""
    costs = [prices(choices, len(options)) for choices in options]
    return [cost - cost.min() for cost in costs], _scale(len(options)) ** 3


def allowed(costs: Costs) -> Box:
    return {place: cost < np.inf for place, cost in enumerate(costs)}


def find_example(
    model: Fitted, compiled: Compiled, aim: Aim, options: Options, budget: Budget
) -> Example | None:
    """A natural row that meets the aim, if any row does."""
    diagram = compiled.diagram
    if compiled.values is not None:
        states = diagram.cheapest(aim.flags(compiled.values), *costs_of(options))
        return None if states is None else Example.of(states, options, compiled)
    assert isinstance(diagram, Diagram)
    for usable in usual_first(options):
        costs, _ = costs_of(usable)
        searches = (Search(diagram, goal, costs, budget) for goal in goals_of(compiled, aim))
        for states in find_rows(
            searches, lambda rows: aim.flags(compiled.space.values(model, rows))
        ):
            return Example.of(states, options, compiled)
    return None


def find_extreme(
    compiled: Compiled, measure: Measure, sign: int, options: Options, budget: Budget
) -> Example:
    """A natural row on which `sign` times the measure is greatest."""
    diagram, example = compiled.diagram, None
    if compiled.values is not None:
        values = measure.of(compiled.values)[diagram.scores(allowed(costs_of(options)[0]))]
        flags = sign * measure.of(compiled.values) >= (sign * values).max()
        states = diagram.cheapest(flags, *costs_of(options))
        example = None if states is None else Example.of(states, options, compiled)
    else:
        assert isinstance(diagram, Diagram)
        best = -np.inf
        for usable in usual_first(options):
            search = Search(diagram, odds_goal(measure, sign), costs_of(usable)[0], budget)
            for margin, states in improve(search, best):
                best, example = margin, Example.of(states, options, compiled)
    assert example is not None
    return example


def general_rule(
    aims: Sequence[tuple[Compiled, Aim]], cells: Mapping[int, int]
) -> tuple[Rule, bool]:
    """From the cells of a row at some places, which force each aim, a wider rule that does too.

    Also says whether it is proved to have nothing to spare: that no condition can be dropped, no
    category added, and no interval around a cell stretched.
    """
    domains, box, rule = aims[0][0].space.domains, {}, {}
    for place, cell in cells.items():
        box[place] = np.arange(len(domains[place].signatures)) == domains[place].state_of[cell]
    lists, margins, is_minimal = [], [], True
    for compiled, aim in aims:
        if isinstance(compiled.diagram, Boxes):
            assert compiled.values is not None
            lists.append(compiled.diagram.relabelled(aim.flags(compiled.values)))
            continue
        own = compiled if compiled.values is None else compiled.ranked(aim.flags(compiled.values))
        assert isinstance(own.diagram, Diagram)
        goals = goals_of(own, aim)
        diagrams = [own.diagram.mapped(goal.weights, goal.offsets) for goal in goals]
        least = [g.margin(d.lowest(box)[d.root]) for g, d in zip(goals, diagrams, strict=True)]
        at = int(np.argmax(least))
        margins.append((diagrams[at], goals[at].margin))
        is_minimal &= len(goals) == 1 and (own.values is not None or own.target.cutoff is None)
    grow = concatenate(lists).loosen if lists else partial(loosen, margins)

    def stretch(place: int, safe: np.ndarray) -> np.ndarray:
        domain = domains[place]
        if domain.column.is_ordered and cells[place] != domain.blank:
            run = next(run for run in _condition(domain, safe).runs() if cells[place] in run)
            is_near = np.array([found == 1 << domain.blank for found in domain.state_cells])
            is_near[[domain.state_of[cell] for cell in run]] = True
            safe = safe & is_near
        rule[place] = _condition(domain, safe)
        return safe

    grow(grow(box, lambda place, safe: box[place]), stretch)
    return rule, is_minimal


def box_of(rule: Rule) -> Box:
    """The states that hold some value of each condition."""
    return {
        place: np.array([bool(cells & condition.cells) for cells in condition.domain.state_cells])
        for place, condition in rule.items()
    }


def _condition(domain: Domain, flags: np.ndarray) -> Condition:
    """The values of the flagged states."""
    pairs = zip(domain.state_cells, flags.tolist(), strict=True)
    return Condition(domain, sum(cells for cells, flag in pairs if flag))
