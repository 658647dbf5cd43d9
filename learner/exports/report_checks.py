"""The claims that a report proves of every possible row."""

from collections.abc import Iterator
from typing import Any

from learner.evaluation.sections import MAX_MATRIX_CLASSES, Grid
from learner.model import Fitted
from learner.model.words import label_text
from learner.reasons import check_monotone
from learner.table import Column

# By whether the answer never falls as the column rises, and whether it never rises.
WAYS = {
    (True, False): "only rises",
    (False, True): "only falls",
    (True, True): "never moves",
    (False, False): "can rise or fall",
}
UNDECIDED = "not decided: the proof grew too large"


def declared_checks(model: Fitted) -> Iterator[tuple[bool, str]]:
    """For each direction in `model.monotone`, whether it is proved, and the verdict in words."""
    for at, target in enumerate(model.targets):
        single, owner = model.output(at), f"For {target.name}: " * bool(model.outputs)
        for index, direction in model.monotone.items():
            column = model.columns[index]
            try:
                verdict = check_monotone(single, column.key, increasing=direction > 0)
                yield verdict.holds, owner + str(verdict)
            except MemoryError:
                yield False, f"{owner}The direction of {column.name} is {UNDECIDED}."


def direction_grid(model: Fitted) -> Grid | None:
    """Which way the answer moves as each tested column rises and all else stays the same."""
    target = model.target
    labels: tuple[Any, ...] = (None,)
    title = "the amount"
    if not target.is_amount and target.event is not None:
        title = f"the risk of {label_text(model.event)}"
    elif not target.is_amount:
        labels, title = target.labels[:MAX_MATRIX_CLASSES], "the chance of a class"
    rows, unordered = [], []
    for column in model.tested_columns:
        if column.kind != "category" or column.is_ranked:
            rows.append([column.name, _way(model, column, labels)])
        elif len(pair := column.categories) == 2 and not column.is_partial:
            step = f"{column.name}, from {' to '.join(map(column.text, pair))}"
            rows.append([step, _way(model, column, labels, pair)])
        else:
            unordered.append([column.name, "(its categories have no order)"])
    rows += unordered
    return Grid([["as this column rises", title], *rows], (0, 1)) if rows else None


def _way(model: Fitted, column: Column, labels: tuple[Any, ...], order: Any = None) -> str:
    by_way: dict[str, list[Any]] = {}
    try:
        for label in labels:
            rises, falls = (
                check_monotone(model, column.key, label, increasing=way, order=order).holds
                for way in (True, False)
            )
            by_way.setdefault(WAYS[rises, falls], []).append(label)
    except MemoryError:
        return UNDECIDED
    if len(by_way) == 1:
        return next(iter(by_way))
    return "; ".join(f"{way} for {', '.join(map(label_text, own))}" for way, own in by_way.items())
