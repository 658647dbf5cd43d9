"""Documents of earlier format versions, rewritten as the present one."""

from collections.abc import Sequence
from typing import Any

from learner.model.document_values import get, read_classes, read_matrix
from learner.model.target import usual_event
from learner.written import END, Line, Literal, Written


def from_version_1(old: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held one ordered graph over classes, whose counts were weighted rows."""
    nodes, leaves = get(old, "nodes", list), get(old, "leaves", list)
    classes = read_classes(get(old, "classes", list), get(old, "class_type", str))

    def counts(records: list[Any]) -> list[list[float]]:
        return [[*row, sum(row)] for row in (get(record, "counts", list) for record in records)]

    totals = read_matrix({"counts": counts(leaves)}, "counts", len(classes) + 1).sum(0)
    target = {
        "name": None,
        "root": old["root"],
        "form": "graph",
        "classes": old["classes"],
        "class_type": old["class_type"],
        "event": usual_event(classes, totals),
        "cutoff": None,
        "spelling": None,
        "class_factors": None,
        "readout": {"values": [get(leaf, "probabilities", list) for leaf in leaves]},
        "leaf_counts": counts(leaves),
        "node_counts": counts(nodes),
        "passing_counts": None,
        "spread": None,
    }
    return old | {
        "nodes": [[get(node, key, int) for key in ("test", "low", "high")] for node in nodes],
        "parts": [],
        "targets": [target],
        "monotone": [],
        "column_counts": [],
        "ordered": None,
        "is_doubtful": False,
    }


def flat_lines(card: Written, columns: Sequence[int]) -> list[tuple[Line, tuple[int, bool]]]:
    """The lines of a card of version 2, each with the edge by which its rows leave.

    Such a card was a series of trees whose branches rejoin. Tests on one column, one within the
    other, make a line for each band. `columns` has the column of each test.
    """
    joins: list[int] = []  # where the two branches of each node meet again
    for _, low, high in card.nodes:
        while low != high:
            low, high = sorted((low, high))
            if high < 0:
                raise ValueError("a card has more than one exit")
            high = joins[high]
        joins.append(low)
    unread, found = set(range(len(joins))), []

    def series(ref: int, stop: int) -> list[int]:
        nodes = []
        while ref != stop:
            if ref not in unread:
                raise ValueError("the branches of a card cross")
            unread.remove(ref)
            nodes.append(ref)
            ref = joins[ref]
        return nodes

    def column(node: int) -> int:
        test = card.nodes[node][0]
        return test if test < 0 else columns[test]

    def read(node: int, above: tuple[Literal, ...], points: int) -> None:
        test = card.nodes[node][0]
        for outcome in True, False:
            within = series(card.nodes[node][1 + outcome], joins[node])
            conditions, total = (*above, (test, outcome)), points + card.edge_points(node)[outcome]
            band = next((other for other in within if column(other) == column(node)), None)
            if band is not None:
                read(band, conditions, total)
            elif total:
                found.append((Line(conditions, (total,)), (node, outcome)))
            for other in within:
                if other != band:
                    read(other, conditions, 0)

    for node in series(card.graph.root, END):
        read(node, (), 0)
    return found
