import functools
import re
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from export_checks import bit_model, counter_model, needs_dot, one_test_model
from hypothesis import given, settings
from models import ALL_SHAPES, build_model, models, random_graph

import learner
from learner.model.readouts import Formula, Table
from learner.model.target import Counts
from learner.table import Column, InSet, Threshold
from learner.table.column import quoted
from learner.text.view import View
from learner.written import Line, card_of, decision_list

SVG = "{http://www.w3.org/2000/svg}"


@functools.cache
def svg(model):
    return model.to_svg()


def drawn(model, kind):
    """The title and the lines of text of each node or edge in the SVG."""
    groups = ElementTree.fromstring(svg(model)).iter(f"{SVG}g")
    return [
        (group.findtext(f"{SVG}title"), [text.text for text in group.iter(f"{SVG}text")])
        for group in groups
        if group.get("class") == kind
    ]


@needs_dot
@settings(max_examples=10)
@given(models())
def test_the_drawing_is_the_graph(model):
    def name(ref):
        return f"n{ref}" if ref >= 0 else f"leaf{~ref}"

    nodes = dict(drawn(model, "node"))
    assert len(nodes) == model.n_nodes + len(model.leaf_counts)
    edges = {title: lines[0].split()[0] for title, lines in drawn(model, "edge")}
    for number, (test, low, high) in enumerate(model.graph.nodes):
        *wording, rows = nodes[name(number)]
        assert "".join(" ".join(wording).split()) == "".join(
            model.tests[test].wording(blanks=False).split()
        )
        assert float(rows.split()[0]) == pytest.approx(model.node_counts[number].sum(), abs=0.06)
        assert [edges.pop(f"n{number}->{name(ref)}") for ref in (low, high)] == ["no", "yes"]
    assert not edges


def squeezed(texts):
    return "".join("".join(texts).split())


@needs_dot
@settings(max_examples=30)
@given(models(shapes=ALL_SHAPES))
def test_every_form_is_drawn_as_written(model):
    nodes = dict(drawn(model, "node"))
    assert "_ordered" not in vars(model)
    if model.form == "card":
        text = squeezed(line for lines in nodes.values() for line in lines)
        view = View(model)
        if view.steps:
            wanted = [condition for step in view.steps for condition in step.conditions]
        else:
            wanted = [row.condition + "".join(row.points) for row in view.rows] + view.sentences
        assert [own for own in wanted if squeezed(own) not in text] == []
        assert len(nodes) in (1, 3)
    elif model.form == "graph":
        assert sum(bool(re.fullmatch(r"n\d+", name)) for name in nodes) == len(model.written.nodes)
        for part in range(len(model.written.parts)):
            assert svg(model).count(f"&lt;{model.written.part_name(part)}&gt;") >= 2


@needs_dot
def test_rules_are_a_chain():
    columns = [Column(name, at, "float") for at, name in enumerate("abc")]
    rules = [([(0, True), (1, False)], ~1), ([(2, True)], ~1), ([(1, True)], ~2)]
    tests = [Threshold(column, (1,)) for column in columns]
    model = build_model(columns, ["p", "q", "r"], tests, decision_list(rules, ~0), form="rules")
    nodes = dict(drawn(model, "node"))
    assert nodes["rule0"] == ["any of:", "• a <= 1 and b > 1", "• c <= 1"]
    assert [nodes[name][0] for name in ("rule0_exit", "rule1_exit", "otherwise")] == ["q", "r", "p"]
    assert dict(drawn(model, "edge")).keys() >= {"rule0->rule1", "rule1->otherwise"}


def test_a_rare_event_shows_its_risk_in_words_and_colour():
    x = np.arange(4000) % 2
    y = np.arange(4000) // 2 % 100 < np.where(x, 22, 1)
    model = one_test_model(Threshold(Column("x", 0, "float"), (0,)), [False, True])
    counts = np.array([np.bincount(y[x == side]) for side in (1, 0)], float)
    leaves, readout = Counts(counts, counts.sum(1)), Table(counts / 2000)
    dot = replace(model, targets=(replace(model.target, leaves=leaves, readout=readout),)).to_dot()
    exits = re.findall(r'leaf\d \[label="(.*)", fillcolor="#(\w{6})"', dot)
    assert [text for text, _ in exits] == [
        f"risk {r}\\n2,000 rows\\n50% of all" for r in ("22%", "1.0%")
    ]
    high, low = (bytes.fromhex(colour) for _, colour in exits)
    assert high[0] > high[2] and low[0] < low[2] and "wrong" not in dot


@needs_dot
def test_outputs_share_one_graph():
    X = np.array([[a, b] for a in (0, 1) for b in (0, 1)] * 20)
    model = learner.fit(X, {"sum": X[:, 0] ^ X[:, 1], "carry": X[:, 0] & X[:, 1]}).ordered()
    nodes = dict(drawn(model, "node"))
    assert (nodes["o0"], nodes["o1"], len(nodes)) == (["sum"], ["carry"], model.n_nodes + 4)
    mixed = learner.fit(X, {"p": np.where(X[:, 0], "a", "b"), "q": np.where(X[:, 1], "c", "d")})
    assert len(drawn(mixed, "cluster")) == 2


@needs_dot
@pytest.mark.parametrize("text", ["&amp;", "\\N\\G\\l", "<script>", "a\\", "]; x -> y"])
def test_text_stays_text(text):
    model = one_test_model(Threshold(Column(text, 0, "float"), (1,)), [text, "other", "third"])
    nodes = dict(drawn(model, "node"))
    assert (nodes["n0"][0], nodes["leaf0"][0]) == (f"{quoted(text)} <= 1", quoted(text))
    card, formula = card_of([Line(((0, True),), (1,))]), Formula("logit", 0, 1)
    model = build_model(model.columns, [text, "other"], model.tests, card, None, "card", formula)
    assert quoted(text) in dict(drawn(model, "node"))["card"]


@needs_dot
def test_a_set_longer_than_a_dot_string():
    towns = tuple(f"town number {number}" for number in range(1500))
    model = one_test_model(
        InSet(Column("town", 0, "category", towns[1:], is_partial=True), towns[1:])
    )
    assert " ".join(dict(drawn(model, "node"))["n0"]).count("town number") == 1499


def test_the_edge_that_blanks_take_says_so():
    model = one_test_model(Threshold(Column("x", 0, "float", has_blanks=True), (1,), blank=True))
    assert re.findall(r'-> \w+ \[label=" (.*?) "', model.to_dot()) == ["yes or missing", "no"]


def test_each_class_has_its_own_colour():
    colours = re.findall(r'leaf\d+ \[.*fillcolor="(#\w{6})"', counter_model(12, 12).to_dot())
    assert len(set(colours)) == len(colours) == 12


@needs_dot
def test_png_and_notebooks():
    model = counter_model(3)
    small, large = model.to_png(48), model.to_png()
    assert small.startswith(b"\x89PNG") and len(small) < len(large)
    assert model._repr_svg_() == model.to_svg()


def test_without_graphviz_a_notebook_shows_text(monkeypatch):
    model = counter_model(3)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(RuntimeError, match="Install Graphviz"):
        model.to_svg()
    assert model._repr_svg_() is None
    monkeypatch.setitem(sys.modules, "graphviz", None)
    with pytest.raises(ImportError, match=re.escape('pip install ".[plot]"')):
        model.to_png()
    assert model._repr_svg_() is None


@needs_dot
def test_a_tangled_graph_keeps_its_edge_labels():
    model = bit_model(70, random_graph(np.random.default_rng(0), 70, 4).nodes)
    assert "nslimit" in model.to_dot()
    words = sorted(lines[0].strip() for _, lines in drawn(model, "edge"))
    assert words == ["no"] * model.n_nodes + ["yes"] * model.n_nodes


def test_a_huge_graph_is_refused_at_once():
    model = counter_model(510)
    assert model._repr_svg_() is None
    with pytest.raises(ValueError, match="1019 nodes"):
        model.to_svg()
    with pytest.raises(ValueError, match="too tangled"):
        bit_model(400, random_graph(np.random.default_rng(0), 400, 4).nodes).to_png()
