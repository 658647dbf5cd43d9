"""Class weights along an ordered column, and the cuts that they suggest."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from learner.sample.kernel import entropy_bits

if TYPE_CHECKING:
    from learner.table.training import Training

SORT_BY_CLASS_ROWS = 2000  # with this many rows a class, sorting each class beats one argsort


@dataclass(frozen=True, eq=False)
class Histogram:
    """Gap `k` lies between the neighbouring training values `lows[k]` and `highs[k]`."""

    lows: np.ndarray
    highs: np.ndarray
    below: np.ndarray  # (classes, gaps): the evidence at or below each gap
    known: np.ndarray  # (classes,): the evidence that is not blank
    blank: np.ndarray  # (classes,)


def class_weights(
    training: "Training", codes: np.ndarray, code_count: int, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """(classes, codes): the whole weight of `rows`, which have these codes."""
    cells = training.labels[rows].astype(np.intp) * code_count + codes
    weights = None if training.weights is None else training.weights[rows]
    return np.bincount(cells, weights, training.class_count * code_count).reshape(-1, code_count)


def histogram(
    training: "Training", values: np.ndarray, blanks: np.ndarray | None, max_gaps: int
) -> Histogram:
    """Every gap between distinct values, or about `max_gaps` of them at weighted quantiles."""
    is_large = training.row_count > SORT_BY_CLASS_ROWS * training.class_count
    count = _count_by_class if is_large and training.weights is None else _count_in_order
    ordered, ends, below = count(training, values, blanks, max_gaps)
    blank = np.zeros(training.class_count)
    if blanks is not None:
        blank = class_weights(training, np.zeros(1, np.intp), 1, blanks)[:, 0] * training.unit
    below, gaps = below * float(training.unit), ends[:-1]
    return Histogram(ordered[gaps], ordered[gaps + 1], below[:, :-1], below[:, -1], blank)


def _count_in_order(
    training: "Training", values: np.ndarray, blanks: np.ndarray | None, max_gaps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sorted values, where each cell ends among them, and each class's weight up to there."""
    if blanks is None:
        order = values.argsort()
    else:
        rows = np.flatnonzero(~blanks)
        order = rows[values[rows].argsort()]
    ordered = values[order]
    ends = _cell_ends(
        ordered, None if training.weights is None else training.weights[order], max_gaps
    )
    is_start = np.zeros(len(order), np.intp)
    is_start[ends[:-1] + 1] = 1
    counts = class_weights(training, is_start.cumsum(), len(ends), order)
    return ordered, ends, counts.cumsum(axis=1)


def _count_by_class(
    training: "Training", values: np.ndarray, blanks: np.ndarray | None, max_gaps: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same as `_count_in_order` for rows of weight 1, without its slow argsort."""
    groups = [rows if blanks is None else rows[~blanks[rows]] for rows in training.class_rows]
    ordered = np.empty(sum(map(len, groups)), values.dtype)
    parts = np.split(ordered, np.cumsum([len(rows) for rows in groups[:-1]], dtype=np.intp))
    for rows, part in zip(groups, parts, strict=True):
        values.take(rows, out=part, mode="clip").sort()
    ordered = np.sort(ordered, kind="stable" if len(parts) <= 2 else None)  # stable merges runs
    ends = _cell_ends(ordered, None, max_gaps)
    return ordered, ends, np.array([part.searchsorted(ordered[ends], "right") for part in parts])


def _cell_ends(ordered: np.ndarray, weights: np.ndarray | None, max_gaps: int) -> np.ndarray:
    """The last position of each distinct value, thinned to about `max_gaps` + 1."""
    is_end = np.empty(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_end[:-1])
    is_end[-1] = True
    ends = is_end.nonzero()[0]
    if len(ends) <= max_gaps + 1:
        return ends
    cumulative = ends + 1 if weights is None else weights.cumsum()[ends]
    return ends[np.append(quantiles(cumulative, max_gaps), -1)]


def quantiles(cumulative: np.ndarray, count: int) -> np.ndarray:
    """About `count` of the gaps between cells with these running weights, evenly spread.

    A heavy cell counts for one share only, so a column of mostly zeros keeps cuts in its tail.

    >>> quantiles(np.arange(1, 13), 3).tolist()
    [2, 5, 8]
    """
    shares = np.arange(1, count + 1) / (count + 1)
    targets = shares * cumulative[-1]
    if cumulative.dtype.kind == "i":  # or numpy would convert all of it to floats
        targets = np.ceil(targets).astype(cumulative.dtype)
    gaps = cumulative.searchsorted(targets)
    if (gaps[1:] == gaps[:-1]).any():
        masses = np.diff(cumulative, prepend=0).astype(float)
        for _ in range(4):
            masses = np.minimum(masses, masses.sum() / (count + 1))
        cumulative = masses.cumsum()
        gaps = cumulative.searchsorted(shares * cumulative[-1])
    gaps = np.minimum(gaps, len(cumulative) - 2)
    return np.concatenate([gaps[:1], gaps[1:][gaps[1:] != gaps[:-1]]])


def entropy_cuts(found: Histogram, limit: float = math.inf, forced: int = 0) -> list[int]:
    """The gaps that Fayyad and Irani's (1993) recursive splitting picks, best first.

    The first `forced` of them need not pass its stopping rule, but are then not split further.
    """
    edges = np.zeros((len(found.known), len(found.lows) + 2))
    edges[:, 1:-1], edges[:, -1] = found.below, found.known
    chosen: list[int] = []
    waiting: list[tuple[float, int, int, int]] = []
    spans = [(0, edges.shape[1] - 1)]
    while len(chosen) < limit:
        for start, stop in (span for span in spans if span[1] - span[0] > 1):
            sides = np.empty((len(edges), 2, stop - start))
            np.subtract(edges[:, start:stop], edges[:, start, None], out=sides[:, 0])
            np.subtract(edges[:, stop, None], edges[:, start:stop], out=sides[:, 1])
            bits = entropy_bits(sides)
            at = 1 + int((bits[0, 1:] + bits[1, 1:]).argmin())
            counts = sides[:, 1, 0].tolist(), sides[:, 0, at].tolist(), sides[:, 1, at].tolist()
            parts = bits.item(1, 0), bits.item(0, at), bits.item(1, at)
            gain = parts[0] - parts[1] - parts[2]
            if gain > _cut_price(counts, parts):
                heapq.heappush(waiting, (-gain, start, start + at, stop))
            elif len(chosen) < forced:
                chosen.append(start + at - 1)
        if not waiting:
            break
        _, start, middle, stop = heapq.heappop(waiting)
        chosen.append(middle - 1)
        spans = [(start, middle), (middle, stop)]
    return chosen


def _cut_price(counts: Sequence[list[float]], bits: Sequence[float]) -> float:
    """The bits that a cut must save, given the counts and bits of a span and of its two sides."""
    classes, sizes = [len(part) - part.count(0) for part in counts], [sum(part) for part in counts]
    whole, low, high = (k * b / max(n, 1e-9) for k, b, n in zip(classes, bits, sizes, strict=True))
    choices = math.log2(max(sizes[0] - 1, 1)) + math.log2(max(3 ** classes[0] - 2, 1))
    return max(choices - (whole - low - high), 1e-6)
