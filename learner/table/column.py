"""What a model remembers of one training column, and how it reads new values of it."""

import inspect
import re
import unicodedata
import warnings
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

import numpy as np

from learner.table.cells import Cells, read_cells
from learner.table.scalars import (
    Category,
    Number,
    as_category,
    duration_text,
    from_microseconds,
    plain,
    time_text,
)
from learner.table.text_format import (
    ISO,
    TextFormat,
    by_form,
    parse_date,
    plain_form,
    respelled,
    tidy,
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

# The characters of a word. An apostrophe may not open one, and "->" ends one.
WORD = r"""(?!')(?:(?!->)[^\s,{}()\[\]<>=!?:;|#"\u2264\u2265\u2260\u2192])+"""
_WORDS = re.compile(f"{WORD}(?: {WORD})*")
_VALUE = r"[\W\d]*\d[\W\d]*|[-+.\u2013\u2212]|[-+\u2212]?([\d.]+e[-+]?\d+%?|inf)|\d{4}-\d\d-\d\dT.*"
_RESERVED = re.compile(
    rf"""(^|\ )({_VALUE}|and|or|if|is|to|then|except|pinned|for\ each)(\ |$)
    | (^|\ )(not|under|over|above|below|between|from|at\ least|at\ most|than)$
    | ^(not|else|otherwise|always|missing|any\ other|add\ up|a\ blank|a\ total|every\ total)\b
    | ^(start\ from|points\ for|(other\ )?levels\ of|special\ codes|least\ rows|columns)\b
    | ^(risk\ that|class\ of|amount\ of|chance\ of|total\ mod|the\ likeliest)\b
    | ^(true|false|total|points|classes|event|cutoff|monotone|exposure|note)$""",
    re.VERBOSE | re.IGNORECASE,
)


class UnseenWarning(UserWarning):
    """A column holds a category that training did not."""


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
    text_format: TextFormat | None = None  # how its text is read, if it came as text
    is_ranked: bool = False  # whether the categories are declared levels, lowest first
    is_partial: bool = False  # whether training had values that are not kept here
    traces: bytes = field(default=b"", hash=False, repr=False)  # of those values: see `trace`
    special: tuple[Number, ...] = ()  # declared codes, rising, which stand outside its order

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
        if self.text_format is not None:
            is_numeric = self.kind == "category" and "text" not in self.families
            try:
                return self.text_format.read(text, "float" if is_numeric else self.kind)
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
        answer = {0: "no", 1: "yes"}.get(plain_form(value))  # type: ignore[arg-type]
        if (
            answer
            and self.is_partial
            and self.respellings.keys() & {"yes", "no"}
            and not self._has_numbers
        ):
            return self.respellings.get(answer, [answer])[0]  # a typed card's yes may meet True
        if family in self.families:
            return value
        is_word = isinstance(plain_form(value), str)
        if is_word and self.is_partial and not self.traces:
            return value  # a parsed model that lists 2 and 4 may well meet "more"
        if is_word or not self._has_numbers:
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
        timestamp = from_microseconds(TIME_FAMILIES[self.kind], int(number))
        if (
            self.kind == "date"
            and isinstance(timestamp, datetime)
            and timestamp.time() == timestamp.min.time()
        ):
            return timestamp.date()
        return timestamp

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
        return quoted(value)


def conform(column: Column, cells: Cells) -> Cells:
    """Cells in the form that the column's tests read. Raises where `Column.read` would."""
    if cells.family == "category":
        return _conform_categories(column, cells)
    if column.kind == "category":
        if cells.family in ("datetime", "zoned", "duration") and "text" not in column.families:
            _refuse_unless_blank(column, cells)
        return _conform_categories(column, cells.as_categories())
    if cells.family not in column.families:
        _refuse_unless_blank(column, cells)
        return _conform_categories(column, cells.as_categories())
    if cells.family == "boolean":
        cells = Cells("number", cells.data.view(np.uint8), cells.mask)
        if column.kind == "boolean":
            codes = cells.data.view(np.int8)
            codes = codes if cells.mask is None else np.where(cells.mask, np.int8(-1), codes)
            return Cells("category", codes, levels=(False, True))
    return cells if column.is_ordered else _conform_categories(column, cells.as_categories())


def _refuse_unless_blank(column: Column, cells: Cells) -> None:
    known = cells.known()
    if len(known):
        raise column.mismatch(cells.family, plain(known[0])[1])


def _conform_categories(column: Column, cells: Cells) -> Cells:
    if column.kind == "category" and column.known.issuperset(cells.levels):
        return cells
    is_used = np.zeros(len(cells.levels) + 1, bool)
    is_used[cells.data] = True
    values: list[Any] = [
        column.read(level) if used else None
        for level, used in zip((*cells.levels, None), is_used.tolist(), strict=True)
    ]
    if column.is_ordered:
        return read_cells([int(v) if type(v) is bool else v for v in values]).take(cells.data)
    column.warn_of_unseen(values)
    codes = np.array([-1 if value is None else code for code, value in enumerate(values)], np.int32)
    return Cells("category", codes[cells.data], levels=values[:-1])


def match_labels(
    given: Any, class_array: np.ndarray, what: str = "y", allow_new: bool = False
) -> np.ndarray:
    """The position of each given label among a model's classes, however it is spelled.

    A label that is none of them is refused by name. With `allow_new` it gets -1, as a class too
    rare for the training rows should, unless no label at all is known or it is of another type.

    >>> match_labels(["yes", "No ", "Yes"], np.array(["No", "Yes"])).tolist()
    [1, 0, 1]
    """
    column = np.asarray(given) if hasattr(given, "__array__") else np.fromiter(given, object)
    if column.dtype.kind == "O":
        codes: dict[Any, int] = {}
        inverse = np.array([codes.setdefault(label, len(codes)) for label in column], np.intp)
        distinct: Any = list(codes)
    else:
        distinct, inverse = np.unique(column, return_inverse=True)
    classes = [as_category(*plain(label)) for label in class_array]
    position_of, groups = {label: at for at, label in enumerate(classes)}, by_form(classes)
    labels = [as_category(*plain(label)) for label in distinct]
    if None in labels:
        raise ValueError(f"{what} has a missing label (None or NaN). Drop it or fill it in.")
    known = [label if label in position_of else respelled(label, groups, what) for label in labels]
    new = [label for label, found in zip(labels, known, strict=True) if found is None]
    sorts = {isinstance(form, str) for form in groups}
    if allow_new and len(new) < len(labels):
        new = [label for label in new if isinstance(plain_form(label), str) not in sorts]
    if new:
        raise ValueError(
            f"{what} holds {listing(new)}, but the model's classes are {listing(classes, 20)}."
        )
    return np.array([position_of.get(label, -1) for label in known], np.intp)[inverse.ravel()]


def listing(values: list[Any], limit: int = 5) -> str:
    rest = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(f"{value!r:.60}" for value in values[:limit]) + rest


def lookalikes(values: Iterable[Any]) -> list[list[str]]:
    """Groups of texts that differ only in case, outer spaces, a last period or character width.

    >>> lookalikes(["Staff", "guest", "staff.", 1])
    [['Staff', 'staff.']]
    """
    groups: dict[str, list[str]] = {}
    for value in values:
        if isinstance(value, str):
            word = unicodedata.normalize("NFKC", tidy(value)).lower()
            groups.setdefault(word.removesuffix(".") or word, []).append(value)
    return [group for group in groups.values() if len(group) > 1]


def lookalike_notes(owner: str, values: Iterable[Any]) -> list[str]:
    """A note on the first lookalikes among the categories or classes that training kept apart."""
    return [
        f"{owner} holds {listing(group)}, which are learned as different values. "
        "If they mean the same, spell them alike and fit again."
        for group in lookalikes(values)[:1]
    ]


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
    """Text as it is, or in quotes if a reader or the parser could take it for something else.

    >>> print(*map(quoted, ["light blue", "red, dark", "02139", "missing", ""]))
    light blue 'red, dark' '02139' 'missing' ''
    """
    is_plain = text.isprintable() and _WORDS.fullmatch(text) and not _RESERVED.search(text)
    return text if is_plain else repr(text)
