"""A learned card reads as its owner would write it, for every kind of column and target."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

import learner
from learner.table import InSet, Ladder


def conditions(model, column):
    return [line["condition"] for line in model.lines if line["column"] == column]


def random_table(random, count):
    """Columns of several kinds, some with blanks, and a number for each on which y may depend."""
    days, level = random.integers(0, 900, count), random.integers(0, 7, count)
    size, months = random.lognormal(3, 1, count).round(1), random.integers(0, 60, count)
    is_code, is_blank = random.random((2, count)) < 0.15
    grade, bit = random.integers(0, 4, count), random.integers(0, 2, count)
    X = pd.DataFrame(
        {
            "joined": [date(2020, 1, 1) + timedelta(int(day)) for day in days],
            "town": np.where(level == 6, None, np.array(list("abcdefg"))[level]),
            "size": np.where(is_blank, np.nan, size),
            "months": np.where(is_code, 999, months),
            "grade": pd.Categorical.from_codes(grade, list("DCBA"), ordered=True),
            "member": bit,
            "urban": random.random(count) < 0.3,
        }
    )
    effects = [days / 300, level % 3, np.where(is_blank, 4, np.log(size)), months / 20 * ~is_code]
    effects += [grade, bit * X.urban * 3, bit * (days > 600) * 2, 2 * (size > 30)]
    signal = random.choice([-1, 0, 1], len(effects)) @ np.array(effects, float)
    return X, signal - signal.mean()


def random_target(random, signal, kind):
    noisy = signal + random.logistic(size=len(signal))
    if kind == "risk":
        return noisy > 0.5
    if kind == "classes":
        return np.array(list("pqr"))[np.digitize(noisy, [-1, 1])]
    if kind == "grades":
        return pd.Series(pd.cut(noisy, [-np.inf, -1, 1, np.inf], labels=["low", "mid", "high"]))
    return noisy if kind == "amount" else random.poisson(3 * np.exp(signal / 3)) * 1.5


@pytest.mark.parametrize("kind", ["risk", "classes", "grades", "amount", "count"])
@pytest.mark.parametrize("seed", range(4))
def test_any_card_keeps_its_options_and_its_text_fixes_its_predictions(kind, seed):
    random = np.random.default_rng([seed, len(kind)])
    X, signal = random_table(random, random.choice([80, 600]))
    y = random_target(random, signal, kind)
    limit, least = random.choice([4, 40]), random.choice([4, 20])
    options = {"max_nodes": int(limit), "min_rows": int(least), "special": {"months": [999]}}
    if seed % 2 and kind != "classes":
        options["monotone"] = {"size": 1, "months": -1, "grade": 1}
    model = learner.fit(X, y, form="card", **options)
    assert model.n_nodes <= limit
    lines = model.lines if model.n_nodes else []
    assert all(line["rows"] >= least for line in lines if line["condition"] != "= 999")
    for column, sign in options.get("monotone", {}).items():
        assert model.check_monotone(column, increasing=sign > 0)
    np.testing.assert_array_equal(learner.parse(str(model)).predict(X), model.predict(X))


def test_a_straight_line_is_one_slope_and_a_real_step_stays_a_step():
    random = np.random.default_rng(0)
    price, age = random.uniform(20, 180, (2, 1000)).round()
    y = 0.1 * price + 6 * (age > 65) + random.normal(size=1000)
    model = learner.fit({"price": price, "age": age}, y)
    (slope,), (step,) = conditions(model, "price"), conditions(model, "age")
    assert slope.startswith("for each") and step in ("<= 65", "> 65")


def test_an_effect_of_the_logarithm_is_a_slope_in_percent():
    random = np.random.default_rng(0)
    income = random.lognormal(10, 1, 800).round()
    model = learner.fit({"income": income}, 5 * np.log(income) - 50 + random.normal(size=800))
    assert [test.is_log for test in model.tests] == [True]


def test_each_level_is_listed_once_with_like_levels_joined_and_the_base_shown():
    random = np.random.default_rng(0)
    job = random.choice(list("abcdef"), 3000, p=[0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
    x = random.normal(size=3000)
    effect = np.select([np.isin(job, ["b", "e"]), job == "c"], [3, -2])
    model = learner.fit({"job": job, "x": x}, effect + x + random.normal(size=3000))
    sets = {test.categories for test in model.tests if isinstance(test, InSet)}
    assert sets == {("a", "d", "f"), ("b", "e"), ("c",)}
    assert [line["points"] for line in model.lines if line["condition"] == "a, d, f"] == [0]


def test_blanks_and_codes_get_lines_of_their_own():
    random = np.random.default_rng(0)
    months, kind = random.integers(0, 60, 2000), random.choice(3, 2000, p=[0.7, 0.15, 0.15])
    X = {"months": np.choose(kind, [months, np.nan, 999])}
    truth = np.choose(kind, [months / 10, 9, -3])
    model = learner.fit(X, truth + random.normal(0, 0.5, 2000), special={"months": [999]})
    assert conditions(model, "months")[1:] == ["= 999", "missing"]
    assert np.abs(model.predict(X) - truth).max() < 0.3


def test_an_interaction_is_a_nested_line_unless_that_is_forbidden():
    random = np.random.default_rng(0)
    X = {"x": random.uniform(0, 10, 1500), "urban": random.random(1500) < 0.5}
    truth = X["x"] * (1 + X["urban"]) - 20
    y = truth + random.normal(size=1500)
    nested, flat = learner.fit(X, y), learner.fit(X, y, interactions=False, form="card")
    assert "if urban" in str(nested) and np.abs(nested.predict(X) - truth).mean() < 0.2
    assert all(len({flat.tests[t].column for t, _ in line.conditions}) == 1 for line in flat.card)


def test_no_rung_lies_on_a_value_that_single_precision_would_lose():
    random = np.random.default_rng(0)
    x = random.integers(0, 40, 3000) / 100
    model = learner.fit({"x": x}, 100 * x + random.normal(size=3000))
    assert any(isinstance(test, Ladder) for test in model.tests)
    np.testing.assert_array_equal(model.predict({"x": x.astype("f4")}), model.predict({"x": x}))


def test_many_classes_get_a_column_of_points_each():
    random = np.random.default_rng(0)
    y = random.integers(0, 4, 1600)
    X = random.normal(size=(1600, 6)) + 1.5 * np.eye(4, 6)[y]
    model = learner.fit(X[:800], y[:800])
    assert model.totals(X).shape == (1600, 4) and model.n_nodes <= 8
    best = np.mean(X[800:, :4].argmax(1) == y[800:])
    assert np.mean(model.predict(X[800:]) == y[800:]) > best - 0.03


def test_grades_share_one_column_of_points_and_keep_their_shares():
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 3))
    latent = X @ [2, 1, 0] + random.logistic(size=1500)
    y = pd.Series(pd.cut(latent, [-np.inf, -2, 0, 1, np.inf], labels=list("DCBA")))
    model = learner.fit(X, y, monotone={"x0": 1})
    assert model.classes == list("DCBA") and model.totals(X).ndim == 1
    shares = y.value_counts(normalize=True, sort=False)
    np.testing.assert_allclose(model.predict_proba(X).mean(0), shares, atol=0.005)
    assert model.check_monotone("x0")


def test_weak_effects_that_no_line_could_pay_for_alone_still_give_a_card():
    def ranks_well(seed):
        random = np.random.default_rng(seed)
        X = random.normal(size=(2200, 8))
        y = 0.3 * X.sum(1) + random.logistic(size=2200) > 0
        model = learner.fit(X[:200], y[:200])
        return model.evaluate(X[200:], y[200:]).auc > 0.64

    assert sum(map(ranks_well, range(10))) >= 9


def test_min_rows_holds_on_a_table_that_is_subsampled():
    random = np.random.default_rng(0)
    X = {"town": random.choice(list("abcdefgh"), 80_000, p=[0.3, 0.3, 0.2, 0.1] + [0.025] * 4)}
    X["x"] = random.normal(size=80_000)
    y = (
        X["x"]
        + 2 * np.isin(X["town"], ["b", "h"])
        - (X["town"] == "d")
        + random.normal(size=80_000)
    )
    model = learner.fit(X, y, min_rows=6000)
    assert model.features == ["town", "x"] and min(line["rows"] for line in model.lines) >= 6000
