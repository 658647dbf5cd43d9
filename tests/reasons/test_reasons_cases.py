"""Wording, natural values, odd input and limits, on small models built for the purpose."""

import gc
import math
import pickle
import weakref
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from models import build_model

import robdd
from learner.graph import Graph
from learner.reasons.boxes import Boxes
from learner.reasons.compiling import compile_model
from learner.table import Column, InSet, IsMissing, Threshold

AGE = Column("age", 0, "integer", low=18, high=90)
JOB = Column("job", 1, "category", ("clerk", "nurse", "pilot"))
INCOME = Column("income", 2, "float", low=0.0, high=9000.0, has_blanks=True)
TOWN = Column("town", 3, "category", ("Ayr", "Ely"))
ROW = {"age": 22, "job": "clerk", "income": 1500.0, "town": "Ayr"}


@pytest.fixture
def loans():
    """Grants if age > 25 and either job is nurse or pilot or income > 2000."""
    tests = [
        Threshold(AGE, (25,), blank=True),
        InSet(JOB, ("nurse", "pilot")),
        Threshold(INCOME, (2000.0,), blank=True),
    ]
    graph = Graph(((2, ~1, ~0), (1, 0, ~1), (0, 1, ~0)), 2)
    return build_model([AGE, JOB, INCOME, TOWN], ["deny", "grant"], tests, graph)


def stump(test, classes=("no", "yes")):
    """Gives the second class where the test holds."""
    return build_model([test.column], list(classes), [test], Graph(((0, ~0, ~1),), 0))


def bits(count):
    return [Column(f"x{at}", at, "integer", low=0, high=1) for at in range(count)]


def any_pair(columns, tests):
    """True if both tests of some pair hold: the first two, the next two, and so on."""
    nodes, below = [], ~0
    for first in reversed(range(0, len(tests), 2)):
        nodes += [(first + 1, below, ~1), (first, below, len(nodes))]
        below = len(nodes) - 1
    return build_model(columns, [0, 1], tests, Graph(tuple(nodes), below))


def test_explanation_in_words(loans):
    why = loans.explain({"age": 95, "job": "poet", "income": None})
    assert [(step.text, step.note) for step in why.path] == [
        ("age > 25", "unseen: outside the training range"),
        ("job not in {nurse, pilot}", "unseen in training"),
        ("income <= 2000 or missing", "blank"),
    ]
    assert why.path[0].counts == dict(zip(loans.classes, loans.node_counts[2], strict=True))
    assert (why.label, why.reason) == ("deny", ("job", "income"))
    assert str(why).splitlines()[-2:] == [
        "Reason: job = poet, income is missing, whatever the other columns hold.",
        "Rule: job not in {nurse, pilot} and (income <= 2000 or missing)",
    ]


def test_a_blank_in_a_column_that_had_none_is_named(loans):
    why = loans.explain(ROW | {"age": None})
    assert str(why.path[0]) == "age <= 25 or missing (blank, unseen in training)"
    assert str(why).endswith("Rule: age <= 25 or missing")


def test_counterfactual_in_words(loans):
    assert str(loans.counterfactual(ROW, fixed="job")).splitlines() == [
        "To get grant, change 2 columns:",
        "  age: 22 -> 26",
        "  income: 1500 -> 2001",
        "The risk of grant goes from 12.5% to 87.5%.",
    ]
    assert loans.counterfactual(ROW, fixed=["income"]).changes == {"age": 26, "job": "nurse"}
    assert loans.counterfactual(ROW, fixed=[0]) is None
    assert loans.counterfactual(ROW, to="deny").changes == {}


def test_counterfactual_prefers_a_value_to_a_blank_and_the_smaller_move(loans):
    assert loans.counterfactual(ROW | {"age": 27, "income": 8000}).changes == {"age": 25}
    assert loans.counterfactual(ROW | {"age": 80, "income": 2100}).changes == {"income": 2000}


@pytest.mark.parametrize(
    "row",
    [ROW, list(ROW.values()), pd.Series(ROW), namedtuple("Row", ROW)(**ROW)],
    ids=["dict", "list", "series", "namedtuple"],
)
def test_any_form_of_row(loans, row):
    assert loans.explain(row).label == "deny"
    assert loans.counterfactual(row, fixed=["job"]).row == ROW | {"age": 26, "income": 2001}


@pytest.mark.parametrize(
    ("kind", "low", "cut", "high", "above"),
    [
        ("float", 1.0, 2.45, 6.9, 2.46),
        ("float", 0.0, 0.0, 5e-6, 1e-8),
        ("float", 1.0, 2.45, 2.451, 2.451),
        ("float", 0.0, 1e22, 1e23, math.nextafter(1e22, math.inf)),
        ("integer", 0, 2**53, 2**54, 2**53 + 1),
        ("date", date(2020, 1, 1), date(2020, 2, 29), date(2020, 3, 5), date(2020, 3, 1)),
        ("datetime", *(datetime(2020, 1, d) for d in (1, 2, 30)), datetime(2020, 1, 2, 1)),
        (
            "zoned",
            *(datetime(y, 1, 1, tzinfo=UTC) for y in (2020, 2021, 2022)),
            datetime(2021, 1, 2, tzinfo=UTC),
        ),
        ("duration", *(timedelta(seconds=s) for s in (0, 30, 60)), timedelta(seconds=31)),
    ],
)
def test_new_values_are_round_and_near(kind, low, cut, high, above):
    read = Column("x", 0, kind).read
    model = stump(Threshold(Column("x", 0, kind, low=read(low), high=read(high)), (read(cut),)))
    assert model.counterfactual([low]).changes == {"x": above}
    assert model.counterfactual([high]).changes == {"x": cut}


@pytest.mark.parametrize(("cut", "above", "below"), [(2.4, 2.41, 2.4), (2.6, 2.61, 2.6)])
def test_a_new_value_is_round_whichever_way_the_cut_was_rounded_to_binary(cut, above, below):
    model = stump(Threshold(Column("x", 0, "float", low=0.0, high=7.0), (cut,)))
    assert model.counterfactual([0.5], fixed=None).changes == {"x": above}
    assert model.counterfactual([6.5]).changes == {"x": below}


def test_a_blank_is_offered_when_nothing_else_will_do():
    model = stump(IsMissing(replace(INCOME, index=0)))
    assert model.counterfactual({"income": 5}).changes == {"income": None}
    assert model.counterfactual({"income": None}).changes == {"income": 0}


def test_impossible_paths_do_not_count():
    tests = [Threshold(AGE, (30,)), Threshold(AGE, (40,))]
    model = build_model([AGE], ["no", "yes"], tests, Graph(((1, ~1, ~0), (0, ~0, 0)), 1))
    assert model.check_ignores("age").holds
    assert model.counterfactual({"age": 20}) is None
    assert model.explain({"age": 20}).reason == ()


def test_a_column_of_whole_numbers_may_be_given_fractions():
    whole, half = stump(Threshold(AGE, (30,))), stump(Threshold(AGE, (30.5,)))
    assert whole.diff(half).example == {"age": 30.5}
    assert not whole.check_implies("age < 31", "yes").holds
    dense = stump(Threshold(replace(AGE, kind="float"), (30.5,)))
    assert str(whole.diff(dense).rules[0]) == "30 < age <= 30.5: no -> yes"


def test_a_fraction_in_a_column_of_whole_numbers_is_explained():
    model = any_pair([AGE], [Threshold(AGE, (30,), below=False), Threshold(AGE, (30.5,))])
    assert model.explain([30.2]).label == model.predict_one([30.2])


def test_diff_says_when_only_unseen_input_parts_the_models():
    found = stump(Threshold(AGE, (30,), blank=True)).diff(stump(Threshold(AGE, (30,))))
    assert found
    assert found.needs_unseen
    assert (found.example, str(found.rules[0])) == ({"age": None}, "age is missing: yes -> no")
    job = Column("job", 0, "category", ("a", "b"))
    found = stump(InSet(job, ("a",), True)).diff(stump(InSet(job, ("b",)), ("yes", "no")))
    assert (found.example, found.needs_unseen) == ({"job": "other"}, True)


def test_diff_matches_columns_by_name_and_labels_by_value(loans):
    income = replace(INCOME, index=0)
    other = stump(Threshold(income, (1000.0,), below=False), ("deny", "refer"))
    found = loans.diff(other)
    assert found.labels == (loans.predict_one(found.example), other.predict_one(found.example))
    assert list(found.example) == list(ROW)
    assert not found.needs_unseen
    changes = {(rule.label, rule.other_label) for rule in found.rules}
    assert changes == {("grant", "deny"), ("grant", "refer"), ("deny", "refer")}
    for rule in found.rules:
        assert loans.check_implies(rule.conditions, rule.label).holds
    cut_short = loans.diff(other, max_rules=1)
    assert (len(cut_short.rules), cut_short.complete, found.complete) == (1, False, True)
    assert not loans.diff(other, max_rules=0).equivalent


def test_diff_matches_unnamed_columns_by_position(loans):
    unnamed = replace(stump(Threshold(replace(AGE, key="x0"), (31,))), is_named=False)
    named = stump(Threshold(AGE, (30,)))
    assert unnamed.diff(named).example == named.diff(unnamed).example == {"age": 31}
    with pytest.raises(ValueError, match="4 named columns and the other has 1 unnamed"):
        loans.diff(unnamed)


def test_diff_matches_categories_as_predict_does():
    upper = stump(InSet(Column("x", 0, "category", ("Blue", "Red")), ("Red",)))
    lower = Column("x", 0, "category", ("blue", "green", "red"))
    assert upper.diff(stump(InSet(lower, ("red",)))).equivalent
    found = upper.diff(stump(InSet(lower, ("green", "red"))))
    assert [str(rule) for rule in found.rules] == ["x = green: no -> yes"]


def test_diff_across_kinds_of_column():
    number = stump(Threshold(Column("x", 0, "integer", low=0, high=3), (0,), below=False))
    flag = stump(InSet(Column("x", 0, "boolean", (False, True)), (True,)))
    code = stump(InSet(Column("x", 0, "category", (0, 1, 2, 3)), (1, 2)))
    assert number.diff(flag).equivalent
    assert code.diff(flag).equivalent
    assert [str(rule) for rule in code.diff(number).rules] == [
        "x > 0 and x != 1 and x != 2: no -> yes"
    ]
    with pytest.raises(ValueError, match="no row suits both"):
        number.diff(stump(InSet(Column("x", 0, "category", ("0", "1")), ("1",))))
    with pytest.raises(TypeError, match="two models"):
        number.diff("model.json")


def test_monotone(loans):
    assert loans.check_monotone("income").holds
    assert loans.check_monotone("town", order=["Ely", "Ayr"]).holds
    assert loans.check_monotone("age", "deny", increasing=False).holds
    assert loans.check_monotone("job", order=["clerk", "pilot", "nurse"]).holds
    verdict = loans.check_monotone("job", "grant", order=["pilot", "clerk"], on="label")
    assert str(verdict).splitlines() == [
        "Refuted: a rise in job never turns grant into another label.",
        "  age = 26, job = pilot, income = 2000 -> grant",
        "  age = 26, job = clerk, income = 2000 -> deny",
    ]


@pytest.mark.parametrize(
    ("conditions", "holds"),
    [
        ("age > 25 and job = nurse", True),
        ("age>=26 and job in {nurse, 'pilot'}", True),
        (["25 < age <= 30", "income > 2000"], True),
        ("age > 25 and (income > 2000 or missing)", False),
        ("age > 25 and income >= 2000", False),
        ("age > 25 and job != clerk", False),  # an unseen job is denied
        ("age is not missing and job = nurse", False),
        ({"age": (26, None), "job": {"nurse", "pilot"}}, True),
        ({"age": range(26, 30), "income": "> 2000"}, True),
        ({"age": (26, math.inf), "job": ("nurse",), "town": None}, True),
        ({"age": (25, None), "job": "nurse"}, False),
        ({}, False),
    ],
)
def test_forms_of_condition(loans, conditions, holds):
    verdict = loans.check_implies(conditions, "grant")
    assert verdict.holds == bool(verdict) == holds
    assert holds or loans.predict_one(verdict.counterexample) == "deny"


def test_empty_and_unseen_conditions_are_pointed_out(loans):
    assert "No possible row" in str(loans.check_implies("age > 31 and age < 30", "grant"))
    assert "Not seen in training: 'nurce'" in str(loans.check_implies("job = nurce", "grant"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.counterfactual(ROW, to="granted"), "no label 'granted'. Use one of 'deny'"),
        (lambda m: m.counterfactual(ROW, fixed=["agee"]), "Did you mean 'age'"),
        (lambda m: m.explain({"age": 3}), "missing from the input"),
        (lambda m: m.explain(ROW | {"income": "lots"}), "held numbers in training"),
        (lambda m: m.explain(ROW, node_limit=-1), "node_limit must be"),
        (lambda m: m.check_ignores("sex"), "no column 'sex'"),
        (lambda m: m.check_monotone("job"), "Pass `order`"),
        (lambda m: m.check_monotone("job", order=["nurse", "poet"]), "each once"),
        (lambda m: m.check_monotone("age", order=[1, 2]), "order of its own"),
        (lambda m: m.check_implies("agee > 3", "deny"), "Did you mean 'age'"),
        (lambda m: m.check_implies("age > old", "deny"), "no value of the integer column"),
        (lambda m: m.check_implies("age", "deny"), "Cannot read the condition"),
        (lambda m: m.check_implies("job > clerk", "deny"), "has no order"),
        (lambda m: m.check_implies("age > 3 or job = clerk", "deny"), "two columns"),
        (lambda m: m.check_implies({"age": (1, 2, 3)}, "deny"), r"\(low, high\)"),
        (lambda m: m.shap_values([ROW], []), "background has no rows"),
        (lambda m: m.diff(m, max_rules=-1), "max_rules must be"),
    ],
)
def test_mistakes_name_their_cause(loans, call, message):
    with pytest.raises(ValueError, match=message):
        call(loans)


def test_shapley_columns_are_those_of_the_input(loans):
    table = pd.DataFrame([ROW, ROW | {"age": 50, "income": 3000.0}, ROW | {"job": "nurse"}])
    values = loans.shap_values(table, table)
    assert values.shape == (3, 4, 2)
    assert not values[:, 3].any()
    shuffled = loans.shap_values(table[["income", "age", "job"]], table)
    np.testing.assert_array_equal(shuffled, values[:, [2, 0, 1]])
    assert loans.shap_values(table[:0], table).shape == (0, 4, 2)


def test_shapley_values_of_wide_parity_add_up_and_are_equal():
    columns = bits(120)
    nodes, pair = [], (~0, ~1)
    for test in reversed(range(120)):
        nodes += [(test, *pair), (test, *pair[::-1])]
        pair = len(nodes) - 2, len(nodes) - 1
    tests = [Threshold(column, (0,), below=False) for column in columns]
    model = build_model(columns, [0, 1], tests, Graph(tuple(nodes[:-1]), pair[0]))
    rows = np.random.default_rng(0).integers(0, 2, (40, 120))
    values = model.shap_values(rows, rows[:30])
    gaps = model.predict_proba(rows) - model.predict_proba(rows[:30]).mean(axis=0)
    np.testing.assert_allclose(values.sum(axis=1), gaps, atol=1e-10)
    ones = np.arange(120)[None] < 119
    expected = np.diff(model.leaf_probabilities[:, 1]) / 119 * ones
    np.testing.assert_allclose(model.shap_values(ones, 0 * ones)[..., 1], expected, atol=1e-12)
    assert len(model.explain(rows[0]).reason) == 120


def test_scattered_tests_meet_the_node_limit():
    random = np.random.default_rng(0)
    columns = [replace(column, high=99) for column in bits(30)]
    tests = [Threshold(columns[at], (cut,)) for cut in range(4) for at in random.permutation(30)]
    model = any_pair(columns, tests)
    with pytest.raises(robdd.NodeLimitError, match="changes needs more than node_limit=500"):
        model.counterfactual([0] * 30, node_limit=500)
    why = model.explain([0] * 30, node_limit=500)
    assert (why.label, len(why.path), len(why.reason), why.is_minimal) == (1, 2, 2, False)


def test_clashing_orders_meet_the_node_limit():
    columns = bits(60)
    tests = [Threshold(column, (0,), below=False) for column in columns]
    shuffled = [tests[at] for at in np.random.default_rng(0).permutation(60)]
    model, other = any_pair(columns, tests), any_pair(columns, shuffled)
    with pytest.raises(robdd.NodeLimitError, match="Pass a larger node_limit"):
        model.diff(other, node_limit=2000)
    assert model.diff(any_pair(columns, tests[::-1]), node_limit=2000).equivalent


def test_the_limit_does_not_depend_on_earlier_calls(loans):
    loans.explain(ROW)
    assert not loans.explain(ROW, node_limit=1).is_minimal
    with pytest.raises(robdd.NodeLimitError):
        loans.counterfactual(ROW, node_limit=1)
    assert loans.explain(ROW).is_minimal


def test_compiling_neither_changes_a_model_nor_keeps_it_alive():
    model = stump(Threshold(AGE, (30,)))
    saved = pickle.dumps(model)
    why = model.explain([5])
    assert len(pickle.dumps(model)) == len(saved)
    assert str(pickle.loads(pickle.dumps(why))) == str(why)
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def test_threads_can_share_a_model(loans):
    def ask(age):
        return loans.explain(ROW | {"age": age}).reason, loans.check_ignores("age").labels

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(ask, range(60)))
    assert answers == list(map(ask, range(60)))


def test_a_tree_that_asks_its_columns_in_many_orders_is_answered_by_its_paths():
    random = np.random.default_rng(0)
    columns = [replace(column, high=99) for column in bits(16)]
    tests = [
        Threshold(columns[at % 16], (int(random.integers(20, 80)) + at / 256,)) for at in range(255)
    ]
    nodes = [
        (at, *(254 - c if c < 255 else ~(c % 2) for c in (2 * at + 1, 2 * at + 2)))
        for at in range(255)
    ]
    model = build_model(columns, [0, 1], tests, Graph(tuple(nodes[::-1]), 254))
    rows, limit = random.integers(0, 100, (20, 16)), 5000
    assert isinstance(compile_model(model, limit).diagram, Boxes)
    found = model.counterfactual(rows[0], node_limit=limit)
    assert model.predict_one(found.row) != model.predict_one(rows[0])
    assert model.explain(rows[0], node_limit=limit).is_minimal
    assert model.diff(model, node_limit=limit).equivalent
    risks, shares = model.predict_proba(rows), model.shap_values(rows, rows, node_limit=limit)
    np.testing.assert_allclose(shares.sum(axis=1), risks - risks.mean(axis=0), atol=1e-12)
