"""Why a row gets its prediction: its path, what each column costs it, and a sufficient reason.

The reason is a subset-minimal one in the sense of Shih, Choi and Darwiche, "A Symbolic Approach to
Explaining Bayesian Network Classifiers" (2018).
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

import robdd
from learner.model import Fitted
from learner.model.card_text import points_text
from learner.model.census import Counts
from learner.model.readouts import Formula
from learner.model.words import (
    Wording,
    aligned,
    amount_text,
    count_text,
    counts_text,
    is_risk,
    label_text,
    share_text,
    wrapped,
    wrapped_row,
)
from learner.reasons.compiling import (
    COMPILING,
    compile_model,
    keeps_points,
    limited,
    remember,
)
from learner.reasons.measures import (
    Measure,
    answer_text,
    class_text,
    find_measure,
    has_measure,
    prediction,
)
from learner.reasons.names import row_text, value_text
from learner.reasons.paths import is_forced, leaf_of, literals, visits
from learner.reasons.rules import general_rule
from learner.table.column import quoted
from learner.table.conditions import Condition, conjunction
from learner.table.domain import STRANGE, Domain, outcome

UNSEEN_BLANK = "blank, unseen in training"


@dataclass(frozen=True)
class Step:
    """One test on a row's path. On a card it is the run of tests that finds a column's band."""

    column: str | int  # or the name of a part
    text: str  # the outcome in words
    value: Any  # the row's; for a part, whether it holds
    counts: dict[Any, float]  # by class, the training rows that reach this test by any path
    note: str  # says so if the value is a blank or was not seen in training
    points: int = 0  # on a card
    depth: int = 0  # on a card, how many earlier steps it lies within
    node: int = -1  # its number in the written graph

    def __str__(self) -> str:
        return self.text + (f" ({self.note})" if self.note else "")


class Run(NamedTuple):
    """The tests of a step, which are all on one column."""

    tests: list[int]
    points: int
    depth: int
    node: int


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
    the row's own label. The reason is drawn from the columns on the path, and shorter ones may
    exist. If the model does not compile within `node_limit`, it may have columns to spare.

    >>> import learner
    >>> table = {"age": [20, 20, 50, 50] * 20, "job": ["no", "yes"] * 40}
    >>> model = learner.fit(table, ["deny", "deny", "deny", "grant"] * 20)
    >>> why = explain(model, {"age": 50, "job": "no"}, "deny")
    >>> why.label, why.reason, why.costs[0].best
    ('deny', ('job',), 'yes')
    """
    values, target, written = model.read_row(row), model.target, model.written
    known = {at: domain.column.read(values[at]) for at, domain in remember(model).domains.items()}
    outcomes = [bool(outcome(test, known[test.column.index])) for test in model.tests]
    leaf, holds = leaf_of(model, outcomes), written.with_parts(outcomes, True)
    tests = (
        t for _, at, _ in visits(written.graph, holds) for t, _ in literals(written, at, holds)
    )
    asked = {at: known[at] for at in (model.tests[test].column.index for test in tests)}
    is_own = label is None and not has_measure(model)
    measure = find_measure(model, prediction(model, leaf) if is_own else label)
    costs = sorted(_costs(model, measure, outcomes, asked, values), key=lambda cost: -cost.cost)
    conditions, is_minimal = _reason(model, leaf, outcomes, asked, node_limit)
    is_graded = target.is_amount or is_risk(target) or label is not None
    if is_graded:
        cost_of = {cost.column: cost.cost for cost in costs}
        conditions.sort(key=lambda condition: -cost_of.get(condition.column, 0))
    why = Explanation(
        label=prediction(model, leaf),
        probabilities=_by_class(model, target.leaf_values[leaf]),
        value=float(measure.values[leaf]),
        path=tuple(_steps(model, holds, known, values)),
        counts=_by_class(model, target.leaves.weights[leaf]),
        costs=tuple(costs),
        reason=tuple(condition.column for condition in conditions),
        conditions=tuple(conditions),
        is_minimal=is_minimal,
    )
    if is_graded:
        heading = answer_text(model, leaf, measure)
    else:
        heading = f"{label_text(why.label)} ({why.probabilities[why.label]:.1%})"
    given = {model.columns[at].key: value for at, value in values.items()}
    blocks = [
        [f"Prediction: {heading}"],
        _path_lines(model, why, leaf),
        _cost_lines(why, measure) if is_graded else [],
        [] if target.is_amount or keeps_points(model) else _reason_lines(why, given),
    ]
    return replace(why, text="\n\n".join("\n".join(block) for block in blocks if block))


def _by_class(model: Fitted, numbers: np.ndarray) -> dict[Any, float]:
    return {} if model.target.is_amount else dict(zip(model.labels, numbers.tolist(), strict=True))


def _runs(model: Fitted, holds: Sequence[bool]) -> Iterator[Run]:
    """The steps of a path. On a card they are its lines, as `card_lines` draws them up."""
    written = model.written
    if model.form == "card":
        return (
            Run([test], points * (test == when[-1][0]), depth, 0)
            for when, (points,) in model.card
            if all(holds[test] == side for test, side in when)
            for depth, (test, _) in enumerate(when)
        )
    return (Run([test], 0, 0, node) for node, test, _ in visits(written.graph, holds))


def _steps(
    model: Fitted, holds: Sequence[bool], known: dict[int, Any], values: dict[int, Any]
) -> Iterator[Step]:
    written, reach, words = model.written, model.target.nodes, Wording(model)
    words.domains = remember(model).domains
    for run, points, depth, node in _runs(model, holds):
        number, place = run[0], (points, depth, node)
        counts = {} if reach is None else _by_class(model, reach.weights[node])
        if number < 0:
            because = words.conjunction(literals(written, number, holds))
            text = f"{words.literal(number, holds[number])}, as {because}"
            yield Step(written.part_name(~number), text, holds[number], counts, "", *place)
            continue
        test = model.tests[number]
        at, blanks = test.column.index, (known[test.column.index] is None) or None
        band = words.condition([(t, holds[t]) for t in run]) if len(run) > 1 else None
        text = band.wording(blanks) if band else test.wording(holds[number], blanks)
        note = _note(words.domains[at], known[at])
        yield Step(test.column.key, text, values[at], counts, note, *place)


def _note(domain: Domain, known: Any) -> str:
    column = domain.column
    if known is None:
        return "blank" if column.has_blanks else UNSEEN_BLANK
    if column.is_ordered:
        return "" if domain.is_seen(known, known) else "unseen: outside the training range"
    return "unseen in training" * column.is_unseen(known)


def _costs(
    model: Fitted,
    measure: Measure,
    outcomes: list[bool],
    asked: dict[int, Any],
    values: dict[int, Any],
) -> Iterator[Cost]:
    """A column off the path cannot move the row, and a strange value is no fair comparison."""
    now, number = measure.values[leaf_of(model, outcomes)], remember(model).numbers
    for at, known in asked.items():
        domain, changed, found = remember(model).domains[at], [*outcomes], []
        for signature, choice in zip(domain.signatures, domain.choices(known), strict=True):
            if choice.oddness < STRANGE:
                for test, result in zip(number[at], signature, strict=True):
                    changed[test] = result
                found.append((measure.values[leaf_of(model, changed)], choice))
        if found and (best := min(found))[0] < now:
            key = domain.column.key
            yield Cost(key, values[at], float(now - best[0]), domain.value(best[1].known))


def _reason(
    model: Fitted, leaf: int, outcomes: list[bool], asked: dict[int, Any], node_limit: int | None
) -> tuple[list[Condition], bool]:
    """Conditions that force the prediction, and whether none can be dropped."""
    target, domains = model.target, remember(model).domains
    flags = target.leaf_predictions == target.leaf_predictions[leaf]
    if flags.all():
        return [], True
    cells = {at: domains[at].possible_cell(known) for at, known in asked.items()}
    if not (target.is_amount and keeps_points(model)):  # there each line moves the prediction
        with suppress(robdd.NodeLimitError), limited(node_limit, COMPILING) as limit:
            compiled = compile_model(model, limit, by_label=True, is_quick=node_limit is None)
            places = {compiled.space.places[domains[at].column.name]: cells[at] for at in cells}
            rule = general_rule(compiled.space, [compiled.gauge(flags)], places)
            return [rule[place] for place in places if place in rule], True
    kept = list(asked)
    for at in () if model.written.points else asked:
        others = set(kept) - {at}
        pairs = zip(model.tests, outcomes, strict=True)
        if is_forced(model, [o if t.column.index in others else None for t, o in pairs], flags):
            kept.remove(at)
    states = [(domains[at], domains[at].state_of[cells[at]]) for at in kept]
    return [Condition(domain, domain.state_cells[state]) for domain, state in states], False


def _path_lines(model: Fitted, why: Explanation, leaf: int) -> list[str]:
    target, readout = model.target, model.target.readout
    table: list[list[str]] = []
    if model.form != "card":
        for step in why.path:
            counts = _counts_text(model, target.nodes, step.node)
            table += wrapped_row([str(step), value_text(step.value), counts], " " * 8)
        answer = answer_text(model, leaf, find_measure(model) if target.is_amount else None)
        end = [f"-> {answer}", "", _counts_text(model, target.leaves, leaf)]
        return aligned([["Path", "Value", "Training rows that get here"], *table, end], range(3))
    below = 0  # the depth of the last line shown
    for step in reversed(why.path):
        if step.points or step.note or step.depth < below:
            text, below = "  " * step.depth + "and " * bool(step.depth) + str(step), step.depth
            points = points_text(target, step.points) if step.points else ""
            table[:0] = wrapped_row([text, value_text(step.value), points], " " * 8)
    if isinstance(readout, Formula) and readout.link == "identity":
        start, total = ["start from", "", amount_text(readout.base)], amount_text(why.value)
        return aligned(
            [["Lines that hold", "Value", "Amount"], start, *table, ["total", "", total]], (0, 1)
        )
    total = str(sum(step.points for step in why.path))
    return aligned([["Lines that hold", "Value", "Points"], *table, ["total", "", total]], (0, 1))


def _counts_text(model: Fitted, counts: Counts | None, place: int) -> str:
    if counts is None or not counts.rows.any():
        return ""
    weights, text = counts.weights[place], counts_text(counts, place)
    if is_risk(model.target) and weights.any():
        event = class_text(model, model.event)
        return f"{text}, {share_text(weights[model.target.event] / weights.sum())} with {event}"
    parts = [
        f"{count_text(n)} {'of class ' * (not isinstance(label, str))}{label_text(label)}"
        for label, n in _by_class(model, weights).items()
        if n
    ]
    return f"{text}: {', '.join(parts)}" if parts else text


def _cost_lines(why: Explanation, measure: Measure) -> list[str]:
    if not why.costs:
        return [f"No change to one column lowers {measure.name}."]
    table = [["Column", "Value", "Lowest at", "Would be", "Adds"]]
    for cost in why.costs:
        words = quoted(str(cost.column)), value_text(cost.value), value_text(cost.best)
        table.append([*words, measure.text(why.value - cost.cost), measure.text(cost.cost, True)])
    return [
        f"What each column adds to {measure.name}, with the others as they are:",
        *aligned(table, range(3)),
    ]


def _reason_lines(why: Explanation, values: dict[Any, Any]) -> list[str]:
    if not why.reason:
        return ["Reason: every row gets this label."]
    given = row_text({column: values[column] for column in why.reason})
    has_blank = any(step.note == UNSEEN_BLANK for step in why.path)
    return [
        *wrapped(f"Reason: {given}, whatever the other columns hold.", " " * 8),
        *wrapped(f"Rule: {conjunction(why.conditions, blanks=has_blank or None)}", " " * 6),
        *["Fewer columns may do: a larger node_limit might tell."] * (not why.is_minimal),
    ]
