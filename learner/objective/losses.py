"""The loss for a card: how many bits the targets take, given each row's place on a line.

Glossary
    line       the sum of a row's effects, which the link turns into a risk or an amount
    pull       how fast a row's loss, in nats, falls as its line rises
    curvature  how fast that pull fades
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from learner.objective import tuning

Link = Literal["logit", "identity", "log"]

LN2 = math.log(2)
LINE_LIMIT = 25.0  # of log-odds or logarithms, so that nothing overflows
LEAST_VARIANCE = 1e-7  # of an amount's own, so that a faultless fit has a finite length


@dataclass(frozen=True, eq=False)
class Loss:
    """Class 1 as a coin, or an amount as a normal variable of the variance that fits best.

    Amounts are taken to be scaled, so that their variance is 1 or, for "log", their mean.

    >>> coins = Loss("logit", np.array([0.0, 1.0]), np.array([4.0, 4.0]))
    >>> coins.bits(np.zeros(2))
    8.0
    """

    link: Link
    targets: np.ndarray
    weights: np.ndarray  # in rows of evidence
    goals: np.ndarray | None = None  # what is fitted in place of the targets

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def mean(self) -> float:
        return float(self.weights @ self.targets) / self.total

    @cached_property
    def spread(self) -> float:
        """The scale of effects: 1 for log-odds, and else the targets' standard deviation."""
        if self.link == "logit":
            return 1.0
        return math.sqrt(self.weights @ (self.targets - self.mean) ** 2 / self.total) or 1.0

    @cached_property
    def flat_line(self) -> np.ndarray:
        """The best line that is the same for all rows."""
        odds = self.mean / (1 - self.mean) if self.link == "logit" else self.mean
        return np.full(len(self.targets), odds if self.link == "identity" else math.log(odds))

    @cached_property
    def flat_bits(self) -> float:
        return self.bits(self.flat_line)

    def means(self, line: np.ndarray) -> np.ndarray:
        if self.link == "identity":
            return line
        grown = np.exp(line.clip(-LINE_LIMIT, LINE_LIMIT))
        return grown if self.link == "log" else grown / (1 + grown)

    def _variance(self, squares: np.ndarray) -> float:
        return float(self.weights @ squares) / self.total + LEAST_VARIANCE * self.spread**2

    def slopes(self, line: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's pull and curvature. On a log scale the variance follows the mean."""
        means = self.means(line)
        misses = (self.targets if self.goals is None else self.goals) - means
        if self.link == "logit":
            return self.weights * misses, self.weights * np.maximum(means * (1 - means), 1e-5)
        shape = means if self.link == "log" else 1.0
        weights = self.weights / self._variance((self.targets - means) ** 2 / shape)
        return weights * misses, weights * shape

    def bits(self, line: np.ndarray) -> float:
        """For amounts this is the length beyond that of the mean alone, so it is negative."""
        means = self.means(line)
        if self.link == "logit":
            return float(-self.weights @ np.log2(np.where(self.targets > 0, means, 1 - means)))
        shape = means if self.link == "log" else np.ones(1)
        variance = self._variance((self.targets - means) ** 2 / shape) / self.spread**2
        return float((self.weights * np.log2(variance * shape)).sum()) / 2

    def taught(self, line: np.ndarray, step: np.ndarray) -> "Loss":
        """The loss whose goals are the means after a step of Newton's method from a line.

        The means move along their tangent, which keeps their sum as the step assumed.
        """
        means = self.means(line)
        slopes = {"identity": 1, "log": means, "logit": means * (1 - means)}[self.link]
        goals = means + slopes * step
        goals += (1 - tuning.TEACHER_SHARE) * (self.targets - goals)
        limits = {"identity": (-np.inf, np.inf), "log": (0, np.inf), "logit": (0, 1)}[self.link]
        return replace(self, goals=goals.clip(*limits))
