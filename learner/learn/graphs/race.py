"""The race between starts: each result is scored as it is written, and as a searched graph."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from learner.budget import Budget
from learner.learn.config import Config
from learner.learn.graphs.draft import Draft
from learner.learn.graphs.moves import Move, new_node, redirect_edge, remove_node
from learner.learn.graphs.objective import Classifier, Objective, usual_weight
from learner.learn.graphs.parts import Decomposition
from learner.learn.graphs.search import Search
from learner.learn.graphs.starts import Start
from learner.learn.graphs.starts.congruence import congruence
from learner.learn.graphs.starts.fringe import fringe
from learner.learn.graphs.starts.layers import layers, wary_layers
from learner.learn.graphs.starts.merging import level_merging
from learner.learn.graphs.starts.parities import chain, exclusive_ors
from learner.learn.graphs.starts.rules import rule_drafts, rules
from learner.learn.graphs.starts.tallies import count, votes
from learner.learn.graphs.tree import MAX_NODES, Entropy, grow, tree
from learner.objective.settings import settings
from learner.ordering import NODE_LIMIT, ordered, sifted
from learner.sample import Sample
from learner.sample.kernel import entropy_bits

MAX_SEARCHED_NODES = 1600

Stages = Sequence[Mapping[str, Start]]

# A stage runs only if those before it have left something to gain.
STAGES: Stages = (
    {"chain": chain, "count": count},
    {"tree": tree, "layers": layers},
    {"rules": rules},
    {"congruence": congruence, "exclusive-or": exclusive_ors},
    {"votes": votes, "wary layers": wary_layers, "fringe": fringe},
    {"level merging": level_merging},
)
PROBES: Sequence[Start] = tree, layers, exclusive_ors, rule_drafts
MOVES: tuple[Move, ...] = remove_node, redirect_edge, new_node


class Scored(NamedTuple):
    """A classifier that the objective allows. If it is a plain graph, it is reduced and ordered."""

    score: float
    bits: float
    errors: float
    classifier: Classifier
    is_cut_short: bool = False  # by its budget, so that more search may help


def best(results: Iterable[Scored]) -> Scored:
    """Of equal scores the first wins."""
    return min(results, key=lambda result: result.score)


def objective_of(sample: Sample, config: Config) -> Objective:
    weight = usual_weight(sample.total) if config.graph_weight is None else config.graph_weight
    return Objective(sample, weight, config.node_limit, config.form)


def by_columns(sample: Sample, general: float, binary: float) -> float:
    """Between a value for columns with many tests and one for yes/no columns, by their shares."""
    return general ** (1 - sample.binary_share) * binary**sample.binary_share


@dataclass(frozen=True)
class Race:
    objective: Objective
    search: Search
    budget: Budget  # never spent itself: each task takes a share of it
    config: Config

    @classmethod
    def on(cls, sample: Sample, config: Config, moves: tuple[Move, ...] = MOVES) -> "Race":
        least = by_columns(sample, settings.least_rows, settings.binary_least_rows)
        row_work = by_columns(sample, settings.row_work, settings.binary_row_work)
        budget = config.budget(max(sample.row_count, least) * row_work)
        search = Search(moves, doubt=settings.edit_slack_bits)
        return cls(objective_of(sample, config), search, budget, config)

    def may_beat(self, share: float) -> bool:
        """Whether the race may beat a card whose length is this share of a constant's.

        It may if the card explains next to nothing or nearly everything, or if the columns are
        yes/no. Otherwise some first draft must come close to the card, as it would be once pruned.
        """
        sample = self.objective.sample
        is_pair = sample.class_count == 2
        if share > settings.blind_card_share or sample.is_binary:
            return True
        if is_pair and share < settings.sharp_card_share:
            return True
        bound = share * float(entropy_bits(sample.class_totals))
        objective = replace(self.objective, bound=bound)
        return any(
            settings.draft_weight * objective.bits(draft)
            + objective.error_bits(objective.errors(draft))
            < settings.draft_slack * bound
            for start in (PROBES if is_pair else PROBES[:1])
            for draft in start(objective, self.budget.share(1))
        )

    def run(self, stages: Stages, depth: int = 1) -> list[Scored]:
        """What the starts and the search have found, best first. The constant is among them."""
        objective = self.objective
        results = [self.scored(objective.constant)]
        if not (objective.sample.test_count and objective.max_nodes):
            return results
        for stage in stages:
            if any(map(self.is_over, results)):
                break
            tasks = [partial(self.run_start, s, best(results).score) for s in stage.values()]
            for found in self.config.run(tasks, 0.6 / len(stages)):
                results += found
        leader = best(results)
        if any(map(self.is_over, results)):
            results.append(self._restated(leader, (count, congruence, rules)))
        else:
            results += self._finals(results, leader)
            results.append(self._pursued(self._refocused(best(results)), leader))
        if depth and objective.sample.class_count == 2 and objective.form in (None, "graph"):
            results += self._with_parts(best(results), stages, depth)
        return sorted(dict.fromkeys(results), key=lambda result: result.score)

    def _with_parts(self, incumbent: Scored, stages: Stages, depth: int) -> Iterator[Scored]:
        def learn(sample: Sample) -> Classifier:
            race = Race.on(
                sample, replace(self.config, form=None, advance=float), self.search.moves
            )
            found = race.run(stages, depth - 1)[0]
            return found.classifier

        parts = Decomposition(self.objective, learn, self.budget)
        for guesses in parts.factors, parts.remainders, parts.parities, parts.factors:
            for guess in guesses(incumbent.classifier):
                found = list(self.improve(parts.fit(guess), incumbent.score))
                yield from found
                incumbent = best([incumbent, *found])
                if guesses == parts.factors and not incumbent.errors:
                    return

    def scored(self, classifier: Classifier) -> Scored:
        bits, errors = self.objective.bits(classifier), self.objective.errors(classifier)
        score = self.objective.score(bits, errors, classifier.written.size)
        return Scored(score, bits, errors, classifier)

    def is_over(self, result: Scored) -> bool:
        rows = self.objective.sample.total
        is_short = result.bits < 50 + settings.solved_row_bits * rows
        return self.budget.late or (is_short and result.errors < settings.solved_error_share * rows)

    def run_start(self, start: Start, bound: float) -> list[Scored]:
        """What one start leads to, given the score to beat."""
        results: list[Scored] = []
        if not self.budget.late:
            for classifier in start(replace(self.objective, bound=bound), self.budget.share(1)):
                results += self.improve(classifier, min([bound, *(r.score for r in results)]))
        return results

    def improve(self, classifier: Classifier, bound: float) -> Iterator[Scored]:
        """A classifier as it is written, and its ordered graph after a search."""
        objective, budget = self.objective, self.budget.share(1)
        formula, limit, is_read = None, NODE_LIMIT, False
        if not classifier.is_plain or classifier.bits is not None:
            formula = self.scored(classifier)
            if not classifier.is_plain and objective.allows(classifier):
                yield formula
                is_read = classifier.form != "graph"  # so its graph does not get its short name
                limit = 3 * classifier.written.size  # a larger graph would not beat its formula
            if formula.score > settings.margin**2 * bound:
                return
        if objective.form in ("rules", "card"):
            return
        graph = ordered(classifier.graph, budget, min(NODE_LIMIT, 10 * limit))
        if graph is None or len(graph.nodes) > 2 * limit:
            return
        if formula and formula.score < bound:
            graph = sifted(graph, self.budget.share(1))
        draft = Draft.of(graph, objective)
        if (
            formula
            and not is_read
            and (classifier.form == "card" or formula.score < 2 * formula.bits)
        ):
            extra = settings.unrolled_node_bits * len(draft) * (classifier.form == "card")
            named = Classifier.of(draft.graph(), bits=min(formula.bits + extra, draft.graph_bits))
            if objective.allows(named):
                yield self.scored(named)
        if len(draft) <= min(limit, max(MAX_SEARCHED_NODES, objective.max_nodes)):
            yield from self._search(draft, bound, budget)

    def _search(self, draft: Draft, bound: float, budget: Budget) -> Iterator[Scored]:
        """Prune first. The dear last move is only for a graph that is then close to the bound."""
        draft = replace(self.search, moves=self.search.moves[:-1]).run(draft, budget)
        if draft.score < settings.margin * bound:
            draft = self.search.run(draft, budget)
        if len(draft) <= self.objective.max_nodes or not budget.late:
            yield self._searched(self.search.within(draft, self.budget.share(1)), budget)

    def search_on(self, classifier: Classifier) -> Scored:
        """More search from a plain graph."""
        search = replace(self.search, max_nodes=self.objective.max_nodes)
        budget = self.budget.share(2)
        draft = search.run(Draft.of(classifier.graph, self.objective), budget)
        return self._searched(search.within(draft, budget), budget)

    def _searched(self, draft: Draft, budget: Budget) -> Scored:
        classifier = Classifier.of(draft.graph())
        return Scored(draft.score, draft.graph_bits, draft.errors, classifier, budget.spent)

    def _finals(self, results: list[Scored], leader: Scored) -> list[Scored]:
        """More search for the best two results, if they are close and were cut short."""
        first = sorted(dict.fromkeys(results), key=lambda result: result.score)[:2]
        close = [r for r in first if r.is_cut_short and r.score < settings.margin * leader.score]
        return self.config.run([partial(self.search_on, r.classifier) for r in close], 0.1)

    def _restated(self, leader: Scored, starts: Sequence[Start]) -> Scored:
        """The leader, or a shorter formula of its tests, which is easier to find among so few."""
        asked = sorted(leader.classifier.written.asked())
        for start in starts if len(asked) > 1 else ():
            leader = best([leader, *self.run_start(partial(_among, asked, start), leader.score)])
        return leader

    def _refocused(self, leader: Scored) -> Scored:
        """Start again from the tests that matter most to the leader."""
        leader, tried = self._restated(leader, [congruence, rules]), set()
        for extra in settings.focus_sizes:
            classifier = leader.classifier
            if self.is_over(leader) or not classifier.is_plain or not classifier.written.size:
                break
            size = round(math.log2(self.objective.sample.row_count) + extra)
            tests = Draft.of(classifier.graph, self.objective).weightiest(size)
            if tests not in tried:
                tried.add(tests)
                results = self.run_start(partial(level_merging, tests=tests), leader.score)
                leader = best([leader, *results, *self._finals(results, leader)])
                if not results or best(results).score > settings.margin**2 * leader.score:
                    break
        return leader

    def _pursued(self, leader: Scored, earlier: Scored) -> Scored:
        """Search on while that gains: from where it was cut short, or from a graph grown anew."""
        last = earlier.score
        while leader.classifier.is_plain and leader.score < (1 - settings.still_gaining) * last:
            last, start = leader.score, leader.classifier
            if not leader.is_cut_short:
                if self.is_over(leader) or 3 * leader.bits > leader.score:
                    break
                criterion = Entropy(self.objective.sample, self.objective.growth_price / 2)
                graph = grow(criterion, self.budget.share(1), MAX_NODES, start.graph, ordered=True)
                start = Classifier.of(graph)
            leader = best([leader, self.search_on(start)])
        return leader


def _among(
    tests: list[int], start: Start, objective: Objective, budget: Budget
) -> Iterator[Classifier]:
    return (classifier.renumbered(tests) for classifier in start(objective.on(tests), budget))
