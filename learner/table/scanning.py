"""One pass over a table, in blocks that stay in cache: each column's range and each row's hash."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from learner.sample.packing import column_factors
from learner.table.cells import Cells

BLOCK_CELLS = 1 << 16
BLOCK_ROWS = 1 << 11
EXACT = 2**53  # whole numbers below this are floats too


class Range(NamedTuple):
    low: Any  # None if every cell is blank
    high: Any
    has_blanks: bool
    is_whole: bool


def scan(table: Mapping[int, Cells], row_count: int) -> tuple[dict[int, Range], np.ndarray]:
    """The range of each column, and for each row the sum of a hash of each of its cells.

    Neither depends on the type in which a number is held.

    >>> ranges, sums = scan({0: Cells("number", np.array([2.0, np.nan, 2.0]))}, 3)
    >>> ranges[0], bool(sums[0] == sums[2] != sums[1])
    (Range(low=2.0, high=2.0, has_blanks=True, is_whole=True), True)
    """
    columns, factors = list(table.values()), column_factors(np.array(list(table), np.uint64))
    sums = np.zeros(row_count, np.uint64)
    lows, highs = np.full(len(table), np.nan), np.full(len(table), np.nan)
    has_blanks, has_fractions = np.zeros(len(table), bool), np.zeros(len(table), bool)
    may_have_fractions = np.array([cells.data.dtype.kind in "fO" for cells in columns], bool)
    height = min(row_count, max(BLOCK_ROWS, BLOCK_CELLS // (len(table) or 1)))
    width = max(1, BLOCK_CELLS // height)
    buffer = np.empty((2, width * height))
    for start in range(0, row_count, height):
        rows = slice(start, start + height)
        for first in range(0, len(table), width):
            group = slice(first, first + width)
            shape = 2, len(factors[group]), len(sums[rows])
            block, spare = buffer[:, : shape[1] * shape[2]].reshape(shape)
            for values, cells in zip(block, columns[group], strict=True):
                values[:] = cells.data[rows]
                if cells.mask is not None:
                    values[cells.mask[rows]] = np.nan
            block += 0.0  # so that no zero is negative
            low, high = block.min(axis=1), block.max(axis=1)
            if (is_blank := np.isnan(low)).any():
                has_blanks[group] |= is_blank
                low, high = np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)
                block[np.isnan(block)] = np.nan  # one bit pattern for all
            lows[group], highs[group] = np.fmin(lows[group], low), np.fmax(highs[group], high)
            if (may_have_fractions[group] > has_fractions[group]).any():
                has_fractions[group] |= (np.floor(block, out=spare) < block).any(axis=1)
            bits = block.view(np.uint64)
            bits ^= np.right_shift(bits, np.uint64(32), out=spare.view(np.uint64))
            sums[rows] += np.einsum("c,cr->r", factors[group], bits)
    found = zip(lows.tolist(), highs.tolist(), has_blanks.tolist(), ~has_fractions, strict=True)
    ranges = {}
    for (index, cells), (least, most, blanks, is_whole) in zip(table.items(), found, strict=True):
        if least != least:
            least = most = None
        elif cells.data.dtype.kind != "f" and max(-least, most) >= EXACT:
            values, ranks = cells.ranks()
            least, most = values[[0, -1]].tolist()
            sums += scan({index: Cells("category", ranks)}, row_count)[1]
        ranges[index] = Range(least, most, blanks, bool(is_whole))
    return ranges, sums
