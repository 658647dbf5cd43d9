"""Knowledge and symmetries for tables whose columns are the squares of a grid."""

from collections.abc import Callable, Iterable

from learner.citre.formulas import Formula

Name = str | int
Place = tuple[int, int]
Knowledge = Callable[[Formula, Formula], bool]
Symmetry = dict[Name, Name | None]


def same_piece(first: Formula, second: Formula) -> bool:
    """Whether both operands assert one and the same value.

    >>> from learner.citre import fit
    >>> result = fit({"a": list("xxoo"), "b": list("xoxo")}, [1, 0, 0, 1], knowledge=same_piece)
    >>> print(result.constructed[0])
    a = V and b = V, for V in {o, x}
    """
    if first.negated or second.negated or len(first.values) != 1 or first.values != second.values:
        return False
    return len({found.relation for found in first.conditions + second.conditions}) == 1


def all_of(*rules: Knowledge) -> Knowledge:
    """Knowledge that admits a pair of operands if every rule does.

    >>> all_of(lambda a, b: a < b, lambda a, b: b < 3)(1, 2)
    True
    """
    return _AllOf(rules)


class _AllOf(tuple[Knowledge, ...]):
    """A class and not a closure, so that it can be pickled."""

    def __call__(self, first: Formula, second: Formula) -> bool:
        return all(rule(first, second) for rule in self)


class Grid:
    """Columns laid out in rows, by name or by position.

    `adjacent`, `in_line` and `corners` are knowledge. They refuse operands that read other columns.

    >>> grid = Grid([["a", "b"], ["c", "d"]])
    >>> grid.rotations()
    [{'a': 'b', 'b': 'd', 'c': 'a', 'd': 'c'}]
    >>> grid.translations()[0]
    {'a': 'b', 'b': None, 'c': 'd', 'd': None}
    """

    def __init__(self, rows: Iterable[Iterable[Name]]) -> None:
        rows = list(rows)
        if any(isinstance(row, str) or not isinstance(row, Iterable) for row in rows):
            raise ValueError("A grid is a list of rows, such as [['a', 'b'], ['c', 'd']].")
        layout = [list(row) for row in rows]
        if len(set(map(len, layout))) != 1 or not layout[0]:
            raise ValueError("A grid needs rows of one length, with a column in each square.")
        self.height, self.width = len(layout), len(layout[0])
        self._names = {(i, j): name for i, row in enumerate(layout) for j, name in enumerate(row)}
        self._places = {name: place for place, name in self._names.items()}
        if len(self._places) < len(self._names):
            raise ValueError("The grid names a column twice. Give each square its own column.")

    def adjacent(self, first: Formula, second: Formula) -> bool:
        """Whether a square of one operand touches a square of the other, diagonally included."""
        ones, others = self._squares(first), self._squares(second)
        return any(max(abs(i - k), abs(j - m)) == 1 for i, j in ones for k, m in others)

    def in_line(self, first: Formula, second: Formula) -> bool:
        """Whether all their squares lie in one row, one column or one diagonal."""
        ones, others = self._squares(first), self._squares(second)
        lines = zip(*((i, j, i + j, i - j) for i, j in ones | others), strict=True)
        return bool(ones and others) and any(len(set(line)) == 1 for line in lines)

    def corners(self, first: Formula, second: Formula) -> bool:
        """Whether one of their squares is a corner."""
        ones, others = self._squares(first), self._squares(second)
        rows, columns = (0, self.height - 1), (0, self.width - 1)
        return bool(ones and others) and any(i in rows and j in columns for i, j in ones | others)

    def reflections(self) -> list[Symmetry]:
        """Left to right, and top to bottom."""
        return [
            self._symmetry(lambda i, j: (i, self.width - 1 - j)),
            self._symmetry(lambda i, j: (self.height - 1 - i, j)),
        ]

    def rotations(self) -> list[Symmetry]:
        """A quarter turn clockwise, or a half turn if the grid is not square."""
        if self.height == self.width:
            return [self._symmetry(lambda i, j: (j, self.height - 1 - i))]
        return [self._symmetry(lambda i, j: (self.height - 1 - i, self.width - 1 - j))]

    def translations(self, wrap: bool = False) -> list[Symmetry]:
        """A step right and a step down. Squares fall off the edge, or `wrap` around it."""
        height, width = self.height + (not wrap), self.width + (not wrap)
        return [
            self._symmetry(lambda i, j: (i, (j + 1) % width)),
            self._symmetry(lambda i, j: ((i + 1) % height, j)),
        ]

    def symmetries(self) -> list[Symmetry]:
        """The reflections and rotations, which take the whole grid to itself."""
        return self.reflections() + self.rotations()

    def _symmetry(self, move: Callable[[int, int], Place]) -> Symmetry:
        return {name: self._names.get(move(*place)) for place, name in self._names.items()}

    def _squares(self, operand: Formula) -> set[Place]:
        """An operand's squares; none if it reads a column outside the grid."""
        squares = set()
        for found in operand.conditions:
            column = found.test.column
            name = column.key if column.key in self._places else column.index
            if name not in self._places:
                return set()
            squares.add(self._places[name])
        return squares
