"""Tests that tell any two different rows apart, however close, for a fit that must be exact."""

from dataclasses import dataclass

import numpy as np

from learner.table.column import Column
from learner.table.decimals import short_cut
from learner.table.tests import InSet, IsMissing, Test, Threshold
from learner.table.training import Training

SHOWN_COLUMNS = 40


@dataclass(frozen=True, eq=False)
class Ranks:
    """Each cell as the place of its value among those of its column. A blank comes last."""

    training: Training
    columns: list[Column]
    values: list[list]  # of each column, without the blank
    places: np.ndarray  # (columns, rows)

    @classmethod
    def of(cls, training: Training) -> "Ranks":
        columns, values = [training.columns[index] for index in training.cells], []
        places = []
        for cells in training.cells.values():
            blanks = cells.blanks()
            known = slice(None) if blanks is None else ~blanks
            found, inverse = np.unique(cells.data[known], return_inverse=True)
            places.append(np.full(len(cells), len(found), np.min_scalar_type(len(found))))
            places[-1][known] = inverse
            values.append([cells.levels[v] for v in found] if cells.levels else found.tolist())
        return cls(training, columns, values, np.array(places).reshape(-1, training.row_count))

    @property
    def is_binary(self) -> bool:
        """Whether no column has more than two values, a blank counted as one."""
        return bool(self.places.max(initial=0) < 2)

    def survey(self) -> tuple[int, tuple[int, int] | None]:
        """How many different rows there are, and two equal ones with different labels, if any."""
        labels = self.training.labels
        order = np.lexsort([labels, *self.places])
        rows = self.places[:, order]
        repeats = (rows[:, 1:] == rows[:, :-1]).all(0)
        clashes = np.flatnonzero(repeats & (labels[order[1:]] != labels[order[:-1]]))
        pair = (int(order[clashes[0]]), int(order[clashes[0] + 1])) if len(clashes) else None
        return len(order) - int(repeats.sum()), pair

    def row_text(self, row: int) -> str:
        cells = [
            f"{column.name} = {column.text(values[at]) if at < len(values) else 'missing'}"
            for column, values, at in zip(
                self.columns, self.values, self.places[:, row], strict=True
            )
        ]
        label = self.training.class_array.tolist()[self.training.labels[row]]
        shown = ", ".join(cells[:SHOWN_COLUMNS]) + ", ..." * (len(cells) > SHOWN_COLUMNS)
        return f"{shown} -> {label!r}"

    def bit_tests(self) -> list[Test]:
        """Of a binary table: the test of each column that varies."""
        return [self._test(at, [0], [1]) for at in np.flatnonzero(self.places.any(1)).tolist()]

    def best_test(self, rows: np.ndarray) -> Test:
        """The test that best parts the commonest class of these rows from the rest (Gini index).

        Assumes that they have several labels, and no conflict.
        """
        labels = self.training.labels[rows]
        inside = labels == np.bincount(labels).argmax()
        places = self.places[:, rows]
        keys = places.astype(np.int64)
        for at, column in enumerate(self.columns):
            if column.kind == "category" and not column.is_ranked:  # in the order of their shares
                size = len(self.values[at]) + 1
                shares = np.bincount(keys[at], inside, size) / np.bincount(
                    keys[at], None, size
                ).clip(1)
                shares[-1] = 2
                keys[at] = shares.argsort(kind="stable").argsort()[keys[at]]
        order = keys.argsort(1, kind="stable")
        keys = np.take_along_axis(keys, order, 1)
        before, hits = np.arange(1, len(rows)), inside[order].cumsum(1)[:, :-1]
        gains = hits**2 / before + (inside.sum() - hits) ** 2 / before[::-1]
        at, cut = divmod(
            int(np.where(keys[:, 1:] != keys[:, :-1], gains, -1).argmax()), len(before)
        )
        low, high = (
            np.unique(side).tolist() for side in np.split(places[at, order[at]], [cut + 1])
        )
        return self._test(at, low, high)

    def _test(self, at: int, low: list[int], high: list[int]) -> Test:
        """A test that tells the values at the places `low` from those at `high`."""
        column, values = self.columns[at], self.values[at]
        if high[0] == len(values):
            return IsMissing(column)
        if column.is_bit:
            return Threshold(column, (0,), blank=len(values) in high, below=False)
        if column.is_ordered:
            return Threshold(column, (short_cut(column.kind, values[low[-1]], values[high[0]]),))
        if column.kind == "boolean":
            return InSet(column, (True,), blank=len(values) in high)
        if column.is_ranked:
            return InSet(column, column.categories[: column.categories.index(values[low[-1]]) + 1])
        return InSet(column, tuple(values[place] for place in low))
