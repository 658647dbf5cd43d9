"""From a written graph over a table's tests to a model: its leaves, counts and probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from learner.learn.config import Config
from learner.model import Fitted, assembly
from learner.model.readouts import Table
from learner.objective.description import description_length, leaf_evidence
from learner.objective.labels import leaf_probabilities
from learner.table import Test, Training
from learner.table.decimals import avoid_huge_gap
from learner.written import Form, Written


@dataclass(frozen=True)
class Solution:
    """What a method has found for one output. `cuts` and `period` are those of `Table`."""

    written: Written
    form: Form
    model_bits: float
    labels: Sequence[int] = ()  # the class of each leaf, unless `readout` is given
    cuts: tuple[int, ...] | None = None
    period: int | None = None
    readout: Table | None = None


def assemble(
    training: Training, tests: Sequence[Test], solution: Solution, config: Config | None = None
) -> Fitted:
    """The model of a solution whose test numbers index `tests`. It keeps the tests that it asks."""
    config = config or Config()
    readout = solution.readout or Table(
        np.eye(len(solution.labels)), solution.cuts, solution.period
    )
    asked = list(dict.fromkeys(solution.written.asked()))
    own = [tests[number] for number in asked]
    model = assembly.assemble(
        training,
        [avoid_huge_gap(test, training.cells[test.column.index]) for test in own],
        solution.written.renumbered(asked.index),
        solution.form,
        readout,
        event=config.event,
        monotone=config.monotone,
        min_rows=config.min_rows,
    )
    target = model.target
    if solution.readout is None:
        places = target.places(model.scores_of(training.cells, training.row_count)[0])
        counts = leaf_evidence(training, places, len(solution.labels))
        values = leaf_probabilities(
            counts, target.leaves.weights, solution.labels, solution.model_bits
        )
        readout = Table(values, solution.cuts, solution.period)
    model = model.with_target(readout=readout)
    return replace(model, description_length=description_length(model, training))
