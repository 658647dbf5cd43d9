"""What a model keeps of its training table: no more than its tests and answers need."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from learner.table.column import TIME_FAMILIES, Column, trace
from learner.table.scalars import DAY, TIME_RANGE, TIME_UNITS, Category, Number
from learner.table.tests import InSet, Test, on_columns
from learner.table.text_format import plain_form
from learner.table.training import Training

# A column keeps up to this many categories. More may name people, so only tested ones are kept.
VOCABULARY = 32
# Categories with this many rows on average do not name people, so a new one deserves a warning.
SHARED_ROWS = 10
# The hash bits kept for each such category. One in this many new values passes for a seen one.
TRACE_BITS = 63


def for_model(
    training: Training, tests: Sequence[Test]
) -> tuple[tuple[Column, ...], tuple[Test, ...]]:
    """The columns that a model stores, and the same tests on those columns.

    >>> from learner.table import Threshold, read_training
    >>> training = read_training({"who": list("abab"), "pay": [1213, 1, 2, 3]}, [1, 0, 0, 0])
    >>> columns, tests = for_model(training, [Threshold(training.columns[1], (600,))])
    >>> columns[0].categories, columns[1].high
    ((), 1300)
    """
    columns = [_untested(column) for column in training.columns]
    for index in {test.column.index for test in tests}:
        column = training.columns[index]
        if column.is_ordered:
            columns[index] = _with_rough_range(column, *_ordinary_range(training, column))
        else:
            sets = [t for t in tests if isinstance(t, InSet) and t.column.index == index]
            named = {category for test in sets for category in test.categories}
            columns[index] = _with_fewer_categories(training, column, named)
    return tuple(columns), tuple(on_columns(columns, test) for test in tests)


def _untested(column: Column) -> Column:
    if column.kind == "boolean":
        return replace(column, text_format=None)
    return Column(
        column.key, column.index, column.kind, has_blanks=column.has_blanks, is_partial=True
    )


def _with_fewer_categories(training: Training, column: Column, named: set[Category]) -> Column:
    """The named categories, and those that would else be refused or taken for a named one."""
    if column.kind == "boolean" or column.is_ranked:
        return column
    if named and len(column.categories) <= max(VOCABULARY, 2 * len(named)):
        return column
    forms = {plain_form(category) for category in named}
    sorts = {_sort(category) for category in named}
    cells, kept = training.cells[column.index], set(named)
    counts = np.bincount(cells.data.astype(np.intp) + 1, training.weights)[1:]
    for code in np.argsort(-counts, kind="stable").tolist() if named else ():
        category = cells.levels[code]
        if plain_form(category) in forms or _sort(category) not in sorts:
            kept.add(category)
            sorts.add(_sort(category))
    categories = tuple(category for category in column.categories if category in kept)
    is_shared = named and len(cells.data) >= SHARED_ROWS * len(column.categories)
    traces = _traces(column.categories) if is_shared else b""
    return replace(column, categories=categories, is_partial=True, traces=traces)


def _traces(categories: Sequence[Category]) -> bytes:
    bits = np.zeros(TRACE_BITS * len(categories) // 8 * 8, bool)
    bits[[trace(category, len(bits)) for category in categories]] = True
    return np.packbits(bits, bitorder="little").tobytes()


def _sort(category: Category) -> tuple[bool, bool]:
    return isinstance(category, str), isinstance(plain_form(category), str)


def _ordinary_range(training: Training, column: Column) -> tuple[Any, Any]:
    """The least and the greatest value that is no special code."""
    if column.low not in column.special and column.high not in column.special:
        return column.low, column.high
    values = training.cells[column.index].ranks()[0]
    values = values[~np.isin(values, column.special)]
    number = int if column.kind == "integer" else float
    return (number(values[0]), number(values[-1])) if len(values) else (column.low, column.high)


def _with_rough_range(column: Column, low: Number | None, high: Number | None) -> Column:
    """The range rounded outwards, since its ends are two people's own values."""
    if low is None or high is None:
        return column
    if column.kind in TIME_FAMILIES and column.kind != "duration":
        years = (high - low) / (365 * DAY)
        unit = "Y" if years > 10 else "M" if years > 1 else "D"
        ends = np.array([low, high - 1]).astype("M8[us]").astype(f"M8[{unit}]")
        ends += np.array([0, 1], f"m8[{unit}]")
        low, high = ends.astype("M8[us]").astype(np.int64).clip(*TIME_RANGE).tolist()
    elif column.kind == "duration":
        size = next((size for size in TIME_UNITS.values() if 10 * size <= high - low), 1)
        low, high = low // size * size, -(-high // size) * size
    elif math.isfinite(width := float(high) - float(low)) and width and abs(high) < 1e300:
        digits = 1 - math.floor(math.log10(width))
        step = 10**-digits
        if column.kind == "float" and digits < 300:
            below, above = round(low, digits), round(high, digits)
            low = below if below <= low else round(below - step, digits)
            high = above if above >= high else round(above + step, digits)
        elif column.kind != "float" and digits < 0:
            low, high = low // step * step, -(-high // step) * step
    return replace(column, low=low, high=high)
