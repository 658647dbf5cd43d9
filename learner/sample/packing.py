"""The canonical place of each row in a packed sample.

Rows are told apart and ordered by a 64-bit hash of their contents. Equal rows merge into one
weight, so neither the order of the rows nor the choice between copies and weights leaves a trace.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

# Rows are repeated, and not weighted, if that takes at most this many times the words.
REPEAT_FACTOR = 2
BLOCK_BYTES = 1 << 19  # outcomes are packed in blocks that stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Layout:
    """Which table row stands at each bit. The other fields are those of `Sample`."""

    slots: np.ndarray  # (64 * words,); padding points at row 0
    rows: np.ndarray
    word_classes: np.ndarray
    word_weights: np.ndarray
    common_weight: int  # the factor that was taken out of all weights

    def spread(self, values: np.ndarray) -> np.ndarray:
        """(words, 64): the value of the row at each bit, and 0 in the padding."""
        is_row = np.unpackbits(self.rows.view(np.uint8), bitorder="little").view(bool)
        return np.where(is_row, values[self.slots], 0).reshape(-1, 64)

    def pack(
        self, values: np.ndarray, outcomes: Callable[[np.ndarray], np.ndarray], out: np.ndarray
    ) -> None:
        """Fill `out` with vectors: `outcomes` turns rows' `values` into (tests, rows) bools."""
        step = max(1, BLOCK_BYTES // (64 * len(out)))
        for start in range(0, len(self.rows), step):
            block = outcomes(values.take(self.slots[64 * start : 64 * (start + step)]))
            packed = np.packbits(block, bitorder="little").view(np.uint64).reshape(len(out), -1)
            np.bitwise_and(
                packed, self.rows[start : start + step], out=out[:, start : start + step]
            )


def mix(keys: np.ndarray) -> np.ndarray:
    """The output function of the SplitMix64 generator (Steele, Lea and Flood, 2014)."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    keys ^= keys >> np.uint64(31)
    return keys


def column_factors(numbers: np.ndarray) -> np.ndarray:
    """For each of these columns, an odd number by which its part of a row's hash is multiplied."""
    return mix(numbers) | np.uint64(1)


def row_keys(columns: Iterable[np.ndarray], row_count: int) -> np.ndarray:
    """A hash of each row, given columns of small whole numbers."""
    columns = list(columns)
    keys = np.zeros(row_count, np.uint64)
    factors = column_factors(np.arange(len(columns), dtype=np.uint64))
    step = BLOCK_BYTES // 16
    for start in range(0, row_count, step):
        block = keys[start : start + step]
        for codes, factor in zip(columns, factors, strict=True):
            block += codes[start : start + step].astype(np.uint64) * factor
        block[:] = mix(block)
    return keys


def lay_out(keys: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> Layout:
    """Merge the rows that share a key and a label, and give each its bits.

    >>> layout = lay_out(np.array([7, 7, 9], np.uint64), np.array([0, 0, 1]), None)
    >>> layout.rows.tolist(), layout.word_classes.tolist(), layout.word_weights.tolist()
    ([3, 1], [0, 1], [1, 1])
    """
    rows, totals = merged(_by_class(keys, labels), weights)
    common = 1 if totals.min() == 1 else int(np.gcd.reduce(totals))
    totals //= common
    if totals.max() > 1:
        rows, totals = _spread(rows, totals, keys, labels)
    classes = labels[rows]
    starts = _run_starts(classes, totals)
    sizes = np.diff(starts, append=len(rows))
    words = -(-sizes // 64)
    slots, is_row = np.zeros(64 * words.sum(), np.intp), np.zeros(64 * words.sum(), bool)
    for start, size, slot in zip(starts, sizes, 64 * (words.cumsum() - words), strict=True):
        slots[slot : slot + size] = rows[start : start + size]
        is_row[slot : slot + size] = True
    return Layout(
        slots,
        np.packbits(is_row, bitorder="little").view(np.uint64),
        classes[starts].astype(np.intp).repeat(words),
        totals[starts].repeat(words),
        common,
    )


def _by_class(keys: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The keys with the class in their top bits."""
    bits = max(1, int(labels.max()).bit_length())
    return keys >> np.uint64(bits) | labels.astype(np.uint64) << np.uint64(64 - bits)


def _run_starts(*columns: np.ndarray) -> np.ndarray:
    is_start = np.zeros(len(columns[0]), bool)
    is_start[0] = True
    for column in columns:
        is_start[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(is_start)


def merged(keys: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """One row for each distinct key, in the order of the keys, and its total weight."""
    order = keys.argsort()
    starts = _run_starts(keys[order])
    if weights is None:
        return order[starts], np.diff(starts, append=len(order)).astype(np.int64)
    return order[starts], np.add.reduceat(weights[order], starts)


def _spread(
    rows: np.ndarray, weights: np.ndarray, keys: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Runs of one class and one weight: from copies, the weights as they are, or bit planes."""
    classes = labels[rows].astype(np.int64)
    repeated_words = _word_count(np.bincount(classes, weights))
    bits = range(int(weights.max()).bit_length())
    plane_words = sum(_word_count(np.bincount(classes, weights >> bit & 1)) for bit in bits)
    groups = weights * (classes[-1] + 1) + classes
    group_words = _word_count(np.unique(groups, return_counts=True)[1])
    if repeated_words <= REPEAT_FACTOR * min(plane_words, group_words):
        copy_numbers = np.arange(weights.sum()) - (weights.cumsum() - weights).repeat(weights)
        rows = rows.repeat(weights)
        shuffled = _by_class(mix(keys[rows] + copy_numbers.astype(np.uint64)), labels[rows])
        return rows[shuffled.argsort()], np.ones(len(rows), np.int64)
    if plane_words < group_words:
        planes = [rows[weights >> bit & 1 == 1] for bit in bits]
        weights = (1 << np.array(bits, np.int64)).repeat([len(plane) for plane in planes])
        rows = np.concatenate(planes)
    order = np.lexsort((weights, labels[rows]))
    return rows[order], weights[order]


def _word_count(run_sizes: np.ndarray) -> int:
    return int(np.ceil(run_sizes / 64).sum())
