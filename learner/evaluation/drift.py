"""How far new rows lie from the training rows, by the population stability index (PSI).

A column's groups are those that the model's own tests tell apart. Values of a kind that training
never saw form groups of their own, so a change of unit shows even if few rows cross a threshold.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from learner.evaluation.figures import band_of
from learner.model import Fitted
from learner.model.census import Census
from learner.model.target import Target
from learner.model.words import Wording, amount_text, is_risk, label_text, share_text
from learner.table.cells import Cells
from learner.table.column import Column, quoted
from learner.table.keeping import MAX_CODES, is_code
from learner.table.routing import pack

MODERATE, LARGE = 0.1, 0.25  # the usual limits in credit scoring
CHANCE_Z = 3.09  # a shift must pass what chance gives once in 1,000 times


class Group(NamedTuple):
    """Some rows in words, with their share in training and now."""

    text: str
    before: float
    now: float


@dataclass(frozen=True)
class Drift:
    """The shift of one column or of the score. `size` is "none", "moderate" or "large"."""

    name: str
    psi: float
    size: str
    groups: tuple[Group, ...]

    @property
    def largest_change(self) -> Group:
        """The group that adds most to the index; of two that trade places, the one that grew."""
        before, now = np.array([group[1:] for group in self.groups]).T + 1e-4
        return self.groups[np.lexsort((now, ((now - before) * np.log(now / before)).round(9)))[-1]]


def compared(
    name: str, texts: Sequence[str], before: np.ndarray, now: np.ndarray, rows: tuple[float, float]
) -> Drift:
    """The drift between two sets of weights, which come from so many rows.

    A group that is empty on one side counts as half a row of the smaller sample.
    """
    before, now = before / before.sum(), now / now.sum()
    seen = np.flatnonzero(before + now)
    a, b = before[seen], now[seen]
    half_row = np.minimum(0.5 / min(rows), (a + b) / 2)
    a, b = np.where(a, a, half_row), np.where(b, b, half_row)
    psi = float((a - b) @ np.log(a / b))
    is_clear = psi >= MODERATE and _differ(np.array([before * rows[0], now * rows[1]])[:, seen])
    size = "none" if not is_clear else "moderate" if psi < LARGE else "large"
    groups = (Group(texts[at], float(before[at]), float(now[at])) for at in seen.tolist())
    return Drift(name, psi, size, tuple(groups))


def _differ(counts: np.ndarray) -> bool:
    """Whether two rows of counts differ by more than chance, by the G test."""
    expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
    statistic = 2 * counts[counts > 0] @ np.log((counts / expected)[counts > 0])
    freedom = counts.shape[1] - 1
    spread = 2 / (9 * freedom)  # for Wilson and Hilferty's quantile of chi-squared
    return statistic > freedom * (1 - spread + CHANCE_Z * spread**0.5) ** 3


def mean_score(target: Target, weights: np.ndarray) -> float | None:
    """The mean risk or amount of rows with these weights at the leaves."""
    if not target.is_amount and target.event is None:
        return None
    return float(np.average(target.leaf_values[:, target.event or 0], weights=weights))


def score_drift(target: Target, now: np.ndarray, row_count: int) -> Drift | None:
    """Of the risk or the amount in the training rows' bands, or else of the predicted class."""
    before, rows = target.population.weights.sum(1), (target.leaves.rows.sum(), row_count)
    if not before.any():
        return None
    if target.is_amount or is_risk(target):
        name = "predicted amount" if target.is_amount else "risk"
        values = target.leaf_values[:, target.event or 0]
        places = band_of(values, before, target.is_amount)
        texts = [band_text(values, places == at, target) for at in range(places.max() + 1)]
    else:
        name, places = "predicted class", np.array(target.leaf_labels)
        texts = list(map(label_text, target.labels))
    before, now = (np.bincount(places, weights, len(texts)) for weights in (before, now))
    return compared(name, texts, before, now, rows)


def risk_text(risk: float) -> str:
    """A share, with two digits however rare it is.

    >>> risk_text(0.00042), risk_text(0.25)
    ('0.042%', '25%')
    """
    return amount_text(100 * risk, 2) + "%" if 1e-6 < risk < 0.00995 else share_text(risk)


def range_text(low: float, high: float, is_amount: bool) -> str:
    """A range of amounts or of risks.

    >>> range_text(0.021, 0.3, False), range_text(1234.5, 1234.6, True)
    ('2.1% to 30%', '1,230')
    """
    ends = (amount_text(end, 3) if is_amount else risk_text(end) for end in (low, high))
    return " to ".join(dict.fromkeys(ends))


def band_text(values: np.ndarray, band: np.ndarray | slice, target: Target) -> str:
    """The range of some leaves' values. It is left open where a card's totals end, since the
    lines that add up to those may exclude each other."""
    low, high = values[band].min(), values[band].max()
    is_first, is_last = low == values.min(), high == values.max()
    if target.form != "card" or is_first == is_last or low == high:
        return range_text(low, high, target.is_amount)
    if is_first:
        return f"up to {range_text(high, high, target.is_amount)}"
    return f"from {range_text(low, low, target.is_amount)}"


class ColumnCounter:
    """Adds up the weight of each tested column's groups, a block of rows at a time."""

    def __init__(self, model: Fitted) -> None:
        self.model = model
        self.tests: dict[int, list[int]] = {index: [] for index in sorted(model.column_counts)}
        for number, test in enumerate(model.tests):
            self.tests.get(test.column.index, []).append(number)
        # A group is its tests' outcomes, or the words for values that training never saw.
        self.counts: dict[int, Counter[tuple[bool, ...] | str]] = {i: Counter() for i in self.tests}

    def add(
        self, cells: Mapping[int, Cells], holds: Sequence[np.ndarray], weights: np.ndarray
    ) -> None:
        is_plain = bool((weights == 1).all())
        for index, own in self.tests.items():
            strange = {
                t: m for t, m in _strange(self.model.columns[index], cells[index]) if m.any()
            }
            sets = [*(holds[number] for number in own), *map(pack, strange.values())]
            census = Census(
                sets, np.zeros(len(weights), np.uint8), 1, None if is_plain else weights
            )
            for outcomes, weight in census.by_outcomes(range(len(sets))).items():
                flags = zip(strange, outcomes[len(own) :], strict=True)
                group = next((text for text, flag in flags if flag), outcomes[: len(own)])
                self.counts[index][group] += weight  # type: ignore[assignment]

    def drifts(self, row_count: int) -> dict[str | int, Drift]:
        words, found = Wording(self.model), {}
        rows = self.model.targets[0].leaves.rows.sum(), row_count
        for index, own in self.tests.items():
            column, before, now = (
                self.model.columns[index],
                self.model.column_counts[index],
                self.counts[index],
            )
            texts: dict = {group: group for group in now if isinstance(group, str)}
            states = [group for group in {*before, *now} if not isinstance(group, str)]
            conditions = {s: words.condition(list(zip(own, s, strict=True))) for s in states}
            order = sorted(states, key=lambda s: conditions[s].cells & -conditions[s].cells)
            texts = {s: words.merged(list(zip(own, s, strict=True))) for s in order} | texts
            a, b = (np.array([side.get(group, 0.0) for group in texts]) for side in (before, now))
            found[column.key] = compared(quoted(column.name), list(texts.values()), a, b, rows)
        return found


def _strange(column: Column, cells: Cells) -> Iterator[tuple[str, np.ndarray]]:
    """The rows of each kind that training cannot have had."""
    name, blanks = quoted(column.name), cells.blanks()
    if blanks is not None and not column.has_blanks:
        yield f"{name} is missing, as it never was in training", blanks
    if not column.is_ordered:
        is_new = [level is not None and column.is_unseen(level) for level in (*cells.levels, None)]
        yield f"{name} is a category that training lacked", np.array(is_new)[cells.data]
    elif column.low is not None and column.high is not None:
        for sign, end, side, is_outside in (
            ("<", column.low, "below", cells.data < column.low),
            (">", column.high, "above", cells.data > column.high),
        ):
            is_outside = is_outside if blanks is None else is_outside & ~blanks
            # The range leaves out special codes, such as -999, which training may well have had.
            values, counts = np.unique(cells.data[is_outside], return_counts=True)
            for code in filter(is_code, values[counts.argsort()[-MAX_CODES:]].tolist()):
                is_outside &= cells.data != code
            yield f"{name} {sign} {column.text(end)}, {side} the training range", is_outside
