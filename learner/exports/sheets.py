"""The tables and boxes of a model's view, with their colours, before DOT or HTML is chosen."""

import colorsys
from functools import cached_property
from typing import NamedTuple

import numpy as np

from learner.evaluation.drift import band_text
from learner.model import Fitted
from learner.model.points import rung_counts
from learner.model.target import Counts, LineFacts, Target
from learner.text.view import Row, View
from learner.text.words import (
    amount_text,
    count_text,
    is_risk,
    label_text,
    leaf_answer,
    leaf_facts,
    share_text,
)

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness. Text is
# black on all of them.
PALETTE = ("56b4e9", "e69f00", "009e73", "cc79a7", "f0e442", "d55e00", "0072b2")
LOW, HIGH = "#3d9bd6", "#e8702a"
NEUTRAL = "#f4f4f4"


def tint(colour: str, strength: float) -> str:
    """A colour mixed with white.

    >>> tint("#000000", 0.2)
    '#cccccc'
    """
    channels = bytes.fromhex(colour[1:])
    return "#" + bytes(round(255 - strength * (255 - value)) for value in channels).hex()


def class_colour(label: int) -> str:
    """Hues past the palette step by the golden angle."""
    if label < len(PALETTE):
        return "#" + PALETTE[label]
    channels = colorsys.hsv_to_rgb(label * 0.381966 % 1, 0.6, 0.9)
    return "#" + bytes(round(255 * value) for value in channels).hex()


class Shading:
    """A risk or an amount is blue below the training mean and orange above it.

    Risks are spaced by their odds, so that those of a rare event differ to the eye. Other models
    have a colour for each class, which is stronger where the rows are purer.
    """

    def __init__(self, target: Target) -> None:
        self.target = target
        self.is_graded = target.is_amount or is_risk(target)

    def _place(self, values: np.ndarray | float) -> np.ndarray:
        if self.target.is_amount:
            return np.asarray(values)
        risks = np.clip(values, 0.005, 0.995)
        return np.log(risks / (1 - risks))

    @cached_property
    def _scale(self) -> tuple[float, float, float]:
        """The mean's place, and how far the leaves reach below and above it."""
        values = self.target.leaf_values[:, self.target.event or 0]
        weights = self.target.leaves.weights.sum(1)
        middle = float(self._place(np.average(values, weights=weights + 1e-12)))
        places = self._place(values[weights > 0] if weights.any() else values) - middle
        least = 1e-300 if self.target.is_amount else 1.0  # close risks must not look far apart
        return middle, max(-places.min(), least), max(places.max(), least)

    def of_value(self, value: float, strength: float = 0.8) -> str:
        middle, below, above = self._scale
        gap = float(self._place(value)) - middle
        share = min(abs(gap), above if gap > 0 else below) / (above if gap > 0 else below)
        return tint(HIGH if gap > 0 else LOW, strength * share)

    def of_leaf(self, leaf: int) -> str:
        target = self.target
        if self.is_graded:
            return self.of_value(target.leaf_values[leaf, target.event or 0])
        purity = _purity(target.leaves.weights[leaf])
        return tint(class_colour(target.leaf_labels[leaf]), 0.35 + 0.4 * purity)

    def of_node(self, node: int) -> str:
        """By the training rows that reach it, and fainter than a leaf."""
        target = self.target
        if target.is_amount or target.nodes is None or not target.nodes.weights[node].any():
            return NEUTRAL
        counts = target.nodes.weights[node]
        if self.is_graded:
            return self.of_value(counts[target.event] / counts.sum(), 0.35)
        return tint(class_colour(int(counts.argmax())), 0.35 * _purity(counts))


def _purity(counts: np.ndarray) -> float:
    """The lead of the commonest class over the next, from 0 to 1."""
    second, first = np.sort([0, *counts])[-2:]
    return float((first - second) / first) if first else 0.0


class Cell(NamedTuple):
    text: str = ""
    is_number: bool = True
    is_heading: bool = False
    fill: str = ""
    bar: float = 0.0  # from 0 to 1: the length of a bar of the colour `fill`, in place of text
    starts_block: bool = False  # whether it is a title, with a rule above its row


Sheet = list[list[Cell]]


def exit_lines(target: Target, leaf: int, counts: Counts | None = None) -> list[str]:
    """A leaf's answer, and then its training rows, or the part of them in `counts`."""
    lines = [leaf_answer(target, leaf)]
    if is_risk(target):
        lines = [f"risk {share_text(target.leaf_values[leaf, target.event or 0])}"]
        if len(set(target.leaf_labels)) > 1:
            lines.append(f"predicts {label_text(target.labels[target.leaf_labels[leaf]])}")
    return lines + leaf_facts(target, leaf, counts)


def card_sheets(view: View, has_evidence: bool = False) -> list[Sheet]:
    """A card's lines, and the table of its totals if it has one.

    With `has_evidence`, each line also has its standard error and what was observed for its rows.
    """
    sheets = [_line_sheet(view, has_evidence), _reading_sheet(view), _band_sheet(view)]
    return [sheet for sheet in sheets if len(sheet) > 1]


def _line_sheet(view: View, has_evidence: bool) -> Sheet:
    target, reaches = view.model.target, _reaches(view.model)
    titles = [*view.point_titles, "Std. error", "", "Effect", "Rows", "Observed", "If missing", ""]
    sheet = [[Cell(title, False, True) for title in ("Column", "Condition")]]
    sheet[0] += (Cell(title, is_heading=True) for title in titles)
    for row in view.rows:
        reach = np.zeros(len(row.points)) if row.line is None else reaches[row.line]
        facts = target.lines[row.line] if has_evidence and row.line is not None else LineFacts()
        points, bar = _point_cells(row, reach)
        sheet.append(
            [
                Cell(row.title if row.starts_block else "", False, starts_block=row.starts_block),
                Cell(row.condition, False),
                *points,
                Cell(_error_text(target, facts, reach)),
                bar,
                Cell(row.effect),
                Cell(row.rows),
                Cell(_observed_text(target, facts)),
                Cell(row.missing),
                Cell("pinned" if row.is_pinned else "", False),
            ]
        )
    columns = list(zip(*sheet, strict=True))
    first = 2 + len(view.point_titles)
    used = (own for own in columns[first:] if any(cell.text or cell.bar for cell in own[1:]))
    sheet = [list(row) for row in zip(*columns[:first], *used, strict=True)]
    return sheet if target.has_leaves else _with_titles_above(sheet)


def _with_titles_above(sheet: Sheet) -> Sheet:
    """Each block's title on a row of its own, which leaves the width to the columns of points."""
    found = [sheet[0][1:]]
    for title, *cells in sheet[1:]:
        if title.text:
            found.append([title, *[Cell()] * (len(cells) - 1)])
        found.append(cells)
    return found


def _reaches(model: Fitted) -> np.ndarray:
    """From -1 to 1, how far each line can raise the answer. A slope counts all its steps."""
    times = rung_counts(model.tests, model.card)
    found = np.array([line.points for line in model.card], float) * times[:, None]
    direction = np.sign(getattr(model.target.readout, "step", 1))
    return direction * found / (abs(found).max(initial=0) or 1)


def _point_cells(row: Row, reach: np.ndarray) -> tuple[list[Cell], Cell]:
    """One column of points has a bar beside it. Several are shaded instead."""
    colours = [HIGH if own > 0 else LOW for own in reach]
    if len(reach) == 1:
        return [Cell(row.points[0])], Cell(fill=colours[0] if reach[0] else "", bar=abs(reach[0]))
    fills = (tint(c, 0.8 * abs(own) ** 0.7) for c, own in zip(colours, reach, strict=True))
    return [Cell(text, fill=fill) for text, fill in zip(row.points, fills, strict=True)], Cell()


def point_unit(target: Target) -> float | None:
    """The amount that one point adds, on a card that prints its points as amounts."""
    return target.additive.step if target.additive else None


def _error_text(target: Target, facts: LineFacts, reach: np.ndarray) -> str:
    """With points for each class, the largest standard error of those that are shown."""
    errors = [
        e for e, own in zip(facts.errors or (), reach, strict=False) if own or len(reach) == 1
    ]
    largest = max(errors, default=0) * abs(point_unit(target) or 1)
    return f"\u00b1{amount_text(largest, 2)}" if largest else ""


def _observed_text(target: Target, facts: LineFacts) -> str:
    if facts.observed is None:
        return ""
    if target.is_amount:
        return amount_text(facts.observed[0], 3)
    if target.event is not None:
        return share_text(facts.observed[target.event])
    commonest = int(np.argmax(facts.observed))
    return f"{label_text(target.labels[commonest])} ({share_text(facts.observed[commonest])})"


def _band_sheet(view: View) -> Sheet:
    """For each band of totals, what the card said of its rows, and what came about."""
    target = view.model.target
    if point_unit(target) or not view.bands:
        return []
    titles = ["Risk", "Observed"] if not target.is_amount else ["Amount"]
    titles = ["Total", *(["Rate"] if target.exposure else titles), "Rows"]
    shading, columns = Shading(target), [[Cell(title, False, True) for title in titles]]
    for band in view.bands:
        fill = shading.of_value(band.value)
        if band.observed is None:
            cells = [Cell(band_text(target.leaf_values[:, 0], band.leaves, target), fill=fill)]
        else:
            cells = [Cell(share_text(band.value), fill=fill), Cell(share_text(band.observed))]
        columns.append([Cell(band.totals, is_heading=True), *cells, Cell(count_text(band.rows))])
    if target.is_amount:  # ranges of amounts are too wide to stand side by side
        return [[cell._replace(is_number=True) for cell in row] for row in columns]
    return [list(row) for row in zip(*columns, strict=True)]


def _reading_sheet(view: View) -> Sheet:
    target = view.model.target
    shading, sheet = Shading(target), [[Cell("Total", False, True), Cell("Answer", False, True)]]
    for text, leaf in view.readings:
        answer = Cell(", ".join(exit_lines(target, leaf)), False, fill=shading.of_leaf(leaf))
        sheet.append([Cell(text, False), answer])
    return sheet


def printable(text: str) -> str:
    """Text with its control characters spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
