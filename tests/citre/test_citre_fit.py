"""citre.fit as its users meet it: the four steps, the options, the result and bad input."""

import pickle
import re
from itertools import count, product

import concepts
import numpy as np
import pandas as pd
import polars as pl
import pytest

import learner
from learner import citre
from learner.citre import steps
from learner.citre.formulas import Condition
from learner.table import Column, Threshold

GRID = citre.Grid(concepts.SQUARES)
ADJACENT = citre.all_of(GRID.adjacent, citre.same_piece)
LINES = citre.all_of(GRID.in_line, citre.same_piece)


def boards(seed=0, train_count=100):
    return concepts.draw_boards(concepts.seeded("tests", seed), train_count)


def accuracy(model, X, y):
    return np.mean(model.predict(X) == y)


def formulas(result):
    return [formula for feature in result.constructed for formula in feature.formulas]


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, 240),
            "income": np.where(rng.random(240) < 0.2, np.nan, rng.integers(0, 9, 240) * 10.5),
            "city": rng.choice(["Lyon", "Oslo", "Rome", "Bern", "Riga", None], 240),
            "owner": rng.random(240) < 0.5,
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 9, 240), "D"),
        }
    )
    first = (table.age > 40) & table.owner
    second = (table.city == "Oslo") | table.income.isna()
    return table, np.select([first, second], ["a", "b"], "c")


def test_piece_counts_do_not_give_away_the_winner():
    table, winners = concepts.won_boards()
    counts = [(table == piece).sum(axis=1) for piece in "xo"]
    assert set(pd.Series(winners == "x").groupby(counts).mean()) == {0.5}


def test_one_positive_leaf_means_no_construction():
    X = concepts.all_points(4)
    result = citre.fit(X, X[:, 0] & X[:, 1], positive=True)
    assert (result.constructed, result.considered_count, result.n_nodes) == ((), 0, 2)


def test_each_class_takes_its_turn_unless_one_is_named():
    X = concepts.all_points(4)
    y = X[:, 0] & X[:, 1] & X[:, 2]
    assert citre.fit(X, y).constructed
    assert citre.fit(X, y, positive=False).constructed
    assert not citre.fit(X, y, positive=True).constructed


def test_features_merge_replicated_subtrees():
    X = concepts.all_points(6)
    y = concepts.dnf((1, 2), (3, 4), (5, 6))(X)
    first, last = citre.fit(X, y, max_rounds=0), citre.fit(X, y)
    assert first.split_count == first.n_nodes == 14
    assert last.split_count <= 3
    assert accuracy(last, X, y) == 1


def test_random_dnf_gains_over_ten_points():
    gains = []
    for seed in range(4):
        rng = concepts.seeded("tests", seed)
        concept = concepts.random_dnf(rng, 32, 4, 3)
        X, X_test = (concepts.random_points(rng, rows, 32) for rows in (200, 1000))
        first, last = (citre.fit(X, concept(X), max_rounds=n) for n in (0, 20))
        gains.append(np.diff([accuracy(r, X_test, concept(X_test)) for r in (first, last)]))
    assert np.mean(gains) > 0.1


def test_knowledge_sees_columns_and_values_and_filters():
    X, y, _, _ = boards()
    asked = []

    def top_row_only(first, second):
        asked.extend([first, second])
        return set(first.columns + second.columns) <= set(concepts.SQUARES[0])

    result = citre.fit(X, y, knowledge=top_row_only)
    assert {column for f in formulas(result) for column in f.columns} == set(concepts.SQUARES[0])
    assert {value for operand in asked for value in operand.values} == {"x", "o", "blank"}


def test_knowledge_cuts_the_features_considered_tenfold():
    blind, informed = (
        sum(
            citre.fit(*boards(seed)[:2], False, k, positive="x").considered_count
            for seed in range(4)
        )
        for k in (None, ADJACENT)
    )
    assert blind > 10 * informed > 0


def test_a_column_or_a_generalised_feature_is_one_split_with_a_branch_for_each_value():
    rows = list(product("pqrs", repeat=2))
    y = [a == b and a in "pq" for a, b in rows]
    first, last = citre.fit(rows, y, max_rounds=0), citre.fit(rows, y)
    assert (first.split_count, last.split_count) == (3, 1)
    assert last.predict(rows).tolist() == y


def test_generalised_features_gain_on_boards_with_equal_piece_counts():
    gains = []
    for X, y, *test in map(boards, range(20)):
        first, last = (citre.fit(X, y, True, ADJACENT, max_rounds=n) for n in (0, 20))
        gains.append(accuracy(last, *test) - accuracy(first, *test))
    assert np.mean(gains) > 0.02


def test_generalisation_predicts_a_value_that_no_positive_row_shows():
    rows = [row for row in product("pqrs", repeat=2) if row != ("s", "s")] * 3
    y = [a == b for a, b in rows]
    general = citre.fit(rows, y, positive=True)
    assert str(general.constructed[0]) == "x0 = V and x1 = V, for V in {p, q, r, s}"
    assert general.transform([("s", "s")])[0, :4].tolist() == [False, False, False, True]
    assert not any(f.values for f in citre.fit(rows, y, generalize=False).constructed)


def test_scores_are_the_information_gain_of_the_transformed_columns():
    X, y, _, _ = boards()
    result = citre.fit(X, y, knowledge=LINES, symmetries=GRID.symmetries())
    columns = pd.DataFrame(result.transform(X), columns=result.constructed_names)

    def entropy(labels):
        shares = labels.value_counts(normalize=True)
        return -(shares * np.log2(shares)).sum()

    for feature, score in zip(result.constructed, result.scores, strict=True):
        cells = pd.Series(y).groupby([columns[str(formula)] for formula in feature.formulas])
        left = sum(len(cell) * entropy(cell) for _, cell in cells) / len(y)
        assert score == pytest.approx(entropy(pd.Series(y)) - left)
    assert np.diff(result.scores).max() < 1e-9


@pytest.mark.parametrize("limit", [0, 1, 5])
def test_max_constructed_evicts_features_but_no_primitive(limit):
    X, y, _, _ = boards()
    result = citre.fit(X, y, knowledge=LINES, max_constructed=limit)
    assert len(result.constructed) == limit
    assert accuracy(result, X, y) == 1


def test_a_formula_that_a_kept_generalised_feature_holds_takes_no_place():
    X, y, _, _ = boards()
    result = citre.fit(X, y, knowledge=LINES)
    alone = {feature.formulas[0] for feature in result.constructed if not feature.values}
    held = {f for feature in result.constructed if feature.values for f in feature.formulas}
    assert held
    assert not alone & held


def test_a_variable_does_not_range_over_blanks():
    X, y, _, _ = boards()
    result = citre.fit(X.mask(X == "blank"), y, knowledge=LINES)
    assert result.constructed[0].values == ("o", "x")


def test_a_generalised_feature_is_named_once_so_fifty_boards_pay_for_it():
    options = {"knowledge": LINES, "symmetries": GRID.symmetries()}
    samples = (boards(seed, 50) for seed in range(3))
    assert np.mean([accuracy(learner.fit(X, y, **options), *test) for X, y, *test in samples]) > 0.8


def test_each_step_can_be_replaced():
    X, y, _, _ = boards()
    assert not citre.fit(X, y, detect=lambda branches: False).constructed
    fringe = citre.fit(X, y, False, select=lambda bs, _: [b[-2] | b[-1] for b in bs], max_rounds=1)
    assert all(" or " in str(feature) for feature in fringe.constructed)
    assert fringe.constructed

    def opposite(formula, problem):
        yield citre.Feature((formula.parts[0] & ~formula.parts[1],))

    assert any(f.negated for f in formulas(citre.fit(X, y, opposite, LINES, max_rounds=1)))
    shortest = citre.fit(X, y, knowledge=LINES, evaluate=lambda f, _: -f.formulas[0].size)
    assert set(shortest.scores) == {-2}


def test_an_evaluation_that_keeps_evicting_still_ends():
    X, y, _, _ = boards(train_count=40)
    rng = np.random.default_rng(0)
    result = citre.fit(X, y, max_constructed=2, max_rounds=5, evaluate=lambda *_: rng.random())
    assert result.round_count == 5


def test_a_feature_that_returns_after_eviction_is_not_new():
    X = concepts.all_points(4)
    y = concepts.dnf((1, 2), (3, 4))(X)
    turns = count()

    def alternate(branches, problem):
        first = next(turns) % 2 * 2
        return [problem.primitives[first] & problem.primitives[first + 1]]

    ticks = count()
    options = {"select": alternate, "evaluate": lambda *_: next(ticks), "positive": True}
    assert citre.fit(X, y, False, max_constructed=1, **options).round_count == 2


@pytest.mark.parametrize(
    ("operator", "concept"), [("xor", concepts.parity(3)), ("or", concepts.dnf((1,), (2,)))]
)
def test_further_operators(operator, concept):
    X = concepts.all_points(3)
    result = citre.fit(X, concept(X), False, operators=operator)
    assert result.split_count == 1
    assert f" {operator} " in str(result.constructed[0])
    assert accuracy(result, X, concept(X)) == 1


@pytest.mark.parametrize("operators", [["and"], ["and", "or", "xor"]])
def test_a_mixed_table_with_blanks_and_three_classes(people, operators):
    X, y = people
    result = citre.fit(X, y, operators=operators)
    assert result.classes == ["a", "b", "c"]
    assert accuracy(result, X[result.features], y) == 1
    probabilities = result.predict_proba(X)
    assert np.allclose(probabilities.sum(axis=1), 1)
    assert (np.array(result.classes)[probabilities.argmax(axis=1)] == y).all()
    assert result.predict(X.assign(city="Graz", age=np.nan)).shape == y.shape
    assert result.transform(X[:0]).shape == (0, len(result.constructed_names))


def test_row_order_and_frame_type_change_nothing():
    X, y, _, _ = boards()
    options = {"knowledge": LINES, "symmetries": GRID.symmetries()}
    text = str(citre.fit(X, y, **options))
    assert str(citre.fit(X[::-1], y[::-1], **options)) == text
    assert str(citre.fit(pl.DataFrame(X.to_dict("list")), y, **options)) == text


def test_weight_three_is_three_copies():
    X, y, _, _ = boards(train_count=40)
    weights = np.arange(40) % 4
    rows = np.arange(40).repeat(weights)
    weighted = citre.fit(X, y, knowledge=LINES, sample_weight=weights)
    copied = citre.fit(X.iloc[rows], y[rows], knowledge=LINES)
    assert (weighted.written, weighted.tests) == (copied.written, copied.tests)
    assert (weighted.constructed, weighted.scores) == (copied.constructed, copied.scores)


@pytest.mark.parametrize(
    ("X", "y"), [([[1, 2]], ["a"]), ([[1, 1], [1, 1], [1, 1]], "aab"), ([[1, 2], [2, 1]], "aa")]
)
def test_one_row_constant_columns_or_one_class(X, y):
    result = citre.fit(X, list(y), symmetries=[[1, 0]])
    assert result.predict([[5, 6]]).tolist() == ["a"]
    assert result.transform([[5, 6]]).shape == (1, 0)
    assert "always -> a" in str(result)


def test_pruning_shrinks_a_noisy_tree():
    rng = np.random.default_rng(0)
    X = concepts.random_points(rng, 400, 8)
    y = (X[:, 0] & X[:, 1]) ^ (rng.random(400) < 0.1)
    whole, pruned = (citre.fit(X, y, prune=prune, max_rounds=1) for prune in (False, True))
    assert pruned.n_nodes * 3 < whole.n_nodes


def test_the_print_defines_the_features_that_it_asks_and_lists_those_kept():
    X = concepts.all_points(4)
    result = citre.fit(X, concepts.dnf((1, 2), (3, 4))(X), False, positive=True, max_rounds=1)
    text = str(result)
    assert "not <A>" in text
    assert {"x0 and x1", "x2 and x3"} == set(re.findall(r"<\w> means (.*)", text))
    assert all(str(feature) in text for feature in result.constructed)


def test_the_result_is_a_model_that_is_saved_ordered_and_explained(people, tmp_path):
    X, y = people
    result = citre.fit(X, y, operators=["and", "or", "xor"])
    assert isinstance(result, learner.Model)
    assert result.written.parts
    result.save(tmp_path / "model.json")
    for model in learner.load(tmp_path / "model.json"), result.ordered():
        assert (model.predict_proba(X) == result.predict_proba(X)).all()
    assert result.explain(X.iloc[0].to_dict()).label == y[0]


def test_a_result_survives_pickling_and_feeds_another_learner():
    X, y, X_test, y_test = boards()
    result = pickle.loads(pickle.dumps(citre.fit(X, y, True, LINES, symmetries=GRID.symmetries())))
    model = learner.fit(result.transform(X), y, feature_names=result.constructed_names)
    assert accuracy(model, result.transform(X_test), y_test) > 0.9


@pytest.mark.parametrize("fit", [citre.fit, learner.fit])
def test_lines_and_symmetries_reach_ninety_percent_from_100_boards(fit):
    scores = []
    for X, y, X_test, y_test in map(boards, range(3)):
        model = fit(X, y, knowledge=LINES, symmetries=GRID.symmetries())
        scores.append(accuracy(model, X_test, y_test))
    assert np.mean(scores) >= 0.9


def test_the_default_steps_are_public():
    X, y, _, _ = boards()
    named = {
        "detect": steps.several_positive_leaves,
        "select": steps.pairs_along_branches,
        "generalize": steps.constants_to_variables,
        "evaluate": steps.information_gain,
    }
    assert str(citre.fit(X, y, knowledge=LINES, **named)) == str(citre.fit(X, y, knowledge=LINES))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": "z"}, "no label"),
        ({"operators": ["nand"]}, "some of"),
        ({"operators": []}, "some of"),
        ({"max_constructed": -1}, "0 or more"),
        ({"max_rounds": 1.5}, "whole number"),
        ({"knowledge": [citre.same_piece]}, "all_of"),
        ({"generalize": "yes"}, "True, False or a function"),
        ({"evaluate": None}, "must be a function"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        citre.fit([[0], [1]], ["a", "b"], **options)


def test_a_double_negation_is_printed_as_an_or():
    a, b, c = (
        Condition(Threshold(Column(name, at, "integer"), (5,))) for at, name in enumerate("abc")
    )
    either = ~(~(a & b) & c)
    assert str(either) == "c > 5 or (a <= 5 and b <= 5)"
    assert str(either & b) == "b <= 5 and (c > 5 or (a <= 5 and b <= 5))"
