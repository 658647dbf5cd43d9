"""The folds of a cross-validation.

Rows that must stay in one fold, as copies or as members of a group, make a unit.
"""

from collections.abc import Sequence

import numpy as np

from learner.table.cells import Cells

Split = tuple[np.ndarray, np.ndarray]  # the rows to learn from, and the rows to test on


def group_keys(cells: Cells) -> np.ndarray:
    """A number for each row's group. A row with a blank is a group by itself."""
    codes = cells.as_categories().data.astype(np.int64)
    return np.where(codes < 0, ~np.arange(len(codes)), codes)


def units(keys: Sequence[np.ndarray], row_count: int) -> np.ndarray:
    """The first row of each row's unit, if rows that agree in any one of the keys belong together.

    >>> units([np.array([1, 1, 2, 2, 3]), np.array([4, 5, 5, 6, 7])], 5).tolist()
    [0, 0, 0, 0, 4]
    """
    parent = np.arange(row_count)
    links = [np.unique(key, return_index=True, return_inverse=True)[1:] for key in keys]
    while True:
        before = parent.copy()
        for firsts, inverse in links:  # hook the greater root of each link onto the lesser
            a, b = before, before[firsts[inverse]]
            np.minimum.at(parent, np.maximum(a, b), np.minimum(a, b))
        while (parent != parent[parent]).any():
            parent = parent[parent]
        if (parent == before).all():
            return parent


def shuffled(labels: np.ndarray, units: np.ndarray, count: int, seed: int) -> list[Split]:
    """Stratified folds: the units are shuffled, sorted by class and size, and dealt in turn.

    A unit counts as the rarest class among its rows, so that a rare event reaches every fold.
    """
    inverse, sizes = np.unique(units, return_inverse=True, return_counts=True)[1:]
    if len(sizes) < count:
        kind = "row" if len(sizes) == len(units) else "group or distinct row"
        raise ValueError(f"--cv {count} needs a {kind} for each fold, but there are {len(sizes)}.")
    rarity = np.bincount(labels).argsort(kind="stable").argsort()
    classes = np.full(len(sizes), len(rarity))
    np.minimum.at(classes, inverse, rarity[labels])
    order = np.lexsort((np.random.default_rng(seed).permutation(len(sizes)), -sizes, classes))
    folds = np.empty(len(sizes), np.intp)
    folds[order] = np.arange(len(sizes)) % count
    held = (folds[inverse] == fold for fold in range(count))
    return [(np.flatnonzero(~is_held), np.flatnonzero(is_held)) for is_held in held]


def in_time(times: np.ndarray, units: np.ndarray, count: int) -> list[Split]:
    """Cut the rows into `count + 1` periods, and test on each after learning from the earlier ones.

    Equal times stay together, so there may be fewer. A row is tested only if its unit is new.

    >>> [(a.tolist(), b.tolist()) for a, b in in_time(np.array([3, 1, 2]), np.arange(3), 2)]
    [([1], [2]), ([1, 2], [0])]
    """
    inverse, sizes = np.unique(times, return_inverse=True, return_counts=True)[1:]
    shares = (sizes.cumsum() - sizes / 2) / len(times)
    periods = (shares * (count + 1)).astype(np.intp)[inverse]
    splits = []
    for period in np.unique(periods)[1:]:
        earlier = periods < period
        is_held = (periods == period) & ~np.isin(units, units[earlier])
        if is_held.any():
            splits.append((np.flatnonzero(earlier), np.flatnonzero(is_held)))
    if not splits:
        raise ValueError(
            "no row comes later than the others and is in a new group, so there is none to test on "
            "in order of time. Change --time, or leave out --group."
        )
    return splits
