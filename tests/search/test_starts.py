"""Each start finds the kind of concept that it is for, on rows that it has not seen."""

import concepts
import numpy as np
import pytest
from samples import predictions, random_bits, sample_of

from learner.budget import Budget
from learner.graph import Graph
from learner.learn.graphs.objective import Classifier, Objective
from learner.learn.graphs.race import STAGES
from learner.learn.graphs.starts.fringe import Features, disjunction, exclusive_or
from learner.learn.graphs.tree import Entropy, grow
from learner.ordering import ordered
from learner.sample.packed import MAX_TESTS, screened
from learner.table import encode, read_training

STARTS = {name: start for stage in STAGES for name, start in stage.items()}

# start, inputs, rows, concept
CASES = [
    ("tree", 8, 300, concepts.dnf((1,), (-2, 3))),
    ("layers", 6, 600, concepts.greater),
    ("wary layers", 6, 600, concepts.greater),
    ("chain", 10, 2000, concepts.greater),
    ("count", 10, 900, lambda X: np.isin(X.sum(1), [0, 1, 2, 5, 6])),
    ("congruence", 40, 300, concepts.parity(15)),
    ("congruence", 10, 500, lambda X: concepts.value_of(X) % 5 == 0),
    ("votes", 12, 900, lambda X: X[:, :6] @ [3, -2, 2, 1, 1, -1] > 1),
    ("rules", 20, 900, concepts.dnf((1, 2, -3), (4, 5, 6), (-7, 8, 9, 1))),
    ("fringe", 8, 900, lambda X: np.where(X[:, :2].all(1) | X[:, 2:4].all(1), 2, X[:, 4])),
    ("exclusive-or", 24, 600, concepts.parity(4)),
    ("level merging", 10, 700, lambda X: (X[:, :5] & X[:, 5:]).sum(1) % 2 == 1),
]


@pytest.mark.parametrize(("name", "inputs", "rows", "concept"), CASES)
def test_a_start_learns_its_kind_of_concept(name, inputs, rows, concept):
    X, unseen = random_bits(0, rows, inputs), random_bits(1, 400, inputs)
    seeds = STARTS[name](Objective(sample_of(X, concept(X)), 0.6), Budget(1e8))
    assert any(np.array_equal(predictions(seed.graph, unseen), concept(unseen)) for seed in seeds)


@pytest.mark.parametrize("seed", range(3))
def test_level_merging_finds_the_same_small_graph_however_the_columns_are_shuffled(seed):
    X = concepts.all_points(10)
    y = concepts.sum_bit(4)(X)
    shuffled = np.random.default_rng(seed).permutation(X, axis=1)
    (found,) = STARTS["level merging"](Objective(sample_of(shuffled, y), 0.6), Budget(1e8))
    assert np.array_equal(predictions(found.graph, shuffled), y)
    assert len(found.graph.nodes) <= 17


@pytest.mark.parametrize(("name", "inputs", "rows", "concept"), CASES)
def test_the_errors_of_a_result_are_those_of_its_graph(name, inputs, rows, concept):
    X = random_bits(0, rows, inputs)
    y = concept(X) ^ (np.arange(rows) % 150 == 0)
    objective = Objective(sample_of(X, y), 0.6)
    found = list(STARTS[name](objective, Budget(1e8)))
    wrong = [np.sum(predictions(classifier.graph, X) != y) for classifier in found]
    assert found and wrong == [objective.errors(classifier) for classifier in found]


def test_every_start_has_a_case():
    assert {name for name, *_ in CASES} == set(STARTS)


def test_a_tree_grown_from_a_graph_keeps_to_its_order_and_makes_fewer_errors():
    X = random_bits(0, 500, 7)
    sample = sample_of(X, concepts.majority(X))
    base = Graph(((2, ~0, ~1), (1, 0, ~1), (0, 0, 1)), 2)
    grown = grow(Entropy(sample), Budget(), base=base, ordered=True)
    assert grown.levels() is not None
    errors = Objective(sample, 1).errors
    assert errors(Classifier.of(grown)) < errors(Classifier.of(base))


def test_inlined_features_keep_their_meaning():
    X = random_bits(0, 100, 4)
    features = Features(sample_of(X, X[:, 0]))
    both = features.add(disjunction([[(0, True), (1, False)]]))
    odd = features.add(exclusive_or(both, 3))
    assert features.add(disjunction([[(0, False)], [(1, True)]])) is None  # the first, negated
    graph = features.classifier(Graph(((odd, ~0, ~1),), 0)).graph
    assert np.array_equal(predictions(graph, X), (X[:, 0] & ~X[:, 1]) ^ X[:, 3])


def test_a_graph_that_would_explode_is_given_up():
    rng = np.random.default_rng(0)
    terms = [[(int(test), True) for test in rng.choice(60, 3, replace=False)] for _ in range(80)]
    assert ordered(disjunction(terms), Budget(), 2000) is None


def test_a_subsample_keeps_a_rare_class_whole_and_the_classes_in_proportion():
    X = random_bits(0, 60_000, 30)
    sample = sample_of(X, np.arange(len(X)) < 100)
    small = sample.thinned(64)
    assert small.word_count <= 70
    assert np.sum(small.row_classes == 1) == 100
    assert small.class_totals / small.total == pytest.approx([599 / 600, 1 / 600], rel=0.05)


def test_screening_keeps_the_telling_column():
    X = np.random.default_rng(0).random((300, 200))
    sample = encode(read_training(X, X[:, 137] > 0.3))[1]
    kept = screened(sample)
    assert len(kept) <= MAX_TESTS < sample.test_count
    assert set(np.flatnonzero(sample.test_columns == 137)) <= set(kept)
