"""How far new rows lie from the training rows, by the population stability index (PSI).

A column's groups are those that the model's own tests tell apart. Values of a kind that training
never saw form groups of their own, so a change of unit shows even if few rows cross a threshold.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from learner.evaluation.metrics import Predictions, band_of
from learner.model import Fitted
from learner.model.target import Target
from learner.table.bins import Bins
from learner.table.cells import Cells
from learner.table.column import Column, quoted
from learner.table.conditions import Condition
from learner.table.domain import Domain
from learner.table.tests import Test
from learner.text.words import amount_text, is_risk, label_text, share_text

MODERATE, LARGE = 0.1, 0.25  # the usual limits in credit scoring
UNLISTED_CODES = 3  # that model file 2 could leave out at each end of a range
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


def compare(
    name: str, texts: Sequence[str], before: np.ndarray, now: np.ndarray, rows: tuple[float, float]
) -> Drift:
    """The drift between two sets of weights, which are as much evidence as so many `rows`.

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


def effective_rows(weights: np.ndarray) -> float:
    """How many rows of equal weight would give a mean as sure as these do (Kish, 1965)."""
    shares = weights / weights.sum()
    return float(1 / (shares @ shares))


def _training_rows(model: Fitted) -> float:
    return model.effective_rows or float(model.targets[0].leaves.rows.sum())


def mean_score(target: Target, values: np.ndarray, weights: np.ndarray) -> float | None:
    """The mean risk or amount of rows with these probabilities or amounts."""
    if not target.is_amount and target.event is None:
        return None
    return float(np.average(values[:, target.event or 0], weights=weights))


def training_mean(target: Target) -> float | None:
    """The training rows' mean risk or amount, if the counts that the model keeps determine it."""
    if target.exposure is not None or not target.has_leaves:
        return None
    return mean_score(target, target.leaf_values, target.population.weights.sum(1))


def score_drift(model: Fitted, target: Target, found: Predictions) -> Drift | None:
    """Of the risk or the amount in the training rows' bands, or else of the predicted class."""
    before = target.population.weights.sum(1)
    if not before.any() or not len(found.weights):
        return None
    if target.has_leaves and (target.is_amount or is_risk(target)):
        name = "rate" if target.exposure else "predicted amount" if target.is_amount else "risk"
        values = target.leaf_values[:, target.event or 0]
        places = band_of(values, before, target.is_amount)
        bands = [places == at for at in range(places.max() + 1)]
        texts = [band_text(values, band, target) for band in bands]
        starts = [values[band].min() for band in bands[1:]]
        new_places = np.searchsorted(starts, found.values[:, target.event or 0], side="right")
    else:
        name, texts = "predicted class", list(map(label_text, target.labels))
        places = np.array(target.leaf_labels if target.has_leaves else range(len(texts)))
        new_places = found.predicted
    before = np.bincount(places, before, len(texts))
    now = np.bincount(new_places, found.weights, len(texts))
    return compare(name, texts, before, now, (_training_rows(model), effective_rows(found.weights)))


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


class ColumnGroups:
    """The weight of new rows in each of a column's groups, added up a block of rows at a time."""

    def __init__(self, model: Fitted, index: int) -> None:
        self.model, self.column = model, model.columns[index]
        self.tests = model.counted_tests(index)
        self.bins = Bins(self.column, self.tests)
        self.by_bin = np.zeros(len(self.bins))
        self.strange: Counter[str] = Counter()  # by the words for values that training lacked

    def add(self, cells: Cells, weights: np.ndarray) -> None:
        places = self.bins.locate(cells).astype(np.intp)
        for text, rows in _strange(self.column, cells, self.model.effective_rows is None):
            self.strange[text] += weights[rows].sum()
            places[rows] = len(self.bins)
        self.by_bin += np.bincount(places, weights, len(self.bins))[: len(self.bins)]

    def drift(self, row_count: float) -> Drift:
        """`row_count` is the effective number of the rows that were added."""
        before, domain = (
            self.model.column_counts[self.column.index],
            Domain(self.column, self.tests),
        )
        now = dict.fromkeys(before, 0.0)
        keys = zip(*(self.bins.counts(test) > 0 for test in self.tests), strict=True)
        for key, weight in zip(keys, self.by_bin, strict=True):
            now[key] = now.get(key, 0.0) + weight
        conditions = {key: _condition(domain, self.tests, key) for key in now}
        order = sorted(now, key=lambda key: conditions[key].cells & -conditions[key].cells)
        texts = [*(conditions[key].wording() for key in order), *self.strange]
        a = np.array([*(before.get(key, 0.0) for key in order), *[0] * len(self.strange)])
        b = np.array([*(now[key] for key in order), *self.strange.values()])
        rows = _training_rows(self.model), row_count
        return compare(quoted(self.column.name), texts, a, b, rows)


def _condition(domain: Domain, tests: Sequence[Test], outcomes: Sequence[bool]) -> Condition:
    """The values that have these outcomes."""
    cells = domain.everything
    for test, outcome in zip(tests, outcomes, strict=True):
        cells &= domain.passing[test] if outcome else ~domain.passing[test]
    return Condition(domain, cells)


def _strange(
    column: Column, cells: Cells, may_lack_codes: bool
) -> Iterator[tuple[str, np.ndarray]]:
    """The rows of each kind that training cannot have had.

    A column's range leaves out its special codes. Model file 2 did not list those, so with
    `may_lack_codes` the commonest repeated values beyond each end are taken for them.
    """
    name, blanks = quoted(column.name), cells.blanks()
    if blanks is not None and not column.has_blanks:
        yield f"{name} is missing, as it never was in training", np.flatnonzero(blanks)
    if not column.is_ordered:
        is_new = [level is not None and column.is_unseen(level) for level in (*cells.levels, None)]
        yield (
            f"{name} is a category that training lacked",
            np.flatnonzero(np.array(is_new)[cells.data]),
        )
    elif column.low is not None and column.high is not None:
        for sign, end, side, is_outside in (
            ("<", column.low, "below", cells.data < column.low),
            (">", column.high, "above", cells.data > column.high),
        ):
            rows = np.flatnonzero(is_outside if blanks is None else is_outside & ~blanks)
            codes = list(column.special)
            if may_lack_codes:
                values, counts = np.unique(cells.data[rows], return_counts=True)
                codes += [values[at] for at in counts.argsort()[-UNLISTED_CODES:] if counts[at] > 1]
            rows = rows[~np.isin(cells.data[rows], codes)]
            yield f"{name} {sign} {column.text(end)}, {side} the training range", rows
