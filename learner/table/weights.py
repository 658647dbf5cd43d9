"""Row and class weights as whole numbers, whose sums do not depend on the order of the rows.

Whole weights stay as they are, and others are rounded to `SIGNIFICANT_BITS` bits. Class weights
multiply the row weights, and only their ratio matters.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

SIGNIFICANT_BITS = 6
RANGE_BITS = 10  # a fractional weight is at least 2**-10 of the mean
MAX_TOTAL = 2**36  # so that sums stay exact and description lengths finite


class Weighed(NamedTuple):
    """The fields of `Training` that hold weights. None stands for all ones."""

    whole: np.ndarray | None
    unit: float
    count_unit: float
    shown: np.ndarray | None
    factors: np.ndarray | None = None  # of each class, within `shown`


def read_sample_weight(sample_weight: Any, row_count: int) -> np.ndarray:
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError("sample_weight must hold one number for each row.") from None
    if weights.shape != (row_count,):
        raise ValueError(
            f"X has {row_count} rows but sample_weight has shape {weights.shape}. "
            "Give one weight for each row."
        )
    _check(weights, "sample_weight")
    return weights


def _check(weights: np.ndarray, name: str) -> None:
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"{name} has a negative, infinite or missing value. Use numbers >= 0.")
    if not weights.any():
        raise ValueError(f"Every weight in {name} is zero. Give some row a positive weight.")


def class_factors(class_weight: Any, classes: list[Any]) -> np.ndarray | None:
    """The factor of each class that a mapping gives; None for no mapping or "balanced"."""
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return None
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f'class_weight is {class_weight!r:.40}. Pass "balanced" or a dict of labels to numbers.'
        )
    # A fold of a table may lack a class, so unknown labels are a mistake only if some are unnamed.
    unknown = [label for label in class_weight if label not in classes]
    if unknown and any(label not in class_weight for label in classes):
        raise ValueError(
            f"class_weight names {unknown}, which y does not hold. Use the labels {classes[:20]}."
        )
    try:
        factors = np.array([class_weight.get(label, 1) for label in classes], dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError("class_weight must give one number for each label.") from None
    _check(factors, "class_weight")
    return factors


def whole_weights(weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Positive weights as integers, and how many rows a 1 among them stands for.

    >>> whole_weights(np.array([1.0, 3.0]))
    (array([1, 3]), 1.0)
    >>> whole_weights(np.array([0.25, 0.75]))
    (array([1, 3]), 0.5)
    """
    weights = _summable(weights)
    total = float(np.sort(weights).sum())
    if is_whole(weights) and total <= MAX_TOTAL:
        return weights.astype(np.int64), 1.0
    rounded = _rounded(weights, total / len(weights))
    return rounded, min(max(total, len(weights)), MAX_TOTAL) / int(rounded.sum())


def _summable(weights: np.ndarray) -> np.ndarray:
    """The weights, scaled exactly if sums or ratios of them could overflow."""
    exponent = int(np.frexp(weights.max())[1])
    return np.ldexp(weights, -400 * int(np.sign(exponent))) if abs(exponent) > 500 else weights


def is_whole(weights: np.ndarray) -> bool:
    return bool((weights == np.floor(weights)).all())


def _rounded(weights: np.ndarray, mean: float) -> np.ndarray:
    """Integers in nearly the same proportions, with no common factor."""
    mantissas, exponents = np.frexp(weights)
    shifts = exponents - np.frexp(mean)[1] + 1 + RANGE_BITS - SIGNIFICANT_BITS
    scaled = np.ldexp(np.rint(np.ldexp(mantissas, SIGNIFICANT_BITS)), shifts)
    rounded = np.rint(scaled).clip(min=1).astype(np.int64)
    return rounded // np.gcd.reduce(rounded)


def balancing_factors(labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The factors that give each class the same total."""
    return 1 / np.bincount(labels, None if weights is None else whole_weights(weights)[0])


def weigh(
    given: np.ndarray | None,
    whole: np.ndarray | None,
    unit: float,
    labels: np.ndarray,
    factors: np.ndarray | None,
) -> Weighed:
    """Row weights, `given` and as `whole` ones of `unit` rows each, times their classes' factors.

    If a rare row were evidence of twenty it would pay for nodes of its own, so the factors leave
    the effective sample size (Kish, 1965) as the evidence. The least factor is shown as 1.
    """
    shown = None if given is None else _summable(given)
    ratios = None
    if factors is not None and factors.min() < factors.max():
        ratios = 1 / np.maximum(factors / factors.max(), 1 / MAX_TOTAL)
        ratios = np.array([float(f"{ratio:.12g}") for ratio in ratios.max() / ratios])
        totals = np.bincount(labels, whole)
        wanted = float(ratios @ totals)
        is_exact = is_whole(ratios) and wanted <= MAX_TOTAL
        steps = ratios.astype(np.int64) if is_exact else _rounded(ratios, wanted / totals.sum())
        unit *= float(steps @ totals) / float(steps.astype(float) ** 2 @ totals)
        whole = steps[labels] * (1 if whole is None else whole)
        shown = ratios[labels] * (1 if shown is None else shown)
    if shown is None or whole is None or (shown == 1).all():
        return Weighed(None, unit, 1.0, None)
    # On this grid sums are exact, so they do not depend on the order of the rows.
    grid = 2.0 ** (int(np.frexp(shown.max() * len(shown))[1]) - 52)
    shown = np.rint(shown / grid).clip(min=1) * grid
    return Weighed(
        None if (whole == 1).all() else whole, unit, shown.sum() / whole.sum(), shown, ratios
    )
