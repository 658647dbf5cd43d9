import re

import pytest
from models import build_model

import learner
from learner import Model
from learner.graph import Graph
from learner.learn.assembly import Solution, assemble
from learner.table import Column, InSet, IsMissing, Threshold, read_training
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
    for cut in 0.30000000000000004, 1e-17, 2**53 + 1:
        assert str(Threshold(column, (cut,))) == f"x <= {cut!r}"


def test_a_deep_graph_prints_in_short_lines():
    tests = [Threshold(AGE, (cut,)) for cut in range(3000)]
    graph = Graph(tuple((2999 - node, node - 1, ~1) for node in range(3000)), 2999)
    model = build_model([AGE], ["no", "yes"], tests, graph)
    assert max(map(len, str(model).splitlines())) < 120
    assert model.predict_one([3000]) == "no"


def test_each_run_of_rules_counts_its_own_rows():
    ages = list(range(90))
    model = learner.fit({"age": ages}, ["abca"[age // 23] for age in ages], form="rules")
    tests = tuple(Threshold(model.columns[0], (cut,)) for cut in (22, 45, 68))
    chain = decision_list([([(at, True)], ~at) for at in range(3)], ~0)
    training = read_training({"age": ages}, model.predict({"age": ages}))
    model = Model.of(assemble(training, tests, Solution(Written.of(chain), "rules", 0, [0, 1, 2])))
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
