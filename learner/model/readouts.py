"""From a score to an answer: class probabilities, or an amount.

Glossary
    leaf   the scores that share an answer; the terminals of the ordered form are leaves
    value  a leaf's answer, as a row of numbers: one for each class, or the one amount
"""

from dataclasses import dataclass

import numpy as np

from learner.objective.losses import Link


@dataclass(frozen=True, eq=False)
class Table:
    """Listed values. The leaf is the exit, or on a card the total's remainder or its band.

    >>> Table(np.eye(3), cuts=(1, 4)).leaves(np.arange(6)).tolist()
    [0, 0, 1, 1, 1, 2]
    """

    values: np.ndarray  # float64 (leaves, classes), or (leaves, 1) for an amount
    cuts: tuple[int, ...] | None = None  # the highest total of each band but the last
    period: int | None = None

    def leaves(self, scores: np.ndarray) -> np.ndarray:
        if self.period is not None:
            return scores % self.period
        return scores if self.cuts is None else np.searchsorted(self.cuts, scores)

    def leaf_values(self, scores: np.ndarray, event: int | None) -> np.ndarray:
        return self.values


@dataclass(frozen=True)
class Formula:
    """A card's total on a scale. Each total is a leaf, and the value rises with it.

    logit     the event's risk is 1 / (1 + exp(-(base + step * total)))
    identity  the amount is base + step * total
    log       the amount is base * (1 + step) ** total

    >>> Formula("identity", 0.1, 0.1).at(np.array([2])).tolist()
    [0.3]
    """

    link: Link
    base: float
    step: float

    def at(self, totals: np.ndarray) -> np.ndarray:
        """The risk or the amount for each total."""
        if self.link == "log":
            return self.base * (1 + self.step) ** totals
        line = self.base + self.step * totals
        if self.link == "logit":
            return 1 / (1 + np.exp(-line.clip(-700, 700)))
        digits = self.decimals
        return line.round(digits) if digits < 15 else line

    @property
    def decimals(self) -> int:
        """The decimal places of base and step, and so of any sum of them."""
        texts = (np.format_float_positional(x, trim="-") for x in (self.base, self.step))
        return max(len(text.partition(".")[2]) for text in texts)

    def leaves(self, scores: np.ndarray) -> np.ndarray:
        """Assumes that `scores` are all the card's totals, rising."""
        return np.arange(len(scores))

    def leaf_values(self, scores: np.ndarray, event: int | None) -> np.ndarray:
        values = self.at(scores)
        if self.link != "logit":
            return values[:, None]
        return np.column_stack([1 - values, values] if event else [values, 1 - values])


Readout = Table | Formula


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
            raise ValueError(
                f"coverage must be a share above 0 and at most {widest:.3g}, not {coverage!r}."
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
