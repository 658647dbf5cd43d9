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
    factors. The atoms are the zero row, the steps, and the hinges max(position - knot, 0). The
    factors' variances only rank them, so a sample of the rows is enough for those.
    """

    def __init__(self, features: Features) -> None:
        ramped = [(at, f) for at, f in enumerate(features) if f.kind == "number" and len(f.knots)]
        first_hinge = 1 + sum(len(feature.cuts) for feature in features)
        hinge_count = sum(len(feature.knots) - 1 for _, feature in ramped)
        self._atoms = np.empty((first_hinge + hinge_count, len(features[0].values)), np.float32)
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
        self._stride = -(-self._atoms.shape[1] // settings.variance_rows)
        sampled = self._atoms[:, :: self._stride]
        self._sampled = np.concatenate([sampled, np.square(sampled[first_hinge:])])
        self._entries, table = entries, np.array(entries)
        self.owners, self._first, self._second = table[:, [0, 3, 4]].T.astype(np.intp)
        self._widths, self.is_ramp = table[:, 5], table[:, 5] > 0
        self._scales = 1 / np.where(self.is_ramp, self._widths, 1)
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

    def _sums(self, weights: np.ndarray) -> np.ndarray:
        """(weights, factors): the weighted sum of each factor."""
        totals = (weights @ self._atoms.T).astype(float)
        return (totals[:, self._first] - totals[:, self._second]) * self._scales

    def _moments(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same and the sum of each factor's square, on the rows that estimate variances."""
        totals = (weights @ self._sampled.T).astype(float)
        first, second = totals[:, self._first], totals[:, self._second]
        squares = totals[:, self._squares[self._first]] - totals[:, self._squares[self._second]]
        squares -= 2 * self._widths * second
        return (first - second) * self._scales, squares * self._scales**2

    def _on_sample(self, hessian: np.ndarray) -> np.ndarray:
        """The Hessian of the rows that estimate variances, scaled up to stand for all."""
        return hessian[:, :: self._stride] * np.float32(self._stride)

    def gains(self, derivatives: Derivatives, design: np.ndarray, ridge: float) -> np.ndarray:
        """About the nats that each factor would save beside the inputs of a fitted design.

        How far the design explains a factor is measured once, with the outputs' mean Hessian.
        """
        gradient, hessian = derivatives.gradient, self._on_sample(derivatives.hessian)
        outputs, inputs = len(gradient), np.ascontiguousarray(design[:, :: self._stride])
        weighted = inputs * hessian.mean(0)
        sums, squares = self._moments(np.concatenate([hessian, weighted]))
        gram, cross = (weighted @ inputs.T).astype(float), sums[outputs:]
        diagonal(gram)[:] += ROUNDING * diagonal(gram) + 1e-9
        solved = np.linalg.inv(gram) @ cross
        unexplained = (squares[outputs] - (cross * solved).sum(0)).clip(0)
        whole = (squares[outputs] - cross[0] ** 2 / gram[0, 0]).clip(1e-9)
        masses = hessian.sum(1, keepdims=True) + 1e-9
        variances = (squares[:outputs] - sums[:outputs] ** 2 / masses).clip(0)
        scores = self._sums(gradient) - (gradient @ design.T) @ solved
        left = variances * (unexplained / whole + settings.collinear_share)
        return (scores**2 / (left + ridge + self._unseen(hessian))).sum(0) / 2

    def _unseen(self, hessian: np.ndarray) -> float:
        """The curvature of the rows that the sample skips beside each one, which it may miss."""
        return float(hessian.mean()) * (1 - 1 / self._stride)

    def nested_gains(
        self, derivatives: Derivatives, contexts: Sequence[Term], ridge: float
    ) -> np.ndarray:
        """(contexts, factors): about the nats that each factor would save within each context."""
        gradient, hessian = derivatives.gradient, self._on_sample(derivatives.hessian)
        outputs, masks = len(gradient), self.features.design(contexts)[1:]
        sampled = masks[:, :: self._stride]
        sums, squares = self._moments(sampled * hessian.sum(0))
        by_output = sampled @ hessian.T
        masses = by_output.sum(1, keepdims=True) + 1e-9
        variances = (squares - sums**2 / masses).clip(0)
        # With no mean left in a context, the sums of its gradients are the factors' scores.
        means = (masks @ gradient.T) / (masks @ derivatives.hessian.T + 1e-9)
        centred = masks[:, None] * (gradient - means[:, :, None] * derivatives.hessian)
        scores = self._sums(centred.reshape(-1, masks.shape[1])).reshape(len(masks), outputs, -1)
        # The factor's plain term would explain as much of it as the context's share of the rows.
        outside = (1 - masses / hessian.sum()).clip(settings.least_share)
        shares = (by_output / masses).clip(settings.least_share / outputs) * outside
        left = variances[:, None] * shares[:, :, None] + ridge + self._unseen(hessian)
        gains = (scores**2 / left).sum(1) / 2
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
