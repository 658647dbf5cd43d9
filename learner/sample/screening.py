"""Screening: a table with very many tests keeps only those that look most useful."""

import numpy as np

from learner.sample.kernel import split_bits
from learner.sample.packed import Sample

MAX_TESTS = 2048
SCREEN_WORDS = 256
SCREEN_BATCH = 4096


def screened(sample: Sample) -> np.ndarray:
    """The tests to keep, ascending: each column's best, and others evenly spaced."""
    if sample.test_count <= MAX_TESTS:
        return np.arange(sample.test_count)
    small = sample.thinned(SCREEN_WORDS)
    batches = np.split(small.vectors, range(SCREEN_BATCH, sample.test_count, SCREEN_BATCH))
    bits = np.concatenate([split_bits(small.class_totals, small.class_counts(b)) for b in batches])
    starts = sample.column_starts
    sizes = np.diff(starts, append=sample.test_count)
    best = sample.first_of_each_column(bits)
    # Half of the room goes to the columns in order of merit, and half is spread over all tests.
    merit = np.argsort(bits[best], kind="stable")[: MAX_TESTS // 2]
    leading = merit[sizes[merit].cumsum() <= MAX_TESTS // 4]
    whole = [np.arange(starts[column], starts[column] + sizes[column]) for column in leading]
    kept = np.unique(np.concatenate([best[merit], *whole]))
    spread = np.linspace(0, sample.test_count - 1, MAX_TESTS - len(kept)).astype(int)
    return np.union1d(kept, spread)
