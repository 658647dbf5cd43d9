"""The best row for two scores at once: one that should be high, and one that should be low.

The graphs are walked together from the top. Of the partial rows that meet at the same nodes, only
those on the Pareto front go on (Nemhauser and Ullmann, "Discrete Dynamic Programming and Capital
Allocation", 1969), and only while shortest paths say that they could still beat the best row known.
A narrow first pass finds a good row, which lets the exact pass drop most of the others.

Glossary
    gain   the first graph's score
    loss   the second graph's score, plus the costs of the row's states
    worth  what is sought: it never falls with the gain, and never rises with the loss
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

import robdd
from learner.reasons.layers import ColumnGraph, Layer

Worth = Callable[[np.ndarray, np.ndarray], np.ndarray]

NOTHING = ColumnGraph([], 0, np.zeros(1, np.int64))  # every row scores 0
BEAM = 64  # the partial rows of the first pass


class Best(NamedTuple):
    states: list[int]
    worth: float


class Frontier:
    """A search among the rows of finite cost on which `avoided` scores 0.

    Each place has a state of cost 0. Each place that a row is asked about costs `toll` more.
    """

    def __init__(
        self,
        first: ColumnGraph,
        second: ColumnGraph,
        costs: Sequence[np.ndarray],
        toll: float = 0,
        avoided: ColumnGraph = NOTHING,
    ) -> None:
        self.graphs, self.costs, self.toll = (first, second, avoided), costs, toll
        box = {place: cost < np.inf for place, cost in enumerate(costs) if cost.max() == np.inf}
        self.bounds = first.highest(box), second.lowest(box), avoided.lowest(box)
        self.steps: dict[int, list[tuple[int, Layer]]] = {}
        for number, graph in enumerate(self.graphs):
            for layer in graph.layers:
                self.steps.setdefault(layer.place, []).append((number, layer))

    def best(self, worth: Worth, floor: float, limit: int, is_any: bool = False) -> Best | None:
        """The row of the greatest worth above `floor`, or with `is_any` a good one."""
        found, is_exact = self._sweep(worth, floor, min(BEAM, limit), "any" if is_any else "narrow")
        if is_exact or (found and is_any):
            return found
        return self._sweep(worth, found.worth if found else floor, limit, "exact")[0] or found

    def can_lead(self, limit: int) -> bool:
        """Whether some row gains more than it loses. That is one sum, so it takes no front."""
        found, _ = self._sweep(lambda gain, loss: gain - loss, 0, limit, "sum")
        return found is not None

    def _sweep(self, worth: Worth, floor: float, width: int, mode: str) -> tuple[Best | None, bool]:
        """The best row found, and whether the front always kept within `width`.

        Past that, "narrow" and "any" drop the least hopeful rows, and "exact" and "sum" give up.
        "any" settles for the first rows to end, and "sum" counts the gain against the loss.
        """
        nodes = np.array([[graph.root] for graph in self.graphs])
        gain, loss, trail, is_exact = np.zeros(1, np.int64), np.zeros(1), [], True
        hope = self._hope(worth, nodes, gain, loss)
        terminal_counts = [[len(graph.ends)] for graph in self.graphs]
        for place, layers in sorted(self.steps.items()):
            if not (hope > floor).any():
                break
            if all(nodes[number].max() < layer.start for number, layer in layers):
                continue
            states, count = np.flatnonzero(self.costs[place] < np.inf), len(gain)
            nodes, gain, loss = self._step(layers, states, nodes, gain, loss)
            if mode == "sum":
                gain, loss = np.zeros_like(gain), loss - gain
            hope = self._hope(worth, nodes, gain, loss)
            kept = np.flatnonzero(hope > floor)
            meeting = np.ravel_multi_index(nodes[:, kept], [graph.size for graph in self.graphs])
            kept = kept[_undominated(meeting, gain[kept], loss[kept])]
            if mode == "any" and (is_done := (nodes[:, kept] < terminal_counts).all(axis=0)).any():
                kept = kept[is_done]
            if len(kept) > width:
                if mode in ("exact", "sum"):
                    raise robdd.NodeLimitError
                kept, is_exact = kept[np.lexsort((loss[kept], -hope[kept]))[:width]], False
            nodes, gain, loss, hope = nodes[:, kept], gain[kept], loss[kept], hope[kept]
            trail.append((place, states, count, kept))
        if not (hope > floor).any():
            return None, is_exact
        at = np.lexsort((loss, -hope))[0]
        best = Best([int(cost.argmin()) for cost in self.costs], float(hope[at]))
        for place, states, count, kept in reversed(trail):
            state, at = divmod(kept[at], count)
            best.states[place] = int(states[state])
        return best, is_exact

    def _hope(
        self, worth: Worth, nodes: np.ndarray, gain: np.ndarray, loss: np.ndarray
    ) -> np.ndarray:
        """For each partial row, a worth that no completion of it passes."""
        most, least, is_avoided = (b[at] for b, at in zip(self.bounds, nodes, strict=True))
        return np.where(is_avoided, -np.inf, worth(gain + most, loss + least))

    def _step(
        self,
        layers: list[tuple[int, Layer]],
        states: np.ndarray,
        nodes: np.ndarray,
        gain: np.ndarray,
        loss: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each partial row with each state at the next place, the first state's rows first."""
        moved = np.repeat(nodes[:, None], len(states), axis=1)
        sums = (
            gain[None].repeat(len(states), 0),
            loss + self.costs[layers[0][1].place][states, None],
        )
        for number, (_, start, _, children, points) in layers:
            here = np.flatnonzero(nodes[number] >= start)
            edges = states[:, None], nodes[number, here] - start
            moved[number][:, here] = children[edges]
            if points is not None:
                sums[number][:, here] += points[edges]
            if self.toll:
                sums[1][:, here] += self.toll / len(self.graphs)
        return moved.reshape(len(nodes), -1), sums[0].ravel(), sums[1].ravel()


def _undominated(groups: np.ndarray, gain: np.ndarray, loss: np.ndarray) -> np.ndarray:
    """The positions that none in the same group matches in both gain and loss.

    >>> _undominated(np.array([7, 7, 7, 9]), np.array([1, 2, 3, 0]), np.array([5, 4, 6, 9]))
    array([1, 2, 3])
    """
    if not len(groups):
        return groups
    order = np.lexsort((-gain, loss, groups))
    groups, record = groups[order], gain[order]
    # Each group is lifted above all before it, so one running maximum serves them all.
    record[1:] += (groups[1:] != groups[:-1]).cumsum() * (np.ptp(gain) + 1)
    is_new = np.ones(len(order), bool)
    is_new[1:] = record[1:] > np.maximum.accumulate(record)[:-1]
    return order[is_new]
