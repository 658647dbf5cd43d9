import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import random_graph

from learner.graph import Graph
from learner.learn.graphs.objective import Classifier
from learner.learn.graphs.thresholds import Rows, move_thresholds
from learner.table import Threshold, encode, read_training
from learner.table.decimals import short_cut
from learner.table.scalars import DAY

STUMP = Graph(((0, ~1, ~0),), 0)
FLOATS = st.floats(allow_nan=False).filter(lambda value: value != -1.7976931348623157e308)


@given(st.lists(FLOATS, min_size=2, max_size=2, unique=True), st.booleans())
def test_a_float_cut_is_finite_and_parts_its_gap(pair, is_adjacent):
    low, high = sorted(pair)
    high = math.nextafter(low, high) if is_adjacent and low != -math.inf else high
    cut = short_cut("float", low, high)
    assert math.isfinite(cut)
    assert low <= cut < high


@given(st.integers(-(2**70), 2**70), st.integers(1, 10**6))
def test_an_integer_cut_is_whole_and_near_the_middle(low, gap):
    cut = short_cut("integer", low, low + gap)
    assert type(cut) is int
    assert gap // 4 - 1 <= cut - low <= min(gap - 1, 3 * gap / 4)


@pytest.mark.parametrize(
    ("kind", "low", "high", "cut"),
    [
        ("float", 0.1, 0.2, 0.15),
        ("float", -0.9, 1.2, 0),
        ("float", 1.9, 3.3, 2.6),
        ("float", 4.2, math.inf, 5),
        ("date", 0, 5 * DAY, 2 * DAY),
        ("datetime", DAY - 7, DAY + 9, DAY),
    ],
)
def test_cuts_are_short(kind, low, high, cut):
    assert short_cut(kind, low, high) == cut


def moved_stump(x, y, cut, **options):
    training = read_training({"x": x}, y, **options)
    rows = Rows(training, [Threshold(training.columns[0], (cut,))])
    move_thresholds(rows, Classifier.of(STUMP))
    return rows.tests[0].cuts


def test_of_equally_good_gaps_the_middle_one_wins():
    assert moved_stump([1, 2, 3, 4, 5, 6, 20, 21], [0, 0, 1, 0, 1, 0, 1, 1], 2) == (4,)


def test_weights_decide_between_gaps():
    weights = [1, 1, 5, 1, 1, 1]
    assert moved_stump([1, 2, 3, 4, 20, 21], [0, 0, 1, 0, 1, 1], 10, sample_weight=weights) == (2,)


@given(st.integers(0, 10_000))
def test_moving_never_adds_errors_and_keeps_thresholds_apart(seed):
    random = np.random.default_rng(seed)
    X = np.column_stack([random.integers(0, 9, 60), random.normal(size=60).round(1)])
    y = X.sum(axis=1) + random.normal(size=60) > 4
    X[random.random(X.shape) < 0.1] = np.nan
    training = read_training(X, y, random.integers(1, 4, 60))
    offered = encode(training)[0]
    tests = [offered[k] for k in random.choice(len(offered), 6, replace=False)]
    graph, rows = random_graph(random, len(tests), 2), Rows(training, tests)
    before = rows.errors(Classifier.of(graph))
    move_thresholds(rows, Classifier.of(graph))
    assert Rows(training, rows.tests).errors(Classifier.of(graph)) <= before
    asked = sorted({test for test, _, _ in graph.nodes})
    tests, moved = [tests[k] for k in asked], [rows.tests[k] for k in asked]
    for index, values in enumerate(X.T):
        pairs = zip(tests, moved, strict=True)
        cuts = [
            (a.cuts, b.cuts) for a, b in pairs if a.column.index == index and hasattr(a, "cuts")
        ]
        below = [np.count_nonzero(values <= new[0]) for _, new in sorted(cuts)]
        assert all(first < second for first, second in pairwise(below))
