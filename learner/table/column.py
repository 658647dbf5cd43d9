"""What a model remembers of one training column, and how it reads new values of it."""

import inspect
import warnings
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

import numpy as np

from learner.table.matching import UnseenWarning, by_form, listing, plain_form, respelled
from learner.table.scalars import (
    Category,
    Number,
    as_category,
    duration_text,
    from_microseconds,
    plain,
    time_text,
)
from learner.table.spelling import ISO, Spelling, parse_date

Kind = Literal["float", "integer", "date", "datetime", "zoned", "duration", "boolean", "category"]

TIME_FAMILIES = {
    "date": "datetime",
    "datetime": "datetime",
    "zoned": "zoned",
    "duration": "duration",
}
FAMILY_WORDS = {
    "number": "numbers",
    "boolean": "booleans",
    "text": "text",
    "datetime": "dates or times with no time zone",
    "zoned": "times with a time zone",
    "duration": "durations",
}


@dataclass(frozen=True)
class Column:
    """A training column. Ordered kinds have a range; the other two have categories.

    >>> age = Column("age", 0, "integer", low=17, high=90)
    >>> age.read(30.5), age.read(float("nan"))
    (30.5, None)
    """

    key: str | int  # the caller's name for it
    index: int  # its position in the training table
    kind: Kind
    categories: tuple[Category, ...] = field(default=(), hash=False, repr=False)  # in order
    low: Number | None = None  # the range of the numbers seen, which may be infinite
    high: Number | None = None
    has_blanks: bool = False
    spelling: Spelling | None = None  # how its text is read, if it came as text
    is_ranked: bool = False  # whether the categories are declared levels, lowest first
    is_partial: bool = False  # whether training had values that are not kept here
    traces: bytes = field(default=b"", hash=False, repr=False)  # of those values: see `trace`

    @property
    def name(self) -> str:
        return str(self.key)

    @property
    def is_ordered(self) -> bool:
        return self.kind not in ("boolean", "category")

    @property
    def is_bit(self) -> bool:
        """Whether training held only the numbers 0 and 1."""
        return (self.kind, self.low, self.high) == ("integer", 0, 1)

    @property
    def is_yes_no(self) -> bool:
        """Whether training held at most two values, as bits, booleans or words, and no blank."""
        is_small = self.kind == "integer" and {self.low, self.high} <= {0, 1}
        return (is_small or 0 < len(self.categories) <= 2) and not self.has_blanks

    @cached_property
    def known(self) -> frozenset[Category]:
        return frozenset(self.categories)

    @cached_property
    def respellings(self) -> dict[Category, list[Category]]:
        """The categories of each plain form."""
        return by_form(self.categories)

    @cached_property
    def families(self) -> tuple[str, ...]:
        """The families of value that can be compared with the training values."""
        if self.kind in TIME_FAMILIES:
            return (TIME_FAMILIES[self.kind],)
        if self.kind != "category":
            return ("boolean", "number") if self.kind == "boolean" else ("number", "boolean")
        is_text = {isinstance(category, str) for category in self.categories}
        text = ("text", "datetime", "zoned", "duration") if is_text != {False} else ()
        return text + (("number", "boolean") if is_text != {True} else ())

    def read(self, value: Any) -> Any:
        """A caller's value as the number or category that tests compare, or None for a blank."""
        try:
            family, value = plain(value)
        except TypeError as error:
            raise TypeError(f"Cannot read column {self.key!r}: {error}.") from None
        if family == "text":
            if value in self.known:
                return value
            family, value = plain(self._parse(value))
        if family == "blank":
            return None
        if self.kind == "category":
            return self._match(family, as_category(family, value))
        if family not in self.families or (self.kind == "boolean" and value not in (0, 1)):
            raise self.mismatch(family, value)
        return value if self.is_ordered else as_category(family, value)

    def _parse(self, text: str) -> Any:
        """What text means in this column: a typed value, None, or else text still."""
        if self.spelling is not None:
            is_numeric = self.kind == "category" and "text" not in self.families
            try:
                return self.spelling.read(text, "float" if is_numeric else self.kind)
            except ValueError as error:
                raise ValueError(f"Cannot read column {self.key!r}: {error}.") from None
        if not (word := text.strip()):
            return text if "" in self.respellings else None
        is_time = self.kind in TIME_FAMILIES and ISO.match(word)
        return (is_time and parse_date(word, "ymd")) or text

    def _match(self, family: str, value: Category) -> Category:
        """The category that a value spells, or else the value as an unseen one."""
        if value in self.known:
            return value
        found = respelled(value, self.respellings, f"Column {self.key!r}")
        if found is not None:
            return found
        if family in self.families:
            return value
        if isinstance(plain_form(value), str) or not self._has_numbers:
            raise self.mismatch(family, value)
        return plain_form(value) if isinstance(value, str) else repr(value)

    @cached_property
    def _has_numbers(self) -> bool:
        return not all(isinstance(form, str) for form in self.respellings)

    def is_unseen(self, category: Category) -> bool:
        """Whether it is certain that training did not hold this result of `read`."""
        if category in self.known or not self.traces:
            return not (category in self.known or self.is_partial)
        byte, bit = divmod(trace(category, 8 * len(self.traces)), 8)
        return not self.traces[byte] >> bit & 1

    def warn_of_unseen(self, values: Iterable[Any]) -> None:
        """Warn if any of these results of `read` is a category that training did not hold."""
        if self.kind != "category":
            return
        if unseen := [value for value in values if value is not None and self.is_unseen(value)]:
            fate = "counts as above all levels" if self.is_ranked else "is in no listed set"
            message = f"Column {self.key!r} holds {listing(unseen)}, which training did not."
            message += f" Such a value {fate}."
            warnings.warn(message, UnseenWarning, stacklevel=_callers_level())

    def mismatch(self, family: str, value: Any) -> ValueError:
        """The error for a value that the training values cannot be compared with."""
        is_time = family in TIME_FAMILIES and not isinstance(value, str)
        example = time_text(family, value) if is_time else repr(value)
        return ValueError(
            f"Column {self.key!r} held {FAMILY_WORDS[self.families[0]]} in training, but now "
            f"holds {FAMILY_WORDS[family]} such as {example}. Convert it to its training type."
        )

    def value(self, number: Number) -> Any:
        """A number of this column as a caller would write it: the inverse of `read`."""
        if self.kind not in TIME_FAMILIES:
            return number
        moment = from_microseconds(TIME_FAMILIES[self.kind], int(number))
        if (
            self.kind == "date"
            and isinstance(moment, datetime)
            and moment.time() == moment.min.time()
        ):
            return moment.date()
        return moment

    def text(self, value: Any) -> str:
        """A number or category of this column in words that no other value shares."""
        if self.kind == "duration":
            return duration_text(value)
        if self.kind in TIME_FAMILIES:
            return time_text(TIME_FAMILIES[self.kind], value)
        if isinstance(value, float) and 1e-9 <= abs(value) < 1e16:
            return np.format_float_positional(value, trim="-")
        if not isinstance(value, str):
            return repr(value).removesuffix(".0")
        could_be_number = "number" in self.families
        return repr(value) if could_be_number or value in ("missing", "unseen") else quoted(value)


def trace(category: Category, bit_count: int) -> int:
    """The bit that a category sets in `Column.traces`, under any spelling. Many others share it."""
    return zlib.crc32(ascii(plain_form(category)).encode()) % bit_count


def _callers_level() -> int:
    """The level of the stack at which a warning names the user's own line."""
    level, frame = 0, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("learner."):
        level, frame = level + 1, frame.f_back
    return level


def quoted(text: str) -> str:
    """Text as it is if it reads as one name, and in quotes if it could be misread.

    >>> quoted("light blue"), quoted("red, dark"), quoted("")
    ('light blue', "'red, dark'", "''")
    """
    is_clear = text.isprintable() and text == text.strip() and not set(text) & set(',{}"')
    has_keyword = " or " in text or " and " in text or text.startswith(("'", "not "))
    return text if text and is_clear and not has_keyword else repr(text)
