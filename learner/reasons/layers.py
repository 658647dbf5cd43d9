"""A compiled model read column by column, and the sweeps that answer from it.

Glossary
    place  a column's position in the compiled order
    node   one question about a whole column, with a child for each of its states. Terminal k is
           node k, and the other numbers rise from the bottom layer to the top.
    score  the end of the terminal that a row reaches, plus the points on its way
    box    a flag for each state of some places; the other places may hold anything
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from learner.reasons.boxes import Box, Boxes, joined

UNREACHED = 1 << 60  # above any score


class Layer(NamedTuple):
    """The nodes `start` to `stop`, which ask about one column."""

    place: int
    start: int
    stop: int
    children: np.ndarray  # (states, nodes)
    points: np.ndarray | None = None  # on the same edges; only a card has them

    def take(self, states: np.ndarray) -> "Layer":
        """The layer whose state k is this one's `states[k]`."""
        points = None if self.points is None else self.points[states]
        return self._replace(children=self.children[states], points=points)

    def onward(self, below: np.ndarray) -> np.ndarray:
        """For each edge, its points and its child's number in `below`."""
        return below[self.children] if self.points is None else below[self.children] + self.points


class ColumnGraph(NamedTuple):
    """A graph that asks about each column at most once on a path, so every path is possible.

    >>> layers = [Layer(0, 3, 4, np.array([[2], [1]])), Layer(1, 2, 3, np.array([[0], [1]]))]
    >>> either = ColumnGraph(layers, 3, np.arange(2))
    >>> either.asked([0, 1]), either.asked([1, 1])
    ([0, 1], [0])
    >>> either.cheapest([np.array([0, 5]), np.array([0, 2])], need=1)
    [0, 1]
    """

    layers: list[Layer]  # top down
    root: int
    ends: np.ndarray  # int64, for each terminal

    @property
    def size(self) -> int:
        """The number of nodes, with the terminals."""
        return self.layers[0].stop if self.layers else len(self.ends)

    @property
    def has_points(self) -> bool:
        return bool(self.layers) and self.layers[0].points is not None

    @property
    def places(self) -> list[int]:
        """Those that it asks about."""
        return [layer.place for layer in self.layers]

    def moved(self, place: int, states: np.ndarray) -> "ColumnGraph":
        """The graph in which state k of a place acts as `states[k]` does in this one."""
        return self._replace(
            layers=[x.take(states) if x.place == place else x for x in self.layers]
        )

    def flipped(self, top: int = 0) -> "ColumnGraph":
        """The graph whose score is `top` less this one's."""
        layers = [x if x.points is None else x._replace(points=-x.points) for x in self.layers]
        return ColumnGraph(layers, self.root, top - self.ends)

    def asked(self, states: Sequence[int]) -> list[int]:
        """The places on the path of the row that has these states."""
        node, places = self.root, []
        for place, start, _, children, _ in self.layers:
            if node >= start:
                places.append(place)
                node = children[states[place], node - start]
        return places

    def lowest(self, box: Mapping[int, np.ndarray]) -> np.ndarray:
        """For each node, the least score from there on among the rows of `box`."""
        lowest = np.resize(self.ends, self.size)
        for layer in reversed(self.layers):
            onward = layer.onward(lowest)
            onward = onward[box[layer.place]] if layer.place in box else onward
            lowest[layer.start : layer.stop] = onward.min(axis=0)
        return lowest

    def highest(self, box: Mapping[int, np.ndarray]) -> np.ndarray:
        return -self.flipped().lowest(box)

    def top_score(self, box: Box) -> int:
        return int(self.highest(box)[self.root])

    def cheapest(self, costs: Sequence[np.ndarray], need: int, toll: float = 0) -> list[int] | None:
        """The states of the cheapest row that scores `need` or more, in a graph without points.

        Each node on the way adds `toll`.
        Assumes that each place has a state of cost 0, which a path takes by skipping the place.
        """
        total = np.resize(np.where(self.ends >= need, 0, np.inf), self.size)
        for place, start, stop, children, _ in reversed(self.layers):
            total[start:stop] = (total[children] + costs[place][:, None]).min(axis=0) + toll
        if total[self.root] == np.inf:
            return None
        node, states = self.root, [int(cost.argmin()) for cost in costs]
        for place, start, _, children, _ in self.layers:
            if node >= start:
                states[place] = int((total[children[:, node - start]] + costs[place]).argmin())
                node = children[states[place], node - start]
        return states


class Gauge(NamedTuple):
    """A quantity, such as a risk or a flag, as a graph and its value at each score from 0 up.

    The value never falls as the score rises, so its extremes are shortest paths.
    """

    graph: ColumnGraph | Boxes
    values: np.ndarray

    @property
    def need(self) -> int:
        """For a flag, the least score at which it is set."""
        return int(self.values.searchsorted(True))


def loosen(
    flags: Sequence[Gauge], box: Box, choose: Callable[[int, np.ndarray], np.ndarray]
) -> Box:
    """Grow a box, one place at a time from the top, while its rows all have the flags set.

    `choose(place, safe)` picks a place's new states from those that keep the flags, and a place
    that could hold anything is left out. Growing a lower place makes nothing safe at a higher one,
    so one pass is enough.
    """
    if lists := [flag.graph for flag in flags if isinstance(flag.graph, Boxes)]:
        bad = np.hstack([flag.graph.ends < flag.need for flag in flags])
        return joined(lists).loosened(bad, box, choose)
    steps: dict[int, list[tuple[Layer, np.ndarray, np.ndarray]]] = {}
    for flag in flags:
        graph = flag.graph
        assert isinstance(graph, ColumnGraph)
        # The least that a row has gathered at each node, less what it needs in the end.
        lead = np.full(graph.size, UNREACHED)
        lead[graph.root], lowest = -flag.need, graph.lowest(box)
        for layer in graph.layers:
            steps.setdefault(layer.place, []).append((layer, lead, lowest))
    grown = {}
    for place, found in sorted(steps.items()):
        if place in box:
            worst = [(x.onward(low) + lead[x.start : x.stop]).min(axis=1) for x, lead, low in found]
            safe = np.minimum.reduce(worst) >= 0
            if not safe.all():
                grown[place] = choose(place, safe)
        for layer, lead, _ in found:
            _, start, stop, children, points = layer.take(grown[place]) if place in grown else layer
            leads = lead[start:stop] + (np.zeros_like(children) if points is None else points)
            np.minimum.at(lead, children.ravel(), leads.ravel())
    return grown
