import re

import pytest
from models import build_model

import learner
from learner import Model
from learner.graph import Graph
from learner.learn.assembly import assemble
from learner.learn.graphs.objective import Classifier
from learner.model.readouts import Formula, Softmax
from learner.table import Column, InSet, IsMissing, Ladder, Threshold, read_training
from learner.written import Line, Written, card_of, decision_list

AGE = Column("age", 0, "integer", low=17, high=90)
JOB = Column("job", 1, "category", ("a, b", "cook", "nurse"), has_blanks=True)


def test_a_shared_node_is_printed_once():
    tests = [Threshold(AGE, (30,)), IsMissing(JOB), InSet(JOB, ("a, b", "cook"))]
    graph = Graph(((2, ~0, ~1), (1, 0, ~2), (0, 0, 1)), 2)
    assert str(build_model([AGE, JOB], ["no", "yes"], tests, graph)).splitlines() == [
        "Risk that y = yes: 3 tests, 33 rows, 36% overall",
        "",
        "age <= 30 (22 rows)",
        "|   job is missing -> no, risk 12% (11 rows, 33% of all)",
        "|   job is not missing -> go to [1]",
        "age > 30 -> go to [1]",
        "",
        "[1] (22 rows)",
        "    job in {'a, b', cook} -> yes, risk 88% (11 rows, 33% of all)",
        "    job not in {'a, b', cook} or missing -> no, risk 12% (11 rows, 33% of all)",
        "",
        "Classes: no, yes (the event)",
        "A blank counts as: age > 30",
    ]


def test_a_threshold_is_printed_in_full():
    column = Column("x", 0, "float")
    for cut in 0.12000000000000004, 1e-17, 2**53 + 1:
        assert str(Threshold(column, (cut,))) == f"x <= {cut!r}"


def test_a_deep_graph_prints_in_short_lines():
    tests = [Threshold(AGE, (cut,)) for cut in range(1200)]
    graph = Graph(tuple((1199 - node, node - 1, ~1) for node in range(1200)), 1199)
    model = build_model([AGE], ["no", "yes"], tests, graph)
    assert max(map(len, str(model).splitlines())) < 120
    assert model.predict_one([1200]) == "no"


def test_each_run_of_rules_counts_its_own_rows():
    ages = list(range(90))
    model = learner.fit({"age": ages}, ["abca"[age // 23] for age in ages], form="rules")
    tests = tuple(Threshold(model.columns[0], (cut,)) for cut in (22, 45, 68))
    chain = decision_list([([(at, True)], ~at) for at in range(3)], ~0)
    training = read_training({"age": ages}, model.predict({"age": ages}))
    model = Model.of(
        assemble(training, tests, Classifier(Written.of(chain), "rules", 0, (0, 1, 2)))
    )
    assert re.findall(r"(\w) \((\d+) rows", str(model)) == [
        *zip("abca", ["23"] * 3 + ["21"], strict=True)
    ]
    for drawn in model.to_dot(), model.to_report():
        assert "21 rows" in drawn and "44 rows" not in drawn


def test_the_note_on_blanks_has_a_sentence_for_each_kind_of_column():
    bit, town = Column("a3", 1, "integer", low=0, high=1), Column("town", 2, "category", ("x", "y"))
    tests = [Threshold(AGE, (30,)), Threshold(bit, (0,), below=False), InSet(town, ("x",))]
    graph = Graph(((2, ~0, ~1), (1, 0, ~1), (0, 1, ~0)), 2)
    assert " ".join(str(build_model([AGE, bit, town], [0, 1], tests, graph)).split()).endswith(
        "A blank counts as: age > 30 A blank category counts as one that no line names. "
        "A blank yes/no value counts as no."
    )
    tests[1] = Threshold(bit, (0,), blank=True, below=False)
    assert "as yes in: a3\n" in str(build_model([AGE, bit, town], [0, 1], tests, graph))


@pytest.mark.parametrize(("cut", "title"), [(0, "any of"), (1, "at least 2 of"), (2, "all of")])
def test_a_vote_is_named_in_the_plainest_words(cut, title):
    columns = [Column(f"a{at}", at, "integer", low=0, high=1) for at in range(3)]
    tests = [Threshold(column, (0,), below=False) for column in columns]
    card = card_of([Line(((at, True),), (1,)) for at in range(3)])
    model = build_model(columns, [0, 1], tests, card, form="card", cuts=(cut,))
    assert f"if {title}:" in str(model) and f"{title}:" in model.to_dot()


def test_a_card_prints_in_blocks_with_each_level_once_and_the_blanks_beside_them():
    price, shelf = Column("price", 0, "integer"), Column("shelf", 1, "category", ("a", "b", "c"))
    tests = [
        Ladder(price, 60, 5, 22, blank_rungs=11),
        InSet(shelf, ("a",)),
        Threshold(price, (90,)),
    ]
    lines = [
        Line(((0, True),), (-5,)),
        Line(((1, False),), (0,)),
        Line(((1, True),), (20,)),
        Line(((2, False), (1, True)), (3,)),
    ]
    formula = Formula("log", 120.0, 0.01)
    model = build_model([price, shelf], None, tests, card_of(lines), None, "card", formula)
    assert str(model).splitlines()[2:] == [
        "                                          Points   Effect   Rows   If missing",
        "price:   for each 5 above 60, up to 170       -5    -4.9%      1       as 115",
        "",
        "shelf:   b, c                                  0               2",
        "         a                                   +20     +22%      3",
        "         a, if price > 90                     +3      +3%      4",
        "",
        "Add up the points of the lines that hold. On a slope, only full steps count.",
        "y = 120 * 1.01 ** total",
    ]


def test_a_card_of_many_long_classes_is_narrowed_and_still_read_back():
    classes = [f"{letter}-shaped leaf" for letter in "abcdefgh"]
    column = Column("length of the longest vein", 0, "float")
    lines = [Line(((0, True),), tuple(range(-3, 5)))]
    tests, readout = [Ladder(column, 10, 2.5, 9)], Softmax((0,) * 8, 0.1)
    model = build_model([column], classes, tests, card_of(lines), None, "card", readout)
    text, rows = str(model), {column.name: [9, 20, 99]}
    assert max(map(len, text.splitlines())) <= 100
    assert "-3 -2 -1 . +1" in " ".join(text.split())
    assert (learner.parse(text).predict_proba(rows) == model.predict_proba(rows)).all()


def test_a_mixed_leaf_shows_its_classes():
    model = build_model([AGE], list("abc"), [Threshold(AGE, (30,))], Graph(((0, ~0, ~1),), 0))
    assert "age <= 30 -> b (12 rows, 83% b, 8.3% a, 8.3% c)" in str(model)


def test_a_model_of_parts_prints_as_its_parts():
    text = (
        "no if:\n not <A> and not <B>\notherwise yes\n\n"
        "<A> means an odd number of: a; b; c\n<B> means at least 3 points of: 2 for a; 1 for d; e"
    )
    assert str(learner.parse(text)).splitlines()[2:8] == [
        "yes if:",
        "    <A> or <B>",
        "otherwise no",
        "",
        "<A> means an odd number of: a; b; c",
        "<B> means at least 3 points of: 2 for a; 1 for d; 1 for e",
    ]
