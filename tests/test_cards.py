"""Risks and amounts from end to end, and what the analyst may ask of them."""

import itertools

import numpy as np
import pandas as pd
import pytest

import learner

FORMS = ["auto", "graph", "rules", "card"]


def loans(count=3000, seed=0):
    """A risk of about 10% that is additive in log-odds, with that risk."""
    random = np.random.default_rng(seed)
    X = {
        "rate": random.uniform(5, 25, count).round(1),
        "income": random.lognormal(4, 0.5, count).round(),
        "home": random.choice(["own", "rent", "other"], count),
        "noise": random.random(count),
    }
    line = -3 + (X["rate"] - 15) / 5 - 1.2 * (np.log(X["income"]) - 4) + 0.9 * (X["home"] == "rent")
    risk = 1 / (1 + np.exp(-line))
    return X, random.random(count) < risk, risk


def houses(count=1500, seed=0):
    random = np.random.default_rng(seed)
    X = {"rooms": random.integers(1, 6, count), "town": random.choice(list("abc"), count)}
    X["garden"], X["noise"] = random.random(count) < 0.4, random.random(count)
    return X, 100 + 30 * X["rooms"] + 50 * (X["town"] == "b") + 20 * X["garden"], random


def test_an_additive_risk_becomes_a_calibrated_card():
    X, y, _ = loans()
    model = learner.fit(X, y)
    fresh, _, risk = loans(seed=1)
    assert (model.form, model.event) == ("card", True)
    assert [*dict.fromkeys(line["column"] for line in model.lines)][:3] == [
        "rate",
        "home",
        "income",
    ]
    assert np.abs(model.predict_proba(fresh)[:, 1] - risk).mean() < 0.025
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.001)
    assert str(model).startswith("Risk that y = True")
    assert not model.check_ignores("rate")


def test_a_card_does_not_depend_on_row_order_and_survives_saving(tmp_path):
    X, y, _ = loans(1000)
    model = learner.fit(X, y)
    assert str(learner.fit({name: column[::-1] for name, column in X.items()}, y[::-1])) == str(
        model
    )
    model.save(tmp_path / "m.json")
    twin = learner.load(tmp_path / "m.json")
    assert str(twin) == str(model)
    assert twin.lines == model.lines
    assert twin.leaf_counts.sum(0).tolist() == np.bincount(y).tolist()


def test_a_risk_that_hangs_on_an_exclusive_or_is_found():
    random = np.random.default_rng(0)
    X = random.random((5000, 10)) < 0.5
    risk = np.where(X[:, 0] ^ X[:, 1], 0.2, 0.02)
    model = learner.fit(X, random.random(5000) < risk)
    assert np.abs(model.predict_proba(X)[:, 1] - risk).max() < 0.04


@pytest.mark.parametrize("limit", [0, 1, 4])
def test_max_nodes_bounds_a_card(limit):
    X, y, risk = loans(1500)
    assert learner.fit(X, y, max_nodes=limit).n_nodes == limit
    assert learner.fit(X, risk, max_nodes=limit).n_nodes == limit


def test_the_event_and_the_cutoff():
    X, y, _ = loans(1500)
    labels = np.where(y, "bad", "good")
    model = learner.fit(X, labels, event="bad", cutoff=0.1)
    risks = model.predict_proba(X)[:, 0]
    assert (model.predict(X) == np.where(risks >= 0.1, "bad", "good")).all()
    assert (model.with_cutoff(None).predict(X) == np.where(risks >= 0.5, "bad", "good")).all()
    np.testing.assert_array_equal(model.with_cutoff(0.3).predict_proba(X), model.predict_proba(X))
    other = learner.fit(X, labels, event="good")
    np.testing.assert_allclose(other.predict_proba(X)[:, 0], risks, atol=0.005)
    assert str(other).startswith("Risk that y = good") and learner.fit(X, labels).event == "bad"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cutoff": 0.1}, "Pass event="),
        ({"monotone": {"rate": 1}}, "Pass event="),
        ({"event": "awful"}, "awful"),
        ({"event": "bad", "cutoff": 10}, "from 0 to 1"),
        ({"event": "bad", "monotone": {"home": 1}}, "no order"),
        ({"event": "bad", "monotone": {"size": 1}}, "size"),
        ({"event": "bad", "monotone": {"rate": "up"}}, "Use 1"),
        ({"min_rows": -1}, "min_rows"),
    ],
)
def test_an_unusable_wish_is_refused_by_name(options, message):
    X, y, _ = loans(100)
    with pytest.raises(ValueError, match=message):
        learner.fit(X, np.where(y, "bad", "good"), **options)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("task", ["classes", "amount"])
def test_monotone_holds_for_every_row_although_the_data_dip(form, task):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, 8, (1500, 3)), columns=list("abc"))
    X["c"] = pd.Categorical(X.c, ordered=True)
    line = X.a - 4 * (X.a == 5) - X.b / 2 + 3 * (X.a < 2) * (X.b > 5) + X.c.cat.codes % 4 - 3
    y = line + random.normal(size=1500)
    signs = {"a": 1, "b": -1, "c": 1}
    model = learner.fit(X, y > 0 if task == "classes" else y, form=form, monotone=signs)
    grid = pd.DataFrame(itertools.product(range(8), repeat=3), columns=list("abc"))
    found = model.predict_proba(grid)[:, 1] if task == "classes" else model.predict(grid)
    assert model.n_nodes and form in ("auto", model.form)
    for axis, (name, sign) in enumerate(signs.items()):
        assert (sign * np.diff(found.reshape(8, 8, 8), axis=axis) >= 0).all()
        assert model.check_monotone(name, increasing=sign > 0)


@pytest.mark.parametrize("form", FORMS)
def test_min_rows_holds_behind_every_leaf_or_line(form):
    X, _, risk = loans(1500)
    y = np.random.default_rng(1).random(1500) < 4 * risk
    model = learner.fit(X, y, form=form, min_rows=200)
    is_card = model.form == "card"
    rows = [line.rows for line in model.target.lines] if is_card else model.target.leaves.rows
    assert model.n_nodes and min(rows) >= 200


def test_one_training_row_moves_no_risk_far():
    X, y, _ = loans(1500)
    lone = {"rate": 2.0, "income": 900.0, "home": "castle", "noise": 2.0}
    model = learner.fit({name: [*column, lone[name]] for name, column in X.items()}, [*y, True])
    assert model.predict_proba([lone])[0, 1] < 0.1


def test_an_exact_concept_stays_exact_under_min_rows():
    X = np.random.default_rng(0).random((300, 8)) < 0.5
    y = X[:, :4].all(1) | (X[:, 4] & X[:, 5] & ~X[:, 0])
    model = learner.fit(X, y, form="graph", min_rows=40)
    assert (model.predict(X) == y).all() and model.target.leaves.rows.min() >= 40


def test_a_price_list_is_recovered_exactly():
    X, price, _ = houses()
    model = learner.fit(X, price, task="amount")
    assert (model.predict(X) == price).all() and model.n_nodes == 3
    assert str(model).startswith("Amount of y") and model.task == "amount"
    with pytest.raises(ValueError, match="predicts an amount"):
        model.predict_proba(X)


def test_effects_that_multiply_are_shown_as_percentages():
    X, _, random = houses()
    price = (
        1000 * 1.5 ** X["rooms"] * np.where(X["garden"], 2, 1) * np.where(X["town"] == "b", 0.5, 1)
    )
    model = learner.fit(X, price * random.lognormal(0, 0.1, len(price)))
    assert "Effect" in str(model) and "-50%" in str(model)
    assert np.abs(model.predict(X) / price - 1).max() < 0.06


def test_huge_amounts_keep_the_total_and_buy_a_line_only_if_a_column_explains_them():
    X, price, random = houses()
    noisy = price + random.normal(0, 5, len(price))
    spiked = np.where(np.arange(len(price)) % 500 == 0, 1e7, noisy)
    model = learner.fit(X, spiked)
    assert model.features == ["rooms", "town", "garden"] and model.n_nodes == 3
    assert model.predict(X).mean() == pytest.approx(spiked.mean(), rel=0.005)
    X["palace"] = np.arange(len(price)) % 50 == 0
    model = learner.fit(X, noisy + 1e4 * X["palace"])
    assert np.abs(model.predict(X) - price - 1e4 * X["palace"]).max() < 30


@pytest.mark.parametrize("size", [1e-30, 1.0, 1e30])
def test_an_amount_may_have_any_size_and_offset(size):
    X, price, random = houses(400)
    y = (1e9 + price + random.normal(0, 1, 400)) * size
    assert np.abs(learner.fit(X, y).predict(X) / size - 1e9 - price).max() < 2


def test_intervals_cover_what_they_promise():
    X, price, random = houses(3000)
    noisy = (price * random.lognormal(0, 0.2, len(price)) for _ in range(2))
    model, fresh = learner.fit(X, next(noisy)), next(noisy)
    for coverage in 0.5, 0.9:
        low, high = model.predict_interval(X, coverage).T
        assert np.mean((low <= fresh) & (fresh <= high)) == pytest.approx(coverage, abs=0.03)


def test_noise_gives_a_constant_amount():
    randoms = map(np.random.default_rng, range(20))
    models = [learner.fit(r.random((150, 8)), r.lognormal(size=150)) for r in randoms]
    assert sum(model.n_nodes > 0 for model in models) <= 1
    assert "better than chance" in str(min(models, key=lambda model: model.n_nodes))


def test_claims_that_are_mostly_zero_keep_their_mean_and_stay_positive():
    random = np.random.default_rng(0)
    X = random.random((5000, 3))
    y = (random.random(5000) < 0.1 * X[:, 0] ** 2) * random.lognormal(7, 1, 5000)
    found = learner.fit(X, y).predict(X)
    assert found.mean() == pytest.approx(y.mean(), rel=0.05) and 0 < found.min() < y.mean() / 2


def test_columns_of_noise_stay_off_the_card():
    random = np.random.default_rng(0)
    X = random.random((2000, 200))
    model = learner.fit(X, 3 * X[:, 0] - 2 * X[:, 1] + random.logistic(size=2000) > 1)
    assert {"x0", "x1"} <= set(model.features) and len(model.features) <= 4


def test_a_sharp_step_gets_no_smoothing_lines():
    random = np.random.default_rng(0)
    X = random.integers(0, 30, (600, 4))
    assert learner.fit(X, 10 * (X[:, 0] > 11) + random.normal(size=600)).n_nodes == 1


def test_an_amount_that_hangs_on_a_parity_is_found():
    random = np.random.default_rng(0)
    X = random.random((1000, 8)) < 0.5
    amounts = 10.0 * (X[:, :3].sum(1) % 2)
    model = learner.fit(X, amounts + random.normal(size=1000))
    assert np.abs(model.predict(X) - amounts).max() < 0.5


def test_a_card_that_can_only_break_its_constraints_is_a_constant():
    ages = np.arange(200)
    model = learner.fit({"age": ages}, ages > 100, form="card", monotone={"age": -1})
    assert model.n_nodes == 0
    assert model.predict_proba({"age": [0]})[0, 1] == pytest.approx(0.5, abs=0.02)
    assert "always -> False, risk 50% (200 rows" in str(model)


def test_monotone_rules_are_not_levelled_by_an_effect_that_shows_on_one_side():
    random = np.random.default_rng(0)
    load, free = random.random((2, 2000))
    X = {"load": load, "free": free + 0.1 * (load >= 0.3)}
    y = 10 * load + 30 * (X["free"] < 0.1) + random.normal(0, 1, 2000)
    model = learner.fit(X, y, form="rules", monotone={"load": 1})
    assert model.check_monotone("load")
    assert model.evaluate(X, y).r2 > 0.85
