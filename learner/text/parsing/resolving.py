"""From the conditions of a text to columns and tests.

A column's kind follows from the values that it is compared with, so all the conditions are noted
before the first is resolved.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import cached_property, reduce
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from learner.table.bins import Bins
from learner.table.column import Column, Kind
from learner.table.scalars import DAY, category_order, plain
from learner.table.tests import (
    EXACT_FLOATS,
    MAX_RUNGS,
    InSet,
    IsMissing,
    Ladder,
    Test,
    Threshold,
    check_number,
    just_below,
)
from learner.table.text_format import TextFormat
from learner.text.parsing.syntax import ORDERS, Atom, Expression, Junction, Statement, atoms_of
from learner.text.words import is_yes_no
from learner.written import Literal

_YES_NO = {"yes": True, "no": False, True: True, False: False}
_KINDS: dict[type, Kind] = {date: "date", timedelta: "duration", bool: "boolean", str: "category"}
_UNNAMED = object()  # stands for the categories that a text does not name

Ask = tuple[Test, bool]


class Clause(NamedTuple):
    """A condition as it was read, with the statement to blame for it."""

    expression: Expression
    statement: Statement


class Values(NamedTuple):
    """Some values of a column: the known ones for which a test has an outcome, and perhaps a blank.

    Without a test, `outcome` says whether all the known values belong or none.
    """

    test: Threshold | InSet | None
    outcome: bool
    has_blank: bool

    def has(self, known: Any) -> bool:
        return self.outcome if self.test is None else self.test.holds_known(known) == self.outcome

    def example(self) -> Any:
        """A known value among these, as far as can be from any cut that an edit might move."""
        if isinstance(self.test, Threshold):
            low, high = self.test.intervals(self.outcome)[0]
            return math.inf if high is None else -math.inf if low is None else high
        if self.test is None:
            raise ValueError("a blank must count as some of the column's values")
        if self.test.column.kind == "boolean":
            return self.outcome
        return self.test.categories[0] if self.outcome else _UNNAMED


@dataclass
class ColumnText:
    """What a text says of one column, and then the tests that its conditions stand for."""

    name: str
    index: int
    statement: Statement  # the first to name it
    atoms: list[Atom] = field(default_factory=list)
    special: tuple[Any, ...] = ()
    levels: tuple[Any, ...] = ()
    is_ranked: bool = False
    is_bit: bool = False
    is_numeric: bool = False  # whether it is so if its conditions leave that open
    like_blank: Clause | None = None
    stand_in: Any = None  # the known value that a blank counts as, once that is settled
    _blank_place: Any = None  # where the shared thresholds of bands send a blank

    @cached_property
    def column(self) -> Column:
        operators = {atom.operator.removeprefix("not ") for atom in self.atoms}
        values = [*self.special, *self.levels]
        for atom in self.atoms:
            values += atom.values[1:3] if atom.operator == "slope" else atom.values
        kind = self._kind(operators, values)
        column = Column(self.name, self.index, kind, has_blanks="missing" in operators)
        if kind == "boolean":
            return replace(column, categories=(False, True), text_format=TextFormat())
        if self.is_ranked:
            return replace(column, categories=self.levels, is_ranked=True)
        if kind == "category":
            levels = sorted(set(map(_category, values)), key=category_order)
            return replace(column, categories=tuple(levels), is_partial=True)
        column = replace(column, low=0, high=1) if self.is_bit else column
        return replace(column, special=tuple(sorted(_number(column, v) for v in self.special)))

    def _kind(self, operators: set[str], values: list[Any]) -> Kind:
        kinds = set(map(_kind_of, values))
        if self.is_ranked or self.is_bit:
            return "category" if self.is_ranked else "integer"
        if times := kinds - {"float", "boolean", "category"}:
            return "datetime" if "datetime" in times else min(times)
        if not (self.special or operators & {*ORDERS, "to", "slope"}):
            if "yes" in operators or kinds == {"boolean"}:
                return "boolean"
            if not self.is_numeric or kinds - {"float"}:
                return "category"
        if word := next((value for value in values if isinstance(value, str)), None):
            raise ValueError(
                f"{self.name!r} is compared by size, but also with the text {word!r}. If it has "
                f"ordered levels, add a line such as 'Levels of {self.name}, from the lowest: a, b'"
            )
        is_huge = any(type(value) is int and abs(value) >= EXACT_FLOATS for value in values)
        return "integer" if is_huge else "float"

    def values(self, expression: Expression) -> Values:
        """The values that meet an expression on this column."""
        column, asks = self.column, {atom: self._ask(atom) for atom in atoms_of(expression)}
        bins = Bins(column, [test for test, _ in asks.values()])

        def meets(member: Expression) -> np.ndarray:
            if isinstance(member, Junction):
                join = np.logical_and if member.operator == "and" else np.logical_or
                return reduce(join, map(meets, member.members))
            found = bins.counts(asks[member][0]) == asks[member][1]
            found[bins.blank] = member.operator == "missing"
            return found

        *known, has_blank = meets(expression).tolist()
        if column.kind == "boolean":
            no, yes = (known[bins.locate_one(side)] for side in (False, True))
            values = Values(InSet(column, (True,)) if no != yes else None, yes, has_blank)
        elif column.is_ordered:
            cuts = tuple(cut for at, cut in enumerate(bins.cuts) if known[at] != known[at + 1])
            values = Values(Threshold(column, cuts) if cuts else None, known[0], has_blank)
        else:
            odd = [level for at, level in enumerate(bins.categories) if known[at] != known[-1]]
            test = InSet(column, tuple(sorted(odd, key=self._ranks.__getitem__))) if odd else None
            values = Values(test, known[-1] != bool(odd), has_blank)
        if self.stand_in is not None and values.has(self.stand_in):
            return values._replace(has_blank=True)
        return values

    @cached_property
    def _ranks(self) -> dict[Any, int]:
        return {level: at for at, level in enumerate(self.column.categories)}

    def _ask(self, atom: Atom) -> Ask:
        """A test, and the outcome that agrees with the atom on all known values."""
        column, operator = self.column, atom.operator.removeprefix("not ")
        outcome, values = operator == atom.operator, atom.values or (True,)
        if operator == "missing":
            return IsMissing(column), outcome
        if operator in ("slope", "other"):
            raise ValueError("a slope or 'any other' can stand only as a card line's own condition")
        sides = {_YES_NO.get(str(v).lower(), _YES_NO.get(v)) for v in values}
        if column.kind == "boolean":
            if None in sides or operator not in ("yes", "in"):
                raise ValueError(f"{self.name!r} is yes or no elsewhere, but not here")
            return InSet(column, tuple(sorted(map(bool, sides)))), outcome
        if not column.is_ordered:
            levels = tuple(map(_category, values))
            if strays := [level for level in levels if level not in self._ranks]:
                raise ValueError(f"{strays[0]!r} is not among the levels of {self.name!r}")
            if operator == "in":
                return InSet(column, levels), outcome
            count = self._ranks[levels[0]] + (operator in ("<=", ">", "to"))
            return InSet(column, column.categories[:count]), operator[0] != ">"
        is_word = isinstance(values[0], str | bool) and sides in ({True}, {False})
        if operator in ("yes", "in") and is_word and "number" in column.families:
            return Threshold(column, (0,), below=False), outcome == sides.pop()
        numbers = [_number(column, value) for value in values]
        if operator == "in":
            ends = [cut for at in sorted(set(numbers)) for cut in (just_below(column, at), at)]
            return Threshold(column, tuple(ends), below=False), outcome
        cut = just_below(column, numbers[0]) if operator in ("<", ">=") else numbers[0]
        cut = self._range_end(*numbers) if operator == "to" else cut
        return Threshold(column, (cut,)), operator[0] != ">"

    def _range_end(self, high: Any, low: Any = None) -> Any:
        """The cut that ends a range. It runs on to the next band, so that nothing falls between."""
        following = high + DAY
        if "number" in self.column.families:
            exact = Decimal(str(high))
            following = float(exact + Decimal(1).scaleb(min(int(exact.as_tuple().exponent), 0)))
        starts = [start for start in (following, high) if start in self._starts and start != low]
        return just_below(self.column, starts[0]) if starts else high

    @cached_property
    def _starts(self) -> set[Any]:
        return {plain(atom.values[0])[1] for atom in self.atoms if atom.operator == ">="}

    def ladder(self, step: Any, start: Any, top: Any, blank: Any) -> Ladder:
        column, is_log = self.column, isinstance(step, Decimal)
        if not column.is_ordered:
            raise ValueError(f"{self.name!r} has levels, so it cannot have a slope")
        family, size = plain(float(step) if is_log else step)
        if family != ("number" if "number" in column.families else "duration"):
            raise ValueError("a slope's step is a number, a share, or for times such as '7 days'")
        first = Ladder(column, _number(column, start), size, 1, is_log)
        end = _number(column, top)
        rungs = sum(1 for _ in takewhile(lambda k: first.rung(k) <= end, range(1, MAX_RUNGS + 2)))
        ladder = replace(first, rungs=rungs)
        known = self.stand_in if blank is None else _number(column, blank)
        return replace(ladder, blank_rungs=ladder.count_known(known))

    def asks(self, values: Values, is_base: bool = False) -> list[Ask]:
        """Tests that all have these outcomes for just these values. Bands share their ends.

        A base line gives no points, so it is the cheapest place to keep a blank out of.
        """
        column, (test, outcome, has_blank) = self.column, values
        missing = IsMissing(column)
        if test is None:
            if outcome and has_blank:
                raise ValueError(f"every value of {self.name!r} meets this condition")
            return [
                (missing, side) for side in ([has_blank] if outcome or has_blank else [True, False])
            ]
        if isinstance(test, InSet):
            return [(replace(test, blank=has_blank == outcome), outcome)]
        if test.point is not None and not outcome:
            return [(Threshold.equal_to(column, test.point, has_blank, True), True)]
        if self._blank_place is None:
            usual = values.example() if is_base or has_blank else math.inf
            self._blank_place = usual if self.stand_in is None else self.stand_in
        found: list[Ask] = []
        for gap in test.intervals(not outcome):
            cuts, side = tuple(cut for cut in gap if cut is not None), gap[1] is None
            shared = Threshold(column, cuts, below=len(cuts) == 1)
            blank = side if has_blank else shared.holds_known(self._blank_place)
            found.append((replace(shared, blank=blank), side))
        if has_blank or not values.has(self._blank_place):
            return found
        if len(found) == 1 and not column.has_blanks:
            return [(replace(shared, blank=not side), side)]
        return [*found, (missing, False)]


class Resolver:
    """Collects the conditions of a text, and then turns each into literals on shared tests."""

    def __init__(self) -> None:
        self.texts: dict[str, ColumnText] = {}
        self.parts: dict[str, int] = {}  # those that a condition may ask
        self.unnamed_parts: dict[Expression, Clause] = {}  # each "or" between columns on a card
        self.tests: dict[Test, int] = {}
        self.width: int | None = None  # if the columns are x0, x1 and so on, by position
        self.are_flags_bits = self.is_blank_no = self.is_blank_unnamed = False

    def text_of(self, name: str, statement: Statement) -> ColumnText:
        if name not in self.texts:
            self.texts[name] = ColumnText(name, len(self.texts), statement)
        return self.texts[name]

    def note(self, expression: Expression, statement: Statement) -> Clause:
        for atom in atoms_of(expression):
            if not atom.is_part:
                self.text_of(atom.subject, statement).atoms.append(atom)
        return Clause(expression, statement)

    def note_line(self, expression: Expression, statement: Statement) -> Clause:
        """As `note`, but each "or" between columns becomes a part, named by its position."""

        def with_parts(member: Expression) -> Expression:
            if len({(atom.subject, atom.is_part) for atom in atoms_of(member)}) == 1:
                return member
            assert isinstance(member, Junction)
            if member.operator == "and":
                return member._replace(members=tuple(map(with_parts, member.members)))
            self.unnamed_parts.setdefault(member, Clause(member, statement))
            return Atom(f" {list(self.unnamed_parts).index(member)}", "yes", is_part=True)

        return Clause(with_parts(self.note(expression, statement).expression), statement)

    def note_stand_in(self, expression: Expression, statement: Statement) -> None:
        """Note that a blank counts as the values of a condition on one column."""
        (name, is_part), *others = _by_subject(expression)
        if is_part or others:
            raise ValueError("expected a condition on one column before each ';'")
        self.text_of(name, statement).like_blank = self.note(expression, statement)

    def settle(self) -> tuple[Column, ...]:
        """Decide each column's kind and what its blanks count as, and give all the columns."""
        columns = {f"x{at}": Column(f"x{at}", at, "float") for at in range(self.width or 0)}
        for name, text in self.texts.items():
            with (text.like_blank or text).statement.blamed():
                if self.width and name not in columns:
                    raise ValueError(f"{name!r} is not among the columns x0 to x{self.width - 1}")
                text.index = columns[name].index if self.width else text.index
                text.is_bit |= self.are_flags_bits and any("yes" in a.operator for a in text.atoms)
                columns[name] = column = text.column
                if text.like_blank:
                    text.stand_in = text.values(text.like_blank.expression).example()
                elif is_yes_no(column) and self.is_blank_no and not column.has_blanks:
                    text.stand_in = False
                elif column.kind == "category" and self.is_blank_unnamed and not column.has_blanks:
                    text.stand_in = _UNNAMED
        return tuple(columns.values())

    def literals(self, clause: Clause) -> list[Literal]:
        """The literals of a conjunction."""
        with clause.statement.blamed():
            return self._literals(_by_subject(clause.expression))

    def line_literals(
        self, clause: Clause, siblings: Sequence[Clause], is_base: bool
    ) -> list[Literal]:
        """The literals of a card's line, whose last condition may be a slope or "any other"."""
        with clause.statement.blamed():
            groups = _by_subject(clause.expression)
            name, is_part = subject = next(reversed(groups))
            atoms = [atom for member in groups[subject] for atom in atoms_of(member)]
            operators = [atom.operator for atom in atoms]
            if is_part or not {"slope", "other"} & {*operators}:
                return self._literals(groups, is_base)
            text, own = self.texts[name], Junction("and", tuple(groups.pop(subject)))
            if "other" in operators:
                values = text.values(_with_other(own, self._unlisted(text, siblings)))
                return self._literals(groups) + self._numbered(text.asks(values))
            if sorted(set(operators) - {"not in"}) != ["slope"] or operators.count("slope") > 1:
                raise ValueError("other conditions on a slope's column must follow 'if'")
            ladder = text.ladder(*atoms[operators.index("slope")].values)
            codes = tuple(atom for atom in atoms if atom.operator == "not in")
            asks = (
                text.asks(text.values(Junction("and", codes))._replace(has_blank=True))
                if codes
                else []
            )
            return self._literals(groups) + self._numbered([*asks, (ladder, True)])

    def _unlisted(self, text: ColumnText, siblings: Iterable[Clause]) -> Atom:
        """What "any other" means: none of the levels that the other lines list."""
        if text.column.is_ordered:
            raise ValueError("'any other' is for categories. Give the range of these values")
        listed: list[Any] = []
        for expression, _ in siblings:
            own = Junction("and", tuple(_by_subject(expression)[text.name, False]))
            if all(atom.operator != "other" for atom in atoms_of(own)):
                test, outcome, _ = text.values(own)
                if isinstance(test, InSet) and text.column.kind == "boolean":
                    listed.append(outcome)
                elif isinstance(test, InSet) and outcome:
                    listed += test.categories
        return Atom(text.name, "not in" if listed else "not missing", tuple(listed))

    def _literals(
        self, groups: dict[tuple[str, bool], list[Expression]], is_base: bool = False
    ) -> list[Literal]:
        found: list[Literal] = []
        for (name, is_part), members in groups.items():
            if is_part:
                found += map(self._part_literal, members)
            else:
                text = self.texts[name]
                found += self._numbered(
                    text.asks(text.values(Junction("and", tuple(members))), is_base)
                )
        return found

    def _numbered(self, asks: Iterable[Ask]) -> list[Literal]:
        return [(self.tests.setdefault(test, len(self.tests)), outcome) for test, outcome in asks]

    def _part_literal(self, atom: Expression) -> Literal:
        answers = {
            ("yes", ()): True,
            ("not yes", ()): False,
            ("in", ("yes",)): True,
            ("in", ("no",)): False,
        }
        if not isinstance(atom, Atom) or (atom.operator, atom.values) not in answers:
            raise ValueError("a part is either yes or no")
        if atom.subject not in self.parts:
            raise ValueError(f"<{atom.subject}> is not defined, or only after a part that asks it")
        return ~self.parts[atom.subject], answers[atom.operator, atom.values]

    def split(self, first: Clause, second: Clause) -> Literal:
        """The test of a node of a graph, and its outcome on the first of the two branches."""
        with second.statement.blamed():
            opposite = f"expected the opposite of the condition on line {first.statement.number}"
            (name, is_part), *others = subjects = list(_by_subject(second.expression))
            if others or list(_by_subject(first.expression)) != subjects:
                raise ValueError(f"{opposite}, both on one column")
            if is_part:
                (part, outcome), other = (self._part_literal(c.expression) for c in (first, second))
                if other == (part, outcome):
                    raise ValueError(opposite)
                return part, outcome
            text = self.texts[name]
            (test, outcome, has_blank), rest = (text.values(c.expression) for c in (first, second))
            if test != rest.test or outcome == rest.outcome or (has_blank and rest.has_blank):
                raise ValueError(opposite)
        if isinstance(test, Threshold):
            return self._numbered([(replace(test, blank=has_blank, below=outcome), True)])[0]
        if test is None:
            return self._numbered([(IsMissing(text.column), not outcome)])[0]
        return self._numbered([(replace(test, blank=has_blank == outcome), outcome)])[0]


def _by_subject(conjunction: Expression) -> dict[tuple[str, bool], list[Expression]]:
    """A conjunction's conditions on each column or part, with the last named one last."""
    groups: dict[tuple[str, bool], list[Expression]] = {}
    stack = [conjunction]
    while stack:
        expression = stack.pop()
        if isinstance(expression, Junction) and expression.operator == "and":
            stack += reversed(expression.members)
            continue
        subject, *others = {(atom.subject, atom.is_part) for atom in atoms_of(expression)}
        if others:
            raise ValueError(
                "'or' between columns cannot stand inside another condition here. Define it as a "
                "part, as in '<A> means any of: a; b', and ask <A>"
            )
        groups[subject] = groups.pop(subject, [])
        groups[subject].append(expression)
    return groups


def _with_other(expression: Expression, meaning: Atom) -> Expression:
    if isinstance(expression, Atom):
        return meaning if expression.operator == "other" else expression
    return expression._replace(members=tuple(_with_other(m, meaning) for m in expression.members))


def _kind_of(value: Any) -> Kind:
    if isinstance(value, datetime):
        return "zoned" if value.tzinfo else "datetime"
    return _KINDS.get(type(value), "float")


def _category(value: Any) -> Any:
    return int(value) if type(value) is float and value.is_integer() else value


def _number(column: Column, value: Any) -> Any:
    family, number = plain(value)
    if family not in column.families:
        raise ValueError(f"{column.name!r} is compared with {value} and with other kinds of value")
    check_number(column, number)
    return int(number) if family == "boolean" else number
