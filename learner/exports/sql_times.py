"""Categories that stand for times, which a model keeps as text and a database in its own way."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from learner.table.scalars import Category, plain, time_text

DATE = re.compile(r"\d{4}-\d\d-\d\d")
DURATION = re.compile(r"(?:(-?\d+) days?, )?(\d+):(\d\d):(\d\d)(?:\.(\d{6}))?")


def printed_time(category: Category) -> tuple[str, int] | None:
    """The family and the microseconds of the time that prints as this category, if there is one.

    >>> printed_time("1970-01-01 00:00:01"), printed_time("0:00:02"), printed_time("19700101")
    (('datetime', 1000000), ('duration', 2000000), None)
    """
    text = str(category)
    try:
        if parts := DURATION.fullmatch(text):
            days, hours, minutes, seconds, micro = map(int, parts.groups("0"))
            time = plain(timedelta(days, seconds, micro, minutes=minutes, hours=hours))
        else:
            time = plain(datetime.fromisoformat(text))
        return time if time_text(*time) == category else None
    except (ValueError, OverflowError):
        return None


def has_other_spellings(categories: Iterable[Category]) -> bool:
    """Whether a date is spelled as no time prints, so that the column held text in training.

    >>> has_other_spellings(["2021-03-24", "2021-03-24T00:00"])
    True
    """
    return any(DATE.match(str(value)) and not printed_time(value) for value in categories)
