"""Saved diagrams: their content, its checks, and its forms as JSON, a pickle or Graphviz text.

The JSON and pickle layouts of `dd` are read too.
"""

import io
import json
import pickle
from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple, NoReturn

from robdd.bulk import Node

VERSION = 1

# Graphviz reads escapes and HTML entities inside a quoted label, and has no way to show controls.
ESCAPES = dict.fromkeys(range(32), "�") | str.maketrans(
    {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"}
)


class Document(NamedTuple):
    """An ordered node list (see `robdd.bulk`) with its roots."""

    variables: list[str]  # from the top down
    nodes: list[Node]
    roots: list[int]
    boolean: list[bool]  # per root: a Function, or else a Diagram
    labels: list[str] | None  # per root, if they came as a dict


def levels_of(variables: Any) -> dict[str, int]:
    if not isinstance(variables, list) or not all(isinstance(name, str) for name in variables):
        raise ValueError("the variables must be a list of strings")
    levels = {name: level for level, name in enumerate(variables)}
    for level, name in enumerate(variables):
        if levels[name] != level:
            raise ValueError(f"variable {name!r} is listed twice")
    return levels


def check_child(where: str, level: int, child: object, child_level: int | None) -> None:
    """`child_level` is None if no earlier node has that number."""
    if child_level is None:
        raise ValueError(
            f"{where}: child {child!r} is not an earlier node, so the file is damaged or cyclic"
        )
    if child_level <= level:
        raise ValueError(f"{where}: child {child!r} is not below it in the variable order")


def without_complements(
    variables: list[str],
    signed_nodes: Iterable[tuple[str, int, int, int, int]],
    roots: list[int],
    labels: list[str] | None,
    true: int = 1,
) -> Document:
    """Convert (where, number, level, low, high) nodes, in which -n is the complement of node n."""
    levels_of(variables)
    levels = {true: len(variables)}
    children = {}
    for where, number, level, low, high in signed_nodes:
        if number <= 0 or number in levels:
            raise ValueError(f"{where}: node number {number} is invalid or used twice")
        if not 0 <= level < len(variables):
            raise ValueError(f"{where}: there is no variable at level {level}")
        for child in (low, high):
            check_child(where, level, child, levels.get(abs(child)))
        levels[number] = level
        children[number], children[-number] = (low, high), (-low, -high)
    for root in roots:
        check_child("the roots", -1, root, levels.get(abs(root)))
    needed = set(roots)
    for signed in reversed(children):
        if signed in needed:
            needed.update(children[signed])
    refs = {true: ~1, -true: ~0}
    nodes: list[Node] = []
    for signed, (low, high) in children.items():
        if signed in needed:
            refs[signed] = len(nodes)
            nodes.append((variables[levels[abs(signed)]], refs[low], refs[high]))
    return Document(variables, nodes, [refs[root] for root in roots], [True] * len(roots), labels)


def write_json(document: Document) -> bytes:
    return json.dumps(_to_data(document), separators=(",", ":")).encode() + b"\n"


def write_pickle(document: Document) -> bytes:
    return pickle.dumps(_to_data(document), protocol=4)


def read_json(content: bytes) -> Document:
    try:
        return _from_data(json.loads(content))
    except RecursionError:
        raise ValueError("its brackets nest far deeper than a diagram's file does") from None


def read_pickle(content: bytes) -> Document:
    try:
        data = _DataUnpickler(io.BytesIO(content)).load()
    except Exception as error:  # pickle documents no closed set of errors for damaged input
        raise ValueError(f"it is not a pickle of plain data: {error}") from None
    return _from_data(data)


class _DataUnpickler(pickle.Unpickler):
    """Refuses every class and function, so that a file cannot run code."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it refers to {module}.{name}")


def _to_data(document: Document) -> dict[str, Any]:
    levels = levels_of(document.variables)
    kinds = ["function" if boolean else "diagram" for boolean in document.boolean]
    roots = list(zip(kinds, document.roots, strict=True))
    return {
        "format": "robdd",
        "version": VERSION,
        "variables": document.variables,
        "nodes": [(levels[name], low, high) for name, low, high in document.nodes],
        "roots": roots
        if document.labels is None
        else dict(zip(document.labels, roots, strict=True)),
    }


def _from_data(data: Any) -> Document:
    if isinstance(data, dict) and ("level_of_var" in data or "succ" in data):
        return _from_dd(data)
    if not isinstance(data, dict) or data.get("format") != "robdd":
        raise ValueError("it was not written by robdd or dd")
    if data.get("version") != VERSION:
        raise ValueError(f"its version is {data.get('version')!r}, not {VERSION}; upgrade robdd")
    variables, listed = data.get("variables"), data.get("nodes")
    levels_of(variables)
    if not isinstance(variables, list) or not isinstance(listed, list):
        raise ValueError("'nodes' must be a list")
    nodes, boolean = _read_nodes(variables, listed)
    roots, labels = _split_roots(data.get("roots"))
    for i, root in enumerate(roots):
        match root:
            case ["function" | "diagram" as kind, int(ref)] if ref < len(nodes):
                if kind == "function" and not (boolean[ref] if ref >= 0 else ~ref < 2):
                    raise ValueError(f"root {i} is a function but reaches a terminal above 1")
            case _:
                raise ValueError(f"root {i} must be a kind and the number of a node")
    is_function = [kind == "function" for kind, _ in roots]
    return Document(variables, nodes, [ref for _, ref in roots], is_function, labels)


def _read_nodes(variables: list[str], listed: list[Any]) -> tuple[list[Node], list[bool]]:
    """The checked nodes, and for each whether it reaches terminals 0 and 1 only."""
    nodes: list[Node] = []
    boolean: list[bool] = []
    for i, node in enumerate(listed):
        level, low, high = _triple(i, node)
        if not 0 <= level < len(variables):
            raise ValueError(f"node {i}: there is no variable at level {level}")
        for child in (low, high):
            if child >= i or (child >= 0 and listed[child][0] <= level):
                check_child(f"node {i}", level, child, listed[child][0] if child < i else None)
        nodes.append((variables[level], low, high))
        boolean.append(
            (boolean[low] if low >= 0 else ~low < 2) and (boolean[high] if high >= 0 else ~high < 2)
        )
    return nodes, boolean


def _triple(number: object, node: Any) -> tuple[int, int, int]:
    if isinstance(node, (list, tuple)) and len(node) == 3:
        level, low, high = node
        if type(level) is type(low) is type(high) is int:
            return level, low, high
    raise ValueError(f"node {number} must be three integers: level, low and high")


def _split_roots(roots: Any) -> tuple[list[Any], list[str] | None]:
    if isinstance(roots, dict):
        return list(roots.values()), list(roots)
    if isinstance(roots, list):
        return roots, None
    raise ValueError("'roots' must be a list or a dict")


def _from_dd(data: dict[Any, Any]) -> Document:
    """dd's JSON has nodes as numbered keys beside 'level_of_var'; its pickle has them in 'succ'."""
    levels = data.pop("level_of_var", None) if "succ" not in data else data.get("vars")
    roots, labels = _split_roots(data.pop("roots", None))
    listed = data.get("succ", data)
    if not isinstance(levels, dict) or not isinstance(listed, dict):
        raise ValueError("its variables and nodes must be dicts")
    if any(type(number) is not int for number in (*levels.values(), *roots)):
        raise ValueError("its levels and roots must be integers")
    if set(levels.values()) != set(range(len(levels))):
        raise ValueError("its levels must count from 0, each used once")
    nodes = []
    for number, node in listed.items():
        if isinstance(node, list):
            node = [1 if part == "T" else -1 if part == "F" else part for part in node]
        if number != 1:
            nodes.append((f"node {number}", int(str(number)), *_triple(number, node)))
    nodes.sort(key=lambda node: -node[2])
    return without_complements(sorted(levels, key=levels.__getitem__), nodes, roots, labels)


def write_dot(document: Document) -> str:
    """Graphviz text, with a row for each variable. The edges for false are dashed."""
    nodes = document.nodes
    lines = ["digraph bdd {"]
    for name, refs in groupby(reversed(range(len(nodes))), key=lambda ref: nodes[ref][0]):
        row = " ".join(f"n{ref};" for ref in refs)
        lines.append(f'  {{ rank=same; node [label="{name.translate(ESCAPES)}"]; {row} }}')
    for ref, (_, low, high) in enumerate(nodes):
        lines.append(f"  n{ref} -> {_dot_name(low)} [style=dashed]; n{ref} -> {_dot_name(high)};")
    for i, root in enumerate(document.roots):
        label = f"f{i}" if document.labels is None else document.labels[i]
        lines.append(f'  r{i} [shape=plaintext, label="{label.translate(ESCAPES)}"];')
        lines.append(f"  r{i} -> {_dot_name(root)};")
    refs_used = {*document.roots, *(ref for node in nodes for ref in node[1:])}
    for value in sorted(~ref for ref in refs_used if ref < 0):
        lines.append(f'  t{value} [shape=box, label="{value}"];')
    return "\n".join([*lines, "}\n"])


def draw(filetype: str, document: Document) -> bytes:
    import subprocess

    try:
        return subprocess.check_output(["dot", f"-T{filetype}"], input=write_dot(document).encode())
    except FileNotFoundError:
        raise RuntimeError(f"{filetype} needs Graphviz's `dot`; install it or dump .dot") from None


def _dot_name(ref: int) -> str:
    return f"n{ref}" if ref >= 0 else f"t{~ref}"
