"""Each answer against a search of all rows made of probe values, which uses `predict` alone."""

import math
from itertools import combinations, pairwise, product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from models import build_model, models, probe_rows, probes, random_graph

from learner import reasons
from learner.table import InSet, Threshold
from learner.table.scalars import DAY

many = settings(max_examples=80)
seeds = st.integers(0, 2**16)


def distinct_values(column, *found_models):
    """One probe for each way that the models' tests can come out."""
    tests = [test for model in found_models for test in model.tests if test.column == column]
    values = [value for model in found_models for value in probes(model, column)]
    if column.kind == "date":
        values = [v for v in values if v is None or column.read(v) % DAY == 0]
    return list({(v is None, *(test.holds(v) for test in tests)): v for v in values}.values())


def all_rows(*found_models, **given_values):
    columns = found_models[0].columns
    choices = [given_values.get(c.key) or distinct_values(c, *found_models) for c in columns]
    return [dict(zip([c.key for c in columns], row, strict=True)) for row in product(*choices)]


def forced_labels(model, row, kept):
    return set(map(model.predict_one, all_rows(model, **{key: [row[key]] for key in kept})))


def meets(conditions, row):
    return all(condition.holds(row[condition.column]) for condition in conditions)


@many
@given(models(), seeds)
def test_reason_suffices_and_has_nothing_to_spare(model, seed):
    for row in probe_rows(model, 3, seed):
        why = model.explain(row)
        assert why.label == model.predict_one(row)
        assert list(why.probabilities.values()) == model.predict_proba([row])[0].tolist()
        assert forced_labels(model, row, why.reason) == {why.label}
        for key in why.reason:
            assert len(forced_labels(model, row, set(why.reason) - {key})) > 1
        assert meets(why.conditions, row)
        covered = [other for other in all_rows(model) if meets(why.conditions, other)]
        assert set(map(model.predict_one, covered)) == {why.label}
        assert model.check_implies(why.conditions, why.label)
        assert str(why).startswith("Prediction: ")


@many
@given(models(), seeds, st.data())
def test_counterfactual_is_valid_and_fewest(model, seed, data):
    keys = [column.key for column in model.columns]
    fixed = data.draw(st.lists(st.sampled_from(keys), max_size=2))
    to = data.draw(st.sampled_from([None, *model.classes]))
    rows = all_rows(model)
    labels = list(map(model.predict_one, rows))
    for row in probe_rows(model, 3, seed):
        sizes, own = [], model.predict_one(row)
        for other, label in zip(rows, labels, strict=True):
            tests = [
                t for t in model.tests if t.holds(row[t.column.key]) != t.holds(other[t.column.key])
            ]
            moved = {test.column.key for test in tests}
            if (label != own if to is None else label == to) and not moved & set(fixed):
                sizes.append(len(moved))
        found = model.counterfactual(row, to, fixed)
        if not sizes:
            assert found is None
            continue
        assert len(found.changes) == min(sizes)
        assert not found.changes.keys() & set(fixed)
        assert found.row == row | found.changes
        assert model.predict_one(found.row) == model.predict([found.row])[0] == found.label
        assert found.label != own if to is None else found.label == to
        assert str(found)


@many
@given(models(), seeds)
def test_shapley_values_equal_the_sum_over_coalitions(model, seed):
    rows, background = probe_rows(model, 3, seed), probe_rows(model, 4, seed + 1)
    background.append(background[0])
    keys = [column.key for column in model.columns]
    found = model.shap_values(rows, background)
    assert found.shape == (3, len(keys), len(model.classes))
    for row, shares in zip(rows, found, strict=True):
        expected = np.zeros_like(shares)
        for size in range(len(keys) + 1):
            for chosen in combinations(keys, size):
                mixed = [other | {key: row[key] for key in chosen} for other in background]
                worth = model.predict_proba(mixed).mean(axis=0) / len(keys)
                for at, key in enumerate(keys):
                    sign = 1 if key in chosen else -1
                    expected[at] += sign * worth / math.comb(len(keys) - 1, size - (key in chosen))
        np.testing.assert_allclose(shares, expected, atol=1e-12)


@st.composite
def related_models(draw):
    """A model, and one on the same columns with some tests moved, reordered or rewired."""
    model = draw(models(max_tests=4))
    random = np.random.default_rng(draw(seeds))
    tests = list(model.tests)
    for at, test in enumerate(tests):
        if isinstance(test, Threshold) and random.random() < 0.3:
            step = DAY if test.column.kind == "date" else 1
            tests[at] = Threshold(test.column, (test.cuts[0] + step,), test.blank, test.below)
        elif isinstance(test, InSet) and random.random() < 0.3:
            tests[at] = InSet(test.column, test.categories[:1], not test.blank)
    assume(len(set(tests)) == len(tests))
    graph = model.graph
    if random.random() < 0.5:
        tests = [tests[at] for at in random.permutation(len(tests))]
        graph = random_graph(random, len(tests), 3)
    return model, build_model(model.columns, model.class_array, tests, graph, random)


@many
@given(related_models())
def test_diff_covers_exactly_the_disagreements(pair):
    model, other = pair
    found = model.diff(other, max_rules=1000)
    rows = all_rows(model, other)
    differing = [row for row in rows if model.predict_one(row) != other.predict_one(row)]
    assert found.equivalent == (not differing) == (not found)
    assert found.complete
    assert model.diff(model).equivalent
    sole_covers = set()
    for row in rows:
        covers = [rule for rule in found.rules if meets(rule.conditions, row)]
        assert bool(covers) == (row in differing)
        for rule in covers:
            assert (rule.label, rule.other_label) == (
                model.predict_one(row),
                other.predict_one(row),
            )
        sole_covers.update(covers if len(covers) == 1 else ())
    assert sole_covers == set(found.rules)
    if differing:
        example = found.example
        assert found.labels == (model.predict_one(example), other.predict_one(example))
        assert found.labels[0] != found.labels[1]
        assert str(found).startswith("The models differ")


def assert_pair_refutes(model, verdict, column):
    before, after = verdict.counterexample
    assert verdict.labels == (model.predict_one(before), model.predict_one(after))
    assert verdict.labels[0] != verdict.labels[1]
    assert [key for key in before if before[key] != after[key]] == [column.key]
    assert str(verdict).startswith("Refuted")


def label_runs(model, column, values):
    """The labels as `column` takes each value in turn, for each setting of the others."""
    rows = all_rows(model, **{column.key: [None]})
    return [[model.predict_one(row | {column.key: value}) for value in values] for row in rows]


@many
@given(models())
def test_ignores(model):
    for column in model.columns:
        runs = label_runs(model, column, distinct_values(column, model))
        verdict = model.check_ignores(column.key)
        assert verdict.holds == all(len(set(run)) == 1 for run in runs)
        if not verdict:
            assert_pair_refutes(model, verdict, column)


@many
@given(models(), st.booleans(), st.data())
def test_monotone(model, increasing, data):
    label = data.draw(st.sampled_from([None, *model.classes]))
    sign = 1 if increasing else -1

    def rank(found):
        return sign * (model.classes.index(found) if label is None else found == label)

    for column in model.columns:
        if column.is_ordered:
            known = [value for value in probes(model, column) if value is not None]
            order, values = None, sorted(known, key=column.read)
        else:
            order = values = data.draw(st.permutations(column.categories))
        runs = label_runs(model, column, values)
        verdict = model.check_monotone(column.key, label, increasing=increasing, order=order)
        assert verdict.holds == all(rank(a) <= rank(b) for run in runs for a, b in pairwise(run))
        if not verdict:
            assert_pair_refutes(model, verdict, column)
            low, high = (row[column.key] for row in verdict.counterexample)
            position = column.read if order is None else order.index
            assert position(low) < position(high)
            assert rank(verdict.labels[0]) > rank(verdict.labels[1])


@many
@given(models(), st.data())
def test_implies(model, data):
    label = data.draw(st.sampled_from(model.classes))
    conditions, allowed = {}, {}
    for column in data.draw(st.lists(st.sampled_from(model.columns), max_size=3, unique=True)):
        values = probes(model, column)
        if column.is_ordered and data.draw(st.booleans()):
            known = sorted(
                filter(lambda v: v is not None and abs(column.read(v)) < math.inf, values)
            )
            low, high = sorted(data.draw(st.sampled_from(known)) for _ in range(2))
            conditions[column.key] = low, high
            allowed[column.key] = [value for value in known if low <= value <= high]
        else:
            chosen = data.draw(st.lists(st.sampled_from(values), min_size=1, max_size=3))
            conditions[column.key] = allowed[column.key] = chosen
    verdict = model.check_implies(conditions, label)
    assert verdict.holds == (set(map(model.predict_one, all_rows(model, **allowed))) == {label})
    if not verdict:
        row = verdict.counterexample
        assert label != model.predict_one(row) == verdict.labels[0]
        for key, given_values in conditions.items():
            if isinstance(given_values, tuple):
                assert given_values[0] <= row[key] <= given_values[1]
            else:
                assert row[key] in given_values


@many
@given(models(), st.data())
def test_merged_conditions_select_the_rows_of_their_tests(model, data):
    assume(model.tests)
    pairs = st.tuples(st.integers(0, len(model.tests) - 1), st.booleans())
    outcomes = data.draw(st.lists(pairs, max_size=4))
    merged = reasons.merge(model, outcomes)
    rows = all_rows(model)
    tests = [(model.tests[at], outcome) for at, outcome in outcomes]
    expected = [r for r in rows if all(t.holds(r[t.column.key]) == o for t, o in tests)]
    assert (merged is None) == (not expected)
    if merged is not None:
        assert [row for row in rows if meets(merged, row)] == expected


@pytest.mark.parametrize("kinds", [("float", "integer", "date", "zoned"), ("category", "boolean")])
@many
@given(data=st.data())
def test_wording_reads_back_as_the_same_condition(kinds, data):
    model = data.draw(models(kinds))
    assume(model.tests)
    pairs = st.tuples(st.integers(0, len(model.tests) - 1), st.booleans())
    merged = reasons.merge(model, data.draw(st.lists(pairs, min_size=1, max_size=4)))
    assume(merged)
    read = reasons.constraints.read_conditions(model, reasons.conjunction(merged, blanks=True))
    for condition in merged:
        for value in probes(model, condition.domain.column):
            assert read[condition.column].holds(value) == condition.holds(value)
