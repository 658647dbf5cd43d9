"""From a training table to its yes/no tests and their packed sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from learner.sample.packed import Sample
from learner.sample.packing import Layout, lay_out, row_keys
from learner.table import candidates
from learner.table.subsampling import subsample
from learner.table.tests import Test
from learner.table.training import Training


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
    sample = Sample(
        *(vectors, layout.rows, layout.word_classes, layout.word_weights),
        *(training.class_count, bits, columns, training.unit * layout.common_weight),
        amounts=None if training.amounts is None else layout.spread(training.amounts),
    )
    layout = layout if rows is None else replace(layout, slots=rows[layout.slots])
    return Tests([offer.tests for offer in offers], starts, layout), sample
