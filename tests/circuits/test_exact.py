import shutil
import subprocess
from itertools import product

import numpy as np
import pandas as pd
import pytest

import learner
import robdd
from learner import files
from learner.budget import Budget
from learner.cli import main
from learner.learn.logic.minimisation import Forest, minimise
from robdd import logic
from robdd.formats import aiger, pla

SEGMENTS = "1111110 0110000 1101101 1111001 0110011 1011011 1011111 1110000 1111111 1111011".split()  # noqa: SIM905


def truth_table(width):
    return np.array(list(product((0, 1), repeat=width)))


def random_pla(seed, width, outputs, cubes, kind="fd"):
    random = np.random.default_rng(seed)
    chances = [2.5 / width, 2.5 / width, 1 - 5 / width]
    rows = ("".join(random.choice(list("01-"), width, p=chances)) for _ in range(cubes))
    lines = [f"{row} {''.join(random.choice(list('0011-'), outputs))}" for row in rows]
    return "\n".join([f".i {width}", f".o {outputs}", f".type {kind}", *lines])


def agrees(model, source):
    bdd = robdd.BDD()
    found = logic.from_netlist(bdd, aiger.read(model.to_aiger()))
    wanted = logic.from_pla(bdd, source)
    assert list(found) == source.outputs and sorted(bdd.vars) == sorted(source.inputs)
    return all((found[name] ^ on) & care == bdd.false for name, (on, care) in wanted.items())


@pytest.mark.parametrize("words", [(0, 1), (False, True), ("no", "yes")])
def test_a_truth_table_is_exact_by_default(words):
    bits = truth_table(9)
    X, y = np.array(words)[bits], bits.all(1)
    model = learner.fit(X, y)
    assert model.n_nodes == 9 and (model.predict(X) == y).all()


def test_a_conflict_or_a_limit_turns_the_default_off():
    bits = truth_table(9)
    y = bits.all(1)
    assert learner.fit(bits, y, exact=False, graph_weight=2).n_nodes == 0
    assert learner.fit(bits, y, max_nodes=3).n_nodes <= 3
    assert learner.fit(np.vstack([bits, bits[-1:]]), [*y, False]).n_nodes == 0
    with pytest.raises(ValueError, match="has 9 tests, but max_nodes is 3"):
        learner.fit(bits, y, max_nodes=3, exact=True)


def test_a_decoder_shares_nodes_and_uses_its_dont_cares():
    X, y = truth_table(4), np.array([list(map(int, row)) for row in SEGMENTS])
    model = learner.fit(X[:10], y, exact=True)
    blanked = learner.fit(X, np.vstack([y, np.zeros((6, 7), int)]))
    assert (model.predict(X[:10]) == y).all() and model.is_ordered
    assert model.n_nodes < blanked.n_nodes
    assert model.n_nodes < sum(model.output(at).n_nodes for at in range(7))


@pytest.mark.parametrize("classes", [2, 3])
def test_noise_is_fitted_on_columns_of_every_kind(classes, tmp_path):
    random = np.random.default_rng(classes)
    X = pd.DataFrame(
        {
            "x": random.choice([np.nan, np.inf, 1.0, np.nextafter(1, 2), -999, 0.5], 100),
            "job": random.choice(np.array(["a", "b", "c", None]), 100),
            "flag": random.choice(np.array([True, False, None]), 100),
            "bit": random.choice(np.array([0, 1, None]), 100),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(3, size=100), "D"),
            "grade": pd.Categorical(random.choice(list("CA"), 100), list("CBA"), ordered=True),
        }
    ).drop_duplicates()
    y = random.integers(classes, size=len(X))
    learner.fit(X, y, exact=True).save(tmp_path / "m.json")
    assert (learner.load(tmp_path / "m.json").predict(X) == y).all()


def test_one_exception_costs_few_tests():
    X = np.random.default_rng(0).permutation(truth_table(10))[:500]
    y = X.sum(1) % 2
    y[0] ^= 1
    model = learner.fit(X, y, exact=True)
    assert (model.predict(X) == y).all() and model.n_nodes <= 19 + 10


def test_conflicting_rows_are_shown():
    X = {"age": [30, 40, 30], "pet": [None, "cat", None]}
    with pytest.raises(ValueError, match=r"age = 30, pet = missing -> 'a'\n.*missing -> 'b'"):
        learner.fit(X, ["b", "b", "a"], exact=True)
    assert learner.fit(X, ["b", "a", "a"], exact=True, sample_weight=[1, 1, 0]).n_nodes == 1


@pytest.mark.parametrize("kind", ["f", "fd", "r", "dr"])
def test_cubes_and_their_rows_both_give_the_function(kind, tmp_path):
    (path := tmp_path / "f.pla").write_text(random_pla(0, 7, 3, 12, kind))
    source = pla.read(path.read_text())
    assert agrees(learner.fit(source), source) and agrees(learner.fit(*files.read(path)), source)


def test_wide_cubes_are_not_expanded(tmp_path):
    (path := tmp_path / "f.pla").write_text(random_pla(1, 70, 2, 5))
    learner.fit(*files.read(path), time_limit=0).save(tmp_path / "m.json")
    assert agrees(learner.load(tmp_path / "m.json"), pla.read(path.read_text()))


@pytest.mark.parametrize(
    "text",
    [
        ".i 1\n.o 3\n1 1-0\n0 011",
        ".i 3\n.o 3\n1-- 100\n-1- 010\n--1 001",
        ".i 3\n.o 2\n--- -1",
        ".i 3\n.o 2",
        f".i 1200\n.o 1\n{'1' * 1200} 1\n{'1' * 1199}0 -",
    ],
    ids=["one input", "wires", "constants", "no cubes", "deep"],
)
def test_degenerate_cubes(text):
    assert agrees(learner.fit(pla.read(text), time_limit=0), pla.read(text))


@pytest.mark.parametrize("seed", range(20))
def test_shrinking_keeps_every_point_that_is_cared_about(seed):
    random, names = np.random.default_rng(seed), list("01234")
    bdd, points = robdd.BDD(names), truth_table(5)
    values = random.integers(4, size=(2, 32)) * (random.random((2, 32)) < seed / 19)
    wanted = Forest.of(bdd, [bdd.from_rows(names, points, row) for row in values])
    small = minimise(wanted, Budget(1e7))
    other, diagrams = small.diagrams(range(5), 1000)
    found = np.array(
        [[other.evaluate(u, dict(zip(names, p, strict=True))) for p in points] for u in diagrams]
    )
    assert found.all() and (found == values)[values > 0].all()


@pytest.mark.skipif(not shutil.which("berkeley-abc"), reason="needs ABC")
@pytest.mark.parametrize(("width", "outputs"), [(6, 1), (12, 11), (30, 1)])
def test_abc_accepts_the_round_trip(width, outputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.pla").write_text(text := random_pla(2, width, outputs, 6, "f") + "\n.e\n")
    assert not main(["fit", "f.pla", "-o", "m.json"])
    for name in "g.aig", "g.v", "g.pla", "g.pla":
        assert not main(["export", "m.json", "-o", name])
        command = ["berkeley-abc", "-q", f"cec f.pla {name}"]
        assert "are equivalent" in subprocess.run(command, capture_output=True, text=True).stdout
    assert main(["export", "m.json", "-o", "f.pla"]) and (tmp_path / "f.pla").read_text() == text


def cube_count(model):
    return len(pla.read(model.to_pla()).cubes)


def assert_short_and_equal(model, source, tmp_path):
    model.save(tmp_path / "m.json")
    loaded = learner.load(tmp_path / "m.json")
    assert loaded.to_pla() == model.to_pla() and cube_count(loaded) <= len(source.cubes)
    assert agrees(loaded, source) and agrees(loaded, pla.read(loaded.to_pla()))


def test_sparse_cubes_are_widened_into_rules(tmp_path):
    random = np.random.default_rng(1)
    cubes = ["".join(random.choice(list("01-"), 40, p=[0.4, 0.4, 0.2])) for _ in range(30)]
    marks = ["".join(random.choice(list("01"), 4)) for _ in cubes]
    source = pla.Pla([f"x{at}" for at in range(40)], list("abcd"), cubes, marks, "fr")
    model = learner.fit(source)
    assert model.n_nodes < 100
    assert_short_and_equal(model, source, tmp_path)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("outputs", [1, 5])
def test_a_written_cover_is_no_longer_than_its_source(seed, outputs, tmp_path):
    (path := tmp_path / "f.pla").write_text(random_pla(seed, 8, outputs, 14, ["f", "fd"][seed % 2]))
    source = pla.read(path.read_text())
    X, y = files.read(path)
    for model in learner.fit(source), learner.fit(X, y):
        assert_short_and_equal(model, source, tmp_path)
    assert cube_count(model.output(0)) <= len(source.cubes)


@pytest.mark.parametrize("seed", [0, 3])
def test_points_with_many_outputs_stay_one_line_each(seed, tmp_path):
    random = np.random.default_rng(seed)
    cubes = ["".join(map(str, row)) for row in random.permutation(truth_table(6))[: 20 + 14 * seed]]
    marks = ["".join(random.choice(list("01"), 9)) for _ in cubes]
    source = pla.Pla(list("abcdef"), list("rstuvwxyz"), cubes, marks, "fr")
    assert_short_and_equal(learner.fit(source), source, tmp_path)


def test_a_truth_table_gives_no_more_cubes_than_rows():
    y = np.random.default_rng(0).integers(2, size=(32, 12))
    assert cube_count(learner.fit(truth_table(5), y)) <= 32


def test_cubes_with_a_huge_diagram_become_rules():
    source = pla.read(random_pla(0, 60, 1, 80, "f").replace(" 0", " 1").replace(" -", " 1"))
    model = learner.fit(source)
    assert model.form == "rules" and set(pla.read(model.to_pla()).cubes) == set(source.cubes)


def test_the_source_is_not_written_for_another_function(tmp_path):
    (path := tmp_path / "f.pla").write_text(".i 3\n.o 1\n11- 1\n--1 1\n")
    X, y = files.read(path)
    assert set(pla.read(learner.fit(X, 1 - y).to_pla()).cubes) == {"0-0", "-00"}
    assert pla.read(learner.fit(X, y).with_cutoff(0).to_pla()).cubes == ["---"]


def test_a_point_that_is_on_and_off_is_refused():
    with pytest.raises(ValueError, match=r"line 4: .* also off"):
        learner.fit(pla.read(".i 2\n.o 1\n.type fr\n1- 1\n-1 0"))


@pytest.mark.parametrize("seed", [1, 3, 5])
def test_the_command_line_keeps_the_cover_of_one_output_short(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.pla").write_text(text := random_pla(seed, 8, 1, 14))
    assert not main(["fit", "f.pla", "-o", "m.json"])
    assert_short_and_equal(learner.load("m.json"), pla.read(text), tmp_path)
