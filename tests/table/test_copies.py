import itertools

import numpy as np
import pytest

import learner
from learner.table import encode, read_training, subsampling

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1000, 8))
Y = (X[:, 0] > 0) ^ (RANDOM.random(1000) < 0.2)
BITS = X > 0
BOOTSTRAP = RANDOM.integers(0, 1000, 1000)
OVERSAMPLED = np.r_[:1000, np.arange(40).repeat(30)]


def evidence(X, y, *weights):
    return encode(read_training(X, y, *weights))[1].total


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (slice(None), {"sample_weight": RANDOM.uniform(500, 3000, 1000)}),
        (slice(None), {"sample_weight": RANDOM.integers(500, 3000, 1000)}),
        (slice(None), {"class_weight": {True: 5, False: 5}}),
        (np.arange(1000).repeat(5), {}),
        (BOOTSTRAP, {}),
        (OVERSAMPLED, {}),
    ],
)
def test_copies_and_weights_buy_no_nodes(rows, options):
    assert encode(read_training(X[rows], Y[rows], **options))[1].total <= 1000
    assert learner.fit(X[rows], Y[rows], form="graph", **options).n_nodes <= 2


@pytest.mark.parametrize("table", [X, X[:, :1], X.round(), BITS])
def test_rows_five_times_over_are_the_evidence_of_one(table):
    assert evidence(table.repeat(5, 0), Y.repeat(5)) == pytest.approx(1000, rel=0.05)


def test_survey_weights_count_as_the_effective_sample_size():
    weights = RANDOM.uniform(500, 3000, 1000)
    for table in X, BITS[:, :2]:
        kish = weights.sum() ** 2 / (weights**2).sum()
        assert evidence(table, Y, weights) == pytest.approx(kish, rel=0.05)


def test_independent_draws_keep_their_evidence():
    assert evidence(BITS, Y) == evidence(BITS, BITS[:, 0]) == 1000
    assert evidence(np.arange(500)[:, None] % 100, np.arange(500) % 100 > 30) == 500
    zeros = np.where(np.arange(1000)[:, None] < 300, 0, X)
    assert evidence(zeros, Y) == 1000


@pytest.mark.parametrize("columns", [2, 7])
def test_a_frequency_table_keeps_its_evidence_though_some_cells_cannot_occur(columns):
    cells = np.array(list(itertools.product([0, 1], repeat=columns + 1)))
    cells = cells[cells[:, 0] >= cells[:, 1]]
    counts = RANDOM.integers(50, 900, len(cells))
    assert evidence(cells[:, :-1], cells[:, -1], counts) == counts.sum()
    assert read_training(cells[:, :-1], cells[:, -1], counts).copy_keys is None


@pytest.mark.parametrize("factor", [0.1, 5, 1e6])
def test_only_the_ratio_of_class_weights_matters(factor):
    def text(low, high):
        return str(learner.fit(X[:200], Y[:200], class_weight={False: low, True: high}))

    assert text(factor, factor) == str(learner.fit(X[:200], Y[:200]))
    assert text(factor, 3 * factor) == text(1, 3)
    assert evidence(X[:100], np.arange(100) < 20, None, {True: 4}) == pytest.approx(64)


def test_copies_share_a_key():
    keys = read_training(X[BOOTSTRAP], Y[BOOTSTRAP]).copy_keys
    assert len(set(keys)) == len(set(BOOTSTRAP)) == len(set(zip(keys, BOOTSTRAP, strict=True)))


@pytest.mark.parametrize("heaviest", [1, 4])
def test_a_large_table_is_packed_as_a_canonical_subsample(monkeypatch, heaviest):
    monkeypatch.setattr(subsampling, "SEARCH_ROWS", 1000)
    random = np.random.default_rng(1)
    table, weights = random.random((8000, 3)), random.integers(1, heaviest + 1, 8000)
    y, rows = table[:, 0] < 0.01, random.permutation(np.arange(8000).repeat(weights))
    training = read_training(table[rows], y[rows])
    (tests, sample), other = encode(training), encode(read_training(table, y, weights))[1]
    assert np.array_equal(sample.vectors, other.vectors)
    assert (sample.unit, sample.word_weights.tolist()) == (other.unit, other.word_weights.tolist())
    assert sample.class_totals[1] / sample.total == pytest.approx(y[rows].mean(), rel=0.15)
    assert 500 < sample.total < 2000 < encode(training, every_row=True)[1].total
    held = tests.layout.spread(training.outcomes(tests[5])).astype(bool)
    assert np.array_equal(np.packbits(held, bitorder="little").view(np.uint64), sample.vectors[5])
