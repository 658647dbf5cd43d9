"""The tests on one column, as arrays: a table may have a million tests, of which ten get used.

Glossary
    bin   a small number for each row that decides all of a column's tests; blanks have the last
"""

from dataclasses import dataclass

import numpy as np

from learner.table.column import Column
from learner.table.decimals import short_cut
from learner.table.tests import InSet, IsMissing, Test, Threshold


@dataclass(frozen=True, eq=False)
class Cuts:
    """A threshold in each gap between `lows` and `highs`, then "is missing" if there are blanks."""

    column: Column
    lows: np.ndarray
    highs: np.ndarray
    blank_is_low: np.ndarray  # for each gap: whether blanks go with the low values

    def __len__(self) -> int:
        return len(self.lows) + self.column.has_blanks

    def outcomes(self, bins: np.ndarray) -> np.ndarray:
        count = len(self.lows)
        result = bins <= np.arange(len(self), dtype=bins.dtype)[:, None]
        if self.column.has_blanks:
            result[count] = bins > count
            result[:count][self.blank_is_low] |= result[count]
        if self.column.is_bit:  # its test is the bit itself
            np.logical_not(result[0], out=result[0])
        return result

    def test(self, number: int) -> Test:
        if number == len(self.lows):
            return IsMissing(self.column)
        if self.column.is_ranked:  # levels that training lacked go to the nearer side
            stop = (self.lows.item(number) + self.highs.item(number) + 1) // 2
            levels = self.column.categories[:stop]
            return InSet(self.column, levels, bool(self.blank_is_low[number]))
        cut = short_cut(self.column.kind, self.lows.item(number), self.highs.item(number))
        below = not self.column.is_bit
        return Threshold(self.column, (cut,), bool(self.blank_is_low[number]) == below, below)


@dataclass(frozen=True, eq=False)
class Sets:
    """Tests that hold for any set of bins. A bin is a category, or the range between two gaps."""

    column: Column
    members: np.ndarray  # bool (tests, bins)
    gaps: tuple[np.ndarray, np.ndarray] | None = None  # lows and highs, for an ordered column

    def __len__(self) -> int:
        return len(self.members)

    def outcomes(self, bins: np.ndarray) -> np.ndarray:
        if self.members.shape[1] > 8:
            return self.members.take(bins, axis=1)
        masks = np.packbits(self.members, axis=1, bitorder="little")  # shifts beat look-ups
        return (masks >> bins & 1).view(bool)

    def test(self, number: int) -> Test:
        known, blank = self.members[number, :-1], bool(self.members[number, -1])
        if not known.any():
            return IsMissing(self.column)
        if self.gaps is None:
            categories = self.column.categories
            return InSet(self.column, tuple(categories[k] for k in np.flatnonzero(known)), blank)
        flips = np.flatnonzero(known[1:] != known[:-1])
        lows, highs = (side[flips].tolist() for side in self.gaps)
        cuts = (short_cut(self.column.kind, *gap) for gap in zip(lows, highs, strict=True))
        return Threshold(self.column, tuple(cuts), blank, bool(known[0]))


@dataclass(frozen=True, eq=False)
class Offer:
    """What one column offers the search."""

    tests: Cuts | Sets
    bins: np.ndarray  # for each training row
    bits: np.ndarray  # to name each test, once the column is known


def category_bins(codes: np.ndarray, category_count: int) -> np.ndarray:
    """Codes with blanks moved from -1 to the last bin."""
    bins = codes.astype(np.min_scalar_type(category_count))
    if codes.min() < 0:
        bins[codes < 0] = category_count
    return bins
