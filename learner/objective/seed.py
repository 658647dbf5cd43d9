"""A label model over a sample's tests, in the form in which it was found."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from learner.graph import Graph
from learner.written import Form, Written

MAX_UNROLLED = 100_000


class Seed(NamedTuple):
    """The exits of a graph or of rules are classes. A graph need not be ordered.

    A card is a tally: its tests stand in series, and its total is read by `cuts` or by `period`.
    """

    written: Written
    form: Form = "graph"
    bits: float | None = None  # its length, if it is named by a formula or has parts
    labels: tuple[int, ...] = ()  # a tally's class for each band or remainder
    cuts: tuple[int, ...] | None = None  # the highest total of each band but the last
    period: int | None = None

    @classmethod
    def of(cls, graph: Graph, form: Form = "graph", bits: float | None = None) -> "Seed":
        return cls(Written.of(graph), form, bits)

    @property
    def is_plain(self) -> bool:
        """Whether it is a graph without parts, which the search can edit once it is ordered."""
        return self.form == "graph" and not self.written.parts

    @property
    def graph(self) -> Graph:
        """An equal graph over classes, without points and parts."""
        if self.form != "card" and not self.written.parts:
            return self.written.graph
        return self.written.unrolled(lambda score: int(self.classes(score)), MAX_UNROLLED)

    def classes(self, scores: np.ndarray | int) -> np.ndarray:
        """The class that each score stands for."""
        if self.form != "card":
            return np.asarray(scores)
        return np.array(self.labels)[self.leaves(scores)]

    def leaves(self, totals: np.ndarray | int) -> np.ndarray:
        """A tally's band or remainder for each total."""
        return (
            np.mod(totals, self.period) if self.period else np.searchsorted(self.cuts or (), totals)
        )

    def renumbered(self, tests: Sequence[int]) -> "Seed":
        return self._replace(written=self.written.renumbered(tests.__getitem__))
