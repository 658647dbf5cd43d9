"""What each column of a training table is: its kind, its range or categories, or an identifier.

An identifier is told by its values, and never by its name or the order of the rows. Nearly every
row has its own value, and those are text, or whole numbers that lie too close together to have
missed each other by chance.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from learner.errors import OptionError
from learner.table.cells import Cells, as_dates
from learner.table.column import Column, Kind, conform
from learner.table.evidence import distinct_count
from learner.table.frames import Key
from learner.table.scalars import DAY, TIME_RANGE, category_order
from learner.table.scanning import EXACT, Range, scan
from learner.table.settings import settings
from learner.table.text_format import DECIMAL, TextFormat

# A column with this many numbers and so few words is a numeric one with placeholders in it.
MIN_NUMBERS, MAX_PLACEHOLDERS = 20, 3
YEARS = range(1600, 2201)  # whole numbers that all lie here are never taken for an identifier


@dataclass(frozen=True)
class Roles:
    """What the caller has declared about the columns, by their positions."""

    categorical: Collection[int] = ()
    identifiers: Collection[int] | None = None  # None to have them found
    special: Mapping[int, list[Any]] = field(default_factory=dict)
    exposure: int | None = None
    groups: int | None = None
    named: Collection[int] = ()  # in some option, so that they are no identifiers


@dataclass(eq=False)
class Described:
    """The columns of a table. Only the inputs have cells, and only they are in the rows' hashes."""

    columns: list[Column]
    cells: dict[int, Cells]  # by column position
    keys: np.ndarray  # uint64: a hash of each row's cells
    notes: list[str]


def describe(
    names: Sequence[Key],
    table: Sequence[Cells],
    text_formats: Mapping[str, TextFormat],
    roles: Roles,
) -> Described:
    """Type the columns of a table."""
    formats = [text_formats.get(str(name)) for name in names]
    cells, notes = {}, []
    for index, found in enumerate(table):
        if index in (roles.exposure, roles.groups):
            continue
        if index in (roles.identifiers or ()):
            notes.append(f"Left out {names[index]!r} as an identifier, as asked.")
            continue
        if index not in roles.categorical:
            if (dates := as_dates(found, names[index])) is not None:
                found, formats[index] = dates, formats[index] or TextFormat()
            notes += _remarks(names[index], found)
        cells[index] = sorted_categories(found, index in roles.categorical)
    ranges, keys = scan(cells, len(table[0]))
    columns = []
    for index, name in enumerate(names):
        if index not in cells:
            text_format = formats[index] if index == roles.exposure else None
            columns.append(replace(_unused(name, index, table[index]), text_format=text_format))
            continue
        column = _column(name, index, cells[index], ranges[index], formats[index])
        if index in roles.special:
            column = _with_special_codes(column, cells[index], roles.special[index])
        if column.kind == "boolean":
            cells[index] = conform(column, cells[index])
        columns.append(column)
    return Described(columns, cells, keys, notes)


def _unused(name: Key, index: int, cells: Cells) -> Column:
    return Column(name, index, "category" if cells.family == "category" else "float")


def _with_special_codes(column: Column, cells: Cells, codes: list[Any]) -> Column:
    if column.kind not in ("integer", "float"):
        message = f"special names {column.key!r}, which is not a column of numbers."
        raise OptionError(message, "special")
    values = {column.read(code) for code in codes}
    if not all(value is not None and abs(value) < EXACT for value in values):
        raise OptionError(
            f"special gives {column.key!r} the codes {codes}. Use numbers of up to 15 digits; "
            "blanks need no declaring.",
            "special",
        )
    if cells.data.dtype == np.float32:  # which holds a code such as 99.9 as a nearby number
        values = {float(np.float32(value)) for value in values}
    is_whole = column.kind == "integer"
    typed = (int(value) if is_whole and value % 1 == 0 else float(value) for value in values)
    return replace(column, special=tuple(sorted(typed)))


def sorted_categories(cells: Cells, is_categorical: bool) -> Cells:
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
    name: Key, index: int, cells: Cells, seen: Range, text_format: TextFormat | None
) -> Column:
    low, high, has_blanks, is_whole = seen
    if cells.family == "boolean":
        return Column(name, index, "boolean", (False, True), None, None, has_blanks, text_format)
    if cells.family == "category":
        levels = tuple(cells.levels)
        return Column(
            name, index, "category", levels, None, None, low < 0, text_format, cells.is_ranked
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
    return Column(name, index, kind, (), low, high, has_blanks, text_format)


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


def drop_identifiers(table: Described, roles: Roles, row_count: float) -> None:
    """Take out the columns that name or count so many rows, unless the caller has a list.

    A column that counts the rows stays if nothing else is left to learn from.
    """
    if roles.identifiers is not None:
        return
    inputs = [table.columns[index] for index in table.cells]
    varied = [column for column in inputs if column.low != column.high or column.categories[1:]]
    suspects = [column for column in varied if column.index not in roles.named]
    names = [column for column in suspects if _names_rows(table.cells[column.index], row_count)]
    counts = [c for c in suspects if _counts_rows(c, table.cells[c.index], row_count)]
    dropped = names + counts if len(names) + len(counts) < len(varied) else names
    for column in dropped:
        cells = table.cells.pop(column.index)
        table.keys -= scan({column.index: cells}, len(cells))[1]
        table.columns[column.index] = _unused(column.key, column.index, cells)
        table.notes.append(
            f"Left out {column.key!r} as an identifier: nearly every row has its own value. "
            "Pass identifiers=[] to use it."
        )


def _names_rows(cells: Cells, row_count: float) -> bool:
    """Whether nearly each of so many rows has a category of its own."""
    if len(cells.levels) < settings.least_names or cells.is_ranked:
        return False
    return len(cells.levels) >= settings.names_per_row * row_count * _known_share(cells)


def _counts_rows(column: Column, cells: Cells, row_count: float) -> bool:
    """Whether a column counts so many rows off, though some may have been dropped since."""
    if column.kind != "integer" or column.low is None or column.high is None:
        return False
    if column.low in YEARS and column.high in YEARS:
        return False
    room = min(column.high - column.low + 1, 2**64)
    row_count *= _known_share(cells) if column.has_blanks else 1
    clashes = row_count + room * math.expm1(-row_count / room)
    if room < settings.names_per_row * row_count or clashes < settings.least_clashes:
        return False
    blanks = cells.blanks()
    repeats = row_count - distinct_count(cells.data if blanks is None else cells.data[~blanks])
    return repeats <= (clashes - settings.least_clashes) / 4


def _known_share(cells: Cells) -> float:
    blanks = cells.blanks()
    return 1.0 if blanks is None else 1 - np.count_nonzero(blanks) / len(cells)
