"""Losses: the length of the targets given a linear predictor, with its gradient and Hessian.

A predictor is a float32 array (outputs, rows). It has one output, except under the softmax, which
has one for each class. The code that fits a card never asks which loss it has.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from learner.objective.length import LN2
from learner.objective.targets import RESOLUTION, amount_bits

PREDICTOR_LIMIT = 30.0  # on log-odds and logarithms, so that nothing overflows
NEWTON_STEPS = 40
MAX_STEP = 2.0  # of log-odds, in one step of Newton's method


class Derivatives(NamedTuple):
    """A loss in nats, up to a constant, and its derivatives by each output of each row."""

    nats: float
    gradient: np.ndarray
    hessian: np.ndarray  # the expected diagonal, which is never negative


@dataclass(frozen=True, eq=False)
class Loss(ABC):
    """The targets of some rows, and how a predictor is judged on them."""

    targets: np.ndarray  # float32 (classes, rows) of shares, or (1, rows)
    weights: np.ndarray  # float32 (rows,): how many independent rows each counts as

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum(dtype=float))

    @cached_property
    def average(self) -> np.ndarray:
        return self.targets @ self.weights.astype(float) / self.total

    @property
    def effect_scale(self) -> float:
        """The size of a large effect on the predictor."""
        return 1.0

    @abstractmethod
    def constant(self) -> np.ndarray:
        """(outputs,): the best predictor that is the same for all rows."""

    @abstractmethod
    def inverse_link(self, predictor: np.ndarray) -> np.ndarray:
        """The expected targets."""

    @abstractmethod
    def gradient_hessian(self, predictor: np.ndarray) -> Derivatives:
        """The loss and its derivatives."""

    def flat(self) -> np.ndarray:
        """The constant as a predictor."""
        return np.repeat(self.constant().astype(np.float32)[:, None], len(self.weights), axis=1)

    def bits(self, predictor: np.ndarray, fitted_count: float) -> float:
        """The length of the targets, given a predictor with so many fitted parameters."""
        return self.gradient_hessian(predictor).nats / LN2

    def saved_bits(self, predictor: np.ndarray, fitted_count: float) -> float:
        """How much a predictor tells about the targets' means, beyond what the constant does."""
        return self.bits(self.flat(), 1) - self.bits(predictor, fitted_count)

    def adapted(self, predictor: np.ndarray, fitted_count: float) -> Self:
        """The loss with its own parameters, such as a variance, estimated at this predictor."""
        return self

    def imitating(self, predictor: np.ndarray) -> Self:
        """The loss whose targets are the expected ones at this predictor."""
        return replace(self, targets=self.inverse_link(predictor))

    def take(self, rows: np.ndarray | slice, strides: np.ndarray) -> Self:
        """The loss on some of the rows, each of which stands for its stride."""
        return replace(self, targets=self.targets[:, rows], weights=self.weights[rows] * strides)

    def best_shift(self, predictor: np.ndarray) -> np.ndarray:
        """(outputs,): what to add to a predictor, so that the targets and it have equal means."""
        shift = self.constant() - predictor @ self.weights / self.total
        for _ in range(NEWTON_STEPS):
            _, gradient, hessian = self.gradient_hessian(
                predictor + shift.astype(np.float32)[:, None]
            )
            step = gradient.sum(1, dtype=float) / (hessian.sum(1, dtype=float) + 1e-30)
            shift -= step.clip(-MAX_STEP, MAX_STEP)
            if abs(step).max() < 1e-3:
                break
        return shift

    def _sum(self, values: np.ndarray) -> float:
        return float((values * self.weights).sum(dtype=float))


def _exp(values: np.ndarray) -> np.ndarray:
    return np.exp(values.clip(-PREDICTOR_LIMIT, PREDICTOR_LIMIT))


class Logistic(Loss):
    """Two classes. The target is 1 for the event.

    >>> coins = Logistic(np.float32([[0, 1]]), np.float32([4, 4]))
    >>> round(coins.bits(coins.flat(), 1), 3)
    8.0
    """

    def constant(self) -> np.ndarray:
        return np.log(self.average / (1 - self.average))

    def inverse_link(self, predictor: np.ndarray) -> np.ndarray:
        return 1 / (1 + _exp(-predictor))

    def gradient_hessian(self, predictor: np.ndarray) -> Derivatives:
        odds = _exp(-abs(predictor))  # of the less likely class, which keeps small risks precise
        likelier, is_event = 1 / (1 + odds), predictor > 0
        risks = np.where(is_event, likelier, odds * likelier)
        nats = self._sum(np.log1p(odds) + predictor * (is_event - self.targets))
        gradient = self.weights * (risks - self.targets)
        return Derivatives(nats, gradient, self.weights * odds * likelier**2)


class Multinomial(Loss):
    """Many classes, by the softmax of an output for each."""

    def constant(self) -> np.ndarray:
        return np.log(self.average)

    def inverse_link(self, predictor: np.ndarray) -> np.ndarray:
        odds = _exp(predictor - predictor.max(0))
        return odds / odds.sum(0)

    def gradient_hessian(self, predictor: np.ndarray) -> Derivatives:
        """The diagonal is raised for the terms between classes that it omits (Friedman, 2001)."""
        shifted = predictor - predictor.max(0)
        shares = _exp(shifted)
        sums = shares.sum(0)
        shares /= sums
        nats = self._sum(np.log(sums) - np.einsum("kn,kn->n", self.targets, shifted))
        raised = self.weights * np.float32(len(shares) / (len(shares) - 1))
        gradient = self.weights * (shares - self.targets)
        return Derivatives(nats, gradient, raised * shares * (1 - shares))


@dataclass(frozen=True, eq=False)
class CumulativeLogit(Loss):
    """Ordered classes on one output, with a cutoff between each two (McCullagh, 1980)."""

    cutoffs: np.ndarray | None = None  # None stands for those of the constant

    @cached_property
    def above(self) -> Logistic:
        """The loss with one output for each cutoff: whether the class lies above it."""
        return Logistic(self.targets[:0:-1].cumsum(0)[::-1], self.weights)

    def constant(self) -> np.ndarray:
        return np.zeros(1)

    def _chances_above(self, predictor: np.ndarray) -> np.ndarray:
        """(classes + 1, rows): the chance of each class or a higher one, and then 0."""
        cutoffs = -self.above.constant() if self.cutoffs is None else self.cutoffs
        inner = self.above.inverse_link(predictor.astype(float) - cutoffs[:, None])
        return np.vstack([np.ones_like(predictor), inner, np.zeros_like(predictor)])

    def saved_bits(self, predictor: np.ndarray, fitted_count: float) -> float:
        return replace(self, cutoffs=None).bits(self.flat(), 1) - self.bits(predictor, fitted_count)

    def inverse_link(self, predictor: np.ndarray) -> np.ndarray:
        return -np.diff(self._chances_above(predictor), axis=0).astype(np.float32)

    def gradient_hessian(self, predictor: np.ndarray) -> Derivatives:
        chances = self._chances_above(predictor)
        shares = np.maximum(chances[:-1] - chances[1:], 1e-14)
        scores = 1 - chances[:-1] - chances[1:]  # the derivative of each class's log probability
        nats = -self._sum((self.targets * np.log(shares)).sum(0))
        gradient = -self.weights * (self.targets * scores).sum(0, np.float32, keepdims=True)
        hessian = self.weights * (shares * scores**2).sum(0, np.float32, keepdims=True)
        return Derivatives(nats, gradient, hessian)

    def adapted(self, predictor: np.ndarray, fitted_count: float) -> Self:
        """Cutoffs that fit a multiple of the predictor, since the two must grow together."""
        cutoffs = -self.above.constant() if self.cutoffs is None else self.cutoffs
        stretch, values = 0.0, predictor[0].astype(float)
        for _ in range(2):
            shifted = (1 + stretch) * values - cutoffs[:, None]
            _, gradient, hessian = self.above.gradient_hessian(shifted)
            system = np.diag([*hessian.sum(1), (hessian @ values**2).sum()])
            system[-1, :-1] = system[:-1, -1] = -hessian @ values
            aim = [*-gradient.sum(1), (gradient @ values).sum() + stretch]
            step = np.linalg.solve(system + np.eye(len(system)), aim)
            cutoffs, stretch = np.sort(cutoffs - step[:-1]), stretch - step[-1]
        return replace(self, cutoffs=cutoffs)


@dataclass(frozen=True, eq=False)
class AmountLoss(Loss):
    """Amounts, or amounts for each unit of exposure, as `shift` + `scale` * the targets."""

    shift: float = 0.0
    scale: float = 1.0
    exposure: np.ndarray | None = None  # float32 (rows,), with a mean of about 1
    dispersion: float = 1.0  # the variance of a target whose mean and exposure are 1

    @cached_property
    def precisions(self) -> np.ndarray:
        """Each row's weight in the fit."""
        return self.weights if self.exposure is None else self.weights * self.exposure

    @cached_property
    def average(self) -> np.ndarray:
        return self.targets @ self.precisions.astype(float) / self.precisions.sum(dtype=float)

    @cached_property
    def spread(self) -> float:
        """The standard deviation of the targets."""
        return math.sqrt((self.targets[0] - self.average) ** 2 @ self.precisions / self.total)

    def take(self, rows: np.ndarray | slice, strides: np.ndarray) -> Self:
        exposure = None if self.exposure is None else self.exposure[rows]
        return replace(super().take(rows, strides), exposure=exposure)

    def bits(self, predictor: np.ndarray, fitted_count: float) -> float:
        sizes = 1 if self.exposure is None else self.exposure
        amounts, predictions = (
            (self.shift / self.scale + values[0].astype(float)) * sizes
            for values in (self.targets, self.inverse_link(predictor))
        )
        bits = amount_bits(amounts, predictions, self.weights.astype(float))
        return bits + self._variance_bits(fitted_count)

    def saved_bits(self, predictor: np.ndarray, fitted_count: float) -> float:
        """By the fall in deviance, as a share of Pearson's statistic for the constant.

        `bits` would also reward a predictor that only tells where the large errors lie, as one
        that follows a heavy tail's noise does.
        """
        null = self.adapted(self.flat(), 0)
        fall = null.gradient_hessian(self.flat()).nats - null.gradient_hessian(predictor).nats
        left = max(1 - 2 * fall / self.total, RESOLUTION**2)
        return -self.total / 2 * math.log2(left) - self._variance_bits(fitted_count)

    def _variance_bits(self, fitted_count: float) -> float:
        """The cost of using the true variance, where a fit has made its own errors too small."""
        share = self._free_count(fitted_count) / self.total
        return self.total * (share - 1 - math.log(share)) / 2 / LN2

    def adapted(self, predictor: np.ndarray, fitted_count: float) -> Self:
        """Pearson's estimate of the dispersion."""
        means = self.inverse_link(predictor)[0]
        squares = (self.targets[0] - means) ** 2 / self.variances(means)
        variance = float(squares @ self.precisions) / self._free_count(fitted_count)
        return replace(self, dispersion=max(variance, (self.spread * RESOLUTION) ** 2))

    def variances(self, means: np.ndarray) -> np.ndarray | float:
        """The variance of a target with each of these means, as a multiple of the dispersion."""
        return 1.0

    def _free_count(self, fitted_count: float) -> float:
        return max(self.total - fitted_count, self.total / 100)


class Normal(AmountLoss):
    """An amount whose effects add, by least squares."""

    def constant(self) -> np.ndarray:
        return self.average

    def inverse_link(self, predictor: np.ndarray) -> np.ndarray:
        return predictor

    def gradient_hessian(self, predictor: np.ndarray) -> Derivatives:
        errors, hessian = predictor - self.targets, self.precisions[None] / self.dispersion
        gradient = hessian * errors
        return Derivatives(float((gradient * errors).sum(dtype=float)) / 2, gradient, hessian)


class Poisson(AmountLoss):
    """An amount whose effects multiply, by quasi-likelihood (Wedderburn, 1974).

    It allows zeros and fractions, and its predictions add up to the targets on every line.
    """

    @property
    def effect_scale(self) -> float:
        return min(self.spread, 1.0)

    def constant(self) -> np.ndarray:
        return np.log(self.average)

    def inverse_link(self, predictor: np.ndarray) -> np.ndarray:
        return _exp(predictor)

    def variances(self, means: np.ndarray) -> np.ndarray | float:
        return means

    def gradient_hessian(self, predictor: np.ndarray) -> Derivatives:
        logs = predictor.astype(float).clip(-PREDICTOR_LIMIT, PREDICTOR_LIMIT)
        means, precisions = np.exp(logs), self.precisions / self.dispersion
        nats = float((means - 1 - self.targets * logs)[0] @ precisions)
        gradient, hessian = precisions * (means - self.targets), precisions * means
        return Derivatives(nats, gradient.astype(np.float32), hessian.astype(np.float32))
