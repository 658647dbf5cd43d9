"""From a card's real effects to whole points in a round step."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from learner.objective.losses import LN2
from learner.search.card_draft import CardDraft, Edge, Slot, below
from learner.search.card_terms import Term

MAX_POINTS = 20_000  # of all slots together, whatever their signs


class Rounded(NamedTuple):
    """The line is near `start` + `step` * the total of `terms`, on the scale of the loss."""

    terms: tuple[Term, ...]
    step: float
    start: float


def round_steps(largest: float) -> Iterator[float]:
    """Falling steps of 5, 2 and 1 times a power of ten, from the first at or below `largest`.

    >>> list(zip(round_steps(30), range(4)))
    [(20.0, 0), (10.0, 1), (5.0, 2), (2.0, 3)]
    """
    for power in range(math.floor(math.log10(largest)), -320, -1):
        yield from (step for k in (5, 2, 1) if (step := float(f"{k}e{power}")) <= largest)


def rounded(card: CardDraft, steps: Iterator[float], spare_bits: float) -> Rounded:
    """The card in the first of some falling steps whose rounding loses at most `spare_bits`.

    Each effect's rounding is made up for by those still to be rounded (Babai, 1986).
    """
    slots, curvature = list(card.effects), card.slopes[1]
    shares = curvature / curvature.sum()
    passing = np.array([card.edges[below(slot, 1)] for slot in slots], float).reshape(
        -1, len(shares)
    )
    means, middle = passing @ shares, float(card.line @ shares)
    passing -= means[:, None]
    weighted = passing * curvature
    gram = weighted @ passing.T
    gram += np.diag(1e-9 * gram.diagonal() + 1e-12)
    effects = np.linalg.solve(gram, weighted @ (card.line - middle))
    signs = card.columns.signs[[test for _, test in slots]]
    factor = np.linalg.cholesky(gram).T
    for step in steps:
        points, misses = np.zeros(len(slots)), np.zeros(len(slots))
        for at in reversed(range(len(slots))):
            wanted = effects[at] + factor[at] @ misses / factor[at, at]
            points[at] = round(wanted / step) if signs[at] * wanted >= 0 else 0
            misses[at] = effects[at] - step * points[at]
        if misses @ gram @ misses / (2 * LN2) <= spare_bits or abs(points).sum() > MAX_POINTS / 3:
            break
    whole = dict(zip(slots, points.astype(int).tolist(), strict=True))
    return Rounded(_terms(whole, ()), step, middle - step * float(means @ points))


def _terms(points: Mapping[Slot, int], edge: Edge) -> tuple[Term, ...]:
    """The terms on an edge, without those that rounding has left idle."""
    terms = (
        Term(slot[1], (0, own), (_terms(points, below(slot, 0)), _terms(points, below(slot, 1))))
        for slot, own in points.items()
        if slot[0] == edge
    )
    return tuple(term for term in terms if term.points[1] or any(term.within))
