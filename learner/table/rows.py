"""New rows, read against the columns of a training table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from learner.table.cells import Cells
from learner.table.column import Column
from learner.table.frames import Frame, as_key, locate, read_frame
from learner.table.tests import conform


def read_columns(
    table: Any, wanted: Sequence[Column], width: int, is_named: bool
) -> tuple[int, dict[int, Cells]]:
    """The number of rows, and the cells of each wanted column by its training position."""
    frame = read_frame(table)
    if frame.row_count == 0 and frame.keys is None:
        return 0, {}
    positions = locate(frame, wanted, width, is_named)
    return frame.row_count, {
        column.index: conform(column, frame.cells(position))
        for column, position in zip(wanted, positions, strict=True)
    }


def read_row(row: Any, wanted: Sequence[Column], width: int, is_named: bool) -> list[Any]:
    """The caller's own values of the wanted columns in a mapping or a sequence."""
    if hasattr(row, "_asdict") and {c.name for c in wanted} <= set(row._fields):
        row = row._asdict()
    elif isinstance(row, np.void) and row.dtype.names:
        row = {name: row[name] for name in row.dtype.names}
    if hasattr(row, "columns") or getattr(row, "ndim", 1) > 1:
        raise TypeError("Expected one row but got a table. Use predict, or pass one of its rows.")
    keys = None
    if hasattr(row, "keys"):
        keys = [as_key(label) for label in row.keys()]  # noqa: SIM118
        values = list(row.values() if isinstance(row, Mapping) else row)
    elif isinstance(row, str | bytes | set) or not hasattr(row, "__len__"):
        raise TypeError(
            f"A row is a mapping from names to values or a sequence, not a {type(row).__name__}."
        )
    else:
        values = list(row)
    frame = Frame(1, len(values), keys, values.__getitem__)
    return [values[position] for position in locate(frame, wanted, width, is_named)]
