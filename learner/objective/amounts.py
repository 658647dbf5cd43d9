"""The one code for amounts, whatever the form of the model that predicts them."""

import math

import numpy as np

from learner.settings import settings

RESOLUTION = 2.0**-12  # amounts are sent to this share of their standard deviation


def amount_bits(amounts: np.ndarray, predictions: np.ndarray, evidence: np.ndarray | None) -> float:
    """The length of the amounts as normal errors around the predictions.

    The variance is the one that fits best. It is the same for all rows or, where that is shorter,
    in proportion to the prediction or to its square. Each row counts as much as its `evidence`.

    >>> amounts = np.array([1.0, 2.0, 9.0, 10.0])
    >>> round(amount_bits(amounts, np.full(4, 5.5), None))
    56
    >>> round(amount_bits(amounts, np.array([1.5, 1.5, 9.5, 9.5]), None))
    44
    """
    weights = np.ones(len(amounts)) if evidence is None else evidence
    total, size = float(weights.sum()), float(abs(amounts).max()) or 1.0
    amounts, predictions = amounts / size, predictions / size  # so that no square overflows
    spread = math.sqrt(weights @ (amounts - weights @ amounts / total) ** 2 / total)
    if not spread:
        return 0.0
    squares = ((amounts - predictions) / (RESOLUTION * spread)) ** 2
    is_positive = amounts.min() >= 0 and predictions.min() > 0
    lengths = []
    for power in (0, 1, 2) if is_positive else (0,):
        shape = np.maximum(predictions, RESOLUTION * spread) ** power
        variances = np.maximum(shape * (weights @ (squares / shape)) / total, 1)
        lengths.append(weights @ (np.log(2 * math.pi * variances) + squares / variances))
    return float(min(lengths)) / 2 / math.log(2)


def tamed(amounts: np.ndarray) -> np.ndarray:
    """The amounts by which a model's tests are chosen, so that a few huge ones buy no line.

    At each end, the handful of outermost amounts come no further from the mean of the others than
    twice the widest distance among those. A model's values are always set by the true amounts.

    >>> tamed(np.array([1.0, 3.0] * 20 + [1e6])).max().round(1)
    np.float64(4.1)
    """
    count = min(settings.outlying_rows, len(amounts) // 20)
    others = np.sort(amounts)[count : len(amounts) - count]
    if others[0] == others[-1]:  # nothing is left to measure the handful by
        return amounts
    middle = float((others / len(others)).sum())
    reach = 2 * max(float(others[-1]) - middle, middle - float(others[0]))
    return amounts.clip(middle - reach, middle + reach)


def limits_of(amounts: np.ndarray) -> tuple[float, float]:
    """The bounds that predictions keep: a sign that no amount changes, and the whole of a share.

    >>> tuple(limits_of(np.array(amounts)) for amounts in ([0.2, 0.9], [3, 250], [-1, 1]))
    ((0.0, 1.0), (0.0, inf), (-inf, inf))
    """
    least, most = amounts.min(), amounts.max()
    if least < 0:
        return -math.inf, 0.0 if most <= 0 else math.inf
    return 0.0, next((whole for whole in (1.0, 100.0) if most <= whole), math.inf)
