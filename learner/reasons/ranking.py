"""The columns that add most to each row's risk or amount, for many rows at once.

A column adds what `explain` gives as its cost: how far the measure would fall if that column alone
took its best value. On a card that takes no search, since only a few values can ever be the best.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import index
from typing import Any, NamedTuple

import numpy as np

from learner.errors import OptionError
from learner.model import Fitted
from learner.model.readouts import Formula, Grades, Softmax
from learner.reasons.diagrams import distinct_rows
from learner.reasons.questions import Measure, has_measure, own_measure
from learner.reasons.space import has_totals, plain_lines, space_of
from learner.table.column import Column
from learner.table.domain import STRANGE
from learner.table.routing import output_scores, pack
from learner.table.tests import Ladder
from learner.written import Line, Literal

BATCH_NUMBERS = 1 << 16  # rows times classes that are held at once
MAX_SWITCHES = 10  # contexts of one column, for which every combination is tried
MAX_LOG_ODDS = 350  # the product of two such odds is still a float
ROUNDING = 1e-13  # a probability that falls by less than this share of itself has not fallen


@dataclass(frozen=True, eq=False)
class Reasons(Sequence[list[Any]]):
    """For each row, a list of the names of the columns that add most, the largest first."""

    names: np.ndarray  # (rows, top), with None where a row has no further reason
    totals: np.ndarray | None  # on a card with one column of points

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return [self[row] for row in range(len(self))[at]]
        return [name for name in self.names[at].tolist() if name is not None]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.names, dtype, copy=copy)

    def __repr__(self) -> str:
        shown = 10
        rest = f" and {len(self) - shown:,} more rows" if len(self) > shown else ""
        return f"<Reasons {self[:shown]}{rest}>"

    def to_dict(self) -> dict[str, np.ndarray]:
        """The columns total, reason_1 and so on, as the command line and SQL give them."""
        columns = {} if self.totals is None else {"total": self.totals}
        return columns | {f"reason_{at + 1}": names for at, names in enumerate(self.names.T)}


def reasons(model: Fitted, X: Any, top: int = 3) -> Reasons:
    """For each row, the names of the first `top` columns of `explain(row).costs`.

    A column that adds nothing is never a reason. Of two that add the same, the one that came first
    in the training table comes first.

    >>> import learner
    >>> table = {"late": [0, 0, 1, 1] * 20, "debt": [0, 9] * 40}
    >>> model = learner.fit(table, [0, 0, 0, 1] * 20)
    >>> reasons(model, {"late": [1, 0], "debt": [9, 0]})
    <Reasons [['late', 'debt'], []]>
    """
    if isinstance(top, bool) or index(top) < 1:
        raise OptionError(f"top must be 1 or more, not {top!r}.", "top")
    space, target = space_of(model), model.target
    costs = _CardCosts(model) if has_totals(model) else _GraphCosts(model)
    count = len(space.domains)
    places, totals = [np.zeros((0, top), np.intp)], [np.zeros(0, np.int64)]
    has_total = model.form == "card" and target.has_leaves
    for row_count, cells in model.blocks(X):
        (scores,) = model.scores_of(cells, row_count)
        places.append(_largest(costs.of(space.locate(cells, row_count), scores), top))
        if has_total:
            totals.append(scores + np.int64(target.readout.start))
    keys = np.fromiter([*(domain.column.key for domain in space.domains), None], object, count + 1)
    return Reasons(keys.take(np.vstack(places)), np.concatenate(totals) if has_total else None)


def _largest(costs: np.ndarray, top: int) -> np.ndarray:
    """(rows, top): the places of the largest positive costs (places, rows), and -1 for none."""
    count, row_count = costs.shape
    found = np.full((top, row_count), -1, np.intp)
    countdown = np.arange(count, 0, -1, dtype=np.min_scalar_type(count))[:, None]
    for places in found[:count]:
        best = costs.max(axis=0)
        first = count - ((costs == best) * countdown).max(axis=0)
        np.copyto(places, first, where=best > 0)
        costs[first, np.arange(row_count)] = 0
    return found.T


def total_sign(measure: Measure) -> int:
    """1 if the measure rises with a card's one total, -1 if it falls, and else 0."""
    target, readout, classes = measure.target, measure.target.readout, measure.classes or ()
    if not isinstance(readout, Formula | Grades):
        return 0
    sign = -1 if readout.step < 0 else 1
    if isinstance(readout, Grades):
        return sign if len(target.labels) - 1 in classes else -sign if 0 in classes else 0
    if readout.link == "logit":
        return sign if target.event in classes else -sign
    return -sign if readout.link == "log" and readout.base < 0 else sign


def card_sign(model: Fitted) -> int:
    """The `total_sign` of what the reasons of every row are about."""
    return total_sign(own_measure(model, 0)) if has_measure(model) or model.target.is_ordered else 0


class _Effect(NamedTuple):
    """The lines that read one column, grouped by what they ask of the other columns."""

    lines: list[Line]
    contexts: list[tuple[Literal, ...]]  # the first is empty
    points: np.ndarray  # (states, contexts, scores)
    candidates: np.ndarray  # the states of which one is the best for any row


def _effects(model: Fitted, sign: int) -> Iterator[_Effect]:
    """For each place. With a `sign`, the points are multiplied by it, and fewer are better."""
    space, every = space_of(model), plain_lines(model)
    width = np.size(model.target.readout.start)
    for place, domain in enumerate(space.domains):
        lines, tables = [], dict[tuple[Literal, ...], np.ndarray]()
        tables[()] = np.zeros((len(domain.signatures), width), np.int64)
        for conditions, written in every:
            others = tuple(c for c in conditions if space.outcomes(model.tests[c[0]])[0] != place)
            if others != conditions:
                lines.append(Line(conditions, tuple((sign or 1) * own for own in written)))
                table = np.outer(space.factors(model, conditions)[place], lines[-1].points)
                tables[others] = tables.get(others, 0) + table
        points = np.stack(list(tables.values()), axis=1).astype(np.int32)
        states = np.flatnonzero([choice.oddness < STRANGE for choice in space.choices[place]])
        flat = points.reshape(len(points), -1)
        states = states[np.sort(np.unique(flat[states], axis=0, return_index=True)[1])]
        if sign or not model.target.is_ordered:
            # The measure is lowest at one end of a straight run, such as a slope.
            is_between = (np.diff(flat[states], 2, axis=0) == 0).all(axis=1)
            states = np.delete(states, 1 + np.flatnonzero(is_between))
        if sign and len(states):
            has_rungs = [any(isinstance(model.tests[t], Ladder) for t, _ in c) for c in tables]
            states = states[_fewest_points(flat[states], np.array(has_rungs))]
        yield _Effect(lines, list(tables), points, states)


def _fewest_points(points: np.ndarray, has_rungs: np.ndarray) -> np.ndarray:
    """The rows of `points` (states, contexts) that some row of a table may find the lowest.

    The first context always holds, and one without rungs counts once or not at all.
    """
    kept = np.flatnonzero([(points <= own).all(axis=1).sum() == 1 for own in points])
    switches = np.flatnonzero(~has_rungs)[1:]
    if len(switches) > MAX_SWITCHES:
        return kept
    patterns = np.array(list(product((0, 1), repeat=len(switches))), np.int64)
    sums = points[kept, :1] + points[kept][:, switches] @ patterns.T
    kinds = distinct_rows(points[kept][:, has_rungs])[1]
    best = (kept[kinds == kind][sums[kinds == kind].argmin(axis=0)] for kind in np.unique(kinds))
    return np.unique(np.concatenate(list(best)))


class ColumnPoints(NamedTuple):
    """A column adds the points of its `lines`, less the fewest of any of its `alternatives`."""

    column: Column
    lines: tuple[Line, ...]
    alternatives: tuple[tuple[Line, ...], ...]  # what those lines give at some values of the column


class ReasonPlan(NamedTuple):
    """How to find a card's reasons from its points, which are signed so that more is riskier.

    With t = `sign` times the sum of the card's lines, a column that adds points is a reason unless
    t <= `floor` or t - points >= `ceiling`, where the amount is held at a limit.
    """

    columns: tuple[ColumnPoints, ...]  # of two that add the same, the earlier comes first
    sign: int
    floor: int | None = None
    ceiling: int | None = None


def reason_plan(model: Fitted) -> ReasonPlan:
    """The arithmetic behind `reasons`, for an export to write out."""
    if not (sign := card_sign(model)):
        raise OptionError(
            "Exported reasons need a card for a risk, an amount or ordered classes. "
            'Fit with form="card", or use model.reasons, which answers for every model.',
            'form="card"',
        )
    columns = []
    for domain, effect in zip(space_of(model).domains, _effects(model, sign), strict=True):
        alternatives = tuple(
            tuple(Line(c, (p,)) for c, p in zip(effect.contexts, own, strict=True) if p or not c)
            for own in effect.points[effect.candidates, :, 0].tolist()
        )
        if effect.lines and alternatives:
            columns.append(ColumnPoints(domain.column, tuple(effect.lines), alternatives))
    return ReasonPlan(tuple(columns), sign, *_limits(model, sign))


def _limits(model: Fitted, sign: int) -> tuple[int | None, int | None]:
    """The last signed score at an amount's lower limit, and the first at its upper one."""
    readout, scores = model.target.readout, model.target.scores
    if not isinstance(readout, Formula):
        return None, None
    amounts = readout.at(scores)
    low, high = (sign * scores[amounts == limit] for limit in readout.limits)
    return low.max().item() if len(low) else None, high.min().item() if len(high) else None


class _CardCosts:
    """Costs on a card: in points if the measure follows one total, and else in probability."""

    def __init__(self, model: Fitted) -> None:
        self.model, self.sign, self.space = model, card_sign(model), space_of(model)
        self.effects = list(_effects(model, self.sign))
        contexts = {context for effect in self.effects for context in effect.contexts}
        self.factors = {context: self.space.factors(model, context) for context in contexts}

    def of(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        if self.sign:
            return self._points(rows, self.sign * scores)
        target, costs = self.model.target, np.zeros(rows.shape)
        labels = target.classes_of(target.values(scores))
        for label in np.unique(labels).tolist():
            measure, numbers = own_measure(self.model, label), np.flatnonzero(labels == label)
            is_one_class = not target.has_leaves and len(measure.classes or ()) == 1
            find = self._class_costs if is_one_class else self._measure_costs
            batch_count = 1 + len(numbers) * len(target.labels) // BATCH_NUMBERS
            for own in np.array_split(numbers, batch_count):
                costs[:, own] = find(measure, rows[:, own], scores[own])
        return costs

    def _split(
        self, place: int, points: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The sum of a place's `points` as the rows are, and at each of its candidate states.

        Each is (rows, scores), or (scores,) where it is the same for all rows.
        """
        _, contexts, _, candidates = self.effects[place]
        own, others = points[:, 0].take(rows[place], axis=0), list(points[candidates, 0])
        for at, context in enumerate(contexts[1:], 1):
            factors = self.factors[context].items()
            times = reduce(np.multiply, (f.astype(own.dtype).take(rows[p]) for p, f in factors))[
                :, None
            ]
            own += times * points[:, at].take(rows[place], axis=0)
            pairs = zip(others, points[candidates, at], strict=True)
            others = [other + times * more for other, more in pairs]
        return own, others

    def _points(self, rows: np.ndarray, signed_scores: np.ndarray) -> np.ndarray:
        costs = np.zeros(rows.shape, np.int32)
        for place, cost in enumerate(costs):
            own, others = self._split(place, self.effects[place].points, rows)
            if others:
                np.subtract(own, reduce(np.minimum, others), out=cost[:, None])
        floor, ceiling = _limits(self.model, self.sign)
        if floor is not None:
            costs *= signed_scores > floor
        if ceiling is not None:
            costs *= signed_scores - costs < ceiling
        return costs

    def _measure_costs(self, measure: Measure, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        values, costs = self.model.target.values, np.zeros(rows.shape)
        now = measure.of(values(scores))
        for place, cost in enumerate(costs):
            own, others = self._split(place, self.effects[place].points, rows)
            changes = ((other - own).reshape(scores.shape) for other in others)
            cost += now - reduce(np.minimum, (measure.of(values(scores + c)) for c in changes), now)
        return costs

    def _class_costs(self, measure: Measure, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """For one class of many, whose probability is 1 over the sum of the odds against it.

        A cost is the fall as a share of what is left, which tells apart two falls to nearly 0.
        """
        readout, costs = self.model.target.readout, np.zeros(rows.shape)
        assert isinstance(readout, Softmax)

        def log_odds(points: np.ndarray) -> np.ndarray:
            return np.asarray(readout.step * (points - points[..., measure.classes]))

        def odds(logs: np.ndarray) -> np.ndarray:
            return np.asarray(np.exp(np.minimum(logs, MAX_LOG_ODDS)))

        logs, now = log_odds(scores + readout.start), measure.of(readout.at(scores))
        for place, cost in enumerate(costs):
            own, others = self._split(place, log_odds(self.effects[place].points), rows)
            rest = odds(logs - own)
            sums = (rest @ odds(x) if x.ndim == 1 else np.vecdot(rest, odds(x)) for x in others)
            cost += now * reduce(np.maximum, sums, np.ones(1)) - 1
        return costs * (costs > ROUNDING)


class _GraphCosts:
    """Costs from sending all rows down the graph once for each state of each column."""

    def __init__(self, model: Fitted) -> None:
        self.space, self.model, target = space_of(model), model.expanded(), model.target
        labels = [0] if has_measure(model) else range(len(model.labels))
        self.by_label = np.array([own_measure(model, at).of(target.leaf_values) for at in labels])
        self.label_of = np.zeros(len(target.leaf_values), np.intp)
        if not has_measure(model):
            self.label_of[:] = target.leaf_labels

    def of(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        model, count, written = self.model, rows.shape[1], self.model.written
        everyone, holds = pack(np.ones(count, bool)), list(map(pack, self.space.holds(model, rows)))
        outcomes, nobody = list(map(self.space.outcomes, model.tests)), np.zeros_like(everyone)

        def route(holds: list[np.ndarray]) -> np.ndarray:
            return output_scores(
                written, written.graph.root, written.with_parts(holds, everyone), count
            )

        leaves = model.target.places(scores)
        starts = self.label_of.take(leaves) * self.by_label.shape[1]
        lowest = np.full(rows.shape, np.inf)
        for place, least in enumerate(lowest):
            for state, choice in enumerate(self.space.choices[place]):
                if choice.oddness < STRANGE:
                    changed = [
                        own if at != place else everyone if table[state] else nobody
                        for own, (at, table) in zip(holds, outcomes, strict=True)
                    ]
                    found = self.by_label.take(starts + model.target.places(route(changed)))
                    np.minimum(least, found, out=least)
        return self.by_label.take(starts + leaves) - lowest
