"""Excel workbooks, whose cells keep the types that they are stored in."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

import numpy as np

from learner.extras import require
from learner.files import layout
from learner.files.fields import UNCOMPUTED, Text, as_level, spell
from learner.files.source import Options, check_bytes, check_shape
from learner.files.table import Table
from learner.table.text_format import tidy

# A cell with a formula: its attributes, and its value if it has one.
FORMULA = re.compile(
    rb"<(?:\w+:)?c\b([^<>]*)>\s*<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*<[^<>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?"
)


def read_excel(data: bytes, options: Options) -> Table:
    calamine = require("python_calamine", "Reading xlsx")
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        _check_size(archive)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = calamine.SheetVisibleEnum.Visible
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
        name, cells = _choose(book, shown, options.sheet)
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
        _field([row[at] if at < len(row) else "" for row in rows]) for at in range(len(names))
    ]
    table = layout.assemble(names, fields, range(line + 1, len(cells) + 1), head, line)
    if options.sheet is None and len(shown) > 1:
        table.note(f"reading the sheet {name!r}. Choose another with --sheet.")
    return table


def _choose(book: Any, shown: list[str], wanted: str | None) -> tuple[str, list[list[Any]]]:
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


def _field(cells: list[Any]) -> Text:
    level = lru_cache(None, typed=True)(lambda c: tidy(c) if type(c) is str else as_level(c))
    return Text.of(list(map(level, cells)), stored=np.array(cells, dtype=object))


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
