"""The score of one row, in about a microsecond."""

from collections.abc import Sequence
from typing import Any

from learner.graph import Node
from learner.table.tests import InSet, Test, Threshold
from learner.written import Written

_NUMBERS = frozenset({float, int, bool})


def link(written: Written, tests: Sequence[Test], keys: Sequence[Any]) -> list[Any]:
    """The roots as nested lists, in which test `t` reads `row[keys[t]]`. An exit is its number.

    A node is [key, cut, known, first, second, test, edges], and an edge is (points, where to). A
    number at or below `cut` takes the `first` edge, and a string its edge in `known`. For a part,
    the key is None and the test is the part's own root.
    """
    parts: list[Any] = []

    def linked(graph: Written) -> list[Any]:
        nodes: list[Any] = []

        def at(ref: int) -> Any:
            return nodes[ref] if ref >= 0 else ~ref

        for number, node in enumerate(graph.nodes):
            edges = tuple(zip(graph.edge_points(number), map(at, node[1:]), strict=True))
            nodes.append(ask(node, edges))
        return [at(root) for root in graph.roots]

    def ask(node: Node, edges: tuple[Any, ...]) -> list[Any]:
        if node[0] < 0:
            return [None, None, None, None, None, parts[~node[0]], edges]
        test, cut, known, first, second = tests[node[0]], None, {}, None, None
        if isinstance(test, Threshold) and len(test.cuts) == 1 and "number" in test.column.families:
            cut, first, second = test.cuts[0], edges[test.below], edges[not test.below]
        elif isinstance(test, InSet):
            texts = (value for value in test.column.categories if type(value) is str)
            known = {value: edges[test.holds_known(value)] for value in texts}
        return [keys[node[0]], cut, known, first, second, test, edges]

    for part in written.parts:
        parts += linked(Written.of(part))
    return linked(written)


def walk(node: Any, row: Any) -> int:
    """Follow `row` from a linked node to an exit."""
    total = 0
    while type(node) is list:
        key, cut, known, first, second, test, edges = node
        if key is None:
            points, node = edges[walk(test, row)]
        else:
            value = row[key]
            kind = type(value)
            if cut is not None and kind in _NUMBERS:
                points, node = (
                    first if value <= cut else second if value > cut else edges[test.blank]
                )
            elif kind is str and value in known:
                points, node = known[value]
            else:
                points, node = edges[test.holds(value)]
        total += points
    return total + node
