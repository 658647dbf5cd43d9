"""The claims that a report proves of every possible row."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from learner.evaluation.summary import MAX_MATRIX_CLASSES, Grid
from learner.model import Fitted
from learner.reasons import bounds, check_monotone, find_measure
from learner.table import Column
from learner.text.words import amount_text, is_risk, label_text, share_text

# By whether the answer never falls as the column rises, and whether it never rises.
WAYS = {
    (True, False): "only rises",
    (False, True): "only falls",
    (True, True): "never moves",
    (False, False): "can rise or fall",
}
NODE_LIMIT = 30_000  # for the proofs that nobody asked for, so that a report stays quick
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


def range_check(model: Fitted) -> str | None:
    """The least and the greatest risk or amount that any row can get."""
    target = model.target
    if not model.tests or not (target.is_amount or is_risk(target)):
        return None
    try:
        found = bounds(model, node_limit=NODE_LIMIT)
    except MemoryError:
        return f"The range of the predictions is {UNDECIDED}."
    if target.is_amount:
        ends = (amount_text(end, 6) for end in (found.least, found.greatest))
        return f"Predictions range from {' to '.join(ends)}."
    return f"Risks range from {share_text(found.least)} to {share_text(found.greatest)}."


def direction_grid(model: Fitted) -> Grid | None:
    """Which way the answer moves as each tested column rises and all else stays the same."""
    target, title = model.target, "the amount"
    if not target.is_amount:
        title = find_measure(model).name if is_risk(target) else "the prediction moves"
    rows, unordered = [], []
    for column in model.tested_columns:
        if column.kind != "category" or column.is_ranked:
            rows.append([column.name, _way(model, column)])
        elif len(pair := column.categories) == 2 and not column.is_partial:
            step = f"{column.name}, from {' to '.join(map(column.text, pair))}"
            rows.append([step, _way(model, column, pair)])
        else:
            unordered.append(column.name)
    rows += [[", ".join(unordered), "(categories with no order)"]] * bool(unordered)
    return Grid([["as this column rises", title], *rows], (0, 1)) if rows else None


def _way(model: Fitted, column: Column, order: Any = None) -> str:
    def ways(label: Any, on: str) -> tuple[bool, bool]:
        check = partial(
            check_monotone, model, column.key, label, order=order, on=on, node_limit=NODE_LIMIT
        )
        return check(increasing=True).holds, check(increasing=False).holds

    target = model.target
    try:
        if target.is_amount or is_risk(target):
            return WAYS[ways(None, "risk")]
        labels = target.labels[:MAX_MATRIX_CLASSES] if target.event is None else [model.event]
        found = {label_text(label): ways(label, "label") for label in labels}
    except MemoryError:
        return UNDECIDED
    moves = [
        f"only {words} {', '.join(names)}"
        for words, wanted in (("towards", (True, False)), ("away from", (False, True)))
        if (names := [name for name, way in found.items() if way == wanted])
    ]
    return "; ".join(moves) or ("both ways" if (False, False) in found.values() else "not at all")
