"""`evaluate`: a model's predictions on some rows are set beside the truth, and measured."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from learner.evaluation.drift import ColumnGroups, Drift, effective_rows, mean_score, score_drift
from learner.evaluation.metrics import COVERAGE, Predictions, measure
from learner.evaluation.summary import Evaluation
from learner.model import Fitted
from learner.model.prediction import read_exposures
from learner.model.readouts import Formula
from learner.model.target import Target, python_labels
from learner.table import UnseenWarning, match_labels
from learner.table.cells import read_cells
from learner.table.frames import read_frame
from learner.table.scalars import TIME_UNITS, category_order
from learner.table.targets import as_numbers, label_column, read_amounts, read_labels, split_outputs
from learner.table.weights import read_sample_weight

MAX_GROUPS = 1000


class Fold(NamedTuple):
    """A model's evaluation on held-out rows, with its predictions for each output."""

    evaluation: Evaluation
    predictions: list[Predictions]


def evaluate(
    model: Fitted, X: Any, y: Any, sample_weight: Any = None, by: Any = None
) -> Evaluation:
    """The model's metrics on the rows `X`, whose true labels or amounts are `y`.

    `by` is a column of `X`, or a value for each row. Without `y` there is only the drift.

    >>> import learner
    >>> model = learner.fit({"age": range(60)}, [age >= 30 for age in range(60)])
    >>> X, y = {"age": [10, 20, 40, 50], "sex": list("ffmm")}, [False, True, True, True]
    >>> found = evaluate(model, X, y, by="sex")
    >>> found.error, round(found.auc, 3), found.groups["f"].error
    (0.25, 0.833, 0.5)
    """
    found, predictions = evaluate_fold(model, X, y, sample_weight, by)
    for target, own in zip(model.targets, predictions, strict=False):
        if own.labels and (new := own.labels[len(target.labels) :]):
            message = f"y holds labels that training lacked, such as {new[0]!r}."
            warnings.warn(f"{message} They count as wrong.", UnseenWarning, stacklevel=3)
    return found


def evaluate_fold(model: Fitted, X: Any, y: Any, sample_weight: Any = None, by: Any = None) -> Fold:
    """As `evaluate`, but the predictions are kept, so that `evaluate_folds` can pool them."""
    predictions, weights, drifts = _read_rows(model, X, sample_weight)
    if y is None:
        singles = [_unlabelled(*pair) for pair in zip(model.targets, predictions, strict=True)]
        found = _combine(model, singles, np.count_nonzero(weights), weights.sum(), 0)
    else:
        given = zip(model.targets, predictions, _truths(model, y), strict=True)
        predictions = [_with_truth(model, *each) for each in given]
        found = _measure_outputs(model, predictions, weights)
    if by is not None:
        if y is None:
            raise ValueError("Figures by group need the true labels or amounts. Pass y too.")
        name, members = _groups(X, by, weights)
        groups = {
            value: _measure_outputs(model, [p.take(rows) for p in predictions], weights[rows])
            for value, rows in members.items()
        }
        found = replace(found, by=name, groups=groups)
    predictions = [_weighed(own) for own in predictions]
    scores = [score_drift(model, *pair) for pair in zip(model.targets, predictions, strict=True)]
    return Fold(_with_drift(found, scores, drifts), predictions)


def evaluate_folds(model: Fitted, folds: Sequence[Fold], title: str) -> Evaluation:
    """The metrics of other models' folds together, in the terms of the model of all rows.

    Each drift is that of the fold where it is largest.
    """
    found, singles, scores = [fold.evaluation for fold in folds], [], []
    for at, target in enumerate(model.targets):
        parts = [fold.predictions[at] for fold in folds]
        known = () if target.is_amount else target.labels
        labels = tuple(dict.fromkeys([*known, *(label for p in parts for label in p.labels)]))
        singles.append(_measure(target, [part.with_labels(labels) for part in parts]))
        drifts = ((list(each.outputs.values()) or [each])[at].score_drift for each in found)
        scores.append(max(filter(None, drifts), key=_severity, default=None))
    drifts_by_key = {key: [e.drift[key] for e in found if key in e.drift] for key in model.features}
    columns = {key: max(own, key=_severity) for key, own in drifts_by_key.items() if own}
    totals = np.sum([(e.rows, e.weight, e.weight * (e.error or 0)) for e in found], axis=0)
    pooled = _with_drift(_combine(model, singles, *totals), scores, columns)
    return replace(pooled, title=title, is_cross_validated=True)


def evaluate_training(model: Fitted) -> Evaluation | None:
    """The metrics of the training rows, if the counts that the model keeps determine them."""
    target = model.targets[0]
    if model.outputs or target.is_amount or not (target.has_leaves and target.leaves.weights.any()):
        return None
    counts = target.population
    leaves, truth = np.nonzero(counts.weights)
    weights = counts.weights[leaves, truth]
    rows = counts.rows[leaves] * weights / counts.weights.sum(1)[leaves]
    values, predicted = target.leaf_values[leaves], np.array(target.leaf_labels)[leaves]
    predictions = Predictions(target.labels, values, truth, weights, rows, predicted)
    return replace(_measure(target, [predictions]), title="Training")


def _severity(drift: Drift) -> tuple[bool, float]:
    return drift.size != "none", drift.psi


def _read_rows(
    model: Fitted, X: Any, sample_weight: Any
) -> tuple[list[Predictions], np.ndarray, dict[str | int, Drift]]:
    """Each output's predictions, the rows' weights and the columns' drift, in one pass over X."""
    given = None
    if sample_weight is not None:
        given = read_sample_weight(sample_weight, read_frame(X).row_count)
    groups = [ColumnGroups(model, index) for index in sorted(model.column_counts)]
    column, scores, exposures, done = model.targets[0].exposure, [], [], 0
    for count, cells in model.blocks(X, model.input_columns):
        scores.append(model.scores_of(cells, count))
        if column is not None:
            exposures.append(read_exposures(column, cells[column.index]))
        weights = np.ones(count) if given is None else given[done : done + count]
        for own in groups:
            own.add(cells[own.column.index], weights)
        done += count
    if not done:
        raise ValueError("X has no rows. Pass at least one row to evaluate the model on.")
    weights = np.ones(done) if given is None else given
    exposure, row_count = np.concatenate(exposures) if exposures else None, effective_rows(weights)
    pairs = zip(model.targets, map(np.concatenate, zip(*scores, strict=True)), strict=True)
    predictions = [_predict(target, own, weights, exposure) for target, own in pairs]
    return predictions, weights, {own.column.key: own.drift(row_count) for own in groups}


def _predict(
    target: Target, scores: np.ndarray, weights: np.ndarray, exposure: np.ndarray | None
) -> Predictions:
    """The predictions for these scores, as yet with no truth."""
    values, ones = target.values(scores), np.ones(len(scores))
    if not target.is_amount:
        places = target.places(scores).astype(np.int64)
        predicted = np.array(target.leaf_labels, np.int64)[places] if target.has_leaves else places
        return Predictions(target.labels, values, ones, weights, ones, predicted)
    sizes, intervals = ones if exposure is None else exposure, None
    if target.spread is not None:
        intervals = target.spread.interval(values[:, 0] * sizes, COVERAGE)
    return Predictions((), values, ones, weights, ones, values[:, 0] * sizes, intervals, exposure)


def _truths(model: Fitted, y: Any) -> list[Any]:
    """A column of `y` for each output: by name if its columns have names, and else in order."""
    given, names = split_outputs(y), model.outputs or [str(model.target.name)]
    if given is None and not model.outputs:
        return [y]
    if given is None:
        raise ValueError(f"The model has the outputs {names}, so y needs a column for each.")
    if all(name in given for name in names):
        return [given[name] for name in names]
    if list(given) != [f"y{at}" for at in range(len(names))] and not len(given) == len(names) == 1:
        raise ValueError(f"y has the columns {list(given)}, but the model's outputs are {names}.")
    return list(given.values())


def _with_truth(model: Fitted, target: Target, found: Predictions, y: Any) -> Predictions:
    """The truth of a row of weight 0 is not read, as in `fit`."""
    weights = found.weights
    if model.outputs and np.ma.is_masked(y):  # don't-cares
        y, weights = np.ma.getdata(y), weights * ~np.ma.getmaskarray(y)
    given = label_column(y, len(weights))
    kept: Any = slice(None) if weights.all() else np.flatnonzero(weights)
    if target.is_amount:
        labels, known = found.labels, _read_amounts(y, given, kept, model.notes)
    else:
        labels, known = _read_classes(target, given[kept])
    truth = np.zeros(len(weights), known.dtype)
    truth[kept] = known
    return replace(found, labels=labels, truth=truth, weights=weights)


def _read_classes(target: Target, given: np.ndarray) -> tuple[tuple[Any, ...], np.ndarray]:
    """The model's labels followed by the new ones, and each row's position among them."""
    truth = match_labels(given, target.require_classes(), allow_new=True).astype(np.int64)
    if not (is_new := truth < 0).any():
        return target.labels, truth
    new, places = read_labels(given[is_new])
    if is_new.all():
        raise ValueError(
            f"y holds none of the model's labels {list(target.labels[:10])}, "
            f"but others such as {python_labels(new)[0]!r}. Pass the column that it predicts."
        )
    truth[is_new] = len(target.labels) + places.astype(np.int64)
    return (*target.labels, *python_labels(new)), truth


def _read_amounts(y: Any, given: np.ndarray, kept: Any, notes: Sequence[str]) -> np.ndarray:
    """Durations are put in the unit of the training rows, which the model's notes name."""
    cells = as_numbers(y, given, "amount")
    assert cells is not None
    amounts, own_notes = read_amounts(cells, kept)
    if (unit := time_unit(own_notes)) is None:
        return amounts
    if (trained_unit := time_unit(notes)) is None:
        raise ValueError("y holds durations, but the model learned numbers. Convert it to those.")
    return amounts * (unit / trained_unit)


def time_unit(notes: Sequence[str]) -> int | None:
    text = " ".join(notes)
    return next((size for unit, size in TIME_UNITS.items() if f"given in {unit}s." in text), None)


def _groups(X: Any, by: Any, weights: np.ndarray) -> tuple[str, dict[Any, np.ndarray]]:
    """The name of the grouping, and the rows of each of its values. Blanks come last, as None."""
    if isinstance(by, Mapping) and len(by) == 1:
        X, (by,) = by, by
    if isinstance(by, str | int | np.integer):
        frame = read_frame(X)
        names = frame.names or list(map(str, range(frame.width)))
        if str(by) not in names:
            raise ValueError(f"X has no column {by!r} to group by. Its columns are {names[:20]}.")
        name, cells = str(by), frame.cells(names.index(str(by)))
    else:
        name, cells = str(getattr(by, "name", None) or "group"), read_cells(by)
    if len(cells) != len(weights):
        raise ValueError(f"by has {len(cells)} values, but X has {len(weights)} rows.")
    cells, kept = cells.as_categories(), np.flatnonzero(weights)
    rows = kept[cells.data[kept].argsort(kind="stable")]
    codes, starts = np.unique(cells.data[rows], return_index=True)
    if len(codes) > MAX_GROUPS:
        raise ValueError(
            f"{name!r} has {len(codes):,} different values, and there can be at most "
            f"{MAX_GROUPS:,} groups. Cut it into bands first."
        )
    members = dict(zip(codes.tolist(), np.split(rows, starts[1:]), strict=True))
    blanks = {None: members.pop(-1)} if -1 in members else {}
    groups = {cells.levels[code]: own for code, own in members.items()}
    order = groups if cells.is_ranked else sorted(groups, key=category_order)
    return name, {value: groups[value] for value in order} | blanks


def _weighed(found: Predictions) -> Predictions:
    """The rows whose weight is not 0."""
    return found if found.weights.all() else found.take(np.flatnonzero(found.weights))


def _unlabelled(target: Target, found: Predictions) -> Evaluation:
    values = found.predicted[:, None] if target.is_amount else found.values
    expected = mean_score(target, values, found.weights)
    rows = float(np.count_nonzero(found.weights))
    return Evaluation(rows, float(found.weights.sum()), expected=expected, target=target)


def _measure(target: Target, folds: Sequence[Predictions]) -> Evaluation:
    if not any(fold.weights.any() for fold in folds):  # a group may hold only don't-cares
        return Evaluation(0.0, 0.0, target=target)
    is_log = isinstance(target.readout, Formula) and target.readout.link == "log"
    is_tariff = is_log or folds[0].exposure is not None
    metrics = measure([_weighed(fold) for fold in folds], target.event, is_tariff)
    return Evaluation(**vars(metrics), target=target)


def _measure_outputs(
    model: Fitted, predictions: list[Predictions], weights: np.ndarray
) -> Evaluation:
    singles = [_measure(t, [own]) for t, own in zip(model.targets, predictions, strict=True)]
    is_wrong = np.zeros(len(weights), bool)
    for own in predictions:
        if own.labels:
            is_wrong |= (own.predicted != own.truth) & (own.weights > 0)
    return _combine(model, singles, np.count_nonzero(weights), weights.sum(), weights @ is_wrong)


def _combine(
    model: Fitted, singles: list[Evaluation], rows: Any, weight: float, wrong: float
) -> Evaluation:
    """The evaluation of all outputs. `wrong` is the weight of the rows on which any is wrong."""
    if model.outputs is None:
        return singles[0]
    means: dict[str, Any] = {}
    for name in "auc", "log_loss", "r2":
        if found := [vars(one)[name] for one in singles if vars(one)[name] is not None]:
            means[name] = float(np.mean(found))
    if any(single.error is not None for single in singles):
        means["error"] = float(wrong / weight)
    outputs = dict(zip(model.outputs, singles, strict=True))
    return Evaluation(float(rows), float(weight), outputs=outputs, **means)


def _with_drift(
    found: Evaluation, scores: Sequence[Drift | None], columns: dict[str | int, Drift]
) -> Evaluation:
    if not found.outputs:
        return replace(found, drift=columns, score_drift=scores[0])
    pairs = zip(found.outputs.items(), scores, strict=True)
    outputs = {name: replace(single, score_drift=score) for (name, single), score in pairs}
    return replace(found, drift=columns, outputs=outputs)
