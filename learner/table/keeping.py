"""What a model keeps of its training table: no more than its tests and answers need."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from learner.table.column import TIME_FAMILIES, Column, trace
from learner.table.scalars import DAY, TIME_RANGE, TIME_UNITS, Category, Number
from learner.table.tests import InSet, Test, Threshold
from learner.table.text_format import plain_form
from learner.table.training import Training

VOCABULARY = 32  # so few categories are a column's words; more may be people, and go unless tested
SHARED_ROWS = 10  # categories with so many rows on average are no people, and a new one is news
TRACE_BITS = 63  # for each of those; one in so many other values passes for a seen one
MAX_CODES = 3  # at each end of a column
CODE = re.compile(r"0|-\d|-10+|-?(9+\d?|77+|88+)")  # matches the digits, without a decimal point


def for_model(
    training: Training, tests: Sequence[Test], monotone: Collection[int] = ()
) -> tuple[tuple[Column, ...], tuple[Test, ...]]:
    """The columns and tests that a model stores. Each test keeps its outcome on the training rows.

    A threshold beside a special code comes to name that code, as `x = -999`, or as `x <= -999` in
    the `monotone` columns, whose order must hold for values beyond the code too.

    >>> from learner.table import read_training
    >>> training = read_training({"who": list("abab"), "months": [-999, 1, 2, 3]}, [1, 0, 0, 0])
    >>> columns, tests = for_model(training, [Threshold(training.columns[1], (-499,))])
    >>> columns[0].categories, columns[1].low, str(tests[0])
    ((), 1, 'months = -999')
    """
    columns, kept = [_untested(column) for column in training.columns], list(tests)
    for index in {test.column.index for test in tests}:
        own = {at: test for at, test in enumerate(tests) if test.column.index == index}
        column = training.columns[index]
        if not column.is_ordered:
            named = {c for test in own.values() if isinstance(test, InSet) for c in test.categories}
            column = _with_fewer_categories(training, column, named)
        elif column.low is not None:
            marks, low, high = _special_codes(training, column)
            column = _with_rough_range(column, low, high)
            for at, test in own.items():
                if marks and isinstance(test, Threshold):
                    own[at] = _at_codes(test, marks, (low, high), index not in monotone)
        columns[index] = column
        for at, test in own.items():
            kept[at] = replace(test, column=column)  # type: ignore[type-var]
    return tuple(columns), tuple(kept)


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


def _with_rough_range(column: Column, low: Number, high: Number) -> Column:
    """The range rounded outwards, since its ends are two people's own values."""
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


def is_code(value: Number) -> bool:
    return bool(CODE.fullmatch(repr(value).removesuffix(".0").replace(".", "")))


def _special_codes(training: Training, column: Column) -> tuple[list[Number], Any, Any]:
    """The values such as -999 that stand apart at a column's ends, and the range of the others.

    They look like codes, and lie further from the other values than those spread. A negative one
    beside values that never are needs only a gap.
    """
    assert column.low is not None and column.high is not None
    none: tuple[list[Number], Any, Any] = [], column.low, column.high
    if column.kind in TIME_FAMILIES or not (is_code(column.low) or is_code(column.high)):
        return none
    cells = training.cells[column.index].contiguous()
    blanks = cells.blanks()
    values = np.unique(cells.data if blanks is None else cells.data[~blanks])
    lows, highs = values[: MAX_CODES + 1].tolist(), values[::-1][: MAX_CODES + 1].tolist()
    for below, above in product(range(MAX_CODES, -1, -1), repeat=2):
        codes, others = lows[:below] + highs[:above][::-1], len(values) - below - above
        if others < 3 or not all(map(is_code, codes)):
            continue
        low, high = lows[below], highs[above]
        spread = high - low
        is_sign = below and lows[below - 1] < 0 <= low and others >= 10 * below
        room = 1 if is_sign else spread
        if (not below or low - lows[below - 1] > room) and (
            not above or highs[above - 1] - high > spread
        ):
            whole = int if column.kind == "integer" else float
            return [whole(code) for code in codes], whole(low), whole(high)
    return none


def _at_codes(
    test: Threshold, codes: list[Number], ordinary: tuple[Number, Number], may_single_out: bool
) -> Threshold:
    """The test with each cut that lies outside the ordinary values moved down to a real value."""
    low, high = ordinary
    marks = sorted([*codes, low, high])
    cuts = tuple(
        cut if low <= cut < high else max((mark for mark in marks if mark <= cut), default=cut)
        for cut in test.cuts
    )
    if may_single_out and cuts == (marks[0],) and marks[0] < low:
        return Threshold.equal_to(test.column, marks[0], test.blank, test.below)
    if may_single_out and cuts == (marks[-2],) and marks[-1] > high:
        return Threshold.equal_to(test.column, marks[-1], test.blank, not test.below)
    return replace(test, cuts=cuts)
