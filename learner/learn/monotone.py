"""Notes on `monotone` constraints that the rows contradict.

A constrained model leaves in its residuals whatever goes the forbidden way. A score test looks for
the step in that direction that would save most.
"""

import numpy as np

from learner.model import Fitted
from learner.settings import settings
from learner.table import Column, Training


def monotone_notes(model: Fitted, training: Training) -> list[str]:
    """A note for each column in which the constraint forbids a step that is both sure and large."""
    if not model.monotone:
        return []
    truth, predictions = _truth_and_predictions(model, training)
    weights = training.weights_or_ones
    masses = weights if training.exposure is None else weights * training.exposure
    masses, total = masses / masses.sum(), masses.sum()
    size = float(abs(truth).max()) or 1.0  # so that no square overflows
    residuals = weights / total * (truth - predictions) / size
    variances = residuals**2 / (1 if training.evidence is None else training.evidence)
    rates = predictions / size / (1 if training.exposure is None else training.exposure)
    explained = masses @ (rates - masses @ rates) ** 2
    notes = []
    for index, direction in model.monotone.items():
        if index not in training.cells:
            continue
        column = training.columns[index]
        values, ranks = _ranks(column, training)
        sums = (np.bincount(ranks + 1, own)[1:].cumsum() for own in (masses, residuals, variances))
        mass, residual, variance = sums
        if len(values) < 2 or not variance[-1]:
            continue
        share = (mass[:-1] / mass[-1]).clip(1e-12, 1 - 1e-12)  # that lies below each cut
        scores = (direction * (residual[:-1] - share * residual[-1])).clip(0) ** 2
        # A side with few events has small residuals by chance, so the pooled variance is a floor.
        own = (1 - share) ** 2 * variance[:-1] + share**2 * (variance[-1] - variance[:-1])
        is_sure = scores > settings.monotone_z**2 * np.maximum(
            own, share * (1 - share) * variance[-1]
        )
        gains = is_sure * scores / (share * (1 - share) * mass[-1])
        if gains.max() > settings.monotone_share * explained:
            notes.append(_note(model, column, direction, values, int(gains.argmax())))
    return notes


def _truth_and_predictions(model: Fitted, training: Training) -> tuple[np.ndarray, np.ndarray]:
    """What `monotone` is about: the amount, the event, or else the number of the grade."""
    target = model.target
    values = target.values(model.scores_of(training.cells, training.row_count)[0])
    if training.amounts is not None:
        exposure = 1 if training.exposure is None else training.exposure
        return training.amounts, values[:, 0] * exposure
    classes = np.arange(training.class_count)
    worths = classes if target.event is None else classes == target.event
    return worths[training.labels].astype(float), values @ worths


def _ranks(column: Column, training: Training) -> tuple[list[object], np.ndarray]:
    """A column's values in order, and each row's place among them, or -1 for a blank or a code."""
    cells = training.cells[column.index]
    values, ranks = cells.ranks()
    if cells.family == "category":
        place = {level: at for at, level in enumerate(column.categories)}
        places = np.array([place.get(cells.levels[code], -1) for code in values.tolist()], int)
    else:
        places = np.where(np.isin(values, column.special), -1, np.arange(len(values)))
    kept = np.unique(places[places >= 0])
    new_ranks = np.append(np.where(places >= 0, kept.searchsorted(places), -1), -1)
    ordered = values[kept].tolist() if column.is_ordered else [column.categories[k] for k in kept]
    return ordered, new_ranks[ranks]


def _note(model: Fitted, column: Column, direction: int, values: list[object], cut: int) -> str:
    target = model.target
    what = "amount" if target.is_amount else "grade" if target.event is None else "risk"
    allowed, found = ("rise", "lower") if direction > 0 else ("fall", "higher")
    note = (
        f"monotone lets the {what} only {allowed} with {column.key!r}, but it is {found} above "
        f"{column.text(values[cut])}, so the model loses much of what that column tells."
    )
    ends = {0: values[0], len(values) - 2: values[-1]}
    if cut in ends and len(values) > 2 and column.kind in ("float", "integer"):
        code = column.text(ends[cut])
        return f"{note} If {code} is a code, pass special={{{column.key!r}: [{code}]}}."
    return f"{note} Check the direction."
