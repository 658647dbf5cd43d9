"""Two models on the same row, or one model before and after a column moves."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from math import prod
from typing import NamedTuple

import numpy as np

from learner.model import Fitted
from learner.reasons.boxes import Boxes, overlaps
from learner.reasons.compiling import Compiled
from learner.reasons.diagrams import Box, Costs, CostTable, Diagram, distinct_rows, product
from learner.reasons.examples import Example, Options, allowed, costs_of, options_of, usual_first
from learner.reasons.goals import falling_goals, gap_goal, goals_of
from learner.reasons.questions import Aim, Measure
from learner.reasons.search import CALL_WORK, Budget, Search, find_rows, improve
from learner.reasons.space import Term
from learner.table.domain import Choice, Domain

Move = tuple[Choice, Choice]  # from one value of a column to another


class Pair:
    """Two compiled models in one space, and the rows on which they are far apart."""

    def __init__(self, first: Compiled, second: Compiled, budget: Budget) -> None:
        self.sides, self.budget = (first, second), budget

    @cached_property
    def diagram(self) -> Diagram:
        """The diagram with the first model's scores and then the second's."""
        first, second = (side.diagram for side in self.sides)
        assert isinstance(first, Diagram) and isinstance(second, Diagram)
        return product(first, second, self.budget.node_limit)

    @cached_property
    def reversed(self) -> "Pair":
        pair = Pair(self.sides[1], self.sides[0], self.budget)
        if isinstance(self.sides[1].diagram, Diagram):
            unit = np.eye(self.diagram.ends.shape[1])
            pair.diagram = self.diagram.mapped(
                np.roll(unit, self.sides[1].diagram.ends.shape[1], 1)
            )
        return pair

    def ranked(self, measures: Sequence[Measure]) -> "Pair":
        """The pair in which a graph's scores are renumbered so that its measure rises with them."""
        sides, ranks = list(self.sides), {}
        for at, (side, measure) in enumerate(zip(self.sides, measures, strict=True)):
            if side.values is not None and not side.diagram.has_points:
                quantity = measure.of(side.values)
                sides[at] = side.ranked(quantity)
                ranks[-at] = np.unique(quantity, return_inverse=True)[1]
        pair = Pair(sides[0], sides[1], self.budget)
        if isinstance(sides[0].diagram, Diagram):
            ends = self.diagram.ends.copy()
            for at, rank in ranks.items():
                ends[:, at] = rank[ends[:, at].astype(np.intp)]
            pair.diagram = self.diagram._replace(ends=ends)
        return pair

    def label_searches(self, measures: Sequence[Measure], costs: Costs) -> Iterator[Search]:
        """Searches for a row whose label is among the first measure's and not the second's."""
        pair = self.ranked(measures)
        count = pair.diagram.ends.shape[1]
        for own in goals_of(pair.sides[0], Aim(measures[0])):
            for other in goals_of(pair.sides[1], ~Aim(measures[1])):
                goal = other.within(len(own.weights), count).joined(own.within(0, count))
                yield Search(pair.diagram, goal, costs, self.budget)

    def gaps(
        self,
        measures: Sequence[Measure],
        options: Options,
        floor: float,
        budget: Budget,
        is_any: bool = False,
    ) -> Iterator[Example]:
        """Rows on which the first measure passes the second by ever more, and by over `floor`.

        The last row has the largest gap. With `is_any` a more natural row may take its place.
        """
        pair, (costs, toll) = self.ranked(measures), costs_of(options)
        first, second = pair.sides
        found: Iterable[list[int] | None]
        if first.values is None or second.values is None:
            found = pair._search_gaps(measures, costs, floor, budget)
        else:
            values = measures[0].of(first.values), measures[1].of(second.values)
            if isinstance(first.diagram, Boxes):
                found = pair._box_gaps(*values, costs, toll, floor)
            elif pair.diagram.has_points:
                found = pair._card_gaps(*values, costs, floor)
            else:
                found = [pair._graph_gap(*values, costs, toll, floor, is_any)]
        return (
            Example.of(states, options, first, second) for states in found if states is not None
        )

    def _graph_gap(
        self,
        ones: np.ndarray,
        twos: np.ndarray,
        costs: Costs,
        toll: float,
        floor: float,
        is_any: bool,
    ) -> list[int] | None:
        first, second = self.diagram.ends.T.astype(np.intp)
        gaps = ones[first] - twos[second]
        diagram = self.diagram._replace(ends=np.arange(len(gaps), dtype=float)[:, None])
        largest = gaps[diagram.scores(allowed(costs))].max()
        if largest <= floor:
            return None
        return diagram.cheapest(gaps > floor if is_any else gaps == largest, costs, toll)

    def _box_gaps(
        self, ones: np.ndarray, twos: np.ndarray, costs: Costs, toll: float, floor: float
    ) -> Iterator[list[int]]:
        first, second = (side.diagram for side in self.sides)
        assert isinstance(first, Boxes) and isinstance(second, Boxes)

        @cache
        def ceiling(end: int) -> int:
            return int(np.count_nonzero(ones[end] - twos > floor))

        for one, two in overlaps(first, second, costs, toll, ceiling):
            yield [int(cost.argmin()) for cost in second.within(two, first.within(one, costs))]
            floor = ones[first.ends[one]] - twos[second.ends[two]]
            ceiling.cache_clear()

    def _card_gaps(
        self, ones: np.ndarray, twos: np.ndarray, costs: Costs, floor: float
    ) -> Iterator[list[int]]:
        """For each first score, find the least and the greatest second one.

        One of those has the least measure, since an amount or a probability has one peak at most.
        """
        steps = np.diff(twos)
        signs = [sign for sign in (1, -1) if (sign * steps > 0).any()] or [1]
        for sign in signs:
            table = CostTable(self.diagram.mapped(np.diag([1, sign])), dict(enumerate(costs)))
            wholes, spent = np.divmod(table.costs, 1)
            gaps = ones[table.scores] - twos[sign * wholes.astype(np.intp)]
            best = np.lexsort((spent, -gaps))[0]
            if gaps[best] > floor:
                floor = gaps[best]
                yield table.states(table.scores[best], costs)

    def _search_gaps(
        self, measures: Sequence[Measure], costs: Costs, floor: float, budget: Budget
    ) -> Iterator[list[int]]:
        goal = gap_goal(self.sides, measures, self.diagram.ends.shape[1])
        return (states for _, states in improve(Search(self.diagram, goal, costs, budget), floor))


def find_harm(
    model: Fitted,
    compiled: Compiled,
    domain: Domain,
    moves: list[Move],
    watched: list[tuple[Measure, int]],
    budget: Budget,
) -> tuple[Measure, list[Example]] | None:
    """A measure that some move lowers (sign 1) or raises (-1), and the rows before and after it.

    The column's states are replaced by the moves, once by where they start and once by where they
    end. One search for a gap between those two diagrams then covers all moves.
    """
    place = compiled.space.places[domain.column.name]
    ends = np.array([[domain.state_of[side.cell] for side in move] for move in moves]).T
    before, after = (compiled._replace(diagram=compiled.diagram.moved(place, end)) for end in ends)
    options, pair = options_of(compiled.space), Pair(before, after, budget)
    options[place] = [
        Choice(max(a.oddness, b.oddness), at / len(moves), a.cell, a.known)
        for at, (a, b) in enumerate(moves)
    ]
    for usable, (measure, sign) in itertools.product(usual_first(options), watched):
        falls = _Fall(model, pair if sign > 0 else pair.reversed, place, ends[::sign], measure)
        if row := falls.example(usable):
            examples = []
            for choice in moves[row.states[place]]:
                states, choices = [*row.states], [*row.choices]
                states[place], choices[place] = domain.state_of[choice.cell], choice
                examples.append(row._replace(states=states, choices=choices))
            return measure, examples
    return None


class _Fall(NamedTuple):
    """The search for a row on which a move lowers a measure. The state at `place` is the move."""

    model: Fitted
    pair: Pair
    place: int
    ends: np.ndarray  # (2, moves): the column's own states before and after each move
    measure: Measure

    def accepts(self, rows: np.ndarray) -> np.ndarray:
        found = []
        for end in self.ends:
            states = rows.copy()
            states[self.place] = end[rows[self.place]]
            found.append(self.measure.of(self.pair.sides[0].space.values(self.model, states)))
        return np.asarray(found[0] > found[1])

    def example(self, options: Options) -> Example | None:
        before, measures = self.pair.sides[0], [self.measure] * 2
        costs, _ = costs_of(options)
        rows: Iterable[list[int]] = ()
        if before.values is None:
            rows = (
                () if self._is_ruled_out(costs) else find_rows(self._searches(costs), self.accepts)
            )
            return next((Example.of(states, options, before) for states in rows), None)
        steps = np.diff(self.measure.of(before.values))
        if before.diagram.has_points and ((steps >= 0).all() or (steps <= 0).all()):
            # The measure follows the total, so it can only fall where the total moves that way.
            states = self._against_total(np.sign(steps.sum()), costs)
            if states is None or self.accepts(np.array(states)[:, None]).item():
                return Example.of(states, options, before) if states else None
        if before.diagram.has_points and self.measure.is_label:
            rows = find_rows(self.pair.label_searches(measures, costs))
            return next((Example.of(states, options, before) for states in rows), None)
        return next(self.pair.gaps(measures, options, 0, self.pair.budget, is_any=True), None)

    def _against_total(self, sign: float, costs: Costs) -> list[int] | None:
        """The cheapest row on which the move lowers `sign` times the total."""
        lost = self.pair.diagram.mapped(np.array([[sign], [-sign]]))
        return CostTable(lost, dict(enumerate(costs))).cheapest(1, costs)[1]

    def _is_ruled_out(self, costs: Costs) -> bool:
        """Whether no move gives another class more points than it gives one of the measure's."""
        target, classes = self.measure.target, self.measure.classes or ()
        if self.measure.is_label and target.cutoff is not None:
            return False
        unit = np.eye(len(target.labels))
        others = [at for at in range(len(unit)) if at not in classes]
        for own in classes:
            lead = unit[:, [own]] - unit[:, others]
            lost = self.pair.diagram.mapped(np.vstack([lead, -lead]))
            if (lost.highest(allowed(costs))[lost.root] > 0).any():
                return False
        return True

    def _searches(self, costs: Costs) -> Iterator[Search]:
        """Searches for each change in the totals that a move can make, within its context."""
        before, budget = self.pair.sides[0], self.pair.budget
        assert isinstance(before.diagram, Diagram)
        terms = [term for term in before.space.terms(self.model) if self.place in term.factors]
        for context in _contexts(terms, self.place, costs):
            budget.work -= CALL_WORK
            budget.require()
            states = {place: flags.argmax() for place, flags in context.items()}
            points = np.zeros((len(terms[0].factors[self.place]), len(terms[0].points)))
            for term in terms:
                rest = prod(term.factors[at][states[at]] for at in term.factors if at != self.place)
                points += np.outer(term.factors[self.place] * rest, term.points)
            changes = points[self.ends[1]] - points[self.ends[0]]
            kinds = distinct_rows(changes + 0.0)[1]
            for kind in dict.fromkeys(kinds[costs[self.place] < np.inf].tolist()):
                box = context | {self.place: kinds == kind}
                within = [
                    np.where(box.get(at, True), cost, np.inf) for at, cost in enumerate(costs)
                ]
                for goal in falling_goals(self.measure, changes[(kinds == kind).argmax()]):
                    yield Search(before.diagram, goal, within, budget)


def _contexts(terms: Sequence[Term], place: int, costs: Costs) -> Iterator[Box]:
    """Boxes of the other columns within which these terms depend on `place` alone."""
    partners = sorted({at for term in terms for at in term.factors} - {place})
    groups = []
    for at in partners:
        factors = np.column_stack([term.factors[at] for term in terms if at in term.factors])
        kinds, is_allowed = distinct_rows(factors)[1], costs[at] < np.inf
        groups.append([is_allowed & (kinds == kind) for kind in np.unique(kinds[is_allowed])])
    return (dict(zip(partners, flags, strict=True)) for flags in itertools.product(*groups))
