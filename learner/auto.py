"""The default method: race many starts, search the most promising, and keep the shortest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from learner.budget import Budget
from learner.graph import Graph
from learner.sample import Sample
from learner.search.draft import Draft
from learner.search.effort import Effort, Found
from learner.search.length import Code
from learner.search.loop import Search
from learner.search.moves import Move, new_node, redirect_edge, remove_node
from learner.search.ordering import ordered, sifted
from learner.starts.defaults import STAGES
from learner.starts.start import Seed, Start, usual_weight

RACE_WORDS = 256  # the race runs on at most this many words of rows
LEAST_WORK = 1.5e7  # for one start, and again for the search of one seed
LOGICAL_WORK = 1e8  # the least on yes/no columns, where an exact formula may be there to find
ROW_WORK = 1.5e4
FINALISTS = 2
FINAL_SHARE = 2.0  # of a start's work, for each finalist
STRICTNESS = 1.5  # graphs are compared at this multiple of the weight at which they were searched
NODE_BITS = 0.25  # charged for each node in that comparison, so that of like formulas the smaller wins
MARGIN = 1.3  # a seed is dropped once it scores this many times the leader
SOLVED_BITS = 0.03  # a row: a faultless graph this short is not worth beating
MAX_NODES = 1600  # unless the caller sets a limit of their own
LOG = []


class Entry(NamedTuple):
    """A graph in the race. Entries are ranked by their fields, in this order."""

    score: float
    graph_bits: float
    error_bits: float
    errors: float
    graph: Graph
    is_settled: bool  # a formula, or a search that ended before its budget did
    name: str = ""


@dataclass(frozen=True)
class Auto:
    """The default method. Its parts are fields so that a benchmark can leave one out."""

    stages: Sequence[Mapping[str, Start]] = STAGES
    moves: tuple[Move, ...] = (remove_node, redirect_edge, new_node)
    anneals: bool = True

    def learn(self, sample: Sample, effort: Effort) -> Found:
        small = sample.thinned(RACE_WORDS)
        weight = usual_weight(small) if effort.graph_weight is None else effort.graph_weight
        work = max(LOGICAL_WORK if small.is_logical else LEAST_WORK, ROW_WORK * small.row_count)
        limit = MAX_NODES if effort.max_nodes is None else effort.max_nodes
        race = _Race(Code(small, weight), Search(self.moves, doubt=2.0), limit, effort.budget(work))
        entries = [race.entry(Draft.of(Graph((), ~int(small.class_totals.argmax())), race.code))]
        for stage in self.stages if small.test_count else ():
            if race.is_over(min(entries)):
                break
            heats = [partial(race.heat, start, min(entries).score, n) for n, start in stage.items()]
            entries += [e for heat in effort.run(heats, 0.7 / len(self.stages)) for e in heat]
        leaders = sorted(e for e in set(entries) if e.graph.nodes)
        leaders = [e for e in leaders[:FINALISTS] if e.score < 1.1 * min(entries).score]
        if not race.is_over(min(entries)):
            finals = effort.run([partial(race.final, e, self.anneals) for e in leaders], 0.25)
            entries += finals
        LOG[:] = entries
        best = min(entries)
        return Found(Draft.of(best.graph, race.code), best.graph_bits)


@dataclass(frozen=True)
class _Race:
    code: Code
    search: Search
    max_nodes: int
    budget: Budget  # never spent itself: each task takes a share of it

    @property
    def strict_weight(self) -> float:
        return max(self.code.weight, min(1.0, STRICTNESS * self.code.weight))

    def entry(self, draft: Draft, bits: float = math.inf, is_settled: bool = True, name="") -> Entry:
        bits = min(bits, draft.graph_bits)
        score = self.strict_weight * (bits + NODE_BITS * len(draft)) + draft.error_bits
        return Entry(score, bits, draft.error_bits, draft.errors, draft.graph(), is_settled, name)

    def is_over(self, leader: Entry) -> bool:
        short = leader.graph_bits < SOLVED_BITS * self.code.sample.total + 50
        return self.budget.late or (not leader.errors and short)

    def heat(self, start: Start, bar: float, name) -> list[Entry]:
        """The entries that one start leads to, given the score to beat."""
        seeds = start(self.code.sample, self.budget.share(1))
        return [e._replace(name=name + e.name) for seed in seeds for e in self._entries(seed, bar)]

    def _entries(self, seed: Seed, bar: float) -> Iterator[Entry]:
        code, budget = self.code, self.budget.share(1)
        bits = math.inf if seed.formula_bits is None else seed.formula_bits
        error_bits = code.error_bits(code.sample.errors(seed.graph))
        if seed.formula_bits is not None and code.weight * bits + error_bits > MARGIN * bar:
            return
        graph = ordered(seed.graph, budget)
        if graph is None:
            return
        if self.strict_weight * bits + error_bits < bar:
            graph = sifted(graph, budget.share(2))
        draft = Draft.of(graph, code)
        if seed.formula_bits is not None and len(draft) <= self.max_nodes:
            yield (formula := self.entry(draft, bits, name="F"))
            if draft.graph_bits > 3 * bits or self.is_over(formula):
                return
        if len(draft) <= MAX_NODES:
            draft = self.search.within(self.max_nodes, self.search.run(draft, budget), budget)
            yield self.entry(draft, is_settled=not budget.spent)

    def final(self, entry: Entry, anneals: bool) -> Entry:
        """Search on; then loosen the weight and tighten it again, to leave a local minimum."""
        budget, search = self.budget.share(FINAL_SHARE), replace(self.search, max_nodes=self.max_nodes)
        draft = Draft.of(entry.graph, self.code)
        if draft.graph_bits > 3 * entry.graph_bits:
            return entry
        if not entry.is_settled:
            draft = search.run(draft, budget)
        while anneals and draft.errors and not budget.spent and self.code.sample.is_logical:
            loose = Draft.of(draft.graph(), replace(self.code, weight=self.code.weight * LOOSE))
            loose = search.run(loose, budget.share(0.4))
            trial = search.run(Draft.of(loose.graph(), self.code), budget)
            if trial.cost >= draft.cost - 1:
                break
            draft = trial
        return self.entry(draft, name=entry.name + "+")
LOOSE=.5
