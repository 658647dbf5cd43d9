"""Cards, rules and exits as they are drawn, before DOT or HTML is chosen."""

from typing import NamedTuple

import numpy as np

from learner.evaluation.drift import band_text
from learner.exports.colours import Shading
from learner.model import Fitted
from learner.model.census import Counts
from learner.model.readouts import Table
from learner.model.target import Target
from learner.text.view import Step, View, total_bands
from learner.text.words import (
    Wording,
    amount_text,
    count_text,
    counts_text,
    is_risk,
    label_text,
    share_text,
    wrong_at,
)


class Cell(NamedTuple):
    text: str = ""
    is_number: bool = True
    is_heading: bool = False
    depth: int = 0  # of its indent
    fill: str = ""
    bar: float = 0.0  # from 0 to 1: the length of a bar of the colour `fill`, in place of text


Sheet = list[list[Cell]]


def exit_lines(target: Target, leaf: int, counts: Counts | None = None) -> list[str]:
    """A leaf's answer, and its training rows, or the part of them in `counts`."""
    counts, values = counts or target.leaves.take([leaf]), target.leaf_values[leaf]
    total = target.leaves.weights.sum()
    facts = [f"{counts_text(counts)} ({share_text(counts.weights.sum() / (total or 1))})"]
    if target.is_amount:
        answer = [amount_text(values[0])]
    else:
        answer = [label_text(target.labels[target.leaf_labels[leaf]])]
    if is_risk(target):
        is_told = len(set(target.leaf_labels)) > 1
        answer = [f"risk {share_text(values[target.event])}", *[f"predicts {answer[0]}"] * is_told]
    elif not target.is_amount and (wrong := wrong_at(target, leaf, counts)):
        facts.append(f"{count_text(wrong)} wrong")
    return answer + facts * bool(total)


def steps(model: Fitted, words: Wording) -> list[Step] | None:
    """Rules, a vote or a parity as steps. Else None."""
    return View(model).steps


def card_sheets(model: Fitted, words: Wording) -> tuple[list[Sheet], list[str]]:
    """A card's lines and the table of its totals, and the sentences that go with them."""
    target, lines = model.target, _line_sheet(model, words)
    if isinstance(target.readout, Table):
        return [lines, _reading_sheet(target, target.readout)], [
            "Add up the points of the lines that hold."
        ]
    is_sum = not View(model).bands or target.readout.link == "identity"
    sentences = View(model).sentences
    return [lines] if is_sum else [lines, _band_sheet(target)], sentences


def _line_sheet(model: Fitted, words: Wording) -> Sheet:
    view = View(model)
    titles = (Cell(title, is_heading=True) for title in (*view.point_titles, "Effect", "Rows"))
    sheet = [[Cell("Condition", False, True), *titles]]
    for row in view.rows:
        text = Cell(f"{row.title} {row.condition}".strip(), False)
        sheet.append([text, *map(Cell, (*row.points, row.effect, row.rows))])
    return sheet


def _band_sheet(target: Target) -> Sheet:
    """For each band of totals, what the card said of its rows, and what came about."""
    shading, weights = Shading(target), target.leaves.weights
    titles = ["Total", "Amount"] if target.is_amount else ["Total", "Risk", "Observed"]
    columns = [[Cell(title, False, True) for title in (*titles, "Rows")]]
    for band in total_bands(target):
        seen, values = weights[band], target.leaf_values[band, target.event or 0]
        if not seen.any():
            continue
        mean = seen.sum(1) @ values / seen.sum()
        totals = " to ".join(dict.fromkeys(map(str, target.scores[band][[0, -1]])))
        answer = (
            band_text(target.leaf_values[:, 0], band, target)
            if target.is_amount
            else share_text(mean)
        )
        cells = [Cell(totals, is_heading=True), Cell(answer, fill=shading.of_value(mean))]
        if not target.is_amount:
            cells.append(Cell(share_text(seen[:, target.event].sum() / seen.sum())))
        columns.append([*cells, Cell(share_text(seen.sum() / weights.sum()))])
    if target.is_amount:  # ranges of amounts are too wide to stand side by side
        return [[cell._replace(is_number=True) for cell in row] for row in columns]
    return [list(row) for row in zip(*columns, strict=True)]


def _reading_sheet(target: Target, readout: Table) -> Sheet:
    leaves, shading = readout.leaves(target.scores), Shading(target)
    title = "Total" if readout.period is None else f"Total mod {readout.period}"
    sheet = [[Cell(title, False, True), Cell("Answer", False, True)]]
    for leaf in np.unique(leaves).tolist():
        totals = [leaf] if readout.period else target.scores[leaves == leaf][[0, -1]]
        answer = Cell(", ".join(exit_lines(target, leaf)), False, fill=shading.of_leaf(leaf))
        sheet.append([Cell(" to ".join(dict.fromkeys(map(str, totals))), False), answer])
    return sheet


def printable(text: str) -> str:
    """Text with its control characters spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
