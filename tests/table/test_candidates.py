"""The candidate tests must hide no plain rule, and must guess no meaning for a value."""

import numpy as np
import pytest

import learner
from learner.settings import settings
from learner.table import encode, read_training
from learner.table.decimals import short_cut


def candidates(X, y, **options):
    training = read_training(X, y, **options)
    return training, list(encode(training)[0])


@pytest.mark.parametrize("search_rows", [4000, 1 << 16])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_clean_cut_in_a_far_tail_is_a_candidate(monkeypatch, search_rows, sign):
    monkeypatch.setattr(settings, "search_rows", search_rows)
    amount = np.random.default_rng(0).lognormal(4, 1, 40_000).round(2)
    y = amount >= np.sort(amount)[-20]
    training, tests = candidates({"amount": sign * amount}, y)
    sides = [training.outcomes(test) == (sign < 0) for test in tests]
    # A subsample leaves a wider gap, with rows in it that the search did not see.
    slack = 0 if search_rows > len(y) else 20
    assert any(side[y].all() and side[~y].sum() <= slack for side in sides)


@pytest.mark.parametrize("class_count", [2, 20, 300])
def test_each_class_of_a_lookup_has_its_test(class_count):
    random = np.random.default_rng(0)
    codes = random.integers(0, 300, 9000)
    y = random.permutation(300)[codes] % class_count
    training, tests = candidates({"code": codes.astype(str)}, y, task="classes")
    sides = {(side ^ side[0]).tobytes() for side in map(training.outcomes, tests)}
    assert all(((y == label) ^ (y[0] == label)).tobytes() in sides for label in range(class_count))


@pytest.mark.parametrize("form", ["auto", "graph"])
@pytest.mark.parametrize(
    ("values", "beyond"),
    [
        ([4.99, 9.99, 14.99, 19.99, 99.99], 149.99),
        ([1, 2, 3, 4, 9], 20),
        ([22, 20, 19, 18, 0], -10),
    ],
)
def test_an_extreme_value_is_not_taken_for_a_code(values, beyond, form):
    x = np.random.default_rng(0).choice(values, 500)
    model = learner.fit({"x": x}, x == values[-1], form=form)
    assert model.predict({"x": [beyond]}).tolist() == [True]
    assert np.array_equal(model.predict({"x": x.astype(np.float32)}), x == values[-1])


@pytest.mark.parametrize("form", ["graph", "card"])
@pytest.mark.parametrize(("code", "near"), [(-999, -900), (9999, 9000)])
def test_across_a_huge_gap_the_cut_sits_at_the_outlying_value(code, near, form):
    random = np.random.default_rng(0)
    months = np.where(random.random(600) < 0.3, code, random.integers(0, 80, 600))
    model = learner.fit({"months": months}, months == code, form=form)
    assert str(code) in str(model)
    assert model.predict({"months": [near, code, 2 * code]}).tolist() == [False, True, True]


def test_declared_codes_have_tests_of_their_own_and_no_thresholds():
    months = np.array([-999, -7, 0, 1, 2, 3, 4, None] * 5)
    special = {"months": [-999, -7, 2, 55]}
    training, tests = candidates({"months": months}, np.arange(40) % 3 == 0, special=special)
    assert training.columns[0].special == (-999, -7, 2, 55)
    assert [test.wording(blanks=False) for test in tests] == [
        *(f"months = {code}" for code in (-999, -7, 2)),
        *(f"months <= {cut}" for cut in range(4)),
        "months is missing",
    ]


def test_a_model_keeps_the_range_of_the_values_that_are_no_codes():
    months = np.tile(np.r_[-999, 0:50], 6)
    model = learner.fit({"months": months}, months < 20, special={"months": -999})
    assert (model.columns[0].low, model.columns[0].special) == (0, (-999,))


@pytest.mark.parametrize(
    ("special", "message"),
    [
        ({"job": [1]}, "not a column of numbers"),
        ({"age": [None]}, "blanks"),
        ({"z": 1}, "not have"),
    ],
)
def test_unusable_codes_are_refused(special, message):
    with pytest.raises(ValueError, match=message):
        read_training({"age": [1, 2], "job": ["a", "b"]}, [0, 1], special=special)


def test_a_cut_parts_its_neighbours_in_float32_too():
    random = np.random.default_rng(0)
    for low in random.uniform(1, 2, 300).tolist():
        high = low + random.uniform(3e-7, 1e-6)
        for cut in short_cut("float", low, high), short_cut("float", low, high, at_least=True):
            assert float(np.float32(low)) <= cut <= float(np.float32(high)) and low < cut < high
