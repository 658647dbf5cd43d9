"""Every function of three variables, against bit arithmetic on its truth table."""

from fractions import Fraction
from functools import reduce
from itertools import permutations
from math import prod
from operator import or_

import pytest
from truth_tables import cube_table, exists, function_of, lookup, points, table_of, tabulate

from robdd import BDD

NAMES = "xyz"
ALL = 255
SOME = range(0, 256, 5)


@pytest.fixture(params=["xyz", "zxy"])
def functions(request):
    bdd = BDD(list(NAMES))
    functions = [function_of(bdd, NAMES, table) for table in range(256)]
    bdd.reorder(list(request.param))
    yield functions
    bdd.assert_consistent()


def test_each_function_keeps_its_table_and_its_one_node_in_every_order(functions):
    bdd = functions[0].bdd
    for order in permutations(NAMES):
        bdd.reorder(order)
        assert [table_of(NAMES, f) for f in functions] == list(range(256))
        assert [function_of(bdd, NAMES, table) for table in range(256)] == functions
        assert (bdd.size(), len(bdd)) == (256, 129)  # a function and its negation are one


def test_operators_on_every_pair(functions):
    for a, f in enumerate(functions):
        assert ~f == functions[ALL ^ a]
        for b, g in enumerate(functions):
            assert f & g == functions[a & b]
            assert f | g == functions[a | b]
            assert f ^ g == functions[a ^ b]
            assert f.equiv(g) == functions[ALL ^ a ^ b]
            assert f.implies(g) == functions[ALL ^ a | b]
            assert (f < g) == (a & b == a != b)


def test_ite(functions):
    bdd = functions[0].bdd
    for a in range(256):
        for b in (0, 1, 23, 150, 202, a, ALL):
            for c in (*SOME, a):
                expected = functions[a & b | ~a & c]
                assert bdd.ite(functions[a], functions[b], functions[c]) == expected


def test_restrict_and_constrain_agree_on_the_care_set(functions):
    bdd = functions[0].bdd
    for f in functions:
        for care in functions[::3]:
            small = bdd.restrict(f, care)
            assert small & care == f & care == bdd.constrain(f, care) & care
            assert len(small) <= len(f)
            assert small.support <= f.support


def test_constrain_reads_the_nearest_point_of_the_care_set(functions):
    bdd = functions[0].bdd
    for c in SOME[1:]:
        cared = [p for p in points(NAMES) if lookup(NAMES, c, p)]
        nearest = [
            min(cared, key=lambda q: [q[x] != p[x] for x in bdd.order]) for p in points(NAMES)
        ]
        for a in SOME:
            expected = sum(lookup(NAMES, a, q) << i for i, q in enumerate(nearest))
            assert bdd.constrain(functions[a], functions[c]) == functions[expected]


@pytest.mark.parametrize("names", [[], ["x"], ["y"], ["x", "z"], ["x", "y", "z"]])
def test_quantifiers(functions, names):
    bdd = functions[0].bdd
    expected = [functions[exists(NAMES, a, names)] for a in range(256)]
    for a, f in enumerate(functions):
        assert bdd.exist(names, f) == expected[a]
        assert bdd.forall(names, f) == ~expected[ALL ^ a]
        for b in SOME:
            assert bdd.and_exists(f, functions[b], names) == expected[a & b]


def test_let_mixes_constants_names_and_functions_simultaneously(functions):
    for a, f in enumerate(functions):
        b = a * 37 % 256

        def holds(p, a=a, b=b):
            return lookup(NAMES, a, {"x": p["z"], "y": lookup(NAMES, b, p), "z": a % 2})

        assert f.let(x="z", y=functions[b], z=a % 2 == 1) == functions[tabulate(NAMES, holds)]


def test_counts_and_enumerations(functions):
    bdd = functions[0].bdd
    weights = {"x": (2, 3), "y": (Fraction(1, 7), -Fraction(1, 7)), "z": (5, 0)}
    for a, f in enumerate(functions):
        solutions = [p for p in points(NAMES) if lookup(NAMES, a, p)]
        assert f.count(3) == len(solutions) == f.count() << 3 - len(f.support)
        weight = sum(prod(weights[x][p[x]] for x in NAMES) for p in solutions)
        assert bdd.weighted_count(f, weights) == weight
        assert sum(cube_table(NAMES, p) for p in bdd.pick_iter(f, list(NAMES))) == a
        assert sum(cube_table(NAMES, cube) for cube in bdd.cubes(f)) == a
        assert all(p.keys() == f.support for p in bdd.pick_iter(f))
        assert bdd.add_expr(f.to_expr()) == f
        assert bdd.from_rows(list(NAMES), [list(p.values()) for p in solutions]) == f


@pytest.mark.parametrize("care", [ALL, 0b10110110, 0b00111101, 0])
def test_isop_is_an_irredundant_cover_of_primes(functions, care):
    for a, f in enumerate(functions):
        cover = f.bdd.isop(f, functions[care])
        tables = [cube_table(NAMES, cube) for cube in cover]
        assert reduce(or_, tables, 0) & care == a & care
        for i, cube in enumerate(cover):
            assert reduce(or_, tables[:i] + tables[i + 1 :], 0) & care != a & care
            for dropped in cube:
                wider = {name: value for name, value in cube.items() if name != dropped}
                assert cube_table(NAMES, wider) & care & ~a
