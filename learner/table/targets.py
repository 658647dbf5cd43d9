"""The target `y`: class labels in the caller's own type, or amounts, and how to tell which."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from learner.errors import OptionError
from learner.sample.packing import merged, mix
from learner.settings import settings
from learner.table.cells import Cells, exact_array, read_cells
from learner.table.column import match_labels
from learner.table.evidence import count_evidence, distinct_count
from learner.table.scalars import TIME_UNITS, is_blank, round_digits
from learner.table.weights import quantile_bins, quantiles, whole_weights

TASKS = ("auto", "classes", "amount")
MAX_CLASSES = 4096  # memory grows with rows times classes
MAX_NAMED_AMOUNTS = 5  # in the note on huge amounts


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
        classes, labels = _distinct_values(array)
    if classes.dtype.kind in "fc":
        _refuse_continuous(classes, len(array))
    elif all(isinstance(label, Decimal) for label in classes):
        _refuse_continuous(classes.astype(float), len(array))
    return classes, labels.astype(np.min_scalar_type(len(classes)))


def _distinct_values(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted values, and each row's position among them. Small whole numbers need no sort."""
    if array.dtype.kind in "biu" and 0 <= array.min() <= array.max() <= MAX_CLASSES:
        places = array.astype(np.intp, copy=False)
        is_used = np.bincount(places) > 0
        return is_used.nonzero()[0].astype(array.dtype), (is_used.cumsum() - 1).take(places)
    values = np.unique(array)
    return values, values.searchsorted(array)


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
    is_scattered = settings.fraction_class_rows * len(classes) > row_count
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


def could_be_classes(class_count: int, row_count: int) -> bool:
    """Whether so many values repeat enough among so many rows to be taken for classes."""
    return class_count <= min(max(settings.any_classes, row_count // 2), MAX_CLASSES)


def check_class_count(class_count: int, row_count: int, task: str) -> None:
    found = f"y has {class_count:,} different values in {row_count:,} rows"
    if class_count > MAX_CLASSES:
        raise OptionError(
            f"{found}, and the limit is {MAX_CLASSES:,} classes. Join the rare ones, or give "
            'numbers and pass task="amount".',
            'task="amount"',
        )
    if task == "auto" and not could_be_classes(class_count, row_count):
        raise OptionError(
            f"{found}, so it does not look like classes. Check that it is the target, convert it "
            'to numbers if it is an amount, or pass task="classes".',
            'task="classes"',
        )


def declared_order(y: Any) -> Sequence[Any] | None:
    """The levels of an ordered categorical, lowest first, or None for any other `y`."""
    if not _is_categorical(y):
        return None
    cells = read_cells(y)
    return cells.levels if cells.is_ranked else None


def _is_categorical(y: Any) -> bool:
    declared = str(getattr(y, "dtype", None) or getattr(y, "type", "")).lower()
    return declared.startswith(("categor", "enum", "dictionary"))


def put_in_order(
    classes: np.ndarray, labels: np.ndarray, levels: Sequence[Any]
) -> tuple[np.ndarray, np.ndarray]:
    """The classes in the order of the levels, and each row's new position among them."""
    order = match_labels(classes, np.fromiter(levels, object), "y").argsort()
    return classes[order], order.argsort().astype(labels.dtype)[labels]


def as_numbers(y: Any, targets: np.ndarray, task: str) -> Cells | None:
    """The targets as numbers, if the task and their type let them be an amount."""
    if not isinstance(task, str) or task not in TASKS:
        raise ValueError(f'task must be "auto", "classes" or "amount", not {task!r}.')
    is_text = targets.dtype.kind in "UST" or isinstance(targets[0], str)
    if task == "classes" or (task == "auto" and (_is_categorical(y) or is_text)):
        return None
    try:
        cells = read_cells(targets)
    except TypeError as error:
        raise TypeError(f"Cannot read y: {error}.") from None
    if cells.family in ("number", "duration") or (cells.family, task) == ("boolean", "amount"):
        return cells
    if task == "amount":
        example = next((level for level in cells.levels if isinstance(level, str)), targets[0])
        raise ValueError(f"An amount needs numbers, but y holds {example!r:.40}. Convert it.")
    return None


def choose_task(
    numbers: Cells, table: Iterable[Cells], keys: np.ndarray, weights: np.ndarray | None = None
) -> tuple[str, list[str]]:
    """Whether numbers are "classes" or an "amount", and a note if they could be either.

    `table` has the input columns, and `keys` a hash of each row of them.

    >>> x, keys = read_cells(range(240)), np.arange(240, dtype=np.uint64)
    >>> [choose_task(read_cells(y), [x], keys)[0] for y in (x.data // 10, x.data // 10 * 7 % 24)]
    ['amount', 'classes']
    """
    known = numbers.known()
    if known.dtype.kind in "fO" and not _are_whole(known.astype(float, copy=False)):
        return "amount", []
    value_count = distinct_count(known)
    row_count = len(known) if weights is None else max(len(known), int(min(weights.sum(), 2**62)))
    if value_count <= 2:
        return "classes", []
    if numbers.family == "duration" or not could_be_classes(value_count, row_count):
        return "amount", []
    if value_count <= settings.few_values:
        is_amount = 2 * value_count > max(settings.few_values, row_count)
    else:
        is_amount = _order_helps(numbers.data.astype(float) + 0.0, table, keys, weights)
    found = f"The target's {value_count:,} whole numbers were taken as "
    if is_amount and row_count < settings.noted_class_rows * value_count:
        return "amount", []
    if is_amount:
        return "amount", [found + 'an amount. Pass task="classes" if they are labels.']
    return "classes", [found + 'classes. Pass task="amount" if they are counts or measures.']


def _are_whole(values: np.ndarray) -> bool:
    return bool((np.floor(values) == values).all() and np.isfinite(values).all())


def _order_helps(
    values: np.ndarray, table: Iterable[Cells], keys: np.ndarray, weights: np.ndarray | None
) -> bool:
    """Whether the columns predict the rank of the values far better than after a renumbering.

    Each column is scored by the share of the ranks' variance that its bins explain. Where the
    columns predict no renumbering beyond chance, the order is believed.
    """
    whole = None if weights is None else whole_weights(weights)
    rows, counts = merged(mix(keys + mix(values.view(np.uint64))), whole)
    rows, counts = rows[: settings.probed_rows], counts[: settings.probed_rows].astype(float)
    columns, labels = [cells.take(rows) for cells in table], np.unique_inverse(values[rows])[1]
    evidence = count_evidence(columns, keys[rows], labels.astype(np.uint16), None, counts)
    ranks = _renumbered_ranks(np.bincount(labels, counts))[:, labels]
    squares = (ranks * ranks @ counts).clip(min=1)
    saved, noise = np.zeros(len(ranks)), 0.0
    for cells in columns:
        bins = quantile_bins(cells, settings.rough_bins)
        sizes = np.bincount(bins, counts)
        chance = (len(sizes) - 1) / evidence.total(len(rows))
        if chance < 0.5:
            sums = np.array([np.bincount(bins, own) for own in ranks * counts])
            explained = ((sums * sums / sizes).sum(axis=1) / squares - chance) / (1 - chance)
            saved -= np.log1p(-explained.clip(max=0.9999))  # twice the nats saved on each row
            noise += chance
    return bool(saved[1:].mean() <= noise or saved[0] > settings.order_gain * saved[1:].mean())


def _renumbered_ranks(sizes: np.ndarray) -> np.ndarray:
    """The centred rank of values with so many rows each: in their own order, then in others."""
    keys = mix(np.arange((1 + settings.renumberings) * len(sizes), dtype=np.uint64))
    orders = keys.reshape(-1, len(sizes)).argsort(axis=1)
    orders[0] = np.arange(len(sizes))
    middles = sizes[orders].cumsum(axis=1) - (sizes[orders] + sizes.sum()) / 2
    return np.take_along_axis(middles, orders.argsort(axis=1), axis=1)


def read_amounts(cells: Cells, rows: np.ndarray | slice) -> tuple[np.ndarray, list[str]]:
    """The amounts of these rows as finite floats, and notes on their unit."""
    amounts = cells.take(rows).floats()
    if len(bad := np.flatnonzero(~np.isfinite(amounts))):
        fault = "missing" if np.isnan(amounts[bad[0]]) else "infinite"
        others = f", and missing or infinite in {len(bad) - 1} more" if len(bad) > 1 else ""
        raise ValueError(
            f"y is {fault} in row {np.arange(len(cells))[rows][bad[0]]} (counting from 0){others}. "
            "Drop such rows or fill in their amounts."
        )
    if cells.family != "duration":
        return amounts, []
    usual = np.abs(amounts).max() / 10
    unit = next((name for name, size in TIME_UNITS.items() if size <= usual), "second")
    return amounts / TIME_UNITS[unit], [f"The target is a duration, given in {unit}s."]


def note_huge_amounts(amounts: np.ndarray, weights: np.ndarray | None) -> list[str]:
    """A note if a handful of rows hold much of the total. It gives their amounts only roughly.

    >>> note_huge_amounts(np.array([1.0] * 99 + [1234.0]), None)
    ['One row, with about 1,200, holds 93% of the total amount. Check it, as it moves the mean.']
    """
    sizes = np.abs(amounts) / len(amounts)
    shares = np.ones(len(sizes)) if weights is None else weights / weights.mean()
    total = float(sizes @ shares)
    rows = np.flatnonzero(sizes * (len(sizes) / settings.huge_multiple) > total)
    rows = rows[np.lexsort((-amounts[rows], -(sizes[rows] * shares[rows])))[:MAX_NAMED_AMOUNTS]]
    if len(rows) == 0 or (held := float(sizes[rows] @ shares[rows]) / total) < settings.huge_share:
        return []
    listed = "; ".join(f"{round_digits(amount, 2):,.12g}" for amount in amounts[rows])
    if len(rows) == 1:
        who, advice = f"One row, with about {listed}, holds", "Check it, as it moves the mean."
    else:
        who = f"{len(rows)} rows, with about {listed}, hold"
        advice = "Check them, as they move the mean."
    return [f"{who} {held:.0%} of the total amount. {advice}"]


def bands(amounts: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The greatest amount in each of a few bands of about equal weight, and each row's band.

    >>> bands(np.arange(10.0), None)[1].tolist()
    [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    """
    if weights is None:
        tops, counts = np.unique(amounts, return_counts=True)
    else:
        tops, inverse = np.unique(amounts, return_inverse=True)
        counts = np.bincount(inverse, whole_weights(weights)).astype(np.int64)
    if len(tops) > settings.amount_bands:
        gaps = quantiles(
            np.append(0, counts.cumsum()), np.array([0, len(tops)]), settings.amount_bands - 1
        )
        tops = tops[np.append(gaps, -1)]
    labels = np.zeros(len(amounts), np.uint8)
    for top in tops[:-1]:
        labels += amounts > top
    return tops, labels
