"""Where two models give different labels, and how far apart their risks or amounts can be."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from typing import Any, NamedTuple, TypeVar

import numpy as np

import robdd
from learner.errors import OptionError
from learner.model import Fitted
from learner.reasons.boxes import Boxes, overlaps
from learner.reasons.compiling import compile_together, limited, sum_terms
from learner.reasons.diagrams import Box, Costs
from learner.reasons.examples import (
    STRANGE_NOTE,
    Example,
    Rule,
    allowed,
    box_of,
    costs_of,
    general_rule,
    options_of,
    usual_first,
)
from learner.reasons.goals import softmax_of, step_of
from learner.reasons.pairs import Pair
from learner.reasons.questions import (
    Aim,
    Measure,
    example_lines,
    find_measure,
    label_measure,
    prediction,
    row_text,
)
from learner.reasons.ranking import total_sign
from learner.reasons.search import TOLERANCE, Budget, Goal, Search, find_rows, rows_outside
from learner.reasons.space import Term, align, respelled
from learner.table.column import Column, quoted
from learner.table.conditions import Condition, conjunction
from learner.text.words import WIDTH, aligned, amount_text, label_text, wrapped

T = TypeVar("T")

MAX_RULES = 20  # that are found by default
FEW_RULES = 3  # short ones are printed by default, if all would not cover the differences anyway
GAP_SHARE = 10  # the search for the largest gap among many classes gets a tenth of the budget


@dataclass(frozen=True)
class Disagreement:
    """Conditions under which the two models always give these two labels."""

    conditions: tuple[Condition, ...]
    label: Any
    other_label: Any

    def __str__(self) -> str:
        change = f"{label_text(self.label)} -> {label_text(self.other_label)}"
        return f"{conjunction(self.conditions)}: {change}"


@dataclass(frozen=True)
class Difference:
    """How two models differ. It is true if their predictions do so anywhere."""

    rules: tuple[Disagreement, ...] = ()  # none for amounts
    complete: bool = True  # whether the rules are proved to cover every row with two labels
    example: dict[str | int, Any] | None = None  # a row with two predictions
    labels: tuple[Any, ...] = ()  # of the example: this model's, then the other's
    columns: tuple[str | int, ...] = ()  # those that matter in the example
    needs_unseen: bool = False  # they agree unless a column gets a kind of value that is new to it
    gap: float = 0.0  # the largest on any row, in the risk or the amount
    gap_row: dict[str | int, Any] | None = None
    gap_values: tuple[float, ...] = ()  # on that row: this model's, then the other's
    gap_is_exact: bool = True  # False if a larger gap could not be ruled out, as the text then says
    by_column: dict[str | int, float] = field(default_factory=dict)  # see `_column_changes`
    text: str = field(default="", repr=False)

    @property
    def equivalent(self) -> bool:
        return self.example is None

    def __bool__(self) -> bool:
        return not self.equivalent

    def __str__(self) -> str:
        return self.text


class Gap(NamedTuple):
    """A row, and what the two models make of one measure on it."""

    example: Example
    measure: Measure
    values: tuple[float, ...]

    @property
    def size(self) -> float:
        return abs(self.values[0] - self.values[1])


def diff(
    model: Fitted,
    other: Fitted,
    *,
    max_rules: int | None = None,
    output: Any = None,
    node_limit: int | None = None,
) -> Difference:
    """Compare two models on all possible rows: their labels, and their risks or amounts.

    It finds up to `max_rules` rules, by default 20, for the rows whose label differs. Rules may
    overlap, but none is covered by the others.

    >>> import learner
    >>> old = learner.fit({"age": range(60)}, ["no"] * 18 + ["yes"] * 42)
    >>> new = learner.fit({"age": range(60)}, ["no"] * 21 + ["yes"] * 39)
    >>> found = diff(old, new)
    >>> print(*found.rules, found.example, round(found.gap))
    17 < age <= 20: yes -> no {'age': 20} 1
    >>> diff(old, old).equivalent
    True
    """
    if not isinstance(other, Fitted):
        raise TypeError(
            f"diff compares two models, but got a {type(other).__name__}. "
            "Pass the result of learner.fit or learner.load, or an estimator's model_."
        )
    if max_rules is not None and max_rules < 0:
        raise OptionError(f"max_rules must be 0 or more, not {max_rules}.", "max_rules")
    models = _comparable(model, other, output)
    is_amount, (columns, space) = models[0].target.is_amount, align(*models)
    with limited(
        node_limit, "Comparing the models in one order of their columns", *models
    ) as budget:
        first, second = compile_together(models, space, budget.node_limit)
        pair, gaps, is_exact = Pair(first, second, budget), list[Gap](), True
        log_odds = _log_odds_gap(models, pair)
        if log_odds != 0:
            gaps, is_exact = _largest_gaps(models, pair)
        if is_amount or (log_odds == 0 and _label_alike(*models)):
            cover = Cover(gaps[0].example if gaps else None, [], not gaps)
        else:
            cover = _cover(models, pair, MAX_RULES if max_rules is None else max_rules)
        by_column = dict(_column_changes(models, pair))
    found = Difference(gap_is_exact=is_exact, by_column=by_column)
    if (example := cover.example) is not None:
        found = replace(
            found,
            rules=tuple(_disagreements(models, columns, cover.rules)),
            complete=cover.is_complete,
            example=example.row(columns, models[0].target),
            labels=_predictions(models, example),
            columns=example.keys(columns),
            needs_unseen=example.is_strange,
        )
    if gaps:
        row = gaps[-1].example.row(columns, models[0].target)
        found = replace(found, gap=gaps[-1].size, gap_row=row, gap_values=gaps[-1].values)
    if not gaps and is_exact and example is None:
        answer = "amount" if is_amount else "label and probabilities"
        text = f"The models are equivalent: they give every possible row the same {answer}."
        return replace(found, text=text)
    shown = found.rules
    if max_rules is None and not found.complete:
        shown = tuple(rule for rule in shown if len(str(rule)) <= WIDTH)[:FEW_RULES]
    blocks = [
        [*_gap_lines(gaps, columns, is_exact, log_odds)],
        _column_lines(models[0], by_column),
        [] if is_amount else _label_lines(found, shown, cover.is_abandoned),
    ]
    return replace(found, text="\n\n".join("\n".join(block) for block in blocks if block))


def _comparable(model: Fitted, other: Fitted, output: Any) -> list[Fitted]:
    """The two single outputs that are meant, with their categories spelled alike."""
    has_outputs = model.outputs or other.outputs
    first, second = (
        m if has_outputs and not m.outputs else m.output(output) for m in (model, other)
    )
    if first.task != second.task:
        raise ValueError("One model predicts classes and the other an amount, so they have no gap.")
    if len({m.target.exposure and m.target.exposure.name for m in (first, second)}) > 1:
        raise ValueError(
            "The models do not have the same exposure column, so their rates cannot be compared."
        )
    return [first, respelled(second, first)]


def _predictions(models: Sequence[Fitted], example: Example) -> tuple[Any, ...]:
    return tuple(prediction(model, example.values(model)) for model in models)


def _labels(models: Sequence[Fitted]) -> list[Any]:
    return list(dict.fromkeys(label for model in models for label in model.labels))


def _label_alike(one: Fitted, two: Fitted) -> bool:
    """Whether equal probabilities give equal labels."""
    return one.cutoff == two.cutoff and (one.cutoff is None or one.event == two.event)


def _log_odds_gap(models: Sequence[Fitted], pair: Pair) -> float | None:
    """For two cards for the same many classes, the largest gap in the log-odds of two classes."""
    if any(side.values is not None for side in pair.sides) or models[0].labels != models[1].labels:
        return None
    (bases, step), (other_bases, other_step) = (softmax_of(model.target) for model in models)
    unit = np.eye(len(bases))
    apart = pair.diagram.mapped(
        np.vstack([step * unit, -other_step * unit]), step * bases - other_step * other_bases
    )
    gap = max(apart.mapped(unit - own[:, None]).highest({})[apart.root].max() for own in unit)
    return float(gap) if gap > TOLERANCE else 0


def _measures(models: Sequence[Fitted]) -> Iterator[list[Measure]]:
    """The amount, the event's risk or else each class's probability, in each model."""
    if models[0].target.is_amount:
        digits = min(find_measure(model).digits for model in models)
        yield [find_measure(model)._replace(digits=digits) for model in models]
        return
    labels = _labels(models)
    for label in [models[0].event] if len(labels) == 2 and models[0].event is not None else labels:
        name = next(find_measure(model, label).name for model in models if label in model.labels)
        yield [Measure(name, model.target, _numbers(model, label)) for model in models]


def _numbers(model: Fitted, label: Any) -> tuple[int, ...]:
    """The number of a label among a model's classes; none if the model lacks it."""
    return (model.labels.index(label),) if label in model.labels else ()


def _largest_gaps(models: Sequence[Fitted], pair: Pair) -> tuple[list[Gap], bool]:
    """The largest gap without strange values, and then with them if that is larger.

    Also says whether they are proved to be the largest, which can fail on cards for many classes.
    """
    gaps, is_exact = list[Gap](), True
    is_searched = any(side.values is None for side in pair.sides)
    turns = [(pair, 1), (pair.reversed, -1)]
    budget = Budget(pair.budget.node_limit // GAP_SHARE)
    for options in usual_first(options_of(pair.sides[0].space)):
        kept = len(gaps)
        for measures in _measures(models):
            for turned, sign in turns:
                floor = gaps[-1].size if gaps else 0
                try:
                    for found in turned.gaps(measures[::sign], options, floor, budget):
                        both = zip(models, measures, strict=True)
                        values = tuple(own.of(found.values(model)).item() for model, own in both)
                        gaps[kept:] = [Gap(found, measures[0], values)]
                except robdd.NodeLimitError:
                    if not is_searched:
                        raise
                    is_exact, budget.work = False, 0
    return gaps, is_exact


def _column_changes(models: Sequence[Fitted], pair: Pair) -> list[tuple[str | int, float]]:
    """For two cards on one scale, how far each column's lines differ, the most changed first.

    That is the range, over rows without strange values, of the difference in what the lines give:
    in log-odds, in the amount or in its logarithm. A shift of all rows alike does not count.
    """
    links = {getattr(model.target.readout, "link", "logit") for model in models}
    signs = [total_sign(measure) for measure in next(_measures(models))]
    if len(links) > 1 or not all(signs):
        return []
    space, blocks = pair.sides[0].space, dict[int, list[Term]]()
    for model, sign in zip(models, (signs[0], -signs[1]), strict=True):
        step = step_of(model.target)
        unit = sign * abs(np.log1p(step) if links == {"log"} else step)
        for factors, points in space.terms(model):
            blocks.setdefault([*factors][-1], []).append(Term(factors, (unit * points[0],)))
    usual, changes = allowed(costs_of(next(usual_first(options_of(space))))[0]), []
    for place, terms in blocks.items():
        apart = sum_terms(terms, 1, pair.budget.node_limit)
        change = (apart.highest(usual) - apart.lowest(usual)).item(apart.root)
        if change > TOLERANCE:
            changes.append((space.domains[place].column.key, change))
    return sorted(changes, key=lambda own: -own[1])


def _column_lines(model: Fitted, by_column: dict[str | int, float]) -> list[str]:
    link = getattr(model.target.readout, "link", "logit")
    scale = "the log-odds" if link == "logit" else "the amount"
    table = []
    for key, change in by_column.items():
        text = (
            amount_text(100 * np.expm1(change), 2) + "%"
            if link == "log"
            else amount_text(change, 2)
        )
        table.append([f"  {quoted(str(key))}", text])
    return (
        [f"The most that each column's effect on {scale} differs:", *aligned(table)]
        if table
        else []
    )


def _gap_lines(
    gaps: list[Gap], columns: list[Column], is_exact: bool, log_odds: float | None
) -> Iterator[str]:
    if is_exact and not gaps:
        yield "The probabilities are the same on every row: the largest gap is 0."
    for gap in reversed(gaps):
        example, measure = gap.example, gap.measure.separating(gap.values)
        scope = "The" if gap is gaps[-1] else "Without such values, the"
        size = gap.measure.text(gap.size).replace("%", " percentage points")
        yield f"{scope} largest gap in {measure.name} is {'' if is_exact else 'at least '}{size}:"
        answer = " against ".join(map(measure.text, gap.values))
        yield from example_lines(
            [example.row(columns, measure.target)], example.keys(columns), [answer]
        )
        if example.is_strange:
            yield STRANGE_NOTE
    if not is_exact:
        yield 'A larger gap is not ruled out. That takes a larger node_limit, or form="graph".'
    if not is_exact and log_odds:
        yield f"The largest gap in the log-odds between two classes is {log_odds:.3g}."


class Cover(NamedTuple):
    """A row with two labels, and rules for such rows, each with the row that it grew from."""

    example: Example | None
    rules: list[tuple[Rule, Example]]
    is_complete: bool
    is_abandoned: bool = False  # whether the budget ran out before a further row was found


def _cover(models: Sequence[Fitted], pair: Pair, max_rules: int) -> Cover:
    """Find a row outside the rules so far, and grow a rule around it, until none is left."""
    boxes: list[Box] = []
    rules: list[tuple[Rule, Example]] = []
    seeds = (
        Example.of(states, options, *pair.sides)
        for options in usual_first(options_of(pair.sides[0].space))
        for states in _disagreeing_rows(models, pair, *costs_of(options), boxes)
    )
    example = seed = next(seeds, None)
    is_abandoned = False
    while seed is not None and len(rules) < max_rules and not is_abandoned:
        labels = (model.target.classes_of(seed.values(model)).tolist() for model in models)
        aims = map(Aim, map(label_measure, models, labels))
        cells = {place: seed.choices[place].cell for place in seed.asked}
        rule, _ = general_rule(list(zip(pair.sides, aims, strict=True)), cells)
        rules.append((rule, seed))
        boxes.append(box_of(rule))
        try:
            seed = next(seeds, None)
        except robdd.NodeLimitError:
            is_abandoned = True
    # No rule lies within the earlier ones, but it may once the later ones are added.
    free, _ = costs_of(options_of(pair.sides[0].space))
    for at in reversed(range(len(rules))):
        others, states = boxes[:at] + boxes[at + 1 :], rules[at][1].states
        if any(all(flags[states[place]] for place, flags in box.items()) for box in others):
            within = [np.where(boxes[at].get(p, True), cost, np.inf) for p, cost in enumerate(free)]
            with suppress(robdd.NodeLimitError):
                if next(rows_outside(others, within, Budget(0)), None) is None:
                    del rules[at], boxes[at]
    return Cover(example, rules, seed is None, is_abandoned)


def _disagreeing_rows(
    models: Sequence[Fitted], pair: Pair, costs: Costs, toll: float, avoided: list[Box]
) -> Iterator[list[int]]:
    """Rows with two labels outside the `avoided` boxes, to which the caller adds as they come."""
    labels = _labels(models)
    numbers = [np.array([labels.index(label) for label in model.labels]) for model in models]

    def shared_numbers(at: int, values: np.ndarray) -> np.ndarray:
        return numbers[at][models[at].target.classes_of(values)]

    def accepts(rows: np.ndarray) -> np.ndarray:
        one, two = (pair.sides[0].space.values(model, rows) for model in models)
        return np.asarray(shared_numbers(0, one) != shared_numbers(1, two))

    first, second = (side.diagram for side in pair.sides)
    if any(side.values is None or side.diagram.has_points for side in pair.sides):
        # The labels take turns, so that the first rules are about many of them.
        searches = (
            pair.label_searches([label_measure(m, _numbers(m, label)) for m in models], costs)
            for label in models[0].labels
        )
        return find_rows(_by_turns(*searches), accepts, avoided)
    ones, twos = (
        shared_numbers(at, side.values)
        for at, side in enumerate(pair.sides)
        if side.values is not None
    )
    if isinstance(first, Boxes) and isinstance(second, Boxes):
        first, second = first.relabelled(ones), second.relabelled(twos)
        return _rows_of_boxes(first, second, costs, toll, avoided, pair.budget)
    own, theirs = pair.diagram.ends.T.astype(np.intp)
    diagram = pair.diagram._replace(ends=np.sign(ones[own] - twos[theirs])[:, None].astype(float))
    goals = (Goal.linear(np.array([[sign]]), np.array([-1.0])) for sign in (1.0, -1.0))
    return find_rows((Search(diagram, goal, costs, pair.budget) for goal in goals), None, avoided)


def _by_turns(*sources: Iterator[T]) -> Iterator[T]:
    return filter(None, chain.from_iterable(zip_longest(*sources)))


def _rows_of_boxes(
    first: Boxes, second: Boxes, costs: Costs, toll: float, avoided: list[Box], budget: Budget
) -> Iterator[list[int]]:
    """Rows outside the `avoided` boxes that two lists of boxes give different ends."""

    def shared(higher: Boxes, lower: Boxes) -> Iterator[Costs]:
        for one, two in overlaps(higher, lower, costs, toll, lambda end: end):
            yield lower.within(two, higher.within(one, costs))

    for within in _by_turns(shared(first, second), shared(second, first)):
        is_open = [cost < np.inf for cost in within]
        if not any(all(flags[is_open[at]].all() for at, flags in box.items()) for box in avoided):
            yield from rows_outside(avoided, within, budget)


def _disagreements(
    models: Sequence[Fitted], columns: list[Column], rules: list[tuple[Rule, Example]]
) -> Iterator[Disagreement]:
    for rule, seed in sorted(rules, key=lambda found: (found[1].is_strange, len(found[0]))):
        places = (seed.space.places.get(column.name) for column in columns)
        conditions = tuple(rule[at] for at in places if at in rule)
        yield Disagreement(conditions, *_predictions(models, seed))


def _label_lines(found: Difference, shown: Sequence[Disagreement], is_abandoned: bool) -> list[str]:
    if found.example is None:
        return ["The models give every possible row the same label."]
    lines = ["The models differ (first label -> second label):"]
    lines += [line for rule in shown for line in wrapped(f"  {rule}", " " * 6)]
    if not shown:
        lines.append("  No rules are shown; pass max_rules to list that many, however long.")
    elif is_abandoned:
        lines.append("  ... and perhaps on further rows; a larger node_limit may tell.")
    elif not found.complete:
        lines.append("  ... and on further rows; a larger max_rules shows more.")
    row = row_text({column: found.example[column] for column in found.columns}) or "any row"
    lines += wrapped(f"Example: {row}: {' -> '.join(map(label_text, found.labels))}", " " * 9)
    return [*lines, STRANGE_NOTE] if found.needs_unseen else lines
