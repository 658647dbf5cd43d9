"""From the arguments of `fit` to the training table: checked, typed and weighted raw values."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from learner.errors import OptionError
from learner.settings import settings
from learner.table import targets
from learner.table.cells import Cells, read_cells
from learner.table.column import Column
from learner.table.describing import (
    Described,
    Roles,
    describe,
    drop_identifiers,
    scan,
    sorted_categories,
)
from learner.table.evidence import Evidence, count_evidence, discount_groups, distinct_count
from learner.table.frames import Columns, Frame, Key, as_key, read_frame, refuse_duplicates
from learner.table.scalars import round_digits
from learner.table.tests import Test
from learner.table.text_format import TextFormat
from learner.table.weights import are_counts, on_grid, ratios, read_class_weight, read_sample_weight

MAX_SPARSE_CELLS = 2**31  # each takes a byte or more while a sparse matrix is learned from

Rows = np.ndarray | slice


@dataclass(frozen=True, eq=False)
class Training:
    """The rows of positive weight. The codes of a category column index `Column.categories`.

    Each row has two weights. Its `evidence` is how many independent rows it counts as, and decides
    what is learned. Its entry in `row_weights` is the caller's, and decides rates and means. The
    classes may have other shares in the one than in the other.
    """

    columns: tuple[Column, ...]
    cells: dict[int, Cells]  # the inputs, by position: no identifier, group or exposure
    class_array: np.ndarray  # of an amount: the greatest rate in each of a few bands
    labels: np.ndarray  # each row's class or band, in the smallest unsigned type
    weights: np.ndarray | None  # int64: the evidence in whole numbers, or None if all are 1
    unit: float  # the evidence of a whole weight of 1
    is_named: bool
    notes: tuple[str, ...]
    amounts: np.ndarray | None = None  # float64
    target_name: str | None = None
    target_format: TextFormat | None = None
    is_ordered: bool = False  # whether the classes stand in a declared order, lowest first
    exposure: np.ndarray | None = None  # float64, above 0
    exposure_column: Column | None = None
    row_weights: np.ndarray | None = None  # float64: sample weights times class weights
    class_factors: np.ndarray | None = None  # the part of those that `class_weight` gave
    row_keys: np.ndarray | None = None  # uint64: a hash of each row's cells
    has_repeats: bool = True  # whether two rows may agree in their cells and their target
    has_copies: bool = False  # whether rows that agree are copies, and not independent draws
    strides: np.ndarray | None = None  # in a subsample, by class: the table's rows for each row

    @property
    def row_count(self) -> int:
        return len(self.labels)

    @property
    def class_count(self) -> int:
        return len(self.class_array)

    @cached_property
    def evidence(self) -> np.ndarray | None:
        """How many independent rows each row counts as, or None if each counts as one."""
        if self.weights is None:
            return None if self.unit == 1 else np.full(self.row_count, self.unit)
        return self.weights * float(self.unit)

    @cached_property
    def total(self) -> int:
        """The sum of the whole weights."""
        return self.row_count if self.weights is None else int(self.weights.sum())

    @property
    def weights_or_ones(self) -> np.ndarray:
        """The `row_weights`, or 1 for each row if there are none."""
        return np.ones(self.row_count) if self.row_weights is None else self.row_weights

    @property
    def copy_keys(self) -> np.ndarray | None:
        """A number that copies of a row share, or None if rows that agree are independent draws."""
        return self.row_keys if self.has_copies else None

    def gathered(self, tests: Iterable[Test]) -> "Training":
        """The same table, with the tested columns laid out to be passed over many times."""
        tested = {test.column.index for test in tests}
        cells = {at: own.contiguous() if at in tested else own for at, own in self.cells.items()}
        return replace(self, cells=cells)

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
    named: Any = None,
) -> Training:
    """Check and read the arguments of `fit`. `named` maps the columns that other options name.

    >>> training = read_training([[1.5, "a"], [None, "b"]], ["no", "yes"])
    >>> [(column.name, column.kind, column.has_blanks) for column in training.columns]
    [('x0', 'float', True), ('x1', 'category', False)]
    """
    frame, source = read_frame(X), X if isinstance(X, Columns) else Columns()
    names, target_name = _column_keys(frame, feature_names), _target_name(X, y)
    roles = _read_roles(names, categorical, identifiers, special, groups, exposure, named)
    values = targets.label_column(y, frame.row_count)
    levels = source.orders.get(target_name or "") or targets.declared_order(y)
    numbers, task = _read_task(y, values, task, class_weight, exposure, levels is not None)
    sample_weight = source.weights if sample_weight is None else sample_weight
    kept, weights = _read_weights(sample_weight, class_weight, values)

    cells = [frame.cells(position).take(kept) for position in range(frame.width)]
    table = describe(names, cells, source.text_formats, roles)
    copies = int(weights.sum()) if weights is not None and are_counts(weights) else len(cells[0])
    drop_identifiers(table, roles, copies)
    exposures = None if roles.exposure is None else _read_exposure(cells[roles.exposure], kept)
    group_of = _read_groups(groups, roles, cells, kept, frame.row_count)

    notes: list[str] = []
    chosen, amounts = "classes" if numbers is None else task, None
    if numbers is not None and task == "auto":
        inputs = table.cells.values()
        chosen, notes = targets.choose_task(numbers.take(kept), inputs, table.keys, weights)
    if numbers is not None and chosen == "amount":
        amounts, unit_notes = targets.read_amounts(numbers, kept)
        classes, labels = targets.bands(_rates(amounts, exposures), weights)
        notes += unit_notes + targets.note_huge_amounts(amounts, weights)
    else:
        classes, labels = targets.read_labels(values[kept])
        targets.check_class_count(len(classes), copies, task)
        if levels is not None:
            classes, labels = targets.put_in_order(classes, labels, levels)

    evidence, keys = _count_evidence(table, labels, amounts, weights, exposures, group_of)
    if evidence.has_copies and (evidence.has_repeats or copies > len(labels)):
        # Copies may have hidden an identifier.
        drop_identifiers(table, roles, max(distinct_count(keys), evidence.total(len(keys))))
    row_weights, factors = _row_weights(weights, class_weight, classes, labels)
    return Training(
        columns=tuple(table.columns),
        cells=table.cells,
        class_array=classes,
        labels=labels,
        weights=evidence.weights,
        unit=evidence.unit,
        is_named=frame.keys is not None or feature_names is not None,
        notes=(*table.notes, *notes, *_note_evidence(evidence, len(labels), group_of is not None)),
        amounts=amounts,
        target_name=target_name,
        target_format=source.text_formats.get(target_name or ""),
        is_ordered=levels is not None and amounts is None,
        exposure=exposures,
        exposure_column=None if roles.exposure is None else table.columns[roles.exposure],
        row_weights=row_weights,
        class_factors=factors,
        row_keys=keys,
        has_repeats=evidence.has_repeats,
        has_copies=evidence.has_copies,
    )


def read_outputs(
    read: Callable[[Any, Any, Any], Training], y: Any, sample_weight: Any, class_weight: Any
) -> list[Training]:
    """A training table for each column of `y`, without the rows that the column masks.

    `read` takes one column's labels, row weights and class weights. A list of class weights has an
    entry for each column, as in scikit-learn.
    """
    outputs = targets.split_outputs(y)
    if outputs is None:
        return [read(y, sample_weight, class_weight)]
    by_output = class_weight if isinstance(class_weight, list) else [class_weight] * len(outputs)
    if len(by_output) != len(outputs):
        raise ValueError(f"class_weight lists {len(by_output)} outputs, but y has {len(outputs)}.")
    trainings = []
    for (name, labels), class_weights in zip(outputs.items(), by_output, strict=True):
        try:
            training = read(*_unmasked(labels, sample_weight), class_weights)
        except ValueError as error:
            options = getattr(error, "options", ())
            raise OptionError(f"For the output {name!r}: {error}", *options) from None
        trainings.append(replace(training, target_name=name))
    return trainings


def _unmasked(labels: Any, sample_weight: Any) -> tuple[Any, Any]:
    """Labels and row weights, in which a masked label is a don't-care."""
    if not np.ma.is_masked(labels):
        return labels, sample_weight
    weights = 1 if sample_weight is None else read_sample_weight(sample_weight, len(labels))
    return labels.data, weights * ~labels.mask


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


def _read_roles(
    keys: list[Key],
    categorical: Any,
    identifiers: Any,
    special: Any,
    groups: Any,
    exposure: Any,
    named: Any,
) -> Roles:
    if not isinstance(special, Mapping | None):
        raise TypeError(
            f'special must be a dict such as {{"months": [-999]}}, not {special!r:.40}.'
        )
    codes = {
        _column_position(name, keys, "special"): _listed(own)
        for name, own in (special or {}).items()
    }
    forced = column_positions(categorical, keys, "categorical")
    others = column_positions(list(named), keys, "monotone") if isinstance(named, Mapping) else ()
    is_auto = identifiers is None or (
        isinstance(identifiers, str) and identifiers == "auto" and "auto" not in keys
    )
    has_group_column = isinstance(groups, str | int | np.integer)
    return Roles(
        categorical=forced,
        identifiers=None if is_auto else column_positions(identifiers, keys, "identifiers"),
        special=codes,
        exposure=None if exposure is None else _column_position(exposure, keys, "exposure"),
        groups=_column_position(groups, keys, "groups") if has_group_column else None,
        named={*forced, *codes, *others},
    )


def _read_task(
    y: Any, values: np.ndarray, task: str, class_weight: Any, exposure: Any, is_ordered: bool
) -> tuple[Cells | None, str]:
    """The targets as numbers if they may be an amount, and the task as the options settle it."""
    if exposure is not None and task == "classes":
        message = 'exposure is for counts and costs. Drop it, or pass task="amount".'
        raise OptionError(message, "exposure", 'task="amount"')
    if task == "auto" and exposure is not None:
        task = "amount"
    elif task == "auto" and (is_ordered or class_weight is not None):
        task = "classes"
    if task == "amount" and class_weight is not None:
        message = 'y is an amount, so class_weight has no meaning. Drop it, or pass task="classes".'
        raise OptionError(message, "class_weight", 'task="classes"')
    return targets.as_numbers(y, values, task), task


def _read_weights(
    sample_weight: Any, class_weight: Any, values: np.ndarray
) -> tuple[Rows, np.ndarray | None]:
    """The rows that have weight and whose class has weight, and their sample weights."""
    if sample_weight is None and not isinstance(class_weight, Mapping):
        return slice(None), None
    weights = read_sample_weight(1 if sample_weight is None else sample_weight, len(values))
    kept = np.flatnonzero(weights)
    if isinstance(class_weight, Mapping):
        classes, labels = targets.read_labels(values[kept])
        kept = kept[read_class_weight(class_weight, classes.tolist(), labels, None)[labels] > 0]
    weights = weights[kept]
    rows = slice(None) if len(kept) == len(values) else kept
    return rows, None if (weights == 1).all() else on_grid(weights)


def _row_weights(
    weights: np.ndarray | None, class_weight: Any, classes: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The sample weights times the classes' factors, and those factors, of which the least is 1."""
    if class_weight is None:
        return weights, None
    if isinstance(class_weight, Mapping):
        class_weight = {label: class_weight.get(label, 1) for label in classes.tolist()}
    factors = ratios(read_class_weight(class_weight, classes.tolist(), labels, weights))
    if factors.max() == 1:
        return weights, None
    return on_grid(factors[labels] if weights is None else factors[labels] * weights), factors


def _read_exposure(cells: Cells, kept: Rows) -> np.ndarray:
    if cells.family != "number":
        message = "exposure must name a column of numbers, such as years at risk."
        raise OptionError(message, "exposure")
    values = cells.floats()
    if len(bad := np.flatnonzero(~(np.isfinite(values) & (values > 0)))):
        row = bad[0] if isinstance(kept, slice) else kept[bad[0]]
        raise OptionError(
            f"exposure must be a number above 0, but is {values[bad[0]]:g} in row {row} (counting "
            "from 0). Drop such rows, or fill in their values.",
            "exposure",
        )
    return values


def _rates(amounts: np.ndarray, exposures: np.ndarray | None) -> np.ndarray:
    if exposures is None:
        return amounts
    if amounts.min() < 0:
        message = f"exposure is for counts and costs, but y holds {amounts.min():g}. Correct it."
        raise OptionError(message, "exposure")
    return amounts / exposures


def _read_groups(
    groups: Any, roles: Roles, table: list[Cells], kept: Rows, row_count: int
) -> Cells | None:
    """Each row's group as a category, from a column of the table or from a list of values."""
    if groups is None:
        return None
    if roles.groups is not None:
        return sorted_categories(table[roles.groups].as_categories(), True)
    if not hasattr(groups, "__len__") or len(groups) != row_count:
        raise ValueError(
            f"groups must name one column of X, or hold a value for each of its {row_count} rows."
        )
    try:
        return sorted_categories(read_cells(groups).take(kept).as_categories(), True)
    except TypeError as error:
        raise TypeError(f"Cannot read groups: {error}.") from None


def _count_evidence(
    table: Described,
    labels: np.ndarray,
    amounts: np.ndarray | None,
    weights: np.ndarray | None,
    exposures: np.ndarray | None,
    groups: Cells | None,
) -> tuple[Evidence, np.ndarray]:
    """The evidence of the rows, and their hashes, in which the exposure and the group now count."""
    columns, keys = list(table.cells.values()), table.keys
    for offset, cells in enumerate([groups, None if exposures is None else read_cells(exposures)]):
        if cells is not None:
            columns.append(cells)
            keys = keys + scan({len(table.columns) + offset: cells}, len(keys))[1]
    evidence = count_evidence(columns, keys, labels, amounts, weights)
    if groups is None:
        return evidence, keys
    numbers, is_blank = groups.data.astype(np.intp), groups.data < 0
    numbers[is_blank] = len(groups.levels) + np.arange(np.count_nonzero(is_blank))  # each its own
    if amounts is None:
        largest = np.argsort(-np.bincount(labels), kind="stable")[: settings.subset_classes]
        values = [(labels == label).astype(float) for label in largest]
    else:
        values = [_rates(amounts, exposures) / (np.abs(amounts).max() or 1)]
    return discount_groups(evidence, numbers, table.cells, values), keys


def _note_evidence(evidence: Evidence, row_count: int, has_groups: bool) -> list[str]:
    total = evidence.total(row_count)
    if total >= settings.noted_evidence_share * row_count:
        return []
    cause = "Rows of one group are alike" if has_groups else "Copies and weights add no evidence"
    return [f"{cause}, so the rows count as about {round_digits(total, 2):,.0f} independent ones."]


def _listed(names: Any) -> list[Any]:
    return list(names) if np.iterable(names) and not isinstance(names, str) else [names]


def _column_position(name: Any, keys: list[Key], keyword: str) -> int:
    if np.ndim(name) != 0 or isinstance(name, bool):
        raise TypeError(f"{keyword} must name one column of X, not {name!r:.40}.")
    (position,) = column_positions([name], keys, keyword)
    return position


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
        raise OptionError(
            f"{keyword} names {unknown}, which X does not have. Use positions or the names "
            f"{keys[:20]}{' and so on' if len(keys) > 20 else ''}.",
            keyword,
        )
    return {position_of[as_key(item)] for item in items}
