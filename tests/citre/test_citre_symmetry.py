"""Formulas, their orbits, and the helpers for grids."""

import concepts
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import learner
from learner import citre
from learner.citre.formulas import Parts, join
from learner.citre.symmetry import read_symmetries, share_tests
from learner.graph import NO, YES, Graph, select
from learner.table import encode, read_training

GRID = citre.Grid(concepts.SQUARES)


def board_problem(symmetries=()):
    training = read_training(*concepts.won_boards())
    moves = read_symmetries(symmetries, training.columns)
    _, tests, sample = share_tests(training, *encode(training), moves)
    return citre.Problem(sample, tests, moves=moves)


PROBLEM = board_problem()


def pattern(text, problem=PROBLEM):
    """The conjunction of pieces such as '11x 12o'."""
    by_text = {str(found): found for found in problem.primitives}
    return join("and", [by_text[f"pos{word[:2]} = {word[2:]}"] for word in text.split()])


FORMULAS = st.recursive(
    st.sampled_from(PROBLEM.primitives[:8]),
    lambda parts: st.one_of(
        parts.map(lambda formula: ~formula),
        st.builds(join, st.sampled_from(["and", "or", "xor"]), st.tuples(parts, parts)),
    ),
    max_leaves=10,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(FORMULAS, FORMULAS)
def test_operators_and_written_parts_agree_with_bit_arithmetic(a, b):
    rows, sample = PROBLEM.rows, PROBLEM.sample
    for formula, expected in [
        (a & b, rows(a) & rows(b)),
        (a | b, rows(a) | rows(b)),
        (a ^ b, rows(a) ^ rows(b)),
        (~a, rows(a) ^ sample.rows),
    ]:
        assert (rows(formula) == expected).all()
        written = Parts(PROBLEM.number).written(Graph(((0, NO, YES),), 0), [formula])
        holds = written.with_parts(sample.vectors, sample.rows)
        assert (select(written.graph, holds, (sample.rows * 0, sample.rows)) == expected).all()


def test_equal_conjunctions_are_one_formula():
    assert pattern("11x 12x") & pattern("13x 12x") == pattern("13x 12x 11x")


@pytest.mark.parametrize(
    ("symmetries", "text", "image_count"),
    [
        (GRID.symmetries(), "11x 12x 13x", 4),
        (GRID.symmetries(), "11x 22x 33x", 2),
        (GRID.symmetries(), "11x 12o", 8),
        (GRID.reflections(), "11x 12x 13x", 2),
        (GRID.rotations(), "11x 12o", 4),
        (GRID.translations(), "22x 23x", 6),
        (GRID.translations(wrap=True), "22x 23x", 9),
        (GRID.translations() + GRID.rotations(), "21x 22x 23x", 6),
    ],
)
def test_orbit_sizes(symmetries, text, image_count):
    problem = board_problem(symmetries)
    wide = problem.anywhere(pattern(text, problem))
    assert len(set(wide.images)) == image_count
    assert all(problem.anywhere(image) == wide for image in wide.images)
    assert problem.bits(wide) < problem.bits(pattern(text, problem)) + 3


def test_a_pattern_with_no_other_image_stays_as_it_is():
    problem = board_problem(GRID.translations())
    assert problem.anywhere(pattern("11x 22x 33x", problem)) is None


def test_an_orbit_past_the_limit_is_left_out():
    X = concepts.random_points(np.random.default_rng(0), 60, 40)
    training = read_training(X, X[:, 0])
    moves = read_symmetries([np.roll(np.arange(40), 1), {0: 1, 1: 0}], training.columns)
    _, tests, sample = share_tests(training, *encode(training), moves)
    problem = citre.Problem(sample, tests, moves=moves)
    a, b, c = problem.primitives[:3]
    assert len(problem.anywhere(a & b).images) == 780
    assert problem.anywhere(a & b & c) is None


def test_symmetric_features_of_real_numbers_are_exactly_invariant():
    rng = np.random.default_rng(0)
    X, X_test = rng.random((200, 4)), rng.random((500, 4))
    y = ((X > 0.6) & (np.roll(X, 1, axis=1) > 0.6)).any(axis=1)
    result = citre.fit(X, y, symmetries=[[1, 2, 3, 0]], max_rounds=1)
    wide = [name.startswith("anywhere") for name in result.constructed_names]
    turned = result.transform(np.roll(X_test, 1, axis=1))
    assert any(wide)
    assert (result.transform(X_test) == turned)[:, wide].all()


@pytest.mark.parametrize("fit", [citre.fit, learner.fit])
def test_translation_finds_a_pair_where_its_piece_was_never_seen(fit):
    rng = np.random.default_rng(0)
    X = rng.choice(["x", "o", "."], (300, 6))
    X[:, 5] = rng.choice(["o", "."], 300)
    y = ((X[:, :-1] == "x") & (X[:, 1:] == "x")).any(axis=1)
    model = fit(X, y, symmetries=citre.Grid([range(6)]).translations())
    assert model.predict([list("....xx"), list("x....x")]).tolist() == [True, False]


@pytest.mark.parametrize("guide", [{"knowledge": GRID.in_line}, {"symmetries": GRID.symmetries()}])
def test_parts_are_learned_on_their_own_tests_beside_a_guided_start(guide):
    for number in range(6):
        X, y, _, _ = concepts.draw_boards(concepts.seeded("boards", number), 100)
        model = learner.fit(X, y, **guide)
        assert np.mean(model.predict(X) == y) >= pd.Series(y).value_counts(normalize=True).max()


def test_a_graph_from_pooled_tests_can_be_saved(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).choice(["x", "o", None], (200, 3)), columns=[*"abc"])
    X["c"] = X.c.replace("x", "o")
    y = (X.a == "x") & (X.b == "x")
    model = learner.fit(X, y, symmetries=[["b", "c", "a"]])
    model.save(tmp_path / "model.json")
    assert (learner.load(tmp_path / "model.json").predict(X) == y).all()


def test_symmetries_by_name_position_or_dict_are_alike():
    columns = read_training({"a": [0, 1], "b": [1, 0], "c": [1, 0]}, [0, 1]).columns
    forms = [["b", "a", "c"]], [(1, 0, 2)], np.array([[1, 0, 2]]), [{"a": "b", "b": "a"}]
    assert all(read_symmetries(form, columns) == [{0: 1, 1: 0, 2: 2}] for form in forms)


@pytest.mark.parametrize(
    ("symmetries", "message"),
    [
        ([["a", "b"]], "lists 2 columns but the table has 3"),
        ([["a", "a", "c"]], "both 'a' and 'b'"),
        ([{"a": "b"}], "both 'a' and 'b'"),
        ([["a", "b", "d"]], "'d', which is no column"),
        ([["c", "b", "a"]], "integer column 'a' to the category column 'c'"),
        ([1, 0, 2], "lone one in a list"),
        ({"a": "b"}, "must be a list"),
    ],
)
@pytest.mark.parametrize("fit", [citre.fit, learner.fit])
def test_bad_symmetries(fit, symmetries, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit({"a": [0, 1], "b": [1, 0], "c": ["u", "v"]}, [0, 1], symmetries=symmetries)


@pytest.mark.parametrize(
    ("first", "second", "admitted"),
    [
        ("11x", "12x", {"adjacent", "in_line", "corners", "same_piece"}),
        ("11x", "32o", {"corners"}),  # the pair that the paper rejects on both grounds
        ("12o", "32o", {"in_line", "same_piece"}),
        ("13x 22x", "31x", {"adjacent", "in_line", "corners", "same_piece"}),
        ("12x 22x", "23o", {"adjacent"}),
    ],
)
def test_grid_knowledge(first, second, admitted):
    rules = GRID.adjacent, GRID.in_line, GRID.corners, citre.same_piece
    assert {rule.__name__ for rule in rules if rule(pattern(first), pattern(second))} == admitted


def test_knowledge_refuses_denials_and_columns_off_the_grid():
    assert not citre.same_piece(pattern("11x"), ~pattern("12x"))
    top = citre.Grid([[0, 1, 2]])
    assert top.in_line(pattern("11x"), pattern("13x"))
    assert not top.in_line(pattern("11x"), pattern("22x"))


def test_an_oblong_grid_has_a_half_turn():
    assert citre.Grid([[0, 1, 2], [3, 4, 5]]).rotations() == [{k: 5 - k for k in range(6)}]


@pytest.mark.parametrize("rows", [[], [[]], ["a", "b"], [0, 1], [["a"], ["b", "c"]], [["a", "a"]]])
def test_bad_grids(rows):
    with pytest.raises(ValueError, match="grid"):
        citre.Grid(rows)
