"""The candidate tests on each column, and the bits that name each.

A table may have a million candidates, of which ten get used, so a column's tests are held as
arrays. Each row has a *bin*, a small number that decides all of them. Blanks have the last bin.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from learner.sample.kernel import entropy_bits, split_bits
from learner.settings import settings
from learner.table.column import Column
from learner.table.decimals import short_cut
from learner.table.histogram import Histogram, entropy_cuts, histograms
from learner.table.tests import InSet, IsMissing, Test, Threshold
from learner.table.training import Training
from learner.table.weights import on_grid, quantiles

GRID_CELLS = 1 << 19  # gaps times classes times columns; past it, entropy cuts use a coarser grid
MAX_COUNTS = 1 << 20  # categories times classes; rarer categories than fit are never named
MAX_DISCRETE_VALUES = 4  # for "smog", a numeric column with no more values is discrete already
BINARY_GRID_GAPS = 1 << 14


@dataclass(frozen=True, eq=False)
class Cuts:
    """A threshold in each gap between `lows` and `highs`, then "is missing" if there are blanks."""

    column: Column
    lows: np.ndarray
    highs: np.ndarray
    blank_is_low: np.ndarray  # for each gap: whether blanks go with the low values

    def __len__(self) -> int:
        return len(self.lows) + self.column.has_blanks

    def outcomes(self, bins: np.ndarray) -> np.ndarray:
        count = len(self.lows)
        result = bins <= np.arange(len(self), dtype=bins.dtype)[:, None]
        if self.column.has_blanks:
            result[count] = bins > count
            result[:count][self.blank_is_low] |= result[count]
        if self.column.is_bit:  # its test is the bit itself
            np.logical_not(result[0], out=result[0])
        return result

    def test(self, number: int) -> Test:
        if number == len(self.lows):
            return IsMissing(self.column)
        if self.column.is_ranked:  # levels that training lacked go to the nearer side
            stop = (self.lows.item(number) + self.highs.item(number) + 1) // 2
            levels = self.column.categories[:stop]
            return InSet(self.column, levels, bool(self.blank_is_low[number]))
        cut = short_cut(self.column.kind, self.lows.item(number), self.highs.item(number))
        below = not self.column.is_bit
        return Threshold(self.column, (cut,), bool(self.blank_is_low[number]) == below, below)


@dataclass(frozen=True, eq=False)
class Sets:
    """Tests that hold for any set of bins. A bin is a category, or the range between two gaps."""

    column: Column
    members: np.ndarray  # bool (tests, bins)
    gaps: tuple[np.ndarray, np.ndarray] | None = None  # lows and highs, for an ordered column

    def __len__(self) -> int:
        return len(self.members)

    def outcomes(self, bins: np.ndarray) -> np.ndarray:
        if self.members.shape[1] > 8:
            return self.members.take(bins, axis=1)
        masks = np.packbits(self.members, axis=1, bitorder="little")  # shifts beat look-ups
        return (masks >> bins & 1).view(bool)

    def test(self, number: int) -> Test:
        known, blank = self.members[number, :-1], bool(self.members[number, -1])
        if not known.any():
            return IsMissing(self.column)
        if self.gaps is None:
            categories = self.column.categories
            return InSet(self.column, tuple(categories[k] for k in np.flatnonzero(known)), blank)
        flips = np.flatnonzero(known[1:] != known[:-1])
        lows, highs = (side[flips].tolist() for side in self.gaps)
        cuts = (short_cut(self.column.kind, *gap) for gap in zip(lows, highs, strict=True))
        return Threshold(self.column, tuple(cuts), blank, bool(known[0]))


@dataclass(frozen=True, eq=False)
class Codes:
    """A test for each of a column's special codes. Bin 0 holds all other values."""

    column: Column
    tests: list[Threshold]

    def __len__(self) -> int:
        return len(self.tests)

    def outcomes(self, bins: np.ndarray) -> np.ndarray:
        return bins == np.arange(1, len(self) + 1)[:, None]

    def test(self, number: int) -> Test:
        return self.tests[number]


Family = Cuts | Sets | Codes


@dataclass(frozen=True, eq=False)
class Offer:
    """What one column offers the search."""

    tests: Family
    bins: np.ndarray  # for each training row
    bits: np.ndarray  # to name each test, once the column is known


def category_bins(codes: np.ndarray, category_count: int) -> np.ndarray:
    """Codes with blanks moved from -1 to the last bin."""
    bins = codes.astype(np.min_scalar_type(category_count))
    if codes.min() < 0:
        bins[codes < 0] = category_count
    return bins


def offers(training: Training) -> Iterator[Offer | None]:
    """The default method's tests on each column that varies, in no particular order."""
    ordered = []
    for column in (training.columns[index] for index in training.cells):
        if column.special:
            ordered.append(column)
            yield _offer_codes(training, column)
        elif not (column.is_ordered or column.is_ranked):
            yield _offer_sets(training, column)
        elif column.kind == "integer" and column.high - 1 == column.low and not column.has_blanks:  # type: ignore[operator]
            yield _offer_pair(training, column)
        else:
            ordered.append(column)
    gaps = GRID_CELLS // (training.class_count * len(ordered) or 1)
    gaps = min(max(gaps, 2 * settings.all_gaps_up_to), settings.grid_gaps)
    for found in histograms(training, ordered, gaps):
        yield from _offer_cuts(found)


def _offer_pair(training: Training, column: Column) -> Offer:
    """The one threshold between two neighbouring whole numbers."""
    is_high = training.cells[column.index].data != column.low
    blank_is_low = np.array([2 * training.weigh(is_high) <= training.total])
    tests = Cuts(column, np.array([column.low]), np.array([column.high]), blank_is_low)
    return Offer(tests, is_high.view(np.uint8), np.zeros(1))


def _offer_codes(training: Training, column: Column) -> Offer | None:
    """A test for each declared special code that some rows have and some lack."""
    bins, tests = np.zeros(training.row_count, np.min_scalar_type(len(column.special))), []
    for code in column.special:
        holds = training.outcomes(test := Threshold.equal_to(column, code, False, True))
        if holds.any() and not holds.all():
            tests.append(test)
            bins[holds] = len(tests)
    if not tests:
        return None
    return Offer(Codes(column, tests), bins, np.full(len(tests), math.log2(len(tests))))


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
    shares = np.where(
        is_coarse, (1 - settings.fine_share) / coarse_counts, settings.fine_share / counts
    )
    shares = np.where(coarse_counts == counts, 1 / (counts + has_blanks[owners]), shares)
    all_bits = has_blanks[owners] - np.log2(shares)  # one bit says which way blanks go
    varies = (np.diff(found.starts) + has_blanks > 1).tolist()
    for column, is_varied, (part, lows, highs, bins) in zip(
        found.columns, varies, found.cut(gaps), strict=True
    ):
        bits = all_bits[part]
        if column.has_blanks:
            bits = np.append(bits, min(math.log2(len(bits) + 1), settings.missing_bits))
        if is_varied and len(bits):
            yield Offer(Cuts(column, lows, highs, blank_is_low[part]), bins, bits)


def _choose_gaps(found: Histogram) -> tuple[np.ndarray, np.ndarray]:
    """The gaps that get a threshold, and which of them are the coarse ones with short names."""
    sizes, earlier = np.diff(found.starts), found.before.sum(axis=0)
    gap_counts = (sizes - 1).repeat(sizes)
    is_coarse = gap_counts <= settings.coarse_quantiles
    is_chosen = gap_counts <= settings.all_gaps_up_to
    if not is_coarse.all():
        is_coarse[quantiles(earlier, found.starts, settings.coarse_quantiles)] = True
        is_coarse[entropy_cuts(found, settings.entropy_cuts, is_forced=True)] = True
        is_chosen[quantiles(earlier, found.starts, settings.quantiles)] = True
        is_chosen |= is_coarse
    is_chosen[found.starts[1:][sizes > 0] - 1] = False
    for column, start, stop in zip(found.columns, found.starts, found.starts[1:], strict=False):
        if column.special:  # codes at the ends have their own tests, and need no thresholds
            ordinary = start + np.flatnonzero(~found.are_codes(column, start, stop))
            first, last = ordinary[[0, -1]] if len(ordinary) else (stop, stop)
            is_chosen[start:first] = is_chosen[last:stop] = False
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
    if len(used) <= settings.all_subsets_up_to:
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
            rates = _mean_amounts(training, position[bins], len(used) + 1)[None, :-1]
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
        bits[1] -= math.log2(1 - settings.subset_share)
        bits[2:] += math.log2((count // 2 - 1) / settings.subset_share)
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
    classes = np.argsort(-totals, kind="stable")[
        : settings.subset_classes if len(totals) > 2 else 1
    ]
    prior = settings.rate_prior_rows * totals[classes, None] / totals.sum()
    return (counts[classes] + prior) / (counts.sum(axis=0) + settings.rate_prior_rows)


def _mean_amounts(training: Training, codes: np.ndarray, count: int) -> np.ndarray:
    """Each category's mean amount, or its rate under an exposure, pulled towards the table's."""
    assert training.amounts is not None
    weights = np.ones(training.row_count) if training.weights is None else training.weights
    # Sums of whole steps do not depend on the order of the rows.
    steps = training.amounts / 2 - training.amounts.min() / 2
    sums = np.bincount(codes, np.rint(steps / (steps.max() or 1) * 2**16) * weights, count)
    if training.exposure is not None:
        weights = on_grid(weights * training.exposure)
    sizes = np.bincount(codes, weights, count)
    prior = settings.rate_prior_rows * sizes.sum() / (training.total * training.unit)
    return (sums + prior * sums.sum() / sizes.sum()) / (sizes + prior)


def _best_subsets(
    counts: np.ndarray, totals: np.ndarray, rates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Single categories, and the best runs from either end of the categories sorted by rate."""
    count = counts.shape[1]
    half, size_bits = count // 2, _subset_bits(count)
    singles = np.arange(count)
    if count > settings.singles:
        singles = np.sort(np.argsort(split_bits(totals, counts), kind="stable")[: settings.singles])
    orders = np.argsort(rates, axis=1, kind="stable")
    orders = np.concatenate([orders[:, :half], orders[:, ::-1][:, :half]])
    passing = counts[:, orders].cumsum(axis=2)[:, :, 1:].reshape(len(totals), -1)
    lengths = split_bits(totals, passing) + np.tile(size_bits[2:], len(orders))
    subsets: dict[bytes, np.ndarray] = {}
    for best in np.argsort(lengths, kind="stable")[: 4 * settings.subsets].tolist():
        subset = np.zeros(count, bool)
        subset[orders[best // (half - 1), : best % (half - 1) + 2]] = True
        subsets.setdefault((subset ^ subset[-1]).tobytes(), subset)
        if len(subsets) == settings.subsets:
            break
    for subset in _class_subsets(counts, totals, size_bits):
        if subset.sum() > 1 or not subset[singles].any():
            subsets.setdefault((subset ^ subset[-1]).tobytes(), subset)
    members = np.vstack([singles[:, None] == np.arange(count), *subsets.values()])
    sizes = np.minimum(members.sum(axis=1), count - members.sum(axis=1))
    return members, size_bits[sizes] * np.where(sizes > 1, settings.chosen_markup, 1)


def _class_subsets(counts: np.ndarray, totals: np.ndarray, size_bits: np.ndarray) -> np.ndarray:
    """For each class, the categories in which it is the majority, if naming them saves bits.

    These are the tests of a lookup table, however many classes and categories it has.
    """
    members = 2 * counts > counts.sum(axis=0)
    sizes = np.minimum(members.sum(axis=1), members.shape[1] - members.sum(axis=1))
    members, sizes = members[sizes > 0], sizes[sizes > 0]
    saved = entropy_bits(totals) - split_bits(totals, counts @ members.T)
    return members[saved > settings.chosen_markup * size_bits[sizes]]


def binary_offers(training: Training) -> Iterator[Offer | None]:
    """The tests of `method="smog"`: each bit of the number of a column's value.

    Continuous columns are first cut into ranges by the method of Fayyad and Irani (1993). A blank
    is one more value. See sections 2 and 5.1.1 of Oliveira and Sangiovanni-Vincentelli (1996).
    """
    columns = [training.columns[index] for index in training.cells]
    for column in columns:
        if not column.is_ordered:
            count = len(column.categories)
            yield _code_bits(column, count, category_bins(training.cells[column.index].data, count))
    for found in histograms(training, [c for c in columns if c.is_ordered], BINARY_GRID_GAPS):
        sizes = np.diff(found.starts)
        is_chosen = (sizes <= MAX_DISCRETE_VALUES).repeat(sizes)
        is_chosen[found.starts[1:][sizes > 0] - 1] = False
        is_chosen[entropy_cuts(found)] = True
        cuts = found.cut(is_chosen.nonzero()[0])
        for column, (_, lows, highs, bins) in zip(found.columns, cuts, strict=True):
            yield _code_bits(column, len(lows) + 1, bins, (lows, highs))


def _code_bits(
    column: Column,
    value_count: int,
    bins: np.ndarray,
    gaps: tuple[np.ndarray, np.ndarray] | None = None,
) -> Offer | None:
    if bins.min() == bins.max():
        return None
    bit_count = (value_count + column.has_blanks - 1).bit_length()
    members = np.arange(value_count + 1) >> np.arange(bit_count)[::-1, None] & 1 == 1
    members[:, -1] &= column.has_blanks
    return Offer(Sets(column, members, gaps), bins, np.zeros(bit_count))
