"""A model as plain JSON values, and back again with every field checked."""

import math
import re
from datetime import date, datetime
from decimal import Decimal
from itertools import pairwise
from typing import Any, get_args

import numpy as np

from learner.graph import DescriptionLength, Graph
from learner.model.fitted import Fitted, RuleCounts
from learner.table.column import Column, Kind
from learner.table.tests import InSet, IsMissing, Test, Threshold

_LABEL_DTYPE = re.compile(r"object|str|bytes|bool|u?int\d+|float\d+|(datetime|timedelta)64\[\w+\]")
_READERS: dict[str, Any] = {
    "float": float,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "decimal": Decimal,
    "bytes": bytes.fromhex,
}


def to_document(model: Fitted) -> dict[str, Any]:
    classes = model.class_array
    labels = classes.astype(np.int64) if classes.dtype.kind in "Mm" else classes
    leaves = zip(model.leaf_counts.tolist(), model.leaf_probabilities.tolist(), strict=True)
    nodes = zip(model.graph.nodes, model.node_counts.tolist(), strict=True)
    return {
        "method": model.method,
        "classes": [_write_value(label) for label in labels.tolist()],
        "class_type": {"U": "str", "T": "str", "S": "bytes"}.get(
            classes.dtype.kind, classes.dtype.name
        ),
        "is_named": model.is_named,
        "columns": [_write_column(column) for column in model.columns],
        "tests": [_write_test(test) for test in model.tests],
        "root": int(model.graph.root),
        "nodes": [
            {"test": int(test), "low": int(low), "high": int(high), "counts": counts}
            for (test, low, high), counts in nodes
        ],
        "leaves": [{"counts": counts, "probabilities": shares} for counts, shares in leaves],
        "rules": [
            {
                "tests": [int(test) for test, _ in steps],
                "outcomes": [bool(outcome) for _, outcome in steps],
                "class": int(label),
                "counts": list(map(float, counts)),
            }
            for steps, label, counts in model.rule_counts
        ],
        "graph_bits": float(model.description_length.graph_bits),
        "error_bits": float(model.description_length.error_bits),
        "notes": list(model.notes),
        "stopped_early": bool(model.stopped_early),
    }


def _write_value(value: Any) -> Any:
    """A value that JSON lacks becomes {its type: its text}."""
    if type(value) is float and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, date) and not getattr(value, "nanosecond", 0):
        return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
    if isinstance(value, Decimal | bytes):
        return {"decimal": str(value)} if isinstance(value, Decimal) else {"bytes": value.hex()}
    raise ValueError(
        f"A label of type {type(value).__name__} cannot be saved as JSON. "
        "Use pickle, or fit with strings or integers as labels."
    )


def _write_column(column: Column) -> dict[str, Any]:
    record: dict[str, Any] = {"name": column.key, "kind": column.kind, "blanks": column.has_blanks}
    if column.is_ordered:
        return record | {"low": _write_value(column.low), "high": _write_value(column.high)}
    return record | {"categories": [_write_value(category) for category in column.categories]}


def _write_test(test: Test) -> dict[str, Any]:
    record = {"column": test.column.index, "blank": test.blank}
    if isinstance(test, Threshold):
        return {"kind": "threshold", **record, "cuts": list(test.cuts), "below": test.below}
    if isinstance(test, InSet):
        return {"kind": "set", **record, "categories": list(map(_write_value, test.categories))}
    return {"kind": "missing", **record}


def from_document(document: dict[str, Any]) -> Fitted:
    """The model that `to_document` described. Raises a built-in error for anything else."""
    classes = _read_classes(_get(document, "classes", list), _get(document, "class_type", str))
    columns = tuple(_read_column(*pair) for pair in enumerate(_get(document, "columns", list)))
    _require(len({column.name for column in columns}) == len(columns), "column names repeat")
    tests = tuple(_read_test(record, columns) for record in _get(document, "tests", list))
    nodes, leaves = _get(document, "nodes", list), _get(document, "leaves", list)
    triples = tuple(
        (_get(n, "test", int), _get(n, "low", int), _get(n, "high", int)) for n in nodes
    )
    graph = Graph(triples, _get(document, "root", int))
    _check_graph(graph, len(tests), len(leaves))
    probabilities = _read_matrix(leaves, "probabilities", len(classes))
    _require(np.allclose(probabilities.sum(axis=1), 1), "a leaf's probabilities do not sum to 1")
    notes = tuple(_get(document, "notes", list))
    _require(all(type(note) is str for note in notes), "a note is not text")
    return Fitted(
        *(columns, classes, tests, graph),
        _read_matrix(leaves, "counts", len(classes)),
        _read_matrix(nodes, "counts", len(classes)),
        probabilities,
        DescriptionLength(_get(document, "graph_bits", float), _get(document, "error_bits", float)),
        notes,
        _get(document, "stopped_early", bool),
        _get(document, "method", str),
        _get(document, "is_named", bool),
        tuple(_read_rule(r, len(tests), len(classes)) for r in _get(document, "rules", list)),
    )


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _get(record: Any, key: str, *types: type) -> Any:
    _require(type(record) is dict, f"the record that should hold {key!r} is not an object")
    _require(type(record[key]) in types, f"{key!r} has the wrong type")
    return record[key]


def _read_value(value: Any, *types: type) -> Any:
    if type(value) is dict:
        _require(len(value) == 1, "a value has no single type")
        ((tag, text),) = value.items()
        _require(tag in _READERS and type(text) is str, "a value has an unknown type")
        value = _READERS[tag](text)
    _require(type(value) in types and value == value, f"{value!r:.40} is out of place")
    return value


def _read_classes(values: list[Any], type_name: str) -> np.ndarray:
    labels = [_read_value(v, str, int, float, bool, date, datetime, Decimal, bytes) for v in values]
    _require(labels and len(set(labels)) == len(labels), "the classes are empty or repeat")
    _require(_LABEL_DTYPE.fullmatch(type_name), "the classes have an unknown type")
    return np.array(labels, dtype=type_name)


def _read_categories(record: Any) -> tuple[Any, ...]:
    return tuple(_read_value(v, str, int, float, bool) for v in _get(record, "categories", list))


def _read_column(index: int, record: Any) -> Column:
    key, kind = _get(record, "name", str, int), _get(record, "kind", str)
    _require(kind in get_args(Kind), f"column {key!r} has an unknown kind")
    has_blanks = _get(record, "blanks", bool)
    if kind in ("boolean", "category"):
        return Column(key, index, kind, _read_categories(record), has_blanks=has_blanks)
    low, high = (_read_value(record[end], int, float, type(None)) for end in ("low", "high"))
    return Column(key, index, kind, (), low, high, has_blanks)


def _read_test(record: Any, columns: tuple[Column, ...]) -> Test:
    kind, index = _get(record, "kind", str), _get(record, "column", int)
    _require(0 <= index < len(columns), "a test has no column")
    column, blank = columns[index], _get(record, "blank", bool)
    if kind == "missing":
        return IsMissing(column)
    _require(
        kind == ("threshold" if column.is_ordered else "set"), "a test does not fit its column"
    )
    if kind == "set":
        categories = _read_categories(record)
        _require(categories, "a test has no categories")
        return InSet(column, categories, blank)
    cuts = tuple(_read_value(cut, int, float) for cut in _get(record, "cuts", list))
    is_rising = all(low < high for low, high in pairwise((-math.inf, *cuts, math.inf)))
    _require(cuts and is_rising, "a test's cuts are not finite and rising")
    return Threshold(column, cuts, blank, _get(record, "below", bool))


def _read_rule(record: Any, test_count: int, class_count: int) -> RuleCounts:
    tests = [_read_value(test, int) for test in _get(record, "tests", list)]
    outcomes = [_read_value(outcome, bool) for outcome in _get(record, "outcomes", list)]
    label = _get(record, "class", int)
    _require(all(0 <= test < test_count for test in tests), "a rule has an unknown test")
    _require(0 <= label < class_count, "a rule has an unknown class")
    counts = _read_matrix([record], "counts", class_count)[0].tolist()
    return tuple(zip(tests, outcomes, strict=True)), label, tuple(counts)


def _check_graph(graph: Graph, test_count: int, leaf_count: int) -> None:
    reached = {graph.root}
    for number, (test, *children) in enumerate(graph.nodes):
        _require(0 <= test < test_count, f"node {number} has no test")
        _require(
            all(-leaf_count <= ref < number for ref in children), f"node {number} has a bad edge"
        )
        is_ordered = all(ref < 0 or graph.nodes[ref][0] > test for ref in children)
        _require(is_ordered, f"node {number} breaks the order of the tests")
        reached.update(children)
    _require(-leaf_count <= graph.root < len(graph.nodes), "the root is neither a node nor a leaf")
    _require(reached >= set(range(len(graph.nodes))), "a node cannot be reached")


def _read_matrix(records: list[Any], key: str, width: int) -> np.ndarray:
    rows = [_get(record, key, list) for record in records]
    is_numbers = all(len(row) == width and set(map(type, row)) <= {int, float} for row in rows)
    _require(is_numbers, f"{key!r} does not have one number for each class")
    matrix = np.array(rows, dtype=np.float64).reshape(len(rows), width)
    _require(
        (np.isfinite(matrix) & (matrix >= 0)).all(), f"{key!r} has a negative or infinite entry"
    )
    return matrix
