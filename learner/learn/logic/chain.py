"""A model for each output, learned as a classifier chain where the table is a circuit's.

In a classifier chain (Read and others, 2011) an output may ask other outputs as if they were
columns, as one bit of a sum tells the next about the carry. An output that is asked becomes a named
part of the model. It is a link of the chain only if it gets no training row wrong, so that the part
gives the values that were learned from.
"""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from learner.graph import NO, YES
from learner.learn.assembly import assemble
from learner.learn.config import Config
from learner.learn.graphs.objective import Classifier
from learner.learn.logic.merging import is_errorless, with_node_order
from learner.model import Fitted
from learner.model.target import is_yes_no
from learner.settings import settings
from learner.table import Column, Training
from learner.table.cells import Cells
from learner.table.routing import packed_outcomes
from learner.written import Written

FITS_PER_OUTPUT = 3  # the most that a chain takes
MAX_PART_NODES = 100_000


def learn_each(
    trainings: Sequence[Training],
    learn: Callable[[Training, Config], Fitted],
    config: Config,
    may_chain: bool,
) -> list[Fitted]:
    """A model for each output. Each fit has an equal share of the time and nodes that are left."""
    is_chain = may_chain and config.max_nodes is None and _is_circuit(trainings)
    fits_left = len(trainings) * (FITS_PER_OUTPUT if is_chain else 1)
    nodes_left = config.max_nodes

    def learn_one(training: Training) -> Fitted:
        nonlocal fits_left, nodes_left
        now = time.time()
        share = replace(
            config,
            max_nodes=nodes_left and nodes_left // fits_left,
            deadline=now + (config.deadline - now) / fits_left,
            advance=lambda done: config.advance(done / len(trainings)),
        )
        model = learn(training, share)
        fits_left -= 1
        nodes_left = nodes_left and nodes_left - model.n_nodes
        return model

    return _Chain(trainings, learn_one).run() if is_chain else list(map(learn_one, trainings))


def _is_circuit(trainings: Sequence[Training]) -> bool:
    """Whether there are several outputs for the same rows, with two values in every column."""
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


class _Chain:
    """The outputs of one table, by their numbers, while their order in the chain is being found."""

    def __init__(self, trainings: Sequence[Training], learn: Callable[[Training], Fitted]) -> None:
        self.trainings, self.learn = trainings, learn
        self.width = len(trainings[0].columns)
        self.neighbours = _neighbours(trainings)
        self.done: dict[int, Fitted] = {}
        self.links: set[int] = set()  # the outputs that are done and may be asked
        self.named: dict[int, Fitted] = {}  # the links that have been asked, each as one part

    def run(self) -> list[Fitted]:
        """A model for each output.

        An output's first fit may ask all its neighbours, and stands once those that it asks are
        links. When all outputs wait, they are fitted on the links so far. The shortest goes ahead,
        after one more fit if it has gained links in the meantime.
        """
        outputs = range(len(self.trainings))
        fit = cache(self._fit)
        first = [fit(output, frozenset(self.neighbours[output])) for output in outputs]
        needs = [set(self._asked(output, first[output]).values()) for output in outputs]
        second: dict[int, Fitted] = {}

        def fit_on_links(output: int) -> Fitted:
            return fit(output, frozenset(self.neighbours[output]) & self.links)

        while waiting := [output for output in outputs if output not in self.done]:
            ready = [output for output in waiting if needs[output] <= self.links]
            for output in ready:
                self._accept(
                    output, min(second.get(output, first[output]), first[output], key=_bits)
                )
            if not ready:
                second |= {
                    output: fit_on_links(output) for output in waiting if output not in second
                }
                output = min(waiting, key=lambda output: _bits(second[output]))
                self._accept(output, fit_on_links(output))
        return [self.named.get(output, self.done[output]) for output in outputs]

    def _fit(self, output: int, offered: Collection[int]) -> Fitted:
        """A fit on a table with a column for each neighbour, of which only some can be asked."""
        own, columns, cells = self.trainings[output], [], {}
        for index, other in enumerate(self.neighbours[output], self.width):
            training = self.trainings[other]
            columns.append(Column(str(training.target_name), index, "integer", low=0, high=1))
            if other in offered:
                cells[index] = Cells("number", training.labels)
        return self.learn(replace(own, columns=(*own.columns, *columns), cells=own.cells | cells))

    def _asked(self, output: int, model: Fitted) -> dict[int, int]:
        """The neighbour behind each of a model's tests that is about one."""
        return {
            number: self.neighbours[output][test.column.index - self.width]
            for number, test in enumerate(model.tests)
            if test.column.index >= self.width
        }

    def _accept(self, output: int, model: Fitted) -> None:
        asked, training = self._asked(output, model), self.trainings[output]
        for other in set(asked.values()) - self.named.keys():
            self.named[other] = _as_part(self.done[other], self.trainings[other])
        parts = {number: self.named[other] for number, other in asked.items()}
        self.done[output] = _substitute(model, parts, training)
        if is_errorless(model):
            self.links.add(output)


def _bits(model: Fitted) -> float:
    return model.description_length.total


def _neighbours(trainings: Sequence[Training]) -> list[list[int]]:
    """For each output, the yes/no outputs that stand nearest to it in `y`, as a word's bits do."""
    usable = np.flatnonzero([t.amounts is None and is_yes_no(t.class_array) for t in trainings])
    found = []
    for output in range(len(trainings)):
        others = usable[usable != output]
        nearest = abs(others - output).argsort(kind="stable")[: settings.chain_width]
        found.append(sorted(others[nearest].tolist()))
    return found


def _substitute(model: Fitted, parts: Mapping[int, Fitted], training: Training) -> Fitted:
    """The model on the table's own columns, in which some tests give way to `_as_part` models."""
    assert all(model.tests[number].holds_known(1) for number in parts)  # a bit is asked as itself
    own = [test for number, test in enumerate(model.tests) if number not in parts]
    tests = tuple(dict.fromkeys([*own, *(test for part in parts.values() for test in part.tests)]))
    written, target, (counter,) = model.written, model.target, model.counters
    if parts:
        replaced = [model.tests[number] for number in parts]
        place = {test: at for at, test in enumerate([*tests, *replaced])}
        written, orders = Written.joined(
            [
                each.written.renumbered([place[test] for test in each.tests].__getitem__)
                for each in (*parts.values(), model)
            ]
        )
        asks = [*range(len(tests)), *(written.nodes[root][0] for root in written.roots[:-1])]
        written = written.renumbered(asks.__getitem__).output(len(parts))
        target = with_node_order(target, orders[-1])
    width = len(training.columns)
    information = {index: value for index, value in target.information.items() if index < width}
    return replace(
        model,
        columns=model.columns[:width],
        tests=tests,
        written=written,
        targets=(replace(target, information=information),),
        counters=(replace(counter, holds=packed_outcomes(tests, training.cells)),),
    )


def _as_part(model: Fitted, training: Training) -> Fitted:
    """The same function as a last part with the output's name, and one node that asks it."""
    written, target, count = model.written, model.target, len(model.written.parts)
    bare = replace(written, parts=(), counts=())
    part = bare.unrolled(lambda score: target.leaf_labels[target.leaf(score)], MAX_PART_NODES)
    names = (*map(written.part_name, range(count)), str(target.name))
    asking = Written(((~count, NO, YES),), (0,), names=names)
    written = asking.with_definitions([*written.definitions, part])
    classifier = Classifier(written, "graph", model.description_length.graph_bits, labels=(0, 1))
    named = assemble(training, model.tests, classifier)
    return replace(named, notes=model.notes, stopped_early=model.stopped_early)
