"""The content of a file, and the checks that every reader makes of it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from robdd.bulk import Node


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
