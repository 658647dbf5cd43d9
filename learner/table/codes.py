"""The paper's tests: each attribute's values are numbered, and each bit of the number is a test.

Continuous attributes are first cut into ranges by the method of Fayyad and Irani (1993). A blank
is one more value. See sections 2 and 5.1.1 of Oliveira and Sangiovanni-Vincentelli (1996).
"""

from collections.abc import Iterator

import numpy as np

from learner.table.column import Column
from learner.table.families import Offer, Sets, category_bins
from learner.table.histogram import entropy_cuts, histograms
from learner.table.training import Training

MAX_DISCRETE_VALUES = 4  # a numeric column with no more values is taken as discrete already
GRID_GAPS = 1 << 14


def offers(training: Training) -> Iterator[Offer | None]:
    """The code bits of each column that varies, in no particular order."""
    columns = [training.columns[index] for index in training.cells]
    for column in columns:
        if not column.is_ordered:
            count = len(column.categories)
            yield _code_bits(column, count, category_bins(training.cells[column.index].data, count))
    for found in histograms(training, [c for c in columns if c.is_ordered], GRID_GAPS):
        sizes = np.diff(found.starts)
        is_chosen = (sizes <= MAX_DISCRETE_VALUES).repeat(sizes)
        is_chosen[found.starts[1:][sizes > 0] - 1] = False
        is_chosen[entropy_cuts(found)] = True
        cuts = found.cut(is_chosen.nonzero()[0])
        for column, (_, lows, highs, bins) in zip(found.columns, cuts, strict=True):
            yield _code_bits(column, len(lows) + 1, bins, (lows, highs))


def _code_bits(
    column: Column,
    value_count: int,
    bins: np.ndarray,
    gaps: tuple[np.ndarray, np.ndarray] | None = None,
) -> Offer | None:
    if bins.min() == bins.max():
        return None
    bit_count = (value_count + column.has_blanks - 1).bit_length()
    members = np.arange(value_count + 1) >> np.arange(bit_count)[::-1, None] & 1 == 1
    members[:, -1] &= column.has_blanks
    return Offer(Sets(column, members, gaps), bins, np.zeros(bit_count))
