"""The questions that a model asks of a column. Prediction, text and exports derive from these."""

import math
import sys
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

from learner.table.cells import Cells
from learner.table.column import TIME_FAMILIES, Column, quoted
from learner.table.scalars import TIME_RANGE, Category, Number

MAX_RUNGS = 1000
SEARCHED_ROWS = 1 << 12  # so few values are placed by bisection, and more by a pass for each cut
EXACT_FLOATS = 2**53  # from here on, some whole numbers lie between neighbouring floats

Interval = tuple[Number | None, Number | None]  # low < value <= high, where None is no bound


# A place between numbers: (30, BELOW) lies just below 30, and (30, ABOVE) just above it.
# The number itself sorts between them as (30, AT).
Bound = tuple[Number, int]
BELOW, AT, ABOVE = -1, 0, 1


class Test(ABC):
    """A question about one column, with an answer for every value, blanks included."""

    __test__ = False  # for pytest, which would take the name for a test suite

    column: Column
    blank: bool  # the outcome for a blank

    def holds(self, value: Any) -> bool:
        """The outcome for one value as the caller holds it."""
        known = self.column.read(value)
        return self.blank if known is None else self.holds_known(known)

    def count_known(self, value: Any) -> int:
        """The outcome as 0 or 1 for a result of `Column.read`, which is None for a blank."""
        return int(self.blank if value is None else self.holds_known(value))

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
        return cls(column, (just_below(column, value), value), blank, not outcome)

    @property
    def point(self) -> Number | None:
        """The number that `equal_to` singled out, or None for any other test."""
        is_point = len(self.cuts) == 2 and just_below(self.column, self.cuts[1]) == self.cuts[0]
        return self.cuts[1] if is_point else None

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
        bounds = [None, *(bound_of(self.column, cut) for cut in self.cuts), None]
        spans = list(pairwise(bounds))[outcome != self.below :: 2]
        return " or ".join(interval_wording(self.column, low, high) for low, high in spans)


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
        listed = map(column.text, self.categories)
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


@dataclass(frozen=True)
class Ladder(Test):
    """Evenly spaced thresholds, called rungs, which make a slope on a card.

    Rung k, for k from 1 to `rungs`, is start + k * step, or start * (1 + step) ** k on the log
    scale. It is computed exactly from the decimals that `repr` shows, and then rounded to the
    nearest float. A value reaches the rungs that are at or below it.

    A ladder counts and has no outcome. It may stand only as the last condition of a card's line.

    >>> ladder = Ladder(Column("price", 0, "float"), 60, 5, 22)
    >>> str(ladder), ladder.count_known(74.9), ladder.count_known(999)
    ('price for each 5 above 60, up to 170', 2, 22)
    """

    column: Column
    start: Number
    step: Number  # a share, such as 0.25, on the log scale
    rungs: int
    is_log: bool = False
    blank_rungs: int = 0  # how many rungs a blank reaches

    def __post_init__(self) -> None:
        is_time = self.column.kind in TIME_FAMILIES
        if not self.column.is_ordered or (is_time and self.is_log):
            raise ValueError(f"column {self.column.key!r} cannot have this kind of slope")
        if not (1 <= self.rungs <= MAX_RUNGS and 0 <= self.blank_rungs <= self.rungs):
            raise ValueError(f"a slope has from 1 to {MAX_RUNGS:,} steps")
        if not (
            0 < self.step < math.inf and (0 if self.is_log else -math.inf) < self.start < math.inf
        ):
            raise ValueError("a slope needs a step above 0, and on the log scale a start above 0")
        try:
            first, second, last, beyond = map(self.rung, (0, 1, self.rungs, self.rungs + 1))
        except OverflowError:
            raise ValueError("a slope runs past the largest number") from None
        for number in self.start, last:
            check_number(self.column, number)
        if second - first <= 4 * math.ulp(first) or beyond - last <= 4 * math.ulp(last):
            raise ValueError("a slope's steps are too small to tell apart")

    @property
    def blank(self) -> bool:  # type: ignore[override]
        return self.blank_rungs > 0

    def rung(self, number: int) -> Number:
        """The value of a rung. Rung 0 is the start."""
        (a, b), (c, d) = _ratio(self.start), _ratio(self.step)
        if self.is_log:
            return a * (c + d) ** number / (b * d**number)
        if self.column.kind in TIME_FAMILIES:
            return (a * d + number * c * b) // (b * d)
        return (a * d + number * c * b) / (b * d)  # Python rounds a quotient of ints correctly

    @cached_property
    def values(self) -> tuple[Number, ...]:
        """The rungs, rising."""
        return tuple(map(self.rung, range(1, self.rungs + 1)))

    @cached_property
    def cuts(self) -> tuple[Number, ...]:
        """A value reaches a rung if it is above that rung's cut."""
        return tuple(just_below(self.column, value) for value in self.values)

    def threshold(self, number: int) -> Threshold:
        """The plain test that holds for the values that reach a rung, counted from 1."""
        cut = just_below(self.column, self.rung(number))
        return Threshold(self.column, (cut,), blank=number <= self.blank_rungs, below=False)

    @cached_property
    def thresholds(self) -> tuple[Threshold, ...]:
        """One plain test for each rung, which holds for the values that reach it."""
        return tuple(map(self.threshold, range(1, self.rungs + 1)))

    def count_known(self, value: Any) -> int:
        """The rungs that a result of `Column.read` reaches."""
        return self.blank_rungs if value is None else bisect_left(self.cuts, value)

    def counts(self, cells: Cells) -> np.ndarray:
        """The rungs that each row reaches, in the smallest unsigned type."""
        found = count_cuts_below(cells.contiguous().data, self.cuts, np.min_scalar_type(self.rungs))
        if (blanks := cells.blanks()) is not None:
            np.putmask(found, blanks, self.blank_rungs)
        return found

    def holds_known(self, value: Any) -> bool:
        raise TypeError("A ladder counts rungs. Use its counts or thresholds, or model.expanded().")

    def outcomes(self, cells: Cells) -> np.ndarray:
        raise TypeError("A ladder counts rungs. Use its counts or thresholds, or model.expanded().")

    def wording(self, outcome: bool = True, blanks: bool | None = None) -> str:
        return self._condition(quoted(self.column.name), outcome)

    def _condition(self, name: str, outcome: bool) -> str:
        return f"{name} {self.phrase}"

    @property
    def phrase(self) -> str:
        """The slope in words, without the column's name."""
        blank = self.column.text(self.shown(self.blank_rungs))
        return f"{self.steps_phrase}; missing as {blank}" if self.blank else self.steps_phrase

    @property
    def steps_phrase(self) -> str:
        """Words that fix every rung."""
        text = self.column.text
        if self.is_log:
            step = f"{Decimal(str(self.step)).scaleb(2).normalize():f}%"
        elif self.column.kind in TIME_FAMILIES:
            step = Column("", 0, "duration").text(self.step)
        else:
            step = text(self.step)
        return f"for each {step} above {text(self.start)}, up to {text(self.shown(self.rungs))}"

    def shown(self, count: int) -> Number:
        """A short number that reaches exactly so many rungs of an endless ladder."""
        value = self.rung(count)
        if not self.is_log:
            return value
        following, power = self.rung(count + 1), Decimal(repr(value)).adjusted()
        units = (Decimal(1).scaleb(power - digits) for digits in range(1, 16))
        rounded = (float(math.ceil(Decimal(repr(value)) / unit) * unit) for unit in units)
        return next((near for near in rounded if value <= near < following), value)


@lru_cache(maxsize=1024, typed=True)
def _ratio(number: Number) -> tuple[int, int]:
    """The numerator and denominator of the decimal that a number prints as."""
    return Decimal(str(number)).as_integer_ratio()


def on_columns(columns: Sequence[Column], test: Test) -> Test:
    """The same test on another version of its column."""
    return replace(test, column=columns[test.column.index])  # type: ignore[type-var]


def check_number(column: Column, number: Number) -> None:
    """Raise `ValueError` unless an ordered column could hold a finite number of this size."""
    low, high = -sys.float_info.max, sys.float_info.max
    if column.kind in TIME_FAMILIES:
        low, high = (-(2**63), 2**63 - 1) if column.kind == "duration" else TIME_RANGE
    if not low <= number <= high:
        raise ValueError(f"column {column.key!r} has a value that is out of range")


def just_below(column: Column, value: Number) -> Number:
    """The greatest number that a column can hold below `value`."""
    if column.kind in TIME_FAMILIES or (column.kind == "integer" and abs(value) >= EXACT_FLOATS):
        return int(value) - 1
    nearest = float(value)
    return nearest if nearest < value else math.nextafter(nearest, -math.inf)


def strict_bound(column: Column, cut: Number) -> Number | None:
    """The number v for which `value <= cut` reads better as `value < v`, if there is one."""
    if column.kind in TIME_FAMILIES:
        above = cut + 1
        if column.kind != "duration" and above > TIME_RANGE[1]:
            return None
    elif type(cut) is int or abs(cut) >= EXACT_FLOATS:
        return None
    else:
        above = math.nextafter(cut, math.inf) + 0.0
    return above if len(column.text(above)) + 2 < len(column.text(cut)) else None


def bound_of(column: Column, cut: Number) -> Bound:
    """The place of a cut, beside the number that reads best."""
    above = strict_bound(column, cut)
    return (cut, ABOVE) if above is None else (above, BELOW)


def interval_wording(column: Column, low: Bound | None, high: Bound | None) -> str:
    """The condition that a column lies between two bounds, of which one may be None."""
    name = quoted(column.name)
    if column.is_bit and {low, high} == {None, (0, ABOVE)}:
        return name if high is None else f"not {name}"
    if high is None:
        assert low is not None
        return f"{name} {'>' if low[1] == ABOVE else '>='} {column.text(low[0])}"
    if low is not None and low[0] == high[0]:
        return f"{name} = {column.text(low[0])}"
    upper = f"{name} {'<' if high[1] == BELOW else '<='} {column.text(high[0])}"
    if low is None:
        return upper
    return f"{column.text(low[0])} {'<' if low[1] == ABOVE else '<='} {upper}"


def count_cuts_below(data: np.ndarray, cuts: Sequence[Number], kind: np.dtype) -> np.ndarray:
    """For each number, how many of the cuts lie below it, in an unsigned type. NaN has none."""
    if (
        len(data) < SEARCHED_ROWS
        and data.dtype.kind != "O"
        and max(map(abs, cuts), default=0) < EXACT_FLOATS
    ):
        found = np.array(cuts, np.float64).searchsorted(data)
        return np.where(data == data, found, 0).astype(kind)
    found, above = np.zeros(len(data), kind), np.empty(len(data), bool)
    for cut in cuts:
        np.greater(data, _floor_to(data.dtype, cut), out=above)
        found += above.view(np.uint8)
    return found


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
