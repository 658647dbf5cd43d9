"""The cells of one column as a file holds them, before their meaning is settled."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal, Protocol

import numpy as np

from learner.table.scalars import as_category, plain

Declared = Literal["number", "category", "date"] | None


class Field(Protocol):
    def typed(self, decimal: str | None) -> np.ndarray | None:
        """The values, if they can be had at once. `decimal` is the file's mark, if it is known."""

    def text(self) -> "Text":
        """The cells as text."""

    def take(self, rows: np.ndarray) -> "Field":
        """Only these rows."""

    def equals(self, text: str, rows: np.ndarray) -> np.ndarray:
        """Those of `rows` whose cell is `text`."""


@dataclass(frozen=True, eq=False)
class Text:
    """Each distinct cell once, so that the work of reading grows with those and not the rows."""

    levels: Sequence[str | None]  # None is the format's own mark for a blank
    codes: np.ndarray  # each row's position in `levels`
    declared: Declared = None  # the type that the file gives the column

    @classmethod
    def of(cls, cells: Sequence[Any]) -> "Text":
        """From a cell for each row."""
        levels = list(dict.fromkeys(cells))
        code_of = dict(zip(levels, range(len(levels)), strict=True))
        return cls(levels, np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells)))

    def map(self, read: Callable[[Any], str | None], declared: Declared = None) -> "Text":
        return Text(list(map(read, self.levels)), self.codes, declared)

    def tidied(self) -> "Text":
        joined = "".join(self.levels)  # type: ignore[arg-type]
        is_tidy = joined.isascii() and joined.isprintable() and " " not in joined
        return self if is_tidy else self.map(tidy)

    def typed(self, decimal: str | None) -> None:
        return None

    def text(self) -> "Text":
        return self

    def take(self, rows: np.ndarray) -> "Text":
        return Text(self.levels, self.codes[rows], self.declared).compact()

    def compact(self) -> "Text":
        """Without the levels that no row has."""
        is_used = np.bincount(self.codes, minlength=len(self.levels)) > 0
        levels = [self.levels[code] for code in np.flatnonzero(is_used).tolist()]
        is_renumbered = not is_used[: len(levels)].all()
        codes = (np.cumsum(is_used) - 1).take(self.codes) if is_renumbered else self.codes
        return Text(levels, codes, self.declared)

    def equals(self, text: str, rows: np.ndarray) -> np.ndarray:
        if not len(rows) or text not in self.levels:
            return rows[:0]
        return rows[np.array([level == text for level in self.levels])[self.codes[rows]]]

    def cells(self) -> np.ndarray:
        return np.array(self.levels, dtype=object)[self.codes]

    def first_row(self, level: str) -> int:
        return int(self.equals(level, np.arange(len(self.codes)))[0])


@dataclass(frozen=True, eq=False)
class Typed:
    """A column of a format that stores values and not their spelling."""

    values: np.ndarray

    def typed(self, decimal: str | None) -> np.ndarray:
        return self.values

    def text(self) -> Text:
        is_fine = self.values.dtype == "M8[ns]"  # which tolist() would turn into integers
        values = self.values.astype("M8[us]") if is_fine else self.values
        return Text.of(values.tolist()).map(_category_text)

    def take(self, rows: np.ndarray) -> "Typed":
        return Typed(self.values[rows])

    def equals(self, text: str, rows: np.ndarray) -> np.ndarray:
        return self.text().equals(text, rows)


def _category_text(value: Any) -> str:
    """A moment is spelled as `learner.fit` would, so that a model also knows it in a frame."""
    return spell(as_category(*plain(value)) if isinstance(value, date | timedelta) else value)


def spell(value: Any) -> str:
    """A value as a CSV file would hold it.

    >>> [spell(value) for value in (3.0, 0.1, True, None, float("nan"))]
    ['3', '0.1', 'true', '', '']
    """
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def tidy(cell: str) -> str:
    """Text without the differences that nobody sees: outer spaces, and how accents are stored.

    >>> tidy(" New\\u00a0York ")
    'New York'
    """
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\u202f", " ")
        cell = cell.replace("\u200b", "").replace("\ufeff", "")
    return cell.strip().strip("\0")
