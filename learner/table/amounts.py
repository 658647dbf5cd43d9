"""Targets that measure something: how they are told from classes, read and cut into bands."""

import math
from typing import Any

import numpy as np

from learner.table.cells import Cells, read_cells
from learner.table.quantiles import quantiles
from learner.table.scalars import TIME_UNITS

TASKS = ("auto", "classes", "amount")
FEW_VALUES = 10  # so few whole numbers are grades or codes, unless hardly any occurs twice
LONE_SHARE = 0.1  # of the rows: if so many have a value of their own, new rows will bring new ones
CHANCE = 0.01  # how often codes may seem to follow a curve of frequencies by luck
BANDS = 5


def as_numbers(y: Any, targets: np.ndarray, task: str) -> Cells | None:
    """The targets as numbers, if the task and their type let them be an amount."""
    if not isinstance(task, str) or task not in TASKS:
        raise ValueError(f'task must be "auto", "classes" or "amount", not {task!r}.')
    declared = str(getattr(y, "dtype", None) or getattr(y, "type", "")).lower()
    is_declared = declared.startswith(("categor", "enum", "dictionary"))
    is_text = targets.dtype.kind in "UST" or isinstance(targets[0], str)
    if task == "classes" or (task == "auto" and (is_declared or is_text)):
        return None
    try:
        cells = read_cells(targets)
    except TypeError as error:
        raise TypeError(f"Cannot read y: {error}.") from None
    if cells.family in ("number", "duration") or (cells.family, task) == ("boolean", "amount"):
        return cells
    if task == "amount":
        example = next((level for level in cells.levels if isinstance(level, str)), targets[0])
        raise ValueError(f"An amount needs numbers, but y holds {example!r:.40}. Convert it.")
    return None


def is_amount(cells: Cells) -> bool:
    """Whether numbers plainly measure something, and do not name classes.

    Whole numbers do if many occur only once, or if their frequencies rise and fall with their size.
    Codes are used again and again, and how often has nothing to do with their order.

    >>> [is_amount(read_cells(y)) for y in ([0.5, 2.0], [1, 2, 3] * 9, range(900, 990, 7))]
    [True, False, True]
    """
    blanks = cells.blanks()
    known = cells.data if blanks is None else cells.data[~blanks]
    if known.dtype.kind in "fO":
        floats = known.astype(float, copy=False)
        if (np.floor(floats) != floats).any() or np.isinf(floats).any():
            return True
    values, counts = np.unique(known, return_counts=True)
    if len(values) <= 2:
        return False
    lone_share = int(np.count_nonzero(counts == 1)) / len(known)
    fill = len(values) / (float(values[-1]) - float(values[0]) + 1)
    if len(values) <= FEW_VALUES:
        return 2 * len(values) > FEW_VALUES and lone_share > 0.5 and fill < 0.5
    is_numbering = values[0] in (0, 1) and fill > 0.5
    return lone_share > (0.5 if is_numbering else LONE_SHARE) or _follow_a_curve(counts)


def _follow_a_curve(counts: np.ndarray) -> bool:
    """Whether a parabola fits the log frequencies, by the F test, and at least doubles."""
    logs = np.log(counts) - np.log(counts).mean()
    places = np.linspace(-1, 1, len(counts))
    curve = np.polyval(np.polyfit(places, logs, 2), places)
    if np.ptp(curve) < math.log(2):
        return False
    unexplained = ((logs - curve) ** 2).sum() / (logs**2).sum()
    return bool(unexplained ** ((len(counts) - 3) / 2) < CHANCE)


def read_amounts(cells: Cells, rows: np.ndarray | slice) -> tuple[np.ndarray, list[str]]:
    """The amounts of these rows as finite floats, and notes on their unit."""
    kept = cells.take(rows)
    amounts = kept.data.astype(np.float64) + 0.0  # so that no zero is negative
    if kept.mask is not None:
        amounts[kept.mask] = np.nan
    if len(bad := np.flatnonzero(~np.isfinite(amounts))):
        fault = "missing" if np.isnan(amounts[bad[0]]) else "infinite"
        others = f", and missing or infinite in {len(bad) - 1} more" * (len(bad) > 1)
        raise ValueError(
            f"y is {fault} in row {np.arange(len(cells))[rows][bad[0]]} (counting from 0){others}. "
            "Drop such rows or fill in their amounts."
        )
    if cells.family != "duration":
        return amounts, []
    usual = np.abs(amounts).max() / 10
    unit = next((name for name, size in TIME_UNITS.items() if size <= usual), "second")
    return amounts / TIME_UNITS[unit], [f"The target is a duration, given in {unit}s."]


def bands(amounts: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The greatest amount in each of a few bands of about equal weight, and each row's band.

    >>> bands(np.arange(10.0), None)[1].tolist()
    [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    """
    if weights is None:
        tops, counts = np.unique(amounts, return_counts=True)
    else:
        tops, inverse = np.unique(amounts, return_inverse=True)
        counts = np.bincount(inverse, weights).astype(np.int64)
    if len(tops) > BANDS:
        gaps = quantiles(np.append(0, counts.cumsum()), np.array([0, len(tops)]), BANDS - 1)
        tops = tops[np.append(gaps, -1)]
    labels = np.zeros(len(amounts), np.uint8)
    for top in tops[:-1]:
        labels += amounts > top
    return tops, labels
