"""The first step of a query, which reads the tested columns, and the tests on what it gives.

The query is no parser. It takes a column of its proper type, or text that the database's own cast
reads as `predict` does. Any other value stops it. Each blank becomes NULL.
"""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from fractions import Fraction

import numpy as np

from learner.exports.program import bounds
from learner.exports.sql.dialect import (
    BREAK,
    Arm,
    Dialect,
    among,
    any_of,
    case,
    chained,
    enclose,
)
from learner.table import Column, InSet, IsMissing, Test, Threshold
from learner.table.column import TIME_FAMILIES
from learner.table.scalars import (
    EPOCH,
    MICROSECOND,
    Category,
    Number,
    plain,
    round_digits,
    time_text,
)
from learner.table.tests import EXACT_FLOATS, Ladder
from learner.table.text_format import TextFormat, by_form, plain_form, tidy

BITS = {"true": 1, "false": 0}
BOOLEANS = {"1": ("true", "yes", "1", "1.0"), "0": ("false", "no", "0", "0.0"), "NULL": ("nan",)}
TRUTHS = {"true": ("yes", "y", "t", "on"), "false": ("no", "n", "f", "off")}  # loaded as booleans
LIKE_A_TIME = re.compile(r"\d:\d\d|\d[-/.]\d+[-/.]\d")


def input_of(sql: Dialect, column: Column, tests: Sequence[Test]) -> "Input":
    """The way to read a column for these tests."""
    if column.kind in TIME_FAMILIES:
        return _Times(sql, column, tests, TIME_FAMILIES[column.kind])
    if "text" not in column.families:
        return Input(sql, column, tests)
    families = {_printed_time(category)[0] for category in column.categories}
    if families in ({"datetime"}, {"zoned"}):
        return _Times(sql, column, tests, families.pop())
    return _Words(sql, column, tests)


class Input:
    """A column of numbers or booleans. Its subclasses read times and text."""

    def __init__(self, sql: Dialect, column: Column, tests: Sequence[Test]) -> None:
        self.sql, self.column, self.tests = sql, column, tests
        self.name = sql.identifier(column.name)
        self.raw = f"t.{self.name}"  # unqualified, SQLite may take it for a string
        self.value = f"input.{self.name}"
        self.text = sql.exact_text(self.raw)
        self.format = column.text_format or TextFormat()
        self.named = list(
            dict.fromkeys(c for test in tests if isinstance(test, InSet) for c in test.categories)
        )

    def read(self) -> str:
        """The expression that gives `value`."""
        sql, column = self.sql, self.column
        if column.kind == "boolean":
            words = f"lower({sql.as_text(self.raw)})"
            arms = [(among(words, self._texts(texts)), value) for value, texts in BOOLEANS.items()]
            return self._checked(arms, "a boolean", "INTEGER")
        is_number, number = sql.as_number(self.raw)
        if self.format.decimal == "," or self.format.thousands or self.format.symbols:
            need = "a numeric type, as its training file did not hold plain numbers"
            arms = [(sql.has_type(self.raw, "number"), number), (self._is_blank(["NaN"]), "NULL")]
            return self._checked(arms, need, sql.DOUBLE)
        if self._has_wide_integers() and not sql.has_exact_integers:
            is_exact = sql.matches(self.text, "^-?[0-9]{1,20}([.][0-9]{1,18})?$")
            exact = is_exact, f"CAST({self.text} AS DECIMAL(38, 18))"
            return self._checked([exact], "a number with all its digits", "NUMERIC")
        if is_number is not None:
            return self._checked([(is_number, number)], "a number", sql.DOUBLE)
        arms = [(self._is_blank(self.format.blanks), "NULL")] if self.format.blanks else []
        if column.is_bit and not sql.casts_booleans:
            text = sql.as_text(self.raw)
            arms += [(f"{text} = '{word}'", str(bit)) for word, bit in BITS.items()]
        return case(arms, number)

    def _has_wide_integers(self) -> bool:
        cuts = (cut for test in self.tests if isinstance(test, Threshold) for cut in test.cuts)
        return any(type(n) is int and EXACT_FLOATS <= abs(n) < 1e20 for n in (*cuts, *self.named))

    def _checked(self, arms: Sequence[Arm], need: str, sql_type: str) -> str:
        """The value of the first arm that holds. If none does, all but a blank stops the query."""
        is_filled = self._is_blank(["", *self.format.blanks], outcome=False)
        return case([*arms, (is_filled, self.stop(need, sql_type))], arms_on_a_line=2)

    def _is_blank(self, blanks: Sequence[str], outcome: bool = True) -> str:
        return among(self.sql.as_text(self.raw), self._texts(blanks), outcome)

    def stop(self, need: str, sql_type: str) -> str:
        message = self.sql.text(f"column {self.column.name} needs {need}, not ")
        return self.sql.stop(f"{message} || {self.sql.as_text(self.raw)}", sql_type)

    def _texts(self, texts: Iterable[str]) -> list[str]:
        return [self.sql.text(text) for text in dict.fromkeys(texts)]

    def literal(self, number: Number) -> str:
        return self.sql.number(number)

    def condition(self, questions: Sequence[tuple[Test, bool]]) -> list[str]:
        """Conditions of which one is true just for the values that give all these outcomes.

        None has a NOT around a comparison, which would be NULL for a blank.
        """
        has_blank = all(side == test.blank for test, side in questions)
        blank = [f"{self.value} IS NULL"] if has_blank else []
        if any(side and isinstance(test, IsMissing) for test, side in questions):
            return blank or ["1 = 0"]
        parts = [self._known(*asked) for asked in questions if not isinstance(asked[0], IsMissing)]
        if len(parts) > 1:
            return [chained(" AND ", [any_of(options) for options in parts]), *blank]
        return [*parts[0], *blank] if parts else [f"{self.value} IS NOT NULL"]

    def _known(self, test: Test, outcome: bool) -> list[str]:
        if isinstance(test, InSet):
            return self._among(test.categories, outcome)
        assert isinstance(test, Threshold)
        if test.point is not None:
            return [among(self.value, [self.literal(test.point)], outcome != test.below)]
        return [
            " AND ".join(f"{self.value} {sign} {self.literal(cut)}" for sign, cut in interval)
            for interval in bounds(test, outcome)
        ]

    def rungs(self, ladder: Ladder) -> str:
        """How many rungs of a ladder the value reaches, in a way that is exact at each."""
        value, arms = self.value, []
        if ladder.blank_rungs:
            arms.append((f"{value} IS NULL", str(ladder.blank_rungs)))
        first, last = (self.literal(ladder.rung(at)) for at in (1, ladder.rungs))
        if self._is_listed(ladder) and (count := self.sql.count_reached(value, ladder.values)):
            arms.append((f"{value} IS NOT NULL", count))
        else:
            arms.append((f"{value} >= {last}", str(ladder.rungs)))
            if ladder.rungs > 1:
                arms.append((f"{value} >= {first}", self._rungs_between(ladder)))
        remark = ladder.phrase.replace("%", " percent")  # drivers take % for a placeholder
        lines = [f"WHEN {condition} THEN {count}" for condition, count in arms]
        return enclose(f"CASE -- {remark}", [*lines, "ELSE 0"], "END")

    def _is_listed(self, ladder: Ladder) -> bool:
        """Whether arithmetic in doubles cannot give the rungs exactly."""
        start, step, scale = _decimals(ladder)
        return ladder.is_log or scale * (abs(start) + step * ladder.rungs + 1) >= EXACT_FLOATS

    def _rungs_between(self, ladder: Ladder) -> str:
        """Where division could round, the value is compared with the rung nearest to it."""
        sql, value = self.sql, self.value
        start, step, scale = _decimals(ladder)
        if scale == 1 and not self._is_listed(ladder):
            whole = value if start >= 0 else f"floor({value})"  # or adding to it could round
            return f"CAST(floor({_less(whole, str(start))} / {step}) AS INTEGER)"
        low, width = self.literal(ladder.start), sql.real(float(step))
        if ladder.is_log:
            place = f"ln({value} / {low}) / ln(1 + {width})"
        else:
            place = f"{_less(value, low)} / {width}"
        nearest = f"CAST(round({place}) AS INTEGER)"
        if self._is_listed(ladder):
            rung = sql.item(ladder.values, nearest)
        else:
            rung = f"({start * scale} + {sql.real(float(step * scale))} * {nearest}) / {scale}"
        return f"{nearest}{BREAK}  - CAST({value} < {rung} AS INTEGER)"

    def _among(self, members: Sequence[Category], outcome: bool) -> list[str]:
        """As in `predict`, a fraction also matches the numbers that are the same in float32."""
        exact, conditions = [], []
        for member in members:
            form = plain_form(member)
            if isinstance(form, float) and len(self.column.respellings.get(form, ())) < 2:
                low, high = map(self.literal, _float32_interval(form))
                conditions.append(
                    f"{self.value} {'' if outcome else 'NOT '}BETWEEN {low} AND {high}"
                )
            else:
                assert not isinstance(member, str)
                exact.append(self.literal(member + 0))
        conditions += [among(self.value, exact, outcome)] if exact else []
        return conditions if outcome else [" AND ".join(conditions)]


def _decimals(ladder: Ladder) -> tuple[Fraction, Fraction, int]:
    """The start and the step as they are printed, and the least factor that makes both whole."""
    start, step = Fraction(str(ladder.start)), Fraction(str(ladder.step))
    return start, step, math.lcm(start.denominator, step.denominator)


def _less(value: str, number: str) -> str:
    if number == "0":
        return value
    return f"({value} + {number[1:]})" if number.startswith("-") else f"({value} - {number})"


def _float32_interval(number: float) -> tuple[float, float]:
    if math.isinf(number):
        return number, number
    below, above = np.nextafter(
        np.float32(number), np.array([-np.inf, np.inf], np.float32)
    ).tolist()
    return round_digits((number + below) / 2, 15), round_digits((number + above) / 2, 15)


class _Times(Input):
    """A column of dates, times or durations, which the model may treat as categories."""

    def __init__(self, sql: Dialect, column: Column, tests: Sequence[Test], family: str) -> None:
        super().__init__(sql, column, tests)
        self.family = family

    def read(self) -> str:
        if self.family == "duration":
            return self.sql.microseconds(self.raw)
        is_zoned = self.family == "zoned"
        need = "a time with a zone" if is_zoned else self.sql.LOCAL_TIME
        arms = self.sql.as_timestamp(self.raw, is_zoned)
        return self._checked(arms, f"{need}, in its own type or as ISO 8601 text", "TIMESTAMP")

    def literal(self, number: Number) -> str:
        if self.family == "duration":
            return str(math.floor(number))
        return self.sql.timestamp(EPOCH + math.floor(number) * MICROSECOND)

    def _is_listed(self, ladder: Ladder) -> bool:
        return False

    def _rungs_between(self, ladder: Ladder) -> str:
        start, step = round(ladder.start), round(ladder.step)
        if self.family == "duration":
            since = _less(self.value, str(start))
        else:
            since = self.sql.microseconds_since(self.value, EPOCH + start * MICROSECOND)
        return f"CAST({self.sql.quotient(since, step)} AS INTEGER)"

    def _among(self, members: Sequence[Category], outcome: bool) -> list[str]:
        return [among(self.value, [self.literal(_printed_time(m)[1]) for m in members], outcome)]


def _printed_time(category: Category) -> tuple[str, int]:
    """The family and the microseconds of the time that prints as this category, if there is one.

    >>> _printed_time("1970-01-01 00:00:01"), _printed_time("19700101")
    (('datetime', 1000000), ('text', 0))
    """
    with suppress(ValueError, OverflowError):
        time = plain(datetime.fromisoformat(str(category)))
        if time_text(*time) == category:
            return time
    return "text", 0


class _Words(Input):
    """A column of text categories. Its value is a key: the trimmed text in lower case.

    Categories that would share a key, but which the tests tell apart, keep their exact text.
    """

    def __init__(self, sql: Dialect, column: Column, tests: Sequence[Test]) -> None:
        super().__init__(sql, column, tests)
        self.categories = list(dict.fromkeys([*column.categories, *self.named]))
        self.alike: dict[str, list[Category]] = defaultdict(list)
        for category in self.categories:
            self.alike[_fold_case(category)].append(category)
        self.clashes = [c for group in self.alike.values() if self._differ(group) for c in group]
        self.has_only_words = {type(plain_form(c)) for c in self.categories} == {str}
        text = self.text
        if any(" " in tidy(str(category)) for category in self.named):
            text = f"replace({text}, {sql.text(chr(160))}, ' ')"
        self.trimmed = sql.TRIM.replace("{}", text)
        self.lowered = f"lower({self.trimmed})"

    def _differ(self, group: Sequence[Category]) -> bool:
        sets = [test.members for test in self.tests if isinstance(test, InSet)]
        return len({tuple(category in members for members in sets) for category in group}) > 1

    def _key(self, category: Category) -> str:
        is_exact = category in self.clashes
        return self.sql.text(f"EXACTLY {category!r}" if is_exact else tidy(str(category)).lower())

    def _among(self, members: Sequence[Category], outcome: bool) -> list[str]:
        return [among(self.value, list(dict.fromkeys(map(self._key, members))), outcome)]

    def read(self) -> str:
        arms = [*self._spellings(), *self._blanks(), *self._booleans()]
        doubts = list(self._doubts())
        is_plain = self.has_only_words and len(doubts) == 1
        stop = self.stop("text" if is_plain else "text spelled as in training", "text")
        return case([*arms, *((doubt, stop) for doubt in doubts)], self.lowered)

    def _spellings(self) -> Iterator[Arm]:
        """The categories whose key the database's own `lower` and `trim` might not give."""
        sql, texts = self.sql, [str(category) for category in self.categories]
        for category in dict.fromkeys([*self.clashes, *self.named]):
            text, key = str(category), self._key(category)
            if category in self.clashes:
                stored = self.trimmed if self.column.text_format else self.text
                if texts.count(text) == 1:
                    yield f"{stored} = {sql.text(text)}", key
                continue
            if not text.isprintable():
                yield f"{self.text} = {sql.text(text)}", key
            forms = dict.fromkeys([tidy(text), unicodedata.normalize("NFD", tidy(text))])
            if len(forms) > 1 or any(c.lower() != c.upper() for c in text if not c.isascii()):
                yield " OR ".join(sql.equals_in_any_case(self.trimmed, f) for f in forms), key

    def _blanks(self) -> Iterator[Arm]:
        """The arms that turn blanks into NULL, if some test tells them from an unnamed value."""
        blanks: Sequence[str] = self.format.blanks
        if not self.column.text_format and "" not in self.alike:
            blanks = [""]
        blanks = [blank for blank in blanks if blank not in self.categories]
        is_like_a_category = any(_fold_case(blank) in self.alike for blank in blanks)
        is_told = any(test.blank for test in self.tests)
        if blanks and (is_told or is_like_a_category):
            yield among(self.trimmed, self._texts(blanks)), "NULL"
        if is_told and not self.has_only_words:
            yield f"{self.sql.has_type(self.raw, 'number')} AND {self.lowered} = 'nan'", "NULL"

    def _booleans(self) -> Iterator[Arm]:
        """Databases load a file's yes and no as booleans."""
        if "boolean" not in self.sql.TYPE_CHECKS:
            return
        keys, text = [], self.sql.as_text(self.raw)
        for truth, words in TRUTHS.items():
            found = [category for word in words for category in self.alike.get(word, ())]
            found += self.alike.get(truth, ()) if found else ()
            if found:
                stop = self.stop("text, as several categories would be this boolean", "text")
                key = stop if self._differ(found) else self._key(found[0])
                keys.append(f"WHEN '{truth}' THEN {key}")
        if keys:
            yield (
                self.sql.has_type(self.raw, "boolean"),
                f"CASE {text} {' '.join(keys)} ELSE {text} END",
            )

    def _doubts(self) -> Iterator[str]:
        """When a value may be a category under a spelling, or in a type, that hides it."""
        sql, told = self.sql, [*self.clashes, *self.named]
        if self.clashes:
            texts = (form for c in self.clashes for form in (tidy(str(c)), tidy(str(c)).upper()))
            yield among(self.lowered, [f"lower({sql.exact_text(t)})" for t in self._texts(texts)])
        groups = by_form(self.categories)
        numbers = {form: groups[form] for form in map(plain_form, told) if type(form) is not str}
        if self.has_only_words or any(map(self._differ, numbers.values())):
            yield sql.has_type(self.raw, "number")
        if numbers:
            spelled = [category for group in numbers.values() for category in group]
            values = sorted({*map(_number_of, spelled)})
            is_equal = among(sql.number_or_null(self.lowered), [*map(sql.number, values)])
            if words := [word for word, bit in BITS.items() if bit in numbers]:
                is_equal = f"({is_equal} OR {among(self.lowered, self._texts(words))})"
            yield f"{self._is_none_of(spelled)} AND {is_equal}"
        if any(LIKE_A_TIME.search(str(category)) for category in told):
            is_typed = f"NOT {sql.has_type(self.raw, 'text')} OR {self.text} LIKE '%:__.000000'"
            yield f"({is_typed}) AND {self._is_none_of(self.categories)}"

    def _is_none_of(self, categories: Sequence[Category]) -> str:
        keys = self._texts(tidy(str(category)).lower() for category in categories)
        return among(self.lowered, keys, outcome=False)


def _number_of(category: Category) -> float:
    """The number that a category spells, without the rounding of `plain_form`."""
    form = plain_form(category)
    return float(tidy(str(category)) if isinstance(form, float) else form)


def _fold_case(category: Category) -> str:
    """A form that is shared by all categories that any database might lower alike."""
    folded = tidy(str(category)).upper().casefold()
    return unicodedata.normalize("NFD", folded).replace("\u0307", "")
