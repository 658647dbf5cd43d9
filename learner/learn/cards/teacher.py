"""The teacher: a Bayesian regression on all the columns at once, which a card then imitates.

A card that is chosen on the targets follows their noise. The teacher averages over such choices:
it shrinks weak effects and erases none. Each group of its coefficients has a normal prior whose
variance is estimated from the rows (MacKay, 1992). That estimate is shrunk towards the variance of
all groups of its kind, and that towards the variance of the whole table. The teacher's marginal
likelihood, by Laplace's approximation, is a code for the targets.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from learner.learn.cards.features import Feature, Features
from learner.learn.cards.regression import Regression, centre, diagonal, with_intercept
from learner.objective.length import LN2
from learner.objective.losses import Loss
from learner.settings import settings

# The kinds of input: a feature's whole ramp or its one step, a piece of that ramp between two
# knots, a level of a category, and a term that a search has found.
SLOPE, BEND, LEVEL, TERM = KINDS = range(4)


class Basis(NamedTuple):
    """A teacher's centred design, and for each input but the intercept its group and kind."""

    design: np.ndarray
    owners: np.ndarray  # the number of its feature; a term has a higher number of its own
    kinds: np.ndarray

    def joined(self, other: "Basis") -> "Basis":
        owners = np.concatenate([self.owners, other.owners])
        design = np.concatenate([self.design, other.design[1:]])
        return Basis(design, owners, np.concatenate([self.kinds, other.kinds]))


class Teacher(NamedTuple):
    loss: Loss  # with its own parameters fitted
    predictor: np.ndarray
    bits: float  # the length of the targets in its code
    saved_bits: float  # its evidence against the constant
    coefficients: np.ndarray
    variances: np.ndarray  # of the prior of each input but the intercept
    support: np.ndarray  # (owners, kinds): the log Bayes factor of each group, beside the others

    def charged(self, nats: float) -> "Teacher":
        """The teacher with a further cost in its code."""
        return self._replace(bits=self.bits + nats / LN2, saved_bits=self.saved_bits - nats / LN2)


def smooth_basis(features: Features, loss: Loss) -> Basis:
    """A slope for each feature, its levels, and as many bends as there is room for."""
    blocks = [(at, *block) for at, feature in enumerate(features) for block in _blocks(feature)]
    room = min(settings.teacher_size / len(loss.constant()) ** (1 / 3), len(loss.weights))
    if sum(len(inputs) for _, _, inputs in blocks) > room:
        bends = [block for block in blocks if block[1] == BEND]
        blocks = [block for block in blocks if block[1] != BEND]
        room -= sum(len(inputs) for _, _, inputs in blocks)
        gradient = loss.gradient_hessian(loss.flat()).gradient.T
        bends.sort(key=lambda b: -(((b[2] @ gradient) ** 2).sum(1) / (b[2].var(1) + 1e-9)).max())
        sizes = np.cumsum([len(inputs) for _, _, inputs in bends])
        blocks += bends[: sizes.searchsorted(room, "right")]
    owners, kinds, inputs = zip(*blocks, strict=True)
    design = np.concatenate([np.ones((1, len(loss.weights))), *inputs], dtype=np.float32)
    centre(design, loss.weights)
    counts = list(map(len, inputs))
    return Basis(design, np.repeat(owners, counts), np.repeat(kinds, counts))


def _blocks(feature: Feature) -> Iterator[tuple[int, np.ndarray]]:
    """A feature's inputs by kind, scaled so that one prior suits all features."""
    if len(feature.knots):
        yield SLOPE, feature.positions[None] / (feature.positions.std() + np.float32(1e-9))
        knots = feature.position(feature.knots).astype(np.float32)[:, None]
        if (count := len(knots) - 1) > 1:
            pieces = (feature.positions - knots[:-1]) / np.maximum(knots[1:] - knots[:-1], 1e-30)
            yield BEND, pieces.clip(0, 1) / np.float32(math.sqrt(count))
        low, high = feature.knots[[0, -1]]
        if len(outer := feature.cuts[(feature.cuts < low) | (feature.cuts >= high)]):
            yield LEVEL, feature.values > outer[:, None]
    elif len(feature.cuts) == 1:
        step = feature.values[None] > feature.cuts[0]
        share = np.count_nonzero(step) / step.size
        yield SLOPE, step * np.float32(math.sqrt(2) / (share * (1 - share)) ** 0.25)
    else:
        yield LEVEL, feature.values == np.arange(len(feature.cuts) + 1)[:, None]


def term_basis(design: np.ndarray, loss: Loss, first_owner: int) -> Basis:
    """The basis of some terms, each with a variance of its own. Centres `design` in place."""
    centre(design, loss.weights)
    count = len(design) - 1
    return Basis(design, first_owner + np.arange(count), np.full(count, TERM))


def fit_teacher(basis: Basis, loss: Loss, start: Teacher | None = None) -> Teacher:
    """Fit the coefficients and their variances in turn. `start` has fitted the first inputs."""
    priors = Priors(basis, loss)
    prior_variances, prior_nats = priors.usual[basis.kinds], 0.0
    if start is None:
        loss = loss.adapted(loss.flat(), 1)
        regression = Regression(basis.design, loss, with_intercept(1 / prior_variances))
        fit = regression.flat()
    else:
        prior_variances[: len(start.variances)] = start.variances
        regression = Regression(basis.design, loss, with_intercept(1 / prior_variances))
        added = len(prior_variances) - len(start.variances)
        fit = regression.at(np.pad(start.coefficients, [(0, 0), (0, added)]))
    for rounds_left in reversed(range(settings.teacher_rounds)):
        hessian = regression.hessian(fit)
        covariance = np.linalg.inv(hessian)
        fit = regression.minimise(fit, covariance, settings.fit_steps, settings.fit_tolerance)
        freedom = (1 - regression.ridges * diagonal(covariance)).sum(0)[1:]
        loss = regression.loss.adapted(fit.predictor, 1 + float(freedom.sum()))
        if rounds_left:
            prior_variances, prior_nats = priors.estimate(fit.coefficients[:, 1:], freedom)
            regression = Regression(basis.design, loss, with_intercept(1 / prior_variances))
            fit = fit._replace(derivatives=loss.gradient_hessian(fit.predictor))
    volume = (
        np.linalg.slogdet(hessian)[1] - np.log(hessian[:, 0, 0]) + np.log(prior_variances).sum()
    )
    penalty = (regression.ridges * fit.coefficients**2).sum()
    bits, saved = (
        of(fit.predictor, 1 + float(freedom.sum())) for of in (loss.bits, loss.saved_bits)
    )
    # The density ratio of Savage and Dickey, with each coefficient taken by itself, for one output.
    posterior = diagonal(covariance)[:, 1:]
    doubled = fit.coefficients[:, 1:] ** 2 / posterior + np.log(posterior / prior_variances)
    cells = basis.owners * len(KINDS) + basis.kinds
    support = np.bincount(cells, doubled.mean(0) / 2, len(KINDS) * (basis.owners.max() + 1))
    support = support.reshape(-1, len(KINDS))
    teacher = Teacher(loss, fit.predictor, bits, saved, fit.coefficients, prior_variances, support)
    return teacher.charged(float(volume.sum() + penalty) / 2 + prior_nats)


class Priors:
    """The variances of a basis's coefficients at three levels: a group, a kind and the table."""

    def __init__(self, basis: Basis, loss: Loss) -> None:
        keys, self.groups = np.unique(basis.owners * len(KINDS) + basis.kinds, return_inverse=True)
        self.kinds = keys % len(KINDS)
        variances = (
            settings.slope_variance,
            settings.bend_variance,
            settings.level_variance,
            settings.term_variance,
        )
        self.usual = np.array(variances) * loss.effect_scale**2

    def estimate(self, coefficients: np.ndarray, freedom: np.ndarray) -> tuple[np.ndarray, float]:
        """Each input's variance, and the nats of each level's departure from the next.

        `freedom` is how far the rows have determined each input's coefficients, from 0 to 1 each.
        """
        group_prior, kind_prior = settings.group_prior_effects, settings.kind_prior_effects
        squares = np.bincount(self.groups, (coefficients**2).sum(0))
        counts = np.bincount(self.groups, freedom.clip(0))
        telling = group_prior / (counts + group_prior)  # so that no one group decides its kind
        kind_squares = np.bincount(self.kinds, squares * telling, len(KINDS)) / self.usual
        kind_counts = np.bincount(self.kinds, counts * telling, len(KINDS))
        table = (kind_squares.sum() + 1) / (kind_counts.sum() + 1)
        by_kind = self.usual * (kind_squares + kind_prior * table) / (kind_counts + kind_prior)
        by_group = (squares + group_prior * by_kind[self.kinds]) / (counts + group_prior)
        nats = group_prior * _departure(by_kind[self.kinds] / by_group)
        nats += kind_prior * _departure(self.usual * table / by_kind) + _departure(1 / table)
        return by_group[self.groups], nats


def _departure(ratios: np.ndarray) -> float:
    """The nats for each effect of a prior, whose variance is these multiples of those found."""
    return float(np.sum(ratios - 1 - np.log(ratios))) / 2


def with_levels_ordered(features: Features, basis: Basis, teacher: Teacher) -> Features:
    """The features with each category's levels in the order of their effects on the teacher.

    With many classes that is their order along the direction in which they differ most.
    """
    ordered = Features(features)
    for at in (at for at, f in enumerate(features) if f.kind == "level" and len(f.cuts) > 1):
        effects = teacher.coefficients[:, 1:][:, basis.owners == at]
        direction = effects[0] if len(effects) == 1 else np.linalg.svd(effects, False)[2][0]
        ordered[at] = features[at].reordered(np.argsort(direction, kind="stable"))
    return ordered
