"""How each database spells literals and casts, and passes values from one step to the next."""

import glob
import math
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import ClassVar

from learner.exports.sql.dialect import (
    BREAK,
    INPUT_NOTE,
    PLAIN_NUMBER,
    Arm,
    Dialect,
    Step,
    case,
    chained,
    enclose,
    letter_cases,
    listed,
    named,
)
from learner.table.scalars import Number

MAX_PROJECTIONS = 32  # DuckDB sets aside memory for every column in each one
MAX_VIEWS = 8  # Spark resolves a query in at most 100 rounds, and each lateral view takes three


class SQLite(Dialect):
    """The steps run in a subquery for each row. `json_each` is the one way to join its value."""

    DOUBLE, GREATEST, LEAST = "REAL", "max", "min"
    TRIM = "trim({}, char(32, 9, 10, 13, 160, 8203, 65279))"
    FENCE = "LIMIT 1 OFFSET 0"
    TYPE_CHECKS: ClassVar = {
        "number": "typeof({}) IN ('integer', 'real')",
        "text": "typeof({}) = 'text'",
    }
    has_exact_integers = True

    def query(self, source: str, steps: Sequence[Step], added: dict[str, str]) -> str:
        lines = [self._select("t.*", added), f"FROM {source} AS t"]
        if steps:
            (_, inputs), *between, (_, scores) = steps
            packed = next(iter(scores.values()))
            if len(scores) > 1:
                items = [f"json_quote({value})" for value in scores.values()]
                packed = "'[[' || " + chained(f"{BREAK}|| ',' || ", items) + " || ']]'"
            body = self._with(between, packed)
            body = [enclose("SELECT (", body)] if between else body
            body.append(enclose("FROM (SELECT", [INPUT_NOTE, named(inputs)], ") AS input"))
            lines.append(enclose("CROSS JOIN json_each((", body, ")) AS score"))
        return BREAK.join([*lines, *self._guard(source, added)])

    def score(self, name: str, position: int, count: int) -> str:
        return f"(score.value ->> {position})" if count > 1 else "score.value"

    def stop(self, message: str, sql_type: str) -> str:
        """A bad JSON path is the only way for a query to fail with a message of its own."""
        return f"json_extract('{{}}', {message})"

    def exact_text(self, raw: str) -> str:
        return f"{raw} || ''"

    def as_text(self, raw: str) -> str:
        return raw

    def as_number(self, raw: str) -> tuple[str, str]:
        """The comparison makes a number of text only if all of it is one."""
        return f"{raw} = CAST({raw} AS NUMERIC)", f"{raw} + 0"

    def number_or_null(self, text: str) -> str:
        return case([self.as_number(text)])

    def equals_in_any_case(self, text: str, word: str) -> str:
        pattern = "".join(letter_cases(letter) or glob.escape(letter) for letter in word)
        return f"{text} GLOB {self.text(pattern)}"

    def as_timestamp(self, raw: str, is_zoned: bool) -> list[Arm]:
        """Text is a time if SQLite writes it back alike. Its functions would drop the fraction."""
        local = f"substr({raw}, 1, length({raw}) - iif({raw} GLOB '*Z', 1, 6))" if is_zoned else raw
        whole, fraction = f"substr({local}, 1, 19)", f"substr({local}, 20)"
        checks = [
            f"instr(datetime({whole}, '+0 days'), replace({whole}, 'T', ' ')) = 1",
            f"rtrim({fraction}, '0123456789') IN ('', '.') AND {fraction} <> '.'",
            f"length({local}) BETWEEN {16 if is_zoned else 10} AND 26",
        ]
        if is_zoned:
            whole += f" || substr({raw}, length({local}) + 1)"
            checks.append(
                f"({raw} GLOB '*Z' OR {raw} GLOB '*[-+]??:??') AND datetime({whole}) > ''"
            )
        return [(f"{BREAK}  AND ".join(checks), f"datetime({whole}) || rtrim({fraction}, '.0')")]

    def microseconds(self, interval: str) -> str:
        raise ValueError(
            "SQLite has no type for durations. Use another dialect, "
            "or convert the column to numbers and fit again."
        )

    def microseconds_since(self, time: str, start: datetime) -> str:
        seconds = f"unixepoch(substr({time}, 1, 19)) - unixepoch('{start.replace(microsecond=0)}')"
        fraction = f"substr(substr({time}, 21) || '000000', 1, 6)"
        return f"(({seconds}) * 1000000 + {fraction} - {start.microsecond})"

    def count_reached(self, value: str, rungs: Sequence[Number]) -> str:
        """With 18 digits, even a parser that rounds twice gives the double that is meant."""
        texts = (repr(rung) if _is_safe_decimal(rung) else f"{rung:.18g}" for rung in rungs)
        return f"(SELECT count(*) FROM (VALUES ({'), ('.join(texts)})) WHERE column1 <= {value})"

    def text(self, text: str) -> str:
        return "'" + text.replace("'", "''").replace("\0", "' || char(0) || '") + "'"

    def number(self, number: Number) -> str:
        if -(2**63) < number < 2**63 and number == int(number):
            return str(int(number))
        if math.isinf(number):
            return "9e999" if number > 0 else "-9e999"
        below = _double_below(number)
        return repr(below) if _is_safe_decimal(below) else _scaled_integer(below)

    def real(self, number: float) -> str:
        return repr(number) if math.isfinite(number) else self.number(number)

    def boolean(self, value: bool) -> str:
        return str(int(value))

    def timestamp(self, time: datetime) -> str:
        return self.text(str(time).rstrip("0") if time.microsecond else str(time))


def _double_below(number: Number) -> float:
    """The greatest double that is not above a number."""
    nearest = float(number)
    return nearest if nearest <= number else math.nextafter(nearest, -math.inf)


def _is_safe_decimal(number: float) -> bool:
    """Whether every SQLite reads these digits as this double: its parser may round twice."""
    _, digits, exponent = Decimal(repr(number)).as_tuple()
    error = abs(Fraction(repr(number)) - Fraction(number)) / Fraction(math.ulp(number))
    return len(digits) <= 15 and abs(int(exponent)) <= 22 and error < 0.49


def _scaled_integer(number: float) -> str:
    """A double as an integer and powers of two, with which arithmetic is exact."""
    numerator, denominator = number.as_integer_ratio()
    shift = max(0, abs(numerator).bit_length() - 53)
    steps, rest = divmod(shift or denominator.bit_length() - 1, 62)
    factors = [f"1.0 * {numerator >> shift}", *[str(2**62)] * steps, str(2**rest)]
    return "(" + (" * " if shift else " / ").join(factors) + ")"


class DuckDB(Dialect):
    """Each step is a projection of the whole table, which keeps the rows in order.

    The columns travel in structs: with `*`, planning time is cubic in a circuit's width.
    """

    TRIM = r"regexp_replace({}, '^[\s\pZ\x{200b}\x{feff}]+|[\s\pZ\x{200b}\x{feff}]+$', '', 'g')"
    TYPE_CHECKS: ClassVar = {
        "number": "can_cast_implicitly({}, 0e0)",
        "boolean": "typeof({}) = 'BOOLEAN'",
        "text": "typeof({}) SIMILAR TO 'VARCHAR|ENUM.*'",
        "datetime": "typeof({}) SIMILAR TO 'DATE|TIMESTAMP(_M?S)?'",
        "zoned": "typeof({}) = 'TIMESTAMP WITH TIME ZONE'",
    }

    def query(self, source: str, steps: Sequence[Step], added: dict[str, str]) -> str:
        names = ", ".join(f"lower({self.text(name)})" for name in added)
        kept = f"COLUMNS(lambda name: lower(name) NOT IN ({names}))"
        if not steps:
            return f"{self._select(kept, added)}{BREAK}FROM {source}"
        stem = "rows"
        while stem in source.lower():  # a step must not hide the table
            stem += "_"
        (_, inputs), *later = steps
        start = [f"struct_pack(*{kept}) AS original,", INPUT_NOTE, f"{_struct(inputs)} AS input"]
        selects = [enclose("SELECT", start, f"FROM {source} AS t")]
        size = 1 if len(later) <= MAX_PROJECTIONS else math.isqrt(len(later)) + 1
        for at in range(0, len(later), size):
            value, before = _composed(later[at : at + size]), f"{stem}{len(selects)}"
            selects.append(f"SELECT original, input, {value}{BREAK}FROM {before}")
        if len(later) > 1:  # or DuckDB pushes a caller's filter down, doubling it at each step
            selects[-1] += BREAK + self.FENCE
        tables = (enclose(f"{stem}{at} AS (", [text]) for at, text in enumerate(selects, 1))
        last = self._select("original.*", added), f"FROM {stem}{len(selects)}"
        return BREAK.join([f"WITH {listed(tables)}", *last])

    def stop(self, message: str, sql_type: str) -> str:
        return f"error({message})"

    def exact_text(self, raw: str) -> str:
        return f"{raw}::text COLLATE C"

    def as_number(self, raw: str) -> tuple[None, str]:
        """The cast alone would take 1_0 and +-1."""
        text = f"regexp_replace({raw}::text, '_|[+]-', '?')::DOUBLE"
        return None, f"NULLIF(if(typeof({raw}) = 'VARCHAR', {text}, {raw}::DOUBLE), 'NaN')"

    def as_timestamp(self, raw: str, is_zoned: bool) -> list[Arm]:
        """Nanoseconds are rounded up, as `predict` does."""
        arms = super().as_timestamp(raw, is_zoned)
        if not is_zoned:
            is_finer = f"{raw}::TIMESTAMP::TIMESTAMP_NS < {raw}::TIMESTAMP_NS"
            rounded = f"{raw}::TIMESTAMP + to_microseconds(({is_finer})::INTEGER)"
            arms.append((f"typeof({raw}) = 'TIMESTAMP_NS'", rounded))
        return arms

    def matches(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, {self.text(pattern)})"

    def microseconds(self, interval: str) -> str:
        return f"epoch_us({interval})"

    def quotient(self, whole: str, divisor: int) -> str:
        return f"{whole} // {divisor}"

    def real(self, number: float) -> str:
        text = self.number(number)
        return text if "e" in text or "(" in text else f"{text}e0"


def _struct(expressions: dict[str, str]) -> str:
    return enclose("struct_pack(", [listed(f"{k} := {v}" for k, v in expressions.items())])


def _composed(steps: Sequence[Step]) -> str:
    """DuckDB's steps as one expression, in which a list of one item carries each to the next."""
    value = _struct(steps[0][1])
    calls = "".join(
        f".list_transform(lambda {name}: {_struct(step)})"
        for (name, _), (_, step) in pairwise(steps)
    )
    return f"{f'([{value}]){calls}[1]' if calls else value} AS {steps[-1][0]}"


def _postgresql_check(types: str) -> str:
    """COALESCE gives the type under a domain."""
    return f"pg_typeof(COALESCE({{}}, NULL)) = ANY('{{{types}}}'::regtype[])"


class PostgreSQL(Dialect):
    """The steps run in a lateral subquery, so a caller's filter can use the table's indexes."""

    DOUBLE = "float8"
    TRIM = r"btrim({}, E' \t\n\r\u00a0\u200b\ufeff')"
    TYPE_CHECKS: ClassVar = {
        "number": "json_typeof(to_json({})) = 'number'",
        "boolean": "json_typeof(to_json({})) = 'boolean'",
        "text": _postgresql_check("text,varchar,bpchar"),
        "datetime": _postgresql_check("date,timestamp"),
        "zoned": _postgresql_check("timestamptz"),
    }
    NAME_BYTES = 63
    casts_booleans = False

    def query(self, source: str, steps: Sequence[Step], added: dict[str, str]) -> str:
        lines = [self._select("t.*", added), f"FROM {source} AS t"]
        if steps:
            (_, inputs), *between, (_, scores) = steps
            # With a copy of the row, PostgreSQL does not key a cache by each use of each column.
            row = f"FROM (SELECT t.* {self.FENCE}) AS t {self.FENCE}"
            read = enclose("FROM (SELECT", [INPUT_NOTE, named(inputs), row], ") AS input")
            body = [*self._with(between, named(scores)), self.FENCE]
            if between:
                body = ["SELECT steps.*", read, enclose("CROSS JOIN LATERAL (", body, ") AS steps")]
            else:
                body = [body[0], read]
            lines.append(enclose("CROSS JOIN LATERAL (", [*body, self.FENCE], ") AS score"))
        return BREAK.join(lines)

    def stop(self, message: str, sql_type: str) -> str:
        """Without a function of its own, a query fails with a message only by a bad cast."""
        return f"({message})::boolean::text" + (f"::{sql_type}" if sql_type != "text" else "")

    def exact_text(self, raw: str) -> str:
        return f'{raw}::text COLLATE "C"'

    def as_number(self, raw: str) -> tuple[None, str]:
        """By way of text, a `real` is the number that clients see. The cast would take 0x1."""
        return None, f"NULLIF(replace(replace({raw}::text, 'x', '?'), 'X', '?')::float8, 'NaN')"

    def microseconds(self, interval: str) -> str:
        return f"CAST(extract(epoch FROM {interval}) * 1000000 AS BIGINT)"

    def count_reached(self, value: str, rungs: Sequence[Number]) -> str:
        return f"width_bucket({value}, ARRAY[{', '.join(map(self.number, rungs))}]::float8[])"

    def text(self, text: str) -> str:
        if "\0" in text:
            raise ValueError(f"PostgreSQL cannot hold {text!r}. Remove its NUL character.")
        quoted = super().text(text)  # a plain string's backslashes would depend on a setting
        return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted

    def number(self, number: Number) -> str:
        return repr(number).removesuffix(".0") if math.isfinite(number) else super().number(number)

    def real(self, number: float) -> str:
        if not math.isfinite(number):
            return self.number(number)
        return f"({number!r})::float8" if number < 0 else f"{number!r}::float8"


class Spark(Dialect):
    """Each step is a lateral view, into which Spark pastes neither other steps nor filters."""

    LOCAL_TIME = "a date, a TIMESTAMP_NTZ, or a TIMESTAMP in a session in UTC"
    TRIM = r"btrim({}, ' \t\n\r\u00a0\u200b\ufeff')"
    TYPE_CHECKS: ClassVar = {
        "number": "typeof({}) RLIKE '^(.*int|float|double|decimal.*)$' AND {} IS NOT NULL",
        "boolean": "typeof({}) = 'boolean'",
        "text": "typeof({}) RLIKE '^string|char'",
    }

    def query(self, source: str, steps: Sequence[Step], added: dict[str, str]) -> str:
        lines = [self._select("t.*", added), f"FROM {source} AS t"]
        if len(between := steps[1:-1]) > MAX_VIEWS:
            loop = f"sequence(1, {len(between)}), struct(array(0D) AS known), (state, turn) ->"
            folded = enclose("aggregate(", [loop, self._turns(between, 1)], ").known")
            steps = [steps[0], ("state", {"known": folded}), steps[-1]]
        for name, step in steps:
            lines += [INPUT_NOTE] if name == "input" else []
            lines.append(enclose("LATERAL VIEW inline(array(struct(", [named(step)], f"))) {name}"))
        return BREAK.join([*lines, *self._guard(source, added)])

    def _turns(self, steps: Sequence[Step], first: int) -> str:
        """Too many steps for views are the turns of one loop, which hands on an array."""
        if len(steps) == 1:
            values = listed(f"double({value})" for value in steps[0][1].values())
            return enclose("struct(array(", [values], ") AS known)")
        half = len(steps) // 2
        early, late = self._turns(steps[:half], first), self._turns(steps[half:], first + half)
        return f"if(turn < {first + half}, {early}, {late})"

    def handed_on(self, step: Step, step_count: int) -> dict[str, str]:
        if step_count <= MAX_VIEWS:
            return super().handed_on(step, step_count)
        return {name: f"state.known[{at}]" for at, name in enumerate(step[1])}

    def stop(self, message: str, sql_type: str) -> str:
        return f"raise_error({message})"

    def exact_text(self, raw: str) -> str:
        return f"string(binary(string({raw})))"

    def as_text(self, raw: str) -> str:
        return f"string({raw})"

    def as_number(self, raw: str) -> tuple[str, str]:
        """The cast would take 30d, and outside ANSI mode it gives NULL where it fails."""
        is_typed = f"typeof({raw}) RLIKE '^(.*int|float|double|decimal.*|boolean)$'"
        is_plain = self.matches(self.as_text(raw), PLAIN_NUMBER)
        return f"{is_typed} OR {is_plain}", f"nanvl(double({raw}), NULL)"

    def as_timestamp(self, raw: str, is_zoned: bool) -> list[Arm]:
        """Spark stores times that had no zone as TIMESTAMP too, by the zone of the session."""
        since = f"INTERVAL '0.000001' SECOND * unix_micros(try_cast({raw} AS TIMESTAMP))"
        utc = f"TIMESTAMP_NTZ '1970-01-01' + {since}"
        is_iso, is_instant = self.is_iso(raw, is_zoned), f"typeof({raw}) = 'timestamp'"
        if is_zoned:
            return [(f"({is_instant} OR {is_iso}) AND {utc} IS NOT NULL", utc)]
        local = f"try_cast({self.as_text(raw)} AS TIMESTAMP_NTZ)"
        is_clear = f"{local} IS NOT NULL AND (NOT {is_instant} OR {local} = {utc})"
        return [(f"{is_iso}{BREAK}  AND {is_clear}", local)]

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} RLIKE {self.text(pattern)}"

    def microseconds(self, interval: str) -> str:
        seconds = f"CAST(CAST({interval} AS INTERVAL SECOND) AS DECIMAL(20, 6))"
        return f"CAST({seconds} * 1000000 AS BIGINT)"

    def item(self, numbers: Sequence[Number], position: str) -> str:
        return f"element_at(array({', '.join(map(self.number, numbers))}), {position})"

    def quotient(self, whole: str, divisor: int) -> str:
        return f"{whole} div {divisor}"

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
            return repr(_double_below(number))
        return super().number(number)

    def real(self, number: float) -> str:
        return f"{number!r}D" if math.isfinite(number) else self.number(number)

    def timestamp(self, time: datetime) -> str:
        return f"TIMESTAMP_NTZ '{time}'"


DIALECTS: dict[str, Dialect] = {
    "sqlite": SQLite(),
    "duckdb": DuckDB(),
    "postgresql": PostgreSQL(),
    "spark": Spark(),
}
