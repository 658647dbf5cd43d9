"""A search for rows on which two graphs part.

The graph of all such rows can be as large as the product of the two, so it is never built. The
graphs share their nodes, and two different nodes always disagree on some row. The search therefore
backtracks only because of the rows that it has been told to avoid.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import repeat
from operator import mul

import numpy as np

import robdd
from learner.reasons.examples import Example
from learner.reasons.layers import ColumnGraph
from learner.reasons.space import Space
from learner.table.domain import STRANGE

Nodes = tuple[int, int, int]  # one of each graph, and one of the rows to avoid
Reader = Callable[[int], tuple[int, list[int], list[float]]]

COVERED = 1  # the terminal of the rows to avoid


class Search:
    """Finds rows with two terminals, those without strange values first."""

    def __init__(self, space: Space, graphs: Sequence[ColumnGraph], node_limit: int) -> None:
        self.space, self.graphs, self.node_limit = space, graphs, node_limit
        self.choices = [domain.choices() for domain in space.domains]
        self.oddness_limit = STRANGE - 1
        self.read = self._reader(graphs[0])

    def find(self, covered: robdd.Function) -> Example | None:
        """A row outside `covered`, which may only grow from one call to the next."""
        avoided = self.space.read(covered)
        states = self._descend(avoided)
        if states is None and self.oddness_limit < STRANGE:
            self.oddness_limit = STRANGE
            states = self._descend(avoided)
        if states is None:
            return None
        row = [states.get(at, found.index(min(found))) for at, found in enumerate(self.choices)]
        paths = [graph.follow(row) for graph in self.graphs]
        return Example(
            choices=[found[state] for found, state in zip(self.choices, row, strict=True)],
            asked=sorted({place for path in paths for place in path.states}),
            terminals=tuple(path.terminal for path in paths),
        )

    def _descend(self, avoided: ColumnGraph) -> dict[int, int] | None:
        """The states along a depth-first path to two terminals."""
        read_avoided = self._reader(avoided)
        start = self.graphs[0].root, self.graphs[1].root, avoided.root
        came_from: dict[Nodes, tuple[Nodes, int, int] | None] = {start: None}
        stack = [start] if avoided.root != COVERED else []
        while stack:
            nodes = stack.pop()
            place, steps = self._steps(nodes, read_avoided)
            if place == len(self.choices):
                states = {}
                while step := came_from[nodes]:
                    nodes, place, state = step
                    states[place] = state
                return states
            fresh = []
            for state, following in steps:
                if following not in came_from:
                    came_from[following] = nodes, place, state
                    fresh.append(following)
            stack += reversed(fresh)
            if len(came_from) > self.node_limit:
                raise robdd.NodeLimitError
        return None

    def _steps(self, nodes: Nodes, read_avoided: Reader) -> tuple[int, list[tuple[int, Nodes]]]:
        """The next place, and its useful states with the nodes that they lead to.

        Nodes that look most apart come first, since those give broad rules.
        """
        found = self.read(nodes[0]), self.read(nodes[1]), read_avoided(nodes[2])
        place = min(at for at, _, _ in found)
        if place == len(self.choices):
            return place, []
        ends = [
            children if at == place else repeat(node)
            for node, (at, children, _) in zip(nodes, found, strict=True)
        ]
        ranked = []
        for state, (choice, u, v, w) in enumerate(zip(self.choices[place], *ends, strict=False)):
            if u != v and w != COVERED and choice.oddness <= self.oddness_limit:
                apart = (1 - sum(map(mul, self.read(u)[2], self.read(v)[2]))) * read_avoided(w)[2][
                    0
                ]
                ranked.append((choice.oddness, -apart, choice.distance, state, (u, v, w)))
        return place, [step[-2:] for step in sorted(ranked)]

    def _reader(self, graph: ColumnGraph) -> Reader:
        """From a node to its place, its children and its `shares`. Terminals come last."""
        shares, layers = graph.shares(), graph.layers[::-1]
        starts, last = np.array([layer.start for layer in layers]), len(self.choices)

        @cache
        def read(node: int) -> tuple[int, list[int], list[float]]:
            if node < graph.terminal_count:
                return last, [], shares[node].tolist()
            place, start, _, children = layers[starts.searchsorted(node, "right") - 1]
            return place, children[:, node - start].tolist(), shares[node].tolist()

        return read
