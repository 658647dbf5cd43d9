"""What the text of a column means: numbers, booleans, dates or categories."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import time
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from learner.files import marks
from learner.files.fields import UNCOMPUTED, Text, spell
from learner.table.cells import exact_array
from learner.table.text_format import (
    BITS,
    BLANKS,
    BOOLEANS,
    CURRENCY,
    OTHER_BLANKS,
    TextFormat,
    tidy,
)

if TYPE_CHECKING:
    from learner.files.table import Table

Reading = tuple[np.ndarray, TextFormat | None]

CODE = re.compile(r"[+-]?0\d+$")  # such as 02139, whose zero a number would lose
FEW_LABELS = 20  # up to so many, a word among numbers is one more label


@dataclass(frozen=True)
class Reader:
    """Reads one column, afresh or by the spelling that a model remembers."""

    table: "Table"
    name: str
    trained: TextFormat | None = None

    @cached_property
    def text(self) -> Text:
        text = self.table.fields[self.name].text()
        if UNCOMPUTED in text.levels:
            raise ValueError(
                f"line {self._line(UNCOMPUTED, text)}: column {self.name!r} has a formula with no "
                "stored value. Open the workbook in a spreadsheet program, and save it again."
            )
        return text

    @cached_property
    def entries(self) -> list[Any]:
        """The distinct cells that are not blank, if the column is not one of text."""
        levels = dict.fromkeys(self.text.levels)
        return [v for v in levels if v is not None and str(v).lower() not in OTHER_BLANKS]

    @cached_property
    def words(self) -> list[str]:
        return [entry for entry in self.entries if isinstance(entry, str)]

    def infer(self, is_label: bool = False) -> Reading:
        """The column as the one type that fits all of its cells."""
        plain = self._plain() or self._iso_dates()
        if plain and not (is_label and set(plain[1].blanks) - set(BLANKS)):
            return plain
        if self.text.declared == "number":
            return self.as_numbers("is declared to hold numbers")
        if self.text.declared == "date":
            return self.as_dates("is declared to hold dates")
        if self.text.declared or not self.entries:
            return self.as_categories()
        is_few = is_label and len(self.entries) <= FEW_LABELS
        if code := next(filter(CODE.match, self.words), None):
            if not is_label and marks.are_numbers(self.words):
                self.table.note(
                    f"column {self.name!r} is read as categories, to keep the zero of {code!r}. "
                    "If it holds amounts, name it in --numeric."
                )
            return self.as_categories()
        if is_few and set(self._blanks) - set(BLANKS):
            return self.as_categories()
        if all(str(entry).lower() in BOOLEANS for entry in self.entries):
            return self.as_booleans()
        for is_one, parse, read, noun in (
            (marks.is_number, lambda: self._numbers, self.as_numbers, "numbers"),
            (marks.is_date, lambda: self._dates[0], self.as_dates, "dates"),
        ):
            if any(map(is_one, self.entries[:20])):
                if None not in parse():
                    return read("")
                if not is_few:
                    self._check_mixture(parse(), noun)
        return self.as_categories()

    def as_numbers(self, reason: str) -> Reading:
        if plain := self._plain():
            return plain
        values = self._by_level(self._numbers, reason)
        if self._decimal is None:
            self._refuse_doubt(
                (marks.numbers(self.entries, mark) for mark in ".,"),
                "whose mark may be a decimal or a thousands mark. "
                "Name the decimal mark with --decimal . or --decimal ,",
            )
        spelling = marks.of_numbers(self.words, self._decimal, self._blanks)
        symbols = spelling.symbols + (self.trained.symbols if self.trained else "")
        if len(found := set(CURRENCY.findall(symbols))) > 1:
            mixed = " and ".join(sorted(found))
            raise ValueError(f"column {self.name!r} mixes the currencies {mixed}. Use one.")
        self._note_reading(spelling, any("," in word for word in self.words))
        is_exact = all(type(value) is not int or abs(value) <= 2**53 for value in values)
        if is_exact:
            return _whole(np.array(values, dtype=np.float64)).take(self.text.codes), spelling
        array = np.array(values, dtype=object) if None in values else exact_array(values)
        return array.take(self.text.codes), spelling

    def as_dates(self, reason: str) -> Reading:
        if plain := self._iso_dates():
            return plain
        moments, spelling = self._dates
        values = self._by_level(moments, reason)
        if spelling.dates is None and spelling.formats:
            self._refuse_doubt(
                (marks.dates(self.entries, order, spelling.first_year) for order in marks.ORDERS),
                "which may have the day or the month first. Add --dates dmy or mdy.",
            )
        self._note_reading(spelling)
        if self.trained is None and "%y" in "".join(spelling.formats):
            years = f"{min(moments).year} to {max(moments).year}"
            self.table.note(f"the two-digit years of column {self.name!r} are read as {years}.")
        unit = "D" if all(moment.time() == time() for moment in moments) else "us"
        dtype = object if any(moment.tzinfo for moment in moments) else f"M8[{unit}]"
        return np.array(values, dtype=dtype).take(self.text.codes), spelling

    def as_booleans(self) -> Reading:
        found = [(BOOLEANS | BITS).get(spell(entry).lower()) for entry in self.entries]
        values = self._by_level(found, "held true and false in training")
        self._note_reading(spelling := TextFormat(self._blanks))
        array = np.array(values, dtype=object if None in values else bool)
        return array.take(self.text.codes), spelling

    def as_categories(self) -> Reading:
        levels = [level if level is None else spell(level) for level in self.text.levels]
        blanks = set(() if self.text.declared else BLANKS)
        if "NA" in levels and any(re.fullmatch("(?!NA)[A-Z]{2}", str(word)) for word in levels):
            blanks -= {"NA"}  # Namibia or North America, among codes of two capitals
        self._note_blanks(blanks.intersection(levels) - {"?"})
        values = np.array([None if level in blanks else level for level in levels], dtype=object)
        spelling = (
            None if self.text.declared else TextFormat(tuple(b for b in BLANKS if b in blanks))
        )
        return values.take(self.text.codes), spelling

    def as_known(self, categories: Sequence[Any]) -> np.ndarray:
        """The cells as the categories that they spell. Others stay apart from all of those."""
        known = {tidy(spell(value)): value for value in categories}
        known |= {value: value for value in categories if isinstance(value, str)}
        others = {value: value for value in categories if not isinstance(value, str)}
        blanks = (self.trained and self.trained.blanks) or BLANKS

        def category(level: Any) -> Any:
            word = spell(level)
            if level is None or word in known:
                return None if level is None else known[word]
            if word in blanks and not self.text.declared:
                return None
            if others:
                value = BOOLEANS.get(word.lower(), marks.numbers([level], self._decimal)[0])
                if value is not None or word.lower() in OTHER_BLANKS:
                    return others.get(value, value)
            return known.get(tidy(word), word)

        return np.array(list(map(category, self.text.levels)), dtype=object).take(self.text.codes)

    def _plain(self) -> tuple[np.ndarray, TextFormat] | None:
        """The numbers, if pyarrow can convert them with the mark that `_decimal` would choose."""
        field: Any = self.table.fields[self.name]
        if not hasattr(field, "plain"):
            return None
        mark = self.table.options.decimal or self.table.decimal(has_commas=False)
        if field.declared:
            mark = "."
        elif self.trained and self.trained.decimal not in (None, mark):
            mark = self.table.options.decimal
        if not (plain := field.plain(mark)):
            return None
        values = _whole(plain.values)
        is_shown = values.dtype.kind == "f" or self.table.separator == ","
        spelling = TextFormat(plain.blanks, mark if is_shown else None)
        self._note_reading(spelling, values.dtype.kind == "f")
        return values, spelling

    def _iso_dates(self) -> tuple[np.ndarray, TextFormat] | None:
        field: Any = self.table.fields[self.name]
        if not (plain := hasattr(field, "iso_dates") and field.iso_dates()):
            return None
        moments, days = plain.values, plain.values.astype("M8[D]")
        years = [end(days).astype("M8[Y]").astype(int) + 1970 for end in (np.nanmin, np.nanmax)]
        spelling = TextFormat(plain.blanks, first_year=marks.century(list(map(int, years))))
        self._note_reading(spelling)
        return days if np.array_equal(days, moments, equal_nan=True) else moments, spelling

    @cached_property
    def _decimal(self) -> str | None:
        """The column's decimal mark, or None if each cell must show it."""
        if self.text.declared == "number":
            return "."
        if self.table.options.decimal:
            return self.table.options.decimal
        shown = marks.decimals(self.words)
        of_file = self.table.decimal(any("," in word for word in self.words))
        if self.trained and (mark := self.trained.decimal):
            doubts = shown or ({of_file or mark} if not self.trained.thousands else set())
            return None if doubts and mark not in doubts else mark
        return shown.pop() if len(shown) == 1 else of_file or ("." if shown else None)

    @cached_property
    def _numbers(self) -> list[Any]:
        return marks.numbers(self.entries, self._decimal)

    @cached_property
    def _dates(self) -> tuple[list[Any], TextFormat]:
        moments, spelling = marks.of_dates(self.entries, self.table.options.dates, self.trained)
        return moments, replace(spelling, blanks=self._blanks)

    @cached_property
    def _blanks(self) -> tuple[str, ...]:
        return tuple(sorted({*self.text.levels} - {None, *self.entries}))

    def _check_mixture(self, values: list[Any], noun: str) -> None:
        """Stop at stray text among measurements, but let a list such as 2, 4, more pass."""
        strays = [entry for entry, v in zip(self.entries, values, strict=True) if v is None]
        good = [value for value in values if value is not None]
        is_measured = len(good) >= 10 or any(not isinstance(value, int) for value in good)
        if is_measured and len(strays) <= max(min(3, len(good) - 1), len(good) // 10):
            raise self._fault(
                strays[0],
                f"but otherwise holds {noun}. Correct or empty that cell, "
                "or name the column in --categorical or --ignore.",
            )
        if len(good) > len(strays):
            self.table.note(
                f"column {self.name!r} is read as categories, not {noun}, "
                f"because of {strays[0]!r} on line {self._line(strays[0], self.text)}."
            )

    def _by_level(self, values: list[Any], reason: str) -> list[Any]:
        """From a value for each entry, which must have one, to a value for each level."""
        if None in values:
            entry = self.entries[values.index(None)]
            raise self._fault(entry, f"but {reason}. Correct or empty that cell.")
        return list(map(dict(zip(self.entries, values, strict=True)).get, self.text.levels))

    def _refuse_doubt(self, readings: Iterable[list[Any]], problem: str) -> None:
        for entry, one, other in zip(self.entries, *readings, strict=True):
            if one != other and None not in (one, other):
                raise self._fault(entry, problem)

    def _note_reading(self, spelling: TextFormat, has_commas: bool = False) -> None:
        self._note_blanks(set(spelling.blanks) - set(BLANKS))
        if has_commas and spelling.decimal == ",":
            self.table.note("a comma within a number is read as its decimal mark.")

    def _note_blanks(self, spellings: Any) -> None:
        if shown := sorted(filter(None, spellings)):
            self.table.note(f"{', '.join(map(repr, shown))} is read as a blank.")

    def _line(self, level: Any, text: Text) -> int:
        return int(self.table.lines[text.first_row(level)])

    def _fault(self, entry: Any, rest: str) -> ValueError:
        line = self._line(entry, self.text)
        return ValueError(f"line {line}: column {self.name!r} has {spell(entry)[:60]!r}, {rest}")


def _whole(values: np.ndarray) -> np.ndarray:
    """Floats as integers, if that is what all of them are."""
    if values.dtype.kind != "f" or not len(values) or (values[:9] != np.rint(values[:9])).any():
        return values
    with np.errstate(invalid="ignore"):
        integers = values.astype(np.int64)
    return integers if (integers == values).all() else values
