"""The exact model of a PLA, straight from its cubes."""

import numpy as np

import robdd
from learner.graph import DescriptionLength
from learner.learn.config import Config
from learner.learn.logic.exact import check_size
from learner.learn.logic.shrinking import EXACT_WORK, NODE_LIMIT, Forest, forest_bits, shrunk
from learner.model import Fitted
from learner.model.census import Counts
from learner.model.readouts import Table
from learner.model.target import Target
from learner.table import Column, Threshold
from robdd import logic
from robdd.formats.pla import Pla


def learn_cubes(pla: Pla, config: Config) -> Fitted:
    """A shared ordered graph that equals the PLA on its care set. It has no rows to count."""
    bdd, budget = robdd.BDD(node_limit=NODE_LIMIT), config.budget(EXACT_WORK)
    bdd.configure(reordering=True)
    functions = logic.from_pla(bdd, pla._replace(inputs=list(map(str, range(len(pla.inputs))))))
    free, off, on = map(bdd.terminal, range(3))
    wanted = [bdd.ite(care, bdd.ite(u, on, off), free) for u, care in functions.values()]
    on_sets = [bdd.ite(u, on, off) for u, _ in functions.values()]  # often well filled already
    seeds = [Forest.of(bdd, on_sets)] if on_sets != wanted else []
    written = shrunk(Forest.of(bdd, wanted), budget, seeds).written()
    columns = tuple(
        Column(name, at, "integer", low=0, high=1) for at, name in enumerate(pla.inputs)
    )
    asked = written.asked()
    readout, leaves = Table(np.eye(2)), Counts(np.zeros((2, 2)), np.zeros(2))
    model = Fitted(
        columns=columns,
        tests=tuple(Threshold(columns[at], (0,), below=False) for at in asked),
        written=written.renumbered({test: at for at, test in enumerate(asked)}.__getitem__),
        targets=tuple(
            Target(
                name, "graph", np.arange(2), readout, np.array(written.scores(at)), leaves, event=1
            )
            for at, name in enumerate(pla.outputs)
        ),
        description_length=DescriptionLength(forest_bits(written, len(columns), 2), 0.0),
        stopped_early=budget.late,
    )
    check_size(model, config)
    return model
