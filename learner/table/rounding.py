"""Round numbers just inside an interval of an ordered column."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice

from learner.table.column import Column
from learner.table.decimals import LARGEST
from learner.table.scalars import DAY, Number

# A place between numbers: (30, BELOW) lies just below 30, and (30, ABOVE) just above it.
# The number itself sorts between them as (30, AT).
Bound = tuple[Number, int]
BELOW, AT, ABOVE = -1, 0, 1

SECOND = 1_000_000
TIME_UNITS = (DAY, 3600 * SECOND, 60 * SECOND, SECOND, 1000, 1)
STEPS = 100  # a unit is at most this share of the column's range, so that a step looks small
SHORT = 6  # significant digits that still read as a round number


def ends(column: Column, low: Bound | None, high: Bound | None) -> tuple[Number, Number] | None:
    """A natural value near each end of an interval, or None if no value lies inside.

    An end with no finite bound takes the other end's value.

    >>> ends(Column("age", 0, "integer"), (30, ABOVE), (40.5, ABOVE))
    (31, 40)
    >>> ends(Column("age", 0, "integer"), (30, ABOVE), (31, BELOW))  # as predict accepts it
    (30.5, 30.5)
    >>> ends(Column("petal", 0, "float", low=1.0, high=6.9), (2.45, ABOVE), None)
    (2.46, 2.46)
    """

    def is_inside(number: Number) -> bool:
        return (low is None or low < (number, AT)) and (high is None or (number, AT) < high)

    seen = [end for end in (column.low, column.high) if end is not None and is_inside(end)]
    found = []
    for bound, way in (low, ABOVE), (high, BELOW):
        if bound is not None and math.isfinite(bound[0]):
            number = next(filter(is_inside, _steps(column, bound, way)), None)
            if number is None:
                return None
            # A value stays within the training range if the interval lets it.
            if column.low in seen:
                number = max(number, column.low)
            found.append(min(number, column.high) if column.high in seen else number)
    spare = filter(is_inside, [*filter(math.isfinite, seen), 0, -math.inf, math.inf])
    found = found or list(islice(spare, 1))
    return (found[0], found[-1]) if found else None


def span(column: Column) -> float:
    """The width of the training range, or 0 if it has no finite one."""
    if column.low is None or column.high is None:
        return 0.0
    width = float(column.high) - float(column.low)
    return width if math.isfinite(width) else 0.0


def _steps(column: Column, bound: Bound, way: int) -> Iterator[Number]:
    """Values of the column on one side of `bound`, from round ones to the very nearest."""
    cut, side = bound
    is_dense, is_included = column.kind == "float", side != way
    if is_dense and is_included and float(f"{cut:.{SHORT}g}") == cut:
        yield float(cut)
    for unit in _units(column, cut):
        count = Fraction(str(cut)) * way / unit  # as written: the float 2.4 is below 24/10
        number = way * unit * (math.ceil(count) if is_included else math.floor(count) + 1)
        if not is_dense and number % 1 == 0:
            yield int(number)
        elif -LARGEST <= number <= LARGEST:
            yield float(number)
    if column.kind in ("float", "integer"):
        yield cut if is_included else math.nextafter(cut, way * math.inf)
        yield math.floor(cut) + way  # past 2**53 there are whole numbers between the floats


def _units(column: Column, cut: Number) -> Iterator[Fraction | int]:
    if column.kind == "float":
        size = min([STEPS, *(size for size in (span(column), abs(cut)) if size)])
        power = math.floor(math.log10(size) - math.log10(STEPS))
        yield from (Fraction(10) ** (power - finer) for finer in range(SHORT * 2))
    elif column.kind == "integer":
        yield 1
        yield from (Fraction(1, parts) for parts in (2, 10, 100, 1000))
    elif column.kind == "date":
        yield from TIME_UNITS
    else:
        yield from (unit for unit in TIME_UNITS if unit <= max(span(column) / STEPS, SECOND))
