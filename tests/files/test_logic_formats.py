from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from learner import files


def points(path, *args):
    X, y = files.read(path, *args)
    return sorted(
        zip(
            ("".join(map(str, row)) for row in zip(*X.values(), strict=True)),
            y.tolist(),
            strict=True,
        )
    )


CUBES = st.lists(
    st.tuples(st.text("01-", min_size=3, max_size=3), st.sampled_from("01-~")), max_size=5
)


@given(CUBES, st.sampled_from(["f", "fd", "fr", "fdr", "r", "dr"]))
def test_each_type_means_what_espresso_says(tmp_path_factory, cubes, kind):
    path = tmp_path_factory.mktemp("pla") / "t.pla"
    cubes = [*cubes, ("---", "~")]
    path.write_text(f".i 3\n.o 1\n.type {kind}\n" + "".join(f"{c} {o}\n" for c, o in cubes))
    expected = []
    for point in map("".join, product("01", repeat=3)):
        marks = {o for c, o in cubes if all(a in (b, "-") for a, b in zip(c, point, strict=True))}
        if {"f", "r"} <= set(kind) and marks >= {"0", "1"}:
            with pytest.raises(ValueError, match=r"off here.*also on"):
                files.read(path)
            return
        is_said = kind not in ("fr", "fdr") or marks & {"0", "1"}
        if is_said and not ("d" in kind and "-" in marks):
            expected.append((point, int("1" in marks if "f" in kind else "0" not in marks)))
    assert points(path) == expected


def test_examples_keep_their_repeats(saved):
    text = "# c\n.i 2\n.o 1\n.p 9\n.type fr\n0 1|1\n01 4\n0\n1 0\n.e\n11 1"
    assert points(saved(text, "t.pla")) == [("01", 0), ("01", 1), ("01", 1)]


def test_an_output_is_chosen_by_name_or_number(saved):
    path = saved(".i 1\n.o 2\n.ilb a\n.ob f g\n0 10\n1 01\n", "t.pla")
    assert list(files.read(path, "f")[0]) == ["a"]
    assert points(path, "g") == points(path, "1") == [("0", 0), ("1", 1)]
    assert list(files.read(path)[1]) == list(files.read(path, ["0", "g"])[1]) == ["f", "g"]
    with pytest.raises(ValueError, match=r"--target.*f, g"):
        files.read(path, "h")


def test_each_output_masks_its_own_dont_cares(saved):
    X, y = files.read(saved(".i 2\n.o 2\n00 --\n01 -1\n1- 10\n", "t.pla"))
    assert (X["x0"].tolist(), X["x1"].tolist()) == ([0, 1, 1], [1, 0, 1])
    assert (y["z0"].tolist(), y["z1"].tolist()) == ([None, 1, 1], [1, 0, 0])


@pytest.mark.parametrize("body", [f"{'0' * 99} 1", f".type fr\n{'-' * 99} 1"])
def test_cubes_stay_cubes_past_the_limit(body, saved):
    path = saved(f".i 99\n.o 1\n{body}", "t.pla")
    cubes, y = files.read(path)
    assert len(cubes.cubes) == 1 and y is None
    with pytest.raises(ValueError, match=r"limit.*\.type fr"):
        files.open_table(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("01 1", r"\.i N"),
        (".i 2\n.o 1\n01 1\n0 1\n011 1", "line 4: .* 3 symbols"),
        (".i 2\n.o 1\n01 1\n0x 1", "line 4: a symbol"),
        (".i 2\n.o 1\n.ilb a", ".ilb has 1 names"),
        (".i 2\n.o 1\n.type q", "must be one of"),
        (".mv 3 2 4", "not supported"),
    ],
)
def test_faulty_pla(text, message, saved):
    with pytest.raises(ValueError, match=message):
        files.read(saved(text, "t.pla"))


def test_truth_tables_are_a_specification_of_many_outputs(saved):
    path = saved("0010\n1110\n", "t.truth")
    X, y = files.read(path)
    assert X.is_specification
    assert (X["a"].tolist(), X["b"].tolist()) == ([0, 1, 0, 1], [0, 0, 1, 1])
    assert (y["F0"].tolist(), y["F1"].tolist()) == ([0, 1, 0, 0], [0, 1, 1, 1])
    assert points(path, "1") == points(path, "F1") == [("00", 0), ("01", 1), ("10", 1), ("11", 1)]


@pytest.mark.parametrize(("text", "message"), [("1", "one input"), ("0110\n01", "t.truth: line 2")])
def test_a_faulty_truth_table(text, message, saved):
    with pytest.raises(ValueError, match=message):
        files.read(saved(text, "t.truth"))
