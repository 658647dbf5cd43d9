"""The claims that a report proves of every possible row."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from learner.cards import Term, card_of, terms_of
from learner.evaluation.sections import MAX_MATRIX_CLASSES, Grid
from learner.model import Fitted
from learner.model.readouts import Formula
from learner.model.words import amount_text, is_risk, label_text, share_text
from learner.reasons import bounds, check_monotone
from learner.table import Column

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
                check = partial(check_monotone, column=column.key, increasing=direction > 0)
                # A counter-example must show the whole model's answers.
                verdict = check(_about(single, column)) or check(single)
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
        title = (
            f"the risk of {label_text(model.event)}" if is_risk(target) else "the prediction moves"
        )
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
            check_monotone, part, column.key, label, order=order, on=on, node_limit=NODE_LIMIT
        )
        return check(increasing=True).holds, check(increasing=False).holds

    target, part = model.target, _about(model, column)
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


def _about(model: Fitted, column: Column) -> Fitted:
    """A smaller model that moves the same way with a column: of a card, the terms that read it.

    The others add the same points before and after it changes, and a formula rises with the total.
    """

    def reads(term: Term) -> bool:
        is_own = model.tests[term.test].column.index == column.index
        return is_own or any(map(reads, term.within[0] + term.within[1]))

    if not isinstance(model.target.readout, Formula) or model.written.parts:
        return model
    card = card_of(list(filter(reads, terms_of(model.written))))
    number = {test: at for at, test in enumerate(card.asked())}
    return replace(
        model,
        tests=tuple(model.tests[test] for test in number),
        written=card.renumbered(number.__getitem__),
        targets=(replace(model.target, scores=np.array(card.scores())),),
        censuses=(),
    )
