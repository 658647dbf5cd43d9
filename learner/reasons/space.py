"""Possible rows as `robdd` variables, and written graphs built on them.

A column's state is written in binary on adjacent variables, and spare codes repeat its last state.
Every assignment is therefore a possible row, and no operation has a constraint to carry along.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

import robdd
from learner.graph import Graph
from learner.reasons.layers import ColumnGraph, Layer
from learner.table.domain import Domain
from learner.table.tests import Test


class Space:
    """Columns in an order, each with the variables that spell its state."""

    def __init__(self, domains: Sequence[Domain]) -> None:
        self.domains = list(domains)
        self.places = {domain.column.name: place for place, domain in enumerate(domains)}
        self.owners = {t: (p, at) for p, d in enumerate(domains) for at, t in enumerate(d.tests)}
        self.bits = [
            [f"{place}.{bit}" for bit in reversed(range((len(d.signatures) - 1).bit_length()))]
            for place, d in enumerate(domains)
        ]

    def manager(self, node_limit: int) -> robdd.BDD:
        return robdd.BDD([name for names in self.bits for name in names], node_limit=node_limit)

    def outcomes(self, tests: Sequence[Test], states: Sequence[int]) -> list[bool]:
        """What each test says of the row that has these states."""
        owners = map(self.owners.__getitem__, tests)
        return [self.domains[place].signatures[states[place]][at] for place, at in owners]

    def function(self, bdd: robdd.BDD, place: int, flags: Sequence[Any]) -> robdd.Function:
        """True where a column has one of the flagged states."""
        spare = 2 ** len(self.bits[place]) - len(flags)
        parts = [bdd.true if flag else bdd.false for flag in (*flags, *[flags[-1]] * spare)]
        for name in reversed(self.bits[place]):
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [u if u is v else bdd.find_or_add(name, u, v) for u, v in pairs]
        return parts[0]

    def holds(self, bdd: robdd.BDD, tests: Sequence[Test]) -> list[robdd.Function]:
        """Where each test holds."""
        return [self.function(bdd, place, flags.tolist()) for place, flags in self.passing(tests)]

    def passing(self, tests: Sequence[Test]) -> list[tuple[int, np.ndarray]]:
        """Each test's place, and its outcome for each state there."""
        return [
            (place, np.array([found[at] for found in self.domains[place].signatures]))
            for place, at in map(self.owners.__getitem__, tests)
        ]

    def build(self, bdd: robdd.BDD, graph: Graph, tests: Sequence[Test]) -> robdd.Diagram:
        """The diagram that gives each possible row its terminal in `graph`."""
        holds = self.holds(bdd, tests)
        last_use = {ref: at for at, (_, *refs) in enumerate(graph.nodes) for ref in refs}
        built = {ref: bdd.terminal(~ref) for ref in (graph.root, *last_use) if ref < 0}
        for at, (test, low, high) in enumerate(graph.nodes):
            built[at] = bdd.ite(holds[test], built[high], built[low])
            for ref in {low, high}:
                if last_use[ref] == at:
                    del built[ref]
        return built[graph.root]

    def read(
        self, diagrams: Sequence[robdd.Diagram | robdd.Function], terminal_count: int = 2
    ) -> list[ColumnGraph]:
        """The graphs with the bits of each column joined into one question. They share layers."""
        level, edges, roots = _table(diagrams, terminal_count)
        is_entry = np.zeros(len(level), bool)
        is_entry[roots] = True
        found, stop = [], 0
        for place, names in enumerate(self.bits):
            first, stop = stop, stop + len(names)
            entries = np.flatnonzero(is_entry & (first <= level) & (level < stop))
            if len(entries):
                states = np.arange(len(self.domains[place].signatures))[:, None]
                children = np.tile(entries, (len(states), 1))
                for at in range(first, stop):
                    moved = edges[children, states >> (stop - 1 - at) & 1]
                    children = np.where(level[children] == at, moved, children)
                is_entry[children] = True
                found.append((place, entries, children))
        number, stop = np.arange(len(level)), terminal_count
        layers = []
        for place, entries, children in reversed(found):
            start, stop = stop, stop + len(entries)
            number[entries] = np.arange(start, stop)
            layers.append(Layer(place, start, stop, number[children]))
        layers.reverse()
        return [ColumnGraph(layers, int(number[root]), np.arange(terminal_count)) for root in roots]


def _table(
    diagrams: Sequence[robdd.Diagram | robdd.Function], terminal_count: int
) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The level and the two children of each node, with the terminals first; and the roots."""
    numbers = {(-1, value, value): value for value in range(terminal_count)}
    roots = []
    for u in diagrams:
        nodes, root = u.to_nodes()
        levels = u.bdd.vars
        number = [0] * len(nodes) + list(reversed(range(terminal_count)))  # by ref
        for at, (name, low, high) in enumerate(nodes):
            number[at] = numbers.setdefault((levels[name], number[low], number[high]), len(numbers))
        roots.append(number[root])
    table = np.array(list(numbers))
    return table[:, 0].copy(), table[:, 1:], roots
