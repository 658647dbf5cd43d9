"""Parquet, whose columns carry their types."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from learner.files.arrow import view
from learner.files.fields import Field, Text, Typed, as_level, spell
from learner.files.source import Options, check_shape
from learner.files.table import Table, named

TEXTS = (pa.string(), pa.large_string())


def read_parquet(data: bytes, options: Options) -> Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        table = pq.ParquetFile(pa.BufferReader(data), read_dictionary=_coded_texts(file)).read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it is damaged, or is not Parquet ({error}).") from None
    if not table.num_columns:
        raise ValueError("the file has no columns.")
    # pandas stores its index last, where it would be taken for the labels.
    index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    ignored = tuple(name for name in table.column_names if name in index)
    target = [
        name
        for name in table.column_names
        if name not in ignored or len(ignored) == table.num_columns
    ][-1]
    fields = named(table.column_names, map(_field, table.columns))
    orders = {
        name: tuple(map(_level, column.combine_chunks().dictionary.to_pylist()))
        for name, column in zip(table.column_names, table.columns, strict=True)
        if pa.types.is_dictionary(column.type) and (column.type.ordered or _is_enum(table, name))
    }
    return Table(fields, range(1, table.num_rows + 1), target, ignored, orders=orders)


def _coded_texts(file: pq.ParquetFile) -> list[str]:
    """The columns of text that pyarrow can hand over as codes, which it cannot for deltas."""
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    chunks = (group.column(at) for group in groups for at in range(group.num_columns))
    deltas = {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}
    return [f.name for f in file.schema_arrow if f.type in TEXTS and f.name not in deltas]


def _is_enum(table: pa.Table, name: str) -> bool:
    return any(key.startswith(b"_PL_ENUM") for key in table.field(name).metadata or ())


def _level(value: Any) -> str:
    return spell(as_level(value))


def _field(column: Any) -> Field:
    if column.type in (*TEXTS, pa.string_view()):
        column = column.cast(pa.large_string()).dictionary_encode()
    if not pa.types.is_dictionary(column.type):
        return Typed(_values(column), column)
    coded = column.combine_chunks()
    levels, codes = coded.dictionary.to_pylist(), view(coded.indices.cast(pa.int32()), np.int32)
    if coded.null_count:
        codes = np.where(view(coded.is_null(), bool), len(levels), codes)
    return Text([*map(_level, levels), None], codes, "category", column)


def _values(column: Any) -> np.ndarray:
    kind = column.type
    if pa.types.is_floating(kind):
        column = column if kind == pa.float32() else column.cast(pa.float64())
        values = view(column, np.float32 if kind == pa.float32() else np.float64)
        return (
            np.where(view(column.is_null(), bool), np.nan, values) if column.null_count else values
        )
    if not column.null_count and pa.types.is_signed_integer(kind):
        return view(column.cast(pa.int64()), np.int64)
    if not column.null_count and pa.types.is_boolean(kind):
        return view(column, bool)
    if pa.types.is_timestamp(kind) and kind.tz:  # in UTC, no two moments share a clock reading
        column = column.cast(pa.timestamp(kind.unit, "UTC"))
    elif pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return column.to_numpy()
    return np.fromiter(column.to_pylist(), object, len(column))
