"""AIGER, Verilog, PLA and CNF files, covers, and the functions that circuits need."""

import gzip
import random
import shutil
import subprocess
from itertools import islice, product

import pytest
from truth_tables import function_of, table_of, tabulate

from robdd import BDD, NodeLimitError, logic
from robdd.formats import aiger, dimacs, pla, verilog
from robdd.formats.netlist import Netlist

ABC = shutil.which("berkeley-abc") or shutil.which("abc")
needs_abc = pytest.mark.skipif(not ABC, reason="ABC is not installed")
NAMES = ["b", "a[0]", "begin", "unused", "n7"]


def load(tmp_path, name, content, bdd=None, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return (BDD() if bdd is None else bdd).load(tmp_path / name, **options)


def some_roots(seed):
    bdd, rng = BDD(NAMES), random.Random(seed)
    used = [name for name in NAMES if name != "unused"]
    f, g = (function_of(bdd, used, rng.getrandbits(16)) for _ in range(2))
    bdd.reorder(rng.sample(NAMES, 5))
    return bdd, {"z": f, "not": ~f, "g": g, "lo": bdd.false, "hi": bdd.true, "c": bdd.var("b")}


def abc(folder, script):
    return subprocess.run([ABC, "-c", script], cwd=folder, capture_output=True, text=True).stdout


@pytest.mark.parametrize("name", ["f.aig", "f.aag", "f.pla", "F.PLA.gz"])
@pytest.mark.parametrize("seed", range(4))
def test_a_round_trip_keeps_the_functions_and_the_ports(tmp_path, name, seed):
    bdd, roots = some_roots(seed)
    bdd.dump(tmp_path / name, roots)
    assert list(bdd.load(tmp_path / name).items()) == list(roots.items())
    other = BDD()
    loaded = other.load(tmp_path / name)
    assert list(other.vars) == NAMES
    assert {name: other.copy(u, bdd) for name, u in loaded.items()} == roots


@needs_abc
@pytest.mark.parametrize("seed", range(2))
def test_abc_proves_the_three_formats_equal(tmp_path, seed):
    bdd, roots = some_roots(seed)
    for name in ("f.aig", "f.v", "f.pla"):
        bdd.dump(tmp_path / name, roots)
    bdd.dump(tmp_path / "wrong.v", roots | {"g": ~roots["g"]})
    answer = abc(tmp_path, "cec f.pla f.aig; cec f.pla f.v; cec f.aig wrong.v")
    assert (answer.count("are equivalent"), answer.count("NOT EQUIVALENT")) == (2, 1)


@needs_abc
def test_unnamed_ports_get_the_names_that_abc_gives(tmp_path):
    rng = random.Random(0)
    cubes = ["".join(rng.choices("01--", k=11)) + " " + f"{k:010b}" for k in range(1, 1024, 99)]
    roots = load(tmp_path, "f.pla", "\n".join([".i 11", ".o 10", *cubes, ""]))
    roots["z0"].bdd.dump(tmp_path / "f.aig", roots)
    abc(tmp_path, "read f.pla; strash; write_aiger bare.aig")
    bdd = BDD()
    bdd.dump(tmp_path / "bare.v", bdd.load(tmp_path / "bare.aig"))
    assert abc(tmp_path, "cec f.pla f.aig; cec bare.aig bare.v").count("are equivalent") == 2


def test_roots_and_their_negations_share_gates(tmp_path):
    bdd, roots = some_roots(0)
    sizes = []
    for chosen in (["z"], ["z", "not"]):
        bdd.dump(tmp_path / "f.aig", {name: roots[name] for name in chosen})
        sizes.append(len(aiger.read((tmp_path / "f.aig").read_bytes()).gates))
    assert 0 < sizes[0] == sizes[1] <= 3 * (len(roots["z"]) - 2)


def test_the_inputs_can_be_chosen(tmp_path):
    bdd = BDD(["x", "y", "z"])
    bdd.dump(tmp_path / "f.pla", [bdd.add_expr("x & ~z")], inputs=["z", "x"])
    assert pla.read((tmp_path / "f.pla").read_bytes())[:4] == (["z", "x"], ["f0"], ["01"], ["1"])
    with pytest.raises(ValueError, match="depends on 'y'"):
        bdd.dump(tmp_path / "f.aig", [bdd.var("y")], inputs=["x"])
    with pytest.raises(TypeError, match="Diagram"):
        bdd.dump(tmp_path / "f.v", [bdd.terminal(2)])


def test_every_gate_of_the_builder():
    for literals in product(range(8), repeat=3):
        bdd, net = BDD(), Netlist("abc")
        a, b, c = literals
        net.outputs.update(f=net.mux(a, b, c), g=net.xor(a, b), h=net.or_(a, b))
        net.outputs.update(zip("uvw", literals, strict=True))
        f, g, h, u, v, w = logic.from_netlist(bdd, net).values()
        assert (f, g, h) == (bdd.ite(u, v, w), u ^ v, u | v)
        assert net.mux(a, b ^ 1, c ^ 1) == net.outputs["f"] ^ 1


def test_names_stay_text():
    net = Netlist(["a b", "x);\nendmodule", "`define", "é", "same", "a//b"])
    net.outputs["same"] = net.and_(2, 4)
    text = verilog.write(net, "module", ["one\ntwo"], {"é": "3\n4"})
    code = [line.split("//")[0].split() for line in text.splitlines()]
    assert text.isascii()
    assert ["module", "\\module", "("] in code
    assert code.count(["endmodule"]) == 1
    ports = [words[1].rstrip(";") for words in code if words[:1] in (["input"], ["output"])]
    assert ports == ["a_b", "\\x);_endmodule", "_define", "_", "same", "\\a_/b", "same_2"]
    assert list(aiger.read(aiger.write(net)).inputs)[:2] == ["a b", "x);_endmodule"]


def test_text_aiger_may_have_gaps_and_any_order(tmp_path):
    text = "aag 9 2 0 1 2\r\n8\r\n2\r\n19\r\n18 13 8\r\n12 8 2\r\ni1 y \rc\r\nanything\r\n"
    (f,) = load(tmp_path, "f.aag", text).values()
    assert f == f.bdd.add_expr("pi0 => y")


@pytest.mark.parametrize(
    ("kind", "on", "care"),
    [
        ("f", "x & y", "TRUE"),
        ("fd", "x & y", "x | ~y"),
        ("fr", "x & y", "x"),
        ("fdr", "x & y", "x"),
        ("r", "~x | y", "TRUE"),
        ("dr", "x <=> y", "x | ~y"),
    ],
)
def test_pla_types(tmp_path, kind, on, care):
    bdd = BDD()
    text = f"# c\n.i 2\n.o 1\n.ilb x y\n.type {kind}\n11 4\n1\n0|0\n01 2 # c\n-- ~\n.e\nrest"
    found = load(tmp_path, "f.pla", text, bdd, care=True)
    assert found == {"z0": (bdd.add_expr(on), bdd.add_expr(care))}
    assert pla.read(text).lines == [6, 7, 9, 10]


@pytest.mark.parametrize(
    ("header", "inputs", "output"),
    [
        (".i 2\n.o 1\n.ilb a OE#\n.ob WE#", ["a", "OE#"], "WE#"),
        (".i 2\n.o 1\n.ilb #CS OE# #two names\n.ob f # one", ["#CS", "OE#"], "f"),
        ("A title\n9sym\n.i 2 # inputs\n.o 1", ["x0", "x1"], "z0"),
        (".i 2\n.o 1\n.ilb a\n# remark\n  b#\n.ob\nf", ["a", "b#"], "f"),
        (".i 2\n.o 1\n.ilb a \\\nb", ["a", "b"], "z0"),
    ],
)
def test_pla_headers_as_espresso_reads_them(header, inputs, output):
    assert pla.read(f"{header}\n10 1\n.e\n")[:4] == (inputs, [output], ["10"], ["1"])


def test_a_short_list_of_names_does_not_swallow_a_cube():
    with pytest.raises(ValueError, match="has 1 names"):
        pla.read(".i 3\n.o 1\n.ilb a\n111 1\n")


@needs_abc
def test_abc_reads_an_empty_cover(tmp_path):
    bdd = BDD(["x", "y"])
    for name in ("f.pla", "f.aig"):
        bdd.dump(tmp_path / name, {"f": bdd.false})
    assert "are equivalent" in abc(tmp_path, "cec f.pla f.aig")
    assert bdd.load(tmp_path / "f.pla") == {"f": bdd.false}


@pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus Verilog is not installed")
@pytest.mark.parametrize("standard", ["-g2005", "-g2012"])
def test_icarus_accepts_reserved_words_as_ports(tmp_path, standard):
    bdd = BDD(["bool", "wreal", "wone", "logic", "wire"])
    bdd.dump(tmp_path / "bool.v", {"bit": bdd.cube(bdd.order)})
    assert subprocess.run(["iverilog", standard, "bool.v"], cwd=tmp_path).returncode == 0


def test_truth_tables_end_with_row_zero(tmp_path):
    bdd = BDD()
    found = load(tmp_path, "f.truth", "\ufeff00100010\r\n11110000\r\n\r\n", bdd)
    assert found == {"F0": bdd.add_expr("a & ~b"), "F1": bdd.var("c")}
    assert list(bdd.vars) == ["a", "b", "c"]


@needs_abc
def test_truth_tables_agree_with_abc(tmp_path):
    rng, bdd = random.Random(0), BDD()
    text = "".join(f"{rng.getrandbits(32):032b}\n" for _ in range(12))
    roots = load(tmp_path, "f.truth", text, bdd)
    abc(tmp_path, "read_truth -xf f.truth; strash; write_aiger -s f.aig")
    assert bdd.load(tmp_path / "f.aig") == roots


def test_wide_cubes_stay_cubes(tmp_path):
    (f,) = load(tmp_path, "f.pla", f".i 200\n.o 1\n1{'-' * 199} 1\n{'-' * 199}0 1").values()
    assert f == f.bdd.add_expr("x000 | ~x199")


@pytest.mark.parametrize("seed", range(10))
def test_cnf_against_brute_force(tmp_path, seed):
    rng, names = random.Random(seed), [f"x{k}" for k in range(1, 7)]
    literals = [*range(-6, 0), *range(1, 7)]
    clauses = [rng.choices(literals, k=rng.randint(1, 4)) for _ in range(8)]
    body = "".join(" ".join(map(str, clause)) + "\n0 " for clause in clauses)
    f = load(tmp_path, "f.cnf", f"c 3 colours\np cnf 6 8\n{body}\n%\n0\n")["f"]
    assert list(f.bdd.vars) == names
    assert table_of(names, f) == tabulate(
        names, lambda p: all(any(p[f"x{abs(k)}"] == (k > 0) for k in each) for each in clauses)
    )


def test_variables_in_no_clause_are_declared_last(tmp_path):
    f = load(tmp_path, "f.cnf", "p cnf 50000 1\n7 -9 0\n")["f"]
    assert (f.count(), f.bdd.order[:3], len(f.bdd.vars)) == (3, ["x7", "x9", "x1"], 50_000)
    f.bdd.assert_consistent()


def test_cnf_names_and_an_empty_clause(tmp_path):
    text = 'c 1 A nonbool "x y"\nc 2 Base feature\nc 3$ A bool\np cnf 4 2\n1 0\n0\n'
    assert dimacs.read(text).variables == ["A", "Base feature", "A_2", "x4"]
    assert load(tmp_path, "f.dimacs", text)["f"].count() == 0


def test_the_first_order_keeps_partners_together_and_moves_nothing(tmp_path):
    clauses = "".join(f"{k} {k + 30} 0\n" for k in range(1, 31))
    assert len(load(tmp_path, "f.cnf", "p cnf 60 30\n" + clauses)["f"]) == 62
    net = Netlist(f"x{k}" for k in range(1, 61))
    net.outputs["f"] = 1
    for k in range(1, 31):
        net.outputs["f"] = net.and_(net.outputs["f"], net.or_(2 * k, 2 * k + 60))
    bdd = BDD(["x9", "other"], node_limit=1000)
    assert load(tmp_path, "f.aig", aiger.write(net), bdd)["f"].count() == 3**30
    assert bdd.order[:2] == ["x9", "other"]


MALFORMED = [
    ("aag", "", "line 1: an AIGER file"),
    ("aag", "aag 1 1 0 1\n", "line 1: expected the five"),
    ("aag", "aag 1 0 1 0 0 0 0 1\n2 3\n", "line 1: it has justice"),
    ("aag", "aag 2 1 1 0 0\n2\n4 3 2\n", "line 3: a latch's reset"),
    ("aag", "aag 1 0 1 0 0\n2\n", "line 2: expected a latch"),
    ("aag", "aag 1 0 1 0 0 1\n2 3\n", "line 3: expected a bad-state"),
    ("aig", "aig 999999999 999999999 0 0 0\n", "line 1: .* past the limit"),
    ("aag", "aag 1 1 0 1 0\n2\n", "line 3: expected an output"),
    ("aag", "aag 1 1 0 1 0\n2\n4\n", "line 3: literal 4 is past"),
    ("aag", "aag 2 1 0 1 0\n2\n4\n", "line 3: no input or gate"),
    ("aag", "aag 2 2 0 0 0\n2\n2\n", "line 3: .* twice"),
    ("aag", "aag 2 0 0 1 2\n2\n2 4 1\n4 3 1\n", "line 3: gate 2 depends on itself"),
    ("aag", "aag 1 1 0 0 0\n2\ni1 x\n", "line 3: expected the name"),
    ("aag", "aag 2 2 0 0 0\n2\n4\ni0 x\ni1 x\n", "line 5: two ports"),
    ("aig", "aig 2 1 0 1 1\n4\n\x02", "line 3: the file is cut short"),
    ("aig", "aig 2 1 0 1 1\n4\n\x05\x00", "line 3: gate 0"),
    ("pla", ".o 1\n1 1\n", "line 2: .* '.i N'"),
    ("pla", ".i two\n", "line 1: expected a number"),
    ("pla", ".i 2\n.o 1\n11 1\n1 1\n00 1\n", "line 4: .* 3 symbols"),
    ("pla", ".i 2\n.o 1\n1x 1\n", "line 3: a symbol"),
    ("pla", ".i 2\n.o 1\n1~ 1\n", "line 3: a symbol"),
    ("pla", ".i 2\n.o 1\n.ilb a\n", "line 3: .ilb has 1 names"),
    ("pla", ".i 2\n.o 1\n.ilb a a\n", "line 3: .* 'a' twice"),
    ("pla", ".i 2\n.o 1\n.i 3\n", "line 3: .i differs"),
    ("pla", ".i 2\n.o 1\n.type x\n", "line 3: .type must"),
    ("pla", ".mv 3 2\n", "line 1: .mv is not"),
    ("pla", ".i 2\n.o 1\n.type fr\n1- 1\n00 0\n11 0\n", "line 6: 'z0' is off here"),
    ("pla.gz", gzip.compress(b".i 2\n")[:-3], "not a whole gzip"),
    ("truth", "", "no truth table"),
    ("truth", "0110\n01\n", "line 2: it has 2 values, not 4"),
    ("truth", "011\n", "line 1: 3 values are not a power of two"),
    ("truth", "01-0\n", "line 1: .* not '-'"),
    ("cnf", "c\n1 2 0\n", "line 2: expected 'p cnf"),
    ("cnf", "p cnf 2 1\n1 3 0\n", "line 2: '3' is no literal"),
    ("cnf", "c\np cnf 2 2\n1 2 0\n", "line 2: it announces 2 clauses, not 1"),
]


@pytest.mark.parametrize(("ending", "content", "message"), MALFORMED, ids=range(len(MALFORMED)))
def test_a_malformed_file_is_refused_with_its_line(tmp_path, ending, content, message):
    bdd = BDD()
    with pytest.raises(ValueError, match=f"cannot load .*{message}"):
        load(tmp_path, f"f.{ending}", content, bdd)
    assert not bdd.vars or "is off here" in message


def test_a_huge_cover_is_counted_and_enumerated_but_not_listed(tmp_path):
    bdd = BDD([f"{word}{i}" for i in range(70) for word in "ab"], node_limit=1000)
    f = bdd.add_expr(" & ".join(f"(a{i} | b{i})" for i in range(70)))
    cover = bdd.cover(f)
    assert (cover.product_count, cover.literal_count) == (2**70, 70 * 2**70)
    bdd.reorder(bdd.order[::-1])
    assert len({bdd.cube(each) for each in islice(cover, 5) if bdd.cube(each) <= f}) == 5
    with pytest.raises(NodeLimitError, match=r"cover\(\)"):
        bdd.isop(f)
    with pytest.raises(NodeLimitError, match="AIGER"):
        bdd.dump(tmp_path / "f.pla", [f])


@pytest.mark.parametrize("k", range(-1, 7))
def test_at_least(k):
    bdd = BDD("abcd"[i] for i in range(4))
    f = bdd.at_least(k, ["c", "a", bdd.add_expr("a ^ d"), "b", "c"])
    expected = tabulate("abcd", lambda p: 2 * p["c"] + p["a"] + (p["a"] ^ p["d"]) + p["b"] >= k)
    assert table_of("abcd", f) == expected


def test_shared_size():
    bdd, roots = some_roots(1)
    f = roots["z"]
    assert bdd.size([f, f.low, f.high]) == bdd.size(f) == len(f)
    assert bdd.size(roots) == len(bdd.to_nodes(roots)[0]) + 2 < sum(map(len, roots.values()))
