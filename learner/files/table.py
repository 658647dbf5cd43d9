"""A file's table, whose columns are read when asked for."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from learner.files import numbers
from learner.files.fields import Field, Text, Typed, tidy
from learner.files.source import Options
from learner.files.values import COMMA_NOTE, Context, Reader
from learner.table.column import Column

if TYPE_CHECKING:
    from learner.api import Model

Columns = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns as they stand in a file. `notes` gathers what a user should be told."""

    fields: dict[str, Field]
    lines: Sequence[int] | np.ndarray  # where each row stands in the file
    target: str | None = None  # the column that the format marks as the class
    ignored: tuple[str, ...] = ()  # columns that the format marks as no input
    has_one_target: bool = False  # whether the rows were chosen for `target`, as in a PLA file
    separator: str | None = None
    options: Options = field(default_factory=Options)
    sample: set[str] = field(default_factory=set)  # the cells of the first rows
    source: str = ""
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return list(self.fields)

    def take(self, rows: np.ndarray) -> "Table":
        fields = {name: cells.take(rows) for name, cells in self.fields.items()}
        is_range = isinstance(self.lines, range)
        lines = rows + self.lines[0] if is_range and len(rows) else np.asarray(self.lines)[rows]
        return replace(self, fields=fields, lines=lines)

    def find(self, name: str) -> str | None:
        """The column called `name`, or else the only one that differs in case or spaces."""
        if name in self.fields:
            return name
        close = [other for other in self.fields if tidy(other).casefold() == tidy(name).casefold()]
        return close[0] if len(close) == 1 else None

    def locate(self, name: str) -> str:
        """As `find`, with an error if there is no such column."""
        found = self.find(name)
        if found is None:
            shown = _listing(self.names)
            raise ValueError(f"{self.source} has no column {name!r}. Its columns are {shown}.")
        return found

    def target_name(self, target: str | None = None) -> str:
        """The column of labels: the one named, or the format's own, or the last."""
        if target is None or (self.target and self.has_one_target):
            return self.target or self.names[-1]
        return self.locate(target)

    def inputs(
        self,
        target: str,
        categorical: Iterable[str] = (),
        numeric: Iterable[str] = (),
        ignore: Iterable[str] = (),
    ) -> Columns:
        """The columns to learn from, each in the type that fits it."""
        left_out = {target, *self.ignored, *map(self.locate, ignore)}
        as_text, as_numbers = (set(map(self.locate, names)) for names in (categorical, numeric))
        if both := sorted(as_text & as_numbers):
            raise ValueError(
                f"{_listing(both)} cannot be both categorical and numeric. Choose one."
            )
        return {
            name: self.amounts(name) if name in as_numbers else self.column(name, name in as_text)
            for name in self.fields
            if name not in left_out
        }

    def inputs_like(self, model: "Model") -> Columns:
        """The columns that `model` tests, each in the type that it had in training."""
        if not model.tested_columns:  # any column will do to give the number of rows
            return {model.columns[0].name: np.full(len(self), np.nan)}
        names = {column.name: self.find(column.name) for column in model.tested_columns}
        inputs = [name for name in self.fields if name not in self.ignored]
        is_placed = not model.is_named or self.options.header == 0
        if is_placed and None in names.values() and len(inputs) - len(model.columns) in (0, 1):
            self.note(f"the first {len(model.columns)} columns are taken in their training order.")
            names = {column.name: inputs[column.index] for column in model.tested_columns}
        if absent := [name for name, found in names.items() if found is None]:
            raise ValueError(
                f"{self.source} has no column {_listing(absent)}, which the model tests. "
                "Add each, empty if its value is unknown."
            )
        return {c.name: self._like(str(names[c.name]), c) for c in model.tested_columns}

    def column(self, name: str, as_text: bool = False, is_label: bool = False) -> np.ndarray:
        """One column in the type that fits it, or as categories."""
        values = None if as_text else self._typed(name)
        if values is not None:
            return values
        with blaming(self.source):
            reader = self._reader(name)
            return reader.as_categories() if as_text else reader.infer(is_label)

    def amounts(self, name: str) -> np.ndarray:
        """One column as numbers, whatever it looks like."""
        with blaming(self.source):
            return self._reader(name).as_numbers("should hold numbers")

    def labels(self, name: str, classes: Sequence[Any] | None = None) -> np.ndarray:
        """A column of labels, read as the given `classes` if there are any."""
        if classes is None:
            return self.column(name, is_label=True)
        with blaming(self.source):
            return self._reader(name).as_known(classes)

    def blanks(self, name: str) -> np.ndarray:
        """Which rows have no label in a column."""
        values = self.column(name, as_text=not isinstance(self.fields[name], Typed))
        return (values != values) | np.equal(values, None)  # type: ignore[call-overload]

    def cells(self, name: str) -> np.ndarray:
        """A column as the file spells it."""
        cells = self.fields[name]
        return cells.values if isinstance(cells, Typed) else cells.text().cells()

    def with_cells(self, cells: Mapping[str, str]) -> "Table":
        """The table with the same text in all rows of some columns, which may be new."""
        codes = np.zeros(len(self), np.intp)
        new = {self.find(name) or name: Text([tidy(text)], codes) for name, text in cells.items()}
        return replace(self, fields=self.fields | new, sample=self.sample | {*cells.values()})

    def _like(self, name: str, column: Column) -> np.ndarray:
        is_number = column.kind in ("float", "integer")
        if is_number or (column.is_ordered and isinstance(self.fields[name], Typed)):
            values = self._typed(name)
            if values is not None:
                return values
        with blaming(self.source):
            return self._reader(name).like(column)

    def _typed(self, name: str) -> np.ndarray | None:
        values = self.fields[name].typed(self._decimal())
        if values is not None and values.dtype.kind == "f" and self._decimal() == ",":
            self.note(COMMA_NOTE)
        return values

    def _reader(self, name: str) -> Reader:
        context = Context(self.lines, self.note, self._decimal, self.options.dates)
        return Reader(name, self.fields[name].text(), context)

    def _decimal(self, has_commas: bool = False) -> str | None:
        """The file's decimal mark. It is a point unless a comma or the separator casts doubt."""
        is_open = has_commas or self.separator == ";" or self._starts_with_commas
        return self.options.decimal or (self._shown_decimal if is_open else ".")

    @cached_property
    def _starts_with_commas(self) -> bool:
        return any("," in word and numbers.is_number(word) for word in self.sample)

    @cached_property
    def _shown_decimal(self) -> str | None:
        marks = numbers.decimal_marks(self.sample)
        return marks.pop() if len(marks) == 1 else None

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)


def _listing(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:20])) + ", ..." * (len(names) > 20)


def one_row() -> Table:
    """A row with no columns yet, for values that are typed in.

    >>> one_row().with_cells({"age": "30"}).column("age")
    array([30])
    """
    return Table({}, [1], source="the row")


def named(names: Sequence[str], fields: Iterable[Field]) -> dict[str, Field]:
    """The fields by name, which must differ."""
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} columns are named {name!r}. Rename or delete the copies.")
    return dict(zip(names, fields, strict=True))


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of a file before the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
