"""Stepwise selection of terms under a quadratic model of the loss, by the sweep operator.

Sweeping an input into the model updates the matrix of cross-products in place (Goodnight, 1979).
The matrix then holds what adding, dropping or swapping any term would save.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from learner.learn.cards.features import Factor, Term
from learner.learn.cards.regression import diagonal
from learner.settings import settings

COLLINEAR = 1e-4  # an input has at least this share of its variance left, whatever is in the model


def written_tests(term: Term) -> Iterator[tuple[Hashable, Term, int]]:
    """What a term adds to a card: a key for each part, the term that prices it, and its size.

    Terms share the parts that have equal keys. The ramps of one feature are written as adjoining
    slopes, so they count one less than their knots. A knot is priced as a ramp of no width.
    """
    for depth, factor in enumerate(term):
        context = term[:depth]
        if factor.is_ramp:
            for knot in factor.low, factor.high:
                end = *context, Factor(factor.feature, knot, knot, True)
                yield end, end, 1
            yield (context, factor.feature), term, -1
        else:
            test = as_test(context, factor)
            yield test, test, 1


def as_test(context: Term, factor: Factor) -> Term:
    """The one term that stands for both sides of a step in a context."""
    return *context, factor.opposite() if factor.low == -np.inf else factor


def written_size(terms: Sequence[Term]) -> int:
    """About the number of tests and slopes on a card of these terms."""
    return sum({key: size for term in terms for key, _, size in written_tests(term)}.values())


class Pool(NamedTuple):
    """The terms to choose from. The first `chosen_count` are on the card now."""

    terms: list[Term]
    chosen_count: int
    is_allowed: np.ndarray
    signs: np.ndarray  # (outputs, terms): 1 or -1 where a coefficient must have that sign, else 0
    merges: list[tuple[int, int, int]]  # two terms, and a third that is a combination of them


class Stepwise:
    """The choice of terms that minimises the quadratic loss plus their prices, within a size.

    The loss of each output is b @ hessian @ b / 2 - aim @ b, with the intercept first. If `ridge`
    is not 0, a term also pays for the precision of its coefficients under a prior of that ridge.
    """

    def __init__(
        self,
        pool: Pool,
        hessian: np.ndarray,
        aim: np.ndarray,
        price: Callable[[Term], float],
        ridge: float,
    ) -> None:
        self.pool, self.ridge = pool, ridge
        self.is_chosen = np.arange(len(pool.terms)) < pool.chosen_count
        self.noises = np.ones(len(pool.terms))  # what each term saves is divided by this
        self._is_ramp = np.array([term[-1].is_ramp for term in pool.terms], bool)
        self._floor = COLLINEAR * diagonal(hessian)[:, 1:]
        self._swept = _swept(hessian, aim, 1 + pool.chosen_count)
        parts: dict[Hashable, int] = {}
        charges, cells = [], []
        for at, term in enumerate(pool.terms):
            for key, priced, size in written_tests(term):
                if key not in parts:
                    parts[key] = len(parts)
                    charges.append((size * price(priced), size))
                cells.append((at, parts[key]))
        self._needs = np.zeros((len(pool.terms), len(parts)))
        self._needs[tuple(np.array(cells, np.intp).reshape(-1, 2).T)] = 1
        self._charges = np.array(charges).reshape(-1, 2)  # each part's price and size
        self.least_price = abs(self._charges[:, 0]).min(initial=np.inf)
        self._line_prices = settings.line_price_share * (self._needs @ self._charges[:, 0])

    def run(self, limit: int) -> None:
        """Add, drop or swap terms for as long as that gains, with at most `limit` tests."""
        for _ in range(3 * (limit + self.pool.chosen_count) if self.pool.terms else 0):
            move = self._best_move(limit)
            if not move:
                return
            for term in move:
                self._toggle(term)

    def cost(self) -> float:
        """The quadratic loss of the chosen terms, and their prices."""
        is_used = self.is_chosen @ self._needs > 0
        return float(self._swept[:, -1, -1].sum() / 2 + is_used @ self._charges[:, 0])

    def solution(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The chosen inputs, the intercept first, with their coefficients and covariance."""
        inputs = np.flatnonzero(np.concatenate([[True], self.is_chosen]))
        return inputs, self._swept[:, -1, inputs], -self._swept[:, inputs[:, None], inputs]

    def _best_move(self, limit: int) -> list[int]:
        """The terms to toggle: one to add or drop, or else a merge or a swap, or none."""
        is_chosen, needs, charges = self.is_chosen, self._needs, self._charges
        uses = is_chosen @ needs
        room = limit - (uses > 0) @ charges[:, 1]
        adding, growth = (needs @ (charges * (uses == 0)[:, None])).T
        dropping, shrinkage = (needs @ (charges * (uses == 1)[:, None])).T
        # For a chosen term the pivot is minus its variance and the aim is its coefficient.
        pivots, aims = diagonal(self._swept)[:, 1:-1], self._swept[:, -1, 1:-1]
        inverse = -1 / np.minimum(pivots, -1e-300)
        precisions = np.where(is_chosen, inverse, np.maximum(pivots, 0) + self._floor)
        worths = self._worth(aims * np.where(is_chosen, precisions, 1), precisions)
        worths -= self._line_prices
        is_wrong = (self.pool.signs * aims < 0).any(0)
        is_open = self.pool.is_allowed & ~is_chosen
        fits = (growth <= room) & (growth >= self._is_ramp)  # a ramp with no new knot adds nothing
        gains = np.where(is_open & ~is_wrong & fits, worths - adding, -np.inf)
        gains = np.where(is_chosen, np.where(is_wrong, np.inf, dropping - worths), gains)
        members = np.flatnonzero(is_chosen)
        if room < 0:
            return [members[gains[members].argmax()]]
        if gains.max() > 0 or not len(members):
            return [int(gains.argmax())] if gains.max() > 0 else []
        for first, second, both in self.pool.merges:
            if is_chosen[first] and is_chosen[second] and is_open[both]:
                after = uses - needs[first] - needs[second] + needs[both]
                saved = ((uses > 0) * 1.0 - (after > 0)) @ charges[:, 0] + self._line_prices[both]
                if self._merging_loss(first, second, both) < saved:
                    return [first, second, both]

        cross = self._swept[:, 1 + members, 1:-1]
        ratios = cross / pivots[:, members, None]
        aims = aims[:, None] - ratios * aims[:, members, None]
        precisions = np.maximum(pivots[:, None] - ratios * cross, 0) + self._floor[:, None]
        freed = needs[members] * (uses == 1)
        swaps = self._worth(aims, precisions) - self._line_prices + gains[members, None]
        swaps -= adding + (freed * charges[:, 0]) @ needs.T
        grown = growth + (freed * charges[:, 1]) @ needs.T - shrinkage[members, None]
        swaps[~is_open | (grown > room) | (self.pool.signs[:, None] * aims < 0).any(0)] = -np.inf
        old, new = np.unravel_index(swaps.argmax(), swaps.shape)
        is_worth_it = swaps[old, new] > settings.swap_margin_share * self.least_price
        return [int(members[old]), int(new)] if is_worth_it else []

    def _merging_loss(self, first: int, second: int, both: int) -> float:
        """The nats lost if two chosen terms keep the proportions that they have in a third."""
        pair = [1 + first, 1 + second]
        contrast = self._swept[:, pair[::-1], 1 + both] * [1, -1]
        covariance = -self._swept[:, pair][:, :, pair]
        variances = np.einsum("ki,kij,kj->k", contrast, covariance, contrast) + 1e-300
        return float(((contrast * self._swept[:, -1, pair]).sum(1) ** 2 / variances).sum()) / 2

    def _worth(self, aims: np.ndarray, precisions: np.ndarray) -> np.ndarray:
        """The nats that terms save, summed over the outputs."""
        doubled = aims**2 / (precisions * self.noises)
        if self.ridge:
            doubled -= np.log(np.maximum(precisions / self.ridge, 1))
        return doubled.sum(0) / 2

    def _toggle(self, term: int) -> None:
        """Sweep a term in, or back out."""
        matrix, at = self._swept, 1 + term
        pivot, row = matrix[:, at, at].copy(), matrix[:, at].copy()
        scaled = row / pivot[:, None]
        matrix -= row[:, :, None] * scaled[:, None]
        matrix[:, at] = matrix[:, :, at] = -scaled if self.is_chosen[term] else scaled
        matrix[:, at, at] = -1 / pivot
        self.is_chosen[term] = not self.is_chosen[term]


def _swept(hessian: np.ndarray, aim: np.ndarray, count: int) -> np.ndarray:
    """The Hessian bordered by the aim, with its first `count` inputs swept in."""
    outputs, size = aim.shape
    matrix = np.zeros((outputs, size + 1, size + 1))
    matrix[:, :-1, :-1], matrix[:, -1, :-1], matrix[:, :-1, -1] = hessian, aim, aim
    inverse = np.linalg.inv(matrix[:, :count, :count])
    solved = inverse @ matrix[:, :count, count:]
    matrix[:, count:, count:] -= matrix[:, count:, :count] @ solved
    matrix[:, :count, :count] = -inverse
    matrix[:, :count, count:], matrix[:, count:, :count] = solved, solved.transpose(0, 2, 1)
    return matrix
