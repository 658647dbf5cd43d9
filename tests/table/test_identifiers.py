import numpy as np
import pytest

import learner
from learner.table import read_training

ROWS = 200
LABELS = np.arange(ROWS) >= ROWS // 2  # a file sorted by class
NOISE = np.random.default_rng(0).random(ROWS)
COUNT = np.arange(1, ROWS + 1)


def is_left_out(name, values, **options):
    return 0 not in read_training({name: values, "noise": NOISE}, LABELS, **options).cells


@pytest.mark.parametrize("name", ["id", "S/N", "编号", "x0"])
@pytest.mark.parametrize(
    "values",
    [
        [f"gene-{k}" for k in COUNT.clip(max=ROWS - 4)],
        COUNT,
        COUNT + 70_000.0,
        COUNT.clip(max=ROWS - 4),
        np.sort(np.random.default_rng(0).choice(4 * ROWS, ROWS, replace=False)),
    ],
)
def test_identifiers_are_left_out_whatever_their_name(name, values):
    assert is_left_out(name, values)


@pytest.mark.parametrize(
    "values",
    [
        COUNT * 37,
        COUNT + 1823,
        COUNT / 7,
        COUNT // 5,
        np.random.default_rng(0).integers(0, 2 * ROWS, ROWS),
        [f"city {k}" for k in COUNT // 5],
        COUNT.astype("M8[D]"),
        COUNT.astype("M8[D]").astype(str),
    ],
)
def test_ordinary_columns_are_kept_whatever_their_name(values):
    assert not is_left_out("id", values)


def test_a_count_is_kept_if_there_is_nothing_else():
    assert learner.fit({"day": COUNT, "site": ["a"] * ROWS}, LABELS).features == ["day"]


@pytest.mark.parametrize("values", [COUNT, COUNT.astype(str)])
def test_copies_hide_no_identifier_but_a_lookup_table_keeps_its_key(values):
    assert is_left_out("x", values, sample_weight=np.full(ROWS, 3))
    for others, is_kept in (NOISE, False), (COUNT % 2, True):
        table = {"x": values.repeat(3), "other": others.repeat(3)}
        assert (0 in read_training(table, LABELS.repeat(3)).cells) == is_kept


def test_the_model_reports_what_it_left_out_and_the_keyword_overrides_the_rule():
    table = {"id": COUNT, "noise": NOISE}
    model = learner.fit(table, LABELS)
    assert "id" not in model.features
    assert "Left out 'id' as an identifier" in str(model)
    assert learner.fit(table, LABELS, identifiers=[]).features == ["id"]
    assert learner.fit(table, LABELS, identifiers="noise").features == ["id"]


def test_the_values_of_an_identifier_are_not_kept():
    training = read_training({"name": [f"person {k}" for k in COUNT]}, LABELS)
    assert training.columns[0].categories == ()


@pytest.mark.parametrize(
    "options", [{"monotone": {"n": 1}}, {"special": {"n": [-1]}}, {"categorical": ["n"]}]
)
def test_a_column_that_an_option_names_is_never_left_out(options):
    assert not any(
        "Left out" in note
        for note in learner.fit({"n": COUNT, "noise": NOISE}, LABELS, **options).notes
    )
