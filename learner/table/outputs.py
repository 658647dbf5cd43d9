"""A `y` with several columns, read as one training table for each."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from learner.table.training import Training
from learner.table.weights import read_sample_weight

Reader = Callable[[Any, Any, Any], Training]  # from labels, row weights and class weights


def split_outputs(y: Any) -> dict[str, Any] | None:
    """The columns of `y` by name, or None if it is a plain column of labels.

    >>> split_outputs([[0, "a"], [1, "b"]]), split_outputs([0, 1])
    ({'y0': [0, 1], 'y1': ['a', 'b']}, None)
    """
    if isinstance(y, Mapping):
        return _named(list(y), list(y.values())) if all(map(_is_column, y.values())) else None
    shape: tuple[int, ...] = getattr(y, "shape", ())
    if len(shape) == 2 and shape[1] > 1:
        if hasattr(y, "iloc"):
            return _named(list(y.columns), [y.iloc[:, at] for at in range(shape[1])])
        if hasattr(type(y), "schema"):
            names = getattr(y, "column_names", None) or y.columns
            return _named(names, [y[name] for name in names])
        matrix = y.toarray() if hasattr(y, "toarray") else y
        matrix = matrix if np.ma.isMaskedArray(matrix) else np.asarray(matrix)
        return _named([f"y{at}" for at in range(shape[1])], list(matrix.T))
    if isinstance(y, list | tuple) and y and isinstance(y[0], list | np.ndarray):
        width = np.size(y[0]) if isinstance(y[0], np.ndarray) else len(y[0])
        if width > 1:
            if not all(_is_column(row) and len(row) == width for row in y):
                raise ValueError(f"The first row of y has {width} values. Give every row as many.")
            return {f"y{at}": [row[at] for row in y] for at in range(width)}
    return None


def _is_column(values: Any) -> bool:
    is_single = isinstance(values, str | bytes) or getattr(values, "ndim", 1) == 0
    return hasattr(values, "__len__") and not is_single


def _named(names: list[Any], columns: list[Any]) -> dict[str, Any]:
    outputs = dict(zip(map(str, names), columns, strict=True))
    if not outputs or len(outputs) < len(names):
        raise ValueError(f"y needs columns with distinct names, but has {names}.")
    return outputs


def read_outputs(read: Reader, y: Any, sample_weight: Any, class_weight: Any) -> list[Training]:
    """A training table for each column of `y`, without the rows that the column masks.

    A list of class weights has an entry for each column, as in scikit-learn.
    """
    outputs = split_outputs(y)
    if outputs is None:
        return [read(y, sample_weight, class_weight)]
    by_output = class_weight if isinstance(class_weight, list) else [class_weight] * len(outputs)
    if len(by_output) != len(outputs):
        raise ValueError(f"class_weight lists {len(by_output)} outputs, but y has {len(outputs)}.")
    trainings = []
    for (name, labels), class_weights in zip(outputs.items(), by_output, strict=True):
        try:
            training = read(*_cared(labels, sample_weight), class_weights)
        except ValueError as error:
            raise ValueError(f"For the output {name!r}: {error}") from None
        trainings.append(replace(training, target_name=name))
    return trainings


def _cared(labels: Any, sample_weight: Any) -> tuple[Any, Any]:
    """Labels and row weights, in which a masked label is a don't-care."""
    if not np.ma.is_masked(labels):
        return labels, sample_weight
    weights = 1 if sample_weight is None else read_sample_weight(sample_weight, len(labels))
    return labels.data, weights * ~labels.mask
