"""The rule-covering start: a short disjunction of conjunctions, found by beam search.

A literal is numbered 2 * test + outcome, and a term is a sorted tuple of literals.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from learner.budget import Budget
from learner.objective.length import exception_bits
from learner.sample import Sample
from learner.sample.kernel import cross, entropy_bits
from learner.starts.features import disjunction
from learner.starts.start import Seed

Term = tuple[int, ...]

MAX_LITERALS = 12
STEPS = 200  # the beam is as wide as leaves work for this many steps
CAUTION = 3.0  # a wrong row weighs this much more while covering: later terms cannot take it back
NAME_SHARE = 0.6  # the share of its name that a term must earn
MIN_ERROR_BITS = 4.0  # what an error is taken to cost while many are left


class _Cover:
    """The search for terms that pick out the rows of one class."""

    def __init__(self, sample: Sample, label: int, width: int, budget: Budget) -> None:
        self.sample, self.width, self.budget = sample, width, budget
        self.wanted = sample.labels[label]
        self.literals = np.stack([sample.vectors ^ sample.rows, sample.vectors], 1).reshape(
            -1, sample.word_count
        )
        self.literal_bits = sample.test_bits.repeat(2) + 2  # the outcome, and whether more follow
        inside = sample.word_classes == label
        self.weights = (np.stack([~inside, inside]) * sample.word_weights).astype(np.float32)

    def rows(self, term: Term) -> np.ndarray:
        return np.bitwise_and.reduce(self.literals[list(term)]) & self.sample.rows

    def uncovered(self, terms: list[Term]) -> np.ndarray:
        rows = self.sample.rows.copy()
        for term in terms:
            rows &= ~self.rows(term)
        return rows

    def term_bits(self, term: Term) -> float:
        """The order of its literals means nothing, which saves the bits that would state it."""
        return float(self.literal_bits[list(term)].sum()) - math.log2(math.factorial(len(term))) + 1

    def bits(self, terms: list[Term]) -> float:
        return 2 + sum(map(self.term_bits, terms)) - math.log2(math.factorial(len(terms)))

    def errors(self, terms: list[Term]) -> float:
        return float(self.sample.counts(self.uncovered(terms) ^ self.sample.rows ^ self.wanted))

    def cost(self, terms: list[Term]) -> float:
        errors = exception_bits(self.sample.total, self.errors(terms), 2)
        return NAME_SHARE * self.bits(terms) + errors

    def best_term(
        self, rows: np.ndarray, beam: list[Term], width: int, error_bits: float, caution: float
    ) -> Term | None:
        """The extension of a term in `beam` that saves most bits on `rows`, if any saves some."""
        unit, best, best_saving = self.sample.unit, None, 0.0
        totals = unit * (self.weights @ np.bitwise_count(rows))
        sets = np.array([self.rows(term) & rows for term in beam])
        while len(beam) and len(beam[0]) < MAX_LITERALS and not self.budget.spent:
            high = unit * cross(sets, self.sample.vectors, self.weights)
            self.budget.spend(2e5 + high[0].size * (self.sample.word_count + 30))
            whole = unit * (self.weights @ np.bitwise_count(sets).T)
            counts = np.stack([whole[..., None] - high, high], -1).reshape(2, len(beam), -1)
            size = len(beam[0]) + 1
            known = (
                self.literal_bits[np.array(beam, int)].sum(1) + 1 - math.log2(math.factorial(size))
            )
            prices = NAME_SHARE * (known[:, None] + self.literal_bits)
            bounds = error_bits * counts[1] - prices
            # Only a literal that drops wrong rows and keeps enough right ones can lead anywhere.
            parent, literal = np.nonzero((bounds > best_saving) & (counts[0] < whole[0][:, None]))
            if not len(parent):
                break
            counts = counts[:, parent, literal]
            savings = bounds[parent, literal] - error_bits * caution * counts[0]
            top = int(savings.argmax())
            if savings[top] > best_saving:
                best_saving = float(savings[top])
                best = tuple(sorted((*beam[parent[top]], int(literal[top]))))
            promise = entropy_bits(counts) + entropy_bits(totals[:, None] - counts)
            promise[(counts[1] * totals[0] <= counts[0] * totals[1]) | (counts[0] == 0)] = np.inf
            beam, sets = self._narrow(beam, sets, parent, literal, promise, width)
        return best

    def _narrow(
        self,
        beam: list[Term],
        sets: np.ndarray,
        parent: np.ndarray,
        literal: np.ndarray,
        promise: np.ndarray,
        width: int,
    ) -> tuple[list[Term], np.ndarray]:
        """The next beam: the extensions that leave least entropy, one for each set of rows."""
        cutoff = np.partition(promise, min(3 * width, len(promise) - 1))[: 3 * width + 1].max()
        top = np.flatnonzero((promise <= cutoff) & (promise < np.inf))
        top = top[np.argsort(promise[top], kind="stable")][: 3 * width]
        grown = sets[parent[top]] & self.literals[literal[top]]
        distinct: dict[bytes, int] = {}
        for i, rows in enumerate(grown):
            distinct.setdefault(rows.tobytes(), i)
        kept = list(distinct.values())[:width]
        pairs = zip(parent[top[kept]].tolist(), literal[top[kept]].tolist(), strict=True)
        return [(*beam[i], last) for i, last in pairs], grown[kept]

    def error_bits(self, terms: list[Term]) -> float:
        return max(MIN_ERROR_BITS, math.log2(self.sample.total / (self.errors(terms) + 1)))

    def extend(self, terms: list[Term], caution: float) -> list[Term]:
        terms = list(terms)
        while term := self.best_term(
            self.uncovered(terms), [()], self.width, self.error_bits(terms), caution
        ):
            terms.append(term)
        return terms

    def refit(self, terms: list[Term], caution: float) -> list[Term]:
        """Regrow each term from its parts, given the others; drop it if it no longer pays."""
        terms = list(terms)
        for term in sorted(terms, key=len, reverse=True):
            others = [other for other in terms if other != term]
            parts = list(itertools.combinations(term, max(0, len(term) - 3)))
            width = max(4, self.width // 4)
            new = self.best_term(
                self.uncovered(others), parts, width, self.error_bits(terms), caution
            )
            if self.budget.spent:
                break
            terms = min(terms, [*others, new] if new else others, others, key=self.cost)
        return terms

    def run(self) -> list[Term]:
        best: list[Term] = []
        terms = self.extend([], CAUTION)
        while True:
            terms = self.refit(terms, 1.0)
            if self.cost(terms) >= self.cost(best) - 1e-6:
                return best
            best, terms = terms, self.extend(terms, 1.0)


def rules(sample: Sample, budget: Budget) -> Iterator[Seed]:
    """For each of two classes, rules for it against the other."""
    if sample.class_count != 2:
        return
    step_work = sample.test_count * (sample.word_count + 30)
    width = int(np.clip(budget.work / step_work / STEPS, 8, 96))
    for label in np.argsort(sample.class_totals, kind="stable").tolist():
        cover = _Cover(sample, label, width, budget.share(1))
        terms = cover.run()
        literals = [[(literal // 2, bool(literal % 2)) for literal in term] for term in terms]
        yield Seed(disjunction(literals, ~label, ~(1 - label)), cover.bits(terms))
