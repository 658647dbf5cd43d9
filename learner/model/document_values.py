"""Single values, labels and matrices as JSON, and back again with their types checked."""

import math
import re
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import numpy as np

_LABEL_DTYPE = re.compile(r"object|str|bytes|bool|u?int\d+|float\d+|(datetime|timedelta)64\[\w+\]")
_READERS: dict[str, Any] = {
    "float": float,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "decimal": Decimal,
    "bytes": bytes.fromhex,
}


def require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def get(record: Any, key: str, *types: type) -> Any:
    require(type(record) is dict, f"the record that should hold {key!r} is not an object")
    require(type(record[key]) in types, f"{key!r} has the wrong type")
    return record[key]


def write_value(value: Any) -> Any:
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


def read_value(value: Any, *types: type) -> Any:
    if type(value) is dict:
        require(len(value) == 1, "a value has no single type")
        ((tag, text),) = value.items()
        require(tag in _READERS and type(text) is str, "a value has an unknown type")
        value = _READERS[tag](text)
    require(type(value) in types and value == value, f"{value!r:.40} is out of place")
    return value


def write_classes(classes: np.ndarray) -> dict[str, Any]:
    labels = classes.astype(np.int64) if classes.dtype.kind in "Mm" else classes
    type_name = {"U": "str", "T": "str", "S": "bytes"}.get(classes.dtype.kind, classes.dtype.name)
    return {"classes": [write_value(label) for label in labels.tolist()], "class_type": type_name}


def read_classes(values: list[Any], type_name: str) -> np.ndarray:
    labels = [read_value(v, str, int, float, bool, date, datetime, Decimal, bytes) for v in values]
    require(labels and len(set(labels)) == len(labels), "the classes are empty or repeat")
    require(_LABEL_DTYPE.fullmatch(type_name), "the classes have an unknown type")
    return np.array(labels, dtype=type_name)


def read_list(record: Any, key: str, *types: type) -> list[Any]:
    return [read_value(value, *types) for value in get(record, key, list)]


def read_matrix(record: Any, key: str, width: int, least: float = 0.0) -> np.ndarray:
    rows = get(record, key, list)
    is_numbers = all(
        type(r) is list and len(r) == width and {*map(type, r)} <= {int, float} for r in rows
    )
    require(is_numbers, f"{key!r} does not have {width} numbers in each row")
    matrix = np.array(rows, dtype=np.float64).reshape(len(rows), width)
    require((np.isfinite(matrix) & (matrix >= least)).all(), f"{key!r} has an entry out of range")
    return matrix
