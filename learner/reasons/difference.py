"""Where two models give different labels, and how far apart their risks or amounts can be."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import and_
from typing import Any, NamedTuple

import numpy as np

from learner.model import Fitted
from learner.model.words import label_text, wrapped
from learner.reasons.alignment import align, respelled
from learner.reasons.compiling import Compiled, compile_together, limited
from learner.reasons.examples import STRANGE_NOTE, Example, find_gap, options_of, usual_first
from learner.reasons.measures import Measure, find_measure, prediction
from learner.reasons.names import example_lines, row_text
from learner.reasons.rules import flags_of, general_rule
from learner.table.column import Column
from learner.table.conditions import Condition, conjunction

Rule = dict[int, Condition]  # by place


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
    complete: bool = True  # whether the rules cover every row on which the labels differ
    example: dict[str | int, Any] | None = None  # a row with two predictions
    labels: tuple[Any, ...] = ()  # of the example: this model's, then the other's
    columns: tuple[str | int, ...] = ()  # those that matter in the example
    needs_unseen: bool = False  # they agree unless a column gets a kind of value that is new to it
    gap: float = 0.0  # the largest on any row, in the risk or the amount
    gap_row: dict[str | int, Any] | None = None
    gap_values: tuple[float, ...] = ()  # on that row: this model's, then the other's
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
    max_rules: int = 20,
    output: Any = None,
    node_limit: int | None = None,
) -> Difference:
    """Compare two models on all possible rows: their labels, and their risks or amounts.

    Rules may overlap, but none is covered by the others and none has a condition to spare.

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
    if max_rules < 0:
        raise ValueError(f"max_rules must be 0 or more, not {max_rules}.")
    has_outputs = model.outputs or other.outputs
    models = [m if has_outputs and not m.outputs else m.output(output) for m in (model, other)]
    if models[0].task != models[1].task:
        raise ValueError("One model predicts classes and the other an amount, so they have no gap.")
    is_amount = models[0].target.is_amount
    models[1] = respelled(models[1], models[0])
    columns, domains = align(*models)
    with limited(node_limit, "Comparing the models in one order of their columns") as limit:
        compiled = compile_together(models, domains, limit)
        gaps = _largest_gaps(models, compiled, limit)
        if is_amount:
            seed = gaps[0].example if gaps else None
            rules, complete = list[tuple[Rule, Example]](), not gaps
        else:
            seed, rules, complete = _cover(models, compiled, max_rules, limit)
    fields: dict[str, Any] = {}
    lines = [] if is_amount else ["The models give every possible row the same label."]
    if seed is not None:
        fields = {
            "rules": tuple(_disagreements(models, columns, rules)),
            "complete": complete,
            "example": seed.row(columns),
            "labels": _predictions(models, seed),
            "columns": seed.keys(columns),
            "needs_unseen": seed.is_strange,
        }
        lines = [] if is_amount else _label_lines(Difference(**fields))
    if gaps:
        widest = gaps[-1]
        row = widest.example.row(columns)
        fields |= {"gap": widest.size, "gap_row": row, "gap_values": widest.values}
    elif seed is None:
        answer = "amount" if is_amount else "label and probabilities"
        lines = [f"The models are equivalent: they give every possible row the same {answer}."]
    else:
        lines.append("Their probabilities are the same on every row: the largest gap is 0.")
    return Difference(**fields, text="\n".join([*lines, *_gap_lines(gaps, columns)]))


def _predictions(models: Sequence[Fitted], example: Example) -> tuple[Any, ...]:
    return tuple(prediction(model, example.leaf(model)) for model in models)


def _labels(models: Sequence[Fitted]) -> list[Any]:
    return list(dict.fromkeys(label for model in models for label in model.labels))


def _measures(models: Sequence[Fitted]) -> Iterator[tuple[Measure, list[np.ndarray]]]:
    """The amount, the event's risk or else each class's probability, at each model's leaves."""
    if models[0].target.is_amount:
        measures = [find_measure(model) for model in models]
        yield min(measures, key=lambda m: m.digits), [measure.values for measure in measures]
        return
    labels = _labels(models)
    if len(labels) == 2 and models[0].event is not None:
        labels = [models[0].event]
    for label in labels:
        found = {at: find_measure(m, label) for at, m in enumerate(models) if label in m.labels}
        absent = [np.zeros(len(model.leaf_labels)) for model in models]
        yield found[min(found)], [found[at].values if at in found else absent[at] for at in (0, 1)]


def _largest_gaps(models: Sequence[Fitted], compiled: list[Compiled], limit: int) -> list[Gap]:
    """The largest gap without strange values, and then with them if that is larger."""
    space, gaps = compiled[0].space, list[Gap]()
    for options in usual_first(options_of(space)):
        kept = len(gaps)
        for measure, by_leaf in _measures(models):
            one, two = (c.gauge(values) for c, values in zip(compiled, by_leaf, strict=True))
            for first, second in (one, two), (two, one):
                above = gaps[-1].size if gaps else 0
                if found := find_gap(space, first, second, options, limit, above=above):
                    pairs = zip(models, by_leaf, strict=True)
                    gaps[kept:] = [
                        Gap(found, measure, tuple(v.item(found.leaf(m)) for m, v in pairs))
                    ]
    return gaps


def _gap_lines(gaps: list[Gap], columns: list[Column]) -> Iterator[str]:
    for gap in reversed(gaps):
        example, measure = gap.example, gap.measure.parting(gap.values)
        scope = "The" if gap is gaps[-1] else "Without such values, the"
        yield f"{scope} largest gap in {measure.name} is {gap.measure.gap_text(gap.size)}:"
        answer = " against ".join(map(measure.text, gap.values))
        yield from example_lines([example.row(columns)], example.keys(columns), [answer])
        if example.is_strange:
            yield STRANGE_NOTE


def _cover(
    models: Sequence[Fitted], compiled: list[Compiled], max_rules: int, limit: int
) -> tuple[Example | None, list[tuple[Rule, Example]], bool]:
    """An example, rules with the rows that they grew from, and whether they cover all."""
    space, labels = compiled[0].space, _labels(models)
    ranks = [np.array([labels.index(x) for x in m.labels]).take(m.leaf_labels) for m in models]
    gauges = [c.gauge(rank) for c, rank in zip(compiled, ranks, strict=True)]
    bdd = space.manager(limit)
    rules: list[tuple[Rule, Example]] = []
    functions, covered = [], [bdd.false]

    def seeds() -> Iterator[Example]:
        """Rows outside the rules so far, with the higher label in each model by turns."""
        for options in usual_first(options_of(space)):
            turns = deque([gauges, gauges[::-1]])
            while turns:
                (first, second), (avoided,) = turns.popleft(), space.read(covered[-1:])
                if row := find_gap(
                    space, first, second, options, limit, is_any=True, avoided=avoided
                ):
                    turns.append([first, second])
                    yield row

    found = seeds()
    example = seed = next(found, None)
    while seed is not None and len(rules) < max_rules:
        triples = zip(compiled, ranks, models, strict=True)
        goals = [c.gauge(rank == rank[seed.leaf(model)]) for c, rank, model in triples]
        rule = general_rule(space, goals, {at: seed.choices[at].cell for at in seed.asked})
        parts = [space.function(bdd, at, flags_of(rule[at]).tolist()) for at in sorted(rule)]
        rules.append((rule, seed))
        functions.append(reduce(and_, reversed(parts), bdd.true))
        covered.append(covered[-1] | functions[-1])
        seed = next(found, None)
    # No rule lies within the earlier ones, but it may once the later ones are added.
    later = bdd.false
    for at in reversed(range(len(rules))):
        covered.pop()
        if functions[at] & ~covered[at] <= later:
            del rules[at]
        else:
            later |= functions[at]
    return example, rules, seed is None


def _disagreements(
    models: Sequence[Fitted], columns: list[Column], rules: list[tuple[Rule, Example]]
) -> Iterator[Disagreement]:
    for rule, seed in sorted(rules, key=lambda found: (found[1].is_strange, len(found[0]))):
        places = (seed.space.places.get(column.name) for column in columns)
        conditions = tuple(rule[at] for at in places if at in rule)
        yield Disagreement(conditions, *_predictions(models, seed))


def _label_lines(found: Difference) -> list[str]:
    assert found.example is not None
    lines = ["The models differ (first label -> second label):"]
    lines += [line for rule in found.rules for line in wrapped(f"  {rule}", " " * 6)]
    if not found.complete:
        lines.append("  ... and on further rows; a larger max_rules shows more.")
    row = row_text({column: found.example[column] for column in found.columns}) or "any row"
    lines += wrapped(f"Example: {row}: {' -> '.join(map(label_text, found.labels))}", " " * 9)
    return lines + [STRANGE_NOTE] * found.needs_unseen
