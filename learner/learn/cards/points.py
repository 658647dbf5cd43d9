"""The whole points of a card's lines: fitted under the constraints, and then rounded."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from learner.learn.cards.ladders import round_steps
from learner.learn.cards.regression import (
    STEP_LENGTHS,
    Fit,
    Regression,
    centre,
    diagonal,
    with_intercept,
)
from learner.learn.config import Config
from learner.model.points import rung_counts
from learner.objective.losses import Loss, Normal, Poisson
from learner.settings import settings
from learner.table import Test, Threshold
from learner.table.cells import Cells
from learner.table.routing import pack, packed_outcomes, unpack
from learner.table.tests import Ladder, just_below
from learner.written import Line, Written

MAX_SPAN = 8_000  # no finer step is tried once the lines' points add up to this
HELD = 1e9  # a ridge, as a multiple of the rows, that holds a coefficient at 0
NEWTON_ROUNDS = 10
PRIOR_ROUNDS = 4
PROJECTION_SWEEPS = 500


def line_values(
    tests: Sequence[Test],
    lines: Sequence[Line],
    cells: Mapping[int, Cells],
    row_count: int,
    written: Written | None = None,
) -> np.ndarray:
    """float32 (1 + lines, rows): the intercept, and how often each row gets each line's points.

    `written` defines the parts, if the lines ask any.
    """
    counts = [
        (test.counts if isinstance(test, Ladder) else test.outcomes)(cells[test.column.index])
        for test in tests
    ]
    if written is not None and written.parts:
        holds = written.with_parts(packed_outcomes(tests, cells), pack(np.ones(row_count, bool)))
        counts += [unpack(rows, row_count) for rows in holds[len(tests) :]]
    values = np.ones((1 + len(lines), row_count), np.float32)
    for row, line in zip(values[1:], lines, strict=True):
        for test, outcome in line.conditions:
            row *= counts[test] if outcome else ~counts[test]
    return values


def effect_of(step: float, loss: Loss) -> float:
    """What one point adds to the predictor, given the step of the card's formula."""
    if isinstance(loss, Poisson):
        return math.log1p(step)
    return step / loss.scale if isinstance(loss, Normal) else step


def step_of(effect: float, loss: Loss) -> float:
    """The inverse of `effect_of`."""
    if isinstance(loss, Poisson):
        return math.expm1(effect)
    return effect * loss.scale if isinstance(loss, Normal) else effect


def usual_steps(loss: Loss) -> Iterator[float]:
    """The round steps that a card's formula may have, coarsest first."""
    return round_steps(loss.scale if isinstance(loss, Normal) else settings.coarsest_step)


def weak_ridges(effects: np.ndarray, rungs: np.ndarray, loss: Loss) -> np.ndarray:
    """The ridges of a weak prior with heavy tails, at these effects (after Gelman et al., 2008).

    It keeps a line finite whose rows are all of one class, and hardly shrinks a large effect.
    """
    return 1 / (settings.refit_variance * (loss.effect_scale / rungs) ** 2 + effects**2)


def converge(regression: Regression, fit: Fit) -> Fit:
    """The minimum of a regression, from a first fit."""
    for _ in range(NEWTON_ROUNDS):
        covariance, earlier = np.linalg.inv(regression.hessian(fit)), regression.value(fit)
        fit = regression.minimise(fit, covariance, settings.fit_steps, settings.fit_tolerance / 10)
        if earlier - regression.value(fit) < settings.fit_tolerance:
            break
    return fit


class Pinned(NamedTuple):
    """The lines of a card whose points are given."""

    lines: Sequence[Line]
    effects: np.ndarray  # (outputs, lines)
    offset: np.ndarray  # float32 (outputs, rows): what they add to the predictor


class Scoring:
    """The regression of some targets on a card's free lines.

    `values` is the lines' design, which is centred in place. The effect of a whole line has a
    normal prior of this `variance`. The card obeys `monotone` if the effects b of one output have
    `constraints` @ b >= `bounds`.
    """

    def __init__(
        self,
        tests: Sequence[Test],
        lines: Sequence[Line],
        values: np.ndarray,
        loss: Loss,
        variance: float,
        config: Config,
        pinned: Pinned | None = None,
    ) -> None:
        self.rungs, outputs = rung_counts(tests, lines), len(loss.constant())
        self.output = (config.event or 0) if outputs > 1 else 0
        every = [*lines, *(pinned.lines if pinned else ())]
        own, given = np.hsplit(monotone_constraints(tests, every, config.monotone), [len(lines)])
        bounds = -given @ pinned.effects[self.output] if pinned else np.zeros(len(own))
        self.constraints, self.bounds = own[own.any(1)], bounds[own.any(1)]
        # Only the event has points on a constrained line, so that its risk follows those alone.
        self.is_held = np.outer(np.arange(outputs) != self.output, self.constraints.any(0))
        centre(values, loss.weights)
        ridges = self._with_held(self.rungs**2 / (variance * loss.effect_scale**2), loss)
        self.regression = Regression(values, loss, ridges, pinned.offset if pinned else None)

    def _with_held(self, ridges: np.ndarray, loss: Loss) -> np.ndarray:
        ridges = np.where(self.is_held, HELD * loss.total, ridges)
        return np.array([with_intercept(own) for own in ridges])

    def near(self, predictor: np.ndarray) -> Fit:
        """The fit that is nearest to a predictor by least squares."""
        design = self.regression.design
        gram = (design @ design.T).astype(float)
        diagonal(gram)[:] *= 1 + 1e-4
        aims = design @ predictor.T
        coefficients = np.linalg.solve(gram + np.eye(len(gram)) / 1000, aims).T
        coefficients[:, 1:][self.is_held] = 0
        return self.regression.at(coefficients)

    def estimate(self) -> Fit:
        """The fit to real targets, in turn with the loss's own parameters and a weak prior."""
        fit = self.regression.flat()
        for _ in range(PRIOR_ROUNDS):
            loss = self.regression.loss.adapted(fit.predictor, len(self.regression.design))
            ridges = self._with_held(weak_ridges(fit.coefficients[:, 1:], self.rungs, loss), loss)
            self.regression = self.regression._replace(loss=loss, ridges=ridges)
            fit = self.solve(self.regression.at(fit.coefficients))
        return fit

    def solve(self, fit: Fit) -> Fit:
        """The best coefficients that obey the constraints, from a first fit."""
        regression, fit = self.regression, converge(self.regression, fit)
        if (self.constraints @ fit.coefficients[self.output, 1:] >= self.bounds).all():
            return fit
        fit = regression.at(self._constrained_newton(fit))
        for _ in range(NEWTON_ROUNDS**2):  # every point between two that obey does so too
            move, earlier = self._constrained_newton(fit) - fit.coefficients, regression.value(fit)
            trials = (regression.at(fit.coefficients + share * move) for share in STEP_LENGTHS)
            fit = next((trial for trial in trials if regression.value(trial) < earlier), fit)
            if earlier - regression.value(fit) < settings.fit_tolerance / 10:
                break
        return fit

    def _constrained_newton(self, fit: Fit) -> np.ndarray:
        """The coefficients that obey the constraints and minimise the quadratic model at a fit."""
        covariance = np.linalg.inv(self.regression.hessian(fit))
        aim = fit.coefficients - (covariance @ self.regression.gradient(fit)[:, :, None])[:, :, 0]
        rows = np.insert(self.constraints, 0, 0, axis=1)
        aim[self.output] = _project(aim[self.output], covariance[self.output], rows, self.bounds)
        return aim

    def round(
        self, fit: Fit, steps: Iterable[float], slack_nats: float
    ) -> tuple[float, np.ndarray]:
        """The first of some falling steps at which rounding loses at most the slack, or the last.

        With it come the whole points, as int64 (lines, outputs).
        """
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
            bounds = (self.bounds / abs(unit)).round(6)
            _keep_constraints(points[self.output], self.constraints * np.sign(unit), bounds)
            misses = (effects - points * unit)[:, None] @ roots
            is_wide = abs(points).max(0, initial=0) @ self.rungs > MAX_SPAN
            if (misses**2).sum() / 2 <= slack_nats * len(effects) or is_wide:
                break
        return step, points.T.astype(np.int64)

    def _nearest_plane(
        self, wanted: np.ndarray, roots: np.ndarray, unit: float, slack_nats: float
    ) -> np.ndarray:
        """Round each line in turn, and let those still to come make up for it (Babai, 1986).

        Constrained lines are rounded plainly, which keeps their order. Among many classes, small
        points that save next to nothing are left out, so that the table is easier to read.
        """
        points, misses = np.zeros_like(wanted), np.zeros_like(wanted)
        is_plain, pivots = abs(self.constraints).sum(0) > 0, diagonal(roots)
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
    point: np.ndarray, covariance: np.ndarray, rows: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """The nearest point with rows @ point >= bounds, by ascent in the dual (Hildreth, 1957)."""
    moves = rows @ covariance
    couplings = moves @ rows.T
    gaps, forces = bounds - rows @ point, np.zeros(len(rows))
    for _ in range(PROJECTION_SWEEPS):
        for at, coupling in enumerate(couplings):
            forces[at] = max(0.0, forces[at] + (gaps[at] - coupling @ forces) / coupling[at])
        misses = gaps - couplings @ forces
        if np.where(forces > 0, abs(misses), misses).max() < 1e-7:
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
        groups: dict[Any, np.ndarray] = {}
        for at, line in enumerate(lines):
            factors = [
                counts[n] if side else 1 - counts[n] for n, side in line.conditions if n in own
            ]
            if factors:
                others = frozenset(c for c in line.conditions if c[0] not in own)
                values = groups.setdefault(others, np.zeros((len(probes), len(lines)), int))
                values[:, at] = math.prod(factors)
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


def _keep_constraints(points: np.ndarray, constraints: np.ndarray, bounds: np.ndarray) -> None:
    """Move points, in place, by what rounding has taken from a constraint.

    Rounding keeps the order of bands, but not that of a slope and a band together. A point is
    raised where that will do, so that two constraints do not undo each other's moves.
    """
    for _ in range(PROJECTION_SWEEPS):
        broken = constraints[constraints @ points < bounds]
        if not len(broken):
            return
        at = broken[0].argmax() if broken[0].max() > 0 else broken[0].argmin()
        points[at] += np.sign(broken[0, at])
    if bounds.any():
        raise ValueError("The pinned points break monotone. Change them, or have them fitted.")
    points[constraints.any(0)] = 0
