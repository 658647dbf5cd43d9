"""A table's columns as features, which are numbers without blanks, and the terms made of them.

A column gives one feature for its values, in which blanks and special codes stand as the median,
and a flag for its blanks and for each code. A factor is a step, a level or a ramp of one feature.
A term is a product of factors: the last is its own, and those before it are its context.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from learner.learn.cards.rows import Rows
from learner.objective.losses import Loss
from learner.settings import settings
from learner.table import Column, IsMissing, Test, Threshold
from learner.table.cells import Cells
from learner.table.weights import weighted_median

LARGEST = 1e150  # values are held within this, so that their squares are finite
FINEST_SPAN = 1e-10  # of a ramp, as a share of its values, so that floats tell its rungs apart
SKEW_ROWS = 500  # that are looked at to choose between the plain and the log scale
NO_KNOTS = np.zeros(0)


class Factor(NamedTuple):
    """1 where low < value <= high; or, for a ramp, rising from 0 at low to 1 at high."""

    feature: int
    low: float
    high: float = math.inf
    is_ramp: bool = False

    @property
    def is_step(self) -> bool:
        return self.high == math.inf or self.low == -math.inf

    @property
    def cut(self) -> float:
        """Where a step changes."""
        return self.low if self.high == math.inf else self.high

    def moved(self, cut: float) -> "Factor":
        """The same side of another cut."""
        return self._replace(low=cut) if self.high == math.inf else self._replace(high=cut)

    def opposite(self) -> "Factor":
        """The other side of a step."""
        if self.high == math.inf:
            return Factor(self.feature, -math.inf, self.low)
        return Factor(self.feature, self.high)


Term = tuple[Factor, ...]


@dataclass(frozen=True, eq=False)
class Feature:
    """Numbers, the ranks of ordered levels, the places of unordered ones, or a flag of 0 and 1."""

    column: Column
    kind: Literal["number", "rank", "level", "flag"]
    values: np.ndarray  # float64 (rows,)
    cuts: np.ndarray  # where a step may stand
    knots: np.ndarray = field(default_factory=lambda: NO_KNOTS)  # where a ramp may start or end
    is_log: bool = False  # whether its ramps are on the log scale
    lone_knots: frozenset[float] = frozenset()  # those with no value before the next knot
    places: np.ndarray | None = None  # among the levels: of the blank, each category and a new one
    test: Test | None = None  # that holds where a flag is 1

    def position(self, values: np.ndarray) -> np.ndarray:
        """Values on the ramps' scale, which runs from 0 at the first knot to 1 at the last."""
        low, high = self.knots[0], self.knots[-1]
        if self.is_log:
            return (np.log(values) - math.log(low)) / (math.log(high) - math.log(low))
        return (values - low) / (high - low)

    @cached_property
    def positions(self) -> np.ndarray:
        return self.position(self.values.clip(self.knots[0], self.knots[-1])).astype(np.float32)

    def of_factor(self, factor: Factor) -> np.ndarray:
        """A factor's value on each row."""
        if factor.is_ramp:
            low, high = self.position(np.array([factor.low, factor.high])).tolist()
            return (self.positions.clip(low, high) - low) / max(high - low, 1e-30)
        if factor.high == math.inf:
            return self.values > factor.low
        return (self.values > factor.low) & (self.values <= factor.high)

    def is_smooth_step(self, cut: float) -> bool:
        """Whether a step here is one that no ramp could take the place of."""
        is_inside = len(self.knots) and self.knots[0] <= cut < self.knots[-1]
        return self.kind != "number" or not is_inside or cut in self.lone_knots

    def listed_levels(self, factor: Factor) -> int:
        """How many unordered levels it takes to name a factor, from its shorter side."""
        if self.kind != "level":
            return 0
        inside = int(min(factor.high, len(self.cuts)) - max(factor.low, -1))
        return min(inside, len(self.cuts) + 1 - inside)

    def reordered(self, order: np.ndarray) -> "Feature":
        """The same levels in another order, so that a step can join like ones."""
        assert self.places is not None
        moves = np.argsort(order)
        values = moves.astype(float)[self.values.astype(np.intp)]
        return replace(self, values=values, places=moves[self.places])


class Features(list[Feature]):
    """The features of some rows. It remembers the factors that it has evaluated."""

    @cached_property
    def _factors(self) -> dict[Factor, np.ndarray]:
        return {}

    def of_factor(self, factor: Factor) -> np.ndarray:
        if factor not in self._factors:
            self._factors[factor] = self[factor.feature].of_factor(factor)
        return self._factors[factor]

    def design(self, terms: Sequence[Term]) -> np.ndarray:
        """float32 (1 + terms, rows): the intercept, and then each term's value on each row."""
        design = np.ones((1 + len(terms), len(self[0].values)), np.float32)
        for row, term in zip(design[1:], terms, strict=True):
            for factor in term:
                row *= self.of_factor(factor)
        return design

    def is_smooth(self, term: Term) -> bool:
        """Whether the smooth teacher can express a term."""
        own = term[-1]
        return len(term) == 1 and (own.is_ramp or self[own.feature].is_smooth_step(own.cut))

    def take(self, rows: np.ndarray | slice) -> "Features":
        if isinstance(rows, slice):
            return Features(self)
        return Features(replace(feature, values=feature.values[rows]) for feature in self)


def read_features(rows: Rows, loss: Loss, least_rows: int) -> tuple[Features, float]:
    """The features of a table, and the nats that it takes to say which columns were kept."""
    columns, nats = screen_columns(rows, loss)
    unordered = [column for column in columns if not (column.is_ordered or column.is_ranked)]
    codes = {column: rows.cells(column.index).data.astype(np.intp) + 1 for column in unordered}
    counts = rows.sure_counts(least_rows)
    sizes = {c: np.bincount(codes[c], counts, len(c.categories) + 2) for c in unordered}
    level_rows = _rows_of_a_level(sizes.values(), least_rows)
    features = Features()
    for column in columns:
        if column.is_ordered or column.is_ranked:
            features += _ordered_features(column, rows)
        else:
            features += _level_features(
                column, codes[column], sizes[column], level_rows, rows.evidence
            )
    return features, nats


def screen_columns(rows: Rows, loss: Loss) -> tuple[list[Column], float]:
    """All the columns, or of too many those whose own score test pays for naming them."""
    columns = [rows.training.columns[index] for index in rows.training.cells]
    limit = int(settings.teacher_size / len(loss.constant()) ** (1 / 3))
    if len(columns) <= limit:
        return columns, 0.0
    _, gradient, hessian = loss.adapted(loss.flat(), 1).gradient_hessian(loss.flat())
    scores = gradient / np.sqrt(hessian.sum(1, keepdims=True))
    gains = np.array([_gain(rows.cells(column.index), scores) for column in columns])
    order, counts = np.argsort(-gains, kind="stable")[:limit], np.arange(1, limit + 1)
    names = np.log((len(columns) + 1 - counts) / counts).cumsum()
    best = int(np.argmax(gains[order].cumsum() - names))
    return [columns[at] for at in np.sort(order[: best + 1])], float(names[best])


def _gain(cells: Cells, scores: np.ndarray) -> float:
    """The nats that a column's levels or quartiles save, less what chance would."""
    codes = cells.data
    if cells.family == "category":
        codes = codes.astype(np.intp) + 1
    elif codes.dtype.kind != "u" or codes.max() > 1:
        quartiles = np.sort(codes)[len(codes) // 4 :: len(codes) // 4 + 1]
        codes = (codes > quartiles[:, None]).sum(0)
    sizes = np.bincount(codes)
    sums = np.array([np.bincount(codes, score) for score in scores])
    statistic = (sums**2 / np.maximum(sizes, 1)).sum() * len(codes)
    return float(statistic) / 2 - (np.count_nonzero(sizes) - 1) * len(scores)


def _rows_of_a_level(sizes: Iterable[np.ndarray], least_rows: int) -> float:
    """The rows that a level needs to stand alone, which rise if there would be too many levels."""
    levels = np.sort(np.concatenate([[0], *(own for own in sizes if np.count_nonzero(own) > 2)]))
    return max(least_rows, levels[max(0, len(levels) - 1 - settings.teacher_levels)] + 1)


def _level_features(
    column: Column, codes: np.ndarray, sizes: np.ndarray, least_rows: float, evidence: np.ndarray
) -> Iterator[Feature]:
    """Each common level has a place of its own. The others share one, with new levels.

    `codes` are 0 for a blank, and `sizes` count the rows of each code and then 0 for a new one.
    """
    is_common = sizes >= least_rows
    if np.count_nonzero(sizes) == 2 and not is_common.all():
        is_common = sizes > 0
    common = int(is_common.sum())
    has_rest = bool(sizes[~is_common].any())
    rest = common if has_rest else int(np.bincount(codes, evidence, len(sizes))[is_common].argmax())
    places = np.where(is_common, is_common.cumsum() - 1, rest)
    if cut_count := common + has_rest - 1:
        cuts = np.arange(cut_count, dtype=float)
        yield Feature(column, "level", places.astype(float)[codes], cuts, places=places)


def _ordered_features(column: Column, rows: Rows) -> Iterator[Feature]:
    cells = rows.cells(column.index)
    values = cells.data.astype(float)
    np.clip(values, -LARGEST, LARGEST, out=values)
    flags: list[tuple[Test, np.ndarray | None]] = [(IsMissing(column), cells.blanks())]
    flags += [(Threshold.equal_to(column, c, False, True), cells.data == c) for c in column.special]
    present = [(test, holds) for test, holds in flags if holds is not None and holds.any()]
    if present:
        is_ordinary = ~np.any([holds for _, holds in present], axis=0)
        known, weights = values[is_ordinary], rows.evidence[is_ordinary]
        values[~is_ordinary] = weighted_median(known, weights) if len(known) else 0
    for test, holds in present:
        if not holds.all():
            yield Feature(column, "flag", holds.astype(float), np.zeros(1), test=test)
    ordered = np.sort(values)
    if ordered[0] < ordered[-1]:
        yield _number_feature(column, values, ordered)


def _number_feature(column: Column, values: np.ndarray, ordered: np.ndarray) -> Feature:
    """Cuts and knots lie at quantiles in which a repeated value counts as the root of its rows.

    A huge gap gets a cut, and no ramp crosses it.
    """
    kind: Literal["rank", "number"] = "rank" if column.is_ranked else "number"
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    distinct, counts = ordered[starts[:-1]], starts[1:] - starts[:-1]
    first, stop = _without_outliers(distinct)
    gap_cuts = [*distinct[max(first - 1, 0) : first], *distinct[stop - 1 : -1][:1]]
    ordered, distinct, counts = (
        ordered[starts[first] : starts[stop]],
        distinct[first:stop],
        counts[first:stop],
    )
    is_too_fine = distinct[-1] - distinct[0] < FINEST_SPAN * abs(distinct[0]) + 1 / LARGEST
    if len(distinct) == 2 or is_too_fine:
        return Feature(column, kind, values, distinct[len(distinct) // 2 - 1 :][:1])
    shares = np.sqrt(counts).cumsum()
    shares = (shares - shares[0]) / (shares[-1] - shares[0])
    step_count, cuts = settings.step_count, distinct[:-1]
    if len(cuts) > step_count:
        places = shares.searchsorted(np.arange(1, step_count + 1) / (step_count + 1)) - 1
        is_heaped = counts[0] * step_count > len(values)  # such as the zeros of an income
        cuts = distinct[sorted({*places.tolist(), *[0] * bool(is_heaped)})]
    cuts = np.sort([*cuts, *gap_cuts]) if gap_cuts else cuts
    places = shares.searchsorted([0, *settings.knot_quantiles, 1])
    is_log = column.kind in ("float", "integer") and _suits_logs(ordered, distinct)
    if is_log and distinct[0] == 0:
        places = np.maximum(places, 1)
    knots = sorted(set(places.tolist()))
    steep = frozenset(distinct[a] for a, b in pairwise(knots) if b == a + 1)
    return Feature(column, kind, values, cuts, distinct[knots], is_log, steep)


def _without_outliers(distinct: np.ndarray) -> tuple[int, int]:
    """The range of the values, less the few that lie further from the others than those spread."""
    ends = min(settings.gap_outliers, max(len(distinct) - 3, 0) // 2)
    lows, highs = distinct[: ends + 1].tolist(), distinct[: -ends - 2 : -1].tolist()
    first = max(
        (k for k in range(1, ends + 1) if lows[k] - lows[k - 1] > highs[0] - lows[k]), default=0
    )
    low = lows[first]
    last = max(
        (k for k in range(1, ends + 1) if highs[k - 1] - highs[k] > highs[k] - low), default=0
    )
    return first, len(distinct) - last


def _suits_logs(ordered: np.ndarray, distinct: np.ndarray) -> bool:
    """Whether the column has many values, none negative, and their logarithm is far less skewed."""
    if distinct[0] < 0 or 2 * len(distinct) <= settings.step_count:
        return False
    sample = ordered[:: max(1, len(ordered) // SKEW_ROWS)]
    both = np.array([sample / distinct[-1], np.log(np.maximum(sample, distinct[0] or distinct[1]))])
    both -= both.mean(1, keepdims=True)
    squares = both * both
    plain, logs = abs((squares * both).sum(1)) / (squares.sum(1) ** 1.5 + 1e-300)
    return bool(logs < settings.log_skew_share * plain)
