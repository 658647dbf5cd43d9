"""The yes/no tests on a column. Prediction, text and every export derive from these three."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from learner.table.cells import Cells
from learner.table.column import Column, quoted
from learner.table.scalars import Category, Number

LONG_SET = (
    6  # from this many categories on, a set is named by its complement if that is far shorter
)

Interval = tuple[Number | None, Number | None]  # low < value <= high, where None is no bound


class Test(ABC):
    """A question about one column, with an answer for every value, blanks included."""

    __test__ = False  # for pytest, which would take the name for a test suite

    column: Column
    blank: bool  # the outcome for a blank

    def holds(self, value: Any) -> bool:
        """The outcome for one value as the caller holds it."""
        known = self.column.read(value)
        return self.blank if known is None else self.holds_known(known)

    def wording(self, outcome: bool = True, blanks: bool | None = None) -> str:
        """The condition under which the test has this outcome.

        Blanks are mentioned if `blanks` says so, and by default if training saw any.
        """
        mention = self.column.has_blanks if blanks is None else blanks
        suffix = " or missing" if mention and outcome == self.blank else ""
        return self._condition(quoted(self.column.name), outcome) + suffix

    def __str__(self) -> str:
        return self.wording()

    @abstractmethod
    def holds_known(self, value: Any) -> bool:
        """The outcome for a number or category that `Column.read` gave."""

    @abstractmethod
    def outcomes(self, cells: Cells) -> np.ndarray:
        """The outcome for each row of cells that `conform` gave."""

    @abstractmethod
    def _condition(self, name: str, outcome: bool) -> str: ...


@dataclass(frozen=True)
class Threshold(Test):
    """Has the outcome `below` up to and at the first cut, and flips after each cut.

    The default method makes one cut. The paper's binary codes make several.

    >>> test = Threshold(Column("age", 0, "integer", has_blanks=True), (30,), blank=False)
    >>> test.wording(True), test.wording(False), test.holds(30), test.holds(None)
    ('age <= 30', 'age > 30 or missing', True, False)
    """

    column: Column
    cuts: tuple[Number, ...]  # finite and rising
    blank: bool = False
    below: bool = True

    @classmethod
    def equal_to(cls, column: Column, value: Number, blank: bool, outcome: bool) -> "Threshold":
        """The test that has `outcome` for one number alone."""
        return cls(column, (math.nextafter(value, -math.inf), value), blank, not outcome)

    @property
    def point(self) -> Number | None:
        """The number that `equal_to` singled out, or None for any other test."""
        is_point = len(self.cuts) == 2 and math.nextafter(self.cuts[1], -math.inf) == self.cuts[0]
        return self.cuts[1] if is_point and abs(self.cuts[1]) < 2**53 else None

    def intervals(self, outcome: bool = True) -> list[Interval]:
        """The ranges low < value <= high that have this outcome."""
        return list(pairwise((None, *self.cuts, None)))[outcome != self.below :: 2]

    def holds_known(self, value: Number) -> bool:
        return bisect_left(self.cuts, value) % 2 != self.below

    def outcomes(self, cells: Cells) -> np.ndarray:
        data = cells.data
        first, *others = (_floor_to(data.dtype, cut) for cut in self.cuts)
        # NaN fails every comparison, so the choice of comparison sends it the right way.
        result = data > first if self.blank == self.below else data <= first
        for cut in others:
            result ^= data > cut
        if self.blank:
            np.logical_not(result, out=result)
        if cells.mask is not None:
            result[cells.mask] = self.blank
        return result

    def _condition(self, name: str, outcome: bool) -> str:
        if self.point is not None:
            return f"{name} {'!=' if outcome == self.below else '='} {self.column.text(self.point)}"
        return " or ".join(interval_wording(self.column, *pair) for pair in self.intervals(outcome))


@dataclass(frozen=True)
class InSet(Test):
    """Holds for the listed categories. It fails for all others, unseen ones included.

    >>> test = InSet(Column("colour", 0, "category", ("blue", "green", "red")), ("blue", "red"))
    >>> test.wording(True), test.wording(False), test.holds("mauve")
    ('colour in {blue, red}', 'colour not in {blue, red}', False)
    """

    column: Column
    categories: tuple[Category, ...]  # in the column's order
    blank: bool = False

    @cached_property
    def members(self) -> frozenset[Category]:
        return frozenset(self.categories)

    def holds(self, value: Any) -> bool:
        known = self.column.read(value)
        if known not in self.column.known:
            self.column.warn_of_unseen([known])
        return self.blank if known is None else known in self.members

    def holds_known(self, value: Category) -> bool:
        return value in self.members

    def outcomes(self, cells: Cells) -> np.ndarray:
        members = self.members
        return np.array([*(level in members for level in cells.levels), self.blank])[cells.data]

    def _condition(self, name: str, outcome: bool) -> str:
        column, count = self.column, len(self.categories)
        if column.kind == "boolean" and count == 1:
            return name if self.categories[0] == outcome else f"not {name}"
        if column.is_ranked and self.categories == column.categories[:count]:
            return f"{name} {'<=' if outcome else '>'} {column.text(self.categories[-1])}"
        if count == 1:
            return f"{name} {'=' if outcome else '!='} {column.text(self.categories[0])}"
        listed = list(map(column.text, self.categories))
        if count >= LONG_SET and not column.is_partial and self.members <= column.known:
            others = [column.text(c) for c in column.categories if c not in self.members]
            if 2 * (len(others) + 1) <= count:
                listed, outcome = [*others, "unseen"], not outcome
        return f"{name} {'in' if outcome else 'not in'} {{{', '.join(listed)}}}"


@dataclass(frozen=True)
class IsMissing(Test):
    """Holds for blanks alone.

    >>> str(IsMissing(Column("income", 0, "float", has_blanks=True)))
    'income is missing'
    """

    column: Column
    blank = True

    def wording(self, outcome: bool = True, blanks: bool | None = None) -> str:
        return super().wording(outcome, blanks=False)

    def holds_known(self, value: Any) -> bool:
        return False

    def outcomes(self, cells: Cells) -> np.ndarray:
        blanks = cells.blanks()
        return np.zeros(len(cells), bool) if blanks is None else blanks

    def _condition(self, name: str, outcome: bool) -> str:
        return f"{name} is missing" if outcome else f"{name} is not missing"


def interval_wording(column: Column, low: Number | None, high: Number | None) -> str:
    """The condition low < column <= high, of which one bound may be None."""
    name = quoted(column.name)
    if column.is_bit and {low, high} == {None, 0}:
        return name if high is None else f"not {name}"
    if high is None:
        return f"{name} > {column.text(low)}"
    upper = f"{name} <= {column.text(high)}"
    return upper if low is None else f"{column.text(low)} < {upper}"


def _floor_to(dtype: np.dtype, cut: Number) -> Any:
    """The greatest value of `dtype` at or below `cut`: numpy would round one side or the other."""
    if dtype.kind == "O" or (dtype.char == "d" and type(cut) is float):
        return cut
    if dtype.kind != "f":
        return math.floor(cut)
    largest = float(np.finfo(dtype).max)
    nearest = dtype.type(min(max(cut, -largest), largest))
    with np.errstate(over="ignore"):
        return nearest if float(nearest) <= cut else np.nextafter(nearest, dtype.type(-np.inf))
