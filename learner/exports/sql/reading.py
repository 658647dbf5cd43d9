"""A stored column as the numbers or moments that tests compare, with NULL for each blank.

The column may have its proper type, or hold the text of a file. Text is read as the training file
spelled it, and text that cannot be read so stops the query.
"""

import math
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property

from learner.exports.sql.dialect import Arm, Dialect, among, case
from learner.table import Column
from learner.table.scalars import EPOCH, MICROSECOND, plain
from learner.table.text_format import CURRENCY, MONTH_NUMBERS, TextFormat

# The commonest spellings of a blank among numbers and dates; the training file's own are added.
BLANKS = ("", "?", "na", "n/a", "nan", "nat", "none", "null")
SYMBOLS = {"%": [("%", "e-2")], "(": [("(", "-"), (")", "")], "-": []}  # any other is a currency
ISO_DATE = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"


class Reader:
    """Expressions that read one column of the table."""

    def __init__(self, sql: Dialect, column: Column) -> None:
        self.sql, self.column = sql, column
        self.spelling = column.text_format or TextFormat()
        self.raw = f"source.{sql.identifier(column.name)}"  # unqualified, SQLite may see a string
        self.text = sql.as_text(self.raw)
        self.trimmed = sql.trim(self.text)
        self.word = f"lower({self.trimmed})"

    def stop(self, need: str, sql_type: str) -> str:
        message = self.sql.text(f"column {self.column.name} needs {need}, not ")
        return self.sql.stop(f"{message} || {self.text}", sql_type)

    def replaced(self, text: str, pairs: Iterable[tuple[str, str]]) -> str:
        for old, new in pairs:
            text = f"replace({text}, {self.sql.text(old)}, {self.sql.text(new)})"
        return text

    def _is_filled(self) -> str:
        words = dict.fromkeys([*BLANKS, *(blank.lower() for blank in self.spelling.blanks)])
        return among(self.word, [*map(self.sql.text, words)], False)

    def number(self) -> str:
        sql, column = self.sql, self.column
        stop = self.stop("a number", sql.DOUBLE)
        is_flag = column.is_bit or (bool(column.categories) and column.known <= {0, 1})
        typed, arms = list(self._misread_numbers()), []
        if sql.casts_booleans or not is_flag:
            typed.append(sql.stored_number(self.raw, "." not in self._group_marks))
        if is_flag and (column.kind != "integer" or not sql.casts_booleans):
            arms += [(f"{self.word} = 'true'", "1"), (f"{self.word} = 'false'", "0")]
        # A decimal mark that would be taken out as a mark between groups is a hundredfold error.
        for mark in {",", "."} & set(self._group_marks):
            after = "[0-9][^0-9]", f"[0-9][0-9][^0-9{mark}]", "[0-9][0-9][0-9][0-9]"
            patterns = f"[^0-9]0[{mark}]", *(f"[{mark}]{digits}" for digits in after)
            slips = (sql.matches(f"(' ' || {self.text} || ' ')", pattern) for pattern in patterns)
            arms.append((" OR ".join(slips), stop))
        is_infinite = any(end in (-math.inf, math.inf) for end in (column.low, column.high))
        if sql.has_exact_integers and self._digits == self.word and not is_infinite:
            parsed = stop  # the first arm has read all plain text
        else:
            parsed = sql.parsed_number(self._digits, stop)
        return sql.without_nan(case([*typed, (self._is_filled(), case(arms, parsed))]))

    @cached_property
    def _group_marks(self) -> str:
        return "".join(
            dict.fromkeys(self.spelling.thousands + "." * (self.spelling.decimal == ","))
        )

    @cached_property
    def _digits(self) -> str:
        """The text of a number without its marks and symbols."""
        symbols = self.spelling.symbols
        dropped = [*self._group_marks, *CURRENCY.findall(symbols), *" " * bool(symbols)]
        dropped += ["\xa0", "\u202f"] * (" " in dropped)
        pairs = [(mark, "") for mark in dict.fromkeys(dropped)]
        pairs += [(",", ".")] * (self.spelling.decimal == ",")
        pairs += [pair for symbol in symbols for pair in SYMBOLS.get(symbol, ())]
        digits = self.replaced(self.word, pairs)
        if "-" not in symbols:
            return digits

        def signed(name: str) -> str:
            front = f"substr({name}, 1, length({name}) - 1)"
            return case([(f"{name} = {front} || '-'", f"'-' || {front}")], name)

        return self.sql.let("signed", digits, signed)

    def _misread_numbers(self) -> Iterator[Arm]:
        """DuckDB loads a file's 900.000 as the double 900, which could as well be right."""
        is_whole = self.column.kind == "integer" and "." in self.spelling.thousands
        if self.sql.guesses_types and is_whole:
            need = "integers or text, as its file had points between thousands"
            is_double = f"typeof({self.raw}) = 'DOUBLE' AND {self.raw} IS NOT NULL"
            yield is_double, self.stop(need, self.sql.DOUBLE)

    def exact_integer(self) -> str:
        """The value if it is stored or spelled as an integer. Large ones can share one double."""
        digits = case([(self.sql.is_type(self.raw, "text"), self._digits)], self.text)
        is_whole = self.sql.matches(digits, "^[-+]?[0-9]{1,37}$")
        return case([(is_whole, f"CAST({digits} AS DECIMAL(38, 0))")])

    def duration(self) -> str:
        return self.sql.microseconds(self.raw)

    def moment(self) -> str:
        sql = self.sql

        def stop(need: str) -> str:
            return self.stop(need, "TIMESTAMP")

        arms = [*self._misread_dates()]
        arms += sql.stored_moment(self.raw, self.column.kind == "zoned", stop)
        is_iso = sql.matches(f"substr({self.trimmed}, 1, 10)", ISO_DATE)
        refusal = stop("a date as its training file had them" if self._orders else "ISO 8601 text")
        iso = is_iso, f"COALESCE({sql.parsed_moment(self.trimmed)}, {refusal})"
        other = f"COALESCE({self._spelled_moment()}, {refusal})" if self._orders else refusal
        return case([*arms, iso, (self._is_filled(), other)])

    @cached_property
    def _orders(self) -> list[str]:
        """How the training file ordered dates: y for the year, d, and m or b for a month's name."""
        codes = (
            re.findall("%([ymdb])", form.replace("%M", "").lower())
            for form in self.spelling.formats
        )
        return sorted(
            {"".join(found) for found in codes}, key=lambda o: ("b" not in o, o[0] != "y")
        )

    def _spelled_moment(self) -> str:
        sql, formats = self.sql, "".join(self.spelling.formats)
        pairs = [(mark, " ") for mark in "-/.:" if mark in formats] + [(",", "")] * ("," in formats)
        pairs += [("pm", ""), ("am", "")] * ("%p" in formats)
        words = sql.split(f"trim({self.replaced(self.word, pairs)}) || ' 0 0 0'")

        def made(name: str) -> str:
            fields = [sql.field(name, position) for position in range(6)]
            arms = [(_shape(order, fields), self._made(order, fields)) for order in self._orders]
            return case(arms)

        return sql.let("words", words, made)

    def _made(self, order: str, fields: list[str]) -> str:
        numbers = [f"CAST({field} AS INTEGER)" for field in fields]
        text, year = fields[order.index("y")], numbers[order.index("y")]
        years = [(f"length({text}) = 4", year)]
        if (first := self.spelling.first_year) is not None:
            years.append((f"length({text}) = 2", f"{first} + ({year} + {-first % 100}) % 100"))
        if "b" in order:
            names = (f"WHEN '{m}' THEN {k}" for m, k in MONTH_NUMBERS.items() if len(m) == 3)
            month = f"CASE substr({fields[order.index('b')]}, 1, 3) {' '.join(names)} END"
        else:
            month = numbers[order.index("m")]
        hour = numbers[3]
        if "%p" in "".join(self.spelling.formats):
            halves = ("am", f"{hour} % 12"), ("pm", f"{hour} % 12 + 12")
            hour = case([(self.sql.matches(self.word, half), h) for half, h in halves], hour)
        return self.sql.made_moment(
            [case(years), month, numbers[order.index("d")], hour, *numbers[4:]]
        )

    def _misread_dates(self) -> Iterator[Arm]:
        """DuckDB loads a file's 15/03/21 as 2015-03-21, and 3/24/55 as 2055-03-24."""
        sql, first, column = self.sql, self.spelling.first_year, self.column
        is_short = any("%y" in form and "%m" in form for form in self.spelling.formats)
        if (
            not (sql.guesses_types and is_short and first)
            or column.low is None
            or column.high is None
        ):
            return
        is_typed = f"typeof({self.raw}) IN ('DATE', 'TIMESTAMP')"
        if "dmy" in self._orders and column.low >= plain(datetime(2000, 1, 1))[1]:
            need = "text, as DuckDB takes the days of its file for years"
            yield f"{is_typed} AND {self.raw} IS NOT NULL", self.stop(need, "TIMESTAMP")
            return
        low, high = (sql.moment(moment_of(int(end))) for end in (column.low, column.high))
        stored = f"TRY_CAST({self.raw} AS TIMESTAMP)"
        for is_outside, shift in (f"< {first}", "+"), (f"> {first + 99}", "-"):
            moved = f"{stored} {shift} INTERVAL 100 YEAR"
            is_seen = f"{moved} BETWEEN {low} AND {high}"
            yield f"{is_typed} AND year({stored}) {is_outside} AND {is_seen}", moved


def moment_of(microseconds: int) -> datetime:
    return EPOCH + microseconds * MICROSECOND


def _shape(order: str, fields: list[str]) -> str:
    """What tells this order of a date's fields from those that are tried after it."""
    if "b" in order:
        return f"{fields[order.index('b')]} >= 'a'"
    return f"length({fields[0]}) {'= 4' if order[0] == 'y' else '<= 2'}"
