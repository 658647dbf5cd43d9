"""A compiled diagram read column by column, and the sweeps that answer from it.

Glossary
    place  a column's position in the compiled order
    node   one question about a whole column, with a child for each of its states. Terminal k is
           node k, and the other numbers rise from the bottom layer to the top.
    box    a flag for each state of some places; the other places may hold anything
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np

Box = dict[int, np.ndarray]


class Layer(NamedTuple):
    """The nodes `start` to `stop`, which ask about one column."""

    place: int
    start: int
    stop: int
    children: np.ndarray  # (states, nodes)


class Path(NamedTuple):
    """The state taken at each place that a path asks about, and where it ends."""

    states: dict[int, int]
    terminal: int


class ColumnGraph(NamedTuple):
    """A graph that asks about each column at most once on a path, so every path is possible.

    >>> either = ColumnGraph(
    ...     [Layer(0, 3, 4, np.array([[2], [1]])), Layer(1, 2, 3, np.array([[0], [1]]))], 3, 2
    ... )
    >>> either.follow([0, 1])
    Path(states={0: 0, 1: 1}, terminal=1)
    >>> either.cheapest([np.array([0, 5]), np.array([0, 2])], np.array([False, True]))
    Path(states={0: 0, 1: 1}, terminal=1)
    """

    layers: list[Layer]  # top down
    root: int
    terminal_count: int

    @property
    def size(self) -> int:
        """The number of nodes, with the terminals."""
        return self.layers[0].stop if self.layers else self.terminal_count

    def follow(self, states: Sequence[int]) -> Path:
        """The path of the row that has these states."""
        return self._descend(lambda place, children: states[place])

    def cheapest(
        self, costs: Sequence[np.ndarray], targets: np.ndarray, toll: float = 0
    ) -> Path | None:
        """The cheapest path to a flagged terminal, given the cost of each state of each place.

        Each node on the way adds `toll`.
        Assumes that each place has a state of cost 0, which a path takes by skipping the place.
        """
        total = np.empty(self.size)
        total[: self.terminal_count] = np.where(targets, 0, np.inf)
        for place, start, stop, children in reversed(self.layers):
            total[start:stop] = (total[children] + costs[place][:, None]).min(axis=0) + toll
        if total[self.root] == np.inf:
            return None
        return self._descend(lambda place, children: int((total[children] + costs[place]).argmin()))

    def _descend(self, choose: Callable[[int, np.ndarray], int]) -> Path:
        node, states = self.root, {}
        for place, start, _, children in self.layers:
            if node >= start:
                states[place] = choose(place, children[:, node - start])
                node = int(children[states[place], node - start])
        return Path(states, node)

    def forcing(self, box: Mapping[int, np.ndarray], terminal: int) -> np.ndarray:
        """For each node, whether all the rows of `box` go from it to `terminal`."""
        forces = np.zeros(self.size, bool)
        forces[terminal] = True
        for place, start, stop, children in reversed(self.layers):
            forces[start:stop] = forces[children[box[place]] if place in box else children].all(0)
        return forces

    def shares(self) -> np.ndarray:
        """For each node, the chance of each terminal if all states were equally likely."""
        shares = np.eye(self.size, self.terminal_count)
        for _, start, stop, children in reversed(self.layers):
            shares[start:stop] = sum(shares[row] for row in children) / len(children)
        return shares


def loosen(
    goals: Sequence[tuple[ColumnGraph, int]],
    box: Box,
    choose: Callable[[int, np.ndarray], np.ndarray],
) -> Box:
    """Grow a box, one place at a time from the top, while it forces each graph to its terminal.

    The graphs share their layers. `choose(place, safe)` picks a place's new states from those that
    keep the terminals, and a place that could hold anything is left out. Growing a lower place
    makes nothing safe at a higher one, so one pass is enough.
    """
    forces = [graph.forcing(box, terminal) for graph, terminal in goals]
    reached = [np.arange(graph.size) == graph.root for graph, _ in goals]
    grown = {}
    for place, start, stop, children in goals[0][0].layers:
        ends = [children[:, flags[start:stop]] for flags in reached]
        if place in box:
            safe = reduce(
                and_, (f[found].all(axis=1) for f, found in zip(forces, ends, strict=True))
            )
            if not safe.all():
                grown[place] = choose(place, safe)
        for flags, found in zip(reached, ends, strict=True):
            flags[found[grown[place]] if place in grown else found] = True
    return grown
