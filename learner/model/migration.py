"""Documents of earlier format versions, rewritten as the present one."""

from typing import Any

from learner.model.document_values import get, read_classes, read_matrix
from learner.model.target import usual_event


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
