"""Exact fits: the smallest model found that gets no training row wrong.

Each output is learned as usual and then repaired. BDD minimisation then looks for one ordered graph
that serves all outputs with fewer nodes.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

import robdd
from learner.budget import Budget
from learner.errors import OptionError
from learner.graph import Graph
from learner.learn.assembly import assemble
from learner.learn.config import Config
from learner.learn.graphs.objective import Classifier
from learner.learn.logic.merging import is_errorless, merge_outputs
from learner.learn.logic.minimisation import Forest, forest_bits, minimise
from learner.learn.logic.repair import Ranks, repair
from learner.model import Fitted
from learner.settings import settings
from learner.table import Test, Training
from learner.table.conditions import without_implied
from learner.table.tests import on_columns
from learner.written import Written

MODEL_NODE_LIMIT = 200_000  # of a learned model's ordered form


def is_truth_table(training: Training) -> bool:
    """Whether the columns have two values each, and each combination occurs, with one label."""
    cells = 2 ** len(training.cells)
    if not 1 < cells <= training.row_count or training.amounts is not None:
        return False
    is_binary = all(training.columns[index].is_yes_no for index in training.cells)
    return is_binary and Ranks.of(training).survey() == (cells, None)


def learn_exactly(
    trainings: Sequence[Training],
    learn_all: Callable[[], list[Fitted]],
    config: Config,
    is_complete: bool,
    is_bound: bool,
) -> Fitted:
    """The smaller of the repaired models of `learn_all` and the graph that minimisation finds.

    `is_complete` says that the rows are all the points that matter. `is_bound` says that a form or
    a constraint is set, which neither repair nor minimisation would keep. Raises `ValueError` if no
    exact model is possible or allowed.
    """
    ranks = list(map(_conflict_free_ranks, trainings))
    is_binary = all(each.is_binary for each in ranks)
    is_complete = is_complete and is_binary
    bits = [test for each in ranks for test in each.bit_tests()] if is_binary else []
    budget = config.budget(settings.complete_work)
    if is_bound:
        model = merge_outputs(learn_all(), trainings[0])
        if not is_errorless(model):
            raise OptionError(
                "No exact model was found in this form and under these constraints. "
                "Drop exact=True, or form, monotone and min_rows.",
                "exact=True",
                "min_rows",
            )
    elif is_complete and len(trainings) > 1:
        tests = _with_other_columns((), bits)
        forest = minimise(_forest_of_rows(trainings, tests, None), budget)
        model = _model_of(forest.written(), tests, trainings)
    else:
        pairs, share = zip(learn_all(), ranks, strict=True), 1 / len(trainings)
        models = [_repair_model(*pair, budget.share(share)) for pair in pairs]
        model = merge_outputs(models, trainings[0])
        if not is_complete:
            budget = config.budget(settings.sample_work)
        if not is_complete or model.n_nodes > len(model.tests):
            model = _minimise_on_rows(model, trainings, bits, budget, is_complete)
    check_size(model, config)
    is_doubtful = model.is_doubtful and not is_complete
    return replace(model, stopped_early=budget.late, is_doubtful=is_doubtful)


def share_nodes(model: Fitted, trainings: Sequence[Training], config: Config) -> Fitted:
    """The same labels for every row, seen or not, from one ordered graph if that is smaller."""
    if model.outputs and is_errorless(model) and not config.is_late:
        budget = config.budget(settings.sample_work)
        with suppress(robdd.NodeLimitError):
            forest = minimise(forest_of(model, len(model.tests)), budget, bound=model.n_nodes)
            return _smaller(model, forest, model.tests, trainings)
    return model


def forest_of(model: Fitted, test_count: int) -> Forest:
    """A model's labels in the order of its tests, which are the first of so many."""
    written, graphs = model.written, []
    for at, target in enumerate(model.targets):
        own = replace(written, parts=(), counts=()).output(at)
        ends = {score: target.leaf_labels[target.leaf(score)] + 1 for score in own.scores()}
        graphs.append(Written.of(own.unrolled(ends.__getitem__, MODEL_NODE_LIMIT)))
    labels, order = Written.joined(graphs)[0], range(test_count)
    unordered = Forest(labels.nodes, labels.roots, order)
    return Forest.of(*unordered.diagrams(order, MODEL_NODE_LIMIT, written.parts))


def check_size(model: Fitted, config: Config) -> None:
    if config.max_nodes is not None and model.n_nodes > config.max_nodes:
        raise OptionError(
            f"The smallest exact model found has {model.n_nodes} tests, but max_nodes is "
            f"{config.max_nodes}. Raise it, or allow errors with exact=False.",
            "max_nodes",
            "exact=False",
        )


def _conflict_free_ranks(training: Training) -> Ranks:
    ranks = Ranks.of(training)
    if pair := ranks.survey()[1]:
        first, second = map(ranks.row_text, pair)
        has_hidden = len(training.cells) < len(training.columns)
        hint = ", use the identifiers with identifiers=[]" if has_hidden else ""
        raise OptionError(
            f"No model of {training.target_name or 'y'} is exact, since two rows conflict:\n"
            f"  {first}\n  {second}\nCorrect one of them, add a column that tells them apart"
            f"{hint}, or drop exact=True.",
            "identifiers=[]",
            "exact=True",
        )
    return ranks


def _repair_model(model: Fitted, ranks: Ranks, budget: Budget) -> Fitted:
    """The model itself if it is exact, and else the smaller of its repair and a new tree."""
    if is_errorless(model):
        return model
    starts = [Graph((), ~0)]
    if model.tests and model.target.has_leaves:
        with suppress(robdd.NodeLimitError):
            model = model.expanded()
            starts.insert(0, model.unrolled(model.target.leaf, settings.sample_nodes))
    asked = [on_columns(ranks.training.columns, test) for test in model.tests]
    graphs = (
        repair(start, asked if start.nodes else [], ranks, budget.share(0.5)) for start in starts
    )
    graph, tests = min(graphs, key=lambda found: len(found[0].nodes))
    return _model_of(Written.of(graph), tests, [ranks.training])


def _minimise_on_rows(
    model: Fitted,
    trainings: Sequence[Training],
    bits: Sequence[Test],
    budget: Budget,
    is_complete: bool,
) -> Fitted:
    """An exact model, or a smaller ordered graph that agrees with it on the training rows."""
    if model.has_slopes or not all(target.has_leaves for target in model.targets):
        return model
    tests, forests = _with_other_columns(model.tests, bits), []
    with suppress(robdd.NodeLimitError):
        forests.append(
            _forest_of_rows(trainings, tests, None if is_complete else settings.sample_nodes)
        )
    if not forests:
        tests = list(model.tests)
    with suppress(robdd.NodeLimitError):
        forests.append(forest_of(model, len(tests)))
    with suppress(robdd.NodeLimitError):
        if forests:
            forest = minimise(forests[0], budget, forests[1:], model.n_nodes)
            return _smaller(model, forest, tests, trainings)
    return model


def _smaller(
    model: Fitted, forest: Forest, tests: Sequence[Test], trainings: Sequence[Training]
) -> Fitted:
    if len(forest.nodes) >= model.n_nodes:
        return model
    found = _model_of(forest.written(), tests, trainings)
    return replace(found, notes=model.notes, is_doubtful=model.is_doubtful)


def _with_other_columns(tests: Sequence[Test], bits: Sequence[Test]) -> list[Test]:
    """The tests, and then one of the `bits` for each column that they leave out."""
    by_column = {test.column.index: test for test in bits}
    others = by_column.keys() - {test.column.index for test in tests}
    return [*tests, *map(by_column.__getitem__, sorted(others))]


def _forest_of_rows(
    trainings: Sequence[Training], tests: Sequence[Test], node_limit: int | None
) -> Forest:
    """The labels of the rows. Each combination of outcomes that no row has is a don't-care."""
    names = list(map(str, range(len(tests))))
    bdd, diagrams = robdd.BDD(names, node_limit=node_limit), []
    for training in trainings:
        rows = np.array([training.outcomes(test) for test in tests], bool)
        rows = rows.reshape(len(tests), training.row_count).T
        diagrams.append(bdd.from_rows(names, rows, training.labels.astype(int) + 1))
    return Forest.of(bdd, diagrams)


def _model_of(written: Written, tests: Sequence[Test], trainings: Sequence[Training]) -> Fitted:
    """The model of a graph whose exits are classes."""
    models = []
    for at, training in enumerate(trainings):
        own = [on_columns(training.columns, test) for test in tests]
        graph = written.output(at).graph
        single = Written.of(without_implied(graph, own, len(graph.nodes)))
        bits = forest_bits(single, len(training.cells), training.class_count)
        classifier = Classifier(single, "graph", bits, tuple(range(training.class_count)))
        models.append(assemble(training, own, classifier))
    return merge_outputs(models, trainings[0])
