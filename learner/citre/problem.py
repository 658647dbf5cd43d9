"""What CITRE's steps may ask about the training rows and the domain."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from learner.citre.formulas import (
    Anywhere,
    Condition,
    Formula,
    Not,
    choice_bits,
    operator_of,
    truth,
)
from learner.citre.grid import Knowledge
from learner.citre.symmetry import Move, shape
from learner.graph import NO, YES, Graph, Node
from learner.objective.length import OPERATOR_BITS
from learner.sample import Sample
from learner.table import Test
from learner.table.scalars import category_order

MAX_IMAGES = 1024  # a pattern with a larger orbit is not made symmetric
MAX_CACHED_WORDS = 1 << 22


class Problem:
    """A sample with the meaning of its tests, and the caller's knowledge and symmetries."""

    def __init__(
        self,
        sample: Sample,
        tests: Sequence[Test],
        operators: Sequence[str] = ("and",),
        knowledge: Knowledge | None = None,
        moves: Sequence[Move] = (),
    ) -> None:
        self.sample, self.operators, self.knowledge = sample, operators, knowledge
        self.primitives = [Condition(test) for test in tests]
        self._moves = moves
        self._numbers = {found: number for number, found in enumerate(self.primitives)}
        self._by_shape = {(c.test.column.index, shape(c.test)): c for c in self.primitives}
        self._by_value: dict[int, dict[Any, Condition]] = {}
        for found in (*self.primitives, *(~found for found in self.primitives)):
            if found.relation == "=":
                known = self._by_value.setdefault(found.test.column.index, {})
                known.setdefault(found.values[0], found)
        self._images: dict[Condition, list[Condition | None]] = {}
        self._orbits: dict[Formula, Formula | None] = {}
        self._bits: dict[Formula, float] = {}
        self._rows: dict[Formula, np.ndarray] = {}

    def admits(self, first: Formula, second: Formula) -> bool:
        """Whether the caller's knowledge lets these operands be combined."""
        return self.knowledge is None or bool(self.knowledge(first, second))

    def rows(self, formula: Formula) -> np.ndarray:
        """The training rows for which a formula holds, packed as the sample's vectors are."""
        if len(self._rows) * self.sample.word_count > MAX_CACHED_WORDS:
            self._rows.clear()
        return truth(formula, self._rows, self._condition_rows) & self.sample.rows

    def split(self, formula: Formula) -> bytes:
        """Equal for formulas that divide the training rows alike, whichever side holds."""
        rows = self.rows(formula)
        return min(rows.tobytes(), (rows ^ self.sample.rows).tobytes())

    @cached_property
    def primitive_splits(self) -> frozenset[bytes]:
        """The splits that need no constructed feature, the one that divides nothing included."""
        return frozenset([bytes(self.sample.rows.nbytes), *map(self.split, self.primitives)])

    def _condition_rows(self, condition: Condition) -> np.ndarray:
        vector = self.sample.vectors[self._number(condition)]
        return vector if condition.outcome else ~vector

    def _number(self, condition: Condition) -> int:
        return self._numbers[condition if condition.outcome else ~condition]

    def common_values(self, formula: Formula) -> list[Any]:
        """The values for which every column of a formula has a test."""
        first, *others = (self._by_value.get(c.test.column.index, {}) for c in formula.conditions)
        values = [value for value in first if all(value in known for known in others)]
        return sorted(values, key=category_order)

    def with_value(self, formula: Formula, value: Any) -> Formula:
        """A formula of = and != conditions with `value`, a common value, in all of them."""

        def change(condition: Condition) -> Formula:
            found = self._by_value[condition.test.column.index][value]
            return ~found if condition.negated else found

        return _rewrite(formula, change)

    def anywhere(self, pattern: Formula) -> Formula | None:
        """The or of a pattern's orbit. None if it has no other image, or too many."""
        if pattern not in self._orbits:
            orbit = self._orbit(pattern) if self._moves and _is_plain(pattern) else [pattern]
            found = Anywhere(orbit) if 1 < len(orbit) <= MAX_IMAGES else None
            self._orbits.update(dict.fromkeys(orbit, found))
        return self._orbits[pattern]

    def _orbit(self, pattern: Formula) -> list[Formula]:
        orbit, seen = [pattern], {pattern}
        for formula in orbit:
            conditions = formula.conditions
            for moved in zip(*map(self._moved, conditions), strict=True):
                if all(moved):
                    image = _rewrite(formula, dict(zip(conditions, moved, strict=True)).__getitem__)
                    if image not in seen:
                        seen.add(image)
                        orbit.append(image)
            if len(orbit) > MAX_IMAGES:
                break
        return orbit

    def _moved(self, condition: Condition) -> list[Condition | None]:
        """A condition's image under each move; None where it falls off the edge."""
        if condition not in self._images:
            at, asked = condition.test.column.index, shape(condition.test)
            images = [self._by_shape.get((move.get(at, -1), asked)) for move in self._moves]
            self._images[condition] = [c if condition.outcome or not c else ~c for c in images]
        return self._images[condition]

    def bits(self, formula: Formula) -> float:
        """The length of a formula's name. A symmetric one names a single image."""
        if isinstance(formula, Condition):
            return float(self.sample.test_bits[self._number(formula)])
        if formula not in self._bits:
            named = formula.parts[:1] if isinstance(formula, Anywhere) else formula.parts
            names = sum(map(self.bits, named)) - choice_bits(formula)
            self._bits[formula] = OPERATOR_BITS + max(0.0, names)
        return self._bits[formula]

    def definition(self, formula: Formula) -> Graph:
        """A formula as a graph over the sample's tests, for the store of constructed features."""
        nodes: list[Node] = []
        made: dict[tuple[Formula, int, int], int] = {}

        def ask(formula: Formula, no: int, yes: int) -> int:
            if (formula, no, yes) not in made:
                made[formula, no, yes] = build(formula, no, yes)
            return made[formula, no, yes]

        def build(formula: Formula, no: int, yes: int) -> int:
            if isinstance(formula, Condition):
                nodes.append(
                    (self._number(formula), *((no, yes) if formula.outcome else (yes, no)))
                )
                return len(nodes) - 1
            if isinstance(formula, Not):
                return ask(formula.parts[0], yes, no)
            operator = operator_of(formula)
            for part in reversed(formula.parts[1:]):
                if operator == "and":
                    yes = ask(part, no, yes)
                elif operator == "or":
                    no = ask(part, no, yes)
                else:
                    no, yes = ask(part, no, yes), ask(part, yes, no)
            return ask(formula.parts[0], no, yes)

        root = ask(formula, NO, YES)
        return Graph(tuple(nodes), root)


def _rewrite(formula: Formula, change: Callable[[Condition], Any]) -> Formula:
    if isinstance(formula, Condition):
        return change(formula)
    return formula.rebuilt([_rewrite(part, change) for part in formula.parts])


def _is_plain(formula: Formula) -> bool:
    return not isinstance(formula, Anywhere) and all(map(_is_plain, formula.parts))
