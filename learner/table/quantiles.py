"""Weighted quantiles of many columns at once, in whole numbers so that no rounding differs."""

import numpy as np

from learner.table.cells import Cells

FINENESS = 64  # parts of a whole weight, to which a heavy step's share is rounded


def quantiles(earlier: np.ndarray, starts: np.ndarray, count: int) -> np.ndarray:
    """About `count` evenly spread gaps in each column, ascending. See `histogram` for the terms.

    `earlier` is the weight before each step, and then that of all. A heavy step counts for one
    share only, so a column of mostly zeros keeps cuts in its tail.

    >>> quantiles(np.arange(13), np.array([0, 12]), 3).tolist()
    [2, 5, 8]
    """
    earlier, firsts, stops = earlier.astype(np.int64, copy=False), starts[:-1], starts[1:]
    sizes, masses = stops - firsts, earlier[1:] - earlier[:-1]
    if (masses * (count + 1) > (earlier[stops] - earlier[firsts]).repeat(sizes)).any():
        earlier, masses = earlier * FINENESS, masses * FINENESS
        for _ in range(4):
            shares = -((earlier[firsts] - earlier[stops]) // (count + 1))
            np.minimum(masses, shares.repeat(sizes), out=masses)
            masses.cumsum(out=earlier[1:])
    firsts, stops = firsts[sizes > 1, None], stops[sizes > 1, None]
    totals = earlier[stops] - earlier[firsts]
    targets = earlier[firsts] - (-totals * np.arange(1, count + 1) // (count + 1))
    gaps = np.minimum(earlier.searchsorted(targets) - 1, stops - 2).ravel()
    return np.concatenate([gaps[:1], gaps[1:][gaps[1:] > gaps[:-1]]])


def quantile_bins(cells: Cells, count: int) -> np.ndarray:
    """Each row's bin, from 0 without gaps: its category, or one of `count` ranges, or a blank.

    >>> quantile_bins(Cells("number", np.array([5.0, 1, np.nan, 7, 2])), 2).tolist()
    [2, 1, 0, 2, 1]
    """
    values, codes = cells.ranks()
    if cells.family != "category" and len(values) > count:
        sizes = np.bincount(codes[codes >= 0])
        gaps = quantiles(np.append(0, sizes.cumsum()), np.array([0, len(values)]), count - 1)
        codes = np.where(codes < 0, -1, gaps.searchsorted(codes))
    return codes.astype(np.intp) - codes.min()
