"""Misuse, scale, interrupts and limits: none may give a wrong answer or spoil a manager."""

import copy
import gc
import pickle
import random
import subprocess
import sys
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from truth_tables import pairs_apart

import robdd
from robdd import BDD, NodeLimitError

MISUSES = [
    (lambda bdd, x: x and x, TypeError, "write &"),
    (lambda bdd, x: not bdd.terminal(2), TypeError, "no truth value"),
    (lambda bdd, x: x & True, TypeError, "bdd.true"),
    (lambda bdd, x: x | BDD(["x"]).var("x"), ValueError, "different managers"),
    (lambda bdd, x: bdd.ite(x, x, BDD().true), ValueError, "different managers"),
    (lambda bdd, x: bdd.let({"x": BDD().true}, x), ValueError, "different managers"),
    (lambda bdd, x: BDD(["x"]).count(x), ValueError, "different managers"),
    (lambda bdd, x: bdd.count(bdd.terminal(1)), TypeError, "where"),
    (lambda bdd, x: bdd.ite(x, x, bdd.terminal(1)), TypeError, "two Functions or two Diagrams"),
    (lambda bdd, x: bdd.let({"x": 2}, x), TypeError, "not int"),
    (lambda bdd, x: bdd.var("w"), ValueError, "unknown variable 'w'"),
    (lambda bdd, x: bdd.exist(["w"], x), ValueError, "unknown variable 'w'"),
    (lambda bdd, x: bdd.declare(["w"]), TypeError, "must be a string"),
    (lambda bdd, x: bdd.add_var("w", 0), ValueError, "holds 'x'"),
    (lambda bdd, x: bdd.add_var("x", 1), ValueError, "is at level 0"),
    (lambda bdd, x: bdd.apply("nand", x, x), ValueError, "unknown operator"),
    (lambda bdd, x: bdd.apply("and", x), ValueError, "takes 2"),
    (lambda bdd, x: bdd.count(x, 0), ValueError, "nvars=0"),
    (lambda bdd, x: bdd.evaluate(x, {}), ValueError, "no value for 'x'"),
    (lambda bdd, x: bdd.sample(bdd.false), ValueError, "no solution"),
    (lambda bdd, x: bdd.terminal(-1), ValueError, "from 0 up"),
    (lambda bdd, x: bdd.reorder(["x"]), ValueError, "lacks 'y'"),
    (lambda bdd, x: bdd.reorder(["x", "y", "x"]), ValueError, "twice"),
    (lambda bdd, x: bdd.reorder({"x": 0, "y": 0}), ValueError, "each used once"),
    (lambda bdd, x: bdd.swap(1), ValueError, "no variable is at level 2"),
    (lambda bdd, x: bdd.configure(reorder=True), ValueError, "unknown setting"),
    (lambda bdd, x: bdd.from_nodes([("x", 0, -1)], 0), ValueError, "children before"),
    (lambda bdd, x: bdd.from_rows(["x"], [[0], [2]]), ValueError, "row 1, column 0"),
    (lambda bdd, x: bdd.from_rows(["x"], [[np.nan]]), ValueError, "not 0 or 1"),
    (lambda bdd, x: bdd.from_rows(["x"], [[0, 1]]), ValueError, "rows of 1 values"),
    (lambda bdd, x: bdd.from_rows(["x", "x"], [[0, 1]]), ValueError, "named twice"),
    (lambda bdd, x: bdd.from_rows(["x"], [[1], [0], [1]], [2, 2, 3]), ValueError, "rows 0 and 2"),
    (lambda bdd, x: bdd.from_rows(["x"], [[1]], [0.5]), ValueError, "integers"),
]


@pytest.mark.parametrize(("misuse", "error", "message"), MISUSES)
def test_misuse_is_explained_and_harmless(misuse, error, message):
    bdd = BDD(["x", "y"])
    with pytest.raises(error, match=message):
        misuse(bdd, bdd.var("x"))
    bdd.assert_consistent()
    assert bdd.order == ["x", "y"]


def test_handles_of_different_managers_or_types_are_unequal():
    one, other = BDD(["x"]), BDD(["x"])
    assert (one.var("x") == other.var("x")) is False
    assert one.true != other.true
    assert one.true != one.terminal(1)


def test_import_leaves_numpy_alone():
    code = "import robdd, sys; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("n", [60, 2000])
def test_counts_are_exact(n):
    bdd = BDD(f"x{i}" for i in range(n))
    f = ~bdd.cube(bdd.order)
    assert f.count() == 2**n - 1
    assert f.count(np.int64(n + 70)) == (2**n - 1) << 70
    assert bdd.weighted_count(f, dict.fromkeys(bdd.order, Fraction(1, 3))) == 1 - Fraction(1, 3**n)


def test_from_rows_where_numpy_defaults_to_32_bits(monkeypatch):
    bdd, array = BDD(list("xyz")), np.array
    monkeypatch.setattr(np, "array", lambda items, dtype=np.int32: array(items, dtype))
    rows = [[0, 0, 1], [0, 1, 0], [1, 0, 0], [1, 1, 1]]
    assert bdd.from_rows(bdd.order, rows) == bdd.add_expr("x ^ y ^ z")


def test_samples_are_uniform_and_seeded():
    bdd = BDD(list("wxyz"))
    f = bdd.add_expr("x | y & z")
    samples = bdd.sample(f, 5000, care_vars=["w"], seed=1)
    counts = Counter(tuple(each.values()) for each in samples)
    assert counts.keys() == {tuple(p[x] for x in "wxyz") for p in bdd.pick_iter(f, list("wxyz"))}
    assert all(420 < count < 580 for count in counts.values())
    assert samples == bdd.sample(f, 5000, care_vars=["w"], seed=1)


def test_every_operation_on_a_chain_of_50_000_variables(tmp_path):
    limit = sys.getrecursionlimit()
    names = [f"x{i}" for i in range(50_000)]
    bdd = BDD(names)
    f, rest, last = bdd.cube(names), bdd.cube(names[:-1]), bdd.var(names[-1])
    ones = dict.fromkeys(names, True)
    assert rest & last == f == rest ^ bdd.ite(last, bdd.false, rest)
    assert ~f | rest == bdd.true
    assert bdd.exist(names[-1:], f) == rest == bdd.let({names[-1]: True}, f)
    assert bdd.forall(names[-1:], f) == bdd.false
    assert bdd.let({names[-1]: names[0]}, f) == rest == bdd.and_exists(f, rest, names[-1:])
    assert bdd.restrict(f, rest) == last == bdd.constrain(f, rest)
    assert (len(f), f.count(), bdd.weighted_count(f, {}), len(f.support)) == (50_002, 1, 1, 50_000)
    assert [f.pick()] == list(bdd.cubes(f)) == bdd.sample(f) == bdd.isop(f) == [ones]
    assert bdd.evaluate(f, ones)
    assert bdd.add_expr(f.to_expr()) == f == bdd.from_rows(names, np.ones((1, 50_000), bool))
    assert pickle.loads(pickle.dumps(f)).to_nodes() == f.to_nodes()
    assert bdd.to_dot(f).count("dashed") == 50_000
    for name in ("f.json", "f.dddmp"):
        bdd.dump(tmp_path / name, [f])
        assert bdd.load(tmp_path / name) == [f]
    assert f <= last
    bdd.swap(7)
    bdd.sift(max_swaps=1000)
    bdd.assert_consistent()
    assert f == bdd.cube(names)
    assert sys.getrecursionlimit() == limit


def test_deep_operations_work_in_threads_and_near_the_recursion_limit():
    def drop_last(length, frames=0):
        if frames:
            return drop_last(length, frames - 1)
        bdd = BDD(f"x{i}" for i in range(length))
        return len(bdd.exist(bdd.order[-1:], bdd.cube(bdd.order)))

    limit = sys.getrecursionlimit()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(drop_last, [5000] * 8)) == [5001] * 8
    assert drop_last(390, limit - 200) == 391
    assert sys.getrecursionlimit() == limit


def test_handles_outlive_their_managers_scope_and_then_free_it():
    f = copy.copy(pairs_apart(BDD(), 4))
    gc.collect()
    f.bdd.sift()
    assert (len(f), f.count()) == (10, 175)
    manager = weakref.ref(f.bdd)
    del f
    assert manager() is None


def test_copies_and_pickles():
    bdd = BDD(["x", "y"], node_limit=99)
    f, d = bdd.add_expr("x ^ y"), bdd.from_nodes([("y", ~0, ~5)], 0)
    assert copy.deepcopy(f) == f
    for other, g, e in (copy.deepcopy((bdd, f, d)), pickle.loads(pickle.dumps((bdd, f, d)))):
        assert other is not bdd
        assert (g, e.values, other.node_limit) == (other.add_expr("x ^ y"), {0, 5}, 99)
    twin = copy.copy(bdd)
    twin.reorder(["y", "x"])
    assert bdd.order == ["x", "y"]
    assert robdd.copy_bdd(f, twin) == twin.add_expr("x ^ y")


def test_enumeration_is_right_whatever_happens_meanwhile():
    bdd, rng = BDD(), random.Random(0)
    expected = list(bdd.pick_iter(pairs_apart(bdd, 4)))
    found = []
    for solution in bdd.pick_iter(pairs_apart(bdd, 4)):
        found.append(solution)
        bdd.collect_garbage()
        bdd.cube({name: rng.random() < 0.5 for name in bdd.order})
        bdd.reorder(rng.sample(bdd.order, 8))
    assert found == expected


def interrupt_after(line_count):
    """A trace function that acts as Ctrl-C just before that many more lines have run."""

    def trace(frame, event, argument):
        nonlocal line_count
        line_count -= event == "line"
        if line_count == 0:
            raise KeyboardInterrupt
        return trace

    return trace


@pytest.mark.parametrize(
    "action",
    [
        lambda bdd, f: f ^ bdd.exist(["b0"], f),
        lambda bdd, f: bdd.collect_garbage(),
        lambda bdd, f: bdd.sift(max_swaps=4),
        lambda bdd, f: bdd.swap(1),
        lambda bdd, f: bdd.declare("c", "d"),
        lambda bdd, f: bdd.from_nodes([("a0", ~2, ~3), ("b1", 0, ~4)], 1),
    ],
)
def test_ctrl_c_at_any_line_leaves_the_manager_usable(action):
    tracer, line_count = sys.gettrace(), 0
    while True:
        bdd = BDD()
        f = pairs_apart(bdd, 2)
        bdd.node_limit = 50  # also empties the free list, so that refilling it is interrupted too
        line_count += 1
        try:
            sys.settrace(interrupt_after(line_count))
            action(bdd, f)
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(tracer)
        bdd.assert_consistent()
        action(bdd, f)
        assert f == bdd.add_expr("b1 & a1 | b0 & a0")
        bdd.sift()
        bdd.assert_consistent()
    assert line_count > 10


def test_node_limit_stops_an_operation_and_keeps_the_rest():
    bdd = BDD(node_limit=200)
    kept = pairs_apart(bdd, 5)
    with pytest.raises(NodeLimitError, match="node_limit=200"):
        pairs_apart(bdd, 20)
    bdd.assert_consistent()
    assert len(bdd) <= 202
    assert kept == pairs_apart(bdd, 5)
    bdd.node_limit = None
    assert len(pairs_apart(bdd, 14)) > 200


def test_node_limit_is_exact_and_ignores_garbage():
    bdd = BDD((f"x{i}" for i in range(9)), node_limit=8)
    for i in range(256):
        assert len(bdd.cube({f"x{j}": i >> j & 1 for j in range(8)})) == 10
    with pytest.raises(NodeLimitError):
        bdd.cube(bdd.order)


def test_an_order_beyond_the_node_limit_is_not_adopted():
    bdd = BDD()
    f = pairs_apart(bdd, 8)
    bad = bdd.order
    bdd.sift()
    good, bdd.node_limit = bdd.order, 100
    with pytest.raises(NodeLimitError):
        bdd.reorder(bad)
    assert (bdd.order, len(f)) == (good, 18)


def test_building_and_dropping_runs_in_bounded_memory():
    bdd, rng = BDD(f"x{i}" for i in range(100)), random.Random(0)
    for _ in range(3000):
        bdd.cube({name: rng.random() < 0.5 for name in bdd.order})
    assert len(bdd._store.level) // 2 < 50_000  # slots, of about 270,000 nodes made
    bdd.assert_consistent()


def test_the_self_check_notices_damage():
    bdd = BDD(["x", "y"])
    f = bdd.add_expr("x & y")
    bdd._store.high[f.node] = f.node
    with pytest.raises(AssertionError, match="misordered"):
        bdd.assert_consistent()
