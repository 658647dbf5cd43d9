"""`fit`: from a table to a model."""

import math
import numbers
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from learner import auto
from learner.exports.rules import with_rule_counts
from learner.graph import DescriptionLength, Graph
from learner.model import Model
from learner.search.draft import find_levels
from learner.search.effort import Effort
from learner.search.leaves import probabilities, with_leaves
from learner.smog import Smog
from learner.table import Test, count_classes, encode, move_thresholds, read_training

LEAF_WORK = 1e9
METHOD=auto.Auto()


def fit(
    X: Any,
    y: Any,
    *,
    method: str | Smog = "auto",
    graph_weight: float | None = None,
    max_nodes: int | None = None,
    time_limit: float | None = None,
    sample_weight: Any = None,
    class_weight: Any = None,
    categorical: Any = None,
    identifiers: Any = None,
    feature_names: Any = None,
    knowledge: Any = None,
    symmetries: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Model:
    """Learn a small decision graph that predicts the labels `y` from the table `X`."""
    deadline = time.time() + (math.inf if time_limit is None else time_limit)
    smog = Smog() if method == "smog" else method if isinstance(method, Smog) else None
    name = "smog" if smog else "auto"
    training = read_training(X, y, sample_weight, class_weight, categorical, identifiers, feature_names)
    tests, sample = encode(training, name)
    effort = Effort(graph_weight, max_nodes, deadline, n_jobs or 1)
    if smog:
        found = smog.learn(sample, effort)
    else:
        METHOD=globals()['METHOD']
        if knowledge is not None or symmetries is not None:
            from learner import citre

            training, tests, sample, start = citre.start(training, tests, sample, knowledge, symmetries)
            METHOD = auto.Auto([{'citre': start}, *auto.STAGES])
        found = METHOD.learn(sample, effort)
    room = 0 if smog else math.inf if max_nodes is None else max_nodes
    graph, labels = with_leaves(found.draft, room, effort.budget(LEAF_WORK))
    used, graph = _own_tests(tests, graph)
    if not smog:
        used = move_thresholds(training, used, graph, labels)
    leaf_counts, node_counts = count_classes(training, used, graph)
    leaf_probabilities, error_bits = probabilities(leaf_counts, labels)
    model = Model(
        training.columns,
        training.class_array,
        tuple(used),
        graph,
        leaf_counts,
        node_counts,
        leaf_probabilities,
        DescriptionLength(found.graph_bits, found.draft.error_bits),
        training.notes,
        time.time() > deadline,
        name,
        training.is_named,
    )
    return with_rule_counts(model, training)


def _own_tests(tests: Sequence[Test], graph: Graph) -> tuple[list[Test], Graph]:
    """The tests that a graph asks, in its order, and the graph renumbered to match."""
    levels = find_levels(dict(enumerate(graph.nodes)))
    assert levels is not None
    nodes = tuple((levels[test], low, high) for test, low, high in graph.nodes)
    return [tests[test] for test in levels], Graph(nodes, graph.root)
