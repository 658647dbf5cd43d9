"""A model as plain JSON values, and back again with every field checked.

A node is [test, low, high], followed on a card by the points of its two edges. A row of counts has
the weight of each class and then the number of real rows.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, get_args

import numpy as np

from learner.graph import DescriptionLength, Graph, Node
from learner.model.census import Counts
from learner.model.document_columns import read_column, read_test, write_column, write_test
from learner.model.document_values import (
    get,
    read_classes,
    read_list,
    read_matrix,
    read_value,
    require,
    write_classes,
    write_value,
)
from learner.model.fitted import Fitted, Ordered, RuleCounts, check_cutoff
from learner.model.readouts import Formula, Readout, Spread, Table
from learner.model.target import Target
from learner.objective.losses import Link
from learner.table.text_format import TextFormat
from learner.written import Form, Written, lines_of, rules_of

MAX_POINTS = 1 << 20  # all of a file's points together, whatever their signs
NONE = type(None)


def to_document(model: Fitted) -> dict[str, Any]:
    written, order = model.written, model.counted_order
    points = written.points or [()] * len(written.nodes)
    parts = zip(written.names or [None] * len(written.parts), written.parts, strict=True)
    return {
        "method": model.method,
        "is_named": model.is_named,
        "columns": [write_column(column) for column in model.columns],
        "tests": [write_test(test) for test in model.tests],
        "nodes": [[*map(int, (*a, *b))] for a, b in zip(written.nodes, points, strict=True)],
        "parts": [{"name": name, **_write_graph(part)} for name, part in parts],
        "targets": [
            _write_target(*pair) for pair in zip(model.targets, written.roots, strict=True)
        ],
        "monotone": [[int(column), int(sign)] for column, sign in model.monotone.items()],
        "column_counts": [
            {"column": column, "outcomes": [*map(list, counts)], "weights": [*counts.values()]}
            for column, counts in model.column_counts.items()
        ],
        "rules": [
            {
                "tests": [int(test) for test, _ in steps],
                "outcomes": [bool(outcome) for _, outcome in steps],
                "class": int(label),
                "counts": list(map(float, counts)),
            }
            for steps, label, counts in model.rule_counts
        ],
        "ordered": order and {**_write_graph(order.graph), "counts": _write_counts(order.counts)},
        "graph_bits": float(model.description_length.graph_bits),
        "error_bits": float(model.description_length.error_bits),
        "notes": list(model.notes),
        "stopped_early": bool(model.stopped_early),
        "is_doubtful": bool(model.is_doubtful),
    }


def _write_graph(graph: Graph) -> dict[str, Any]:
    return {"root": int(graph.root), "nodes": [[*map(int, node)] for node in graph.nodes]}


def _write_counts(counts: Counts | None) -> list[list[float]] | None:
    if counts is None:
        return None
    return [[int(n) if n % 1 == 0 else n for n in row] for row in np.column_stack(counts).tolist()]


def _write_target(target: Target, root: int) -> dict[str, Any]:
    readout, spread = target.readout, target.spread
    record: dict[str, Any]
    if isinstance(readout, Formula):
        record = {"link": readout.link, "base": float(readout.base), "step": float(readout.step)}
    else:
        record = {"values": readout.values.tolist()}
        record |= {} if readout.cuts is None else {"cuts": [*map(int, readout.cuts)]}
        record |= {} if readout.period is None else {"period": int(readout.period)}
    return {
        "name": target.name,
        "root": int(root),
        "form": target.form,
        **({"classes": None} if target.class_array is None else write_classes(target.class_array)),
        "event": target.event,
        "cutoff": target.cutoff,
        "spelling": target.text_format and target.text_format.to_json(),
        "class_factors": None if target.class_factors is None else [target.class_factors.tolist()],
        "readout": record,
        "leaf_counts": _write_counts(target.leaves),
        "node_counts": _write_counts(target.nodes),
        "passing_counts": _write_counts(target.passing),
        "spread": spread
        and {
            "cuts": spread.cuts.tolist(),
            "levels": spread.levels.tolist(),
            "errors": spread.errors.tolist(),
            "limits": [write_value(float(limit)) for limit in spread.limits],
        },
    }


def from_document(document: dict[str, Any]) -> Fitted:
    """The model that `to_document` described. Raises a built-in error for anything else."""
    columns = tuple(read_column(*pair) for pair in enumerate(get(document, "columns", list)))
    require(len({column.name for column in columns}) == len(columns), "column names repeat")
    tests = tuple(read_test(record, columns) for record in get(document, "tests", list))
    records = get(document, "targets", list)
    written = _read_written(document, tuple(get(r, "root", int) for r in records), len(tests))
    targets = tuple(_read_target(record, written.output(at)) for at, record in enumerate(records))
    require(len({target.name for target in targets}) == len(targets), "output names repeat")
    width = targets[0].leaves.weights.shape[1]
    monotone = {row[0]: row[1] for row in _read_rows(document, "monotone", 2)}
    is_known = all(0 <= at < len(columns) and abs(sign) == 1 for at, sign in monotone.items())
    require(is_known, "a monotone direction is out of place")
    bits = (get(document, key, float) for key in ("graph_bits", "error_bits"))
    return Fitted(
        columns=columns,
        tests=tests,
        written=written,
        targets=targets,
        description_length=DescriptionLength(*bits),
        notes=tuple(read_list(document, "notes", str)),
        stopped_early=get(document, "stopped_early", bool),
        is_doubtful=get(document, "is_doubtful", bool),
        method=get(document, "method", str),
        is_named=get(document, "is_named", bool),
        monotone=monotone,
        column_counts=dict(
            _read_column_counts(record, [test.column.index for test in tests])
            for record in get(document, "column_counts", list)
        ),
        rule_counts=tuple(_read_rule(r, len(tests), width) for r in get(document, "rules", list)),
        counted_order=_read_ordered(get(document, "ordered", dict, NONE), len(tests), targets[0]),
    )


def _read_rows(record: Any, key: str, *widths: int) -> list[list[int]]:
    rows = get(record, key, list)
    is_whole = all(type(row) is list and {*map(type, row)} == {int} for row in rows)
    require(is_whole and any({*map(len, rows)} <= {w} for w in widths), f"{key!r} is misshapen")
    return rows


def _check_nodes(nodes: Sequence[Node], roots: Sequence[int], tests: range, ends: int) -> None:
    reached = set(roots)
    for number, (test, *children) in enumerate(nodes):
        require(test in tests, f"node {number} has no test")
        require(all(-ends <= ref < number for ref in children), f"node {number} has a bad edge")
        reached.update(children)
    require(roots and all(-ends <= ref < len(nodes) for ref in roots), "a root leads nowhere")
    require(reached >= set(range(len(nodes))), "a node cannot be reached")


def _read_graph(record: Any, tests: range, ends: int) -> Graph:
    nodes = tuple((test, low, high) for test, low, high in _read_rows(record, "nodes", 3))
    _check_nodes(nodes, [get(record, "root", int)], tests, ends)
    return Graph(nodes, record["root"])


def _read_written(document: Any, roots: tuple[int, ...], test_count: int) -> Written:
    records, rows = get(document, "parts", list), _read_rows(document, "nodes", 3, 5)
    parts = tuple(_read_graph(r, range(-at, test_count), 2) for at, r in enumerate(records))
    names = tuple(name for r in records if (name := get(r, "name", str, NONE)) is not None)
    require(len(set(names)) in (0, len(parts)), "the parts' names are missing or repeat")
    nodes = tuple((row[0], row[1], row[2]) for row in rows)
    points = tuple((row[3], row[4]) for row in rows if len(row) == 5)
    require(sum(abs(a) + abs(b) for a, b in points) <= MAX_POINTS, "the points are too large")
    ends = max(len(get(record, "leaf_counts", list)) for record in document["targets"])
    _check_nodes(nodes, roots, range(-len(parts), test_count), ends)
    return Written(nodes, roots, points, parts, names)


def _read_counts(record: Any, key: str, shape: tuple[int, int]) -> Counts | None:
    if record[key] is None:
        return None
    matrix = read_matrix(record, key, shape[1] + 1)
    require(len(matrix) == shape[0], f"{key!r} has the wrong length")
    return Counts(matrix[:, :-1], matrix[:, -1])


def _read_factors(record: Any, class_count: int) -> np.ndarray | None:
    if record["class_factors"] is None:
        return None
    matrix = read_matrix(record, "class_factors", class_count)
    require(len(matrix) == 1 and bool(matrix.all()), "a class has no weight")
    return matrix[0]


def _read_target(record: Any, written: Written) -> Target:
    classes = None
    if get(record, "classes", list, NONE) is not None:
        classes = read_classes(record["classes"], get(record, "class_type", str))
    form, event = get(record, "form", str), get(record, "event", int, NONE)
    require(form in get_args(Form), "the form is unknown")
    require(event is None or (classes is not None and 0 <= event < len(classes)), "no such event")
    spelling = get(record, "spelling", dict, NONE)
    check_cutoff(record["cutoff"])
    require(record["cutoff"] is None or event is not None, "a cutoff has no event")
    if form == "card":
        lines_of(written)
    else:
        require(not np.any(written.points), "only a card may have points")
    if form == "rules":
        rules_of(written.graph)
    scores, width = np.array(written.scores()), 1 if classes is None else len(classes)
    readout = _read_readout(get(record, "readout", dict), form, classes, event)
    values = readout.leaf_values(scores, event)
    require(np.isfinite(values).all(), "a prediction is not finite")
    require(
        0 <= min(used := readout.leaves(scores)) <= max(used) < len(values), "a leaf is missing"
    )
    leaves = _read_counts(record, "leaf_counts", (len(values), width))
    assert leaves is not None  # `_read_written` has measured it
    return Target(
        name=get(record, "name", str, NONE),
        form=form,
        class_array=classes,
        readout=readout,
        scores=scores,
        leaves=leaves,
        nodes=_read_counts(record, "node_counts", (len(written.nodes), width)),
        passing=_read_counts(record, "passing_counts", (len(written.nodes), width)),
        event=event,
        cutoff=record["cutoff"],
        text_format=None if spelling is None else TextFormat.from_json(spelling),
        class_factors=_read_factors(record, width),
        spread=_read_spread(get(record, "spread", dict if classes is None else NONE)),
    )


def _read_readout(record: Any, form: str, classes: np.ndarray | None, event: int | None) -> Readout:
    if "link" in record:
        link, base, step = (
            get(record, "link", str),
            *(get(record, k, float) for k in ("base", "step")),
        )
        is_risk = classes is not None and len(classes) == 2 and event is not None
        fits = is_risk if link == "logit" else link in get_args(Link) and classes is None
        require(fits and form == "card", "the formula does not fit its target")
        require(step > 0 and (link != "log" or base > 0), "the formula does not rise")
        return Formula(link, base, step)
    if classes is None:
        values = read_matrix(record, "values", 1, -math.inf)
    else:
        values = read_matrix(record, "values", len(classes))
        require(np.allclose(values.sum(axis=1), 1), "a leaf's probabilities do not sum to 1")
    cuts = tuple(read_list(record, "cuts", int)) if "cuts" in record else None
    period = get(record, "period", int) if "period" in record else None
    require(_rises(cuts or ()) and period in (None, len(values)), "the totals are read wrongly")
    require(form == "card" or (cuts is None and period is None), "only a card has totals")
    return Table(values, cuts, period)


def _rises(numbers: Any) -> bool:
    return all(low < high for low, high in pairwise(numbers))


def _read_spread(record: Any) -> Spread | None:
    if record is None:
        return None
    cuts, levels = (np.array(read_list(record, key, float)) for key in ("cuts", "levels"))
    errors = read_matrix(record, "errors", len(levels), -math.inf)
    low, high = read_list(record, "limits", float)
    is_sound = _rises(cuts) and _rises(levels) and len(levels) and len(errors) == len(cuts) + 1
    require(is_sound and low <= high, "the intervals are misshapen")
    return Spread(cuts, levels, errors, (low, high))


def _read_column_counts(
    record: Any, tested: list[int]
) -> tuple[int, dict[tuple[bool, ...], float]]:
    column = get(record, "column", int)
    rows = [tuple(read_value(o, bool) for o in row) for row in read_list(record, "outcomes", list)]
    fits = column in tested and {*map(len, rows)} <= {tested.count(column)}
    weights = read_list(record, "weights", float)
    require(fits and min(weights, default=0) >= 0, "a column's counts do not fit its tests")
    return column, dict(zip(rows, weights, strict=True))


def _read_rule(record: Any, test_count: int, class_count: int) -> RuleCounts:
    tests, outcomes = read_list(record, "tests", int), read_list(record, "outcomes", bool)
    require(all(0 <= test < test_count for test in tests), "a rule has an unknown test")
    require(0 <= get(record, "class", int) < class_count, "a rule has an unknown class")
    counts = read_matrix({"counts": [record["counts"]]}, "counts", class_count)[0].tolist()
    return tuple(zip(tests, outcomes, strict=True)), record["class"], tuple(counts)


def _read_ordered(record: Any, test_count: int, target: Target) -> Ordered | None:
    if record is None:
        return None
    leaf_count, width = target.leaves.weights.shape
    graph = _read_graph(record, range(test_count), leaf_count)
    require(graph.levels() is not None, "the ordered form is out of order")
    return Ordered(graph, _read_counts(record, "counts", (len(graph.nodes), width)))
