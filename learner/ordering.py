"""Ordering and sifting graphs, with `robdd`."""

import time
from collections import Counter

import robdd
from learner.budget import Budget
from learner.graph import Graph

NODE_LIMIT = 20_000  # the nodes that ordering one graph may make, garbage included
NODES_A_SECOND = 1e5
NODE_WORK = 1000  # what it costs the engine to make or move a node


def graph_of(diagram: robdd.Diagram) -> Graph:
    """The graph of a diagram whose variables are named by their tests' numbers."""
    nodes, root = diagram.to_nodes()
    return Graph(tuple((int(name), low, high) for name, low, high in nodes), root)


def ordered(graph: Graph, budget: Budget, node_limit: int = NODE_LIMIT) -> Graph | None:
    """An equal graph whose paths keep to one order; None if it would pass the node limit."""
    if graph.levels() is not None:
        return graph
    uses = Counter(test for test, _, _ in reversed(graph.nodes))
    best: Graph | None = None
    # The order of first use keeps a rule's tests together; the other puts selectors on top.
    for order in list(uses), [test for test, _ in uses.most_common()]:
        limit = node_limit if best is None else 3 * len(best.nodes)
        limit = int(min(limit, max(1000, (budget.deadline - time.time()) * NODES_A_SECOND)))
        if budget.late or (best and len(best.nodes) <= len(graph.nodes)):
            break
        try:
            found = graph_of(_diagram(graph, order, limit))
        except robdd.NodeLimitError:
            budget.spend(4 * NODE_WORK * limit)
            continue
        budget.spend(8 * NODE_WORK * len(found.nodes))
        if best is None or len(found.nodes) < len(best.nodes):
            best = found
    return best


def in_order(graph: Graph, node_limit: int) -> Graph:
    """The equal graph that asks its tests in the order of their numbers."""
    return graph_of(_diagram(graph, sorted({test for test, _, _ in graph.nodes}), node_limit))


def sifted(graph: Graph, budget: Budget) -> Graph:
    """An ordered graph after one round of sifting (Rudell, 1993), as far as the budget goes."""
    levels = graph.levels()
    assert levels is not None
    if len(levels) == len(graph.nodes) or budget.spent:  # one node a test is the least possible
        return graph
    swap_work = NODE_WORK * (2 + 2 * len(graph.nodes) / len(levels))
    swaps = int(min(2 * len(levels) ** 2, budget.left / swap_work / 2 + 1))
    budget.spend(swaps * swap_work / 2)
    diagram = _diagram(graph, list(levels), None)
    diagram.bdd.sift(max_swaps=swaps)
    return graph_of(diagram)


def _diagram(graph: Graph, order: list[int], node_limit: int | None) -> robdd.Diagram:
    bdd = robdd.BDD([str(test) for test in order], node_limit=node_limit)
    return bdd.from_nodes([(str(test), a, b) for test, a, b in graph.nodes], graph.root)
