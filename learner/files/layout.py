"""Where the table stands in a sheet: below any title, and without rows that are only layout."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from learner.files.fields import Field, spell
from learner.files.table import Table, named
from learner.files.values import is_number, number_of
from learner.table.text_format import OTHER_BLANKS, tidy

Rows = dict[int, list[str]]  # by line number

HEAD_ROWS = 60  # how many rows are looked at to find the names
HEAD_COLUMNS = 200  # and how many columns, to tell names from data
TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)
UNIT = re.compile(r"[-%$€£¥₹]|\(\D.*\)|\[\D.*\]|")


def find_header(head: Rows, header: int | None) -> tuple[int, list[str]]:
    """The line of the names, and the names. The line is 0 if there are none."""
    rows = {line: cells for line, row in head.items() if any(cells := list(map(tidy, row)))}
    if not rows:
        raise ValueError("the file is empty.")
    if header == 0:
        return 0, [f"x{position}" for position in range(len(next(iter(rows.values()))))]
    if header is not None:
        if header not in rows:
            raise ValueError(f"line {header} has no column names. Correct --header.")
        return header, rows[header]
    line = _first_full(rows)
    first, *below = (row[:HEAD_COLUMNS] for number, row in rows.items() if number >= line)
    if _is_comment(first, below):
        return find_header({number: row for number, row in head.items() if number > line}, None)
    if _is_data(first, below):
        raise ValueError(
            f"line {line} looks like data, and no line above it names all the columns. Add the "
            "names, or give their line with --header N, or --header 0 if there are none."
        )
    return line, rows[line]


def _first_full(rows: Rows) -> int:
    """The first line that fills all busy columns but the first, which an index leaves unnamed."""
    wide = [row for row in rows.values() if sum(map(bool, row)) > 1] or list(rows.values())
    counts = Counter(at for row in wide for at, cell in enumerate(row) if cell)
    busy = [at for at, count in counts.items() if at > 0 and 2 * count > len(wide)]
    full = (
        line
        for line, row in rows.items()
        if all(at < len(row) and row[at] for at in busy) and not row[0].startswith(("```", "# "))
    )
    first = next(iter(rows))
    return first if _is_plain_header(rows[first], wide) else next(full, first)


def _is_plain_header(row: list[str], wide: list[list[str]]) -> bool:
    """Whether a row has a name above every column, whatever those names look like."""
    return all(row) and len(row) >= max(map(len, wide)) and not row[0].startswith("```")


def _is_comment(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row is a comment that happens to be as wide as the names which follow it."""
    is_marked = row[0].startswith("# ") and len(below) > 1
    return is_marked and all(below[0]) and not _is_data(below[0], below[1:])


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    names = [cell for cell in row if cell]
    if names[:-1] == list(map(str, range(len(names) - 1))) and len(names) > 3:
        return False  # as pandas names the columns of an array
    columns = [
        [r[at] for r in below if at < len(r) and r[at] and r != row] for at in range(len(row))
    ]
    pairs = [(cell, column) for cell, column in zip(row, columns, strict=True) if cell and column]
    numeric = [cell for cell, column in pairs if all(map(_is_numeric, column[:10]))]
    repeats = [cell in column for cell, column in pairs if not is_number(cell)]
    if not numeric:
        return 2 * sum(repeats) > len(repeats)
    is_years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in numeric)
    return all(map(_is_numeric, numeric)) and (any(repeats) or not is_years)


def _is_numeric(cell: str) -> bool:
    return cell.lower() in OTHER_BLANKS or is_number(cell)


def assemble(
    names: list[str], fields: Sequence[Field], lines: Sequence[int], head: Rows, header_line: int
) -> Table:
    """A table without the rows and columns that are only layout."""
    everything = np.arange(len(lines))
    kept = [
        at
        for at, name in enumerate(names)
        if name or len(fields[at].equals("", everything)) < len(lines)
    ]
    titles = [names[at] or f"column {at + 1}" for at in kept]
    is_indexed = not names[kept[0]] and len(kept) > 2
    ignored = (titles[0],) if is_indexed else ()
    table = Table(named(titles, [fields[at] for at in kept]), lines, ignored=ignored)
    if is_indexed:
        table.note("the first column has no name, so it is taken for an index and left out.")
    if any("".join(row).strip() for line, row in head.items() if line < header_line):
        table.note(
            f"the column names are taken from line {header_line}; the lines above are skipped."
        )
    if not len(table):
        return table
    is_data = _data_rows(table, [names[at] for at in kept])
    return table if is_data.all() else table.take(np.flatnonzero(is_data))


def _data_rows(table: Table, names: list[str]) -> np.ndarray:
    """Which rows hold data. Others are reported, unless they are empty and follow all the data."""
    is_data = np.ones(len(table), bool)
    if len(names) == 1:  # an empty line is a blank here, but not a closing fence
        is_data[_rows_like(table, ["```"])] = False
        return is_data
    empty, repeats = _rows_like(table, [""] * len(names)), _rows_like(table, names)
    is_data[empty] = is_data[repeats] = False
    if len(rows := np.flatnonzero(is_data)):
        if len(rows) > 1 and all(UNIT.fullmatch(spell(cell)) for cell in table.row(rows[0])):
            is_data[rows[0]] = False
            table.note(f"line {table.lines[rows[0]]} is skipped as a row of units.")
        empty = empty[empty < rows[-1]]
    for found, what in (empty, "have only empty cells"), (repeats, "repeat the column names"):
        if len(found):
            table.note(f"rows that {what} are skipped, from line {table.lines[found[0]]}.")
    return is_data


def _rows_like(table: Table, cells: list[str]) -> np.ndarray:
    rows = np.arange(len(table))
    for field, cell in zip(table.fields.values(), cells, strict=True):
        rows = field.equals(cell, rows) if len(rows) else rows
    return rows


def without_totals(table: Table) -> Table:
    """The table without a last row that is called a total, and has gaps or holds a sum."""
    if len(table) < 2 or table.target is not None:
        return table
    filled = (
        (n, v) for n, v in zip(table.names, table.row(len(table) - 1), strict=True) if v != ""
    )
    name, word = next(filled, ("", ""))
    if not TOTAL.fullmatch(str(word)):
        return table
    sums = list(filled)
    if not sums or not all(_is_numeric(spell(value)) for _, value in sums):
        return table
    above = table.take(np.arange(len(table) - 1))
    is_summary = len(sums) + 1 < len(table.fields) or any(
        _is_sum(above.fields[at], v) for at, v in sums
    )
    if not is_summary or word in above.fields[name].distinct[0]:
        return table
    table.note(f"line {table.lines[-1]} is skipped as a row of totals.")
    return above


def _is_sum(field: Field, total: str) -> bool:
    levels, codes = field.distinct
    for mark in ".,":
        *values, stated = np.array([number_of(level, mark) for level in (*levels, total)], float)
        if abs(np.nansum(np.take(values, codes)) - stated) < abs(stated) / 1000:
            return True
    return False
