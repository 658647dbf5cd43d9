"""The default method: race the starts, refine the best of them, and propose the shortest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar

import numpy as np

from learner.learn.config import Candidate, Config
from learner.learn.graphs.imitation import Teacher
from learner.learn.graphs.moves import Move
from learner.learn.graphs.objective import Classifier, usual_weight
from learner.learn.graphs.race import (
    AMOUNT_STAGES,
    MOVES,
    STAGES,
    Race,
    Scored,
    Stages,
    best,
    between,
    objective_of,
)
from learner.learn.graphs.refinement import Refined, Refiner
from learner.learn.graphs.starts import Start
from learner.sample import Sample
from learner.sample.packed import screened
from learner.settings import settings
from learner.table import Test, Training, encode

# Gives a further start, and the table, tests and sample that it needs.
Guide = Callable[[Training, Sequence[Test], Sample], tuple[Training, Sequence[Test], Sample, Start]]
GUIDED = "guided"  # that start's name; it knows the whole table's tests, so it cannot learn a part


@dataclass(frozen=True)
class Auto:
    """The default method. Its starts and moves are fields so that a benchmark can leave one out."""

    name: ClassVar[str] = "auto"
    stages: Stages = STAGES
    moves: tuple[Move, ...] = MOVES
    may_have_parts: bool = True
    guide: Guide | None = None

    def propose(
        self, training: Training, config: Config, card: Candidate | None
    ) -> Candidate | None:
        """The best graph, rules or tally, or the constant; None if it cannot beat the `card`."""
        if card and self._gives_way(training, config, card):
            return None
        refiner, stages = self._prepare(training, config)
        sample = refiner.objective.sample
        words = between(settings.race_words, settings.binary_race_words, sample.binary_share)
        race = Race.on(sample.thinned(round(words)), config, self.moves)
        constant = refiner.settled(refiner.objective.constant)
        assert constant is not None
        teacher = self._teacher(refiner)
        rival = teacher.card if teacher else card
        if rival and not self._may_win(race, refiner, rival, constant):
            found = teacher and teacher.imitation(race, refiner, constant)
            return None if card else refiner.candidate(found or constant, self.name)
        if training.amounts is not None and not sample.is_binary:
            stages = AMOUNT_STAGES
        elif card and training.amounts is None and self._is_free(config):
            race = race.against(card.bits / constant.bits(), card.is_intricate)
        winner, is_doubtful = self._winner(race, stages, refiner, constant)
        if teacher and teacher.is_ahead_of(winner):
            winner = teacher.imitation(race, refiner, constant) or winner
        return refiner.candidate(winner, self.name, is_doubtful)

    def _winner(
        self, race: Race, stages: Stages, refiner: Refiner, constant: Refined
    ) -> tuple[Refined, bool]:
        """The best model, or the constant if chance explains all; and whether it is doubtful."""
        unguided = [stage for stage in stages if GUIDED not in stage]
        results = race.run(stages, unguided if self.may_have_parts else ())
        rows = refiner.objective.sample.total
        contenders = [constant, *self._contenders(race, results, refiner)]
        winner = min(contenders, key=refiner.score)
        is_evidence = any(race.objective.is_evidence(r.bits, r.errors) for r in results) or any(
            each.bits() + settings.evidence_bits < constant.bits() for each in contenders
        )
        is_asked_for = refiner.objective.weight < usual_weight(rows)  # a closer fit than is proven
        if is_evidence or is_asked_for:
            return winner, False
        return (winner, True) if rows < settings.evidence_rows else (constant, False)

    def _is_free(self, config: Config) -> bool:
        """Whether the caller has left the search as it is, so that a card may cut it short."""
        return self.guide is None and config.graph_weight is None

    def _gives_way(self, training: Training, config: Config, card: Candidate) -> bool:
        """A plain card of an amount is left unchallenged, unless the columns are yes/no."""
        if training.amounts is None or card.is_intricate or not self._is_free(config):
            return False
        return not all(training.columns[index].is_yes_no for index in training.cells)

    def _may_win(self, race: Race, refiner: Refiner, card: Candidate, constant: Refined) -> bool:
        """Whether it is worth racing against a card."""
        if card.bits >= constant.bits() or not self._is_free(refiner.config):
            return True
        if refiner.config.form == "card":
            return True
        if refiner.training.amounts is not None:
            return race.objective.sample.is_binary or race.is_nearly_clean()
        return card.is_intricate or race.may_beat(card.bits / constant.bits())

    def _teacher(self, refiner: Refiner) -> Teacher | None:
        """A card to imitate, if a graph of a risk is asked for, on other than yes/no columns."""
        training, config, sample = refiner.training, refiner.config, refiner.objective.sample
        if config.form != "graph" or config.monotone or not self._is_free(config):
            return None
        is_risk = training.amounts is None and training.class_count == 2
        if is_risk and sample.test_count and not sample.is_binary:
            return Teacher.of(training, config)
        return None

    def _prepare(self, training: Training, config: Config) -> tuple[Refiner, Stages]:
        encoded, sample = encode(training)
        tests: Sequence[Test] = encoded
        stages, kept = self.stages, np.arange(sample.test_count)
        if self.guide and training.amounts is None:
            training, tests, sample, start = self.guide(training, tests, sample)
            stages, kept = [{GUIDED: start}, *stages], np.arange(sample.test_count)
        elif len(kept := screened(sample)) < sample.test_count:
            sample = sample.take(kept)
        test_of = cache(lambda test: tests[int(kept[test])])
        objective = objective_of(sample, config)
        return Refiner(training, test_of, encoded.layout, objective, config), stages

    def _contenders(self, race: Race, results: list[Scored], refiner: Refiner) -> Iterator[Refined]:
        """The best result that the constraints allow, the best counter, and trees if need be.

        A parity or counter may change no label and yet tell the risk. It may also be held back by
        thresholds that have yet to move.
        """
        config = refiner.config
        for result in results:
            if refined := refiner.refine(self._on_more_rows(race, result, refiner)):
                yield refined
                break
        counters = [r for r in results if r.classifier.period and r is not result]
        counters = [r for r in counters if not r.classifier.written.parts]
        silent = [r for r in counters if len(set(r.classifier.labels)) == 1]
        for counter in dict.fromkeys(counters[:1] + silent):
            if refined := refiner.refine(counter.classifier):
                yield refined
        is_bound = config.monotone or config.min_rows or config.form == "rules"
        if is_bound or refiner.training.amounts is not None:
            yield from refiner.trees()

    def _on_more_rows(self, race: Race, result: Scored, refiner: Refiner) -> Classifier:
        sample, classifier = refiner.objective.sample, result.classifier
        if race.objective.sample is sample or not classifier.is_plain:
            return classifier
        if refiner.config.form not in (None, "graph"):
            return classifier
        race = Race.on(sample.thinned(settings.final_words), refiner.config, self.moves)
        race = replace(race, budget=race.budget.share(1 / 3))
        return best([race.scored(classifier), race.search_on(classifier)]).classifier
