"""Tables as CSV or xlsx, in which text stays text when a spreadsheet opens them."""

import gzip
import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from learner.extras import require
from learner.files import numbers
from learner.files.fields import spell
from learner.files.table import Columns

FORMULA = re.compile(r"\s*[-+=@].|[\t\r]", re.DOTALL)
NEEDS_QUOTES = re.compile(r'[,;\t"\r\n]')  # any separator, as spreadsheets differ on which splits
SHEET_ROWS, SHEET_COLUMNS = 1_048_575, 16_384


def table_bytes(columns: Columns, path: str) -> bytes:
    """The content of a file of the kind that `path` names: xlsx, TSV, or else CSV.

    >>> table_bytes({"a": np.array([1]), "b": np.array([0.5])}, "out.tsv")
    b'a\\tb\\n1\\t0.5\\n'
    """
    name = Path(path).name.lower()
    if name.endswith(".gz"):
        return gzip.compress(table_bytes(columns, name.removesuffix(".gz")), 6, mtime=0)
    if name.endswith((".parquet", ".arff", ".pla", ".xls", ".json")):
        raise ValueError(f"cannot write {path}. End its name with .csv, .tsv or .xlsx.")
    if name.endswith(".xlsx"):
        return _workbook(columns)
    return csv_text(columns, "\t" if name.endswith(".tsv") else ",").encode()


def csv_text(columns: Columns, separator: str = ",") -> str:
    """A header and rows. Text that a spreadsheet would run gets an apostrophe before it.

    >>> print(csv_text({"label": np.array(["=1+1", "-2", "+", "a,b"], dtype=object)}), end="")
    label
    '=1+1
    -2
    +
    "a,b"
    """
    rows = map(separator.join, zip(*map(_cells, columns.values()), strict=True))
    return "\n".join([separator.join(map(_cell, columns)), *rows, ""])


def _cells(column: np.ndarray) -> list[str]:
    values = column.tolist()
    text_of = {value: _cell(value) for value in set(values) if value == value}
    return [text_of.get(value, "") for value in values]


def _cell(value: Any) -> str:
    text = spell(value)
    if not isinstance(value, str):
        return text
    if FORMULA.match(text) and not numbers.is_number(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def _workbook(columns: Columns) -> bytes:
    if len(columns) > SHEET_COLUMNS or max(map(len, columns.values())) > SHEET_ROWS:
        raise ValueError("the table is too large for a sheet. Write it as CSV.")
    content = io.BytesIO()
    with require("xlsxwriter", "Writing xlsx").Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for position, (name, column) in enumerate(columns.items()):
            sheet.write_string(0, position, name)
            for row, value in enumerate(column.tolist(), 1):
                if type(value) in (int, float) and abs(value) < 1e15:  # Excel keeps 15 digits
                    sheet.write_number(row, position, value)
                elif text := spell(value):
                    sheet.write_string(row, position, text)
    return content.getvalue()
