"""What the text of a column means: numbers, booleans, dates, durations or categories.

A `Reader` works out the column's `TextFormat` from its distinct cells, and that format parses them.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import time
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from learner.files.fields import UNCOMPUTED, Field, spell
from learner.files.source import Options
from learner.table.cells import exact_array
from learner.table.column import lookalikes
from learner.table.text_format import (
    BLANKS,
    BOOLEANS,
    CURRENCY,
    ISO,
    OTHER_BLANKS,
    TextFormat,
    match_date,
    parse_number,
    tidy,
)

Reading = tuple[np.ndarray, TextFormat | None]
Parsed = tuple[TextFormat, list[set[Any]]]  # a format, and the values that each entry could have

CODE = re.compile(r"[+-]?0\d+$")  # such as 02139, whose zero a number would lose
FEW_LABELS = 20  # up to so many, a word among numbers is one more label
TYPO_RATIO = 10  # a label so many times rarer than its lookalike is taken for a typing error
FIRST_ENTRIES = 20  # a kind is tried on the whole column only if one of these has it
# Two-digit years are put in one run of years, whose middle falls in the century from this year.
FIRST_MIDDLE_YEAR = 1940
SHAPE = str.maketrans("23456789", "1" * 8)  # few shapes of digits stand for many cells
NOUNS = {"float": "numbers", "date": "dates", "duration": "durations", "boolean": "true and false"}
AMBIGUITIES = {
    "float": "whose mark may be a decimal or a thousands mark. "
    "Name the decimal mark with --decimal . or --decimal ,",
    "date": "which may have the day or the month first. Add --dates dmy or mdy.",
}


@dataclass(frozen=True)
class Context:
    """What the rest of a file contributes to the reading of each column."""

    lines: Sequence[int] | np.ndarray
    options: Options
    separator: str
    decimals: set[str]  # the decimal marks that the file's first rows show
    note: Callable[[str], None]

    def decimal(self, has_commas: bool) -> str | None:
        """The decimal mark of a column that does not show its own, or None if that is open."""
        if not self.decimals:
            return None if has_commas or self.separator == ";" else "."
        if self.decimals == {"."}:
            return "."
        # Between commas, "1,2" is as likely a list as a number.
        return "," if self.decimals == {","} and self.separator != "," else None


@dataclass(frozen=True)
class Reader:
    """Reads one column, afresh or by the format that a model remembers from training."""

    name: str
    cells: Field
    context: Context
    trained: TextFormat | None = None
    _parsed: dict[str, Parsed] = field(default_factory=dict)

    @cached_property
    def levels(self) -> list[Any]:
        levels = self.cells.distinct[0]
        if UNCOMPUTED in levels:
            raise ValueError(
                f"line {self._line(UNCOMPUTED)}: column {self.name!r} has a formula with no "
                "stored value. Open the workbook in a spreadsheet program, and save it again."
            )
        return levels

    @cached_property
    def entries(self) -> list[Any]:
        """The distinct cells that would not be blank among numbers or dates."""
        levels = dict.fromkeys(self.levels)
        return [v for v in levels if v is not None and str(v).lower() not in OTHER_BLANKS]

    @cached_property
    def words(self) -> list[str]:
        return [entry for entry in self.entries if isinstance(entry, str)]

    @cached_property
    def blanks(self) -> tuple[str, ...]:
        return tuple(sorted({*self.levels} - {None, *self.entries}))

    def infer(self, is_label: bool = False) -> Reading:
        """The column as the one kind that fits all of its cells."""
        if self.cells.values is not None:
            return self.cells.values, None
        cast = self._cast("float") or self._cast("date")
        if cast and not (is_label and set(cast[1].blanks) - set(BLANKS)):
            return cast
        kind = self.cells.declared or self._infer_kind(is_label)
        if kind == "category":
            if is_label and not self.cells.declared:
                self._check_label_typos()
            return self.as_categories()
        return self.as_kind(kind, f"is declared to hold {NOUNS[kind]}")

    def as_kind(self, kind: str, reason: str) -> Reading:
        """The column as one of the kinds of `NOUNS`. `reason` tells the user why it must be one."""
        if cast := self._cast(kind):
            return cast
        text_format, readings = self._parse(kind)
        for entry, found in zip(self.entries, readings, strict=True):
            if not found:
                raise self._fault(entry, f"but {reason}. Correct or empty that cell.")
            if len(found) > 1:
                raise self._fault(entry, AMBIGUITIES[kind])
        values = [value for (value,) in readings]
        if kind == "float":
            values = self._in_one_unit(values, text_format)
        elif kind == "date" and len({value.tzinfo is None for value in values}) > 1:
            pairs = zip(self.entries, values, strict=True)
            entry = next(entry for entry, value in pairs if value.tzinfo is None)
            raise self._fault(entry, "but other cells have a time zone. Give one to all or none.")
        elif kind == "date" and self.trained is None and values:
            text_format = self._center_century(text_format, [value.year for value in values])
        self._note_format(text_format, kind == "float" and any("," in w for w in self.words))
        value_of = dict(zip(self.entries, values, strict=True))
        array = _to_array(list(map(value_of.get, self.levels)), kind, self.cells.distinct[1])
        return array, text_format

    def as_categories(self) -> Reading:
        levels = [level if level is None else spell(level) for level in self.levels]
        blanks = set(() if self.cells.declared else BLANKS)
        if "NA" in levels and any(re.fullmatch("(?!NA)[A-Z]{2}", str(word)) for word in levels):
            blanks -= {"NA"}  # Namibia or North America, among codes of two capitals
        self._note_blanks(blanks.intersection(levels) - {"?"})
        values = np.array([None if level in blanks else level for level in levels], dtype=object)
        text_format = TextFormat(tuple(blank for blank in BLANKS if blank in blanks))
        return values.take(self.cells.distinct[1]), None if self.cells.declared else text_format

    def as_known(self, categories: Sequence[Any]) -> np.ndarray:
        """The cells as the categories that they spell. Others stay apart from all of those."""
        known = {tidy(spell(value)): value for value in categories}
        known |= {value: value for value in categories if isinstance(value, str)}
        numbers = {value: value for value in categories if not isinstance(value, str)}
        blanks = (self.trained and self.trained.blanks) or BLANKS

        def category(level: Any) -> Any:
            if level is None:
                return None
            if (word := spell(level)) in known:
                return known[word]
            if word in blanks and not self.cells.declared:
                return None
            if numbers:
                if word.lower() in OTHER_BLANKS:
                    return None
                value = BOOLEANS.get(word.lower(), number_of(level, self._decimal))
                if value is not None:
                    return numbers.get(value, value)
            return known.get(tidy(word), word)

        values = np.array(list(map(category, self.levels)), dtype=object)
        return values.take(self.cells.distinct[1])

    def _infer_kind(self, is_label: bool) -> str:
        if not self.entries:
            return "category"
        if code := next(filter(CODE.match, self.words), None):
            if not is_label and are_numbers(self.words):
                self.context.note(
                    f"column {self.name!r} is read as categories, to keep the zero of {code!r}. "
                    "If it holds amounts, name it in --numeric."
                )
            return "category"
        is_few = is_label and len(self.entries) <= FEW_LABELS
        if is_few and set(self.blanks) - set(BLANKS):
            return "category"
        if all(str(entry).lower() in BOOLEANS for entry in self.entries):
            return "boolean"
        lenient = TextFormat(first_year=FIRST_MIDDLE_YEAR)
        for kind in "float", "date", "duration":
            if any(_readings(lenient, entry, kind) for entry in self.entries[:FIRST_ENTRIES]):
                readings = self._parse(kind)[1]
                if all(readings):
                    return kind
                if not is_few:
                    self._check_mixture(readings, NOUNS[kind])
        return "category"

    def _parse(self, kind: str) -> Parsed:
        if kind not in self._parsed:
            text_format = TextFormat()
            if kind == "float":
                text_format = _number_format(self.words, self._decimal)
            elif kind == "date":
                text_format = _date_format(self.words, self.context.options.dates, self.trained)
            readings = [_readings(text_format, entry, kind) for entry in self.entries]
            self._parsed[kind] = replace(text_format, blanks=self.blanks), readings
        return self._parsed[kind]

    def _cast(self, kind: str) -> tuple[np.ndarray, TextFormat] | None:
        """The same result as parsing would give, if pyarrow can convert the column at once."""
        if kind == "date" and (cast := self.cells.cast_timestamps()):
            times, blanks = cast
            days = times.astype("M8[D]")
            ends = [np.nanmin(days), np.nanmax(days)]
            years = [int(day.astype("M8[Y]").astype(np.int64)) + 1970 for day in ends]
            text_format = TextFormat(blanks, first_year=century(years))
            self._note_format(text_format)
            return days if np.array_equal(days, times, equal_nan=True) else times, text_format
        if kind != "float" or (self.trained and "%" in self.trained.symbols):
            return None
        mark = self.context.options.decimal or self.context.decimal(has_commas=False)
        if self.cells.declared:
            mark = "."
        elif self.trained and self.trained.decimal not in (None, mark):
            mark = self.context.options.decimal
        if not (cast := self.cells.cast_numbers(mark)):
            return None
        numbers = _as_integers_if_whole(cast[0])
        has_fractions = numbers.dtype.kind == "f"
        is_shown = has_fractions or self.context.separator == ","
        text_format = TextFormat(cast[1], mark if is_shown else None)
        self._note_format(text_format, has_fractions)
        return numbers, text_format

    @cached_property
    def _decimal(self) -> str | None:
        """The column's decimal mark, or None if each cell must show it."""
        if self.cells.declared == "float":
            return "."
        if self.context.options.decimal:
            return self.context.options.decimal
        shown = decimal_marks(self.words)
        has_commas = any("," in word for word in self.words)
        of_file = self.context.decimal(has_commas)
        if self.trained and (mark := self.trained.decimal):
            # The mark of training holds unless this column or this file points to the other.
            if shown:
                return mark if mark in shown else None
            likely = of_file or ("," if has_commas and self.context.separator == ";" else mark)
            return mark if likely == mark or self.trained.thousands else None
        if len(shown) == 1:
            return shown.pop()
        return of_file or ("." if shown else None)

    def _in_one_unit(self, numbers: list[Any], text_format: TextFormat) -> list[Any]:
        """The numbers, once it is clear that all have the same unit, and that of training."""
        symbols = text_format.symbols + (self.trained.symbols if self.trained else "")
        if len(currencies := set(CURRENCY.findall(symbols))) > 1:
            mixed = " and ".join(sorted(currencies))
            raise ValueError(f"column {self.name!r} mixes the currencies {mixed}. Use one.")
        if "%" not in symbols or self.context.options.percent == "fraction":
            return numbers
        has_sign = "%" in (self.trained or text_format).symbols
        for at, entry in enumerate(self.entries):
            if ("%" in str(entry)) == has_sign or numbers[at] == 0:
                continue
            if self.context.options.percent is None:
                others = "the training values" if self.trained else "other cells"
                raise self._fault(
                    entry,
                    f"but {others} have {'a' if has_sign else 'no'} percent sign. Add --percent "
                    "whole if 12 stands for 12%, or --percent fraction if 0.12 does.",
                )
            numbers[at] = float(Decimal(repr(numbers[at])).scaleb(-2 if has_sign else 2))
        return numbers

    def _center_century(self, text_format: TextFormat, years: list[int]) -> TextFormat:
        """The format in which later two-digit years fall around these years."""
        if "%y" in "".join(text_format.formats):
            span = f"{min(years)} to {max(years)}"
            self.context.note(f"the two-digit years of column {self.name!r} are read as {span}.")
        return replace(text_format, first_year=century(years) or text_format.first_year)

    def _check_mixture(self, readings: list[set[Any]], noun: str) -> None:
        """Stop at stray text among measurements, but let a list such as 2, 4, more pass."""
        strays = [entry for entry, found in zip(self.entries, readings, strict=True) if not found]
        good = [min(found) for found in readings if found]
        is_measured = len(good) >= 10 or any(not isinstance(value, int) for value in good)
        if is_measured and len(strays) <= max(min(3, len(good) - 1), len(good) // 10):
            raise self._fault(
                strays[0],
                f"but otherwise holds {noun}. Correct or empty that cell, "
                "or name the column in --categorical or --ignore.",
            )
        if len(good) > len(strays):
            self.context.note(
                f"column {self.name!r} is read as categories, not {noun}, "
                f"because of {strays[0]!r} on line {self._line(strays[0])}."
            )

    def _check_label_typos(self) -> None:
        """Stop at a rare lookalike of a common label, which would become a class of its own."""
        row_counts: Counter[Any] = Counter()
        counts = np.bincount(self.cells.distinct[1]).tolist()
        for level, count in zip(self.levels, counts, strict=False):
            row_counts[level] += count
        for group in lookalikes(self.words):
            rare, *_, common = sorted(group, key=row_counts.__getitem__)
            if row_counts[rare] * TYPO_RATIO <= row_counts[common]:
                raise self._fault(
                    rare,
                    f"but {row_counts[common]:,} rows have {common!r}. Spell them alike, or name "
                    "the column in --categorical to keep both classes.",
                )

    def _note_format(self, text_format: TextFormat, has_marks: bool = False) -> None:
        self._note_blanks(set(text_format.blanks) - set(BLANKS))
        if has_marks and text_format.decimal == ",":
            self.context.note("a comma within a number is read as its decimal mark.")

    def _note_blanks(self, texts: Iterable[str]) -> None:
        if shown := sorted(filter(None, texts)):
            self.context.note(f"{', '.join(map(repr, shown))} is read as a blank.")

    def _line(self, level: Any) -> int:
        return int(self.context.lines[self.cells.rows_with(level)[0]])

    def _fault(self, entry: Any, rest: str) -> ValueError:
        place = f"line {self._line(entry)}: column {self.name!r}"
        return ValueError(f"{place} has {spell(entry)[:60]!r}, {rest}")


def _readings(text_format: TextFormat, entry: Any, kind: str) -> set[Any]:
    """The values that an entry could have. A number that was stored as one is never reread."""
    if kind == "float" and not isinstance(entry, str):
        return {entry}
    return text_format.readings(spell(entry), kind)


def _to_array(values: list[Any], kind: str, codes: np.ndarray) -> np.ndarray:
    """The value of each row, from those of the levels, in the plainest type that loses nothing."""
    known = [value for value in values if value is not None]
    if kind == "duration":
        return np.array(values, "m8[us]").take(codes)
    if kind == "date" and not any(value.tzinfo for value in known):
        unit = "D" if all(value.time() == time() for value in known) else "us"
        return np.array(values, f"M8[{unit}]").take(codes)
    if kind == "float" and all(type(value) is not int or abs(value) <= 2**53 for value in known):
        return _as_integers_if_whole(np.array(values, np.float64).take(codes))
    if kind == "date" or np.array([value is None for value in values]).take(codes).any():
        return np.array(values, object).take(codes)
    filled = [value or 0 for value in values]
    return (np.array(filled, bool) if kind == "boolean" else exact_array(filled)).take(codes)


def _as_integers_if_whole(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f" or not len(values) or (values[:9] != np.rint(values[:9])).any():
        return values
    with np.errstate(invalid="ignore"):
        integers = values.astype(np.int64)
    return integers if (integers == values).all() else values


def number_of(level: Any, decimal: str | None = None) -> Any:
    """The number that a level spells, or None. With no decimal mark, a point is tried first."""
    if not isinstance(level, str):
        return level
    numbers = (parse_number(level, mark) for mark in decimal or ".,")
    return next((number for number in numbers if number is not None), None)


def is_number(level: Any) -> bool:
    return number_of(level) is not None


def _shapes(words: Iterable[str]) -> set[str]:
    return set(re.sub(r"\d{4,}", "1111", "\n".join(words).translate(SHAPE)).split("\n"))


def are_numbers(words: Iterable[str]) -> bool:
    return all(map(is_number, _shapes(words)))


def decimal_marks(words: Iterable[str]) -> set[str]:
    """The marks that some text can be read with alone: 1.5 shows one, and 1.500 does not."""
    marked = (shape for shape in _shapes(words) if "." in shape or "," in shape)
    readable = ([mark for mark in ".," if parse_number(s, mark) is not None] for s in marked)
    return {found[0] for found in readable if len(found) == 1}


def _number_format(words: Sequence[str], decimal: str | None) -> TextFormat:
    text = "\n".join(_shapes(words))
    groups = set(re.findall(r"(?<=\d)[., '\u2019](?=\d{3})", text)) - {*(decimal or ".,")}
    symbols = set(re.findall(rf"{CURRENCY.pattern}|[%(]|-$", text, re.MULTILINE))
    return TextFormat((), decimal, "".join(sorted(groups)), "".join(sorted(symbols)))


def _date_format(words: Sequence[str], order: str | None, trained: TextFormat | None) -> TextFormat:
    """The format of some dates, in which the order of day and month may be left open."""
    matches = [match for word in words if (match := match_date(word))]
    short_years = {int(year) for match in matches if (year := match.groupdict().get("y"))}
    first_year = trained.first_year if trained else _first_year(short_years)
    order = order or _date_order([m for m in matches if "first" in m.re.groupindex], trained)
    others = (m for m in matches if m["p"] or m["Z"] or not ISO.match(m.string))
    examples = {match.string.translate(SHAPE): match for match in others}.values()
    formats = tuple(sorted({_strptime_format(match, order or "dmy") for match in examples}))
    return TextFormat(dates=order, formats=formats, first_year=first_year)


def _date_order(matches: list[re.Match[str]], trained: TextFormat | None) -> str | None:
    """The order of day and month. That of training holds unless a cell refutes it."""
    dmy, mdy = (sum(int(match[part]) > 12 for match in matches) for part in ("first", "second"))
    if trained and trained.dates:
        is_refuted = mdy if trained.dates == "dmy" else dmy
        return None if is_refuted else trained.dates
    if not dmy and not mdy:
        return None
    return "dmy" if dmy >= mdy else "mdy"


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


def _strptime_format(match: re.Match[str], order: str) -> str:
    codes = {"first": order[0], "second": order[1], "H": "I" if match["p"] else "H"}
    text = match.string
    for name, part in reversed(match.groupdict().items()):
        if part:
            text = f"{text[: match.start(name)]}%{codes.get(name, name)}{text[match.end(name) :]}"
    return text
