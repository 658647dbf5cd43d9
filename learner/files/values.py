"""What the text of a column means: numbers, booleans, dates or categories."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import cached_property
from typing import Any

import numpy as np

from learner.files import dates, numbers
from learner.files.fields import Text, spell, tidy
from learner.table.cells import exact_array
from learner.table.column import Column

# Blank in any column. Among text, "none" or "-" can be an answer, so those are not here.
BLANKS = frozenset(
    ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N")
)
# Blank among numbers, booleans and dates, in any letter case.
OTHER_BLANKS = {blank.lower() for blank in BLANKS} | {
    *("-", "--", "\u2013", "\u2014", ".", "none", "nil", "missing", "nat", "n.a.", "-nan"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
}
COMMA_NOTE = "a comma within a number is read as its decimal mark."
BOOLEANS = {"true": True, "false": False}


@dataclass(frozen=True)
class Context:
    """What a column's reader needs from the rest of the file."""

    lines: Sequence[int] | np.ndarray  # where each row stands in the file
    note: Callable[[str], None]
    decimal: Callable[[bool], str | None]  # the file's mark, given whether the column has commas
    dates: str | None


@dataclass(frozen=True)
class Reader:
    """Reads one column. Each way of reading gives a value for each of `words`."""

    name: str
    text: Text
    context: Context

    @cached_property
    def words(self) -> list[str]:
        """The distinct cells that are not blank, if the column is not one of text."""
        levels = dict.fromkeys(self.text.levels)
        return [w for w in levels if w and (w[-1].isdigit() or w.lower() not in OTHER_BLANKS)]

    @cached_property
    def _with_digits(self) -> list[str]:
        """Those of the first words that might be numbers or dates."""
        return list(filter(re.compile(r"\d").search, self.words[:20]))

    def infer(self, is_label: bool = False) -> np.ndarray:
        """The column as the one type that fits all of its cells."""
        if self.text.declared == "number":
            return self.as_numbers("is declared to hold numbers")
        if self.text.declared == "date":
            return self.as_dates("is declared to hold dates")
        if self.text.declared:
            return self.as_categories()
        if code := numbers.CODE.search("\n".join(self.words)):
            if not is_label and numbers.parse_plain(self.words):
                self.context.note(
                    f"column {self.name!r} is read as categories, to keep the zero of {code[0]!r}. "
                    "If it holds amounts, name it in --numeric."
                )
            return self.as_categories()
        if not self.words or (is_label and set(self.text.levels) - BLANKS - set(self.words)):
            return self.as_categories()
        if all(word.lower() in BOOLEANS for word in self.words):
            return self.as_booleans()
        for parse, spread, noun in (
            (self._numbers, self._spread_numbers, "numbers"),
            (self._dates, self._spread_dates, "dates"),
        ):
            values = parse(is_trial=True)
            if values and None not in values:
                return spread(values)
            if values and not is_label:
                self._check_mixture(values, noun)
        return self.as_categories()

    def like(self, column: Column) -> np.ndarray:
        """The column as the type that it had in training."""
        if column.kind == "category":
            return self.as_known(column.categories)
        if column.kind == "boolean":
            return self.as_booleans()
        if column.kind in ("float", "integer"):
            return self.as_numbers("held numbers in training")
        if column.kind == "duration":
            raise ValueError(f"column {self.name!r} held durations, which only Parquet can store.")
        return self.as_dates("held dates in training")

    def as_numbers(self, reason: str) -> np.ndarray:
        return self._spread_numbers(self._complete(self._numbers(), reason))

    def as_dates(self, reason: str) -> np.ndarray:
        return self._spread_dates(self._complete(self._dates(), reason))

    def as_booleans(self) -> np.ndarray:
        truth = BOOLEANS | {"1": True, "0": False, "1.0": True, "0.0": False}
        found = [truth.get(word.lower()) for word in self.words]
        values = self._by_level(self._complete(found, "held true and false in training"))
        return np.array(values, dtype=object if None in values else bool).take(self.text.codes)

    def as_categories(self) -> np.ndarray:
        levels = self.text.levels
        blanks = frozenset() if self.text.declared else BLANKS.intersection(levels)
        if "NA" in blanks and any(re.fullmatch("(?!NA)[A-Z]{2}", str(word)) for word in levels):
            blanks -= {"NA"}  # Namibia or North America, among codes of two capitals
        self._note_blanks(blanks - {"?"})
        values = [None if level in blanks else level for level in levels]
        return np.array(values, dtype=object).take(self.text.codes)

    def as_known(self, categories: Sequence[Any]) -> np.ndarray:
        """The cells as the categories that they spell. Others stay apart from all of those."""
        known = {tidy(spell(value)): value for value in categories}
        known |= {value: value for value in categories if isinstance(value, str)}
        others = {value: value for value in categories if not isinstance(value, str)}
        values = [self._category(level, known, others) for level in self.text.levels]
        if unseen := set(values) - {None, *categories}:
            level = next(
                level for level, v in zip(self.text.levels, values, strict=True) if v in unseen
            )
            self.context.note(
                f"column {self.name!r} has values not seen in training, such as {level!r} on "
                f"line {self._line(str(level))}{_near_miss(str(level), known)}."
            )
        return np.array(values, dtype=object).take(self.text.codes)

    def _category(self, level: str | None, known: Mapping[str, Any], others: Mapping) -> Any:
        if level is None or level in known:
            return known.get(level)  # type: ignore[arg-type]
        if level in BLANKS and not self.text.declared:
            return None
        if others:
            value = BOOLEANS.get(level.lower(), numbers.parse(level, self._mark or "."))
            if value is not None or level.lower() in OTHER_BLANKS:
                return others.get(value, value)
        return known.get(tidy(level), level)

    @cached_property
    def _mark(self) -> str | None:
        """The column's decimal mark, or None if that is open and matters."""
        if self.text.declared or not any("." in word or "," in word for word in self.words):
            return "."
        shown = numbers.decimal_marks(self.words)
        if len(shown) == 1:
            return shown.pop()
        of_file = self.context.decimal(any("," in word for word in self.words))
        return of_file or ("." if shown else None)

    def _numbers(self, is_trial: bool = False) -> list[Any]:
        """Each word's number or None. A trial gives up on a column that starts as text."""
        if is_trial and not any(map(numbers.is_number, self._with_digits)):
            return []
        mark = "." if self.text.declared else self.context.decimal(False)
        if (plain := numbers.parse_plain(self.words, mark)) is not None:
            self._note_commas(mark)
            return plain
        values = [numbers.parse(word, self._mark or ".") for word in self.words]
        if self._mark is None and None not in values:
            for word, value in zip(self.words, values, strict=True):
                if numbers.parse(word, ",") != value:
                    raise self._fault(
                        word,
                        "whose mark may be a decimal or a thousands mark. "
                        "Name the decimal mark with --decimal . or --decimal ,",
                    )
        if None not in values:
            self._note_commas(self._mark)
        if None not in values and len(set(numbers.CURRENCY.findall("".join(self.words)))) > 1:
            raise ValueError(f"column {self.name!r} mixes currencies. Convert them to one.")
        return values

    def _dates(self, is_trial: bool = False) -> list[Any]:
        orders = [self.context.dates] if self.context.dates else ["dmy", "mdy"]
        if is_trial and not any(
            dates.parse(w, order) for w in self._with_digits for order in orders
        ):
            return []
        if all(map(dates.ISO.match, self.words)):
            orders = orders[:1]
        readings = [[dates.parse(word, order) for word in self.words] for order in orders]
        if None not in readings[0] and None not in readings[-1]:
            for word, one, other in zip(self.words, readings[0], readings[-1], strict=True):
                if one != other:
                    raise self._fault(
                        word, "which may have the day or the month first. Add --dates dmy or mdy."
                    )
        return min(readings, key=lambda values: values.count(None))

    def _check_mixture(self, values: list[Any], noun: str) -> None:
        """Stop at stray text among measurements, but let a list such as 2, 4, more pass."""
        strays = [word for word, value in zip(self.words, values, strict=True) if value is None]
        good = [value for value in values if value is not None]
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

    def _complete(self, values: list[Any], reason: str) -> list[Any]:
        if None in values:
            word = self.words[values.index(None)]
            raise self._fault(word, f"but {reason}. Correct or empty that cell.")
        return values

    def _by_level(self, values: list[Any]) -> list[Any]:
        if len(values) == len(self.text.levels):
            return values
        value_of = dict(zip(self.words, values, strict=True))
        self._note_blanks(set(self.text.levels) - value_of.keys() - BLANKS)
        return list(map(value_of.get, self.text.levels))  # type: ignore[arg-type]

    def _spread_numbers(self, values: list[Any]) -> np.ndarray:
        by_level = self._by_level(values)
        if None not in by_level:
            return exact_array(by_level).take(self.text.codes)
        is_exact = all(isinstance(value, float) or abs(value) <= 2**53 for value in values)
        return np.array(by_level, dtype=np.float64 if is_exact else object).take(self.text.codes)

    def _spread_dates(self, values: list[datetime]) -> np.ndarray:
        if any(value.tzinfo for value in values):
            return np.array(self._by_level(values), dtype=object).take(self.text.codes)
        unit = "D" if all(value.time() == time() for value in values) else "us"
        return np.array(self._by_level(values), dtype=f"M8[{unit}]").take(self.text.codes)

    def _note_commas(self, mark: str | None) -> None:
        if mark == "," and any("," in word for word in self.words):
            self.context.note(COMMA_NOTE)

    def _note_blanks(self, spellings: Any) -> None:
        if shown := sorted(filter(None, spellings)):
            self.context.note(f"{', '.join(map(repr, shown))} is read as a blank.")

    def _line(self, word: str) -> int:
        return int(self.context.lines[self.text.first_row(word)])

    def _fault(self, word: str, rest: str) -> ValueError:
        return ValueError(
            f"line {self._line(word)}: column {self.name!r} has {word[:60]!r}, {rest}"
        )


def _near_miss(word: str, known: Mapping[str, Any]) -> str:
    """A hint if a category differs from `word` only by letter case or leading zeros."""
    key = word.casefold().lstrip("0")
    near = next((other for other in known if other.casefold().lstrip("0") == key), None)
    return "" if near is None else f" (training had {near!r})"
