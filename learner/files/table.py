"""A file's table, whose columns are read when asked for."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from learner.files.fields import UNCOMPUTED, Field
from learner.files.source import Options
from learner.files.values import (
    NOUNS,
    Context,
    Reader,
    Reading,
    are_numbers,
    century,
    decimal_marks,
)
from learner.table.column import Column
from learner.table.frames import Columns
from learner.table.text_format import OTHER_BLANKS, TextFormat, tidy

if TYPE_CHECKING:
    from learner.api import Model
    from robdd.formats.pla import Pla

SAMPLE_ROWS = 60  # that show the file's decimal mark
PARSED_AS = {"integer": "float", "datetime": "date", "zoned": "date"}  # other kinds as themselves


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns as they stand in a file. `notes` gathers what a user should be told."""

    fields: dict[str, Field]
    lines: Sequence[int] | np.ndarray  # where each row stands in the file
    target: str | None = None  # the column that the format marks as the class
    ignored: tuple[str, ...] = ()  # columns that the format marks as no input
    outputs: tuple[str, ...] = ()  # the only targets, if the rows were chosen for them, as in a PLA
    specification: "Pla | None" = None  # the cubes that the rows stand for
    is_complete: bool = False  # whether the rows are all the points that matter, and no sample
    has_names: bool = True  # whether the inputs' names are the file's own
    weight: str | None = None  # the column that the format marks as the rows' weights
    categorical: Container[str] = ()  # columns that the format marks as categories
    orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of ordered categories
    separator: str = ","
    options: Options = field(default_factory=Options)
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

    def row(self, position: int) -> Iterator[Any]:
        """The levels of one row."""
        return (field.cells(position, position + 1)[0] for field in self.fields.values())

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
        if target is None or len(self.outputs) == 1:
            return self.target or self.names[-1]
        return self.locate(target)

    def examples(
        self,
        targets: Sequence[str],
        categorical: Iterable[str] = (),
        numeric: Iterable[str] = (),
        ignore: Iterable[str] = (),
    ) -> tuple[Columns, Any]:
        """The inputs and the labels to learn from, each column in the type that fits it."""
        left_out = {*targets, *self.ignored, self.weight, *map(self.locate, ignore)}
        as_text, as_numbers = (set(map(self.locate, names)) for names in (categorical, numeric))
        if both := sorted(as_text & as_numbers):
            raise ValueError(
                f"{_listing(both)} cannot be both categorical and numeric. Choose one."
            )
        X = Columns()
        for name in *(name for name in self.fields if name not in left_out), *targets:
            reading = self._read(name, name in as_text, name in as_numbers, name in targets)
            X[name], text_format = reading
            if text_format is not None:
                X.text_formats[name] = text_format
        X.orders = {n: order for n, order in self.orders.items() if n in X and n not in as_numbers}
        y = {name: X.pop(name) for name in targets}
        X.target_name, X.weights = targets[0] if len(y) == 1 else None, self._weights()
        X.categorical = as_text
        X.is_specification, X.specification = self.is_complete, self.specification
        return X, y[targets[0]] if len(y) == 1 else y

    def examples_like(self, model: "Model", targets: Sequence[str]) -> tuple[Columns, Any]:
        """The inputs and the labels, read as those of `model` were in training."""
        if len(targets) != len(model.targets):
            raise ValueError(f"the model has {len(model.targets)} outputs. Name a column for each.")
        y = {}
        for name, target in zip(targets, model.targets, strict=True):
            trained = target.text_format or TextFormat()
            with blaming(self.source):
                if name in self.outputs and target.labels in ((0,), (1,), (0, 1)):
                    y[str(target.name)] = self.stored(name)
                elif not target.is_amount:
                    y[str(target.name)] = self._reader(name, trained).as_known(target.labels)
                else:
                    y[str(target.name)] = self._amounts(name, trained)
        X = self.inputs_like(model)
        X.weights = self._weights()
        return X, y if model.outputs else y.popitem()[1]

    def targets_of(self, given: str | Sequence[str] | None, model: "Model | None") -> list[str]:
        """The columns of labels: those given, or those that a model learned, or the usual one."""
        if self.outputs:
            own = [str(target.name) for target in model.targets] if model else []
            return own if own and set(own) <= set(self.outputs) else list(self.outputs)
        if given is None and model is not None and self.options.header != 0:
            given = [target.name for target in model.targets if target.name is not None]
            if absent := [name for name in given if self.find(name) is None]:
                raise ValueError(
                    f"{self.source} has no column {_listing(absent)}, which the model predicts. "
                    "Name the true values with --target."
                )
        names = [given] if isinstance(given, str) else given
        return list(dict.fromkeys(map(self.target_name, names))) if names else [self.target_name()]

    def inputs_like(self, model: "Model") -> Columns:
        """The columns that `model` reads, each in the type that it had in training."""
        if not model.input_columns:  # any column will do to give the number of rows
            return Columns({model.columns[0].name: np.full(len(self), np.nan)})
        names = {column.name: self.find(column.name) for column in model.input_columns}
        inputs = [name for name in self.fields if name not in (*self.ignored, *self.outputs)]
        is_placed = not (model.is_named and self.has_names) or self.options.header == 0
        if is_placed and None in names.values() and len(inputs) - len(model.columns) in (0, 1):
            self.note(f"the first {len(model.columns)} columns are taken in their training order.")
            names = {column.name: inputs[column.index] for column in model.input_columns}
        if absent := [name for name, found in names.items() if found is None]:
            raise ValueError(
                f"{self.source} has no column {_listing(absent)}, which the model tests. "
                "Add each, empty if its value is unknown."
            )
        with blaming(self.source):
            return Columns({c.name: self._like(str(names[c.name]), c) for c in model.input_columns})

    def column(self, name: str) -> np.ndarray:
        """One column in the type that fits it."""
        return self._read(name)[0]

    def blanks(self, name: str, as_text: bool = False, as_numbers: bool = False) -> np.ndarray:
        """Which rows have no label in a column."""
        values = replace(self, notes=[])._read(name, as_text, as_numbers, is_label=True)[0]
        return np.equal(values, None) if values.dtype == object else values != values  # type: ignore[call-overload]

    def stored(self, name: str) -> Any:
        """A column exactly as the file has it, in a numpy or Arrow array."""
        cells = self.fields[name]
        is_sheet = cells.values is None and isinstance(cells.stored, np.ndarray)
        if is_sheet and UNCOMPUTED in cells.distinct[0]:
            self.column(name)  # which says why not
        return cells.stored

    def with_cells(self, cells: Mapping[str, str]) -> "Table":
        """The table with the same text in all rows of some columns, which may be new."""
        new = {
            self.find(name) or name: Field(np.full(len(self), text, object))
            for name, text in cells.items()
        }
        return replace(self, fields=self.fields | new)

    def _reader(self, name: str, trained: TextFormat | None = None) -> Reader:
        context = Context(self.lines, self.options, self.separator, self._decimals, self.note)
        return Reader(name, self.fields[name], context, trained)

    def _read(
        self, name: str, as_text: bool = False, as_numbers: bool = False, is_label: bool = False
    ) -> Reading:
        reader = self._reader(name)
        with blaming(self.source):
            if as_numbers:
                return reader.as_kind("float", "should hold numbers")
            if as_text or name in self.categorical:
                return reader.as_categories()
            return reader.infer(is_label)

    def _like(self, name: str, column: Column) -> np.ndarray:
        trained = column.text_format or TextFormat()
        if column.kind == "category":
            return self._reader(name, trained).as_known(column.categories)
        kind = PARSED_AS.get(column.kind, column.kind)
        if kind == "date" and trained.first_year is None:
            years = [column.value(end).year for end in (column.low, column.high) if end is not None]
            if not years:  # a model with no training dates leaves the century to the file
                return self._as_kind(name, kind, None, "should hold dates")
            trained = replace(trained, first_year=century(years))
        return self._as_kind(name, kind, trained, f"held {NOUNS[kind]} in training")

    def _amounts(self, name: str, trained: TextFormat) -> np.ndarray:
        """A target of amounts, which are numbers or durations."""
        is_duration = any(":" in str(cell) for cell in self.fields[name].cells(0, SAMPLE_ROWS))
        kind = "duration" if is_duration else "float"
        return self._as_kind(name, kind, trained, "should hold amounts")

    def _as_kind(self, name: str, kind: str, trained: TextFormat | None, reason: str) -> np.ndarray:
        values, has_percents = self.fields[name].values, trained and "%" in trained.symbols
        if values is not None and kind != "boolean" and not has_percents:
            return values
        return self._reader(name, trained).as_kind(kind, reason)[0]

    def _weights(self) -> np.ndarray | None:
        if self.weight is None:
            return None
        weights = self._read(self.weight, as_numbers=True)[0].astype(float)
        if not (is_good := weights >= 0).all():
            place = f"{self.source}: line {self.lines[int(is_good.argmin())]}"
            raise ValueError(f"{place}: each row needs a number from 0 in column {self.weight!r}.")
        return weights

    @cached_property
    def _decimals(self) -> set[str]:
        """The decimal marks that the columns of numbers show in the first rows."""
        shown: set[str] = set()
        for cells in self.fields.values():
            if cells.values is None and not cells.declared:
                levels = set(cells.cells(0, SAMPLE_ROWS))
                words = [v for v in levels if type(v) is str and v.lower() not in OTHER_BLANKS]
                if (found := decimal_marks(words)) - shown and are_numbers(words):
                    shown |= found
        return shown

    def note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)


def _listing(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:20])) + (", ..." if len(names) > 20 else "")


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
