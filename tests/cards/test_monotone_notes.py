"""A `monotone` constraint that the rows contradict gets a note, and no other does."""

import numpy as np
import pandas as pd
import pytest

import learner

FORMS = "card", "graph", "rules"


def outcome(kind, effect, random):
    """Targets that rise with the effect, and the options of `fit` for them."""
    latent = effect + random.logistic(size=len(effect))
    return {
        "risk": latent > 0,
        "rare": latent > 4.5,
        "amount": latent,
        "cost": np.exp(effect / 2 + random.normal(size=len(effect))),
        "grades": pd.cut(latent, [-np.inf, -1, 1, np.inf], labels=list("abc")),
    }[kind]


def notes(model):
    return [note for note in model.notes if note.startswith("monotone lets")]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["risk", "amount", "cost", "grades"])
def test_the_wrong_direction_is_noted_for_its_column_alone(form, kind):
    random = np.random.default_rng(0)
    X = {"score": random.integers(40, 95, 1200), "b": random.random(1200)}
    y = outcome(kind, 3 * X["b"] - 1.5 - 0.06 * (X["score"] - 67), random)
    (note,) = notes(learner.fit(X, y, form=form, monotone={"score": 1, "b": 1}))
    assert "'score'" in note and "direction" in note


@pytest.mark.parametrize("form", FORMS)
def test_an_undeclared_code_is_named_and_a_declared_one_is_not(form):
    random = np.random.default_rng(0)
    months, never = random.integers(0, 80, 3000), random.random(3000) < 0.4
    X, y = (
        {"late": np.where(never, -7, months)},
        outcome("risk", -np.where(never, 3, months / 40), random),
    )
    model = learner.fit(X, y, form=form, monotone={"late": -1})
    assert "special={'late': [-7]}" in notes(model)[0]
    assert notes(learner.parse("late < 0 ?\nMonotone: late down").refit(X, y))
    assert not notes(learner.fit(X, y, form=form, monotone={"late": -1}, special={"late": [-7]}))


def test_ordered_levels_against_the_data_are_noted():
    random = np.random.default_rng(0)
    codes = random.integers(0, 3, 1000)
    size = pd.Categorical.from_codes(codes, ["small", "medium", "large"], ordered=True)
    model = learner.fit(
        pd.DataFrame({"size": size}), outcome("risk", 1 - codes, random), monotone={"size": 1}
    )
    assert "'size'" in notes(model)[0]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", ["risk", "rare", "amount", "cost", "grades"])
def test_rows_that_obey_get_no_note(form, kind):
    random = np.random.default_rng(len(form + kind))
    a, other, idle = random.normal(size=(3, 1500))
    X = {"a": np.where(idle > 1.3, np.nan, a), "b": np.exp(other - a), "idle": idle.round(1)}
    y = outcome(kind, a - (X["b"] > 1), random)
    weights = random.lognormal(size=1500) if form == "graph" else None
    monotone = {"a": 1, "b": -1}
    assert not notes(learner.fit(X, y, form=form, monotone=monotone, sample_weight=weights))
    X["idle"] = random.normal(size=1500)
    assert not notes(learner.fit(X, y, form=form, monotone={"idle": 1}))
