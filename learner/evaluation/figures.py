"""The measures of a model's answers. Each is weighted, and a share is a number from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from learner.evaluation.answers import Answers

BANDS = 10
LEAST_PROBABILITY = float(np.finfo(float).eps)  # as in scikit-learn's log loss


class Band(NamedTuple):
    """The rows whose risk, amount or chance of the predicted class lies from `low` to `high`."""

    low: float
    high: float
    rows: float
    share: float  # of the weight of all rows
    expected: float  # the mean prediction
    observed: float


@dataclass(frozen=True, eq=False, repr=False)
class Figures:
    """A figure is None if it does not apply to the task, or if the rows leave it undefined."""

    rows: float
    weight: float
    bands: tuple[Band, ...] = ()
    expected: float | None = None  # the mean risk or amount that was predicted
    observed: float | None = None
    # Classes
    error: float | None = None
    auc: float | None = None  # of the event, or else the mean of each class against the rest
    log_loss: float | None = None  # in nats, over the rows whose label the model knows
    labels: tuple[Any, ...] = ()  # the model's classes, then any that are new to it
    confusion: np.ndarray | None = None  # the weight of each (actual, predicted) pair of `labels`
    recall: dict[Any, float] = field(default_factory=dict)  # of each label that occurs
    precision: dict[Any, float] = field(default_factory=dict)  # of each that is predicted
    roc: np.ndarray | None = None  # points of (false alarms, events caught), as the cutoff falls
    # Amounts
    r2: float | None = None
    rmse: float | None = None
    mae: float | None = None
    median_error: float | None = None
    coverage: float | None = None  # the share of true amounts inside `predict_interval(X)`


def measure(parts: Sequence[Answers], event: int | None) -> Figures:
    """The figures of one set of answers, or of all the folds of a cross-validation."""
    answers = Answers.joined(parts)
    if not answers.labels:
        return _of_amounts(answers)
    counts, labels, values = answers.counts, answers.labels, answers.values
    confusion = np.zeros((len(labels), len(labels)))
    np.add.at(confusion.T, answers.chosen, counts)
    total, right, known = counts.sum(), confusion.diagonal(), counts[:, : values.shape[1]]
    surprise = -np.log(values.clip(LEAST_PROBABILITY))
    # Models of different folds have different scales, so rows are ranked within their own fold.
    aucs = [auc for part in parts if (auc := _auc(part, event)) is not None]
    asked = np.arange(len(values)), answers.chosen if event is None else event
    bands = _bands(answers, values[asked], counts[asked])
    expected = observed = roc = None
    if event is not None:
        expected = float(values[:, event] @ counts.sum(1) / total)
        observed = float(counts[:, event].sum() / total)
        roc = _roc(values[:, event], counts[:, event], counts.sum(1))
    return Figures(
        rows=float(answers.rows.sum()),
        weight=float(total),
        bands=bands,
        expected=expected,
        observed=observed,
        error=float((confusion - np.diag(right)).sum() / total),
        auc=float(np.mean(aucs)) if aucs else _auc(answers, event),
        log_loss=float((known * surprise).sum() / known.sum()),
        labels=labels,
        confusion=confusion,
        recall=_shares(labels, right, confusion.sum(1)),
        precision=_shares(labels, right, confusion.sum(0)),
        roc=roc,
    )


def _shares(labels: Sequence[Any], parts: np.ndarray, wholes: np.ndarray) -> dict[Any, float]:
    found = zip(labels, parts.tolist(), wholes.tolist(), strict=True)
    return {label: part / whole for label, part, whole in found if whole}


def _roc(risks: np.ndarray, events: np.ndarray, totals: np.ndarray) -> np.ndarray | None:
    """The curve through each distinct risk, or None unless there are events and other rows.

    >>> _roc(np.array([0.1, 0.6]), np.array([1, 3]), np.array([5, 3])).tolist()
    [[0.0, 0.0], [0.0, 0.75], [1.0, 1.0]]
    """
    ranks = np.unique(-risks, return_inverse=True)[1] + 1
    curve = np.column_stack([np.bincount(ranks, w).cumsum() for w in (totals - events, events)])
    return curve / curve[-1] if curve[-1].all() else None


def _auc(answers: Answers, event: int | None) -> float | None:
    counts, values, totals = answers.counts, answers.values, answers.counts.sum(1)
    classes = range(values.shape[1]) if event is None else [event]
    curves = (_roc(values[:, k], counts[:, k], totals) for k in classes)
    areas = [np.trapezoid(curve[:, 1], curve[:, 0]) for curve in curves if curve is not None]
    return float(np.mean(areas)) if areas else None


def _of_amounts(answers: Answers) -> Figures:
    truth, weights, total = answers.truth, answers.weights, answers.weights.sum()
    predictions, (low, high) = answers.values[answers.leaves, 0], answers.chosen[answers.leaves].T
    misses, mean = abs(truth - predictions), weights @ truth / total
    squares, spread = weights @ misses**2, weights @ (truth - mean) ** 2
    order = misses.argsort()
    return Figures(
        rows=float(answers.rows.sum()),
        weight=float(total),
        bands=_bands(answers, answers.values[:, 0], answers.by_leaf(weights * truth)),
        expected=float(weights @ predictions / total),
        observed=float(mean),
        r2=float(1 - squares / spread) if np.ptp(truth) else None,
        rmse=float(np.sqrt(squares / total)),
        mae=float(weights @ misses / total),
        median_error=float(misses[order[weights[order].cumsum().searchsorted(total / 2)]]),
        coverage=float(weights @ ((low <= truth) & (truth <= high)) / total),
    )


def band_of(values: np.ndarray, weights: np.ndarray, is_amount: bool) -> np.ndarray:
    """Each leaf's band, rising from 0. Bands have about equal weight, and equal values share one.

    So do risks that agree in their first two digits, which a reader could not tell apart.

    >>> band_of(np.array([0.9, 0.1, 0.1, 0.2]), np.array([1, 50, 48, 1]), False).tolist()
    [2, 0, 0, 1]
    """
    if not is_amount:
        places = np.where(values > 0.99, 3, 1 - np.floor(np.log10(values.clip(1e-300))))
        values = np.rint(values * 10**places) / 10**places
    ranks = np.unique(values, return_inverse=True)[1]
    sums = np.bincount(ranks, weights)
    if len(sums) <= BANDS:
        return ranks
    middles = (sums.cumsum() - sums / 2) / sums.sum()
    tenths = (BANDS * middles).astype(np.intp).clip(max=BANDS - 1)
    return np.unique(tenths, return_inverse=True)[1][ranks]


def _bands(answers: Answers, values: np.ndarray, outcomes: np.ndarray) -> tuple[Band, ...]:
    """`values` has each leaf's prediction, and `outcomes` the weighted sum of what came about."""
    weights, rows = answers.by_leaf(answers.weights), answers.by_leaf(answers.rows)
    reached = np.flatnonzero(weights)
    places, bands = band_of(values[reached], weights[reached], not answers.labels), []
    for place in range(places.max() + 1):
        own = reached[places == place]
        weight = weights[own].sum()
        means = values[own] @ weights[own] / weight, outcomes[own].sum() / weight
        found = values[own].min(), values[own].max(), rows[own].sum(), weight / weights.sum()
        bands.append(Band(*map(float, (*found, *means))))
    return tuple(bands)
