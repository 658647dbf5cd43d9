"""The worked examples of Oliveira and Sangiovanni-Vincentelli (1996)."""

import pytest

from robdd import BDD

FALSE, TRUE = ~0, ~1


@pytest.fixture
def bdd():
    return BDD(["x1", "x2", "x3", "x4"])


def test_figure_1_the_tree_reduces_to_a_graph_of_four_nodes(bdd):
    tree = [
        *[("x4", FALSE, TRUE), ("x3", FALSE, 0)],
        *[("x4", FALSE, TRUE), ("x3", FALSE, 2), ("x2", 3, TRUE)],
        ("x1", 1, 4),
    ]
    f = bdd.from_nodes(tree, 5).where(1)
    assert f == bdd.add_expr("x1 & x2 | x3 & x4")
    graph = [("x4", FALSE, TRUE), ("x3", FALSE, 0), ("x2", 1, TRUE), ("x1", 1, 2)]
    assert f.to_nodes() == (graph, 3)


def test_figure_2_f_is_built_on_g_and_h_which_share_a_node(bdd):
    x1, x2, x3, x4 = map(bdd.var, bdd.order)
    g, h = x2 & x4, ~x3 | x4
    f = bdd.ite(x1, g, h)
    assert f == x1 & x2 & x4 | ~x1 & (~x3 | x4)
    assert (f.var, f.low, f.high) == ("x1", h, g)
    assert g.high == h.high == x4
    assert (len(g), len(h), len(f)) == (4, 4, 6)


def test_appendix_a_ite_makes_two_nodes_and_reuses_c_and_d(bdd):
    a, b, c, d = map(bdd.var, bdd.order)
    f, g, h = a | b, a & c, b | d
    before = len(bdd)
    z = bdd.ite(f, g, h)
    assert (z.var, z.high) == ("x1", c)
    assert (z.low.var, z.low.high, z.low.low) == ("x2", bdd.false, d)
    assert len(bdd) == before + 2
