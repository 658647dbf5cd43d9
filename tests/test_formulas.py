"""A concept comes back as the formula that it is, whichever start first gets its labels right."""

import numpy as np
import pytest
from samples import random_bits

import learner


def flipped(y, share, seed=0):
    return y ^ (np.random.default_rng(seed).random(len(y)) < share)


@pytest.mark.parametrize("seed", range(4))
def test_a_small_parity_reads_as_an_odd_number(seed):
    X = random_bits(seed, 900, 16)
    model = learner.fit(X, X[:, :4].sum(1) % 2)
    assert model.n_nodes == 4 and "an odd number of" in str(model)


def test_a_parity_is_found_with_a_third_of_its_labels_flipped():
    X = random_bits(1, 2000, 20)
    y = X[:, :6].sum(1) % 2 == 1
    assert (learner.fit(X, flipped(y, 0.3)).predict(X) == y).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_parity_of_uneven_thresholds_takes_one_test_for_each(seed):
    X = np.random.default_rng(seed).random((2000, 8))
    y = (X[:, :4] > [0.43, 0.58, 0.52, 0.46]).sum(1) % 2
    model = learner.fit(X, y)
    assert model.n_nodes == 4 and (model.predict(X) == y).all()


@pytest.mark.parametrize("noise", [0, 0.1])
def test_terms_that_share_tests_read_as_rules_and_noise_adds_none(noise):
    X = random_bits(1, 2000, 20)
    terms = [0, 1, 2, 3], [0, 4, 5, 6], [1, 4, 7, 8], [2, 5, 7, 9], [3, 6, 8, 10]
    y = np.any([X[:, term].all(1) for term in terms], axis=0)
    model = learner.fit(X, flipped(y, noise))
    assert (model.form, model.n_nodes) == ("rules", 20) and (model.predict(X) == y).all()


def test_two_classes_in_more_stripes_than_there_are_candidates():
    X = np.random.default_rng(0).random((8000, 2))
    y = (X[:, 0] * 40).astype(int) % 2
    model = learner.fit(X, y)
    assert model.n_nodes == 39 and (model.predict(X) == y).all()
