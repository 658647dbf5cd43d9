import json
import pickle
from datetime import datetime

import numpy as np
import pytest

from learner.table.frames import Columns
from learner.table.text_format import TextFormat


@pytest.mark.parametrize(
    ("spelling", "text", "kind", "expected"),
    [
        (TextFormat(decimal=","), "900.000", "integer", 900_000),
        (TextFormat(decimal="."), "900.000", "float", 900),
        (TextFormat(), "1,5", "float", 1.5),
        (TextFormat(), " - ", "float", None),
        (TextFormat(first_year=1920), "3/24/55", "date", datetime(1955, 3, 24)),
        (TextFormat(first_year=1970), "24-Mar-55", "date", datetime(2055, 3, 24)),
        (TextFormat(dates="dmy"), "03/04/2021", "date", datetime(2021, 4, 3)),
        (TextFormat(), "TRUE", "boolean", True),
        (TextFormat(blanks=("", "?")), " ? ", "category", None),
        (TextFormat(blanks=("", "?")), "NA ", "category", "NA"),
    ],
)
def test_text_is_read_by_its_format(spelling, text, kind, expected):
    assert spelling.read(text, kind) == expected
    assert TextFormat.from_json(json.loads(json.dumps(spelling.to_json()))) == spelling


@pytest.mark.parametrize(
    ("spelling", "text", "kind", "message"),
    [
        (TextFormat(), "1,500", "float", "could be 1.5 or 1500"),
        (TextFormat(decimal="."), "1,5", "float", "decimal mark"),
        (TextFormat(), "03/04/2021", "date", "could be 2021-03-04"),
        (TextFormat(), "3/24/55", "date", "century"),
        (TextFormat(), "2021-01-04 13:00 AM", "date", "not a date"),
        (TextFormat(symbols="$"), "€5", "float", "mixes the currencies"),
        (TextFormat(), "maybe", "boolean", "true or false"),
    ],
)
def test_doubtful_text_is_refused(spelling, text, kind, message):
    with pytest.raises(ValueError, match=message):
        spelling.read(text, kind)


def test_a_damaged_format_is_refused():
    with pytest.raises(ValueError, match="not a text format"):
        TextFormat.from_json({"decimal": "'"})


def test_some_rows_of_a_file_remember_how_it_was_read():
    X = Columns({"a": np.arange(3)})
    X.target_name, X.weights = "y", np.array([1, 2, 3])
    part = pickle.loads(pickle.dumps(X.take([2])))
    assert (part["a"].tolist(), part.target_name, part.weights.tolist()) == ([2], "y", [3])
