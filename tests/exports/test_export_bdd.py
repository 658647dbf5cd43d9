import numpy as np
import pytest
from export_checks import counter_model
from models import build_model

from learner.graph import Graph
from learner.table import Column, Threshold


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
