"""The packed sample: all that starts and search know about the training rows."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows as bit positions in 64-bit words.

    The rows in one word share a class and a weight, so one popcount per word gives weighted counts
    for all classes at once. Words are sorted by class. A row may stand in several words, whose
    weights add up to its own. Within a run of like words the rows are in a fixed pseudo-random
    order, so any of its words are a fair subsample. Padding bits are zero in every vector.
    """

    vectors: np.ndarray  # uint64 (tests, words), C order: the rows for which each test holds
    rows: np.ndarray  # uint64 (words,): the bits that are rows and not padding
    word_classes: np.ndarray  # intp (words,), ascending
    word_weights: np.ndarray  # int64 (words,), at least 1
    class_count: int
    test_bits: np.ndarray  # float64 (tests,): the bits that it takes to name each test
    test_columns: np.ndarray  # intp (tests,), ascending; a column's thresholds come in rising order
    unit: float = 1.0  # how many rows of evidence a weight of 1 stands for
