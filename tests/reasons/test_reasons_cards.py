"""Slopes, many classes, grades, codes and limits, on cards built for the purpose."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from models import at_least

import learner
import robdd
from learner.api import Model
from learner.model.readouts import Formula, Grades, Softmax
from learner.reasons import reason_plan
from learner.table import Column, InSet, Ladder, Threshold
from learner.written import Line, card_of

DEBT = Column("debt", 0, "float", low=0.0, high=1.0)
AGE = Column("age", 1, "integer", low=18, high=90)
JOB = Column("job", 2, "category", ("clerk", "student"))
TESTS = [Ladder(DEBT, 0.2, 0.1, 6), Ladder(AGE, 20, 0.25, 5, True), InSet(JOB, ("student",))]
ROW = {"debt": 0.6022988505747126, "age": 33, "job": "student"}
RISK = Formula("logit", -3.0, 0.1)
KINDS = np.array(["bus", "car", "walk"], dtype=object)


def card(readout, points, classes=None, columns=(DEBT, AGE, JOB), tests=TESTS, **target):
    """A line for each test. A fourth entry of `points` is the slope of debt for students."""
    conditions = [((at, True),) for at in range(len(tests))] + [((2, True), (0, True))]
    pairs = zip(conditions, points, strict=False)
    lines = [Line(own, tuple(np.atleast_1d(p).tolist())) for own, p in pairs]
    return Model.uncounted(
        columns, tests, card_of(lines), "card", readout, class_array=classes, **target
    )


def risk(points=(4, -3, 5), readout=RISK):
    return card(readout, points, np.array([0, 1]), event=1)


def travel(job=(6, -6, 0), **target):
    return card(Softmax((0, 2, 1), 0.25), [(2, 0, -1), (-1, 3, 0), job], KINDS, **target)


def wide(class_count, seed, column_count=24):
    """Slopes of 30 rungs on every column, and nested lines among the first few."""
    random, width = np.random.default_rng(seed), class_count if class_count > 2 else 1
    columns = [Column(f"x{at}", at, "float", low=0.0, high=100.0) for at in range(column_count)]
    tests = [Ladder(column, seed, 3, 30) for column in columns]
    tests += [Threshold(column, (40 + seed,)) for column in columns[:4]]
    conditions = [((at, True),) for at in range(column_count)]
    conditions += [((column_count + at, True), (at + 1, True)) for at in range(4)]
    lines = [Line(own, tuple(random.integers(-4, 5, width).tolist())) for own in conditions]
    readout = Softmax((0,) * width, 0.01) if class_count > 2 else Formula("logit", -1.0, 0.01)
    facts = {"class_array": np.arange(class_count), "event": None if class_count > 2 else 1}
    return Model.uncounted(columns, tests, card_of(lines), "card", readout, **facts)


def test_a_slope_is_one_line_and_numbers_print_short():
    assert str(risk().explain(ROW)).splitlines() == [
        "Prediction: 0 (risk of y = 1: 18.2%)",
        "",
        "Lines that hold                         Value    Points",
        "debt for each 0.1 above 0.2, up to 0.8  0.6023      +16",
        "age for each 25% above 20, up to 62     33           -6",
        "job = student                           student      +5",
        "total                                                15",
        "",
        "What each column adds to the risk of y = 1, with the others as they are:",
        "Column  Value    Lowest at  Would be    Adds",
        "debt    0.6023   0.299         4.31%  +13.9%",
        "age     33       62            8.32%  +9.93%",
        "job     student  clerk         11.9%  +6.32%",
    ]


def test_a_short_number_stays_on_its_side_of_each_rung():
    assert "0.59999999 " in str(risk().explain(ROW | {"debt": 0.5999999912345}))


def test_many_classes_show_the_label_and_its_rival():
    assert str(travel().explain(ROW)).splitlines()[:8] == [
        "Prediction: bus (90.4%)",
        "",
        "Lines that hold                         Value    bus  car",
        "start from                                         0    2",
        "debt for each 0.1 above 0.2, up to 0.8  0.6023    +8",
        "age for each 25% above 20, up to 62     33        -2   +6",
        "job = student                           student   +6   -6",
        "total                                             12    2",
    ]


def test_reasons_are_ranked_by_points_and_then_by_column():
    rows = [ROW, ROW | {"debt": 0.1, "age": 90}, {"debt": 0, "age": 90, "job": "clerk"}]
    found = risk().reasons(rows)
    assert list(found) == [["debt", "age", "job"], ["job"], []]
    assert pd.DataFrame(found.to_dict()).columns.tolist() == [
        *("total", "reason_1", "reason_2", "reason_3")
    ]
    assert found.totals.tolist() == [15, -10, -15]
    assert np.array(found)[1].tolist() == ["job", None, None]
    assert risk((2, -3, 9)).reasons([ROW], top=5)[0] == ["age", "job", "debt"]
    assert len(risk().reasons([])) == 0
    with pytest.raises(ValueError, match="top must be 1 or more"):
        risk().reasons(rows, top=0)


def test_a_scaled_card_has_the_same_reasons_and_proofs():
    scaled = risk((-4, 3, -5), Formula("logit", 57.0, -0.1, start=600))
    assert scaled.reasons([ROW])[0] == risk().reasons([ROW])[0]
    assert scaled.reasons([ROW]).totals.tolist() == [585]
    assert scaled.check_monotone("debt")
    assert not scaled.check_monotone("age")
    assert scaled.diff(risk()).equivalent
    assert scaled.diff(risk()).gap < 1e-12
    assert scaled.diff(risk((5, -3, 3))).by_column == pytest.approx({"debt": 0.6, "job": 0.2})


def test_a_nested_line_counts_for_both_of_its_columns():
    plan = reason_plan(risk((4, -3, 5, -6)))
    assert [own.column.key for own in plan.columns] == ["debt", "age", "job"]
    assert [len(own.alternatives) for own in plan.columns] == [2, 1, 2]
    assert risk((4, -3, 5, -6)).reasons([ROW])[0] == ["age", "debt"]
    with pytest.raises(ValueError, match='form="card"'):
        reason_plan(travel())


def test_an_amount_at_its_limit_has_no_reason():
    model = card(Formula("identity", 0.0, 10.0, limits=(0.0, np.inf)), (4, -3, 5))
    held = ROW | {"debt": 0.3, "age": 90}
    assert list(model.reasons([ROW, held])) == [["debt", "age", "job"], []]
    assert tuple(model.bounds("debt < 0.3")) == (0, 50)
    lines = [line.split()[-1] for line in str(model.explain(held)).splitlines()[7:9]]
    assert lines == ["-60", "0"]


def test_answers_are_about_the_rate():
    years = Column("years", 3, "float")
    model = card(
        Formula("log", 0.1, 0.05), (4, -3, 5), None, (DEBT, AGE, JOB, years), exposure=years
    )
    found = model.bounds()
    assert found.greatest == pytest.approx(0.1 * 1.05**29)
    assert model.predict_one(found.greatest_row) == found.greatest
    assert str(model.explain(ROW)).startswith("Prediction: 0.2079 per unit of years")
    with pytest.raises(ValueError, match="same exposure column"):
        model.diff(model.with_target(exposure=None))


def test_monotone_passes_over_declared_codes():
    def months(special):
        column = Column("months", 0, "integer", low=-7, high=80, special=special)
        tests = [Ladder(column, 0, 10, 8), Threshold.equal_to(column, -7, False, True)]
        return card(RISK, (-2, -30), np.array([0, 1]), [column], tests, event=1)

    assert months((-7,)).check_monotone("months", increasing=False)
    assert not months(()).check_monotone("months", increasing=False)
    assert not months((-7,)).check_ignores("months")
    assert months((-7,)).counterfactual([5], at_most=0.035).changes == {"months": 20}


@pytest.mark.parametrize("form", ["graph", "auto"])
def test_proofs_rank_an_ordered_target_in_its_declared_order(form):
    debt, levels = np.arange(300) % 100, ["low", "medium", "high"]
    y = pd.Categorical.from_codes((debt >= 30) * 1 + (debt >= 70), levels, ordered=True)
    model = learner.fit({"debt": debt}, pd.Series(y), form=form)
    assert str(model.check_monotone("debt", on="label")) == (
        "Proved: a rise in debt never lowers the prediction (low < medium < high)."
    )
    assert model.check_monotone("debt")
    assert not model.check_monotone("debt", increasing=False)


def test_a_middle_grade_peaks_between_the_ends():
    levels = np.array(["low", "mid", "high"], dtype=object)
    model = card(Grades(0.5, (0.0, 4.0)), (4, -3, 5), levels, is_ordered=True)
    assert model.check_monotone("debt")
    assert not model.check_monotone("debt", "mid")
    assert not model.check_monotone("debt", "mid", increasing=False)
    assert model.totals([model.bounds(label="mid").greatest_row]).tolist() == [4]
    assert "the probability of at least high" in str(model.explain(ROW))


def test_a_counterfactual_for_many_classes_moves_no_further_than_it_must():
    model = travel()
    found = model.counterfactual(ROW, to="car")
    assert (found.label, len(found.changes)) == ("car", 1)
    assert model.counterfactual(ROW, to="car", fixed="job").changes == {"age": 62}


def test_wide_cards_are_compared_column_by_column():
    model, other = wide(2, 0), wide(2, 1)
    found = model.diff(other, max_rules=3, node_limit=2000)
    risks = [own.predict_proba([found.gap_row])[0, 1] for own in (model, other)]
    assert found.gap_is_exact
    assert found.gap == abs(risks[0] - risks[1]) > 0.9
    for rule in found.rules:
        assert model.check_implies(rule.conditions, rule.label)
        assert other.check_implies(rule.conditions, rule.other_label)


def test_what_is_out_of_reach_for_many_classes_is_said():
    model, rows = wide(6, 0), np.random.default_rng(0).random((5, 24)) * 100
    with pytest.raises(robdd.NodeLimitError, match=r'on="points".*form="graph"'):
        model.shap_values(rows, rows)
    totals = model.totals(rows)
    shares = model.shap_values(rows, rows, on="points")
    np.testing.assert_allclose(shares.sum(axis=1), totals - totals.mean(axis=0), atol=1e-9)
    found = model.diff(wide(6, 1), max_rules=1, node_limit=2000)
    assert not found.gap_is_exact
    assert "is at least" in str(found)
    assert 'form="graph"' in str(found)
    assert model.diff(replace(model)).gap_is_exact


def test_a_typed_card_has_reasons_although_it_lists_one_level():
    model = learner.parse(
        """
        debt: for each 10 above 20, up to 90  +2
        job:  student                         +6
        Risk = 1 / (1 + exp(4 - 0.1 * total))
        """
    )
    row = {"debt": 45, "job": "student"}
    assert model.reasons([row])[0] == ["job", "debt"]
    assert [step.note for step in model.explain(row).path] == ["", ""]


def test_shapley_values_of_a_very_wide_card_are_refused_at_once():
    rows = np.zeros((1, 120))
    with pytest.raises(robdd.NodeLimitError, match=r"too many columns \(120\)"):
        wide(2, 0, 120).shap_values(rows, rows + 50)


@pytest.mark.parametrize("seed", range(3))
def test_searches_that_need_several_passes_agree_with_all_rows(seed):
    random, values = np.random.default_rng(seed), np.arange(7)
    columns = [Column(f"x{at}", at, "integer", low=0, high=6) for at in range(6)]
    tests = [*(Ladder(column, 0, 1, 6) for column in columns), at_least(columns[0], 4)]
    conditions = [*(((at, True),) for at in range(7)), ((6, True), (1, True))]
    lines = [Line(own, tuple(random.integers(-9, 10, 6).tolist())) for own in conditions]
    parts = columns, tests, card_of(lines), "card", Softmax((0,) * 6, 0.05)
    model = Model.uncounted(*parts, class_array=np.arange(6))
    rows = np.stack(np.meshgrid(*[values] * 6), axis=-1).reshape(-1, 6)
    shares, labels, row = model.predict_proba(rows), model.predict(rows), [3] * 6
    for label in range(6):
        ends = shares[:, label].min(), shares[:, label].max()
        assert tuple(model.bounds(label=label)) == pytest.approx(ends, rel=1e-12)
        found, counts = model.counterfactual(row, label), (rows != row).sum(1)[labels == label]
        assert (found and len(found.changes)) == min(counts, default=None)
        has_label = (labels == label).reshape([7] * 6)
        is_kept = (has_label[..., :-1] <= has_label[..., 1:]).all()
        assert model.check_monotone("x5", label, on="label").holds == is_kept
