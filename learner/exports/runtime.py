"""What an exported model needs beside its own lines: the reading of cells, slopes and formulas.

It knows numpy's and pandas' values by their behaviour, since it cannot import those libraries.
"""
# mypy: allow-untyped-defs

import math
from bisect import bisect_right
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction
from itertools import pairwise

from learner.table.text_format import ISO, by_form, parse_date, plain_form, respelled

BLANK = math.nan  # among numbers and times, where it fails every comparison; else a blank is None


class Reading:
    """How the cells of one column are read. A cell that cannot be read raises ValueError."""

    def __init__(self, name, kind, categories=(), text_format=None):
        self.name, self.kind, self.text_format = name, kind, text_format
        self.known, self.forms = frozenset(categories), by_form(categories) if categories else {}
        self.is_text = {isinstance(category, str) for category in categories}
        readers = {"float": self._number, "integer": self._number, "boolean": self._boolean}
        self.read = (readers | {"category": self._category}).get(kind, self._time)

    def _number(self, cell):
        if type(cell) in (float, int, bool):
            return cell if cell == cell else BLANK
        value = self._parse(cell, self.kind)
        if value is None:
            return BLANK
        is_numpy = hasattr(value, "dtype")
        if not (value.dtype.kind in "biuf" if is_numpy else hasattr(value, "__float__")):
            raise ValueError(f"Column {self.name!r} needs a number, but holds {value!r}.")
        return _plain_number(value)

    def _boolean(self, cell):
        value = self._number(cell)
        if value not in (False, True, BLANK):
            raise ValueError(f"Column {self.name!r} needs a boolean, but holds {value!r}.")
        return None if value is BLANK else value

    def _category(self, cell):
        """The training category that a cell spells, or else the cell."""
        if type(cell) in (str, int) and cell in self.known:
            return cell
        is_empty_known = self.text_format is None and "" in self.forms
        if isinstance(cell, str) and (cell in self.known or is_empty_known):
            value = str(cell)
        else:
            value = self._parse(cell, "float" if self.is_text == {False} else "category")
        if value is None:
            return None
        family, time = _as_time(value)
        if family:
            value = str(time).removesuffix(" 00:00:00" if family == "datetime" else "")
        elif not isinstance(value, str):
            value = _plain_number(value) if hasattr(value, "__float__") else str(value)
        owner = f"Column {self.name!r}"
        found = value if value in self.known else respelled(value, self.forms, owner)
        if found is None and self.is_text == {not isinstance(value, str)}:
            has_numbers = not all(isinstance(form, str) for form in self.forms)
            if isinstance(plain_form(value), str) or not has_numbers:
                raise ValueError(f"{owner} held no value of the type of {value!r} in training.")
        return value if found is None else found

    def _time(self, cell):
        """Microseconds: since 1970 for a date or a time, and in UTC if it has a time zone."""
        value = self._parse(cell, self.kind)
        if value is None:
            return BLANK
        if isinstance(value, str) and ISO.match(value.strip()):
            value = parse_date(value.strip(), "ymd") or value
        family, time = _as_time(value)
        if family != self.kind:
            raise ValueError(f"Column {self.name!r} needs a {self.kind} value, not {value!r}.")
        if family != "duration":
            time -= datetime(1970, 1, 1, tzinfo=time.tzinfo)
        return time // timedelta(microseconds=1)

    def _parse(self, cell, kind):
        """None for a blank. Text is read as the training file spelled it, if there was one."""
        if isinstance(cell, bytes):
            cell = cell.decode(errors="backslashreplace")
        if not isinstance(cell, str):
            is_blank = type(cell).__name__ in ("NAType", "MaskedConstant") or cell != cell
            return None if is_blank else cell
        if self.text_format is None:
            return cell if cell.strip() else None
        try:
            return self.text_format.read(cell, kind)
        except ValueError as error:
            raise ValueError(f"Cannot read column {self.name!r}: {error}.") from None


def _plain_number(value):
    is_whole = type(value) is int or (abs(float(value)) < 1e38 and value == int(value))
    return int(value) if is_whole else float(value)


def _as_time(value):
    """The family of a date, time or duration, and its value rounded up to a microsecond."""
    is_finer = getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0)
    if hasattr(value, "dtype") and value.dtype.kind in "Mm":
        coarse = value.astype(value.dtype.kind + "8[us]")
        is_finer = value.dtype.name.endswith(("ns]", "ps]", "fs]", "as]")) and coarse < value
        value = coarse.item()
    if isinstance(value, timedelta):
        return "duration", timedelta(value.days, value.seconds, value.microseconds + bool(is_finer))
    if not isinstance(value, date):
        return None, None
    microseconds = getattr(value, "microsecond", 0) + bool(is_finer)
    time = datetime(*value.timetuple()[:6]) + timedelta(0, 0, microseconds)
    offset = value.utcoffset() if isinstance(value, datetime) else None
    return ("datetime", time) if offset is None else ("zoned", (time - offset).replace(tzinfo=UTC))


def _by_name(row, columns, features, is_named):
    """A dict of the row's values. Names decide if both sides have them, and else positions."""
    if hasattr(row, "_asdict"):
        row = row._asdict()
    if hasattr(row, "keys"):
        keys = list(row.keys())
        # csv.DictReader leaves a byte order mark and padding in the names of a header.
        named = {str(key).lstrip("\ufeff").strip(' "'): key for key in keys}
        named |= {str(key): key for key in keys}
        absent = [name for name in columns if name in features and str(name) not in named]
        if not absent:
            return {name: row[named[str(name)]] for name in features}
        if len(keys) != len(columns) or (is_named and keys != list(range(len(keys)))):
            raise ValueError(f"The row lacks the columns {absent}. Add them, with None if blank.")
        row = [row[key] for key in keys]
    if len(row) != len(columns):
        raise ValueError(
            f"The row has {len(row)} values, but the model has {len(columns)} columns."
        )
    return dict(zip(columns, row, strict=True))


def _slope(start, step, rungs, is_log=False, is_time=False, blank_rungs=0):
    """A function from a value to the number of full steps that it lies above the start."""
    start, step = Fraction(start), Fraction(step)
    exact = (start * (1 + step) ** k if is_log else start + step * k for k in range(1, rungs + 1))
    values = [round(value) if is_time else float(value) for value in exact]
    return lambda value: blank_rungs if value is BLANK else bisect_right(values, value)


def _exposure(value):
    if not 0 <= value < math.inf:
        raise ValueError(f"The exposure must be a finite number of 0 or more, not {value}.")
    return value


def _grades(log_odds, cutoffs):
    """The probability of each of some ordered classes. A risk has two, and one cutoff."""
    above = (1 / (1 + math.exp(max(-700, min(cutoff - log_odds, 700)))) for cutoff in cutoffs)
    return [high - low for high, low in pairwise([1, *above, 0])]


def _softmax(step, totals):
    top = max(totals)
    odds = [math.exp(step * (total - top)) for total in totals]
    whole = sum(odds)
    return [own / whole for own in odds]


def _likeliest(shares, event=None, cutoff=None):
    """The position of the first likeliest class. With a cutoff, that alone decides the event."""
    if cutoff is not None:
        shares[event] = 2 if shares[event] >= cutoff else -1
    return shares.index(max(shares))
