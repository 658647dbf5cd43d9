"""The metrics of a model's predictions. Each is weighted, and a share is a number from 0 to 1."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import ROUND_FLOOR, Context
from typing import Any, NamedTuple

import numpy as np

BANDS = 10
COVERAGE = 0.9  # of the intervals that are checked: the default of `predict_interval`
Z_95 = 1.96
LEAST_PROBABILITY = float(np.finfo(float).eps)  # as in scikit-learn's log loss


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's answers beside the truth. Each array has an entry for each row."""

    labels: tuple[Any, ...]  # the model's classes, then any that are new to it; () for an amount
    values: np.ndarray  # the probability of each of the model's classes, or the one amount or rate
    truth: np.ndarray  # a position in `labels`, or the amount
    weights: np.ndarray
    rows: np.ndarray  # how many equal rows the entry stands for
    predicted: np.ndarray  # the predicted class, or the amount for the row's own exposure
    intervals: np.ndarray | None = None  # the two ends, for an amount
    exposure: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Predictions":
        taken: dict[str, Any] = {name: array[rows] for name, array in self._arrays().items()}
        return replace(self, **taken)

    @staticmethod
    def concatenate(parts: Sequence["Predictions"]) -> "Predictions":
        if len(parts) == 1:
            return parts[0]
        arrays = parts[0]._arrays()
        joined: dict[str, Any] = {n: np.concatenate([vars(p)[n] for p in parts]) for n in arrays}
        return replace(parts[0], **joined)

    def _arrays(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def with_labels(self, labels: tuple[Any, ...]) -> "Predictions":
        """The same predictions over more classes, to which the model gives no chance."""
        if not labels:
            return self
        places = np.array([labels.index(label) for label in self.labels])
        values = np.zeros((len(self.values), len(labels)))
        values[:, places[: self.values.shape[1]]] = self.values
        predicted, truth = places[self.predicted], places[self.truth]
        return replace(self, labels=labels, values=values, predicted=predicted, truth=truth)


class Band(NamedTuple):
    """The rows whose risk, amount, rate or confidence lies from `low` to `high`."""

    low: float
    high: float
    rows: float
    share: float  # of the weight of all rows
    expected: float  # the mean prediction
    observed: float


class Cutoff(NamedTuple):
    """What follows from predicting the event for every row whose risk is at least `risk`."""

    risk: float
    flagged: float  # the share of all rows
    recall: float  # the share of the events that are flagged
    false_positive_rate: float  # the share of the other rows that are flagged
    precision: float  # the share of events among the flagged rows
    rest: float  # the share of events among the rows that are not flagged


@dataclass(frozen=True, eq=False, repr=False)
class Metrics:
    """A metric is None if it does not apply to the task, or if the rows leave it undefined."""

    rows: float
    weight: float
    bands: tuple[Band, ...] = ()
    expected: float | None = None  # the mean risk or amount that was predicted
    observed: float | None = None
    # Classes
    error: float | None = None
    auc: float | None = None  # of the event, or else the mean of each class against the rest
    auc_interval: tuple[float, float] | None = None  # at 95% confidence
    log_loss: float | None = None  # in nats, over the rows whose label the model knows
    brier: float | None = None  # of the event, or else the sum over the classes
    labels: tuple[Any, ...] = ()  # the model's classes, then any that are new to it
    confusion: np.ndarray | None = None  # the weight of each (actual, predicted) pair of `labels`
    recall: dict[Any, float] = field(default_factory=dict)  # of each label that occurs
    precision: dict[Any, float] = field(default_factory=dict)  # of each that is predicted
    # An event
    flagged: float | None = None  # the share of rows for which the event is predicted
    false_positive_rate: float | None = None
    false_negative_rate: float | None = None
    roc: np.ndarray | None = None  # points of (false positive rate, recall), as the cutoff falls
    ks: float | None = None  # Kolmogorov and Smirnov's statistic: the widest gap between those two
    cutoffs: tuple[Cutoff, ...] = ()  # one at the foot of each band but the first, rising
    # Amounts
    r2: float | None = None
    rmse: float | None = None
    mae: float | None = None
    median_error: float | None = None
    coverage: float | None = None  # the share of true amounts inside `predict_interval(X)`
    deviance: float | None = None  # the mean Poisson deviance, for a tariff
    deviance_explained: float | None = None  # the share of that of one rate for all rows


def measure(folds: Sequence[Predictions], event: int | None, is_tariff: bool = False) -> Metrics:
    """The metrics of one set of predictions, or of all the folds of a cross-validation."""
    pooled = Predictions.concatenate(folds)
    if not pooled.labels:
        found = _amount_metrics(pooled) | (_deviance(pooled) if is_tariff else {})
    else:
        found = _class_metrics(pooled)
        # Models of different folds have different scales, so rows are ranked within their own fold.
        found |= _auc_metrics(folds, event) or _auc_metrics([pooled], event)
        if event is None:
            found |= _confidence_metrics(pooled)
        else:
            found |= _event_metrics(pooled, event, found["confusion"])
    return Metrics(float(pooled.rows.sum()), float(pooled.weights.sum()), **found)


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    """The weighted median. Where two values share the middle, it lies halfway between them.

    >>> _median(np.array([9.0, 1.0]), np.ones(2))
    5.0
    """
    order = values.argsort()
    reached = weights[order].cumsum()
    middle = reached[-1] / 2
    ends = [reached.searchsorted(middle, "left"), reached.searchsorted(middle, "right")]
    return float(values[order[ends]].mean())


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float(weights @ values / weights.sum())


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _class_metrics(found: Predictions) -> dict[str, Any]:
    labels, size = found.labels, len(found.labels)
    pairs = found.truth * size + found.predicted
    confusion = np.bincount(pairs, found.weights, size * size).reshape(size, size)
    right = confusion.diagonal()

    def shares(wholes: np.ndarray) -> dict[Any, float]:
        return {labels[k]: float(right[k] / wholes[k]) for k in np.flatnonzero(wholes)}

    known = np.flatnonzero(found.truth < found.values.shape[1])
    chances = found.values[known, found.truth[known]].clip(LEAST_PROBABILITY)
    return {
        "labels": labels,
        "confusion": confusion,
        "error": float((confusion - np.diag(right)).sum() / confusion.sum()),
        "log_loss": _mean(-np.log(chances), found.weights[known]) if len(known) else None,
        "recall": shares(confusion.sum(1)),
        "precision": shares(confusion.sum(0)),
    }


def _confidence_metrics(found: Predictions) -> dict[str, Any]:
    """With no event, the bands are those of the predicted class's probability."""
    rows, last = np.arange(len(found.truth)), found.values.shape[1] - 1
    of_truth = found.values[rows, found.truth.clip(max=last)] * (found.truth <= last)
    squares = np.einsum("ij,ij->i", found.values, found.values) - 2 * of_truth + 1
    confidence = found.values[rows, found.predicted]
    return {
        "brier": _mean(squares, found.weights),
        "bands": _bands(found, confidence, found.truth == found.predicted),
    }


def _event_metrics(found: Predictions, event: int, confusion: np.ndarray) -> dict[str, Any]:
    risks, is_event, weights = found.values[:, event], found.truth == event, found.weights
    is_other = np.arange(len(confusion)) != event
    bands = _bands(found, risks, is_event)
    metrics: dict[str, Any] = {
        "bands": bands,
        "expected": _mean(risks, weights),
        "observed": _mean(is_event, weights),
        "brier": _mean((risks - is_event) ** 2, weights),
        "flagged": _ratio(confusion[:, event].sum(), confusion.sum()),
        "false_positive_rate": _ratio(confusion[is_other, event].sum(), confusion[is_other].sum()),
        "false_negative_rate": _ratio(confusion[event, is_other].sum(), confusion[event].sum()),
    }
    if is_event.any() and not is_event.all():
        falling, ranks = distinct(-risks)
        sums = [np.bincount(ranks + 1, weights * (is_event == side)) for side in (False, True)]
        flagged = np.column_stack(sums).cumsum(0)  # the others and the events, as the cutoff falls
        roc, cutoffs = flagged / flagged[-1], tuple(_cutoffs(bands, -falling, flagged))
        metrics |= {"roc": roc, "ks": float(np.ptp(roc, axis=1).max()), "cutoffs": cutoffs}
    return metrics


def _cutoffs(bands: Sequence[Band], risks: np.ndarray, flagged: np.ndarray) -> Iterator[Cutoff]:
    """A round cutoff at the foot of each band. `flagged[k]` is for the k highest of the `risks`."""
    feet = (_round_down(band.low) for band in bands)
    by_count = {int(np.count_nonzero(risks >= foot)): foot for foot in feet}
    all_others, all_events = flagged[-1].tolist()
    for count, risk in by_count.items():
        others, events = flagged[count].tolist()
        if rest := (all_others - others) + (all_events - events):
            yield Cutoff(
                risk=risk,
                flagged=(others + events) / (all_others + all_events),
                recall=events / all_events,
                false_positive_rate=others / all_others,
                precision=events / (others + events),
                rest=(all_events - events) / rest,
            )


def _round_down(risk: float) -> float:
    """To two digits, or near 1 to three.

    >>> _round_down(0.1299), _round_down(0.0386), _round_down(0.9987)
    (0.12, 0.038, 0.998)
    """
    digits = Context(prec=3 if risk > 0.99 else 2, rounding=ROUND_FLOOR)
    return float(digits.create_decimal(repr(risk)))


def _auc_metrics(folds: Sequence[Predictions], event: int | None) -> dict[str, Any]:
    """The mean AUC of the folds that have one, and its interval."""
    found = [each for fold in folds if (each := _auc(fold, event))]
    if not found:
        return {}
    areas, variances, rarest = zip(*found, strict=True)
    auc, variance = float(np.mean(areas)), sum(variances) / len(found) ** 2
    # The interval is that of a share with this variance, so it stays between 0 and 1. A perfect
    # ranking shows no variance, and is then as sure as the rows of the rarer class make it.
    trials = sum(rarest) if min(auc, 1 - auc) < 1e-12 else auc * (1 - auc) / max(variance, 1e-300)
    return {"auc": auc, "auc_interval": wilson_interval(auc, trials)}


def _auc(found: Predictions, event: int | None) -> tuple[float, float, float] | None:
    """The AUC, its variance by DeLong et al. (1988), and the rows of the rarest class in it."""
    areas, sizes, influence = [], list[float](), np.zeros(len(found.truth))
    for label in range(found.values.shape[1]) if event is None else [event]:
        is_own = found.truth == label
        if is_own.all() or not is_own.any():
            continue
        values, ranks = distinct(found.values[:, label])
        cells = 2 * ranks + is_own
        others, own = np.bincount(cells, found.weights, 2 * len(values)).reshape(-1, 2).T
        # At each value, the share of the other side's rows against which a row is ranked rightly.
        own_wins = (others.cumsum() - others / 2) / others.sum()
        other_wins = 1 - (own.cumsum() - own / 2) / own.sum()
        areas.append(area := _mean(own_wins, own))
        pulls = np.column_stack([(other_wins - area) / others.sum(), (own_wins - area) / own.sum()])
        influence += pulls.ravel()[cells]
        sizes += found.rows @ is_own, found.rows @ ~is_own
    if not areas:
        return None
    variance = (found.weights * influence / len(areas)) ** 2 @ (1 / found.rows)
    return float(np.mean(areas)), float(variance), float(min(sizes))


def wilson_interval(share: float, trials: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share of so many trials.

    >>> [round(end, 3) for end in wilson_interval(0.0, 10)]
    [0.0, 0.278]
    """
    pull = Z_95**2 / trials
    middle = share + pull / 2
    half = math.sqrt(max(0, share * (1 - share)) * pull + pull**2 / 4)
    return max(0.0, (middle - half) / (1 + pull)), min(1.0, (middle + half) / (1 + pull))


def _amount_metrics(found: Predictions) -> dict[str, Any]:
    truth, weights = found.truth, found.weights
    misses, mean = abs(truth - found.predicted), _mean(truth, weights)
    square = _mean(misses**2, weights)
    metrics = {
        "bands": _bands(found, found.values[:, 0], truth),
        "expected": _mean(found.predicted, weights),
        "observed": mean,
        "r2": 1 - square / _mean((truth - mean) ** 2, weights) if np.ptp(truth) else None,
        "rmse": math.sqrt(square),
        "mae": _mean(misses, weights),
        "median_error": _median(misses, weights),
    }
    if found.intervals is not None:
        low, high = found.intervals.T
        metrics["coverage"] = _mean((low <= truth) & (truth <= high), weights)
    return metrics


def _deviance(found: Predictions) -> dict[str, Any]:
    truth, weights = found.truth, found.weights
    is_positive = truth > 0
    if truth.min() < 0 or found.predicted.min() < 0 or not found.predicted[is_positive].all():
        return {}

    def deviance(means: np.ndarray) -> float:
        ratios = np.divide(truth, means, out=np.ones(len(truth)), where=is_positive)
        return 2 * _mean(truth * np.log(ratios) - truth + means, weights)

    exposure = np.ones(len(truth)) if found.exposure is None else found.exposure
    own = deviance(found.predicted)
    flat = deviance(exposure * (weights @ truth) / (weights @ exposure or 1))
    return {"deviance": own, "deviance_explained": 1 - own / flat if flat > 0 else None}


def distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in order, and each value's place among them."""
    found = np.unique(values)
    if len(found) > 1 << 12:  # a binary search is quicker only while they fit in the cache
        return found, np.unique(values, return_inverse=True)[1]
    return found, found.searchsorted(values)


def band_of(values: np.ndarray, weights: np.ndarray, is_amount: bool) -> np.ndarray:
    """Each value's band, rising from 0. Bands have about equal weight, and equal values share one.

    So do risks that agree in their first two digits, which a reader could not tell apart.

    >>> band_of(np.array([0.9, 0.1, 0.1, 0.2]), np.array([1, 50, 48, 1]), False).tolist()
    [2, 0, 0, 1]
    """
    if not is_amount:
        places = np.where(values > 0.99, 3, 1 - np.floor(np.log10(values.clip(1e-300))))
        values = np.rint(values * 10**places) / 10**places
    ranks = distinct(values)[1]
    sums = np.bincount(ranks, weights)
    if len(sums) <= BANDS:
        return ranks
    middles = (sums.cumsum() - sums / 2) / sums.sum()
    tenths = (BANDS * middles).astype(np.intp).clip(max=BANDS - 1)
    return distinct(tenths)[1][ranks]


def _bands(found: Predictions, values: np.ndarray, outcomes: np.ndarray) -> tuple[Band, ...]:
    """With an exposure, a band's means are rates: its totals over its total exposure."""
    values, ranks = distinct(values)
    exposed = found.weights if found.exposure is None else found.weights * found.exposure
    weights, exposed, rows, outcomes = (
        np.bincount(ranks, numbers)
        for numbers in (found.weights, exposed, found.rows, found.weights * outcomes)
    )
    places, bands = band_of(values, weights, not found.labels), []
    for place in range(places.max() + 1):
        own = places == place
        if size := exposed[own].sum():
            means = values[own] @ exposed[own] / size, outcomes[own].sum() / size
            share = weights[own].sum() / weights.sum()
            bands.append(Band(*map(float, (*values[own][[0, -1]], rows[own].sum(), share, *means))))
    return tuple(bands)
