"""Prediction intervals for an amount, from the quantiles of a model's training errors.

Errors often grow with the prediction. They are therefore divided by a power of it before their
quantiles are taken, so that even a small table gets narrow intervals for small amounts and wide
ones for large amounts. A large table is also split into groups with quantiles of their own.
"""

import math
from itertools import product
from statistics import NormalDist

import numpy as np

from learner.model import Fitted
from learner.model.readouts import Spread
from learner.objective.targets import limits_of
from learner.settings import settings
from learner.table import Training
from learner.table.encoding import subsample
from learner.table.scalars import round_digits
from learner.table.weights import weighted_quantiles

LEVELS = np.array([0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.995])
_NORMAL = NormalDist()


def with_spread(model: Fitted, training: Training) -> Fitted:
    """The model with its intervals. With exposure they are about each row's amount, not its rate.

    A fit makes its own errors smaller than those on new rows, so they are widened by the share of
    the rows' freedom that its tests have used, as in generalised cross-validation. Where they have
    used much of it, the errors tell little, and the intervals tend to those around a constant.
    """
    assert training.amounts is not None
    limits, training = limits_of(training.amounts), subsample(training)[0]
    assert training.amounts is not None
    (scores,) = model.scores_of(training.cells, training.row_count)
    predictions = model.target.predictions(scores)
    if training.exposure is not None:  # a larger exposure may come, so only the sign is a limit
        predictions, limits = predictions * training.exposure, (limits[0], math.inf)
    errors = training.amounts - predictions
    weights = training.weights_or_ones
    weights, rows = weights / weights.sum(), min(training.total * training.unit, len(errors))

    count = int(np.clip(rows // settings.interval_band_rows, 1, settings.interval_bands))
    group_cuts = np.unique(
        weighted_quantiles(predictions, weights, np.arange(1, count + 1) / count)
    )[:-1]
    scale_cuts, scales = _error_scales(predictions, errors, weights, rows)
    scaled = errors / scales[scale_cuts.searchsorted(predictions)]
    groups = group_cuts.searchsorted(predictions)
    table = np.array(
        [
            _error_quantiles(scaled[own], weights[own], rows * weights[own].sum())
            for own in (groups == group for group in range(len(group_cuts) + 1))
        ]
    )
    per_test = settings.card_test_freedom if model.card else settings.graph_test_freedom
    used = (per_test * model.n_nodes + 1) / rows
    table *= (1 + 1 / rows) / (1 - min(used, 1 / 2))
    cuts = np.union1d(group_cuts, scale_cuts)
    tops = np.append(cuts, math.inf)
    table = table[group_cuts.searchsorted(tops)] * scales[scale_cuts.searchsorted(tops), None]
    if (doubt := min(2 * used - 1 / 2, 1)) > 0:
        sizes = np.ones(len(errors)) if training.exposure is None else training.exposure
        plain = training.amounts - sizes * (weights @ training.amounts) / (weights @ sizes)
        least = doubt * _error_quantiles(np.append(plain, -plain), np.tile(weights, 2), 2 * rows)
        table = np.sort(np.where(LEVELS < 0.5, np.minimum(table, least), np.maximum(table, least)))
    return model.with_target(spread=Spread(cuts, LEVELS, _rounded_outwards(table), limits))


def _error_scales(
    predictions: np.ndarray, errors: np.ndarray, weights: np.ndarray, rows: float
) -> tuple[np.ndarray, np.ndarray]:
    """Cuts between bands of predictions, and the relative size of the errors in each band.

    The size is a power of the prediction's distance from a point just below the smallest amounts.
    Of a few such laws, the one is taken under which errors of Laplace's distribution are likeliest.
    """
    values, places = np.unique(predictions, return_inverse=True)
    masses, sums = np.bincount(places, weights), np.bincount(places, weights * abs(errors))
    if len(values) == 1 or not sums.any():
        return np.zeros(0), np.ones(1)
    sign = -1 if values[-1] <= 0 else 1  # losses that are written as negative numbers
    origin = min(0.0, (sign * values).min())
    unit = masses @ (sign * values - origin)
    sizes = (sign * values - origin) / unit

    def nats(law: tuple[float, float]) -> float:
        power, floor = law
        logs = power * np.log(sizes + floor)
        return rows * (math.log(sums @ np.exp(-logs)) + masses @ logs) + bool(power)

    power, floor = min(
        [(0.0, 1.0), *product(settings.error_powers, settings.error_floors)], key=nats
    )
    if not power:
        return np.zeros(0), np.ones(1)
    span = (
        power
        * math.log((sizes.max() + floor) / (sizes.min() + floor))
        / math.log(settings.error_band_growth)
    )
    scales = settings.error_band_growth ** np.arange(math.ceil(span) + settings.extra_error_bands)
    ends = (sizes.min() + floor) * scales[1:] ** (1 / power) - floor
    cuts = [round_digits(cut, 6) for cut in sign * (origin + unit * ends)]
    return np.array(cuts)[::sign], scales[::sign]


def _error_quantiles(errors: np.ndarray, weights: np.ndarray, rows: float) -> np.ndarray:
    """The errors that a new row stays below with the chances in `LEVELS`.

    The kth smallest of n errors has the chance k / (n + 1). Beyond the smallest and the largest,
    the tails are taken to be normal.
    """
    rows = max(round(rows, 3), 2)
    reached = LEVELS.clip(1 / (rows + 1), rows / (rows + 1))
    places = (reached * (rows + 1)).round(6)
    ranks = np.where(reached > 0.5, np.ceil(places), np.floor(places))
    found = weighted_quantiles(errors, weights, ((ranks - 0.5) / rows).clip(0, 1))
    pairs = zip(LEVELS.tolist(), reached.tolist(), strict=True)
    stretch = [1 if a == b else _NORMAL.inv_cdf(a) / _NORMAL.inv_cdf(b) for a, b in pairs]
    middle = found[len(found) // 2]
    return middle + (found - middle) * stretch


def _rounded_outwards(errors: np.ndarray) -> np.ndarray:
    """The errors to three digits, away from 0, since many rows may have just that error."""
    return np.array(
        [[round_digits(error * 1.005, 3) for error in band] for band in errors.tolist()]
    )
