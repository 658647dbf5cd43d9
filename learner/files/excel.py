"""Excel workbooks. A sheet is read as the CSV file that it would be saved as, unrounded."""

import io
import re
import zipfile
from typing import Any

from learner.extras import require
from learner.files import layout
from learner.files.fields import spell
from learner.files.source import Options, check_bytes, check_shape
from learner.files.table import Table


def read_excel(data: bytes, options: Options) -> Table:
    calamine = require("python_calamine", "Reading xlsx")
    try:
        _check_size(data)
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = calamine.SheetVisibleEnum.Visible
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == visible]
        name, cells = _choose(book, shown, options.sheet)
    except (zipfile.BadZipFile, calamine.CalamineError) as error:
        raise ValueError(
            f"it is damaged, locked or not a workbook ({error}). Save it again as xlsx."
        ) from None
    rows = {line: list(map(spell, row)) for line, row in enumerate(cells, 1)}
    table = layout.from_rows(rows, options.header)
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


def _check_size(data: bytes) -> None:
    """Refuse what would fill the memory: a sheet is held as one block, empty cells included."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(sum(part.file_size for part in archive.infolist()))
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as part:
                    extent = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
                if extent:
                    letters = enumerate(reversed(extent[1]))
                    check_shape(int(extent[2]), sum((code - 64) * 26**at for at, code in letters))
