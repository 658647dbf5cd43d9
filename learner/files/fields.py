"""The cells of one column as a file holds them, before their meaning is settled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any, Literal, Protocol

import numpy as np

from learner.table.scalars import as_category, plain

Declared = Literal["number", "category", "date"] | None

UNCOMPUTED = "#UNCOMPUTED!"  # stands for a formula whose value a workbook does not hold


class Field(Protocol):
    @property
    def stored(self) -> Any:
        """The cells exactly as the file has them, in a numpy or Arrow array."""

    def text(self) -> "Text": ...

    def cells(self, start: int, stop: int) -> list[Any]:
        """A few rows, as levels of `Text`."""

    def take(self, rows: np.ndarray) -> "Field": ...

    def equals(self, text: str, rows: np.ndarray) -> np.ndarray:
        """Those of `rows` whose cell is `text`."""


@dataclass(frozen=True, eq=False)
class Text:
    """Each distinct cell once, so that the work of reading grows with those and not the rows."""

    levels: Sequence[Any]  # text, a number that was stored as one, or None for the format's blank
    codes: np.ndarray  # each row's position in `levels`
    declared: Declared = None  # the type that the file gives the column
    stored: Any = None

    @classmethod
    def of(cls, cells: Sequence[Any], declared: Declared = None, stored: Any = None) -> "Text":
        """From a cell for each row."""
        code_of = {level: code for code, level in enumerate(dict.fromkeys(cells))}
        codes = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
        return cls(list(code_of), codes, declared, stored)

    def text(self) -> "Text":
        return self

    def cells(self, start: int, stop: int) -> list[Any]:
        return [self.levels[code] for code in self.codes[start:stop]]

    def take(self, rows: np.ndarray) -> "Text":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        levels = [self.levels[code] for code in used.tolist()]
        stored = None if self.stored is None else self.stored.take(rows)
        return replace(self, levels=levels, codes=codes, stored=stored)

    def equals(self, text: str, rows: np.ndarray) -> np.ndarray:
        return rows[np.array([level == text for level in self.levels], bool)[self.codes[rows]]]

    def first_row(self, level: Any) -> int:
        return int(self.equals(level, np.arange(len(self.codes)))[0])


@dataclass(frozen=True, eq=False)
class Typed:
    """A column of a format that stores values and not their spelling."""

    values: np.ndarray
    original: Any = None  # the format's own array, if `values` lost some of its type

    @property
    def stored(self) -> Any:
        return self.values if self.original is None else self.original

    def text(self) -> Text:
        is_fine = self.values.dtype == "M8[ns]"  # which tolist() would turn into integers
        text = Text.of((self.values.astype("M8[us]") if is_fine else self.values).tolist())
        return replace(text, levels=list(map(as_level, text.levels)))

    def cells(self, start: int, stop: int) -> list[Any]:
        return list(map(as_level, self.values[start:stop].tolist()))

    def take(self, rows: np.ndarray) -> "Typed":
        return Typed(self.values[rows], None if self.original is None else self.original.take(rows))

    def equals(self, text: str, rows: np.ndarray) -> np.ndarray:
        return self.text().equals(text, rows)


def as_level(value: Any) -> Any:
    """A stored value as a level of `Text`. A moment is spelled as `learner.fit` would."""
    if type(value) in (int, float) and value == value:
        return as_category("number", value)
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
