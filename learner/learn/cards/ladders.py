"""From a ramp to a ladder whose start and step are round, and whose rungs get few points."""

import math
from collections.abc import Iterator, Sequence
from decimal import ROUND_FLOOR, Context, Decimal
from typing import NamedTuple

import numpy as np

from learner.settings import settings
from learner.table import Column
from learner.table.decimals import TIME_STEPS
from learner.table.scalars import DAY, Number
from learner.table.tests import Ladder

NUMBER_KINDS = "float", "integer"
STEP_DIGITS = tuple(map(Decimal, ("1", "1.5", "2", "2.5", "3", "4", "5")))  # of a round step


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


class Aim(NamedTuple):
    """What a ladder should do. Each array has an entry for each output."""

    rise: np.ndarray  # of the predictor, from the ramp's start to its end
    curvature: np.ndarray  # of the loss by a shift of the rows on the ramp
    precision: np.ndarray  # of the loss by the rise
    point_effect: float  # what one point adds to the predictor
    slack_nats: float

    @property
    def rungs(self) -> float:
        """As few as cost about the slack, within the range that the settings allow."""
        rungs = math.sqrt(self._coarseness / self.slack_nats)
        return min(max(rungs, settings.least_rungs), settings.most_rungs)

    @property
    def _coarseness(self) -> float:
        """The nats that one rung would lose: an even error has a 12th of its range's square."""
        return float(self.rise**2 @ self.curvature) / 24

    def best_step(self, steps: Sequence[Decimal], rung_counts: Sequence[float]) -> Decimal:
        """The step with about the wanted rungs whose effect is nearest to whole points."""
        counts, wanted = np.array(rung_counts), self.rungs
        points = self.rise / self.point_effect / counts[:, None]
        misses = (points - np.rint(points)) * self.point_effect * counts[:, None]
        scale = max(self.slack_nats, self._coarseness / wanted**2)
        costs = scale * ((wanted / counts) ** 2 + 2 * counts / wanted)  # least at the wanted count
        return steps[int(np.argmin(costs + misses**2 @ self.precision / 2))]


def _steps_near(wanted: float) -> list[Decimal]:
    """The round steps within a factor of three, rising."""
    power = math.floor(math.log10(wanted))
    steps = (digits.scaleb(at) for at in range(power - 1, power + 2) for digits in STEP_DIGITS)
    return [step for step in steps if wanted / 3 <= step <= wanted * 3]


def plain_ladder(
    column: Column, values: np.ndarray, low: float, high: float, aim: Aim, start: Number | None
) -> Ladder:
    """A ladder from `low` to `high`, given the column's distinct values.

    It starts at `start` if that is given, so that it can go on from another ladder. Where the
    values lie on a coarse grid, as whole numbers do, its step is a multiple of the grid's.
    """
    inside = values[(values >= low) & (values <= high)]
    finest = float(np.diff(inside).min()) if len(inside) > 1 else high - low
    wanted = max((high - low) / aim.rungs, finest, 1e-13 * max(high, -low))
    unit = Decimal(1).scaleb(math.floor(math.log10(finest * 1.001)))
    if column.kind not in NUMBER_KINDS:
        size = DAY if column.kind == "date" else next((u for u in TIME_STEPS if u <= wanted), 1)
        unit = Decimal(size)
    steps = [unit * n for n in _steps_near(max(wanted / float(unit), 1)) if n % 1 == 0]
    step = aim.best_step(steps, [(high - low) / float(step) for step in steps])
    first = math.floor(Decimal(repr(low)) / step) * step if start is None else Decimal(repr(start))
    count = max(1, int((Decimal(repr(high)) - first) / step))
    if column.kind not in NUMBER_KINDS:
        return Ladder(column, int(first), int(step), count)
    at = np.array([float(first + number * step) for number in range(1, count + 1)])
    if np.isin(at[_as_float32(at) < at], inside).any():
        # Stored in single precision, such a value would fall short of its rung.
        first -= Decimal(repr(next(round_steps(min(finest * 1.001, float(step)) / 2))))
    return Ladder(column, _number(first), _number(step), count)


def log_ladder(column: Column, low: float, high: float, aim: Aim, start: Number | None) -> Ladder:
    """The same on the log scale, where a step is a percentage."""
    span = math.log(high) - math.log(low)
    steps = _steps_near(math.expm1(max(span / aim.rungs, 1e-9)))
    step = float(aim.best_step(steps, [span / math.log1p(step) for step in steps]))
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
