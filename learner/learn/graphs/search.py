"""The local search: Table 3 of the smog paper, for any list of moves."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from learner.budget import Budget, OutOfTime
from learner.learn.graphs.draft import Draft
from learner.learn.graphs.moves import Move, Proposal, Scores, remove_node
from learner.ordering import sifted

BATCH_NODES = 40  # one more edit is checked at once for every this many nodes
KEPT = 0.6  # the share of their promised gain that such edits must bring
EPSILON = 1e-6  # bits; a smaller gain is rounding


@dataclass(frozen=True)
class Search:
    """Which moves a search makes, and in what manner."""

    moves: tuple[Move, ...]  # a later one is tried only when all before it fail
    best_first: bool = True  # or else edits are tried in the order in which a move finds them
    doubt: float = 0.0  # an edit is checked if it is expected to lose fewer bits than this
    sift_below: float = 0.7  # sift when the graph is down to this share of its last sifted size
    max_nodes: float = math.inf
    rescore_below: float = 0.0  # a pass ends once the graph is below this share of its size
    local: bool = False  # an edit may add no more error bits than one node costs

    def run(self, draft: Draft, budget: Budget) -> Draft:
        """Improve a draft until no move and no sifting helps, or the budget is spent."""
        settled: set[int] = set()
        last_sifted, last_size = None, len(draft)
        while not budget.spent:
            better = self.step(draft, budget, settled)
            if better is draft and draft is last_sifted:
                break
            if better is draft or len(better) <= self.sift_below * last_size:
                better = last_sifted = self.sift(better, budget)
                last_size = len(better)
                if better is draft:
                    break
            draft = better
        return draft

    def step(self, draft: Draft, budget: Budget, settled: set[int]) -> Draft:
        """One scoring pass: the edits of the first move that has any that help."""
        scores = Scores(draft, budget, settled)
        for move in self.moves:
            better = self._apply(draft, _in_time(move(scores)), budget)
            if better is not draft or budget.spent:
                return better
        return draft

    def _apply(self, draft: Draft, proposals: Iterable[Proposal], budget: Budget) -> Draft:
        hopeful: Iterator[Proposal] = (p for p in proposals if p[0] > -self.doubt)
        if self.best_first:
            hopeful = iter(sorted(hopeful, key=lambda proposal: -proposal[0]))
        least = self.rescore_below * len(draft)
        while batch := list(islice(hopeful, 1 if self.local else 1 + len(draft) // BATCH_NODES)):
            draft = self._try(draft, batch, budget)
            if budget.spent or len(draft) < least:
                break
        return draft

    def _try(self, draft: Draft, batch: list[Proposal], budget: Budget) -> Draft:
        """Check edits exactly: together if that keeps most of their promise, else by halves."""
        batch = [(gain, edit) for gain, edit in batch if draft.allows(edit)]
        if not batch or budget.spent:
            return draft
        budget.spend(draft.work)
        trial = draft.edited([redirect for _, edit in batch for redirect in edit])
        promise = sum(gain for gain, _ in batch) if len(batch) > 1 else 0
        if (
            trial is not None
            and self._prefers(trial, draft)
            and draft.cost - trial.cost > KEPT * promise
        ):
            return trial
        if len(batch) == 1:
            return draft
        half = len(batch) // 2
        return self._try(self._try(draft, batch[:half], budget), batch[half:], budget)

    def _prefers(self, trial: Draft, draft: Draft) -> bool:
        if self.local and trial.error_bits - draft.error_bits > draft.node_cost:
            return False
        fits = len(trial) <= max(self.max_nodes, len(draft))
        return fits and trial.cost < draft.cost - EPSILON

    def sift(self, draft: Draft, budget: Budget) -> Draft:
        graph = sifted(draft.graph(), budget)
        if len(graph.nodes) == len(draft):
            return draft
        trial = Draft.of(graph, draft.objective)
        return trial if self._prefers(trial, draft) else draft

    def within(self, draft: Draft, budget: Budget) -> Draft:
        """The best graph found that the objective allows: shrink by stages, mending each."""
        max_nodes = draft.objective.max_nodes
        while len(draft) > max_nodes:
            goal = max(max_nodes, 0 if budget.spent else int(0.7 * len(draft)))
            stage = replace(self, max_nodes=goal)
            draft = stage.run(stage._shrink(draft, budget.late), budget)
        return draft

    def _shrink(self, draft: Draft, is_hurried: bool) -> Draft:
        """Remove the nodes that are missed least until `max_nodes` holds, whatever the budget."""
        while len(draft) > self.max_nodes:
            scores = Scores(draft, Budget(), set())
            goal = max(self.max_nodes, 0 if is_hurried else int(0.9 * len(draft)))
            for _, edit in sorted(remove_node(scores), key=lambda proposal: -proposal[0]):
                trial = draft.edited(edit) if draft.allows(edit) else None
                draft = draft if trial is None else trial
                if len(draft) <= goal:
                    break
        return draft


def _in_time(proposals: Iterable[Proposal]) -> Iterator[Proposal]:
    with suppress(OutOfTime):
        yield from proposals
