"""Models compiled to ask about each column once, and remembered for the next question."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from operator import index
from statistics import fmean
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

import robdd
from learner.graph import flow
from learner.model import Fitted
from learner.model.readouts import Formula
from learner.reasons.boxes import Boxes
from learner.reasons.layers import ColumnGraph, Gauge
from learner.reasons.space import Space
from learner.reasons.totals import added, line_tests, narrow_order
from learner.table.domain import Domain
from learner.table.tests import Test

NODE_LIMIT = 1_000_000
QUICK_LIMIT = 30_000  # each order of the columns is tried within this before any gets more
COMPILING = "Putting each column's tests together"


class Attempt(NamedTuple):
    as_boxes: bool
    node_limit: int


class Compiled(NamedTuple):
    """A model's graph in a space. Questions only read it, so threads can share it."""

    space: Space
    graph: ColumnGraph | Boxes
    leaves: np.ndarray  # for each score, a leaf that stands for all which were compiled to it

    def gauge(self, by_leaf: np.ndarray) -> Gauge:
        """The gauge of a quantity. On a card it must rise or fall with the total."""
        values = by_leaf[self.leaves]
        if isinstance(self.graph, Boxes) or not self.graph.has_points:
            distinct, ranks = np.unique(values, return_inverse=True)
            return Gauge(self.graph._replace(ends=ranks[self.graph.ends]), distinct)
        if values[0] <= values[-1]:
            return Gauge(self.graph, values)
        return Gauge(self.graph.flipped(len(values) - 1), values[::-1])


class Memory:
    """What has been worked out about one model. It holds no reference to the model."""

    def __init__(self, tests: Sequence[Test]) -> None:
        self.tests = tests
        self.compiled: dict[tuple[bool, Attempt], Compiled | None] = {}  # None: past that limit
        self.lines: dict[tuple[int, int], tuple[Space, Gauge]] = {}  # by column and limit

    @cached_property
    def numbers(self) -> dict[int, list[int]]:
        """The numbers of each tested column's tests, by its training position."""
        numbers: dict[int, list[int]] = {}
        for number, test in enumerate(self.tests):
            numbers.setdefault(test.column.index, []).append(number)
        return numbers

    @cached_property
    def domains(self) -> dict[int, Domain]:
        groups = {at: [self.tests[k] for k in numbers] for at, numbers in self.numbers.items()}
        return {at: Domain(tests[0].column, tests) for at, tests in groups.items()}


_memories: "WeakKeyDictionary[Fitted, Memory]" = WeakKeyDictionary()


def remember(model: Fitted) -> Memory:
    return _memories.get(model) or _memories.setdefault(model, Memory(model.tests))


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


def keeps_points(model: Fitted) -> bool:
    """Whether the prediction follows the total, so that the points can stay on the edges."""
    return isinstance(model.target.readout, Formula) and any(map(any, model.written.points))


def compile_model(
    model: Fitted, node_limit: int, by_label: bool = False, is_quick: bool = False
) -> Compiled:
    """The model's graph. With `by_label` it need not tell apart leaves that share a label.

    With `is_quick` it gives up where it would take seconds.
    """
    memory = remember(model)
    by_label = by_label and not model.target.is_amount and not keeps_points(model)
    for attempt in _attempts(node_limit)[: 2 if is_quick else None]:
        if (by_label, attempt) not in memory.compiled:
            found = _within([model], [*memory.domains.values()], by_label, attempt)
            memory.compiled[by_label, attempt] = found[0] if found else None
        if compiled := memory.compiled[by_label, attempt]:
            return compiled
    raise robdd.NodeLimitError


def compile_together(
    models: Sequence[Fitted], domains: Sequence[Domain], node_limit: int
) -> list[Compiled]:
    """The graphs of several models in one space, all of one kind."""
    for attempt in _attempts(node_limit):
        if found := _within(models, domains, False, attempt):
            return found
    raise robdd.NodeLimitError


def _attempts(node_limit: int) -> list[Attempt]:
    quick = Attempt(False, min(QUICK_LIMIT, node_limit))
    return list(dict.fromkeys([quick, Attempt(True, node_limit), Attempt(False, node_limit)]))


def _within(
    models: Sequence[Fitted], domains: Sequence[Domain], by_label: bool, attempt: Attempt
) -> list[Compiled]:
    """The graphs in the first order of the columns that keeps within the limit; or none."""
    if attempt.as_boxes and any(map(keeps_points, models)):
        return []
    for order in list(dict.fromkeys(_orders(domains, models)))[: 1 if attempt.as_boxes else None]:
        space = Space([domains[at] for at in order])
        with suppress(robdd.NodeLimitError):
            return [
                _card(model, space, attempt.node_limit)
                if keeps_points(model)
                else _diagram(model, space, by_label, attempt)
                for model in models
            ]
    return []


def _diagram(model: Fitted, space: Space, by_label: bool, attempt: Attempt) -> Compiled:
    """A terminal for each distinct answer."""
    target, node_limit = model.target, attempt.node_limit
    answers = np.array(target.leaf_labels) if by_label else target.leaf_values
    _, leaves, terminals = np.unique(answers, return_index=True, return_inverse=True, axis=0)
    graph = model.unrolled(lambda score: terminals.item(target.leaf(score)), node_limit)
    if attempt.as_boxes:
        counts = [len(domain.signatures) for domain in space.domains]
        return Compiled(
            space, Boxes.of(graph, space.passing(model.tests), counts, node_limit), leaves
        )
    diagram = space.build(space.manager(node_limit), graph, model.tests)
    return Compiled(space, space.read([diagram], len(leaves))[0], leaves)


def _card(model: Fitted, space: Space, node_limit: int) -> Compiled:
    graph, scores = _total(model, space, node_limit), model.target.scores
    leaves = scores.searchsorted(np.arange(scores[0], scores[-1] + 1))
    return Compiled(space, graph._replace(ends=graph.ends - scores[0]), leaves)


def compile_lines(card: Fitted, domain: Domain, node_limit: int) -> tuple[Space, Gauge]:
    """The total of a card's lines that read one column. No other line moves when it does."""
    memory, key = remember(card), (domain.column.index, node_limit)
    if key not in memory.lines:
        domains = [*memory.domains.values()]
        space = Space([domains[at] for at in _card_order(domains, [card], domain)])
        graph = _total(card, space, node_limit, space.bits[space.places[domain.column.name]])
        graph = graph._replace(ends=graph.ends - graph.lowest({})[graph.root])
        memory.lines[key] = space, Gauge(graph, np.arange(graph.top_score({}) + 1))
    return memory.lines[key]


def _total(
    card: Fitted, space: Space, node_limit: int, variables: Sequence[str] | None = None
) -> ColumnGraph:
    """The rows on each edge that has points are a function, and the graph is their sum.

    Given `variables`, only the functions that depend on one of them are added.
    """
    bdd, written = space.manager(node_limit), card.written
    holds = written.with_parts(space.holds(bdd, card.tests), bdd.true)
    lines = [
        (rows, points)
        for node, *sides in flow(written.graph.top_down(), written.graph.root, holds, bdd.true)
        for rows, points in zip(sides, written.edge_points(node), strict=True)
        if points and (variables is None or not rows.support.isdisjoint(variables))
    ] or [(bdd.false, 0)]
    return added(space.read([rows for rows, _ in lines]), [p for _, p in lines], node_limit)


def _card_order(
    domains: Sequence[Domain], cards: Sequence[Fitted], only: Domain | None = None
) -> tuple[int, ...]:
    """A narrow order for all the lines, or for those that read one column."""
    bit = {test: 1 << at for at, test in enumerate(t for d in domains for t in d.tests)}
    columns = {at: sum(map(bit.__getitem__, d.tests)) for at, d in enumerate(domains)}
    wanted = -1 if only is None else columns[domains.index(only)]
    lines = {
        sum(bit[card.tests[test]] for test in tests)
        for card in cards
        for tests in line_tests(card.written)
    }
    return tuple(narrow_order(columns, {line for line in lines if line & wanted}))


def _orders(domains: Sequence[Domain], models: Sequence[Fitted]) -> Iterator[tuple[int, ...]]:
    """One order for all cards; for another model, by the mean and the least depth of the tests."""
    if cards := list(filter(keeps_points, models)):
        yield _card_order(domains, cards)
    for model in models:
        depth = {test: at for at, test in enumerate(model.tests)}
        depths = [[depth[t] for t in d.tests if t in depth] or [len(depth)] for d in domains]
        for summary in () if model in cards else (fmean, min):
            keys = [summary(found) for found in depths]
            yield tuple(sorted(range(len(domains)), key=keys.__getitem__))
