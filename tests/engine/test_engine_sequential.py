"""Sequential AIGER, binding ports by position, and the reachability example."""

import random
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

from robdd import BDD

ABC = shutil.which("berkeley-abc") or shutil.which("abc")
EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "reachability.py"))
# Three latches that start at 0, at 1 and at either value; an output, a property and a constraint.
SYMBOLS = "i0 go\nl0 p\nl1 q\nl2 r\no0 p\nb0 clash\nc0 assumed\nc\nl0 remark\n"
TEXT = "aag 5 1 3 1 1 1 1\n2\n4 10\n6 5 1\n8 9 8\n4\n10\n3\n10 6 2\n" + SYMBOLS
BINARY = "aig 5 1 3 1 1 1 1\n10\n5 1\n9 8\n4\n10\n3\n\x04\x04" + SYMBOLS


def written(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize("text", [TEXT, BINARY, TEXT.replace("\n", "\r\n")])
def test_latches_resets_and_properties(tmp_path, text):
    bdd = BDD()
    circuit = bdd.load(written(tmp_path / "f.aig", text))
    go, p, q, r = map(bdd.var, ["go", "p", "q", "r"])
    assert (circuit.inputs, circuit.latches) == (["go"], {"p": q & go, "q": ~p, "r": ~r})
    assert (circuit.initial, circuit.constraint) == (~p & q, ~go)
    assert (circuit.outputs, circuit.bad) == ({"p": p}, {"clash": q & go})
    assert [bdd.vars[b] - bdd.vars[a] for a, b in circuit.primed.items()] == [1, 1, 1]
    assert bdd.load(tmp_path / "f.aig") == circuit


def test_names_that_clash_stay_different_variables(tmp_path):
    text = TEXT.replace("l0 p", "l0 go").replace("l1 q", "l1 r'")
    circuit = BDD().load(written(tmp_path / "f.aag", text))
    assert circuit.primed == {"go_2": "go_2'", "r'": "r''", "r": "r'''"}


def test_two_copies_of_a_circuit_can_share_inputs_and_not_latches(tmp_path):
    bdd, path = BDD(), written(tmp_path / "f.aag", TEXT)
    bdd.load(path)
    second = bdd.load(path, latches=["u", "v", "w"])
    assert second.latches["u"] == bdd.add_expr("v & go")
    with pytest.raises(ValueError, match="same name"):
        bdd.load(path, latches=["go", "v", "w"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("f.aag", "aag 3 2 0 1 1\n2\n4\n6\n6 5 2\ni0 u\ni1 v\n"),
        ("f.pla", ".i 2\n.o 1\n.ilb y x\n10 1\n"),
        ("f.truth", "0010\n"),
        ("f.cnf", "p cnf 2 2\n1 0\n-2 0\n"),
    ],
)
def test_inputs_are_bound_by_position(tmp_path, name, text):
    bdd, path = BDD(["y"]), written(tmp_path / name, text)
    for wrong, message in (["x"], "2 inputs, but 1 names"), (["x", "x"], "two inputs"):
        with pytest.raises(ValueError, match=message):
            bdd.load(path, inputs=wrong)
    assert list(bdd.load(path, inputs=iter("xy")).values()) == [bdd.add_expr("x & ~y")]
    assert bdd.order == ["y", "x"]


@pytest.mark.filterwarnings("error")
def test_a_circuit_with_other_port_names_is_pointed_out(tmp_path):
    bdd = BDD()
    first = bdd.load(written(tmp_path / "a.pla", ".i 2\n.o 1\n.ilb x y\n10 1\n"))
    assert bdd.load(written(tmp_path / "b.pla", ".i 2\n.o 1\n.ilb y x\n01 1\n")) == first
    bdd.load(written(tmp_path / "c.pla", ".i 3\n.o 1\n101 1\n"))
    with pytest.warns(UserWarning, match="inputs=names") as caught:
        bdd.load(written(tmp_path / "d.truth", "0010"))
    assert caught[0].filename == __file__


def test_the_example_finds_the_step_at_which_a_property_fails(tmp_path, capsys):
    EXAMPLE["report"](written(tmp_path / "f.aag", EXAMPLE["JOHNSON_COUNTER"]))
    first, *verdicts = capsys.readouterr().out.splitlines()
    assert first.startswith("6 states are reachable, within 5 steps")
    assert verdicts == ["state_101 is safe", "b_and_c is reached after 3 steps"]


@pytest.mark.skipif(not ABC, reason="ABC is not installed")
@pytest.mark.parametrize("seed", range(3))
def test_reachable_states_agree_with_abc(tmp_path, seed):
    rng, names = random.Random(seed), [f"q{k}" for k in range(8)]
    lines = [".model m", ".inputs x y", ".outputs never", ".names never"]
    for k, name in enumerate(names):
        operands = [names[k - 1], *rng.sample(["x", "y", names[k - 2], names[k - 3]], 2)]
        lines += [f".latch d{k} {name} {rng.randrange(2)}", f".names {' '.join(operands)} d{k}"]
        lines += [f"{row:03b} 1" for row in rng.sample(range(8), 3)]
    written(tmp_path / "f.blif", "\n".join([*lines, ".end\n"]))
    script = "read f.blif; strash; zero; write_aiger f.aig; reach -y -v"
    printed = subprocess.check_output([ABC, "-c", script], cwd=tmp_path, text=True)
    bdd = BDD()
    layers = EXAMPLE["layers"](bdd, bdd.load(tmp_path / "f.aig"))
    count = sum(states.count(8) for states in layers)
    assert 1 < count == int(re.findall(r"Reachable states = (\d+)", printed)[-1]) < 256
