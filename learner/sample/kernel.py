"""The popcount kernel, and the entropy of the counts that it returns."""

from collections.abc import Callable
from functools import partial

import numpy as np

BLOCK_WORDS = 1 << 15  # the temporaries of one block stay in the processor's cache
DENSE_GROUPS = 64  # up to this many groups, a matrix product adds up the words fastest
LONG_WORDS = 48  # from this length on, running along the words beats running across the vectors


def cross(
    left: np.ndarray, right: np.ndarray, weights: np.ndarray, combine: np.ufunc = np.bitwise_and
) -> np.ndarray:
    """Weighted popcounts of every `left` vector combined with every `right` vector.

    `weights` is (groups, words) and the result is (groups, left, right). The weights are whole
    numbers, so the sums are exact in whatever order they are added. Each group's words are one run,
    and the runs are in order.

    >>> rows = np.array([[0b0111], [0b1100]], np.uint64)
    >>> cross(rows, rows, np.ones((1, 1))).tolist()
    [[[3.0, 1.0], [1.0, 2.0]]]
    """
    if len(left) > len(right):
        return cross(right, left, weights, combine).transpose(0, 2, 1)
    groups, words = weights.shape
    add_up = partial(np.matmul, weights) if groups <= DENSE_GROUPS else _run_adder(weights)
    counts = np.empty((groups, len(left), len(right)), weights.dtype)
    width = max(1, min(len(right), BLOCK_WORDS // words))
    height = max(1, BLOCK_WORDS // (words * width))
    for j in range(0, len(right), width):
        columns = right[j : j + width]
        if words < LONG_WORDS:
            columns = np.ascontiguousarray(columns.T)
        for i in range(0, len(left), height):
            rows = left[i : i + height]
            if words < LONG_WORDS:
                ones = np.bitwise_count(combine(rows.T[:, :, None], columns[:, None, :]))
                block = ones.reshape(words, -1).astype(weights.dtype)
            else:
                ones = np.bitwise_count(combine(rows[:, None, :], columns))
                block = ones.reshape(-1, words).astype(weights.dtype).T
            sums = add_up(block)
            counts[:, i : i + height, j : j + width] = sums.reshape(groups, len(rows), -1)
    return counts


def _run_adder(weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The product with `weights`, in time that does not grow with the number of groups."""
    by_word, is_empty = weights.sum(0)[:, None], ~weights.any(1)
    starts = (weights != 0).argmax(1)[~is_empty]

    def add_up(block: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(weights), block.shape[1]), weights.dtype)
        sums[~is_empty] = np.add.reduceat(block * by_word, starts)
        return sums

    return add_up


def _n_log_n(counts: np.ndarray) -> np.ndarray:
    return counts * np.log2(np.maximum(counts, 1e-9))


def entropy_bits(counts: np.ndarray) -> np.ndarray:
    """Rows times entropy, for class counts along the first axis.

    >>> float(entropy_bits(np.array([4.0, 4.0])))
    8.0
    """
    return _n_log_n(np.add.reduce(counts)) - np.add.reduce(_n_log_n(counts))


def split_bits(totals: np.ndarray, passing: np.ndarray) -> np.ndarray:
    """The entropy left when rows with class counts `totals` are split by each test (last axis)."""
    return entropy_bits(passing) + entropy_bits(totals[..., None] - passing)
