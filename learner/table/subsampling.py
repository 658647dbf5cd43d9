"""The rows of a large table that the search gets to see, whatever their order or their copies."""

from dataclasses import replace

import numpy as np

from learner.sample.packing import merged
from learner.table.copies import with_target
from learner.table.training import Training

SEARCH_ROWS = 1 << 16  # from twice as many distinct rows on, about this many are kept
RARE_SHARE = 1 / 4  # of those, the classes keep at least equal parts of this share


def subsample(training: Training) -> tuple[Training, np.ndarray | None]:
    """A table that stands for a large one, and the numbers of its rows there, or None for all.

    A row's hash decides whether it stays. One that is lighter than the stride stays with a chance
    in proportion to its weight, and then weighs a stride. The evidence is that of the rows kept.
    """
    if training.row_count < 2 * SEARCH_ROWS or training.row_keys is None:
        return training, None
    keys = with_target(training.row_keys, training.labels, training.amounts)
    rows, labels, weights = None, training.labels, np.ones(1, np.int64)
    if training.weights is not None or not np.diff(np.sort(keys)).all():
        rows, weights = merged(keys, training.weights)
        keys, labels = keys[rows], labels[rows]
    strides = np.ones(training.class_count, np.int64)
    if len(keys) >= 2 * SEARCH_ROWS:
        everyone = np.zeros(len(keys), np.uint8)
        rare_rows = RARE_SHARE * SEARCH_ROWS / training.class_count
        strides = _strides(labels, weights, rare_rows).clip(
            max=_strides(everyone, weights, SEARCH_ROWS)
        )
    chances = (keys >> np.uint64(40)).astype(np.float32)
    kept = np.flatnonzero(chances * (strides / 2**24).astype(np.float32)[labels] < weights)
    weights = np.maximum(strides[labels[kept]], weights if rows is None else weights[kept])
    rows = kept if rows is None else rows[kept]
    common = int(np.gcd.reduce(weights))
    order = rows.argsort()
    rows, weights = rows[order], weights[order] // common
    small = replace(
        training,
        cells={index: cells.take(rows) for index, cells in training.cells.items()},
        labels=training.labels[rows],
        weights=None if weights.max() == 1 else weights,
        unit=training.unit * common * len(rows) / len(keys),
        amounts=None if training.amounts is None else training.amounts[rows],
        exposure=None if training.exposure is None else training.exposure[rows],
        row_weights=weights * float(common),
        row_keys=None,
    )
    return small, rows


def _strides(groups: np.ndarray, weights: np.ndarray, wanted: float) -> np.ndarray:
    """For each group, about the greatest stride that keeps so many of its rows."""
    sizes = np.bincount(groups)
    strides = sizes / wanted
    if len(weights) > 1:
        strides = np.bincount(groups, weights) / wanted
        for _ in range(4):  # a row heavier than the stride is one row all the same
            strides = np.bincount(groups, np.minimum(weights, np.ceil(strides)[groups])) / wanted
    return np.where(sizes > wanted, strides, 1).astype(np.int64).clip(min=1)
