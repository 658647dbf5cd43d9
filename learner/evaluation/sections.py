"""An evaluation in words and tables, which the terminal and the report each lay out."""

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from learner.evaluation.answers import COVERAGE
from learner.evaluation.drift import MODERATE, Drift, mean_score, range_text, risk_text
from learner.model.words import (
    aligned,
    amount_text,
    count_text,
    is_risk,
    label_text,
    share_text,
    wrapped,
)

if TYPE_CHECKING:
    from learner.evaluation.result import Evaluation

MAX_MATRIX_CLASSES = 20  # past this, the worst classes and the commonest confusions are listed
MAX_HEADING = 12  # longer labels are numbered, so that the matrix stays narrow
MAX_GROUP_TEXT = 60


class Grid(NamedTuple):
    """A table of text whose first row is its heading. Columns not in `left` hold numbers."""

    rows: list[list[str]]
    left: tuple[int, ...] = (0,)


def evaluation_text(found: "Evaluation", is_brief: bool = False) -> str:
    """The heading, the figures, any warnings and the tables; in brief, only the confusions."""
    figures = ", ".join(f"{name} {text}" for name, text in key_figures(found) if name != "error")
    lines = [heading(found), *wrapped(figures, "")]
    lines += (piece for alert in alerts(found) for piece in wrapped(alert, "") if not is_brief)
    grids = [] if is_brief else [band_grid(found), class_grid(found), drift_grid(found)]
    grids += output_grid(found), confusion_grid(found)
    return "\n\n".join(map("\n".join, [lines, *(aligned(*grid) for grid in grids if grid)]))


def heading(found: "Evaluation") -> str:
    total = _count(found.weight)
    if found.error is None:
        return f"{found.title}: {total} rows"
    wrong = _count(found.error * found.weight)
    return f"{found.title}: {wrong} of {total} rows wrong, error {found.error:.2%}"


def key_figures(found: "Evaluation") -> list[tuple[str, str]]:
    """The name and the text of each figure that applies."""
    is_amount = found.target is not None and found.target.is_amount
    mean = "mean " * bool(found.outputs)
    listed: list[tuple[str, float | None, Any]] = [
        (f"{mean}AUC", found.auc, "{:.3f}".format),
        (f"{mean}log loss", found.log_loss, "{:.3f}".format),
        ("error", found.error, "{:.2%}".format),
        (f"{mean}R2", found.r2, "{:.3f}".format),
        ("mean absolute error", found.mae, _amount),
        ("median absolute error", found.median_error, _amount),
        ("root mean squared error", found.rmse, _amount),
        (f"inside the {COVERAGE:.0%} interval", found.coverage, "{:.1%}".format),
    ]
    if is_amount:
        listed += (
            ("mean prediction", found.expected, _amount),
            ("mean observed", found.observed, _amount),
        )
    elif _is_graded(found):
        listed += ("mean risk", found.expected, _share), ("observed", found.observed, _share)
    return [(name, text(value)) for name, value, text in listed if value is not None]


def alerts(found: "Evaluation") -> Iterator[str]:
    """What a reader must not miss."""
    target = found.target
    for size in "large", "moderate":
        if names := [drift.name for drift in drifts(found) if drift.size == size]:
            more = f" and {len(names) - 10} more" * (len(names) > 10)
            yield f"{size.capitalize()} drift since training: {', '.join(names[:10])}{more}."
    if target is None:
        return
    if found.score_drift and found.score_drift.size != "none" and found.expected is not None:
        before = mean_score(target, target.population.weights.sum(1)) or 0.0
        text = _amount if target.is_amount else _share
        name = "prediction" if target.is_amount else "risk"
        yield f"The mean {name} was {text(before)} in training, and is {text(found.expected)} here."
    if not target.is_amount and (new := found.labels[len(target.labels) :]):
        names = [*map(label_text, new[:10]), *["..."] * (len(new) > 10)]
        yield f"New labels count as wrong, and are left out of the log loss: {', '.join(names)}."


def drifts(found: "Evaluation") -> list[Drift]:
    """Those of the score and then of the columns, the largest first."""
    columns = sorted(found.drift.values(), key=lambda drift: -round(drift.psi, 3))
    return [found.score_drift, *columns] if found.score_drift else columns


def band_grid(found: "Evaluation") -> Grid | None:
    """Expected against observed, by band."""
    if found.target is None or not found.bands or not _is_graded(found):
        return None
    is_amount = found.target.is_amount
    text = _amount if is_amount else _share
    name = "prediction" if is_amount else "confidence" if found.target.event is None else "risk"
    rows = [
        [
            range_text(b.low, b.high, is_amount),
            count_text(b.rows),
            text(b.expected),
            text(b.observed),
        ]
        for b in found.bands
    ]
    return Grid([[name, "rows", "expected", "observed"], *rows])


def class_grid(found: "Evaluation") -> Grid | None:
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


def drift_grid(found: "Evaluation") -> Grid | None:
    rows = []
    for drift in drifts(found):
        group, change = drift.largest_change, ""
        if drift.size != "none":
            text = textwrap.shorten(
                group.text, MAX_GROUP_TEXT + len(drift.name), placeholder=" ..."
            )
            change = f"{text}: from {share_text(group.before)} to {share_text(group.now)} of rows"
        size = "within chance" if drift.size == "none" and drift.psi >= MODERATE else drift.size
        rows.append([drift.name, f"{drift.psi:.3f}", size, change])
    title = ["since training", "PSI", "drift", "largest change" * any(row[3] for row in rows)]
    return Grid([title, *rows], (0, 2, 3)) if rows else None


def output_grid(found: "Evaluation") -> Grid | None:
    """A line for each output."""
    figures = {name: dict(key_figures(single)) for name, single in found.outputs.items()}
    for name, single in found.outputs.items():
        figures[name]["drift"] = single.score_drift.size if single.score_drift else ""
    wanted = "error", "AUC", "log loss", "R2", "mean absolute error", "drift"
    titles = [title for title in wanted if any(title in own for own in figures.values())]
    rows = [[_name(name), *(own.get(t, "") for t in titles)] for name, own in figures.items()]
    return Grid([["output", *titles], *rows]) if rows else None


def confusion_grid(found: "Evaluation") -> Grid | None:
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


def _is_graded(found: "Evaluation") -> bool:
    """Whether there is more to say than that every row is right."""
    target = found.target
    return target is not None and (target.is_amount or is_risk(target) or bool(found.error))


def _count(count: float) -> str:
    return f"{count:.0f}" if count >= 1e5 else f"{count:.6g}"


def _share(share: float | None) -> str:
    if share is None:
        return "-"
    return f"{share:.1%}" if 0.01 <= share <= 0.99 else risk_text(share)


def _amount(amount: float) -> str:
    return amount_text(amount, 4)


def _name(label: Any) -> str:
    text = str(label).removesuffix(".0") if isinstance(label, float) else str(label)
    return text if text.isprintable() else repr(text)
