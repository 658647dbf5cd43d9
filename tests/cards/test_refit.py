"""`refit` keeps a model's lines and estimates its numbers, also after its text was edited."""

import re
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from models import ALL_SHAPES, models_and_rows
from sklearn.linear_model import LogisticRegression

import learner

FORMULA = "\nRisk = 1 / (1 + exp(2 - 0.05 * total))\n"
CARD = f"""Risk that bad = 1
age:     <= 30           +10
         > 30 and <= 50    0
         > 50            -10
job:     clerk             0
         cook             +5
         pilot           -20

smoker  +15
{FORMULA}"""


def people(count=4000, seed=0, shift=0.0):
    """The rows, their log-odds, and a label drawn from those."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": random.integers(18, 80, count),
            "job": random.choice(["clerk", "cook", "pilot"], count, p=[0.5, 0.3, 0.2]),
            "smoker": random.random(count) < 0.3,
            "debt": random.uniform(0, 100, count).round(1),
            "years": random.uniform(0.2, 3, count),
        }
    )
    odds = -1.5 + shift + 0.9 * (X.age <= 35) - 0.6 * (X.age > 50) + 0.012 * X.debt
    odds += 0.7 * X.smoker + 0.4 * (X.job == "cook") - 0.8 * (X.job == "pilot")
    return (
        X,
        odds.to_numpy(),
        (random.random(count) < 1 / (1 + np.exp(-odds))).astype(int).rename("bad"),
    )


def targets(kind, count=1500, seed=0, shift=0.0):
    """Rows, targets and options of `fit` that lead to each kind of model."""
    X, odds, y = people(count, seed, shift)
    random = np.random.default_rng(seed + 100)
    latent = 2 * odds + random.logistic(size=count)
    grades = np.array(["low", "middle", "high"])[np.digitize(latent, [-2.5, -0.5])]
    utilities = np.array([2 * odds + 2, X.age / 15 - 3, 0 * odds]) + random.gumbel(size=(3, count))
    card = {"form": "card"}
    y, options = {
        "risk": (y, card),
        "amount": (10 * odds + random.normal(size=count), card),
        "cost": (np.exp(2 * odds + 5) * random.gamma(9, 1 / 9, count), card),
        "tariff": (random.poisson(np.exp(odds + 1) * X.years), card | {"exposure": "years"}),
        "grades": (pd.Categorical(grades, ["low", "middle", "high"], ordered=True), card),
        "softmax": (np.array(list("abc"))[utilities.argmax(0)], card),
        "graph": (latent > -1.5, {"form": "graph"}),
        "rules": (latent > -1.5, {"form": "rules"}),
        "amount graph": (10 * odds + random.normal(size=count), {"form": "graph"}),
    }[kind]
    return X, pd.Series(y, name="y"), options


KINDS = "risk", "amount", "cost", "tariff", "grades", "softmax", "graph", "rules", "amount graph"


def conditions(model):
    tests = [
        (own.column.key, [getattr(own, f.name) for f in fields(own)[1:]]) for own in model.tests
    ]
    return [[(tests[t], side) for t, side in line.conditions] for line in model.card]


def points(model):
    return [line.points[0] for line in model.card]


def answers(model, X):
    return model.predict(X) if model.task == "amount" else model.predict_proba(X)


def assert_calibrated(model, X, y, weights=None):
    if model.task == "amount":
        found, true = (np.average(own, weights=weights) for own in (model.predict(X), y))
        assert found == pytest.approx(true, rel=0.005)
    else:
        shares = [np.average(np.asarray(y) == label, weights=weights) for label in model.classes]
        assert np.average(answers(model, X), 0, weights) == pytest.approx(shares, abs=0.015)


def assert_like_logistic_regression(model, X, y, columns):
    reference = LogisticRegression(C=1e6, tol=1e-8).fit(np.column_stack(columns).astype(float), y)
    risks = reference.predict_proba(np.column_stack(columns).astype(float))
    assert abs(model.predict_proba(X) - risks).max() < 0.025


@pytest.mark.parametrize("kind", KINDS)
def test_fitted_loaded_and_parsed_models_keep_their_lines_and_fit_new_rows(kind, tmp_path):
    X, y, options = targets(kind)
    model = learner.fit(X, y, **options)
    model.save(tmp_path / "model.json")
    X, y, _ = targets(kind, seed=1, shift=0.4)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    new = model.refit(X, y, weights)
    assert model.n_nodes > 1
    assert conditions(new) == conditions(model)
    assert new.written.nodes == model.written.nodes
    assert type(new.target.readout) is type(model.target.readout)
    assert new.target.leaves.rows.sum() == len(X)
    assert_calibrated(new, X, y, weights)
    for other in learner.load(tmp_path / "model.json"), learner.parse(str(model)):
        again = other.refit(X, y, weights)
        assert answers(again, X) == pytest.approx(answers(new, X), rel=0.05, abs=0.05)
        assert (learner.parse(str(again)).totals(X) == again.totals(X)).all() or not again.card
        again.save(tmp_path / "again.json")
        assert str(learner.load(tmp_path / "again.json")) == str(again)
    if new.task == "amount":
        assert new.evaluate(X, y).coverage > 0.85
    order = np.random.default_rng(1).permutation(len(X))
    assert str(model.refit(X.iloc[order], y.iloc[order], weights[order])) == str(new)


@pytest.mark.parametrize("kind", KINDS)
def test_base_only_keeps_the_points_and_meets_the_new_rate(kind):
    X, y, options = targets(kind)
    model = learner.fit(X, y, **options)
    X, y, _ = targets(kind, seed=1, shift=-0.5)
    new = model.refit(X, y, base_only=True)
    assert new.card == model.card
    assert [line.errors for line in new.target.lines] == [
        line.errors for line in model.target.lines
    ]
    assert_calibrated(new, X, y)
    if kind not in ("softmax", "grades"):
        old, found = (answers(own, X).reshape(len(X), -1)[:, -1] for own in (model, new))
        assert (np.diff(found[old.argsort()]) >= 0).all()


def test_the_points_are_those_of_logistic_regression_and_each_base_stays():
    X, _, y = people()
    model = learner.parse(CARD).refit(X, y)
    assert (points(model)[1], points(model)[3], model.target.readout.step) == (0, 0, 0.05)
    columns = X.age <= 30, X.age > 50, X.job == "cook", X.job == "pilot", X.smoker
    assert_like_logistic_regression(model, X, y, columns)
    assert [line.rows for line in model.target.lines][-1] == X.smoker.sum()
    assert [line.errors is None for line in model.target.lines] == [0, 1, 0, 1, 0, 0, 0]


@pytest.mark.parametrize("edit", ["delete", "move", "merge", "bins", "force", "slope"])
def test_an_edited_text_gets_the_points_of_its_new_lines(edit):
    X, _, y = people()
    age, job = [X.age <= 30, X.age > 50], [X.job == "cook", X.job == "pilot"]
    bins = "age: < 25 ?\n >= 25 and < 40 ?\n >= 40 and < 60 ?\n >= 60 ?\njob"
    pattern, replacement, columns = {
        "delete": ("smoker.*", "", [*age, *job]),
        "move": ("30", "35", [X.age <= 35, X.age > 50, *job, X.smoker]),
        "merge": (r"clerk.*\n.*", "clerk, cook  0", [*age, job[1], X.smoker]),
        "bins": ("(?s)age.*job", bins, [X.age < 25, X.age < 40, X.age < 60, *job, X.smoker]),
        "force": ("smoker", "debt: > 60 ?\nsmoker", [*age, *job, X.smoker, X.debt > 60]),
        "slope": (
            "smoker",
            "debt: for each 20 above 0, up to 100 ?\nsmoker",
            [*age, *job, X.smoker, X.debt // 20],
        ),
    }[edit]
    edited = learner.parse(re.sub(pattern, replacement, CARD))
    model = edited.refit(X, y)
    assert conditions(model) == conditions(edited)
    assert_like_logistic_regression(model, X, y, columns)
    if edit == "bins":
        assert max(zip(model.target.lines[:4], points(model), strict=False))[1] == 0  # largest


def test_pinned_points_and_the_cutoff_stay_through_later_refits():
    X, _, y = people()
    model = learner.parse(CARD.replace("+15", "+3 pinned") + "Cutoff: 20%").refit(X, y)
    again = learner.parse(str(model)).refit(*people(seed=1)[::2])
    for own in model, again:
        assert (points(own)[-1], own.target.readout.step, own.cutoff) == (3, 0.05, 0.2)
        assert own.target.lines[-1][3:5] == (None, True)
    assert_calibrated(model, X, y)


def test_a_pinned_amount_does_not_coarsen_the_others():
    X, _, _ = people(500)
    y = 100 * X.smoker + 37 * (X.age > 50) + np.random.default_rng(0).normal(0, 0.5, 500)
    model = learner.parse("Amount of cost\nsmoker +100 pinned\nage > 50 ?").refit(X, y)
    rows = {"smoker": [False, True, False], "age": [20, 20, 60]}
    base, smoker, older = model.predict(rows)
    assert (smoker - base, older - base) == pytest.approx((100, 37), abs=1e-9)


@pytest.mark.parametrize("base_only", [False, True])
def test_a_scaled_card_keeps_its_scale(base_only):
    scaled = learner.parse(CARD).refit(*people()[::2]).scaled(600, odds=19, double=50)
    X, _, y = people(seed=1, shift=1)
    model = scaled.refit(X, y, base_only=base_only)
    old, new = scaled.target.readout, model.target.readout
    assert (new.base, new.step) == (old.base, old.step)
    assert new.start < old.start - 50
    assert_calibrated(model, X, y)


@pytest.mark.parametrize("size", [1e-4, 1e7])
def test_the_step_gives_way_where_the_amounts_have_another_size(size):
    X, _, _ = people(500)
    y = size * (3.3 * X.smoker + 1.7 * (X.age > 50) + 5)
    model = learner.parse("Amount of cost\nsmoker +3\nage > 50 +2").refit(X, y)
    assert model.predict(X) == pytest.approx(y, rel=0.005)


@pytest.mark.parametrize("heading", ["", "Risk that status = bad\n"])
def test_a_typed_score_learns_its_classes_and_what_a_point_is_worth(heading):
    X, _, y = people()
    card = learner.parse(heading + "age <= 35  +4\nsmoker  +2\njob = pilot  -2")
    model = card.refit(X, np.where(y, "bad", "good"), base_only=True)
    assert (points(model), model.classes, model.event) == ([4, 2, -2], ["bad", "good"], "bad")
    assert_like_logistic_regression(model, X, 1 - y, [model.totals(X)])


@pytest.mark.parametrize("kind", KINDS[:6])
def test_bare_lines_take_their_task_from_y(kind):
    X, y, options = targets(kind)
    heading = "Amount of y\nExposure: years\n" * ("exposure" in options)
    model = learner.parse(heading + "age <= 35 ?\nsmoker ?\njob = pilot ?").refit(X, y)
    readout = model.target.readout
    assert getattr(readout, "link", type(readout).__name__.lower()) == {
        "risk": "logit",
        "amount": "identity",
        "cost": "log",
        "tariff": "log",
    }.get(kind, kind)
    assert_calibrated(model, X, y)


def test_separated_and_empty_lines_stay_finite():
    X, _, y = people(600)
    y[X.debt > 95] = 1
    model = learner.parse(f"debt > 95 ?\nage > 200 ?{FORMULA}").refit(X, y)
    assert 3 < points(model)[0] * model.target.readout.step < 8
    assert points(model)[1] == 0
    assert "age: > 200" in model.notes[0]


@pytest.mark.parametrize("pin", ["?", "+2 pinned"])
def test_monotone_holds_against_the_data(pin):
    X, _, y = people()
    text = f"age <= 30 0\nage > 30 and <= 40 {pin}\nage > 40 and <= 60 ?\nage > 60 ?\nsmoker ?"
    model = learner.parse(f"{text}{FORMULA}Monotone: age up").refit(X, y)
    assert points(model)[:4] == [0] + [0 if pin == "?" else 2] * 3
    assert model.check_monotone("age")
    assert_calibrated(model, X, y)


def test_monotone_holds_on_a_scaled_card_and_on_a_graph():
    X, _, y = people()
    card = learner.fit(X, y, form="card", monotone={"debt": 1}).scaled(600, odds=19, double=50)
    graph = learner.fit(X, y, form="graph", monotone={"age": -1})
    X = X.assign(debt=100 - X.debt, age=98 - X.age)
    assert card.refit(X, y).check_monotone("debt")
    assert graph.refit(X, y).check_monotone("age", increasing=False)
    assert_calibrated(graph.refit(X, y), X, y)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CARD.replace("-10", "-10 pinned") + "Monotone: age up", {}, "monotone"),
        (CARD + "Monotone: age up", {"base_only": True}, "monotone"),
        (CARD + "Least rows of a line: 900", {}, "reach the line 'age: <= 30'"),
        (CARD.replace("+15", "?"), {"base_only": True}, "no points yet"),
        (CARD.replace("smoker", "drinker"), {}, "drinker"),
        (CARD + "Classes: 1 (the event), 2", {}, "y holds 0"),
        (CARD, {"sample_weight": people()[2]}, "no row of 0"),
        (CARD, {"groups": "nobody"}, "nobody"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(text, options, message):
    X, _, y = people()
    with pytest.raises(ValueError, match=message):
        learner.parse(text).refit(X, y, **options)


def test_amounts_that_a_card_cannot_fit_are_refused():
    X, odds, _ = people(200)
    for formula, y, message in [
        ("total", 0 * odds + 3.5, "same in every row"),
        ("total, but at least 30", odds, "outside the formula's limits"),
        ("3 * 1.1 ** total", odds, "no negative value"),
    ]:
        with pytest.raises(ValueError, match=message):
            learner.parse(f"smoker +2\ncost = {formula}").refit(X, y)


def test_an_old_card_keeps_its_totals_when_it_gets_a_formula():
    X, _, y = people()
    card = learner.parse("Risk that bad = 1\nstart from 600\nsmoker -20\nage <= 35 -30")
    model = card.refit(X, y, base_only=True)
    assert (model.totals(X) == card.totals(X)).all()
    assert_like_logistic_regression(model, X, y, [card.totals(X) - 600])


def test_bands_of_the_total_get_new_risks():
    X, _, y = people()
    card = learner.parse("age 20 to 35 +1\nsmoker +1\n\n0 -> 10%\n1 -> 20%\n2 -> 30%")
    model, totals = card.refit(X, y), card.totals(X)
    assert model.card == card.card
    rates = y.groupby(totals).transform("mean")
    assert model.predict_proba(X)[:, 1] == pytest.approx(rates, abs=0.02)


def test_rows_and_labels_are_read_as_in_prediction():
    X, _, y = people()
    model = learner.fit(X, np.where(y, "Yes", "No"), form="card")
    expected = model.refit(X, np.where(y, "Yes", "No")).card
    other = X.assign(job=X.job + " ", junk=[[]] * len(X)).iloc[:, ::-1]
    assert model.refit(other, np.where(y, "yes", "no")).card == expected
    padded, weights = pd.concat([X, X]), np.repeat([1, 0], len(X))
    assert (
        model.refit(padded, [*np.where(y, "Yes", "No"), *[None] * len(X)], weights).card == expected
    )


def test_copies_and_rows_of_one_group_do_not_shrink_the_errors():
    X, _, y = people(800)
    card, many = learner.parse(CARD), np.arange(800).repeat(6)
    visits = X.iloc[many].assign(person=many, years=np.arange(4800) % 97)
    once, copied, grouped = (
        model.target.lines[-1].errors[0]
        for model in (
            card.refit(X, y),
            card.refit(X.iloc[many], y.iloc[many]),
            card.refit(visits, y.iloc[many], groups="person"),
        )
    )
    assert (copied, grouped) == pytest.approx((once, once), rel=0.15)


def test_each_of_several_outputs_is_refitted():
    X, _, y = people()
    both = pd.DataFrame({"bad": y, "old": X.age > 60})
    model = learner.fit(X, both).refit(X, both.assign(old=X.age <= 60)[["old", "bad"]])
    assert (model.predict(X)[:, 1] == (X.age <= 60)).all()
    assert_calibrated(model.output("bad"), X, y)


def test_a_constant_model_gets_the_new_mean():
    model = learner.fit({"a": [1, 2] * 10}, [2.5] * 20)
    assert model.refit({"b": range(4)}, [1.5, 2, 3, 5.5]).predict({"a": [1]}).tolist() == [3]


def test_a_typed_card_learns_the_values_of_its_columns_and_notes_a_slip():
    X, _, y = people()
    model = learner.parse(CARD.replace("pilot ", "pilto, pilot ").replace("cook", "chef")).refit(
        X, y
    )
    age, job, _ = model.tested_columns
    assert (age.kind, age.low, age.high, "cook" in job.categories) == ("integer", 18, 79, True)
    assert "No row has 'chef', 'pilto' in column 'job'" in model.notes[0]
    assert (learner.parse(str(model)).totals(X) == model.totals(X)).all()


@pytest.mark.parametrize("shape", ALL_SHAPES)
@settings(max_examples=4, deadline=None, derandomize=True, phases=["generate"])
@given(data=st.data(), base_only=st.booleans())
def test_any_model_can_be_refitted_on_its_probes(shape, data, base_only):
    model, rows = data.draw(models_and_rows(60, shapes=[shape]))
    model = replace(model.output(0), monotone={}, min_rows=None)
    target, random = model.target, np.random.default_rng(0)
    if target.exposure:
        rows = [row | {target.exposure.key: 0.5 + at % 3} for at, row in enumerate(rows)]
    y = random.gamma(2, 3, 60) if target.is_amount else np.resize(target.class_array, 60)
    new = model.refit(rows, y, base_only=base_only)
    assert conditions(new) == conditions(model)
    assert np.isfinite(answers(new, rows)).all()
    if target.is_amount and getattr(target.readout, "limits", (0, np.inf))[1] == np.inf:
        assert_calibrated(new, rows, y)
