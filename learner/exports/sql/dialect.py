"""The pieces of SQL that queries are made of, and what each database must supply.

A query is a series of steps, each of which names some expressions. The first step, `input`, reads
the columns of the user's table, `t`. A later one may use `input` and the step just before it.
The last is `score`, from which the query's own columns are worked out.

Until a query is finished its lines end in BREAK, so that indenting never touches a newline in a
user's name or category.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import ClassVar

from learner.table.scalars import Number

BREAK = "\0"
MAX_LINE = 220
MAX_OPERANDS = 40  # of one chain of +, AND or OR: databases limit the depth of an expression
ISO_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
ISO_CLOCK = "[ T]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,6})?)?"
ISO_ZONE = "(Z|[-+][01][0-9](:[0-5][0-9])?)"
PLAIN_NUMBER = "^ *[-+]?[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)? *$"
INPUT_NOTE = "-- Read the columns. A value that cannot be read for certain stops the query."

Arm = tuple[str, str]  # WHEN this THEN that
Step = tuple[str, dict[str, str]]  # its own name, and its expressions by name
Names = Callable[[str], str]  # how a step refers to a value of the step before it
Expression = Callable[[Names], str]


def enclose(opening: str, parts: Iterable[str], closing: str = ")") -> str:
    """The parts on indented lines between an opening line and a closing one."""
    inside = "".join(BREAK + part for part in parts).replace(BREAK, BREAK + "  ")
    return opening + inside + (BREAK + closing if closing else "")


def listed(items: Iterable[str]) -> str:
    return f",{BREAK}".join(items)


def named(expressions: dict[str, str]) -> str:
    return listed(f"{expression} AS {name}" for name, expression in expressions.items())


def case(arms: Sequence[Arm], otherwise: str | None = None, arms_on_a_line: int = 1) -> str:
    """A CASE expression, which takes one line if it is short."""
    if not arms:
        return otherwise or "NULL"
    lines = [f"WHEN {condition} THEN {value}" for condition, value in arms]
    if otherwise is not None:
        lines.append(f"ELSE {otherwise}")
    line = f"CASE {' '.join(lines)} END"
    is_short = len(arms) <= arms_on_a_line and BREAK not in line and len(line) <= MAX_LINE
    return line if is_short else enclose("CASE", lines, "END")


def summed(terms: Sequence[str]) -> str:
    """A sum with each term on a line of its own."""
    return chained(f"{BREAK}+ ", terms).replace(f"{BREAK}+ -", f"{BREAK}- ")


def chained(operator: str, operands: Sequence[str]) -> str:
    """Operands with an operator between them, in bracketed groups if they are many."""
    while len(operands) > MAX_OPERANDS:
        starts = range(0, len(operands), MAX_OPERANDS)
        operands = [f"({operator.join(operands[at : at + MAX_OPERANDS])})" for at in starts]
    return operator.join(operands)


def any_of(conditions: Sequence[str]) -> str:
    """Conditions joined by OR, in brackets if they are several."""
    return conditions[0] if len(conditions) == 1 else f"({chained(' OR ', conditions)})"


def call(function: str, arguments: Sequence[str]) -> str:
    """The greatest or the least of any number of values."""
    while len(arguments) > MAX_OPERANDS:
        starts = range(0, len(arguments), MAX_OPERANDS)
        arguments = [call(function, arguments[at : at + MAX_OPERANDS]) for at in starts]
    return arguments[0] if len(arguments) == 1 else f"{function}({', '.join(arguments)})"


def among(value: str, options: Sequence[str], outcome: bool = True) -> str:
    """The condition that a value is one of the options, or with `outcome=False` that it is none."""
    if len(options) == 1:
        return f"{value} {'=' if outcome else '<>'} {options[0]}"
    return f"{value} {'IN' if outcome else 'NOT IN'} ({', '.join(options)})"


class Dialect(ABC):
    """Standard SQL, and what a database must add to it. `raw` is a column of the user's table."""

    DOUBLE, GREATEST, LEAST = "DOUBLE", "greatest", "least"
    LOCAL_TIME = "a date or a time without a zone"  # in the words of an error
    TRIM: str  # the text {} without the spaces at its ends, invisible ones included
    TYPE_CHECKS: ClassVar[dict[str, str]]  # whether the column {} has each family of type
    FENCE = "OFFSET 0"  # stops a subquery from being pasted into each of its uses
    NAME_BYTES = 1 << 20
    casts_booleans = True  # to numbers
    has_exact_integers = False  # in a column that may also hold doubles

    @abstractmethod
    def query(self, source: str, steps: Sequence[Step], added: dict[str, str]) -> str:
        """Every column of the table, and then the added ones, which use the last step."""

    @abstractmethod
    def stop(self, message: str, sql_type: str) -> str:
        """An expression that fails with the text of `message` when a row comes to it."""

    @abstractmethod
    def exact_text(self, raw: str) -> str:
        """A column as text that is compared byte by byte, whatever its collation."""

    @abstractmethod
    def as_number(self, raw: str) -> tuple[str | None, str]:
        """When a column holds a number or plainly spells one, and that number, with NULL for NaN.

        The condition is None if the cast itself fails at all other values.
        """

    @abstractmethod
    def microseconds(self, interval: str) -> str:
        """The length of an interval."""

    def count_reached(self, value: str, rungs: Sequence[Number]) -> str | None:
        """How many rising numbers are at or below a value; None if `item` is the faster way."""
        return None

    def item(self, numbers: Sequence[Number], position: str) -> str:
        """The number at a position, counted from 1."""
        return f"[{', '.join(map(self.real, numbers))}][{position}]"

    def score(self, name: str, position: int, count: int) -> str:
        """One of the `count` values of the last step."""
        return f"score.{name}"

    def handed_on(self, step: Step, step_count: int) -> dict[str, str]:
        """How the next step names the values of one of so many between `input` and `score`."""
        return {name: f"{step[0]}.{name}" for name in step[1]}

    def _with(self, steps: Sequence[Step], last: str) -> list[str]:
        """A SELECT of `last` from the steps between `input` and `score`."""
        select = enclose("SELECT", [last], "")
        if not steps:
            return [select]
        sources = [[], *([f"FROM {name}"] for name, _ in steps)]
        tables = (
            enclose(f"{name} AS (", [enclose("SELECT", [named(step)], ""), *before, self.FENCE])
            for (name, step), before in zip(steps, sources, strict=False)
        )
        return [f"WITH {listed(tables)}", select, *sources[-1]]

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
        return text.removesuffix(".0") if "e" in text or len(text) <= 15 else f"{text}e0"

    def real(self, number: float) -> str:
        """A number as a double, for arithmetic and for a column of answers."""
        return self.double(repr(number)) if math.isfinite(number) else self.number(number)

    def boolean(self, value: bool) -> str:
        return str(value).upper()

    def timestamp(self, time: datetime) -> str:
        return f"TIMESTAMP '{time}'"

    def double(self, value: str) -> str:
        return f"CAST({value} AS {self.DOUBLE})"

    def as_text(self, raw: str) -> str:
        return f"{raw}::text"

    def has_type(self, raw: str, family: str) -> str:
        return self.TYPE_CHECKS[family].replace("{}", raw)

    def matches(self, text: str, pattern: str) -> str:
        """Whether text matches a regular expression. SQLite has none, and does without."""
        return f"{text} ~ {self.text(pattern)}"

    def number_or_null(self, text: str) -> str:
        return case([(self.matches(text, PLAIN_NUMBER), self.double(text))])

    def equals_in_any_case(self, text: str, word: str) -> str:
        """Unlike `lower`, this treats letters outside ASCII alike in every database and locale."""
        pattern = "".join(letter_cases(letter) or re.escape(letter) for letter in word)
        return self.matches(text, f"^{pattern}$")

    def is_iso(self, raw: str, is_zoned: bool) -> str:
        time = ISO_CLOCK + ISO_ZONE if is_zoned else f"({ISO_CLOCK})?"
        return self.matches(self.exact_text(raw), f"^{ISO_DATE}{time}$")

    def as_timestamp(self, raw: str, is_zoned: bool) -> list[Arm]:
        """When a column holds a time or its ISO 8601 text, and that time, in UTC if it is zoned."""
        family = "zoned" if is_zoned else "datetime"
        is_time = f"{self.has_type(raw, family)} OR {self.is_iso(raw, is_zoned)}"
        if is_zoned:
            return [(is_time, f"CAST({raw} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'")]
        return [(is_time, f"CAST({raw} AS TIMESTAMP)")]

    def microseconds_since(self, time: str, start: datetime) -> str:
        return self.microseconds(f"{time} - {self.timestamp(start)}")

    def quotient(self, whole: str, divisor: int) -> str:
        """Division of integers that are not negative, rounded down."""
        return f"{whole} / {divisor}"


def letter_cases(letter: str) -> str:
    """A character class of a letter in each of its cases, or nothing if it has only one."""
    cases = sorted(form for form in {letter, letter.lower(), letter.upper()} if len(form) == 1)
    return f"[{''.join(cases)}]" if len(cases) > 1 else ""
