"""Dates and times as people and spreadsheets write them."""

import re
from datetime import datetime

MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(MONTHS.split(), 1)
    for spelling in (name, name[:3])
}

ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|$)")
CLOCK = r"(?:,? (?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d))? ?(?P<half>[ap]m)?)?"
FORMS = [
    re.compile(form + CLOCK, re.IGNORECASE)
    for form in (
        r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
        r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<y>\d{4})",
        r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<y>\d\d)",
        r"(?P<d>\d\d?)[- ](?P<m>[a-z]{3,9})[- ](?P<y>\d{4}|\d\d)",
        r"(?P<m>[a-z]{3,9}) (?P<d>\d\d?),? (?P<y>\d{4})",
    )
]


def parse(text: str, order: str) -> datetime | None:
    """The moment that `text` spells, or None. `order` settles dates such as 03/04/2021.

    >>> print(parse("03/04/2021", "dmy"), parse("Mar 4, 2021 1:30 PM", "dmy"), sep="; ")
    2021-04-03 00:00:00; 2021-03-04 13:30:00
    """
    try:
        if ISO.match(text):
            return datetime.fromisoformat(text)
        for form in FORMS:
            if match := form.fullmatch(text):
                return _moment(match.groupdict(""), order)
    except ValueError:
        pass
    return None


def _moment(parts: dict[str, str], order: str) -> datetime:
    if "first" in parts:
        parts[order[0]], parts[order[1]] = parts["first"], parts["second"]
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 2000 if year < 69 else 1900  # as strptime does
    month = MONTH_NUMBERS.get(parts["m"].lower()) or int(parts["m"])
    hour, minute, second = (int(parts[key] or 0) for key in "HMS")
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    return datetime(year, month, int(parts["d"]), hour, minute, second)
