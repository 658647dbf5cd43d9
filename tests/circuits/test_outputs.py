import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import learner
from learner.graph import NO, YES, Graph
from learner.learn.config import Config
from learner.learn.graphs.auto import Auto
from learner.learn.logic.chain import learn_each
from learner.learn.selection import fit_output
from learner.settings import settings
from learner.table import read_training
from learner.written import Line, Written, card_of, lines_of

RNG = np.random.default_rng(0)
X = {"age": RNG.integers(18, 80, 300), "pet": RNG.choice(["cat", "dog", "eel"], 300)}
Y = {
    "old": X["age"] > 50,
    "kind": np.where(X["pet"] == "eel", "fish", np.where(X["age"] > 50, "lap", "yard")),
    "noisy": (X["age"] > 30) ^ (RNG.random(300) < 0.1),
}


def test_each_output_predicts_as_it_would_alone(tmp_path):
    model = learner.fit(X, Y)
    model.save(tmp_path / "m.json")
    loaded = learner.load(tmp_path / "m.json")
    assert model.outputs == list(Y) and str(loaded) == str(model)
    for at, (name, y) in enumerate(Y.items()):
        alone = learner.fit(X, y).predict(X).tolist()
        for copy in model, loaded, pickle.loads(pickle.dumps(model)), model.ordered():
            assert copy.predict(X)[:, at].tolist() == copy.output(name).predict(X).tolist() == alone
            assert copy.predict_one({key: X[key][0] for key in X})[at] == alone[0]
            assert copy.predict_proba(X)[at] == pytest.approx(model.output(at).predict_proba(X))
        assert model.output(name).node_counts[-1].sum() == 300


@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_name_their_outputs(wrap):
    model = learner.fit(X, wrap({name: Y[name] for name in ("old", "kind")}))
    assert model.outputs == ["old", "kind"]
    assert model.classes == [[False, True], ["fish", "lap", "yard"]]


def test_outputs_share_nodes():
    old = Y["old"] * 1
    for y in np.column_stack([old, old]), np.column_stack([old, old]).tolist():
        model = learner.fit(X, y)
        assert (model.outputs, model.n_nodes) == (["y0", "y1"], 1)


def test_a_masked_label_is_a_dont_care():
    is_cat = X["pet"] == "cat"
    model = learner.fit(X, {"a": np.ma.array(Y["old"] ^ is_cat, mask=is_cat), "b": is_cat})
    assert (model.predict(X) == np.column_stack([Y["old"], is_cat])).all()


def test_the_node_limit_is_for_all_outputs():
    assert learner.fit(X, Y, max_nodes=2).n_nodes <= 2


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ({"a": Y["old"], "b": Y["old"][1:]}, "output 'b'.*300 rows"),
        ({"a": Y["old"], "b": [None] * 300}, "output 'b'.*missing"),
        (pd.DataFrame([[0, 1]] * 300, columns=["a", "a"]), "distinct names"),
        ([[0, 1]] * 299 + [[0]], "every row"),
    ],
)
def test_faulty_outputs(y, message):
    with pytest.raises(ValueError, match=message):
        learner.fit(X, y)


def test_joining_keeps_parts_apart_and_cards_whole():
    first, second = (Graph(((test, NO, YES),), 0) for test in (0, 1))
    asking = [Written(((~0, NO, YES),), (0,), (), (p,), ("p",)) for p in (first, second, first)]
    written, _ = Written.joined(asking)
    assert (written.parts, written.names, written.roots) == ((first, second), ("p", "A"), (0, 1, 0))
    card = card_of([Line(((0, side), (1, True)), (1,)) for side in (False, True, True)])
    assert lines_of(Written.joined([card, card])[0].output(1)) == lines_of(card)


def sums(bits, pairs, order):
    a, b = pairs
    columns = [(f"{word}{k}", v >> k & 1) for word, v in (("a", a), ("b", b)) for k in range(bits)]
    return dict(columns[at] for at in order), {f"s{k}": a + b >> k & 1 for k in range(bits, -1, -1)}


def test_an_adder_is_exact_from_a_sample_with_shuffled_columns():
    random = np.random.default_rng(0)
    order = random.permutation(16)
    model = learner.fit(*sums(8, random.integers(256, size=(2, 2000)), order))
    X, Y = sums(8, divmod(np.arange(1 << 16), 256), order)
    assert (model.predict(X) == np.column_stack(list(Y.values()))).all()
    assert model.n_nodes <= 9 * 8


def test_a_learned_output_serves_a_noisy_one_as_a_part(tmp_path):
    random = np.random.default_rng(0)
    X = random.integers(2, size=(1500, 9))
    inner = X[:, 0] & X[:, 1] | X[:, 2] & X[:, 3] | X[:, 4] & X[:, 5]
    outer = inner ^ X[:, 6]
    model = learner.fit(X, {"outer": outer ^ (random.random(1500) < 0.03), "inner": inner})
    model.save(tmp_path / "m.json")
    assert "inner" in model.output("outer").written.names and model.n_nodes <= 10
    for copy in model, learner.load(tmp_path / "m.json"), model.ordered():
        assert (copy.predict(X) == np.column_stack([outer, inner])).all()
    assert len(model.columns) == 9 and sum(model.column_counts[0].values()) == 1500


def test_an_output_is_offered_only_its_neighbours(monkeypatch):
    monkeypatch.setattr(settings, "chain_width", 2)
    X, offered = np.random.default_rng(0).random((200, 8)) < 0.5, []
    trainings = [
        replace(read_training(X, X[:, k] & X[:, 7]), target_name=f"y{k}") for k in range(6)
    ]

    def learn(training, config):
        offered.append([training.columns[at].name for at in training.cells if at >= 8])
        return fit_output(training, config, Auto())

    learn_each(trainings, learn, Config(event=1), may_chain=True)
    assert offered[:3] == [["y1", "y2"], ["y0", "y2"], ["y1", "y3"]]
    assert len(offered) <= 3 * 6 and max(map(len, offered)) == 2


def test_links_may_be_votes_and_parities_and_may_ask_each_other(tmp_path):
    random = np.random.default_rng(1)
    X, new = random.random((2, 1500, 14)) < 0.5

    def outputs(X):
        vote = X[:, :7].sum(1) > 3
        odd = vote ^ (X[:, 7:12].sum(1) % 2 == 1)
        return {"last": odd & X[:, 12] | X[:, 13], "odd": odd, "vote": vote}

    Y = outputs(X)
    model = learner.fit(X, Y | {"noise": random.random(1500) < 0.5})
    model.save(tmp_path / "m.json")
    for copy in model, learner.load(tmp_path / "m.json"):
        assert (copy.predict(new)[:, :3] == np.column_stack(list(outputs(new).values()))).all()
        assert str(copy) == str(model)
