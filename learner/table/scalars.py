"""Single values as users hold them, converted to a few plain forms.

None, NaN, NaT and pandas' NA are blanks. A timestamp or a duration is a number of microseconds.
"""

import numbers
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from learner.table.text_format import Category

Number = int | float

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
DAY = 86_400_000_000
TIME_UNITS = {"day": DAY, "hour": DAY // 24, "minute": 60 * 10**6, "second": 10**6}
TIME_RANGE = ((datetime.min - EPOCH) // MICROSECOND, (datetime.max - EPOCH) // MICROSECOND)


def is_blank(value: Any) -> bool:
    """Whether `value` stands for a missing one.

    >>> [is_blank(value) for value in (None, float("nan"), np.datetime64("NaT", "s"), 0, "")]
    [True, True, True, False, False]
    """
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    return isinstance(value, float | np.generic | Decimal) and bool(value != value)


def plain(value: Any) -> tuple[str, Any]:
    """The family of a value, and the value as a number or a category.

    >>> plain(np.int8(3)), plain(date(1970, 1, 2)), plain("02139")
    (('number', 3), ('datetime', 86400000000), ('text', '02139'))
    """
    if isinstance(value, str):
        return "text", str.__str__(value)
    if is_blank(value):
        return "blank", None
    if isinstance(value, bool | np.bool_):
        return "boolean", bool(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        family = "datetime" if isinstance(value, np.datetime64) else "duration"
        return family, int(microseconds(np.array([value]))[0][0])
    if isinstance(value, numbers.Integral):
        return "number", int(value)
    if isinstance(value, Decimal) and value.is_finite() and value == value.to_integral_value():
        return "number", int(value)
    if isinstance(value, numbers.Real | Decimal):
        return "number", float(value)
    if isinstance(value, date | timedelta):
        return _plain_time(value)
    if isinstance(value, bytes):
        return "text", value.decode(errors="backslashreplace")
    if isinstance(value, numbers.Complex | list | dict | set | np.ndarray):
        raise TypeError(
            f"it holds a {type(value).__name__}, but each cell of the argument must be "
            "a string, a real number, a boolean, a date or a blank"
        )
    return "text", str(value)


def _plain_time(value: date | timedelta) -> tuple[str, int]:
    if isinstance(value, timedelta):
        family, span = "duration", value
    elif not isinstance(value, datetime):
        family, span = "datetime", datetime.combine(value, time()) - EPOCH
    elif value.utcoffset() is None:
        family, span = "datetime", value - EPOCH
    else:
        family, span = "zoned", value - EPOCH.replace(tzinfo=UTC)
    whole = (span.days * 86_400 + span.seconds) * 10**6 + span.microseconds
    return family, whole + bool(getattr(span, "nanoseconds", 0))


def microseconds(array: np.ndarray) -> tuple[np.ndarray, bool]:
    """Timestamps or durations as int64, and whether any had to be rounded.

    They are rounded up, so that `value <= cut` keeps its answer.
    """
    coarse = array.astype(f"{array.dtype.kind}8[us]", copy=False)
    if np.datetime_data(array.dtype)[0] not in ("ns", "ps", "fs", "as"):
        return coarse.view(np.int64), False
    is_lower = coarse < array
    return coarse.view(np.int64) + is_lower, bool(is_lower.any())


def from_microseconds(family: str, number: int) -> datetime | timedelta:
    """The inverse of `plain` for timestamps and durations."""
    span = number * MICROSECOND
    if family == "duration":
        return span
    return (EPOCH.replace(tzinfo=UTC) if family == "zoned" else EPOCH) + span


def time_text(family: str, number: int) -> str:
    """A timestamp or a duration in words, without the time of day at midnight.

    >>> time_text("datetime", DAY), time_text("datetime", DAY // 2)
    ('1970-01-02', '1970-01-01 12:00:00')
    """
    text = str(from_microseconds(family, number))
    return text.removesuffix(" 00:00:00") if family == "datetime" else text


def duration_text(number: int) -> str:
    """A duration in the largest unit that measures it exactly.

    >>> duration_text(DAY), duration_text(DAY * 3 // 2), duration_text(-1500)
    ('1 day', '36 hours', '-0.0015 seconds')
    """
    for unit, size in TIME_UNITS.items():
        if number % size == 0:
            return f"{number // size} {unit}{'' if abs(number) == size else 's'}"
    return f"{Decimal(int(number)).scaleb(-6).normalize():f} seconds"


def round_digits(number: float, digits: int) -> float:
    """The number to so many significant digits.

    >>> round_digits(1234.5, 2), round_digits(0.1 + 0.2, 9)
    (1200.0, 0.3)
    """
    return float(f"{number:.{digits}g}")


def as_category(family: str, value: Any) -> Category:
    """A plain value as a category: 3.0 is 3, and a timestamp is its text."""
    if family in ("datetime", "zoned", "duration"):
        return time_text(family, value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def category_order(category: Category) -> tuple[bool, Category]:
    """A sort key that puts numbers before text."""
    return isinstance(category, str), category
