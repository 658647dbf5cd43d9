"""The smog paper's worked examples, codes and options."""

import math

import concepts
import numpy as np
import pytest

import learner
from learner.budget import Budget
from learner.graph import Graph
from learner.learn.config import Config
from learner.learn.graphs.draft import Draft
from learner.learn.graphs.moves import Scores, remove_one_node
from learner.learn.graphs.objective import Objective
from learner.learn.graphs.smog import restrict
from learner.learn.graphs.starts.fringe import Features, fringe_features, fulfringe
from learner.learn.graphs.tree import Entropy, grow
from learner.objective.length import paper_graph_bits
from learner.objective.targets import exception_bits
from learner.ordering import ordered
from learner.table import encode, read_training

POINTS = concepts.all_points(4)
X1, X2, X3, X4 = POINTS.T
FIGURE_1 = X1 & X2 | X3 & X4


def sample_of(X, y):
    return encode(read_training(X, y), "smog")[1]


def truth_table(graph, points=POINTS):
    def label(point, ref):
        while ref >= 0:
            test, *children = graph.nodes[ref]
            ref = children[int(point[test])]
        return ~ref

    return [label(point, graph.root) for point in points]


def noisy_dnf(seed, row_count=300):
    rng = np.random.default_rng(seed)
    X = concepts.random_points(rng, row_count, 8)
    return X, concepts.dnf((1, 2), (3, 4, -5))(X) ^ (rng.random(row_count) < 0.05)


def test_figure_1_the_tree_repeats_a_subtree_and_the_graph_does_not():
    sample = sample_of(POINTS, FIGURE_1)
    tree = grow(Entropy(sample), Budget())
    assert len(tree.nodes) == 6
    assert len(Draft.of(ordered(tree, Budget()), Objective(sample, 1.0, paper=True))) == 4
    model = learner.fit(POINTS.repeat(8, axis=0), FIGURE_1.repeat(8), method="smog")
    assert model.n_nodes == 4
    assert (model.predict(POINTS) == FIGURE_1).all()


def test_figure_4_fulfringe_builds_two_ands_and_then_their_or():
    features = Features(sample_of(POINTS, FIGURE_1))
    sizes, made = [], []
    for _ in range(3):
        tree = grow(Entropy(features.sample()), Budget())
        sizes.append(len(tree.nodes))
        added = [features.add(definition) for definition in fringe_features(tree, negative=0)]
        tables = (
            truth_table(features.classifier(features.definitions[n]).graph) for n in added if n
        )
        made.append(sorted(tables))
    x5, x6 = (X1 & X2).tolist(), (X3 & X4).tolist()
    assert sizes == [6, 2, 1]
    assert made == [sorted([x5, x6]), [FIGURE_1.tolist()], []]
    assert truth_table(fulfringe(features.primitives, Budget()).graph) == FIGURE_1.tolist()


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([(1, ~0, ~1), (0, ~0, 0)], X1 & X2),
        ([(1, ~1, ~0), (0, 0, ~0)], ~X1 & ~X2),
        ([(1, ~0, ~1), (0, 0, ~1)], X1 | X2),
        ([(2, ~0, ~1), (1, 0, ~1), (0, 1, ~1)], X1 | X2),  # with an inner node on the other side
        ([(1, ~0, ~1), (1, ~1, ~0), (0, 0, 1)], X1 ^ X2),
    ],
)
def test_figure_3_the_three_rows_of_patterns(nodes, expected):
    found = fringe_features(Graph(tuple(nodes), len(nodes) - 1), negative=0)
    assert expected.tolist() in [truth_table(definition) for definition in found]


def test_the_graph_code_of_figure_1_by_hand():
    nodes = {0: (3, ~0, ~1), 1: (2, ~0, 0), 2: (1, 1, ~1), 3: (0, 1, 2)}
    # The walk: x1, x3, 0, x4, 0, 1, x2, x3 again, 1. Each item starts with one bit.
    variables_left, nodes_described = [4, 3, 2, 3], [4, 5, 5, 6, 6]
    expected = 9 + sum(map(math.log2, variables_left + nodes_described))
    assert paper_graph_bits(nodes, 3, test_count=4, class_count=2) == pytest.approx(expected)


@pytest.mark.parametrize(("rows", "errors"), [(16, 0), (100, 7), (1000, 400)])
def test_the_exception_code_is_equation_5(rows, errors):
    expected = math.log2(rows) + math.log2(math.comb(rows, errors))
    assert exception_bits(rows, errors, 2, paper=True) == pytest.approx(expected)


def test_restrict_takes_conflicting_rows_as_dont_cares():
    X = np.vstack([POINTS, *[POINTS[:1]] * 3])
    [seed] = restrict(Objective(sample_of(X, [*X4, True, True, True]), 1), Budget())
    assert seed.graph == Graph(((3, ~0, ~1),), 0)


def test_restrict_is_the_same_where_unique_gives_its_inverse_as_a_column(monkeypatch):
    def as_in_numpy_2_0_0(rows, unique=np.unique, **options):
        distinct, inverse = unique(rows, **options)
        return distinct, inverse.reshape(-1, 1) if "axis" in options else inverse

    objective = Objective(sample_of(POINTS, FIGURE_1), 1)
    monkeypatch.setattr(np, "unique", as_in_numpy_2_0_0)
    [seed] = restrict(objective, Budget())
    assert truth_table(seed.graph) == FIGURE_1.tolist()


def test_remove_node_gains_are_one_node_less_the_added_error_bits():
    X, y = noisy_dnf(0)
    sample = sample_of(X, y)
    draft = Draft.of(
        grow(Entropy(sample), Budget(), 25, ordered=True), Objective(sample, 1.0, paper=True)
    )
    checked = 0
    for gain, edit in remove_one_node(Scores(draft, Budget(), set())):
        if trial := draft.edited(edit):
            errors = np.sum(truth_table(trial.graph(), X) != y)
            loss = exception_bits(len(y), errors, 2, paper=True) - draft.error_bits
            assert gain == pytest.approx(draft.node_cost - loss)
            assert len(trial) < len(draft)
            checked += 1
    assert checked > 5


def test_the_model_has_no_more_nodes_than_the_search_left():
    X, y = concepts.won_boards()
    found = learner.Smog().learn(Objective(sample_of(X, y), 1.0, paper=True), Config())
    assert 0 < learner.fit(X, y, method="smog").n_nodes <= found.written.size


def test_figure_10_mux11_ends_at_its_minimum_from_the_tree_alone():
    rng = np.random.default_rng(0)
    points = concepts.random_points(rng, 900, 32)
    X, y = points[:, rng.permutation(32)], concepts.multiplexer(3)(points)
    model = learner.fit(X, y, method=learner.Smog(entropy_threshold=1e-9))
    assert len(grow(Entropy(sample_of(X, y)), Budget()).nodes) > 50
    assert model.n_nodes == 15
    assert (model.predict(X) == y).all()


@pytest.mark.parametrize(
    "method", ["smog", learner.Smog(best_gain=True), learner.Smog(entropy_threshold=0.4)]
)
def test_every_mode_sees_through_noise(method):
    model = learner.fit(*noisy_dnf(1), method=method)
    points = concepts.all_points(8)
    assert (model.predict(points) == concepts.dnf((1, 2), (3, 4, -5))(points)).all()


def test_the_weight_of_note_3_trades_nodes_for_errors():
    light, heavy = (learner.fit(*noisy_dnf(2), method="smog", graph_weight=w) for w in (0.3, 5))
    assert light.n_nodes > heavy.n_nodes
    assert light.description_length.error_bits < heavy.description_length.error_bits


def test_a_high_entropy_threshold_stops_the_tree_at_its_root():
    assert learner.fit(*noisy_dnf(3), method=learner.Smog(entropy_threshold=1)).n_nodes <= 1


def test_a_negative_entropy_threshold_is_refused():
    with pytest.raises(ValueError, match="0 or more"):
        learner.Smog(entropy_threshold=-1)
