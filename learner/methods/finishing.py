"""From the seed that a method has found to the model that the caller gets."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from learner.budget import Budget
from learner.graph import Graph, Node
from learner.learn.assembly import Solution, assemble
from learner.methods import leaves
from learner.methods.effort import Effort, Found
from learner.methods.lookups import refined
from learner.model import Fitted
from learner.objective import Objective, Seed
from learner.objective.constraints import Constraints
from learner.objective.length import NODE_SHAPE_BITS, graph_bits
from learner.sample import Sample
from learner.table import Test
from learner.table.implied import without_implied
from learner.table.settling import pruned, settle
from learner.table.thresholds import Rows, move_thresholds
from learner.table.training import Training

LEAF_WORK = 1e9


def finish(
    training: Training,
    test_of: Callable[[int], Test],
    found: Found,
    effort: Effort,
    method: str,
    wanted: Constraints,
) -> Fitted:
    """The model of a seed: its exact thresholds, leaves, counts and probabilities."""
    budget = effort.budget(LEAF_WORK)
    model = assemble(training, *solve(training, test_of, found, budget), wanted)
    if found.tally and found.objective.sample.is_threshold[found.tally.written.asked()].any():
        second = found._replace(seed=found.tally, rivals=())
        other = assemble(training, *solve(training, test_of, second, budget), wanted)
        weight = found.objective.strict_weight
        model = min(model, other, key=lambda one: np.dot(one.description_length[:2], (weight, 1)))
    is_plain = training.class_count < 2
    notes = (
        [] if model.n_nodes else [why_constant(is_plain, found.objective.sample, effort, "label")]
    )
    return replace(
        model,
        notes=(*model.notes, *notes),
        stopped_early=budget.late,
        method=method,
        is_doubtful=found.is_doubtful and model.n_nodes > 0,
    )


def solve(
    training: Training, test_of: Callable[[int], Test], found: Found, budget: Budget
) -> tuple[list[Test], Solution]:
    """A method's seed, finished on the raw rows, and the tests that its numbers then index."""
    objective, seed = found.objective, found.seed
    if not objective.paper:
        seed = leaves.by_risk([seed, *found.rivals], objective, budget)
    asked = seed.written.asked()
    tests = [test_of(test) for test in asked]
    bits = objective.bits(seed)
    seed = seed._replace(written=seed.written.renumbered(asked.index))
    if not objective.paper and not budget.late:
        seed, tests = _settled(training, tests, seed, objective)
        if _is_prunable(seed):
            names = [objective.names[test] for test in asked]
            bits = graph_bits(seed.written.nodes, names, training.class_count)
        finer, tests, bits = refined(training, tests, seed, bits, objective, budget)
        if finer is not seed:
            seed, tests = _settled(training, tests, finer, objective)
    written, labels = leaves.with_leaves(seed)
    if seed.form == "graph":
        limit = int(min(objective.max_nodes, 1e9)) - written.size + len(written.nodes)
        # Copies of shared nodes would undo the paper's reduction.
        graph = without_implied(written.graph, tests, 0 if objective.paper else limit)
        if len(graph.nodes) > written.size and _is_prunable(seed):
            # A copy sees only some of its node's rows, and may be of no use to them.
            by_class = Graph(_relabelled(graph, labels), graph.root)
            less = pruned(Rows(training, tests), by_class, *_node_price(training, objective))
            written, labels = leaves.with_leaves(Seed.of(less))
        else:
            written = replace(written, nodes=graph.nodes, roots=(graph.root,))
    return tests, Solution(written, seed.form, bits, labels, seed.cuts, seed.period)


def _relabelled(graph: Graph, labels: Sequence[int]) -> tuple[Node, ...]:
    return tuple(
        (test, low if low >= 0 else ~labels[~low], high if high >= 0 else ~labels[~high])
        for test, low, high in graph.nodes
    )


def _is_prunable(seed: Seed) -> bool:
    """A formula keeps its shape, since it speaks for rows that are not in the table."""
    return seed.is_plain and seed.bits is None


def _node_price(training: Training, objective: Objective) -> tuple[float, float]:
    """The errors, in the table's whole weights, or the bits that a node must save to stay."""
    total = objective.sample.total
    errors = objective.weight * NODE_SHAPE_BITS / math.log2(total + 2)
    return errors * training.total / total, NODE_SHAPE_BITS


def _settled(
    training: Training, tests: list[Test], seed: Seed, objective: Objective
) -> tuple[Seed, list[Test]]:
    if not _is_prunable(seed):
        rows, graph, errors = Rows(training, tests), seed.graph, math.inf
        # Until the other thresholds are right, their errors blur each one's best place.
        while move_thresholds(rows, graph) and (fewer := rows.errors(graph)) < errors:
            errors = fewer
        return seed, rows.tests
    tests, graph = settle(training, tests, seed.graph, *_node_price(training, objective))
    return Seed.of(graph), tests


def why_constant(is_plain: bool, sample: Sample, effort: Effort, target: str) -> str:
    if is_plain:
        cause = f"every training row has the same {target}"
    elif not sample.test_count:
        cause = "no usable column varies"
    elif effort.max_nodes == 0:
        cause = "max_nodes is 0"
    elif effort.budget(0).late:
        cause = "the time ran out before a better one was found"
    else:
        cause = (
            f"none was found that explains the {target}s better than chance could. More rows,"
            " other columns or a lower graph_weight may give one"
        )
    return f"The model is constant because {cause}."
