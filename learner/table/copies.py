"""How much evidence there is in rows that repeat or carry weights.

In a table of few cells, such as a frequency table, rows that agree are independent draws. Where
chance could hardly make two rows agree they are copies, from oversampling, a join or a survey
weight. Those shift the estimates and add no evidence. Only each distinct row's total weight is
looked at, so a weight of 3 equals three copies.

Glossary
    cell    the rows that agree in every column of X
    excess  the weight that one independent draw has: Kish's (1965) design effect
"""

from collections.abc import Iterable, Sequence

import numpy as np

from learner.sample.packing import column_factors, merged, mix
from learner.table.cells import Cells

FEW_CELLS = 20  # so few can buy only few nodes, whatever they weigh
HEAVY_ROWS = 3  # nor can so few rows, such as that of all zeros, so their weight is passed over
LEAST_EXCESS = 1.25  # less is within what columns that go together give by chance
MAX_CELLS = 1 << 13  # of more, a sample is looked at
NO_CHANCE = 1e-24  # which further columns need not lower
FLUKE = 1e-3  # with fewer chance repeats than this in the likeliest cell, any repeat is a copy


def with_target(keys: np.ndarray, labels: np.ndarray, amounts: np.ndarray | None) -> np.ndarray:
    """A hash of each row with its target, given one without."""
    return mix(keys + (labels if amounts is None else mix(amounts.view(np.uint64))))


def excess(
    table: Sequence[Cells],
    keys: np.ndarray,
    labels: np.ndarray,
    amounts: np.ndarray | None,
    weights: np.ndarray | None,
    unit: float,
) -> tuple[float, bool]:
    """By how much the rows overstate their evidence, and whether rows that agree are copies.

    `keys` hash the rows of `table`, and a whole weight of 1 stands for `unit` rows.
    """
    whole_keys = with_target(keys, labels, amounts)
    if weights is None:
        ordered = np.sort(whole_keys)
        repeats = np.flatnonzero(ordered[1:] == ordered[:-1])
        extra = np.unique(ordered[repeats], return_counts=True)[1].astype(float)
        if 1 + (extra * (extra + 1)).sum() / len(keys) <= LEAST_EXCESS:
            return 1.0, True
    rows, totals = merged(whole_keys, weights)
    most = _kish(totals, HEAVY_ROWS * (len(rows) > FEW_CELLS)) * unit
    if most <= LEAST_EXCESS:
        return 1.0, True
    # Weights with fractions are no counts, if the rows that they weigh are listed one by one.
    is_listed = weights is not None and unit != 1 and len(rows) < len(keys)
    least = max(1.0, _kish(weights) * unit) if weights is not None and is_listed else 1.0
    if amounts is not None:
        table, keys = [*table, Cells("number", amounts)], whole_keys
    cells, sizes = merged(keys[rows], None)
    if len(cells) <= FEW_CELLS:
        return least, False
    if unit == 1 and totals.min() < totals.max():  # counts share no factor by chance
        least = float(np.gcd.reduce(totals))
    if 2 * np.count_nonzero(sizes == 1) < len(rows):  # copies never disagree in their labels
        return least, False
    step = -(-len(cells) // MAX_CELLS)
    by_cell = np.add.reduceat(totals[keys[rows].argsort()], sizes.cumsum() - sizes)[::step]
    chances, codes = _chances(column.take(rows[cells[::step]]) for column in table)
    draws = _draws(chances, step, float(totals.sum()) * unit)

    def among(chosen: np.ndarray) -> float:
        """The excess in the less likely half of some cells, beyond what chance gives them."""
        is_rare = chosen & (chances <= np.median(chances[chosen]) * (1 + 1e-9))
        by_chance = 1 + draws * float(chances[is_rare].mean())
        return _kish(by_cell[is_rare], HEAVY_ROWS) * unit / by_chance

    found = min(most, among(np.ones(len(chances), bool)))
    if found > LEAST_EXCESS and (is_alone := _alone(codes)).sum() > 2 * HEAVY_ROWS:
        found = min(found, among(is_alone))
    if found > LEAST_EXCESS:
        return max(found, least), True
    return least, bool(draws * chances.max() < FLUKE)


def _kish(weights: np.ndarray, heavy_rows: int = 0) -> float:
    """The mean weight of a row that is drawn by weight, with the heaviest cut down to the next."""
    ordered = np.sort(weights).astype(float)  # so that the rounding follows no row order
    ordered = ordered.clip(max=ordered[-1 - heavy_rows])
    return float((ordered * ordered).sum() / ordered.sum())


def _chances(table: Iterable[Cells]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each cell's chance if the columns were independent, and the codes of the columns read."""
    chances, columns = np.ones(1), []
    for column in table:
        values, codes = column.ranks()
        columns.append(codes + 1)
        chances = chances * np.bincount(codes + 1)[codes + 1] / len(codes)
        if column.family != "category" and len(values) > FEW_CELLS:
            # Uneven gaps show that the values seen are a few of those that could be.
            with np.errstate(all="ignore"):
                gaps = np.diff(values.astype(float))
                chances *= np.fmax(gaps.min() / np.median(gaps), NO_CHANCE)
        if chances.max() < NO_CHANCE:
            break
    return chances, columns


def _alone(columns: list[np.ndarray]) -> np.ndarray:
    """The cells that differ from every other in two columns or more.

    Where columns go together, rows often nearly agree, and so chance can make them agree too.
    """
    factors = column_factors(np.arange(len(columns), dtype=np.uint64))
    parts = np.array(columns, np.uint64) * factors[:, None]
    is_alone = np.ones(parts.shape[1], bool)
    for others in parts.sum(axis=0) - parts:
        _, inverse, counts = np.unique(others, return_inverse=True, return_counts=True)
        is_alone &= counts[inverse] == 1
    return is_alone


def _draws(chances: np.ndarray, step: int, most: float) -> float:
    """How many independent draws would fill these cells, of which each stands for `step`.

    A cell's chance, divided by the chance that it is filled, adds up to 1 over the filled cells.
    """
    low, high = 1.0, max(most, 1.0)
    while high > 1.01 * low:
        draws = (low * high) ** 0.5
        hits = np.maximum(draws * chances, 1e-9)
        is_too_few = step * (hits / -np.expm1(-hits)).sum() > draws
        low, high = (draws, high) if is_too_few else (low, draws)
    return high
