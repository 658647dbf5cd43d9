"""Rounder thresholds, where the rows cannot tell them from the ones that were found."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from learner.table.cells import Cells
from learner.table.decimals import short_cut
from learner.table.subsampling import subsample
from learner.table.tests import Test, Threshold
from learner.table.training import Training


def with_round_cuts(
    training: Training, tests: Sequence[Test], slacks: Sequence[float]
) -> list[Test]:
    """Each threshold moves to a shorter number, past at most its slack: a share of all rows.

    Thresholds on one column keep their order, and rows between them.

    >>> from learner.table import read_training
    >>> training = read_training({"x": np.arange(1000) * 7.0}, np.arange(1000) % 2, identifiers=[])
    >>> str(with_round_cuts(training, [Threshold(training.columns[0], (2972.0,))], [0.01])[0])
    'x <= 3000'
    """
    training, found = subsample(training)[0], list(tests)
    by_column = defaultdict(list)
    for number, test in enumerate(tests):
        if isinstance(test, Threshold) and test.column.kind in ("float", "integer"):
            by_column[test.column].append((number, test))
    for column, own in by_column.items():
        values, shares = _shares_up_to(training, training.cells[column.index])
        places = [int(np.searchsorted(values, test.cuts[0], "right")) - 1 for _, test in own]
        for (number, test), place in zip(own, places, strict=True):
            others = [shares[other] for other in places if other != place]
            room = min(abs(shares[place] - share) for share in (0, shares[-1], *others))
            slack = min(slacks[number], room / 3)
            first = np.searchsorted(shares, shares[place] - slack)
            stop = np.searchsorted(shares, shares[place] + slack, "right")
            if places.count(place) == len(test.cuts) == 1 and stop < len(values):
                cut = short_cut(column.kind, values.item(first), values.item(stop))
                if _digit_count(cut) < _digit_count(test.cuts[0]):
                    found[number] = replace(test, cuts=(cut,))
    return found


def _shares_up_to(training: Training, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """A column's distinct values, and the share of all rows that is at or below each."""
    blanks = cells.blanks()
    known = slice(None) if blanks is None else ~blanks
    values, places = np.unique(cells.data[known], return_inverse=True)
    weights = None if training.weights is None else training.weights[known]
    return values, np.bincount(places, weights).cumsum() / training.total


def _digit_count(number: float) -> int:
    return len(repr(number).partition("e")[0].replace(".", "").strip("-0"))
