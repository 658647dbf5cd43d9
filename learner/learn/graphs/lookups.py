"""Lookups: one column read as a table, in more detail than its candidates.

A column is offered to the search as a few dozen tests. Labels that follow a hundred bands of it, or
a thousand categories, are found here, on the raw rows and in time that follows their number.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from bitarray import bitarray

from learner.budget import Budget
from learner.graph import Builder, Graph, flow
from learner.learn.graphs.objective import Classifier, Objective
from learner.learn.graphs.thresholds import Rows
from learner.objective.length import NODE_SHAPE_BITS
from learner.ordering import ordered
from learner.settings import settings
from learner.table import Column, InSet, IsMissing, Test, Threshold, Training
from learner.table.decimals import short_cut

Ask = Callable[[Test, int, int], int]  # makes a node of a test and its low and high children

MAX_PLACES = 1 << 15  # at which a band may begin; thresholds move to their exact gaps afterwards


def looked_up(
    training: Training, column: Column, rows: np.ndarray, label: int, price: float, ask: Ask
) -> int:
    """A ref that reads these rows' class from a column, or else gives them `label`.

    Each cut, and each category that is named, must save more than `price` of whole weight.
    """
    cells = training.cells[column.index].take(rows)
    labels = training.labels[rows].astype(np.intp)
    weights = np.ones(len(rows)) if training.weights is None else training.weights[rows]
    blanks = cells.blanks()
    known = np.ones(len(rows), bool) if blanks is None else ~blanks
    values = np.unique(data := cells.data[known])
    if column.is_ordered:
        values = values[:: 1 + len(values) // MAX_PLACES]
    places = np.searchsorted(values, data, "right") - 1
    pairs, members = np.unique(places * training.class_count + labels[known], return_inverse=True)
    counts = *np.divmod(pairs, training.class_count), np.bincount(members, weights[known])
    triples = list(zip(*(part.tolist() for part in counts), strict=True))
    read = _bands if column.is_ordered else _categories
    ref = read(column, values.tolist(), triples, label, price, ask)
    if not known.all():
        weighed = np.bincount(labels[~known], weights[~known], training.class_count)
        if ref != ~label or weighed.max() - weighed[label] > price:
            ref = ask(IsMissing(column), ref, ~int(weighed.argmax()))
    return ref


Triples = list[tuple[int, int, float]]  # a value's place, a class, and their weight; sorted


def _bands(
    column: Column, values: list[float], triples: Triples, label: int, price: float, ask: Ask
) -> int:
    """The bands that get most weight right for their price (Viterbi), as a balanced tree."""
    # A path is its gain and its last band: a class, its first place, and the band before.
    best: tuple[float, Any]
    best = opening = (0.0, (label, 0, None))
    ending: dict[int, Any] = {}  # the best path whose last band has each class
    last = 0
    for place, own, weight in triples:
        if place != last:
            last, opening = place, (best[0] - price, best[1])
        gain, bands = ending.get(own) or (0.0, (own, 0, None))
        if place and opening[0] > gain:
            gain, bands = opening[0], (own, place, opening[1])
        ending[own] = path = gain + weight, bands
        if path[0] > best[0]:
            best = path
    found, link = [], best[1]
    while link:
        found.append(link[:2])
        link = link[2]

    def tree(bands: list[tuple[int, int]]) -> int:
        if len(bands) == 1:
            return ~bands[0][0]
        half = len(bands) // 2
        cut = short_cut(column.kind, values[bands[half][1] - 1], values[bands[half][1]])
        return ask(Threshold(column, (cut,)), tree(bands[half:]), tree(bands[:half]))

    return tree(found[::-1])


def _categories(
    column: Column, codes: list[int], triples: Triples, label: int, price: float, ask: Ask
) -> int:
    """A chain with one set for each class: the categories in which it leads by enough."""
    present = {place: weight for place, own, weight in triples if own == label}
    leaders = {place: (own, weight) for place, own, weight in sorted(triples, key=lambda t: t[2])}
    sets: dict[int, list[int]] = {}
    for place, (own, weight) in sorted(leaders.items()):
        if weight - present.get(place, 0) > price:
            sets.setdefault(own, []).append(codes[place])
    ref = ~label
    for own, members in sorted(sets.items(), reverse=True):
        ref = ask(InSet(column, tuple(column.categories[code] for code in members)), ref, ~own)
    return ref


def with_lookup(
    rows: Rows, classifier: Classifier, objective: Objective, budget: Budget
) -> Iterator[Classifier]:
    """The column that a classifier asks most, read as a table in its place and at its exits.

    The new tests are added to `rows`.
    """
    training = rows.training
    asked = Counter(rows.tests[test].column for test in classifier.written.asked())
    if max(asked.values(), default=0) < settings.lookup_tests:
        return
    errors, scale = rows.errors(classifier), objective.sample.total / training.total
    node_bits = NODE_SHAPE_BITS + math.log2(
        training.class_count * objective.sample.column_count * (objective.sample.total + 1)
    )
    price = (
        objective.strict_weight
        * node_bits
        * (errors + 1)
        / objective.error_bits(scale * (errors + 1))
    )
    bases = [objective.constant.graph]
    if classifier.is_plain:
        bases.append(classifier.graph)
    for base in bases:
        graph = _grafted(rows, base, asked.most_common(1)[0][0], price, objective.max_nodes, budget)
        if graph is not None and (left := rows.errors(Classifier.of(graph))) <= errors:
            yield Classifier.of(graph)
            if not left:
                return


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
