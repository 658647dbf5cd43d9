"""What a start is: a function from a sample to the graphs from which a search may set out."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from learner.budget import Budget
from learner.graph import Graph
from learner.sample import Sample


class Seed(NamedTuple):
    """A graph over the sample's tests whose terminals are classes. It need not be ordered."""

    graph: Graph
    formula_bits: float | None = None  # the length of a formula that names this graph's function


Start = Callable[[Sample, Budget], Iterable[Seed]]

# Rows, and the graph weight for that many; in between it follows the logarithm of the rows.
WEIGHTS = {4: 0.08, 16: 0.15, 64: 0.35, 200: 0.6, 1000: 0.6, 12000: 0.8, 32000: 1.3}


def usual_weight(sample: Sample) -> float:
    """The default graph weight. Few rows cannot pay for any graph; many can pay for accidents."""
    return float(np.interp(np.log(sample.total), np.log(list(WEIGHTS)), list(WEIGHTS.values())))
