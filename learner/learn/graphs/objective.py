"""Classifiers over a packed sample, and what they cost. Every start and move minimises this."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from learner.graph import Graph, Node, select
from learner.objective import length
from learner.objective.targets import exception_bits
from learner.sample import Sample
from learner.settings import settings
from learner.written import Form, Written

MAX_UNROLLED = 100_000


class Classifier(NamedTuple):
    """A graph, rules or a tally, which gives each row a class. A graph need not be ordered.

    A tally has the form "card": its tests stand in series, and its total is read by `cuts` or by
    `period`. Its bands or remainders are leaves, and `labels` has the class of each. The exits of
    a graph or of rules are leaves too if it has `labels`, and else they are classes.
    """

    written: Written
    form: Form = "graph"
    bits: float | None = None  # its length, if a formula names it more briefly than it is written
    labels: tuple[int, ...] = ()
    cuts: tuple[int, ...] | None = None  # the highest total of each band but the last
    period: int | None = None

    @classmethod
    def of(cls, graph: Graph, form: Form = "graph", bits: float | None = None) -> "Classifier":
        return cls(Written.of(graph), form, bits)

    @property
    def is_plain(self) -> bool:
        """Whether it is a graph without parts, which the search can edit once it is ordered."""
        return self.form == "graph" and not self.written.parts

    @property
    def is_one_rule(self) -> bool:
        """Whether it is a tally that asks for any or all of its tests, and so prints as a rule."""
        if self.cuts is None or len(self.cuts) != 1:
            return False
        scores = self.written.scores()
        return self.cuts[0] < scores[1] or self.cuts[0] >= scores[-2]

    @property
    def graph(self) -> Graph:
        """An equal graph whose exits are classes, without points and parts."""
        if not self.labels and not self.written.parts:
            return self.written.graph
        return self.written.unrolled(lambda score: int(self.classes(score)), MAX_UNROLLED)

    @property
    def leaf_graph(self) -> Graph:
        """An equal graph whose exits are leaves, without points and parts."""
        if self.form != "card" and not self.written.parts:
            return self.written.graph
        return self.written.unrolled(lambda score: int(self.leaves(score)), MAX_UNROLLED)

    def leaves(self, scores: np.ndarray | int) -> np.ndarray:
        """The leaf of each score, which is a tally's total or else the number of an exit."""
        if self.period:
            return np.mod(scores, self.period)
        return np.asarray(scores) if self.cuts is None else np.searchsorted(self.cuts, scores)

    def classes(self, scores: np.ndarray | int) -> np.ndarray:
        leaves = self.leaves(scores)
        return np.array(self.labels)[leaves] if self.labels else leaves

    def with_graph(self, graph: Graph) -> "Classifier":
        """The same parts and labels under another top."""
        written = replace(self.written, nodes=graph.nodes, roots=(graph.root,))
        return self._replace(written=written.output(0))

    def with_leaves(self, is_shared: bool = False) -> "Classifier":
        """With a leaf of its own on each exit, or with each exit's leaf or class kept as a leaf."""
        if self.form == "card":
            return self
        numbers: dict[int, int] = {}
        labels: list[int] = []

        def leaf(ref: int) -> int:
            if ref < 0 and not (is_shared and ref in numbers):
                numbers[ref] = ~len(labels)
                labels.append(self.labels[~ref] if self.labels else ~ref)
            return numbers.get(ref, ref)

        graph = self.written.graph
        nodes = tuple((test, leaf(low), leaf(high)) for test, low, high in graph.nodes)
        return self.with_graph(Graph(nodes, leaf(graph.root)))._replace(labels=tuple(labels))

    def renumbered(self, tests: Sequence[int]) -> "Classifier":
        return self._replace(written=self.written.renumbered(tests.__getitem__))

    def written_bits(self, names: length.Names, class_count: int) -> float:
        leaf_count, is_periodic = len(self.labels) or None, self.period is not None
        return length.written_bits(
            self.written, self.form, names, class_count, leaf_count, is_periodic
        )


def usual_weight(row_count: float) -> float:
    """The default weight of a model's bits, which follows the logarithm of the rows."""
    rows, weights = zip(*settings.weight_by_rows, strict=True)
    return float(np.interp(np.log(row_count), np.log(rows), weights))


@dataclass(frozen=True)
class Objective:
    """The cost of a classifier is `weight` times its bits, plus the bits of its exceptions.

    A search minimises the cost. Its results are ranked by their score, which has a stricter weight.
    """

    sample: Sample
    weight: float
    max_nodes: float = math.inf  # of written tests
    form: Form | None = None  # the only form allowed
    paper: bool = False  # graphs take the code of the smog paper
    bound: float = math.inf  # the score to beat: a start that cannot reach it may stop

    def bits(self, classifier: Classifier) -> float:
        written = classifier.written
        if classifier.bits is not None:
            return classifier.bits
        if self.paper:
            return self.graph_bits(dict(enumerate(written.nodes)), written.graph.root)
        return classifier.written_bits(self.names, self.sample.class_count)

    def graph_bits(self, nodes: Mapping[int, Node], root: int) -> float:
        sample = self.sample
        if self.paper:
            return length.paper_graph_bits(nodes, root, sample.test_count, sample.class_count)
        return length.graph_bits(nodes.values(), self.names.bits, sample.class_count)

    @cached_property
    def names(self) -> length.Names:
        sample = self.sample
        return length.Names(
            sample.test_bits.tolist(), sample.test_columns.tolist(), sample.column_count
        )

    def errors(self, classifier: Classifier) -> float:
        """The weight of the rows that a classifier gets wrong."""
        return float(self.sample.counts(self.select(classifier, self.sample.others)))

    def select(self, classifier: Classifier, sets: np.ndarray) -> np.ndarray:
        """For each row, its bit in the set for the class that it gets."""
        sample, written = self.sample, classifier.written
        holds: Sequence[np.ndarray] | np.ndarray = sample.vectors
        if written.parts:
            holds = written.with_parts(list(sample.vectors), sample.rows)
        if classifier.form != "card":
            return select(written.graph, holds, sets)
        points = np.array([*map(written.edge_points, range(len(written.nodes)))], int).reshape(
            -1, 2
        )
        asked = np.array([holds[test] for test, _, _ in written.nodes], np.uint64)
        totals = sample.sums(asked, points @ [-1, 1]) + points[:, 0].sum()
        given = sample.packed(classifier.classes(totals) == np.arange(len(sets))[:, None])
        return np.bitwise_or.reduce(given & sets)

    def error_bits(self, errors: float) -> float:
        sample = self.sample
        return exception_bits(sample.total, max(errors, 0), sample.class_count, self.paper)

    def error_price(self, errors: float) -> float:
        """The bits that one error fewer would save, and something even at the level of chance."""
        step = 1 + errors / 50
        fewer = max(0, errors - step)
        return max((self.error_bits(fewer + step) - self.error_bits(fewer)) / step, 0.25)

    def cost(self, bits: float, errors: float) -> float:
        return self.weight * bits + self.error_bits(errors)

    @property
    def strict_weight(self) -> float:
        return max(self.weight, min(1.0, settings.strictness * self.weight))

    def score(self, bits: float, errors: float, size: int) -> float:
        return self.strict_weight * (bits + settings.node_bits * size) + self.error_bits(errors)

    def score_of(self, classifier: Classifier) -> float:
        return self.score(self.bits(classifier), self.errors(classifier), classifier.written.size)

    @property
    def growth_price(self) -> float:
        """The share of its name that a test must gain while a start grows."""
        return settings.growth_share * self.weight

    @property
    def constant(self) -> Classifier:
        return Classifier.of(Graph((), ~int(self.sample.class_totals.argmax())))

    @cached_property
    def constant_score(self) -> float:
        return self.score_of(self.constant)

    @property
    def hope(self) -> float:
        """The worst score from which more work may still reach the bound."""
        bound = min(self.bound, self.constant_score)
        return bound + settings.hope_share * min(bound, self.constant_score - bound)

    @property
    def is_blind(self) -> bool:
        """Whether little has been explained so far, as when no single test tells anything."""
        return settings.margin * self.bound > self.constant_score

    @property
    def blind_share(self) -> float:
        """The budgets for a search that no single test guides: more, while nothing is found."""
        return settings.blind_budgets if self.bound >= self.constant_score else 1

    def is_evidence(self, bits: float, errors: float) -> bool:
        """Whether a model compresses the labels by a margin, which chance seldom manages.

        By Kraft's inequality, random labels save k bits with a probability of at most 2 ** -k.
        """
        constant = self.bits(self.constant) + self.error_bits(self.errors(self.constant))
        return bits + self.error_bits(errors) + settings.evidence_bits < constant

    def allows(self, classifier: Classifier) -> bool:
        """Whether it has an allowed form and size. A constant is allowed whatever is asked."""
        if not classifier.written.size:
            return True
        has_form = self.form in (None, classifier.form)
        if self.form == "graph":
            has_form = classifier.is_plain
        elif self.form == "card":
            has_form = has_form and not classifier.is_one_rule
        return has_form and classifier.written.size <= self.max_nodes

    def on(self, tests: Sequence[int]) -> "Objective":
        """For a start that sees only these tests. Its results are checked once renumbered."""
        return replace(self, sample=self.sample.take(list(tests)))
