"""New points for a card whose lines are given."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, islice

import numpy as np

from learner.learn.cards.points import (
    PRIOR_ROUNDS,
    Pinned,
    Scoring,
    converge,
    effect_of,
    line_values,
    step_of,
    usual_steps,
    weak_ridges,
)
from learner.learn.cards.readouts import CardReadout, card_model, is_scaled, readout_of
from learner.learn.cards.regression import Fit, Regression, centre, with_intercept
from learner.learn.cards.rows import Rows
from learner.learn.config import Config
from learner.model import Fitted
from learner.model.points import rung_counts
from learner.model.readouts import Formula, Table
from learner.objective.length import LN2
from learner.objective.losses import CumulativeLogit, Loss, Multinomial, Normal, Poisson
from learner.settings import settings
from learner.table import Training
from learner.table.column import listing
from learner.table.scalars import round_digits
from learner.written import Line, card_of

FINER_STEPS = 30  # that are tried after a card's own
WIDEST = 100_000  # a step at which the lines' points would add up to more is too fine


def refit_card(model: Fitted, training: Training, config: Config, base_only: bool) -> Fitted:
    """The card with points and a base for the rows of `training`, which has the model's columns.

    If the card has no formula, its link is the one that codes the targets best.
    """
    rows = Rows.of(training)
    cards = [
        _Refit(model, rows, config, loss, base_only).model()
        for loss in _losses(model, rows, config, base_only)
    ]
    return min(cards, key=lambda card: sum(card.description_length))


def _losses(model: Fitted, rows: Rows, config: Config, base_only: bool) -> list[Loss]:
    """The loss of the card's formula, or those that suit the targets if it has none."""
    training, target = rows.training, model.target
    counts = np.bincount(training.labels, minlength=training.class_count)
    if training.amounts is None and (not counts.all() or len(counts) < 2):
        absent = listing(training.class_array[counts == 0].tolist()) or "a second class"
        raise ValueError(f"y has no row of {absent}. To refit a card, give rows of every class.")
    losses, readout = rows.losses(config.event), target.readout
    if not np.ptp(losses[0].targets):
        raise ValueError("y is the same in every row. To refit a card, give amounts that differ.")
    assert not isinstance(readout, Table)
    has_points = base_only or any(facts.is_pinned for facts in target.lines)
    if training.amounts is not None and target.has_formula:
        assert isinstance(readout, Formula)
        if readout.link == "identity":
            first = losses[0]
            assert isinstance(first, Normal | Poisson)
            return [Normal(first.targets, first.weights, first.shift, first.scale, first.exposure)]
        if not isinstance(losses[-1], Poisson):
            raise ValueError(
                "This card's points multiply an amount, so y must have no negative value and some "
                "above 0. Correct y, or write a formula such as 10 + 2 * total."
            )
        return losses[-1:]
    if training.amounts is not None:
        return losses
    if target.has_formula and not target.has_leaves:
        shares = rows.labels == np.arange(len(counts))[:, None]
        return [Multinomial(shares.astype(np.float32), rows.evidence)]
    if len(counts) > 2 and has_points and not isinstance(losses[0], CumulativeLogit):
        raise ValueError(
            f"One column of points cannot tell {len(counts)} classes apart unless they have an "
            "order. Add a line such as 'Classes, from the lowest: low, middle, high'."
        )
    return losses[:1]


class _Refit:
    """One card under one loss. Each line is a base, or has given points, or is free."""

    def __init__(
        self, card: Fitted, rows: Rows, config: Config, loss: Loss, base_only: bool
    ) -> None:
        self.card, self.rows, self.config, self.loss = card, rows, config, loss
        facts = card.target.lines
        cells = {column.index: rows.cells(column.index) for column in card.tested_columns}
        self.values = line_values(card.tests, card.card, cells, len(rows), card.written)[1:]
        self.pinned = [at for at, own in enumerate(facts) if own.is_pinned]
        self.given = list(range(len(facts))) if base_only else self.pinned
        held = {*self.given, *self._bases()}
        self.free = [at for at in range(len(facts)) if at not in held]
        self.points = np.zeros((len(facts), len(loss.constant())), np.int64)
        for at in self.given:
            self.points[at] = card.card[at].points

    def model(self) -> Fitted:
        card, own = self.card, self.card.target.readout
        assert not isinstance(own, Table)
        readout: CardReadout = own
        if not card.target.has_formula:
            readout = readout_of(self.loss, self._worth() or next(usual_steps(self.loss)))
            if isinstance(readout, Formula) and isinstance(own, Formula):
                readout = replace(readout, start=own.start if self.points.any() else 0)
        if self.free:
            readout = self._score(readout)
        pairs = zip(card.card, self.points.tolist(), strict=True)
        new = card_of([Line(line.conditions, tuple(points)) for line, points in pairs])
        written = card.written.with_nodes_of(new)
        training = self.rows.training
        return card_model(
            training,
            self.rows,
            self.config,
            self.loss,
            card.tests,
            written,
            readout,
            self.free,
            self.pinned,
        )

    def _bases(self) -> Iterator[int]:
        """In each block, the line that stays at 0 points, so that the others are measured from it.

        It is the largest of those that have 0. If there is none, and nothing else fixes the level
        of the block because its lines cover every row, it is the largest line.
        """
        card, facts = self.card, self.card.target.lines
        sizes = self.values @ self.rows.counts
        for table in card.point_tables:
            plain = [at for at in table.lines if not card.slope(at)]
            bases = [at for at in plain if not (facts[at].is_unfitted or any(card.card[at].points))]
            is_level_open = not any(facts[at].is_pinned for at in plain)
            if not bases and is_level_open and self.values[plain].any(0).all():
                bases = plain
            if len(plain) > 1 and bases:
                yield max(bases, key=lambda at: (facts[at].errors is None, sizes[at]))

    def _offset(self, step: float) -> np.ndarray:
        effects = effect_of(step, self.loss) * self.points[self.given].T
        return np.float32(effects) @ self.values[self.given]

    def _design(self, values: np.ndarray) -> np.ndarray:
        return np.vstack([np.ones((1, len(self.rows)), np.float32), values])

    def _free_lines(self) -> list[Line]:
        return [self.card.card[at] for at in self.free]

    def _worth(self) -> float | None:
        """The step at which the given points fit best beside the free lines, if there are any."""
        totals = np.float32(self.points[self.given, :1].T) @ self.values[self.given]
        if not (width := float(np.ptp(totals))):
            return None
        design, loss = self._design(np.vstack([totals / width, self.values[self.free]])), self.loss
        rungs = np.append(1, rung_counts(self.card.tests, self._free_lines()))
        centre(design, loss.weights)
        fit = Regression(design, loss, np.zeros(len(design))).flat()
        for _ in range(PRIOR_ROUNDS):
            loss = loss.adapted(fit.predictor, len(design))
            ridges = with_intercept(weak_ridges(fit.coefficients[0, 1:], rungs, loss))
            regression = Regression(design, loss, ridges)
            fit = converge(regression, regression.at(fit.coefficients))
        return round_digits(step_of(fit.coefficients[0, 1] / width, loss), 3)

    def _score(self, readout: CardReadout) -> CardReadout:
        """Give the free lines their points. The result has the step that they are counted in."""
        card, unit = self.card, effect_of(readout.step, self.loss)
        lines = [card.card[at] for at in self.given]
        pinned = Pinned(lines, unit * self.points[self.given].T, self._offset(readout.step))
        design, variance = self._design(self.values[self.free]), settings.refit_variance
        scoring = Scoring(
            card.tests, self._free_lines(), design, self.loss, variance, self.config, pinned
        )
        fit = scoring.estimate()
        self.loss = scoring.regression.loss
        saved_nats = LN2 * self.loss.saved_bits(fit.predictor, len(design))
        slack = max(settings.refit_rounding_nats, settings.refit_rounding_share * saved_nats)
        if not card.target.has_formula:
            slack = settings.line_price * math.sqrt(max(saved_nats, 1))
        steps = self._steps(readout, fit, scoring.rungs)
        step, points = scoring.round(fit, steps, slack)
        self.points *= round(readout.step / step)
        self.points[self.free] = points
        if isinstance(readout, Formula) and step != readout.step:
            readout = replace(readout, start=0)
        return replace(readout, step=step)

    def _steps(self, readout: CardReadout, fit: Fit, rungs: np.ndarray) -> Sequence[float]:
        """The card's own step, and then those that it may take if that is too coarse.

        A scale and pinned points fix the step, except where points are printed as amounts.
        """
        own, loss = readout.step, self.loss
        usual = [math.copysign(step, own) for step in islice(usual_steps(loss), FINER_STEPS)]
        finer = list(dropwhile(lambda step: abs(step) >= abs(own), usual))
        span = abs(fit.coefficients[:, 1:]).max(0) @ rungs / abs(effect_of(own, loss))
        if self.points.any() and isinstance(loss, Normal):
            most = WIDEST / (abs(self.points[:, 0]) @ rung_counts(self.card.tests, self.card.card))
            return [own, *(s for s in finer if (t := round(own / s, 9)).is_integer() and t < most)]
        if self.points.any() or is_scaled(readout):
            return [own]
        return usual if span > WIDEST else [own, *finer]
