"""Sets of one column's values, and their wording."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from learner.table.column import Column, quoted
from learner.table.domain import Domain
from learner.table.rounding import ABOVE, BELOW, Bound
from learner.table.tests import InSet, IsMissing


@dataclass(frozen=True, repr=False)
class Condition:
    """Some of a column's values. Those of one column of one model combine as sets do.

    >>> from learner.table import Threshold
    >>> age = Column("age", 0, "integer")
    >>> domain = Domain(age, [Threshold(age, (30,)), Threshold(age, (40,))])
    >>> up_to_30, up_to_40 = (Condition(domain, cells) for cells in domain.passing.values())
    >>> str(up_to_40 & ~up_to_30), up_to_30 <= up_to_40, up_to_30.holds(31)
    ('30 < age <= 40', True, False)
    """

    domain: Domain
    cells: int

    @property
    def column(self) -> str | int:
        """The column's name."""
        return self.domain.column.key

    @property
    def is_everything(self) -> bool:
        return self.cells == self.domain.everything

    def holds(self, value: Any) -> bool:
        """Whether a value, as the caller holds it, is one of these."""
        return self.has(self.domain.locate(self.domain.column.read(value)))

    def has(self, cell: int) -> bool:
        return bool(self.cells >> cell & 1)

    def __bool__(self) -> bool:
        return bool(self.cells)

    def __invert__(self) -> "Condition":
        return Condition(self.domain, self.domain.everything & ~self.cells)

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(self.domain, self.cells & self._cells_of(other))

    def __or__(self, other: "Condition") -> "Condition":
        return Condition(self.domain, self.cells | self._cells_of(other))

    def __le__(self, other: "Condition") -> bool:
        return not self.cells & ~self._cells_of(other)

    def _cells_of(self, other: "Condition") -> int:
        if other.domain is not self.domain:
            raise ValueError("Only conditions on one column of one model can be combined.")
        return other.cells

    def runs(self) -> list[list[int]]:
        """The cells of each unbroken interval."""
        numbers = [number for number in self.domain.cells if number != self.domain.blank]
        return [list(run) for is_held, run in groupby(numbers, self.has) if is_held]

    def wording(self, blanks: bool | None = None) -> str:
        """The condition in words.

        "or missing" is added if `blanks` says so, and by default if training saw blanks.
        """
        column, blank = self.domain.column, 1 << self.domain.blank
        has_blank, known = bool(self.cells & blank), self.cells & ~blank
        if self.is_everything or not self:
            return f"{quoted(column.name)} is {'anything' if self else 'impossible'}"
        if known in (0, self.domain.everything & ~blank):
            return IsMissing(column).wording(has_blank)
        mention = column.has_blanks if blanks is None else blanks
        words = self._intervals() if column.is_ordered else self._categories()
        return words + " or missing" * (has_blank and mention)

    def spans(self) -> list[tuple[Bound | None, Bound | None, list[Any]]]:
        """The ends of each interval of an ordered column, and the single numbers that it lacks."""
        bounds = [None, *self.domain.bounds, None]
        spans: list[tuple[Bound | None, Bound | None, list[Any]]] = []
        for run in self.runs():
            low, high = bounds[run[0]], bounds[run[-1] + 1]
            if spans and low and spans[-1][1] == (low[0], BELOW):
                start, _, holes = spans.pop()
                spans.append((start, high, [*holes, low[0]]))
            else:
                spans.append((low, high, []))
        return spans

    def listed(self) -> tuple[tuple[Any, ...], bool]:
        """Some categories, and whether these are the ones that hold or the only ones that fail.

        A set with the unseen categories in it can only be named by what it lacks.
        """
        categories = self.domain.categories
        is_listed = self.domain.column.kind == "boolean" or not self.has(len(categories))
        return tuple(v for v, cell in categories.items() if self.has(cell) == is_listed), is_listed

    def _intervals(self) -> str:
        column, texts = self.domain.column, []
        for low, high, holes in self.spans():
            parts = [_interval(column, low, high)] if low or high else []
            parts += (f"{quoted(column.name)} != {column.text(hole)}" for hole in holes)
            texts.append(" and ".join(parts))
        return " or ".join(texts)

    def _categories(self) -> str:
        column, categories = self.domain.column, self.domain.categories
        listed, is_listed = self.listed()
        if column.is_ranked and is_listed and len(listed) > 2:
            first, last = categories[listed[0]], categories[listed[-1]]
            if first > 0 and last - first < len(listed) and last < len(column.categories):
                name = quoted(column.name)
                return f"{column.text(listed[0])} <= {name} <= {column.text(listed[-1])}"
        return InSet(column, listed).wording(is_listed, blanks=False)

    def __str__(self) -> str:
        return self.wording()

    def __repr__(self) -> str:
        return f"<Condition {self.wording(blanks=True)}>"


def _interval(column: Column, low: Bound | None, high: Bound | None) -> str:
    name = quoted(column.name)
    if column.is_bit and {low, high} == {None, (0, ABOVE)}:
        return name if high is None else f"not {name}"
    if high is None:
        assert low is not None
        return f"{name} {'>' if low[1] == ABOVE else '>='} {column.text(low[0])}"
    if low is not None and low[0] == high[0]:
        return f"{name} = {column.text(low[0])}"
    upper = f"{name} {'<' if high[1] == BELOW else '<='} {column.text(high[0])}"
    if low is None:
        return upper
    return f"{column.text(low[0])} {'<' if low[1] == ABOVE else '<='} {upper}"


def conjunction(conditions: Iterable[Condition], blanks: bool | None = None) -> str:
    """Conditions joined by "and", with brackets around those that hold an "or".

    >>> conjunction([])
    'always'
    """
    texts = [condition.wording(blanks) for condition in conditions]
    if len(texts) > 1:
        texts = [f"({text})" if " or " in text else text for text in texts]
    return " and ".join(texts) or "always"
