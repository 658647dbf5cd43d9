"""The codes for the targets, whatever the form of the model that predicts them.

Class labels are coded given the leaf that each row reaches, and amounts given their predictions.
Counts are arrays of (leaves, classes), in rows of evidence.
"""

import math
from collections.abc import Sequence

import numpy as np

from learner.objective.length import LN2, count_bits, log2_choose
from learner.settings import settings

# The priors among which the code for leaves chooses: the rows that are added to a leaf's own
# class, and the rows that are spread evenly over all classes.
OWN_ROWS = 0, 2, 8, 32, 128
SPREAD_ROWS = 0.25, 1, 4, 16
RESOLUTION = 2.0**-12  # amounts are sent to this share of their standard deviation
SCALING_ROUNDS = 30
POOL_ROWS = 2.0 ** np.arange(13)  # how many rows the pooled leaves of a class may be worth


def exception_bits(rows: float, errors: float, class_count: int, paper: bool = False) -> float:
    """Equation 5 of the smog paper, plus the right class of each exception.

    The paper takes every number of errors to be as likely. Here a small one is likelier.

    >>> round(exception_bits(8, 1, 2, paper=True), 9)  # 3 bits for how many, 3 for which
    6.0
    """
    chance = rows * (1 - 1 / class_count)
    # Past chance the binomial shrinks again, which would reward a graph for being wrong.
    excess, errors = max(0.0, errors - chance), min(errors, chance)
    others = math.log2(max(class_count - 1, 1))
    how_many = math.log2(max(rows, 1)) if paper else count_bits(errors)
    return how_many + log2_choose(rows, errors) + errors * others + excess


def label_bits(counts: np.ndarray, labels: Sequence[int]) -> float:
    """Bits for the rows' classes, where each leaf predicts one of `labels`.

    One bit says whether they are sent as exceptions or leaf by leaf. In the second case the code
    names one of its priors.
    """
    classes = counts.shape[1]
    is_own = np.arange(classes) == np.array(labels)[:, None]
    exceptions = exception_bits(float(counts.sum()), float(counts[~is_own].sum()), classes)
    priors = [own * is_own + spread / classes for own in OWN_ROWS for spread in SPREAD_ROWS]
    by_leaf = math.log2(len(priors)) + float(dirichlet_bits(counts, np.array(priors)).min())
    return 1 + min(exceptions, by_leaf)


def dirichlet_bits(counts: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """For each prior, the bits to send labels one by one, predicted from it and the counts so far.

    >>> dirichlet_bits(np.array([[2.0, 0.0]]), np.ones((1, 1, 2))).round(2)  # 1/2 and then 2/3
    array([1.58])
    """
    strengths, is_seen = priors.sum(-1), counts > 0
    whole = _log_gamma(counts.sum(-1) + strengths) - _log_gamma(strengths)
    each = _log_gamma(counts[is_seen] + priors[:, is_seen]) - _log_gamma(priors[:, is_seen])
    return (whole.sum(-1) - each.sum(-1)) / LN2


def leaf_probabilities(
    counts: np.ndarray, weights: np.ndarray, labels: Sequence[int], model_bits: float
) -> np.ndarray:
    """Each leaf's class probabilities, whose weighted mean is the weighted rate of each class.

    The shares come from the caller's `weights`, and `counts` say how far to trust them. They are
    shrunk towards those of all leaves with the same label. Training rows flatter a model that was
    chosen on them, so some doubt is then mixed in.
    """
    classes, labels = counts.shape[1], list(labels)
    rows, totals = counts.sum(1, keepdims=True), weights.sum(1, keepdims=True)
    is_own = np.arange(classes) == np.array(labels)[:, None]
    if not counts[~is_own].any():
        return _exact_probabilities(is_own, float(rows.sum()), model_bits)
    rates = weights.sum(0) / totals.sum()
    by_label = np.eye(classes)[:, labels]
    pooled_rows = by_label @ rows
    pools = ((pooled_rows * _shares(by_label @ weights) + rates) / (pooled_rows + 1))[labels]
    own = rows * _shares(weights)
    strength = POOL_ROWS[dirichlet_bits(own, POOL_ROWS[:, None, None] * pools + 1e-12).argmin()]
    found = (own + strength * pools) / (rows + strength)
    doubt = settings.doubt_rows * model_bits / len(counts)
    found += doubt / (rows + doubt + 2) * (rates - found)
    for _ in range(SCALING_ROUNDS):  # iterative proportional fitting
        means = (totals * found).sum(0) / totals.sum()
        found = _shares(found * rates / np.maximum(means, 1e-300))
    return found


def _exact_probabilities(is_own: np.ndarray, row_count: float, model_bits: float) -> np.ndarray:
    """Where no row is wrong, every leaf has the same doubt, so none ranks above another by chance.

    It is a power of two, so that sums of probabilities are exact.
    """
    classes, doubt = is_own.shape[1], 1 + settings.doubt_rows * model_bits
    each = 2.0 ** math.floor(math.log2(doubt / (row_count + 2 * doubt) / classes))
    return np.where(is_own, 1 - (classes - 1) * each, each)


def _shares(weights: np.ndarray) -> np.ndarray:
    totals = weights.sum(1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


def _log_gamma(x: np.ndarray) -> np.ndarray:
    """Stirling's series two steps up, which is within 1e-4 for every positive x."""
    z = np.add(x, 2, dtype=float)
    return (z - 0.5) * np.log(z) - z + 0.9189385 + 1 / (12.1 * z) - np.log(x * (z - 1))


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
    return float(min(lengths)) / 2 / LN2


def winsorised(amounts: np.ndarray) -> np.ndarray:
    """The amounts with their extremes clipped, so that a few huge ones decide no test.

    At each end, the handful of outermost amounts come no further from the mean of the others than
    twice the widest distance among those. A model's values are always set by the true amounts.

    >>> winsorised(np.array([1.0, 3.0] * 20 + [1e6])).max().round(1)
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
