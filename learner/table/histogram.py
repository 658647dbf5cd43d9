"""Class weights along an ordered column, and the cuts that they suggest."""

import heapq
import math
from dataclasses import dataclass

import numpy as np

from learner.sample.kernel import entropy_bits, split_bits
from learner.table.training import Training

SORT_BY_CLASS_ROWS = 1000  # with this many rows a class, sorting each class beats one argsort


@dataclass(frozen=True, eq=False)
class Histogram:
    """Gap `k` lies between the neighbouring training values `lows[k]` and `highs[k]`."""

    lows: np.ndarray
    highs: np.ndarray
    below: np.ndarray  # (classes, gaps): the evidence at or below each gap
    known: np.ndarray  # (classes,): the evidence that is not blank
    blank: np.ndarray  # (classes,)


def class_weights(
    training: Training, codes: np.ndarray, code_count: int, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """(classes, codes): the whole weight of `rows`, which have these codes."""
    cells = training.labels[rows].astype(np.intp) * code_count + codes
    weights = None if training.weights is None else training.weights[rows]
    return np.bincount(cells, weights, training.class_count * code_count).reshape(-1, code_count)


def histogram(
    training: Training, values: np.ndarray, blanks: np.ndarray | None, max_gaps: int
) -> Histogram:
    """Every gap between distinct values, or about `max_gaps` of them at weighted quantiles."""
    rows = None if blanks is None else np.flatnonzero(~blanks)
    known = values if rows is None else values[rows]
    weights, class_count = training.weights, training.class_count
    if weights is None and len(known) > SORT_BY_CLASS_ROWS * class_count**2:
        ordered, order = np.sort(known), None
    else:
        order = known.argsort()
        ordered, order = known[order], order if rows is None else rows[order]
    is_end = np.ones(len(known), bool)
    is_end[:-1] = ordered[1:] != ordered[:-1]
    ends = np.flatnonzero(is_end)
    if len(ends) > max_gaps + 1:
        cumulative = ends + 1 if weights is None else weights[order].cumsum()[ends]
        ends = ends[np.append(quantiles(cumulative, max_gaps), -1)]
    tops = ordered[ends]
    if order is None:
        labels = training.labels if rows is None else training.labels[rows]
        parts = (known.compress(labels == label) for label in range(class_count))
        below = np.array([np.sort(part).searchsorted(tops, "right") for part in parts])
    else:
        sizes = ends.copy()
        sizes[1:] -= ends[:-1]
        sizes[0] += 1
        cells = np.arange(len(ends)).repeat(sizes)
        below = class_weights(training, cells, len(ends), order).cumsum(axis=1)
    blank = np.zeros(class_count)
    if blanks is not None:
        blank = class_weights(training, np.zeros(1, np.intp), 1, blanks)[:, 0] * training.unit
    below = below * float(training.unit)
    return Histogram(tops[:-1], ordered[ends[:-1] + 1], below[:, :-1], below[:, -1], blank)


def quantiles(cumulative: np.ndarray, count: int) -> np.ndarray:
    """About `count` of the gaps between cells with these running weights, evenly spread.

    A heavy cell counts for one share only, so a column of mostly zeros keeps cuts in its tail.

    >>> quantiles(np.arange(1, 13), 3).tolist()
    [2, 5, 8]
    """
    shares = np.arange(1, count + 1) / (count + 1)
    gaps = cumulative.searchsorted(shares * cumulative[-1])
    if (gaps[1:] == gaps[:-1]).any():
        masses = np.diff(cumulative, prepend=0).astype(float)
        for _ in range(4):
            masses = np.minimum(masses, masses.sum() / (count + 1))
        cumulative = masses.cumsum()
        gaps = cumulative.searchsorted(shares * cumulative[-1])
    return np.unique(gaps.clip(max=len(cumulative) - 2))


def entropy_cuts(found: Histogram, limit: float = math.inf, forced: int = 0) -> list[int]:
    """The gaps that Fayyad and Irani's (1993) recursive splitting picks, best first.

    The first `forced` of them need not pass its stopping rule.
    """
    edges = np.column_stack([np.zeros_like(found.known), found.below, found.known])
    chosen: list[int] = []
    waiting: list[tuple[float, int, int, int]] = []
    spans = [(0, edges.shape[1] - 1)]
    while len(chosen) < limit:
        for start, stop in spans:
            if stop - start > 1:
                inside = edges[:, start + 1 : stop + 1] - edges[:, start, None]
                gain, gap, pays = _best_cut(inside[:, :-1], inside[:, -1])
                if pays or len(chosen) < forced:
                    heapq.heappush(waiting, (-gain, start, start + 1 + gap, stop))
        if not waiting:
            break
        _, start, middle, stop = heapq.heappop(waiting)
        chosen.append(middle - 1)
        spans = [(start, middle), (middle, stop)]
    return chosen


def _best_cut(below: np.ndarray, totals: np.ndarray) -> tuple[float, int, bool]:
    """The bits that the best cut saves, its gap, and whether it pays for itself."""
    gap = int(split_bits(totals, below).argmin())
    parts = np.array([totals, below[:, gap], totals - below[:, gap]]).T
    bits, sizes = entropy_bits(parts).tolist(), parts.sum(axis=0).tolist()
    classes = (parts > 1e-9).sum(axis=0).tolist()
    whole, left, right = (
        k * b / max(n, 1e-9) for k, b, n in zip(classes, bits, sizes, strict=True)
    )
    price = math.log2(max(sizes[0] - 1, 1)) + math.log2(max(3 ** classes[0] - 2, 1))
    gain = bits[0] - bits[1] - bits[2]
    return gain, gap, gain > max(price - (whole - left - right), 1e-6)
