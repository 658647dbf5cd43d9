import re

import numpy as np
import pytest
from export_checks import bit_model, counter_model, one_test_model
from models import build_model

from learner.graph import Graph
from learner.table import Column, Threshold


def test_an_and_gate_byte_for_byte():
    data = bit_model(2, [(1, ~0, ~1), (0, ~0, 0)]).to_aiger()
    assert data.startswith(b"aig 3 2 0 2 1\n7\n6\n\x02\x02i0 t0_x0\ni1 t1_x1\no0 y0_0\n")


def test_names_stay_in_comments():
    model = one_test_model(Threshold(Column("endmodule\n*/ é", 0, "float"), (-1.5,)), ["a\nb", "é"])
    source = model.to_verilog("risk")
    code = re.sub("//.*", "", source)
    assert source.isascii() and re.fullmatch(r"[\w\s(),;=~]*", code)
    assert code.split().count("endmodule") == 1 and "module risk (" in code
    with pytest.raises(ValueError, match="cannot name a Verilog module"):
        model.to_verilog("a b")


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
