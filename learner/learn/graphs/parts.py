"""Parts: what has been learned becomes a feature, and the rest is learned with it.

This is the idea of CITRE (Matheus and Rendell, 1989) in a general form. Two classes are taken to be
a join of two parts: `A or B`, `A and B`, `A xor B`, or `if s then A else B` for some test s. Given
a guess at one part, the other is learned on the rows whose label it decides, and the two are then
refitted in turn. A guess comes from the incumbent: a factor of it, or the whole of it.

A set of rows is an array of words, as in `Sample`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal as OneOf
from typing import NamedTuple

import numpy as np

from learner.budget import Budget
from learner.graph import NO, YES, Graph, select
from learner.learn.graphs.objective import Classifier, Objective
from learner.learn.graphs.starts.parities import multiplied_votes, shared_parity
from learner.sample import Sample
from learner.sample.kernel import entropy_bits, split_bits
from learner.settings import settings
from learner.written import Count, Line, Written, card_of, decision_list, lines_of

Join = OneOf["or", "and", "xor", "else"]
Learn = Callable[[Sample], Classifier]

MAX_FACTORED_TESTS = 48
PROBE_WORDS = 16  # the rows at which the incumbent is probed
COFACTORS = 32
OTHER_LINK_SHARE = 0.02  # so that the tests of a parity, which have no links under xor, weigh


class Guess(NamedTuple):
    join: Join
    holds: np.ndarray  # the rows for which the first part seems to hold, or else the selector
    selector: int = -1
    first_tests: Sequence[int] = ()  # which only the first part asks
    second_tests: Sequence[int] = ()


@dataclass(frozen=True)
class Decomposition:
    objective: Objective
    learn: Learn
    budget: Budget
    _factored: set[Classifier] = field(default_factory=set)

    @property
    def sample(self) -> Sample:
        return self.objective.sample

    def holds(self, classifier: Classifier) -> np.ndarray:
        """The rows that a classifier gives class 1."""
        rows = self.sample.rows
        return self.objective.select(classifier, np.array([rows ^ rows, rows]))

    def fit(self, guess: Guess, bound: float) -> Classifier:
        """The best join that refitting the parts in turn leads to, while it may beat `bound`."""
        rows, ones = self.sample.rows, self.sample.labels[1]
        if guess.join == "else":
            first = self._learn(guess.holds, ones, guess.second_tests)
            second = self._learn(rows ^ guess.holds, ones, guess.first_tests)
            return joined("else", first, second, guess.selector)
        holds, barred = guess.holds, [guess.first_tests, guess.second_tests]
        parts: list[Classifier] = []
        found: list[tuple[float, int, Classifier]] = []
        for turn in range(settings.part_turns):
            decided = {"or": rows ^ holds, "and": holds, "xor": rows}[guess.join]
            wanted = ones ^ holds if guess.join == "xor" else ones
            parts.append(self._learn(decided, wanted, barred[turn] if turn < 2 else ()))
            holds = self.holds(parts[-1])
            if not parts[-1].written.size:
                break
            if turn:
                join = joined(guess.join, parts[-2], parts[-1])
                found.append((self.objective.score_of(join), turn, join))
                if found[-1] is not min(found) or not self.objective.errors(join):
                    break
                if found[-1][0] > bound:
                    break
        return min(found)[2] if found else self.objective.constant

    def _learn(self, rows: np.ndarray, ones: np.ndarray, barred: Sequence[int]) -> Classifier:
        """A part that holds for `ones` among these rows, and asks none of the barred tests."""
        sample = self.sample
        kept = np.flatnonzero(~np.isin(sample.test_columns, sample.test_columns[list(barred)]))
        if not (len(kept) and (rows & ones).any() and (rows & ~ones).any()):
            return Classifier.of(Graph((), YES if (rows & ones).any() else NO))
        own = sample.take(kept).relabelled([rows & ~ones, rows & ones])
        return self.learn(own).renumbered(kept.tolist())

    def factors(self, incumbent: Classifier) -> Iterator[Guess]:
        """A guess from a disjoint decomposition (Ashenhurst, 1957) that the incumbent is near."""
        tests = incumbent.written.asked()
        if not 4 <= len(tests) <= MAX_FACTORED_TESTS or incumbent in self._factored:
            return
        if incumbent.is_plain and incumbent.bits is not None:
            return  # a chain has a shorter name than any parts of it
        is_formula = not incumbent.is_plain and not incumbent.written.parts
        if is_formula and not (self.sample.is_binary and self.objective.errors(incumbent)):
            return  # its only errors may be those of thresholds that have yet to move
        self._factored.add(incumbent)
        graph = incumbent._replace(written=incumbent.written.renumbered(tests.index)).graph
        vectors = self.sample.vectors[tests]
        words = np.linspace(0, self.sample.word_count - 1, PROBE_WORDS).astype(int)
        ands, xors, ors = _interactions(graph, vectors[:, words], self.sample.rows[words])
        links: dict[Join, np.ndarray] = {"or": ands + xors, "and": ors + xors, "xor": ands + ors}
        everything = ands + xors + ors
        selector = int(everything.sum(0).argmax())
        everything[selector] = everything[:, selector] = 0
        splits = {join: _weakest_cut(own, ands + xors + ors) for join, own in links.items()}
        splits["else"] = _weakest_cut(everything, everything)
        join = min(splits, key=lambda join: splits[join][0])
        leak, is_first = splits[join]
        if leak > settings.part_leak:
            return
        first, second = (np.array(tests)[side].tolist() for side in (is_first, ~is_first))
        if join == "else":
            yield Guess(join, vectors[selector], tests[selector])
        else:
            holds = self._usual_cofactor(graph, vectors, is_first)
            yield Guess(join, holds, -1, first, second)

    def _usual_cofactor(self, graph: Graph, vectors: np.ndarray, is_free: np.ndarray) -> np.ndarray:
        """The most typical of the functions that are left once the other tests are fixed."""
        sample = self.sample
        chosen = np.linspace(0, sample.row_count - 1, COFACTORS).astype(int)
        fixed = sample.bits_of(vectors)[:, chosen, None] * sample.rows
        holds = [vectors[at] if free else fixed[at] for at, free in enumerate(is_free)]
        cofactors = select(graph, holds, [sample.rows ^ sample.rows, sample.rows])
        cofactors = np.broadcast_to(cofactors, (COFACTORS, sample.word_count))
        sizes = sample.counts(cofactors)
        covariances = sample.cross(cofactors, cofactors) - np.outer(sizes, sizes) / sample.total
        return np.array(cofactors[abs(covariances).sum(0).argmax()])

    def remainders(self, incumbent: Classifier) -> Iterator[Guess]:
        """A guess that the incumbent is one part, where its errors show what is left to learn.

        Under `or` and `and` a part may tell the risk and change no label, so that a count of errors
        misses it. It shows once the classes are balanced.
        """
        sample, holds = self.sample, self.holds(incumbent)
        wrong = holds ^ sample.labels[1]
        if not sample.is_binary or sample.counts(wrong) < settings.noisy_share * sample.total:
            return
        rarer = int(sample.class_totals.argmin())
        odds = round(sample.class_totals[1 - rarer] / sample.class_totals[rarer])
        guess = self._where_errors_lie(holds)
        if guess is None and odds > 1:
            weights = sample.word_weights * np.where(sample.word_classes == rarer, odds, 1)
            balanced = replace(sample, word_weights=weights, unit=sample.unit / math.sqrt(odds))
            guess = self._where_errors_lie(self.holds(self.learn(balanced)))
        if guess:
            yield guess
        elif (
            incumbent.written.size
            and self._may_be_xor(incumbent)
            and self._best_split(wrong, sample.vectors)[1]
        ):
            yield Guess("xor", holds)

    def _where_errors_lie(self, holds: np.ndarray) -> Guess | None:
        """The join, if nearly all errors of a part lie on one side of it or of some test."""
        sample, wrong = self.sample, holds ^ self.sample.labels[1]
        sides = np.vstack([holds, sample.vectors])
        at, is_evidence = self._best_split(wrong, sides)
        inside = float(sample.counts(wrong & sides[at]) / max(sample.counts(wrong), 1e-9))
        outside = 1 - float(sample.counts(sides[at])) / sample.total
        rates = sorted([inside * outside, (1 - inside) * (1 - outside)])
        if not is_evidence or rates[0] > settings.part_leak * rates[1]:
            return None
        if at:
            return Guess("else", sides[at], at - 1)
        return Guess("and" if inside > 1 - outside else "or", holds)

    def _best_split(self, wrong: np.ndarray, sets: np.ndarray) -> tuple[int, bool]:
        """Which set of rows tells most about the errors, and whether that is more than chance."""
        classes = np.array([wrong, wrong ^ self.sample.rows])
        totals = self.sample.counts(classes)
        gains = entropy_bits(totals) - split_bits(totals, self.sample.cross(classes, sets))
        return int(gains.argmax()), bool(
            gains.max() > 2 * math.log2(len(sets)) + settings.evidence_bits
        )

    def _may_be_xor(self, incumbent: Classifier) -> bool:
        """An exclusive-or has about even classes, and one of its parts explains little."""
        is_even = self.sample.class_totals.min() > settings.xor_class_share * self.sample.total
        return is_even and 2 * self.objective.score_of(incumbent) > self.objective.constant_score

    def parities(self, incumbent: Classifier) -> Iterator[Guess]:
        """Guesses that one part of an exclusive-or is close to a parity, or to a vote."""
        if self.sample.is_binary and self._may_be_xor(incumbent):
            if tests := shared_parity(self.sample, self.budget):
                yield Guess("xor", np.bitwise_xor.reduce(self.sample.vectors[list(tests)]))
            for holds in multiplied_votes(self.sample):
                yield Guess("xor", holds)


def _interactions(graph: Graph, vectors: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """For each pair of tests, at how many rows a graph is their and, their xor and their or.

    Either test may be negated: the three cases have one ones, a diagonal of two, and three.
    """
    size = len(vectors)
    flips = np.vstack([np.eye(size, dtype=np.uint64), np.zeros(size, np.uint64)])
    holds = [
        vectors[at] ^ (flips[:, at, None] ^ flips[:, at])[..., None] * rows for at in range(size)
    ]
    values = select(graph, holds, [rows ^ rows, rows])
    values = np.broadcast_to(values, (size + 1, size + 1, len(rows)))
    a, b, c, d = values[-1, -1], values[:-1, -1:], values[-1:, :-1], values[:-1, :-1]
    is_odd, has_three = a ^ b ^ c ^ d, (a & b) | (c & d)
    cases = is_odd & ~has_three, (a ^ b) & (a ^ c) & (b ^ d), is_odd & has_three
    return [np.bitwise_count(case).sum(-1, dtype=float) * (1 - np.eye(size)) for case in cases]


def _weakest_cut(links: np.ndarray, interactions: np.ndarray) -> tuple[float, np.ndarray]:
    """Two groups of tests, and how far the links across them are from none.

    Links are the interactions that a join forbids between its parts. Those across are given as a
    share of the lighter group's links, or of all interactions across if that is less. The cut is
    the best along the leading eigenvectors (Shi and Malik, 2000), and leaves no test alone.
    """
    degrees = links.sum(0) + OTHER_LINK_SHARE * interactions.sum(0) + 1e-9
    scaled = (links + np.diag(degrees - links.sum(0))) / np.sqrt(np.outer(degrees, degrees))
    vectors = np.linalg.eigh(scaled)[1] / np.sqrt(degrees)[:, None]
    best = 1.0, np.ones(len(links), bool)
    for vector in vectors.T[-3:]:
        order = np.argsort(vector.round(9), kind="stable")
        for size in range(2, len(order) - 1):
            inside = np.isin(np.arange(len(order)), order[:size])
            lighter = min(degrees[inside].sum(), degrees[~inside].sum())
            across = np.ix_(inside, ~inside)
            leak = (links[across].sum() + 1) / max(lighter, interactions[across].sum())
            best = min(best, (leak, inside), key=lambda cut: cut[0])
    return best


def joined(join: Join, first: Classifier, second: Classifier, selector: int = -1) -> Classifier:
    """The classifier that asks two others as its parts."""
    pair = [_as_part(first), _as_part(second)]
    both, _ = Written.joined(pair)
    a, b = (both.nodes[root][0] for root in both.roots)
    top: Classifier
    if join == "xor":
        card = card_of([Line(((part, True),), (1,)) for part in (a, b)])
        top = Classifier(card, "card", labels=(0, 1), period=2)
    elif join == "else":
        top = Classifier.of(Graph(((a, NO, YES), (b, NO, YES), (selector, 1, 0)), 2))
    else:
        terms = [[(a, True)], [(b, True)]] if join == "or" else [[(a, True), (b, True)]]
        top = Classifier.of(decision_list([(term, YES) for term in terms], NO), "rules")
    return top._replace(written=top.written.with_definitions(both.definitions))


def _as_part(classifier: Classifier) -> Written:
    """One node that asks a classifier of two classes as its last part."""
    written = classifier.written
    part: Graph | Count = written.graph
    if classifier.form == "card":
        lines = lines_of(written)
        totals = np.arange(classifier.period or 1 + sum(points for _, (points,) in lines))
        part = Count(
            lines, tuple(totals[classifier.classes(totals) == 1].tolist()), classifier.period
        )
    asking = Written(((~len(written.parts), NO, YES),), (0,))
    return asking.with_definitions([*written.definitions, part])
