"""Short numbers to stand as thresholds."""

import math
import sys
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from learner.table.column import Kind
from learner.table.scalars import DAY, Number

TIME_STEPS = (DAY, 3600 * 10**6, 60 * 10**6, 10**6, 10**3)
LARGEST = sys.float_info.max


def short_cut(kind: Kind, low: Number, high: Number) -> Number:
    """The shortest cut with low <= cut < high in the middle half of that gap.

    >>> short_cut("float", 2.41, 2.87), short_cut("integer", 30, 31), short_cut("integer", 80, 125)
    (2.6, 30, 100)
    """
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
    middle = Fraction(low) + gap / 2
    for step in _powers_of_ten(gap):
        exact = round(middle / step) * step
        if abs(exact - middle) <= gap / 4 and abs(exact) <= LARGEST:
            cut = float(exact)
            if low <= cut < high and not _rounds_up_to(cut, high):
                return cut
    return low + 0  # never -0.0


def _rounds_up_to(cut: float, high: Number) -> bool:
    """Whether a reader who compares in float32 would take `cut` for `high`."""
    return abs(cut) < 3e38 and float(np.float32(cut)) == high


def _beside_infinity(low: Number, high: Number) -> Number:
    if high != math.inf:
        return min(float(math.ceil(high) - 1), max(math.nextafter(high, low), -LARGEST))
    return 0.0 if low == -math.inf else max(low, float(math.ceil(low)))
