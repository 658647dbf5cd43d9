"""How each database reads a column, compares it exactly, and passes a row from stage to stage.

Until a query is whole its lines end in BREAK, so that indenting never touches a user's newline.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from learner.exports.sql_times import has_other_spellings, printed_time
from learner.model import Fitted
from learner.table import Column, InSet
from learner.table.column import TIME_FAMILIES
from learner.table.scalars import Category, Number, from_microseconds, plain, time_text

BREAK = "\0"
EXACT_INTEGERS = 2**53  # a double holds every integer up to this one
MAX_PROJECTIONS = 32  # DuckDB sets aside memory for every column in each one
ISO_DATE = "'____-__-__%'"
SQLITE_BLANKS = "('', '?', 'na', 'n/a', 'nan', 'nat', 'none', 'null')"  # as CSV imports leave them
DUCKDB_TIMES = {  # each family's type, and a pattern of the types that hold it
    "datetime": ("TIMESTAMP", "DATE|TIMESTAMP(_.*)?"),
    "zoned": ("TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"),
    "duration": ("INTERVAL", "INTERVAL"),
}


def identifier(name: str) -> str:
    if BREAK in name:
        raise ValueError(f"SQL cannot hold the name {name!r}. Remove its NUL character.")
    return '"' + name.replace('"', '""') + '"'


def enclose(opening: str, parts: Iterable[str], closing: str = ")") -> str:
    """The parts on indented lines between an opening and a closing one."""
    return (
        opening + "".join(BREAK + p for p in parts).replace(BREAK, BREAK + "  ") + BREAK + closing
    )


def _listed(items: Iterable[str]) -> str:
    return f",{BREAK}".join(items)


class Dialect(ABC):
    """The parts of a query that differ between databases, for one model."""

    nul: str  # an expression for the NUL character

    def __init__(self, model: Fitted) -> None:
        self.model = model

    @abstractmethod
    def query(self, source: str, stages: Sequence[str], output: str) -> str:
        """The whole query, given the expression of each stage, which reads `input` and `node`."""

    @abstractmethod
    def number(self, number: Number) -> str:
        """An expression with exactly this value."""

    @abstractmethod
    def moment(self, family: str, microseconds: int) -> str:
        """An expression for a date, a time or a duration."""

    @abstractmethod
    def stored_time(self, raw: str, family: str) -> tuple[str, str]:
        """Whether `raw` holds a time of this family, and its value as `moment` would give it."""

    def category(self, column: Column, raw: str, otherwise: str) -> str:
        """A column of categories. As in `predict`, a stored time is the text that it prints as."""
        tests = (t for t in self.model.tests if isinstance(t, InSet) and t.column == column)
        spellings: dict[str, list[str]] = {}
        for category in dict.fromkeys(value for test in tests for value in test.categories):
            if (time := printed_time(category)) and isinstance(category, str):
                arm = f"WHEN {self.moment(*time)} THEN {self.text(category)}"
                spellings.setdefault(time[0], []).append(arm)
        arms = []
        for family, known in spellings.items():
            is_stored, value = self.stored_time(raw, family)
            arms.append(
                f"WHEN {is_stored} THEN " + enclose(f"CASE {value}", known, f"ELSE {otherwise} END")
            )
        return enclose("CASE", arms, f"ELSE {otherwise} END") if arms else otherwise

    def value(self, column: Column) -> str:
        """The name of the column's plain form, in which every blank is NULL."""
        return f"input.{identifier(column.name)}"

    def compare(self, column: Column, sign: str, cut: Number) -> str:
        family = TIME_FAMILIES.get(column.kind)
        bound = self.moment(family, math.floor(cut)) if family else self.number(cut)
        return f"{self.value(column)} {sign} {bound}"

    def is_among(self, column: Column, categories: Sequence[Category], outcome: bool) -> str:
        listed = ", ".join(
            self.text(value) if isinstance(value, str) else self.number(value + 0)
            for value in categories
        )
        if len(categories) == 1:
            return f"{self.value(column)} {'=' if outcome else '<>'} {listed}"
        return f"{self.value(column)} {'IN' if outcome else 'NOT IN'} ({listed})"

    def label(self, label: Any) -> str:
        family, value = plain(label)
        if family in ("number", "boolean"):
            return self.number(value + 0)
        return self.text(value if family == "text" else time_text(family, value))

    def text(self, text: str) -> str:
        return "'" + text.replace("'", "''").replace("\0", f"' || {self.nul} || '") + "'"


class SQLite(Dialect):
    """The stages run in a subquery for each row, since SQLite cannot leave a column out of `*`."""

    nul = "char(0)"

    def query(self, source: str, stages: Sequence[str], output: str) -> str:
        steps = []
        for at, stage in enumerate(stages):
            before = f"{BREAK}FROM stage{at}" if at else ""
            if at == len(stages) - 1:
                answer = f"SELECT {stage}{before}"
            else:
                # OFFSET stops SQLite from pasting each stage, twice, into the next.
                select = f"SELECT {stage} AS node{before} LIMIT 1 OFFSET 0"
                steps.append(enclose(f"stage{at + 1} AS (", [select]))
        if steps:
            answer = enclose("SELECT (", [f"WITH {_listed(steps)}", answer])
        reads = (f"{self._read(c)} AS {identifier(c.name)}" for c in self.model.tested_columns)
        inputs = enclose("FROM (SELECT", [_listed(reads)], ") AS input")
        prediction = enclose("SELECT *, (", [answer, inputs], f") AS {output}")
        return f"{prediction}{BREAK}FROM {source} AS source"

    def _read(self, column: Column) -> str:
        """Columns imported from CSV hold text, which SQLite would compare with numbers as text."""
        raw = f"source.{identifier(column.name)}"  # unqualified, a wrong name would be a string
        if column.kind == "duration":
            raise ValueError(
                f"SQLite has no type for the durations in column {column.key!r}. "
                "Use the duckdb dialect, or convert the column to numbers and fit again."
            )
        if column.kind in TIME_FAMILIES:
            time = self.stored_time(raw, "datetime")[1]
            arms = [f"WHEN {raw} LIKE {ISO_DATE} AND {time} NOT NULL THEN {time}"]
            return self._or_blank(raw, arms, f"{column.name} needs ISO 8601 text")
        if "text" in column.families:
            # Without its affinity, 1 is not '1'.
            value = f"+{raw}" if "number" in column.families else f"CAST({raw} AS TEXT)"
            if not has_other_spellings(column.categories):
                value = self.category(column, raw, value)
            return f"{value} COLLATE BINARY"
        arms = [f"WHEN {raw} = CAST({raw} AS NUMERIC) THEN CAST({raw} AS NUMERIC)"]
        if column.kind == "boolean":
            arms += [f"WHEN lower({raw}) IN ('false', 'true') THEN lower({raw}) = 'true'"]
        return self._or_blank(raw, arms, f"{column.name} needs a number")

    def _or_blank(self, raw: str, arms: list[str], message: str) -> str:
        """A value that no arm reads is a blank if it is spelled as one, and else an error."""
        other = f"WHEN lower(trim({raw})) NOT IN {SQLITE_BLANKS} THEN {self._stop(raw, message)}"
        return enclose("CASE", [*arms, other], "END")

    def _stop(self, raw: str, message: str) -> str:
        """A bad JSON path is the only way for a query to fail with a message of its own."""
        return f"json_extract('{{}}', {self.text(f'column {message}, not ')} || {raw})"

    def number(self, number: Number) -> str:
        if -(2**63) < number < 2**63 and number == int(number):
            return str(int(number))
        if math.isinf(number):
            return "9e999" if number > 0 else "-9e999"
        below = float(number)
        below = below if below <= number else math.nextafter(below, -math.inf)
        return repr(below) if _is_safe_decimal(below) else _scaled_integer(below)

    def stored_time(self, raw: str, family: str) -> tuple[str, str]:
        if family == "duration":
            message = "of durations as categories needs the text that the model prints"
            return f"typeof({raw}) IN ('integer', 'real')", self._stop(raw, message)
        has_zone = f"substr({raw}, 11) {'' if family == 'zoned' else 'NOT '}GLOB '*[-+Zz]*'"
        # SQLite's own functions round to milliseconds, so the fraction is carried around them.
        whole = f"substr({raw}, 1, 19) || ltrim(substr({raw}, 20), '.0123456789')"
        fraction = f"printf('%.9f', '0' || substr({raw}, 20))"
        value = f"datetime({whole}) || rtrim(substr({fraction}, 2), '.0')"
        return f"{raw} LIKE {ISO_DATE} AND {has_zone}", value

    def moment(self, family: str, microseconds: int) -> str:
        if family == "duration":
            return str(microseconds)
        text = str(from_microseconds("datetime", microseconds))
        return self.text(text.rstrip("0") if "." in text else text)


def _is_safe_decimal(number: float) -> bool:
    """Whether every SQLite reads these digits as this double: its parser may round twice."""
    _, digits, exponent = Decimal(repr(number)).as_tuple()
    error = abs(Fraction(repr(number)) - Fraction(number)) / Fraction(math.ulp(number))
    return len(digits) <= 15 and abs(int(exponent)) <= 22 and error < 0.49


def _scaled_integer(number: float) -> str:
    """A double as an integer and powers of two, with which arithmetic is exact."""
    fraction, exponent = math.frexp(number)
    shift = exponent - 53
    steps, rest = divmod(abs(shift), 62)
    factors = [f"CAST({int(fraction * 2**53)} AS REAL)", *[str(2**62)] * steps, str(2**rest)]
    return "(" + (" * " if shift > 0 else " / ").join(factors) + ")"


class DuckDB(Dialect):
    """Each stage is a projection of the whole table, which keeps the rows in order.

    The columns travel in two structs: with `*`, planning time is cubic in a circuit's width.
    """

    nul = "chr(0)"

    def query(self, source: str, stages: Sequence[str], output: str) -> str:
        if len(stages) > MAX_PROJECTIONS:
            size = math.isqrt(len(stages)) + 1
            stages = [_composed(stages[at : at + size]) for at in range(0, len(stages), size)]
        stem = "stage"
        while stem in source.lower():  # a stage must not hide the table
            stem += "_"
        reads = (f"{identifier(c.name)} := {self._read(c)}" for c in self.model.tested_columns)
        start = "SELECT struct_pack(*COLUMNS(*)) AS original, struct_pack("
        selects = [enclose(start, [_listed(reads)], f") AS input{BREAK}FROM {source} AS source")]
        for at, stage in enumerate(stages[:-1]):
            selects.append(f"SELECT original, input, {stage} AS node{BREAK}FROM {stem}{at}")
        steps = (enclose(f"{stem}{at} AS (", [text]) for at, text in enumerate(selects))
        lines = [
            f"WITH {_listed(steps)}",
            f"SELECT original.*, {stages[-1]} AS {output}",
            f"FROM {stem}{len(stages) - 1}",
        ]
        # OFFSET stops DuckDB from pushing a caller's filter down, doubling it at each stage.
        return BREAK.join(lines + ["OFFSET 0"] * (len(stages) > 1))

    def _read(self, column: Column) -> str:
        raw = f"source.{identifier(column.name)}"
        if column.kind in TIME_FAMILIES:
            return f"epoch_us({raw})" if column.kind == "duration" else raw
        if "text" in column.families:
            return self.category(column, raw, f"CAST({raw} AS VARCHAR)") + " COLLATE C"
        if column.kind == "boolean":
            raw = f"COALESCE(TRY_CAST({raw} AS DOUBLE), CAST({raw} AS BOOLEAN)::INTEGER)"
        return f"NULLIF(CAST({raw} AS DOUBLE), 'NaN')"

    def compare(self, column: Column, sign: str, cut: Number) -> str:
        """Large integers can share one double, so there the column's own value decides."""
        if column.kind in TIME_FAMILIES or not _is_wide(cut):
            return super().compare(column, sign, cut)
        value, double = self.value(column), self.number(float(cut))
        exact = f"TRY_CAST(original.{identifier(column.name)} AS HUGEINT) {sign} {int(cut)}"
        return f"CASE WHEN {value} = {double} THEN {exact} ELSE {value} {sign} {double} END"

    def is_among(self, column: Column, categories: Sequence[Category], outcome: bool) -> str:
        if "text" in column.families:
            return super().is_among(column, list(map(str, categories)), outcome)
        numbers = [value for value in categories if not isinstance(value, str)]
        if not any(map(_is_wide, numbers)):
            return super().is_among(column, categories, outcome)
        matches = ", ".join(self.compare(column, "=", number + 0) for number in numbers)
        return f"TRUE {'IN' if outcome else 'NOT IN'} ({matches})"

    def number(self, number: Number) -> str:
        if isinstance(number, int):
            return str(number)
        if math.isinf(number):
            return f"CAST('{number}' AS DOUBLE)"
        text = repr(number)  # without an exponent it is a DECIMAL, and only a short one is exact
        return text if "e" in text or len(text) <= 15 else f"{text}e0"

    def label(self, label: Any) -> str:
        family, value = plain(label)
        if isinstance(value, float):
            return f"CAST({self.number(value)} AS DOUBLE)"
        return str(value).upper() if family == "boolean" else super().label(label)

    def stored_time(self, raw: str, family: str) -> tuple[str, str]:
        kind, stored = DUCKDB_TIMES[family]
        value = f"TRY_CAST(CAST({raw} AS VARCHAR) AS {kind})"  # which binds for any column type
        is_stored = f"typeof({raw}) SIMILAR TO '{stored}'"
        return is_stored, f"epoch_us({value})" if family == "duration" else value

    def moment(self, family: str, microseconds: int) -> str:
        if family == "duration":
            return str(microseconds)
        return f"{DUCKDB_TIMES[family][0]} '{from_microseconds(family, microseconds)}'"


def _composed(stages: Sequence[str]) -> str:
    """Stages as one expression, in which a list of one item carries the node to the next."""
    first, *others = stages
    calls = "".join(f".list_transform(lambda node: {stage})" for stage in others)
    return f"([{first}]){calls}[1]"


def _is_wide(number: Number) -> bool:
    return EXACT_INTEGERS <= abs(number) < 2**126


DIALECTS: dict[str, type[SQLite] | type[DuckDB]] = {"sqlite": SQLite, "duckdb": DuckDB}
