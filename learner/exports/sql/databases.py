"""How each database spells literals and conversions, and passes values from step to step."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import ClassVar

from learner.exports.sql.dialect import (
    BREAK,
    Arm,
    Dialect,
    Step,
    among,
    case,
    chained,
    double_below,
    enclose,
    listed,
    named,
)
from learner.table.scalars import Number

MAX_PROJECTIONS = 32  # DuckDB sets aside memory for every column in each one
MAX_VIEWS = 8  # Spark resolves a query in at most 100 rounds, and each lateral view takes three


class SQLite(Dialect):
    """The steps run in a subquery for each row. `json_each` is the one way to join its value."""

    DOUBLE, TEXT = "REAL", "TEXT"
    SPACES = "char(32, 9, 10, 13, 160)"
    COLLATION = " COLLATE BINARY"
    FENCE = "LIMIT 1 OFFSET 0"
    TYPES: ClassVar = {"text": ("text",), "boolean": (), "zoned": (), "interval": ()}
    has_exact_integers = True

    def query(self, source: str, steps: Sequence[Step], added: dict[str, str]) -> str:
        lines = [self._select("source.*", added), f"FROM {source} AS source"]
        if steps:
            (_, inputs), *between, (_, scores) = steps
            packed = next(iter(scores.values()))
            if len(scores) > 1:
                items = chained(f"{BREAK}|| ',' || ", [f"({value})" for value in scores.values()])
                packed = f"'[[' || {items} || ']]'"
            body = self._with(between, packed)
            body = [enclose("SELECT (", body)] if between else body
            body.append(enclose("FROM (SELECT", [named(inputs)], ") AS input"))
            lines.append(enclose("CROSS JOIN json_each((", body, ")) AS score"))
        return BREAK.join([*lines, *self._guard(source, added)])

    def score(self, name: str, position: int, count: int) -> str:
        return f"json_extract(score.value, '$[{position}]')" if count > 1 else "score.value"

    def stop(self, message: str, sql_type: str) -> str:
        """A bad JSON path is the only way for a query to fail with a message of its own."""
        return f"json_extract('{{}}', {message})"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} GLOB {self.text(f'*{pattern}*')}"

    def microseconds(self, interval: str) -> str:
        raise ValueError(
            "SQLite has no type for durations. Use another dialect, "
            "or convert the column to numbers and fit again."
        )

    def text(self, text: str) -> str:
        return "'" + text.replace("'", "''").replace("\0", "' || char(0) || '") + "'"

    def number(self, number: Number) -> str:
        if -(2**63) < number < 2**63 and number == int(number):
            return str(int(number))
        if math.isinf(number):
            return "9e999" if number > 0 else "-9e999"
        below = double_below(number)
        return repr(below) if _is_safe_decimal(below) else _scaled_integer(below)

    def real(self, number: float) -> str:
        return repr(number) if math.isfinite(number) else self.number(number)

    def boolean(self, value: bool) -> str:
        return str(int(value))

    def moment(self, time: datetime) -> str:
        return self.text(str(time).rstrip("0") if time.microsecond else str(time))

    def stored_number(self, raw: str, is_plain: bool) -> Arm:
        if is_plain:  # the comparison makes a number of text only if all of it is one
            return f"{raw} = CAST({raw} AS NUMERIC)", f"CAST({raw} AS NUMERIC)"
        return self.is_type(raw, "text", False), raw

    def parsed_number(self, text: str, stop: str) -> str:
        def read(name: str) -> str:
            return case([self.stored_number(name, True)], stop)

        return self.let("digits", f"replace(replace({text}, 'inity', ''), 'inf', '9e999')", read)

    def without_nan(self, number: str) -> str:
        return number

    def any_number(self, raw: str) -> str:
        return case([self.stored_number(raw, True)])

    def stored_moment(self, raw: str, is_zoned: bool, stop: Callable[[str], str]) -> list[Arm]:
        return []

    def parsed_moment(self, iso: str) -> str:
        return self.in_utc(iso)

    def in_utc(self, zoned: str) -> str:
        """SQLite's own functions round to milliseconds, so the fraction is carried around them."""
        rest = f"CASE WHEN substr({zoned}, 20, 1) = '.' THEN substr({zoned}, 20) END"
        whole = f"substr({zoned}, 1, 19) || ltrim({rest}, '.0123456789')"
        fraction = f"rtrim(substr(printf('%.9f', '0' || {rest}), 2), '.0')"
        return f"COALESCE(datetime({whole}) || {fraction}, datetime({zoned}))"

    def made_moment(self, fields: Sequence[str]) -> str:
        year = f"substr(10000 + {fields[0]}, 2)"  # printf would turn NULL into 0
        rest = enclose("printf('-%02d-%02d %02d:%02d:%02d',", [listed(fields[1:])])
        return f"datetime({year} || {rest})"

    def split(self, text: str) -> str:
        return f"""'[' || replace(json_quote({text}), ' ', '","') || ']'"""

    def field(self, words: str, position: int) -> str:
        return f"json_extract({words}, '$[{position}]')"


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
    """Each step is a projection of the whole table, which keeps the rows in order.

    The columns travel in structs: with `*`, planning time is cubic in a circuit's width.
    """

    SPACES = r"e' \t\n\r' || chr(160)"
    COLLATION = " COLLATE C"
    TYPES: ClassVar = {
        "text": ("VARCHAR",),
        "boolean": ("BOOLEAN",),
        "zoned": ("TIMESTAMP WITH TIME ZONE",),
        "interval": ("INTERVAL",),
    }
    guesses_types = True

    def query(self, source: str, steps: Sequence[Step], added: dict[str, str]) -> str:
        names = ", ".join(f"lower({self.text(name)})" for name in added)
        kept = f"COLUMNS(lambda name: lower(name) NOT IN ({names}))"
        if not steps:
            return f"{self._select(kept, added)}{BREAK}FROM {source}"
        stem = "rows"
        while stem in source.lower():  # a step must not hide the table
            stem += "_"
        (_, inputs), *later = steps
        start = f"struct_pack(*{kept}) AS original", f"{self._struct(inputs)} AS input"
        selects = [enclose("SELECT", [listed(start)], f"FROM {source} AS source")]
        size = 1 if len(later) <= MAX_PROJECTIONS else math.isqrt(len(later)) + 1
        for at in range(0, len(later), size):
            value, before = self._composed(later[at : at + size]), f"{stem}{len(selects)}"
            selects.append(f"SELECT original, input, {value}{BREAK}FROM {before}")
        # OFFSET stops DuckDB from pushing a caller's filter down, doubling it at each step.
        selects[-1] += f"{BREAK}{self.FENCE}" * (len(later) > 1)
        tables = (enclose(f"{stem}{at} AS (", [text]) for at, text in enumerate(selects, 1))
        last = self._select("original.*", added), f"FROM {stem}{len(selects)}"
        return BREAK.join([f"WITH {listed(tables)}", *last])

    def _struct(self, expressions: dict[str, str]) -> str:
        return enclose("struct_pack(", [listed(f"{k} := {v}" for k, v in expressions.items())])

    def _composed(self, steps: Sequence[Step]) -> str:
        """Steps as one expression, in which a list of one item carries each to the next."""
        value = self._struct(steps[0][1])
        calls = "".join(
            f".list_transform(lambda {name}: {self._struct(step)})"
            for (name, _), (_, step) in pairwise(steps)
        )
        return f"{f'([{value}]){calls}[1]' if calls else value} AS {steps[-1][0]}"

    def let(self, name: str, value: str, body: Callable[[str], str]) -> str:
        return f"list_transform([{value}], lambda {name}: {body(name)})[1]"

    def stop(self, message: str, sql_type: str) -> str:
        return f"error({message})"

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, {self.text(pattern)})"

    def microseconds(self, interval: str) -> str:
        return f"epoch_us({interval})"

    def real(self, number: float) -> str:
        text = self.number(number)
        return text if "e" in text or "(" in text else f"{text}e0"

    def stored_moment(self, raw: str, is_zoned: bool, stop: Callable[[str], str]) -> list[Arm]:
        """Nanoseconds are rounded up, as `predict` does."""
        coarse = self.wall_clock(raw)
        is_finer = f"CAST({coarse} AS TIMESTAMP_NS) < CAST({raw} AS TIMESTAMP_NS)"
        rounded = f"{coarse} + to_microseconds(CAST({is_finer} AS INTEGER))"
        fine = f"typeof({raw}) = 'TIMESTAMP_NS'", rounded
        return [fine, *super().stored_moment(raw, is_zoned, stop)]


class PostgreSQL(Dialect):
    """The steps run in a lateral subquery, so a caller's filter can use the table's indexes."""

    DOUBLE, TEXT, TRIM = "DOUBLE PRECISION", "TEXT", "btrim"
    SPACES = r"E' \t\n\r\u00a0'"
    COLLATION = ' COLLATE "C"'
    TYPES: ClassVar = {
        "text": ("text", "varchar", "bpchar"),
        "boolean": ("boolean",),
        "zoned": ("timestamptz",),
        "interval": ("interval",),
    }
    NAME_BYTES = 63
    casts_booleans = False

    def query(self, source: str, steps: Sequence[Step], added: dict[str, str]) -> str:
        lines = [self._select("source.*", added), f"FROM {source} AS source"]
        if steps:
            (_, inputs), *between, (_, scores) = steps
            # With a copy of the row, PostgreSQL does not key a cache by each use of each column.
            row = f"FROM (SELECT source.* {self.FENCE}) AS source {self.FENCE}"
            read = enclose("FROM (SELECT", [named(inputs), row], ") AS input")
            body = [*self._with(between, named(scores)), self.FENCE]
            if between:
                body = ["SELECT steps.*", read, enclose("CROSS JOIN LATERAL (", body, ") AS steps")]
            else:
                body = [body[0], read]
            lines.append(enclose("CROSS JOIN LATERAL (", [*body, self.FENCE], ") AS score"))
        return BREAK.join(lines)

    def stop(self, message: str, sql_type: str) -> str:
        """Without a function of its own, a query fails with a message only by a bad cast."""
        return f"({message})::BOOLEAN::TEXT::{sql_type}"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text}{self.COLLATION} ~ {self.text(pattern)}"

    def microseconds(self, interval: str) -> str:
        return f"CAST(extract(epoch FROM {interval}) * 1000000 AS BIGINT)"

    def text(self, text: str) -> str:
        if "\0" in text:
            raise ValueError(f"PostgreSQL cannot hold {text!r}. Remove its NUL character.")
        quoted = super().text(text)  # a plain string's backslashes would hang on a setting
        return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted

    def number(self, number: Number) -> str:
        return repr(number) if math.isfinite(number) else super().number(number)

    def is_type(self, raw: str, kind: str, outcome: bool = True) -> str:
        types = [f"'{name}'::regtype" for name in self.TYPES[kind]]
        return among(f"pg_typeof({raw})", types, outcome)


class Spark(Dialect):
    """Each step is a lateral view, into which Spark pastes neither other steps nor filters."""

    TEXT, TRIM, INTERVAL = "STRING", "btrim", "INTERVAL DAY TO SECOND"
    SPACES = r"' \t\n\r\u00a0'"
    TYPES: ClassVar = {
        "text": ("string",),
        "boolean": ("boolean",),
        "zoned": ("timestamp",),
        "interval": ("interval day to second",),
    }

    def query(self, source: str, steps: Sequence[Step], added: dict[str, str]) -> str:
        lines = [self._select("source.*", added), f"FROM {source} AS source"]
        if len(between := steps[1:-1]) > MAX_VIEWS:
            loop = f"sequence(1, {len(between)}), struct(array(0) AS known), (state, turn) ->"
            folded = enclose("aggregate(", [loop, self._turns(between, 1)], ").known")
            steps = [steps[0], ("state", {"known": folded}), steps[-1]]
        for name, step in steps:
            lines.append(enclose("LATERAL VIEW inline(array(struct(", [named(step)], f"))) {name}"))
        return BREAK.join([*lines, *self._guard(source, added)])

    def _turns(self, steps: Sequence[Step], first: int) -> str:
        """Too many steps for views are the turns of one loop, which hands on an array."""
        if len(steps) == 1:
            return enclose("struct(array(", [listed(steps[0][1].values())], ") AS known)")
        half = len(steps) // 2
        early, late = self._turns(steps[:half], first), self._turns(steps[half:], first + half)
        return f"if(turn < {first + half}, {early}, {late})"

    def handed_on(self, step: Step, step_count: int) -> dict[str, str]:
        if step_count <= MAX_VIEWS:
            return super().handed_on(step, step_count)
        return {name: f"state.known[{at}]" for at, name in enumerate(step[1])}

    def let(self, name: str, value: str, body: Callable[[str], str]) -> str:
        return f"transform(array({value}), {name} -> {body(name)})[0]"

    def stop(self, message: str, sql_type: str) -> str:
        return f"raise_error({message})"

    def matches(self, text: str, pattern: str) -> str:
        return f"({text}) RLIKE {self.text(pattern)}"

    def microseconds(self, interval: str) -> str:
        seconds = f"CAST(CAST({interval} AS INTERVAL SECOND) AS DECIMAL(20, 6))"
        return f"CAST({seconds} * 1000000 AS BIGINT)"

    def identifier(self, name: str) -> str:
        if BREAK in name or "${" in name:
            raise ValueError(f"Spark cannot hold the name {name!r}. Remove its NUL or '${{'.")
        return "`" + name.replace("`", "``") + "`"

    def text(self, text: str) -> str:
        """Spark fills in ${...} even within quotes."""
        for plain, escaped in ("\\", "\\\\"), ("'", "\\'"), ("\0", "\\u0000"), ("${", "\\u0024{"):
            text = text.replace(plain, escaped)
        return f"'{text}'"

    def number(self, number: Number) -> str:
        if isinstance(number, int) and abs(number) >= 10**38:
            return repr(double_below(number))
        return super().number(number)

    def real(self, number: float) -> str:
        return f"{number!r}D" if math.isfinite(number) else self.number(number)

    def parsed_number(self, text: str, stop: str) -> str:
        """Outside ANSI mode, a cast that fails gives NULL."""
        return f"COALESCE(TRY_CAST({text} AS DOUBLE), {stop})"

    def moment(self, time: datetime) -> str:
        return f"TIMESTAMP_NTZ '{time}'"

    def stored_moment(self, raw: str, is_zoned: bool, stop: Callable[[str], str]) -> list[Arm]:
        """Spark stores times that had no zone as TIMESTAMP too, by the zone of the session."""
        is_unclear = (
            f"{self.is_type(raw, 'zoned')} AND {self.in_utc(raw)} <> {self.wall_clock(raw)}"
        )
        refusal = is_unclear, stop("TIMESTAMP_NTZ, or a session in UTC")
        return [refusal] * (not is_zoned) + super().stored_moment(raw, is_zoned, stop)

    def in_utc(self, zoned: str) -> str:
        since = f"INTERVAL '0.000001' SECOND * unix_micros(CAST({zoned} AS TIMESTAMP))"
        return f"(TIMESTAMP_NTZ '1970-01-01' + {since})"

    def wall_clock(self, value: str) -> str:
        return f"CAST({self.as_text(value)} AS TIMESTAMP_NTZ)"

    def made_moment(self, fields: Sequence[str]) -> str:
        return enclose("make_timestamp_ntz(", [listed(fields)])


DIALECTS: dict[str, Dialect] = {
    "sqlite": SQLite(),
    "duckdb": DuckDB(),
    "postgresql": PostgreSQL(),
    "spark": Spark(),
}
