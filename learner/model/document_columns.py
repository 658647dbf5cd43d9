"""Columns and tests as JSON, and back again with every field checked."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any, get_args

from learner.model.document_values import get, read_value, require, write_value
from learner.table.column import Column, Kind
from learner.table.tests import InSet, IsMissing, Test, Threshold
from learner.table.text_format import TextFormat


def write_column(column: Column) -> dict[str, Any]:
    record: dict[str, Any] = {"name": column.key, "kind": column.kind, "blanks": column.has_blanks}
    record |= {flag: True for flag in ("is_ranked", "is_partial") if getattr(column, flag)}
    if column.text_format is not None:
        record["spelling"] = column.text_format.to_json()
    if column.traces:
        record["traces"] = column.traces.hex()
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
    record = {"is_ranked": False, "is_partial": False, "spelling": None, "traces": ""} | record
    spelling = get(record, "spelling", dict, type(None))
    column = Column(
        *(key, index, kind),
        has_blanks=get(record, "blanks", bool),
        text_format=None if spelling is None else TextFormat.from_json(spelling),
        is_ranked=get(record, "is_ranked", bool),
        is_partial=get(record, "is_partial", bool),
        traces=bytes.fromhex(get(record, "traces", str)),
    )
    require(kind == "category" or not column.is_ranked, f"column {key!r} has no levels to rank")
    if not column.is_ordered:
        return replace(column, categories=_read_categories(record))
    low, high = (read_value(record[end], int, float, type(None)) for end in ("low", "high"))
    return replace(column, low=low, high=high)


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
