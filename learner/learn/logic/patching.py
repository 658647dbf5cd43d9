"""From a model that gets a few training rows wrong to a graph that gets none wrong."""

from collections.abc import Sequence

import numpy as np

from learner.budget import Budget
from learner.graph import Builder, Graph, choose, fold
from learner.learn.logic.separating import Ranks
from learner.table import Test
from learner.table.routing import pack, packed_outcomes, row_scores
from learner.written import Written

PAIR_WORK = 100  # to compare two sets of rows, besides a unit for each word


def patched(
    graph: Graph, tests: Sequence[Test], ranks: Ranks, budget: Budget
) -> tuple[Graph, list[Test]]:
    """A graph over classes: this one with a tree at each exit, less the nodes that it can spare."""
    training, build = ranks.training, Builder()
    number = {test: at for at, test in enumerate(tests)}
    written, holds = Written.of(graph), packed_outcomes(tests, training.cells)
    exits = row_scores(written, holds, training.row_count)[0].astype(int)
    trees = {k: _tree(np.flatnonzero(exits == k), ranks, build, number) for k in written.scores()}
    graph = build.graph(fold(graph, trees.__getitem__, build.node))
    holds = packed_outcomes(list(number), training.cells)
    others = [pack(training.labels != label) for label in range(training.class_count)]
    while not budget.spent:
        smaller = _redirected(graph, list(map(_as_int, holds)), list(map(_as_int, others)), budget)
        if len(smaller.nodes) == len(graph.nodes):
            break
        graph = smaller
    return graph, list(number)


def _tree(rows: np.ndarray, ranks: Ranks, build: Builder, number: dict[Test, int]) -> int:
    """The root of a tree with no error on these rows. Its new tests are added to `number`."""
    training, parts = ranks.training, [rows]
    steps: list[tuple[int, int] | int] = []  # for each part: a test and its low part, or a terminal
    for at, rows in enumerate(parts):
        parts[at], labels = rows[:0], training.labels[rows]
        if (labels == labels[:1]).all():
            steps.append(~int(labels.max(initial=0)))
            continue
        test = ranks.best_test(rows)
        passing = test.outcomes(training.cells[test.column.index].take(rows))
        steps.append((number.setdefault(test, len(number)), len(parts)))
        parts += rows[~passing], rows[passing]
    refs: dict[int, int] = {}
    for at, step in reversed(list(enumerate(steps))):
        is_end = isinstance(step, int)
        refs[at] = step if is_end else build.node(step[0], refs[step[1]], refs[step[1] + 1])  # type: ignore[assignment,index]
    return refs[0]


def _as_int(rows: np.ndarray) -> int:
    return int.from_bytes(rows.tobytes(), "little")


def _redirected(graph: Graph, holds: list[int], others: list[int], budget: Budget) -> Graph:
    """From the top down, each node gives way to the lowest one that gets all its rows right."""
    miss = {~label: rows for label, rows in enumerate(others)}
    for ref, (test, low, high) in enumerate(graph.nodes):
        miss[ref] = choose(holds[test], miss[low], miss[high])
    everyone = others[0] | others[-1]
    reach, stand_in = {graph.root: everyone}, {}
    for ref, (test, low, high) in graph.top_down():
        if ref not in reach:
            continue
        rows = reach.pop(ref)
        lower = () if budget.spent else range(-len(others), ref)
        budget.spend(len(lower) * (PAIR_WORK + everyone.bit_length() / 64))
        stand_in[ref] = other = next((other for other in lower if not miss[other] & rows), ref)
        edges = [(low, rows & ~holds[test]), (high, rows & holds[test])]
        for child, part in edges if other == ref else [(other, rows)]:
            reach[child] = reach.get(child, 0) | part
    build, made = Builder(), {~label: ~label for label in range(len(others))}
    for ref, other in reversed(stand_in.items()):
        test, low, high = graph.nodes[ref]
        made[ref] = build.node(test, made[low], made[high]) if other == ref else made[other]
    return build.graph(made[graph.root])
