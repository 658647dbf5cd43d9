"""The race between starts: each seed becomes entries, as a formula and as a searched graph."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from learner.budget import Budget
from learner.graph import Graph
from learner.objective.length import Code
from learner.ordering import ordered, sifted
from learner.search.draft import Draft
from learner.search.loop import Search
from learner.starts.start import Seed, Start

STRICTNESS = 1.5  # entries are ranked at this multiple of the weight at which they were searched
NODE_BITS = 0.25  # charged a node in the ranking, so that of two like formulas the smaller wins
MARGIN = 1.3  # a formula is dropped unseen once it costs this many times the leader
COMPACT = 3.0  # a graph whose formula is this many times shorter is not worth searching
SOLVED_BITS, SOLVED_ROW_BITS = 50, 0.03  # a graph this short is not worth beating
SOLVED_SHARE = 0.0004  # if it gets less than this share of the rows wrong
FINAL_SHARE = 2.0
MAX_SEARCHED_NODES = 1600


class Entry(NamedTuple):
    """A graph in the race. Entries are ranked by their fields, in this order."""

    score: float
    graph_bits: float
    error_bits: float
    errors: float
    graph: Graph
    is_formula: bool
    is_cut_short: bool  # by its budget, so that more search may help


@dataclass(frozen=True)
class Race:
    code: Code
    search: Search
    max_nodes: int
    budget: Budget  # never spent itself: each task takes a share of it

    @property
    def strict_weight(self) -> float:
        """A low weight lets a search cross plateaus, but would flatter the largest graph."""
        return max(self.code.weight, min(1.0, STRICTNESS * self.code.weight))

    def entry(self, draft: Draft, bits: float = math.inf, is_cut_short: bool = False) -> Entry:
        is_formula, bits = bits < draft.graph_bits, min(bits, draft.graph_bits)
        score = self.strict_weight * (bits + NODE_BITS * len(draft)) + draft.error_bits
        graph = draft.graph()
        return Entry(score, bits, draft.error_bits, draft.errors, graph, is_formula, is_cut_short)

    def constant(self) -> Entry:
        label = int(self.code.sample.class_totals.argmax())
        return self.entry(Draft.of(Graph((), ~label), self.code))

    def is_over(self, leader: Entry) -> bool:
        is_short = leader.graph_bits < SOLVED_BITS + SOLVED_ROW_BITS * self.code.sample.total
        return self.budget.late or (
            is_short and leader.errors < SOLVED_SHARE * self.code.sample.total
        )

    def heat(self, start: Start, bar: float) -> list[Entry]:
        """The entries that one start leads to, given the score to beat."""
        if self.budget.late:
            return []
        seeds = start(self.code.sample, self.budget.share(1))
        return [entry for seed in seeds for entry in self.entries(seed, bar)]

    def entries(self, seed: Seed, bar: float) -> Iterator[Entry]:
        code, budget = self.code, self.budget.share(1)
        bits = math.inf if seed.formula_bits is None else seed.formula_bits
        error_bits = code.error_bits(code.sample.errors(seed.graph))
        if MARGIN * bar < code.weight * bits + error_bits < math.inf:
            return
        graph = ordered(seed.graph, budget)
        if graph is None:
            return
        if self.strict_weight * bits + error_bits < bar:
            graph = sifted(graph, self.budget.share(1))
        draft = Draft.of(graph, code)
        if bits < draft.graph_bits and len(draft) <= self.max_nodes:
            yield self.entry(draft, bits)
            if draft.graph_bits > COMPACT * bits:
                return
        if len(draft) <= max(MAX_SEARCHED_NODES, self.max_nodes):
            draft = self.search.run(draft, budget)
            if len(draft) > self.max_nodes and budget.late:
                return
            draft = self.search.within(self.max_nodes, draft, self.budget.share(1))
            yield self.entry(draft, is_cut_short=budget.spent)

    def final(self, entry: Entry) -> Entry:
        """Search on from an entry."""
        search = replace(self.search, max_nodes=self.max_nodes)
        draft = Draft.of(entry.graph, self.code)
        budget = self.budget.share(FINAL_SHARE)
        draft = search.run(draft, budget)
        return self.entry(draft, is_cut_short=budget.spent)

    def weightiest(self, entry: Entry, count: int) -> tuple[int, ...]:
        """The tests of a graph whose outcomes decide most rows."""
        draft = Draft.of(entry.graph, self.code)
        decided: Counter[int] = Counter()
        for ref, (test, low, high) in draft.nodes.items():
            decided[test] += (draft.reach[ref] & (draft.miss[low] ^ draft.miss[high])).count()
        return tuple(sorted(test for test, _ in decided.most_common(count)))
