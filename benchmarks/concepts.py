"""Generated problems for the benchmarks: Boolean concepts and tic-tac-toe boards.

A concept maps a Boolean matrix, one row an instance, to one Boolean label a row.
"""

import itertools
import zlib
from functools import cache

import numpy as np
import pandas as pd


def seeded(*words):
    """A generator that depends on `words` alone, so a problem can be run by itself."""
    return np.random.default_rng(zlib.crc32(" ".join(map(str, words)).encode()))


def all_points(input_count):
    return np.array(list(itertools.product([False, True], repeat=input_count)))


def random_points(rng, row_count, input_count):
    return rng.integers(2, size=(row_count, input_count)).astype(bool)


def value_of(bits):
    """Each row as a number, most significant bit first."""
    return sum(column.astype(int) << place for place, column in enumerate(bits.T[::-1]))


def dnf(*terms):
    """An or of ands. Literal k stands for input k, counted from 1, and -k for its negation."""

    def concept(points):
        labels = np.zeros(len(points), bool)
        for term in terms:
            labels |= np.logical_and.reduce([points[:, abs(k) - 1] ^ (k < 0) for k in term])
        return labels

    return concept


def random_dnf(rng, input_count, term_count, literal_count):
    """Each term has distinct inputs, and each literal is negated by a fair coin."""
    shape = (term_count, literal_count)
    inputs = [rng.permutation(input_count)[:literal_count] + 1 for _ in range(term_count)]
    return dnf(*(inputs * rng.choice([-1, 1], shape)))


def multiplexer(address_count):
    """The first inputs are an address, which picks one of the inputs after them."""

    def concept(points):
        address = value_of(points[:, :address_count])
        return np.take_along_axis(points[:, address_count:], address[:, None], axis=1).ravel()

    return concept


def parity(input_count):
    return lambda points: np.logical_xor.reduce(points[:, :input_count], axis=1)


def sum_bit(place):
    """One bit of the sum of the numbers in a row's two halves."""
    return lambda points: sum(map(value_of, np.hsplit(points, 2))) >> place & 1 == 1


def substring(pattern):
    def concept(points):
        windows = np.lib.stride_tricks.sliding_window_view(points, len(pattern), axis=1)
        return (windows == [digit == "1" for digit in pattern]).all(axis=2).any(axis=1)

    return concept


def majority(points):
    return 2 * points.sum(axis=1) > points.shape[1]


def palindrome(points):
    return (points == points[:, ::-1]).all(axis=1)


def prime(points):
    return np.array([n > 1 and all(n % d for d in range(2, n)) for n in value_of(points)])


def greater(points):
    return np.greater(*map(value_of, np.hsplit(points, 2)))


# Reconstructions of the four targets of Pagallo and Haussler (1990), not checked against their
# paper. Each is (inputs, terms).
DNF_TARGETS = {
    "dnf1": (80, [
        (5, 28, 38, 72, 74, 76), (2, 16, 40, 52, 74), (10, 21, 23, 28, 30, 63),
        (40, 56, 58, 60, 63, 72), (6, 24, 36, 37, 39, 48), (3, 17, 45, 55, 72, 75),
        (11, 48, 50, 64, 69, 74), (2, 15, 27, 36, 50, 53), (6, 12, 22, 45, 60),
    ]),
    "dnf2": (40, [
        (1, 3, 14, 19, 26, 35, 36), (8, 15, 31, 37), (5, 10, 14, 27, 29), (18, 20, 30, 36),
        (2, 3, 9, 19, 24), (24, 25, 27, 36, 37), (6, 7, 14, 25, 26, 31, 34), (1, 6, 22, 30),
    ]),
    "dnf3": (32, [
        (1, 2, 6, 8, 25, 28, -29), (2, 9, 14, -16, -22, -25), (1, -4, -19, -22, 27, 28),
        (-2, -10, 14, -21, -24), (11, 17, 19, 21, -25), (-1, -4, 13, -25),
    ]),
    "dnf4": (64, [
        (1, 4, 13, 57, -59), (18, -22, -24), (30, -46, 48, -58), (-9, 12, -38, 55),
        (-5, 29, -48), (23, 33, 40, 52), (4, -26, -38, -52), (6, 11, 36, -55),
        (-6, -9, -10, 39, -46), (3, 4, 21, -37, -57),
    ]),
}  # fmt: skip


def monks_problem(number):
    """All 432 robots of one of the MONK's problems, without noise, and their labels."""
    head, body, smiling, holding, jacket, tie = robots = np.indices((3, 3, 2, 3, 4, 2)) + 1
    labels = {
        1: (head == body) | (jacket == 1),
        2: np.sum([v == 1 for v in (head, body, smiling, holding, jacket, tie)], axis=0) == 2,
        3: ((jacket == 3) & (holding == 1)) | ((jacket != 4) & (body != 3)),
    }[number]
    columns = {f"a{k}": values.ravel() for k, values in enumerate(robots, 1)}
    return pd.DataFrame(columns).map("value {}".format), labels.ravel()


SQUARES = [[f"pos{row}{column}" for column in "123"] for row in "123"]


@cache
def won_boards(max_lead=0):
    """The boards on which one player alone has a line, and that player.

    The winner has as many pieces as the loser, or up to `max_lead` more. With no lead there are
    632 boards, and each count of pieces has as many wins for x as for o.
    """
    boards = np.array(list(itertools.product(["x", "o", "blank"], repeat=9)))
    index = np.arange(9).reshape(3, 3)
    lines = np.vstack([index, index.T, index.diagonal(), index[::-1].diagonal()])
    x_won, o_won = ((boards[:, lines] == piece).all(axis=2).any(axis=1) for piece in "xo")
    lead = ((boards == "x").sum(axis=1) - (boards == "o").sum(axis=1)) * np.where(x_won, 1, -1)
    keep = (x_won != o_won) & (lead >= 0) & (lead <= max_lead)
    names = [name for row in SQUARES for name in row]
    return pd.DataFrame(boards[keep], columns=names), np.where(x_won[keep], "x", "o")


def draw_boards(rng, train_count, test_count=200, max_lead=0):
    """(X, y, X_test, y_test) drawn from `won_boards`, with no board drawn twice."""
    boards, winners = won_boards(max_lead)
    test, train, _ = np.split(rng.permutation(len(boards)), [test_count, test_count + train_count])
    return boards.iloc[train], winners[train], boards.iloc[test], winners[test]
