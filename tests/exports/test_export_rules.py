import itertools

import numpy as np
import pandas as pd
import pytest
from export_checks import bit_model, counter_model, predictions
from hypothesis import assume, given
from models import PLAIN_KINDS, models, probes

import learner


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.integers(18, 80, 1500),
            "town": random.choice(["Bath", "Hull", "York", None], 1500),
            "owner": random.random(1500) < 0.5,
            "debt": random.integers(0, 10, 1500),
        }
    )
    truth = (frame.age.between(30, 60) & frame.owner) | ((frame.town == "Hull") & (frame.debt < 5))
    return frame, np.where(truth ^ (random.random(1500) < 0.05), "yes", "no")


def check_counts(rules, frame, y, weights):
    rows = frame.to_dict("records")
    for rule in rules:
        met = np.array([rule.matches(row) for row in rows])
        assert rule.support == weights[met].sum()
        assert rule.accuracy == pytest.approx(
            np.average(y[met] == rule.label, weights=weights[met])
        )


@given(models(kinds=PLAIN_KINDS, max_tests=5))
def test_no_condition_is_redundant(model):
    choices = [probes(model, column) for column in model.tested_columns]
    assume(model.tests and np.prod(list(map(len, choices))) <= 1500)
    rows = [dict(zip(model.features, row, strict=True)) for row in itertools.product(*choices)]
    labels = np.array(predictions(model, rows), dtype=object)
    for rule in model.to_rules():
        assert len({condition.column for condition in rule.conditions}) == len(rule.conditions)
        met = np.array([[c.holds(row[c.column]) for row in rows] for c in rule.conditions])
        for dropped in range(len(met)):
            assert (labels[np.delete(met, dropped, axis=0).all(axis=0)] != rule.label).any()


def test_a_shared_node_leaves_no_trace_of_the_way_there():
    model = bit_model(4, [(3, ~0, ~1), (2, ~0, 0), (1, 1, ~1), (0, 1, 2)])
    assert [str(rule) for rule in model.to_rules() if rule.label == 1] == [
        "if x0 and x1 then 1",
        "if x2 and x3 then 1",
    ]


def test_support_and_accuracy_are_those_of_the_training_rows(loans, tmp_path):
    weights = np.arange(1500) % 3 + 1
    model = learner.fit(*loans, sample_weight=weights, max_nodes=8)
    check_counts(model.to_rules(), *loans, weights)
    model.save(tmp_path / "model.json")
    assert str(learner.load(tmp_path / "model.json").to_rules()) == str(model.to_rules())


def test_rules_can_be_counted_on_other_rows(loans):
    frame, y = loans
    model = learner.fit(frame[:1000], y[:1000], max_nodes=8)
    held_out = np.where(np.arange(500) % 50, y[1000:], "maybe")
    check_counts(model.to_rules(X=frame[1000:], y=held_out), frame[1000:], held_out, np.ones(500))
    with pytest.raises(ValueError, match="both X and y"):
        model.to_rules(X=frame)
    with pytest.raises(ValueError, match="none of the model's classes"):
        model.to_rules(X=frame, y=y == "yes")


def test_a_constant_model_has_one_rule():
    rules = learner.fit([[0]] * 4, ["a", "a", "a", "b"]).to_rules()
    assert str(rules) == "always a  (support 4 rows, accuracy 75.0%)"


def test_the_limit():
    assert len(counter_model(4).to_rules(16)) == 16
    with pytest.raises(ValueError, match="16 paths, too many for max_rules=15"):
        counter_model(4).to_rules(15)
    with pytest.raises(ValueError, match="1,048,576 paths"):
        counter_model(20).to_rules()
    with pytest.raises(ValueError, match=r"over 10\^15 paths"):
        counter_model(200).to_rules()
    assert len(counter_model(11).to_rules(3000)) == 2048
