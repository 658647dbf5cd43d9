"""What a model remembers of one training column, and how it reads new values of it."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from learner.table.scalars import (
    Category,
    Number,
    as_category,
    from_microseconds,
    plain,
    time_text,
)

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
    categories: tuple[Category, ...] = field(default=(), hash=False, repr=False)  # sorted
    low: Number | None = None  # the least and greatest numbers seen, which may be infinite
    high: Number | None = None
    has_blanks: bool = False

    @property
    def name(self) -> str:
        return str(self.key)

    @property
    def is_ordered(self) -> bool:
        return self.kind not in ("boolean", "category")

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
        if family == "blank":
            return None
        if family not in self.families:
            if family == "text" and not value.strip():
                return None
            raise self.mismatch(family, value)
        if self.kind == "boolean" and value not in (0, 1):
            raise self.mismatch(family, value)
        return value if self.is_ordered else as_category(family, value)

    def mismatch(self, family: str, value: Any) -> ValueError:
        """The error for a value that the training values cannot be compared with."""
        example = time_text(family, value) if family in TIME_FAMILIES else repr(value)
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
        if self.kind in TIME_FAMILIES:
            return time_text(TIME_FAMILIES[self.kind], value)
        if not isinstance(value, str):
            return repr(value).removesuffix(".0")
        could_be_number = "number" in self.families
        return repr(value) if could_be_number or value == "missing" else quoted(value)


def quoted(text: str) -> str:
    """Text as it is if it reads as one name, and in quotes if it could be misread.

    >>> quoted("light blue"), quoted("red, dark"), quoted("")
    ('light blue', "'red, dark'", "''")
    """
    is_clear = text.isprintable() and text == text.strip() and not set(text) & set(',{}"')
    has_keyword = " or " in text or " and " in text or text.startswith("'")
    return text if text and is_clear and not has_keyword else repr(text)
