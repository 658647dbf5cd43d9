"""Where the table stands in a sheet: below any title, and without empty or total rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

import numpy as np

from learner.files.fields import Field, Text, tidy
from learner.files.numbers import is_number
from learner.files.table import Table, named
from learner.files.values import OTHER_BLANKS

Rows = dict[int, list[str]]  # by line number

HEAD_ROWS = 60  # how many rows are looked at to find the names
HEAD_COLUMNS = 200  # and how many columns, to tell names from data
TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt:?", re.IGNORECASE)
UNIT = re.compile(r"-|\(\D.*\)|\[\D.*\]|")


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


def from_rows(rows: Rows, header: int | None) -> Table:
    """The table in these rows."""
    head = dict(islice(rows.items(), HEAD_ROWS + (header or 0)))
    line, names = find_header(head, header)
    width, cells, lines = len(names), [], []
    for number, row in rows.items():
        if number > line:
            if len(row) != width or (width == 1 and row[0].startswith("```")):
                row = _fitted(row, names, number)
                if not row:
                    continue
            cells += row
            lines.append(number)
    fields = [Text.of(cells[position::width]).tidied() for position in range(width)]
    return assemble(names, fields, lines, head, line)


def _fitted(row: list[str], names: list[str], line: int) -> list[str]:
    """A row of another length with empty cells added or cut, or [] if it holds nothing."""
    if "".join(row).strip() in ("", "```", "\x1a"):
        return []
    width = len(names)
    if "".join(row[width:]).strip() or any(names[len(row) :]):
        raise ValueError(
            f"line {line} has {len(row)} cells, but there are {width} columns. Give each row one "
            "cell for each column, and put quotes around a cell that holds the separator."
        )
    return row[:width] + [""] * (width - len(row))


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
    table = Table(
        named(titles, [fields[at] for at in kept]), lines, None, (titles[0],) * is_indexed
    )
    table.sample.update(*(row for line, row in head.items() if line > header_line))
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
    if len(names) == 1:
        return is_data
    empty, repeats = _rows_like(table, [""] * len(names)), _rows_like(table, names)
    is_data[empty] = is_data[repeats] = False
    if len(rows := np.flatnonzero(is_data)):
        is_data[_margins(table, rows[0], rows[-1])] = False
        empty = empty[empty < rows[-1]]
    for found, what in (empty, "have only empty cells"), (repeats, "repeat the column names"):
        if len(found):
            table.note(f"rows that {what} are skipped, from line {table.lines[found[0]]}.")
    return is_data


def _rows_like(table: Table, cells: list[str]) -> np.ndarray:
    rows = np.arange(len(table))
    for field, cell in zip(table.fields.values(), cells, strict=True):
        rows = field.equals(cell, rows)
    return rows


def _margins(table: Table, first: int, last: int) -> list[int]:
    """The first row if it gives units, and the last if it gives totals."""
    ends = table.take(np.array([first, last]))
    top, bottom = zip(*(field.text().cells() for field in ends.fields.values()), strict=True)
    found = []
    if first != last and all(map(UNIT.fullmatch, top)):
        found.append(first)
        table.note(f"line {table.lines[first]} is skipped as a row of units.")
    position = next(at for at, cell in enumerate((*bottom, "end")) if cell)
    word, *sums = [cell for cell in bottom if cell] or [""]
    has_sums = len(sums) > ("" not in bottom) and all(map(_is_numeric, sums))
    if TOTAL.fullmatch(word) and has_sums and first != last:
        field = table.fields[table.names[position]]
        if len(field.equals(word, np.arange(len(table)))) == 1:
            found.append(last)
            table.note(f"line {table.lines[last]} is skipped as a row of totals.")
    return found
