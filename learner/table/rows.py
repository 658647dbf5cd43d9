"""New rows, read against the columns of a training table."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from learner.table.cells import Cells, read_cells
from learner.table.column import Column
from learner.table.frames import Frame, as_key, locate, read_frame
from learner.table.tests import conform

BLOCK_ROWS = 1 << 18  # rows that are tested at once, which bounds the memory in use
MATRIX_BLOCK_ROWS = 1 << 16
GATHER_ROWS = 1 << 11  # rows of a row-major array that are transposed within the cache

Block = tuple[int, dict[int, Cells]]  # a number of rows, and their cells by training position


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
