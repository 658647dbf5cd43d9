"""Properties that every fit should have, each tried on a few seeded random tables."""

import numpy as np
import pytest

import learner

SEEDS = range(3)
FORMS = ["auto", "graph", "card"]


def random_table(seed, rows=1500):
    """Columns of several kinds, and a score that depends on three of them."""
    random = np.random.default_rng(seed)
    X = {
        "age": random.integers(18, 80, rows),
        "income": random.lognormal(10, 0.7, rows).round(-1),
        "zone": random.choice(list("ABCD"), rows),
        "member": random.random(rows) < 0.3,
    }
    score = 0.04 * (X["age"] - 50) + (X["zone"] == "D") + np.log(X["income"]) - 10
    return X, score, random


def events(score, random, base=-1.0):
    return random.logistic(size=len(score)) < score + base


def correlation(one, other):
    return np.corrcoef(one, other)[0, 1]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_predicted_amounts_add_up_to_the_true_total(seed, form, is_weighted):
    X, score, random = random_table(seed)
    costs = (random.random(len(score)) < 0.7) * random.lognormal(4 + score / 2, 1.5)
    weights = random.lognormal(0, 0.7, len(score)) if is_weighted else None
    predicted = learner.fit(X, costs, form=form, sample_weight=weights).predict(X)
    true_mean = np.average(costs, weights=weights)
    assert np.average(predicted, weights=weights) == pytest.approx(true_mean, rel=0.005)
    assert predicted.min() >= 0


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", FORMS)
def test_predicted_counts_add_up_under_an_exposure(seed, form):
    X, score, random = random_table(seed)
    X["years"] = random.uniform(0.05, 2, len(score))
    claims = random.poisson(0.3 * X["years"] * np.exp(score / 2))
    model = learner.fit(X, claims, exposure="years", form=form)
    assert model.predict(X).sum() == pytest.approx(claims.sum(), rel=0.005)
    assert "years" not in [column.name for column in model.tested_columns]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_column_of_noise_changes_little_even_where_rows_repeat(seed):
    products, score, random = random_table(seed, rows=200)
    sold = random.integers(0, 200, 6000)
    X, y = {name: column[sold] for name, column in products.items()}, events(score[sold], random)
    padded = X | {"noise": random.random(len(y))}
    plain, other = learner.fit(X, y), learner.fit(padded, y)
    assert correlation(plain.predict_proba(X)[:, 1], other.predict_proba(padded)[:, 1]) > 0.95


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("by_class", [False, True])
def test_reweighting_a_class_moves_only_the_base(seed, by_class):
    X, score, random = random_table(seed)
    y = events(score, random)
    weights = np.where(y, 1, 40)
    options = {"class_weight": {False: 40}} if by_class else {"sample_weight": weights}
    plain, weighted = learner.fit(X, y, form="card"), learner.fit(X, y, form="card", **options)
    assert np.ptp(weighted.totals(X) - plain.totals(X)) == 0 < plain.n_nodes
    risk = np.average(weighted.predict_proba(X)[:, 1], weights=weights)
    assert risk == pytest.approx(np.average(y, weights=weights), rel=0.02)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", FORMS)
def test_doubling_a_table_changes_no_label(seed, form):
    X, score, random = random_table(seed, rows=600)
    y = events(2 * score, random)
    doubled = learner.fit({k: np.tile(v, 2) for k, v in X.items()}, np.tile(y, 2), form=form)
    plain = learner.fit(X, y, form=form)
    assert doubled.n_nodes <= plain.n_nodes + 1
    assert np.mean(doubled.predict(X) == plain.predict(X)) > 0.97


@pytest.mark.parametrize("seed", SEEDS)
def test_a_rising_transform_of_a_column_leaves_a_graph_alone(seed):
    X, score, random = random_table(seed)
    y = events(3 * score, random)
    other = X | {"income": np.log(X["income"]), "age": X["age"] ** 3}
    plain, changed = learner.fit(X, y, form="graph"), learner.fit(other, y, form="graph")
    assert plain.n_nodes > 0 and np.array_equal(plain.predict(X), changed.predict(other))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("is_amount", [False, True])
def test_the_order_of_weighted_and_grouped_rows_changes_nothing(seed, is_amount):
    X, score, random = random_table(seed)
    X["firm"], weights = random.integers(0, 100, len(score)), random.uniform(1, 9, len(score))
    y = score + random.normal(size=100)[X["firm"]] / 2 + random.normal(size=len(score))
    y, rows = y if is_amount else y > 0, random.permutation(len(y))
    shuffled = {name: column[rows] for name, column in X.items()}
    one = learner.fit(X, y, sample_weight=weights, groups="firm")
    assert str(one) == str(
        learner.fit(shuffled, y[rows], sample_weight=weights[rows], groups="firm")
    )


def test_pure_noise_mostly_gives_a_constant():
    sizes = []
    for seed in range(20):
        X, score, random = random_table(seed, rows=200)
        sizes.append(learner.fit(X, events(0 * score, random)).n_nodes)
    assert sizes.count(0) >= 17
