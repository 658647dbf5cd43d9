"""How much a model leans on each column."""

import numpy as np

from learner.model import Fitted
from learner.table.routing import row_scores

PAIRS = 4096  # of training rows; a whole number of words
COLUMNS_AT_ONCE = 32


def importances(model: Fitted) -> np.ndarray:
    """Each column's share of how far the answers move when its value is taken from another row.

    The distance is the total variation of the probabilities, or the gap between the amounts; each
    output counts the same. Unlike the fall in impurity at each node, this credits every input of an
    XOR, not just the last. The model must still have its census.
    """
    shares = np.sum([_of_one(model.output(at)) for at in range(len(model.targets))], axis=0)
    return shares / (shares.sum() or 1)


def _of_one(model: Fitted) -> np.ndarray:
    moved, census, values = np.zeros(len(model.columns)), model.census, model.target.leaf_values
    if not model.tests or census is None:
        return moved
    chances = None if census.weights is None else census.weights / census.weights.sum()
    drawn = np.random.default_rng(0).choice(len(census.labels), 2 * PAIRS, p=chances)
    places, masks = drawn >> 3, (1 << (drawn & 7)).astype(np.uint8)
    bits = (rows.view(np.uint8).take(places) & masks for rows in census.holds)
    # For each test, its outcomes on the first rows of the pairs and on the second.
    halves = [np.packbits(b, bitorder="little").view(np.uint64).reshape(2, -1) for b in bits]
    tested = [column.index for column in model.tested_columns]
    for start in range(0, len(tested), COLUMNS_AT_ONCE):
        # One copy of the first rows as they are, and one with each of these columns swapped.
        swapped = np.array([-1, *tested[start : start + COLUMNS_AT_ONCE]])
        pairs = zip(halves, model.tests, strict=True)
        holds = [half.take(swapped == test.column.index, axis=0).ravel() for half, test in pairs]
        (scores,) = row_scores(model.written, holds, len(swapped) * PAIRS)
        before, *changed = model.target.places(scores).reshape(-1, PAIRS)
        for column, after in zip(swapped[1:], changed, strict=True):
            rows = np.flatnonzero(after != before)
            moved[column] = abs(values.take(after[rows], 0) - values.take(before[rows], 0)).sum()
    return moved / (moved.sum() or 1)
