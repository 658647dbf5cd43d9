"""Models as versioned JSON files. Loading checks everything and runs nothing.

A document of an earlier version is rewritten as the next version until it is of the present one.
"""

import json
import os
import secrets
import shutil
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from learner.model.document import from_document, read_classes, read_written, require, to_document
from learner.model.fitted import Fitted
from learner.model.points import MAX_POINTS
from learner.model.records import ModelRecord
from learner.model.target import usual_event
from learner.written import END, Line, Literal, Written, card_of

FORMAT = "robdd-learner model"
VERSION = 3
MAX_BYTES = 1 << 29


def save(model: Fitted, path: str | os.PathLike[str]) -> None:
    document = to_document(model)
    heading = {"format": FORMAT, "version": VERSION, "checksum": _checksum(document)}
    fields = (f" {_json(key)}: {_field(value)}" for key, value in (heading | document).items())
    data = ("{\n" + ",\n".join(fields) + "\n}\n").encode("ascii")
    if len(data) > MAX_BYTES:
        raise ValueError(f"The model would take over {MAX_BYTES >> 20} MB. Use pickle instead.")
    write_atomically(path, data)


def load(path: str | os.PathLike[str]) -> Fitted:
    """Read a model that `Model.save` wrote. Any other file raises ValueError.

    >>> import learner, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.json")
    ...     learner.fit([[0], [1]] * 20, ["no", "yes"] * 20).save(path)
    ...     load(path).predict_one([1])
    'yes'
    """
    name = os.fspath(path)
    if os.path.getsize(name) > MAX_BYTES:
        raise ValueError(f"{name} is not a saved model: it is over {MAX_BYTES >> 20} MB.")
    try:
        document = json.loads(Path(name).read_bytes(), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{name} is damaged or is not a saved model: it is not valid JSON ({error})."
        ) from None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise ValueError(f"{name} is not a saved model. Pass a file that Model.save wrote.")
    version, checksum = document.pop("version", None), document.pop("checksum", None)
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, newer than the {VERSION} that this "
            "installation reads. Upgrade robdd-learner."
        )
    try:
        if type(version) is not int or version < 1:
            raise ValueError("it has no valid version")
        if checksum != _checksum(document):
            raise ValueError("its checksum does not match its contents")
        for migrate in (_from_version_1, _from_version_2)[version - 1 :]:
            document = migrate(document)
        return from_document(document)
    except (
        ValueError,
        TypeError,
        LookupError,
        ArithmeticError,
        RecursionError,
        MemoryError,
    ) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{name} is damaged: {fault}. Restore it or save it again.") from None


def _json(value: Any) -> str:
    return json.dumps(value, allow_nan=False)


def _field(value: Any) -> str:
    """A list of records takes a line for each, so that two files compare well."""
    if isinstance(value, list | tuple) and value and isinstance(value[0], dict | list | tuple):
        return "[\n  " + ",\n  ".join(map(_json, value)) + "\n ]"
    return _json(value)


def _checksum(document: dict[str, Any]) -> str:
    """A checksum of the values alone, so that a file may be reformatted."""
    return f"{zlib.crc32(json.dumps(document, sort_keys=True).encode()):08x}"


def _refuse_constant(word: str) -> None:
    raise ValueError(f"{word} is not allowed")


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace a file in one step: after any failure it holds either the old bytes or the new."""
    if os.path.exists(path) and not os.path.isfile(path):
        Path(path).write_bytes(data)  # a pipe or a device, which cannot be replaced
        return
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if temporary.exists():
            temporary.unlink()


def _from_version_1(old: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held one ordered graph over classes, whose counts were weighted rows."""
    nodes, leaves = old["nodes"], old["leaves"]

    def counts(records: list[Any]) -> list[list[float]]:
        return [[*record["counts"], sum(record["counts"])] for record in records]

    classes = read_classes(old["classes"], old["class_type"])
    target = {
        "name": None,
        "root": old["root"],
        "form": "graph",
        "classes": old["classes"],
        "class_type": old["class_type"],
        "event": usual_event(classes, np.array(counts(leaves), float).sum(0)),
        "readout": {"values": [leaf["probabilities"] for leaf in leaves]},
        "leaf_counts": counts(leaves),
        "node_counts": counts(nodes),
    }
    listed = [[node["test"], node["low"], node["high"]] for node in nodes]
    return old | {"nodes": listed, "targets": [target]}


def _from_version_2(old: dict[str, Any]) -> dict[str, Any]:
    """Version 2 had a card's points in its nodes, which made trees and not lines."""
    targets = [
        own
        | {"readout": own["readout"] | {"kind": "formula" if "link" in own["readout"] else "table"}}
        for own in old["targets"]
    ]
    points = [[node[3:4], node[4:]] for node in old["nodes"] if len(node) == 5]
    new = old | {"nodes": [node[:3] for node in old["nodes"]], "points": points, "targets": targets}
    if all(target["form"] != "card" for target in targets):
        return new | {"points": []}
    record = msgspec.convert(new, ModelRecord)
    size = sum(abs(own[0]) for pair in record.points for own in pair)
    require(size <= MAX_POINTS, "the points are too large")
    written, columns = read_written(record), [test.column for test in record.tests]
    singles = [written.output(at) for at in range(len(targets))]
    for at, target in enumerate(targets):
        if target["form"] == "card":
            singles[at] = _flatten_card(singles[at], target, columns)
        else:
            singles[at] = replace(singles[at], points=())
    written, orders = Written.joined(singles)
    for target, root, order in zip(targets, written.roots, orders, strict=True):
        target["root"] = root
        for key in "node_counts", "passing_counts":
            target[key] = target[key] and [target[key][node] for node in order]
    names = written.names
    parts = [
        {"name": name, **part._asdict()} for name, part in zip(names, written.parts, strict=True)
    ]
    return new | {"nodes": written.nodes, "points": written.points, "parts": parts}


def _flatten_card(nested: Written, target: dict[str, Any], columns: Sequence[int]) -> Written:
    """The card as lines. The target's counts move from the nodes to those lines."""
    found = _flat_lines(nested, columns)
    reaching, passing = target["node_counts"], target["passing_counts"]
    facts: list[dict[str, Any]] = [{} for _ in found]
    for own, (_, (node, outcome)) in zip(
        facts, found if reaching and passing else (), strict=False
    ):
        counts = np.array(passing[node]) if outcome else np.subtract(reaching[node], passing[node])
        weights, rows = counts[:-1].clip(0), counts[-1]
        own |= {"rows": float(rows), "weight": float(weights.sum())}
        if weights.any() and target["classes"] is not None:
            own["observed"] = (weights / weights.sum()).tolist()
    target |= {"lines": facts, "node_counts": None, "passing_counts": None}
    if target["readout"]["kind"] == "formula":
        target["scores"] = nested.scores()
    return nested.with_nodes_of(card_of([line for line, _ in found]))


def _flat_lines(card: Written, columns: Sequence[int]) -> list[tuple[Line, tuple[int, bool]]]:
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
