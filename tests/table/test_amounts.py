from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from learner.table import encode, read_training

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
    "100 codes": RANDOM.integers(0, 100, 5000),
    "1,000 codes": RANDOM.integers(0, 1000, 3000),
    "codes as floats": RANDOM.integers(0, 1000, 2000).astype(float),
    "postcodes": RANDOM.choice(RANDOM.integers(10_000, 99_999, 200), 5000),
    "uneven codes": RANDOM.choice(40, 3000, p=RANDOM.dirichlet(np.ones(40))),
    "declared": pd.Series(PRICES, dtype="category"),
    "text": PRICES.astype(str),
}


def read(y, **options):
    return read_training(np.arange(len(y))[:, None] / 7, y, **options)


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
    one, other = encode(read_training(X, y, weights))[1], encode(read_training(X[rows], y[rows]))[1]
    assert np.array_equal(one.amounts, other.amounts)
    assert np.average(one.row_amounts, weights=one.row_weights) == pytest.approx(y[rows].mean())
    for sample in one, one.thinned(10):
        assert np.array_equal(sample.unpacked([0])[0], sample.row_amounts >= 10)


def test_categories_are_grouped_by_their_mean_amount():
    letters = RANDOM.choice(list("abcdefghijkl"), 2000)
    y = 5 * np.isin(letters, list("bdk")) + RANDOM.normal(size=2000)
    assert "c in {b, d, k}" in map(str, encode(read_training({"c": letters}, y))[0])
