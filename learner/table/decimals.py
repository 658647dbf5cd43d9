"""Where in a gap between two training values a threshold stands."""

import math
import sys
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from learner.settings import settings
from learner.table.cells import Cells
from learner.table.column import Kind
from learner.table.scalars import DAY, TIME_UNITS, Number
from learner.table.tests import Test, Threshold, just_below

TIME_STEPS = (*TIME_UNITS.values(), 1000)  # round numbers of microseconds, falling
LARGEST = sys.float_info.max


def short_cut(kind: Kind, low: Number, high: Number, at_least: bool = False) -> Number:
    """The shortest cut in the middle half of a gap, for the test `x <= cut`: low <= cut < high.

    With `at_least` it is for the test `x >= cut`, so that low < cut <= high.

    >>> short_cut("float", 2.41, 2.87), short_cut("integer", 30, 31), short_cut("integer", 80, 125)
    (2.6, 30, 100)
    >>> short_cut("integer", 30, 31, at_least=True)
    31
    """
    if at_least:
        return 0 - short_cut(kind, -high, -low)
    if kind == "date":
        return (low + high - DAY) // (2 * DAY) * DAY
    if kind != "float":
        return _short_whole(int(low), int(high), is_time=kind != "integer")
    if low == -math.inf or high == math.inf:
        return _beside_infinity(low, high)
    return _short_float(low, high)


def _short_whole(low: int, high: int, is_time: bool) -> int:
    """A cut between two whole values is named by the one below it, so `high` - 1 is the last."""
    middle, slack = Fraction(low + high - 1, 2), Fraction(high - low, 4)
    for step in TIME_STEPS if is_time else _powers_of_ten(high - low):
        cut = math.ceil(middle / step - Fraction(1, 2)) * step
        if step > 1 and abs(cut - middle) <= slack and low <= cut < high:
            return int(cut)
    return math.floor(middle)


def _powers_of_ten(gap: int | Fraction) -> Iterator[Fraction]:
    """Falling powers of ten, from one above `gap`."""
    exponent = math.floor(math.log10(gap.numerator) - math.log10(gap.denominator)) + 1
    return (Fraction(10) ** power for power in range(exponent, exponent - 4, -1))


def _short_float(low: Number, high: Number) -> Number:
    gap = Fraction(high) - Fraction(low)
    middle, cuts = Fraction(low) + gap / 2, []
    for step in _powers_of_ten(gap):
        exact = round(middle / step) * step
        if abs(exact - middle) <= gap / 4 and abs(exact) <= LARGEST and low <= float(exact) < high:
            if _holds_in_float32(low, float(exact), high):
                return float(exact)
            cuts.append(float(exact))
    return next((cut for cut in cuts if cut < _as_float32(high)), low + 0)  # never -0.0


def _holds_in_float32(low: Number, cut: Number, high: Number) -> bool:
    """Whether the cut still parts the two values once they are stored as float32."""
    return _as_float32(low) <= cut < _as_float32(high)


def _as_float32(value: Number) -> Number:
    return float(np.float32(value)) if abs(value) < 3e38 else value


def _beside_infinity(low: Number, high: Number) -> Number:
    if high != math.inf:
        return min(float(math.ceil(high) - 1), max(math.nextafter(high, low), -LARGEST))
    return 0.0 if low == -math.inf else max(low, float(math.ceil(low)))


def avoid_huge_gap(test: Test, cells: Cells) -> Test:
    """The test, with a cut that lies in a huge gap moved to the outlying value beside it.

    A gap is huge if it parts a few outlying values from many, and is wider than those many spread.
    A number in its middle would mean nothing. No training row changes its side.

    >>> from learner.table.column import Column
    >>> test = Threshold(Column("months", 0, "integer"), (-500,))
    >>> str(avoid_huge_gap(test, Cells("number", np.array([-999, 0, 7, 60]))))
    'months <= -999'
    """
    if not isinstance(test, Threshold) or len(test.cuts) > 1 or test.column.is_bit:
        return test
    return replace(test, cuts=(_outlying_cut(test, cells),))


def _outlying_cut(test: Threshold, cells: Cells) -> Number:
    (cut,) = test.cuts
    # Most cuts have many values on both sides, which some of the rows are enough to show.
    for rows in slice(None, None, 1 + len(cells) // 1000), slice(None):
        values = np.unique(cells.take(rows).known()).tolist()
        split = bisect_right(values, cut)
        if min(split, len(values) - split) > settings.gap_outliers:
            return cut
    lows, highs = values[:split], values[split:]
    many = max(lows, highs, key=len)
    if not lows or not highs or len(many) < 3 or not all(map(math.isfinite, lows[-1:] + highs[:1])):
        return cut
    number = float if test.column.kind == "float" else int
    moved = number(lows[-1]) if many is highs else just_below(test.column, number(highs[0]))
    is_safe = number is int or _holds_in_float32(lows[-1], moved, highs[0])
    return moved if highs[0] - lows[-1] > many[-1] - many[0] and is_safe else cut
