"""The rows of a large table that the search gets to see, whatever their order or their copies."""

from dataclasses import replace

import numpy as np

from learner.sample.packing import merged
from learner.table.evidence import with_target
from learner.table.settings import settings
from learner.table.training import Training
from learner.table.weights import on_grid, scale_weights


def subsample(training: Training) -> tuple[Training, np.ndarray | None]:
    """A table that stands for a large one, and the numbers of its rows there, or None for all.

    Equal rows are merged. Then each class keeps one whole weight in every so many, its *stride*,
    and a row's hash decides how that is rounded. Rare classes are thinned least. The evidence is
    that of the rows kept, and the row weights give each class its former total.
    """
    if training.row_count <= settings.search_rows or training.row_keys is None:
        return training, None
    keys = with_target(training.row_keys, training.labels, training.amounts)
    rows, weights, row_weights = None, training.weights, training.row_weights
    if training.has_repeats:
        row_weights = merged(keys, row_weights)[1]
        rows, weights = merged(keys, weights)
        keys = keys[rows]
    labels = training.labels if rows is None else training.labels[rows]
    totals = np.bincount(labels, row_weights)
    strides = _strides(labels, weights)
    shares = (1 / strides)[labels] if weights is None else weights / strides[labels]
    thinned = shares + (keys >> np.uint64(40)).astype(np.float32) * np.float32(2**-24)
    kept = np.flatnonzero(thinned >= 1)
    kept = kept if rows is None else kept[rows[kept].argsort()]
    rows, labels, thinned = kept if rows is None else rows[kept], labels[kept], thinned[kept] // 1

    row_weights = thinned / shares[kept] * (1 if row_weights is None else row_weights[kept])
    row_weights = on_grid(row_weights)
    row_weights *= (totals / np.bincount(labels, row_weights, len(totals)).clip(min=1e-300))[labels]
    # A thinned row is worth at most one independent row. An amount's bands keep their proportions.
    units = np.minimum(strides * training.unit, max(training.unit, 1))
    if training.amounts is not None:
        units = units.max() * strides / strides.max()
    weights, unit = scale_weights(thinned.astype(np.int64), labels, units)
    small = replace(
        training,
        cells={index: cells.take(rows) for index, cells in training.cells.items()},
        labels=labels,
        weights=weights,
        unit=unit,
        amounts=None if training.amounts is None else training.amounts[rows],
        exposure=None if training.exposure is None else training.exposure[rows],
        row_weights=on_grid(row_weights),
        row_keys=training.row_keys[rows],
    )
    return small, rows


def _strides(labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """For each class, the stride that leaves about as many rows as the search may see."""
    sizes = np.bincount(labels)
    least = settings.rare_share * settings.search_rows / len(sizes)
    wanted = np.maximum(sizes * (settings.search_rows / len(labels)), least)
    strides = np.bincount(labels, weights) / wanted
    for _ in range(0 if weights is None else 4):  # a row heavier than the stride is still one row
        strides = np.bincount(labels, np.minimum(weights, strides[labels])) / wanted
    return np.where(sizes > wanted, strides, 1).clip(min=1)
