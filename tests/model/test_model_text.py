import re

from hypothesis import given
from models import build_model, models

from learner.graph import Graph
from learner.table import Column, InSet, IsMissing, Threshold

AGE = Column("age", 0, "integer", low=17, high=90)
JOB = Column("job", 1, "category", ("a, b", "cook", "nurse"), has_blanks=True)


def test_a_shared_node_is_printed_once():
    tests = [Threshold(AGE, (30,)), IsMissing(JOB), InSet(JOB, ("a, b", "cook"))]
    graph = Graph(((2, ~0, ~1), (1, 0, ~2), (0, 0, 1)), 2)
    assert str(build_model([AGE, JOB], ["no", "yes"], tests, graph)).splitlines() == [
        "Risk that y = yes: 3 tests, 33 rows, 36% overall",
        "",
        "age <= 30 (22 rows)",
        "|   job is missing -> no, risk 12% (11 rows, 33% of all)",
        "|   job is not missing -> go to [1]",
        "age > 30 -> go to [1]",
        "",
        "[1] (22 rows)",
        "    job in {'a, b', cook} -> yes, risk 88% (11 rows, 33% of all)",
        "    job not in {'a, b', cook} or missing -> no, risk 12% (11 rows, 33% of all)",
        "",
        "A blank that no line names counts as: age > 30.",
    ]


@given(models())
def test_each_edge_takes_one_line_whatever_the_names(model):
    lines = str(model).partition("\n\nA blank")[0].partition("\n\nNote")[0].splitlines()[2:]
    others = r"\[\d+\] \(|[| ]* {8}|.* is predicted from"
    assert sum(bool(line) and not re.match(others, line) for line in lines) == max(
        1, 2 * model.n_nodes
    )


def test_a_threshold_is_printed_in_full():
    column = Column("x", 0, "float")
    for cut in 0.30000000000000004, 1e-17, 2**53 + 1:
        assert str(Threshold(column, (cut,))) == f"x <= {cut!r}"


def test_a_deep_graph_prints_in_short_lines():
    tests = [Threshold(AGE, (cut,)) for cut in range(3000)]
    graph = Graph(tuple((2999 - node, node - 1, ~1) for node in range(3000)), 2999)
    model = build_model([AGE], ["no", "yes"], tests, graph)
    assert max(map(len, str(model).splitlines())) < 120
    assert model.predict_one([3000]) == "no"
