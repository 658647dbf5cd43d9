"""Yes/no formulas over a table's tests: CITRE's operands, and the stuff of its features."""

import math
import operator
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

from learner.table import InSet, Test, Threshold
from learner.table.column import quoted

OPERATORS = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}


class Formula:
    """A statement about a row. Combine formulas with `&`, `|`, `^` and `~`.

    >>> from learner.table import Column
    >>> age = Condition(Threshold(Column("age", 0, "integer", low=1, high=90), (30,)))
    >>> red = Condition(InSet(Column("colour", 1, "category", ("blue", "green", "red")), ("red",)))
    >>> formula = red & ~age
    >>> str(formula), formula.columns, formula.values, formula.negated
    ('age > 30 and colour = red', ('age', 'colour'), (30, 'red'), False)
    """

    key: str  # equal for equal formulas; its order is that of the table's columns
    parts: tuple["Formula", ...] = ()
    size: int = 1  # how many conditions it takes to write it down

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
        return any(part.negated for part in self.parts)

    @property
    def images(self) -> tuple["Formula", ...]:
        """The places at which it may hold: only a symmetric formula has more than itself."""
        return (self,)

    @abstractmethod
    def wording(self, word: Callable[["Condition"], str] = str) -> str:
        """The formula as text, with `word` writing each condition."""

    @abstractmethod
    def rebuilt(self, parts: Iterable["Formula"]) -> "Formula":
        """A formula of the same kind with other parts."""

    def __str__(self) -> str:
        return self.wording()

    def __repr__(self) -> str:
        return f"<{self}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __invert__(self) -> "Formula":
        return Not(self)

    def __and__(self, other: "Formula") -> "Formula":
        return join("and", (self, other))

    def __or__(self, other: "Formula") -> "Formula":
        return join("or", (self, other))

    def __xor__(self, other: "Formula") -> "Formula":
        return join("xor", (self, other))


class Condition(Formula):
    """One outcome of one test. Its `relation` is =, !=, in, not in, <=, >, missing or known."""

    def __init__(self, test: Test, outcome: bool = True) -> None:
        self.test, self.outcome = test, outcome
        self.key = f"{test.column.index:07}{test.wording(outcome, blanks=True)!r}"
        self.relation, self.values = _reading(test, outcome)
        self.negated = self.relation in ("!=", "not in", "known")

    @cached_property
    def conditions(self) -> tuple["Condition", ...]:
        return (self,)

    def wording(self, word: Callable[["Condition"], str] = str) -> str:
        return word(self)

    def rebuilt(self, parts: Iterable[Formula]) -> Formula:
        return self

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


class Join(Formula):
    """Two or more parts under one operator. Make one with `join`."""

    def __init__(self, operator: str, parts: tuple[Formula, ...]) -> None:
        self.operator, self.parts = operator, parts
        self.key = f"{operator}({','.join([part.key for part in parts])})"
        self.size = sum([part.size for part in parts])

    def wording(self, word: Callable[[Condition], str] = str) -> str:
        return f" {self.operator} ".join(_as_operand(part, word) for part in self.parts)

    def rebuilt(self, parts: Iterable[Formula]) -> Formula:
        return join(self.operator, parts)


class Not(Formula):
    def __init__(self, part: Formula) -> None:
        self.parts, self.key, self.size, self.negated = (part,), f"not {part.key}", part.size, True

    def wording(self, word: Callable[[Condition], str] = str) -> str:
        if self.alternatives:
            return " or ".join(_as_operand(part, word) for part in self.alternatives)
        return f"not {_as_operand(self.parts[0], word)}"

    @cached_property
    def alternatives(self) -> tuple[Formula, ...]:
        """The same formula as an "or" by De Morgan's law, if that spares a double negation."""
        [denied] = self.parts
        is_and = isinstance(denied, Join) and denied.operator == "and"
        is_double = is_and and any(isinstance(part, Not) for part in denied.parts)
        return tuple(~part for part in denied.parts) if is_double else ()

    def rebuilt(self, parts: Iterable[Formula]) -> Formula:
        return Not(*parts)

    def __invert__(self) -> Formula:
        return self.parts[0]


class Anywhere(Formula):
    """Holds if a pattern does in any of the places to which the symmetries take it."""

    def __init__(self, images: Iterable[Formula]) -> None:
        self.parts = tuple(sorted(images, key=_by_key))
        self.key, self.size = f"any({self.parts[0].key})", self.parts[0].size

    @property
    def images(self) -> tuple[Formula, ...]:
        return self.parts

    def wording(self, word: Callable[[Condition], str] = str) -> str:
        return f"anywhere({self.parts[0].wording(word)})"

    def rebuilt(self, parts: Iterable[Formula]) -> Formula:
        return Anywhere(parts)


@dataclass(frozen=True)
class Feature:
    """A constructed feature: one formula, or one for each value of its variable."""

    formulas: tuple[Formula, ...]
    values: tuple[Any, ...] = ()  # empty for a yes/no feature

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
        is_alike = isinstance(operand, Join) and operand.operator == operator
        parts += operand.parts if is_alike else (operand,)
    ordered = sorted(parts if operator == "xor" else set(parts), key=_by_key)  # a xor a is not a
    return Join(operator, tuple(ordered)) if len(ordered) > 1 else ordered[0]


def truth(formula: Formula, known: dict[Formula, Any], ask: Callable[[Condition], Any]) -> Any:
    """The rows for which a formula holds, in whatever bit form `ask` gives a condition's rows.

    Results are kept in `known`. A negation sets the padding bits of packed rows.
    """
    rows = known.get(formula)
    if rows is None:
        parts = [truth(part, known, ask) for part in formula.parts]
        if isinstance(formula, Condition):
            rows = ask(formula)
        elif isinstance(formula, Not):
            rows = ~parts[0]
        else:
            rows = reduce(OPERATORS[operator_of(formula)], parts)
        known[formula] = rows
    return rows


def operator_of(formula: Formula) -> str:
    return formula.operator if isinstance(formula, Join) else "or"


def choice_bits(formula: Formula) -> float:
    """Bits saved because other texts name the same formula: any image, or parts in any order."""
    if isinstance(formula, Anywhere):
        return math.log2(len(formula.parts))
    return math.log2(math.factorial(len(formula.parts)))


def _by_key(formula: Formula) -> str:
    return formula.key


def _as_operand(part: Formula, word: Callable[[Condition], str]) -> str:
    text = part.wording(word)
    is_compound = isinstance(part, Join) or (isinstance(part, Condition) and " or " in text)
    return f"({text})" if is_compound or (isinstance(part, Not) and part.alternatives) else text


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
