"""The paper's tests: each attribute's values are numbered, and each bit of the number is a test.

Continuous attributes are first cut into ranges by the method of Fayyad and Irani (1993). A blank
is one more value. See sections 2 and 5.1.1 of Oliveira and Sangiovanni-Vincentelli (1996).
"""

import numpy as np

from learner.table.column import Column
from learner.table.families import Offer, Sets, bin_values, category_bins
from learner.table.histogram import entropy_cuts, histogram
from learner.table.training import Training

MAX_DISCRETE_VALUES = 4  # a numeric column with no more values is taken as discrete already
GRID_GAPS = 1 << 14


def offer(training: Training, column: Column) -> Offer | None:
    """The code bits of one column, or None if it has a single value."""
    cells, gaps = training.cells[column.index].contiguous(), None
    if not column.is_ordered:
        value_count = len(column.categories)
        bins = category_bins(cells.data, value_count)
    elif column.low is None:
        return None
    else:
        blanks = cells.blanks()
        found = histogram(training, cells.data, blanks, GRID_GAPS)
        is_discrete = len(found.lows) < MAX_DISCRETE_VALUES
        chosen = slice(None) if is_discrete else np.sort(np.array(entropy_cuts(found), np.intp))
        gaps = found.lows[chosen], found.highs[chosen]
        value_count, bins = len(gaps[0]) + 1, bin_values(cells.data, blanks, gaps[0])
    if bins.min() == bins.max():
        return None
    bit_count = (value_count + column.has_blanks - 1).bit_length()
    members = np.arange(value_count + 1) >> np.arange(bit_count)[::-1, None] & 1 == 1
    members[:, -1] &= column.has_blanks
    return Offer(Sets(column, members, gaps), bins, np.zeros(bit_count))
