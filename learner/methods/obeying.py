"""Making a finished graph or rules obey `min_rows` and `monotone`.

A card with a formula obeys both as it grows, by the sign and the rows of each slot.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from learner.graph import Builder, Graph, fold
from learner.learn.assembly import Solution
from learner.model import Fitted
from learner.model.readouts import Table
from learner.model.words import Wording, wrong_weight
from learner.objective.constraints import Constraints
from learner.written import Literal, Rule, decision_list, rules_of


def solution_of(
    model: Fitted, graph: Graph | None = None, values: np.ndarray | None = None
) -> Solution:
    """The solution of a graph or rules, or of another graph with the same exits, renumbered."""
    target, graph = model.target, graph or model.written.graph
    number: dict[int, int] = {}
    build = Builder()
    graph = build.graph(fold(graph, lambda leaf: ~number.setdefault(leaf, len(number)), build.node))
    written = replace(model.written, nodes=graph.nodes, roots=(graph.root,)).output(0)
    labels = target.leaf_values.argmax(1)[list(number)].tolist()
    bits = model.description_length.graph_bits * written.size / max(model.n_nodes, 1)
    solution = Solution(written, target.form, bits, labels)
    if values is not None:
        return replace(solution, readout=Table(values[list(number)]))
    return solution


def _rebuilt(graph: Graph, leaf: Callable[[int], int]) -> Graph:
    build = Builder()
    return build.graph(fold(graph, lambda old: ~leaf(old), build.node))


def with_enough_rows(model: Fitted, min_rows: float) -> Solution | None:
    """The model without exits that too few rows reach, or None if it has none.

    If it makes no error, its small leaves are joined by class, so that it stays exact.
    """
    target, census, graph = model.target, model.census, model.written.graph
    assert census is not None
    labels, rows = target.leaf_values.argmax(1), target.leaves.rows
    is_exact = not target.is_amount and not wrong_weight(target).any()
    if is_exact and np.bincount(labels, rows)[labels].min() >= min_rows:
        if rows.min() >= min_rows:
            return None
        return solution_of(
            model, _rebuilt(graph, lambda leaf: int((labels == labels[leaf]).argmax()))
        )
    while True:
        reach, passing = census.by_node(
            replace(model.written, nodes=graph.nodes, roots=(graph.root,))
        )
        sides = np.column_stack([reach.rows - passing.rows, passing.rows])
        is_exit = np.array(graph.nodes, int).reshape(-1, 3)[:, 1:] < 0
        if target.form == "rules":  # the rows that meet no rule arrive by many edges
            is_exit &= np.array(graph.nodes, int).reshape(-1, 3)[:, 1:] != (
                last := rules_of(graph)[1]
            )
            if graph.nodes and _rows_at(graph, sides, last) < min_rows:
                rules = rules_of(graph)[0]
                graph = decision_list(rules[:-1], rules[-1][1])
                continue
        short = np.where(is_exit & (sides < min_rows), sides, np.inf)
        if not np.isfinite(short).any():
            return None if graph == model.written.graph else solution_of(model, graph)
        graph = _bypassed(graph, *divmod(int(short.argmin()), 2))


def _rows_at(graph: Graph, sides: np.ndarray, ref: int) -> float:
    return float(sides[np.array(graph.nodes)[:, 1:] == ref].sum())


def _bypassed(graph: Graph, node: int, side: int) -> Graph:
    """The graph in which a node's rows all go the other way than `side`."""
    test, *children = graph.nodes[node]
    nodes = (
        *graph.nodes[:node],
        (test, children[1 - side], children[1 - side]),
        *graph.nodes[node + 1 :],
    )
    return _rebuilt(Graph(nodes, graph.root), int)


def as_rules(model: Fitted, max_nodes: int) -> Graph:
    """A tree as a chain with a rule for each leaf but the last. It is cut off at `max_nodes`.

    A rule leaves out the tests that would have led to an earlier one, and those that a later test
    of its own implies.
    """
    words = Wording(model)

    def within(literal: Literal, literals: Sequence[Literal]) -> Sequence[Literal]:
        own = [other for other in literals if words.column(other[0]) == words.column(literal[0])]
        is_implied = own and words.condition(own).cells == words.condition([literal, *own]).cells
        return literals if is_implied else [literal, *literals]

    def both(test: int, low: list[Rule], high: list[Rule]) -> list[Rule]:
        first, later = (high, low) if len(high) <= len(low) else (low, high)
        return [(within((test, first is high), literals), end) for literals, end in first] + later

    rules: list[Rule] = fold(model.graph, lambda leaf: [([], ~leaf)], both)
    while sum(len(literals) for literals, _ in rules[:-1]) > max_nodes:
        del rules[-2]
    return decision_list(rules[:-1], rules[-1][1])


def in_order(model: Fitted, wanted: Constraints) -> np.ndarray | None:
    """The leaves' values, pooled until they obey `monotone`; None if they already do."""
    target = model.target
    pairs = np.array(sorted(set(_leaf_pairs(model, wanted))), np.intp).reshape(-1, 2)
    values, at = target.leaf_values.copy(), target.event or 0
    weights, pools = target.leaves.weights.sum(1) + 1e-9, np.arange(len(values))
    while (falls := values[pairs[:, 0], at] - values[pairs[:, 1], at]).max(initial=0) > 0:
        pool = np.isin(pools, pools[pairs[falls.argmax()]])
        pools[pool], values[pool] = pools[pool].min(), np.average(values[pool], 0, weights[pool])
    return None if (values == target.leaf_values).all() else values


def pooled(model: Fitted, values: np.ndarray) -> Solution:
    """A graph or rules with new values, in which leaves with equal values are one."""
    first: dict[bytes, int] = {}
    graph = _rebuilt(model.written.graph, lambda k: first.setdefault(values[k].tobytes(), k))
    if model.form == "rules":
        graph = model.written.graph if len(first) > 1 else graph
    return solution_of(model, graph, values=values)


def _leaf_pairs(model: Fitted, wanted: Constraints) -> Iterator[tuple[int, int]]:
    """Leaves of which the second may not be lower: a row can move between them along a column."""
    nodes, domains = model.graph.nodes, Wording(model).domains
    for index in sorted(wanted.monotone.keys() & domains.keys()):
        domain = domains[index]
        own = {at: domain.passing[t] for at, t in enumerate(model.tests) if t.column.index == index}
        cells = [cell for cell in domain.cells if cell != domain.blank][:: wanted.monotone[index]]
        outcomes = [{test: held >> cell & 1 for test, held in own.items()} for cell in cells]
        for lower, higher in pairwise(outcomes):
            seen: set[tuple[int, ...]] = {(model.graph.root, model.graph.root)}
            for a, b in (waiting := [*seen] * (lower != higher)):
                if a < 0 and b < 0:
                    yield ~a, ~b
                    continue
                top = min(nodes[ref][0] for ref in (a, b) if ref >= 0)
                for sides in [(lower[top], higher[top])] if top in own else [(0, 0), (1, 1)]:
                    onward = (
                        nodes[ref][1 + side] if ref >= 0 and nodes[ref][0] == top else ref
                        for ref, side in zip((a, b), sides, strict=True)
                    )
                    if (pair := tuple(onward)) not in seen:
                        seen.add(pair)
                        waiting.append(pair)
