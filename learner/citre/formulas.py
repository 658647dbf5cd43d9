"""Formulas: the view of an operand that the caller's knowledge and steps get.

They are only notation. `Parts` turns them into the parts of a written graph.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

from learner.graph import NO, YES, Builder, Graph
from learner.table import InSet, Test, Threshold
from learner.table.column import quoted
from learner.written import Literal, Written, decision_list

OPERATORS = "and", "or", "xor"


class Formula:
    """A statement about a row. Combine formulas with `&`, `|`, `^` and `~`.

    Its `operator` is "and", "or", "xor", "not" or "anywhere": the or of a pattern's images.

    >>> from learner.table import Column
    >>> age = Condition(Threshold(Column("age", 0, "integer", low=1, high=90), (30,)))
    >>> red = Condition(InSet(Column("colour", 1, "category", ("blue", "green", "red")), ("red",)))
    >>> formula = red & ~age
    >>> str(formula), formula.columns, formula.values, formula.negated
    ('age > 30 and colour = red', ('age', 'colour'), (30, 'red'), False)
    """

    def __init__(self, operator: str, parts: tuple["Formula", ...]) -> None:
        self.operator, self.parts = operator, parts
        # The parts that it takes to write it down, and how many conditions they have.
        self.shown = parts[:1] if operator == "anywhere" else parts
        self.size: int = sum([part.size for part in self.shown])
        # Equal for equal formulas. Its order is that of the table's columns.
        self.key: str = f"{operator}({','.join([part.key for part in self.shown])})"

    @cached_property
    def conditions(self) -> tuple["Condition", ...]:
        """The distinct conditions on single columns that it is built from."""
        return tuple(dict.fromkeys(found for part in self.parts for found in part.conditions))

    @cached_property
    def columns(self) -> tuple[str | int, ...]:
        """The distinct columns that it reads, by the caller's names."""
        return tuple(dict.fromkeys(found.test.column.key for found in self.conditions))

    @cached_property
    def values(self) -> tuple[Any, ...]:
        """The distinct categories and thresholds that it mentions."""
        return tuple(dict.fromkeys(value for part in self.parts for value in part.values))

    @cached_property
    def negated(self) -> bool:
        """Whether it denies something, as in `colour != red` or `not (...)`, at any depth."""
        return self.operator == "not" or any(part.negated for part in self.parts)

    @property
    def images(self) -> tuple["Formula", ...]:
        """The places at which it may hold: only a symmetric formula has more than itself."""
        return self.parts if self.operator == "anywhere" else (self,)

    def rewritten(self, changes: Mapping["Condition", Any]) -> "Formula":
        """The same formula with another condition in place of each."""
        return join(self.operator, [part.rewritten(changes) for part in self.parts])

    def wording(self, word: Callable[["Condition"], str] = str) -> str:
        """The formula as text, with `word` writing each condition."""
        operator, parts = self._as_read
        if operator == "anywhere":
            return f"anywhere({parts[0].wording(word)})"
        texts = []
        for part in parts:
            text = part.wording(word)
            is_compound = part._as_read[0] in OPERATORS or (not part.parts and " or " in text)
            texts.append(f"({text})" if is_compound else text)
        return ("not " if operator == "not" else "") + f" {operator} ".join(texts)

    @property
    def _as_read(self) -> tuple[str, tuple["Formula", ...]]:
        """As an "or" by De Morgan's law, if that spares a double negation."""
        denied = self.parts[0] if self.operator == "not" else None
        if denied and denied.operator == "and" and any(p.operator == "not" for p in denied.parts):
            return "or", tuple(~part for part in denied.parts)
        return self.operator, self.parts

    def __str__(self) -> str:
        return self.wording()

    def __repr__(self) -> str:
        return f"<{self}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __invert__(self) -> "Formula":
        return self.parts[0] if self.operator == "not" else Formula("not", (self,))

    def __and__(self, other: "Formula") -> "Formula":
        return join("and", (self, other))

    def __or__(self, other: "Formula") -> "Formula":
        return join("or", (self, other))

    def __xor__(self, other: "Formula") -> "Formula":
        return join("xor", (self, other))


class Condition(Formula):
    """One outcome of one test. Its `relation` is =, !=, in, not in, <=, >, missing or known."""

    operator, parts, size = "", (), 1

    def __init__(self, test: Test, outcome: bool = True) -> None:
        self.test, self.outcome, self.conditions = test, outcome, (self,)
        self.key = f"{test.column.index:07}{test.wording(outcome, blanks=True)!r}"
        self.relation, self.values = _reading(test, outcome)
        self.negated = self.relation in ("!=", "not in", "known")

    def rewritten(self, changes: Mapping["Condition", Any]) -> Formula:
        return changes[self]

    def wording(self, word: Callable[["Condition"], str] = str) -> str:
        return word(self)

    def __str__(self) -> str:
        column = self.test.column
        if self.relation == "=" and column.is_ordered:
            return f"{quoted(column.name)} = {self.values[0]}"
        return self.test.wording(self.outcome)

    @cached_property
    def _opposite(self) -> "Condition":
        return Condition(self.test, not self.outcome)

    def __invert__(self) -> "Condition":
        return self._opposite


@dataclass(frozen=True)
class Feature:
    """What a tree splits on: one formula, or one for each value of a variable or a column."""

    formulas: tuple[Formula, ...]
    values: tuple[Any, ...] = ()  # of its variable

    def __str__(self) -> str:
        if not self.values:
            return str(self.formulas[0])
        text = self.formulas[0].wording(lambda c: f"{quoted(c.test.column.name)} {c.relation} V")
        column = self.formulas[0].conditions[0].test.column
        return f"{text}, for V in {{{', '.join(map(column.text, self.values))}}}"


def join(operator: str, operands: Iterable[Formula]) -> Formula:
    """Operands under an operator, flattened and sorted so that like formulas are equal."""
    parts: list[Formula] = []
    for operand in operands:
        parts += operand.parts if operand.operator == operator != "not" else (operand,)
    if operator == "not":
        return ~parts[0]
    parts = sorted(parts if operator == "xor" else set(parts), key=attrgetter("key"))
    return Formula(operator, tuple(parts)) if len(parts) > 1 else parts[0]


def _reading(test: Test, outcome: bool) -> tuple[str, tuple[Any, ...]]:
    """A condition's relation and values. In a two-valued column, not one value is the other."""
    column = test.column
    if isinstance(test, Threshold):
        is_below = outcome == test.below
        if (column.kind, column.low, column.high, column.has_blanks) == ("integer", 0, 1, False):
            return "=", (int(not is_below),)
        return "<=" if is_below else ">", tuple(map(column.value, test.cuts))
    if not isinstance(test, InSet):
        return "missing" if outcome else "known", ()
    if len(test.categories) != 1 or (test.blank and column.has_blanks):
        return "in" if outcome else "not in", test.categories
    others = tuple(value for value in column.categories[:3] if value not in test.members)
    if not outcome and len(others) == 1 and not column.has_blanks:
        return "=", others
    return "=" if outcome else "!=", test.categories


Branch = tuple[Formula, ...]  # the operands on the way from the root of a tree to a leaf


class Parts:
    """Makes a part of each compound formula, once. `number` gives a condition's test."""

    def __init__(self, number: Callable[[Condition], int]) -> None:
        self._number = number
        self._parts: dict[Graph, int] = {}

    def literal(self, formula: Formula) -> Literal:
        """The test or part to ask, and the outcome for which the formula holds."""
        if isinstance(formula, Condition):
            return self._number(formula), formula.outcome
        if formula.operator == "not":
            test, outcome = self.literal(formula.parts[0])
            return test, not outcome
        return ~self._parts.setdefault(self._definition(formula), len(self._parts)), True

    def _definition(self, formula: Formula) -> Graph:
        if formula.operator == "xor":
            build, even, odd = Builder(), NO, YES
            for test, outcome in map(self.literal, reversed(formula.parts)):
                low, high = (even, odd) if outcome else (odd, even)
                even, odd = build.node(test, low, high), build.node(test, high, low)
            return build.graph(even)
        terms = (formula,) if formula.operator == "and" else formula.parts
        factors = (term.parts if term.operator == "and" else (term,) for term in terms)
        return decision_list([([*map(self.literal, term)], YES) for term in factors], NO)

    def written(self, graph: Graph, formulas: Sequence[Formula]) -> Written:
        """A graph whose tests index `formulas`, with the parts made so far and those it needs."""
        literals = {test: self.literal(formulas[test]) for _, (test, _, _) in graph.top_down()}
        nodes = []
        for formula, low, high in graph.nodes:
            test, outcome = literals[formula]
            nodes.append((test, low, high) if outcome else (test, high, low))
        return Written(tuple(nodes), (graph.root,), parts=tuple(self._parts))
