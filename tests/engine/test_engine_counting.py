"""Marginals, weights of any size, and the counting lines of DIMACS files."""

import random
from decimal import Decimal
from fractions import Fraction
from math import prod

import numpy as np
import pytest
from truth_tables import function_of, points

from robdd import BDD

NAMES = list("abcde")


@pytest.mark.parametrize("seed", range(20))
def test_marginals_against_brute_force(seed):
    rng = random.Random(seed)
    bdd = BDD(rng.sample(NAMES, 5))
    f = function_of(bdd, NAMES[:4], rng.getrandbits(16) & rng.getrandbits(16) | 1)
    pairs = {name: (Fraction(rng.randint(1, 5)), rng.randint(0, 5)) for name in NAMES[1:]}
    solutions = [p for p in points(NAMES) if bdd.evaluate(f, p)]

    def expected(weights):
        mass = [prod(weights[x][p[x]] for x in weights) for p in solutions]
        true = {x: sum(m for m, p in zip(mass, solutions, strict=True) if p[x]) for x in NAMES}
        return {name: Fraction(true[name], sum(mass)) for name in NAMES}

    assert bdd.marginals(f, pairs) == expected(pairs)
    assert bdd.marginals(f) == {name: float(p) for name, p in expected({}).items()}
    floats = {name: (float(a), float(b)) for name, (a, b) in pairs.items()}
    assert bdd.marginals(f, floats) == pytest.approx(expected(pairs), rel=1e-15, abs=0)


def test_marginals_are_right_where_floats_would_underflow():
    names = [f"x{i}" for i in range(3000)]
    bdd = BDD(["rare", "never", *names])
    rare, never = bdd.var("rare"), bdd.var("never")
    f = ~never & bdd.ite(rare, bdd.cube(names), bdd.cube(names[200:]))
    found = bdd.marginals(f)
    assert (found["never"], found["x0"], found["x200"]) == (0, 0.5, 1)
    assert found["rare"] == pytest.approx(2.0**-200, rel=1e-15, abs=0)


@pytest.mark.parametrize("weight", [0, (0, 0), 1.5, (-1, 2), float("nan"), (1, float("inf"))])
def test_marginals_need_a_distribution(weight):
    bdd = BDD(["x"])
    with pytest.raises(ValueError, match=r"no solution|weights of 'x'"):
        bdd.marginals(bdd.var("x"), {"x": weight})


def test_weighted_count_neither_underflows_nor_overflows():
    bdd = BDD(f"x{i}" for i in range(1500))
    small, large = dict.fromkeys(bdd.order[:750], (0.125, 0.125)), (2.0, 2.0)
    assert bdd.weighted_count(bdd.var("x0"), dict.fromkeys(bdd.order, large) | small) == 0.5
    tiny = bdd.weighted_count(bdd.true, small)
    assert abs(tiny * 4**750 - 1) < Decimal("1e-25")
    huge = bdd.weighted_count(bdd.true, dict.fromkeys(bdd.order, large))
    assert abs(huge / 4**1500 - 1) < Decimal("1e-25")
    assert bdd.weighted_count(bdd.false, small) == 0


def test_numpy_weights_have_no_fixed_width():
    bdd = BDD(f"x{i}" for i in range(70))
    assert bdd.weighted_count(bdd.true, dict.fromkeys(bdd.order, np.int32([1, 2]))) == 3**70
    weights = dict.fromkeys(bdd.order, np.float32(0.125))
    assert bdd.weighted_count(bdd.cube(bdd.order), weights) == 2.0**-210


def load(tmp_path, lines, **options):
    (tmp_path / "f.cnf").write_text(f"p cnf 4 2\n{lines}\n1 2 3 0\n-1 2 0\n")
    return BDD().load(tmp_path / "f.cnf", **options)["f"]


@pytest.mark.parametrize(
    ("lines", "count"),
    [
        ("c nothing to show", 10),
        ("c ind 1 0\nc ind 2 4 0", 6),
        ("c p show 0", 1),
        ("c p weight 1 1/4 0", 5.5),
        ("c p show 1 2 0\nc p weight 1 0.25 0\nc p weight -1 2 0\nc p weight 3 .1 0", 4.25),
    ],
)
def test_projection_and_weight_lines(tmp_path, lines, count):
    f, weights = load(tmp_path, lines, weights=True)
    assert f.bdd.weighted_count(f, weights) == count


@pytest.mark.parametrize("line", ["c ind 1 0", "c p weight 1 0.5 0", "w 1 0.5", "c w 1 0.5"])
def test_counting_lines_are_not_ignored_in_silence(tmp_path, line):
    with pytest.warns(UserWarning, match="line 2 .*weights=True"):
        assert load(tmp_path, line).count() == 5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("c ind 9 0", "line 2: '9' is no literal"),
        ("c p weight 1 1/0 0", "line 2: .* not a number"),
        ("c p weight 1 2 0", "-1 needs one"),
        ("w 1 0.5", "line 2: write a weight as"),
    ],
)
def test_unclear_counting_lines_are_refused(tmp_path, line, message):
    with pytest.raises(ValueError, match=message):
        load(tmp_path, line, weights=True)
