"""Tables and single rows in any container, and how a model finds its columns in them."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from learner.table.cells import Cells, ranked, read_cells
from learner.table.column import Column, conform
from learner.table.text_format import TextFormat

Key = str | int

TABLE_FORMS = "a DataFrame, a 2-D array, a list of rows or a dict of columns"
BLOCK_ROWS = 1 << 18  # rows that are tested at once, which bounds the memory in use
MATRIX_BLOCK_ROWS = 1 << 16
GATHER_ROWS = 1 << 11  # rows of a row-major array that are transposed within the cache

Block = tuple[int, dict[int, Cells]]  # a number of rows, and their cells by training position


class Columns(dict[str, Any]):
    """A file's columns by name, with what the file says about them, for `fit` to remember."""

    def __init__(self, *columns: Any) -> None:
        super().__init__(*columns)
        self.target_name: str | None = None
        self.text_formats: dict[str, TextFormat] = {}  # of the columns and target that were text
        self.orders: dict[str, tuple[Any, ...]] = {}  # ordered categories, lowest first
        self.categorical: set[str] = set()  # the columns that were asked for as categories
        self.weights: Any = None  # of the rows, if the format has them
        self.is_specification = False  # whether the rows are all the points that matter
        self.specification: Any = None  # the PLA whose cubes they stand for, if any

    def take(self, rows: Any) -> "Columns":
        """Only these rows."""
        part = Columns({name: column[rows] for name, column in self.items()})
        vars(part).update(vars(self), weights=None if self.weights is None else self.weights[rows])
        part.is_specification, part.specification = False, None
        return part


@dataclass(frozen=True, eq=False)
class Frame:
    """A table whose columns are still in the caller's container."""

    row_count: int
    width: int
    keys: list[Key] | None  # None if the columns have no names
    source: Callable[[int], Any]  # the column at a position
    orders: Mapping[Any, Sequence[Any]] = field(default_factory=dict)  # declared levels, by key
    categorical: Container[Any] = ()  # the keys of the columns that were declared categories
    is_sparse: bool = False

    def cells(self, position: int) -> Cells:
        name = position if self.keys is None else self.keys[position]
        try:
            cells = read_cells(self.source(position))
            cells = replace(cells, is_declared=True) if name in self.categorical else cells
            return ranked(cells, self.orders[name]) if name in self.orders else cells
        except TypeError as error:
            raise TypeError(f"Cannot read column {name!r}: {error}.") from None

    @cached_property
    def names(self) -> list[str]:
        return list(map(str, self.keys or ()))


def read_frame(table: Any) -> Frame:
    """Open a table without reading its values.

    >>> frame = read_frame({"age": [30, 40, 50], "sex": ["f", "m", "f"]})
    >>> frame.row_count, frame.keys
    (3, ['age', 'sex'])
    """
    if isinstance(table, np.ndarray):
        return _from_array(table)
    if isinstance(table, Mapping):
        return _from_columns(table)
    if hasattr(table, "iloc") and hasattr(table, "columns"):
        return _from_pandas(table)
    if hasattr(table, "toarray"):
        return _from_sparse(table)
    if hasattr(type(table), "schema"):
        return _from_narwhals(table)
    if hasattr(table, "__array__"):
        return _from_array(np.asarray(table))
    if isinstance(table, str | bytes | set) or not isinstance(table, Iterable):
        raise TypeError(f"X is a {type(table).__name__}. Pass {TABLE_FORMS}.")
    return _from_rows(list(table))


def as_key(label: Any) -> Key:
    """A column's label as a string, or as an int if it is one."""
    if type(label) is str:
        return label
    is_int = isinstance(label, int | np.integer) and not isinstance(label, bool)
    return int(label) if is_int else str(label)


def _from_array(array: np.ndarray) -> Frame:
    if fields := array.dtype.names:
        return _from_columns({name: array[name] for name in fields})
    if array.shape == (0,):
        return _from_rows([])
    if array.ndim != 2:
        raise _not_two_dimensional(f"has shape {array.shape}")
    matrix = np.asarray(array) if isinstance(array, np.matrix) else array
    return Frame(len(matrix), matrix.shape[1], None, lambda position: matrix[:, position])


def _from_sparse(table: Any) -> Frame:
    """A scipy matrix, of which each column is made dense when it is read, in bytes if it can be."""
    if table.ndim != 2:
        raise _not_two_dimensional(f"has shape {table.shape}")
    matrix = table.tocsc(copy=True)
    matrix.sum_duplicates()

    def column(position: int) -> np.ndarray:
        span = slice(*matrix.indptr[position : position + 2])
        stored = matrix.data[span]
        is_small = stored.dtype.kind in "fiu" and np.array_equal(stored, stored.clip(0, 255) // 1)
        dense = np.zeros(matrix.shape[0], np.uint8 if is_small else stored.dtype)
        dense[matrix.indices[span]] = stored
        return dense

    return Frame(matrix.shape[0], matrix.shape[1], None, column, is_sparse=True)


def _from_pandas(table: Any) -> Frame:
    labels = table.columns.tolist()
    keys = [as_key(label) for label in labels]
    return Frame(len(table), len(keys), keys, lambda position: table[labels[position]])


def _from_narwhals(table: Any) -> Frame:
    import narwhals as nw

    if type(table).__name__ == "RecordBatch":
        import pyarrow

        table = pyarrow.Table.from_batches([table])
    refuse_duplicates(getattr(table, "column_names", ()))
    frame = nw.from_native(table)
    if not isinstance(frame, nw.DataFrame):
        raise TypeError("X is a lazy frame. Pass X.collect().")
    names = frame.columns
    return Frame(len(frame), len(names), list(names), lambda at: frame.get_column(names[at]))


def _from_columns(table: Mapping[Any, Any]) -> Frame:
    keys, sources = [as_key(label) for label in table], list(table.values())
    for key, source in zip(keys, sources, strict=True):
        if not _is_sequence(source):
            raise ValueError(
                f"Column {key!r} is one {type(source).__name__}, not a list of values. "
                "Give each column one value for each row, or use predict_one for a single row."
            )
        if len(source) != len(sources[0]):
            raise ValueError(
                f"Column {key!r} has {len(source)} values but column {keys[0]!r} has "
                f"{len(sources[0])}. Give all columns the same length."
            )
    frame = Frame(len(sources[0]) if sources else 0, len(keys), keys, sources.__getitem__)
    if isinstance(table, Columns):
        return replace(frame, orders=table.orders, categorical=table.categorical)
    return frame


def _from_rows(rows: list[Any]) -> Frame:
    if not rows:
        return Frame(0, 0, None, lambda position: [])
    if all(hasattr(row, "keys") for row in rows):
        labels = list(dict.fromkeys(label for row in rows for label in row.keys()))  # noqa: SIM118
        records = [row if isinstance(row, Mapping) else dict(row) for row in rows]
        if any(len(record) != len(labels) for record in records):
            labels.sort(key=str)  # or the row order would decide the column order
        keys = [as_key(label) for label in labels]
        return Frame(len(rows), len(keys), keys, lambda at: [r.get(labels[at]) for r in records])
    if not all(map(_is_sequence, {type(row): row for row in rows}.values())):
        raise _not_two_dimensional("holds single values where rows should be")
    width = len(rows[0])
    if len(set(map(len, rows))) > 1:
        number = next(number for number, row in enumerate(rows) if len(row) != width)
        raise ValueError(
            f"Row {number} has {len(rows[number])} values but row 0 has {width}. "
            "Give all rows the same length, with None for a blank."
        )
    fields = getattr(rows[0], "_fields", None)
    return Frame(len(rows), width, fields and list(fields), lambda at: [row[at] for row in rows])


def _is_sequence(value: Any) -> bool:
    is_single = isinstance(value, str | bytes | Mapping | set) or getattr(value, "ndim", 1) == 0
    return hasattr(value, "__len__") and not is_single


def _not_two_dimensional(fault: str) -> ValueError:
    return ValueError(
        f"X {fault}, but must be {TABLE_FORMS}. Reshape your data to rows by columns, "
        "or use predict_one for a single row."
    )


def refuse_duplicates(names: Iterable[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(f"X has duplicate column names: {repeated}. Rename or drop the copies.")


def locate(frame: Frame, wanted: Sequence[Column], width: int, is_named: bool) -> list[int]:
    """Where the wanted columns of a training table of `width` columns stand in `frame`.

    Names decide when both tables have them, and positions otherwise.
    """
    positions = [column.index for column in wanted]
    if frame.keys is None:
        if not width and wanted:
            raise ValueError(
                "The model was read from a text, which does not give its columns' positions. "
                "Pass them with names."
            )
        if width and frame.width != width:
            raise ValueError(
                f"The input has {frame.width} columns but the model was trained on {width}. "
                "Pass all columns in their training order, or pass them with names."
            )
        return positions
    position_of = {name: position for position, name in enumerate(frame.names)}
    choices = [[column.name for column in wanted]]
    if not is_named or frame.keys == list(range(width)):
        choices.append(list(map(str, positions)))  # labels that are training positions
    for names in choices:
        if all(name in position_of for name in names):
            if len(position_of) < frame.width:
                refuse_duplicates(filter(set(names).__contains__, frame.names))
            found = [position_of[name] for name in names]
            if not is_named and frame.width == width and found != positions:
                _refuse_ambiguous(frame.names, names)
            return found
    if not is_named and frame.width == width:
        return positions
    absent = [column.key for column in wanted if column.name not in position_of]
    if any(f"_{position}" == name for position, name in enumerate(frame.names)):
        raise ValueError(
            f"The model tests the columns {absent}, but a named tuple has replaced some names. "
            'Pass the table itself, or its rows as dicts, as from to_dict("records").'
        )
    raise ValueError(
        f"The model tests the columns {absent}, which are missing from the input. "
        "Add them, with None for a blank."
    )


def _refuse_ambiguous(names: list[str], wanted: list[str]) -> None:
    """Names such as x1, x2, x3 need not mean the x0, x1, x2 that stood in for no names."""
    if {name.removeprefix("x") for name in names} != set(map(str, range(len(names)))):
        raise ValueError(
            f"The model was trained without column names, and it is unclear whether {wanted} "
            "should be found by name or by position. Pass an array, or fit with feature_names."
        )


def read_columns(table: Any, wanted: Sequence[Column], width: int, is_named: bool) -> Block:
    """The wanted columns of a table that stands for a training table of `width` columns."""
    frame = read_frame(table)
    if frame.row_count == 0 and frame.keys is None:
        return 0, {}
    pairs = zip(wanted, locate(frame, wanted, width, is_named), strict=True)
    return frame.row_count, {column.index: conform(column, frame.cells(at)) for column, at in pairs}


def read_blocks(
    table: Any, wanted: Sequence[Column], width: int, is_named: bool
) -> Iterator[Block]:
    """`read_columns`, some rows at a time. A block is valid until the next is asked for."""
    is_matrix = type(table) is np.ndarray and table.ndim == 2 and table.dtype.kind in "fiub"
    if is_matrix and table.flags.c_contiguous and len(table) > GATHER_ROWS:
        for part in _transposed(table, locate(read_frame(table), wanted, width, is_named)):
            pairs = zip(wanted, part, strict=True)
            yield part.shape[1], {c.index: conform(c, read_cells(data)) for c, data in pairs}
        return
    row_count, cells = read_columns(table, wanted, width, is_named)
    for start in range(0, row_count, BLOCK_ROWS):
        stop = min(start + BLOCK_ROWS, row_count)
        yield stop - start, {at: column.take(slice(start, stop)) for at, column in cells.items()}


def _transposed(matrix: np.ndarray, positions: list[int]) -> Iterator[np.ndarray]:
    """Some columns of a row-major array, in one pass over it and not one for each."""
    buffer = np.empty((len(positions), min(len(matrix), MATRIX_BLOCK_ROWS)), matrix.dtype)
    chosen = np.array(positions, np.intp)
    for start in range(0, len(matrix), MATRIX_BLOCK_ROWS):
        block = matrix[start : start + MATRIX_BLOCK_ROWS]
        part = buffer[:, : len(block)]
        for at in range(0, len(block), GATHER_ROWS):
            part[:, at : at + GATHER_ROWS] = block[at : at + GATHER_ROWS].take(chosen, axis=1).T
        yield part


def read_row(row: Any, wanted: Sequence[Column], width: int, is_named: bool) -> list[Any]:
    """The caller's own values of the wanted columns in a mapping or a sequence."""
    if hasattr(row, "_asdict"):
        row = row._asdict()
    elif isinstance(row, np.void) and row.dtype.names:
        row = {name: row[name] for name in row.dtype.names}
    if hasattr(row, "columns") or getattr(row, "ndim", 1) > 1:
        raise TypeError("Expected one row but got a table. Use predict, or pass one of its rows.")
    labels = None
    if hasattr(row, "keys"):
        labels = _as_list(row.keys())
        values = list(row.values()) if isinstance(row, Mapping) else _as_list(row)
    elif isinstance(row, str | bytes | set) or not hasattr(row, "__len__"):
        raise TypeError(
            f"A row is a mapping from names to values or a sequence, not a {type(row).__name__}."
        )
    else:
        values = list(row)
    frame = Frame(1, len(values), labels and list(map(as_key, labels)), values.__getitem__)
    return [values[position] for position in locate(frame, wanted, width, is_named)]


def _as_list(values: Any) -> list[Any]:
    return values.tolist() if hasattr(values, "tolist") else list(values)
