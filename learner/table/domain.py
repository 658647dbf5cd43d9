"""The values of one column that `predict` accepts. Every proof ranges over all of them.

A domain divides them into cells, which no test tells apart: an interval, a category, all the unseen
categories, or the blank. A set of cells is an int with a bit for each, and a state is the set on
which all the column's tests agree. A value is called known once `Column.read` has read it.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain, count, islice, pairwise
from typing import Any, NamedTuple

from learner.table.column import Column
from learner.table.decimals import LARGEST, TIME_STEPS
from learner.table.scalars import DAY, TIME_UNITS, Number, category_order, round_digits
from learner.table.tests import (
    ABOVE,
    AT,
    BELOW,
    Bound,
    InSet,
    Ladder,
    Test,
    Threshold,
    bound_of,
)
from learner.table.text_format import by_form

# How odd a value would look in an example. From STRANGE up, training saw nothing like it.
USUAL, UNUSUAL, STRANGE = 0, 1, 2


STEPS = 100  # a unit is at most this share of the column's range, so that a step looks small
SHORT = 6  # significant digits that still read as a round number


class Cell(NamedTuple):
    """Known values that stand for a cell: one near each of its ends, if it is an interval."""

    first: Any
    last: Any
    oddness: int


class Choice(NamedTuple):
    """A known value to show. The least choice is the most natural."""

    oddness: int
    distance: float  # from 0 to 1
    cell: int
    known: Any


class Domain:
    """A column's values, cut at its tests and around each of the `named` values.

    >>> age = Column("age", 0, "integer", low=17, high=90)
    >>> domain = Domain(age, [Threshold(age, (30,)), Threshold(age, (40,))])
    >>> [cell.first for cell in domain.cells.values()]
    [30, 31, 41, None]
    >>> domain.signatures  # no state has age <= 30 without age <= 40
    [(True, True), (False, True), (False, False)]
    """

    def __init__(self, column: Column, tests: Sequence[Test], named: Iterable[Any] = ()) -> None:
        self.column = column
        plain = (test.thresholds if isinstance(test, Ladder) else (test,) for test in tests)
        self.tests = tuple(dict.fromkeys(chain.from_iterable(plain)))  # a ladder as its rungs
        listed = {value for test in tests if isinstance(test, InSet) for value in test.categories}
        named = {*named, *(value for value in listed if can_hold(column, value))}
        self.bounds: list[Bound] = []
        self.categories: dict[Any, int] = {}
        cells = self._cut(named) if column.is_ordered else self._list(named)
        cells.append(Cell(None, None, UNUSUAL if column.has_blanks else STRANGE))
        self.blank = len(cells) - 1
        # Only cells that hold a value: there is none between two neighbouring floats.
        self.cells = {number: cell for number, cell in enumerate(cells) if cell is not None}
        self.everything = self.select(lambda known: True)
        found = {number: self._signature(cell.first) for number, cell in self.cells.items()}
        self.signatures = list(dict.fromkeys(found.values()))
        states = {signature: state for state, signature in enumerate(self.signatures)}
        self.state_of = {number: states[signature] for number, signature in found.items()}

    def _cut(self, named: set[Any]) -> list[Cell | None]:
        column = self.column
        thresholds = [test for test in self.tests if isinstance(test, Threshold)]
        cuts = [cut for test in thresholds if test.point is None for cut in test.cuts]
        named |= {test.point for test in thresholds} - {None}
        around = [(value, side) for value in named for side in (BELOW, ABOVE)]
        self.bounds = sorted({*(bound_of(column, cut) for cut in cuts), *around})
        cells: list[Cell | None] = []
        for low, high in pairwise([None, *self.bounds, None]):
            pair = ends(column, low, high)
            cells.append(pair and Cell(*pair, self._oddness(*pair)))
        return cells

    def _oddness(self, first: Any, last: Any) -> int:
        step = {"integer": 1, "date": DAY}.get(self.column.kind)
        if step and math.isfinite(first) and first % step:
            return STRANGE
        return USUAL if self.is_seen(first, last) else UNUSUAL

    def _list(self, named: set[Any]) -> list[Cell | None]:
        column = self.column
        seen = set(column.categories)
        values = [*column.categories, *sorted(named - seen, key=category_order)]
        self.categories = {value: number for number, value in enumerate(values)}
        if column.kind == "category":
            is_text = "text" in column.families
            others = (f"other{n or ''}" if is_text else n for n in count())
            taken = by_form(values)
            values.append(next(other for other in others if other not in taken))
        return [Cell(value, value, USUAL if value in seen else STRANGE) for value in values]

    def _signature(self, known: Any) -> tuple[bool, ...]:
        return tuple(
            test.blank if known is None else test.holds_known(known) for test in self.tests
        )

    def is_seen(self, first: Any, last: Any) -> bool:
        """Whether the numbers from `first` to `last` meet the training range."""
        low, high = self.column.low, self.column.high
        return low is not None and high is not None and low <= last and first <= high

    def locate(self, known: Any) -> int:
        """The cell of a value."""
        if known is None:
            return self.blank
        if self.column.is_ordered:
            return bisect_left(self.bounds, (known, AT))
        return self.categories.get(known, len(self.categories))

    def possible_cell(self, known: Any) -> int:
        """The cell of a value, which must be one that the column can hold."""
        cell = self.locate(known)
        if cell not in self.cells:
            raise self.impossible()
        return cell

    def state(self, known: Any) -> int:
        """The state of a value."""
        return self.state_of[self.possible_cell(known)]

    def impossible(self) -> ValueError:
        """The error for a value in an interval that should be empty."""
        return ValueError(
            f"Column {self.column.key!r} is of kind {self.column.kind}, but a value lies between "
            "two neighbouring ones. Round it."
        )

    def select(self, accepts: Callable[[Any], bool]) -> int:
        """The set of cells whose known values are accepted."""
        return sum(1 << number for number, cell in self.cells.items() if accepts(cell.first))

    @cached_property
    def state_cells(self) -> list[int]:
        """The set of cells of each state."""
        sets = [0] * len(self.signatures)
        for number, state in self.state_of.items():
            sets[state] |= 1 << number
        return sets

    @cached_property
    def passing(self) -> dict[Test, int]:
        """The set of cells on which each test holds."""
        pairs = list(zip(self.state_cells, self.signatures, strict=True))
        return {
            test: sum(cells for cells, signature in pairs if signature[at])
            for at, test in enumerate(self.tests)
        }

    def choice(self, number: int, near: Any = None) -> Choice:
        """The value of a cell that is nearest to a known value, or else to the middle test."""
        first, last, oddness = self.cells[number]
        if first is None or not self.bounds:
            return Choice(oddness, 1.0, number, first)
        near = self.bounds[len(self.bounds) // 2][0] if near is None else near
        known = first if near < first else last
        gap = 0 if known == near else abs(known - near) / (span(self.column) or 1)
        return Choice(oddness, min(gap, 1.0), number, known)

    def choices(self, near: Any = None) -> list[Choice]:
        """The most natural value of each state."""
        if not self.bounds:
            return self._fixed_choices
        return [min(self.choice(number, near) for number in cells) for cells in self._members]

    @cached_property
    def _fixed_choices(self) -> list[Choice]:
        return [min(map(self.choice, cells)) for cells in self._members]

    @cached_property
    def _members(self) -> list[list[int]]:
        members: list[list[int]] = [[] for _ in self.signatures]
        for number, state in self.state_of.items():
            members[state].append(number)
        return members

    def value(self, known: Any) -> Any:
        """A known value as a caller would write it."""
        return None if known is None else self.column.value(known)


def can_hold(column: Column, category: Any) -> bool:
    """Whether a column reads a category, perhaps another model's, as that value."""
    try:
        return bool(column.read(category) == category)
    except ValueError:
        return False


def ends(column: Column, low: Bound | None, high: Bound | None) -> tuple[Number, Number] | None:
    """A natural value near each end of an interval, or None if no value lies inside.

    An end with no finite bound takes the other end's value.

    >>> ends(Column("age", 0, "integer"), (30, ABOVE), (40.5, ABOVE))
    (31, 40)
    >>> ends(Column("age", 0, "integer"), (30, ABOVE), (31, BELOW))  # as predict accepts it
    (30.5, 30.5)
    >>> ends(Column("petal", 0, "float", low=1.0, high=6.9), (2.45, ABOVE), None)
    (2.46, 2.46)
    """

    def is_inside(number: Number) -> bool:
        return (low is None or low < (number, AT)) and (high is None or (number, AT) < high)

    seen = [end for end in (column.low, column.high) if end is not None and is_inside(end)]
    found = []
    for bound, way in (low, ABOVE), (high, BELOW):
        if bound is not None and math.isfinite(bound[0]):
            number = next(filter(is_inside, _steps(column, bound, way)), None)
            if number is None:
                return None
            # A value stays within the training range if the interval lets it.
            if column.low in seen:
                number = max(number, column.low)
            found.append(min(number, column.high) if column.high in seen else number)
    spare = filter(is_inside, [*filter(math.isfinite, seen), 0, -math.inf, math.inf])
    found = found or list(islice(spare, 1))
    return (found[0], found[-1]) if found else None


def span(column: Column) -> float:
    """The width of the training range, or 0 if it has no finite one."""
    if column.low is None or column.high is None:
        return 0.0
    width = float(column.high) - float(column.low)
    return width if math.isfinite(width) else 0.0


def _steps(column: Column, bound: Bound, way: int) -> Iterator[Number]:
    """Values of the column on one side of `bound`, from round ones to the very nearest."""
    cut, side = bound
    is_dense, is_included = column.kind == "float", side != way
    if is_dense and is_included and round_digits(cut, SHORT) == cut:
        yield float(cut)
    for unit in _units(column, cut):
        count = Fraction(str(cut)) * way / unit  # as written: the float 2.4 is below 24/10
        number = way * unit * (math.ceil(count) if is_included else math.floor(count) + 1)
        if not is_dense and number % 1 == 0:
            yield int(number)
        elif -LARGEST <= number <= LARGEST:
            yield float(number)
    if column.kind in ("float", "integer"):
        yield cut if is_included else math.nextafter(cut, way * math.inf)
        yield math.floor(cut) + way  # past 2**53 there are whole numbers between the floats


def _units(column: Column, cut: Number) -> Iterator[Fraction | int]:
    if column.kind == "float":
        size = min([STEPS, *(size for size in (span(column), abs(cut)) if size)])
        power = math.floor(math.log10(size) - math.log10(STEPS))
        yield from (Fraction(10) ** (power - finer) for finer in range(SHORT * 2))
    elif column.kind == "integer":
        yield 1
        yield from (Fraction(1, parts) for parts in (2, 10, 100, 1000))
    elif column.kind == "date":
        yield from (*TIME_STEPS, 1)
    else:
        largest = max(span(column) / STEPS, TIME_UNITS["second"])
        yield from (unit for unit in (*TIME_STEPS, 1) if unit <= largest)
