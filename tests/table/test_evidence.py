import itertools

import numpy as np
import pytest

import learner
from learner.settings import settings
from learner.table import encode, read_training
from learner.table.encoding import subsample

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1000, 8))
Y = (X[:, 0] > 0) ^ (RANDOM.random(1000) < 0.2)
BITS = X > 0
BOOTSTRAP = RANDOM.integers(0, 1000, 1000)
OVERSAMPLED = np.r_[:1000, np.arange(40).repeat(30)]


def evidence(X, y, *weights, **options):
    return encode(read_training(X, y, *weights, **options))[1].total


def by_class(training):
    return np.bincount(training.labels, training.evidence)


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
    assert encode(read_training(X[rows], Y[rows], **options))[1].total <= 1001
    assert learner.fit(X[rows], Y[rows], form="graph", **options).n_nodes <= 2


@pytest.mark.parametrize("table", [X, X[:, :1], X.round(), BITS])
def test_rows_five_times_over_are_the_evidence_of_one(table):
    assert evidence(table.repeat(5, 0), Y.repeat(5)) == pytest.approx(1000, rel=0.05)


def test_a_full_table_of_many_cells_gains_nothing_by_being_doubled():
    cells = np.array(list(itertools.product(range(4), repeat=5)) * 2)
    assert evidence(cells, cells.sum(axis=1) > 5) == 1024


def test_one_large_cell_of_mixed_labels_hides_no_copies():
    unknown = np.where(np.arange(1000)[:, None] < 60, -9, X)
    assert evidence(unknown[BOOTSTRAP], Y[BOOTSTRAP]) < 650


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
    assert evidence(X[:100], np.arange(100) < 20, None, {True: 4}) == 100


def test_copies_share_a_key():
    keys = read_training(X[BOOTSTRAP], Y[BOOTSTRAP]).copy_keys
    assert len(set(keys)) == len(set(BOOTSTRAP)) == len(set(zip(keys, BOOTSTRAP, strict=True)))


@pytest.mark.parametrize("heaviest", [1, 4])
def test_a_large_table_is_packed_as_a_canonical_subsample(monkeypatch, heaviest):
    monkeypatch.setattr(settings, "search_rows", 1000)
    random = np.random.default_rng(1)
    table, weights = random.random((8000, 3)), random.integers(1, heaviest + 1, 8000)
    y, rows = table[:, 0] < 0.01, random.permutation(np.arange(8000).repeat(weights))
    training = read_training(table[rows], y[rows])
    (tests, sample), other = encode(training), encode(read_training(table, y, weights))[1]
    assert np.array_equal(sample.vectors, other.vectors)
    assert (sample.unit, sample.word_weights.tolist()) == (other.unit, other.word_weights.tolist())
    small = subsample(training)[0]
    assert np.bincount(small.labels, small.row_weights) == pytest.approx(np.bincount(y[rows]))
    assert by_class(small)[1] == pytest.approx(by_class(training)[1], rel=0.02)  # a rare class
    assert 500 < sample.total < 2000 < encode(training, every_row=True)[1].total
    held = tests.layout.spread(training.outcomes(tests[5])).astype(bool)
    assert np.array_equal(np.packbits(held, bitorder="little").view(np.uint64), sample.vectors[5])


@pytest.mark.parametrize("table", [X, X.round(), BITS], ids=["floats", "integers", "bits"])
@pytest.mark.parametrize("weight", [50, 12.5])
def test_weights_on_one_class_leave_each_class_its_rows(table, weight):
    training = read_training(table, Y, np.where(Y, 1, weight))
    assert by_class(training) == pytest.approx(np.bincount(Y), rel=0.02)
    assert training.row_weights[~Y].tolist() == [weight] * np.count_nonzero(~Y)


def test_a_class_that_was_oversampled_at_random_counts_as_its_distinct_rows():
    rare = np.arange(1000) < 50
    rows = np.r_[50:1000, np.random.default_rng(0).integers(0, 50, 950)]
    assert by_class(read_training(X[rows], rare[rows])) == pytest.approx([950, 50], rel=0.1)


def sales(rows):
    random = np.random.default_rng(2)
    products = random.integers(0, 300, rows)
    table = {"code": products.astype(str), "price": random.lognormal(3, 1, 300).round(2)[products]}
    table["weight"] = random.random(300).round(3)[products]
    return table, random.random(rows) < np.where(products % 3, 0.01, 0.03)


def test_repeats_that_differ_in_their_labels_are_draws_until_the_table_is_doubled():
    table, y = sales(12_000)
    training = read_training(table, y)
    assert (training.evidence, training.notes, len(training.cells)) == (None, (), 3)
    doubled = {name: np.tile(column, 2) for name, column in table.items()}
    assert evidence(doubled, np.tile(y, 2)) == 12_000


def test_amounts_that_are_mostly_zero_are_draws():
    table, is_paid = sales(12_000)
    amounts = is_paid * np.random.default_rng(0).lognormal(7, 1, 12_000)
    for columns in table, np.random.default_rng(0).integers(0, 12, (12_000, 3)):
        assert evidence(columns, amounts) == 12_000


def test_amounts_that_agree_to_the_last_digit_are_copies_even_in_few_cells():
    amounts = X[:, 7] + BITS[:, 0]
    assert evidence(BITS[:, :2].repeat(2, 0), amounts.repeat(2)) == 1000
    assert evidence(BITS[BOOTSTRAP, :2], amounts[BOOTSTRAP]) < 650


@pytest.mark.parametrize("is_balanced", [False, True])
def test_a_lookup_without_noise_keeps_its_repeats_and_is_learned(is_balanced):
    random = np.random.default_rng(0)
    codes = np.arange(1200) % 60 if is_balanced else random.integers(0, 60, 1200)
    table = {"code": codes.astype(str), "region": (codes % 4).astype(str)}
    y = (random.random(60) < 0.5)[codes]
    assert evidence(table, y) == 1200
    assert np.array_equal(learner.fit(table, y).predict(table), y)


def test_a_frequency_table_may_have_counts_with_fractions():
    cells = np.array(list(itertools.product([0, 1], repeat=3)))
    assert evidence(cells[:, :2], cells[:, 2], np.arange(8) * 20 + 10.5) == pytest.approx(644)


def panel(seed, people=150, visits=7):
    """A column that is fixed for each person, one that is not, and an effect of each person."""
    random = np.random.default_rng(seed)
    person = np.arange(people).repeat(visits)
    table = {"person": person, "bmi": random.normal(27, 4, people)[person]}
    table["pulse"] = random.integers(55, 100, len(person))
    return table, random.normal(size=people)[person], random.normal(size=len(person))


def test_groups_are_discounted_by_their_design_effect():
    table, effect, noise = panel(0, people=600)
    for y in effect + noise, effect + noise + table["pulse"] / 5:
        assert evidence(table, y, groups="person") == pytest.approx(4200 / (1 + 6 / 2), rel=0.15)
    assert evidence(table, noise, groups="person") > 0.8 * 4200


def test_groups_cost_little_if_no_input_tells_them_apart():
    table, effect, noise = panel(0, people=5, visits=400)
    assert evidence({"pulse": table["pulse"]}, effect + noise, groups=table["person"]) > 1200


def test_groups_may_be_a_column_or_a_list_in_any_order():
    table, effect, noise = panel(1)
    y, rows = effect + noise > 0, np.random.default_rng(0).permutation(len(noise))
    by_name = read_training(table, y, groups="person")
    inputs = {name: table[name][rows] for name in ("bmi", "pulse")}
    by_value = read_training(inputs, y[rows], groups=[f"p{k}" for k in table["person"][rows]])
    assert list(by_name.cells) == [1, 2]
    assert np.array_equal(by_name.evidence[rows], by_value.evidence)
    with pytest.raises(ValueError, match="a value for each of its 1050 rows"):
        read_training(inputs, y, groups=[1, 2])


@pytest.mark.parametrize("is_amount", [False, True])
def test_the_people_of_a_panel_buy_no_tests(is_amount):
    sizes = []
    for seed in range(5):
        table, effect, noise = panel(seed)
        y = effect + noise / 2
        sizes.append(learner.fit(table, y if is_amount else y > 0.4, groups="person").n_nodes)
    assert sorted(sizes)[-2] == 0
