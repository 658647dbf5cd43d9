"""The restrict start of the smog paper (section 4.1.3), after Coudert, Berthet and Madre (1989)."""

from collections.abc import Iterator

import numpy as np

import robdd
from learner.budget import Budget
from learner.objective import Objective, Seed
from learner.ordering import graph_of

MAX_CELLS = 200_000  # rows times tests, which bounds the nodes of the two diagrams


def restrict(objective: Objective, budget: Budget) -> Iterator[Seed]:
    """The labels as a diagram, simplified where no row, or rows that conflict, leave it free."""
    sample = objective.sample
    if sample.row_count * sample.test_count > MAX_CELLS:
        return
    rows = sample.unpacked(np.arange(sample.test_count)).T
    distinct, places = np.unique(rows, axis=0, return_inverse=True)
    seen = np.zeros((len(distinct), sample.class_count), bool)
    seen[places.ravel(), sample.row_classes] = True  # numpy 2.0.0 gives the places as a column
    agreed = seen.sum(1) == 1
    if agreed.any():
        names = [str(test) for test in range(sample.test_count)]
        bdd = robdd.BDD(names)
        labels = bdd.from_rows(names, distinct[agreed], seen[agreed].argmax(1))
        yield Seed.of(graph_of(bdd.restrict(labels, bdd.from_rows(names, distinct[agreed]))))
