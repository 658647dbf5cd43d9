"""One row's way through the written graph, which needs no compiling."""

from collections.abc import Iterator, Sequence
from typing import Any

from learner.graph import Graph, fold
from learner.model import Fitted
from learner.written import Literal, Written


def visits(graph: Graph, holds: Sequence[bool]) -> Iterator[tuple[int, int, bool]]:
    """Each node on the path, with its test and the outcome."""
    ref = graph.root
    while ref >= 0:
        test, low, high = graph.nodes[ref]
        yield ref, test, holds[test]
        ref = high if holds[test] else low


def leaf_of(model: Fitted, outcomes: Sequence[bool]) -> int:
    """The leaf of a row on which the tests have these outcomes."""
    written = model.written
    score, ref = 0, written.graph.root
    for node, _, side in visits(written.graph, written.with_parts(outcomes, True)):
        score, ref = score + written.edge_points(node)[side], written.nodes[node][1 + side]
    return model.target.leaf(score + ~ref)


def literals(written: Written, test: int, holds: Sequence[bool]) -> list[Literal]:
    """A test with its outcome or, for a part, the tests that settle it."""
    found, queue = [], [test]
    for asked in queue:
        if asked >= 0:
            found.append((asked, holds[asked]))
        else:
            queue += [t for _, t, _ in visits(written.parts[~asked], holds) if t not in queue]
    return found


def is_forced(model: Fitted, outcomes: Sequence[bool | None], flags: Sequence[Any]) -> bool:
    """Whether every path of a graph without points ends at a flagged leaf. None allows both ways.

    It counts paths that no row can take, so it may say no where the truth is yes.
    """
    known = [*outcomes, *[None] * len(model.written.parts)]

    def combine(test: int, low: bool | None, high: bool | None) -> bool | None:
        return (
            (low if low == high else None) if known[test] is None else (low, high)[known[test] or 0]
        )

    for number, part in enumerate(model.written.parts):
        known[~number] = fold(part, bool, combine)
    return bool(fold(model.written.graph, lambda k: bool(flags[model.target.leaf(k)]), combine))
