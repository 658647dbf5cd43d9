"""What the search sees of a training table: a subsample of its rows, and their tests as bits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from learner.sample.packed import Sample
from learner.sample.packing import Layout, lay_out, merged, row_keys
from learner.settings import settings
from learner.table import candidates
from learner.table.evidence import with_target
from learner.table.tests import Test
from learner.table.training import Training
from learner.table.weights import on_grid, scale_weights


@dataclass(frozen=True, eq=False)
class Tests(Sequence[Test]):
    """The tests of a sample, each built when it is asked for."""

    __test__ = False

    families: list[candidates.Family]
    starts: np.ndarray  # the number of each family's first test, and then the number of tests
    layout: Layout  # packs further vectors for the same sample

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __getitem__(self, index: Any) -> Any:
        number = range(len(self))[index]
        if isinstance(number, range):
            return [self[one] for one in number]
        family = int(self.starts.searchsorted(number, "right")) - 1
        return self.families[family].test(number - int(self.starts[family]))


def encode(
    training: Training, method: str = "auto", every_row: bool = False
) -> tuple[Tests, Sample]:
    """The readable tests for "auto" or the paper's code bits for "smog", and their sample.

    Of a very large table, "auto" packs only a subsample, unless `every_row` is asked for.

    >>> from learner.table import read_training
    >>> training = read_training({"age": [20, 30, 50], "pet": ["cat", "dog", "cat"]}, [0, 0, 1])
    >>> tests, sample = encode(training)
    >>> [str(test) for test in tests], sample.vectors.shape
    (['age <= 24', 'age <= 40', 'pet = dog'], (3, 2))
    """
    training, rows = (training, None) if every_row or method == "smog" else subsample(training)
    found = candidates.binary_offers(training) if method == "smog" else candidates.offers(training)
    offers = sorted(filter(None, found), key=lambda offer: offer.tests.column.index)
    contents = [offer.bins for offer in offers]
    for values in training.amounts, training.exposure:
        if values is not None:
            contents += list(values.view(np.uint32).reshape(-1, 2).T)
    keys = row_keys(contents, training.row_count)
    layout = lay_out(keys, training.labels, training.weights)
    sizes = [len(offer.tests) for offer in offers]
    starts = np.cumsum([0, *sizes])
    vectors = np.empty((starts[-1], len(layout.rows)), np.uint64)
    for offer, start, size in zip(offers, starts.tolist(), sizes, strict=False):
        layout.pack(offer.bins, offer.tests.outcomes, vectors[start : start + size])
    bits = np.concatenate([[], *(offer.bits for offer in offers)])
    bits += math.log2(max(1, len(vectors) if method == "smog" else len(offers)))
    columns = np.array([offer.tests.column.index for offer in offers], np.intp).repeat(sizes)
    sample = Sample.of(layout, vectors, training.class_count, bits, columns, training.unit)
    layout = layout if rows is None else replace(layout, slots=rows[layout.slots])
    return Tests([offer.tests for offer in offers], starts, layout), sample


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
        strides=np.bincount(training.labels) / np.bincount(labels, minlength=len(totals)).clip(1),
    )
    return small, rows


def _strides(labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """For each class, the stride that leaves about as many rows as the search may see."""
    sizes = np.bincount(labels)
    least = settings.rare_share * settings.search_rows / len(sizes)
    wanted = np.maximum(sizes * (settings.search_rows / len(labels)), least)
    strides = np.bincount(labels, weights) / wanted
    if weights is not None:
        for _ in range(4):  # a row that is heavier than the stride is still one row
            strides = np.bincount(labels, np.minimum(weights, strides[labels])) / wanted
    return np.where(sizes > wanted, strides, 1).clip(min=1)
