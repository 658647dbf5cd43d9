"""What a label model costs and whether it is allowed. Starts, search and finishing all ask this.

Glossary
    bits    the length of a model's code
    errors  the weight of the rows that it gets wrong
    cost    what a start or a search minimises: `weight` times the bits, plus the errors' bits
    score   what finished models are ranked by: the same, at a stricter weight
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from learner.graph import Graph, Node, select
from learner.objective import length, tuning
from learner.objective.seed import Seed
from learner.sample import Sample
from learner.sample.packed import exit_rows
from learner.written import Form, Written, rules_of


def usual_weight(sample: Sample) -> float:
    """The default weight of a model's bits."""
    rows, weights = zip(*tuning.WEIGHTS.items(), strict=True)
    return float(np.interp(np.log(sample.total), np.log(rows), weights))


@dataclass(frozen=True)
class Objective:
    sample: Sample
    weight: float
    max_nodes: float = math.inf  # of written tests
    form: Form | None = None  # the only form allowed
    paper: bool = False  # graphs take the code of the smog paper
    bar: float = math.inf  # the score to beat: a start that cannot reach it may stop

    # The code

    def bits(self, seed: Seed) -> float:
        written, sample = seed.written, self.sample
        if seed.bits is not None:
            return seed.bits
        if seed.form == "rules":
            return length.rules_bits(rules_of(written.graph)[0], self.names, sample.class_count)
        if seed.form == "card":
            tests = np.array([test for test, _, _ in written.nodes], int)
            points = np.array([sum(high) - sum(low) for low, high in written.points], int)
            reading = len(seed.labels), seed.period is not None, int(abs(points).sum()) + 1
            bits = length.reading_bits(*reading, sample.class_count)
            return bits + length.points_bits(sample, tests, points)
        return self.graph_bits(dict(enumerate(written.nodes)), written.graph.root)

    def graph_bits(self, nodes: Mapping[int, Node], root: int) -> float:
        sample = self.sample
        if self.paper:
            return length.paper_graph_bits(nodes, root, sample.test_count, sample.class_count)
        return length.graph_bits(nodes.values(), self.names, sample.class_count)

    @cached_property
    def names(self) -> list[float]:
        """The bits that name each test."""
        return self.sample.test_bits.tolist()

    # The loss

    def errors(self, seed: Seed) -> float:
        sample, written = self.sample, seed.written
        if seed.form == "card":
            wrong = seed.classes(self._totals(seed)) != sample.row_classes
            return float(sample.row_weights @ wrong)
        return float(sample.counts(select(written.graph, self._holds(written), sample.others)))

    def answers(self, seed: Seed) -> np.ndarray:
        """For each row, whether a model gives it class 1."""
        sample, written = self.sample, seed.written
        if seed.form == "card":
            return seed.classes(self._totals(seed)) == 1
        ends = sample.rows * (np.arange(sample.class_count) == 1)[:, None]
        return sample.bits_of(select(written.graph, self._holds(written), ends)[None])[0] > 0

    def _totals(self, card: Seed) -> np.ndarray:
        points = np.array(
            [*map(card.written.edge_points, range(len(card.written.nodes)))], int
        ).reshape(-1, 2)
        tests = [test for test, _, _ in card.written.nodes]
        return self.sample.sums(tests, points @ [-1, 1]) + points[:, 0].sum()

    def leaf_counts(self, seed: Seed) -> np.ndarray:
        """(classes, leaves): by edge into a terminal, by class of rule, or by band or remainder."""
        sample, written = self.sample, seed.written
        if seed.form == "card":
            cells = sample.row_classes * len(seed.labels) + seed.leaves(self._totals(seed))
            counts = np.bincount(cells, sample.row_weights, sample.class_count * len(seed.labels))
            return counts.reshape(sample.class_count, -1)
        exits = exit_rows(written.graph, self._holds(written), sample.rows)
        counts = sample.class_counts(np.array([*exits.values()] or [sample.rows]))
        if seed.form == "rules" and exits:
            ends = np.array([~written.graph.nodes[ref][1 + side] for ref, side in exits])
            return counts @ (ends[:, None] == np.unique(ends))
        return counts

    def _holds(self, written: Written) -> list[np.ndarray] | np.ndarray:
        vectors = self.sample.vectors
        return written.with_parts(list(vectors), self.sample.rows) if written.parts else vectors

    def error_bits(self, errors: float) -> float:
        sample = self.sample
        return length.exception_bits(sample.total, max(errors, 0), sample.class_count, self.paper)

    def error_price(self, errors: float) -> float:
        """The bits that one error fewer would save, and something even at the level of chance."""
        step = 1 + errors / 50
        fewer = max(0, errors - step)
        return max((self.error_bits(fewer + step) - self.error_bits(fewer)) / step, 0.25)

    # Both together

    def cost(self, bits: float, errors: float) -> float:
        return self.weight * bits + self.error_bits(errors)

    @property
    def strict_weight(self) -> float:
        return max(self.weight, min(1.0, tuning.STRICTNESS * self.weight))

    def score(self, bits: float, errors: float, size: int) -> float:
        return self.strict_weight * (bits + tuning.NODE_BITS * size) + self.error_bits(errors)

    def seed_score(self, seed: Seed) -> float:
        return self.score(self.bits(seed), self.errors(seed), seed.written.size)

    def leaf_score(self, seed: Seed) -> float:
        """A score under which leaves have their own risks, or else the plain score if lower."""
        bits, counts = self.bits(seed), self.leaf_counts(seed).astype(float)
        by_leaf = float(length.label_bits(counts, np.full(counts.shape, 0.5)).sum())
        return self.strict_weight * bits + min(by_leaf, self.error_bits(self.errors(seed)))

    @property
    def growth_price(self) -> float:
        """The share of its name that a test must gain while a start grows."""
        return tuning.GROWTH * self.weight

    @property
    def constant(self) -> Seed:
        return Seed.of(Graph((), ~int(self.sample.class_totals.argmax())))

    @cached_property
    def constant_score(self) -> float:
        return self.seed_score(self.constant)

    @property
    def hope(self) -> float:
        """The worst score from which more work may still reach the bar."""
        bar = min(self.bar, self.constant_score)
        return bar + tuning.HOPE * min(bar, self.constant_score - bar)

    @property
    def is_blind(self) -> bool:
        """Whether little has been explained so far, as when no single test tells anything."""
        return tuning.MARGIN * self.bar > self.constant_score

    @property
    def blind_share(self) -> float:
        """The budgets for a search that no single test guides: more, while nothing is found."""
        return tuning.BLIND_SHARE if self.bar >= self.constant_score else 1

    def is_evidence(self, bits: float, errors: float) -> bool:
        """Whether a model compresses the labels by a margin, which chance seldom manages.

        By Kraft's inequality, random labels save k bits with a probability of at most 2 ** -k.
        """
        constant = self.bits(self.constant) + self.error_bits(self.errors(self.constant))
        return bits + self.error_bits(errors) + tuning.PROOF_BITS < constant

    # The constraints

    def allows(self, seed: Seed) -> bool:
        """A constant is allowed whatever is asked."""
        if not seed.written.size:
            return True
        has_form = self.form in (None, seed.form) and (self.form != "graph" or seed.is_plain)
        return has_form and seed.written.size <= self.max_nodes

    def on(self, tests: Sequence[int]) -> "Objective":
        """For a start that sees only these tests. Its seeds are checked once renumbered."""
        return replace(self, sample=self.sample.take(list(tests)))
