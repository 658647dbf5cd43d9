"""Every popcount score equals a slow recomputation on the rows."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from samples import predictions, problems, sample_of, walk

from learner.budget import Budget
from learner.graph import Graph
from learner.learn.graphs.draft import Draft
from learner.learn.graphs.moves import (
    NEVER,
    Scores,
    new_node,
    redirect_edge,
    remove_node,
    remove_one_node,
    replace_pair,
)
from learner.learn.graphs.objective import Objective
from learner.learn.graphs.search import Search
from learner.ordering import ordered, sifted
from learner.sample.kernel import cross

MOVES = remove_node, remove_one_node, redirect_edge, new_node, replace_pair


def draft_of(problem, **options):
    X, y, weights, graph = problem
    return Draft.of(graph, Objective(sample_of(X, y, weights), 0.6, **options))


def slow_errors(graph, problem):
    X, y, weights, _ = problem
    return weights @ (predictions(graph, X) != y)


def rows_on_edges(graph, X):
    """For each edge, numbered as in Scores, the rows that take it."""
    taken = np.zeros((2 * len(graph.nodes) + 1, len(X)), bool)
    taken[-1] = True
    for i, row in enumerate(X):
        ref = graph.root
        while ref >= 0:
            test, *children = graph.nodes[ref]
            taken[2 * ref + row[test], i] = True
            ref = children[int(row[test])]
    return taken


def wrong_by_target(graph, X, y, classes):
    refs = [*(~c for c in range(classes)), *range(len(graph.nodes))]
    return np.array([[walk(graph, row, ref) for row in X] for ref in refs]) != y


def assert_reduced_and_ordered(graph):
    assert graph.levels() is not None
    assert len(set(graph.nodes)) == len(graph.nodes)
    assert all(low != high and max(low, high) < i for i, (_, low, high) in enumerate(graph.nodes))
    used = {graph.root} | {child for node in graph.nodes for child in node[1:]}
    assert used >= set(range(len(graph.nodes)))


@pytest.mark.parametrize("shape", [(3, 5, 2), (70, 900, 3), (40, 9, 60), (2, 3, 40_000)])
def test_the_kernel_equals_a_product_of_unpacked_bits(shape):
    rng = np.random.default_rng(0)
    left, right = (rng.integers(0, 2**64, (n, shape[2]), np.uint64) for n in shape[:2])
    weights = rng.integers(0, 5, (2, shape[2])).astype(float)
    a, b = (np.unpackbits(side.view(np.uint8), axis=1) for side in (left, right))
    assert np.array_equal(cross(left, right, weights), [a * w.repeat(64) @ b.T for w in weights])


def test_the_kernel_adds_up_many_classes_and_an_empty_one():
    rng = np.random.default_rng(0)
    left, right = (rng.integers(0, 2**64, (n, 200), np.uint64) for n in (3, 5))
    weights = (np.arange(200) // 2 == np.arange(101)[:, None]) * rng.integers(1, 9, 200) * 1.0
    expected = np.bitwise_count(left[:, None] & right) @ weights.T
    assert np.array_equal(cross(left, right, weights), expected.transpose(2, 0, 1))


@given(problems())
def test_edge_and_node_errors_equal_a_walk_of_every_row(problem):
    X, y, weights, _ = problem
    draft = draft_of(problem)
    graph, scores = draft.graph(), Scores(draft, Budget(), set())
    assert draft.errors == slow_errors(problem[3], problem)
    wrong = wrong_by_target(graph, X, y, draft.sample.class_count)
    taken = rows_on_edges(graph, X)
    assert np.array_equal(scores.edges.errors, taken * weights @ wrong.T)
    for node, edges in enumerate(scores.edges_into[scores.first_node :]):
        assert np.array_equal(scores.nodes.errors[node], taken[edges].any(0) * weights @ wrong.T)


@given(problems())
def test_the_best_new_node_is_the_best_of_all_legal_nodes(problem):
    X, y, weights, _ = problem
    draft = draft_of(problem)
    graph, scores = draft.graph(), Scores(draft, Budget(), set())
    sites, taken = scores.edges, rows_on_edges(graph, X)
    wrong = wrong_by_target(graph, X, y, draft.sample.class_count)
    allowed = scores.target_prices(sites) < NEVER
    gains, _ = scores.best_nodes(sites, allowed)
    for edge in range(0, len(taken), 3):
        least = np.inf
        targets = np.flatnonzero(allowed[edge]).tolist()
        for test, a, b in itertools.product(range(X.shape[1]), targets, targets):
            if test in scores.tests:
                place = scores.tests.index(test)
                if sites.early[edge, place] or scores.precedes[place, scores.places[[a, b]]].any():
                    continue
            errors = taken[edge] * weights @ np.where(X[:, test], wrong[b], wrong[a])
            price = scores.error_price * errors + sites.keeps[edge, [a, b]].sum()
            least = min(least, price + scores.test_prices[test])
        if least < np.inf:
            assert gains[edge] == pytest.approx(sites.price[edge] - least, abs=0.05)


@given(problems())
def test_an_edited_draft_equals_one_made_afresh(problem):
    draft = draft_of(problem)
    scores = Scores(draft, Budget(), set())
    for _, edit in [proposal for move in MOVES for proposal in move(scores)]:
        trial = draft.edited(edit) if draft.allows(edit) else None
        if trial is not None:
            assert_reduced_and_ordered(trial.graph())
            assert trial.errors == slow_errors(trial.graph(), problem)
            assert trial.cost == pytest.approx(Draft.of(trial.graph(), draft.objective).cost)


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("best_first", [False, True])
@given(problem=problems())
def test_no_pass_lengthens_the_description_or_breaks_the_order(problem, paper, best_first):
    draft, search = draft_of(problem, paper=paper), Search(MOVES, best_first)
    while (better := search.step(draft, Budget(), set())) is not draft:
        assert better.cost < draft.cost
        assert better.errors == slow_errors(better.graph(), problem)
        assert_reduced_and_ordered(better.graph())
        draft = better


@given(problems())
def test_max_nodes_holds_even_with_no_budget(problem):
    for budget in Budget(), Budget(0):
        assert len(Search(MOVES).within(draft_of(problem, max_nodes=2), budget)) <= 2


@given(problems())
def test_ordering_and_sifting_keep_the_function(problem):
    X, _, _, graph = problem
    tests = np.random.default_rng(len(X)).integers(0, X.shape[1], len(graph.nodes)).tolist()
    free = Graph(
        tuple((t, *node[1:]) for t, node in zip(tests, graph.nodes, strict=True)), graph.root
    )
    tidy = ordered(free, Budget())
    assert tidy.levels() is not None
    small = sifted(tidy, Budget())
    assert len(small.nodes) <= len(tidy.nodes)
    assert np.array_equal(predictions(small, X), predictions(free, X))
