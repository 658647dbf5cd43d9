"""A card as text: its lines with their points, and what a total means."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from learner.model.fitted import Fitted
from learner.model.readouts import Formula, Readout, Table
from learner.model.target import Target
from learner.model.words import (
    Wording,
    aligned,
    amount_text,
    count_text,
    label_text,
    leaf_text,
    share_text,
    target_name,
    wrapped,
    wrapped_row,
)
from learner.written import Literal

BANDS = 7  # of totals, in the table under a card


class Line(NamedTuple):
    """A row gets the points if it meets the condition, and those of the lines that it is under."""

    depth: int
    literals: tuple[Literal, ...]  # all on one column
    points: int
    rows: float | None  # the training rows that get them


def card_lines(model: Fitted, words: Wording) -> list[Line]:
    """The lines of a card."""
    pairs = zip(model.card, model.target.lines, strict=True)
    return [Line(0, line.conditions, line.points[0], facts.rows) for line, facts in pairs]


def points_text(target: Target, points: int) -> str:
    """Points as the card shows them: in the target's own units if they add up to it."""
    readout = target.readout
    if isinstance(readout, Formula) and readout.link == "identity":
        return amount_text(points * readout.step, sign=True)
    return f"{points:+}"


def card_text(model: Fitted, words: Wording) -> list[str]:
    lines, target = card_lines(model, words), model.target
    readout = target.readout
    if not lines:
        return [f"always -> {leaf_text(target, target.leaf(target.scores[0]))}"]
    if isinstance(readout, Formula):
        return [*_table(lines, target, words), "", *formula_text(target), *_band_table(target)]
    if title := count_title(lines, readout):
        return [
            f"{leaf_text(target, 1)} if {title}:",
            *(
                t
                for line in lines
                for t in wrapped("    " + words.conjunction(line.literals), " " * 8)
            ),
            f"otherwise {leaf_text(target, 0)}",
        ]
    return [*_table(lines, target, words), "", *_readings(target, readout)]


def count_title(lines: Sequence[Line], readout: Readout) -> str | None:
    """How many lines must hold for leaf 1, if the card is a vote or a parity."""
    if isinstance(readout, Formula) or len(readout.values) != 2 or not lines:
        return None
    if any(line.depth or line.points != 1 for line in lines):
        return None
    if not readout.cuts:
        return "an odd number of"
    least = readout.cuts[0] + 1
    return {1: "any of", len(lines): "all of"}.get(least, f"at least {least} of")


def _table(lines: list[Line], target: Target, words: Wording) -> list[str]:
    readout = target.readout
    link = readout.link if isinstance(readout, Formula) else None
    table = [["", "Amount" if link == "identity" else "Points", "Effect" * (link == "log"), "Rows"]]
    if isinstance(readout, Formula) and link == "identity":
        table.append(["start from", amount_text(readout.base), "", ""])
    for line in lines:
        indent = "    " * line.depth
        text = indent + "and " * bool(line.depth) + words.conjunction(line.literals)
        points, effect = points_text(target, line.points) * bool(line.points), ""
        if isinstance(readout, Formula) and link == "log" and line.points:
            effect = amount_text(100 * ((1 + readout.step) ** line.points - 1), 2, sign=True) + "%"
        rows = "" if line.rows is None else count_text(line.rows)
        table += wrapped_row([text, points, effect, rows], indent + " " * 8)
    return _aligned(table)


def _aligned(table: list[list[str]]) -> list[str]:
    """The first column to the left and the others to the right, without the empty ones."""
    return aligned(list(zip(*filter(any, zip(*table, strict=True)), strict=True)), gap=3)


def formula_text(target: Target) -> list[str]:
    """How the points of a card with a formula become its prediction."""
    formula = target.readout
    assert isinstance(formula, Formula)
    base, step = amount_text(formula.base), amount_text(formula.step)
    if formula.link == "identity":
        return [f"Add up the lines that hold to get {target_name(target)}."]
    adding = "Add up the points of the lines that hold."
    if formula.link == "log":
        factor = amount_text(1 + formula.step)
        return [f"{adding} {target_name(target)} = {base} * {factor} ** total."]
    risk = f"Risk = 1 / (1 + exp({amount_text(-formula.base)} - {step} * total))."
    assert target.event is not None
    event, other = (label_text(target.labels[k]) for k in (target.event, 1 - target.event))
    totals = target.scores[np.array(target.leaf_labels) == target.event]
    if len(totals) in (0, len(target.scores)):
        label = f"Every total predicts {event if len(totals) else other}"
    else:
        label = f"A total of {totals[0]} or more predicts {event}, and a lower one {other}"
    cutoff = amount_text(100 * (0.5 if target.cutoff is None else target.cutoff))
    return [f"{adding} {risk}", f"{label} (the cutoff is a risk of {cutoff}%)."]


def total_bands(target: Target) -> list[slice]:
    """The leaves of a card with a formula, in equal steps of totals from the least to the greatest.

    The outermost hundredth of the rows on each side joins the first and last band.
    """
    scores, weights = target.scores, target.leaves.weights.sum(1)
    low, high = scores[np.searchsorted(weights.cumsum(), np.array([0.01, 0.99]) * weights.sum())]
    step = -(-(high - low + 1) // BANDS)
    starts = np.unique([0, *np.searchsorted(scores, np.arange(low + step, high + 1, step))])
    return [slice(a, b) for a, b in zip(starts, [*starts[1:], len(scores)], strict=True)]


def _band_table(target: Target) -> list[str]:
    """For each band of totals, the mean risk that the card gave its rows, and what happened."""
    weights = target.leaves.weights
    if target.is_amount or not weights.any():
        return []
    table = [["Total", "Risk", "Observed", "Rows"]]
    for band in total_bands(target):
        first, last, seen = *target.scores[band][[0, -1]], weights[band]
        if seen.any():
            risk = seen.sum(1) @ target.leaf_values[band, target.event] / seen.sum()
            shares = share_text(risk), share_text(seen[:, target.event].sum() / seen.sum())
            totals = f"{first} to {last}" if last > first else str(first)
            table.append([totals, *shares, count_text(target.leaves.rows[band].sum())])
    return ["", *_aligned([list(row) for row in zip(*table, strict=True)])]


def _readings(target: Target, readout: Table) -> Iterator[str]:
    yield "Add up the points of the lines that hold."
    leaves = readout.leaves(target.scores)
    for leaf in np.unique(leaves).tolist():
        totals = target.scores[leaves == leaf]
        if readout.period is not None:
            condition = f"total mod {readout.period} = {leaf}"
        elif len(totals) == 1:
            condition = f"total = {totals[0]}"
        else:
            condition = f"{totals[0]} <= total <= {totals[-1]}"
        yield f"{condition} -> {leaf_text(target, leaf)}"
