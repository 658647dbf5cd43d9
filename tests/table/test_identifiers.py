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


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("anything", [f"gene-{k}" for k in COUNT.clip(max=ROWS - 4)]),
        ("id", COUNT),
        ("PassengerId", COUNT * 1000 + 7),
        ("customer_ID", COUNT.astype(float)),
        ("userid", COUNT),
        ("passengerid", COUNT),
        ("EmployeeNumber", COUNT),
        ("__index_level_0__", COUNT),
        ("Unnamed: 0", COUNT),
        ("row_number", COUNT * 3 // 2),
        ("index", COUNT),
        ("", COUNT),
    ],
)
def test_identifiers_are_left_out(name, values):
    assert is_left_out(name, values)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("day", COUNT),
        ("x0", COUNT),
        ("paid", COUNT),
        ("atomic_number", COUNT),
        ("product", COUNT),
        ("price_index", COUNT),
        ("index", COUNT * 37),
        ("id", COUNT / 7),
        ("store_id", COUNT // 5),
        ("city", [f"city {k}" for k in COUNT // 5]),
        ("when", COUNT.astype("M8[D]")),
    ],
)
def test_ordinary_columns_are_kept(name, values):
    assert not is_left_out(name, values)


def test_weights_do_not_hide_a_named_identifier():
    assert is_left_out("id", COUNT, sample_weight=np.full(ROWS, 3))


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
