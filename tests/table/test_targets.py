from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import learner
from learner.table import encode, read_training
from learner.table.frames import Columns

RANDOM = np.random.default_rng(0)
PRICES = (RANDOM.lognormal(12, 0.5, 900) // 500 * 500).astype(int)
AMOUNTS = {
    "prices": PRICES,
    "prices as objects": PRICES.tolist(),
    "copied prices": PRICES.repeat(5),
    "a few prices": [120_000, 95_000, 310_000, 150_000, 99_000, 410_000],
    "counts": RANDOM.poisson(5, 2000),
    "counts, mostly zero": RANDOM.geometric(0.2, 2000) * (RANDOM.random(2000) < 0.3),
    "days": RANDOM.exponential(30, 5000).round(),
    "ages": RANDOM.integers(20, 70, 50),
    "fractions": [0.5, 1.5, 2.5] * 10,
    "decimals": [Decimal("9.99"), Decimal("12.50")],
    "durations": RANDOM.exponential(30, 500).astype("m8[D]"),
}
CLASSES = {
    "bits": [0.0, 1.0] * 10,
    "grades": RANDOM.binomial(6, 0.5, 2000),
    "declared": pd.Series(PRICES // 50_000, dtype="category"),
    "text": (PRICES // 50_000).astype(str),
}


def read(y, **options):
    return read_training(np.random.default_rng(0).random((len(y), 1)), y, **options)


@pytest.mark.parametrize("name", [*AMOUNTS, *CLASSES])
def test_the_task_follows_the_values(name):
    assert (read((AMOUNTS | CLASSES)[name]).amounts is not None) == (name in AMOUNTS)


def test_task_settles_it():
    assert read(PRICES, task="classes").class_count == len(set(PRICES))
    assert read([0, 1, 1], task="amount").amounts.tolist() == [0, 1, 1]
    with pytest.raises(ValueError, match="needs numbers"):
        read(["a", "b"], task="amount")
    with pytest.raises(ValueError, match="task must be"):
        read([0, 1], task="regression")


@pytest.mark.parametrize(("bad", "word"), [(None, "missing"), (np.inf, "infinite")])
def test_a_bad_amount_is_named_by_its_row(bad, word):
    with pytest.raises(ValueError, match=f"{word} in row 2"):
        read([1.5, 2.5, bad, 3.5], sample_weight=[0, 1, 1, 1])


def test_the_target_keeps_its_name_and_the_rows_their_weights():
    training = read(pd.Series([1.5, 2.5, 4.0], name="price"), sample_weight=[0.5, 0, 700])
    assert (training.target_name, training.row_weights.tolist()) == ("price", [0.5, 700])


def test_packed_amounts_are_canonical_and_stay_with_their_rows():
    random = np.random.default_rng(1)
    X = random.integers(0, 2, (3000, 3))
    y, weights = 10 * X[:, 0] + random.integers(0, 400, 3000) / 100, random.integers(1, 4, 3000)
    rows = random.permutation(np.arange(3000).repeat(weights))
    packed = []
    for training in read_training(X, y, weights), read_training(X[rows], y[rows]):
        tests, sample = encode(training)
        packed.append(training.amounts[tests.layout.slots[sample.row_places]])
        assert np.average(packed[-1], weights=sample.row_weights) == pytest.approx(y[rows].mean())
        assert np.array_equal(sample.unpacked([0])[0], packed[-1] >= 10)
    assert np.array_equal(*packed)


def test_categories_are_grouped_by_their_mean_amount():
    letters = RANDOM.choice(list("abcdefghijkl"), 2000)
    y = 5 * np.isin(letters, list("bdk")) + RANDOM.normal(size=2000)
    assert "c in {b, d, k}" in map(str, encode(read_training({"c": letters}, y))[0])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("count", [12, 20, 63])
def test_whole_numbers_are_an_amount_if_their_order_helps_to_predict_them(seed, count):
    random = np.random.default_rng(seed)
    shares = 1 / np.arange(1, count + 1) ** (seed % 2)
    y = random.choice(count, 2000, p=shares / shares.sum())
    noise, blurred = random.random(2000), y + random.normal(0, count / 6, 2000)
    word = np.where(random.random(2000) < 0.9, y, random.integers(0, count, 2000)).astype(str)
    places = random.normal(size=(count, 6))[y] + random.normal(size=(2000, 6))
    for X, is_amount in [
        ({"word": word, "noise": noise}, False),
        ({"word": word}, False),
        ({"word": y.astype(str)}, False),
        (places, False),
        ({"blurred": blurred, "noise": noise}, True),
        ({"band": blurred.round().astype(str)}, True),
        ({"same": y / 3}, True),
        ({"noise": noise}, True),
    ]:
        training = read_training(X, y)
        assert (training.amounts is not None) == is_amount
        assert f'task="{"classes" if is_amount else "amount"}"' in " ".join(training.notes)


def test_the_task_is_noted_only_where_it_was_assumed():
    counts = RANDOM.poisson(0.5, 500)
    assert 'Pass task="amount"' in read(counts).notes[0]
    assert not any([read(counts, task="classes").notes, read(counts > 0).notes])
    assert not any([read(counts + 0.5).notes, read(np.arange(500) * 7).notes])


GRADES = ["low", "medium", "high", "unused"]
GRADED = ["high", "low", "medium"] * 4


@pytest.mark.parametrize(
    "y",
    [
        pd.Series(pd.Categorical(GRADED, GRADES, ordered=True)),
        pd.Categorical(GRADED, GRADES, ordered=True),
        pl.Series(GRADED, dtype=pl.Enum(GRADES)),
        pa.DictionaryArray.from_arrays([2, 0, 1] * 4, GRADES, ordered=True),
    ],
)
def test_an_ordered_target_keeps_its_order(y):
    training = read(y)
    assert training.is_ordered and training.class_array.tolist() == GRADES[:3]
    assert training.class_array[training.labels].tolist() == GRADED
    assert not read(pd.Series(GRADED, dtype="category")).is_ordered


def test_a_file_may_declare_the_order_of_numeric_labels():
    X = Columns({"x": np.arange(12) / 7})
    X.target_name, X.orders = "grade", {"grade": ("3", "2", "1")}
    training = read_training(X, [1, 2, 3] * 4)
    assert training.is_ordered and training.class_array.tolist() == [3, 2, 1]


def test_too_many_labels_are_refused():
    with pytest.raises(ValueError, match="does not look like classes"):
        read(np.arange(200).astype(str))
    assert read(np.arange(200).astype(str), task="classes").class_count == 200
    with pytest.raises(ValueError, match="the limit is 4,096 classes"):
        learner.fit(np.zeros((9000, 1)), np.arange(9000).astype(str), task="classes")


def test_a_note_names_the_few_amounts_that_hold_much_of_the_total():
    y = np.r_[RANDOM.uniform(0, 2, 1000), 700, 300]
    assert read(y).notes[0].startswith("2 rows, with about 700; 300, hold 5")
    assert not read(np.random.default_rng(0).lognormal(0, 1, 1000)).notes


def test_an_exposure_is_no_input_and_makes_counts_an_amount():
    X = {"age": [20, 30, 40], "years": [0.5, 1, 2]}
    training = read_training(X, [1, 0, 1], exposure="years")
    assert (list(training.cells), training.exposure_column.name) == ([0], "years")
    assert (training.amounts.tolist(), training.exposure.tolist()) == ([1, 0, 1], [0.5, 1, 2])


@pytest.mark.parametrize(
    ("years", "y", "message"),
    [
        ([1, 0, 2], [1, 0, 1], "is 0 in row 1"),
        ([1, 2, None], [1, 0, 1], "is nan in row 2"),
        (["a", "b", "c"], [1, 0, 1], "column of numbers"),
        ([1, 1, 2], [1, -3, 1], "y holds -3"),
    ],
)
def test_a_bad_exposure_is_refused(years, y, message):
    with pytest.raises(ValueError, match=message):
        read_training({"age": [20, 30, 40], "years": years}, y, exposure="years")
