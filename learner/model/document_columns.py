"""Columns and tests as JSON, and back again with every field checked."""

import math
from itertools import pairwise
from typing import Any, get_args

from learner.model.document_values import get, read_value, require, write_value
from learner.table.column import Column, Kind
from learner.table.tests import InSet, IsMissing, Test, Threshold


def write_column(column: Column) -> dict[str, Any]:
    record: dict[str, Any] = {"name": column.key, "kind": column.kind, "blanks": column.has_blanks}
    if column.is_ordered:
        return record | {"low": write_value(column.low), "high": write_value(column.high)}
    return record | {"categories": [write_value(category) for category in column.categories]}


def write_test(test: Test) -> dict[str, Any]:
    record = {"column": test.column.index, "blank": test.blank}
    if isinstance(test, Threshold):
        return {"kind": "threshold", **record, "cuts": list(test.cuts), "below": test.below}
    if isinstance(test, InSet):
        return {"kind": "set", **record, "categories": list(map(write_value, test.categories))}
    return {"kind": "missing", **record}


def _read_categories(record: Any) -> tuple[Any, ...]:
    return tuple(read_value(v, str, int, float, bool) for v in get(record, "categories", list))


def read_column(index: int, record: Any) -> Column:
    key, kind = get(record, "name", str, int), get(record, "kind", str)
    require(kind in get_args(Kind), f"column {key!r} has an unknown kind")
    has_blanks = get(record, "blanks", bool)
    if kind in ("boolean", "category"):
        return Column(key, index, kind, _read_categories(record), has_blanks=has_blanks)
    low, high = (read_value(record[end], int, float, type(None)) for end in ("low", "high"))
    return Column(key, index, kind, (), low, high, has_blanks)


def read_test(record: Any, columns: tuple[Column, ...]) -> Test:
    kind, index = get(record, "kind", str), get(record, "column", int)
    require(0 <= index < len(columns), "a test has no column")
    column, blank = columns[index], get(record, "blank", bool)
    if kind == "missing":
        return IsMissing(column)
    require(kind == ("threshold" if column.is_ordered else "set"), "a test does not fit its column")
    if kind == "set":
        categories = _read_categories(record)
        require(categories, "a test has no categories")
        return InSet(column, categories, blank)
    cuts = tuple(read_value(cut, int, float) for cut in get(record, "cuts", list))
    is_rising = all(low < high for low, high in pairwise((-math.inf, *cuts, math.inf)))
    require(cuts and is_rising, "a test's cuts are not finite and rising")
    return Threshold(column, cuts, blank, get(record, "below", bool))
