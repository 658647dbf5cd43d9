"""Class labels, kept in the caller's own type."""

from decimal import Decimal
from typing import Any

import numpy as np

from learner.table.cells import exact_array
from learner.table.scalars import is_blank

MIN_FRACTION_ROWS = 3  # numbers with a fraction can be classes only with so many rows to each


def label_column(y: Any, row_count: int) -> np.ndarray:
    """The labels as a flat array, with no value converted."""
    is_column = np.iterable(y) or (hasattr(y, "__array__") and not isinstance(y, np.generic))
    if not is_column or isinstance(y, str | bytes | dict | set):
        raise TypeError(f"y should be a 1d array or list with a label for each row, not {y!r:.40}.")
    if np.ma.is_masked(y):
        y = np.where(np.ma.getmaskarray(y), None, np.asarray(y, object))  # type: ignore[call-overload]
    if hasattr(y, "__array__"):
        array = np.asarray(y)
        if array.dtype.kind in "Mm" and not isinstance(y, np.ndarray) and array.ndim == 1:
            array = np.array([getattr(v, "as_py", lambda v=v: v)() for v in y], dtype=object)
    else:
        array = np.fromiter(y, object)
        if len(array) and isinstance(array[0], list | np.ndarray):
            array = np.array(array.tolist(), dtype=object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(
            f"y has shape {array.shape}, but y should be a 1d array with one label for each row. "
            "Fit one model for each target column."
        )
    if len(array) != row_count:
        raise ValueError(
            f"X has {row_count} rows but y has {len(array)} labels. Give them the same length."
        )
    return array


def read_labels(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them.

    >>> classes, labels = read_labels(np.array(["b", "a", "b"], dtype=object))
    >>> classes.tolist(), labels.tolist()
    (['a', 'b'], [1, 0, 1])
    """
    if array.dtype.kind == "O":
        classes, labels = _read_objects(array.tolist())
    else:
        if array.dtype.kind in "fMm" and (blanks := np.count_nonzero(array != array)):
            raise _missing(int(blanks))
        classes = np.unique(array)
        labels = classes.searchsorted(array)
    if classes.dtype.kind in "fc":
        _refuse_continuous(classes, len(array))
    elif all(isinstance(label, Decimal) for label in classes):
        _refuse_continuous(classes.astype(float), len(array))
    return classes, labels.astype(np.min_scalar_type(len(classes)))


def _read_objects(values: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    try:
        distinct = set(values)
    except TypeError as error:
        raise TypeError(f"y holds an {error}. Give each row one string or integer.") from None
    if any(map(is_blank, distinct)):
        raise _missing(sum(map(is_blank, values)))
    types = set(map(type, values))
    try:
        classes = sorted(distinct)
    except TypeError:
        if len(types) > 1:
            names = " and ".join(sorted(found.__name__ for found in types))
            raise ValueError(f"y mixes labels of type {names}. Convert them to one type.") from None
        classes = sorted(distinct, key=str)
    code_of = {label: code for code, label in enumerate(classes)}
    return _class_array(classes, types), np.fromiter(map(code_of.__getitem__, values), np.intp)


def _class_array(classes: list[Any], types: set[type]) -> np.ndarray:
    if types <= {bool, np.bool_}:
        return np.array(classes, dtype=bool)
    if all(found in (bool, int) or issubclass(found, np.integer) for found in types):
        return exact_array([int(label) for label in classes])
    if all(issubclass(found, int | float | np.integer | np.floating) for found in types) and any(
        issubclass(found, float | np.floating) for found in types
    ):
        return exact_array(
            [v if isinstance(v, int) and abs(v) > 2**53 else float(v) for v in classes]
        )
    return np.fromiter((str(v) if type(v) is np.str_ else v for v in classes), object)


def _refuse_continuous(classes: np.ndarray, row_count: int) -> None:
    is_real = classes.dtype.kind == "f" and np.isfinite(classes).all()
    is_scattered = MIN_FRACTION_ROWS * len(classes) > row_count
    if not is_real or (is_scattered and (classes != classes.round()).any()):
        raise ValueError(
            f"Unknown label type: y looks continuous ({len(classes)} distinct values from "
            f"{classes[0]} to {classes[-1]}), but classes were asked for. "
            "Learn it as an amount, or convert the values to strings if they are classes."
        )


def _missing(count: int) -> ValueError:
    return ValueError(
        f"y has missing labels (None or NaN) in {count} of its rows. "
        "Drop those rows or fill in their labels."
    )
