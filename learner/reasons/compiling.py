"""Models compiled to ask about each column once, and remembered for the next question.

A card keeps its points on the edges. A node of its diagram stands for the nested lines that the
columns above it have left open, so an additive card has one node for each column.

A graph is built as a BDD, in which a column's state is written in binary on adjacent variables.
Spare codes repeat the last state, so every assignment is a possible row. If that grows large, the
graph's paths are listed instead.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from math import prod
from operator import index
from statistics import fmean
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

import robdd
from learner.errors import OptionError, with_options
from learner.graph import Graph
from learner.model import Fitted
from learner.model.readouts import Softmax
from learner.model.target import Target
from learner.reasons.boxes import Boxes
from learner.reasons.diagrams import MAX_CELLS, Diagram, Layer, distinct_rows
from learner.reasons.search import Budget
from learner.reasons.space import Space, Term, has_totals, space_of
from learner.table.tests import Test

NODE_LIMIT = 1_000_000
QUICK_LIMIT = 30_000  # each order of the columns is tried within this before any gets more
ORDERS_KEPT = 4  # partial orders of a card's columns, at each step of the search for one
COMPILING = "Putting each column's tests together"


class Compiled(NamedTuple):
    """A model's diagram in a space. Questions only read it, so threads can share it."""

    space: Space
    diagram: Diagram | Boxes
    target: Target
    values: np.ndarray | None  # for each score from 0 up; None on a card for many classes

    def ranked(self, quantity: np.ndarray) -> "Compiled":
        """A graph with scores renumbered so that `quantity` rises with them; a card as it is."""
        if self.diagram.has_points or self.values is None:
            return self
        _, first, ranks = np.unique(quantity, return_index=True, return_inverse=True)
        return self._replace(diagram=self.diagram.relabelled(ranks), values=self.values[first])


class Attempt(NamedTuple):
    as_boxes: bool
    node_limit: int


# For each model, by whether labels alone matter and by attempt; None where the attempt failed.
_compiled: WeakKeyDictionary[Fitted, dict[tuple[bool, Attempt], Compiled | None]]
_compiled = WeakKeyDictionary()


@contextmanager
def limited(node_limit: int | None, task: str, *models: Fitted) -> Iterator[Budget]:
    """Give the budget for a question, and say what to do if it runs out."""
    limit = NODE_LIMIT if node_limit is None else index(node_limit)
    if limit < 0:
        raise OptionError(f"node_limit must be 0 or more, not {limit}.", "node_limit")
    try:
        yield Budget(limit)
    except robdd.NodeLimitError:
        remedy = 'form="graph"' if any(map(has_totals, models)) else "a smaller max_nodes"
        raise with_options(
            robdd.NodeLimitError(
                f"{task} needs more than node_limit={limit} nodes. "
                f"Pass a larger node_limit, or fit with {remedy}."
            ),
            f"node_limit={limit}",
            "node_limit",
            "max_nodes",
            'form="graph"',
        ) from None


def compile_model(
    model: Fitted, node_limit: int, by_label: bool = False, is_quick: bool = False
) -> Compiled:
    """The model's diagram. With `by_label` it need not tell apart leaves that share a label.

    With `is_quick` it gives up where it would take seconds.
    """
    known = _compiled.setdefault(model, {})
    by_label = by_label and not model.target.is_amount and not has_totals(model)
    for attempt in _attempts(node_limit)[: 2 if is_quick else None]:
        if (by_label, attempt) not in known:
            found = _try([model], space_of(model), by_label, attempt)
            known[by_label, attempt] = found[0] if found else None
        if compiled := known[by_label, attempt]:
            return compiled
    raise robdd.NodeLimitError


def compile_together(models: Sequence[Fitted], space: Space, node_limit: int) -> list[Compiled]:
    """Several models in one order of the columns, all as diagrams or all as boxes."""
    for attempt in _attempts(node_limit):
        if found := _try(models, space, False, attempt):
            return found
    raise robdd.NodeLimitError


def _attempts(node_limit: int) -> list[Attempt]:
    quick = Attempt(False, min(QUICK_LIMIT, node_limit))
    return list(dict.fromkeys([quick, Attempt(True, node_limit), Attempt(False, node_limit)]))


def _try(
    models: Sequence[Fitted], space: Space, by_label: bool, attempt: Attempt
) -> list[Compiled]:
    """The models in the first order of the columns that keeps within the limit; or none."""
    if attempt.as_boxes and any(map(has_totals, models)):
        return []
    orders = list(dict.fromkeys(_orders(models, space)))
    for order in orders[:1] if attempt.as_boxes else orders:
        ordered = Space([space.domains[place] for place in order])
        with suppress(robdd.NodeLimitError):
            return [
                _compile_card(model, ordered, attempt.node_limit)
                if has_totals(model)
                else _compile_graph(model, ordered, by_label, attempt)
                for model in models
            ]
    return []


def _orders(models: Sequence[Fitted], space: Space) -> Iterator[tuple[int, ...]]:
    """One order for all cards; for a graph, by the mean and by the least depth of the tests."""
    if cards := list(filter(has_totals, models)):
        terms = [term for card in cards for term in space.terms(card)]
        yield tuple(_narrow_order(terms, len(space.domains)))
    for model in models:
        depths: list[list[int]] = [[] for _ in space.domains]
        for depth, test in enumerate(model.tests):
            depths[space.outcomes(test)[0]].append(depth)
        for summary in () if model in cards else (fmean, min):
            keys = [summary(found or [len(model.tests)]) for found in depths]
            yield tuple(sorted(range(len(keys)), key=keys.__getitem__))


def _narrow_order(terms: Sequence[Term], place_count: int) -> list[int]:
    """An order of the places that leaves few nested lines open, and else puts the weightiest first.

    Columns that interact with none come last, where their points do not multiply the others' nodes.
    """
    weights = np.zeros(place_count)
    for term in terms:
        most = prod(factor.max() for factor in term.factors.values())
        weights[list(term.factors)] += most * np.abs(term.points).max()
    places = np.argsort(-weights, kind="stable").tolist()
    nested = [term.factors for term in terms if len(term.factors) > 1]
    linked = [place for place in places if any(place in factors for factors in nested)]

    @cache
    def kinds(place: int, lines: tuple[int, ...]) -> int:
        return len(set(zip(*(nested[line][place].tolist() for line in lines), strict=True)))

    def width(above: frozenset[int]) -> int:
        open_lines: dict[int, list[int]] = {}
        for line, factors in enumerate(nested):
            if not above.issuperset(factors):
                for place in above.intersection(factors):
                    open_lines.setdefault(place, []).append(line)
        return prod(kinds(place, tuple(lines)) for place, lines in open_lines.items())

    best: dict[frozenset[int], tuple[int, list[int]]] = {frozenset(): (0, [])}  # nodes, and order
    for _ in linked:
        longer: dict[frozenset[int], tuple[int, list[int]]] = {}
        for above, (nodes, order) in best.items():
            for place in linked:
                if place not in above and (more := above | {place}) not in longer:
                    longer[more] = nodes + width(more), [*order, place]
        best = dict(sorted(longer.items(), key=lambda item: item[1][0])[:ORDERS_KEPT])
    ((_, order),) = best.values()
    return order + [place for place in places if place not in linked]


def _compile_card(card: Fitted, space: Space, node_limit: int) -> Compiled:
    target = card.target
    if isinstance(target.readout, Softmax):
        diagram = sum_terms(space.terms(card), len(card.labels), node_limit)
        return Compiled(space, diagram, target, None)
    diagram = sum_terms(space.terms(card), 1, node_limit)
    lowest, highest = (int(end({})[diagram.root, 0]) for end in (diagram.lowest, diagram.highest))
    values = target.values(np.arange(lowest, highest + 1))
    return Compiled(space, diagram._replace(ends=diagram.ends - lowest), target, values)


def sum_terms(terms: Sequence[Term], score_count: int, node_limit: int) -> Diagram:
    """The diagram whose score is the sum of the terms. No path skips a layer."""
    points = np.array([term.points for term in terms], float).reshape(-1, score_count)
    # For each node of a layer, the product of the factors above it in each open term.
    open_terms, products = list[int](), np.ones((1, 0))
    found, size = [], 0
    for place in sorted({place for term in terms for place in term.factors}):
        own = {at: term.factors[place] for at, term in enumerate(terms) if place in term.factors}
        begun = [at for at in own if at not in open_terms]
        products = np.pad(products, ((0, 0), (0, len(begun))), constant_values=1)
        open_terms += begun
        ones = np.ones(len(next(iter(own.values()))))
        factors = np.column_stack([own.get(at, ones) for at in open_terms])
        size += len(products)
        if (
            size > node_limit
            or len(ones) * (products.size + len(products) * score_count) > MAX_CELLS
        ):
            raise robdd.NodeLimitError
        edges = factors[:, None] * products
        is_ended = np.array([max(terms[at].factors) == place for at in open_terms])
        gains = edges[..., is_ended] @ points[np.compress(is_ended, open_terms)]
        remaining = edges[..., ~is_ended].reshape(len(ones) * len(products), -1)
        first, children = distinct_rows(remaining)
        found.append((place, children.reshape(edges.shape[:2]), gains))
        open_terms, products = np.compress(~is_ended, open_terms).tolist(), remaining[first]
    layers, start, stop = [], 0, 1
    for place, children, gains in reversed(found):
        layers.append(Layer(place, stop, stop + children.shape[1], children + start, gains))
        start, stop = stop, layers[-1].stop
    constant = points[[not term.factors for term in terms]].sum(axis=0, keepdims=True)
    return Diagram(layers[::-1], start, constant)


def _compile_graph(model: Fitted, space: Space, by_label: bool, attempt: Attempt) -> Compiled:
    """A diagram with a terminal for each distinct answer."""
    model = model.expanded()
    target, node_limit = model.target, attempt.node_limit
    answers = np.array(target.leaf_labels) if by_label else target.leaf_values
    _, leaves, terminals = np.unique(answers, return_index=True, return_inverse=True, axis=0)
    graph = model.unrolled(lambda score: terminals.item(target.leaf(score)), node_limit)
    counts = [len(domain.signatures) for domain in space.domains]
    diagram: Diagram | Boxes
    if attempt.as_boxes:
        diagram = Boxes.of(graph, list(map(space.outcomes, model.tests)), counts, node_limit)
    else:
        bits = [
            [f"{place}.{bit}" for bit in reversed(range((count - 1).bit_length()))]
            for place, count in enumerate(counts)
        ]
        built = _build_bdd(graph, model.tests, space, bits, node_limit)
        diagram = _join_bits(built, bits, counts, len(leaves))
    return Compiled(space, diagram, target, target.leaf_values[leaves])


def _build_bdd(
    graph: Graph, tests: Sequence[Test], space: Space, bits: list[list[str]], node_limit: int
) -> robdd.Diagram:
    """The BDD, on the variables `bits` of each place, that gives each row its terminal."""
    bdd = robdd.BDD([name for names in bits for name in names], node_limit=node_limit)
    holds = []
    for place, outcomes in map(space.outcomes, tests):
        flags = np.pad(outcomes, (0, 2 ** len(bits[place]) - len(outcomes)), "edge")
        parts = [bdd.true if flag else bdd.false for flag in flags.tolist()]
        for name in reversed(bits[place]):
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [u if u is v else bdd.find_or_add(name, u, v) for u, v in pairs]
        holds.append(parts[0])
    last_use = {ref: at for at, (_, *refs) in enumerate(graph.nodes) for ref in refs}
    built = {ref: bdd.terminal(~ref) for ref in (graph.root, *last_use) if ref < 0}
    for at, (test, low, high) in enumerate(graph.nodes):
        built[at] = bdd.ite(holds[test], built[high], built[low])
        for ref in {low, high}:
            if last_use[ref] == at:
                del built[ref]
    return built[graph.root]


def _join_bits(
    built: robdd.Diagram, bits: list[list[str]], state_counts: list[int], terminal_count: int
) -> Diagram:
    """The BDD with the bits of each column joined into one question."""
    nodes, root = built.to_nodes()
    levels = built.bdd.vars
    # A terminal's ref is negative, so it counts from the end of these arrays.
    terminals = [(-1, ~value, ~value) for value in reversed(range(terminal_count))]
    table = np.array([*((levels[name], low, high) for name, low, high in nodes), *terminals])
    level, edges = table[:, 0], table[:, 1:]
    is_entry = np.zeros(len(level), bool)
    is_entry[root] = True
    found, stop = [], 0
    for place, names in enumerate(bits):
        first, stop = stop, stop + len(names)
        entries = np.flatnonzero(is_entry & (first <= level) & (level < stop))
        if len(entries):
            states = np.arange(state_counts[place])[:, None]
            children = np.tile(entries, (len(states), 1))
            for at in range(first, stop):
                moved = edges[children, states >> (stop - 1 - at) & 1]
                children = np.where(level[children] == at, moved, children)
            is_entry[children] = True
            found.append((place, entries, children))
    number, stop = np.arange(len(level))[::-1].copy(), terminal_count
    layers = []
    for place, entries, children in reversed(found):
        start, stop = stop, stop + len(entries)
        number[entries] = np.arange(start, stop)
        layers.append(Layer(place, start, stop, number[children]))
    return Diagram(layers[::-1], int(number[root]), np.arange(terminal_count, dtype=float)[:, None])
