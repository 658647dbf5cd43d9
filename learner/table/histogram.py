"""Class weights along ordered columns, and the cuts that they suggest, many columns at a time.

A *step* is one distinct value of a column, or a run of them. The steps of all columns stand in one
array, column after column, so that each operation is one call for them all. A *gap* is the place
after a step that is not its column's last, and has that step's number.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from learner.sample.kernel import entropy_bits
from learner.table.column import Column
from learner.table.tests import EXACT_FLOATS
from learner.table.training import Training
from learner.table.weights import quantiles

GROUP_CELLS = 1 << 16  # rows, or steps times classes, over all the columns that are taken at once


@dataclass(frozen=True, eq=False)
class Histogram:
    training: Training
    columns: Sequence[Column]
    starts: np.ndarray  # (columns + 1,): each column's first step, then the number of steps
    order: np.ndarray  # column * rows + row, for the cells that are not blank, by column and value
    bounds: np.ndarray  # (steps + 1,): where each step starts in `order`
    before: np.ndarray  # int64 (classes, steps + 1): the whole weight of all earlier steps

    def owners(self, gaps: np.ndarray) -> np.ndarray:
        """The column of each gap."""
        return self.starts.searchsorted(gaps, "right") - 1

    def evidence(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """(classes, spans): the evidence in each span of steps."""
        return (self.before.take(stops, 1) - self.before.take(starts, 1)) * float(
            self.training.unit
        )

    def are_codes(self, column: Column, start: int, stop: int) -> np.ndarray:
        """Which of a column's steps, from `start` to `stop`, hold nothing but special codes."""
        ends = self.order[
            np.stack([self.bounds[start:stop], self.bounds[start + 1 : stop + 1] - 1])
        ]
        values = self.training.cells[column.index].data[ends % self.training.row_count]
        return np.logical_and(*np.isin(values, column.special))

    def cut(self, gaps: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray, np.ndarray]]:
        """For each column, its part of `gaps`, the values on either side of them, and its bins."""
        row_count, firsts = self.training.row_count, gaps.searchsorted(self.starts)
        counts = np.diff(firsts)
        kind = np.min_scalar_type(counts.max() + 1)
        by_step = gaps.searchsorted(np.arange(self.starts[-1])) - firsts[:-1].repeat(
            np.diff(self.starts)
        )
        bins = (counts + 1).astype(kind).repeat(row_count)
        bins[self.order] = by_step.astype(kind).repeat(np.diff(self.bounds))
        lower, upper = (self.order[self.bounds[gaps + 1] - side] % row_count for side in (1, 0))
        ends = firsts.tolist()
        for at, (column, own) in enumerate(
            zip(self.columns, bins.reshape(-1, row_count), strict=True)
        ):
            part, values = slice(ends[at], ends[at + 1]), self.training.cells[column.index].data
            yield part, values[lower[part]], values[upper[part]], own


def histograms(training: Training, columns: Sequence[Column], max_gaps: int) -> Iterator[Histogram]:
    """Every gap between distinct values, or about `max_gaps` a column, at class quantiles."""
    rows = training.row_count
    width = max(1, GROUP_CELLS // max(rows, min(rows, max_gaps) * training.class_count))
    balanced = _balanced_weights(training)
    for first in range(0, len(columns), width):
        yield _histogram(training, columns[first : first + width], max_gaps, balanced)


def _histogram(
    training: Training, columns: Sequence[Column], max_gaps: int, balanced: np.ndarray
) -> Histogram:
    values = np.empty((len(columns), training.row_count))
    for own, column in zip(values, columns, strict=True):
        _fill(own, training, column)
    rows = values.argsort(axis=1)
    order = (rows + np.arange(0, values.size, training.row_count)[:, None]).ravel()
    rows, ordered = rows.ravel(), values.take(order)
    is_first = np.empty(len(order), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    is_first[:: training.row_count] = True
    if any(column.has_blanks for column in columns):
        is_known = ordered < np.inf
        rows, order, is_first = rows[is_known], order[is_known], is_first[is_known]
    bounds = np.append(is_first.nonzero()[0], len(order))
    starts = (order[bounds[:-1]] // training.row_count).searchsorted(np.arange(len(columns) + 1))
    weights = None if training.weights is None else training.weights[rows]
    if (is_fine := np.diff(starts) > max_gaps + 1).any():
        earlier = np.append(0, balanced[rows].cumsum())[bounds]
        is_kept = np.append(~is_fine.repeat(np.diff(starts)), True)
        gaps = quantiles(earlier, starts, max_gaps)
        is_kept[gaps + 1] = is_kept[starts] = True
        is_heavy = np.diff(earlier)[gaps] >= earlier[-1] / (2 * max_gaps * len(columns))
        is_kept[gaps[is_heavy]] = True  # such a step may be where a rare class begins
        kept = is_kept.nonzero()[0]
        bounds, starts = bounds[kept], kept.searchsorted(starts)
    places = np.arange(1, len(bounds)).repeat(np.diff(bounds))
    places += training.labels[rows] * np.intp(len(bounds))
    counts = np.bincount(places, weights, training.class_count * len(bounds))
    before = counts.reshape(-1, len(bounds)).cumsum(axis=1, dtype=np.int64)
    return Histogram(training, columns, starts, order, bounds, before)


def _balanced_weights(training: Training) -> np.ndarray:
    """Whole weights that give all classes about the same total, so that no rare one is passed."""
    totals = np.bincount(training.labels, training.weights).clip(min=1)
    factors = np.rint(totals.max() / totals).astype(np.int64)[training.labels]
    return factors if training.weights is None else factors * training.weights


def _fill(floats: np.ndarray, training: Training, column: Column) -> None:
    """Write finite floats in the order of a column's values, and infinity for its blanks."""
    cells = training.cells[column.index]
    is_exact = max(-(column.low or 0), column.high or 0) < EXACT_FLOATS
    floats[:] = cells.data if is_exact else cells.ranks()[1]
    if column.has_blanks and (blanks := cells.blanks()) is not None:
        floats[blanks] = np.inf


def entropy_cuts(found: Histogram, limit: float = math.inf, is_forced: bool = False) -> np.ndarray:
    """The gaps that Fayyad and Irani's (1993) recursive splitting picks, ascending.

    A column keeps its best `limit`. If `is_forced`, its first need not pass the stopping rule, but
    is then not split further.
    """
    starts, stops = found.starts[:-1], found.starts[1:]
    merits = np.full(len(starts), np.inf)  # the least gain on the way to a span
    chosen, ranks = [np.zeros(0, np.intp)], [np.zeros(0)]
    while len(chosen) <= limit and (is_open := stops - starts > 1).any():
        starts, stops, merits = starts[is_open], stops[is_open], merits[is_open]
        middles = _best_splits(found, starts, stops)
        spans = (starts, stops), (starts, middles), (middles, stops)
        counts = np.stack([found.evidence(*span) for span in spans], axis=1)
        bits = entropy_bits(counts)
        gains = bits[0] - bits[1] - bits[2]
        pays, merits = gains > _cut_prices(counts, bits), np.minimum(merits, gains)
        is_chosen = pays | (is_forced and len(chosen) == 1)
        chosen.append(middles[is_chosen] - 1)
        ranks.append(-merits[is_chosen])
        starts = np.append(starts[pays], middles[pays])
        stops = np.append(middles[pays], stops[pays])
        merits = np.tile(merits[pays], 2)
    gaps = np.concatenate(chosen)
    gaps = gaps[np.lexsort((np.concatenate(ranks), found.owners(gaps)))]
    owners = found.owners(gaps)
    return np.sort(gaps[np.arange(len(gaps)) - owners.searchsorted(owners) < limit])


def _best_splits(found: Histogram, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """For each span, the first step of the upper part that leaves least entropy."""
    sizes = stops - starts - 1
    firsts = sizes.cumsum() - sizes
    middles = np.arange(sizes.sum()) + (starts + 1 - firsts).repeat(sizes)
    below = found.evidence(starts.repeat(sizes), middles)
    bits = entropy_bits(below) + entropy_bits(found.evidence(middles, stops.repeat(sizes)))
    best = np.flatnonzero(bits == np.minimum.reduceat(bits, firsts).repeat(sizes))
    return middles[best[best.searchsorted(firsts)]]


def _cut_prices(counts: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """The bits that each cut must save, given the counts and bits of a span and its two sides."""
    classes, sizes = np.count_nonzero(counts, axis=0), counts.sum(axis=0)
    whole, low, high = classes * bits / np.maximum(sizes, 1e-9)
    parts = classes[0] * math.log2(3) + np.log2(1 - 2 * 3.0 ** -classes[0])  # log2(3**k - 2)
    return np.maximum(np.log2(np.maximum(sizes[0] - 1, 1)) + parts - (whole - low - high), 1e-6)
