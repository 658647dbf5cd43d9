"""Learning several outputs from one table."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from learner.learn.config import Config
from learner.learn.logic.serving import can_serve, learn_served
from learner.model import Fitted
from learner.table import Training

Learn = Callable[[Training, Config], Fitted]


def learn_each(
    trainings: Sequence[Training], learn: Learn, config: Config, may_serve: bool
) -> list[Fitted]:
    """A model for each output. Each fit has an equal share of the time and nodes that are left."""
    fits: list[Fitted] = []
    may_serve = may_serve and config.max_nodes is None and can_serve(trainings)
    most_fits = len(trainings) * (3 if may_serve else 1)

    def learn_one(training: Training) -> Fitted:
        left, now = most_fits - len(fits), time.time()
        used = sum(model.n_nodes for model in fits)
        share = replace(
            config,
            max_nodes=config.max_nodes and (config.max_nodes - used) // left,
            deadline=now + (config.deadline - now) / left,
            advance=lambda done: config.advance(done / len(trainings)),
        )
        fits.append(learn(training, share))
        return fits[-1]

    return learn_served(trainings, learn_one) if may_serve else list(map(learn_one, trainings))
