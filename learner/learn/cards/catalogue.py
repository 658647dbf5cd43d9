"""The factors that a card may use, and Rao's score test of all of them at once."""

import math
from collections.abc import Sequence

import numpy as np

from learner.learn.cards.features import Factor, Features, Term
from learner.learn.cards.regression import ROUNDING, diagonal
from learner.objective.losses import Derivatives
from learner.settings import settings


class Catalogue:
    """Each feature's steps, single levels and ramps between any two knots.

    Every factor is the difference of two atoms, so one matrix product sums any weights over all
    factors. The atoms are the zero row, the steps, the hinges max(position - knot, 0), and the
    squares of the hinges.
    """

    def __init__(self, features: Features) -> None:
        ramped = [(at, f) for at, f in enumerate(features) if f.kind == "number" and len(f.knots)]
        first_hinge = 1 + sum(len(feature.cuts) for feature in features)
        hinge_count = sum(len(feature.knots) - 1 for _, feature in ramped)
        self._atoms = np.empty((first_hinge + 2 * hinge_count, len(features[0].values)), np.float32)
        self._atoms[0] = 0
        entries: list[tuple[int, float, float, int, int, float]] = []
        at = 1
        for number, feature in enumerate(features):
            cuts = feature.cuts.tolist()
            self._atoms[at : at + len(cuts)] = feature.values > feature.cuts[:, None]
            entries += [(number, cut, math.inf, at + k, 0, 0) for k, cut in enumerate(cuts)]
            if feature.kind == "level":
                inner = range(len(cuts) - 1)
                entries += [(number, cuts[k], cuts[k + 1], at + k, at + k + 1, 0) for k in inner]
            at += len(cuts)
        for number, feature in ramped:
            places, count = feature.position(feature.knots), len(feature.knots) - 1
            hinges = self._atoms[at : at + count]
            np.subtract(feature.positions, places[:-1, None].astype(np.float32), out=hinges)
            np.maximum(hinges, 0, out=hinges)
            knots, ends, atoms = (
                feature.knots.tolist(),
                places.tolist(),
                [*range(at, at + count), 0],
            )
            entries += [
                (number, knots[a], knots[b], atoms[a], atoms[b], max(ends[b] - ends[a], 1e-9))
                for b in range(count + 1)
                for a in range(b)
                if b > a + 1 or knots[a] not in feature.lone_knots  # that would be a step
            ]
            at += count
        np.square(self._atoms[first_hinge:at], out=self._atoms[at:])
        self._entries, table = entries, np.array(entries)
        self.owners, self._first, self._second = table[:, [0, 3, 4]].T.astype(np.intp)
        self._widths, self.is_ramp = table[:, 5], table[:, 5] > 0
        self._squares = np.concatenate([np.arange(first_hinge), at + np.arange(hinge_count)])
        self.features = features
        # The factors that a smooth teacher can express.
        self.is_smooth = np.array(
            [w > 0 or features[n].is_smooth_step(cut) for n, cut, *_, w in entries]
        )
        # The factors of one feature and one shape, step or ramp, are a family.
        self.families = 2 * self.owners + self.is_ramp
        self.family_sizes = np.bincount(self.families, minlength=2 * len(features))

    def factor(self, number: int) -> Factor:
        feature, low, high, _, _, width = self._entries[number]
        return Factor(feature, low, high, width > 0)

    def _moments(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(weights, factors): the weighted sum of each factor, and of its square."""
        totals = (weights @ self._atoms.T).astype(float)
        first, second = totals[:, self._first], totals[:, self._second]
        squares = totals[:, self._squares[self._first]] - totals[:, self._squares[self._second]]
        scale = 1 / np.where(self.is_ramp, self._widths, 1)
        return (first - second) * scale, (squares - 2 * self._widths * second) * scale**2

    def gains(self, derivatives: Derivatives, design: np.ndarray, ridge: float) -> np.ndarray:
        """The nats that each factor would save beside the inputs of a fitted design.

        How far the design explains a factor is measured once, with the outputs' mean Hessian.
        """
        _, gradient, hessian = derivatives
        outputs, weighted = len(gradient), design * hessian.mean(0)
        sums, squares = self._moments(np.concatenate([gradient, hessian, weighted]))
        by_gradient, by_hessian, cross = np.split(sums, [outputs, 2 * outputs])
        gram = (weighted @ design.T).astype(float)
        diagonal(gram)[:] += ROUNDING * diagonal(gram) + 1e-9
        solved = np.linalg.inv(gram) @ cross
        unexplained = (squares[2 * outputs] - (cross * solved).sum(0)).clip(0)
        whole = (squares[2 * outputs] - cross[0] ** 2 / gram[0, 0]).clip(1e-9)
        masses = hessian.sum(1, keepdims=True) + 1e-9
        variances = (squares[outputs : 2 * outputs] - by_hessian**2 / masses).clip(0)
        scores = by_gradient - (gradient @ design.T) @ solved
        left = variances * (unexplained / whole + settings.collinear_share) + ridge
        return (scores**2 / left).sum(0) / 2

    def nested_gains(
        self, derivatives: Derivatives, contexts: Sequence[Term], ridge: float
    ) -> np.ndarray:
        """(contexts, factors): about the nats that each factor would save within each context."""
        _, gradient, hessian = derivatives
        outputs, masks = len(gradient), self.features.design(contexts)[1:]
        weights = masks[:, None] * np.vstack([gradient, hessian.sum(0)])
        sums, squares = self._moments(weights.reshape(-1, masks.shape[1]))
        sums, squares = sums.reshape(len(masks), outputs + 1, -1), squares[outputs :: outputs + 1]
        by_output = masks @ hessian.T
        masses = by_output.sum(1, keepdims=True) + 1e-9
        means = sums[:, outputs] / masses
        variances = (squares - means * sums[:, outputs]).clip(0)
        scores = sums[:, :outputs] - (masks @ gradient.T)[:, :, None] * means[:, None]
        # The factor's plain term would explain as much of it as the context's share of the rows.
        outside = (1 - masses / hessian.sum()).clip(settings.least_share)
        shares = (by_output / masses).clip(settings.least_share / outputs) * outside
        gains = (scores**2 / (variances[:, None] * shares[:, :, None] + ridge)).sum(1) / 2
        columns = np.array([feature.column.index for feature in self.features])
        for row, context in zip(gains, contexts, strict=True):
            for factor in context:
                row[columns[self.owners] == columns[factor.feature]] = 0
        return gains


def best_of_groups(gains: np.ndarray, groups: np.ndarray, each: int, count: int) -> list[int]:
    """The positions of the `count` greatest positive gains, with at most `each` from one group.

    >>> best_of_groups(np.array([5.0, 4, 3, 0]), np.array([0, 0, 1, 2]), 1, 3)
    [0, 2]
    """
    order = np.lexsort((-gains, groups))
    places = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    order = order[(places < each) & (gains[order] > 0)]
    return order[np.argsort(-gains[order], kind="stable")[:count]].tolist()
