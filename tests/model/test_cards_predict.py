"""Cards of every kind against a slow reading of their lines."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from models import CARD_SHAPES, build_model, models, models_and_rows, simple_card

import learner
from learner import Model
from learner.model.assembly import assemble
from learner.model.readouts import Formula
from learner.table import Column, InSet, Ladder, Threshold, read_training
from learner.table.bins import Bins
from learner.table.cells import read_cells
from learner.written import Line, card_of

quick = settings(max_examples=80, deadline=None, derandomize=True)


def slow_total(model, row):
    total = np.array(model.target.readout.start) + 0 * np.array(model.card[0].points)
    for conditions, points in model.card:
        times = 1
        for number, outcome in conditions:
            test = model.tests[number]
            value = test.column.read(row[test.column.key])
            if not isinstance(test, Ladder):
                times *= test.holds(row[test.column.key]) == outcome
            elif value is None:
                times *= test.blank_rungs
            else:
                times *= sum(value >= rung for rung in test.values)
        total += times * np.array(points)
    return total.tolist()


@quick
@given(models_and_rows(shapes=CARD_SHAPES))
def test_a_total_is_the_sum_of_the_lines(case):
    model, rows = case
    table = pd.DataFrame(rows, dtype=object)
    predicted = model.predict(table).tolist()
    assert [model.predict_one(row) for row in rows] == predicted
    assert model.expanded().predict(table).tolist() == predicted
    if model.card:
        totals = model.totals(table).reshape(len(rows), -1).tolist()
        assert totals == [slow_total(model, row) for row in rows]


@settings(quick, max_examples=25)
@given(models_and_rows(shapes=("risk card", "grades card", "rate card"), max_tests=2))
def test_the_ordered_form_of_a_card_answers_as_the_card(case):
    model, rows = case
    table = pd.DataFrame(rows, dtype=object)
    assert np.array_equal(model.ordered().values(table)[0], model.values(table)[0])


def test_rungs_are_the_printed_decimals():
    ladder = Ladder(Column("x", 0, "float"), 0, 0.1, 8)
    assert ladder.values[2] == 0.3 and ladder.count_known(0.3) == 3
    assert Ladder(Column("x", 0, "float"), 100, 0.1, 2, is_log=True).values == (110, 121)


def test_tests_are_counted_as_a_reader_meets_them():
    age, job = Column("age", 0, "integer"), Column("job", 1, "category", ("a", "b", "c"))
    tests = [Threshold(age, (30,)), Threshold(age, (40,)), Ladder(age, 40, 5, 9)]
    tests += [InSet(job, (level,)) for level in "abc"]
    lines = [
        Line(((0, True),), (0,)),
        Line(((0, False), (1, True)), (2,)),
        Line(((1, False),), (3,)),
        Line(((2, True),), (1,)),
        *(Line(((3 + at, True),), (at,)) for at in range(3)),
        Line(((4, True), (2, True)), (1,)),
    ]
    model = build_model(
        [age, job], [0, 1], tests, card_of(lines), None, "card", Formula("logit", 0, 1)
    )
    assert model.card == tuple(lines) and model.n_nodes == 2 + 1 + 2 + 1


def test_an_exposure_multiplies_the_rate_and_may_not_be_blank():
    age, years = Column("age", 0, "integer"), Column("years", 1, "float")
    card, formula = card_of([Line(((0, True),), (1,))]), Formula("log", 0.5, 1.0)
    model = build_model([age, years], None, [Threshold(age, (30,))], card, None, "card", formula)
    model = model.with_target(exposure=years)
    assert model.predict({"age": [20, 50], "years": [3, 4]}).tolist() == [3, 2]
    with pytest.raises(ValueError, match="'years' is the exposure"):
        model.predict({"age": [20], "years": [None]})


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
@pytest.mark.parametrize(
    ("start", "step", "is_log"),
    [
        (-3, 0.1, False),
        (0, 1, False),
        (0.5, 0.25, True),
        (1.7e15, 8.64e10, False),
        (0, 1e-9, False),
    ],
)
def test_many_rows_find_the_bins_that_single_rows_do(dtype, start, step, is_log):
    column = Column("x", 0, "float")
    ladder = Ladder(column, start, step, 40, is_log)
    bins = Bins(column, [ladder, Threshold.equal_to(column, ladder.values[3], False, True)])
    near = np.array([*bins.cuts, *ladder.values, *np.nextafter(ladder.values, np.inf)])
    far = [sign * 1.7**power for power in range(-20, 80) for sign in (1, -1)]
    odd = [np.nan, -np.nan, np.inf, -np.inf, -0.0] * (dtype is not np.int64)
    spread = np.random.default_rng(0).uniform(start - step, ladder.values[-1], 5000)
    for values in np.array([*near, *far, *odd, *spread]), np.tile(near, 40):
        values = values.astype(dtype)
        assert bins.locate(read_cells(values)).tolist() == list(
            map(bins.locate_one, values.tolist())
        )


@quick
@given(models_and_rows(shapes=("risk card", "scaled card")))
def test_a_scaled_card_is_a_credit_score_and_moves_no_risk_by_more_than_it_says(case):
    model, rows = case
    assume(model.card)
    scaled, table = model.scaled(600, odds=19, double=20), pd.DataFrame(rows, dtype=object)
    before, after = (own.predict_proba(table)[:, model.target.event] for own in (model, scaled))
    assert after == pytest.approx(1 / (1 + 19 * 2 ** ((scaled.totals(table) - 600) / 20)), rel=1e-6)
    stated = float(re.search(r"more than (\S+) percentage", scaled.notes[-1])[1]) / 100
    assert abs(after - before).max() <= stated
    assert scaled.leaf_counts.sum() == model.leaf_counts.sum()
    assert len(scaled.scaled(500).notes) == 1


def test_the_stated_error_of_scaling_is_reached_by_some_row():
    model = learner.parse(
        "a +3\nb +7\nx for each 1 above 0, up to 9 +1\nRisk = 1 / (1 + exp(1 - 0.13 * total))"
    )
    rows = [{"a": a, "b": b, "x": x} for a in (0, 1) for b in (0, 1) for x in range(10)]
    scaled = model.scaled(100, odds=1, double=3)
    moved = abs(scaled.predict_proba(rows) - model.predict_proba(rows)).max()
    assert f"more than {np.ceil(moved * 1e4) / 100:g} percentage" in scaled.notes[-1]


def test_only_a_risk_card_scales_and_only_to_a_real_scale():
    with pytest.raises(ValueError, match="Only a card of a risk"):
        learner.parse("a +1").scaled(600)
    card = learner.parse("a +1\nRisk = 1 / (1 + exp(-total))")
    for options in {"odds": 0}, {"double": -5}, {"double": 1e9}, {"points": float("nan")}:
        with pytest.raises(ValueError, match=next(iter(options))):
            card.scaled(**options)


def test_each_line_has_its_rows_observed_rate_and_information_value():
    jobs, y = np.array(list("aaaabbbbbb")), np.array([1, 1, 1, 0, 1, 0, 0, 0, 0, 0])
    training = read_training({"job": jobs}, y)
    tests = [InSet(training.columns[0], (level,)) for level in "ab"]
    card, formula = simple_card([4, 0]), Formula("logit", -1, 0.5)
    model = Model.of(assemble(training, tests, card, "card", formula, errors=[(1.5,), None]))
    events, others = np.array([3.5, 1.5]) / 5, np.array([1.5, 5.5]) / 7
    value = pytest.approx((events - others) @ np.log(events / others))
    first, second = model.lines
    assert first == {
        "column": "job",
        "condition": "a",
        "points": 4,
        "standard_error": 1.5,
        "rows": 4,
        "observed": 0.75,
        "information_value": value,
        "if_missing": None,
        "pinned": False,
    }
    assert (second["rows"], second["observed"]) == (6, pytest.approx(1 / 6))
    assert second["standard_error"] is None


def test_scaling_keeps_the_mean_risk_when_a_long_slope_rounds_badly():
    x = np.random.default_rng(0).integers(0, 30, 3000)  # the lower half of the slope
    training = read_training({"x": x}, x % 2)
    tests, formula = [Ladder(training.columns[0], 0, 1, 60)], Formula("logit", -1, 0.02)
    model = Model.of(assemble(training, tests, simple_card([1]), "card", formula))
    before, after = (own.predict_proba({"x": x})[:, 1] for own in (model, model.scaled(600)))
    assert abs(after.mean() - before.mean()) < 0.003


@settings(quick, max_examples=30)
@given(models(shapes=CARD_SHAPES))
def test_the_lines_of_any_card_make_a_table(model):
    assume(model.card)
    assert len(pd.DataFrame(model.lines)) == len(model.card)
    assert len({tuple(line) for line in model.lines}) <= 1
