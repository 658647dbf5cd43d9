"""The readable tests that the default method chooses from, and the bits that name each."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np

from learner.sample.kernel import entropy_bits, split_bits
from learner.table.column import Column
from learner.table.families import Cuts, Offer, Sets, category_bins
from learner.table.histogram import Histogram, entropy_cuts, histograms
from learner.table.quantiles import quantiles
from learner.table.training import Training

ALL_GAPS_UP_TO = 32  # a column with no more gaps between its values has a threshold in each
QUANTILES = 26  # thresholds at weighted quantiles; the 27ths include the coarse 9ths
COARSE_QUANTILES = 8  # these and the entropy cuts have short names: few rows cannot justify more
FINE_SHARE = 0.1  # of the code space, for the other thresholds
ENTROPY_CUTS = 6  # at most this many more thresholds, where they tell most about the class
GRID_GAPS = 1024  # the resolution at which those are looked for
GRID_CELLS = 1 << 19  # which is coarser where gaps times classes times columns would pass this
MISSING_BITS = 2.0  # "is missing" is cheaper than any threshold that would only imitate it
BLANK_SIDE_BITS = 1.0  # to say which way a threshold sends blanks

ALL_SUBSETS_UP_TO = 5  # categories, counting the blank as one
MAX_SINGLES = 64  # tests for a single category
MAX_SUBSETS = 16  # subsets chosen by class rate, in a column with too many for all
SUBSET_CLASSES = 8  # the heaviest classes, by whose rates the categories are sorted
SUBSET_SHARE = 0.25  # of the code space, for subsets as against single categories
CHOSEN_MARKUP = 1.5  # those subsets fit noise so well that a graph weight below 1 would buy them
RATE_PRIOR_ROWS = 2.0  # pulls the rate of a rare category towards that of the table
MAX_COUNTS = 1 << 19  # categories times classes; rarer categories than fit are never named


def offers(training: Training) -> Iterator[Offer | None]:
    """The default method's tests on each column that varies, in no particular order."""
    ordered = []
    for column in (training.columns[index] for index in training.cells):
        if not (column.is_ordered or column.is_ranked):
            yield _offer_sets(training, column)
        elif column.kind == "integer" and column.high - 1 == column.low and not column.has_blanks:  # type: ignore[operator]
            yield _offer_pair(training, column)
        else:
            ordered.append(column)
    gaps = GRID_CELLS // (training.class_count * len(ordered) or 1)
    for found in histograms(training, ordered, min(max(gaps, 2 * ALL_GAPS_UP_TO), GRID_GAPS)):
        yield from _offer_cuts(found)


def _offer_pair(training: Training, column: Column) -> Offer:
    """The one threshold between two neighbouring whole numbers."""
    is_high = training.cells[column.index].data != column.low
    blank_is_low = np.array([2 * training.weigh(is_high) <= training.total])
    tests = Cuts(column, np.array([column.low]), np.array([column.high]), blank_is_low)
    return Offer(tests, is_high.view(np.uint8), np.zeros(1))


def _offer_cuts(found: Histogram) -> Iterator[Offer]:
    gaps, is_coarse = _choose_gaps(found)
    owners, training = found.owners(gaps), found.training
    has_blanks = np.array([column.has_blanks for column in found.columns])
    below = found.evidence(found.starts[owners], gaps + 1)
    above = found.evidence(gaps + 1, found.starts[owners + 1])
    blank_is_low = below.sum(axis=0) >= above.sum(axis=0)
    if has_blanks.any():
        totals = np.bincount(training.labels, training.weights, training.class_count)
        blank = (totals[:, None] - np.diff(found.before[:, found.starts]))[
            :, owners
        ] * training.unit
        low, high = entropy_bits(below), entropy_bits(above)
        is_better = entropy_bits(below + blank) + high <= low + entropy_bits(above + blank)
        blank_is_low = np.where(has_blanks[owners], is_better, blank_is_low)
    counts, coarse_counts = np.bincount(owners)[owners], np.bincount(owners, is_coarse)[owners]
    shares = np.where(is_coarse, (1 - FINE_SHARE) / coarse_counts, FINE_SHARE / counts)
    shares = np.where(coarse_counts == counts, 1 / (counts + has_blanks[owners]), shares)
    all_bits = BLANK_SIDE_BITS * has_blanks[owners] - np.log2(shares)
    varies = (np.diff(found.starts) + has_blanks > 1).tolist()
    for column, is_varied, (part, lows, highs, bins) in zip(
        found.columns, varies, found.cut(gaps), strict=True
    ):
        bits = all_bits[part]
        if column.has_blanks:
            bits = np.append(bits, min(math.log2(len(bits) + 1), MISSING_BITS))
        if is_varied:
            yield Offer(Cuts(column, lows, highs, blank_is_low[part]), bins, bits)


def _choose_gaps(found: Histogram) -> tuple[np.ndarray, np.ndarray]:
    """The gaps that get a threshold, and which of them are the coarse ones with short names."""
    sizes, earlier = np.diff(found.starts), found.before.sum(axis=0)
    gap_counts = (sizes - 1).repeat(sizes)
    is_coarse, is_chosen = gap_counts <= COARSE_QUANTILES, gap_counts <= ALL_GAPS_UP_TO
    if not is_coarse.all():
        is_coarse[quantiles(earlier, found.starts, COARSE_QUANTILES)] = True
        is_coarse[entropy_cuts(found, ENTROPY_CUTS, is_forced=True)] = True
        is_chosen[quantiles(earlier, found.starts, QUANTILES)] = True
        is_chosen |= is_coarse
    is_chosen[found.starts[1:][sizes > 0] - 1] = False
    return is_chosen.nonzero()[0], is_coarse[is_chosen]


def _offer_sets(training: Training, column: Column) -> Offer | None:
    bin_count = len(column.categories) + 1
    bins = category_bins(training.cells[column.index].data, bin_count - 1)
    if bin_count == 3 and not column.has_blanks:
        second = training.weigh(bins)
        weights = np.array([training.total - second, second, 0])
    else:
        weights = np.bincount(bins, training.weights, bin_count)
    used = weights.nonzero()[0]
    if len(used) < 2:
        return None
    if len(used) == 2:
        return Offer(Sets(column, _one_of_two(column, weights, used)), bins, np.zeros(1))
    if len(used) <= ALL_SUBSETS_UP_TO:
        chosen, bits = _all_subsets(len(used))
    else:
        heaviest = np.argsort(-weights[used], kind="stable")[: MAX_COUNTS // training.class_count]
        used = used[np.sort(heaviest)]
        position = np.full(bin_count, len(used))
        position[used] = np.arange(len(used))
        places = training.labels.astype(np.intp) * (len(used) + 1) + position[bins]
        whole = np.bincount(places, training.weights, training.class_count * (len(used) + 1))
        counts = whole.reshape(training.class_count, -1) * float(training.unit)
        if training.amounts is None:
            rates = _class_rates(counts[:, :-1], counts.sum(axis=1))
        else:
            rates = _mean_amounts(training, position[bins], counts.sum(axis=0))[None, :-1]
        chosen, bits = _best_subsets(counts[:, :-1], counts.sum(axis=1), rates)
    members = np.zeros((len(chosen), bin_count), bool)
    members[:, used] = chosen
    return Offer(Sets(column, members), bins, bits)


def _one_of_two(column: Column, weights: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The one test of a two-valued column. It names the rarer, so new values join the other."""
    members = np.zeros((1, len(weights)), bool)
    first, second = used
    if column.has_blanks:
        members[0, -1] = True
    elif column.kind == "boolean":
        members[0] = False, True, weights[second] > weights[first]
    else:
        members[0, first if weights[first] < weights[second] else second] = True
    return members


def _subset_bits(count: int) -> np.ndarray:
    """The bits to name a subset of each size from 0 to half of `count` categories."""
    sizes = np.arange(1, count // 2 + 1)
    bits = np.append(0, np.log2((count + 1 - sizes) / sizes).cumsum())
    if count >= 4:
        bits[1] -= math.log2(1 - SUBSET_SHARE)
        bits[2:] += math.log2((count // 2 - 1) / SUBSET_SHARE)
        bits[-1] -= count % 2 == 0  # a half and its complement are the same test
    return bits


@cache
def _all_subsets(count: int) -> tuple[np.ndarray, np.ndarray]:
    subsets = [
        subset
        for size in range(1, count // 2 + 1)
        for subset in combinations(range(count), size)
        if 2 * size < count or count - 1 not in subset
    ]
    members = np.array([[k in subset for k in range(count)] for subset in subsets])
    return members, _subset_bits(count)[members.sum(axis=1)]


def _class_rates(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    classes = np.argsort(-totals, kind="stable")[: SUBSET_CLASSES if len(totals) > 2 else 1]
    prior = RATE_PRIOR_ROWS * totals[classes, None] / totals.sum()
    return (counts[classes] + prior) / (counts.sum(axis=0) + RATE_PRIOR_ROWS)


def _mean_amounts(training: Training, codes: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """Each category's mean amount, on a scale of whole steps whose sums no row order changes.

    Amounts are first held within the inner bands' width beyond them, so that no wild one decides.
    """
    assert training.amounts is not None
    low, high = training.class_array[[0, -2 if training.class_count > 2 else -1]] / 4
    steps = np.rint(((training.amounts / 4 - low) / (high - low or 1)).clip(-1, 2) * 4096)
    weighted = steps if training.weights is None else steps * training.weights
    sums = np.bincount(codes, weighted, len(evidence)) * training.unit
    return (sums + RATE_PRIOR_ROWS * sums.sum() / evidence.sum()) / (evidence + RATE_PRIOR_ROWS)


def _best_subsets(
    counts: np.ndarray, totals: np.ndarray, rates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Single categories, and the best runs from either end of the categories sorted by rate."""
    count = counts.shape[1]
    half, size_bits = count // 2, _subset_bits(count)
    singles = np.arange(count)
    if count > MAX_SINGLES:
        singles = np.sort(np.argsort(split_bits(totals, counts), kind="stable")[:MAX_SINGLES])
    orders = np.argsort(rates, axis=1, kind="stable")
    orders = np.concatenate([orders[:, :half], orders[:, ::-1][:, :half]])
    passing = counts[:, orders].cumsum(axis=2)[:, :, 1:].reshape(len(totals), -1)
    lengths = split_bits(totals, passing) + np.tile(size_bits[2:], len(orders))
    subsets: dict[bytes, np.ndarray] = {}
    for best in np.argsort(lengths, kind="stable")[: 4 * MAX_SUBSETS].tolist():
        subset = np.zeros(count, bool)
        subset[orders[best // (half - 1), : best % (half - 1) + 2]] = True
        subsets.setdefault((subset ^ subset[-1]).tobytes(), subset)
        if len(subsets) == MAX_SUBSETS:
            break
    members = np.vstack([singles[:, None] == np.arange(count), *subsets.values()])
    sizes = members.sum(axis=1)
    return members, size_bits[sizes] * np.where(sizes > 1, CHOSEN_MARKUP, 1)
