"""The bins into which some tests divide one column, and the bin of each row."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from learner.table.cells import Cells
from learner.table.column import Column
from learner.table.scalars import Category, Number
from learner.table.tests import (
    EXACT_FLOATS,
    SEARCHED_ROWS,
    InSet,
    Ladder,
    Test,
    Threshold,
    count_cuts_below,
)

GRID_CELLS = 1 << 13  # at most, across the cuts of a column
CACHED_ROWS = 1 << 16  # rows whose working arrays stay in the processor's cache
GATHER_COST = 6  # in comparisons of a whole column with one number


class Bins:
    """Values that the tests cannot tell apart share a bin. The last bin holds the blanks.

    In an ordered column, bin k holds the values with cuts[k - 1] < value <= cuts[k], so there are
    len(cuts) + 2 bins. In any other, bin k holds categories[k], and the next bin all the other
    categories, unseen ones included.

    >>> age = Column("age", 0, "integer")
    >>> bins = Bins(age, [Threshold(age, (30,)), Ladder(age, 40, 10, 2)])
    >>> [bins.locate_one(value) for value in (30, 31, 50, 99, None)]
    [0, 1, 2, 3, 4]
    >>> bins.counts(Ladder(age, 40, 10, 2)).tolist()
    [0, 0, 1, 2, 0]
    """

    def __init__(self, column: Column, tests: Iterable[Test]) -> None:
        self.column, self.tests = column, tuple(dict.fromkeys(tests))
        cuts = {cut for t in self.tests if isinstance(t, Threshold | Ladder) for cut in t.cuts}
        listed = (value for t in self.tests if isinstance(t, InSet) for value in t.categories)
        self.cuts: tuple[Number, ...] = tuple(sorted(cuts))
        self.categories: tuple[Category, ...] = tuple(dict.fromkeys(listed))
        self.blank = len(self.cuts) + len(self.categories) + 1

    def __len__(self) -> int:
        return self.blank + 1

    @cached_property
    def _bin_of(self) -> dict[Category, int]:
        return {value: at for at, value in enumerate(self.categories)}

    def counts(self, test: Test) -> np.ndarray:
        """For each bin, 1 where one of its own tests holds and else 0, or a ladder's rungs."""
        found = np.zeros(len(self), np.int64)
        if isinstance(test, InSet):
            found[[self._bin_of[value] for value in test.categories]] = 1
        elif isinstance(test, Threshold | Ladder):
            found[[bisect_left(self.cuts, cut) + 1 for cut in test.cuts]] = 1
            found = (
                found.cumsum() if isinstance(test, Ladder) else (found.cumsum() + test.below) % 2
            )
        found[self.blank] = test.count_known(None)
        return found

    def locate(self, cells: Cells) -> np.ndarray:
        """The bin of each row of cells that `conform` gave."""
        return self._numbers(cells)

    @cached_property
    def _numbers(self) -> "Lookup":
        return Lookup(self, np.arange(len(self), dtype=np.min_scalar_type(len(self))))

    def locate_one(self, value: Any) -> int:
        """The bin of one value as the caller holds it."""
        column, kind = self.column, type(value)
        if (kind is float or kind is int) and column.kind in ("float", "integer"):
            return bisect_left(self.cuts, value) if value == value else self.blank
        known = value if kind is str and value in column.known else column.read(value)
        if known is None:
            return self.blank
        if column.is_ordered:
            return bisect_left(self.cuts, known)
        if known not in column.known:
            column.warn_of_unseen([known])
        return self._bin_of.get(known, self.blank - 1)


class Lookup:
    """A function from a column's cells to a whole number for each bin, such as its points.

    Where there are many cuts, a value is rounded to a fine grid, whose cell gives the answer at
    once unless it holds a cut. Rounding keeps the order, so the answer is exact.
    """

    def __init__(self, bins: Bins, values: np.ndarray) -> None:
        """`values` must avoid the greatest number of their type, which marks cells with a cut."""
        self.bins, self.values = bins, values

    def __call__(self, cells: Cells) -> np.ndarray:
        bins, values = self.bins, self.values
        if not bins.column.is_ordered:
            places = [bins._bin_of.get(level, bins.blank - 1) for level in cells.levels]
            return values[[*places, bins.blank]].take(cells.data)
        data = cells.contiguous().data
        if len(data) >= SEARCHED_ROWS and data.dtype.kind != "O" and self._grid:
            found = self._on_grid(data, self._grid)
        else:
            found = values.take(count_cuts_below(data, bins.cuts, np.min_scalar_type(bins.blank)))
        if (blanks := cells.blanks()) is not None:
            np.putmask(found, blanks, values[bins.blank])
        return found

    @cached_property
    def _grid(self) -> "_Grid | None":
        cuts = self.bins.cuts
        if (
            len(cuts) <= GATHER_COST
            or not cuts[-1] - cuts[0] > 1e-100
            or max(-cuts[0], cuts[-1]) >= EXACT_FLOATS
        ):
            return None
        # Adding 1.5 * 2**52 cell widths leaves a float whose last bits are the number of the cell.
        width = 2.0 ** math.ceil(math.log2((cuts[-1] - cuts[0]) / GRID_CELLS))
        shift = 1.5 * 2**52 * width - cuts[0]
        cells = (np.array(cuts, np.float64) + shift).view(np.int64)
        origin = int(cells[0]) - 1
        counts = np.bincount((cells - origin).astype(np.intp), minlength=cells[-1] - origin + 2)
        if counts.max() * GATHER_COST > len(cuts):
            return None
        ends = np.array([origin, origin + len(counts) - 1], np.int64).view(np.float64)
        below = counts.cumsum() - counts
        answers = np.where(counts, np.iinfo(self.values.dtype).max, self.values[below])
        return _Grid(
            shift,
            ends,
            answers.astype(self.values.dtype),
            below,
            int(counts.max()),
            np.array([*cuts, np.inf], np.float64),
        )

    def _on_grid(self, data: np.ndarray, grid: "_Grid") -> np.ndarray:
        found = np.empty(len(data), self.values.dtype)
        for start in range(0, len(data), CACHED_ROWS):
            part = slice(start, start + CACHED_ROWS)
            grid.answers.take(grid.cells(data[part]), mode="clip", out=found[part])
        close: Any = np.flatnonzero(found == np.iinfo(found.dtype).max)
        close = close if 4 * len(close) < len(data) else slice(None)
        numbers = data[close]
        places = grid.below.take(grid.cells(numbers), mode="clip")
        for _ in range(grid.depth):
            places += numbers > grid.cuts.take(places)
        found[close] = self.values.take(places)
        return found


class _Grid(NamedTuple):
    shift: float
    ends: np.ndarray  # the shifted values of the first and the last cell
    answers: np.ndarray  # for each cell
    below: np.ndarray  # how many cuts lie in lower cells
    depth: int  # the most cuts in one cell
    cuts: np.ndarray  # and then infinity

    def cells(self, numbers: np.ndarray) -> np.ndarray:
        """Each number's cell. That of NaN lies beyond one end of the grid."""
        shifted = np.add(numbers, self.shift, dtype=np.float64)
        shifted.clip(*self.ends, out=shifted)
        cells = shifted.view(np.int64)
        cells -= self.ends[0].view(np.int64)
        return cells.astype(np.intp, copy=False)
