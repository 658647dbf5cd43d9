"""From a score to an answer: the probabilities of the classes, or an amount.

A score is a graph's exit, or the sum of the points of a card's lines. The total that a card prints
is its score plus the readout's starting points. Scores that share an answer make a leaf.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from learner.errors import OptionError

Link = Literal["logit", "identity", "log"]


@dataclass(frozen=True, eq=False)
class Table:
    """Listed values. The leaf is the exit, or on a card the total's remainder or its band.

    >>> Table(np.eye(3), cuts=(1, 4)).leaves(np.arange(6)).tolist()
    [0, 0, 1, 1, 1, 2]
    """

    values: np.ndarray  # float64 (leaves, classes), or (leaves, 1) for an amount
    cuts: tuple[int, ...] | None = None  # the highest total of each band but the last
    period: int | None = None
    start = 0

    def leaves(self, scores: np.ndarray) -> np.ndarray:
        if self.period is not None:
            return scores % self.period
        return scores if self.cuts is None else np.searchsorted(self.cuts, scores)

    def leaf_values(self, scores: np.ndarray, event: int | None) -> np.ndarray:
        return self.values


@dataclass(frozen=True)
class Formula:
    """A card's total on a scale. Each score is a leaf, and its total is start + score.

    logit     the event's risk is 1 / (1 + exp(-(base + step * total)))
    identity  the amount is base + step * total
    log       the amount is base * (1 + step) ** total

    An amount is held within the limits. The step is negative on a card where higher is safer.

    >>> Formula("identity", 0.1, 0.1).at(np.array([2])).tolist()
    [0.3]
    """

    link: Link
    base: float
    step: float
    limits: tuple[float, float] = (-math.inf, math.inf)
    start: int = 0

    def at(self, scores: np.ndarray) -> np.ndarray:
        """The risk or the amount for each score."""
        totals = np.asarray(scores, np.float64) + self.start
        if self.link == "log":
            return (self.base * (1 + self.step) ** totals).clip(*self.limits)
        line = self.base + self.step * totals
        if self.link == "logit":
            return _logistic(line)
        digits = self.decimals
        return (line.round(digits) if digits < 15 else line).clip(*self.limits)

    @property
    def decimals(self) -> int:
        """The decimal places of base and step, and so of any sum of them."""
        texts = (np.format_float_positional(x, trim="-") for x in (self.base, self.step))
        return max(len(text.partition(".")[2]) for text in texts)

    def leaves(self, scores: np.ndarray) -> np.ndarray:
        """Assumes that `scores` are all the card's scores, rising."""
        return np.arange(len(scores))

    def leaf_values(self, scores: np.ndarray, event: int | None) -> np.ndarray:
        values = self.at(scores)
        if self.link != "logit":
            return values[:, None]
        return np.column_stack([1 - values, values] if event else [values, 1 - values])


@dataclass(frozen=True)
class Grades:
    """Ordered classes on one column of points (the cumulative logit model).

    The probability of a class above class k is 1 / (1 + exp(cutoffs[k] - step * total)). Each score
    is a leaf.

    >>> Grades(1.0, (0.0, 99.0)).leaf_values(np.array([0]), None).round(3).tolist()
    [[0.5, 0.5, 0.0]]
    """

    step: float
    cutoffs: tuple[float, ...]  # rising, one fewer than the classes
    start = 0

    def leaves(self, scores: np.ndarray) -> np.ndarray:
        """Assumes that `scores` are all the card's scores, rising."""
        return np.arange(len(scores))

    def leaf_values(self, scores: np.ndarray, event: int | None) -> np.ndarray:
        above = _logistic(self.step * scores[:, None] - np.array(self.cutoffs))
        return abs(np.diff(above, axis=1, prepend=1.0, append=0.0))


@dataclass(frozen=True)
class Softmax:
    """A column of points for each class, which starts from that class's base. It has no leaves.

    The probabilities are proportional to exp(step * (base + score)).

    >>> Softmax((0, 1, 1), math.log(2)).at(np.array([[1, 0, 1]])).tolist()
    [[0.25, 0.25, 0.5]]
    """

    bases: tuple[int, ...]
    step: float  # above 0

    @property
    def start(self) -> np.ndarray:
        return np.array(self.bases, np.int64)

    def at(self, scores: np.ndarray) -> np.ndarray:
        """The probabilities for (rows, classes) of scores."""
        totals = scores + self.start
        odds = np.exp(self.step * (totals - totals.max(1, keepdims=True)))
        return odds / odds.sum(1, keepdims=True)


Readout = Table | Formula | Grades | Softmax


def _logistic(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds.clip(-700, 700)))


@dataclass(frozen=True, eq=False)
class Spread:
    """How far amounts lie from their predictions, in each band of predictions."""

    cuts: np.ndarray  # the highest prediction of each band but the last
    levels: np.ndarray  # rising shares from 0 to 1
    errors: np.ndarray  # (bands, levels): the quantiles of the amount less the prediction
    limits: tuple[float, float] = (-np.inf, np.inf)  # 0, on the side that no amount has crossed

    def interval(self, predictions: np.ndarray, coverage: float) -> np.ndarray:
        """(predictions, 2): the ends of the central interval with this coverage."""
        widest = self.levels[-1] - self.levels[0]
        if not 0 < coverage <= widest + 1e-9:
            raise OptionError(
                f"coverage must be a share above 0 and at most {widest:.3g}, not {coverage!r}.",
                "coverage",
            )
        tails = [(1 - coverage) / 2, (1 + coverage) / 2]
        ends = np.array([np.interp(tails, self.levels, band) for band in self.errors])
        ends = np.column_stack([np.minimum(ends[:, 0], 0), np.maximum(ends[:, 1], 0)])
        found = (predictions[:, None] + ends[self.cuts.searchsorted(predictions)]).clip(
            *self.limits
        )
        found[:, 0] = np.minimum(found[:, 0], predictions)
        found[:, 1] = np.maximum(found[:, 1], predictions)
        return found
