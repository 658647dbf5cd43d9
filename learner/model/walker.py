"""Prediction for one row, in about a microsecond."""

from collections.abc import Sequence
from typing import Any

from learner.graph import Graph
from learner.table.tests import InSet, Test, Threshold

_NUMBERS = frozenset({float, int, bool})


def link(graph: Graph, tests: Sequence[Test], keys: Sequence[Any], leaves: Sequence[Any]) -> Any:
    """The root of the graph as nested lists, in which test `t` reads `row[keys[t]]`.

    A node is [key, cut, members, first, second, test, low, high]. A number at or below `cut`, or a
    string among `members`, goes to `first`. A terminal is its entry of `leaves`, never a list.
    """
    linked: list[Any] = []

    def at(ref: int) -> Any:
        return linked[ref] if ref >= 0 else leaves[~ref]

    for index, low, high in graph.nodes:
        test, cut, members, first, second = tests[index], None, None, at(high), at(low)
        if isinstance(test, Threshold) and len(test.cuts) == 1 and "number" in test.column.families:
            cut = test.cuts[0]
            first, second = (first, second) if test.below else (second, first)
        elif isinstance(test, InSet) and "text" in test.column.families:
            members = test.members
        linked.append([keys[index], cut, members, first, second, test, at(low), at(high)])
    return at(graph.root)


def walk(node: Any, row: Any) -> Any:
    """Follow `row` from a linked node to its terminal."""
    while type(node) is list:
        key, cut, members, first, second, test, low, high = node
        value = row[key]
        kind = type(value)
        if cut is not None:
            if kind in _NUMBERS:
                node = (
                    first
                    if value <= cut
                    else second
                    if value > cut
                    else high
                    if test.blank
                    else low
                )
                continue
        elif kind is str and members is not None:
            node = first if value in members else second
            continue
        node = high if test.holds(value) else low
    return node
