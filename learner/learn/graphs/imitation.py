"""A graph of a risk that imitates a card, where the rows are too noisy to choose its tests.

This follows the born-again trees of Breiman and Shang (1996). Further rows are made by mixing
training rows of one class, and each is divided among the classes as the card predicts. With
more than two classes this predicts worse than a graph of the real rows.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from learner.learn import cards
from learner.learn.config import Candidate, Config
from learner.learn.graphs.race import Race, best
from learner.learn.graphs.refinement import Refined, Refiner
from learner.learn.graphs.tree import tree
from learner.sample import Sample
from learner.sample.packing import lay_out, merged, mix
from learner.settings import settings
from learner.table import Test, Training, read_training
from learner.table.evidence import with_target

PARTS = 15  # a row is divided among the classes in so many parts, which four bit planes hold


class Teacher(NamedTuple):
    """A card that sees only the order of each column's values, as a graph does."""

    ranks: Training  # its table, with a column for each of the real table's inputs
    card: Candidate

    @classmethod
    def of(cls, training: Training, config: Config) -> "Teacher | None":
        table, categorical = {}, []
        for at, (index, cells) in enumerate(training.cells.items()):
            codes = cells.ranks()[1]
            table[at] = np.where(codes < 0, np.nan, codes)
            if not (training.columns[index].is_ordered or training.columns[index].is_ranked):
                categorical.append(at)
        ranks = read_training(table, training.labels, None, None, categorical, [], task="classes")
        ranks = replace(ranks, weights=training.weights, unit=training.unit)
        card = cards.propose(ranks, Config(deadline=config.deadline, event=1))
        return cls(ranks, card) if card else None

    def is_ahead_of(self, graph: Refined) -> bool:
        """Whether the card knows much more. Nothing knows more than a graph without errors."""
        bits = settings.imitation_lead * self.card.bits + settings.imitation_lead_bits
        return not graph.leaves.is_exact and graph.bits() > bits

    def imitation(self, race: Race, refiner: Refiner, constant: Refined) -> Refined | None:
        """A graph for the card's labels, with a tree for its risks at each exit.

        Its leaves are fitted to the real rows.
        """
        sample = refiner.objective.sample
        labels, risks = self._samples(refiner.training, sample, refiner.test_of)
        scale = math.sqrt(max(constant.bits() - self.card.bits, 1))
        weight = settings.imitation_label_weight * scale
        objective = replace(refiner.objective, sample=labels, weight=weight)
        found = replace(race, objective=objective).run_start(tree, math.inf)
        objective = replace(objective, sample=risks, weight=settings.imitation_risk_weight * scale)
        pupil = replace(refiner, objective=objective, is_imitating=True)
        return pupil.settled(pupil.grown(best(found).classifier)) if found else None

    def _samples(
        self, training: Training, sample: Sample, test_of: Callable[[int], Test]
    ) -> tuple[Sample, Sample]:
        """The made-up rows on the tests of `sample`: with the card's labels, and with its risks."""
        sources = self._mixed_rows()
        model, count = self.card.finish(self.ranks), sources.shape[1]
        cells = {at: own.take(sources[at]) for at, own in self.ranks.cells.items()}
        chances = model.target.values(model.scores_of(cells, count)[0])
        mixed = {
            index: own.take(sources[at]) for at, (index, own) in enumerate(training.cells.items())
        }
        tests = map(test_of, range(sample.test_count))
        outcomes = np.array([test.outcomes(mixed[test.column.index]) for test in tests])
        offsets = np.random.default_rng(0).random((count, 1))
        shares = np.diff(np.floor(PARTS * chances.cumsum(1).clip(0, 1) + offsets), prepend=0)
        labels = np.eye(sample.class_count)[chances.argmax(1)]
        return _packed(sample, outcomes, labels), _packed(sample, outcomes, shares)

    def _mixed_rows(self) -> np.ndarray:
        """(columns, rows): the training row from which each made-up row takes each value."""
        ranks, random = self.ranks, np.random.default_rng(0)
        assert ranks.row_keys is not None
        rows, weights = merged(with_target(ranks.row_keys, ranks.labels, None), ranks.weights)
        order = np.argsort(ranks.labels[rows], kind="stable")
        rows, ends = rows[order], weights[order].cumsum()
        count, shape = settings.imitated_rows, (len(ranks.columns), settings.imitated_rows)
        own = rows[ends.searchsorted((np.arange(count) + 0.5) / count * ends[-1])]
        first, last = (
            ranks.labels[own].searchsorted(ranks.labels[own], s) for s in ("left", "right")
        )
        others = own[random.integers(first, last, shape, np.int64)]
        return np.where(random.random(shape) < settings.mixing_share, others, own)


def _packed(sample: Sample, outcomes: np.ndarray, weights: np.ndarray) -> Sample:
    """The rows with these outcomes of the sample's tests, and these whole weights in each class."""
    rows, labels = np.nonzero(weights)
    whole = weights[rows, labels].astype(np.int64)
    layout = lay_out(mix(rows.astype(np.uint64)), labels, whole)
    vectors = np.empty((sample.test_count, len(layout.rows)), np.uint64)
    layout.pack(rows, lambda chosen: outcomes.take(chosen, axis=1), vectors)
    return replace(
        sample,
        vectors=vectors,
        rows=layout.rows,
        word_classes=layout.word_classes,
        word_weights=layout.word_weights,
        unit=sample.total * layout.common_weight / whole.sum(),
    )
