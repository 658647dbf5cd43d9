"""Decision diagrams that ask about each column once, and the sweeps that answer from them.

A node asks about a whole column and has a child for each of the column's states, so every path is
a possible row. The edges may carry points, as in Lai and Sastry's edge-valued BDD (1992). A row's
score is the sum of the points on its path and the end of its terminal. It is a vector, since a card
for many classes has a total for each. Scores are whole numbers held as floats, which is exact.

Terminal k is node k, and the other numbers rise from the bottom layer to the top. The layers stand
in the order of their places, which are the columns' positions in a `Space`.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

import robdd

Box = dict[int, np.ndarray]  # a flag for each state of some places; the others may hold anything
Costs = Sequence[np.ndarray]  # for each place and state; some state costs 0, and inf forbids one

BATCH_CELLS = 1 << 16
MAX_CELLS = 40_000_000  # nodes times totals in a table of costs, which takes 8 bytes for each


class Layer(NamedTuple):
    """The nodes `start` to `stop`, which ask about one column."""

    place: int
    start: int
    stop: int
    children: np.ndarray  # (states, nodes)
    points: np.ndarray | None = None  # (states, nodes, scores); only a card has them

    def take(self, states: np.ndarray) -> "Layer":
        """The layer whose state k is this one's `states[k]`."""
        points = None if self.points is None else self.points[states]
        return self._replace(children=self.children[states], points=points)

    def onward(self, below: np.ndarray) -> np.ndarray:
        """For each edge, its points plus its child's entry in `below`."""
        return below[self.children] if self.points is None else below[self.children] + self.points


class Diagram(NamedTuple):
    """Layers of nodes above some terminals.

    >>> layers = [Layer(0, 3, 4, np.array([[2], [1]])), Layer(1, 2, 3, np.array([[0], [1]]))]
    >>> either = Diagram(layers, 3, np.array([[0.0], [1.0]]))
    >>> either.asked([0, 1]), either.asked([1, 1])
    ([0, 1], [0])
    >>> either.cheapest(np.array([False, True]), [np.array([0, 5]), np.array([0, 2])])
    [0, 1]
    """

    layers: list[Layer]  # top down
    root: int
    ends: np.ndarray  # (terminals, scores)

    @property
    def size(self) -> int:
        """The number of nodes, with the terminals."""
        return self.layers[0].stop if self.layers else len(self.ends)

    @property
    def has_points(self) -> bool:
        return any(layer.points is not None for layer in self.layers)

    def moved(self, place: int, states: np.ndarray) -> "Diagram":
        """The diagram in which state k of a place acts as `states[k]` does in this one."""
        layers = [layer.take(states) if layer.place == place else layer for layer in self.layers]
        return self._replace(layers=layers)

    def mapped(self, weights: np.ndarray, offsets: np.ndarray | float = 0) -> "Diagram":
        """The diagram whose score is `score @ weights + offsets`."""
        layers = [
            layer if layer.points is None else layer._replace(points=layer.points @ weights)
            for layer in self.layers
        ]
        return Diagram(layers, self.root, self.ends @ weights + offsets)

    def relabelled(self, scores: np.ndarray) -> "Diagram":
        """The diagram with `scores[k]` for the score k. It must have no points."""
        return self._replace(ends=scores[self.ends.astype(np.intp)].astype(float))

    def asked(self, states: Sequence[int]) -> list[int]:
        """The places on the path of the row that has these states."""
        node, places = self.root, []
        for place, start, _, children, _ in self.layers:
            if node >= start:
                places.append(place)
                node = children[states[place], node - start]
        return places

    def highest(self, box: Box) -> np.ndarray:
        """For each node, the greatest of each score from there on, among the rows of `box`."""
        return self._sweep(box, np.maximum)

    def lowest(self, box: Box) -> np.ndarray:
        return self._sweep(box, np.minimum)

    def _sweep(self, box: Box, best: np.ufunc) -> np.ndarray:
        found = np.empty((self.size, self.ends.shape[1]))
        found[: len(self.ends)] = self.ends
        for layer in reversed(self.layers):
            onward = layer.onward(found)
            allowed = onward[box[layer.place]] if layer.place in box else onward
            found[layer.start : layer.stop] = best.reduce(allowed)
        return found

    def scores(self, box: Box) -> np.ndarray:
        """The scores that the rows of `box` have, in a diagram with one score."""
        if self.has_points:
            costs = {place: np.where(flags, 0, np.inf) for place, flags in box.items()}
            return CostTable(self, costs).scores
        is_reached = np.arange(self.size) == self.root
        for layer in self.layers:
            children = layer.children[box.get(layer.place, slice(None))]
            is_reached[children[:, is_reached[layer.start : layer.stop]]] = True
        return self.ends[is_reached[: len(self.ends)], 0].astype(np.intp)

    def cheapest(self, flags: np.ndarray, costs: Costs, toll: float = 0) -> list[int] | None:
        """The states of the cheapest row whose one score is flagged. Each node adds `toll`."""
        diagram = self
        if not self.has_points:
            diagram, flags = self.relabelled(flags), np.array([False, True])
        table = CostTable(diagram, {place: cost + toll for place, cost in enumerate(costs)})
        wanted = np.flatnonzero(flags[table.scores])
        if not len(wanted):
            return None
        return table.states(table.scores[wanted[table.costs[wanted].argmin()]], costs)


class CostTable:
    """The least cost of a row for each value of a diagram's first score: the knapsack recurrence.

    A row costs the sum of its states' costs, plus its second score if the diagram has one. Time and
    memory grow with the number of nodes times the span of the first score.
    """

    def __init__(self, diagram: Diagram, costs: dict[int, np.ndarray]) -> None:
        self.diagram, self.state_costs = diagram, costs
        self.lowest = diagram.lowest({})[:, 0].astype(np.int64)
        spans = diagram.highest({})[:, 0].astype(np.int64) - self.lowest + 1
        # A node's entry k is the least cost of scoring k more than its lowest from there on. The
        # entries of all nodes lie in one array, with enough inf between them that a parent can read
        # any child's entries shifted.
        gaps = np.zeros(diagram.size, np.int64)
        for layer in diagram.layers:
            widest, children = spans[layer.start : layer.stop].max(), layer.children
            gaps[children] = np.maximum(gaps[children], widest - spans[children])
        stops = (spans + np.maximum(gaps, np.append(gaps[1:], 0))).cumsum() + gaps[0]
        if stops[-1] > MAX_CELLS:
            raise robdd.NodeLimitError
        self.starts, self.spans = np.append(gaps[0], stops[:-1]), spans
        self.cells = np.full(stops[-1], np.inf)
        self.cells[self.starts[: len(diagram.ends)]] = diagram.ends[:, 1:].sum(axis=1)
        for layer in reversed(diagram.layers):
            self._fill(layer)
        least = self.cells[self.starts[diagram.root] :][: spans[diagram.root]]
        reached = np.flatnonzero(least < np.inf)
        self.scores, self.costs = reached + self.lowest[diagram.root], least[reached]

    def _edges(self, layer: Layer) -> tuple[np.ndarray, np.ndarray]:
        """For each edge, how far it shifts its child's entries, and what it costs."""
        shifts = self.lowest[layer.children] - self.lowest[layer.start : layer.stop]
        costs = np.zeros(shifts.shape)
        if layer.place in self.state_costs:
            costs += self.state_costs[layer.place][:, None]
        if layer.points is not None:
            shifts += layer.points[..., 0].astype(np.int64)
            costs += layer.points[..., 1:].sum(axis=2)
        return shifts, costs

    def _fill(self, layer: Layer) -> None:
        starts, spans = (own[layer.start : layer.stop] for own in (self.starts, self.spans))
        window, (shifts, costs) = np.arange(spans.max()), self._edges(layer)
        size = max(1, BATCH_CELLS // (len(shifts) * spans.max()))
        for first in range(0, len(spans), size):
            nodes = slice(first, first + size)
            firsts = self.starts[layer.children[:, nodes]] - shifts[:, nodes]
            found = self.cells[firsts[:, :, None] + window]
            found += costs[:, nodes, None]
            node, entry = np.nonzero(window < spans[nodes, None])
            self.cells[starts[nodes][node] + entry] = found.min(axis=0)[node, entry]

    def cheapest(self, least_score: int, costs: Costs) -> tuple[float, list[int] | None]:
        """The cost and the states of the cheapest row that scores at least so much, if any does."""
        found = np.where(self.scores >= least_score, self.costs, np.inf)
        if found.min() == np.inf:
            return np.inf, None
        return found.min(), self.states(self.scores[found.argmin()], costs)

    def states(self, score: int, costs: Costs) -> list[int]:
        """The cheapest row with this score. A place that it skips takes its cheapest in `costs`."""
        node, states = self.diagram.root, [int(cost.argmin()) for cost in costs]
        entry = score - self.lowest[node]
        for layer in self.diagram.layers:
            if node >= layer.start:
                children = layer.children[:, node - layer.start]
                shifts, prices = (array[:, node - layer.start] for array in self._edges(layer))
                onward = self.cells[self.starts[children] + entry - shifts]
                states[layer.place] = state = int((onward + prices).argmin())
                node, entry = children[state], entry - shifts[state]
        return states


def product(first: Diagram, second: Diagram, node_limit: int) -> Diagram:
    """The diagram whose score is the first one's followed by the second one's."""
    diagrams, base = (first, second), second.size
    by_place = [{layer.place: layer for layer in diagram.layers} for diagram in diagrams]
    has_points = first.has_points or second.has_points
    # A pair of nodes u and v has the key u * base + v.
    root = first.root * base + second.root
    waiting, found, size = np.array([root], np.int64), [], 0
    for place in sorted(by_place[0].keys() | by_place[1].keys()):
        layers = [own.get(place) for own in by_place]
        state_count = max(len(layer.children) for layer in layers if layer)
        sides = list(zip(diagrams, layers, np.divmod(waiting, base), strict=True))
        is_asked = np.any([nodes >= layer.start for _, layer, nodes in sides if layer], axis=0)
        size += is_asked.sum()
        width = first.ends.shape[1] + second.ends.shape[1] if has_points else 1
        if size > node_limit or is_asked.sum() * state_count * width > MAX_CELLS:
            raise robdd.NodeLimitError
        if is_asked.any():
            steps = [follow(d, layer, nodes[is_asked], state_count) for d, layer, nodes in sides]
            children = steps[0][0] * base + steps[1][0]
            points = np.concatenate([steps[0][1], steps[1][1]], axis=2) if has_points else None
            found.append((place, waiting[is_asked], children, points))
            waiting = np.union1d(waiting[~is_asked], children)
    keys = np.concatenate([waiting, *(own for _, own, _, _ in reversed(found))])
    order = keys.argsort()

    def number(wanted: np.ndarray | int) -> np.ndarray:
        return np.asarray(order[keys.searchsorted(wanted, sorter=order)])

    joint, stop = [], len(keys)
    for place, own, children, points in found:
        joint.append(Layer(place, stop - len(own), stop, number(children), points))
        stop -= len(own)
    ends = np.hstack([first.ends[waiting // base], second.ends[waiting % base]])
    return Diagram(joint, int(number(root)), ends)


def follow(
    diagram: Diagram, layer: Layer | None, nodes: np.ndarray, state_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The child and the points for each state and node. A node below the layer stays as it is."""
    children = np.tile(nodes, (state_count, 1))
    points = np.zeros((*children.shape, diagram.ends.shape[1]))
    if layer is not None:
        here = np.flatnonzero(nodes >= layer.start)
        children[:, here] = layer.children[:, nodes[here] - layer.start]
        if layer.points is not None:
            points[:, here] = layer.points[:, nodes[here] - layer.start]
    return children, points


def loosen(
    diagram_margins: Sequence[tuple[Diagram, Callable[[np.ndarray], np.ndarray]]],
    box: Box,
    choose: Callable[[int, np.ndarray], np.ndarray],
) -> Box:
    """Grow a box, one place at a time from the top, while no row in it has a margin below 0.

    Each diagram comes with a margin, a function of its scores that never falls as one rises.
    `choose(place, safe)` picks a place's new states from those that are safe, and a place that
    could hold anything is left out. Growing a lower place makes nothing safe at a higher one, so
    one pass is enough.
    """
    steps: dict[int, list[tuple[Layer, np.ndarray, np.ndarray, Callable]]] = {}
    for diagram, margin in diagram_margins:
        lowest = diagram.lowest(box)
        gathered = np.full_like(lowest, np.inf)  # the least that a row has on arriving at a node
        gathered[diagram.root] = 0
        for layer in diagram.layers:
            steps.setdefault(layer.place, []).append((layer, gathered, lowest, margin))
    grown = {}
    for place, found in sorted(steps.items()):
        if place in box:
            safe = np.ones_like(box[place])
            for layer, gathered, lowest, margin in found:
                here = gathered[layer.start : layer.stop]
                if (here < np.inf).any():
                    safe &= margin((layer.onward(lowest) + here).min(axis=1)) >= 0
            if not safe.all():
                grown[place] = choose(place, safe | box[place])
        for layer, gathered, _, _ in found:
            _, start, stop, children, points = layer.take(grown[place]) if place in grown else layer
            here = gathered[start:stop].copy()
            np.minimum.at(gathered, children, here if points is None else here + points)
    return grown


def distinct_rows(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The position of one row of each kind, and each row's kind. Equal means equal in bytes."""
    padded = np.ascontiguousarray(np.pad(table, ((0, 0), (0, 1))))
    keys = padded.view(f"V{padded.shape[1] * padded.itemsize}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
