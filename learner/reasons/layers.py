"""A compiled diagram read column by column, and the two sweeps that answer from it.

Glossary
    place  a column's position in the compiled order
    node   one question about a whole column, with a child for each of its states. Terminal k is
           node k, and the other numbers rise from the bottom layer to the top.
    box    a flag for each state of some places; the other places may hold anything
"""

from collections.abc import Callable, Mapping, Sequence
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
        return max(self.root + 1, self.terminal_count)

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

    def loosen(
        self, box: Box, terminal: int, choose: Callable[[int, np.ndarray], np.ndarray]
    ) -> Box:
        """Grow a box whose rows all reach `terminal`, one place at a time from the top.

        `choose(place, safe)` picks the place's new states from those that keep the terminal.
        A place that then holds anything is left out. Growing a lower place makes nothing safe at
        a higher one, so one pass is enough.
        """
        forces = self.forcing(box, terminal)
        reached = np.zeros(self.size, bool)
        reached[self.root] = True
        grown = {}
        for place, start, stop, children in self.layers:
            children = children[:, reached[start:stop]]
            if place in box and not (safe := forces[children].all(axis=1)).all():
                grown[place] = choose(place, safe)
                children = children[grown[place]]
            reached[children] = True
        return grown
