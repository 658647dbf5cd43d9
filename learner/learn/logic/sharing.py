"""Between models that get no training row wrong and the one ordered graph that they can share."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import robdd
from learner.learn.assembly import Solution, assemble
from learner.learn.config import Config
from learner.learn.logic.joining import joined
from learner.learn.logic.shrinking import Forest, forest_bits, shrunk
from learner.model import Fitted
from learner.table import Test, Training
from learner.table.implied import without_implied
from learner.text.words import wrong_weight
from learner.written import Written

SHARING_WORK = 1e9
NODE_LIMIT = 200_000  # of a diagram of rows, and of a learned model's ordered form


def is_errorless(model: Fitted) -> bool:
    return not any(target.is_amount or wrong_weight(target).any() for target in model.targets)


def shared(model: Fitted, trainings: Sequence[Training], config: Config) -> Fitted:
    """The same labels for every row, seen or not, from one ordered graph if that is smaller."""
    budget = config.budget(SHARING_WORK)
    with suppress(robdd.NodeLimitError):
        if model.outputs and is_errorless(model) and not budget.late:
            forest = shrunk(forest_of(model, len(model.tests)), budget, bar=model.n_nodes)
            if len(forest.nodes) < model.n_nodes:
                found = model_of(forest.written(), model.tests, trainings)
                return replace(found, notes=model.notes, is_doubtful=model.is_doubtful)
    return model


def forest_of(model: Fitted, test_count: int) -> Forest:
    """A model's labels in the order of its tests, which are the first of so many."""
    written, graphs = model.written, []
    for at, target in enumerate(model.targets):
        own = replace(written, parts=()).output(at)
        ends = {score: target.leaf_labels[target.leaf(score)] + 1 for score in own.scores()}
        graphs.append(Written.of(own.unrolled(ends.__getitem__, NODE_LIMIT)))
    labels, order = Written.joined(graphs)[0], range(test_count)
    unordered = Forest(labels.nodes, labels.roots, order)
    return Forest.of(*unordered.diagrams(order, NODE_LIMIT, written.parts))


def model_of(written: Written, tests: Sequence[Test], trainings: Sequence[Training]) -> Fitted:
    """The model of a graph whose exits are classes."""
    models = []
    for at, training in enumerate(trainings):
        own = [replace(test, column=training.columns[test.column.index]) for test in tests]  # type: ignore[type-var]
        graph = written.output(at).graph
        single = Written.of(without_implied(graph, own, len(graph.nodes)))
        bits = forest_bits(single, len(training.cells), training.class_count)
        solution = Solution(single, "graph", bits, range(training.class_count))
        models.append(assemble(training, own, solution))
    return joined(models, trainings[0])
