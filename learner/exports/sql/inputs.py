"""The first step of a query, which reads the tested columns, and the tests on what it gives."""

import math
from collections.abc import Iterator, Sequence

from learner.exports.sql.categories import Categories, number_terms
from learner.exports.sql.dialect import Dialect, chained, double_below
from learner.exports.sql.reading import Reader, moment_of
from learner.model import Fitted
from learner.table import Column, InSet, Test, Threshold
from learner.table.column import TIME_FAMILIES
from learner.table.scalars import Number

EXACT_INTEGERS = 2**53  # a double holds every integer up to this one


class Inputs:
    """Each blank is NULL, and no condition has a NOT around a comparison with one."""

    def __init__(self, model: Fitted, sql: Dialect) -> None:
        self.sql = sql
        self.reads: dict[str, str] = {}
        self.readers = {column.index: Reader(sql, column) for column in model.tested_columns}
        self.taken = {column.name.lower() for column in model.tested_columns}
        self.extras: dict[tuple[int, str], str] = {}
        self.categories: dict[int, Categories] = {}
        tests: dict[int, list[Test]] = {index: [] for index in self.readers}
        for test in model.tests:
            tests[test.column.index].append(test)
        for index, reader in self.readers.items():
            self.reads[sql.identifier(reader.column.name)] = self._read(reader, tests[index])

    def _read(self, reader: Reader, tests: Sequence[Test]) -> str:
        column = reader.column
        if column.kind in TIME_FAMILIES:
            return reader.duration() if column.kind == "duration" else reader.moment()
        if "text" not in column.families:
            return reader.number()
        self.categories[column.index] = Categories(reader, tests)
        return self.categories[column.index].read()

    def _value(self, column: Column) -> str:
        return f"input.{self.sql.identifier(column.name)}"

    def _extra(self, column: Column, what: str, expression: str) -> str:
        """A second reading of a column, which is made only if a test needs it."""
        if (column.index, what) not in self.extras:
            name = f"{what}{column.index}"
            while name in self.taken:
                name += "_"
            self.reads[name], self.extras[column.index, what] = expression, f"input.{name}"
        return self.extras[column.index, what]

    def condition(self, test: Test, outcome: bool) -> list[str]:
        """Conditions of which one is true just for the values that give this outcome."""
        value = self._value(test.column)
        if isinstance(test, Threshold):
            options = list(self._ranges(test, outcome))
        elif isinstance(test, InSet):
            options = self._among(test, outcome)
        else:
            options = [] if outcome else [f"{value} IS NOT NULL"]
        return options + [f"{value} IS NULL"] * (outcome == test.blank)

    def _ranges(self, test: Threshold, outcome: bool) -> Iterator[str]:
        if test.point is not None:
            yield self._compare(test.column, "=" if outcome != test.below else "<>", test.point)
            return
        for low, high in test.intervals(outcome):
            bounds = [(">", low), ("<=", high)]
            yield " AND ".join(
                self._compare(test.column, sign, cut) for sign, cut in bounds if cut is not None
            )

    def _compare(self, column: Column, sign: str, cut: Number) -> str:
        sql, value = self.sql, self._value(column)
        if column.kind == "duration":
            return f"{value} {sign} {math.floor(cut)}"
        if column.kind in TIME_FAMILIES:
            return f"{value} {sign} {sql.moment(moment_of(math.floor(cut)))}"
        if sql.has_exact_integers or not EXACT_INTEGERS <= abs(cut) < 1e37 or type(cut) is float:
            return f"{value} {sign} {sql.number(cut)}"
        exact = self._extra(column, "integer", self.readers[column.index].exact_integer())
        below = double_below(cut)
        rough = "FALSE" if sign == "=" and below != cut else f"{value} {sign} {sql.real(below)}"
        return f"COALESCE({exact} {sign} {cut}, {rough})"

    def _among(self, test: InSet, outcome: bool) -> list[str]:
        column, value = test.column, self._value(test.column)
        if column.index in self.categories:
            categories = self.categories[column.index]
            terms, numbers = categories.terms(value, test.categories)
            if numbers:
                number = self._extra(column, "number", categories.number())
                terms += number_terms(self.sql, number, column, numbers)
        else:
            numbers = [member + 0 for member in test.categories if not isinstance(member, str)]
            wide = [member for member in numbers if EXACT_INTEGERS <= abs(member) < math.inf]
            narrow = [member for member in numbers if member not in wide]
            terms = number_terms(self.sql, value, column, narrow)
            terms += [(self._compare(column, "=", member), None) for member in wide]
        if outcome:
            return [held for held, _ in terms]
        if len(terms) == 1 and terms[0][1]:
            return [terms[0][1]]
        any_held = chained(" OR ", [held for held, _ in terms])
        return [f"({any_held}) IS NOT TRUE AND {value} IS NOT NULL"]
