"""The rules start: for each class but one, a short disjunction of conjunctions, by beam search.

A literal is numbered 2 * test + outcome, and a term is a sorted tuple of literals.
"""

import itertools
import math
from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np

from learner.budget import Budget
from learner.learn.graphs.objective import Classifier, Objective
from learner.objective.length import log2_factorial, term_bits
from learner.sample.kernel import cross, entropy_bits
from learner.settings import settings
from learner.written import Rule, decision_list

Term = tuple[int, ...]

MAX_LITERALS = 12
MAX_CACHED = 2048  # terms whose rows are kept
SHORT_TERM = 7  # up to this many literals, any three may be exchanged at once; past it, any two
MIN_ERROR_BITS = 4.0  # what an error is taken to cost while many are left


class _Cover:
    """The search for terms that pick out one class among some rows, with some tests to spare."""

    def __init__(
        self,
        objective: Objective,
        label: int,
        rows: np.ndarray,
        room: float,
        before: np.ndarray,
        budget: Budget,
    ) -> None:
        self.objective, self.among, self.room, self.budget = objective, rows, room, budget
        self.before = before  # the `account` of earlier classes' terms
        self.sample = sample = objective.sample
        self.wanted = sample.labels[label] & rows
        self.literals = np.stack([sample.vectors ^ sample.rows, sample.vectors], 1).reshape(
            -1, sample.word_count
        )
        self.literal_bits = sample.test_bits.repeat(2) + 2  # as in `term_bits`
        self.columns = 2 * sample.test_columns.repeat(2) + np.tile([0, 1], sample.test_count)
        self.rows, self.term_bits = lru_cache(MAX_CACHED)(self._rows), cache(self._term_bits)
        inside = sample.word_classes == label
        self.weights = (np.stack([~inside, inside]) * sample.word_weights).astype(np.float32)

    def _rows(self, term: Term) -> np.ndarray:
        return np.bitwise_and.reduce(self.literals[list(term)]) & self.among

    def _term_bits(self, term: Term) -> float:
        return 1 + term_bits([literal // 2 for literal in term], self.objective.names.bits)

    def uncovered(self, terms: list[Term]) -> np.ndarray:
        if not terms:
            return self.among
        return self.among ^ np.bitwise_or.reduce([self.rows(term) for term in terms])

    def account(self, terms: list[Term]) -> np.ndarray:
        """The bits of these terms, the rows that they cover wrongly, and those that they miss."""
        bits, left = sum(map(self.term_bits, terms)), self.uncovered(terms)
        errors = self.sample.counts(
            np.array([(self.among ^ left) & ~self.wanted, left & self.wanted])
        )
        return self.before + np.concatenate([[bits - log2_factorial(len(terms))], errors])

    def errors(self, terms: list[Term]) -> float:
        return float(self.account(terms)[1:].sum())

    def cost(self, terms: list[Term]) -> float:
        bits, wrong, missed = self.account(terms).tolist()
        return self.objective.cost(bits, wrong + missed)

    def score(self, terms: list[Term]) -> float:
        bits, wrong, missed = self.account(terms).tolist()
        return self.objective.score(bits, wrong + missed, sum(map(len, terms)))

    def pruned(self, terms: list[Term]) -> list[Term]:
        """Without the terms that pay only at the search's low weight, as those of noise do."""
        for term in terms[::-1]:
            terms = min(terms, [other for other in terms if other != term], key=self.score)
        return terms

    def best_term(
        self, others: list[Term], beam: list[Term], width: int, caution: float, errors: float
    ) -> Term | None:
        """The extension of a term in `beam` that saves most bits beside `others`, if any does."""
        unit, best, best_saving = self.sample.unit, None, 0.0
        rows = self.uncovered(others)
        longest = min(MAX_LITERALS, self.room - sum(map(len, others)))
        error_bits = max(MIN_ERROR_BITS, math.log2(self.sample.total / (errors + 1)))
        totals = unit * (self.weights @ np.bitwise_count(rows))
        sets = np.array([self.rows(term) & rows for term in beam])
        while len(beam) and len(beam[0]) < longest and not self.budget.spent:
            high = unit * cross(sets, self.sample.vectors, self.weights)
            self.budget.spend(2e5 + high[0].size * (self.sample.word_count + 30))
            whole = unit * (self.weights @ np.bitwise_count(sets).T)
            counts = np.stack([whole[..., None] - high, high], -1).reshape(2, len(beam), -1)
            known = self.literal_bits[np.array(beam, int)].sum(1)
            known += 1 - log2_factorial(len(beam[0]) + 1)
            prices = self.objective.weight * (known[:, None] + self.literal_bits)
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
            promise += settings.growth_share * prices[parent, literal]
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
        """The next beam: the most promising extensions, one for each set of columns and signs."""
        top = np.flatnonzero(promise < np.inf)
        if len(top) > 16 * width:
            top = top[promise[top] <= np.partition(promise[top], 16 * width)[16 * width]]
        top = top[np.argsort(promise[top], kind="stable")]
        keys = (self.columns + 1.0) ** 0.5  # unlike sets of these hardly ever have like sums
        sums = keys[np.array(beam, int)].sum(1)[parent[top]] + keys[literal[top]]
        top = top[np.sort(np.unique(sums.round(9), return_index=True)[1])[:width]]
        pairs = zip(parent[top].tolist(), literal[top].tolist(), strict=True)
        grown = sets[parent[top]] & self.literals[literal[top]]
        return [(*beam[i], last) for i, last in pairs], grown

    def extend(
        self, terms: list[Term], width: int, caution: float, bound: float = math.inf
    ) -> list[Term]:
        """Add terms while they pay, and more like the last could bring the cost under `bound`."""
        terms, before = list(terms), self.account(terms)
        while term := self.best_term(terms, [()], width, caution, before[1:].sum()):
            terms.append(term)
            now = self.account(terms)
            bits, wrong, _ = now + (now - before) * now[2] / max(before[2] - now[2], 1e-9)
            at_last = self.objective.cost(bits, min(wrong, self.sample.total / 2))
            if min(self.cost(terms), at_last) > bound:
                break
            before = now
        return terms

    def refit(self, terms: list[Term], width: int) -> list[Term]:
        """Regrow each term from its parts, given the others; drop it if it no longer pays."""
        for term in sorted(terms, key=len, reverse=True):
            others = [other for other in terms if other != term]
            parts = list(
                itertools.combinations(term, max(0, len(term) - 2 - (len(term) <= SHORT_TERM)))
            )
            new = self.best_term(others, parts, max(4, width // 4), 1.0, self.errors(terms))
            if self.budget.spent:
                break
            terms = min(terms, [*others, new] if new else others, others, key=self.cost)
        return terms

    def polished(self, terms: list[Term]) -> list[Term]:
        """Mend a draft with ever wider beams. If errors are left, begin again with the widest."""
        for width in settings.beam_widths[1:]:
            terms = self.mended(terms, width)
        if self.budget.spent or not (self.account(terms) - self.before)[1:].any():
            return terms
        return min(
            terms, self.mended(self.extend([], width, settings.rule_caution), width), key=self.cost
        )

    def plainer(self, terms: list[Term]) -> list[Term]:
        """With "is x" for "is not o" wherever that costs nothing."""
        owners, terms = self.sample.test_columns, list(terms)
        is_set = (self.sample.column_sizes > 1) & ~self.sample.is_threshold
        for at, term in enumerate(terms):
            for old in (literal for literal in term if literal % 2 == 0 and is_set[literal // 2]):
                kept = set(terms[at]) - {old}
                tests = np.flatnonzero(owners == owners[old // 2])
                inside = tests[~(self.sample.vectors[tests] & ~self.literals[old]).any(1)].tolist()
                tried = [*(tuple(sorted({*kept, 2 * test + 1})) for test in inside), terms[at]]
                others = terms[:at] + terms[at + 1 :]
                terms[at] = min(tried, key=lambda new: round(self.cost([*others, new]), 6))
        return terms

    def mended(self, terms: list[Term], width: int) -> list[Term]:
        """Refit and extend, for as long as that pays."""
        best: list[Term] = []
        while True:
            terms = self.refit(terms, width)
            if self.cost(terms) >= self.cost(best) - 1e-6:
                return best
            best, terms = terms, self.extend(terms, width, 1.0)
            if terms == best:
                return best


def _listed(
    objective: Objective, labels: list[int], budget: Budget, drafts: list[list[Term]] | None = None
) -> tuple[list[list[Term]], Classifier] | None:
    """Terms for each class but the last, on the rows that earlier ones have left.

    Without `drafts` to polish it makes them, and gives up once they are past hope.
    """
    sample, found = objective.sample, list[list[Term]]()
    rows, room, before = sample.rows, objective.max_nodes, np.zeros(3)
    for at, label in enumerate(labels[:-1]):
        cover = _Cover(objective, label, rows, room, before, budget)
        if drafts:
            terms = cover.plainer(cover.pruned(cover.polished(drafts[at])))
        else:
            terms = cover.extend([], settings.beam_widths[0], settings.rule_caution, objective.hope)
            if cover.cost(terms) > objective.hope:
                return None
        found.append(sorted(terms, key=lambda term: -sample.counts(cover.rows(term))))
        bits, wrong, missed = cover.account(terms)
        before = np.array([bits, wrong + missed, 0])
        rows, room = cover.uncovered(terms) & ~cover.wanted, room - sum(map(len, terms))
    listed: list[Rule] = [
        ([(literal // 2, bool(literal % 2)) for literal in term], ~label)
        for label, terms in zip(labels, found, strict=False)
        for term in terms
    ]
    return found, Classifier.of(decision_list(listed, ~labels[-1]), "rules")


def rule_drafts(objective: Objective, budget: Budget) -> Iterator[Classifier]:
    """The first drafts of `rules`, which take a small part of its work."""
    for order in _class_orders(objective):
        if draft := _draft(objective, order, budget):
            yield draft[1]


def rules(objective: Objective, budget: Budget) -> Iterator[Classifier]:
    """Decision lists: the drafts that are worth it, polished."""
    for order in _class_orders(objective):
        draft = _draft(objective, order, budget)
        if draft and _is_worth_polishing(objective, draft[1]):
            more = budget.share(2)
            if settings.margin * objective.score_of(draft[1]) < objective.bound:
                more.work = max(more.work, settings.rule_polish_work)
            yield (_listed(objective, order, more, draft[0]) or draft)[1]


def _is_worth_polishing(objective: Objective, draft: Classifier) -> bool:
    """A noisy draft seldom is on yes/no columns, unless it is near the bound.

    With many classes it never is: so wide a search finds a short code by chance, and predicts worse
    than a tree.
    """
    sample, score = objective.sample, objective.score_of(draft)
    if objective.form == "rules" or objective.errors(draft) <= settings.noisy_share * sample.total:
        return True
    if sample.is_binary:
        return score < settings.margin * objective.bound
    return sample.class_count == 2


def _draft(
    objective: Objective, order: list[int], budget: Budget
) -> tuple[list[list[Term]], Classifier] | None:
    work = min(2 * budget.work, settings.rule_draft_work)
    return _listed(objective, order, Budget(work, budget.deadline))


def _class_orders(objective: Objective) -> list[list[int]]:
    """The rarer classes come first. Of two classes, each comes first once."""
    labels = np.argsort(objective.sample.class_totals, kind="stable").tolist()
    return [labels, labels[::-1]] if len(labels) == 2 else [labels]
