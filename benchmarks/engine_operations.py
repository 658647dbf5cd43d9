"""Time each public operation of robdd, beside dd.autoref and dd.cudd where they have it.

    python benchmarks/engine_operations.py [WORD ...]     # only the rows that contain a word

Each run starts from a new manager that holds f and g, two middle bits of a 6-bit multiplier
(a few hundred nodes each), and a small function. A cheap call is repeated, and timed per call.
"""

import contextlib
import copy
import pickle
import random
import sys
import tempfile
from types import SimpleNamespace

import dd.autoref
import dd.cudd
from engine import PACKAGES, best_time, manager
from engine_workloads import multiplier
from report import print_row, print_table

import robdd

NAMES = [f"{word}{i}" for i in range(6) for word in "ab"]
SOME = NAMES[2:10:2]
POINT = {name: i % 3 == 0 for i, name in enumerate(NAMES)}
ROWS = [[random.Random(12 * i + j).random() < 0.5 for j in range(12)] for i in range(1000)]
TEXT = " | ".join(f"(a{i} & ~b{j})" for i in range(6) for j in range(i))
ALL = PACKAGES
OURS = (robdd,)
PYTHON = (robdd, dd.autoref)
COMPILED = (robdd, dd.cudd)


def swap(c):
    order = dict(c.bdd.var_levels)
    x, y = c.bdd.var_at_level(5), c.bdd.var_at_level(6)
    c.package.reorder(c.bdd, order | {x: 6, y: 5})


def and_exists(c):
    if c.package is dd.autoref:
        return dd.autoref.image(c.f, c.g, {}, SOME)
    return c.package.and_exists(c.f, c.g, SOME)


def restrict(c):
    return (c.bdd if c.package is robdd else c.package).restrict(c.f, c.g)


def sift_a_graph(c):
    bdd = robdd.BDD(NAMES)
    diagram = bdd.from_nodes(*c.graph)
    bdd.sift()
    return diagram.to_nodes()


OPERATIONS = [  # name, packages, repeats, call
    ("declare 1,000", ALL, 1, lambda c: c.bdd.declare(*c.new_names)),
    ("var", ALL, 1000, lambda c: c.bdd.var("a3")),
    ("true", ALL, 1000, lambda c: c.bdd.true),
    ("==", ALL, 1000, lambda c: c.f == c.g),
    ("low, high, var, level", ALL, 1000, lambda c: (c.f.low, c.f.high, c.f.var, c.f.level)),
    ("succ", ALL, 1000, lambda c: c.bdd.succ(c.f)),
    (
        "level_of_var, var_at_level",
        ALL,
        1000,
        lambda c: c.bdd.var_at_level(c.bdd.level_of_var("a3")),
    ),
    ("len(bdd)", PYTHON, 1000, lambda c: len(c.bdd)),
    ("find_or_add (found)", ALL, 1000, lambda c: c.bdd.find_or_add("a0", c.x, c.y)),
    ("& (cached)", ALL, 1000, lambda c: c.x & c.y),
    ("apply (cached)", ALL, 1000, lambda c: c.bdd.apply("or", c.x, c.y)),
    ("~ (cached)", ALL, 1000, lambda c: ~c.small),
    ("~", ALL, 1, lambda c: ~c.f),
    ("&", ALL, 1, lambda c: c.f & c.g),
    ("xor", ALL, 1, lambda c: c.bdd.apply("xor", c.f, c.g)),
    ("implies", ALL, 1, lambda c: c.f.implies(c.g)),
    ("equiv", ALL, 1, lambda c: c.f.equiv(c.g)),
    ("<=", ALL, 1, lambda c: c.f <= c.g),
    ("ite", ALL, 1, lambda c: c.bdd.ite(c.small, c.f, c.g)),
    ("cube", ALL, 1, lambda c: c.bdd.cube(POINT)),
    ("let constants", ALL, 1, lambda c: c.bdd.let(dict.fromkeys(SOME, True), c.f)),
    ("let names", ALL, 1, lambda c: c.bdd.let({"a1": "b3", "b3": "a1"}, c.f)),
    ("let a function", ALL, 1, lambda c: c.bdd.let({"a3": c.small}, c.f)),
    ("exist", ALL, 1, lambda c: c.bdd.exist(SOME, c.f)),
    ("forall", ALL, 1, lambda c: c.bdd.forall(SOME, c.f)),
    ("and_exists", ALL, 1, and_exists),
    ("restrict", COMPILED, 1, restrict),
    ("constrain", OURS, 1, lambda c: c.bdd.constrain(c.f, c.g)),
    ("evaluate (dd: let)", ALL, 100, lambda c: c.evaluate(c.f, POINT)),
    ("support", ALL, 10, lambda c: c.bdd.support(c.f)),
    ("len(f)", ALL, 10, lambda c: len(c.f)),
    ("count", ALL, 10, lambda c: c.bdd.count(c.f)),
    ("weighted_count", OURS, 10, lambda c: c.bdd.weighted_count(c.f, dict.fromkeys(NAMES, 0.3))),
    ("marginals", OURS, 10, lambda c: c.bdd.marginals(c.f)),
    ("pick", ALL, 10, lambda c: c.bdd.pick(c.f)),
    ("pick_iter, all", ALL, 1, lambda c: list(c.bdd.pick_iter(c.f))),
    ("cubes, all", OURS, 1, lambda c: list(c.bdd.cubes(c.f))),
    ("sample 100", OURS, 1, lambda c: c.bdd.sample(c.f, 100, seed=0)),
    ("isop", OURS, 1, lambda c: c.bdd.isop(c.f)),
    ("from_rows 1,000", OURS, 1, lambda c: c.bdd.from_rows(NAMES, ROWS)),
    ("add_expr", ALL, 1, lambda c: c.bdd.add_expr(TEXT)),
    ("to_expr", ALL, 1, lambda c: c.bdd.to_expr(c.f)),
    ("copy to a manager", ALL, 1, lambda c: c.bdd.copy(c.f, c.other)),
    ("copy.copy", OURS, 1000, lambda c: copy.copy(c.f)),
    ("pickle and back", OURS, 1, lambda c: pickle.loads(pickle.dumps(c.f))),
    ("dump JSON", ALL, 1, lambda c: c.bdd.dump("new.json", [c.f])),
    ("load JSON", ALL, 1, lambda c: c.other.load(f"{c.package.__name__}.json")),
    ("dump pickle", PYTHON, 1, lambda c: c.bdd.dump("new.p", [c.f])),
    ("load pickle", PYTHON, 1, lambda c: c.other.load(f"{c.package.__name__}.p")),
    ("dump DDDMP", COMPILED, 1, lambda c: c.bdd.dump("new.dddmp", [c.f])),
    ("load DDDMP", COMPILED, 1, lambda c: c.other.load("robdd.dddmp")),
    ("dump DOT", PYTHON, 1, lambda c: c.bdd.dump("new.dot", [c.f])),
    ("collect_garbage", PYTHON, 1, lambda c: c.bdd.collect_garbage()),
    ("assert_consistent", PYTHON, 1, lambda c: c.bdd.assert_consistent()),
    ("swap", ALL, 1, swap),
    ("reorder to the reverse", ALL, 1, lambda c: c.package.reorder(c.bdd, c.reverse)),
    ("sift", ALL, 1, lambda c: c.package.reorder(c.bdd)),
    ("from_nodes, sift, to_nodes", OURS, 1, sift_a_graph),
]


def context(package):
    bdd = manager(package)
    c = SimpleNamespace(package=package, bdd=bdd, other=manager(package))
    c.f, c.g = multiplier(bdd, 6)[6:8]
    c.x, c.y, c.small = bdd.var("a4"), bdd.var("b5"), bdd.add_expr("a1 & b2 | a3 & b4")
    c.other.declare(*NAMES)
    c.new_names = [f"x{i}" for i in range(1000)]
    c.reverse = {name: level for level, name in enumerate(reversed(NAMES))}
    c.evaluate = bdd.evaluate if package is robdd else lambda f, values: bdd.let(values, f)
    c.graph = c.f.to_nodes() if package is robdd else None
    return c


def microseconds(package, name, repeats, call):
    def prepare():
        c = context(package)
        if package is not dd.cudd and name != "collect_garbage":
            c.bdd.collect_garbage()
        return lambda: [call(c) for _ in range(repeats)]

    return 1e6 * best_time(prepare, budget=0.1, runs=3)[0] / repeats


def main(words):
    for package, endings in zip(ALL, ["json p dddmp", "json p", "json"], strict=True):
        c = context(package)
        for ending in endings.split():
            c.bdd.dump(f"{package.__name__}.{ending}", [c.f])
    print_table(["Operation", "robdd µs", "autoref µs", "CUDD µs", "autoref / robdd"])
    for name, packages, repeats, call in OPERATIONS:
        if any(word in name for word in words):
            times = {package: microseconds(package, name, repeats, call) for package in packages}
            cells = [f"{times[p]:,.{2 * (times[p] < 10)}f}" if p in times else "" for p in ALL]
            gain = times[dd.autoref] / times[robdd] if dd.autoref in times else None
            print_row(name, *cells, f"{gain:.{1 + (gain < 1)}f}" if gain else "")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        main(sys.argv[1:] or [""])
