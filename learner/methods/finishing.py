"""From the graph that a method has found to the model that the caller gets."""

from collections.abc import Callable
from dataclasses import replace

from learner.graph import Graph
from learner.methods import leaves
from learner.methods.assembly import Solution, assemble
from learner.methods.auto import Auto
from learner.methods.effort import Effort, Found
from learner.model import Fitted
from learner.table import Test
from learner.table.implied import without_implied
from learner.table.settling import settle
from learner.table.training import Training
from learner.written import Written

LEAF_WORK = 1e9


def finish(
    training: Training, test_of: Callable[[int], Test], found: Found, effort: Effort, method: str
) -> Fitted:
    """The model of a graph: its leaves, exact thresholds, counts and probabilities."""
    draft, is_default = found.draft, method == Auto.name
    graph, budget = draft.graph(), effort.budget(LEAF_WORK)
    if is_default:
        graph = leaves.split_by_risk(graph, draft.sample, effort.node_limit, budget)
    stopped_early = budget.late
    order, own = _renumbered(graph)
    tests = [test_of(test) for test in order]
    if is_default and not stopped_early:
        tests, own = settle(training, tests, own, is_formula=found.graph_bits < draft.graph_bits)
        graph = Graph(tuple((order[test], low, high) for test, low, high in own.nodes), own.root)
        used, own = _renumbered(own)
        tests = [tests[test] for test in used]
    graph_bits = found.graph_bits
    if is_default:
        # A formula still names the graph, but for the nodes that have been added since.
        plain = draft.code.graph_bits(dict(enumerate(graph.nodes)), graph.root)
        graph_bits = min(plain, graph_bits + max(0.0, plain - draft.graph_bits))
    own, labels = leaves.with_leaves(own)
    own = without_implied(own, tests, effort.node_limit)
    model = assemble(training, tests, Solution(Written.of(own), "graph", graph_bits, labels))
    notes = [] if own.nodes else [_why_constant(found, effort, stopped_early)]
    return replace(model, notes=(*model.notes, *notes), stopped_early=stopped_early, method=method)


def _renumbered(graph: Graph) -> tuple[list[int], Graph]:
    """The tests that a graph asks, in its order, and the graph with their places for numbers."""
    levels = graph.levels()
    assert levels is not None
    nodes = tuple((levels[test], low, high) for test, low, high in graph.nodes)
    return list(levels), Graph(nodes, graph.root)


def _why_constant(found: Found, effort: Effort, stopped_early: bool) -> str:
    if not found.draft.errors:
        cause = "every training row has the same label"
    elif not found.draft.sample.test_count:
        cause = "no usable column varies"
    elif effort.max_nodes == 0:
        cause = "max_nodes is 0"
    elif stopped_early:
        cause = "the time ran out before a better graph was found"
    else:
        cause = (
            "no graph was found that explains the labels better than chance could. More rows,"
            " other columns or a lower graph_weight may give one"
        )
    return f"The model is constant because {cause}."
