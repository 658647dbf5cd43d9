"""The whole points of a card's lines: fitted under the constraints, rounded, and their errors."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from learner.learn.cards.ladders import round_steps
from learner.learn.cards.regression import Fit, Regression, centre, diagonal, with_intercept
from learner.learn.config import Config
from learner.objective.losses import Loss, Normal, Tweedie
from learner.objective.settings import settings
from learner.table import Test, Threshold
from learner.table.cells import Cells
from learner.table.tests import Ladder, just_below
from learner.written import Line

MAX_SPAN = 20_000  # no finer step is tried once the totals could span this many points
PINNED = 1e9  # a ridge, as a multiple of the rows, that holds a coefficient at 0
NEWTON_ROUNDS = 10
PROJECTION_SWEEPS = 500


def line_values(
    tests: Sequence[Test], lines: Sequence[Line], cells: Mapping[int, Cells], row_count: int
) -> np.ndarray:
    """float32 (1 + lines, rows): the intercept, and how often each row gets each line's points."""
    counts = [
        (test.counts if isinstance(test, Ladder) else test.outcomes)(cells[test.column.index])
        for test in tests
    ]
    values = np.ones((1 + len(lines), row_count), np.float32)
    for row, line in zip(values[1:], lines, strict=True):
        for test, outcome in line.conditions:
            row *= counts[test] if outcome else ~counts[test]
    return values


def effect_of(step: float, loss: Loss) -> float:
    """What one point adds to the predictor, given the step of the card's formula."""
    if isinstance(loss, Tweedie):
        return math.log1p(step)
    return step / loss.scale if isinstance(loss, Normal) else step


def usual_steps(loss: Loss) -> Iterator[float]:
    """The round steps that a card's formula may have, coarsest first."""
    return round_steps(loss.scale if isinstance(loss, Normal) else settings.coarsest_step)


class Points(NamedTuple):
    step: float
    points: np.ndarray  # int64 (lines, outputs)
    errors: np.ndarray  # their standard errors, in points


class Scoring:
    """The regression of some targets on a card's free lines.

    `values` is the lines' design, which is centred in place. The effect of a whole line has a
    normal prior of this `variance`, and `offset` is what the other lines add to the predictor.
    """

    def __init__(
        self,
        tests: Sequence[Test],
        lines: Sequence[Line],
        values: np.ndarray,
        loss: Loss,
        variance: float,
        config: Config,
        offset: np.ndarray | None = None,
    ) -> None:
        lasts = (tests[line.conditions[-1][0]] for line in lines)
        self.rungs = np.array([test.rungs if isinstance(test, Ladder) else 1 for test in lasts])
        self.constraints = monotone_constraints(tests, lines, config.monotone)
        outputs = len(loss.constant())
        self.output = (config.event or 0) if outputs > 1 else 0  # that the constraints are about
        ridges = np.tile(
            with_intercept(self.rungs**2 / (variance * loss.effect_scale**2)), (outputs, 1)
        )
        # Only the event has points on a constrained line, so that its risk follows those alone.
        self.is_held = np.outer(np.arange(outputs) != self.output, self.constraints.any(0))
        ridges[:, 1:][self.is_held] = PINNED * loss.total
        centre(values, loss.weights)
        self.regression = Regression(values, loss, ridges, offset)

    def near(self, predictor: np.ndarray) -> Fit:
        """The fit that is nearest to a predictor by least squares."""
        design = self.regression.design
        gram = (design @ design.T).astype(float)
        diagonal(gram)[:] *= 1 + 1e-4
        aims = design @ predictor.T
        coefficients = np.linalg.solve(gram + np.eye(len(gram)) / 1000, aims).T
        coefficients[:, 1:][self.is_held] = 0
        return self.regression.at(coefficients)

    def solve(self, fit: Fit, bounds: np.ndarray | float = 0.0) -> Fit:
        """The best coefficients b with `constraints` @ b >= `bounds`, from a first fit."""
        regression = self.regression
        for _ in range(NEWTON_ROUNDS):
            covariance, earlier = np.linalg.inv(regression.hessian(fit)), regression.value(fit)
            fit = regression.minimise(
                fit, covariance, settings.fit_steps, settings.fit_tolerance / 10
            )
            if earlier - regression.value(fit) < settings.fit_tolerance:
                break
        is_broken = (self.constraints @ fit.coefficients[self.output, 1:] < bounds).any()
        rows = np.insert(self.constraints, 0, 0, axis=1)
        for _ in range(NEWTON_ROUNDS if is_broken else 0):
            covariance = np.linalg.inv(regression.hessian(fit))
            aim = fit.coefficients - (covariance @ regression.gradient(fit)[:, :, None])[:, :, 0]
            aim[self.output] = _project(aim[self.output], covariance[self.output], rows, bounds)
            fit = regression.at((fit.coefficients + aim) / 2 if len(aim) > 1 else aim)
        return fit

    def round(self, fit: Fit, steps: Iterable[float], slack_nats: float) -> Points:
        """Whole points in the first of some falling steps whose rounding loses at most the slack."""
        loss, hessian = self.regression.loss, self.regression.hessian(fit)
        effects = fit.coefficients[:, 1:]
        if len(effects) > 1:  # only differences matter, so the middle class can do without points
            middle = np.sort(effects, axis=0)[len(effects) // 2]
            effects = effects - middle * ~self.constraints.any(0)
        cross = hessian[:, 1:, :1]
        inner = hessian[:, 1:, 1:] - cross * cross.transpose(0, 2, 1) / hessian[:, :1, :1]
        roots = np.linalg.cholesky(inner)
        for step in steps:
            unit = effect_of(step, loss)
            points = self._nearest_plane(effects / unit, roots * unit, unit, slack_nats)
            misses = (effects - points * unit)[:, None] @ roots
            is_wide = 2.5 * abs(points).max(0, initial=0) @ self.rungs > MAX_SPAN
            if (misses**2).sum() / 2 <= slack_nats * len(effects) or is_wide:
                break
        errors = np.sqrt(diagonal(np.linalg.inv(inner))) / abs(unit)
        return Points(step, points.T.astype(np.int64), errors.T)

    def _nearest_plane(
        self, wanted: np.ndarray, roots: np.ndarray, unit: float, slack_nats: float
    ) -> np.ndarray:
        """Round each line in turn, and let those still to come make up for it (Babai, 1986).

        Constrained lines are rounded plainly, which keeps their order. Among many classes, small
        points that save next to nothing are left out, so that the table is easier to read.
        """
        points, misses = np.zeros_like(wanted), np.zeros_like(wanted)
        is_plain, pivots = self.constraints.any(0), diagonal(roots)
        for at in reversed(range(wanted.shape[1])):
            aim = wanted[:, at]
            if not is_plain[at]:
                aim = aim + (roots[:, :, at] * misses).sum(1) / pivots[:, at]
            points[:, at] = np.rint(aim.round(3))
            if len(wanted) > 1 and not is_plain[at]:
                is_small = abs(aim * unit) * self.rungs[at] < settings.blank_effect
                is_idle = (aim * pivots[:, at]) ** 2 / 2 < slack_nats / wanted.shape[1] / 2
                points[is_small & is_idle, at] = 0
            misses[:, at] = wanted[:, at] - points[:, at]
        return points


def _project(
    point: np.ndarray, covariance: np.ndarray, rows: np.ndarray, bounds: np.ndarray | float
) -> np.ndarray:
    """The nearest point with rows @ point >= bounds, by ascent in the dual (Hildreth, 1957)."""
    moves = rows @ covariance
    couplings = moves @ rows.T
    gaps, forces = bounds - rows @ point, np.zeros(len(rows))
    for _ in range(PROJECTION_SWEEPS):
        for at, coupling in enumerate(couplings):
            forces[at] = max(0.0, forces[at] + (gaps[at] - coupling @ forces) / coupling[at])
        if (gaps - couplings @ forces).max() < 1e-7:
            break
    return point + forces @ moves


def monotone_constraints(
    tests: Sequence[Test], lines: Sequence[Line], monotone: Mapping[int, int]
) -> np.ndarray:
    """(constraints, lines): the card obeys `monotone` if constraints @ its points >= 0.

    The lines that agree in their conditions on other columns must be monotone together.
    """
    found: dict[tuple[int, ...], None] = {}
    for index, direction in monotone.items():
        own = {number for number, test in enumerate(tests) if test.column.index == index}
        probes = _rising_values([tests[number] for number in sorted(own)]) if own else []
        counts = {n: np.array([tests[n].count_known(value) for value in probes]) for n in own}
        groups: dict[Any, np.ndarray] = defaultdict(
            lambda: np.zeros((len(probes), len(lines)), int)
        )
        for at, line in enumerate(lines):
            factors = [
                counts[n] if side else 1 - counts[n] for n, side in line.conditions if n in own
            ]
            if factors:
                others = frozenset(c for c in line.conditions if c[0] not in own)
                groups[others][:, at] = math.prod(factors)
        for values in groups.values():
            found.update(
                (tuple(row), None) for row in direction * np.diff(values, axis=0) if row.any()
            )
    return np.array(list(found), float).reshape(len(found), len(lines))


def _rising_values(tests: Sequence[Test]) -> list[Any]:
    """A value from each range that the tests on one column tell apart, without its codes."""
    column = tests[0].column
    if not column.is_ordered:
        return list(column.categories)
    cuts = {cut for test in tests if isinstance(test, Threshold | Ladder) for cut in test.cuts}
    cuts |= {just_below(column, code) for code in column.special}
    return [*sorted(cuts - set(column.special)), math.inf]


def keep_constraints(points: np.ndarray, constraints: np.ndarray, is_free: np.ndarray) -> None:
    """Move free points, in place, by what rounding has taken from a constraint."""
    for _ in range(PROJECTION_SWEEPS):
        broken = constraints[constraints @ points < 0] * is_free
        if not len(broken):
            return
        at = abs(broken[0]).argmax()
        points[at] += np.sign(broken[0, at])
    raise ValueError("The pinned points break monotone. Change them, or leave them to be fitted.")
