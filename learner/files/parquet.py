"""Parquet, whose columns carry their types."""

from typing import Any

import numpy as np

from learner.extras import require
from learner.files.fields import Field, Text, Typed, spell
from learner.files.source import Options, check_shape
from learner.files.table import Table, named


def read_parquet(data: bytes, options: Options) -> Table:
    parquet = require("pyarrow.parquet", "Reading Parquet")
    import pyarrow as pa

    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        texts = [f.name for f in file.schema_arrow if f.type in (pa.string(), pa.large_string())]
        table = parquet.ParquetFile(pa.BufferReader(data), read_dictionary=texts).read()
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
    return Table(fields, range(1, table.num_rows + 1), target, ignored)


def _field(column: Any) -> Field:
    import pyarrow as pa

    from learner.files.arrow import listed, view

    kind = column.type
    if pa.types.is_dictionary(kind):
        coded = column.combine_chunks()
        levels, codes = coded.dictionary.to_pylist(), view(coded.indices.cast(pa.int32()), np.int32)
        if coded.null_count:
            codes = np.where(view(coded.is_null(), bool), len(levels), codes)
        return Text([*map(spell, levels), None], codes, "category").compact()
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return listed(column.cast(pa.large_string()), "category")
    if pa.types.is_floating(kind):
        values = view(column.cast(pa.float64()), np.float64)
        if column.null_count:
            values = np.where(view(column.is_null(), bool), np.nan, values)
        return Typed(values)
    if not column.null_count and pa.types.is_signed_integer(kind):
        return Typed(view(column.cast(pa.int64()), np.int64))
    if not column.null_count and pa.types.is_boolean(kind):
        return Typed(view(column, bool))
    if pa.types.is_date(kind) or (pa.types.is_timestamp(kind) and not kind.tz):
        return Typed(column.to_numpy())
    return Typed(np.fromiter(column.to_pylist(), object, len(column)))
