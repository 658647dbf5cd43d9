import re
import shutil
import subprocess
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from models import ALL_SHAPES, SHAPES, build_model, models, models_and_rows

import learner
from learner.exports.circuits import has_bits
from learner.graph import Graph
from learner.table import Column, Threshold
from learner.written import Line, card_of
from robdd.formats import aiger


def run(data, inputs):
    """The outputs of an AIGER file, by name, for each row of a boolean matrix."""
    net = aiger.read(data)
    values = [np.zeros(len(inputs), bool), *np.array(inputs, bool).reshape(len(inputs), -1).T]
    assert len(values) == len(net.inputs) + 1
    for a, b in net.gates:
        values.append((values[a // 2] ^ bool(a % 2)) & (values[b // 2] ^ bool(b % 2)))
    return {name: values[a // 2] ^ bool(a % 2) for name, a in net.outputs.items()}


def bit_model(width, graph, classes=(0, 1), **options):
    columns = [Column(f"x{at}", at, "integer", low=0, high=1) for at in range(width)]
    tests = [Threshold(column, (0,), below=False) for column in columns]
    return build_model(columns, np.array(classes), tests, graph, **options)


def gate_count(model):
    return int(model.to_aiger().split()[5])


@settings(max_examples=120)
@given(models_and_rows(max_tests=9, shapes=ALL_SHAPES))
def test_the_circuit_predicts_as_the_model_does(case):
    model, rows = case
    if not model.target.has_leaves and model.cutoff is not None:
        with pytest.raises(ValueError, match='form="graph"'):
            model.to_aiger()
        return
    tests = model.expanded().tests
    if has_bits(model):
        rows = inputs = list(product((0, 1), repeat=len(model.columns)))
    else:
        rows = [list(row.values()) for row in rows]
        inputs = [[test.holds(row[test.column.index]) for test in tests] for row in rows]
    outputs = np.column_stack(list(run(model.to_aiger(), inputs).values()))
    if model.task == "amount":
        scores = outputs @ (1 << np.arange(outputs.shape[1])) + model.target.scores[0]
        assert scores.tolist() == model.totals(rows).tolist()
    else:
        classes = [1] if outputs.shape[1] < len(model.classes) else model.classes
        assert outputs.tolist() == [[c == model.predict_one(row) for c in classes] for row in rows]


def test_an_and_gate_byte_for_byte():
    data = bit_model(2, Graph(((1, ~0, ~1), (0, ~0, 0)), 1)).to_aiger()
    assert data == b"aig 3 2 0 1 1\n6\n\x02\x02i0 x0\ni1 x1\no0 y\n"


def test_bits_keep_every_port_in_its_place(tmp_path):
    bits = np.array(list(product((0, 1), repeat=3)) * 9)
    X = {"spare": bits[:, 0], "b[1]": bits[:, 1] == 1, "wire": bits[:, 2], "tied": bits[:, 0] * 0}
    y = {"or": X["b[1]"] | X["wire"], "one": [1] * 72, "word": np.where(X["wire"], "on", "off")}
    learner.fit(X, y).save(tmp_path / "m.json")
    data = learner.load(tmp_path / "m.json").to_aiger()
    found = run(data, np.column_stack(list(X.values())))
    assert list(aiger.read(data).inputs) == list(X)
    assert list(found) == ["or", "one", "word_off", "word_on"]
    assert np.array_equal(list(found.values()), [y["or"], y["one"], 1 - X["wire"], X["wire"]])


def test_a_card_takes_the_form_with_fewer_gates():
    def vote(width, cut):
        card = card_of([Line(((test, True),), (1,)) for test in range(width)])
        return bit_model(width, card, form="card", cuts=(cut,))

    assert gate_count(vote(63, 31)) <= 7 * 63  # its ordered form has 1,024 nodes
    assert gate_count(vote(63, 0)) == 62
    rows = np.random.default_rng(0).random((300, 63)) < 0.5
    assert (run(vote(63, 31).to_aiger(), rows)["y"] == (rows.sum(1) > 31)).all()


def test_names_stay_in_comments():
    column = Column("endmodule\n*/ é", 0, "float")
    tests, graph = [Threshold(column, (-1.5,))], Graph(((0, ~0, ~1),), 0)
    model = build_model([column], ["a\nb", "é"], tests, graph)
    source = model.to_verilog("risk")
    code = re.sub("//.*", "", source)
    assert source.isascii() and re.fullmatch(r"[\w\s(),;=~]*", code)
    assert code.split().count("endmodule") == 1 and "module risk (" in code
    for name in "a b", "wire", "logic":
        with pytest.raises(ValueError, match="cannot name a Verilog module"):
            model.to_verilog(name)


@pytest.mark.skipif(not shutil.which("berkeley-abc"), reason="needs ABC")
def test_abc_proves_the_three_formats_equal(tmp_path):
    found = []

    @given(models(max_tests=9, shapes=SHAPES, names=["a", "b", "input", "c[0]", "d"]))
    def collect(model):
        found.extend([model] * bool(model.tests))

    collect()
    both, either = (bit_model(2, Graph(((1, ~0, ~1), top), 1)) for top in [(0, ~0, 0), (0, 0, ~1)])
    commands = []
    for at, (first, second) in enumerate([*zip(found, found, strict=True), (both, either)]):
        (tmp_path / f"{at}.v").write_text(first.to_verilog())
        (tmp_path / f"{at}.pla").write_text(first.to_pla())
        (tmp_path / f"{at}.aig").write_bytes(second.to_aiger())
        commands += [f"cec {at}.v {at}.aig", f"cec {at}.pla {at}.aig"]
    command = ["berkeley-abc", "-q", "; ".join(commands)]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    verdicts = re.findall("Networks are (equivalent|NOT)", printed)
    assert verdicts == ["equivalent"] * 2 * len(found) + ["NOT"] * 2, printed
