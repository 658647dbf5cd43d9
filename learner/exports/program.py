"""A model as expressions, which SQL and Python spell in their own ways.

Each node is stated once, so code grows with the nodes and not with the paths. A part, a shared
node and an expression that would nest too deeply each become a definition with a name.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learner.graph import Graph, Node, reachable
from learner.model import Fitted
from learner.model.points import block_of, split_line
from learner.model.readouts import Softmax
from learner.model.target import Target
from learner.table import Test, Threshold
from learner.table.bins import Bins
from learner.table.scalars import Number
from learner.table.tests import Ladder, strict_bound
from learner.written import Count, Line, Literal, lines_of, rules_of

MAX_DEPTH = 5  # SQLite before 3.46 parses on a stack of 100, and a nested CASE takes 6 of them
MAX_ARMS = 100  # Python's compiler recurses on each elif

Question = tuple[Test | str, bool]  # a test or the name of a part, and the outcome that is asked


@dataclass(frozen=True, eq=False)
class Case:
    """The value of the first arm whose questions all hold."""

    arms: tuple[tuple[tuple[Question, ...], "Value"], ...]
    otherwise: "Value"

    @cached_property
    def depth(self) -> int:
        return 1 + max(_depth(self.otherwise), *(_depth(value) for _, value in self.arms))


@dataclass(frozen=True, eq=False)
class Sum:
    terms: tuple["Value", ...]


@dataclass(frozen=True)
class Product:
    """Points, times the rungs of a ladder that a row reaches, or times a definition."""

    points: int
    count: Ladder | str


@dataclass(frozen=True, eq=False)
class Among:
    """1 if a total, or with a period its remainder, is one of those accepted, and else 0."""

    total: "Value"  # never negative if there is a period
    accepted: tuple[int, ...]
    period: int | None


Value = int | str | Case | Sum | Product | Among  # a str names a definition


def _depth(value: Value) -> int:
    return value.depth if isinstance(value, Case) else 0


def _sum(terms: Iterable[Value]) -> Value:
    kept = tuple(term for term in terms if term != 0)
    return Sum(kept) if len(kept) > 1 else kept[0] if kept else 0


class Program:
    """The totals of each output, and the definitions that they need, each after those that it uses.

    An output has one total, or under a softmax one for each class. A graph's total is its exit.

    >>> import learner
    >>> model = learner.fit({"age": range(90)}, [30 < age <= 50 for age in range(90)])
    >>> len(Program(model).totals), Program(model).definitions
    (1, {})
    """

    def __init__(self, model: Fitted) -> None:
        model.require_fitted()
        self.model, written = model, model.written
        self.definitions: dict[str, Value] = {}
        self.parts: list[str] = []  # the name of each one's definition, which is 1 if it holds
        for number, part in enumerate(written.definitions):
            name = unused(f"part_{word(written.part_name(number))}", self.definitions)
            self.definitions[name] = self._part(part)
            self.parts.append(name)
        forms = [target.form for target in model.targets]
        roots = [root for root, form in zip(written.roots, forms, strict=True) if form == "graph"]
        graphs = iter(self._graph(written.nodes, roots))
        self.totals = [
            [next(graphs)] if form == "graph" else self._alone(output)
            for output, form in enumerate(forms)
        ]

    def _part(self, part: Graph | Count) -> Value:
        if isinstance(part, Count):
            lines = part.lines
            if part.period:
                lines = tuple(Line(when, (own[0] % part.period,)) for when, own in lines)
            return Among(self.card(lines), part.accepted, part.period) if part.accepted else 0
        with suppress(ValueError):
            return self._rules(part)
        return self._graph(part.nodes, [part.root])[0]

    def _alone(self, output: int) -> list[Value]:
        """The totals of a card or of rules, which share no nodes with other outputs."""
        written, target = self.model.written, self.model.targets[output]
        if target.form == "rules":
            return [self._rules(Graph(written.nodes, written.roots[output]))]
        lines = lines_of(written, output)
        if not isinstance(target.readout, Softmax):
            return [self.card([Line((), (target.readout.start,)), *lines])]
        terms: list[list[Value]] = [[base] for base in target.readout.bases]
        for number, line in enumerate(lines, 1):
            if any(line.points):
                name = unused(f"line{number}", self.definitions)
                self.definitions[name] = self.card([Line(line.conditions, (1,))])
                for own, points in zip(terms, line.points, strict=True):
                    own.append(Product(points, name) if points else 0)
        return [_sum(own) for own in terms]

    def card(self, lines: Sequence[Line]) -> Value:
        """The sum of lines with one column of points. A line without conditions is a constant."""
        blocks = defaultdict(list)
        for line in lines:
            if line.conditions and line.points[0]:
                context, own = split_line(line, self.model.tests)
                blocks[context, block_of(own[0][0], self.model.tests)].append((own, line.points[0]))
        terms: list[Value] = [sum(line.points[0] for line in lines if not line.conditions)]
        for (context, _), block in blocks.items():
            terms += (self._within(context, term) for term in self._block(block))
        return _sum(terms)

    def _block(self, lines: Sequence[tuple[Sequence[Literal], int]]) -> list[Value]:
        """The lines on one column. Those that no value meets together make one `Case`."""
        arms: list[tuple[tuple[Question, ...], Value]] = []
        terms: list[Value] = []
        for conditions, points in lines:
            questions = self._questions(conditions)
            if isinstance(ladder := questions[-1][0], Ladder):
                terms.append(self._within(conditions[:-1], Product(points, ladder)))
            else:
                arms.append((questions, points))
        if 1 < len(arms) <= MAX_ARMS and _are_exclusive([questions for questions, _ in arms]):
            return [*terms, Case(tuple(arms), 0)]
        return [*terms, *(Case((arm,), 0) for arm in arms)]

    def _within(self, context: Sequence[Literal], value: Value) -> Value:
        questions = self._questions(context)
        if isinstance(value, Case) and len(value.arms) == 1:
            inner, value = value.arms[0]
            questions += inner
        return Case(((questions, value),), 0) if questions else value

    def _questions(self, literals: Sequence[Literal]) -> tuple[Question, ...]:
        return tuple((self._asked(test), outcome) for test, outcome in literals)

    def _asked(self, test: int) -> Test | str:
        return self.model.tests[test] if test >= 0 else self.parts[~test]

    def _rules(self, graph: Graph) -> Value:
        rules, otherwise = rules_of(graph)
        arms = [(self._questions(literals), ~end) for literals, end in rules]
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
            value = self._branch(self._asked(test), *sides)
            values[ref] = self._define(value) if parents[ref] > 1 else value
        return [values.get(root, ~root) for root in roots]

    def _branch(self, test: Test | str, *sides: Value) -> Value:
        """One node, as an arm before those of one side, or as one more question of its only arm."""
        for held in True, False:
            inner, other = sides[held], sides[not held]
            if isinstance(inner, Case) and len(inner.arms) == 1 and inner.otherwise == other:
                questions, value = inner.arms[0]
                return Case(((((test, held), *questions), value),), other)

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


def _are_exclusive(arms: Sequence[Sequence[Question]]) -> bool:
    """Whether no value of one column meets two of these conjunctions."""
    tests = [test for arm in arms for test, _ in arm if not isinstance(test, str)]
    if not tests:
        return False
    bins = Bins(tests[0].column, tests)
    outcomes: dict[Test | str, np.ndarray] = {test: bins.counts(test) for test in bins.tests}
    met = [np.all([outcomes[test] == side for test, side in arm], axis=0) for arm in arms]
    return bool(np.sum(met, axis=0).max() <= 1)


def bounds(test: Threshold, outcome: bool) -> list[list[tuple[str, Number]]]:
    """The intervals that give an outcome, each as comparisons with the shortest numbers.

    >>> from learner.table import Column
    >>> bounds(Threshold(Column("age", 0, "float"), (64.99999999999999,)), False)
    [[('>=', 65.0)]]
    """

    def bound(cut: Number, sign: str, other_sign: str) -> tuple[str, Number]:
        above = strict_bound(test.column, cut)
        return (sign, cut) if above is None else (other_sign, above)

    return [
        [bound(cut, *signs) for cut, signs in zip(ends, _SIGNS, strict=True) if cut is not None]
        for ends in test.intervals(outcome)
    ]


_SIGNS = (">", ">="), ("<=", "<")


def total_names(model: Fitted) -> list[str]:
    """A name for the total of each output."""
    names = ["total" if target.form == "card" else "leaf" for target in model.targets]
    return [f"{name}{at}" for at, name in enumerate(names, 1)] if model.outputs else names


def number_text(target: Target, number: int) -> str:
    """An exit's number or some points, as the printed model has them."""
    formula = target.additive
    if formula is None:
        return str(number)
    return repr(round(number * formula.step, formula.decimals)).removesuffix(".0")


def word(name: str) -> str:
    """A name in the letters that any language allows.

    >>> word("Debt / income (%)")
    'debt_income'
    """
    return "_".join(re.findall("[a-z0-9]+", name.lower()))[:40]


def unused(name: str, taken: Container[str]) -> str:
    """The name, with a number if it is taken."""
    found, count = name, 1
    while found in taken:
        count += 1
        found = f"{name}_{count}"
    return found
