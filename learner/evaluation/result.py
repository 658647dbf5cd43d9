"""`evaluate`, and the `Evaluation` that it returns."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from learner.evaluation import sections
from learner.evaluation.answers import Answers, truths
from learner.evaluation.drift import ColumnCounter, Drift, mean_score, score_drift
from learner.evaluation.figures import Figures, measure
from learner.model import Fitted
from learner.model.target import Target
from learner.table import UnseenWarning
from learner.table.frames import read_blocks, read_frame
from learner.table.routing import packed_outcomes, row_scores
from learner.table.weights import read_sample_weight


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Figures):
    """A model's figures on some rows, and the drift of those rows. It prints as tables.

    With several outputs, `error` is the share of rows with any output wrong; `auc`, `log_loss` and
    `r2` are means over the outputs; and `outputs` has the whole evaluation of each.
    """

    title: str = "Test"
    target: Target | None = None  # None for several outputs
    drift: dict[str | int, Drift] = field(default_factory=dict)  # of each tested column
    score_drift: Drift | None = None
    outputs: dict[str, "Evaluation"] = field(default_factory=dict)
    answers: tuple[Answers, ...] = ()  # for each output, and only while folds await pooling

    def __str__(self) -> str:
        return sections.evaluation_text(self)

    def __repr__(self) -> str:
        names = "error", "auc", "log_loss", "r2", "mae", "coverage"
        shown = (f"{name}={vars(self)[name]:.4g}" for name in names if vars(self)[name] is not None)
        return f"<Evaluation on {self.rows:,.0f} rows: {', '.join(shown)}>"


def evaluate(
    model: Fitted, X: Any, y: Any, sample_weight: Any = None, *, is_fold: bool = False
) -> Evaluation:
    """The model's figures on the rows `X`, whose true labels or amounts are `y`.

    Without `y` there is only the drift. A fold keeps its answers, for `evaluate_folds`.

    >>> import learner
    >>> model = learner.fit({"age": range(60)}, [age >= 30 for age in range(60)])
    >>> found = evaluate(model, {"age": [10, 20, 40, 50]}, [False, True, True, True])
    >>> found.error, round(found.auc, 3), found.recall[False]
    (0.25, 0.833, 1.0)
    """
    leaves, weights, counter = _route(model, X, sample_weight)
    columns: list[Any] = [None] * len(leaves) if y is None else truths(model, y)
    singles, answers, is_wrong = [], [], np.zeros(len(weights), bool)
    for target, own, column in zip(model.targets, leaves, columns, strict=True):
        own_weights = weights
        if model.outputs and np.ma.is_masked(column):  # don't-cares, as in `fit`
            column, own_weights = np.ma.getdata(column), weights * ~np.ma.getmaskarray(column)
        now = np.bincount(own, own_weights, len(target.leaf_values))
        row_count = int(np.count_nonzero(own_weights))
        if column is None:
            single = Evaluation(
                row_count, now.sum(), expected=mean_score(target, now), target=target
            )
        else:
            answers.append(found := Answers.of(target, own, column, own_weights, model.notes))
            single = _single(target, [found])
            if found.labels:
                is_wrong[own_weights > 0] |= found.chosen[found.leaves] != found.truth
            if not is_fold and found.labels and (new := found.labels[len(target.labels) :]):
                message = (
                    f"y holds labels that training lacked, such as {new[0]!r}. They count as wrong."
                )
                warnings.warn(message, UnseenWarning, stacklevel=3)
        singles.append(replace(single, score_drift=score_drift(target, now, row_count)))
    row_count = int(np.count_nonzero(weights))
    whole = _whole(model, singles, row_count, weights.sum(), weights @ is_wrong)
    return replace(whole, drift=counter.drifts(row_count), answers=tuple(answers) * is_fold)


def evaluate_folds(model: Fitted, folds: Sequence[Evaluation], title: str) -> Evaluation:
    """The figures of other models' folds together, in the terms of the model of all rows.

    Each drift is that of the fold where it is largest.
    """
    singles = []
    for at, target in enumerate(model.targets):
        labels = () if target.is_amount else target.labels
        labels = tuple(dict.fromkeys([*labels, *(k for f in folds for k in f.answers[at].labels)]))
        parts = [fold.answers[at].among(labels) for fold in folds]
        drifts = ((list(f.outputs.values()) or [f])[at].score_drift for f in folds)
        worst = max(filter(None, drifts), key=_gravity, default=None)
        singles.append(replace(_single(target, parts), score_drift=worst))
    drifts_by_key = {key: [f.drift[key] for f in folds if key in f.drift] for key in model.features}
    drift = {key: max(found, key=_gravity) for key, found in drifts_by_key.items() if found}
    totals = np.sum([(f.rows, f.weight, f.weight * (f.error or 0)) for f in folds], axis=0)
    return replace(_whole(model, singles, *totals), title=title, drift=drift)


def evaluate_training(model: Fitted) -> Evaluation | None:
    """The figures of the training rows, if the counts that the model keeps determine them."""
    if model.outputs or model.target.is_amount or not model.target.leaves.weights.any():
        return None
    return replace(_single(model.target, [Answers.in_training(model.target)]), title="Training")


def _gravity(drift: Drift) -> tuple[bool, float]:
    return drift.size != "none", drift.psi


def _route(
    model: Fitted, X: Any, sample_weight: Any
) -> tuple[list[np.ndarray], np.ndarray, ColumnCounter]:
    """Each output's leaf for each row, the rows' weights and the columns' groups, in one pass."""
    given = None
    if sample_weight is not None:
        given = read_sample_weight(sample_weight, read_frame(X).row_count)
    counter, blocks, done = ColumnCounter(model), [], 0
    for count, cells in read_blocks(X, model.tested_columns, len(model.columns), model.is_named):
        holds = packed_outcomes(model.tests, cells)
        blocks.append(row_scores(model.written, holds, count))
        counter.add(cells, holds, np.ones(count) if given is None else given[done : done + count])
        done += count
    if not done:
        raise ValueError("X has no rows. Pass at least one row to evaluate the model on.")
    scores = map(np.concatenate, zip(*blocks, strict=True))
    leaves = [target.leaf_of[own] for target, own in zip(model.targets, scores, strict=True)]
    return leaves, np.ones(done) if given is None else given, counter


def _single(target: Target, parts: Sequence[Answers]) -> Evaluation:
    return Evaluation(**vars(measure(parts, target.event)), target=target)


def _whole(
    model: Fitted, singles: list[Evaluation], rows: float, weight: float, wrong: float
) -> Evaluation:
    """`wrong` is the weight of the rows on which any output is."""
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
