import itertools
import pickle
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from export_checks import bit_model, bit_rows, counter_model, predictions
from hypothesis import assume, given, settings
from models import (
    ALL_SHAPES,
    CARD_SHAPES,
    FORMULAS,
    PLAIN_KINDS,
    build_model,
    models,
    models_and_rows,
    probes,
    simple_card,
    without_counts,
)

import learner
from learner.written import Line, card_of, decision_list

pytestmark = pytest.mark.filterwarnings("ignore::learner.table.UnseenWarning")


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
        right = np.average(y[met] == rule.label, weights=weights[met]) if met.any() else None
        assert rule.accuracy == pytest.approx(right)


def answers(model, rows):
    """Each row's prediction, and its risk or amount."""
    table = [list(row.values()) for row in rows]
    found = predictions(model, rows)
    if model.task == "amount":
        rates = model.values(table)[0][:, 0].tolist()
        return rates, rates
    return found, model.predict_proba(table)[:, model.target.event or 0].tolist()


def check_answers(model, rows):
    rules = model.to_rules()
    for row, label, value in zip(rows, *answers(model, rows), strict=True):
        met = [rule for rule in rules if rule.matches(row)]
        assert met and all(r.bounds is None or r.bounds[0] <= value <= r.bounds[1] for r in met)
        assert {rule.label for rule in met} <= (
            {label, None} if model.task == "amount" else {label}
        )


@settings(max_examples=150)
@given(models_and_rows(max_tests=9, shapes=ALL_SHAPES))
def test_every_row_meets_a_rule_and_each_gives_its_answer(case):
    check_answers(*case)


@given(models_and_rows(max_tests=6, shapes=ALL_SHAPES))
def test_so_do_the_rules_of_cards_and_lists_as_they_are_written(case):
    with mock.patch("learner.exports.rules.SHORT", 0):
        check_answers(*case)


@given(models(kinds=PLAIN_KINDS, max_tests=5))
def test_no_condition_is_redundant(model):
    choices = [probes(model, column) for column in model.columns]
    assume(model.tests and np.prod(list(map(len, choices))) <= 1500)
    keys = [column.key for column in model.columns]
    rows = [dict(zip(keys, row, strict=True)) for row in itertools.product(*choices)]
    labels, risks = answers(model, rows)
    rules = model.to_rules()
    told = np.array(labels if len(set(model.leaf_labels)) > 1 else risks, dtype=object)
    for rule in rules:
        assert len({condition.column for condition in rule.conditions}) == len(rule.conditions)
        met = np.array([[c.holds(row[c.column]) for row in rows] for c in rule.conditions])
        for dropped in range(len(met)):
            assert len(set(told[np.delete(met, dropped, axis=0).all(axis=0)])) > 1


def test_a_rare_event_gets_risk_bands_until_a_cutoff_gives_it_labels():
    rate = np.repeat(np.arange(20), 200)
    model = learner.fit({"rate": rate}, np.arange(4000) % 100 < np.where(rate < 15, 1, 22))
    high, low = model.to_rules()
    assert str(high) == "if rate > 14 then False, risk 22%  (support 1,000 rows, observed risk 22%)"
    assert low.bounds == pytest.approx((0.01, 0.01), abs=0.003) and low.observed == 0.01
    rules = model.with_cutoff(0.1).to_rules()
    assert [rule.label for rule in rules if rule.matches({"rate": 19})] == [True]


def test_a_long_card_gives_its_lines_and_then_bands_of_the_total():
    bits, card = (
        bit_model(12, []),
        card_of([Line(((at, True),), (1 + at % 3,)) for at in range(12)]),
    )
    model = build_model(
        bits.columns, [0, 1], bits.tests, card, form="card", formula=FORMULAS["risk"]
    )
    rules = model.to_rules()
    assert "\n".join(str(model).splitlines()[2:15]) in str(rules)
    assert "\nif total <= 3 then 0, risk 21% to 37%  (support 44 rows" in str(rules)
    assert sum(rule.support for rule in rules) == model.leaf_counts.sum()
    rows = bit_rows(model, 200)
    frame, y = pd.DataFrame(rows), np.arange(200) % 2
    check_counts(pickle.loads(pickle.dumps(model.to_rules(X=frame, y=y))), frame, y, np.ones(200))
    assert all(c.column for rule in model.ordered().to_rules() for c in rule.conditions)


@given(models_and_rows(shapes=CARD_SHAPES))
def test_the_rules_of_every_card_can_be_counted_on_other_rows(case):
    model, rows = case
    X = [list(row.values()) for row in rows]
    for rule in model.to_rules(X=X, y=model.predict(X)):
        assert rule.support == sum(map(rule.matches, rows))
        assert rule.accuracy in (1, None)


def test_a_typed_card_has_bands_of_its_printed_total_and_no_support():
    bits = bit_model(12, [])
    card = simple_card([1 + at % 3 for at in range(12)])
    model = build_model(bits.columns, [0, 1], bits.tests, card, None, "card", FORMULAS["scaled"])
    rules = without_counts(model).to_rules()
    assert [rule.support for rule in rules] == [None] * 7
    assert [str(rule.conditions[0]) for rule in rules[:2]] == [
        "total <= 588",
        "589 <= total <= 592",
    ]


def test_saving_does_not_search_a_graph_of_many_paths_for_rules():
    bits = np.random.default_rng(0).integers(2, size=(3000, 12))
    model = learner.fit(bits, bits.sum(1) % 2, form="graph")
    with mock.patch("learner.exports.rules.cover") as search:
        pickle.dumps(model)
    assert model.n_nodes == 23 and not search.called


def test_a_long_list_stays_a_list():
    bits = bit_model(18, [])
    terms = [([(at + k, k != 1) for k in range(3)], ~1) for at in range(0, 18, 3)]
    model = build_model(bits.columns, [0, 1], bits.tests, decision_list(terms, ~0), form="rules")
    frame, y = pd.DataFrame(bit_rows(model, 400)), np.arange(400) % 2
    rules = model.to_rules(X=frame, y=y)
    lines = [line.partition("  (")[0] for line in str(rules).splitlines()]
    assert lines[:2] == ["if x0 and not x1 and x2 then 1", "else if x3 and not x4 and x5 then 1"]
    assert lines[6:] == ["otherwise 0"]
    check_counts(rules, frame, y, np.ones(400))
    with pytest.raises(ValueError, match="7 rules as it is written"):
        model.to_rules(6)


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
    with pytest.raises(ValueError, match="the model's classes are"):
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
