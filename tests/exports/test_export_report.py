import math
import re
from dataclasses import replace
from html.parser import HTMLParser
from itertools import pairwise

import numpy as np
import pytest
from export_checks import counter_model, needs_dot, one_test_model
from hypothesis import given, settings
from models import ALL_SHAPES, CARD_SHAPES, build_model, models, models_and_rows

import learner
from learner.exports import plots
from learner.exports.report import WAYS
from learner.exports.sheets import printable
from learner.graph import Graph
from learner.model.points import split_line
from learner.model.readouts import Formula
from learner.model.target import LineFacts
from learner.table import Column, Threshold
from learner.written import Line, card_of

pytestmark = pytest.mark.filterwarnings("ignore::learner.table.UnseenWarning")
TAGS = re.compile(
    "html|head|meta|title|style|body|h[123]|p|div|span|d[ltd]|pre|figure|figcaption|"
    "table|thead|tbody|t[rhd]|svg|g|path|polygon|polyline|circle|text"
)


class Page(HTMLParser):
    """Checks that the tags nest and fetch nothing, and gathers the text and the table rows."""

    def __init__(self, source):
        super().__init__()
        self.open, self.texts, self.rows, self.svgs = [], [], [], 0
        assert source.isascii() and not re.search(r"https?:|url\(|@import", source)
        self.feed(source)
        assert not self.open
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        assert TAGS.fullmatch(tag)
        assert not any(name.startswith(("on", "src", "href", "xlink")) for name, _ in attributes)
        self.open += [tag] * (tag != "meta")
        self.rows += [[]] * (tag == "tr")
        self.svgs += tag == "svg"

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        if data.strip() and "style" not in self.open:
            self.texts.append(data)
            if "tr" in self.open:
                self.rows[-1].append(data)


def card():
    """The risk rises with debt, falls with income, and dips in middle age."""
    names = "debt", "income", "age", "shoe"
    debt, income, age, _ = columns = [
        Column(n, at, "float", (), 0, 99) for at, n in enumerate(names)
    ]
    tests = [
        Threshold(column, (cut,)) for column, cut in ((debt, 5), (income, 9), (age, 30), (age, 60))
    ]
    terms = [
        Line(((0, False),), (4,)),
        Line(((1, True),), (3,)),
        Line(((2, True),), (2,)),
        Line(((3, False),), (1,)),
    ]
    formula = Formula("logit", -3, 0.5)
    return build_model(columns, np.array([0, 1]), tests, card_of(terms), None, "card", formula)


@settings(max_examples=40)
@given(models_and_rows(shapes=ALL_SHAPES))
def test_every_form_gives_a_whole_page_with_the_figures_of_evaluate(case):
    model, rows = case
    X = {key: np.fromiter((row[key] for row in rows), object) for key in rows[0]}
    y = np.roll(model.predict(X), 1)
    page, found = Page(model.to_report(X, y)), model.evaluate(X, y)
    if found.error is not None:
        assert f"error {found.error:.2%}" in page.text
    if found.r2 is not None:
        assert f"R2 {found.r2:.3f}" in page.text
    assert ("Drift since training" in page.text) == model.target.leaves.weights.any()


def test_a_card_and_its_checks_need_no_graphviz(monkeypatch):
    monkeypatch.setenv("PATH", "")
    page = Page(card().to_report())
    assert ["debt", "> 5", "+4"] in [row[:3] for row in page.rows]
    assert "Risk = 1 / (1 + exp(3 - 0.5 * total))" in page.text
    for row in ["debt", "only rises"], ["income", "only falls"], ["age", "can rise or fall"]:
        assert row in page.rows
    assert "cannot change any answer shoe." in page.text
    assert "Risks range from 4.7% to 82%." in page.text
    assert page.svgs == 5 and "training rows" in page.text and "Drift" not in page.text


@settings(max_examples=25)
@given(models(kinds=["float"], shapes=["risk", "amount", "log amount"]))
def test_the_directions_of_a_card_are_those_of_the_whole_model(model):
    rows = Page(model.to_report()).rows
    for column in model.tested_columns:
        ways = [model.check_monotone(column.key, increasing=way).holds for way in (True, False)]
        assert [printable(column.name), WAYS[tuple(ways)]] in rows


def test_a_line_has_its_evidence_and_a_column_its_information_value():
    model = card()
    facts = LineFacts(120.0, 120.0, (0.75, 0.25), (1.234,)), *model.target.lines[1:]
    page = Page(model.with_target(lines=facts, information={0: 0.3125, 1: 0.02}).to_report())
    assert ["debt", "> 5", "+4", "\u00b11.2", "120", "25%"] in [row[:6] for row in page.rows]
    assert page.rows.index(["debt", "0.312"]) < page.rows.index(["income", "0.020"])


@settings(max_examples=40)
@given(models(kinds=["float", "integer"], shapes=CARD_SHAPES))
def test_a_plotted_curve_is_the_change_in_the_total(model):
    lines = [line for line in model.card if not split_line(line, model.tests)[0]]
    readout, classes = model.target.readout, model.target.class_array
    model = build_model(model.columns, classes, model.tests, card_of(lines), None, "card", readout)
    for column in model.tested_columns:
        curves = plots.column_curves(model, column)
        values = [a + (b - a) / 7 for a, b in pairwise(curves.edges)]
        if column.kind == "integer":
            values = [math.ceil(low) for low in curves.edges[:-1]]
        spans = enumerate(zip(values, pairwise(curves.edges), strict=True))
        kept = [
            at for at, (x, (a, b)) in spans if a < x < min(b, 2**52) and x not in column.special
        ]
        X = {other.key: [0.5] * len(values) for other in model.columns} | {column.key: values}
        others = (model.totals(X).reshape(len(values), -1) - curves.points)[kept]
        assert (others == others[:1]).all()
        if curves.blank is not None and kept:
            assert (
                model.totals(X | {column.key: [None] * len(values)})[0] - curves.blank == others[0]
            )


def grade_model():
    """Low up to 30, medium up to 70, and then high."""
    debt = Column("debt", 0, "float", (), 0, 99)
    tests, graph = [Threshold(debt, (30,)), Threshold(debt, (70,))], ((1, ~2, ~1), (0, 0, ~0))
    return build_model([debt], ["low", "medium", "high"], tests, Graph(graph, 1))


def test_ordered_classes_are_checked_in_their_order():
    page = Page(grade_model().with_target(is_ordered=True).to_report())
    assert "low < medium < high" in page.text and ["debt", "only rises"] in page.rows


def test_each_of_several_classes_is_said_to_be_gained_or_lost():
    rows = Page(grade_model().to_report()).rows
    titles = rows[rows.index(["debt", "high", "low", "medium"]) - 1]
    assert [title.split("can be ")[1] for title in titles[1:]] == [
        "gained but never lost",
        "lost but never gained",
        "either gained or lost",
    ]


def test_required_directions_are_proved_and_not_just_repeated():
    page = Page(replace(card(), monotone={0: 1, 1: -1}).to_report())
    assert page.text.count("Proved") == 2 and "Refuted" not in page.text
    page = Page(replace(card(), monotone={2: 1}).to_report())
    assert page.text.index("Refuted") < page.text.index("The model")


def test_a_graph_is_text_without_graphviz_or_when_large(monkeypatch):
    assert "go to" in Page(counter_model(40).to_report()).text
    monkeypatch.setenv("PATH", "")
    model = counter_model(3)
    assert str(model).split("\n\n")[1] in Page(model.to_report()).text


@needs_dot
@pytest.mark.parametrize("text", ["<script>alert(1)</script>", "&amp; --> <!--", '" id="a', "年齢"])
def test_text_stays_text(text):
    model = one_test_model(Threshold(Column(text, 0, "float", (), 0, 2), (1,)), [text, "other"])
    model = replace(model, targets=(replace(model.target, name=text),), notes=(text,))
    page = Page(model.to_report({text: [0, 5] * 20}, [text] * 40))
    assert page.text.count(text) >= 8


def test_rows_without_labels_give_their_drift():
    x = np.arange(200) % 50 + 10
    model = learner.fit({"rate": x}, x > 40)
    page = Page(model.to_report({"rate": x / 100}))
    assert page.text.index("Large drift") < page.text.index("The model")
    assert "On the 200 training rows" in page.text
    with pytest.raises(ValueError, match="Pass X too"):
        model.to_report(y=x > 40)


def test_several_outputs():
    X = np.array([[a, b] for a in (0, 1) for b in (0, 1)] * 20)
    y = {"sum": X[:, 0] ^ X[:, 1], "carry": X[:, 0] & X[:, 1]}
    page = Page(learner.fit(X, y).to_report(X, y))
    assert ["carry", "0.00%"] in [row[:2] for row in page.rows]
    assert "What each column does to carry" in page.text
    assert ["x0", "only from 0 to 1"] in page.rows and ["x0", "both ways"] in page.rows


@pytest.mark.parametrize(
    "span", [(0, 1), (0, 1e-9), (-3.3, 7e9), (0.3, 0.3), (0, 0), (1e15, 1e15 + 1)]
)
def test_ticks_span_their_range(span):
    ticks = plots.ticks(*span)
    assert ticks[0] <= span[0] <= span[1] <= ticks[-1] and 2 <= len(set(ticks)) == len(ticks) <= 7
