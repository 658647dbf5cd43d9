"""A written graph as expressions, which SQL and Python spell in their own ways.

Each node is stated once, so code grows with the nodes and not with the paths, and nothing nests
deeply.

Glossary
    value       a whole number, the name of a definition, a `Case` or a `Sum`
    definition  a value with a name: a part (1 if it holds), a shared node, or one nested too deeply
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import cast

from learner.graph import Graph, Node, reachable
from learner.model import Fitted
from learner.model.readouts import Formula
from learner.model.target import Target
from learner.table import IsMissing, Test, Threshold
from learner.table.domain import outcome
from learner.table.scalars import Number
from learner.written import lines_of, rules_of

MAX_DEPTH = 5  # SQLite before 3.46 parses on a stack of 100, and a nested CASE takes 6 of them
MAX_ARMS = 100  # Python's compiler recurses on each elif

Literal = tuple[Test | str, bool]  # a test or the name of a part, and the outcome that is asked


@dataclass(frozen=True, eq=False)
class Case:
    """The value of the first arm whose literals all hold."""

    arms: tuple[tuple[tuple[Literal, ...], "Value"], ...]
    otherwise: "Value"

    @cached_property
    def depth(self) -> int:
        return 1 + max(_depth(self.otherwise), *(_depth(value) for _, value in self.arms))


@dataclass(frozen=True, eq=False)
class Sum:
    terms: tuple["Value", ...]


Value = int | str | Case | Sum


def _depth(value: Value) -> int:
    if isinstance(value, Sum):
        return max(map(_depth, value.terms))
    return value.depth if isinstance(value, Case) else 0


class Program:
    """The score of each output, and the definitions that it needs, each after those that it uses.

    >>> import learner
    >>> model = learner.fit({"age": range(90)}, [30 < age <= 50 for age in range(90)])
    >>> len(Program(model).scores), Program(model).definitions
    (1, {})
    """

    def __init__(self, model: Fitted) -> None:
        self.model, written = model, model.written
        self.definitions: dict[str, Value] = {}
        self.parts: list[str] = []  # the definition of each
        for number, part in enumerate(written.parts):
            name = unused(f"part_{word(written.part_name(number))}", self.definitions)
            self.definitions[name] = self._part(part)
            self.parts.append(name)
        forms = [target.form for target in model.targets]
        roots = [root for root, form in zip(written.roots, forms, strict=True) if form == "graph"]
        graphs = iter(self._graph(written.nodes, roots))
        self.scores = [
            next(graphs) if form == "graph" else self._alone(output)
            for output, form in enumerate(forms)
        ]

    def uses(self, value: Value) -> Iterator[str]:
        """The definitions that a value names."""
        if isinstance(value, str):
            yield value
        elif isinstance(value, Sum):
            for term in value.terms:
                yield from self.uses(term)
        elif isinstance(value, Case):
            for literals, result in value.arms:
                yield from (test for test, _ in literals if isinstance(test, str))
                yield from self.uses(result)
            yield from self.uses(value.otherwise)

    def _part(self, part: Graph) -> Value:
        with suppress(ValueError):
            return self._rules(part)
        return self._graph(part.nodes, [part.root])[0]

    def _alone(self, output: int) -> Value:
        """The score of a card or of rules, which share no nodes with other outputs."""
        written = self.model.written
        if self.model.targets[output].form == "rules":
            return self._rules(Graph(written.nodes, written.roots[output]))
        card = written.output(output)
        defined = {written.part_name(part): name for part, name in enumerate(self.parts)}
        parts = [defined[card.part_name(part)] for part in range(len(card.parts))]
        terms = [
            Case(((tuple((self._asked(t, parts), side) for t, side in when), points),), 0)
            for when, (points,) in lines_of(card)
            if points
        ]
        return Sum(tuple(terms)) if len(terms) > 1 else terms[0] if terms else 0

    def _rules(self, graph: Graph) -> Value:
        rules, otherwise = rules_of(graph)
        arms = [
            (tuple((self._asked(test, self.parts), side) for test, side in literals), ~end)
            for literals, end in rules
        ]
        value: Value = ~otherwise
        for start in reversed(range(0, len(rules), MAX_ARMS)):
            value = Case(tuple(arms[start : start + MAX_ARMS]), self._define(value))
        return value

    def _graph(self, nodes: Sequence[Node], roots: Sequence[int]) -> list[Value]:
        by_ref = dict(enumerate(nodes))
        under = sorted({ref for root in roots for ref in reachable(by_ref, root)})
        parents = Counter([*roots, *(child for ref in under for child in nodes[ref][1:])])
        values: dict[int, Value] = {}
        for ref in under:
            test, low, high = nodes[ref]
            sides = values.get(low, ~low), values.get(high, ~high)
            value = self._branch(self._asked(test, self.parts), *sides)
            values[ref] = self._define(value) if parents[ref] > 1 else value
        return [values.get(root, ~root) for root in roots]

    def _asked(self, test: int, parts: Sequence[str]) -> Test | str:
        return self.model.tests[test] if test >= 0 else parts[~test]

    def _branch(self, test: Test | str, *sides: Value) -> Value:
        """One node, as an arm before those of one side, or as a further literal of its only arm."""
        for held in True, False:
            inner, other = sides[held], sides[not held]
            if isinstance(inner, Case) and len(inner.arms) == 1 and inner.otherwise == other:
                literals, value = inner.arms[0]
                return Case(((((test, held), *literals), value),), other)

        def suits_else(held: bool) -> tuple[int, bool, bool]:
            side, is_blank = sides[held], not isinstance(test, str) and test.blank == held
            return side.depth if isinstance(side, Case) else 0, side == 0, is_blank

        last = max(False, True, key=suits_else)
        first, rest = sides[not last], sides[last]
        if _depth(first) >= MAX_DEPTH:
            first = self._define(first)
        arm = (((test, not last),), first)
        if isinstance(rest, Case) and len(rest.arms) < MAX_ARMS:
            return Case((arm, *rest.arms), rest.otherwise)
        is_large = isinstance(rest, Case) or _depth(rest) >= MAX_DEPTH
        return Case((arm,), self._define(rest) if is_large else rest)

    def _define(self, value: Value) -> Value:
        if isinstance(value, int | str):
            return value
        name = f"node{len(self.definitions) - len(self.parts) + 1}"
        self.definitions[name] = value
        return name


def _in_bands(case: Value) -> Value:
    """A tree of cuts on one column as a list of bands from the lowest up. Any other stays."""
    if not isinstance(case, Case) or len(case.arms) + case.depth < 3:
        return case
    cuts = list(_cuts(case))
    columns = {cut.column for cut in cuts if cut}
    if None in cuts or len(columns) > 1 or len(cuts) >= MAX_ARMS:
        return case
    (column,), ends = columns, sorted({cut.cuts[0] for cut in cuts if cut})
    *values, last, blank = (_value_at(case, known) for known in (*ends, math.inf, None))
    shared = values.index(blank) if blank in values and blank != last else None
    tests: list[Test] = [Threshold(column, (end,), at == shared) for at, end in enumerate(ends)]
    if shared is None and blank != last:
        tests, values = [*tests, IsMissing(column)], [*values, blank]
    return Case(tuple((((t, True),), value) for t, value in zip(tests, values, strict=True)), last)


def _cuts(value: Value) -> Iterator[Threshold | None]:
    """Each test of one cut, and None for whatever else is not a number."""
    if isinstance(value, Case):
        for literals, result in value.arms:
            yield from (
                t if isinstance(t, Threshold) and len(t.cuts) == 1 else None for t, _ in literals
            )
            yield from _cuts(result)
        yield from _cuts(value.otherwise)
    elif not isinstance(value, int):
        yield None


def _value_at(value: Value, known: Number | None) -> Value:
    while isinstance(value, Case):
        met = (
            then
            for when, then in value.arms
            if all(outcome(cast(Test, t), known) == o for t, o in when)
        )
        value = next(met, value.otherwise)
    return value


def additive(target: Target) -> Formula | None:
    """The formula of a card whose lines are written in the target's own units."""
    readout = target.readout
    return readout if isinstance(readout, Formula) and readout.link == "identity" else None


def number_text(target: Target, number: int) -> str:
    """An exit's number or some points, as the printed model has them."""
    formula = additive(target)
    if formula is None:
        return str(number)
    return repr(round(number * formula.step, formula.decimals)).removesuffix(".0")


def word(name: str) -> str:
    """A name in the letters that any language allows.

    >>> word("Debt / income (%)")
    'debt_income'
    """
    return "_".join(re.findall("[a-z0-9]+", name.lower()))[:40]


def unused(name: str, taken: set[str] | dict[str, Value]) -> str:
    """The name, with a number if it is taken."""
    count = 1
    while (found := name + f"_{count}" * (count > 1)) in taken:
        count += 1
    return found
