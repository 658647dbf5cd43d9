"""Parquet and Excel workbooks, which store values with their types."""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from learner.errors import require
from learner.files import layout
from learner.files.fields import UNCOMPUTED, Field, as_level, spell, view
from learner.files.source import Options, check_bytes, check_shape
from learner.files.table import Table, named

TEXTS = (pa.string(), pa.large_string())
# A cell with a formula: its attributes, and its value if it has one.
FORMULA = re.compile(
    rb"<(?:\w+:)?c\b([^<>]*)>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*<[^<>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)


def read_parquet(data: bytes, options: Options) -> Table:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        # Spark's INT96 times would wrap round outside the years 1677 to 2262 as nanoseconds.
        table = pq.ParquetFile(
            pa.BufferReader(data),
            read_dictionary=_coded_texts(file),
            coerce_int96_timestamp_unit="us",
        ).read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it is damaged, or is not Parquet ({error}).") from None
    if not table.num_columns:
        raise ValueError("the file has no columns.")
    names = table.column_names
    # pandas stores its index last, where it would be taken for the labels.
    index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    ignored = tuple(name for name in names if name in index)
    target = ([name for name in names if name not in ignored] or names)[-1]
    fields = named(names, map(_parquet_field, table.schema, table.columns))
    orders = {
        header.name: tuple(map(_text_level, column.combine_chunks().dictionary.to_pylist()))
        for header, column in zip(table.schema, table.columns, strict=True)
        if _is_ordered(header)
    }
    return Table(fields, range(1, table.num_rows + 1), target, ignored, orders=orders)


def _coded_texts(file: Any) -> list[str]:
    """The columns of text that pyarrow can hand over as codes, which it cannot for deltas."""
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    chunks = (group.column(at) for group in groups for at in range(group.num_columns))
    deltas = {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}
    return [f.name for f in file.schema_arrow if f.type in TEXTS and f.name not in deltas]


def _is_ordered(header: pa.Field) -> bool:
    """Whether a column is an ordered categorical of pandas or an Enum of Polars."""
    is_enum = any(key.startswith(b"_PL_ENUM") for key in header.metadata or ())
    return pa.types.is_dictionary(header.type) and (header.type.ordered or is_enum)


def _text_level(value: Any) -> Any:
    return value if value is None or isinstance(value, str) else spell(as_level(value))


def _parquet_field(header: pa.Field, column: pa.ChunkedArray) -> Field:
    if frequency := _period_frequency(header):
        column = _period_names(column, frequency)
    if column.type in (*TEXTS, pa.string_view()):
        return Field(column.cast(pa.large_string()), "category", _text_level)
    if pa.types.is_dictionary(column.type):
        return Field(column, "category", _text_level)
    if pa.types.is_time(column.type):  # a time of day is parsed, as it is in a workbook
        return Field(np.array(column.to_pylist(), object))
    return Field(column, values=_parquet_values(column))


def _period_frequency(header: pa.Field) -> str | None:
    """The frequency of a column of pandas' periods, whose type pyarrow may or may not know."""
    metadata = header.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        return json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
    return getattr(header.type, "freq", None)


def _period_names(ordinals: pa.ChunkedArray, frequency: str) -> pa.ChunkedArray:
    """Periods as text such as 2020-01, which is how `learner.fit` reads them in a DataFrame."""
    try:
        import pandas as pd
    except ImportError:
        raise ValueError("it holds periods, which only pandas can read. Install pandas.") from None
    names = [
        None if ordinal is None else str(pd.Period(ordinal=ordinal, freq=frequency))
        for ordinal in ordinals.cast(pa.int64()).to_pylist()
    ]
    return pa.chunked_array([names], pa.string())


def _parquet_values(column: Any) -> np.ndarray:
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
    if pa.types.is_timestamp(kind) and kind.tz:  # in UTC, no two times share a clock reading
        column = column.cast(pa.timestamp(kind.unit, "UTC"))
    elif pa.types.is_date(kind) or pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return column.to_numpy()
    return np.fromiter(column.to_pylist(), object, len(column))


def read_excel(data: bytes, options: Options) -> Table:
    calamine = require("python_calamine", "Reading xlsx")
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        _check_size(archive)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = calamine.SheetVisibleEnum.Visible
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
        name, cells = _choose_sheet(book, shown, options.sheet)
        for row, column in _uncomputed(archive, name):
            cells += [[] for _ in range(row + 1 - len(cells))]
            cells[row] += [""] * (column + 1 - len(cells[row]))
            cells[row][column] = UNCOMPUTED
    except (zipfile.BadZipFile, KeyError, SyntaxError, calamine.CalamineError) as error:
        raise ValueError(
            f"it is damaged, locked or not a workbook ({error}). Save it again as xlsx."
        ) from None
    top = cells[: layout.HEAD_ROWS + (options.header or 0)]
    head = {line: list(map(spell, row)) for line, row in enumerate(top, 1)}
    line, names = layout.find_header(head, options.header)
    rows = cells[line:]
    fields = [
        Field(np.array([row[at] if at < len(row) else "" for row in rows], object))
        for at in range(len(names))
    ]
    table = layout.assemble(names, fields, range(line + 1, len(cells) + 1), head, line)
    if options.sheet is None and len(shown) > 1:
        table.note(f"reading the sheet {name!r}. Choose another with --sheet.")
    return table


def _choose_sheet(book: Any, shown: list[str], wanted: str | None) -> tuple[str, list[list[Any]]]:
    """The sheet asked for, or else the first one with more than a column of notes."""
    if wanted is not None and wanted not in book.sheet_names:
        raise ValueError(f"there is no sheet {wanted!r}. The sheets are {book.sheet_names}.")
    sheets = []
    for name in shown if wanted is None else [wanted]:
        sheets.append(book.get_sheet_by_name(name, load_merged_cells=True))
        if sheets[-1].width > 1 and sheets[-1].height > 1:
            break
    if not sheets:
        raise ValueError("the workbook has no visible sheet. Name one with --sheet.")
    sheet = max(sheets, key=lambda sheet: (sheet.width > 1 and sheet.height > 1, sheet.height))
    cells = sheet.to_python(skip_empty_area=False) if sheet.height else []
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in cells[top + 1 : bottom + 1]:  # a cell that spans rows belongs to each
            row[left : left + 1] = cells[top][left : left + 1]
    return sheet.name, cells


def _uncomputed(archive: zipfile.ZipFile, sheet: str) -> Iterator[tuple[int, int]]:
    """The places of the formulas that the program which wrote the workbook did not work out."""
    book, links = map(archive.read, ("xl/workbook.xml", "xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): link.get("Target", "") for link in ElementTree.fromstring(links)}
    entries = {e.get("name"): e for e in ElementTree.fromstring(book).iterfind(".//{*}sheet")}
    part = parts[next(value for key, value in entries[sheet].items() if key.endswith("}id"))]
    text = archive.read(part[1:] if part.startswith("/") else f"xl/{part}")
    formulas = FORMULA.findall(text) if b"<f" in text or b":f" in text else []
    # XlsxWriter stores 0 for each formula, and asks for all to be worked out on opening.
    is_stale = b'fullCalcOnLoad="1"' in book and all(value == b"0" for _, value in formulas)
    for attributes, value in formulas:
        place = re.search(rb'\br="([A-Z]+)(\d+)"', attributes)
        if place and (is_stale or not (value or b't="str"' in attributes)):
            check_shape(int(place[2]), _width(place[1]))
            yield int(place[2]) - 1, _width(place[1]) - 1


def _width(letters: bytes) -> int:
    return sum((code - 64) * 26**at for at, code in enumerate(reversed(letters)))


def _check_size(archive: zipfile.ZipFile) -> None:
    """Refuse what would fill the memory: a sheet is held as one block, empty cells included."""
    check_bytes(sum(part.file_size for part in archive.infolist()))
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            with archive.open(name) as part:
                extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if extent:
                check_shape(int(extent[2]), _width(extent[1]))
