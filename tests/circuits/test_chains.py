import numpy as np
import pytest

import learner
from learner.budget import Budget
from learner.learn.graphs.objective import Objective
from learner.learn.graphs.starts.parities import chain
from learner.table import encode, read_training


def comparisons(bits, rows, random):
    """Two words that share a prefix of random length, so that every bit matters."""
    a, b = random.random((2, rows, bits)) < 0.5
    b = np.where(np.arange(bits) < random.integers(bits, size=(rows, 1)), a, b)
    return np.hstack([a, b]), (a & ~b)[np.arange(rows), (a != b).argmax(1)]


def seeds(X, y):
    objective = Objective(encode(read_training(X, y))[1], 1.0)
    return objective, list(chain(objective, Budget(1e8)))


def test_a_comparator_of_32_bits_is_found_whole():
    random = np.random.default_rng(0)
    order = random.permutation(64)
    (X, y), (X_new, y_new) = (comparisons(32, 6000, random) for _ in range(2))
    model = learner.fit(X[:, order], y)
    assert model.n_nodes == 95 and (model.predict(X_new[:, order]) == y_new).all()


@pytest.mark.parametrize("noise", [0, 0.05])
def test_links_may_have_either_sign_and_some_noise(noise):
    random = np.random.default_rng(1)
    X, y = comparisons(12, 5000, random)
    flips = random.random(5000) < noise
    objective, (seed,) = seeds(X ^ (random.random(24) < 0.5), y ^ flips)
    assert objective.errors(seed) == flips.sum()


def test_no_chain_is_seen_in_a_vote_or_in_noise():
    X = np.random.default_rng(2).random((2000, 41)) < 0.5
    assert not seeds(X, X.sum(1) > 20)[1] and not seeds(X[:, 1:], X[:, 0])[1]


def test_the_top_bit_of_a_wide_sum_is_learned():
    random = np.random.default_rng(3)
    X = random.random((6000, 512)) < 0.5
    carry = np.zeros(6000, bool)
    for a, b in X.T.reshape(256, 2, -1):
        y, carry = a ^ b ^ carry, np.where(a == b, a, carry)
    X = X[:, random.permutation(512)]
    assert np.mean(learner.fit(X[:3000], y[:3000]).predict(X[3000:]) != y[3000:]) < 0.02
