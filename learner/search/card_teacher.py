"""The teacher: a smooth model of all the tests at once, which a card then imitates.

A card that is chosen on the targets puts its thresholds where their noise happens to fall. The
teacher averages over such choices. It is a Bayesian regression with a slope and a random walk for
each column, and the nested slots of a first card. Each column's prior variances are estimated from
the rows (MacKay, 1992), and a column that does not pay for its name is left out.
"""

import math
from typing import NamedTuple

import numpy as np

from learner.objective import tuning
from learner.objective.losses import LN2
from learner.search.card_draft import CardDraft

VARIANCE_ROUNDS = 2
PRIOR_EFFECTS = 0.5  # the starting variance of a group counts as this many of its effects


class Teacher(NamedTuple):
    line: np.ndarray
    effect_bits: float  # what its effects cost, in the code that averages over their prior
    columns: np.ndarray  # those that it uses


def teacher(card: CardDraft) -> Teacher:
    """One step of Newton's method from a first card's line."""
    (pull, curvature), line = card.slopes, card.line
    effects, groups, variances, sizes, owners = _design(card)
    effects -= (effects @ curvature.astype(np.float32) / np.float32(curvature.sum()))[:, None]
    middle = curvature @ line / curvature.sum()
    aim = (effects @ (pull + curvature * (line - middle)).astype(np.float32)).astype(float)
    root = np.sqrt(curvature).astype(np.float32)
    effects *= root
    gram = (effects @ effects.T).astype(float)
    gram += np.diag(1e-5 * gram.diagonal())
    prior = variances * (tuning.EFFECT * card.loss.spread) ** 2
    variances = prior
    for _ in range(VARIANCE_ROUNDS):
        ridges = sizes / variances[groups]
        inverse = np.linalg.inv(gram + np.diag(ridges))
        squares = np.bincount(groups, (inverse @ aim) ** 2 * sizes, len(prior))
        freedom = np.bincount(groups, 1 - ridges * inverse.diagonal(), len(prior))
        variances = (squares + PRIOR_EFFECTS * prior) / (freedom + PRIOR_EFFECTS)
    ridges = sizes / variances[groups]
    gram += np.diag(ridges)
    is_kept = _told(np.linalg.inv(gram), aim, ridges, owners) > (name := _name_bits(card))
    is_kept |= np.isin(
        owners, card.columns.sample.test_columns[[test for _, test in card.effects]]
    ) | (owners < 0)
    gram, ridges, solved = gram[is_kept][:, is_kept], ridges[is_kept], np.zeros(len(aim))
    solved[is_kept] = np.linalg.solve(gram, aim[is_kept])
    nats = (np.linalg.slogdet(gram)[1] - np.log(ridges).sum() + ridges @ solved[is_kept] ** 2) / 2
    return Teacher(
        middle + solved.astype(np.float32) @ effects / np.maximum(root, 1e-12),
        nats / LN2 + name * len(np.unique(owners[is_kept])),
        np.unique(owners[is_kept]),
    )


def _name_bits(card: CardDraft) -> float:
    """What it takes to name a column, going by the share of them that the first card uses."""
    owners = card.columns.sample.test_columns
    used = len({owners[test] for _, test in card.effects})
    return math.log2((owners[-1] + 1) / max(used, 1))


def _told(
    inverse: np.ndarray, aim: np.ndarray, ridges: np.ndarray, owners: np.ndarray
) -> np.ndarray:
    """For each input, the bits that its column saves beside all the others (Savage and Dickey)."""
    solved, bits = inverse @ aim, np.zeros(len(aim))
    for own in (np.flatnonzero(owners == owner) for owner in np.unique(owners)):
        block, effects = inverse[own][:, own], solved[own]
        spent = np.linalg.slogdet(block)[1] + np.log(ridges[own]).sum()
        bits[own] = (effects @ np.linalg.solve(block, effects) + spent) / 2 / LN2
    return bits


def _design(card: CardDraft) -> tuple[np.ndarray, ...]:
    """The teacher's inputs, their groups, each group's variance, how many share it, and columns."""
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
    owned = np.concatenate([owners[walks], owners[stops - starts > 2], np.full(len(nested), -1)])
    return inputs, groups.astype(np.intp), np.repeat(tuning.TEACHER_PRIOR, counts), sizes, owned
