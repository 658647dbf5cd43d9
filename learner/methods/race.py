"""The race between starts: each seed is ranked as it is written, and as a searched graph."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from learner.budget import Budget
from learner.objective import Objective, Seed, tuning
from learner.ordering import NODE_LIMIT, ordered, sifted
from learner.search.draft import Draft
from learner.search.loop import Search
from learner.starts import Start

MAX_SEARCHED_NODES = 1600


class Entry(NamedTuple):
    """A model that the objective allows. If it is a plain graph, it is reduced and ordered."""

    score: float
    bits: float
    errors: float
    seed: Seed
    is_cut_short: bool = False  # by its budget, so that more search may help


def best(entries: Iterable[Entry]) -> Entry:
    """Of equal scores the first wins."""
    return min(entries, key=lambda entry: entry.score)


@dataclass(frozen=True)
class Race:
    objective: Objective
    search: Search
    budget: Budget  # never spent itself: each task takes a share of it

    def entry(self, seed: Seed) -> Entry:
        bits, errors = self.objective.bits(seed), self.objective.errors(seed)
        return Entry(self.objective.score(bits, errors, seed.written.size), bits, errors, seed)

    def is_over(self, leader: Entry) -> bool:
        rows, (wrong, bits) = self.objective.sample.total, tuning.SOLVED
        is_solved = leader.errors < wrong * rows and leader.bits < 50 + bits * rows
        return self.budget.late or is_solved

    def heat(self, start: Start, bar: float) -> list[Entry]:
        """The entries that one start leads to, given the score to beat."""
        entries: list[Entry] = []
        if not self.budget.late:
            for seed in start(replace(self.objective, bar=bar), self.budget.share(1)):
                entries += self.entries(seed, min([bar, *(entry.score for entry in entries)]))
        return entries

    def entries(self, seed: Seed, bar: float) -> Iterator[Entry]:
        objective, budget = self.objective, self.budget.share(1)
        formula, limit, is_read = None, NODE_LIMIT, False
        if not seed.is_plain or seed.bits is not None:
            formula = self.entry(seed)
            if not seed.is_plain and objective.allows(seed):
                yield formula
                is_read = seed.form != "graph"  # so its graph does not get its short name
                limit = 3 * seed.written.size  # a larger graph would not beat its formula
            if formula.score > tuning.MARGIN**2 * bar:
                return
        if objective.form in ("rules", "card"):
            return
        graph = ordered(seed.graph, budget, min(NODE_LIMIT, 10 * limit))
        if graph is None or len(graph.nodes) > 2 * limit:
            return
        if formula and formula.score < bar:
            graph = sifted(graph, self.budget.share(1))
        draft = Draft.of(graph, objective)
        if formula and not is_read and formula.bits < draft.graph_bits:
            named = Seed.of(draft.graph(), bits=formula.bits)
            if objective.allows(named):
                yield self.entry(named)
        if len(draft) <= min(limit, max(MAX_SEARCHED_NODES, objective.max_nodes)):
            yield from self._search(draft, bar, budget)

    def _search(self, draft: Draft, bar: float, budget: Budget) -> Iterator[Entry]:
        """Prune first. The dear last move is only for a graph that is then close to the bar."""
        draft = replace(self.search, moves=self.search.moves[:-1]).run(draft, budget)
        if draft.score < tuning.MARGIN * bar:
            draft = self.search.run(draft, budget)
        if len(draft) <= self.objective.max_nodes or not budget.late:
            yield self._searched(self.search.within(draft, self.budget.share(1)), budget)

    def final(self, entry: Entry) -> Entry:
        """Search on from an entry that is a plain graph."""
        search, budget = (
            replace(self.search, max_nodes=self.objective.max_nodes),
            self.budget.share(2),
        )
        draft = search.run(Draft.of(entry.seed.graph, self.objective), budget)
        return self._searched(search.within(draft, budget), budget)

    def _searched(self, draft: Draft, budget: Budget) -> Entry:
        seed = Seed.of(draft.graph())
        return Entry(draft.score, draft.graph_bits, draft.errors, seed, budget.spent)
