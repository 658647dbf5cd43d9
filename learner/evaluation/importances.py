"""How much a model leans on each column: permutation importance, measured on its answers."""

import warnings
from typing import Any

import numpy as np

from learner.model import Fitted
from learner.table import UnseenWarning
from learner.table.frames import read_columns

PAIRS = 4096  # of rows


def importances(model: Fitted, X: Any, sample_weight: Any = None) -> np.ndarray:
    """Each column's share of how far the answers move when its value is taken from another row.

    The distance is the total variation of the probabilities, or the gap between the amounts; each
    output counts the same. Unlike the fall in impurity at each node, this credits every input of an
    XOR, not just the last.
    """
    with warnings.catch_warnings(action="ignore", category=UnseenWarning):  # in rows of weight 0
        row_count, cells = read_columns(X, model.tested_columns, model.width, model.is_named)
    chances = None
    if sample_weight is not None:
        chances = np.broadcast_to(np.asarray(sample_weight, float), row_count)
        chances = chances / chances.sum()
    first, second = np.random.default_rng(0).choice(row_count, (2, PAIRS), p=chances)
    drawn = {index: own.take(first) for index, own in cells.items()}
    before, moved = _values(model, drawn), np.zeros((len(model.targets), len(model.columns)))
    for index, own in cells.items():
        after = _values(model, drawn | {index: own.take(second)})
        moved[:, index] = [abs(a - b).sum() for a, b in zip(after, before, strict=True)]
    shares = np.sum([own / (own.sum() or 1) for own in moved], axis=0)
    return shares / (shares.sum() or 1)


def _values(model: Fitted, cells: Any) -> list[np.ndarray]:
    scores = model.scores_of(cells, PAIRS)
    return [target.values(own) for target, own in zip(model.targets, scores, strict=True)]
