"""From a classifier over a table's tests to a model, with its counts and its length."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from learner.learn.config import Config
from learner.learn.graphs.objective import Classifier
from learner.model import Fitted, assembly
from learner.model.readouts import Table
from learner.objective.description import description_length, leaf_evidence
from learner.objective.targets import leaf_probabilities
from learner.table import Test, Training
from learner.table.decimals import avoid_huge_gap


def assemble(
    training: Training,
    tests: Sequence[Test],
    classifier: Classifier,
    config: Config | None = None,
    values: np.ndarray | None = None,
) -> Fitted:
    """The model of a classifier whose test numbers index `tests` and whose exits are leaves.

    `values` has a row for each leaf. By default they are class probabilities from the training
    rows, with the more doubt the more `bits` the classifier has.
    """
    config, labels = config or Config(), classifier.labels
    readout = Table(
        np.eye(len(labels)) if values is None else values, classifier.cuts, classifier.period
    )
    asked = classifier.written.asked()
    own = [tests[number] for number in asked]
    training = training.gathered(own)
    model = assembly.assemble(
        training,
        [avoid_huge_gap(test, training.cells[test.column.index]) for test in own],
        classifier.written.on_tests(asked),
        classifier.form,
        readout,
        event=config.event,
        monotone=config.monotone,
        min_rows=config.min_rows,
    )
    if values is None:
        target = model.target
        places = target.places(model.scores_of(training.cells, training.row_count)[0])
        counts = leaf_evidence(training, places, len(labels))
        values = leaf_probabilities(counts, target.leaves.weights, labels, classifier.bits or 0)
        model = model.with_target(readout=replace(readout, values=values))
    return replace(model, description_length=description_length(model, training))
