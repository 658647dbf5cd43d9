"""Learning several outputs from one table."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from learner.methods.effort import Effort
from learner.methods.joining import joined
from learner.model import Fitted
from learner.table import Training

Learn = Callable[[Training, Effort], Fitted]


def learn_outputs(trainings: Sequence[Training], learn: Learn, effort: Effort) -> Fitted:
    return joined(learn_each(trainings, learn, effort), trainings[0])


def learn_each(trainings: Sequence[Training], learn: Learn, effort: Effort) -> list[Fitted]:
    """A model for each output, with an equal share of the time and nodes that are left."""
    models: list[Fitted] = []
    for training in trainings:
        left, now = len(trainings) - len(models), time.time()
        used = sum(model.n_nodes for model in models)
        share = replace(
            effort,
            max_nodes=effort.max_nodes and (effort.max_nodes - used) // left,
            deadline=now + (effort.deadline - now) / left,
            advance=lambda done: effort.advance(done / len(trainings)),
        )
        models.append(learn(training, share))
    return models
