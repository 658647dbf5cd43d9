"""Exact fits: the smallest model found that gets no training row wrong."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

import robdd
from learner.budget import Budget
from learner.errors import OptionError
from learner.graph import Graph
from learner.learn.config import Config
from learner.learn.logic.joining import joined
from learner.learn.logic.patching import patched
from learner.learn.logic.separating import Ranks
from learner.learn.logic.sharing import NODE_LIMIT, forest_of, is_errorless, model_of
from learner.learn.logic.shrinking import EXACT_WORK, Forest, shrunk
from learner.model import Fitted
from learner.table import Test, Training
from learner.written import Written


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
    """The smaller of the learned model, once mended, and the graph that shrinking finds.

    The rows are all that matter if they are `complete`. A fit that is `bound` by other constraints
    has only what is learned. Raises `ValueError` if no exact model is possible or allowed.
    """
    ranks = [_checked(training) for training in trainings]
    is_binary = all(each.is_binary for each in ranks)
    budget, is_complete = config.budget(EXACT_WORK), is_complete and is_binary
    found: list[Fitted] = []
    if is_bound or not (is_complete and len(trainings) > 1):
        models = learn_all()
        if is_bound and not all(map(is_errorless, models)):
            raise OptionError(
                "No exact model was found in this form and under these constraints. "
                "Drop exact=True, or form, monotone and min_rows.",
                "exact=True",
                "min_rows",
            )
        pairs, share = zip(models, ranks, strict=True), 1 / len(models)
        found.append(joined([_mended(*pair, budget.share(share)) for pair in pairs], trainings[0]))
    if not is_bound and not (is_complete and found and _is_least(found[0])):
        tests = list(found[0].tests if found else ())
        if is_complete or (is_binary and ranks[0].places.size < NODE_LIMIT):
            bits = {test.column.index: test for each in ranks for test in each.bit_tests()}
            tests += [bits[at] for at in sorted(bits.keys() - {t.column.index for t in tests})]
        with suppress(*[robdd.NodeLimitError] * len(found)):
            found.append(_shrunk(trainings, tests, found, budget, is_complete))
    model = min(found, key=lambda model: model.n_nodes)
    check_size(model, config)
    return replace(model, stopped_early=budget.late, is_doubtful=model.is_doubtful > is_complete)


def check_size(model: Fitted, config: Config) -> None:
    if config.max_nodes is not None and model.n_nodes > config.max_nodes:
        raise OptionError(
            f"The smallest exact model found has {model.n_nodes} tests, but max_nodes is "
            f"{config.max_nodes}. Raise it, or allow errors with exact=False.",
            "max_nodes",
            "exact=False",
        )


def _is_least(model: Fitted) -> bool:
    return model.n_nodes <= len(model.tests)


def _checked(training: Training) -> Ranks:
    ranks = Ranks.of(training)
    if pair := ranks.survey()[1]:
        first, second = map(ranks.row_text, pair)
        hidden = len(training.cells) < len(training.columns)
        raise OptionError(
            f"No model of {training.target_name or 'y'} is exact, since two rows conflict:\n"
            f"  {first}\n  {second}\nCorrect one of them, add a column that tells them apart"
            f"{', use the identifiers with identifiers=[]' * hidden}, or drop exact=True.",
            "identifiers=[]",
            "exact=True",
        )
    return ranks


def _mended(model: Fitted, ranks: Ranks, budget: Budget) -> Fitted:
    """The model itself if it is exact, and else the smaller of its patched form and a new tree."""
    if is_errorless(model):
        return model
    starts = [Graph((), ~0)]
    with suppress(robdd.NodeLimitError):
        starts[:0] = [model.written.unrolled(model.target.leaf, NODE_LIMIT)] * bool(model.tests)
    columns = ranks.training.columns
    asked = [replace(test, column=columns[test.column.index]) for test in model.tests]  # type: ignore[type-var]
    graphs = (patched(start, asked, ranks, budget.share(0.5)) for start in starts)
    graph, tests = min(graphs, key=lambda found: len(found[0].nodes))
    return model_of(Written.of(graph), tests, [ranks.training])


def _shrunk(
    trainings: Sequence[Training],
    tests: Sequence[Test],
    known: Sequence[Fitted],
    budget: Budget,
    is_complete: bool,
) -> Fitted:
    """One ordered graph for all outputs. The tests begin with those of any known model."""
    names = list(map(str, range(len(tests))))
    bdd, diagrams = robdd.BDD(names, node_limit=None if is_complete else NODE_LIMIT), []
    for training in trainings:
        rows = np.array([training.outcomes(test) for test in tests], bool)
        rows = rows.reshape(len(tests), training.row_count).T
        diagrams.append(bdd.from_rows(names, rows, training.labels.astype(int) + 1))
    seeds = []
    with suppress(robdd.NodeLimitError):
        seeds = [forest_of(model, len(tests)) for model in known]
    bar = known[0].n_nodes if known else math.inf
    written = shrunk(Forest.of(bdd, diagrams), budget, seeds, bar).written()
    return model_of(written, tests, trainings)
