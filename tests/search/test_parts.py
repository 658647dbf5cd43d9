"""Two concepts that are joined come back as two parts, whatever the order of the columns."""

import concepts
import numpy as np
import pytest
from samples import random_bits, sample_of

import learner


def vote(X):
    return X[:, :6] @ [1, 2, 1, 3, 1, 1] > 4


def counter(X):
    return np.isin(X[:, 6:13].sum(1), [3, 4])


JOINS = {
    "or": lambda X: vote(X) | counter(X),
    "and": lambda X: vote(X) & counter(X),
    "xor": lambda X: vote(X) ^ counter(X),
    "else": lambda X: np.where(X[:, 13], vote(X), counter(X)),
}


def fit_and_check(concept, inputs, rows, seed):
    order = np.random.default_rng(seed).permutation(inputs)
    X, unseen = random_bits(seed, rows, inputs), random_bits(99, 2000, inputs)
    model = learner.fit(X[:, order], concept(X))
    assert (model.predict(unseen[:, order]) == concept(unseen)).all()
    return model


@pytest.mark.parametrize("join", JOINS)
def test_each_join_of_a_vote_and_a_counter_is_written_as_its_parts(join):
    model = fit_and_check(JOINS[join], 15, 2000, 0)
    assert len(model.written.parts) == 2 and model.n_nodes == 6 + 7 + 2 + (join == "else")


@pytest.mark.parametrize("seed", range(2))
def test_a_multiplexer_under_a_parity_that_no_single_test_reveals(seed):
    fit_and_check(
        lambda X: concepts.multiplexer(3)(X) ^ concepts.parity(3)(X[:, 11:]), 20, 1000, seed
    )


def test_divisibility_by_seven_is_found_although_a_smaller_prime_tells_something():
    assert fit_and_check(lambda X: concepts.value_of(X) % 7 == 0, 12, 1000, 0).n_nodes == 12


def test_a_relabelled_sample_keeps_each_row_and_its_weight():
    X, weights = random_bits(0, 300, 12), np.arange(300) % 3 * 20 + 1
    sample = sample_of(X, X[:, 0], weights)
    first, second = sample.vectors[1:3]
    found = sample.relabelled([first & ~second, first & second])
    expected = [
        sample.cross(rows[None], sample.vectors)[0] for rows in (first & ~second, first & second)
    ]
    assert found.passing == pytest.approx(np.array(expected))
