"""The ways in which programs written for dd walk diagrams and pass nodes around."""

import random

import pytest
from truth_tables import function_of, lookup, points

import robdd

NAMES = ["x", "y", "z"]


@pytest.fixture(params=[0, 255, *random.Random(0).sample(range(256), 6)])
def table(request):
    return request.param


def test_a_walk_that_knows_one_terminal_and_flips_on_negated_edges(table):
    def value(u, point):
        if u.var is None:
            return not u.negated
        return value(u.high if point[u.var] else u.low, point) ^ u.negated

    f = function_of(robdd.BDD(NAMES), NAMES, table)
    assert all(value(f, point) == lookup(NAMES, table, point) for point in points(NAMES))


def test_a_count_that_makes_each_edge_regular_first(table):
    def share(edge):
        u = ~edge if edge.negated else edge
        found = 1 if u.var is None else (share(u.low) + share(u.high)) / 2
        return 1 - found if edge.negated else found

    assert 8 * share(function_of(robdd.BDD(NAMES), NAMES, table)) == table.bit_count()


def test_the_number_of_an_inner_node_leads_back_to_it():
    bdd = robdd.BDD(NAMES)
    f = bdd.add_expr("x & (y ^ z)")
    inner, negated, root = int(f.high), int(~f.high), int(f)
    bdd.collect_garbage()
    assert bdd._add_int(inner) == bdd.add_expr(f"@{inner}") == bdd.add_expr("y ^ z")
    assert bdd._add_int(negated) == bdd.add_expr("y <=> z")
    bdd.reorder(NAMES[::-1])
    assert bdd._add_int(root) == f


def test_a_number_that_is_no_function_is_refused():
    bdd = robdd.BDD(NAMES)
    freed, diagram = int(bdd.add_expr("x & y")), bdd.from_nodes([("z", ~1, ~5)], 0)
    bdd.collect_garbage()
    for number in (freed, -1, 10**9, int(diagram), int(diagram) ^ 1, int(diagram.high) ^ 1):
        with pytest.raises(ValueError, match=f"@{number} is"):
            bdd._add_int(number)


def test_the_functions_that_only_dd_cudd_has():
    x, y, _ = map(robdd.BDD(NAMES).var, NAMES)
    assert robdd.restrict(x & y, x) == y
    assert (robdd.count_nodes([x & y, y]), robdd.count_nodes([])) == (4, 0)


def test_negation_makes_no_node():
    bdd = robdd.BDD(NAMES)
    f = bdd.add_expr("x & y | z")
    bdd.collect_garbage()
    bdd.node_limit = len(bdd) - 2
    assert ((~f).count(), (~f).low, ~~f) == (3, ~f.low, f)
