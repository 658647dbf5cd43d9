"""In every form, predicted amounts add up, stay in range, and have intervals that hold."""

import numpy as np
import pytest

import learner

SHAPES = "signed", "skewed", "counts", "claims", "share", "loss"


def table(shape, count, random):
    """Rows, their amounts and the options of `fit`."""
    X = {
        "a": random.normal(size=count),
        "b": random.normal(size=count),
        "c": random.choice(list("xyz"), count),
        "years": random.uniform(0.1, 4, count),
    }
    effect, noise = X["a"] + 0.7 * (X["c"] == "x"), random.normal(size=count)
    counts = random.poisson(np.exp(effect / 2) * X["years"])
    y = {
        "signed": 3 + 4 * effect + 2 * noise,
        "skewed": np.exp(1 + effect + 0.3 * noise),
        "counts": counts,
        "claims": random.gamma(counts, 500) * np.exp(noise / 2),
        "share": (0.5 + 0.4 * effect + 0.15 * noise).clip(0, 1),
        "loss": -np.maximum(1 + effect + noise / 2, 0),
    }[shape]
    return X, y, {"exposure": "years"} if shape in ("counts", "claims") else {"task": "amount"}


@pytest.mark.parametrize("form", ["card", "graph", "rules"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_totals_add_up_and_answers_stay_in_range(form, shape, is_weighted):
    random = np.random.default_rng(len(form + shape) + is_weighted)
    X, y, options = table(shape, 800, random)
    weights = random.lognormal(size=800) if is_weighted else None
    model = learner.fit(X, y, form=form, sample_weight=weights, **options)
    new, truth, _ = table(shape, 3000, random)
    far = new | {"a": 5 * new["a"]}
    low, high = {"signed": (-np.inf, np.inf), "share": (0, 1), "loss": (-np.inf, 0)}.get(
        shape, (0, np.inf)
    )
    for own in model, model.refit(X, y, weights):
        total = np.average(own.predict(X), weights=weights)
        assert total == pytest.approx(np.average(y, weights=weights), rel=0.005)
        ends, predictions = own.predict_interval(far), own.predict(far)
        assert low <= ends.min() <= ends.max() <= high
        assert ((ends[:, 0] <= predictions) & (predictions <= ends[:, 1])).all()
        assert 0.85 <= own.evaluate(new, truth).coverage <= 0.985


@pytest.mark.parametrize("form", ["card", "graph", "rules"])
@pytest.mark.parametrize("shape", ["signed", "skewed", "claims"])
def test_an_interval_holds_from_twenty_rows_up(form, shape):
    random, found = np.random.default_rng(0), []
    new, truth, _ = table(shape, 1000, random)
    for count in 20, 20, 20, 30, 30, 50:
        X, y, options = table(shape, count, random)
        found.append(learner.fit(X, y, form=form, **options).evaluate(new, truth).coverage)
    assert np.mean(found) >= 0.85


@pytest.mark.parametrize("count", [60, 2000])
@pytest.mark.parametrize("sign", [1, -1])
def test_intervals_widen_where_the_errors_do(count, sign):
    random = np.random.default_rng(1)
    (new, truth, _), ratios, shares = table("skewed", 2000, random), [], []
    for _ in range(5 if count < 100 else 1):
        X, y, _ = table("skewed", count, random)
        model = learner.fit(X, sign * y)
        (low, high), sizes = model.predict_interval(new).T, abs(model.predict(new))
        small, large = sizes <= np.quantile(sizes, 0.25), sizes >= np.quantile(sizes, 0.75)
        ratios.append(np.median((high - low)[large]) / np.median((high - low)[small]))
        shares.append(((low <= sign * truth) & (sign * truth <= high))[large].mean())
    assert np.median(ratios) > 2.5
    assert np.mean(shares) > (0.75 if count < 100 else 0.85)  # among the largest quarter alone


def test_intervals_keep_their_width_where_the_errors_do():
    X, y, _ = table("signed", 300, np.random.default_rng(2))
    widths = np.diff(learner.fit(X, y + 50).predict_interval(X))
    assert widths.max() < 1.3 * widths.min()


def test_the_interval_of_a_count_holds_for_small_and_large_exposures():
    random = np.random.default_rng(3)
    X = {"a": random.random(3000), "years": np.exp(random.uniform(0, 7, 3000))}
    y = random.poisson(X["years"] * np.exp(X["a"]))
    low, high = learner.fit(X, y, exposure="years").predict_interval(X).T
    holds = (low <= y) & (y <= high)
    for rows in X["years"] < 5, X["years"] > 200:
        assert 0.85 < holds[rows].mean() < 0.97


def test_intervals_hold_on_a_table_that_is_sampled():
    X, y, _ = table("counts", 150_000, np.random.default_rng(4))
    model = learner.parse("Amount of y\nExposure: years\na > 0 ?\nc = x ?").refit(X, y)
    assert 0.88 < model.evaluate(X, y).coverage < 0.94
