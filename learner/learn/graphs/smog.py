"""The method of the smog paper (Oliveira and Sangiovanni-Vincentelli, 1996)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import ClassVar

import numpy as np

import robdd
from learner.budget import Budget
from learner.graph import Graph
from learner.learn.config import Candidate, Config
from learner.learn.graphs.draft import Draft
from learner.learn.graphs.moves import remove_one_node, replace_pair
from learner.learn.graphs.objective import Classifier, Objective
from learner.learn.graphs.refinement import Refiner
from learner.learn.graphs.search import Search
from learner.learn.graphs.starts import Start
from learner.learn.graphs.starts.fringe import fulfringe
from learner.learn.graphs.tree import Entropy, grow
from learner.ordering import graph_of, ordered, sifted
from learner.sample import Sample
from learner.sample.packed import screened
from learner.table import Training, encode

START_WORK = 2e9
SEARCH_WORK = 2e10
MAX_UNSIFTED_NODES = 100_000  # a DNF's graph is many times too large until it is sifted
MAX_START_NODES = 3000
# The graph is scored and sifted again at this share of its size; a small one after every edit.
FIRST_GAIN_SHARE, BEST_GAIN_SHARE = 0.9, 0.98


@dataclass(frozen=True)
class Smog:
    """The paper's method with its options; `method="smog"` stands for `Smog()`.

    `best_gain` tries a move's edits best first, not in the order found (notes 6 and 7).
    An `entropy_threshold` above 0 is the fast mode of section 4.4: the only start is a tree that
    stops growing where the rows' entropy is at most that many bits.

    >>> import learner
    >>> rows = [[a, b, c] for a in (0, 1) for b in (0, 1) for c in (0, 1)] * 8
    >>> learner.fit(rows, [a & c for a, _, c in rows], method=Smog(best_gain=True)).n_nodes
    2
    """

    name: ClassVar[str] = "smog"
    best_gain: bool = False
    entropy_threshold: float = 0.0

    def __post_init__(self) -> None:
        if not self.entropy_threshold >= 0:
            raise ValueError(f"entropy_threshold must be 0 or more, not {self.entropy_threshold!r}")

    @property
    def starts(self) -> list[Start]:
        tree = partial(_tree, entropy_floor=self.entropy_threshold)
        return [tree] if self.entropy_threshold else [tree, _fulfringe, restrict]

    def propose(self, training: Training, config: Config, card: Candidate | None) -> Candidate:
        tests, sample = encode(training, self.name)
        kept = screened(sample)
        weight = 1.0 if config.graph_weight is None else config.graph_weight
        limit = math.inf if config.max_nodes is None else config.max_nodes
        objective = Objective(sample.take(kept), weight, limit, paper=True)
        refiner = Refiner(training, lambda t: tests[int(kept[t])], tests.layout, objective, config)
        found = refiner.settled(self.learn(objective, config)) or refiner.settled(
            objective.constant
        )
        assert found is not None
        return refiner.candidate(found, self.name)

    def learn(self, objective: Objective, config: Config) -> Classifier:
        """Table 3: reduce and sift the start with the shortest description."""
        draft = self._shortest_start(objective, config)
        moves = remove_one_node, replace_pair
        share = BEST_GAIN_SHARE if self.best_gain else FIRST_GAIN_SHARE
        search = Search(moves, self.best_gain, sift_below=1.0, rescore_below=share, local=True)
        budget = config.budget(SEARCH_WORK)
        draft = search.within(search.run(draft, budget), budget)
        return Classifier.of(draft.graph())

    def _shortest_start(self, objective: Objective, config: Config) -> Draft:
        """Section 4.1, but a graph that a shorter formula names is judged by that formula.

        By its graph code alone, fulfringe's start for a DNF loses to a tree that has not seen
        through it, and the paper's errors on its DNF problems are out of reach.
        """
        sample = objective.sample
        # Under a time limit there may be no time for the last resort when it is needed.
        reserve = self._ordered_tree(sample, config) if config.deadline < math.inf else None
        tasks = [
            partial(_ordered_graphs, start, objective, config.budget(START_WORK))
            for start in self.starts
        ]
        found = []
        for classifier in chain.from_iterable(config.run(tasks)):
            draft = Draft.of(classifier.graph, objective)
            bits = min(draft.graph_bits, objective.bits(classifier))
            found.append((objective.cost(bits, draft.errors), draft))
        if found:
            return min(found, key=lambda candidate: candidate[0])[1]
        return Draft.of(reserve or self._ordered_tree(sample, config), objective)

    def _ordered_tree(self, sample: Sample, config: Config) -> Graph:
        """For when every start passes the node budget, which a tree kept in order cannot."""
        budget, floor = config.budget(START_WORK), self.entropy_threshold
        return grow(Entropy(sample, entropy_floor=floor), budget, MAX_START_NODES, ordered=True)


def _tree(objective: Objective, budget: Budget, entropy_floor: float) -> Iterator[Classifier]:
    yield Classifier.of(grow(Entropy(objective.sample, entropy_floor=entropy_floor), budget))


def _fulfringe(objective: Objective, budget: Budget) -> Iterator[Classifier]:
    yield fulfringe(objective.sample, budget)


def _ordered_graphs(start: Start, objective: Objective, budget: Budget) -> list[Classifier]:
    """A start's graphs, ordered and sifted, without those that pass the node budget."""
    classifiers = []
    for classifier in start(objective, budget):
        if graph := ordered(classifier.graph, budget, MAX_UNSIFTED_NODES):
            graph = sifted(graph, Budget(START_WORK, budget.deadline))
            if len(graph.nodes) <= MAX_START_NODES:
                classifiers.append(Classifier.of(graph, bits=classifier.bits))
    return classifiers


MAX_CELLS = 200_000  # rows times tests, which bounds the nodes of the two diagrams


def restrict(objective: Objective, budget: Budget) -> Iterator[Classifier]:
    """The labels as a diagram, simplified where no row, or rows that conflict, leave it free."""
    sample = objective.sample
    if sample.row_count * sample.test_count > MAX_CELLS:
        return
    rows = sample.unpacked(np.arange(sample.test_count)).T
    distinct, places = np.unique(rows, axis=0, return_inverse=True)
    seen = np.zeros((len(distinct), sample.class_count), bool)
    seen[places.ravel(), sample.row_classes] = True  # numpy 2.0.0 gives the places as a column
    agreed = seen.sum(1) == 1
    if agreed.any():
        names = [str(test) for test in range(sample.test_count)]
        bdd = robdd.BDD(names)
        labels = bdd.from_rows(names, distinct[agreed], seen[agreed].argmax(1))
        yield Classifier.of(graph_of(bdd.restrict(labels, bdd.from_rows(names, distinct[agreed]))))
