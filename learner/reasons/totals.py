"""A card as one ordered graph with points on its edges (Lai and Sastry's edge-valued BDD, 1992).

A node stands for the lines of the card that the columns above it have left open. It does not hold
the total so far, so the graph is as wide as the card's columns interact, and no wider.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from math import prod
from operator import or_

import numpy as np

import robdd
from learner.reasons.layers import ColumnGraph, Layer
from learner.written import Written, lines_of

ORDERS_KEPT = 4  # partial orders of the columns, at each step of the search for one


def added(lines: Sequence[ColumnGraph], points: Sequence[int], node_limit: int) -> ColumnGraph:
    """The graph of the points of those `lines` that hold: yes/no graphs that share their layers."""
    constant = sum(p for line, p in zip(lines, points, strict=True) if line.root == 1)
    # For each open line, its node at each node of the level; 0 once it is settled.
    level = {at: np.array([line.root]) for at, line in enumerate(lines) if line.root > 1}
    found, width, size = [], 1, 0
    for place, start, _, children, _ in lines[0].layers:
        gains = np.zeros((len(children), width), np.int64)
        keys, moved = np.zeros_like(gains), {}
        for at, nodes in level.items():
            if nodes.min() == nodes.max() < start:
                continue
            kinds, kind_of = np.unique(nodes, return_inverse=True)
            ends = np.where(kinds >= start, children[:, (kinds - start).clip(0)], kinds)
            if (ends == 1).any():
                gains += np.where(ends == 1, points[at], 0)[:, kind_of]
                ends[ends == 1] = 0
            moved[at] = ends, kind_of
            kinds, codes = np.unique(ends, return_inverse=True)
            if len(kinds) > 1:
                if keys.max() >> 40:
                    keys = np.unique(keys, return_inverse=True)[1].reshape(keys.shape)
                keys = keys * len(kinds) + codes.reshape(ends.shape)[:, kind_of]
        _, first, below = np.unique(keys.ravel(), return_index=True, return_inverse=True)
        found.append((place, below.reshape(keys.shape), gains))
        states, parents = np.divmod(first, width)
        for at, nodes in level.items():
            level[at] = (
                moved[at][0][states, moved[at][1][parents]] if at in moved else nodes[parents]
            )
        level = {at: nodes for at, nodes in level.items() if nodes.any()}
        size, width = size + width, len(first)
        if size + width > node_limit:
            raise robdd.NodeLimitError
    layers, start, stop = [], 0, 1
    for place, below, gains in reversed(found):
        layers.append(Layer(place, stop, stop + below.shape[1], below + start, gains))
        start, stop = stop, layers[-1].stop
    return ColumnGraph(layers[::-1], start, np.array([constant]))


def line_tests(card: Written) -> Iterator[set[int]]:
    """For each term, the tests that decide whether a row gets its points."""
    parts: list[set[int]] = []

    def tests_of(test: int) -> set[int]:
        return {test} if test >= 0 else parts[~test]

    for part in card.parts:
        parts.append(set().union(*(tests_of(test) for test, _, _ in part.nodes)))

    return (set().union(*(tests_of(t) for t, _ in line.conditions)) for line in lines_of(card))


def narrow_order(columns: Mapping[int, int], lines: set[int]) -> list[int]:
    """An order of the columns that leaves few lines open. Each is a bit set of its tests.

    Columns that interact with none come last, where their points do not multiply the others' nodes.
    """
    lines = {line for line in lines if all(line & ~tests for tests in columns.values())}
    linked = {at: tests for at, tests in columns.items() if any(tests & line for line in lines)}

    def width(above: int) -> int:
        begun = {line & above for line in lines if line & above and line & ~above}
        known = reduce(or_, begun, 0)
        return min(1 << len(begun), prod(1 + (known & t).bit_count() for t in linked.values()))

    best: dict[int, tuple[int, list[int]]] = {0: (0, [])}  # by the tests above: nodes, and order
    for _ in linked:
        longer: dict[int, tuple[int, list[int]]] = {}
        for above, (nodes, order) in best.items():
            for at, tests in linked.items():
                if not above & tests and above | tests not in longer:
                    longer[above | tests] = nodes + width(above | tests), [*order, at]
        best = dict(sorted(longer.items(), key=lambda item: item[1])[:ORDERS_KEPT])
    ((_, order),) = best.values()
    return order + [at for at in columns if at not in linked]
