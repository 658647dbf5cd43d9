"""The method of the smog paper (Oliveira and Sangiovanni-Vincentelli, 1996), as it is printed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from learner.budget import Budget
from learner.graph import Graph
from learner.sample import Sample
from learner.search.draft import Draft
from learner.search.effort import Effort, Found
from learner.search.length import Code
from learner.search.loop import Search
from learner.search.moves import remove_node, replace_pair
from learner.search.ordering import ordered, sifted
from learner.starts.fringe import fulfringe
from learner.starts.restrict import restrict
from learner.starts.start import Seed, Start
from learner.starts.tree import grow

START_WORK = 2e9
SEARCH_WORK = 2e10
MAX_START_NODES = 3000


@dataclass(frozen=True)
class Smog:
    """The paper's method with its options; `method="smog"` stands for `Smog()`.

    `best_gain` tries a move's edits best first, not in the order found (notes 6 and 7).
    An `entropy_threshold` above 0 is the fast mode of section 4.4: the only start is a tree that
    stops growing where the rows' entropy is at most that many bits.
    """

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
        code = Code(sample, effort.graph_weight or 1.0, paper=True)
        runs = effort.run([partial(_drafts, start, code, effort.budget(START_WORK)) for start in self.starts])
        graphs = [graph for run in runs for graph in run]
        if not graphs:  # every start passed the node budget, which a tree kept in order cannot
            graphs = [grow(sample, effort.budget(START_WORK), max_nodes=MAX_START_NODES, ordered=True)]
        draft = min((Draft.of(graph, code) for graph in graphs), key=lambda draft: draft.cost)
        moves = remove_node, replace_pair
        search = Search(moves, self.best_gain, doubt=8.0, sift_below=1.0)
        budget = effort.budget(SEARCH_WORK)
        draft = search.within(effort.max_nodes, search.run(draft, budget), budget)
        return Found(draft, draft.graph_bits)


def _tree(sample: Sample, budget: Budget, entropy_floor: float) -> Iterator[Seed]:
    yield Seed(grow(sample, budget, entropy_floor=entropy_floor))


def _fulfringe(sample: Sample, budget: Budget) -> Iterator[Seed]:
    yield fulfringe(sample, budget)


def _drafts(start: Start, code: Code, budget: Budget) -> list[Graph]:
    graphs = [ordered(seed.graph, budget) for seed in start(code.sample, budget)]
    ordering = Budget(START_WORK, budget.deadline)
    graphs = [sifted(graph, ordering) for graph in graphs if graph is not None]
    return [graph for graph in graphs if graph and len(graph.nodes) <= MAX_START_NODES]
