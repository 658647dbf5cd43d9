"""Where a model asks one column many times, that column's candidates may have run out."""

import math
from collections import Counter

from bitarray import bitarray

from learner.budget import Budget
from learner.graph import Builder, Graph, flow
from learner.objective import Objective, Seed, tuning
from learner.objective.length import NODE_SHAPE_BITS, graph_bits
from learner.ordering import ordered
from learner.table import Column, Test, Training
from learner.table.refining import looked_up
from learner.table.thresholds import Rows


def crowded(tests: list[Test], least: int = tuning.REFINED_TESTS) -> list[Column]:
    """The columns that have many of these tests, most first."""
    asked = Counter(test.column for test in tests)
    return [column for column, count in asked.most_common() if count >= least]


def refined(
    training: Training,
    tests: list[Test],
    seed: Seed,
    bits: float,
    objective: Objective,
    budget: Budget,
) -> tuple[Seed, list[Test], float]:
    """Read each much-asked column as a table, in the seed's place or at its exits, if it pays."""
    columns = crowded([tests[test] for test in seed.written.asked()])
    if not columns or objective.form not in (None, "graph"):
        return seed, tests, bits
    rows, scale = Rows(training, tests), objective.sample.total / training.total
    column_bits = math.log2(objective.sample.column_count)

    def name(test: Test) -> float:
        categories = getattr(test, "categories", ())
        choices = len(test.column.categories) if categories else objective.sample.total
        return column_bits + max(1, len(categories)) * math.log2(choices + 1)

    errors = scale * rows.errors(seed.graph)
    score = objective.score(bits, errors, seed.written.size)
    for column in columns:
        if not errors or budget.late:
            break
        before = seed
        node_bits = NODE_SHAPE_BITS + math.log2(training.class_count) + name(tests[0])
        price = objective.strict_weight * node_bits * errors / objective.error_bits(errors) / scale
        for base in [objective.constant.graph, *[seed.graph] * seed.is_plain]:
            graph = _grafted(rows, base, column, price, objective.max_nodes, budget)
            if graph is None:
                continue
            names = [name(test) for test in rows.tests]
            new = graph_bits(graph.nodes, names, training.class_count), scale * rows.errors(graph)
            if (better := objective.score(*new, len(graph.nodes))) < score:
                seed, (bits, errors), score = Seed.of(graph), new, better
        if seed is before:  # the columns that are asked less would gain less
            break
    return seed, rows.tests, bits


def _grafted(
    rows: Rows, base: Graph, column: Column, price: float, max_nodes: float, budget: Budget
) -> Graph | None:
    """`base` with a column looked up at each exit, at a price that keeps it within `max_nodes`."""
    edges = flow(base.top_down(), base.root, rows.holds, rows.everyone)
    sides = {ref: (failing, passing) for ref, failing, passing in edges}
    build = Builder()

    def ask(test: Test, low: int, high: int) -> int:
        return build.node(rows.number(test), low, high)

    def at(ref: int, reached: bitarray) -> int:
        if ref >= 0:
            return refs[ref]
        if rows.weigh(reached & rows.others(~ref)) <= price:
            return ref
        return looked_up(rows.training, column, rows.members(reached), ~ref, price, ask)

    refs: list[int] = []
    for ref, (test, low, high) in enumerate(base.nodes):
        refs.append(build.node(test, at(low, sides[ref][0]), at(high, sides[ref][1])))
    graph = ordered(build.graph(at(base.root, rows.everyone)), budget)
    if graph is None or len(graph.nodes) <= max_nodes:
        return graph
    if budget.late or len(base.nodes) >= max_nodes or price > rows.training.total:
        return None
    return _grafted(rows, base, column, max(1.5 * price, 1), max_nodes, budget)
