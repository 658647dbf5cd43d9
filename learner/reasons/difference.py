"""Whether two models give every possible row the same label, and where they do not."""

from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING, Any

import robdd
from learner.model.words import label_text
from learner.reasons.alignment import align
from learner.reasons.examples import STRANGE_NOTE, Example, example_row
from learner.reasons.names import row_text
from learner.reasons.parting import Search
from learner.reasons.rules import flags_of, general_rule
from learner.reasons.space import Space, in_some_order, limited
from learner.table.conditions import Condition, conjunction

if TYPE_CHECKING:
    from learner.model import Fitted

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
    model: "Fitted", other: "Fitted", *, max_rules: int = 20, node_limit: int | None = None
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
    labels = list(dict.fromkeys([*model.labels, *other.labels]))

    def build(space: Space, bdd: robdd.BDD) -> tuple[Space, list[robdd.Diagram]]:
        values = [[labels.index(m.labels[k]) for k in m.leaf_labels] for m in (model, other)]
        return space, [space.build(bdd, model, values[0]), space.build(bdd, other, values[1])]

    with limited(node_limit, "Comparing the models in one order of their columns") as limit:
        space, diagrams = in_some_order(domains, [model, other], build, limit)
        if diagrams[0] == diagrams[1]:
            return Difference()
        search = Search(space, space.read_all(diagrams, len(labels)), limit)
        example, rules, complete = _cover(search, max_rules)
    keys = {space.places[c.name]: c.key for c in columns if c.name in space.places}

    def pair(terminals: tuple[int, ...]) -> tuple[Any, Any]:
        return labels[terminals[0]], other.labels[other.labels.index(labels[terminals[1]])]

    return Difference(
        rules=tuple(
            Disagreement(tuple(rule[at] for at in keys if at in rule), *pair(seed.terminals))
            for rule, seed in sorted(rules, key=lambda found: (found[1].is_strange, len(found[0])))
        ),
        complete=complete,
        example=example_row(columns, space, example),
        labels=pair(example.terminals),
        columns=tuple(key for place, key in keys.items() if place in example.asked),
        needs_unseen=example.is_strange,
    )


def _cover(search: Search, max_rules: int) -> tuple[Example, list[tuple[Rule, Example]], bool]:
    """An example, rules with the rows that they grew from, and whether they cover all."""
    space = search.space
    bdd = space.manager(search.node_limit)
    rules: list[tuple[Rule, Example]] = []
    functions, covered = [], [bdd.false]
    example = seed = search.find(bdd.false)
    assert example is not None
    while seed is not None and len(rules) < max_rules:
        goals = list(zip(search.graphs, seed.terminals, strict=True))
        rule = general_rule(space, goals, {at: seed.choices[at].cell for at in seed.asked})
        parts = [space.function(bdd, at, flags_of(rule[at]).tolist()) for at in sorted(rule)]
        rules.append((rule, seed))
        functions.append(reduce(and_, reversed(parts), bdd.true))
        covered.append(covered[-1] | functions[-1])
        seed = search.find(covered[-1])
    # No rule lies within the earlier ones, but it may once the later ones are added.
    later = bdd.false
    for at in reversed(range(len(rules))):
        covered.pop()
        if functions[at] & ~covered[at] <= later:
            del rules[at]
        else:
            later |= functions[at]
    return example, rules, seed is None
