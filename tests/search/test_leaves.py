"""The leaves of graphs and rules: their means and rates, and the constraints that bind them."""

import itertools

import numpy as np
import pandas as pd
import pytest

import learner

forms = pytest.mark.parametrize("form", ["graph", "rules"])


@forms
def test_a_rare_group_of_large_amounts_keeps_its_mean(form):
    random = np.random.default_rng(0)
    plan = random.choice(3, 5000, p=[0.8, 0.18, 0.02])
    y = np.array([10, 30, 5000])[plan] * np.exp(random.normal(size=5000) / 10)
    model = learner.fit({"plan": np.array(list("abc"))[plan]}, y, form=form)
    means = [y[plan == k].mean() for k in range(3)]
    assert model.predict({"plan": list("abc")}) == pytest.approx(means, rel=0.002)


@forms
@pytest.mark.parametrize("seed", range(3))
def test_weighted_totals_add_up_under_heavy_tails_and_exposure(form, seed):
    random = np.random.default_rng(seed)
    X = {"age": random.integers(18, 80, 3000), "years": random.uniform(0.05, 1, 3000)}
    claims = random.poisson(X["years"] * np.where(X["age"] < 30, 1.2, 0.3))
    y, weights = claims * random.lognormal(6, 1.2, 3000), random.uniform(1, 4, 3000)
    model = learner.fit(X, y, form=form, exposure="years", sample_weight=weights)
    assert [test.column.name for test in model.tests] == ["age"]
    assert weights @ model.predict(X) == pytest.approx(weights @ y, rel=0.005)


@pytest.mark.parametrize("kind", ["lognormal", "zeros", "wild"])
def test_huge_amounts_buy_no_node_on_noise(kind):
    sizes = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        y = {
            "lognormal": random.lognormal(0, 1.5, 400),
            "zeros": random.lognormal(0, 1, 400) * (random.random(400) < 0.1),
            "wild": random.normal(size=400) + 1e6 * (np.arange(400) < 3),
        }[kind]
        sizes.append(learner.fit(random.normal(size=(400, 2)), y, form="graph").n_nodes)
    assert np.count_nonzero(sizes) <= 1


def test_a_step_in_an_amount_is_put_in_its_exact_gap():
    x = np.random.default_rng(0).random(3000)
    y = 5.0 * (x > 0.3371) + 2.5 * (x > 0.9017)
    model = learner.fit({"x": x}, y, form="graph", task="amount")
    assert model.n_nodes == 2 and (model.predict({"x": x}) == y).all()


@forms
def test_sampling_weights_move_the_rate_and_erase_no_test(form):
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 3))
    y = random.random(1500) < 1 / (1 + np.exp(-2 * X[:, 0]))
    weights = np.where(y, 1.0, 50.0)
    plain, weighted = (
        learner.fit(X, y, form=form),
        learner.fit(X, y, form=form, sample_weight=weights),
    )
    assert weighted.n_nodes and weighted.tests == plain.tests
    rate = np.average(weighted.predict_proba(X)[:, 1], weights=weights)
    assert rate == pytest.approx(np.average(y, weights=weights), rel=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_by_default_five_rows_stand_behind_each_leaf_of_many_classes(seed):
    random = np.random.default_rng(seed)
    X = random.integers(0, 6, (500, 4))
    y = np.where(random.random(500) < 0.05, random.integers(0, 12, 500), X[:, :3].sum(1) % 16 // 2)
    model = learner.fit(X, y, form="graph", task="classes")
    assert model.n_nodes > 10 and model.target.leaves.rows.min() >= 5


@forms
@pytest.mark.parametrize("task", ["classes", "amount"])
def test_a_given_min_rows_holds_for_real_rows_whatever_their_weights(form, task):
    random = np.random.default_rng(0)
    X = random.normal(size=(900, 3))
    y = X[:, 0] + 2 * (X[:, 1] > 1.5) + random.normal(size=900) / 2
    y = y if task == "amount" else np.digitize(y, [-0.5, 0.5, 2])
    weights = random.integers(1, 6, 900)
    model = learner.fit(X, y, form=form, task=task, min_rows=100, sample_weight=weights)
    assert model.n_nodes > 1 and model.target.leaves.rows.min() >= 100


@forms
def test_a_special_code_stays_outside_monotone(form):
    random = np.random.default_rng(0)
    months = np.where(random.random(4000) < 0.4, -7, random.integers(0, 80, 4000))
    y = random.random(4000) < np.where(months < 0, 0.05, 0.6 - months / 200)
    options = {"monotone": {"months": -1}, "special": {"months": [-7]}}
    model = learner.fit({"months": months}, y, form=form, **options)
    code, *others = model.predict_proba({"months": [-7, *range(80)]})[:, 1]
    assert code == pytest.approx(0.05, abs=0.02) and others[0] > 0.45
    assert (np.diff(others) <= 0).all() and others[-1] < others[0]


@forms
def test_monotone_grades_rise_for_every_row_although_the_data_dip(form):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, 8, (1500, 2)), columns=["a", "b"])
    score = X.a - 4 * (X.a == 5) + 2 * (X.b > 3) + random.normal(size=1500)
    y = pd.cut(score, [-99, 2, 5, 99], labels=["low", "medium", "high"])
    model = learner.fit(X, y, form=form, monotone={"a": 1})
    grid = pd.DataFrame(itertools.product(range(8), repeat=2), columns=["a", "b"])
    at_most = model.predict_proba(grid).cumsum(1).reshape(8, 8, 3)
    assert "a" in model.features and (np.diff(at_most, axis=0) <= 1e-12).all()


def test_clean_grades_are_monotone_without_being_asked():
    debt = np.random.default_rng(0).integers(0, 100, 2000)
    y = pd.cut(debt, [-1, 30, 70, 99], labels=["low", "medium", "high"])
    assert learner.fit({"debt": debt}, y, form="graph").check_monotone("debt")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_nodes": 2}, "max_nodes"),
        ({"min_rows": 350}, "min_rows"),
        ({"monotone": {"x0": 1, "x1": 1, "x2": 1}, "max_nodes": 50}, "monotone"),
    ],
)
def test_the_note_of_a_constant_model_names_the_option_that_caused_it(options, cause):
    X = np.random.default_rng(0).random((600, 4)) < 0.5
    model = learner.fit(X, X[:, :3].sum(1) % 2, **options)
    named = [name for name in options if name in model.notes[-1]]
    assert (model.n_nodes, named) == (0, [cause])


def test_a_clean_cut_in_a_far_tail_is_found():
    random = np.random.default_rng(0)
    X = {"amount": random.lognormal(4, 1, 50_000).round(2), "noise": random.normal(size=50_000)}
    y = X["amount"] >= np.sort(X["amount"])[-20]
    assert (learner.fit(X, y).predict(X) == y).all()


def test_a_label_that_copies_a_category_is_learned():
    codes = np.random.default_rng(0).integers(0, 100, 2000)
    X, y = {"code": [f"c{k}" for k in codes]}, [f"L{k}" for k in codes]
    assert learner.fit(X, y).predict(X).tolist() == y


def test_min_rows_counts_the_rows_of_the_table_and_not_those_of_the_search():
    x = np.random.default_rng(0).random(200_000)
    y = ((x > 0.7) | (x < 0.05)) ^ (np.arange(len(x)) % 50 == 0)
    model = learner.fit({"x": x}, y, form="graph", min_rows=50_000)
    assert (model.predict({"x": x}) == y).mean() > 0.9
    assert model.n_nodes and model.target.leaves.rows.min() >= 50_000


def test_a_graph_that_imitates_a_card_ranks_noisy_rows_and_shows_their_real_counts():
    random = np.random.default_rng(0)
    X = random.normal(size=(5400, 5))
    y = X[:, :4].sum(1) / 2 + random.logistic(size=5400) > 1
    model = learner.fit(X[:400], y[:400], form="graph")
    assert 3 < model.n_nodes < 25
    assert model.leaf_counts.sum(0).tolist() == np.bincount(y[:400]).tolist()
    assert model.evaluate(X[400:], y[400:]).auc > 0.6


def test_a_clean_threshold_is_one_test_although_a_card_could_be_imitated():
    X = np.random.default_rng(0).random((5000, 1))
    model = learner.fit(X, X[:, 0] > 0.5, form="graph")
    assert model.n_nodes == 1 and (model.predict(X) == (X[:, 0] > 0.5)).all()
