"""What each column of a training table is: its kind, its range or categories, or an identifier.

An identifier is told by its values, and never by its name or the order of the rows. Nearly every
row has its own value, and those are text, or whole numbers that lie too close together to have
missed each other by chance.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from learner.errors import OptionError
from learner.sample.packing import column_factors
from learner.settings import settings
from learner.table.cells import Cells, as_dates
from learner.table.column import Column, Kind, conform
from learner.table.evidence import distinct_count
from learner.table.frames import Key
from learner.table.scalars import DAY, TIME_RANGE, category_order
from learner.table.tests import EXACT_FLOATS
from learner.table.text_format import DECIMAL, TextFormat

# A column with this many numbers and so few words is a numeric one with placeholders in it.
MIN_NUMBERS, MAX_PLACEHOLDERS = 20, 3
YEARS = range(1600, 2201)  # whole numbers that all lie here are never taken for an identifier
BLOCK_CELLS = 1 << 16  # a table is read in blocks that stay in the processor's cache
BLOCK_ROWS = 1 << 11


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


class Range(NamedTuple):
    low: Any  # None if every cell is blank
    high: Any
    has_blanks: bool
    is_whole: bool


def scan(table: Mapping[int, Cells], row_count: int) -> tuple[dict[int, Range], np.ndarray]:
    """The range of each column, and for each row the sum of a hash of each of its cells.

    Neither depends on the type in which a number is held.

    >>> ranges, sums = scan({0: Cells("number", np.array([2.0, np.nan, 2.0]))}, 3)
    >>> ranges[0], bool(sums[0] == sums[2] != sums[1])
    (Range(low=2.0, high=2.0, has_blanks=True, is_whole=True), True)
    """
    columns, factors = list(table.values()), column_factors(np.array(list(table), np.uint64))
    sums = np.zeros(row_count, np.uint64)
    lows, highs = np.full(len(table), np.nan), np.full(len(table), np.nan)
    has_blanks, has_fractions = np.zeros(len(table), bool), np.zeros(len(table), bool)
    may_have_fractions = np.array([cells.data.dtype.kind in "fO" for cells in columns], bool)
    height = min(row_count, max(BLOCK_ROWS, BLOCK_CELLS // (len(table) or 1)))
    width = max(1, BLOCK_CELLS // height)
    buffer = np.empty((2, width * height))
    for start in range(0, row_count, height):
        rows = slice(start, start + height)
        for first in range(0, len(table), width):
            group = slice(first, first + width)
            shape = 2, len(factors[group]), len(sums[rows])
            block, spare = buffer[:, : shape[1] * shape[2]].reshape(shape)
            for values, cells in zip(block, columns[group], strict=True):
                values[:] = cells.data[rows]
                if cells.mask is not None:
                    values[cells.mask[rows]] = np.nan
            block += 0.0  # so that no zero is negative
            low, high = block.min(axis=1), block.max(axis=1)
            if (is_blank := np.isnan(low)).any():
                has_blanks[group] |= is_blank
                low, high = np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)
                block[np.isnan(block)] = np.nan  # one bit pattern for all
            lows[group], highs[group] = np.fmin(lows[group], low), np.fmax(highs[group], high)
            if (may_have_fractions[group] > has_fractions[group]).any():
                has_fractions[group] |= (np.floor(block, out=spare) < block).any(axis=1)
            bits = block.view(np.uint64)
            bits ^= np.right_shift(bits, np.uint64(32), out=spare.view(np.uint64))
            sums[rows] += np.einsum("c,cr->r", factors[group], bits)
    found = zip(lows.tolist(), highs.tolist(), has_blanks.tolist(), ~has_fractions, strict=True)
    ranges = {}
    for (index, cells), (least, most, blanks, is_whole) in zip(table.items(), found, strict=True):
        if least != least:
            least = most = None
        elif cells.data.dtype.kind != "f" and max(-least, most) >= EXACT_FLOATS:
            values, ranks = cells.ranks()
            least, most = values[[0, -1]].tolist()
            sums += scan({index: Cells("category", ranks)}, row_count)[1]
        ranges[index] = Range(least, most, blanks, bool(is_whole))
    return ranges, sums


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
    if not all(value is not None and abs(value) < EXACT_FLOATS for value in values):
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
    repeats = row_count - distinct_count(cells.known())
    return repeats <= (clashes - settings.least_clashes) / 4


def _known_share(cells: Cells) -> float:
    blanks = cells.blanks()
    return 1.0 if blanks is None else 1 - np.count_nonzero(blanks) / len(cells)
