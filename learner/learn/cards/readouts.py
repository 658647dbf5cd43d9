"""The formula that turns a card's total into its answer, with the base that fits the rows."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from learner.learn.cards.ladders import shortest_near
from learner.learn.cards.rows import Rows
from learner.learn.config import Config
from learner.model import Fitted
from learner.model.assembly import assemble
from learner.model.readouts import Formula, Grades, Readout, Softmax
from learner.objective.amounts import limits_of
from learner.objective.description import description_length
from learner.objective.losses import AmountLoss, CumulativeLogit, Logistic, Loss, Tweedie
from learner.objective.settings import settings
from learner.table import Test, Training
from learner.written import Line, card_of

CALIBRATION_ROUNDS = 200


def card_model(
    training: Training,
    rows: Rows,
    config: Config,
    loss: Loss,
    tests: Sequence[Test],
    lines: Sequence[Line],
    step: float,
    errors: Sequence[Sequence[float] | None],
    pinned: Collection[int] = (),
) -> Fitted:
    """The model of some lines with points. `loss` has the real targets of the search's `rows`."""
    written, outputs = card_of(lines), len(loss.constant())
    readout: Readout = Softmax((0,) * outputs, step) if outputs > 1 else Formula("logit", 0, step)
    bare = Fitted.uncounted(
        training.columns, tests, written, "card", readout, class_array=training.class_array
    )
    if isinstance(loss, AmountLoss):
        (scores,) = bare.scores_of(training.cells, training.row_count)
        readout = _amount_readout(training, loss, step, scores)
    else:
        (scores,) = bare.scores_of(rows.training.cells, rows.training.row_count)
        readout = _class_readout(rows, loss, step, scores[rows.numbers].reshape(len(rows), -1).T)
    model = assemble(
        training,
        tests,
        written,
        "card",
        readout,
        event=config.event,
        monotone=config.monotone,
        min_rows=config.min_rows,
        errors=[own and [float(f"{error:.3g}") for error in own] for own in errors],
        pinned=pinned,
    )
    return replace(model, description_length=description_length(model, training))


def _class_readout(rows: Rows, loss: Loss, step: float, scores: np.ndarray) -> Readout:
    """The formula under which each class is as frequent as among the weighted rows."""
    predictor = (step * scores).astype(np.float32)
    if isinstance(loss, CumulativeLogit):
        above = CumulativeLogit(loss.targets, rows.weights).above
        shifts = above.best_shift(np.repeat(predictor, len(above.targets), axis=0))
        return Grades(step, tuple(np.sort(-shifts).round(2).tolist()))
    shifts = type(loss)(loss.targets, rows.weights).best_shift(predictor)
    if isinstance(loss, Logistic):
        return Formula("logit", round(float(shifts[0]), 2) + 0.0, step)
    bases = np.rint((shifts - np.sort(shifts)[len(shifts) // 2]) / step)
    return Softmax(tuple(bases.astype(np.int64).tolist()), step)


def _amount_readout(
    training: Training, loss: AmountLoss, step: float, scores: np.ndarray
) -> Formula:
    """The formula with the shortest base at which the predictions add up to the true total."""
    assert training.amounts is not None
    weights = np.ones(len(scores)) if training.row_weights is None else training.row_weights
    sizes = weights if training.exposure is None else weights * training.exposure
    mean = float(weights / sizes.sum() @ training.amounts)
    shares = np.bincount(scores - scores.min(), sizes) / sizes.sum()
    is_log = isinstance(loss, Tweedie)
    formula = Formula("log" if is_log else "identity", float(is_log), step)
    effects = formula.at(np.arange(scores.min(), scores.max() + 1))
    limits = limits_of(training.amounts) if training.exposure is None else (-math.inf, math.inf)
    base = mean / (shares @ effects) if is_log else mean - shares @ effects
    for _ in range(CALIBRATION_ROUNDS):  # where a limit binds, the other rows make up for it
        predicted = shares @ (base * effects if is_log else base + effects).clip(*limits)
        if abs(predicted - mean) <= settings.total_slack / 10 * abs(mean):
            break
        base = base * mean / predicted if is_log else base + mean - predicted
    slack = settings.total_slack * abs(base if is_log else mean)
    if not is_log:
        noise = loss.scale * math.sqrt(loss.dispersion)
        slack = max(min(slack, noise / 10), abs(step) / 1e6)
    return replace(formula, base=shortest_near(float(base), slack), limits=limits)
