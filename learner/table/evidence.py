"""How many independent rows each training row counts as.

Weights, copies and rows of one person shift the estimates, but add less evidence than as many new
rows would. Each class is therefore scaled to its own effective sample size (Kish, 1965), so that
heavy weights on one class never erase another. Rows of a declared group are then discounted by
the group's design effect (Moulton, 1986).

Whole weights are looked at only as the total of each distinct row, so a weight of 3 equals three
copies. A *cell* is a set of rows that agree in every input column.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from learner.sample.packing import column_factors, merged, mix
from learner.settings import settings
from learner.table.cells import Cells, read_cells
from learner.table.weights import (
    MAX_TOTAL,
    are_counts,
    on_grid,
    quantile_bins,
    scale_weights,
    whole_weights,
)


class Evidence(NamedTuple):
    """Row k counts as `weights[k] * unit` independent rows."""

    weights: np.ndarray | None  # int64, or None if all are 1
    unit: float
    has_copies: bool  # whether rows that agree are copies, and not independent draws
    has_repeats: bool  # whether any two rows agree in their inputs and their target

    def total(self, row_count: int) -> float:
        return self.unit * (row_count if self.weights is None else int(self.weights.sum()))


def with_target(keys: np.ndarray, labels: np.ndarray, amounts: np.ndarray | None) -> np.ndarray:
    """A hash of each row with its target, given the hashes `keys` of its inputs."""
    return mix(keys + (labels if amounts is None else mix(amounts.view(np.uint64))))


def count_evidence(
    table: Sequence[Cells],
    keys: np.ndarray,
    labels: np.ndarray,
    amounts: np.ndarray | None,
    weights: np.ndarray | None,
) -> Evidence:
    """The evidence in rows whose inputs are `table`, with the hashes `keys` and these weights."""
    repeats = len(keys) - distinct_count(with_target(keys, labels, amounts))
    if weights is None and repeats <= settings.few_rows:
        return Evidence(None, 1.0, True, repeats > 0)
    if amounts is not None:
        labels = np.zeros_like(labels)  # an amount is scaled as one class
    whole = None if weights is None else whole_weights(weights)
    if weights is None or are_counts(weights):
        effects, has_copies = _copy_effects(table, keys, labels, amounts, whole)
    elif amounts is None and not repeats and 3 * distinct_count(keys) <= 2 * len(keys):
        # Cells list each of several labels once: a frequency table whose counts have fractions.
        total = min(max(weights.sum(), len(keys)), MAX_TOTAL)
        effects, has_copies = np.array([np.asarray(whole).sum() / total]), False
    else:
        effects, has_copies = _copy_effects(table, keys, labels, amounts, None)
        effects *= _design_effects(labels, np.asarray(whole), len(effects))
    return Evidence(*scale_weights(whole, labels, 1 / effects), has_copies, repeats > 0)


def distinct_count(keys: np.ndarray) -> int:
    ordered = np.sort(keys)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def _design_effects(labels: np.ndarray, weights: np.ndarray, class_count: int) -> np.ndarray:
    """For each class, the weight that makes one independent row: Kish's sum(w * w) / sum(w)."""
    squares = np.bincount(labels, on_grid(weights.astype(float) ** 2), class_count)
    return np.maximum(squares / np.bincount(labels, weights, class_count).clip(min=1), 1)


def _copy_effects(
    table: Sequence[Cells],
    keys: np.ndarray,
    labels: np.ndarray,
    amounts: np.ndarray | None,
    counts: np.ndarray | None,
) -> tuple[np.ndarray, bool]:
    """For each class, how many of its rows make one independent row, and whether any are copies.

    Repeats are copies if chance could hardly have made the inputs agree, and the targets agree as
    well. They are also copies if their counts share a factor, as when a table is doubled.
    """
    full_keys = with_target(keys, labels, amounts)
    rows, totals = merged(full_keys, counts)
    keys, labels, class_count = keys[rows], labels[rows], int(labels.max()) + 1
    if _surplus_effects(labels, totals, class_count).max() == 1:
        return np.ones(class_count), len(rows) > settings.few_rows or bool(totals.max() == 1)
    if amounts is None:
        is_copied = _in_isolated_cells(table, rows, keys, labels)
        is_copied &= not _targets_vary(keys[is_copied], labels[is_copied], totals[is_copied])
    else:
        # An amount is one more column to agree in. Among draws, only a rare one can show a copy.
        is_copied = _in_isolated_cells([*table, read_cells(amounts)], rows, full_keys[rows], labels)
        _, values, sizes = np.unique(amounts[rows], return_inverse=True, return_counts=True)
        if _targets_vary(keys, values, totals):
            is_copied &= sizes[values] < settings.chance_repeats * len(rows)
    effects = _surplus_effects(labels[is_copied], totals[is_copied], class_count)
    # A class with no row to judge by is taken to be copied no more than the others.
    is_unjudged = np.bincount(labels[is_copied], minlength=class_count) == 0
    overall = _design_effects(labels, totals, class_count)
    effects[is_unjudged] = overall[is_unjudged].clip(max=effects.max())
    if not _is_lookup(table, rows, keys, totals):
        effects = np.maximum(effects, _common_factors(labels, totals, class_count))
    return effects, bool(effects.max() > 1)


def _surplus_effects(labels: np.ndarray, totals: np.ndarray, class_count: int) -> np.ndarray:
    """The design effects of distinct rows with these totals, or 1 where they are too slight.

    The few heaviest rows, such as one of all zeros, can buy only a few tests, so they are cut down
    to the next.
    """
    if len(totals) <= settings.few_rows:
        return np.ones(class_count)
    totals = totals.clip(max=np.sort(totals)[-1 - settings.heavy_rows])
    effects = _design_effects(labels, totals, class_count)
    is_notable = effects > settings.least_design_effect
    if (totals - 1)[is_notable[labels]].sum() <= settings.few_rows:
        return np.ones(class_count)
    return np.where(is_notable, effects, 1)


def _is_lookup(
    table: Sequence[Cells], rows: np.ndarray, keys: np.ndarray, totals: np.ndarray
) -> bool:
    """Whether each cell has one target and the same count, and a column's values few cells each.

    Such a table was designed, and can be learned only if its repeats count.
    """
    if totals.min() < totals.max() or distinct_count(keys) < len(keys):
        return False
    return any(
        len(rows) <= settings.lookup_cells * distinct_count(cells.data[rows]) for cells in table
    )


def _common_factors(labels: np.ndarray, totals: np.ndarray, class_count: int) -> np.ndarray:
    """The factor that the totals of each class share, or in a small class those of the table."""
    factors = np.zeros(class_count, np.int64)
    np.gcd.at(factors, labels, totals)
    is_large = np.bincount(labels, minlength=class_count) > settings.few_rows
    return np.where(is_large, factors, np.gcd.reduce(factors)).astype(float)


def _in_isolated_cells(
    table: Sequence[Cells], rows: np.ndarray, keys: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Which of the distinct `rows` lie in cells that chance would hardly fill twice.

    Rows agree in all columns by chance only where they often agree in all but one. So the cells
    that differ from a cell in one column alone, times the odds of its value in that column, are
    about the number of repeats that chance gives it. Of a large table, some cells of each class
    are looked at.
    """
    _, first, cell_of = np.unique(keys, return_index=True, return_inverse=True)
    shares = settings.probed_rows / np.bincount(labels).clip(min=1) / (int(labels.max()) + 1)
    probes = np.unique(cell_of[mix(keys) / 2.0**64 < shares[labels]])
    rows, factors = rows[first], column_factors(np.arange(len(table), dtype=np.uint64))
    sums = np.zeros(len(rows), np.uint64)
    for cells, factor in zip(table, factors, strict=True):
        sums += _value_keys(cells.take(rows)) * factor
    for cells, factor in zip(table, factors, strict=True):
        own = _value_keys(cells := cells.take(rows))
        sharing = _count_equal(own, probes)
        odds = (sharing - 1 + _density(cells)) / np.maximum(len(rows) - sharing, 1)
        if np.count_nonzero(odds * len(rows) < settings.chance_repeats) >= 0.99 * len(probes):
            break  # each cell has a rare value of its own here, so none has a neighbour
        neighbours = _count_equal(sums - own * factor, probes) - 1
        probes = probes[neighbours * odds < settings.chance_repeats]
    return np.isin(cell_of, probes)


def _value_keys(cells: Cells) -> np.ndarray:
    """A hash of each cell, which all blanks share."""
    return mix(cells.floats().view(np.uint64))


def _count_equal(keys: np.ndarray, places: np.ndarray) -> np.ndarray:
    """How many keys equal the key at each of these places."""
    ordered, wanted = np.sort(keys), keys[places]
    return ordered.searchsorted(wanted, "right") - ordered.searchsorted(wanted)


def _density(cells: Cells) -> float:
    """About what share of a column's possible values occur: uneven gaps show that it is small."""
    if cells.family == "category":
        return 1.0
    values = np.sort(cells.data).astype(float)
    gaps = np.diff(values[np.isfinite(values)] / 2)
    gaps = np.sort(gaps[gaps > 0])
    return float(gaps[0] / gaps[len(gaps) // 2]) if len(gaps) >= settings.few_rows else 1.0


def _targets_vary(keys: np.ndarray, values: np.ndarray, totals: np.ndarray) -> bool:
    """Whether a row differs from others of its cell a good part as often as from any other row."""
    cell_of = np.unique_inverse(keys)[1]
    sizes = np.bincount(cell_of, totals)[cell_of]
    differing = totals @ ((sizes - totals) / (sizes - 1).clip(min=1))
    shares = np.bincount(values, totals) / max(totals.sum(), 1)
    by_chance = totals[sizes > 1].sum() * (1 - shares @ shares)
    return bool(differing > settings.draw_disagreement * by_chance)


def discount_groups(
    evidence: Evidence,
    groups: np.ndarray,
    table: Mapping[int, Cells],
    targets: Sequence[np.ndarray],
) -> Evidence:
    """The evidence with each row of a group of n counted as 1 / (1 + (n - 1) r).

    `groups` numbers each row's group from 0. r is the correlation within groups of the `targets`,
    times that of the input column in which it is greatest. What the inputs explain within the
    groups is first taken out of the targets.
    """
    whole = np.ones(len(groups)) if evidence.weights is None else evidence.weights
    weights, sizes = whole * evidence.unit, np.bincount(groups, whole) * evidence.unit
    freedom = float((sizes - 1).clip(min=0).sum())
    if freedom < 1 or not table:
        return evidence

    def means(values: np.ndarray, parts: np.ndarray) -> np.ndarray:
        sums = np.bincount(parts, weights * values)
        return sums[parts] / np.bincount(parts, weights)[parts]

    def correlation(values: np.ndarray) -> float:
        variance = weights @ (values - np.average(values, weights=weights)) ** 2 / weights.sum()
        within = weights @ (values - means(values, groups)) ** 2 / freedom
        return max(0.0, 1 - within / variance) if np.ptp(values) > 0 else 0.0

    def residuals(values: np.ndarray) -> np.ndarray:
        for bins in columns:
            values = values - means(values - means(values, groups), bins)
        return values

    columns = [quantile_bins(cells, settings.rough_bins) for cells in table.values()]
    of_targets = np.mean([correlation(residuals(values)) for values in targets])
    of_inputs = max(correlation(bins) for bins in columns)
    within_groups = round(float(of_targets * of_inputs), 4)  # so that no row order shows
    factors = evidence.unit / (1 + (sizes - 1).clip(min=0) * within_groups)
    distinct, parts = np.unique(factors, return_inverse=True)
    whole_evidence, unit = scale_weights(evidence.weights, parts[groups], distinct)
    return evidence._replace(weights=whole_evidence, unit=unit)
