"""The bins into which some tests divide one column, and the bin of each row."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from learner.table.cells import Cells
from learner.table.column import Column
from learner.table.scalars import Category, Number
from learner.table.tests import InSet, Ladder, Test, Threshold, count_cuts_below

_UNLISTED = object()  # stands for every category that no test lists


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
        """For each bin, 1 where one of the tests holds and else 0; for a ladder, the rungs."""
        known = [*self.cuts, math.inf] if self.column.is_ordered else [*self.categories, _UNLISTED]
        return np.array([test.count_known(value) for value in (*known, None)], np.int64)

    def locate(self, cells: Cells) -> np.ndarray:
        """The bin of each row of cells that `conform` gave."""
        kind = np.min_scalar_type(self.blank)
        if not self.column.is_ordered:
            others = self.blank - 1
            bins = [self._bin_of.get(level, others) for level in cells.levels]
            return np.array([*bins, self.blank], kind).take(cells.data)
        found = count_cuts_below(cells.contiguous().data, self.cuts, kind)
        if (blanks := cells.blanks()) is not None:
            np.putmask(found, blanks, self.blank)
        return found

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
