"""From classifiers on the packed sample to a candidate, with leaves that fit the raw rows.

The search counts errors, so it cannot see that two groups with one label differ in risk. Here a
tree grows at each exit, thresholds move, and nodes are pruned, for the code of the leaves' own
frequencies or means. No move is made that `min_rows` or `monotone` forbids.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from learner.learn.assembly import assemble
from learner.learn.config import Candidate, Config
from learner.learn.graphs.leaves import (
    Leaves,
    as_rules,
    class_worths,
    fit_leaves,
    with_shared_leaves,
)
from learner.learn.graphs.lookups import with_lookup
from learner.learn.graphs.objective import Classifier, Objective
from learner.learn.graphs.thresholds import (
    Rows,
    move_thresholds,
    pruned,
    standardised,
    without_small_rules,
)
from learner.learn.graphs.tree import Criterion, Entropy, Tree, Variance
from learner.model import Fitted
from learner.objective.description import names_of
from learner.objective.length import NODE_SHAPE_BITS, Names
from learner.sample.packing import Layout
from learner.settings import settings
from learner.table import Test, Training
from learner.table.conditions import without_implied
from learner.written import lines_of
from robdd import NodeLimitError

WORK = 1e10  # for growing the leaves of one classifier


class Refined(NamedTuple):
    """A model of the search's rows, whose test numbers index `rows.tests` and `names`."""

    rows: Rows
    names: Names
    leaves: Leaves
    model_bits: float

    @property
    def classifier(self) -> Classifier:
        return self.leaves.classifier

    def bits(self, weight: float = 1.0) -> float:
        return weight * self.model_bits + self.leaves.target_bits


@dataclass(frozen=True, eq=False)
class Refiner:
    training: Training  # the search's rows
    test_of: Callable[[int], Test]
    layout: Layout  # which places the training rows in the objective's sample
    objective: Objective
    config: Config
    is_imitating: bool = False  # whether the objective's rows are a card's, and not the real ones

    @property
    def keeps_tests(self) -> bool:
        """Whether the real rows may neither move a threshold nor prune a node that does not pay."""
        return self.objective.paper or self.is_imitating

    def score(self, refined: Refined) -> float:
        size = refined.classifier.written.size
        return refined.bits(self.objective.strict_weight) + settings.node_bits * size

    def refine(self, classifier: Classifier) -> Refined | None:
        """The best model that a classifier leads to, or None if the constraints allow none."""
        if classifier.is_plain and self.objective.form in (None, "graph"):
            classifier = self.grown(classifier)
        best = self.settled(classifier)
        if best and self.training.amounts is None and self.objective.form in (None, "graph"):
            best = min([best, *self._with_lookups(best)], key=self.score)
        return best

    def trees(self) -> Iterator[Refined]:
        """Trees that are grown for their leaves' frequencies or means from the root on.

        Under `monotone` a second tree asks the other columns first, so that a step along a
        monotone column leads to few other leaves.
        """
        if self.objective.form != "card":
            for is_deferred in [False, True] if self.config.monotone else [False]:
                tree = self.grown(self.objective.constant, is_deferred)
                if refined := self.settled(tree, as_list=self.objective.form == "rules"):
                    yield refined

    def grown(self, classifier: Classifier, is_deferred: bool = False) -> Classifier:
        """A graph with a tree at each exit."""
        objective, budget = self.objective, self.config.budget(WORK)
        tree = Tree(objective.sample, classifier.graph, ordered=True)
        if is_deferred:
            barred = np.where(self._signs != 0, np.nan, 0)
            tree.grow(replace(self._criterion, signs=barred), budget, objective.max_nodes)  # type: ignore[call-arg]
        grown = Classifier.of(tree.grow(self._criterion, budget, objective.max_nodes).graph)
        if classifier.bits is None:
            return grown
        added = objective.bits(grown) - objective.bits(classifier._replace(bits=None))
        return grown._replace(bits=classifier.bits + added)

    @cached_property
    def _signs(self) -> np.ndarray:
        sample = self.objective.sample
        signs = np.zeros(sample.test_count)
        for test in np.flatnonzero(np.isin(sample.test_columns, list(self.config.monotone))):
            signs[test] = self.config.sign(self.test_of(int(test)))
        return signs

    @cached_property
    def _criterion(self) -> Criterion:
        sample, training, config = self.objective.sample, self.training, self.config
        signs = self._signs if config.monotone else None
        price = 1.0 if config.graph_weight is None else max(config.graph_weight, 1e-9)
        price = self.objective.weight if self.is_imitating else price
        least = self._least_rows(training) * min(1, sample.total / training.row_count)
        if training.amounts is None:
            worths = class_worths(sample.class_count, config.event)
            return Entropy(sample, price, 0.0, True, least, signs, worths)
        rows = self.layout.slots[sample.row_places]
        amounts, exposure = (values[rows] for values in standardised(training))
        moments = np.array([np.ones(len(rows)), exposure, amounts, amounts**2 / exposure])
        return Variance(sample, moments * sample.row_weights, price, least, signs)

    def settled(self, classifier: Classifier, as_list: bool = False) -> Refined | None:
        """A classifier on the sample's tests, after the moves on the raw rows."""
        asked, names = classifier.written.asked(), self.objective.names
        tests = [self.test_of(test) for test in asked]
        own = Names([names.bits[t] for t in asked], [names.columns[t] for t in asked], names[2])
        classifier = classifier._replace(written=classifier.written.renumbered(asked.index))
        return self._settled(self.training, tests, own, classifier, as_list)

    def _with_lookups(self, refined: Refined) -> Iterator[Refined]:
        rows, known = Rows(self.training, refined.rows.tests), refined.names
        budget = self.config.budget(WORK)
        for classifier in with_lookup(rows, refined.classifier, self.objective, budget):
            if budget.late:
                break
            new = names_of(rows.tests[len(known.bits) :], self.training)
            names = Names([*known.bits, *new.bits], [*known.columns, *new.columns], known[2])
            if found := self._settled(self.training, rows.tests, names, classifier.with_leaves()):
                yield found

    def _settled(
        self,
        training: Training,
        tests: Sequence[Test],
        names: Names,
        classifier: Classifier,
        as_list: bool = False,
    ) -> Refined | None:
        """Move the thresholds and prune. The thresholds stay if moving them breaks `min_rows`."""
        saving = 0.0  # of the formula that names it
        if classifier.bits is not None:
            saving = max(0, classifier.written_bits(names, training.class_count) - classifier.bits)
        if classifier.form == "graph" and not classifier.labels:
            shared = classifier.with_leaves()
            classifier = self._without_implied(shared, tests)
            if saving:  # copies of nodes spell out the same formula, so they cost nothing
                copied_bits = classifier.written_bits(names, training.class_count)
                saving += max(0, copied_bits - shared.written_bits(names, training.class_count))
        elif not classifier.labels:
            classifier = classifier.with_leaves(is_shared=True)
        for may_move in [False] if self.keeps_tests or self.config.is_late else [True, False]:
            with suppress(NodeLimitError):
                rows = Rows(training, tests)
                before = list(rows.holds)
                found = self._improved(rows, classifier, may_move)
                moved = [at for at, holds in enumerate(before) if holds != rows.holds[at]]
                if as_list:
                    found = as_rules(found, rows.tests, self.objective.max_nodes)
                if refined := self._fitted(rows, _renamed(names, rows, moved), found, saving):
                    return refined
        return None

    def _without_implied(self, classifier: Classifier, tests: Sequence[Test]) -> Classifier:
        """Copies of shared nodes would undo the paper's reduction."""
        written, objective = classifier.written, self.objective
        room = int(min(objective.max_nodes, 1e9)) - written.size + len(written.nodes)
        graph = without_implied(written.graph, tests, 0 if objective.paper else room)
        return classifier.with_graph(graph).with_leaves()

    def _improved(self, rows: Rows, classifier: Classifier, may_move: bool) -> Classifier:
        """A search that lacks the exact cut adds nodes, which decide nothing once it has moved."""
        is_amount, errors = rows.training.amounts is not None, math.inf
        while True:
            while may_move and move_thresholds(rows, classifier) and not is_amount:
                before, errors = errors, rows.errors(classifier)
                if errors >= before or self.config.is_late:
                    break
            smaller = self._pruned(rows, classifier)
            if smaller.written.size == classifier.written.size:
                return smaller
            classifier, may_move = smaller, may_move and not self.config.is_late

    def _pruned(self, rows: Rows, classifier: Classifier) -> Classifier:
        training, objective = rows.training, self.objective
        least = self._least_exit_rows(rows, classifier)
        if classifier.form == "rules" and max(least) > 1:
            return without_small_rules(rows, classifier, least)
        if classifier.form != "graph":
            return classifier
        errors = objective.weight * NODE_SHAPE_BITS / math.log2(objective.sample.total + 2)
        errors *= training.total / objective.sample.total
        # A formula keeps its shape, since it speaks for rows that are not in the table.
        if training.amounts is not None or self.keeps_tests or classifier.bits is not None:
            errors = -math.inf
        return pruned(rows, classifier, least, errors, NODE_SHAPE_BITS)

    def _least_exit_rows(self, rows: Rows, classifier: Classifier) -> list[int]:
        """For each class, the fewest rows that an exit or a rule of that class may have.

        Small exits of one class may share a leaf in place of being pruned, if the caller has set
        no `min_rows` or if the classifier gets no row wrong.
        """
        training, least = rows.training, self._least_rows(rows.training)
        is_default = self.config.min_rows is None
        if training.amounts is not None or classifier.form == "card":
            return [least] * training.class_count
        is_exact = not rows.errors(classifier)
        if not (is_default or is_exact):
            return [least] * training.class_count
        given = np.bincount(
            classifier.classes(rows.scores(classifier.written)), None, training.class_count
        )
        return [0 if count >= least or (is_default and is_exact) else least for count in given]

    def _least_rows(self, training: Training) -> int:
        """The fewest rows behind a leaf. In a subsample, each stands for several."""
        if self.objective.paper and self.config.min_rows is None:
            return 0
        rows = training.row_count
        table_rows = rows if training.strides is None else training.strides[training.labels].sum()
        return math.ceil(self.config.least_rows(table_rows) * rows / table_rows)

    def _fitted(
        self, rows: Rows, names: Names, classifier: Classifier, saving: float
    ) -> Refined | None:
        """The classifier with the values of its leaves, or None if `min_rows` forbids it."""
        training, least = rows.training, self._least_rows(rows.training)
        classes = training.class_count if training.amounts is None else 1
        bits = classifier.written_bits(names, classes)
        if classifier.form == "graph" and training.amounts is None:
            classifier = with_shared_leaves(rows, classifier, least)
        leaves = fit_leaves(rows, classifier, max(bits - saving, 0), self.config)
        classifier, counts = leaves.classifier, leaves.row_counts.tolist()
        if classifier.form == "card":
            holds = classifier.written.with_parts(rows.holds, rows.everyone)
            for ((test, outcome),), _ in lines_of(classifier.written):
                passing = holds[test].count()
                counts.append(passing if outcome else training.row_count - passing)
        is_exempt = leaves.is_exact and self.config.min_rows is None
        if classifier.written.size and min(counts) < least and not is_exempt:
            return None
        bits = min(bits, classifier.written_bits(names, classes))
        return Refined(rows, names, leaves, max(bits - saving, 0))

    def candidate(self, refined: Refined, method: str, is_doubtful: bool = False) -> Candidate:
        weight = 1.0 if self.config.graph_weight is None else self.config.graph_weight
        return Candidate(refined.bits(weight), partial(self._finish, refined, method, is_doubtful))

    def _finish(
        self, refined: Refined, method: str, is_doubtful: bool, training: Training
    ) -> Fitted:
        """The model on all rows, which may be more than the search has seen."""
        training = replace(training, columns=self.training.columns)
        if training.row_count > self.training.row_count:
            tests, names = refined.rows.tests, refined.names
            for classifier in refined.classifier, self.objective.constant:
                if found := self._settled(training, tests, names, classifier):
                    refined = found
                    break
        if training.amounts is not None:  # the search saw them winsorised
            rows = Rows(training, refined.rows.tests)
            refined = refined._replace(leaves=fit_leaves(rows, refined.classifier, 0, self.config))
        tests, values = refined.rows.tests, refined.leaves.values
        model = assemble(training, tests, refined.classifier, self.config, values)
        return replace(model, method=method, is_doubtful=is_doubtful and model.n_nodes > 0)


def _renamed(names: Names, rows: Rows, moved: list[int]) -> Names:
    """A threshold that has left the candidates must be named among all gaps of its column."""
    bits, new = list(names.bits), names_of([rows.tests[at] for at in moved], rows.training)
    for at, own in zip(moved, new.bits, strict=True):
        bits[at] = own
    return names._replace(bits=bits)
