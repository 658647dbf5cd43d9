"""What sifting and automatic reordering achieve."""

import copy
import random

import pytest
from truth_tables import pairs_apart

from robdd import BDD, NodeLimitError
from robdd.sifting import Sifting


def random_function(bdd, seed):
    rng = random.Random(seed)
    bdd.declare(*(f"x{i}" for i in range(9)))
    terms = ({x: rng.random() < 0.5 for x in rng.sample(bdd.order, 3)} for _ in range(5))
    f = bdd.false
    for term in terms:
        f ^= bdd.cube(term)
    return f


def test_sifting_finds_the_best_order_for_pairs():
    f = pairs_apart(BDD(), 9)
    assert len(f) == 1024
    f.bdd.sift()
    assert len(f) == 20


def test_sifting_among_much_garbage_keeps_every_handle():
    bdd = BDD()
    pairs_apart(bdd, 9)
    f = pairs_apart(bdd, 3)
    diagram = bdd.ite(f, bdd.terminal(4), bdd.terminal(7))
    bdd.sift()
    bdd.assert_consistent()
    assert (len(diagram), diagram.values, diagram.where(4)) == (8, {4, 7}, pairs_apart(bdd, 3))
    assert bdd.terminal(7) == diagram.low.low.low


def test_an_adder_is_turned_over_and_becomes_linear():
    bdd = BDD(f"{word}{i}" for i in range(16) for word in "ab")
    carry, sums = bdd.false, []
    for i in range(16):
        a, b = bdd.var(f"a{i}"), bdd.var(f"b{i}")
        sums.append(a ^ b ^ carry)
        carry = bdd.ite(a ^ b, carry, a)
    bdd.sift()
    assert len(bdd) < 11 * 16
    assert all(f.count(32) == 2**31 for f in sums)
    bdd.assert_consistent()


def test_unused_variables_keep_their_levels():
    bdd = BDD(["top", "a0", "a1", "middle"])
    f = pairs_apart(bdd, 2)
    bdd.sift()
    assert (len(f), bdd.vars["top"], bdd.vars["middle"]) == (6, 0, 3)


@pytest.mark.parametrize("seed", range(10))
def test_after_convergence_no_swap_helps(seed):
    bdd = BDD()
    f = random_function(bdd, seed)
    bdd.sift(converge=True)
    size = len(f)
    for level in range(8):
        bdd.swap(level)
        assert len(f) >= size
        bdd.swap(level)


def test_the_budget_bounds_the_work():
    sizes = []
    for max_swaps in (0, 20, 1000):
        f = pairs_apart(BDD(), 8)
        f.bdd.sift(max_swaps=max_swaps)
        sizes.append(len(f))
    assert 512 == sizes[0] > sizes[1] > sizes[2] == 18


def test_automatic_reordering_is_opt_in_and_tames_an_exponential_build():
    assert len(pairs_apart(BDD(), 12)) == 2**13
    f = pairs_apart(BDD(reordering=True), 40)
    assert len(f) < 10_000
    assert f.count() == 4**40 - 3**40
    f.bdd.assert_consistent()


def test_automatic_reordering_is_tried_before_the_node_limit_is_reported():
    assert pairs_apart(BDD(reordering=True, node_limit=300), 12).count() == 4**12 - 3**12


def test_levels_may_be_filled_in_any_order():
    bdd = BDD({"z": 4, "x": 0})
    f = bdd.add_expr("x & z")
    bdd.sift()
    assert bdd.add_var("y", 2) == 2
    assert bdd.order == ["x", "y", "z"]
    bdd.reorder(["z", "y", "x"])
    assert (f.var, f.count(), bdd.vars) == ("z", 1, {"z": 0, "y": 1, "x": 2})
    bdd.assert_consistent()


@pytest.mark.parametrize("seed", range(6))
def test_the_sizes_that_sifting_counts_are_those_of_real_moves(seed):
    bdd = BDD()
    f, g = random_function(bdd, seed), random_function(bdd, seed + 100)
    roots = [f, ~f.low, bdd.ite(g, bdd.terminal(3), bdd.terminal(1)), pairs_apart(bdd, 2)]
    bdd.reorder(random.Random(seed).sample(bdd.order, 13))
    sifting = Sifting(bdd._store, [u.node for u in roots], 0)
    for x in sifting.order:
        for step, counted in (1, sifting._sizes_below(x)), (-1, sifting._sizes_above(x)):
            moved, floor = sifting.fork(), 0
            for size, bound in counted:
                moved.swap(moved.places[x] - (step < 0))
                assert floor <= size == moved.size
                floor = max(floor, bound)


@pytest.mark.parametrize("seed", range(4))
def test_convergence_finds_an_adders_best_order_from_a_shuffled_one(seed):
    names = [f"{word}{i}" for i in reversed(range(6)) for word in "ab"]
    bdd = BDD(names)
    carry, sums = bdd.false, []
    for i in range(6):
        sums.append(bdd.add_expr(f"a{i} ^ b{i}") ^ carry)
        carry = bdd.at_least(2, [f"a{i}", f"b{i}", carry])
    best = bdd.size()
    bdd.reorder(random.Random(seed).sample(names, 12))
    bdd.sift(converge=True)
    assert bdd.size() <= best
    bdd.assert_consistent()


def equal_words(bdd, n):
    """One `let` whose operands are small in any order, and whose result is not."""
    bdd.declare(*(f"{word}{i}" for word in "abc" for i in range(n)))
    equal = {f"a{i}": bdd.var(f"b{i}").equiv(bdd.var(f"c{i}")) for i in range(n)}
    return bdd.let(equal, bdd.cube(list(equal)))


@pytest.mark.parametrize("node_limit", [20_000, 1000])
def test_automatic_reordering_rescues_one_large_operation(node_limit):
    f = equal_words(BDD(reordering=True, node_limit=node_limit), 24)
    assert (len(f), f.count()) == (3 * 24 + 2, 2**24)
    f.bdd.assert_consistent()


@pytest.mark.parametrize("seed", range(5))
def test_interrupted_operations_give_the_same_functions(seed, monkeypatch):
    def results(bdd):
        f, g, h = (random_function(BDD(), seed + k) for k in (0, 100, 200))
        f, g, h = (u.bdd.copy(u, bdd) for u in (f, g, h))
        found = [f & g, f ^ h, bdd.ite(f, g, h), bdd.let({"x1": g, "x2": "x7"}, f)]
        return [*found, bdd.and_exists(f, ~g, ["x3"]), bdd.forall(["x0"], f | h)]

    names = [f"x{i}" for i in range(9)]
    plain, bdd = BDD(names), BDD(names, reordering=True)
    expected = results(plain)
    monkeypatch.setattr("robdd.manager._allowance", lambda store: 8)
    assert [bdd.copy(u, plain) for u in results(bdd)] == expected
    assert bdd.order != names
    bdd.assert_consistent()


def test_an_operation_that_no_order_helps_ends_or_meets_the_limit():
    rng = random.Random(0)
    rows = [[[rng.random() < 0.5 for _ in range(24)] for _ in range(300)] for _ in range(2)]
    bdd = BDD((f"x{i}" for i in range(24)), reordering=True)
    f, g = (bdd.from_rows(list(bdd.vars), each) for each in rows)
    bdd.collect_garbage()
    bdd.node_limit = len(bdd) + 50
    with pytest.raises(NodeLimitError, match="node_limit"):
        f ^ g
    bdd.node_limit = None
    assert (f ^ g).count(24) == 600
    bdd.assert_consistent()


@pytest.mark.parametrize("converge", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_sifting_keeps_groups_together(seed, converge):
    bdd, rng = BDD(["u0", "u1", "u2"]), random.Random(seed)  # these three stay unused
    original = random_function(BDD(), seed)
    bdd.declare(*original.bdd.order)
    f = original.bdd.copy(original, bdd)
    names = rng.sample(bdd.order, 12)
    groups = [names[:2], names[2:5], names[5:7]]
    for group in groups:
        bdd.group(group)
    before = len(f)
    bdd.sift(converge)
    for group in groups:
        assert bdd.order[bdd.vars[group[0]] :][: len(group)] == group
    assert len(f) <= before
    assert f == original.bdd.copy(original, bdd)
    bdd.assert_consistent()


def test_groups_move_as_blocks_and_survive_a_copy():
    original = BDD(f"{word}{i}{prime}" for word in "ab" for i in range(5) for prime in ("", "'"))
    original.group(dict.fromkeys(original.order[::2], 2))
    bdd = copy.copy(original)
    f = bdd.add_expr(" | ".join(f"a{i} & a{i}' & b{i}" for i in range(5)))
    bdd.sift()
    assert len(f) == 17
    assert bdd.order[1::2] == [name + "'" for name in bdd.order[::2]]
    with pytest.raises(ValueError, match="already in the group"):
        bdd.group(["a0", "b0"])
