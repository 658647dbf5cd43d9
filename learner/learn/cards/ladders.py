"""From a ramp to a ladder whose start and step are round numbers."""

import math
from collections.abc import Iterator
from decimal import ROUND_FLOOR, Context, Decimal

import numpy as np

from learner.table import Column
from learner.table.decimals import TIME_STEPS
from learner.table.scalars import DAY, Number
from learner.table.tests import Ladder

NUMBER_KINDS = "float", "integer"
QUARTER = Decimal("0.25")  # its multiples are exact in single precision, and those of 0.2 are not


def round_steps(largest: float) -> Iterator[float]:
    """Falling steps of 5, 2 and 1 times a power of ten, from the first at or below `largest`.

    >>> list(zip(round_steps(30), range(4)))
    [(20.0, 0), (10.0, 1), (5.0, 2), (2.0, 3)]
    """
    for power in range(math.floor(math.log10(largest)), -324, -1):
        yield from (step for k in (5, 2, 1) if (step := float(f"{k}e{power}")) <= largest)


def shortest_near(number: float, slack: float) -> float:
    """The decimal with the fewest digits, and at most 15, that is this near to a number.

    >>> shortest_near(1049.3, 1.2), shortest_near(0.003, 0.01)
    (1050.0, 0.0)
    """
    tried = [0.0, *(float(f"{number:.{digits}g}") for digits in range(1, 16))]
    return next((near for near in tried if abs(near - number) <= slack), tried[-1])


def plain_ladder(
    column: Column, values: np.ndarray, low: float, high: float, rungs: float, start: Number | None
) -> Ladder:
    """A ladder of about so many rungs from `low` to `high`, given the column's distinct values.

    It starts at `start` if that is given, so that it can go on from another ladder.

    >>> ages = np.arange(18.0, 80)
    >>> plain_ladder(Column("age", 0, "integer"), ages, 18, 79, 10, None).phrase
    'for each 5 above 15, up to 75'
    """
    inside = values[(values >= low) & (values <= high)]
    finest = float(np.diff(inside).min()) if len(inside) > 1 else high - low
    wanted = max((high - low) / rungs * math.sqrt(2), finest * 1.001, 1e-13 * max(high, -low))
    if column.kind in NUMBER_KINDS:
        step = Decimal(repr(next(round_steps(wanted))))
        step = QUARTER if step == Decimal("0.2") else step
    else:
        unit = DAY if column.kind == "date" else next((u for u in TIME_STEPS if u <= wanted), 1)
        step = Decimal(unit * int(next(round_steps(max(wanted / unit, 1)))))
    first = math.floor(Decimal(repr(low)) / step) * step if start is None else Decimal(repr(start))
    count = max(1, int((Decimal(repr(high)) - first) / step))
    if column.kind not in NUMBER_KINDS:
        return Ladder(column, int(first), int(step), count)
    at = np.array([float(first + number * step) for number in range(1, count + 1)])
    if np.isin(at[_as_float32(at) < at], inside).any():
        # Stored in single precision, such a value would fall short of its rung.
        first -= Decimal(repr(next(round_steps(min(finest * 1.001, float(step)) / 2))))
    return Ladder(column, _number(first), _number(step), count)


def log_ladder(
    column: Column, low: float, high: float, rungs: float, start: Number | None
) -> Ladder:
    """The same on the log scale, where a step is a percentage.

    >>> log_ladder(Column("income", 0, "float"), 21, 120, 9, None).phrase
    'for each 20% above 20, up to 110'
    """
    span = math.log(high) - math.log(low)
    step = next(round_steps(math.expm1(max(span / rungs * math.sqrt(2), 1e-9))))
    if not start:
        floors = (Context(digits, ROUND_FLOOR).create_decimal(repr(low)) for digits in range(1, 18))
        start = next(float(near) for near in floors if float(near) * (1 + step) > low)
    count = max(1, int((math.log(high) - math.log(start)) / math.log1p(step) + 1e-9))
    return Ladder(column, _number(Decimal(repr(start))), step, count, is_log=True)


def _as_float32(values: np.ndarray) -> np.ndarray:
    largest = float(np.finfo(np.float32).max)
    return values.clip(-largest, largest).astype(np.float32)


def _number(exact: Decimal) -> Number:
    return int(exact) if exact == int(exact) and abs(exact) < 2**53 else float(exact)
