"""A card with real-valued effects on a sample, fitted by Newton's method.

Glossary
    edge    the tests and outcomes that lead to a place in a card; () is the top
    slot    an edge and the test that is asked there
    effect  what a slot adds to the line if its test holds, beyond what it adds if the test fails
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learner.objective import tuning
from learner.objective.losses import LN2, Loss
from learner.sample import Sample
from learner.sample.kernel import split_bits

Edge = tuple[tuple[int, int], ...]
Slot = tuple[Edge, int]

WORDS, TESTS, POOL = tuning.CARD_ROUND
MAX_NEWTON_STEPS = 8
NEWTON_DONE = 0.5  # a step that moves no line further is the last, as the next would be its square
TAILS = 4  # the degrees of freedom of an effect's prior, so that large effects are hardly shrunk


def below(slot: Slot, side: int) -> Edge:
    return (*slot[0], (slot[1], side))


def by_edge(
    slots: Iterable[Slot], top: np.ndarray, passing: Callable[[Slot, np.ndarray], np.ndarray]
) -> dict[Edge, np.ndarray]:
    """Split something over the edges of slots, listed parents first: what fails is the rest."""
    edges: dict[Edge, np.ndarray] = {(): top}
    for slot in slots:
        edges[below(slot, 1)] = part = passing(slot, edges[slot[0]])
        edges[below(slot, 0)] = edges[slot[0]] - part
    return edges


class Columns:
    """A sample's tests as numbers. Sums weighted by real pulls are fastest as matrix products."""

    def __init__(self, sample: Sample, signs: np.ndarray, min_rows: float) -> None:
        self.sample, self.min_rows = sample, min_rows
        self.signs = signs  # 1 or -1 where a test's effect must have that sign, NaN if it is barred
        self.round = 0
        self._vectors: dict[int, np.ndarray] = {}

    def without(self, tests: np.ndarray | int) -> "Columns":
        """The same, with these tests barred."""
        signs = self.signs.copy()
        signs[tests] = np.nan
        return Columns(self.sample, signs, self.min_rows)

    def vectors(self, tests: Sequence[int] | np.ndarray) -> np.ndarray:
        """float32 (tests, rows)."""
        return self.sample.unpacked(tests).astype(np.float32)

    def vector(self, test: int) -> np.ndarray:
        if test not in self._vectors:
            self._vectors[test] = self.vectors([test])[0]
        return self._vectors[test]

    @cached_property
    def _ranked(self) -> np.ndarray:
        """The tests: each column's best, and then by the length of their names."""
        sample = self.sample
        if not sample.test_count:
            return np.zeros(0, np.intp)
        told = split_bits(sample.class_totals, sample.class_counts(sample.vectors))
        keys = sample.test_bits.copy()
        keys[sample.first_of_each_column(told + sample.test_bits)] = 0
        ranked = np.lexsort((told, keys))
        return ranked[~np.isnan(self.signs[ranked])]

    @cached_property
    def coarse(self) -> np.ndarray:
        return np.sort(self._ranked[:TESTS])

    def next_screened(self) -> np.ndarray:
        """The tests for one round: the very first, and the others in turn."""
        self.round += 1
        first, others = np.split(self._ranked, [TESTS // 4])
        stride = max(1, -(-len(others) // (TESTS - len(first))))
        return np.sort(np.append(first, np.sort(others)[self.round % stride :: stride]))

    def edges(self, slots: Sequence[Slot]) -> dict[Edge, np.ndarray]:
        """The rows on each edge of slots that are listed parents first."""
        everyone = np.ones(self.sample.row_count, np.float32)
        return by_edge(slots, everyone, lambda slot, rows: rows * self.vector(slot[1]))


@dataclass(frozen=True, eq=False)
class CardDraft:
    columns: Columns
    loss: Loss
    effects: Mapping[Slot, float]  # parents first
    line: np.ndarray
    edges: Mapping[Edge, np.ndarray]
    ridge: float = 1.0  # how firmly effects are drawn to 0, against their prior's own pull

    @classmethod
    def flat(cls, columns: Columns, loss: Loss) -> "CardDraft":
        return cls(columns, loss, {}, loss.flat_line, columns.edges([]))

    def __len__(self) -> int:
        return len(self.effects)

    @cached_property
    def slopes(self) -> tuple[np.ndarray, np.ndarray]:
        return self.loss.slopes(self.line)

    @cached_property
    def loss_bits(self) -> float:
        return self.loss.bits(self.line)

    @cached_property
    def effect_bits(self) -> float:
        """The length of the effects, as exact as the rows know them (Laplace's method)."""
        effects, curvature = np.array(list(self.effects.values())), self.slopes[1]
        contrasts = self.contrasts(list(self.effects), self.edges, curvature)[1:]
        ridges = self.shrinkage(effects)
        gram = (contrasts * curvature.astype(np.float32)) @ contrasts.T
        gram = gram / np.sqrt(np.outer(ridges, ridges))
        return float(np.linalg.slogdet(gram + np.eye(len(gram)))[1] + ridges @ effects**2) / 2 / LN2

    def shrinkage(self, effects: np.ndarray) -> np.ndarray:
        """The curvature that Student's t prior adds at each effect."""
        usual = tuning.EFFECT * self.loss.spread
        return self.ridge * (TAILS + 1) / (TAILS * usual**2 + effects**2)

    def contrasts(
        self, slots: Sequence[Slot], edges: Mapping[Edge, np.ndarray], curvature: np.ndarray
    ) -> np.ndarray:
        """A row of ones, and for each slot its test on its edge, less its mean there."""
        found = np.ones((len(slots) + 1, len(curvature)), np.float32)
        curvature = curvature.astype(np.float32)
        for row, slot in zip(found[1:], slots, strict=True):
            here, passing = edges[slot[0]], edges[below(slot, 1)]
            np.multiply(here, -(passing @ curvature) / max(here @ curvature, 1e-20), out=row)
            row += passing
        return found

    def refitted(self, guesses: Mapping[Slot, float]) -> "CardDraft":
        """The card of these slots, with their effects fitted from the present line on.

        A step that overshoots is halved: the first towards the flat line, and others to the last.
        """
        loss, slots, effects = self.loss, list(guesses), np.array(list(guesses.values()))
        edges, line, (pull, curvature) = self.columns.edges(slots), self.line, self.slopes
        contrasts = self.contrasts(slots, edges, curvature)
        last_line, last_effects, bar = loss.flat_line, 0 * effects, loss.flat_bits
        for _ in range(MAX_NEWTON_STEPS):
            gram = ((contrasts * curvature.astype(np.float32)) @ contrasts.T).astype(float)
            gram += np.diag(np.append(0, self.shrinkage(effects)) + 1e-6 * gram.diagonal() + 1e-9)
            middle = float(curvature @ line / curvature.sum())  # float32 would lose a large one
            aim = contrasts @ (pull + curvature * (line - middle)).astype(np.float32)
            solved = np.linalg.solve(gram, aim)
            fitted = middle + (solved.astype(np.float32) @ contrasts).astype(float)
            effects, moved, line = solved[1:], abs(fitted - line).max(), fitted
            if loss.link == "identity" or moved < NEWTON_DONE:
                break
            while (bits := loss.bits(line)) > bar + 1 + abs(bar) / 10:
                line, effects = (line + last_line) / 2, (effects + last_effects) / 2
            last_line, last_effects, bar = line, effects, bits
            pull, curvature = loss.slopes(line)
        found = dict(zip(slots, effects.tolist(), strict=True))
        return CardDraft(self.columns, loss, found, line, edges, self.ridge)
