"""Row and class weights, and weighted quantiles, in forms that no order of the rows can change.

The search needs whole numbers. Whole weights stay as they are, and others are rounded to
`SIGNIFICANT_BITS` bits. Class weights multiply the row weights, and only their ratio matters.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from learner.errors import OptionError
from learner.table.cells import Cells
from learner.table.scalars import round_digits

SIGNIFICANT_BITS = 6
RANGE_BITS = 10  # a fractional weight is at least 2**-10 of the mean
MAX_TOTAL = 2**36  # so that sums stay exact and description lengths finite
FINENESS = 64  # parts of a whole weight, to which a heavy value's share of a quantile is rounded


def read_sample_weight(sample_weight: Any, row_count: int) -> np.ndarray:
    """One checked weight for each row. A single number is the weight of every row."""
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError("sample_weight must hold one number for each row.") from None
    if weights.ndim == 0:
        weights = np.full(row_count, weights)
    if weights.shape != (row_count,):
        raise ValueError(
            f"X has {row_count} rows but sample_weight has shape {weights.shape}. "
            "Give one weight for each row."
        )
    _check(weights, "sample_weight")
    return weights


def _check(weights: np.ndarray, name: str) -> None:
    if not (np.isfinite(weights) & (weights >= 0)).all():
        message = f"{name} has a negative, infinite or missing value. Use numbers >= 0."
        raise OptionError(message, name)
    if not weights.any():
        raise OptionError(f"Every weight in {name} is zero. Give some row a positive weight.", name)


def read_class_weight(
    class_weight: Any, classes: list[Any], labels: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """The factor of each class, from a mapping or the word "balanced"."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return 1 / np.bincount(labels, None if weights is None else on_grid(weights))
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f'class_weight is {class_weight!r:.40}. Pass "balanced" or a dict of labels to numbers.'
        )
    # A fold of a table may lack a class, so unknown labels are a mistake only if some are unnamed.
    unknown = [label for label in class_weight if label not in classes]
    if unknown and any(label not in class_weight for label in classes):
        raise OptionError(
            f"class_weight names {unknown}, which y does not hold. Use the labels {classes[:20]}.",
            "class_weight",
        )
    try:
        factors = np.array([class_weight.get(label, 1) for label in classes], dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError("class_weight must give one number for each label.") from None
    _check(factors, "class_weight")
    return factors


def ratios(factors: np.ndarray) -> np.ndarray:
    """Positive factors as multiples of the least, without the noise of the division."""
    shares = np.maximum(factors / factors.max(), 1 / MAX_TOTAL)
    return np.array([round_digits(ratio, 12) for ratio in shares / shares.min()])


def on_grid(weights: np.ndarray) -> np.ndarray:
    """Positive weights, rounded in their last bits so that every sum of them is exact."""
    exponent = int(np.frexp(weights.max())[1])
    if abs(exponent) > 500:  # their sums or ratios could overflow
        weights = np.ldexp(weights, -400 * int(np.sign(exponent)))
    grid = 2.0 ** (int(np.frexp(weights.max() * len(weights))[1]) - 52)
    return np.rint(weights / grid).clip(min=1) * grid


def are_counts(weights: np.ndarray) -> bool:
    """Whether the weights are whole numbers that could stand for copies of rows."""
    return bool((weights == np.floor(weights)).all() and weights.sum() <= MAX_TOTAL)


def whole_weights(weights: np.ndarray) -> np.ndarray:
    """Positive weights as they are if they are counts, or else as integers in like proportions.

    >>> whole_weights(np.array([2.0, 6.0])), whole_weights(np.array([0.25, 0.75]))
    (array([2, 6]), array([1, 3]))
    """
    weights = on_grid(weights)
    return weights.astype(np.int64) if are_counts(weights) else _rounded(weights, weights.mean())


def _rounded(weights: np.ndarray, mean: float) -> np.ndarray:
    """Integers in nearly the same proportions, with no common factor."""
    mantissas, exponents = np.frexp(weights)
    shifts = exponents - np.frexp(mean)[1] + 1 + RANGE_BITS - SIGNIFICANT_BITS
    scaled = np.ldexp(np.rint(np.ldexp(mantissas, SIGNIFICANT_BITS)), shifts)
    rounded = np.rint(scaled).clip(min=1).astype(np.int64)
    return rounded // np.gcd.reduce(rounded)


def scale_weights(
    whole: np.ndarray | None, parts: np.ndarray, factors: np.ndarray
) -> tuple[np.ndarray | None, float]:
    """Whole weights times the factor of each row's part, as new whole weights and their unit.

    None stands for weights that are all 1. Only the factors are rounded, so that a weight of 3
    still equals three copies.

    >>> scale_weights(np.array([50, 50, 1]), np.array([0, 0, 1]), np.array([1 / 50, 1]))
    (None, 1.0)
    """
    unit = float(factors.min())
    if factors.max() > unit:
        totals, multiples = np.bincount(parts, whole, len(factors)), ratios(factors)
        wanted = float(multiples @ totals)
        if are_counts(multiples) and wanted <= MAX_TOTAL:
            steps = multiples.astype(np.int64)
        else:
            steps = _rounded(multiples, wanted / totals.sum())
        unit *= wanted / float(steps @ totals)
        whole = steps[parts] if whole is None else steps[parts] * whole
    if whole is None:
        return None, unit
    common = int(np.gcd.reduce(whole))
    return None if whole.max() == common else whole // common, round_digits(unit * common, 12)


def weighted_quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each level, the least value that has this share of the weight at or below it."""
    order = values.argsort()
    sums = weights[order].cumsum(dtype=float)
    return values[order[sums.searchsorted(levels * sums[-1] * (1 - 1e-9))]]


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(weighted_quantiles(values, weights, np.array([0.5]))[0])


def quantiles(earlier: np.ndarray, starts: np.ndarray, count: int) -> np.ndarray:
    """About `count` evenly spread gaps in each column, ascending. The terms are from `histogram`.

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
