"""Why a row gets its prediction: its path, what each column costs it, and a sufficient reason.

The reason is a subset-minimal one in the sense of Shih, Choi and Darwiche, "A Symbolic Approach to
Explaining Bayesian Network Classifiers" (2018).
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from math import prod
from typing import Any

import numpy as np

import robdd
from learner.model import Fitted
from learner.model.points import split_line
from learner.model.readouts import Formula
from learner.model.target import Counts
from learner.reasons.compiling import COMPILING, compile_model, limited
from learner.reasons.examples import general_rule
from learner.reasons.questions import (
    Aim,
    Measure,
    answer_text,
    class_text,
    find_measure,
    label_measure,
    own_measure,
    prediction,
    row_text,
    shortened,
    value_text,
)
from learner.reasons.ranking import total_sign
from learner.reasons.space import has_totals, path, space_of
from learner.table.column import quoted
from learner.table.conditions import Condition, conjunction
from learner.table.domain import STRANGE, Domain
from learner.table.tests import Ladder
from learner.text.words import (
    Wording,
    aligned,
    amount_text,
    count_text,
    counts_text,
    is_risk,
    label_text,
    points_text,
    share_text,
    wrapped,
    wrapped_row,
)
from learner.written import Literal

UNSEEN_BLANK = "blank, unseen in training"


@dataclass(frozen=True)
class Step:
    """One test on a row's path, or one line of a card that holds for the row."""

    column: str | int  # or the name of a part
    text: str  # the outcome in words
    value: Any  # the row's; for a part, whether it holds
    counts: dict[Any, float]  # by class, the training rows that reach this test or meet this line
    note: str  # says so if the value is a blank or was not seen in training
    points: Any = 0  # what the line gives the row; an array on a card for many classes
    node: int = -1  # its number in the written graph

    def __str__(self) -> str:
        return self.text + (f" ({self.note})" if self.note else "")


@dataclass(frozen=True)
class Cost:
    """How far a risk or an amount would fall if one column alone took its best value."""

    column: str | int
    value: Any  # the row's
    cost: float
    best: Any  # the nearest value that takes off that much


@dataclass(frozen=True)
class Explanation:
    """A row's prediction, the path to it, and the columns behind it."""

    label: Any  # or the amount
    probabilities: dict[Any, float]
    value: float  # the amount, or the probability that the costs are about
    path: tuple[Step, ...]
    counts: dict[Any, float]  # the training rows of the leaf
    costs: tuple[Cost, ...]  # the largest first
    reason: tuple[str | int, ...]  # columns whose values force the prediction
    conditions: tuple[Condition, ...]  # how far those values can move and still force it
    is_minimal: bool  # whether it is proved that no column of the reason can be dropped
    text: str = field(default="", repr=False)

    def __str__(self) -> str:
        return self.text


def explain(
    model: Fitted, row: Any, label: Any = None, *, node_limit: int | None = None
) -> Explanation:
    """The path of `row`, its columns by what they cost it, and some that force its prediction.

    Costs are in the amount, or in the probability of `label`: by default the event, and without one
    the row's own label or, for ordered classes, that class and those above it. The reason is drawn
    from the columns on the path, and shorter ones may exist. If the model does not compile within
    `node_limit`, it may have columns to spare.

    >>> import learner
    >>> table = {"age": [20, 20, 50, 50] * 20, "job": ["no", "yes"] * 40}
    >>> model = learner.fit(table, ["deny", "deny", "deny", "grant"] * 20)
    >>> why = explain(model, {"age": 50, "job": "no"}, "deny")
    >>> why.label, why.reason, why.costs[0].best
    ('deny', ('job',), 'yes')
    """
    own, target = _Row(model, row), model.target
    label_number = 0 if target.is_amount else target.classes_of(own.values).item()
    measure = own_measure(model, label_number) if label is None else find_measure(model, label)
    costs = own.costs(measure)
    conditions, is_minimal = own.reason(node_limit)
    is_graded = target.is_amount or is_risk(target) or target.is_ordered or label is not None
    if is_graded:
        cost_of = {cost.column: cost.cost for cost in costs}
        conditions.sort(key=lambda condition: -cost_of.get(condition.column, 0))
    why = Explanation(
        label=prediction(model, own.values),
        probabilities=_by_class(model, own.values[0]),
        value=measure.of(own.values).item(),
        path=tuple(own.lines() if model.form == "card" else own.steps()),
        counts=_by_class(model, target.leaves.weights[own.leaf]),
        costs=tuple(costs),
        reason=tuple(condition.column for condition in conditions),
        conditions=tuple(conditions),
        is_minimal=is_minimal,
    )
    if is_graded:
        heading = answer_text(model, own.values, measure)
    else:
        heading = f"{label_text(why.label)} ({why.probabilities[why.label]:.1%})"
    if target.exposure is not None:
        heading += f" per unit of {quoted(target.exposure.name)}"
    blocks = [
        [f"Prediction: {heading}"],
        _card_table(own, why, measure) if model.form == "card" else _path_table(own, why),
        _cost_table(own, why, measure) if is_graded or has_totals(model) else [],
        [] if target.is_amount or has_totals(model) else _reason_lines(own, why),
    ]
    return replace(why, text="\n\n".join("\n".join(block) for block in blocks if block))


def _by_class(model: Fitted, numbers: np.ndarray) -> dict[Any, float]:
    return {} if model.target.is_amount else dict(zip(model.labels, numbers.tolist(), strict=True))


class _Row:
    """One row and its way through a model. Its dictionaries are by training position."""

    def __init__(self, model: Fitted, row: Any) -> None:
        self.model, self.space, self.given = model, space_of(model), model.read_row(row)
        self.domains = {domain.column.index: domain for domain in self.space.domains}
        self.known = {at: d.column.read(self.given[at]) for at, d in self.domains.items()}
        self.shown = {d.column.key: shortened(d, self.given[at]) for at, d in self.domains.items()}
        self.words = Wording(model)
        self.words.domains = self.domains
        self.states = self.space.row_states(self.known)
        self.scores = self.space.scores(model, self.states)
        self.values = model.target.values(self.scores)
        self.leaf = model.target.places(self.scores)[0]
        outcomes = [own.item() for own in self.space.holds(model, self.states)]
        self.holds = model.written.with_parts(outcomes, True)
        self.asked = list(self.domains)  # the columns that can matter, as the path meets them
        if model.form != "card":
            self.nodes = path(model.written.graph, self.holds)[0]
            tests = (
                t for node in self.nodes for t, _ in self.literals(model.written.nodes[node][0])
            )
            self.asked = list(dict.fromkeys(model.tests[test].column.index for test in tests))

    def literals(self, test: int) -> list[Literal]:
        """A test with its outcome or, for a part, the tests that settle it."""
        found, queue = [], [test]
        for asked in queue:
            if asked >= 0:
                found.append((asked, self.holds[asked]))
            else:
                part = self.model.written.parts[~asked]
                tests = (part.nodes[node][0] for node in path(part, self.holds)[0])
                queue += [own for own in tests if own not in queue]
        return found

    def step(self, literals: Sequence[Literal], counts: dict[Any, float]) -> Step:
        """The step for some literals that hold and are all on one column or part."""
        number, outcome = literals[-1]
        if number < 0:
            because = self.words.conjunction(self.literals(number))
            text = f"{self.words.literal(number, outcome)}, as {because}"
            return Step(self.model.written.part_name(~number), text, outcome, counts, "")
        test = self.model.tests[number]
        at = test.column.index
        blanks = (
            self.known[at] is None if self.model.form == "card" else self.known[at] is None or None
        )
        if len(literals) == 1 or isinstance(test, Ladder):
            text = test.wording(outcome, blanks)
        else:
            text = self.words.condition(literals).wording(blanks)
        note = _note(self.domains[at], self.known[at])
        return Step(test.column.key, text, self.given[at], counts, note)

    def steps(self) -> Iterator[Step]:
        """The path through a graph or a list of rules."""
        reach = self.model.target.nodes
        for node in self.nodes:
            test = self.model.written.nodes[node][0]
            counts = {} if reach is None else _by_class(self.model, reach.weights[node])
            yield replace(self.step([(test, self.holds[test])], counts), node=node)

    def lines(self) -> Iterator[Step]:
        """The lines of a card that hold, and then each blank or unseen value that met none."""
        model, met = self.model, set()
        for at, (line, facts) in enumerate(zip(model.card, model.target.lines, strict=True)):
            times = [
                self.holds[test] if side else not self.holds[test] for test, side in line.conditions
            ]
            if not all(times[:-1] if model.slope(at) else times):
                continue
            context, own = split_line(line, model.tests)
            counts = {}
            if facts.weight is not None and facts.observed is not None:
                counts = _by_class(model, facts.weight * np.array(facts.observed))
            step, points = self.step(own, counts), prod(times) * np.array(line.points)
            text = f"{self.words.conjunction(context)} and {step.text}" if context else step.text
            met.add(step.column)
            yield replace(step, text=text, points=points.item() if len(points) == 1 else points)
        for at, domain in self.domains.items():
            key, note = domain.column.key, _note(domain, self.known[at])
            if note and key not in met:
                yield Step(key, row_text({key: self.shown[key]}), self.given[at], {}, note)

    def costs(self, measure: Measure) -> list[Cost]:
        """A column off the path cannot move the row, and a strange value is no fair comparison."""
        changes = [
            (at, state, choice)
            for at in sorted(self.asked)
            for state, choice in enumerate(self.domains[at].choices(self.known[at]))
            if choice.oddness < STRANGE
        ]
        if not changes:
            return []
        rows = self.states.repeat(len(changes), axis=1)
        for number, (at, state, _) in enumerate(changes):
            rows[self.space.places[self.domains[at].column.name], number] = state
        scores, sign = self.space.scores(self.model, rows), total_sign(measure)
        values, now = measure.of(self.model.target.values(scores)), measure.of(self.values).item()
        # Where an amount is held at a limit, points rank the columns that would take it there.
        points = sign * scores if sign else np.zeros(len(changes))
        found = []
        for _, group in groupby(range(len(changes)), key=lambda number: changes[number][0]):
            numbers = list(group)
            best = min(numbers, key=lambda number: (values[number], changes[number][2]))
            at, _, choice = changes[best]
            if values[best] < now:
                domain, fall = self.domains[at], now - values.item(best)
                cost = Cost(domain.column.key, self.given[at], fall, domain.value(choice.known))
                found.append((values[best], points[numbers].min(), at, cost))
        return [cost for *_, cost in sorted(found)]

    def reason(self, node_limit: int | None) -> tuple[list[Condition], bool]:
        """Conditions that force the prediction, and whether none can be dropped."""
        model, target = self.model, self.model.target
        if target.is_amount:
            measure, amount = find_measure(model), self.values.item()
            aims = [Aim(measure, amount, 1), Aim(measure, amount, -1)]
        else:
            aims = [Aim(label_measure(model, target.classes_of(self.values).tolist()))]
        cells = {at: self.domains[at].possible_cell(self.known[at]) for at in self.asked}
        with suppress(robdd.NodeLimitError), limited(node_limit, COMPILING) as budget:
            compiled = compile_model(model, budget.node_limit, True, is_quick=node_limit is None)
            places = {
                compiled.space.places[self.domains[at].column.name]: cells[at] for at in cells
            }
            rule, is_minimal = general_rule([(compiled, aim) for aim in aims], places)
            return [rule[place] for place in places if place in rule], is_minimal
        states = [(self.domains[at], self.domains[at].state_of[cell]) for at, cell in cells.items()]
        return [Condition(domain, domain.state_cells[state]) for domain, state in states], not cells


def _note(domain: Domain, known: Any) -> str:
    column = domain.column
    if known is None:
        return "blank" if column.has_blanks else UNSEEN_BLANK
    if column.is_ordered:
        is_outside = column.low is not None and not domain.is_seen(known, known)
        return "unseen: outside the training range" if is_outside else ""
    return "unseen in training" if column.is_unseen(known) else ""


def _path_table(row: _Row, why: Explanation) -> list[str]:
    model, target = row.model, row.model.target
    table = [["Path", "Value", "Training rows that get here"]]
    for step in why.path:
        value = value_text(row.shown.get(step.column, step.value))
        table += wrapped_row(
            [str(step), value, _counts_text(model, target.nodes, step.node)], " " * 8
        )
    answer = answer_text(model, row.values)
    table.append([f"-> {answer}", "", _counts_text(model, target.leaves, row.leaf)])
    return aligned(table if table[-1][2] else [line[:2] for line in table], range(3))


def _card_table(row: _Row, why: Explanation, measure: Measure) -> list[str]:
    """The lines that give points. Of many classes, it shows the one asked about and its rival."""
    model, target, readout = row.model, row.model.target, row.model.target.readout
    shown, titles = [0], ["Points"]
    if not target.has_leaves:
        ranked = np.argsort(-row.values[0], kind="stable").tolist()
        shown = list(dict.fromkeys([*(measure.classes or ())[:1], *ranked]))[:2]
        titles = [label_text(model.labels[at]) for at in shown]
    starts = np.atleast_1d(readout.start)[shown]
    first = list(map(str, starts)) if starts.any() else []
    last = list(map(str, starts + np.atleast_1d(row.scores[0])[shown]))
    if isinstance(readout, Formula) and readout.link == "identity":
        titles, first = ["Amount"], [amount_text(readout.base + readout.step * readout.start)]
        last = [amount_text(replace(readout, limits=(-np.inf, np.inf)).at(row.scores).item())]
    table = [["Lines that hold", "Value", *titles]]
    if first:
        table.append(["start from", "", *first])
    for step in why.path:
        points = np.broadcast_to(step.points, np.size(readout.start))[shown].tolist()
        if any(points) or step.note:
            texts = [points_text(target, own) if own else "" for own in points]
            value = value_text(row.shown.get(step.column, step.value))
            table += wrapped_row([str(step), value, *texts], " " * 8)
    table.append(["total", "", *last])
    if isinstance(readout, Formula) and why.value in readout.limits:
        table.append(["held at the limit", "", amount_text(why.value)])
    return aligned(table, (0, 1))


def _counts_text(model: Fitted, counts: Counts | None, place: int) -> str:
    if counts is None or not counts.rows.any():
        return ""
    weights, text = counts.weights[place], counts_text(counts, place)
    if is_risk(model.target) and weights.any():
        event = class_text(model, model.event)
        return f"{text}, {share_text(weights[model.target.event] / weights.sum())} with {event}"
    parts = [
        f"{count_text(n)} {'' if isinstance(label, str) else 'of class '}{label_text(label)}"
        for label, n in _by_class(model, weights).items()
        if n
    ]
    return f"{text}: {', '.join(parts)}" if parts else text


def _cost_table(row: _Row, why: Explanation, measure: Measure) -> list[str]:
    if not why.costs:
        return [f"No change to one column lowers {measure.name}."]
    table = [["Column", "Value", "Lowest at", "Would be", "Adds"]]
    for cost in why.costs:
        words = quoted(str(cost.column)), value_text(row.shown[cost.column]), value_text(cost.best)
        table.append([*words, measure.text(why.value - cost.cost), measure.text(cost.cost, True)])
    return [
        f"What each column adds to {measure.name}, with the others as they are:",
        *aligned(table, range(3)),
    ]


def _reason_lines(row: _Row, why: Explanation) -> list[str]:
    if not why.reason:
        return ["Reason: every row gets this label."]
    given = row_text({column: row.shown[column] for column in why.reason})
    has_blank = any(step.note == UNSEEN_BLANK for step in why.path)
    lines = [
        *wrapped(f"Reason: {given}, whatever the other columns hold.", " " * 8),
        *wrapped(f"Rule: {conjunction(why.conditions, blanks=has_blank or None)}", " " * 6),
    ]
    if not why.is_minimal:
        lines.append("Fewer columns may do: a larger node_limit might tell.")
    return lines
