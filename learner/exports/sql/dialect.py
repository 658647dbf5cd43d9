"""The pieces of SQL that queries are made of, and what each database must supply.

Until a query is whole its lines end in BREAK, so that indenting never touches a user's newline.

Glossary
    raw     a column of the user's table, `source`, in whatever type it has there
    step    expressions by name, which may use the first step, `input`, and the one before them
    moment  a date or a time, in UTC if it has a zone, in a form that compares rightly
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import ClassVar

from learner.table.scalars import Number

BREAK = "\0"
MAX_OPERANDS = 40  # of one chain of +, AND or OR: databases limit the depth of an expression

Arm = tuple[str, str]  # WHEN this THEN that
Step = tuple[str, dict[str, str]]  # its own name, and its expressions


def enclose(opening: str, parts: Iterable[str], closing: str = ")") -> str:
    """The parts on indented lines between an opening and a closing one."""
    inside = "".join(BREAK + part for part in parts).replace(BREAK, BREAK + "  ")
    return opening + inside + BREAK * bool(closing) + closing


def listed(items: Iterable[str]) -> str:
    return f",{BREAK}".join(items)


def case(arms: Sequence[Arm], otherwise: str | None = None) -> str:
    """A CASE, on one line if it is short."""
    if not arms:
        return otherwise or "NULL"
    lines = [f"WHEN {condition} THEN {value}" for condition, value in arms]
    lines += [f"ELSE {otherwise}"] * (otherwise is not None)
    line = f"CASE {' '.join(lines)} END"
    return line if len(arms) == 1 and BREAK not in line else enclose("CASE", lines, "END")


def chained(operator: str, operands: Sequence[str]) -> str:
    """Operands with an operator between them, in bracketed groups if they are many."""
    while len(operands) > MAX_OPERANDS:
        starts = range(0, len(operands), MAX_OPERANDS)
        operands = [f"({operator.join(operands[at : at + MAX_OPERANDS])})" for at in starts]
    return operator.join(operands)


def among(value: str, options: Sequence[str], outcome: bool = True) -> str:
    if len(options) == 1:
        return f"{value} {'=' if outcome else '<>'} {options[0]}"
    return f"{value} {'IN' if outcome else 'NOT IN'} ({', '.join(options)})"


def double_below(number: Number) -> float:
    """The greatest double that is not above a number."""
    nearest = float(number)
    return nearest if nearest <= number else math.nextafter(nearest, -math.inf)


def named(expressions: dict[str, str]) -> str:
    return listed(f"{expression} AS {name}" for name, expression in expressions.items())


class Dialect(ABC):
    """Standard SQL, and what a database must add to it."""

    DOUBLE, TEXT, INTERVAL = "DOUBLE", "VARCHAR", "INTERVAL"
    TRIM = "trim"
    SPACES: str  # an expression for the characters that are trimmed
    COLLATION = ""  # under which text is compared byte by byte
    TYPES: ClassVar[
        dict[str, tuple[str, ...]]
    ]  # names for "text", "boolean", "zoned" and "interval"
    FENCE = "OFFSET 0"  # stops a subquery from being pasted into each of its uses
    NAME_BYTES = 1 << 20
    casts_booleans = True  # to numbers
    has_exact_integers = False  # among doubles
    guesses_types = False  # of a CSV file's columns, by default

    @abstractmethod
    def query(self, source: str, steps: Sequence[Step], added: dict[str, str]) -> str:
        """Every column of the table, and then the added ones, which use the last step."""

    @abstractmethod
    def stop(self, message: str, sql_type: str) -> str:
        """An expression that fails with the text of `message` when a row comes to it."""

    @abstractmethod
    def matches(self, text: str, pattern: str) -> str:
        """Whether text holds a run of these characters and [classes]."""

    @abstractmethod
    def microseconds(self, interval: str) -> str: ...

    def score(self, name: str, position: int, count: int) -> str:
        """One of the `count` values of the last step."""
        return f"score.{name}"

    def handed_on(self, step: Step, step_count: int) -> dict[str, str]:
        """How the next step names the values of one of so many between `input` and `score`."""
        return {name: f"{step[0]}.{name}" for name in step[1]}

    def let(self, name: str, value: str, body: Callable[[str], str]) -> str:
        """An expression that uses a value several times, but works it out once."""
        return enclose(
            "(SELECT", [body(f"once.{name}"), f"FROM (SELECT {value} AS {name} {self.FENCE}) once"]
        )

    def _with(self, steps: Sequence[Step], last: str) -> list[str]:
        """A SELECT of `last` from the steps between `input` and `score`."""
        if not steps:
            return [enclose("SELECT", [last], "")]
        sources = [[], *([f"FROM {name}"] for name, _ in steps)]
        tables = (
            enclose(f"{name} AS (", [enclose("SELECT", [named(step)], ""), *before, self.FENCE])
            for (name, step), before in zip(steps, sources, strict=False)
        )
        return [f"WITH {listed(tables)}", enclose("SELECT", [last], ""), *sources[-1]]

    def _select(self, kept: str, added: dict[str, str]) -> str:
        quoted = {self.identifier(name): value for name, value in added.items()}
        return enclose(f"SELECT {kept},", [named(quoted)], "")

    def _guard(self, source: str, added: Iterable[str]) -> list[str]:
        """For a database that cannot drop a column from *, and would give its old values."""
        names = [self.identifier(name) for name in added]
        zeros = ", ".join(f"0 AS {name}" for name in names)
        probe = f"SELECT {', '.join(names)} FROM {source} AS old, (SELECT {zeros}) AS added"
        return [
            "-- Fails as ambiguous if the table already has a column of an added name.",
            f"WHERE NOT EXISTS ({probe} WHERE 1 = 0)",
        ]

    def identifier(self, name: str) -> str:
        if BREAK in name:
            raise ValueError(f"SQL cannot hold the name {name!r}. Remove its NUL character.")
        return '"' + name.replace('"', '""') + '"'

    def text(self, text: str) -> str:
        return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"

    def number(self, number: Number) -> str:
        """An expression that equals this number when it is compared with a double."""
        if isinstance(number, int):
            return str(number)
        if math.isinf(number):
            return self.double("'Infinity'" if number > 0 else "'-Infinity'")
        text = repr(number)  # without an exponent it is a decimal, and only a short one is exact
        return text if "e" in text or len(text) <= 15 else f"{text}e0"

    def real(self, number: float) -> str:
        """A number as a double, for a column of answers."""
        return self.double(repr(number)) if math.isfinite(number) else self.number(number)

    def boolean(self, value: bool) -> str:
        return str(value).upper()

    def moment(self, time: datetime) -> str:
        return f"TIMESTAMP '{time}'"

    def double(self, value: str) -> str:
        return f"CAST({value} AS {self.DOUBLE})"

    def as_text(self, raw: str) -> str:
        return f"CAST({raw} AS {self.TEXT})"

    def trim(self, text: str) -> str:
        return f"{self.TRIM}({text}, {self.SPACES})"

    def is_type(self, raw: str, kind: str, outcome: bool = True) -> str:
        return among(f"typeof({raw})", [f"'{name}'" for name in self.TYPES[kind]], outcome)

    def stored_number(self, raw: str, is_plain: bool) -> Arm:
        """The arm for values that need no parsing. Plain text has no marks but a decimal point."""
        return self.is_type(raw, "text", False), self.double(raw)

    def parsed_number(self, text: str, stop: str) -> str:
        return self.double(text)

    def without_nan(self, number: str) -> str:
        return f"NULLIF({number}, {self.double(self.text('NaN'))})"

    def any_number(self, raw: str) -> str:
        """The number that a value is or plainly spells, and NULL for any other."""
        text = f"trim({self.as_text(raw)})"
        pattern = "^[-+]?([0-9]{1,40}([.][0-9]*)?|[.][0-9]+)([eE][-+]?[0-9]{1,2})?$"
        return case([(self.matches(text, pattern), self.double(text))])

    def stored_moment(self, raw: str, is_zoned: bool, stop: Callable[[str], str]) -> list[Arm]:
        """The arms for values that are not text."""
        return [
            (self.is_type(raw, "zoned"), self.in_utc(raw)),
            (self.is_type(raw, "text", False), self.wall_clock(raw)),
        ]

    def has_offset(self, iso: str) -> str:
        return self.matches(f"substr({iso}, 11)", "[+Zz-]")

    def parsed_moment(self, iso: str) -> str:
        return case([(self.has_offset(iso), self.in_utc(iso))], self.wall_clock(iso))

    def in_utc(self, zoned: str) -> str:
        return f"(CAST({zoned} AS TIMESTAMPTZ) AT TIME ZONE 'UTC')"

    def wall_clock(self, value: str) -> str:
        return f"CAST({value} AS TIMESTAMP)"

    def made_moment(self, fields: Sequence[str]) -> str:
        """From the year, month, day, hour, minute and second."""
        return enclose("make_timestamp(", [listed(fields)])

    def split(self, text: str) -> str:
        """Words with single spaces between them, in the form that `field` takes."""
        return text

    def field(self, words: str, position: int) -> str:
        return f"split_part({words}, ' ', {position + 1})"
