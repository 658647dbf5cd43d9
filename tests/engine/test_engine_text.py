"""Expressions and files: round trips, and errors that say where."""

import json
import pickle
import random
import shutil
import xml.etree.ElementTree as ET

import pytest
from truth_tables import pairs_apart

from robdd import BDD

AWKWARD = ['say "hi"', "a\\N", "TRUE", "ite", "x <= 3", "größe", "&amp;", "(* c *)", ""]
VERSION_1 = {
    "format": "robdd",
    "version": 1,
    "variables": ["x", "y"],
    "nodes": [[1, -1, -2], [0, -1, 0]],
    "roots": {"both": ["function", 1], "seven": ["diagram", -8]},
}
DDDMP = """.ver DDDMP-2.0
.mode A
.varinfo 4
.nnodes 3
.nvars 9
.nsuppvars 2
.ids 3 7
.permids 5 2
.nroots 1
.rootids -3
.rootnames nand
.nodes
1 1 0 0
2 1 1 -1
3 0 2 -1
.end
"""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "column 1 .* found the end"),
        ("x &", "column 4 .* found the end"),
        ("x y", "column 3 .* expected an operator"),
        ("(x | y", r"column 7 .* or '\)'"),
        ("x)", "column 2"),
        ("x &\n (* note *) w", "line 2, column 13 .* unknown variable 'w'"),
        ("ite(x, y)", "column 9 .* or ','"),
        ("ite(x, y, x, y)", "column 12"),
        (r"\E x y", "column 6 .* ':'"),
        ("x $ y", "column 3"),
        ("x (* open", "column 3"),
        ('"x', "column 1 .* quoted"),
        ("@77", "no function @77"),
        pytest.param("(" * 200_000 + "x" + ")" * 200_000, "nested more than", id="brackets"),
        pytest.param("~" * 200_000 + "x", "nested more than", id="negations"),
        pytest.param("(*" * 200_000, "column 1", id="comments"),
    ],
)
def test_a_malformed_expression_is_located(text, message):
    with pytest.raises(ValueError, match=message):
        BDD(["x", "y"]).add_expr(text)


def test_a_long_flat_expression_is_not_nesting():
    bdd = BDD(["x"])
    assert bdd.add_expr(" ^ ".join(["(x)"] * 9_999)) == bdd.var("x")


def test_any_name_survives_an_expression():
    bdd = BDD(AWKWARD)
    f = bdd.cube(AWKWARD)
    assert bdd.add_expr(f.to_expr()) == f == bdd.add_expr(f"~~{f}")


def test_an_exponential_expression_is_refused():
    bdd = BDD(f"x{i}" for i in range(100))
    with pytest.raises(ValueError, match="use dump"):
        bdd.add_expr(" ^ ".join(bdd.order)).to_expr()


@pytest.mark.parametrize("name", ["f.json", "f.p", "f.DDDMP"])
def test_functions_load_in_a_new_manager_and_under_another_order(tmp_path, name):
    bdd = BDD(["unused"])
    f = pairs_apart(bdd, 3)
    roots = [f, ~f, bdd.true, bdd.false, f]
    bdd.dump(tmp_path / name, roots)
    fresh, reversed_order, sparing = BDD(), BDD(bdd.order[::-1]), BDD()
    for other in (fresh, reversed_order):
        assert other.load(tmp_path / name) == [bdd.copy(u, other) for u in roots]
    assert fresh.order == bdd.order == reversed_order.order[::-1]
    sparing.load(tmp_path / name, levels=False)
    assert sparing.order == bdd.order[1:]


def test_json_keeps_diagrams_labels_and_awkward_names(tmp_path):
    bdd = BDD(AWKWARD)
    f = bdd.cube(AWKWARD)
    roots = {"f": f, "d": bdd.ite(f, bdd.terminal(1), bdd.terminal(6)), "1": bdd.terminal(1)}
    bdd.dump(tmp_path / "f.json", roots)
    assert bdd.load(tmp_path / "f.json") == roots


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_loads(tmp_path, encoding):
    (tmp_path / "f.json").write_text(json.dumps(VERSION_1, indent=1), encoding, newline="\r\n")
    bdd = BDD()
    roots = bdd.load(tmp_path / "f.json")
    assert roots == {"both": bdd.add_expr("x & y"), "seven": bdd.terminal(7)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "upgrade"),
        ({"format": "other"}, "not written by"),
        ({"variables": ["x", "x"]}, "'x' is listed twice"),
        ({"nodes": [[1, -1, 1], [0, -1, 0]]}, "node 0: child 1 .* cyclic"),
        ({"nodes": [[0, -1, -2], [1, -1, 0]]}, "node 1: child 0 is not below"),
        ({"nodes": [[1, -1, -2], [2, -1, 0]]}, "node 1: .* level 2"),
        ({"nodes": [[1, -1, 0.5]]}, "node 0 must be three integers"),
        ({"nodes": [[1, -1, -3], [0, -1, 0]]}, "root 0 is a function"),
        ({"roots": [["function", 2]]}, "root 0"),
    ],
)
def test_damaged_json_is_located_and_changes_nothing(tmp_path, change, message):
    (tmp_path / "f.json").write_text(json.dumps(VERSION_1 | change))
    bdd = BDD()
    with pytest.raises(ValueError, match=f"f.json: .*{message}"):
        bdd.load(tmp_path / "f.json")
    assert (bdd.vars, len(bdd)) == ({}, 2)


def test_deeply_nested_json_is_refused(tmp_path):
    (tmp_path / "f.json").write_text("[" * 1_000_000)
    with pytest.raises(ValueError, match="nest"):
        BDD().load(tmp_path / "f.json")


def test_a_pickle_file_may_hold_plain_data_only(tmp_path):
    (tmp_path / "f.p").write_bytes(pickle.dumps(range(3)))
    with pytest.raises(ValueError, match=r"builtins\.range"):
        BDD().load(tmp_path / "f.p")


def test_dddmp_version_1_names_its_support(tmp_path):
    text = DDDMP.replace("2.0", "1.0").replace(".ids", ".varnames a b\n.ids")
    (tmp_path / "f.dddmp").write_text(text)
    bdd = BDD()
    assert bdd.load(tmp_path / "f.dddmp") == {"nand": bdd.add_expr("~(a & b)")}
    assert bdd.order == ["b", "a"]


def test_dddmp_without_names_saved_on_windows(tmp_path):
    (tmp_path / "f.dddmp").write_text(DDDMP, "utf-8-sig", newline="\r\n")
    bdd = BDD()
    assert bdd.load(tmp_path / "f.dddmp") == {"nand": bdd.add_expr("~(x3 & x7)")}
    assert bdd.order == ["x7", "x3"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2 1 1 -1", "2 1 3 -1", "line 14: child 3 .* cyclic"),
        ("3 0 2 -1", "3 1 2 -1", "line 15: child 2 is not below"),
        ("3 0 2 -1", "2 0 2 -1", "line 15: .* used twice"),
        ("3 0 2 -1", "3 7 2 -1", "line 15: .* out of range"),
        ("3 0 2 -1", "3 0 two", "line 15: expected"),
        (".nnodes 3", ".nnodes 99999999999", "line 4: the file has 3"),
        (".rootids -3", ".rootids 4", "the roots: child 4"),
        (".mode A", ".mode B", "text mode"),
        (".end\n", "", "cut short"),
    ],
)
def test_damaged_dddmp_is_located(tmp_path, old, new, message):
    (tmp_path / "f.dddmp").write_text(DDDMP.replace(old, new))
    with pytest.raises(ValueError, match=message):
        BDD().load(tmp_path / "f.dddmp")


@pytest.mark.parametrize("name", ["f.json", "f.dddmp"])
def test_random_damage_gives_a_value_error_or_a_sound_manager(tmp_path, name):
    f, path, rng = pairs_apart(BDD(), 2), tmp_path / name, random.Random(0)
    f.bdd.dump(path, [f])
    intact, refused = path.read_bytes(), 0
    for _ in range(150):
        at = rng.randrange(len(intact))
        path.write_bytes(intact[:at] + bytes([rng.choice(b'0129- \n"[,\xff')]) + intact[at + 1 :])
        bdd = BDD()
        try:
            bdd.load(path)
        except ValueError:
            refused += 1
        bdd.assert_consistent()
    assert refused > 75


def test_a_failed_dump_leaves_the_old_file(tmp_path):
    (tmp_path / "f.dddmp").write_text("old")
    bdd = BDD(["two words"])
    with pytest.raises(ValueError, match="'two words'"):
        bdd.dump(tmp_path / "f.dddmp", [bdd.var("two words")])
    assert (tmp_path / "f.dddmp").read_text() == "old"


@pytest.mark.skipif(shutil.which("dot") is None, reason="needs Graphviz")
def test_graphviz_shows_names_as_they_are(tmp_path):
    bdd = BDD(AWKWARD[:-1])
    bdd.dump(tmp_path / "f.svg", {'"];': bdd.cube(bdd.order)})
    texts = {each.text for each in ET.parse(tmp_path / "f.svg").findall(".//{*}text")}
    assert texts == {*bdd.order, '"];', "0", "1"}
