"""Each answer against a search of all rows made of probe values, which uses `predict` alone."""

import math
from dataclasses import replace
from datetime import datetime, time
from itertools import combinations, compress, product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from models import (
    CARD_SHAPES,
    CLASS_SHAPES,
    NAMES,
    SHAPES,
    build_model,
    models,
    random_card,
    random_model,
)
from models import probe_rows as model_rows
from models import probes as model_probes

from learner import reasons
from learner.model.readouts import Table
from learner.table import InSet, Ladder, Threshold
from learner.table.scalars import DAY
from learner.written import Line, card_of

many = settings(max_examples=8)
seeds = st.integers(0, 2**16)

pytestmark = pytest.mark.filterwarnings("ignore::learner.table.column.UnseenWarning")


@st.composite
def cards(draw, shapes):
    """Cards with slopes on a few columns. Some for many classes have an event or an order."""
    model = draw(models(names=NAMES[:3], shapes=shapes).filter(lambda model: model.card))
    if model.task == "amount" or len(model.classes) < 3:
        return model
    event = {"event": draw(st.integers(0, 2))}
    changes = [{}, {}, {"is_ordered": True}, event, event | {"cutoff": 0.3}]
    return model.with_target(**draw(st.sampled_from(changes)))


FAMILIES = {
    "diagrams": models(shapes=(*SHAPES, "counting parts")),
    "boxes": models(shapes=(*CLASS_SHAPES[:-1], "amount graph")),
    "one total": cards(tuple(shape for shape in CARD_SHAPES if shape != "softmax card")),
    "many totals": cards(("softmax card",)),
}


@pytest.fixture(scope="module", params=FAMILIES)
def family(request):
    """These models are so small that none would need boxes, nor a search its second pass."""
    quick_limit = 0 if request.param == "boxes" else reasons.compiling.QUICK_LIMIT
    with (
        patch.object(reasons.search, "FIRST_WIDTH", 2),
        patch.object(reasons.compiling, "QUICK_LIMIT", quick_limit),
        patch.object(reasons.boxes, "BATCH_PAIRS", 20),
    ):
        yield FAMILIES[request.param]


def probes(model, column, with_fractions=True):
    """Answers are about the rate, which is the amount for an exposure of 1."""
    if column == model.target.exposure:
        return [1.0]
    found = model_probes(model, column) + list(column.special)
    if column.kind == "integer" and with_fractions:
        cuts = [c for t in model.tests if t.column == column for c in getattr(t, "cuts", ())]
        near = (math.nextafter(cut, to) for cut in cuts for to in (cut, math.inf) if abs(cut) < 1e9)
        return [*found, *near]
    if column.kind == "date" and with_fractions:
        return [*found, *(datetime.combine(day, time(12)) for day in found if day)]
    return found


def probe_rows(model, count, seed):
    unit = {model.target.exposure.key: 1.0} if model.target.exposure else {}
    return [row | unit for row in model_rows(model, count, seed)]


def inputs(model):
    return [column for column in model.columns if column != model.target.exposure]


def values_of(model, rows, label=None):
    """The amounts, or the probabilities of a label."""
    if model.task == "amount":
        return model.predict(rows)
    return model.predict_proba(rows)[:, model.classes.index(label)]


def some_label(model, data):
    return None if model.task == "amount" else data.draw(st.sampled_from(model.classes))


def some_limit(model, data, label):
    """The keyword of a limit at or beside some row's value, and the test of values against it."""
    values = sorted(set(values_of(model, all_rows(model), label).tolist()))
    limit = data.draw(st.sampled_from(values)) * data.draw(st.sampled_from([1, 1, 0.999]))
    if data.draw(st.booleans()):
        return {"at_least": limit}, lambda found: found >= limit
    return {"at_most": limit}, lambda found: found <= limit


def distinct_values(column, *found_models):
    """One probe for each way that the models' tests can come out."""
    tests = [t for m in found_models for t in m.expanded().tests if t.column.key == column.key]
    values = [
        value for model in found_models for value in probes(model, model.columns[column.index])
    ]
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
@given(seed=seeds, node_limit=st.sampled_from([10_000, 10_000, 0]), data=st.data())
def test_reason_suffices_and_has_nothing_to_spare(family, seed, node_limit, data):
    model = data.draw(family)
    for row in probe_rows(model, 3, seed):
        why = model.explain(row, node_limit=node_limit)
        assert why.label == model.predict_one(row)
        assert forced_labels(model, row, why.reason) == {why.label}
        assert why.is_minimal or node_limit == 0 or (model.cutoff and len(model.classes) > 2)
        for key in why.reason if why.is_minimal else ():
            assert len(forced_labels(model, row, set(why.reason) - {key})) > 1
        assert meets(why.conditions, row)
        covered = [other for other in all_rows(model) if meets(why.conditions, other)]
        assert set(map(model.predict_one, covered)) == {why.label}
        if model.task == "classes":
            assert list(why.probabilities.values()) == model.predict_proba([row])[0].tolist()
            assert model.check_implies(why.conditions, why.label)
        if model.form == "card":
            total = model.target.readout.start + sum(step.points for step in why.path)
            assert np.array_equal(total, model.totals([row])[0])
        assert str(why).startswith("Prediction: ")


@many
@given(seed=seeds, data=st.data())
def test_costs_are_what_one_column_can_take_off(family, seed, data):
    model = data.draw(family)
    label = some_label(model, data)
    for row in probe_rows(model, 3, seed):
        why, now = model.explain(row, label), values_of(model, [row], label)[0]
        costs = {cost.column: cost.cost for cost in why.costs}
        assert why.value == now
        assert list(costs.values()) == sorted(costs.values(), reverse=True)
        for cost in why.costs:
            assert (
                cost.cost == now - values_of(model, [row | {cost.column: cost.best}], label)[0] > 0
            )
        for column in inputs(model):
            known = column.categories or [v for v in probes(model, column, False) if v is not None]
            others = [row | {column.key: v} for v in [*known, *[None] * column.has_blanks]]
            assert costs.get(column.key, 0) == max(0, now - values_of(model, others, label).min())


@many
@given(seed=seeds, data=st.data())
def test_bulk_reasons_are_the_first_costs(family, seed, data):
    model = data.draw(family)
    rows = probe_rows(model, 12, seed)
    found = model.reasons(rows, top=2)
    assert list(found) == [[cost.column for cost in model.explain(row).costs[:2]] for row in rows]
    if model.card and model.target.has_leaves:
        assert found.totals.tolist() == model.totals(rows).tolist()


@many
@given(seed=seeds, data=st.data())
def test_counterfactual_is_valid_and_fewest(family, seed, data):
    model = data.draw(family)
    keys = [column.key for column in inputs(model)]
    fixed = data.draw(st.lists(st.sampled_from(keys), max_size=2))
    to, limit, rows = some_label(model, data), {}, all_rows(model)
    if model.task == "amount" or data.draw(st.booleans()):
        limit, accepts = some_limit(model, data, to)
    elif data.draw(st.booleans()):
        to = None

    def are_wanted(others, own):
        if limit:
            return accepts(values_of(model, others, to))
        return model.predict(others) != own if to is None else model.predict(others) == to

    for row in probe_rows(model, 3, seed):
        sizes, own = [], model.predict_one(row)
        for other in compress(rows, are_wanted(rows, own)):
            pairs = ((test.column.key, test.holds) for test in model.expanded().tests)
            moved = {key for key, holds in pairs if holds(row[key]) != holds(other[key])}
            if not moved & set(fixed):
                sizes.append(len(moved))
        found = model.counterfactual(row, to, fixed, **limit)
        if not sizes:
            assert found is None
            continue
        assert len(found.changes) == min(sizes)
        assert not found.changes.keys() & set(fixed)
        assert found.row == row | found.changes
        assert model.predict_one(found.row) == found.label
        assert are_wanted([found.row], own)[0]
        assert not limit or found.value == values_of(model, [found.row], to)[0]
        assert str(found)


@many
@given(seed=seeds, data=st.data())
def test_shapley_values_equal_the_sum_over_coalitions(family, seed, data):
    model = data.draw(family)
    rows, background = probe_rows(model, 3, seed), probe_rows(model, 4, seed + 1)
    background.append(background[0])
    keys = [column.key for column in model.columns]
    predict = model.predict if model.task == "amount" else model.predict_proba
    if model.card and data.draw(st.integers(0, 3)) == 3:
        predict, found = model.totals, model.shap_values(rows, background, on="points")
    else:
        with patch.object(reasons.shapley, "COALITION_STEPS", data.draw(st.sampled_from([0, 1e9]))):
            found = model.shap_values(rows, background)
    assert found.shape == (3, len(keys), *predict(rows).shape[1:])
    for row, shares in zip(rows, found, strict=True):
        expected = np.zeros_like(shares)
        for size in range(len(keys) + 1):
            for chosen in combinations(keys, size):
                mixed = [other | {key: row[key] for key in chosen} for other in background]
                worth = predict(mixed).mean(axis=0) / len(keys)
                for at, key in enumerate(keys):
                    sign = 1 if key in chosen else -1
                    expected[at] += sign * worth / math.comb(len(keys) - 1, size - (key in chosen))
        np.testing.assert_allclose(shares, expected, atol=1e-11)


@st.composite
def related_models(draw, family):
    """A model, and one on the same columns with some tests or points moved, or all rewired."""
    model = draw(family)
    assume(model.tests and not model.target.exposure)
    random = np.random.default_rng(draw(seeds))
    classes = None if model.task == "amount" else model.class_array
    plain = [test for test in model.tests if not isinstance(test, Ladder)]
    way = draw(st.sampled_from(["tests", "points", "graph", "card"]))
    if way == "points" and model.card and not isinstance(model.target.readout, Table):
        lines = [
            Line(conditions, tuple((points + random.integers(-1, 2, len(points))).tolist()))
            for conditions, points in model.card
        ]
        parts = model.columns, classes, model.tests, card_of(lines), random
        return model, build_model(*parts, "card", model.target.readout)
    if way == "card" and len(model.columns) <= 3:
        many = ["softmax", "grades"] if classes is not None and len(classes) > 2 else ["scaled"]
        readout = draw(
            st.sampled_from(["limited amount", "log amount"] if classes is None else many)
        )
        return model, random_card(random, readout, model.columns, classes, plain)
    if way == "graph" and plain:
        shape = "amount graph" if classes is None else draw(st.sampled_from(CLASS_SHAPES))
        tests = [plain[at] for at in random.permutation(len(plain))]
        return model, random_model(random, shape, model.columns, classes, tests)
    tests = list(model.tests)
    for at, test in enumerate(tests):
        is_huge = test.column.kind == "float" and max(map(abs, getattr(test, "cuts", [0]))) > 1e9
        if isinstance(test, Threshold) and not is_huge and random.random() < 0.3:
            step = DAY if test.column.kind == "date" else 1
            cut = math.floor(test.cuts[0]) // step * step + step
            tests[at] = Threshold(test.column, (cut,), test.blank, test.below)
        elif isinstance(test, InSet) and random.random() < 0.3:
            tests[at] = InSet(test.column, test.categories[:1], not test.blank)
    assume(len(set(tests)) == len(tests) and not model.card)
    return model, replace(model, tests=tuple(tests))


@many
@given(data=st.data())
def test_diff_covers_exactly_the_disagreements(family, data):
    model, other = data.draw(related_models(family).filter(lambda pair: pair[0].task != "amount"))
    found = model.diff(other, max_rules=1000)
    rows = all_rows(model, other)
    labels = [(model.predict_one(row), other.predict_one(row)) for row in rows]
    assert found.equivalent == all(a == b for a, b in labels) == (not found)
    assert found.complete
    sole_covers = set()
    for row, (a, b) in zip(rows, labels, strict=True):
        covers = [rule for rule in found.rules if meets(rule.conditions, row)]
        assert {(rule.label, rule.other_label) for rule in covers} == (
            {(a, b)} if a != b else set()
        )
        sole_covers.update(covers if len(covers) == 1 else ())
    assert sole_covers == set(found.rules)
    if found:
        example = found.example
        assert found.labels == (model.predict_one(example), other.predict_one(example))
        assert found.labels[0] != found.labels[1]
        assert "The models differ" in str(found)


@many
@given(data=st.data())
def test_diff_finds_the_largest_gap(family, data):
    pair = data.draw(related_models(family))

    def gap(rows):
        if pair[0].task == "amount":
            return np.abs(pair[0].predict(rows) - pair[1].predict(rows)).max()
        one, two = (dict(zip(m.classes, m.predict_proba(rows).T, strict=True)) for m in pair)
        return max(np.abs(one.get(k, 0) - two.get(k, 0)).max() for k in one | two)

    found = pair[0].diff(pair[1], max_rules=0)
    assert found.gap_is_exact
    assert found.gap == pytest.approx(gap(all_rows(*pair)), abs=1e-12)
    if found.gap:
        assert gap([found.gap_row]) == pytest.approx(found.gap, abs=1e-12)
        assert "largest gap" in str(found)
    if pair[0].task == "amount":
        assert bool(found) == (found.gap > 0)
    same = pair[0].diff(pair[0])
    assert (same.equivalent, same.gap, same.gap_row) == (True, 0, None)


def assert_pair_refutes(model, verdict, column):
    before, after = verdict.counterexample
    assert verdict.labels == (model.predict_one(before), model.predict_one(after))
    assert [key for key in before if before[key] != after[key]] == [column.key]
    assert str(verdict).startswith("Refuted")


def runs_of(model, column, values, read):
    """What `read` gives as `column` takes each value in turn, for each setting of the others."""
    rows = all_rows(model, **{column.key: [None]})
    found = np.asarray(read([row | {column.key: value} for row in rows for value in values]))
    return found.reshape(len(rows), len(values), -1)


@many
@given(on=st.sampled_from(["risk", "label"]), data=st.data())
def test_ignores(family, on, data):
    model = data.draw(family)
    assume(on == "risk" or model.task == "classes")
    read = model.predict if on == "label" or model.task == "amount" else model.predict_proba
    for column in inputs(model):
        runs = runs_of(model, column, distinct_values(column, model), read)
        verdict = model.check_ignores(column.key, on=on)
        assert verdict.holds == (runs == runs[:, :1]).all()
        if not verdict:
            assert_pair_refutes(model, verdict, column)
            assert np.any(np.not_equal(*read(list(verdict.rows))))


@many
@given(increasing=st.booleans(), on=st.sampled_from(["risk", "label"]), data=st.data())
def test_monotone(family, increasing, on, data):
    model = data.draw(family)
    assume(on == "risk" or model.task == "classes")
    label = some_label(model, data) if data.draw(st.booleans()) else None
    top = model.event if label is None else label

    def heights(rows):
        if top is None and model.task == "classes":
            if on == "label":
                return np.array([model.classes.index(model.predict_one(row)) for row in rows])
            return model.predict_proba(rows)[:, ::-1].cumsum(axis=1).round(12)
        return 1 * (model.predict(rows) == top) if on == "label" else values_of(model, rows, top)

    sign = 1 if increasing else -1
    for column in inputs(model):
        if column.is_ordered:
            known = [v for v in probes(model, column) if v not in (None, *column.special)]
            order, values = None, sorted(known, key=column.read)
        else:
            order = values = data.draw(st.permutations(column.categories))
        verdict = model.check_monotone(column.key, label, increasing=increasing, order=order, on=on)
        steps = np.diff(runs_of(model, column, values, heights), axis=1)
        assert verdict.holds == (sign * steps >= 0).all()
        if not verdict:
            assert_pair_refutes(model, verdict, column)
            low, high = (row[column.key] for row in verdict.counterexample)
            position = column.read if order is None else order.index
            assert position(low) < position(high)
            assert (sign * np.diff(heights(list(verdict.rows)), axis=0) < 0).any()


def some_conditions(model, data):
    """Conditions, the rows that meet them, and a test of whether a row does."""
    conditions, allowed = {}, {}
    for column in data.draw(st.lists(st.sampled_from(inputs(model)), max_size=3, unique=True)):
        values = probes(model, column, False)
        if column.is_ordered and data.draw(st.booleans()):
            known = sorted(v for v in values if v is not None and abs(column.read(v)) < math.inf)
            low, high = sorted(data.draw(st.sampled_from(known)) for _ in range(2))
            conditions[column.key] = low, high
            every = probes(model, column)
            ends = column.read(low), column.read(high)
            allowed[column.key] = [
                v for v in every if v is not None and ends[0] <= column.read(v) <= ends[1]
            ]
        else:
            chosen = data.draw(st.lists(st.sampled_from(values), min_size=1, max_size=3))
            conditions[column.key] = allowed[column.key] = chosen

    def is_met(row):
        reads = {column.key: column.read for column in model.columns}
        return all(
            reads[key](held[0]) <= reads[key](row[key]) <= reads[key](held[1])
            if isinstance(held, tuple)
            else row[key] in held
            for key, held in conditions.items()
        )

    return conditions, all_rows(model, **allowed), is_met


@many
@given(data=st.data())
def test_implies(family, data):
    model = data.draw(family)
    label, limit = some_label(model, data), {}
    if model.task == "amount" or data.draw(st.booleans()):
        limit, accepts = some_limit(model, data, label)

    def obey(rows):
        return all(
            accepts(values_of(model, rows, label)) if limit else model.predict(rows) == label
        )

    conditions, rows, is_met = some_conditions(model, data)
    verdict = model.check_implies(conditions, label, **limit)
    assert verdict.holds == obey(rows)
    if not verdict:
        row = verdict.counterexample
        assert is_met(row)
        assert not obey([row])
        assert verdict.labels == (model.predict_one(row),)


@many
@given(data=st.data())
def test_bounds_are_attained_and_never_passed(family, data):
    model = data.draw(family)
    label = some_label(model, data)
    conditions, rows, is_met = some_conditions(model, data)
    found, values = model.bounds(conditions, label), values_of(model, rows, label)
    ends = [found.least_row, found.greatest_row]
    assert list(found) == [values.min(), values.max()] == values_of(model, ends, label).tolist()
    assert all(map(is_met, ends))
    assert str(found).startswith("The ")


@pytest.mark.parametrize("kinds", [("float", "integer", "date", "zoned"), ("category", "boolean")])
@many
@given(data=st.data())
def test_wording_reads_back_as_the_same_condition(kinds, data):
    model = data.draw(models(kinds))
    assume(model.tests)
    domain = data.draw(st.sampled_from(reasons.space.space_of(model).domains))
    states = data.draw(st.sets(st.sampled_from(domain.state_cells), min_size=1))
    condition = reasons.Condition(domain, sum(states))
    assume(not condition.is_everything)
    read = reasons.conditions.read_conditions(model, reasons.conjunction([condition], blanks=True))
    for value in probes(model, domain.column):
        assert read[condition.column].holds(value) == condition.holds(value)
