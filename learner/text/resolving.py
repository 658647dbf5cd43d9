"""From the conditions of a text to columns and tests.

A column's kind follows from the values that it is compared with, so all the conditions are noted
before the first is resolved.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import reduce
from itertools import count, takewhile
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
from learner.text.syntax import Atom, Expression, Junction, Statement, atoms_of
from learner.text.words import is_yes_no
from learner.written import Literal

_ORDERED = ("<", "<=", ">", ">=", "to", "slope")
_YES_NO = {"yes": True, "no": False, True: True, False: False}


class Clause(NamedTuple):
    """A condition as it was read, with the statement to blame for it."""

    expression: Expression
    statement: Statement


class Values(NamedTuple):
    """Some values of a column: the known ones for which a test has an outcome, and perhaps a blank.

    Without a test, `outcome` says whether all the known values belong or none.
    """

    column: Column
    test: Threshold | InSet | None
    outcome: bool
    has_blank: bool

    def has(self, known: Any) -> bool:
        return self.outcome if self.test is None else self.test.holds_known(known) == self.outcome


@dataclass
class Usage:
    """What a text says of one column."""

    statement: Statement  # the first to name it
    atoms: list[Atom] = field(default_factory=list)
    special: tuple[Any, ...] = ()
    levels: tuple[Any, ...] = ()
    is_ranked: bool = False
    is_bit: bool = False
    is_numeric: bool = False  # whether it is so if nothing else says what it is
    stand_in: Clause | None = None  # the values that a blank acts like


class Resolver:
    """Collects the conditions of a text, and then turns each into literals on shared tests."""

    def __init__(self) -> None:
        self.usages: dict[str, Usage] = {}
        self.clauses: list[Clause] = []
        self.parts: dict[str, int] = {}  # those that a condition may ask
        self.width: int | None = None  # if the columns are x0, x1 and so on, by position
        self.are_flags_bits = self.is_blank_no = self.is_blank_unlisted = False
        self.columns: dict[str, Column] = {}
        self.tests: dict[Test, int] = {}
        self._ladders: set[int] = set()
        self._stand_ins: dict[str, Any] = {}
        self._blank_places: dict[str, Any] = {}

    def usage(self, name: str, statement: Statement) -> Usage:
        if name not in self.usages:
            self.usages[name] = Usage(statement)
        return self.usages[name]

    def note(self, expression: Expression, statement: Statement) -> Clause:
        for atom in atoms_of(expression):
            if not atom.is_part:
                self.usage(atom.subject, statement).atoms.append(atom)
        self.clauses.append(Clause(expression, statement))
        return self.clauses[-1]

    def note_stand_in(self, expression: Expression, statement: Statement) -> None:
        """Note that a blank acts like the values of a condition on one column."""
        first, *others = atoms = list(atoms_of(expression))
        if first.is_part or any(atom.subject != first.subject for atom in others):
            raise statement.fault("expected a condition on one column before each ';'")
        usage = self.usage(first.subject, statement)
        usage.stand_in = Clause(expression, statement)
        usage.atoms += atoms

    def settle(self) -> None:
        """Decide each column's kind, and what its blanks act like."""
        names = list(self.usages)
        if self.width is not None:
            names = [f"x{at}" for at in range(self.width)]
            for name in self.usages.keys() - set(names):
                raise self.usages[name].statement.fault(
                    f"{name!r} is not among the columns x0 to {names[-1]}"
                )
        for index, name in enumerate(names):
            usage = self.usages.get(name)
            self.columns[name] = (
                self._column(name, index, usage) if usage else Column(name, index, "float")
            )
        for name, usage in self.usages.items():
            column = self.columns[name]
            if usage.stand_in:
                self._stand_ins[name] = _typical(self._values(column, usage.stand_in))
            elif column.has_blanks:
                continue
            elif is_yes_no(column) and self.is_blank_no:
                self._stand_ins[name] = False
            elif column.kind == "category" and self.is_blank_unlisted:
                self._stand_ins[name] = object()

    def _column(self, name: str, index: int, usage: Usage) -> Column:
        operators = {atom.operator.removeprefix("not ") for atom in usage.atoms}
        values = [*usage.special, *usage.levels]
        for atom in usage.atoms:
            values += atom.values[1:3] if atom.operator == "slope" else atom.values
        column = Column(name, index, "float", has_blanks="missing" in operators)
        if usage.is_bit or ("yes" in operators and self.are_flags_bits):
            return replace(column, kind="integer", low=0, high=1, special=usage.special)
        kinds = {_kind_of(value) for value in values}
        is_ordered = (
            usage.special or operators & {*_ORDERED} or kinds - {"float", "boolean", "category"}
        )
        if usage.is_ranked or not (
            is_ordered or (usage.is_numeric and kinds <= {"float"} and "yes" not in operators)
        ):
            if "yes" in operators or kinds == {"boolean"}:
                return replace(column, kind="boolean", categories=(False, True))
            if usage.is_ranked:
                return replace(column, kind="category", categories=usage.levels, is_ranked=True)
            levels = sorted({_category(value) for value in values}, key=category_order)
            return replace(column, kind="category", categories=tuple(levels), is_partial=True)
        if "category" in kinds:
            word = next(value for value in values if isinstance(value, str))
            raise usage.statement.fault(
                f"{name!r} is compared by size, but also with the text {word!r}. If it has ordered "
                f"levels, add a line such as 'Levels of {name}, from the lowest: low, high'"
            )
        kind = (
            kinds.pop()
            if len(kinds) == 1
            else "datetime"
            if kinds == {"date", "datetime"}
            else "float"
        )
        if kind == "float" and any(type(v) is int and abs(v) >= EXACT_FLOATS for v in values):
            kind = "integer"
        column = replace(column, kind="float" if kind == "boolean" else kind)
        try:
            return replace(column, special=tuple(sorted(_number(column, v) for v in usage.special)))
        except ValueError as error:
            raise usage.statement.fault(str(error)) from None

    def _atom_test(self, column: Column, atom: Atom) -> tuple[Test, bool]:
        """A test and the outcome that agrees with the atom on known values."""
        operator = atom.operator.removeprefix("not ")
        outcome, values = operator == atom.operator, atom.values
        if operator == "missing":
            return IsMissing(column), outcome
        if operator in ("slope", "other"):
            what = "a slope" if operator == "slope" else "'any other'"
            raise ValueError(f"{what} can stand only as a card line's own condition")
        if operator == "yes":
            values = (True,)
        if is_yes_no(column) and operator in ("yes", "in"):
            sides = {_YES_NO.get(v.lower() if isinstance(v, str) else v) for v in values}
            if column.kind == "boolean" and None in sides:
                raise ValueError(
                    f"{column.name!r} is yes or no elsewhere, so it cannot be {values[0]!r}"
                )
            if column.kind == "boolean":
                return InSet(column, tuple(sorted(map(bool, sides)))), outcome
            if isinstance(values[0], str | bool) and len(sides) == 1 and None not in sides:
                return Threshold(column, (0,), below=False), outcome == sides.pop()
        if not column.is_ordered:
            return self._level_test(column, operator, values, outcome)
        if operator == "yes":
            return Threshold(column, (0,), below=False), outcome
        numbers = sorted({_number(column, value) for value in values})
        if operator == "in":
            ends = [cut for number in numbers for cut in (just_below(column, number), number)]
            return Threshold(column, tuple(ends), below=False), outcome
        if operator == "to":
            return Threshold(column, (self._range_end(column, numbers[0], values[0]),)), True
        cut = just_below(column, numbers[0]) if operator in ("<", ">=") else numbers[0]
        return Threshold(column, (cut,)), operator[0] == "<"

    def _level_test(
        self, column: Column, operator: str, values: Sequence[Any], outcome: bool
    ) -> tuple[Test, bool]:
        levels = tuple(map(_category, values))
        if strays := [level for level in levels if level not in column.known]:
            raise ValueError(f"{strays[0]!r} is not among the levels of {column.name!r}")
        if operator == "in":
            return InSet(column, levels), outcome
        if not column.is_ranked:
            raise ValueError(f"{column.name!r} is yes or no elsewhere, so it has no order")
        count = column.categories.index(levels[0]) + (operator in ("<=", ">", "to"))
        return InSet(column, column.categories[:count]), operator[0] != ">"

    def _range_end(self, column: Column, number: Any, written: Any) -> Any:
        """The cut that ends a range. It runs on to the next band, so that none falls between."""
        if column.kind in ("float", "integer"):
            exact = Decimal(str(written))
            following = float(exact + Decimal(1).scaleb(min(int(exact.as_tuple().exponent), 0)))
        else:
            following = number + DAY
        atoms = self.usages[column.name].atoms
        starts = {_number(column, atom.values[0]) for atom in atoms if atom.operator == ">="}
        start = next((start for start in (following, number) if start in starts), None)
        return number if start is None else just_below(column, start)

    def _values(self, column: Column, clause: Clause) -> Values:
        """The values that meet an expression on one column."""
        try:
            tests = {atom: self._atom_test(column, atom) for atom in atoms_of(clause.expression)}
        except ValueError as error:
            raise clause.statement.fault(str(error)) from None
        bins = Bins(column, [test for test, _ in tests.values()])

        def meets(expression: Expression) -> np.ndarray:
            if isinstance(expression, Junction):
                join = np.logical_and if expression.operator == "and" else np.logical_or
                return reduce(join, map(meets, expression.members))
            test, outcome = tests[expression]
            found = bins.counts(test) == outcome
            found[bins.blank] = expression.operator == "missing"
            return found

        *known, has_blank = meets(clause.expression).tolist()
        test: Threshold | InSet | None = None
        if column.kind == "boolean":
            no, yes = (known[bins.locate_one(side)] for side in (False, True))
            test, outcome = InSet(column, (True,)) if no != yes else None, yes
        elif column.is_ordered:
            cuts = tuple(cut for at, cut in enumerate(bins.cuts) if known[at] != known[at + 1])
            test, outcome = Threshold(column, cuts) if cuts else None, known[0]
        else:
            odd = {level for at, level in enumerate(bins.categories) if known[at] != known[-1]}
            listed = tuple(level for level in column.categories if level in odd)
            test, outcome = (InSet(column, listed), not known[-1]) if odd else (None, known[-1])
        values = Values(column, test, outcome, has_blank)
        if column.name in self._stand_ins and not has_blank:
            return values._replace(has_blank=values.has(self._stand_ins[column.name]))
        return values

    def _by_subject(self, clause: Clause) -> dict[tuple[str, bool], Clause]:
        """A conjunction's conditions on each column or part, with the last named one last."""
        groups: dict[tuple[str, bool], list[Expression]] = {}
        queue = [clause.expression]
        while queue:
            expression = queue.pop()
            subjects = {(atom.subject, atom.is_part) for atom in atoms_of(expression)}
            if len(subjects) == 1:
                subject = subjects.pop()
                groups[subject] = [*groups.pop(subject, []), expression]
            elif isinstance(expression, Junction) and expression.operator == "and":
                queue += reversed(expression.members)
            else:
                raise clause.statement.fault(
                    "'or' joins conditions on different columns here. Write a line for each, or "
                    "define them as a part, as in '<A> means any of: a; b', and ask <A>"
                )
        return {
            key: Clause(Junction("and", tuple(own)), clause.statement)
            for key, own in groups.items()
        }

    def literals(self, clause: Clause, siblings: Iterable[Clause] = ()) -> list[Literal]:
        """The literals of a conjunction. "any other" means what none of the `siblings` lists."""
        found: list[Literal] = []
        for (name, is_part), own in self._by_subject(clause).items():
            if is_part:
                found += (self._part_literal(atom, own) for atom in _conjuncts(own))
                continue
            column, ladder = self.columns[name], None
            slopes = [atom for atom in atoms_of(own.expression) if atom.operator == "slope"]
            if slopes and siblings:
                ladder, own = self._slope(column, own)
            elif siblings and not column.is_ordered:
                own = own._replace(expression=self._without_other(column, own.expression, siblings))
            if ladder is None or list(atoms_of(own.expression)):
                values = self._values(column, own)
                if ladder:  # an exception does not take a blank off the slope
                    values = values._replace(has_blank=values.has_blank or _is_exception(own))
                found += self._column_literals(values, own)
            if ladder:
                found.append(self._literal(ladder, True))
                self._ladders.add(found[-1][0])
        return found

    def has_early_slope(self, conditions: Sequence[Literal]) -> bool:
        return not self._ladders.isdisjoint(test for test, _ in conditions[:-1])

    def _part_literal(self, atom: Atom, clause: Clause) -> Literal:
        if atom.subject not in self.parts:
            raise clause.statement.fault(
                f"<{atom.subject}> is not defined, or only after a part that asks it"
            )
        sides = [_YES_NO.get(value) for value in atom.values]
        if atom.operator in ("yes", "not yes") or (
            atom.operator == "in" and sides in ([True], [False])
        ):
            return ~self.parts[atom.subject], bool(sides[0]) if sides else atom.operator == "yes"
        raise clause.statement.fault("a part can only be yes or no")

    def _without_other(
        self, column: Column, expression: Expression, siblings: Iterable[Clause]
    ) -> Expression:
        if isinstance(expression, Junction):
            members = (self._without_other(column, own, siblings) for own in expression.members)
            return expression._replace(members=tuple(members))
        if expression.operator != "other":
            return expression
        listed: list[Any] = []
        for sibling in siblings:
            own = self._by_subject(sibling)[column.name, False]
            if all(atom.operator != "other" for atom in atoms_of(own.expression)):
                values = self._values(column, own)
                is_listing = values.test and (values.outcome or column.kind == "boolean")
                listed += filter(values.has, column.categories) if is_listing else ()
        return (
            Atom(column.name, "not in", tuple(listed))
            if listed
            else Atom(column.name, "not missing")
        )

    def _slope(self, column: Column, clause: Clause) -> tuple[Ladder, Clause]:
        """A line's ladder, and its other conditions on that column."""
        *others, atom = sorted(_conjuncts(clause), key=lambda atom: atom.operator == "slope")
        step, start, top, blank = atom.values
        try:
            if not column.is_ordered:
                raise ValueError(f"{column.name!r} has levels, so it cannot have a slope")
            is_log, is_time = isinstance(step, Decimal), column.kind not in ("float", "integer")
            if (not is_log and isinstance(step, timedelta) != is_time) or isinstance(
                step, str | date
            ):
                raise ValueError(
                    "a slope's step is a number or a share, or for times such as '7 days'"
                )
            size = float(step) if is_log else plain(step)[1]
            ladder = Ladder(column, _number(column, start), size, 1, is_log)

            def reached(number: Any) -> int:
                rungs = takewhile(
                    lambda k: k <= MAX_RUNGS + 1 and ladder.rung(k) <= number, count(1)
                )
                return sum(1 for _ in rungs)

            rungs = reached(_number(column, top))
            blank = self._stand_ins.get(column.name) if blank is None else _number(column, blank)
            blank_rungs = 0 if blank is None else min(reached(blank), rungs)
            ladder = replace(ladder, rungs=rungs, blank_rungs=blank_rungs)
        except (ValueError, OverflowError) as error:
            raise clause.statement.fault(str(error)) from None
        return ladder, clause._replace(expression=Junction("and", tuple(others)))

    def _literal(self, test: Test, outcome: bool) -> Literal:
        return self.tests.setdefault(test, len(self.tests)), outcome

    def _column_literals(self, values: Values, clause: Clause) -> list[Literal]:
        """Literals that hold for just these values. Bands share the tests at their ends."""
        column, test, outcome, has_blank = values
        missing = IsMissing(column)
        if test is None and outcome and has_blank:
            raise clause.statement.fault(f"every value of {column.name!r} meets this condition")
        if test is None:
            sides = [not outcome] if outcome or has_blank else [True, False]
            return [self._literal(missing, side) for side in sides]
        if isinstance(test, InSet):
            return [self._literal(replace(test, blank=has_blank == outcome), outcome)]
        place = self._blank_place(column)
        if test.point is not None and not outcome:
            return [self._literal(Threshold.equal_to(column, test.point, has_blank, True), True)]
        found = []
        for low, high in test.intervals(not outcome):
            if low is None or high is None:
                gap, side = Threshold(column, (high if low is None else low,)), low is not None  # type: ignore[arg-type]
            else:
                gap, side = Threshold(column, (low, high), below=False), False
            found.append((replace(gap, blank=side if has_blank else gap.holds_known(place)), side))
        if not has_blank and values.has(place):
            if len(found) == 1 and not column.has_blanks:
                found = [(replace(gap, blank=not side), side)]
            else:
                return [self._literal(*pair) for pair in (*found, (missing, False))]
        return [self._literal(*pair) for pair in found]

    def _blank_place(self, column: Column) -> Any:
        """The number for which most conditions on a column say what they say for a blank."""
        if column.name not in self._blank_places:
            if not self._blank_places:
                self._clauses_of = defaultdict(list)
                for clause in self.clauses:
                    for atom in {
                        atom.subject: atom for atom in atoms_of(clause.expression)
                    }.values():
                        self._clauses_of[atom.subject].append(clause)
            sets = []
            for clause in self._clauses_of[column.name]:
                atoms = list(atoms_of(clause.expression))
                if all(
                    atom.subject == column.name and atom.operator != "slope" and not atom.is_part
                    for atom in atoms
                ):
                    sets.append(self._values(column, clause))
            cuts = sorted(
                {cut for own in sets if isinstance(own.test, Threshold) for cut in own.test.cuts}
            )
            votes = np.zeros(len(cuts) + 1, np.int64)
            for own in sets:
                if isinstance(own.test, Threshold):
                    for low, high in own.test.intervals(own.outcome == own.has_blank):
                        first = 0 if low is None else bisect_left(cuts, low) + 1
                        votes[first : None if high is None else bisect_left(cuts, high) + 1] += 1
            best = [*cuts, math.inf][int(votes.argmax())]
            self._blank_places[column.name] = self._stand_ins.get(column.name, best)
        return self._blank_places[column.name]

    def split(self, first: Clause, second: Clause) -> Literal:
        """The test of a node of a graph, and its outcome on the first of the two branches."""
        (subject, own), *others = self._by_subject(first).items()
        if others or list(self._by_subject(second)) != [subject]:
            raise second.statement.fault(
                f"expected the other branch of line {first.statement.number}, on the same one column"
            )
        if subject[1]:
            (literal, *_), (opposite, *_) = self.literals(first), self.literals(second)
            is_opposite = literal[1] != opposite[1]
        else:
            column = self.columns[subject[0]]
            a, b = self._values(column, own), self._values(column, second)
            is_opposite = (
                a.test == b.test and a.outcome != b.outcome and not (a.has_blank and b.has_blank)
            )
            if a.test is None:
                literal = self._literal(IsMissing(column), not a.outcome)
            elif isinstance(a.test, Threshold):
                literal = self._literal(replace(a.test, blank=a.has_blank, below=a.outcome), True)
            else:
                literal = self._literal(replace(a.test, blank=a.has_blank == a.outcome), a.outcome)
        if not is_opposite:
            raise second.statement.fault(
                f"expected the opposite of the condition on line {first.statement.number}"
            )
        return literal


def _conjuncts(clause: Clause) -> list[Atom]:
    """The atoms of an expression that has no "or"."""
    queue = [clause.expression]
    for expression in queue:
        if isinstance(expression, Junction):
            if expression.operator == "or":
                raise clause.statement.fault(
                    "'or' cannot stand beside a slope, or between a part's answers"
                )
            queue += expression.members
    return list(atoms_of(clause.expression))


def _is_exception(clause: Clause) -> bool:
    return all(atom.operator == "not in" for atom in atoms_of(clause.expression))


def _kind_of(value: Any) -> Kind:
    if isinstance(value, datetime):
        return "zoned" if value.tzinfo else "datetime"
    kinds: dict[type, Kind] = {
        date: "date",
        timedelta: "duration",
        bool: "boolean",
        str: "category",
    }
    return kinds.get(type(value), "float")


def _category(value: Any) -> Any:
    return int(value) if type(value) is float and value.is_integer() else value


def _number(column: Column, value: Any) -> Any:
    family, number = plain(value)
    if family not in column.families:
        raise ValueError(
            f"{column.name!r} is compared with values of different kinds, such as {value}"
        )
    check_number(column, number)
    return int(number) if family == "boolean" else number


def _typical(values: Values) -> Any:
    """One of some values, as far as can be from any cut that an edit might move."""
    if isinstance(values.test, Threshold):
        low, high = values.test.intervals(values.outcome)[0]
        return math.inf if high is None else -math.inf if low is None else high
    return (
        next(filter(values.has, [*values.column.categories]), object())
        if not values.has(_UNNAMED) or values.column.kind == "boolean"
        else _UNNAMED
    )


_UNNAMED = object()  # stands for the categories that a text does not name
