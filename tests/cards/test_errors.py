"""A line's standard error: its coverage by simulation, and its value against the textbook's."""

import numpy as np
import pytest
import standard_errors
from scipy import special

import learner


@pytest.mark.parametrize("kind", standard_errors.KINDS)
def test_refitted_points_lie_within_their_errors(kind, monkeypatch):
    monkeypatch.setattr(standard_errors, "POPULATION", 20_000)
    is_weighted = standard_errors.KINDS.index(kind) % 2 == 0
    assert 0.89 <= standard_errors.coverage(kind, is_weighted, 400, 35, is_chosen=False) <= 0.995


@pytest.mark.parametrize("kind", ["risk", "costs"])
def test_learned_points_lie_within_their_errors(kind, monkeypatch):
    monkeypatch.setattr(standard_errors, "POPULATION", 10_000)
    assert standard_errors.coverage(kind, False, 600, 8, is_chosen=True) >= 0.85


def errors_of(model):
    """Of the one line, on the predictor's scale and without the rounding."""
    return np.sqrt(np.array(model.target.lines[0].errors) ** 2 - 1 / 12) * model.target.readout.step


def test_the_error_of_a_log_odds_ratio_is_woolfs():
    counts = [300, 120, 500, 80]
    X, y = {"a": [True, True, False, False]}, [0, 1, 0, 1]
    model = learner.parse("a ?").refit(X, y, sample_weight=counts)
    assert errors_of(model) == pytest.approx(np.sqrt(sum(1 / np.array(counts))), rel=0.02)


def test_the_error_of_a_difference_of_means_is_welchs():
    random = np.random.default_rng(0)
    a = np.arange(2000) < 300
    y = a + random.normal(size=2000) * np.where(a, 4, 1)
    expected = np.sqrt(y[a].var(ddof=1) / 300 + y[~a].var(ddof=1) / 1700)
    assert errors_of(learner.parse("a ?").refit({"a": a}, y)) == pytest.approx(expected, rel=0.02)


def test_a_softmax_error_is_that_of_a_class_against_the_mean_of_all():
    counts = np.array([[900, 700, 40, 60], [50, 80, 800, 300]])
    X, y = {"a": np.repeat([True, False], 4)}, list("pqrs") * 2
    model = learner.parse("a ?").refit(X, y, sample_weight=counts.ravel())
    contrasts = np.eye(4) - 1 / 4
    assert errors_of(model) == pytest.approx(np.sqrt(contrasts**2 @ (1 / counts).sum(0)), rel=0.03)
    shares = special.softmax(np.log(counts), axis=1)
    assert model.predict_proba({"a": [True, False]}) == pytest.approx(shares, abs=0.02)
