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
from learner.ordering import NODE_LIMIT, ordered, sifted
from learner.sample import Sample
from learner.sample.kernel import entropy_bits
from learner.settings import settings

MAX_SEARCHED_NODES = 1600

Stages = Sequence[Mapping[str, Start]]

# A stage runs only if those before it have left something to gain.
STAGES: Stages = (
    {"chain": chain, "count": count},
    {"tree": tree, "layers": layers},
    {"exclusive-or": exclusive_ors},
    {"rules": rules},
    {"congruence": congruence},
    {"votes": votes, "wary layers": wary_layers, "fringe": fringe},
    {"level merging": level_merging},
)
# An amount is raced on its bands, for what a tree that splits by its mean cannot see.
AMOUNT_STAGES: Stages = ({"exclusive-or": exclusive_ors},)
# The starts whose first drafts tell whether a card can be beaten.
PROBES: Sequence[Start] = tree, exclusive_ors, rule_drafts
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


def between(general: float, binary: float, share: float) -> float:
    """Between a value for ordinary columns and one for a circuit's, which have this share."""
    return general ** (1 - share) * binary**share


@dataclass(frozen=True)
class Race:
    objective: Objective
    search: Search
    budget: Budget  # never spent itself: each task takes a share of it
    config: Config
    ceiling: float = math.inf  # a score above which a result is of no use, given a card
    may_lag: bool = False  # whether a start goes on above the ceiling, as it must for deep logic

    @classmethod
    def on(cls, sample: Sample, config: Config, moves: tuple[Move, ...] = MOVES) -> "Race":
        least = between(settings.least_rows, settings.binary_least_rows, sample.even_share)
        row_work = between(settings.row_work, settings.binary_row_work, sample.even_share)
        budget = config.budget(max(sample.row_count, least) * row_work)
        search = Search(moves, doubt=settings.edit_slack_bits)
        return cls(objective_of(sample, config), search, budget, config)

    def may_beat(self, share: float) -> bool:
        """Whether the race may beat a card whose length is this share of a constant's.

        It may if the card explains next to nothing or nearly everything, or if the columns look
        like a circuit's. Otherwise some first draft must come close, as it would be once pruned.
        """
        sample = self.objective.sample
        is_pair = sample.class_count == 2
        if share > settings.blind_card_share or (is_pair and share < settings.sharp_card_share):
            return True
        if sample.is_binary and (share < settings.weak_card_share or sample.even_share > 0.5):
            return True
        sample = sample.thinned(settings.draft_words)
        bound = share * float(entropy_bits(sample.class_totals))
        objective = replace(self.objective, sample=sample, bound=bound)
        return any(
            settings.draft_weight * objective.bits(draft)
            + objective.error_bits(objective.errors(draft))
            < settings.draft_slack * bound
            for start in (PROBES if is_pair else PROBES[:1])
            for draft in start(objective, self.budget.share(1))
        )

    def is_nearly_clean(self) -> bool:
        """Whether a quick tree gets nearly all rows right."""
        objective = replace(
            self.objective, sample=self.objective.sample.thinned(settings.draft_words)
        )
        (draft,) = tree(objective, self.budget.share(1))
        return objective.errors(draft) < settings.noisy_share * objective.sample.total

    def against(self, share: float, is_intricate: bool) -> "Race":
        """The race against a card whose length is this share of a constant's.

        On yes/no columns a card has no nested lines, so it tells nothing of what logic can reach.
        """
        sample = self.objective.sample
        if share > settings.blind_card_share or sample.is_binary:
            return self
        share += settings.ceiling_slack * min(share, 1 - share)
        ceiling = share * float(entropy_bits(sample.class_totals))
        return replace(self, ceiling=ceiling, may_lag=is_intricate)

    def run(self, stages: Stages, part_stages: Stages = ()) -> list[Scored]:
        """What the starts and the search have found, best first. The constant is among them.

        Parts are learned with `part_stages`, whose starts must work on any subset of the tests.
        """
        objective = self.objective
        results = [self.scored(objective.constant)]
        if not (objective.sample.test_count and objective.max_nodes):
            return results
        for stage in stages:
            if any(map(self.is_over, results)):
                break
            bound = min(best(results).score, math.inf if self.may_lag else self.ceiling)
            tasks = [partial(self.run_start, start, bound) for start in stage.values()]
            for found in self.config.run(tasks, 0.6 / len(stages)):
                results += found
        earlier = best(results).score
        is_hopeful = earlier < self.ceiling or not best(results).errors
        if is_hopeful:
            results += self._search_leaders(results)
            results += self._focused(best(results))
            if objective.sample.is_binary:
                results.append(self._regrown(best(results), earlier))
        may_have_parts = objective.sample.class_count == 2 and objective.form in (None, "graph")
        if part_stages and may_have_parts and is_hopeful:
            results += self._with_parts(best(results), part_stages)
        return sorted(dict.fromkeys(results), key=lambda result: result.score)

    def _with_parts(self, incumbent: Scored, stages: Stages) -> Iterator[Scored]:
        """What each kind of guess at two parts leads to, from the best result so far."""
        parts = Decomposition(self.objective, partial(self._learn_part, stages), self.budget)
        for guesses in parts.factors, parts.remainders, parts.parities, parts.factors:
            for guess in guesses(incumbent.classifier):
                found = list(self.improve(parts.fit(guess, incumbent.score), incumbent.score))
                yield from found
                incumbent = best([incumbent, *found])
                if not incumbent.errors:
                    break
            if guesses == parts.factors and not incumbent.errors:
                return

    def _learn_part(self, stages: Stages, sample: Sample) -> Classifier:
        config = replace(self.config, form=None, n_jobs=1, advance=float)
        objective = objective_of(sample.thinned(settings.part_words), config)
        race = Race(objective, self.search, config.budget(settings.part_work), config)
        return race.run(stages)[0].classifier

    def scored(self, classifier: Classifier) -> Scored:
        bits, errors = self.objective.bits(classifier), self.objective.errors(classifier)
        score = self.objective.score(bits, errors, classifier.written.size)
        return Scored(score, bits, errors, classifier)

    def is_over(self, result: Scored) -> bool:
        sample = self.objective.sample
        is_short = result.bits < 50 + settings.solved_row_bits * sample.total
        most_errors = settings.solved_error_share * (sample.total - sample.class_totals.max())
        return self.budget.late or (is_short and result.errors <= most_errors)

    def run_start(self, start: Start, bound: float) -> list[Scored]:
        """What one start leads to, given the score to beat."""
        results: list[Scored] = []
        if not self.budget.late:
            for classifier in start(replace(self.objective, bound=bound), self.budget.share(1)):
                results += self.improve(classifier, min([bound, *(r.score for r in results)]))
        return results

    def improve(self, classifier: Classifier, bound: float) -> Iterator[Scored]:
        """A classifier as it is written, and then its ordered graph, before and after a search."""
        objective, budget = self.objective, self.budget.share(1)
        is_formula = not classifier.is_plain or classifier.bits is not None
        formula = self.scored(classifier) if is_formula else None
        is_allowed = not classifier.is_plain and objective.allows(classifier)
        if formula and is_allowed:
            yield formula
        if objective.form in ("rules", "card"):
            return
        if formula and formula.score > settings.margin**2 * bound:
            return
        limit = 3 * classifier.written.size if is_allowed else NODE_LIMIT  # or the formula wins
        graph = ordered(classifier.graph, budget, min(NODE_LIMIT, 10 * limit))
        if graph is None or len(graph.nodes) > 2 * limit:
            return
        if formula and formula.score < bound:
            graph = sifted(graph, self.budget.share(1))
        draft = Draft.of(graph, objective)
        if formula and not is_allowed and len(draft) <= objective.max_nodes:
            yield self.scored(Classifier.of(draft.graph(), bits=_unrolled_bits(formula, draft)))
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

    def _search_leaders(self, results: list[Scored], bound: float = math.inf) -> list[Scored]:
        """More search for the best two results, if they were cut short close to the best."""
        first = sorted(dict.fromkeys(results), key=lambda result: result.score)[:2]
        limit = settings.margin * min([bound, *(result.score for result in first)])
        close = [r.classifier for r in first if r.is_cut_short and r.score < limit]
        return self.config.run([partial(self.search_on, classifier) for classifier in close], 0.1)

    def _focused(self, incumbent: Scored) -> Iterator[Scored]:
        """Start again from the incumbent's own tests.

        A formula is easier to find among so few. And local edits cannot mend a bad order, but on
        the weightiest tests the sample is dense enough for level merging to choose a good one.
        """
        asked = sorted(incumbent.classifier.written.asked())
        is_small = len(asked) > 1 and incumbent.classifier.written.size <= settings.formula_nodes
        for start in (count, congruence, rules) if is_small else ():
            found = self.run_start(partial(_among, asked, start), incumbent.score)
            yield from found
            incumbent = best([incumbent, *found])
        tried = set()
        for extra in settings.focus_sizes:
            classifier = incumbent.classifier
            if self.is_over(incumbent) or not classifier.is_plain or not classifier.written.size:
                break
            size = round(math.log2(self.objective.sample.row_count) + extra)
            tests = Draft.of(classifier.graph, self.objective).weightiest(size)
            if tests not in tried:
                tried.add(tests)
                found = self.run_start(partial(level_merging, tests=tests), incumbent.score)
                more = self._search_leaders(found, incumbent.score)
                yield (incumbent := best([incumbent, *found, *more]))
                if not found or best(found).score > settings.margin**2 * incumbent.score:
                    break

    def _regrown(self, incumbent: Scored, earlier: float) -> Scored:
        """Search on while that gains: from where it was cut short, or with a tree at each exit."""
        while (
            incumbent.classifier.is_plain
            and incumbent.score < (1 - settings.still_gaining) * earlier
        ):
            earlier, graph = incumbent.score, incumbent.classifier.graph
            if not incumbent.is_cut_short:
                if self.is_over(incumbent) or 3 * incumbent.bits > incumbent.score:
                    break  # little is left unexplained
                criterion = Entropy(self.objective.sample, self.objective.growth_price / 2)
                graph = grow(criterion, self.budget.share(1), MAX_NODES, graph, ordered=True)
            incumbent = best([incumbent, self.search_on(Classifier.of(graph))])
        return incumbent


def _unrolled_bits(formula: Scored, draft: Draft) -> float | None:
    """The length by which to rank the graph that spells out a formula, if that is not its own.

    A chain keeps its length, and a tally pays a little for each node. Rules and parts lend theirs
    only if they are nearly exact, since on noisy rows it flatters them.
    """
    bits = formula.bits
    if formula.classifier.form == "card":
        bits += settings.unrolled_node_bits * len(draft)
    elif not formula.classifier.is_plain and formula.score > 2 * bits:
        return None
    return bits if bits < draft.graph_bits else None


def _among(
    tests: list[int], start: Start, objective: Objective, budget: Budget
) -> Iterator[Classifier]:
    return (classifier.renumbered(tests) for classifier in start(objective.on(tests), budget))
