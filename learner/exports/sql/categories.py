"""Categories under the spellings that `predict` accepts, and as databases store them.

Glossary
    key    a stored value as trimmed text in lower case; a category has one for each spelling
    clash  categories that share a spelling but not the outcomes of all tests. Each keeps its exact
           text as its key, and any other spelling of them stops the query
    term   a condition, and its negation if that is as short
"""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np

from learner.exports.sql.dialect import Arm, Dialect, among, case, chained, enclose
from learner.exports.sql.reading import ISO_DATE, Reader, moment_of
from learner.table import Column, InSet, Test
from learner.table.scalars import Category, Number, plain, time_text
from learner.table.text_format import plain_form, tidy

Term = tuple[str, str | None]

SPACES = " \t\n\r\xa0"
TRUTHS = {"true": ("yes", "y", "t", "on"), "false": ("no", "n", "f", "off")}  # loaded as booleans
CLOCK = re.compile(r"(\d{4}-\d\d-\d\d)?[ t]?(?:(\d\d?)(:\d\d)(:\d\d)?(?:\.(\d+))?)?(\+00:00)?")
DURATION = re.compile(r"(?:(-?\d+) days?, )?(\d+):(\d\d):(\d\d)(?:\.(\d{6}))?")


class Categories:
    """A column that holds text categories, and its tests."""

    def __init__(self, reader: Reader, tests: Sequence[Test]) -> None:
        self.reader, self.sql, self.column = reader, reader.sql, reader.column
        sets = [test for test in tests if isinstance(test, InSet)]
        self.tells_blanks = any(test.blank for test in tests)  # from values that no test names
        self.named = dict.fromkeys(value for test in sets for value in test.categories)
        self.outcomes = {
            value: tuple(value in test.members for test in sets)
            for value in (*self.column.categories, *self.named)
        }
        groups = defaultdict(list)
        for value in self.outcomes:
            groups[_loosest(value)].append(value)
        self.groups = dict(groups)
        self.clashes = dict.fromkeys(
            value for group in groups.values() if self._differ(group) for value in group
        )

    def _differ(self, values: Sequence[Category]) -> bool:
        return len({self.outcomes[value] for value in values}) > 1

    def read(self) -> str:
        """The key of the stored value, or NULL for a blank."""
        reader, sql = self.reader, self.sql
        text = f"({reader.trimmed}{sql.COLLATION})"
        spaced = any(" " in tidy(str(value)) for value in self.named)
        key = "lower" + (f"({reader.replaced(text, [(chr(160), ' ')])})" if spaced else text)
        arms = [*self._exact(key), *self._blanks(text), *self._typed()]
        return case(arms, key)

    def number(self) -> str:
        return self.sql.any_number(self.reader.raw)

    def terms(self, key: str, members: Sequence[Category]) -> tuple[list[Term], list[Number]]:
        """The terms on a key that holds for these categories, and the numbers that they spell."""
        keys = [self._exact_key(value) for value in members if value in self.clashes]
        others = [value for value in members if value not in self.clashes]
        keys += dict.fromkeys(found for value in others for found in self._keys(value))
        return [(among(key, keys), among(key, keys, False))], _numbers(others)

    def _keys(self, value: Category) -> list[str]:
        form, text = plain_form(value), str(value)
        spellings = [text, tidy(text)]
        if not text.isascii():  # SQLite and PostgreSQL lower ASCII letters alone
            spellings += [text.lower(), text.upper(), text.title(), text.capitalize()]
            spellings += [unicodedata.normalize("NFD", spelling) for spelling in spellings]
        if isinstance(form, int):
            spellings += [str(form), *["false", "true"][form : form + 1] * (form in (0, 1))]
        own = self.groups[_loosest(value)]
        spellings += (t for t in _stored_times(text) if self.groups.get(_loosest(t), own) is own)
        keys = (s.strip(SPACES).encode(errors="replace").lower().decode() for s in spellings)
        keys = (k for key in keys for k in (key, key.replace("\xa0", " ")))
        quoted = (
            self.sql.text(k) if k.isascii() else f"lower({self.sql.text(k)}{self.sql.COLLATION})"
            for k in keys
        )
        return list(dict.fromkeys(quoted))

    def _exact_key(self, value: Category) -> str:
        return self.sql.text(f"EXACTLY {value!r}")

    def _exact(self, key: str) -> Iterator[Arm]:
        reader, sql = self.reader, self.sql
        text = reader.trimmed if self.column.text_format else reader.text
        is_text = f" AND {sql.is_type(reader.raw, 'text')}" * ("number" in self.column.families)
        for value in sorted(self.clashes, key=lambda value: not isinstance(value, str)):
            if isinstance(value, str):
                yield f"{text}{sql.COLLATION} = {sql.text(value)}{is_text}", self._exact_key(value)
            else:
                yield f"{self.number()} = {sql.number(value + 0)}", self._exact_key(value)
        if self.clashes:
            keys = dict.fromkeys(found for value in self.clashes for found in self._keys(value))
            terms = number_terms(sql, self.number(), None, _numbers(self.clashes))
            spelled = chained(" OR ", [among(key, list(keys)), *(held for held, _ in terms)])
            yield spelled, reader.stop("a category exactly as in training", sql.TEXT)

    def _blanks(self, text: str) -> Iterator[Arm]:
        reader, spelling = self.reader, self.column.text_format
        blanks = spelling.blanks if spelling else [""] * ("" not in self.groups)
        if not (self.tells_blanks or any(_loosest(blank) in self.groups for blank in blanks)):
            return
        if blanks := [blank for blank in blanks if blank not in self.outcomes]:
            yield among(text, [*map(self.sql.text, blanks)]), "NULL"
        if not self.sql.has_exact_integers and any(not isinstance(f, str) for f in self.groups):
            is_number = self.sql.is_type(reader.raw, "text", False)
            yield f"{is_number} AND {reader.word} = 'nan'", "NULL"

    def _typed(self) -> Iterator[Arm]:
        """Values whose stored type has hidden their spelling."""
        reader, sql = self.reader, self.sql
        for truth, words in TRUTHS.items() if sql.TYPES["boolean"] else ():
            found = [value for word in words for value in self.groups.get(word, ())]
            if found:
                found += self.groups.get(int(truth == "true"), ())
                key = (
                    self._exact_key(found[0])
                    if found[0] in self.clashes
                    else self._keys(found[0])[0]
                )
                if self._differ(found):
                    key = reader.stop("text, as several of its categories are booleans", sql.TEXT)
                yield f"{sql.is_type(reader.raw, 'boolean')} AND {reader.text} = '{truth}'", key
        for family in "zoned", "duration":
            times = {
                v: time[1] for v in self.named if (time := _printed_time(v)) and time[0] == family
            }
            if times:
                yield self._zoned(times) if family == "zoned" else self._durations(times)

    def _zoned(self, times: dict[Category, int]) -> Arm:
        reader, sql = self.reader, self.sql
        is_iso = sql.matches(f"substr({reader.text}, 1, 11)", ISO_DATE + "[ T]")
        is_zoned = f"{is_iso} AND {sql.has_offset(reader.text)}"
        if sql.TYPES["zoned"]:
            is_zoned += f" OR {sql.is_type(reader.raw, 'zoned')}"
        literals = {value: sql.moment(moment_of(time)) for value, time in times.items()}
        return is_zoned, self._looked_up(sql.in_utc(reader.raw), literals)

    def _durations(self, times: dict[Category, int]) -> Arm:
        reader, sql = self.reader, self.sql
        if not sql.TYPES["interval"]:
            need = "durations as the text that the model prints"
            return f"typeof({reader.raw}) IN ('integer', 'real')", reader.stop(need, sql.TEXT)
        stored = sql.microseconds(f"CAST({reader.text} AS {sql.INTERVAL})")
        literals = {value: str(time) for value, time in times.items()}
        return sql.is_type(reader.raw, "interval"), self._looked_up(stored, literals)

    def _looked_up(self, stored: str, literals: dict[Category, str]) -> str:
        arms = (
            f"WHEN {literal} THEN {self._keys(value)[0]}" for value, literal in literals.items()
        )
        return enclose(f"CASE {stored}", [*arms, "ELSE 'OTHER'"], "END")


def number_terms(
    sql: Dialect, value: str, column: Column | None, numbers: Sequence[Number]
) -> list[Term]:
    """Terms of which one holds for these numbers. A fraction is also its nearest float32."""
    same, terms = [], []
    for number in dict.fromkeys(numbers):
        form = float(plain_form(number))
        has_twins = column is not None and len(column.respellings.get(form, ())) > 1
        if has_twins or not math.isfinite(number) or number == int(number):
            same.append(sql.number(number))
        else:
            ends = (
                float(np.nextafter(np.float32(form), np.float32(to))) for to in (-np.inf, np.inf)
            )
            low, high = (sql.number(float(f"{(form + end) / 2:.15g}")) for end in ends)
            terms.append((f"{value} BETWEEN {low} AND {high}", None))
    return [(among(value, same), among(value, same, False)), *terms] if same else [*terms]


def _numbers(values: Iterable[Category]) -> list[Number]:
    """Those that a double tells apart. The longer ones are matched by their digits."""
    forms = map(plain_form, values)
    return [form + 0 for form in forms if not isinstance(form, str) and abs(form) < 2**53]


def _loosest(value: Category) -> Category:
    """A form that is shared by all categories that any database might lower alike."""
    form = plain_form(value)
    if not isinstance(form, str) or form.isascii():
        return form
    return unicodedata.normalize("NFD", form.upper().casefold()).replace("\u0307", "")


def _stored_times(text: str) -> Iterator[str]:
    """How databases and their drivers write the date or the time of day that a text spells.

    >>> sorted(set(_stored_times("8:30")))
    ['08:30:00', '08:30:00.000000']
    """
    parts = CLOCK.fullmatch(text.lower())
    if parts and not parts[6] and (parts[1] or parts[2]):
        date, hour, minute, second, fraction, _ = parts.groups("")
        clock = f"{hour:0>2}{minute or ':00'}{second or ':00'}"
        for end in f".{fraction}".rstrip("0").rstrip("."), f".{fraction:0<6}":
            yield f"{date} {clock}{end}".strip()


def _printed_time(category: Category) -> tuple[str, int] | None:
    """The family and the microseconds of the time that prints as this category, if there is one.

    >>> _printed_time("1970-01-01 00:00:01"), _printed_time("0:00:02"), _printed_time("19700101")
    (('datetime', 1000000), ('duration', 2000000), None)
    """
    with suppress(ValueError, OverflowError):
        if parts := DURATION.fullmatch(str(category)):
            days, hours, minutes, seconds, micro = map(int, parts.groups("0"))
            time = plain(timedelta(days, seconds, micro, minutes=minutes, hours=hours))
        else:
            time = plain(datetime.fromisoformat(str(category)))
        return time if time_text(*time) == category else None
    return None
