"""What each column of a training table is: its kind, its range or categories, or an identifier."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from learner.table.cells import Cells, as_dates
from learner.table.column import Column, Kind, conform
from learner.table.copies import FEW_CELLS
from learner.table.frames import Key
from learner.table.identifiers import counts_rows, names_rows
from learner.table.scalars import DAY, TIME_RANGE, category_order
from learner.table.scanning import Range, scan
from learner.table.text_format import DECIMAL, TextFormat

# A column with this many numbers and so few words is a numeric one with placeholders in it.
MIN_NUMBERS, MAX_PLACEHOLDERS = 20, 3


@dataclass(frozen=True, eq=False)
class Described:
    columns: tuple[Column, ...]
    cells: dict[int, Cells]  # by column position; identifiers are left out
    keys: np.ndarray  # uint64: a hash of each row's cells
    notes: list[str]


def describe(
    names: Sequence[Key],
    table: Sequence[Cells],
    spellings: Mapping[str, TextFormat],
    categorical: Collection[int],
    identifiers: Collection[int] | None,
    total: float,
) -> Described:
    """The columns of a table whose rows, copies included, number `total`.

    `identifiers` lists the columns to leave out, or is None to have them found.
    """
    cells, spelled, notes = {}, [spellings.get(str(name)) for name in names], []
    for index, found in enumerate(table):
        if index in (identifiers or ()):
            continue
        if index not in categorical:
            if (dates := as_dates(found, names[index])) is not None:
                found, spelled[index] = dates, spelled[index] or TextFormat()
            notes += _remarks(names[index], found)
        if not (identifiers is None and names_rows(found, total)):
            cells[index] = _coded(found, index in categorical)
    ranges, keys = scan(cells, len(table[0]))
    columns = {
        index: _column(names[index], index, found, ranges[index], spelled[index])
        for index, found in cells.items()
    }
    if identifiers is None and (spotted := _identifiers(columns, cells, keys, total)):
        keys -= scan({index: cells.pop(index) for index in spotted}, len(keys))[1]
    reason = ": nearly every row has its own value. Pass identifiers=[] to use it."
    for index, name in enumerate(names):
        if index not in cells:
            kind: Kind = "category" if table[index].family == "category" else "float"
            columns[index] = Column(name, index, kind)
            why = reason if identifiers is None else ", as asked."
            notes.append(f"Left out {name!r} as an identifier{why}")
        elif columns[index].kind == "boolean":
            cells[index] = conform(columns[index], cells[index])
    return Described(tuple(columns[index] for index in range(len(names))), cells, keys, notes)


def _coded(cells: Cells, is_categorical: bool) -> Cells:
    """The cells, with any categories as codes into the sorted list of those that occur."""
    is_plain = cells.is_ranked or cells.family != "category"
    if cells.family == "boolean" or (is_plain and not is_categorical):
        return cells
    cells = cells.as_categories()
    levels = cells.levels
    is_used = np.zeros(len(levels) + 1, bool)
    is_used[cells.data] = True
    used = is_used[:-1].nonzero()[0].tolist()
    used.sort(key=lambda code: category_order(levels[code]))
    recode = np.full(len(levels) + 1, -1, np.min_scalar_type(-len(levels) - 2))
    recode[used] = np.arange(len(used))
    return Cells("category", recode.take(cells.data), levels=[levels[code] for code in used])


def _column(
    name: Key, index: int, cells: Cells, seen: Range, spelling: TextFormat | None
) -> Column:
    low, high, has_blanks, is_whole = seen
    if cells.family == "boolean":
        return Column(name, index, "boolean", (False, True), None, None, has_blanks, spelling)
    if cells.family == "category":
        levels = tuple(cells.levels)
        return Column(
            name, index, "category", levels, None, None, low < 0, spelling, cells.is_ranked
        )
    kind: Kind = "float"
    if low is None:
        pass
    elif cells.family == "number":
        is_float = cells.data.dtype.kind == "f" or float in (type(low), type(high))
        kind = "integer" if is_whole and not (is_float and max(-low, high) >= 2**64) else "float"
    elif not TIME_RANGE[0] <= low <= high <= TIME_RANGE[1]:
        raise ValueError(f"Column {name!r} has times outside the years 1 to 9999. Blank them out.")
    elif cells.family == "datetime":
        is_timed = cells.data % DAY != 0
        kind = (
            "datetime"
            if is_timed.any(where=True if cells.mask is None else ~cells.mask)
            else "date"
        )
    else:
        kind = "zoned" if cells.family == "zoned" else "duration"
    if kind != "float":
        low, high = int(low), int(high)
    return Column(name, index, kind, (), low, high, has_blanks, spelling)


def _identifiers(
    columns: Mapping[int, Column], cells: Mapping[int, Cells], keys: np.ndarray, total: float
) -> list[int]:
    """The columns that name or count the rows, if others are left to learn from."""
    varied = [c for c in columns.values() if c.low != c.high or len(c.categories) > 1]
    suspects = [c for c in varied if c.kind in ("integer", "category") and not c.is_bit]
    if len(varied) < 2 or not suspects:
        return []

    def spot(row_count: float) -> list[int]:
        spotted = [
            column.index
            for column in suspects
            if names_rows(cells[column.index], row_count)
            or counts_rows(column, cells[column.index], row_count)
        ]
        return spotted if len(spotted) < len(varied) else []

    distinct = _distinct_count(keys)
    spotted = spot(distinct)
    if spotted and distinct < total:
        # Copies hide no identifier. But beside few other cells, it is the key of a lookup table.
        others = keys - scan({index: cells[index] for index in spotted}, len(keys))[1]
        return spotted if _distinct_count(others) > FEW_CELLS else spot(total)
    return spotted


def _distinct_count(keys: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))


def _remarks(key: Key, cells: Cells) -> list[str]:
    """Notes on a column that is not read as its owner may expect."""
    if cells.is_rounded:
        return [f"Column {key!r} has times finer than a microsecond; thresholds are not finer."]
    if not cells.levels:
        return []
    words = [level for level in cells.levels if isinstance(level, str)]
    number_count = len(cells.levels) - len(words)
    if not number_count:
        if (
            len(words) >= MIN_NUMBERS
            and all(word == "nan" or DECIMAL.fullmatch(word) for word in words)
            and "." in "".join(words)
        ):
            return [f"Column {key!r} holds numbers as text. Convert it to get thresholds."]
        return []
    if 0 < len(words) <= MAX_PLACEHOLDERS and number_count >= MIN_NUMBERS:
        raise ValueError(
            f"Column {key!r} holds numbers and also the text {sorted(words)}. Replace that text "
            "with None if it marks a blank, or name the column in `categorical`."
        )
    return [f"Column {key!r} mixes numbers and text, so each value is a category."] if words else []
