"""Functions whose source is copied into exported modules, with all that they use.

Each reads a cell as `Column.read` does. They know numpy's and pandas' values by their behaviour,
since an exported module cannot import those libraries.
"""
# mypy: allow-untyped-defs

import math
from datetime import UTC, date, datetime, timedelta
from functools import cache

from learner.table.text_format import ISO, by_form, plain_form, respelled

BLANK = math.nan  # among numbers and times, where it fails every comparison; else a blank is None


def _number(row, name, spelling=None, kind="float"):
    value = row[name]
    if type(value) in (float, int, bool):
        return value if value == value else BLANK
    value = _parsed(value, name, spelling, kind)
    if value is None:
        return BLANK
    is_numpy = hasattr(value, "dtype")
    if not (value.dtype.kind in "biuf" if is_numpy else hasattr(value, "__float__")):
        raise ValueError(f"Column {name!r} needs a number, but holds {value!r}.")
    return _plain_number(value)


def _plain_number(value):
    is_whole = type(value) is int or (abs(float(value)) < 1e38 and value == int(value))
    return int(value) if is_whole else float(value)


def _boolean(row, name, spelling=None):
    value = _number(row, name, spelling, "boolean")
    if value not in (False, True, BLANK):
        raise ValueError(f"Column {name!r} needs a boolean, but holds {value!r}.")
    return None if value is BLANK else value


def _category(row, name, known, spelling=None):
    """The training category that a cell spells, or else the cell."""
    value = row[name]
    if type(value) in (str, int) and value in known:
        return value
    forms, types = _forms(known)
    if isinstance(value, str) and (value in known or (not spelling and "" in forms)):
        value = str(value)
    elif (
        value := _parsed(value, name, spelling, "float" if types == {False} else "category")
    ) is None:
        return None
    family, time = _as_time(value)
    if family:
        value = str(time).removesuffix(" 00:00:00" if family == "datetime" else "")
    elif not isinstance(value, str):
        value = _plain_number(value) if hasattr(value, "__float__") else str(value)
    found = value if value in known else respelled(value, forms, f"Column {name!r}")
    if found is None and types == {not isinstance(value, str)}:
        is_number = not isinstance(plain_form(value), str)
        if not is_number or all(isinstance(form, str) for form in forms):
            raise ValueError(f"Column {name!r} held no value of the type of {value!r} in training.")
    return value if found is None else found


@cache
def _forms(categories):
    """The categories of each plain form, and whether each is text."""
    return by_form(categories), {isinstance(value, str) for value in categories}


def _time(row, name, expected, spelling=None):
    """Microseconds: since 1970 for a moment, and in UTC if it has a time zone."""
    value = _parsed(row[name], name, spelling, "datetime")
    if value is None:
        return BLANK
    if isinstance(value, str) and ISO.match(value.strip()):
        value = datetime.fromisoformat(value.strip())
    family, time = _as_time(value)
    if family != expected:
        raise ValueError(f"Column {name!r} needs a {expected} value, but holds {value!r}.")
    if family != "duration":
        time -= datetime(1970, 1, 1, tzinfo=time.tzinfo)
    return time // timedelta(microseconds=1)


def _parsed(value, name, spelling, kind):
    """None for a blank. Text is read as the training file spelled it, if there was one."""
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if not isinstance(value, str):
        is_blank = type(value).__name__ in ("NAType", "MaskedConstant") or value != value
        return None if is_blank else value
    if spelling is None:
        return value if value.strip() else None
    try:
        return spelling.read(value, kind)
    except ValueError as error:
        raise ValueError(f"Cannot read column {name!r}: {error}.") from None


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


def _odds(logit):
    """The chances that an event does not happen, and that it does."""
    risk = 1 / (1 + math.exp(-max(-700, min(logit, 700))))
    return [1 - risk, risk]
