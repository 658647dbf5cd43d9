import copy
import enum
import json
import math
import os
import pickle
import subprocess
import sys
from dataclasses import fields, is_dataclass, replace
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from models import ALL_SHAPES, models_and_rows, random_card

from learner.api import load
from learner.model import storage
from learner.table import Column, InSet
from learner.table.scalars import DAY

VERSION_1 = Path(__file__).with_name("version1.json")


def assert_same(first, second):
    if is_dataclass(first):
        for field in fields(first):
            assert_same(getattr(first, field.name), getattr(second, field.name))
    elif isinstance(first, np.ndarray):
        np.testing.assert_array_equal(first, second, strict=True)
    elif isinstance(first, tuple):
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
    else:
        assert first == second or (first != first and second != second)


def relabelled(model, classes):
    return replace(model, targets=(replace(model.target, class_array=classes),))


@given(case=models_and_rows(shapes=ALL_SHAPES))
def test_a_reloaded_or_unpickled_model_is_the_same(case, tmp_path_factory):
    model, rows = case
    path = tmp_path_factory.getbasetemp() / "model.json"
    model.predict_one(rows[0])
    model.save(path)
    for twin in load(path), pickle.loads(pickle.dumps(model)), copy.deepcopy(model):
        assert_same(model, twin)
        assert (twin.predict(rows) == model.predict(rows)).all()


def test_a_file_of_version_1_still_opens():
    model = load(VERSION_1)
    base = {"age": 50, "job": "cook", "joined": date(2020, 6, 1), "income": 2.5, "member": True}
    changes = {}, {"age": 30}, {"job": "pilot"}, {"joined": date(2020, 6, 2)}, {"income": None}
    assert [model.predict_one(base | change) for change in changes] == ["yes"] + ["no"] * 4
    assert model.predict_one(base | {"member": False}) == "no"
    assert model.columns[3].high == math.inf
    assert model.notes == ("A note.",)
    assert model.rule_counts == ((((0, True),), 0, (10.0, 1.0)),)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("risk", [True, False, True]),  # at its cutoff of 0.2
        ("amount", pytest.approx([253.8727397, 192.1399193, 345.6039178])),
        ("rules", ["no", "no", "yes"]),
        ("outputs", [[False, True], [True, False], [True, True]]),
    ],
)
def test_a_file_of_version_2_still_opens(name, expected):
    rows = {"age": [30, 70, 70], "job": ["cook", None, "cook"], "member": [True, False, True]}
    rows["joined"] = [date(2020, 3, 1), date(2022, 3, 1), date(2022, 3, 1)]
    model = load(VERSION_1.with_name("version2") / f"{name}.json")
    assert model.predict(rows).tolist() == expected


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["a", "long"]),
        np.array([1, 2], np.uint8),
        np.array([1, 2], np.float32),
        np.array([b"a", b"\xff"]),
        np.array(["2020", "2021"], "M8[ns]"),
        np.array([date(2020, 1, 1), date(2021, 1, 1)]),
        np.array([Decimal("1.0"), Decimal(2)]),
        np.array(["\ud800", "\U0001f600"], dtype=object),
    ],
)
def test_labels_keep_their_type(classes, tmp_path):
    model = relabelled(load(VERSION_1), classes)
    model.save(tmp_path / "m.json")
    assert_same(model, load(tmp_path / "m.json"))


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    path, model = tmp_path / "m.json", load(VERSION_1)
    path.write_text("old")
    with pytest.raises(ValueError, match="pickle"):
        relabelled(model, np.array(list(enum.Enum("E", "a b")))).save(path)

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*m\.json"):
        model.save(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "private.json", tmp_path / "link.json"
    target.touch(0o600)
    link.symlink_to(target)
    load(VERSION_1).save(link)
    assert (link.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o600)
    assert load(target).n_nodes == 5


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: "", "not valid JSON"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: text.replace("25.5", "NaN"), "not valid JSON"),
        (lambda text: "[1]", "not a saved model"),
        (lambda text: text.replace('"version": 1', '"version": 4'), "newer.*Upgrade"),
        (lambda text: text.replace("[30]", "[31]"), "checksum"),
    ],
)
def test_a_damaged_or_newer_file_gets_a_clear_error(edit, message, tmp_path):
    path = tmp_path / "m.json"
    path.write_text(edit(VERSION_1.read_text()))
    with pytest.raises(ValueError, match=message):
        load(path)


def test_a_reformatted_file_opens(tmp_path):
    text = json.dumps(json.loads(VERSION_1.read_text()), indent=4, sort_keys=True)
    (tmp_path / "m.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert_same(load(tmp_path / "m.json"), load(VERSION_1))


def slots(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def cards_file(path):
    """A small file of the present version with a slope, bands, a nested line and an exposure."""
    columns = [Column("day", 0, "date", low=0, high=DAY), Column("job", 1, "category", ("a", "b"))]
    contexts = [InSet(columns[1], ("a",))]
    model = random_card(np.random.default_rng(1), "rate", columns, None, contexts)
    assert model.has_slopes
    model.save(path)
    return path


@pytest.mark.parametrize("version", [1, 2, 3])
def test_any_one_wrong_field_is_refused_or_harmless_even_without_the_checksum(
    version, tmp_path, monkeypatch
):
    path = tmp_path / "m.json"
    files = {1: VERSION_1, 2: VERSION_1.with_name("version2") / "amount.json"}
    document = json.loads((files.get(version) or cards_file(path)).read_text())
    checksum, refused = document["checksum"], 0
    monkeypatch.setattr(storage, "_checksum", lambda document: checksum)
    places = [(parent, key) for parent, key in slots(document) if type(key) is str or key < 2]
    places = places[:: 1 + len(places) // 150]
    for parent, key in places:
        original = parent[key]
        for parent[key] in None, -7, 10**30, "x", []:
            path.write_text(json.dumps(document))
            try:
                model = load(path)
            except ValueError:
                refused += 1
            else:
                row = [1 if model.target.exposure and c.index == 2 else None for c in model.columns]
                assert len(model.predict([row])) == 1
        parent[key] = original
    assert refused > 2 * len(places)


@pytest.mark.parametrize(
    "test",
    [
        {"kind": "threshold", "cuts": [10**30], "blank": False, "below": True},
        {"kind": "ladder", "start": 0, "step": 10**17, "rungs": 9},
        {"kind": "ladder", "start": 0, "step": DAY, "rungs": 10**9},
        {"kind": "ladder", "start": 0, "step": 1e-9, "rungs": 5},
    ],
)
def test_an_absurd_date_cut_or_ladder_is_refused_on_loading(test, tmp_path, monkeypatch):
    path = cards_file(tmp_path / "m.json")
    document = json.loads(path.read_text())
    monkeypatch.setattr(storage, "_checksum", lambda _: document["checksum"])
    at = [own["kind"] for own in document["tests"]].index("ladder")
    document["tests"][at] |= test
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=r"damaged: .*(out of range|slope)"):
        load(path)


def test_fitting_and_predicting_do_not_import_the_file_reader():
    program = "import learner, sys; print(learner.fit([[0], [1]] * 9, [0, 1] * 9).predict([[1]]))"
    subprocess.run(
        [sys.executable, "-c", f"{program}; assert 'msgspec' not in sys.modules"], check=True
    )
