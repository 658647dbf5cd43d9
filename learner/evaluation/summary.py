"""An `Evaluation`, and its words and tables, which the terminal and the report each lay out."""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from learner.evaluation.drift import MODERATE, Drift, range_text, risk_text, training_mean
from learner.evaluation.metrics import COVERAGE, Metrics
from learner.model.readouts import Formula
from learner.model.target import Target
from learner.text.words import (
    aligned,
    amount_text,
    count_text,
    is_risk,
    label_text,
    share_text,
    wrapped,
)

MAX_MATRIX_CLASSES = 20  # past this, the worst classes and the commonest confusions are listed
MAX_HEADING = 12  # longer labels are numbered, so that the matrix stays narrow
MAX_GROUP_TEXT = 60


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Metrics):
    """A model's metrics on some rows, and the drift of those rows. It prints as tables.

    With several outputs, `error` is the share of rows with any output wrong; `auc`, `log_loss` and
    `r2` are means over the outputs; and `outputs` has the whole evaluation of each.
    """

    title: str = "Test"
    target: Target | None = None  # None for several outputs
    drift: dict[str | int, Drift] = field(default_factory=dict)  # of each tested column
    score_drift: Drift | None = None
    outputs: dict[str, "Evaluation"] = field(default_factory=dict)
    is_cross_validated: bool = False  # the predictions are then those of the folds' own models
    by: str | None = None  # the name of the column whose values are the keys of `groups`
    groups: dict[Any, "Evaluation"] = field(default_factory=dict)

    def __str__(self) -> str:
        return evaluation_text(self)

    def __repr__(self) -> str:
        names = "error", "auc", "log_loss", "r2", "mae", "coverage"
        shown = (f"{name}={vars(self)[name]:.4g}" for name in names if vars(self)[name] is not None)
        return f"<Evaluation on {self.rows:,.0f} rows: {', '.join(shown)}>"


class Grid(NamedTuple):
    """A table of text whose first row is its heading. Columns not in `left` hold numbers."""

    rows: list[list[str]]
    left: tuple[int, ...] = (0,)


def evaluation_text(found: Evaluation, is_brief: bool = False) -> str:
    """The heading, the figures, any warnings and the tables; in brief, only the confusions."""
    figures = ", ".join(f"{name} {text}" for name, text in key_figures(found) if name != "error")
    lines = [_heading(found), *wrapped(figures, "")]
    grids = [output_grid(found), confusion_grid(found), group_grid(found)]
    if not is_brief:
        lines += (piece for alert in alerts(found) for piece in wrapped(alert, ""))
        grids[:0] = band_grid(found), cutoff_grid(found), class_grid(found), drift_grid(found)
    return "\n\n".join(map("\n".join, [lines, *(aligned(*grid) for grid in grids if grid)]))


def _heading(found: Evaluation) -> str:
    total = _count(found.weight)
    if found.error is None:
        return f"{found.title}: {total} rows"
    wrong = _count(found.error * found.weight)
    return f"{found.title}: {wrong} of {total} rows wrong, error {found.error:.2%}"


def key_figures(found: Evaluation) -> list[tuple[str, str]]:
    """The name and the text of each figure that applies."""
    mean, is_graded = "mean " * bool(found.outputs), _is_graded(found)
    listed: list[tuple[str, Any, Callable[[Any], str]]] = [
        (f"{mean}AUC", found.auc, _decimal),
        ("95% interval", found.auc_interval if is_graded else None, _interval),
        ("KS", found.ks if is_graded else None, _decimal),
        (f"{mean}log loss", found.log_loss, _decimal),
        ("Brier score", found.brier if is_graded else None, _decimal),
        ("error", found.error, "{:.2%}".format),
        (f"{mean}R2", found.r2, _decimal),
        ("mean absolute error", found.mae, _amount),
        ("median absolute error", found.median_error, _amount),
        ("root mean squared error", found.rmse, _amount),
        ("Poisson deviance", found.deviance, _amount),
        ("deviance explained", found.deviance_explained, "{:.1%}".format),
        (f"inside the {COVERAGE:.0%} interval", found.coverage, "{:.1%}".format),
    ]
    if found.target is not None and found.target.is_amount:
        listed.append(("mean prediction", found.expected, _amount))
        listed.append(("mean observed", found.observed, _amount))
    elif is_graded:
        listed += ("mean risk", found.expected, _share), ("observed", found.observed, _share)
    return [(name, text(value)) for name, value, text in listed if value is not None]


def alerts(found: Evaluation) -> Iterator[str]:
    """What a reader must not miss."""
    target = found.target
    for size in "large", "moderate":
        if names := [drift.name for drift in drifts(found) if drift.size == size]:
            more = f" and {len(names) - 10} more" * (len(names) > 10)
            yield f"{size.capitalize()} drift since training: {', '.join(names[:10])}{more}."
    if target is None:
        return
    has_moved = found.score_drift is not None and found.score_drift.size != "none"
    if has_moved and found.expected is not None and (before := training_mean(target)) is not None:
        name, text = ("prediction", _amount) if target.is_amount else ("risk", _share)
        yield f"The mean {name} was {text(before)} in training, and is {text(found.expected)} here."
    if not target.is_amount and (new := found.labels[len(target.labels) :]):
        names = [*map(label_text, new[:10]), *["..."] * (len(new) > 10)]
        yield f"New labels count as wrong, and are left out of the log loss: {', '.join(names)}."


def drifts(found: Evaluation) -> list[Drift]:
    """Those of the score and then of the columns, the largest first."""
    columns = sorted(found.drift.values(), key=lambda drift: -round(drift.psi, 3))
    return [found.score_drift, *columns] if found.score_drift else columns


def band_grid(found: Evaluation) -> Grid | None:
    """Expected against observed, by band."""
    target = found.target
    if target is None or not found.bands or not _is_graded(found):
        return None
    text = _amount if target.is_amount else _share
    if target.is_amount:
        name = "rate" if target.exposure else "prediction"
    else:
        name = "confidence" if target.event is None else "risk"
    rows = [[name, "rows", "expected", "observed"]]
    for band in found.bands:
        ends = range_text(band.low, band.high, target.is_amount)
        rows.append([ends, count_text(band.rows), text(band.expected), text(band.observed)])
    return Grid(rows)


def cutoff_grid(found: Evaluation) -> Grid | None:
    """What each cutoff would flag. On a card, the totals that it flags stand beside it."""
    if found.target is None or not found.cutoffs or not _is_graded(found):
        return None
    rows = [
        {
            "cutoff": amount_text(100 * cutoff.risk) + "%",
            "total": "" if found.is_cross_validated else _flagged_totals(found.target, cutoff.risk),
            "flagged": _share(cutoff.flagged),
            "events caught": _share(cutoff.recall),
            "false alarms": _share(cutoff.false_positive_rate),
            "rate if flagged": _share(cutoff.precision),
            "rate if not": _share(cutoff.rest),
        }
        for cutoff in found.cutoffs
    ]
    return _grid_of(rows)


def _flagged_totals(target: Target, risk: float) -> str:
    if not isinstance(target.readout, Formula):
        return ""
    totals = target.readout.start + target.scores[target.leaf_values[:, target.event] >= risk]
    return f">= {totals.min()}" if target.readout.step > 0 else f"<= {totals.max()}"


def class_grid(found: Evaluation) -> Grid | None:
    if found.confusion is None:
        return None
    weights = dict(zip(found.labels, found.confusion.sum(1), strict=True))
    labels, title = list(found.recall), "class"
    if len(labels) > MAX_MATRIX_CLASSES:
        labels = sorted(labels, key=found.recall.__getitem__)[:MAX_MATRIX_CLASSES]
        title = f"worst of {len(found.recall):,} classes"
    rows = [
        [_name(k), count_text(weights[k]), _share(found.recall[k]), _share(found.precision.get(k))]
        for k in labels
    ]
    return Grid([[title, "rows", "recall", "precision"], *rows])


def drift_grid(found: Evaluation) -> Grid | None:
    rows = []
    for drift in drifts(found):
        group, change = drift.largest_change, ""
        if drift.size != "none":
            width = MAX_GROUP_TEXT + len(drift.name)
            text = textwrap.shorten(group.text, width, placeholder=" ...")
            change = f"{text}: from {share_text(group.before)} to {share_text(group.now)} of rows"
        size = "within chance" if drift.size == "none" and drift.psi >= MODERATE else drift.size
        rows.append([drift.name, f"{drift.psi:.3f}", size, change])
    title = ["since training", "PSI", "drift", "largest change" * any(row[3] for row in rows)]
    return Grid([title, *rows], (0, 2, 3)) if rows else None


def output_grid(found: Evaluation) -> Grid | None:
    """A line for each output."""
    titles, rows = ("error", "AUC", "log loss", "R2", "mean absolute error"), []
    for name, single in found.outputs.items():
        figures = dict(key_figures(single))
        row = {"output": _name(name)} | {title: figures.get(title, "") for title in titles}
        rows.append(row | {"drift": single.score_drift.size if single.score_drift else ""})
    return _grid_of(rows)


def group_grid(found: Evaluation) -> Grid | None:
    """A line for each value of the column `by`."""
    if found.by is None:
        return None
    groups = [("(missing)" if v is None else _name(v), one) for v, one in found.groups.items()]
    rows = [
        {f"by {_name(found.by)}": name} | _group_figures(one)
        for name, one in [*groups, ("(all)", found)]
    ]
    return _grid_of(rows)


def _group_figures(found: Evaluation) -> dict[str, str]:
    target = found.target
    mean = _amount if target is not None and target.is_amount else _share
    has_event = target is not None and target.event is not None
    listed: list[tuple[str, Any, Callable[[Any], str]]] = [
        ("rows", found.rows, count_text),
        ("expected", found.expected, mean),
        ("observed", found.observed, mean),
        ("AUC", found.auc, _decimal),
        ("95% interval", found.auc_interval, _interval),
        ("flagged", found.flagged, _share),
        ("false alarms", found.false_positive_rate, _share),
        ("missed", found.false_negative_rate, _share),
        ("error", None if has_event else found.error, _share),
        ("log loss", None if has_event else found.log_loss, _decimal),
        ("deviance", found.deviance, _amount),
        ("R2", found.r2, _decimal),
        ("mean absolute error", found.mae, _amount),
        (f"inside the {COVERAGE:.0%} interval", found.coverage, _share),
    ]
    return {name: "" if value is None else text(value) for name, value, text in listed}


def confusion_grid(found: Evaluation) -> Grid | None:
    counts = found.confusion
    if counts is None:
        return None
    names = titles = list(map(_name, found.labels))
    if len(names) > MAX_MATRIX_CLASSES:
        pairs = [(a, b) for a, b in np.argwhere(counts).tolist() if a != b]
        pairs = sorted(pairs, key=lambda pair: -counts[pair])[:MAX_MATRIX_CLASSES]
        rows = [[names[a], names[b], _count(counts[a, b])] for a, b in pairs]
        return Grid([["actual", "predicted", "rows"], *rows], (0, 1)) if rows else None
    if max(map(len, names)) > MAX_HEADING or sum(map(len, names)) > 5 * MAX_HEADING:
        titles = [f"({number})" for number in range(1, len(names) + 1)]
        names = [f"{title} {name}" for title, name in zip(titles, names, strict=True)]
    rows = [[name, *map(_count, row)] for name, row in zip(names, counts.tolist(), strict=True)]
    return Grid([["actual \\ predicted", *titles], *rows])


def _grid_of(rows: list[dict[str, str]]) -> Grid | None:
    """A table of rows that have the same keys, without the columns that are empty."""
    if not rows:
        return None
    titles = [title for title in rows[0] if any(row[title] for row in rows)]
    return Grid([titles, *([row[title] or "-" for title in titles] for row in rows)])


def _is_graded(found: Evaluation) -> bool:
    """Whether there is more to say than that every row is right."""
    target = found.target
    return target is not None and (target.is_amount or is_risk(target) or bool(found.error))


def _count(count: float) -> str:
    return f"{count:.0f}" if count >= 1e5 else f"{count:.6g}"


def _share(share: float | None) -> str:
    if share is None:
        return "-"
    return f"{share:.1%}" if 0.01 <= share <= 0.99 else risk_text(share)


def _decimal(number: float) -> str:
    return f"{number:.3f}"


def _interval(ends: tuple[float, float]) -> str:
    return " to ".join(map(_decimal, ends))


def _amount(amount: float) -> str:
    return amount_text(amount, 4)


def _name(label: Any) -> str:
    text = str(label).removesuffix(".0") if isinstance(label, float) else str(label)
    return text if text.isprintable() else repr(text)
