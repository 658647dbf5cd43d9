import functools
import re
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from export_checks import bit_model, counter_model, needs_dot, one_test_model
from hypothesis import given, settings
from models import models, random_graph

from learner.table import Column, InSet, Threshold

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


@needs_dot
@pytest.mark.parametrize("text", ["&amp;", "\\N\\G\\l", "<script>", "a\\", "]; x -> y"])
def test_text_stays_text(text):
    model = one_test_model(Threshold(Column(text, 0, "float"), (1,)), [text, "other"])
    nodes = dict(drawn(model, "node"))
    assert (nodes["n0"][0], nodes["leaf0"][0]) == (f"{text} <= 1", text)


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
