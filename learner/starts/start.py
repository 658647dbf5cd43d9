"""What a start is: a function from a sample to the graphs from which a search may set out."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from learner.budget import Budget
from learner.graph import Graph
from learner.sample import Sample


class Seed(NamedTuple):
    """A graph over the sample's tests whose terminals are classes. It need not be ordered."""

    graph: Graph
    formula_bits: float | None = None  # the length of a formula that names this graph's function


Start = Callable[[Sample, Budget], Iterable[Seed]]
