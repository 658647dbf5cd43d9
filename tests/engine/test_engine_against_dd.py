"""The same calls, expressions and files must mean the same to robdd and to dd."""

import random

import pytest
from truth_tables import points, table_of, tabulate

import robdd

autoref = pytest.importorskip("dd.autoref")
dddmp = pytest.importorskip("dd.dddmp")

NAMES = ["a", "b", "c'", "d", "T"]
BINARY = ["&", "&&", "/\\", "|", "||", "\\/", "^", "#", "=>", "->", "<=>", "<->", "-"]


def expression(rng, depth=4):
    if depth == 0:
        return rng.choice([*NAMES, *NAMES, "TRUE", "False"])
    a, b, c = (expression(rng, depth - 1) for _ in range(3))
    x, y = rng.sample(NAMES, 2)
    forms = [f"~ {a}", f"!({a})", f"ite({a}, {b}, {c})", f"{a} (* note *)"]
    forms += [f"(\\E {x}, {y}: {a})", f"\\A {x}: {a}", f"(\\S {x} / {y}: {a})"]
    forms += [f"{a} {rng.choice(BINARY)} {b}", f"({a}) {rng.choice(BINARY)} ({b})"] * 5
    return rng.choice(forms)


def managers(package=autoref):
    ours, theirs = robdd.BDD(), package.BDD()
    ours.declare(*NAMES)
    theirs.declare(*NAMES)
    return ours, theirs


def their_table(bdd, f):
    return tabulate(NAMES, lambda values: bdd.let(values, f) == bdd.true)


def answers(package, bdd, texts, table):
    f, g, h = map(bdd.add_expr, texts)
    made = [f, g, h, ~f, f.implies(g), f.equiv(g), bdd.ite(f, g, h), bdd.apply("ite", f, g, h)]
    made += [bdd.apply(op, f, g) for op in [*BINARY, "diff", "exists", "forall"]]
    made += [bdd.exist({"a", "d"}, f), f.forall("b"), bdd.quantify(f, ["T"], forall=True)]
    made += [f.let(a=True, d=False), f.let(a="b", b="a"), f.let(a=g, b=h), bdd.let({}, f)]
    made += [bdd.cube({"a": True, "d": False}), bdd.cube(["b", "T"])]
    made += [package.image(f, g, {"b": "a"}, {"a"})]
    made += [package.preimage(f, bdd.exist(["b"], g), {"a": "b"}, {"b"})]
    facts = [f.count(), bdd.count(f, 9), f.support, f.var, f.level, f <= g, f < g, f in bdd]
    for care in (None, set(NAMES), {"a"}):
        facts.append(sorted(sorted(each.items()) for each in bdd.pick_iter(f, care)))
    package.reorder(bdd, {name: level for level, name in enumerate(reversed(NAMES))})
    facts += [bdd.vars, bdd.var_levels, bdd.var_at_level(1), bdd.add_var("e"), g.var, g.pick()]
    return [table(u) for u in made], facts


@pytest.mark.parametrize("seed", range(40))
def test_same_answers_as_autoref(seed):
    rng = random.Random(seed)
    texts = [expression(rng) for _ in range(3)]
    ours, theirs = managers()
    expected = answers(autoref, theirs, texts, lambda f: their_table(theirs, f))
    assert answers(robdd, ours, texts, lambda f: table_of(NAMES, f)) == expected


@pytest.fixture(params=range(8))
def text(request):
    return expression(random.Random(request.param)) if request.param else "FALSE"


def test_each_reads_the_others_expressions(text):
    ours, theirs = managers()
    assert theirs.add_expr(ours.add_expr(text).to_expr()) == theirs.add_expr(text)
    assert ours.add_expr(theirs.add_expr(text).to_expr()) == ours.add_expr(text)


@pytest.mark.parametrize("name", ["f.json", "f.p"])
def test_files_from_autoref_load(tmp_path, monkeypatch, text, name):
    monkeypatch.chdir(tmp_path)  # dd makes a scratch folder where it runs
    ours, theirs = managers()
    f = theirs.add_expr(text)
    theirs.reorder({name: level for level, name in enumerate(reversed(NAMES))})
    theirs.dump(name, {"f": f})
    assert ours.load(name) == {"f": ours.add_expr(text)}


def test_dd_reads_our_dddmp(tmp_path, text):
    ours = robdd.BDD(NAMES[::-1])
    f = ours.add_expr(text)
    ours.dump(tmp_path / "f.dddmp", [f])
    theirs = dddmp.load(str(tmp_path / "f.dddmp"))
    (root,) = theirs.roots
    assert [theirs.let(p, root) == 1 for p in points(NAMES)] == [
        ours.evaluate(f, p) for p in points(NAMES)
    ]


def test_dddmp_goes_both_ways_with_cudd(tmp_path, text):
    cudd = pytest.importorskip("dd.cudd")
    ours, theirs = managers(cudd)
    text = ours.add_expr(text).to_expr()  # dd.cudd cannot parse \S
    path = str(tmp_path / "f.dddmp")
    ours.dump(path, [ours.add_expr(text)])
    assert theirs.load(path) == [theirs.add_expr(text)]
    theirs.reorder({name: (level + 2) % 5 for level, name in enumerate(NAMES)})
    theirs.dump(path, [theirs.add_expr(text)])
    assert ours.load(path) == [ours.add_expr(text)]
