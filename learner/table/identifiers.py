"""The rule that spots a column which names rows and says nothing about them.

Its values decide, and never its name or the order of the rows. Nearly every row has its own, and
they are text, or whole numbers that lie too close together to have missed each other by chance.
"""

import math

import numpy as np

from learner.table.cells import Cells
from learner.table.column import Column

MIN_NAMES = 10
MIN_DISTINCT_SHARE = 0.9
MIN_CLASHES = 7  # that chance would give; it gives none once in a thousand times


def names_rows(cells: Cells, row_count: float) -> bool:
    """Whether nearly each of so many rows has a category of its own.

    >>> [names_rows(Cells("category", np.arange(12), levels=range(12)), n) for n in (12, 40)]
    [True, False]
    """
    if len(cells.levels) < MIN_NAMES or cells.is_ranked:
        return False
    used = np.count_nonzero(np.bincount(cells.data.astype(np.intp) + 1)[1:])
    return bool(used >= max(MIN_NAMES, MIN_DISTINCT_SHARE * row_count * _known_share(cells)))


def counts_rows(column: Column, cells: Cells, row_count: float) -> bool:
    """Whether a column counts so many rows off, though some may have been dropped since.

    >>> column = Column("n", 0, "integer", low=1, high=199)
    >>> counts_rows(column, Cells("number", np.r_[1:100, 101:200:2]), 149)
    True
    """
    if column.kind != "integer" or column.low is None or column.high is None:
        return False
    room = min(column.high - column.low + 1, 2**64)
    row_count *= _known_share(cells) if column.has_blanks else 1
    clashes = row_count + room * math.expm1(-row_count / room)
    if room < MIN_DISTINCT_SHARE * row_count or clashes < MIN_CLASHES:
        return False
    blanks = cells.blanks()
    ordered = np.sort(cells.data if blanks is None else cells.data[~blanks])
    repeats = row_count - 1 - np.count_nonzero(ordered[1:] != ordered[:-1])
    return bool(repeats <= (clashes - MIN_CLASHES) / 4)


def _known_share(cells: Cells) -> float:
    blanks = cells.blanks()
    return 1.0 if blanks is None else 1 - np.count_nonzero(blanks) / len(cells)
