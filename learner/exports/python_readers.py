"""Functions whose source is copied into exported modules, which import `datetime` and `math`.

Each reads a cell as `Column.read` does, with None for a blank. They know numpy's and pandas'
values by their behaviour, since an exported module cannot import those libraries.
"""
# mypy: allow-untyped-defs

import datetime


def _number(row, name):
    value = row[name]
    if type(value) not in (float, int, bool):
        if _blank(value) or (isinstance(value, str) and not value.strip()):
            return None
        is_numpy = hasattr(value, "dtype")
        if not (value.dtype.kind in "biuf" if is_numpy else hasattr(value, "__float__")):
            raise ValueError(f"Column {name!r} needs a number, but holds {value!r}.")
        is_whole = abs(float(value)) < 1e38 and value == int(value)
        value = int(value) if is_whole else float(value)
    return value if value == value else None


def _boolean(row, name):
    value = _number(row, name)
    if value not in (False, True, None):
        raise ValueError(f"Column {name!r} needs a boolean, but holds {value!r}.")
    return value


def _text(row, name, has_numbers=False):
    value = row[name]
    if isinstance(value, str):
        return value
    if _blank(value):
        return None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    family, time = _as_time(value)
    if family:
        return str(time).removesuffix(" 00:00:00" if family == "datetime" else "")
    if not hasattr(value, "__float__"):
        return str(value)
    if not has_numbers:
        raise ValueError(f"Column {name!r} needs text, but holds {value!r}.")
    return _number(row, name)


def _time(row, name, expected):
    """Microseconds: since 1970 for a moment, and in UTC if it has a time zone."""
    value = row[name]
    if _blank(value) or (isinstance(value, str) and not value.strip()):
        return None
    family, time = _as_time(value)
    if family != expected:
        raise ValueError(f"Column {name!r} needs a {expected} value, but holds {value!r}.")
    if family != "duration":
        time -= datetime.datetime(1970, 1, 1, tzinfo=time.tzinfo)
    return time // datetime.timedelta(microseconds=1)


def _as_time(value):
    """The family of a date, time or duration, and its value rounded up to a microsecond."""
    if hasattr(value, "dtype") and value.dtype.kind in "Mm":
        coarse = value.astype(value.dtype.kind + "8[us]")
        is_finer = value.dtype.name.endswith(("ns]", "ps]", "fs]", "as]")) and coarse < value
        value = (coarse + int(is_finer)).item()
    nanoseconds = getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0)
    if isinstance(value, datetime.timedelta):
        microseconds = value.microseconds + bool(nanoseconds)
        return "duration", datetime.timedelta(value.days, value.seconds, microseconds)
    if not isinstance(value, datetime.date):
        return None, None
    microseconds = getattr(value, "microsecond", 0) + bool(nanoseconds)
    time = datetime.datetime(*value.timetuple()[:6]) + datetime.timedelta(0, 0, microseconds)
    offset = value.utcoffset() if isinstance(value, datetime.datetime) else None
    if offset is None:
        return "datetime", time
    return "zoned", (time - offset).replace(tzinfo=datetime.timezone.utc)  # noqa: UP017


def _blank(value):
    return value is None or type(value).__name__ in ("NAType", "MaskedConstant") or value != value


def _by_name(row, columns, features, is_named):
    """A dict of the row's values. Names decide if both sides have them, and else positions."""
    if hasattr(row, "_asdict") and set(map(str, features)) <= set(row._fields):
        row = row._asdict()
    if hasattr(row, "keys"):
        keys = list(row.keys())
        named = {str(key): row[key] for key in keys}
        absent = [name for name in columns if name in features and str(name) not in named]
        if not absent:
            return {name: named[str(name)] for name in features}
        if len(keys) != len(columns) or (is_named and keys != list(range(len(keys)))):
            raise ValueError(f"The row lacks the columns {absent}. Add them, with None if blank.")
        row = list(named.values())
    if len(row) != len(columns):
        raise ValueError(
            f"The row has {len(row)} values, but the model has {len(columns)} columns."
        )
    return dict(zip(columns, row))  # noqa: B905
