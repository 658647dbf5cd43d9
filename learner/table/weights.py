"""Row and class weights as whole numbers, whose sums do not depend on the order of the rows.

A weight counts as that many rows. Weights that average less than 1 are scaled up to average 1, and
those that sum to more than `MAX_TOTAL` down to that sum. Fractional weights are rounded to
`SIGNIFICANT_BITS` bits. Class weights multiply the row weights, and the total is then held between
1 and `MAX_INFLATION` times what it was.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

SIGNIFICANT_BITS = 6
RANGE_BITS = 10  # a fractional weight is at least 2**-10 of the mean
MAX_INFLATION = 10
MAX_COPIES = 5  # a class weight above this states a preference, and adds no evidence
MAX_TOTAL = 2**36  # so that sums stay exact and description lengths finite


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
    """The weights, scaled exactly if their sum could overflow. They then still pass `MAX_TOTAL`."""
    return weights * 2.0**-400 if weights.max() > 2.0**500 else weights


def is_whole(weights: np.ndarray) -> bool:
    return bool((weights == np.floor(weights)).all())


def _rounded(weights: np.ndarray, mean: float) -> np.ndarray:
    """Integers in nearly the same proportions, with no common factor."""
    mantissas, exponents = np.frexp(weights)
    shifts = exponents - np.frexp(mean)[1] + 1 + RANGE_BITS - SIGNIFICANT_BITS
    scaled = np.ldexp(np.rint(np.ldexp(mantissas, SIGNIFICANT_BITS)), shifts)
    rounded = np.rint(scaled).clip(min=1).astype(np.int64)
    return rounded // np.gcd.reduce(rounded)


def weigh_classes(
    weights: np.ndarray, unit: float, labels: np.ndarray, factors: np.ndarray | None
) -> tuple[np.ndarray, float, float]:
    """Whole weights times each class's factor, and what a 1 is as evidence and in counts.

    Without factors, all classes weigh the same. If a rare row were evidence of twenty, it would pay
    for nodes of its own, so the evidence is then the effective sample size (Kish, 1965).
    """
    totals = np.bincount(labels, weights)
    total, is_balanced = float(totals.sum()), factors is None
    factors = total / len(totals) / totals if factors is None else _summable(factors)
    wanted = float(factors @ totals)
    is_exact = is_whole(factors) and wanted <= MAX_TOTAL
    whole = factors.astype(np.int64) if is_exact else _rounded(factors, wanted / total)
    weighed = float(whole @ totals)
    counted = min(max(wanted, total), MAX_INFLATION * total) / weighed
    is_copies = not is_balanced and wanted >= total and factors.max() <= MAX_COPIES
    evidence = counted if is_copies else weighed / float(whole.astype(float) ** 2 @ totals)
    return weights * whole[labels], unit * evidence, unit * counted
