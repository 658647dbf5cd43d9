"""The method of the smog paper (Oliveira and Sangiovanni-Vincentelli, 1996)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import ClassVar

from learner.budget import Budget
from learner.graph import Graph
from learner.methods.effort import Effort, Found
from learner.objective import Objective, Seed
from learner.ordering import ordered, sifted
from learner.sample import Sample
from learner.search.draft import Draft
from learner.search.loop import Search
from learner.search.moves import remove_one_node, replace_pair
from learner.starts import Start
from learner.starts.fringe import fulfringe
from learner.starts.restrict import restrict
from learner.starts.tree import grow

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

    def learn(self, sample: Sample, effort: Effort) -> Found:
        """Table 3: reduce and sift the start with the shortest description."""
        limit = math.inf if effort.max_nodes is None else effort.max_nodes
        objective = replace(effort.objective(sample, 1.0), max_nodes=limit, paper=True)
        draft = self._shortest_start(objective, effort)
        moves = remove_one_node, replace_pair
        share = BEST_GAIN_SHARE if self.best_gain else FIRST_GAIN_SHARE
        search = Search(moves, self.best_gain, sift_below=1.0, rescore_below=share, local=True)
        budget = effort.budget(SEARCH_WORK)
        draft = search.within(search.run(draft, budget), budget)
        return Found(Seed.of(draft.graph()), objective)

    def _shortest_start(self, objective: Objective, effort: Effort) -> Draft:
        """Section 4.1, but a graph that a shorter formula names is judged by that formula.

        By its graph code alone, fulfringe's start for a DNF loses to a tree that has not seen
        through it, and the paper's errors on its DNF problems are out of reach.
        """
        sample = objective.sample
        # Under a time limit there may be no time for the last resort when it is needed.
        reserve = self._ordered_tree(sample, effort) if effort.deadline < math.inf else None
        tasks = [
            partial(_seeds, start, objective, effort.budget(START_WORK)) for start in self.starts
        ]
        found = []
        for seed in chain.from_iterable(effort.run(tasks)):
            draft = Draft.of(seed.graph, objective)
            bits = min(draft.graph_bits, objective.bits(seed))
            found.append((objective.cost(bits, draft.errors), draft))
        if found:
            return min(found, key=lambda candidate: candidate[0])[1]
        return Draft.of(reserve or self._ordered_tree(sample, effort), objective)

    def _ordered_tree(self, sample: Sample, effort: Effort) -> Graph:
        """For when every start passes the node budget, which a tree kept in order cannot."""
        budget, floor = effort.budget(START_WORK), self.entropy_threshold
        return grow(sample, budget, entropy_floor=floor, max_nodes=MAX_START_NODES, ordered=True)


def _tree(objective: Objective, budget: Budget, entropy_floor: float) -> Iterator[Seed]:
    yield Seed.of(grow(objective.sample, budget, entropy_floor=entropy_floor))


def _fulfringe(objective: Objective, budget: Budget) -> Iterator[Seed]:
    yield fulfringe(objective.sample, budget)


def _seeds(start: Start, objective: Objective, budget: Budget) -> list[Seed]:
    """A start's graphs, ordered and sifted, without those that pass the node budget."""
    seeds = []
    for seed in start(objective, budget):
        if graph := ordered(seed.graph, budget, MAX_UNSIFTED_NODES):
            graph = sifted(graph, Budget(START_WORK, budget.deadline))
            if len(graph.nodes) <= MAX_START_NODES:
                seeds.append(Seed.of(graph, bits=seed.bits))
    return seeds
