"""The teacher: a smooth model of all the tests at once, which a card then imitates.

A card that is chosen on the targets puts its thresholds where their noise happens to fall. The
teacher averages over such choices. It is a Bayesian regression with a slope and a random walk for
each column, and the nested slots of a first card. Each column's prior variances are estimated from
the rows (MacKay, 1992), so that columns which tell nothing fade out.
"""

from typing import NamedTuple

import numpy as np

from learner.objective import card_tuning as tuning
from learner.objective.losses import LN2
from learner.search.card_draft import CardDraft

PRIOR_EFFECTS = 0.5  # the starting variance of a group counts as this many of its effects


class Teacher(NamedTuple):
    line: np.ndarray
    effect_bits: float  # what its effects cost, in the code that averages over their prior


def teacher(card: CardDraft) -> Teacher:
    """One step of Newton's method from a first card's line."""
    (pull, curvature), line = card.slopes, card.line
    effects, groups, variances, sizes = _design(card)
    effects -= (effects @ curvature.astype(np.float32) / np.float32(curvature.sum()))[:, None]
    middle = curvature @ line / curvature.sum()
    aim = (effects @ (pull + curvature * (line - middle)).astype(np.float32)).astype(float)
    root = np.sqrt(curvature).astype(np.float32)
    effects *= root
    gram = (effects @ effects.T).astype(float)
    gram += np.diag(1e-5 * gram.diagonal())
    prior = variances * (tuning.EFFECT * card.loss.spread) ** 2
    variances = prior
    for _ in range(tuning.ARD):
        ridges = sizes / variances[groups]
        inverse = np.linalg.inv(gram + np.diag(ridges))
        squares = np.bincount(groups, (inverse @ aim) ** 2 * sizes, len(prior))
        freedom = np.bincount(groups, 1 - ridges * inverse.diagonal(), len(prior))
        variances = (squares + PRIOR_EFFECTS * prior) / (freedom + PRIOR_EFFECTS)
        variances[-1] *= tuning.SH
    ridges = sizes / variances[groups]
    gram += np.diag(ridges)
    solved = np.linalg.solve(gram, aim)
    nats = (np.linalg.slogdet(gram)[1] - np.log(ridges).sum() + ridges @ solved**2) / 2
    return Teacher(
        middle + solved.astype(np.float32) @ effects / np.maximum(root, 1e-12), nats / LN2
    )


def _design(card: CardDraft) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The teacher's inputs, their groups, each group's variance, and how many share it."""
    columns, sample = card.columns, card.columns.sample
    own = np.setdiff1d([test for edge, test in card.effects if not edge], columns.coarse)
    tests = np.concatenate([columns.coarse, own]).astype(np.intp)
    owners, walks, steps = np.unique(
        sample.test_columns[tests], return_inverse=True, return_counts=True
    )
    starts, stops = (sample.test_columns.searchsorted(owners, side) for side in ("left", "right"))
    runs = [range(a, b) for a, b in zip(starts, stops, strict=True) if b - a > 2]
    slopes = [sample.unpacked(run).sum(0, np.uint16) / np.float32(len(run)) for run in runs]
    nested = [slot for slot in card.effects if slot[0]]
    inputs = np.vstack(
        [
            columns.vectors(tests),
            *slopes,
            card.contrasts(nested, card.edges, card.slopes[1])[1:],
        ]
    )
    counts = len(owners), len(slopes), 1
    last = sum(counts) - 1
    groups = np.concatenate([walks, np.arange(len(owners), last), np.full(len(nested), last)])
    sizes = np.append(steps[walks], np.ones(len(slopes) + len(nested)))
    return inputs, groups.astype(np.intp), np.repeat(tuning.TEACHER_PRIOR, counts), sizes
