"""Possible rows as `robdd` variables, and models compiled onto them.

A column's state is written in binary on adjacent variables, and spare codes repeat its last state.
Every assignment is therefore a possible row, and no operation has a constraint to carry along.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from operator import index
from statistics import fmean
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

import robdd
from learner.reasons.layers import ColumnGraph, Layer
from learner.table.domain import Domain
from learner.table.tests import Test

if TYPE_CHECKING:
    from learner.model import Fitted

T = TypeVar("T")

NODE_LIMIT = 1_000_000
SHARES = (64, 1)  # each order is tried on a small share of the limit before any gets all of it


class Space:
    """Columns in an order, each with the variables that spell its state."""

    def __init__(self, domains: Sequence[Domain]) -> None:
        self.domains = list(domains)
        self.places = {domain.column.name: place for place, domain in enumerate(domains)}
        self.bits = [
            [f"{place}.{bit}" for bit in reversed(range((len(d.signatures) - 1).bit_length()))]
            for place, d in enumerate(domains)
        ]

    def manager(self, node_limit: int) -> robdd.BDD:
        return robdd.BDD([name for names in self.bits for name in names], node_limit=node_limit)

    def code(self, place: int, state: int) -> dict[str, Any]:
        """The assignment that gives a column this state."""
        return {name: bool(state >> bit & 1) for bit, name in enumerate(self.bits[place][::-1])}

    def function(self, bdd: robdd.BDD, place: int, flags: Sequence[Any]) -> robdd.Function:
        """True where a column has one of the flagged states."""
        spare = 2 ** len(self.bits[place]) - len(flags)
        parts = [bdd.true if flag else bdd.false for flag in (*flags, *[flags[-1]] * spare)]
        for name in reversed(self.bits[place]):
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [u if u is v else bdd.find_or_add(name, u, v) for u, v in pairs]
        return parts[0]

    def build(self, bdd: robdd.BDD, model: "Fitted", values: Sequence[int]) -> robdd.Diagram:
        """The diagram that gives each possible row the value of its leaf."""
        owners = {t: (p, at) for p, d in enumerate(self.domains) for at, t in enumerate(d.tests)}
        tests = [
            self.function(bdd, place, [found[at] for found in self.domains[place].signatures])
            for place, at in map(owners.__getitem__, model.tests)
        ]
        built = {~leaf: bdd.terminal(value) for leaf, value in enumerate(values)}
        last_use = {ref: at for at, (_, *refs) in enumerate(model.graph.nodes) for ref in refs}
        for at, (test, low, high) in enumerate(model.graph.nodes):
            built[at] = bdd.ite(tests[test], built[high], built[low])
            for ref in {low, high}:
                if last_use[ref] == at:
                    del built[ref]
        return built[model.graph.root]

    def read(self, u: robdd.Diagram | robdd.Function, terminal_count: int = 2) -> ColumnGraph:
        """The graph of `u` with the bits of each column joined into one question."""
        return self.read_all([u], terminal_count)[0]

    def read_all(
        self, diagrams: Sequence[robdd.Diagram | robdd.Function], terminal_count: int
    ) -> list[ColumnGraph]:
        """Graphs that share their layers, so that equal functions are one node."""
        level, edges, roots = _table(diagrams, terminal_count)
        is_entry = np.zeros(len(level), bool)
        is_entry[roots] = True
        found, stop = [], 0
        for place, names in enumerate(self.bits):
            first, stop = stop, stop + len(names)
            entries = np.flatnonzero(is_entry & (first <= level) & (level < stop))
            if len(entries):
                states = np.arange(len(self.domains[place].signatures))[:, None]
                children = np.tile(entries, (len(states), 1))
                for at in range(first, stop):
                    moved = edges[children, states >> (stop - 1 - at) & 1]
                    children = np.where(level[children] == at, moved, children)
                is_entry[children] = True
                found.append((place, entries, children))
        number, stop = np.arange(len(level)), terminal_count
        layers = []
        for place, entries, children in reversed(found):
            start, stop = stop, stop + len(entries)
            number[entries] = np.arange(start, stop)
            layers.append(Layer(place, start, stop, number[children]))
        layers.reverse()
        return [ColumnGraph(layers, int(number[root]), terminal_count) for root in roots]


def _table(
    diagrams: Sequence[robdd.Diagram | robdd.Function], terminal_count: int
) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """The level and the two children of each node, with the terminals first; and the roots."""
    numbers = {(-1, value, value): value for value in range(terminal_count)}
    roots = []
    for u in diagrams:
        nodes, root = u.to_nodes()
        levels = u.bdd.vars
        number = [0] * len(nodes) + list(reversed(range(terminal_count)))  # by ref
        for at, (name, low, high) in enumerate(nodes):
            number[at] = numbers.setdefault((levels[name], number[low], number[high]), len(numbers))
        roots.append(number[root])
    table = np.array(list(numbers))
    return table[:, 0].copy(), table[:, 1:], roots


class Compiled:
    """A model's diagram in a space. Questions only read it, so threads can share it."""

    def __init__(self, space: Space, diagram: robdd.Diagram, terminal_count: int) -> None:
        self.space, self.diagram = space, diagram
        self.graph = space.read(diagram, terminal_count)
        self.node_count = len(diagram) - len(diagram.values)
        diagram.bdd.collect_garbage()


class Memory:
    """What has been worked out about one model. It holds no reference to the model."""

    def __init__(self, tests: Sequence[Test]) -> None:
        self.tests = tests
        self.compiled: dict[tuple[int, ...], Compiled] = {}

    @cached_property
    def domains(self) -> dict[int, Domain]:
        """The domain of each tested column, by its training position."""
        groups: dict[int, list[Test]] = {}
        for test in self.tests:
            groups.setdefault(test.column.index, []).append(test)
        return {at: Domain(tests[0].column, tests) for at, tests in groups.items()}


_memories: "WeakKeyDictionary[Fitted, Memory]" = WeakKeyDictionary()


def remember(model: "Fitted") -> Memory:
    return _memories.get(model) or _memories.setdefault(model, Memory(model.tests))


def compile_labels(model: "Fitted", node_limit: int | None = None) -> Compiled:
    """The model's reduction to labels over possible rows. Terminal k is class k."""
    return compile_values(model, model.leaf_labels, len(model.labels), node_limit)


def compile_values(
    model: "Fitted", values: tuple[int, ...], terminal_count: int, node_limit: int | None
) -> Compiled:
    """The model with `values` for its leaves, compiled on the first call and then remembered."""
    memory, key = remember(model), (terminal_count, *values)

    def build(space: Space, bdd: robdd.BDD) -> Compiled:
        return Compiled(space, space.build(bdd, model, values), terminal_count)

    with limited(node_limit, "Putting each column's tests together") as limit:
        if key not in memory.compiled:
            memory.compiled[key] = in_some_order([*memory.domains.values()], [model], build, limit)
        if memory.compiled[key].node_count > limit:
            raise robdd.NodeLimitError
    return memory.compiled[key]


@contextmanager
def limited(node_limit: int | None, task: str) -> Iterator[int]:
    """Give the limit to use, and say what to do if it is hit."""
    limit = NODE_LIMIT if node_limit is None else index(node_limit)
    if limit < 0:
        raise ValueError(f"node_limit must be 0 or more, not {limit}.")
    try:
        yield limit
    except robdd.NodeLimitError:
        raise robdd.NodeLimitError(
            f"{task} needs more than node_limit={limit} nodes. "
            "Pass a larger node_limit, or fit with a smaller max_nodes."
        ) from None


def in_some_order(
    domains: Sequence[Domain],
    models: Sequence["Fitted"],
    build: Callable[[Space, robdd.BDD], T],
    node_limit: int,
) -> T:
    """The result of `build` in the first order of the columns that keeps within the limit."""
    spaces = [Space([domains[at] for at in order]) for order in _orders(domains, models)]
    for share in SHARES if len(spaces) > 1 else (1,):
        for space in spaces:
            try:
                return build(space, space.manager(node_limit // share))
            except robdd.NodeLimitError:
                continue
    raise robdd.NodeLimitError


def _orders(domains: Sequence[Domain], models: Sequence["Fitted"]) -> list[tuple[int, ...]]:
    """The columns by the mean and by the least depth of their tests, in each model."""
    orders = []
    for model in models:
        depth = {test: at for at, test in enumerate(model.tests)}
        depths = [[depth[t] for t in d.tests if t in depth] or [len(depth)] for d in domains]
        for summary in fmean, min:
            keys = [summary(found) for found in depths]
            orders.append(tuple(sorted(range(len(domains)), key=keys.__getitem__)))
    return list(dict.fromkeys(orders))
