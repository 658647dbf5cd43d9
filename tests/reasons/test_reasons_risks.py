"""Answers about risks, amounts and one output of several, on small cards built for the purpose."""

from dataclasses import replace

import numpy as np
import pytest
from models import build_model

import learner
import robdd
from learner.graph import NO, YES, Graph
from learner.model.readouts import Formula
from learner.table import Column, InSet, Threshold
from learner.written import Line, Written, card_of, decision_list

RATE = Column("rate", 0, "float", low=5.0, high=25.0)
TERM = Column("term", 1, "integer", low=12, high=60)
GRADE = Column("grade", 2, "category", ("low", "mid", "high"), is_ranked=True)
COLUMNS = [RATE, TERM, GRADE]
TESTS = [
    Threshold(RATE, (10.0,), blank=True),
    Threshold(RATE, (15.0,), blank=True),
    Threshold(TERM, (36,), blank=True),
    InSet(GRADE, ("low",)),
]
ROW = {"rate": 18.5, "term": 48, "grade": "low"}
RISK, PRICE = Formula("logit", -4.5, 0.3), Formula("identity", 1000.0, 50.0)


def card(formula, term_points=2):
    """3 points for a rate over 10, and 7 over 15. A long term counts only in the low grade."""
    rate = Line(((0, False), (1, True)), (3,)), Line(((1, False),), (7,))
    grade = Line(((3, True),), (1,)), Line(((3, True), (2, False)), (term_points,))
    classes = np.array([0, 1]) if formula.link == "logit" else None
    return build_model(
        COLUMNS, classes, TESTS, card_of([*rate, *grade]), form="card", formula=formula
    )


def test_a_rare_event_is_answered_about_its_risk():
    model = card(RISK)
    assert set(model.leaf_labels) == {0}
    assert model.check_ignores("rate", on="label")
    assert not model.check_ignores("rate")
    assert model.check_monotone("rate")
    assert model.check_monotone("grade", increasing=False)
    assert model.check_monotone("rate", increasing=False, on="label")
    assert model.check_monotone("rate", 0, increasing=False)
    assert str(model.check_monotone("term", increasing=False)).splitlines() == [
        "Refuted: a rise in term never raises the risk of y = 1.",
        "  rate = 15, term = 36, grade = low -> 0 (risk of y = 1: 3.56%)",
        "  rate = 15, term = 37, grade = low -> 0 (risk of y = 1: 6.3%)",
    ]


def test_explanation_of_a_risk_in_words():
    why = card(RISK).with_cutoff(0.1).explain(ROW)
    assert str(why).splitlines() == [
        "Prediction: 1 (risk of y = 1: 18.2%)",
        "",
        "Lines that hold             Value  Points",
        "rate > 15                   18.5       +7",
        "grade <= low                low        +1",
        "grade <= low and term > 36  48         +2",
        "total                                  10",
        "",
        "What each column adds to the risk of y = 1, with the others as they are:",
        "Column  Value  Lowest at  Would be    Adds",
        "rate    18.5   10            2.66%  +15.6%",
        "grade   low    mid           8.32%  +9.93%",
        "term    48     36            10.9%  +7.33%",
    ]
    assert why.reason == ("rate", "grade")


def test_the_cutoff_decides_the_label_in_every_answer():
    plain, strict = card(RISK), card(RISK).with_cutoff(0.1)
    assert plain.counterfactual(ROW) is None
    assert strict.counterfactual(ROW).changes == {"rate": 15}
    assert strict.check_implies("rate > 15 and grade <= low", 1)
    assert not strict.check_ignores("rate", on="label")
    found = plain.diff(strict)
    assert ([str(rule) for rule in found.rules], found.gap) == (
        ["rate > 15 and grade <= low: 0 -> 1"],
        0,
    )


def test_a_counterfactual_aims_at_a_risk():
    model = card(RISK)
    assert str(model.counterfactual(ROW, at_most=0.05)).splitlines() == [
        "To make the risk of y = 1 at most 5%, change 1 column:",
        "  rate: 18.5 -> 10",
        "The risk of y = 1 goes from 18.2% to 2.66%.",
    ]
    assert model.counterfactual(ROW, 0, at_least=0.95).changes == {"rate": 10}
    assert model.counterfactual(ROW, fixed="rate", at_most=0.05) is None
    assert (
        str(model.counterfactual(ROW, at_most=0.2)) == "The risk of y = 1 is already at most 20%."
    )


def test_diff_states_the_gap_although_the_labels_agree():
    model, other = card(RISK), card(RISK, term_points=4)
    found = model.diff(other)
    assert found.equivalent
    assert found.gap_values == tuple(m.predict_proba([ROW])[0, 1] for m in (model, other))
    assert str(found).splitlines() == [
        "The largest gap in the risk of y = 1 is 10.7 percentage points:",
        "  rate = 15.1, term = 37, grade = low -> 18.2% against 28.9%",
        "",
        "The most that each column's effect on the log-odds differs:",
        "  term  0.6",
        "",
        "The models give every possible row the same label.",
    ]


def test_diff_also_gives_the_gap_without_unseen_values():
    model, other = card(PRICE), card(PRICE, term_points=3)
    other = replace(other, tests=(replace(TESTS[0], blank=False), *TESTS[1:]))
    found = model.diff(other)
    assert (found.gap, found.gap_row["rate"], found.needs_unseen) == (200, None, False)
    assert "Without such values, the largest gap in the prediction is 50:" in str(found)


def test_an_amount_adds_up_and_can_be_reached():
    model = card(PRICE)
    assert str(model.explain(ROW)).splitlines()[:8] == [
        "Prediction: 1,500",
        "",
        "Lines that hold             Value  Amount",
        "start from                          1,000",
        "rate > 15                   18.5     +350",
        "grade <= low                low       +50",
        "grade <= low and term > 36  48       +100",
        "total                               1,500",
    ]
    lower = model.counterfactual(ROW, to=1100)
    assert (len(lower.changes), lower.label, lower.value) == (2, 1050, 1050)
    assert model.counterfactual(lower.row, to=1200).changes == {"rate": 10.1}
    assert model.counterfactual(ROW, to=1501) is None
    assert str(model.bounds({"rate": (12, None), "grade": ("mid", None)})).splitlines()[0] == (
        "The prediction runs from 1,150 to 1,350 whenever rate >= 12 and grade > low."
    )
    assert tuple(model.bounds(ROW)) == (1500, 1500)


@pytest.mark.parametrize(
    ("formula", "call", "message"),
    [
        (PRICE, lambda m: m.counterfactual(ROW), "at_least or at_most"),
        (PRICE, lambda m: m.counterfactual(ROW, to="high"), "Give one number"),
        (PRICE, lambda m: m.counterfactual(ROW, at_most=float("nan")), "must be a number"),
        (PRICE, lambda m: m.check_implies("term > 3", 1200), "at_least or at_most"),
        (PRICE, lambda m: m.check_ignores("rate", on="label"), "has no labels"),
        (PRICE, lambda m: m.check_monotone("rate", "high"), "predicts an amount"),
        (PRICE, lambda m: m.explain(ROW, 1), "predicts an amount"),
        (PRICE, lambda m: m.diff(card(RISK)), "classes and the other an amount"),
        (RISK, lambda m: m.counterfactual(ROW, to=0.05), "pass at_most=0.05"),
        (RISK, lambda m: m.counterfactual(ROW, at_most=5), "from 0 to 1"),
        (RISK, lambda m: m.counterfactual(ROW, at_most=0.2, at_least=0.1), "not both"),
        (RISK, lambda m: m.check_implies("term > 3"), "Name a label"),
        (RISK, lambda m: m.check_ignores("rate", on="proba"), "on must be"),
        (RISK, lambda m: m.bounds("rate > 3 and rate < 2"), "conditions on column 'rate'"),
        (RISK, lambda m: m.bounds("grade > top"), "no level"),
        (RISK, lambda m: m.bounds(output="b"), "no output 'b'"),
    ],
)
def test_what_makes_no_sense_is_refused(formula, call, message):
    with pytest.raises(ValueError, match=message):
        call(card(formula))


@pytest.mark.parametrize(
    ("conditions", "ends"),
    [
        ("grade not in {mid, high, unseen} and rate = 5", (1050, 1150)),
        ("grade in {unseen} and rate = 5", (1000, 1000)),
        ("(rate <= 10 and rate != 7 or rate > 15) and grade > low", (1000, 1350)),
    ],
)
def test_conditions_read_as_they_are_printed(conditions, ends):
    assert tuple(card(PRICE).bounds(conditions)) == ends


def test_a_path_names_a_part_and_what_settles_it():
    part = decision_list([([(0, False), (2, False)], YES)], NO)
    written = Written(((3, ~0, ~1), (~0, ~0, 0)), (1,), (), (part,), ("dear",))
    written = written.renumbered({0: 0, 2: 1, 3: 2}.get)
    model = build_model(COLUMNS, ["no", "yes"], [TESTS[0], *TESTS[2:]], written)
    assert [(step.column, step.text) for step in model.explain(ROW).path] == [
        ("dear", "<dear>, as rate > 10 and term > 36"),
        ("grade", "grade <= low"),
    ]


def test_a_card_may_ask_a_part():
    part = decision_list([([(0, False), (2, False)], YES)], NO)
    written = replace(
        card_of([Line(((~0, True),), (5,)), Line(((1, False),), (2,)), Line(((3, True),), (1,))]),
        parts=(part,),
    )
    model = build_model(COLUMNS, None, TESTS, written, form="card", formula=PRICE)
    assert tuple(model.bounds("term <= 36")) == (1000, 1150)
    assert [(cost.column, cost.cost) for cost in model.explain(ROW).costs] == [
        ("rate", 350),
        ("term", 250),
        ("grade", 50),
    ]
    assert model.shap_values([ROW], [[5, 12, "mid"]])[0].tolist() == pytest.approx([225, 125, 50])


def test_an_answer_takes_the_output_that_it_is_about():
    X = np.random.default_rng(0).integers(0, 2, (200, 3))
    model = learner.fit(X, {"both": X[:, 0] & X[:, 1], "last": X[:, 2]})
    assert model.explain([1, 1, 0], output="last").reason == ("x2",)
    assert model.counterfactual([0, 1, 0], output="both").changes == {"x0": 1}
    assert model.check_ignores("x2", output="both")
    assert model.check_monotone("x0", output="both", on="label")
    assert model.check_implies("x2", 1, output="last")
    assert model.bounds("x2", output="last").least > 0.9
    assert not model.shap_values(X[:5], X, output="last")[:, :2].any()
    assert model.diff(model.output("last"), output="last").equivalent
    for call in lambda: model.explain([1, 1, 0]), lambda: model.diff(model):
        with pytest.raises(ValueError, match="Choose one with output="):
            call()


def test_a_card_needs_no_node_for_each_total():
    """Points are square numbers, so that the ordered form would have some 100,000 nodes."""
    columns = [Column(f"x{at}", at, "integer", low=0, high=9) for at in range(40)]
    tests = [Threshold(column, (4,)) for column in columns]
    written = card_of([Line(((at, False),), ((at + 1) ** 2,)) for at in range(40)])
    model = build_model(columns, None, tests, written, form="card", formula=PRICE)
    top = 1000 + 50 * sum(k * k for k in range(41))
    assert tuple(model.bounds(node_limit=500)) == (1000, top)
    assert model.check_monotone("x7", node_limit=500)
    found = model.counterfactual([0] * 40, to=1000 + 50 * (40**2 + 39**2))
    assert found.changes == {"x38": 5, "x39": 5}
    with pytest.raises(robdd.NodeLimitError):
        model.bounds(node_limit=20)


def test_close_risks_are_printed_apart():
    model = build_model([RATE], ["no", "yes"], TESTS[:1], Graph(((0, ~0, ~1),), 0))
    readout = replace(model.target.readout, values=np.array([[0.7, 0.3], [0.699999, 0.300001]]))
    model = replace(model, targets=(replace(model.target, readout=readout),))
    assert [line[-9:] for line in str(model.check_ignores("rate")).splitlines()[1:]] == [
        "30.0001%)",
        "yes: 30%)",
    ]
