"""Prediction intervals for an amount, from the quantiles of a model's training errors."""

from statistics import NormalDist

import numpy as np

from learner.model import Fitted
from learner.model.readouts import Spread
from learner.objective.amounts import limits_of
from learner.objective.settings import settings
from learner.table import Training

LEVELS = np.array([0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.995])
_NORMAL = NormalDist()


def with_spread(model: Fitted, training: Training) -> Fitted:
    """The model with its intervals, for each of a few bands of its predictions.

    A fit makes its own errors smaller than those on new rows, so they are widened by what its
    tests have taken away, as in Akaike's final prediction error.
    """
    assert training.amounts is not None
    (scores,) = model.scores_of(training.cells, training.row_count)
    predictions = model.target.predictions(scores)
    if training.exposure is not None:
        predictions = predictions * training.exposure
    errors = training.amounts - predictions
    weights = np.ones(len(errors)) if training.row_weights is None else training.row_weights
    rows = min(training.total * training.unit, len(errors))
    count = int(np.clip(rows // settings.interval_band_rows, 1, settings.interval_bands))
    cuts = np.unique(_quantiles(predictions, weights, np.arange(1, count + 1) / count))[:-1]
    bands = cuts.searchsorted(predictions)
    fitted = min(settings.interval_test_count * model.n_nodes + 1, rows / 2)
    widening = np.sqrt((rows + fitted) / (rows - fitted)) * (1 + 1 / rows)
    table = [
        _error_quantiles(errors[own], weights[own], rows * own.mean()) * widening
        for own in (bands == band for band in range(len(cuts) + 1))
    ]
    rounded = np.array([[float(f"{error:.3g}") for error in band] for band in table])
    limits = limits_of(training.amounts)
    if training.exposure is not None:  # a larger exposure may come, so only a sign is a limit
        limits = limits[0], 0.0 if limits[1] == 0 else np.inf
    return model.with_target(spread=Spread(cuts, LEVELS, rounded, limits))


def _quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
    order = values.argsort()
    sums = weights[order].cumsum()
    return values[order[sums.searchsorted(levels * sums[-1] * (1 - 1e-12))]]


def _error_quantiles(errors: np.ndarray, weights: np.ndarray, rows: float) -> np.ndarray:
    """The errors that a new row stays below with the chances in `LEVELS`.

    The kth smallest of n errors has the chance k / (n + 1). Beyond the smallest and the largest,
    the tails are taken to be normal.
    """
    reached = LEVELS.clip(1 / (max(rows, 2) + 1), 1 - 1 / (max(rows, 2) + 1))
    ranks = np.where(reached > 0.5, np.ceil(reached * (rows + 1)), np.floor(reached * (rows + 1)))
    found = _quantiles(errors, weights, ((ranks - 0.5) / rows).clip(0, 1))
    pairs = zip(LEVELS.tolist(), reached.tolist(), strict=True)
    stretch = [1 if a == b else _NORMAL.inv_cdf(a) / _NORMAL.inv_cdf(b) for a, b in pairs]
    middle = found[len(found) // 2]
    return middle + (found - middle) * stretch
