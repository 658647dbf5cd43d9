"""The parser of text values: numbers, booleans, dates, durations and categories.

A `TextFormat` records how a training file wrote one column, so that later text is read in the same
way. This module imports only the standard library.
"""

import math
import re
import unicodedata
from array import array
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

Category = str | int | float | bool

# Blank in any column. Among text, "none" or "-" can be an answer, so those are not here.
BLANKS = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N")
# Blank among numbers, booleans and dates, in any letter case.
OTHER_BLANKS = {blank.lower() for blank in BLANKS} | {
    *("-", "--", "\u2013", "\u2014", ".", "none", "nil", "missing", "nat", "n.a.", "-nan"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
}
BOOLEANS = {"true": True, "false": False}  # in any letter case
# These are read too, but only in a column that is known to hold booleans.
OTHER_BOOLEANS = {"1": True, "0": False, "1.0": True, "0.0": False, "yes": True, "no": False}

CURRENCY = re.compile("[$€£¥₹]")
DECIMAL = re.compile(r"[-+]?(\d{1,40}(\.\d*)?|\.\d+)(e[-+]?\d{1,3})?", re.ASCII)
WHOLE = re.compile(r"-?(0|[1-9]\d*)(\.0)?|true|false", re.ASCII)  # as a program writes one
MAX_DIGITS = 400  # longer runs of digits are text
UNSIGNED = {
    point: re.compile(
        rf"(?=[{point}]?\d)"
        rf"(\d+|[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+{lakhs})?([{point}]\d*)?([eE][-+]?\d+)?",
        re.ASCII,
    )
    for point, group, lakhs in ((".", ",", r"|[1-9]\d?(?:,\d\d)+,\d{3}"), (",", ".", ""))
}

MONTHS = "january february march april may june july august september october november december"
MONTH_NUMBERS = {
    name[:end]: number for number, name in enumerate(MONTHS.split(), 1) for end in (3, None)
}
ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d?:|$)")
CLOCK = (
    r"(?:,? (?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d)(?:\.(?P<f>\d{1,6}))?)?"
    r" ?(?P<p>[ap]\.?m\.?)?(?: (?P<Z>utc|gmt))?)?"
)
DATE_FORMS = (
    r"(?P<Y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<Y>\d{4})",
    r"(?P<first>\d\d?)/(?P<second>\d\d?)/(?P<y>\d\d)",
    r"(?P<d>\d\d?)[- ](?:(?P<b>[a-z]{3})|(?P<B>[a-z]{4,9}))[- ](?:(?P<Y>\d{4})|(?P<y>\d\d))",
    r"(?:(?P<b>[a-z]{3})|(?P<B>[a-z]{4,9})) (?P<d>\d\d?),? (?P<Y>\d{4})",
)
DATE_PATTERNS = [re.compile(form + CLOCK, re.IGNORECASE) for form in DATE_FORMS]
# As Excel, Python and pandas write a duration: 25:15:00, "1 day, 1:15:00" and "1 days 01:15:00".
DURATION = re.compile(r"(?:(-?\d{1,6}) days?,? )?([-+]?)(\d{1,7}):([0-5]\d):([0-5]\d(?:\.\d+)?)")


@dataclass(frozen=True)
class TextFormat:
    """What the text of one column means. Outer spaces never count.

    A field that is None was left open by the training file, and text that depends on it is refused.

    >>> TextFormat(decimal=",").read(" 900.000 ", "integer")
    900000
    >>> print(TextFormat(dates="mdy", first_year=1920).read("3/4/55", "date"))
    1955-03-04 00:00:00
    """

    # The texts that are blank. In a column that is not of categories, OTHER_BLANKS are too.
    blanks: tuple[str, ...] = ()
    decimal: str | None = None  # "." or ","
    thousands: str = ""  # the marks that stood between groups of digits
    symbols: str = ""  # what else stood by numbers: a currency, "%", "(" or a last "-" for minus
    dates: str | None = None  # "dmy" or "mdy"
    formats: tuple[str, ...] = ()  # of the dates that were not ISO 8601, in strptime's codes
    first_year: int | None = None  # of the hundred that a year of two digits can name

    def __post_init__(self) -> None:
        texts = (*self.blanks, *self.formats, self.thousands, self.symbols)
        if not (
            all(type(text) is str for text in texts)
            and self.decimal in (None, ".", ",")
            and self.dates in (None, "dmy", "mdy")
            and type(self.first_year) in (int, type(None))
        ):
            raise ValueError(f"{self} is not a text format")

    def to_json(self) -> dict[str, Any]:
        """The fields that are set."""
        return {k: list(v) if type(v) is tuple else v for k, v in asdict(self).items() if v}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "TextFormat":
        given: dict[str, Any] = {k: tuple(v) if type(v) is list else v for k, v in fields.items()}
        return cls(**given)

    def read(self, text: str, kind: str) -> Any:
        """The value of `text` in a column of this kind, or None for a blank.

        Text that is no such value, or that could be two, raises ValueError.
        """
        word = tidy(text)
        if word in self.blanks or (kind != "category" and word.lower() in OTHER_BLANKS):
            return None
        if kind == "category":
            return word
        readings = self.readings(word, kind)
        if len(readings) > 1:
            raise ValueError(f"{word[:60]!r} could be {' or '.join(sorted(map(str, readings)))}")
        if not readings:
            raise ValueError(f"{word[:60]!r} is not {self._expected(kind)}")
        value = readings.pop()
        if kind in ("float", "integer") and value != 0:
            self._check_symbols(word)
        return value

    def readings(self, word: str, kind: str) -> set[Any]:
        """Every value of this kind that a tidy word could stand for.

        >>> sorted(TextFormat().readings("1,500", "float"))
        [1.5, 1500]
        """
        found: set[Any]
        if kind in ("float", "integer"):
            found = {parse_number(word, mark) for mark in self.decimal or ".,"}
        elif kind == "boolean":
            found = {BOOLEANS.get(word.lower(), OTHER_BOOLEANS.get(word.lower()))}
        elif kind == "duration":
            found = {parse_duration(word)}
        else:
            orders = [self.dates] if self.dates else ["dmy", "mdy"]
            found = {parse_date(word, order, self.first_year) for order in orders}
        found.discard(None)
        return found

    def _expected(self, kind: str) -> str:
        if kind in ("float", "integer"):
            mark = f" with {self.decimal!r} as its decimal mark" if self.decimal else ""
            return f"a number{mark}"
        if kind == "boolean":
            return "true or false"
        if kind == "duration":
            return "a duration such as 25:15:00"
        order = f" in the order {self.dates}" if self.dates else ""
        century = " with its century" if self.first_year is None else ""
        return f"a date{order}{century}"

    def _check_symbols(self, word: str) -> None:
        """Refuse a number that may be in another unit than those of the training file."""
        if ("%" in word) != ("%" in self.symbols):
            now, then = ("a", "none") if "%" in word else ("no", "one")
            raise ValueError(
                f"{word[:60]!r} has {now} percent sign, but the training values had {then}"
            )
        if len(currencies := set(CURRENCY.findall(word + self.symbols))) > 1:
            raise ValueError(f"it mixes the currencies {' and '.join(sorted(currencies))}")


def tidy(cell: str) -> str:
    """Text without the differences that nobody sees: outer spaces, and how accents are stored.

    >>> tidy(" New\\u00a0York ")
    'New York'
    """
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\u202f", " ")
        cell = cell.replace("\u200b", "").replace("\ufeff", "")
    return cell.strip().strip("\0")


def parse_number(text: str, decimal: str = ".") -> int | float | None:
    """The number that `text` spells with this decimal mark, or None. Whole numbers stay exact.

    >>> [parse_number(text) for text in ("1,234.5", "(12)", "5%", "1,5")]
    [1234.5, -12, 0.05, None]
    """
    if len(text) > MAX_DIGITS:
        return None
    if not text.isascii() and any(map(str.isdecimal, text)):
        text = re.sub(r"[\uff01-\uff5e\u2009]", lambda m: unicodedata.normalize("NFKC", m[0]), text)
        text = re.sub(r"\d", lambda m: str(int(m[0])), text).replace("\u2212", "-")
    sign, text = _split_sign(CURRENCY.sub("", text, count=1).strip())
    if text.lower() in ("inf", "infinity", "∞"):
        return sign * float("inf")
    is_percent = text.endswith("%")
    match = UNSIGNED[decimal].fullmatch(text.removesuffix("%").strip())
    if not match:
        return None
    whole, fraction, exponent = match.groups("")
    whole = whole if whole.isdigit() else re.sub(r"\D", "", whole)
    if not (exponent or is_percent or fraction[1:].strip("0")):
        return sign * int(whole or "0")
    value = float(f"{whole or 0}.{fraction[1:]}{exponent}")
    return sign * (float(Decimal(repr(value)) / 100) if is_percent else value)


def _split_sign(text: str) -> tuple[int, str]:
    if text.startswith("(") and text.endswith(")"):
        return -1, text[1:-1]
    if text.startswith(("-", "+")):
        return (-1 if text[0] == "-" else 1), text[1:]
    return (-1, text[:-1]) if text.endswith("-") else (1, text)


def match_date(text: str) -> re.Match[str] | None:
    """The parts of a date, named by strptime's codes, or first and second for day and month."""
    return next(filter(None, (pattern.fullmatch(text) for pattern in DATE_PATTERNS)), None)


def parse_date(text: str, order: str, first_year: int | None = None) -> datetime | None:
    """The timestamp that `text` spells, or None. `order` settles dates such as 03/04/2021.

    >>> print(parse_date("03/04/2021", "dmy"), parse_date("Mar 4, 2021 1:30 PM", "dmy"), sep="; ")
    2021-04-03 00:00:00; 2021-03-04 13:30:00
    """
    if ISO.match(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    match = match_date(text)
    try:
        return _timestamp(match.groupdict(""), order, first_year) if match else None
    except (ValueError, KeyError):
        return None


def _timestamp(parts: dict[str, str], order: str, first_year: int | None) -> datetime | None:
    if "first" in parts:
        parts[order[0]], parts[order[1]] = parts["first"], parts["second"]
    if not parts.get("y"):
        year = int(parts["Y"])
    elif first_year is None:
        return None
    else:
        year = first_year + (int(parts["y"]) - first_year) % 100
    month = int(parts["m"]) if "m" in parts else MONTH_NUMBERS[(parts["b"] or parts["B"]).lower()]
    hour, minute, second = (int(parts[key] or 0) for key in "HMS")
    if parts["p"].lower().startswith("p") and hour < 12:
        hour += 12
    elif parts["p"].lower().startswith("a"):
        if hour > 12:
            return None
        hour %= 12
    microsecond, zone = int(parts["f"].ljust(6, "0")), UTC if parts["Z"] else None
    return datetime(year, month, int(parts["d"]), hour, minute, second, microsecond, zone)


def parse_duration(text: str) -> timedelta | None:
    """The duration that `text` spells, or None. A time of day is the time since midnight.

    >>> print(parse_duration("25:15:00"), parse_duration("-1 days +23:00:00"), sep="; ")
    1 day, 1:15:00; -1 day, 23:00:00
    """
    match = DURATION.fullmatch(text)
    if not match:
        return None
    days, sign, hours, minutes, seconds = match.groups("0")
    clock = timedelta(hours=int(hours), minutes=int(minutes), seconds=float(seconds))
    return timedelta(int(days)) + (-clock if sign == "-" else clock)


def plain_form(category: Category) -> Category:
    """What all spellings of a category have in common.

    >>> [plain_form(value) for value in (" Yes", "01.0", "TRUE", 0.5)]
    ['yes', 1, 1, 0.5]
    """
    if isinstance(category, str):
        word = tidy(category).lower()
        if word in BOOLEANS:
            return int(BOOLEANS[word])
        if not (DECIMAL.fullmatch(word) and math.isfinite(float(word))):
            return word
        whole, _, fraction = word.partition(".")
        is_whole = whole.lstrip("+-").isdigit() and not fraction.strip("0")
        category = int(whole) if is_whole else float(word)
    if isinstance(category, float) and not category.is_integer():
        return array("f", [category])[0]
    return int(category)


def by_form(categories: Iterable[Category]) -> dict[Category, list[Category]]:
    groups: dict[Category, list[Category]] = {}
    for category in categories:
        groups.setdefault(plain_form(category), []).append(category)
    return groups


def respelled(value: Category, groups: dict[Category, list[Category]], owner: str) -> Any:
    """The one category of `groups` that `value` spells another way, or None if there is none.

    Text matches text despite letter case and outer spaces. Other digits make another code, unless
    they are what a program writes after it has read the category as a whole number.

    >>> groups = by_form(["Staff", "02139", "1.1"])
    >>> [respelled(value, groups, "x") for value in ("staff ", "2139", 1.1, "1.10")]
    ['Staff', '02139', '1.1', None]
    """
    found = groups.get(plain_form(value), [])
    if isinstance(value, str) and not WHOLE.fullmatch(word := tidy(value).lower()):
        found = [one for one in found if not isinstance(one, str) or tidy(one).lower() == word]
    if len(found) > 1:
        raise ValueError(
            f"{owner} holds {value!r}, which could be any of {found}. Spell it as in training."
        )
    return found[0] if found else None
