"""Outputs that serve other outputs, as one bit of a sum tells the next about the carry.

Glossary
    server   a yes/no output that another may ask as if it were a column. In the model it is a
             part with the output's name, so it must get no training row wrong
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from learner.graph import NO, YES, Graph, Node
from learner.learn.assembly import Solution, assemble
from learner.learn.logic.sharing import is_errorless
from learner.model import Fitted
from learner.model.target import is_yes_no
from learner.table import Column, Training
from learner.table.cells import Cells
from learner.table.routing import packed_outcomes
from learner.written import Written

MAX_PART_NODES = 100_000


def can_serve(trainings: Sequence[Training]) -> bool:
    """Whether these are outputs of a circuit: the same rows, and two values in every column."""
    first, *others = trainings
    return (
        bool(others)
        and all(first.columns[index].is_yes_no for index in first.cells)
        and all(
            other.cells.keys() == first.cells.keys()
            and all(np.array_equal(c.data, other.cells[at].data) for at, c in first.cells.items())
            for other in others
        )
    )


def learn_served(
    trainings: Sequence[Training], learn: Callable[[Training], Fitted]
) -> list[Fitted]:
    """A model for each output, from at most three fits.

    The first may ask any other output, and stands once those have been learned. Where outputs wait
    for each other, all are fitted with the servers so far, and the shortest goes ahead,
    once it has been offered any that have come since.
    """
    width, outputs = len(trainings[0].columns), range(len(trainings))
    usable = [
        k for k in outputs if is_yes_no(trainings[k].class_array) and trainings[k].amounts is None
    ]
    hopes = [learn(_offered(trainings, k, set(usable) - {k})) for k in outputs]
    fallbacks: dict[int, Fitted] = {}
    offers: dict[int, int] = {}  # how many servers there were for each fallback
    done: dict[int, Fitted] = {}
    servers: dict[int, Fitted] = {}  # by the position of the column that stands for each

    def is_ready(model: Fitted) -> bool:
        return all(c.index < width or c.index in servers for c in model.tested_columns)

    def fall_back(k: int) -> None:
        fallbacks[k] = learn(_offered(trainings, k, {at - width for at in servers}))
        offers[k] = len(servers)

    while waiting := [k for k in outputs if k not in done]:
        if not (ready := [k for k in waiting if is_ready(hopes[k])]):
            for k in waiting:
                if k not in fallbacks:
                    fall_back(k)
            ready = [min(waiting, key=lambda k: fallbacks[k].description_length.total)]
            if offers[ready[0]] < len(servers):
                fall_back(ready[0])
        for k in ready:
            choices = filter(is_ready, [fallbacks.get(k, hopes[k]), hopes[k]])
            model = min(choices, key=lambda model: model.description_length.total)
            done[k] = _with_parts(model, servers, trainings[k])
            if k in usable and is_errorless(model):
                servers[width + k] = _as_server(done[k], trainings[k])
    named = {name for model in done.values() for name in model.written.names}
    asked = {at: server for at, server in servers.items() if server.target.name in named}
    return [asked.get(width + k, done[k]) for k in outputs]


def _offered(trainings: Sequence[Training], output: int, others: set[int]) -> Training:
    """One output's table, with a column for every output, of which only `others` can be asked."""
    own, width = trainings[output], len(trainings[output].columns)
    columns = (
        Column(str(other.target_name), width + k, "integer", low=0, high=1)
        for k, other in enumerate(trainings)
    )
    cells = {width + k: Cells("number", trainings[k].labels) for k in sorted(others)}
    return replace(own, columns=(*own.columns, *columns), cells=own.cells | cells)


def _with_parts(model: Fitted, servers: Mapping[int, Fitted], training: Training) -> Fitted:
    """The model on the table's own columns, which asks a part where it asked a server."""
    width = len(training.columns)
    asking = [at for at, test in enumerate(model.tests) if test.column.index >= width]
    number = {test: None for test in model.tests if test.column.index < width}
    used = [servers[model.tests[at].column.index] for at in asking]
    number |= {test: None for server in used for test in server.tests}
    place = {test: at for at, test in enumerate(number)}
    written = model.written
    if used:
        given, _ = Written.joined(
            [s.written.renumbered([place[test] for test in s.tests].__getitem__) for s in used]
        )
        new = {at: place[test] for at, test in enumerate(model.tests) if test in place}
        new |= {at: given.nodes[root][0] for at, root in zip(asking, given.roots, strict=True)}
        assert all(model.tests[at].holds_known(1) for at in asking)  # a bit is asked as itself
        new |= {~k: ~(len(given.parts) + k) for k in range(len(written.parts))}
        parts = (Graph(_asking(part.nodes, new), part.root) for part in written.parts)
        written = replace(
            written,
            nodes=_asking(written.nodes, new),
            parts=(*given.parts, *parts),
            names=(*given.names, *map(written.part_name, range(len(written.parts)))),
        )
    tests, (census,) = tuple(place), model.censuses
    return replace(
        model,
        columns=model.columns[:width],
        tests=tests,
        written=written,
        censuses=(replace(census, holds=packed_outcomes(tests, training.cells)),),
    )


def _asking(nodes: Sequence[Node], new: Mapping[int, int]) -> tuple[Node, ...]:
    return tuple((new[test], low, high) for test, low, high in nodes)


def _as_server(model: Fitted, training: Training) -> Fitted:
    """The same function as a last part with the output's name, and one node that asks it."""
    written, target, count = model.written, model.target, len(model.written.parts)
    bare = replace(written, parts=())
    part = bare.unrolled(lambda s: target.leaf_labels[target.leaf(s)], MAX_PART_NODES)
    names = (*map(written.part_name, range(count)), str(target.name))
    written = Written(((~count, NO, YES),), (0,), (), (*written.parts, part), names)
    solution = Solution(written, "graph", model.description_length.graph_bits, labels=(0, 1))
    served = assemble(training, model.tests, solution)
    return replace(served, notes=model.notes, stopped_early=model.stopped_early)
