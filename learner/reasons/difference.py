"""Whether two models give every possible row the same label, and where they do not."""

from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from operator import and_, or_
from typing import TYPE_CHECKING, Any

import numpy as np

import robdd
from learner.model.text import label_text
from learner.reasons.alignment import align
from learner.reasons.conditions import Condition, conjunction
from learner.reasons.examples import STRANGE_NOTE, Example, example_row, find_example
from learner.reasons.layers import ColumnGraph
from learner.reasons.names import row_text
from learner.reasons.rules import flags_of, general_rule
from learner.reasons.space import Space, in_some_order, limited

if TYPE_CHECKING:
    from learner.model import Model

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
    """Where two models disagree. It is true if they do so anywhere."""

    rules: tuple[Disagreement, ...] = ()
    complete: bool = True  # whether the rules cover every row on which they disagree
    example: dict[str | int, Any] | None = None
    labels: tuple[Any, ...] = ()  # of the example: this model's, then the other's
    columns: tuple[str | int, ...] = ()  # those that matter in the example
    needs_unseen: bool = False  # they agree unless a blank or a category is new to its column

    @property
    def equivalent(self) -> bool:
        return self.example is None

    def __bool__(self) -> bool:
        return not self.equivalent

    def __str__(self) -> str:
        if self.example is None:
            return "The models are equivalent: they give every possible row the same label."
        lines = ["The models differ (first label -> second label):"]
        lines += [f"  {rule}" for rule in self.rules]
        if not self.complete:
            lines.append("  ... and on further rows; a larger max_rules shows more.")
        row = row_text({column: self.example[column] for column in self.columns}) or "any row"
        lines.append(f"Example: {row}: {' -> '.join(map(label_text, self.labels))}")
        return "\n".join(lines + [STRANGE_NOTE] * self.needs_unseen)


def diff(
    model: "Model", other: "Model", *, max_rules: int = 20, node_limit: int | None = None
) -> Difference:
    """Compare the labels of two models on all possible rows.

    Rules may overlap, but none is covered by the others and none has a condition to spare.

    >>> import learner
    >>> old = learner.fit({"age": range(60)}, ["no"] * 18 + ["yes"] * 42)
    >>> new = learner.fit({"age": range(60)}, ["no"] * 21 + ["yes"] * 39)
    >>> print(diff(old, new))
    The models differ (first label -> second label):
      17 < age <= 20: yes -> no
    Example: age = 20: yes -> no
    >>> diff(old, old).equivalent
    True
    """
    if not isinstance(other, type(model)):
        raise TypeError(
            f"diff compares two models, but got a {type(other).__name__}. "
            "Pass the result of learner.fit or learner.load, or an estimator's model_."
        )
    if max_rules < 0:
        raise ValueError(f"max_rules must be 0 or more, not {max_rules}.")
    columns, domains = align(model, other)

    def build(space: Space, bdd: robdd.BDD) -> tuple[Space, robdd.Diagram, list[tuple[Any, Any]]]:
        return space, *_compare(space, bdd, model, other)

    with limited(node_limit, "Comparing the models in one order of their columns") as limit:
        space, diagram, pairs = in_some_order(domains, [model, other], build, limit)
        diagram.bdd.node_limit = limit
        graph = space.read(diagram, len(pairs))
        example = find_example(space, graph, np.arange(len(pairs)) > 0)
        if example is None:
            return Difference()
        rules, complete = _cover(space, graph, ~diagram.where(0), max_rules)
    position = {column.name: at for at, column in enumerate(columns)}

    def in_table_order(places: Any) -> list[int]:
        return sorted(places, key=lambda place: position[space.domains[place].column.name])

    return Difference(
        rules=tuple(
            Disagreement(tuple(rule[place] for place in in_table_order(rule)), *pairs[terminal])
            for rule, terminal in rules
        ),
        complete=complete,
        example=example_row(columns, space, example),
        labels=pairs[example.terminal],
        columns=tuple(
            columns[position[space.domains[place].column.name]].key
            for place in in_table_order(example.asked)
        ),
        needs_unseen=example.is_strange,
    )


def _compare(
    space: Space, bdd: robdd.BDD, model: "Model", other: "Model"
) -> tuple[robdd.Diagram, list[tuple[Any, Any]]]:
    """A diagram that is 0 where the models agree, and the two labels of each other terminal."""
    ours = space.build(bdd, model, model.leaf_labels)
    theirs = space.build(bdd, other, other.leaf_labels)
    wheres = {value: theirs.where(value) for value in sorted(theirs.values)}
    result, pairs = bdd.terminal(0), [(None, None)]
    for value in sorted(ours.values):
        here = ours.where(value)
        for other_value, there in wheres.items():
            pair = model.labels[value], other.labels[other_value]
            if pair[0] != pair[1] and (both := here & there) != bdd.false:
                result = bdd.ite(both, bdd.terminal(len(pairs)), result)
                pairs.append(pair)
    return result, pairs


def _cover(
    space: Space, graph: ColumnGraph, rows: robdd.Function, max_rules: int
) -> tuple[list[tuple[Rule, int]], bool]:
    """Rules for `rows` with their terminals, each grown from the most natural row still left."""
    bdd = rows.bdd
    rules: list[tuple[Rule, int]] = []
    functions = []
    while rows != bdd.false and len(rules) < max_rules:
        seed = find_example(space, space.read(rows), np.array([False, True]))
        assert seed is not None
        rule, terminal = _grow(space, graph, seed)
        parts = [space.function(bdd, at, flags_of(rule[at]).tolist()) for at in sorted(rule)]
        function = reduce(and_, reversed(parts), bdd.true)
        rules.append((rule, terminal))
        functions.append(function)
        rows &= ~function
    # No rule lies within the earlier ones, but it may once the later ones are added.
    earlier = list(accumulate(functions, or_, initial=bdd.false))
    later = bdd.false
    for at in reversed(range(len(rules))):
        if functions[at] & ~earlier[at] <= later:
            del rules[at]
        else:
            later |= functions[at]
    return rules, rows == bdd.false


def _grow(space: Space, graph: ColumnGraph, seed: Example) -> tuple[Rule, int]:
    cells = [choice.cell for choice in seed.choices]
    path = graph.follow([d.state_of[cell] for d, cell in zip(space.domains, cells, strict=True)])
    asked = {place: cells[place] for place in path.states}
    return general_rule(space, graph, asked, path.terminal), path.terminal
