"""What a column's own cells show of its spelling: the decimal mark, date order and century."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from learner.table.text_format import (
    CURRENCY,
    ISO,
    OTHER_BLANKS,
    TextFormat,
    match_date,
    parse_date,
    parse_number,
)

ORDERS = ("dmy", "mdy")
# Two-digit years are put in one run of years, whose middle falls in the century from this year.
FIRST_MIDDLE_YEAR = 1940
SHAPE = str.maketrans("23456789", "1" * 8)  # few shapes of digits stand for many cells


def words(levels: Iterable[Any]) -> list[str]:
    """The levels that are text, and would not be blank among numbers."""
    return [level for level in levels if type(level) is str and level.lower() not in OTHER_BLANKS]


def is_number(entry: Any) -> bool:
    return numbers([entry], None)[0] is not None


def is_date(entry: Any) -> bool:
    return any(dates([entry], order, 2000)[0] for order in ORDERS)


def numbers(entries: Sequence[Any], decimal: str | None) -> list[Any]:
    """Each entry's number or None. With no mark given, each is read by one that it allows."""
    values = [parse_number(v, decimal or ".") if isinstance(v, str) else v for v in entries]
    pairs = zip(entries, values, strict=True)
    return values if decimal else [parse_number(e, ",") if v is None else v for e, v in pairs]


def dates(entries: Sequence[Any], order: str, first_year: int | None) -> list[Any]:
    return [parse_date(str(entry), order, first_year) for entry in entries]


def _shapes(words: Iterable[str]) -> set[str]:
    return set(re.sub(r"\d{4,}", "1111", "\n".join(words).translate(SHAPE)).split("\n"))


def are_numbers(words: Iterable[str]) -> bool:
    return all(map(is_number, _shapes(words)))


def decimals(words: Iterable[str]) -> set[str]:
    """The marks that some text can be read with alone: 1.5 shows one, and 1.500 does not."""
    marked = (shape for shape in _shapes(words) if "." in shape or "," in shape)
    readable = ([mark for mark in ".," if parse_number(s, mark) is not None] for s in marked)
    return {found[0] for found in readable if len(found) == 1}


def of_numbers(words: Sequence[str], decimal: str | None, blanks: tuple[str, ...]) -> TextFormat:
    text = "\n".join(_shapes(words))
    groups = set(re.findall(r"(?<=\d)[., '\u2019](?=\d{3})", text)) - {*(decimal or ".,")}
    symbols = re.findall(rf"{CURRENCY.pattern}|[%(]|-$", text, re.MULTILINE)
    return TextFormat(blanks, decimal, "".join(sorted(groups)), "".join(sorted({*symbols})))


def of_dates(
    entries: Sequence[Any], order: str | None, trained: TextFormat | None
) -> tuple[list[datetime | None], TextFormat]:
    """Each entry's moment or None, and their spelling, in which the order may be left open."""
    matches = [match_date(e) for e in entries if isinstance(e, str) and not ISO.match(e)]
    forms = [match for match in matches if match]
    short = {int(match["y"]) for match in forms if "y" in match.re.groupindex and match["y"]}
    first_year = trained.first_year if trained else _first_year(short)
    if order is None:
        order = _order([m for m in forms if "first" in m.re.groupindex], trained)
    moments = dates(entries, order or "dmy", first_year)
    if order is None:
        pairs = zip(entries, moments, strict=True)
        moments = [moment or parse_date(str(e), "mdy", first_year) for e, moment in pairs]
    years = [moment.year for moment in moments if moment]
    if years and not trained:
        around = century(years)
        first_year = first_year if short and around is None else around
    examples = {match.string.translate(SHAPE): match for match in forms}.values()
    formats = tuple(sorted({_format(match, order or "dmy") for match in examples}))
    return moments, TextFormat(dates=order, formats=formats, first_year=first_year)


def _order(forms: list[re.Match[str]], trained: TextFormat | None) -> str | None:
    """An order from training holds unless a cell refutes it, and then each must show its own."""
    dmy, mdy = (sum(int(match[part]) > 12 for match in forms) for part in ("first", "second"))
    if trained and trained.dates:
        return None if (mdy if trained.dates == "dmy" else dmy) else trained.dates
    return None if not dmy + mdy else "dmy" if dmy >= mdy else "mdy"


def century(years: Sequence[int]) -> int | None:
    """The first of the hundred years that have these in their middle, if they fit."""
    span = max(years) - min(years) if years else 100
    return min(years) - (99 - span) // 2 if span < 100 else None


def _first_year(short: set[int]) -> int | None:
    """The first year of the shortest run that holds all these years of two digits."""
    years = sorted(short)
    if not years:
        return None
    gap, first = max(((year - years[at - 1] - 1) % 100, year) for at, year in enumerate(years))
    half = (99 - gap) // 2
    return FIRST_MIDDLE_YEAR + (first + half - FIRST_MIDDLE_YEAR) % 100 - half


def _format(match: re.Match[str], order: str) -> str:
    """The form of a date in strptime's codes."""
    codes = {"first": order[0], "second": order[1], "H": "I" if match["p"] else "H"}
    text = match.string
    for name, part in reversed(match.groupdict().items()):
        if part:
            text = f"{text[: match.start(name)]}%{codes.get(name, name)}{text[match.end(name) :]}"
    return text
