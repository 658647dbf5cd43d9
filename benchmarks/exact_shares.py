"""How often the fit of a hard concept is exact, over samples and orders of the columns.

    python benchmarks/exact_shares.py [--samples 20] [CONCEPT ...]

Each sample has new rows and a new order of the columns. A fit is exact if it gets none of 5,000
fresh rows wrong.
"""

import argparse
import time

import concepts
import numpy as np
from concepts import greater, majority, multiplexer, parity, sum_bit, value_of
from report import print_row, print_table

import learner

TEST_ROWS = 5000


def joined(join, first, width, second, other_width):
    """Two concepts on their own inputs. The input after those is for the join to use."""
    end = width + other_width
    return lambda X: join(first(X[:, :width]), second(X[:, width:end]), X[:, end])


def either(a, b, _):
    return a | b


def both(a, b, _):
    return a & b


def exactly_one(a, b, _):
    return a ^ b


def selected(a, b, selector):
    return np.where(selector, a, b)


def balanced(X):
    return abs(2 * X.sum(1) - X.shape[1]) <= 1


# name: (inputs, training rows, concept)
CONCEPTS = {
    "mux11-xor-parity3": (20, 1000, joined(exactly_one, multiplexer(3), 11, parity(3), 3)),
    "multiple-of-7": (16, 1000, lambda X: value_of(X) % 7 == 0),
    "mux20": (20, 1800, multiplexer(4)),
    "balanced7-or-mux11": (22, 2000, joined(either, balanced, 7, multiplexer(3), 11)),
    "mux6-and-balanced8": (18, 2000, joined(both, multiplexer(2), 6, balanced, 8)),
    "sum-xor-greater": (20, 2000, joined(exactly_one, sum_bit(3), 8, greater, 8)),
    "majority7-xor-mux11": (22, 2000, joined(exactly_one, majority, 7, multiplexer(3), 11)),
    "balanced8-else-sum": (20, 2000, joined(selected, balanced, 8, sum_bit(3), 8)),
}


def measure(name, sample):
    """The test error, nodes and processor seconds of one fit."""
    inputs, rows, concept = CONCEPTS[name]
    rng = concepts.seeded(name, sample)
    points = concepts.random_points(rng, rows + TEST_ROWS, inputs)
    X, y = points[:, rng.permutation(inputs)], concept(points)
    start = time.process_time()
    model = learner.fit(X[:rows], y[:rows])
    seconds = time.process_time() - start
    return np.mean(model.predict(X[rows:]) != y[rows:]), model.n_nodes, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="CONCEPT", help=f"some of: {', '.join(CONCEPTS)}"
    )
    parser.add_argument("--samples", type=int, default=20)
    args = parser.parse_args()
    print_table(["Concept", "Rows", "Exact", "Mean error %", "Median nodes", "Mean s"])
    for name in args.names or CONCEPTS:
        errors, nodes, seconds = np.transpose([measure(name, k) for k in range(args.samples)])
        exact = f"{np.count_nonzero(errors == 0)} of {args.samples}"
        figures = f"{100 * errors.mean():.2f}", f"{np.median(nodes):.0f}", f"{seconds.mean():.2f}"
        print_row(name, CONCEPTS[name][1], exact, *figures)


if __name__ == "__main__":
    main()
