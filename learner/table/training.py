"""The training table: checked, typed and weighted, but still in raw values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from learner.table import weights as weighing
from learner.table.amounts import as_numbers, bands, is_amount, read_amounts
from learner.table.cells import Cells
from learner.table.column import Column
from learner.table.copies import excess
from learner.table.describing import describe
from learner.table.frames import Columns, Frame, Key, as_key, read_frame, refuse_duplicates
from learner.table.labels import label_column, read_labels
from learner.table.tests import Test
from learner.table.text_format import TextFormat

NOTED_EXCESS = 1.9  # the model says so if about half of the weight, or more, is no evidence
MAX_SPARSE_CELLS = 2**31  # each takes a byte or more while a sparse matrix is learned from

Rows = np.ndarray | slice


@dataclass(frozen=True, eq=False)
class Training:
    """The rows of positive weight. The codes of a category column index `Column.categories`."""

    columns: tuple[Column, ...]
    cells: dict[int, Cells]  # by column position; identifiers are left out
    class_array: np.ndarray
    labels: np.ndarray  # each row's class, in the smallest unsigned type
    weights: np.ndarray | None  # int64, or None if all are 1
    unit: float  # how many rows of evidence a weight of 1 stands for
    count_unit: float  # and how many rows in the counts that a model shows
    is_named: bool
    notes: tuple[str, ...]
    amounts: np.ndarray | None = None  # float64; the classes are then bands, named by their tops
    target_name: str | None = None
    row_weights: np.ndarray | None = None  # float64: the caller's own weights, for printed sums
    class_factors: np.ndarray | None = None  # the part of those that `class_weight` gave
    target_format: TextFormat | None = None
    row_keys: np.ndarray | None = None  # uint64: a hash of each row's cells
    has_copies: bool = False
    is_ordered: bool = False  # whether the classes stand in a declared order, lowest first
    exposure: np.ndarray | None = None  # float64, above 0; the bands are then those of the rate
    exposure_column: Column | None = None

    @cached_property
    def evidence(self) -> np.ndarray | None:
        """How many independent rows each row counts as, or None if each counts as one."""
        if self.weights is None:
            return None if self.unit == 1 else np.full(self.row_count, self.unit)
        return self.weights * float(self.unit)

    @property
    def row_count(self) -> int:
        return len(self.labels)

    @property
    def class_count(self) -> int:
        return len(self.class_array)

    @cached_property
    def total(self) -> int:
        """The sum of the whole weights."""
        return self.row_count if self.weights is None else int(self.weights.sum())

    @property
    def copy_keys(self) -> np.ndarray | None:
        """A number that copies of a row share, or None if rows that agree are independent draws."""
        return self.row_keys if self.has_copies else None

    def weigh(self, mask: np.ndarray) -> int:
        return int(np.count_nonzero(mask) if self.weights is None else self.weights @ mask)

    def outcomes(self, test: Test) -> np.ndarray:
        """The outcome of a test on each row."""
        return test.outcomes(self.cells[test.column.index])


def read_training(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    class_weight: Any = None,
    categorical: Any = None,
    identifiers: Any = None,
    feature_names: Any = None,
    task: str = "auto",
    *,
    special: Any = None,
    groups: Any = None,
    exposure: Any = None,
) -> Training:
    """Check and read the arguments of `fit`.

    >>> training = read_training([[1.5, "a"], [None, "b"]], ["no", "yes"])
    >>> [(column.name, column.kind, column.has_blanks) for column in training.columns]
    [('x0', 'float', True), ('x1', 'category', False)]
    """
    frame = read_frame(X)
    keys = _column_keys(frame, feature_names)
    targets = label_column(y, frame.row_count)
    described = X if isinstance(X, Columns) else Columns()
    sample_weight = described.weights if sample_weight is None else sample_weight
    kept, weights = _weighted_rows(sample_weight, len(targets))
    if exposure is not None and task == "classes":
        raise ValueError('exposure is for counts and costs. Drop it, or pass task="amount".')
    numbers = as_numbers(y, targets, task := task if exposure is None else "amount")
    exposure_at = None if exposure is None else _column_position(exposure, keys, "exposure")
    exposures = None if exposure_at is None else _read_exposure(frame.cells(exposure_at), kept)
    group_at = None
    if groups is not None and np.ndim(groups) == 0:
        group_at = _column_position(groups, keys, "groups")
    amounts = factors = None
    target_notes: list[str] = []
    if numbers is not None and (task == "amount" or is_amount(numbers.take(kept))):
        if class_weight is not None:
            raise ValueError(
                'y is an amount, so class_weight has no meaning. Drop it, or pass task="classes".'
            )
        amounts, target_notes = read_amounts(numbers, kept)
        whole = None if weights is None else weighing.whole_weights(weights[kept])[0]
        classes, labels = bands(amounts if exposures is None else amounts / exposures, whole)
    else:
        kept, classes, labels, factors = _read_classes(targets, kept, weights, class_weight)
    weights = None if weights is None else weights[kept]
    table = [frame.cells(position).take(kept) for position in range(frame.width)]
    is_auto = isinstance(identifiers, str) and identifiers == "auto" and "auto" not in keys
    listed = (
        None
        if identifiers is None or is_auto
        else column_positions(identifiers, keys, "identifiers")
    )
    forced = column_positions(categorical, keys, "categorical")
    whole, unit = (None, 1.0) if weights is None else weighing.whole_weights(weights)
    total = int(whole.sum()) if whole is not None and unit == 1 else len(labels)
    found = describe(keys, table, described.text_formats, forced, listed, total)
    columns = _with_special_codes(found.columns, found.cells, special)
    for position in exposure_at, group_at:
        found.cells.pop(position, None)
    usable = list(found.cells.values())
    overstated, has_copies = excess(usable, found.keys, labels, amounts, whole, unit)
    weighed = weighing.weigh(weights, whole, unit / overstated, labels, factors)
    if overstated >= NOTED_EXCESS:
        evidence = len(labels) if whole is None else whole.sum() * unit
        target_notes.append(
            "Copies and weights add no evidence, so the rows count as about "
            f"{float(f'{evidence / overstated:.2g}'):,.0f} independent ones."
        )
    name = _target_name(X, y)
    return Training(
        columns=columns,
        cells=found.cells,
        class_array=classes,
        labels=labels,
        weights=weighed.whole,
        unit=weighed.unit,
        count_unit=weighed.count_unit,
        is_named=frame.keys is not None or feature_names is not None,
        notes=(*found.notes, *target_notes),
        amounts=amounts,
        target_name=name,
        row_weights=weighed.shown,
        class_factors=weighed.factors,
        target_format=described.text_formats.get(name or ""),
        row_keys=found.keys,
        has_copies=has_copies,
        exposure=exposures,
        exposure_column=None if exposure_at is None else columns[exposure_at],
    )


def _read_exposure(cells: Cells, kept: Rows) -> np.ndarray:
    if cells.family != "number":
        raise ValueError("exposure must name a column of numbers, such as years at risk.")
    values = cells.data.astype(np.float64)
    if cells.mask is not None:
        values[cells.mask] = np.nan
    if len(bad := np.flatnonzero(~(np.isfinite(values) & (values > 0))[kept])):
        row = np.arange(len(values))[kept][bad[0]]
        raise ValueError(
            f"exposure must be a number above 0, but is {values[row]:g} in row {row} (counting "
            "from 0). Drop such rows, or fill in their exposure."
        )
    return values[kept]


def _with_special_codes(
    columns: tuple[Column, ...], cells: dict[int, Cells], special: Any
) -> tuple[Column, ...]:
    if special is None:
        return columns
    if not isinstance(special, Mapping):
        raise TypeError(
            f'special must be a dict such as {{"months": [-999]}}, not {special!r:.40}.'
        )
    found = list(columns)
    for name, codes in special.items():
        column = columns[_column_position(name, [column.key for column in columns], "special")]
        if column.kind not in ("integer", "float"):
            raise ValueError(f"special names {name!r}, which is not a column of numbers.")
        values = [column.read(code) for code in _listed(codes)]
        found[column.index] = replace(column, special=tuple(sorted(set(values))))
    return tuple(found)


def _column_position(name: Any, keys: list[Key], keyword: str) -> int:
    if np.ndim(name) != 0 or isinstance(name, bool):
        raise TypeError(f"{keyword} must name one column of X, not {name!r:.40}.")
    (position,) = column_positions([name], keys, keyword)
    return position


def _target_name(X: Any, y: Any) -> str | None:
    names = [getattr(y, "name", None), *getattr(y, "columns", ())]
    names.append(getattr(X, "target_name", None))
    return next((name for name in names if isinstance(name, str) and name), None)


def _column_keys(frame: Frame, feature_names: Any) -> list[Key]:
    if frame.row_count == 0 and not (frame.width == 0 and frame.keys == []):
        raise ValueError("X has no rows (0 samples). Pass at least one row.")
    if frame.width == 0:
        raise ValueError("X has no columns (0 features). Pass at least one column and one row.")
    if frame.is_sparse and frame.row_count * frame.width > MAX_SPARSE_CELLS:
        raise ValueError(
            f"X is a sparse matrix of {frame.row_count:,} rows by {frame.width:,} columns, and the "
            f"limit is {MAX_SPARSE_CELLS:,} cells. Keep its most frequent columns."
        )
    keys: list[Key] = frame.keys or [f"x{position}" for position in range(frame.width)]
    if feature_names is not None:
        given = _listed(feature_names)
        if len(given) != frame.width:
            raise ValueError(
                f"feature_names has {len(given)} names but X has {frame.width} columns. "
                "Give one name for each column."
            )
        names = [as_key(name) for name in given]
        if frame.keys not in (None, names, list(range(frame.width))):
            raise ValueError(
                "feature_names differs from the names that X has. Leave it out, or rename them."
            )
        keys = names
    refuse_duplicates(map(str, keys))
    return keys


def _weighted_rows(sample_weight: Any, row_count: int) -> tuple[Rows, np.ndarray | None]:
    """The rows of positive weight, and the weights of all rows."""
    if sample_weight is None:
        return slice(None), None
    weights = weighing.read_sample_weight(sample_weight, row_count)
    return slice(None) if weights.all() else np.flatnonzero(weights), weights


def _read_classes(
    targets: np.ndarray, kept: Rows, weights: np.ndarray | None, class_weight: Any
) -> tuple[Rows, np.ndarray, np.ndarray, np.ndarray | None]:
    """The rows whose class has weight too, their classes and labels, and the class factors."""
    classes, labels = read_labels(targets[kept])
    factors = weighing.class_factors(class_weight, list(classes.tolist()))
    if isinstance(class_weight, str):
        factors = weighing.balancing_factors(labels, None if weights is None else weights[kept])
    if factors is not None and not factors.all():
        kept = np.arange(len(targets))[kept][factors[labels] > 0]
        (classes, labels), factors = read_labels(targets[kept]), factors[factors > 0]
    return kept, classes, labels, factors


def _listed(names: Any) -> list[Any]:
    return list(names) if np.iterable(names) and not isinstance(names, str) else [names]


def column_positions(chosen: Any, keys: list[Key], keyword: str) -> set[int]:
    """The columns that a keyword selects by name, by position or with a mask."""
    if chosen is None or chosen is False:
        return set()
    items = _listed(chosen)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(keys):
            raise ValueError(f"{keyword} must list columns, or have one boolean for each column.")
        return set(np.flatnonzero(items).tolist())
    position_of: dict[Key, int] = {position: position for position in range(len(keys))}
    position_of |= {name: at for at, key in enumerate(keys) for name in (key, str(key))}
    if unknown := [item for item in items if as_key(item) not in position_of]:
        raise ValueError(
            f"{keyword} names {unknown}, which X does not have. Use positions or the names "
            f"{keys[:20]}{' and so on' * (len(keys) > 20)}."
        )
    return {position_of[as_key(item)] for item in items}
