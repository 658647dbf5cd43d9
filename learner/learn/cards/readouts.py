"""From a card's points to its model: the base that fits the rows, the counts and the errors."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from learner.learn.cards.errors import effect_variances
from learner.learn.cards.ladders import shortest_near
from learner.learn.cards.points import effect_of, line_values
from learner.learn.cards.rows import Rows
from learner.learn.config import Config
from learner.model import Fitted
from learner.model.assembly import assemble
from learner.model.points import rung_counts
from learner.model.readouts import Formula, Grades, Softmax
from learner.objective.description import description_length
from learner.objective.losses import (
    AmountLoss,
    CumulativeLogit,
    Logistic,
    Loss,
    Multinomial,
    Poisson,
)
from learner.objective.targets import limits_of
from learner.settings import settings
from learner.table import Test, Training
from learner.table.scalars import round_digits
from learner.written import Written

CALIBRATION_ROUNDS = 200
ROUNDING_VARIANCE = 1 / 12  # of a number that is rounded to a whole one
NATURAL_LIMITS = 0.0, 1.0, 100.0  # those that `limits_of` finds; any other was set by hand
SCALED_STEP = 0.2  # the most log-odds that a point of a scaled card is taken to be worth

CardReadout = Formula | Grades | Softmax


def readout_of(loss: Loss, step: float) -> CardReadout:
    """The readout that belongs to a loss, as yet without its base."""
    if isinstance(loss, AmountLoss):
        return Formula("log" if isinstance(loss, Poisson) else "identity", 1.0, step)
    if isinstance(loss, CumulativeLogit):
        return Grades(step, (0.0,) * (len(loss.targets) - 1))
    if isinstance(loss, Multinomial):
        return Softmax((0,) * len(loss.targets), step)
    return Formula("logit", 0.0, step)


def is_scaled(readout: CardReadout) -> bool:
    """Whether the formula is a scale such as that of `Model.scaled`, which a refit keeps.

    One from `readout_of` has no base yet, and so is none.
    """
    if not isinstance(readout, Formula) or readout.link != "logit":
        return False
    return bool(readout.start and readout.base) and -SCALED_STEP < readout.step < 0


def card_model(
    training: Training,
    rows: Rows,
    config: Config,
    loss: Loss,
    tests: Sequence[Test],
    written: Written,
    readout: CardReadout,
    free: Sequence[int],
    pinned: Collection[int] = (),
) -> Fitted:
    """The model of a card, whose readout gets a new base and whose `free` lines get errors.

    `loss` has the real targets of `rows`, which stand for those of `training`.
    """
    training = training.gathered(tests)
    bare = Fitted.uncounted(
        training.columns, tests, written, "card", readout, class_array=training.class_array
    )
    cells = {test.column.index: rows.cells(test.column.index) for test in tests}
    scores = bare.scores_of(cells, len(rows))[0].reshape(len(rows), -1).T
    unit = effect_of(readout.step, loss)
    unshifted = (unit * scores).astype(np.float32)
    if isinstance(loss, CumulativeLogit):
        loss = replace(loss, cutoffs=_cutoffs(loss, unshifted))
    predictor = unshifted + loss.best_shift(unshifted).astype(np.float32)[:, None]
    if isinstance(loss, AmountLoss):
        assert isinstance(readout, Formula)
        loss = loss.adapted(predictor, 1 + len(free))
        (everyone,) = bare.scores_of(training.cells, training.row_count)
        readout = _amount_readout(readout, training, loss, everyone)
    else:
        readout = _class_readout(readout, replace(loss, weights=rows.weights), unshifted)
    errors: dict[int, list[float]] = {}
    if lines := [bare.card[at] for at in free]:
        design = line_values(tests, lines, cells, len(rows), written)
        varies = np.ptp(design[1:], axis=1) > 0
        effects, rungs = unit * np.array([own.points for own in lines]).T, rung_counts(tests, lines)
        variances = effect_variances(rows, loss, predictor, design, effects, rungs)
        found = np.sqrt(variances.T / unit**2 + ROUNDING_VARIANCE)
        for at in np.flatnonzero(varies).tolist():
            errors[free[at]] = [round_digits(error, 3) for error in found[at]]
    model = assemble(
        training,
        tests,
        written,
        "card",
        readout,
        event=config.event,
        monotone=config.monotone,
        min_rows=config.min_rows,
        errors=[errors.get(at) for at in range(len(bare.card))],
        pinned=pinned,
    )
    return replace(model, description_length=description_length(model, training))


def _cutoffs(loss: CumulativeLogit, predictor: np.ndarray) -> np.ndarray:
    """The cutoffs at which each grade is as frequent as among the loss's rows."""
    return np.sort(-loss.above.best_shift(np.repeat(predictor, len(loss.targets) - 1, axis=0)))


def _class_readout(readout: CardReadout, loss: Loss, predictor: np.ndarray) -> CardReadout:
    """The readout under which each class is as frequent as among the loss's rows."""
    if isinstance(loss, CumulativeLogit):
        return Grades(readout.step, tuple((_cutoffs(loss, predictor).round(2) + 0.0).tolist()))
    shifts = loss.best_shift(predictor)
    if not isinstance(loss, Logistic):
        bases = np.rint((shifts - np.sort(shifts)[len(shifts) // 2]) / readout.step)
        return Softmax(tuple(bases.astype(np.int64).tolist()), readout.step)
    assert isinstance(readout, Formula)
    if is_scaled(readout):
        return replace(readout, start=round(float(shifts[0] - readout.base) / readout.step))
    return replace(readout, base=round(float(shifts[0]) - readout.step * readout.start, 2) + 0.0)


def _amount_readout(
    formula: Formula, training: Training, loss: AmountLoss, scores: np.ndarray
) -> Formula:
    """The formula with the shortest base at which the predictions add up to the true total."""
    assert training.amounts is not None
    weights = training.weights_or_ones
    sizes = weights if training.exposure is None else weights * training.exposure
    mean = float(weights / sizes.sum() @ training.amounts)
    shares = np.bincount(scores - scores.min(), sizes) / sizes.sum()
    is_log, limits = formula.link == "log", _limits(formula, training)
    if limits != limits_of(training.amounts) and not limits[0] <= mean <= limits[1]:
        raise ValueError(f"The mean of y is {mean:.4g}, outside the formula's limits. Change them.")
    neutral = replace(formula, base=float(is_log), limits=(-math.inf, math.inf))
    effects = neutral.at(np.arange(scores.min(), scores.max() + 1))
    base = mean / (shares @ effects) if is_log else mean - shares @ effects
    for _ in range(CALIBRATION_ROUNDS):  # where a limit binds, the other rows make up for it
        predicted = shares @ (base * effects if is_log else base + effects).clip(*limits)
        if abs(predicted - mean) <= settings.total_slack / 10 * abs(mean):
            break
        base = base * mean / predicted if is_log else base + mean - predicted
    slack = settings.total_slack * abs(base if is_log else mean)
    if not is_log:
        noise = loss.scale * math.sqrt(loss.dispersion)
        slack = max(min(slack, noise / 10), abs(formula.step) / 1e6)
    return replace(formula, base=shortest_near(float(base), slack), limits=limits)


def _limits(formula: Formula, training: Training) -> tuple[float, float]:
    """The limits of the amounts, or the formula's own if those hold or were set by hand."""
    assert training.amounts is not None
    low, high = limits_of(training.amounts)
    if training.exposure is not None:
        low, high = -math.inf if formula.link == "log" else low, math.inf
    own_low, own_high = formula.limits
    if math.isfinite(own_low) and (own_low not in NATURAL_LIMITS or own_low <= low):
        low = own_low
    if math.isfinite(own_high) and (own_high not in NATURAL_LIMITS or own_high >= high):
        high = own_high
    return low, max(low, high)
