"""What CITRE's steps may ask about the training rows and the domain."""

import math
from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import groupby
from typing import Any

import numpy as np

from learner.citre.formulas import Condition, Feature, Formula, join
from learner.citre.grid import Knowledge
from learner.citre.symmetry import Move, shape
from learner.objective.length import OPERATOR_BITS
from learner.sample import Sample
from learner.settings import settings
from learner.table import Test
from learner.table.scalars import category_order

MAX_IMAGES = 1024  # a pattern with a larger orbit is not made symmetric
MAX_CACHED_WORDS = 1 << 22
BITWISE = {"and": np.bitwise_and, "xor": np.bitwise_xor}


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
        rows = self._rows.get(formula)
        if rows is None:
            if isinstance(formula, Condition):
                rows, is_denied = self.sample.vectors[self.number(formula)], not formula.outcome
            else:
                operator = BITWISE.get(formula.operator, np.bitwise_or)
                rows = reduce(operator, map(self.rows, formula.parts))
                is_denied = formula.operator == "not"
            if len(self._rows) * self.sample.word_count > MAX_CACHED_WORDS:
                self._rows.clear()
            rows = self._rows[formula] = rows ^ self.sample.rows if is_denied else rows
        return rows

    def cells(self, feature: Feature) -> np.ndarray:
        """The rows that have each value of a feature, without those for which none holds.

        Under or, xor and symmetries several values can hold. Each such set is then a value.
        """
        seen, *others = map(self.rows, feature.formulas)
        cells = [seen]
        for rows in others:
            if (seen & rows).any():
                cells = [
                    half for cell in cells for half in (cell & rows, cell & ~rows) if half.any()
                ]
            cells.append(rows & ~seen)
            seen = seen | rows
        return np.array(cells)

    def split(self, formula: Formula) -> bytes:
        """Equal for formulas that divide the training rows alike."""
        rows = self.rows(formula)
        return min(rows.tobytes(), (rows ^ self.sample.rows).tobytes())

    @cached_property
    def primitive_features(self) -> list[Feature]:
        """The columns that have few values, and then each test by itself."""
        values = [found for found in self.primitives if found.relation in ("=", "missing")]
        columns = [tuple(group) for _, group in groupby(values, key=lambda found: found.columns)]
        few = [Feature(group) for group in columns if 1 < len(group) <= settings.citre_values]
        return few + [Feature((found,)) for found in self.primitives]

    @cached_property
    def primitive_splits(self) -> frozenset[bytes]:
        """Those that need no constructed feature, the one that divides nothing included."""
        return frozenset([bytes(self.sample.rows.nbytes), *map(self.split, self.primitives)])

    def number(self, condition: Condition) -> int:
        """The sample's test that a condition asks."""
        return self._numbers[condition if condition.outcome else ~condition]

    def common_values(self, formula: Formula) -> list[Any]:
        """The values for which every column of a formula has a test."""
        first, *others = (self._by_value.get(c.test.column.index, {}) for c in formula.conditions)
        values = [value for value in first if all(value in known for known in others)]
        return sorted(values, key=category_order)

    def with_value(self, formula: Formula, value: Any) -> Formula:
        """A formula of = and != conditions with `value`, a common value, in all of them."""
        found = {c: self._by_value[c.test.column.index][value] for c in formula.conditions}
        return formula.rewritten({c: ~new if c.negated else new for c, new in found.items()})

    def anywhere(self, pattern: Formula) -> Formula | None:
        """The or of a pattern's orbit. None if it has no other image, or too many."""
        if pattern not in self._orbits:
            orbit = self._orbit(pattern) if self._moves and _is_plain(pattern) else [pattern]
            found = join("anywhere", orbit) if 1 < len(orbit) <= MAX_IMAGES else None
            self._orbits.update(dict.fromkeys(orbit, found))
        return self._orbits[pattern]

    def _orbit(self, pattern: Formula) -> list[Formula]:
        orbit, seen = [pattern], {pattern}
        for formula in orbit:
            conditions = formula.conditions
            for moved in zip(*map(self._moved, conditions), strict=True):
                if all(moved):
                    image = formula.rewritten(dict(zip(conditions, moved, strict=True)))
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
            return float(self.sample.test_bits[self.number(formula)])
        if formula not in self._bits:
            # Any image names the same formula, and so do its parts in any order.
            count = len(formula.parts)
            ways = count if formula.operator == "anywhere" else math.factorial(count)
            names = sum(map(self.bits, formula.shown)) - math.log2(ways)
            self._bits[formula] = OPERATOR_BITS + max(0.0, names)
        return self._bits[formula]


def _is_plain(formula: Formula) -> bool:
    return formula.operator != "anywhere" and all(map(_is_plain, formula.parts))
