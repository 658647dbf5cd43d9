from unittest import mock

import numpy as np
import pytest
from export_checks import bit_model, counter_model
from models import build_model

import robdd
from learner.exports import bdds
from learner.graph import Graph
from learner.model.readouts import Softmax
from learner.table import Column, Threshold
from learner.written import Line, card_of, decision_list


def test_bdd_of_parity():
    odd = counter_model(20).to_bdd(1)
    assert odd.bdd.count(odd) == 2**19
    assert counter_model(20).to_bdd(np.int64(0), odd.bdd) == ~odd
    with pytest.raises(ValueError, match=r"no class '1'. Its classes are \[0, 1\]"):
        counter_model(3).to_bdd("1")


def test_tests_that_differ_only_in_blanks_are_two_variables():
    column = Column("x", 0, "float")
    tests = [Threshold(column, (1,), blank) for blank in (True, False)]
    model = build_model([column], [0, 1], tests, Graph(((1, ~1, ~0), (0, ~0, 0)), 1))
    assert model.to_bdd(1).support == {"x <= 1", "x <= 1 or missing"}


def test_a_bdd_that_grows_too_large_is_refused_unless_a_manager_is_given(monkeypatch):
    """In the order of the tests, x0 and x10 or x1 and x11 or ... needs 2,046 nodes."""
    monkeypatch.setattr(bdds, "MAX_ORDERED_NODES", 500)
    columns = [Column(f"x{at}", at, "float") for at in range(20)]
    tests = [Threshold(column, (1,), False) for column in columns]
    rules = [([(at, True), (at + 10, True)], ~1) for at in range(10)]
    model = build_model(columns, [0, 1], tests, decision_list(rules, ~0))
    with pytest.raises(robdd.NodeLimitError):
        model.to_bdd(1)
    function = model.to_bdd(1, robdd.BDD())
    assert function.bdd.count(function) == 4**10 - 3**10
    assert counter_model(3).to_bdd(1).bdd.node_limit is None


def test_a_large_card_for_many_classes_is_refused_before_anything_is_built():
    bits, random = bit_model(40, []), np.random.default_rng(0)
    lines = [Line(((at, True),), tuple(random.integers(-30, 30, 8).tolist())) for at in range(40)]
    softmax = Softmax((0,) * 8, 0.1)
    model = build_model(bits.columns, range(8), bits.tests, card_of(lines), None, "card", softmax)
    with (
        mock.patch.object(robdd.BDD, "from_nodes", side_effect=AssertionError),
        pytest.raises(robdd.NodeLimitError, match='form="graph"'),
    ):
        model.to_bdd(0)
