"""What `learner.fit` promises, from a raw table to a model, through public names."""

import os
import re
import subprocess
import sys
from datetime import date, timedelta
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from export_checks import load_python

import learner

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both_methods = pytest.mark.parametrize("method", ["auto", "smog"])


def applicants(count=400, flips=0.05, seed=0):
    """A table of mixed kinds and blanks, whose labels follow a rule on three of its columns."""
    random = np.random.default_rng(seed)
    age = random.integers(18, 80, count)
    job = random.choice(["cook", "nurse", "pilot"], count)
    has_income = random.random(count) < 0.8
    table = {
        "age": age.tolist(),
        "job": job.tolist(),
        "income": np.where(has_income, random.random(count), None).tolist(),
        "member": (random.random(count) < 0.5).tolist(),
    }
    grants = ((age > 40) & (job != "pilot") & has_income) ^ (random.random(count) < flips)
    return table, np.where(grants, "grant", "refuse")


def take(table, rows):
    return {name: [values[row] for row in rows] for name, values in table.items()}


def as_rows(table):
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def error_count(model, X, y):
    return np.count_nonzero(model.predict(X) != y)


def random_column(random, count):
    """Values of a random kind, and a rank for each on which labels can depend."""
    ranks = random.integers(0, random.choice([1, 2, 5, 40]), count)
    extremes = [-np.inf, -1.7e308, 0.0, 5e-324, np.inf]
    kinds = [
        lambda rank: rank / 7,
        lambda rank: 2**53 + rank,
        lambda rank: f"0{rank}",
        lambda rank: rank > 0,
        lambda rank: date(2020, 1, 1) + timedelta(rank),
        lambda rank: extremes[rank % 5],
    ]
    value_of = kinds[random.integers(len(kinds))]
    ranks[random.random(count) < random.choice([0, 0, 0.3])] = -1
    return [None if rank < 0 else value_of(rank) for rank in ranks.tolist()], ranks


def random_problem(seed):
    random = np.random.default_rng(seed)
    count, class_count = random.choice([1, 7, 65, 150]), random.choice([2, 2, 3, 9])
    columns = [random_column(random, count) for _ in range(random.integers(1, 5))]
    y = sum(ranks > random.choice(ranks) for _, ranks in columns) + (random.random(count) < 0.1)
    choices = {
        "method": ["smog"],
        "graph_weight": [0, 0.3, 5],
        "max_nodes": [0, 1, 3],
        "class_weight": ["balanced"],
        "categorical": ["c0"],
        "sample_weight": [(random.random(count) + 0.1) * scale for scale in (1e-300, 1, 1e9)],
    }
    options = {k: v[random.integers(len(v))] for k, v in choices.items() if random.random() < 0.25}
    return {f"c{at}": values for at, (values, _) in enumerate(columns)}, y % class_count, options


@pytest.mark.parametrize("seed", range(60))
def test_any_table_and_options_give_one_consistent_reduced_ordered_graph(seed, tmp_path):
    table, y, options = random_problem(seed)
    model = learner.fit(table, y, **options)
    assert model.n_nodes <= options.get("max_nodes", np.inf)
    nodes = model.ordered().graph.nodes if model.target.has_leaves else ()
    assert len(set(nodes)) == len(nodes)
    for test, low, high in nodes:
        assert low != high and all(child < 0 or nodes[child][0] > test for child in (low, high))
    assert 0 < model.description_length.total < np.inf
    predicted, probabilities = model.predict(table).tolist(), model.predict_proba(table)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert [model.classes[k] for k in probabilities.argmax(axis=1)] == predicted
    assert list(map(model.predict_one, as_rows(table))) == predicted
    assert list(map(load_python(model)["predict"], as_rows(table))) == predicted
    model.save(tmp_path / "model.json")
    assert str(learner.load(tmp_path / "model.json")) == str(model)


def test_a_rule_on_mixed_columns_is_learned_and_needs_only_those_columns():
    model = learner.fit(*applicants())
    assert (model.features, model.n_nodes) == (["age", "job", "income"], 3)
    assert "income is not missing" in str(model)
    table, y = applicants(flips=0, seed=1)
    assert error_count(model, {name: table[name] for name in model.features[::-1]}, y) == 0


@both_methods
def test_the_container_and_the_row_order_leave_no_trace(method):
    table, y = applicants()
    order = np.random.default_rng(0).permutation(len(y))
    frame = pd.DataFrame(table, index=order)
    rows = list(zip(*table.values(), strict=True))
    models = [
        learner.fit(table, y.tolist(), method=method),
        learner.fit(take(table, order), y[order], method=method),
        learner.fit(frame, pd.Series(y, order), method=method),
        learner.fit(frame.convert_dtypes(), pd.Categorical(y), method=method),
        learner.fit(pl.DataFrame(table), pl.Series(y), method=method),
        learner.fit(pa.table(table), pa.array(y), method=method),
        learner.fit(as_rows(table), y, method=method),
        learner.fit(rows, y, feature_names=list(table), method=method),
    ]
    assert models[0].n_nodes > 0 and len(set(map(str, models))) == 1


def test_another_process_learns_the_same_model():
    table, y = applicants()
    script = f"import learner; print(learner.fit({table}, {y.tolist()}))"
    environment = os.environ | {"PYTHONHASHSEED": "7", "OPENBLAS_NUM_THREADS": "2"}
    printed = subprocess.check_output(
        [sys.executable, "-"],
        input=script,
        text=True,
        env=environment,
        cwd=Path(learner.__file__).parents[1],
    )
    assert printed == f"{learner.fit(table, y)}\n"


@both_methods
def test_two_jobs_learn_the_same_model_as_one(method):
    table, y = applicants(flips=0.15)
    models = [learner.fit(table, y, method=method, n_jobs=jobs) for jobs in (1, 2)]
    assert str(models[0]) == str(models[1])


@both_methods
def test_weight_0_drops_a_row_and_weight_3_equals_three_copies(method):
    table, y = applicants(150)
    weights = np.random.default_rng(0).choice([0, 1, 3], len(y))
    copies = np.arange(len(y)).repeat(weights)
    weighted = learner.fit(table, y, sample_weight=weights, method=method)
    copied = learner.fit(take(table, copies), y[copies], method=method)
    assert (weighted.tests, weighted.written) == (copied.tests, copied.written)
    np.testing.assert_array_equal(weighted.predict_proba(table), copied.predict_proba(table))
    assert f"{np.count_nonzero(weights)} rows of weight {weights.sum()}" in repr(weighted)


@both_methods
@pytest.mark.parametrize("weight", [5e-324, 1 / 400, 1e8, 1e15, 1e308])
def test_weights_of_any_size_learn_a_clean_rule(weight, method):
    table, y = applicants(flips=0)
    model = learner.fit(table, y, sample_weight=np.full(len(y), weight), method=method)
    assert error_count(model, table, y) == 0


def test_a_small_class_weight_equals_that_weight_on_each_row():
    table, y = applicants(150)
    by_row = learner.fit(table, y, sample_weight=np.where(y == "grant", 3, 1))
    by_class = learner.fit(table, y, class_weight={"grant": 3})
    assert by_class.tests == by_row.tests
    assert by_class.leaf_counts.tolist() == by_row.leaf_counts.tolist()


def risk_groups():
    random = np.random.default_rng(0)
    table = {"exposed": random.random(2000) < 0.5, "noise": random.normal(size=2000)}
    return table, random.random(2000) < np.where(table["exposed"], 0.18, 0.04)


def test_probabilities_tell_apart_two_groups_with_one_label():
    model = learner.fit(*risk_groups())
    groups = {"exposed": [False, True]}
    assert model.predict(groups).tolist() == [False, False]
    assert model.predict_proba(groups)[:, 1] == pytest.approx([0.04, 0.18], abs=0.025)


@pytest.mark.parametrize("class_weight", ["balanced", {True: 10}, {False: 0.1, True: 0.9}])
def test_class_weights_favour_a_rare_class_without_memorising_its_rows(class_weight):
    model = learner.fit(*risk_groups(), class_weight=class_weight)
    assert model.features == ["exposed"]
    assert model.predict({"exposed": [False, True]}).tolist() == [False, True]


@pytest.mark.parametrize(
    ("shares", "class_weight"), [([0.5] * 2, None), ([0.1] * 10, None), ([0.95, 0.05], "balanced")]
)
def test_random_labels_give_a_constant_model_that_says_why(shares, class_weight):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(1000, 5)), random.choice(len(shares), 1000, p=shares)
    model = learner.fit(X, y, class_weight=class_weight)
    assert (model.n_nodes, model.features) == (0, [])
    assert "better than chance" in str(model)


def test_printed_thresholds_and_counts_are_those_of_the_training_rows():
    random = np.random.default_rng(0)
    x = random.normal(size=300)
    y = (x > 1 / 3) ^ (random.random(300) < 0.1)
    model = learner.fit({"x": x}, y)
    [(cut, rows)] = re.findall(r"x <= (\S+) -> False, risk \S+ \((\d+) rows", str(model))
    assert int(rows) == (x <= float(cut)).sum()
    assert f"300 rows, {y.mean():.0%} overall" in str(model)


def test_free_nodes_still_keep_to_max_nodes_where_a_column_is_read_again():
    random = np.random.default_rng(0)
    X, y = random.random((300, 1)), random.integers(0, 3, 300)
    assert 0 < learner.fit(X, y, graph_weight=0, max_nodes=20).n_nodes <= 20


@both_methods
def test_forty_classes_are_told_apart(method):
    y = np.arange(800) % 40
    X = np.column_stack([y // 8, y % 8])
    assert error_count(learner.fit(X, y, method=method, task="classes"), X, y) == 0


@both_methods
def test_max_nodes_holds_and_each_further_node_is_put_to_use(method):
    X = np.array(list(product((0, 1), repeat=6)) * 8)
    y = X[np.arange(len(X)), 2 + 2 * X[:, 0] + X[:, 1]]  # a multiplexer, which takes 7 nodes
    models = [learner.fit(X, y, max_nodes=limit, method=method) for limit in range(8)]
    assert all(model.n_nodes <= limit for limit, model in enumerate(models))
    errors = [error_count(model, X, y) for model in models]
    assert all(more >= fewer for more, fewer in pairwise(errors))
    assert errors[0] > errors[1] > errors[5] > errors[7] == 0


@both_methods
def test_a_spent_time_limit_gives_a_model_marked_as_stopped_early(method):
    table, y = applicants()
    model = learner.fit(table, y, time_limit=0, method=method)
    assert model.stopped_early and "stopped early" in str(model)
    assert len(model.predict(table)) == len(y)
    unhurried = learner.fit(table, y, time_limit=3600, method=method)
    assert not unhurried.stopped_early
    assert str(unhurried) == str(learner.fit(table, y, method=method))


def test_a_fit_is_silent_unless_a_bar_is_asked_for(capsys):
    quiet = learner.fit(*applicants())
    assert capsys.readouterr() == ("", "")
    assert str(learner.fit(*applicants(), progress=True)) == str(quiet)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        ("method", "tree"),
        ("graph_weight", -1),
        ("graph_weight", np.nan),
        ("max_nodes", -1),
        ("max_nodes", 2.5),
        ("time_limit", "1"),
        ("n_jobs", 0),
        ("feature_names", 3),
    ],
)
def test_an_unusable_option_is_named(keyword, value):
    with pytest.raises(ValueError, match=keyword):
        learner.fit([[0, 0], [1, 1]], [0, 1], **{keyword: value})


@pytest.mark.parametrize("names", [("price", "late"), ("late", "price"), ("price", "cost")])
def test_outputs_with_slopes_answer_together_as_they_do_alone(names, tmp_path):
    random = np.random.default_rng(0)
    X = {"a": random.normal(size=400), "b": random.integers(0, 9, 400)}
    noise = random.normal(size=400)
    targets = {"price": 3 * X["a"] + noise, "cost": X["a"] + X["b"] - noise, "late": X["b"] > 4}
    model = learner.fit(X, {name: targets[name] for name in names})
    assert model.has_slopes
    model.save(tmp_path / "model.json")
    for own in model, learner.load(tmp_path / "model.json"):
        for at, name in enumerate(names):
            alone = learner.fit(X, targets[name]).predict(X).tolist()
            assert own.predict(X)[:, at].tolist() == own.output(name).predict(X).tolist() == alone


def test_a_clean_threshold_is_a_rule_without_errors_and_not_a_risk():
    model = learner.fit({"age": list(range(60))}, ["young"] * 30 + ["old"] * 30)
    assert "age <= 29 -> young (30 rows)" in str(model)
