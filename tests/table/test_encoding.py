"""The packed sample says what the tests say, and does not depend on how the rows came."""

import math
from collections import Counter
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learner.table import InSet, IsMissing, Threshold, encode, read_training

METHODS = st.sampled_from(["auto", "smog"])
SEEDS = st.integers(0, 10_000)


def random_table(seed):
    random = np.random.default_rng(seed)
    count = int(random.choice([1, 2, 7, 70, 150]))
    labels = random.integers(0, random.integers(1, 5), count)

    def draw(values):
        picks = (random.integers(0, len(values), count) // 2 + labels * len(values) // 7) % len(
            values
        )
        blank_share = random.choice([0, 0, 0.2, 1], p=[0.4, 0.2, 0.35, 0.05])
        return [None if random.random() < blank_share else values[pick] for pick in picks]

    pools = {
        "float": sorted(random.normal(size=200).tolist()),
        "edge": [-math.inf, -1e308, -0.0, 0.0, 5e-324, 1.0, math.nextafter(1, 2), 1e308, math.inf],
        "big": [2**53 + k for k in range(6)],
        "huge": [0.5, 2**53, 2**53 + 1, 2**70, 2**70 + 1],
        "bit": [0, 1, 1, 0],
        "flag": [False, True, True, False],
        "few": list("abcdefg"),
        "many": [f"c{k}" for k in range(40)],
        "day": [date(2020, 1, 1) + timedelta(k) for k in range(90)],
    }
    names = random.choice(list(pools), random.integers(1, 5), replace=False)
    return {str(name): draw(pools[name]) for name in names}, labels, random


def packed_rows(sample):
    """The evidence for each (class, outcomes) in a sample."""
    bits = np.unpackbits(sample.vectors.view(np.uint8), axis=1, bitorder="little").astype(bool)
    is_row = np.unpackbits(sample.rows.view(np.uint8), bitorder="little").astype(bool)
    assert not bits[:, ~is_row].any()
    found = Counter()
    for slot in np.flatnonzero(is_row):
        key = sample.word_classes[slot // 64], tuple(bits[:, slot].tolist())
        found[key] += sample.word_weights[slot // 64] * sample.unit
    return found


def assert_same(first, second):
    assert list(first[0]) == list(second[0])
    for name in ("vectors", "rows", "word_classes", "word_weights", "test_bits", "unit"):
        np.testing.assert_array_equal(getattr(first[1], name), getattr(second[1], name))


def take(table, rows):
    return {name: [values[row] for row in rows] for name, values in table.items()}


@given(SEEDS, METHODS, st.sampled_from([1, 3, 1000]))
def test_vectors_hold_each_tests_outcome_on_each_row(seed, method, heaviest):
    table, labels, random = random_table(seed)
    weights = random.integers(1, heaviest + 1, len(labels))
    training = read_training(table, labels, weights, identifiers=[])
    tests, sample = encode(training, method)
    tests, expected = list(tests), Counter()
    evidence = np.ones(len(labels)) if training.evidence is None else training.evidence
    for row, label in enumerate(training.labels):
        expected[label, tuple(t.holds(table[t.column.key][row]) for t in tests)] += evidence[row]
    assert packed_rows(sample) == pytest.approx(dict(expected))
    assert len(set(tests)) == len(tests) == len(sample.test_bits)
    assert sample.test_columns.tolist() == [test.column.index for test in tests]
    assert (np.diff(sample.word_classes) >= 0).all()


@given(SEEDS, METHODS)
def test_row_order_leaves_no_trace(seed, method):
    table, labels, random = random_table(seed)
    weights, order = random.random(len(labels)), random.permutation(len(labels))
    assert_same(
        encode(read_training(table, labels, weights, "balanced"), method),
        encode(
            read_training(take(table, order), labels[order], weights[order], "balanced"), method
        ),
    )


@given(SEEDS, METHODS, st.sampled_from([None, "balanced"]))
def test_a_whole_weight_equals_that_many_copies(seed, method, class_weight):
    table, labels, random = random_table(seed)
    weights = random.integers(0, 4, len(labels))
    weights[0] = 3
    rows = np.arange(len(labels)).repeat(weights)
    assert_same(
        encode(read_training(table, labels, weights, class_weight), method),
        encode(read_training(take(table, rows), labels[rows], None, class_weight), method),
    )


def test_weights_equal_copies_on_the_path_for_large_tables():
    random = np.random.default_rng(0)
    X = np.where(random.random((6000, 2)) < 0.1, np.nan, random.normal(size=(6000, 2)))
    y, weights = X[:, 0] > random.normal(size=6000), random.integers(1, 4, 6000)
    assert_same(
        encode(read_training(X, y, weights)),
        encode(read_training(X.repeat(weights, axis=0), y.repeat(weights))),
    )


def test_few_duplicates_stay_unweighted_and_many_are_merged():
    X = np.random.default_rng(0).integers(0, 2, (3000, 12))
    assert set(encode(read_training(X, X[:, 0]))[1].word_weights) == {1}
    merged = encode(read_training(X[:, :2], X[:, 0]))[1]
    assert merged.word_count <= 4
    assert merged.total == 3000


def test_the_best_entropy_cut_is_offered_between_quantiles():
    x = np.arange(1000) / 10 + 0.01
    tests, _ = encode(read_training({"x": x}, x > 12.35))
    assert "x <= 12.36" in map(str, tests)
    assert [test.cuts for test in tests] == sorted(test.cuts for test in tests)
    assert 26 < len(tests) <= 32


def test_a_column_of_mostly_zeros_keeps_cuts_in_its_tail():
    x = np.append(np.zeros(5000), np.arange(1, 101))
    assert len(encode(read_training({"x": x}, np.arange(5100) % 2))[0]) > 20


def test_blanks_go_to_the_side_that_shares_their_class():
    tests, _ = encode(read_training({"x": [1, 1, 5, 5, 5, None]}, list("aabbba")))
    assert [str(test) for test in tests] == ["x <= 2 or missing", "x is missing"]


def test_a_bit_is_its_own_test():
    tests, _ = encode(read_training({"x": [0, 1], "b": [True, False]}, [0, 1]))
    assert [str(test) for test in tests] == ["x", "b"]


@pytest.mark.parametrize("count", [2, 3, 4, 5, 6, 30, 500])
def test_the_code_for_category_tests_is_decodable_and_subsets_cost_more(count):
    random = np.random.default_rng(count)
    codes = np.arange(6000) % count
    tests, sample = encode(read_training({"c": codes}, random.random(6000) < 0.5, categorical="c"))
    assert (2.0**-sample.test_bits).sum() <= 1 + 1e-9
    sizes = np.array([len(test.categories) for test in tests])
    assert sample.test_bits[sizes == 1].max() < sample.test_bits[sizes > 1].min(initial=math.inf)
    if count <= 5:
        assert len(tests) == 2 ** (count - 1) - 1


def test_the_subset_that_decides_the_class_is_offered():
    letters = np.array(list("abcdefghijkl") * 20)
    tests, _ = encode(read_training({"c": letters}, np.isin(letters, list("bdk"))))
    assert "c in {b, d, k}" in map(str, tests)


def test_smog_shows_code_bits_in_the_original_attributes():
    x = np.arange(120)
    table = {"x": x, "noise": x * 7 % 10 + 0.5, "c": list("abc") * 40, "gap": [1.5, None] * 60}
    tests, sample = encode(read_training(table, x // 30 % 2, identifiers=[]), "smog")
    assert [str(test) for test in tests] == [
        *("x > 59", "29 < x <= 59 or x > 89", "c = c", "c = b", "gap is missing")
    ]
    assert [type(test) for test in tests[1:]] == [Threshold, InSet, InSet, IsMissing]
    assert sample.test_bits == pytest.approx(math.log2(5))
