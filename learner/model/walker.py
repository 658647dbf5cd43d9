"""The score of one row, in about a microsecond."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from learner.graph import NO, YES, Node
from learner.model.points import PointTable
from learner.table.tests import InSet, Test, Threshold
from learner.written import Literal, Written, decision_list

Scorer = Callable[[Any], Any]

_NUMBERS = frozenset({float, int, bool})


def graph_scorers(written: Written, tests: Sequence[Test], keys: Sequence[Any]) -> list[Scorer]:
    """For each root, a function from a row to its exit. Column k is read as `row[keys[k]]`."""
    return [partial(_walk, root) for root in _link(written, tests, keys)]


def card_scorer(
    written: Written, tests: Sequence[Test], tables: Sequence[PointTable], keys: Sequence[Any]
) -> Scorer:
    """A function from a row to the sum of its points, which is an array under a softmax."""

    def meets(conditions: Sequence[Literal]) -> Scorer:
        rule = decision_list([(conditions, YES)], NO)
        return graph_scorers(replace(written, nodes=rule.nodes, roots=(rule.root,)), tests, keys)[0]

    steps: list[Any] = []
    for table in tables:
        points = table.points[:, 0].tolist() if table.points.shape[1] == 1 else list(table.points)
        context = meets(table.context) if table.context else None
        if table.bins is None:
            steps.append((context, None, meets([(table.block, True)]), points))
        else:
            steps.append((context, keys[table.block], table.bins.locate_one, points))

    def score(row: Any) -> Any:
        total = 0
        for context, key, locate, points in steps:
            if context is None or context(row):
                total = total + points[locate(row if key is None else row[key])]
        return total

    return score


def _link(written: Written, tests: Sequence[Test], keys: Sequence[Any]) -> list[Any]:
    """The roots as nested lists, in which an exit is its number.

    A node is [key, cut, known, first, second, test, children]. A number at or below `cut` goes to
    the `first` child, and a string to its child in `known`. For a part, the key is None and the
    test is the part's own root.
    """
    parts: list[Any] = []

    def linked(nodes: Sequence[Node], roots: Sequence[int]) -> list[Any]:
        made: list[Any] = []

        def at(ref: int) -> Any:
            return made[ref] if ref >= 0 else ~ref

        for test, low, high in nodes:
            made.append(ask(test, (at(low), at(high))))
        return [at(root) for root in roots]

    def ask(number: int, children: tuple[Any, Any]) -> list[Any]:
        if number < 0:
            return [None, None, None, None, None, parts[~number], children]
        test, cut, known, first, second = tests[number], None, {}, None, None
        if isinstance(test, Threshold) and len(test.cuts) == 1 and "number" in test.column.families:
            cut, first, second = test.cuts[0], children[test.below], children[not test.below]
        elif isinstance(test, InSet):
            texts = (value for value in test.column.categories if type(value) is str)
            known = {value: children[test.holds_known(value)] for value in texts}
        return [keys[test.column.index], cut, known, first, second, test, children]

    for part in written.parts:
        parts += linked(part.nodes, [part.root])
    return linked(written.nodes, written.roots)


def _walk(node: Any, row: Any) -> int:
    """Follow a row from a linked node to an exit."""
    while type(node) is list:
        key, cut, known, first, second, test, children = node
        if key is None:
            node = children[_walk(test, row)]
            continue
        value = row[key]
        kind = type(value)
        if cut is not None and kind in _NUMBERS:
            node = first if value <= cut else second if value > cut else children[test.blank]
        elif kind is str and value in known:
            node = known[value]
        else:
            node = children[test.holds(value)]
    return node
