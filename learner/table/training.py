"""The training table: checked, typed and weighted, but still in raw values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from learner.graph import Graph
from learner.table import weights as weighing
from learner.table.amounts import as_numbers, bands, is_amount, read_amounts
from learner.table.cells import Cells, as_dates
from learner.table.column import Column, Kind
from learner.table.frames import Frame, Key, as_key, read_frame, refuse_duplicates
from learner.table.identifiers import is_identifier
from learner.table.labels import label_column, read_labels
from learner.table.matching import DECIMAL
from learner.table.routing import as_mask, outcome_sets, reach_sets
from learner.table.scalars import DAY, TIME_RANGE, category_order
from learner.table.spelling import Columns, Spelling
from learner.table.tests import Test, conform

# A column with this many numbers and so few words is a numeric one with placeholders in it.
MIN_NUMBERS, MAX_PLACEHOLDERS = 20, 3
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
    row_weights: np.ndarray | None = None  # float64: `sample_weight` as given, for printed sums
    target_spelling: Spelling | None = None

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

    @cached_property
    def class_rows(self) -> list[np.ndarray]:
        """The row numbers of each class."""
        ends = np.bincount(self.labels).cumsum()
        return np.split(self.labels.argsort(kind="stable"), ends[:-1])

    def weigh(self, mask: np.ndarray) -> int:
        return int(np.count_nonzero(mask) if self.weights is None else self.weights @ mask)

    def outcomes(self, test: Test) -> np.ndarray:
        """The outcome of a test on each row."""
        return test.outcomes(self.cells[test.column.index])

    def outcome_sets(self, tests: Sequence[Test]) -> list[int]:
        """The rows for which each test holds, as the bits of an int."""
        return outcome_sets(tests, self.cells)


def read_training(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    class_weight: Any = None,
    categorical: Any = None,
    identifiers: Any = None,
    feature_names: Any = None,
    task: str = "auto",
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
    numbers = as_numbers(y, targets, task)
    amounts = factors = None
    target_notes: list[str] = []
    if numbers is not None and (task == "amount" or is_amount(numbers.take(kept))):
        if class_weight is not None:
            raise ValueError(
                'y is an amount, so class_weight has no meaning. Drop it, or pass task="classes".'
            )
        amounts, target_notes = read_amounts(numbers, kept)
        whole = None if weights is None else weighing.whole_weights(weights[kept])[0]
        classes, labels = bands(amounts, whole)
    else:
        kept, classes, labels, factors = _read_classes(targets, kept, class_weight)
    weights = None if weights is None else weights[kept]
    table = [frame.cells(position).take(kept) for position in range(frame.width)]
    forced = _positions(categorical, keys, "categorical")
    spellings = [described.spellings.get(str(key)) for key in keys]
    for index, found in enumerate(table):
        if index in forced:
            table[index] = replace(found, is_ranked=False)
        elif found.levels and not found.is_ranked and (dates := as_dates(found)) is not None:
            table[index], spellings[index] = dates, spellings[index] or Spelling()
    if isinstance(identifiers, str) and identifiers == "auto" and "auto" not in keys:
        identifiers = None
    left_out, notes = _find_identifiers(identifiers, keys, table, weights)
    columns, cells = [], {}
    for index, (key, found) in enumerate(zip(keys, table, strict=True)):
        if index not in forced and (identifiers is None or index not in left_out):
            notes += _remarks(key, found)
        if index in left_out:
            kind: Kind = "category" if found.family == "category" else "float"
            columns.append(Column(key, index, kind))
            continue
        column, cells[index] = _describe(key, index, found, index in forced)
        columns.append(replace(column, spelling=spellings[index]) if spellings[index] else column)
    weighed = _weigh(weights, labels, class_weight is not None, factors)
    is_named = frame.keys is not None or feature_names is not None
    name = _target_name(X, y)
    return Training(
        *(tuple(columns), cells, classes, labels, *weighed, is_named, (*notes, *target_notes)),
        *(amounts, name, weights, described.spellings.get(name or "")),
    )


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
    targets: np.ndarray, kept: Rows, class_weight: Any
) -> tuple[Rows, np.ndarray, np.ndarray, np.ndarray | None]:
    """The rows whose class has weight too, their classes and labels, and the class factors."""
    classes, labels = read_labels(targets[kept])
    factors = weighing.class_factors(class_weight, list(classes.tolist()))
    if factors is not None and not factors.all():
        kept = np.arange(len(targets))[kept][factors[labels] > 0]
        (classes, labels), factors = read_labels(targets[kept]), factors[factors > 0]
    return kept, classes, labels, factors


def _weigh(
    weights: np.ndarray | None, labels: np.ndarray, by_class: bool, factors: np.ndarray | None
) -> tuple[np.ndarray | None, float, float]:
    whole, unit = (None, 1.0) if weights is None else weighing.whole_weights(weights)
    count_unit = unit
    if by_class:
        whole = np.ones(len(labels), np.int64) if whole is None else whole
        whole, unit, count_unit = weighing.weigh_classes(whole, unit, labels, factors)
    return None if whole is None or (whole == 1).all() else whole, unit, count_unit


def _listed(names: Any) -> list[Any]:
    return list(names) if np.iterable(names) and not isinstance(names, str) else [names]


def _positions(chosen: Any, keys: list[Key], keyword: str) -> set[int]:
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


def _find_identifiers(
    identifiers: Any, keys: list[Key], table: list[Cells], weights: np.ndarray | None
) -> tuple[set[int], list[str]]:
    if identifiers is None:
        copies = weights if weights is not None and weighing.is_whole(weights) else None
        found = [at for at, c in enumerate(table) if is_identifier(str(keys[at]), c, table, copies)]
        reason = ": nearly every row has its own value. Pass identifiers=[] to use it."
    else:
        found, reason = sorted(_positions(identifiers, keys, "identifiers")), ", as asked."
    return set(found), [f"Left out {keys[at]!r} as an identifier{reason}" for at in found]


def _describe(key: Key, index: int, cells: Cells, is_categorical: bool) -> tuple[Column, Cells]:
    if cells.family == "boolean":
        column = Column(key, index, "boolean", (False, True), has_blanks=cells.blanks() is not None)
        return column, conform(column, cells)
    if is_categorical or cells.family == "category":
        cells = cells if cells.is_ranked else _sort_categories(cells.as_categories())
        column = Column(key, index, "category", tuple(cells.levels), is_ranked=cells.is_ranked)
        return replace(column, has_blanks=cells.blanks() is not None), cells
    dense = cells.contiguous()
    blanks = dense.blanks()
    values = dense.data if blanks is None else dense.data[~blanks]
    if not len(values):
        return Column(key, index, "float", has_blanks=True), cells
    low, high = values[[values.argmin(), values.argmax()]].tolist()
    kind = _ordered_kind(cells.family, values, max(abs(low), abs(high)))
    if cells.family != "number" and not TIME_RANGE[0] <= low <= high <= TIME_RANGE[1]:
        raise ValueError(f"Column {key!r} has times outside the years 1 to 9999. Blank them out.")
    if kind == "integer":
        low, high = int(low), int(high)
    elif kind == "float":
        low, high = low + 0, high + 0  # -0.0 and 0.0 tie, so row order would choose between them
    return Column(key, index, kind, (), low, high, blanks is not None), cells


def _ordered_kind(family: str, values: np.ndarray, magnitude: float) -> Kind:
    if family == "datetime":
        return "datetime" if (values % DAY).any() else "date"
    if family != "number":
        return "zoned" if family == "zoned" else "duration"
    if values.dtype.kind == "O":
        return "integer" if all(value % 1 == 0 for value in values) else "float"
    if values.dtype.kind == "f":
        is_whole = magnitude < 2**64 and values[0] % 1 == 0 and weighing.is_whole(values)
        return "integer" if is_whole else "float"
    return "integer"


def _sort_categories(cells: Cells) -> Cells:
    """Codes into the sorted list of the categories that occur."""
    levels = cells.levels
    is_used = np.zeros(len(levels) + 1, bool)
    is_used[cells.data] = True
    used = np.flatnonzero(is_used[:-1]).tolist()
    used.sort(key=lambda code: category_order(levels[code]))
    recode = np.full(len(levels) + 1, -1, np.min_scalar_type(-len(levels) - 2))
    recode[used] = np.arange(len(used))
    return Cells("category", recode[cells.data], levels=[levels[code] for code in used])


def _remarks(key: Key, cells: Cells) -> list[str]:
    """Notes on a column that is not read as its owner may expect."""
    if cells.is_rounded:
        return [f"Column {key!r} has times finer than a microsecond; thresholds are not finer."]
    words = [level for level in cells.levels if isinstance(level, str)]
    number_count = len(cells.levels) - len(words)
    if not number_count:
        if (
            len(words) >= MIN_NUMBERS
            and all(word == "nan" or DECIMAL.fullmatch(word) for word in words)
            and "." in "".join(words)
        ):
            return [f"Column {key!r} holds numbers as text. Convert it to get thresholds."]
        return []
    if 0 < len(words) <= MAX_PLACEHOLDERS and number_count >= MIN_NUMBERS:
        raise ValueError(
            f"Column {key!r} holds numbers and also the text {sorted(words)}. Replace that text "
            "with None if it marks a blank, or name the column in `categorical`."
        )
    return [f"Column {key!r} mixes numbers and text, so each value is a category."] if words else []


def count_classes(
    training: Training, tests: Sequence[Test], graph: Graph
) -> tuple[np.ndarray, np.ndarray]:
    """The weight of each class at each leaf and at each node.

    >>> training = read_training([[1], [2], [3]], ["a", "b", "b"])
    >>> count_classes(training, [], Graph((), ~0))[0]
    array([[1., 2.]])
    """
    leaf_count = -min([graph.root, *(ref for _, *refs in graph.nodes for ref in refs)])
    counts = np.zeros((len(graph.nodes) + leaf_count, training.class_count))
    holds = training.outcome_sets(tests)
    for ref, reached in reach_sets(graph, holds, training.row_count):
        rows = np.flatnonzero(as_mask(reached, training.row_count))
        weights = None if training.weights is None else training.weights[rows]
        counts[ref] = np.bincount(training.labels[rows], weights, training.class_count)
    counts *= training.count_unit
    return counts[::-1][:leaf_count].copy(), counts[: len(graph.nodes)]
