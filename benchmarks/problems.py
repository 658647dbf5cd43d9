"""The suites on which the default method is measured.

A suite maps a name to a function that yields splits, each (X, y, X_test, y_test).
"""

from functools import partial
from pathlib import Path

import concepts
import numpy as np
import pandas as pd
from concepts import value_of
from sklearn import datasets
from sklearn.model_selection import KFold

import learner

TEST_ROWS = 5000
POINTS = np.array([9, -7, 6, 5, -4, 3, 3, 2, -1, 1])


def first(count, concept):
    """A concept of the first inputs, to which the others are irrelevant."""
    return lambda points: concept(points[:, :count])


def of_count(rule):
    return lambda points: rule(points.sum(axis=1))


def of_groups(size, inner, outer):
    """An `outer` concept of the `inner` concept of each run of `size` inputs."""
    return lambda points: outer(inner(points.reshape(-1, size)).reshape(len(points), -1))


def hidden_weighted_bit(points):
    return np.pad(points, [(0, 0), (1, 0)])[np.arange(len(points)), points.sum(axis=1)]


ALL, ANY, ODD = partial(np.all, axis=1), partial(np.any, axis=1), of_count(lambda n: n % 2 == 1)

# name: (inputs, training rows, concept, share of training labels flipped)
CONCEPTS = {
    **{
        name: (inputs, 900, concepts.dnf(*terms), 0)
        for name, (inputs, terms) in concepts.DNF_TARGETS.items()
    },
    "noisy dnf": (30, 1500, concepts.random_dnf(concepts.seeded("dnf"), 30, 5, 4), 0.1),
    "mux11": (32, 900, concepts.multiplexer(3), 0),
    "noisy mux11": (32, 1800, concepts.multiplexer(3), 0.1),
    "mux of xors": (16, 1200, first(12, of_groups(2, ODD, concepts.multiplexer(2))), 0),
    "parity of 12": (40, 600, concepts.parity(12), 0),
    "noisy parity of 7": (24, 1200, concepts.parity(7), 0.1),
    "noisy parity of 5": (48, 1500, concepts.parity(5), 0.15),
    "symmetric": (14, 1500, of_count(lambda n: np.isin(n, [2, 5, 6, 9, 11, 12])), 0),
    "inner product": (16, 1500, first(12, of_groups(2, ALL, ODD)), 0),
    "xor of ands": (18, 900, first(9, of_groups(3, ALL, ODD)), 0),
    "or of ands": (24, 1200, first(20, of_groups(4, ALL, ANY)), 0),
    "majority of xors": (16, 1200, first(10, of_groups(2, ODD, concepts.majority)), 0),
    "noisy majority": (20, 1200, first(9, concepts.majority), 0.1),
    "weighted threshold": (20, 1500, first(10, lambda points: points @ POINTS > 8), 0),
    "exactly 4 of 8": (20, 1200, first(8, of_count(lambda n: n == 4)), 0),
    "count mod 5": (16, 1200, first(12, of_count(lambda n: n % 5 < 2)), 0),
    "noisy count mod 3": (16, 1200, first(9, of_count(lambda n: n % 3 == 1)), 0.1),
    "multiple of 5": (12, 900, lambda points: value_of(points) % 5 == 0, 0),
    "sum bit": (16, 1200, first(10, concepts.sum_bit(4)), 0),
    "noisy comparison": (16, 1200, first(12, concepts.greater), 0.1),
    "substring 1011": (14, 1000, concepts.substring("1011"), 0),
    "hidden weighted bit": (10, 700, hidden_weighted_bit, 0),
}


def samples(name, row_count=None, repeats=3):
    """Uniform rows with shuffled columns. Test rows are drawn afresh and have no noise."""
    inputs, usual_rows, concept, noise = CONCEPTS[name]
    row_count = row_count or usual_rows
    for repeat in range(repeats):
        rng = concepts.seeded(name, row_count, repeat)
        points = concepts.random_points(rng, row_count + TEST_ROWS, inputs)
        X, y = rng.permutation(points, axis=1), concept(points)
        flipped = rng.random(row_count) < noise
        yield X[:row_count], y[:row_count] ^ flipped, X[row_count:], y[row_count:]


def ten_folds(load):
    X, y = load()
    for train, test in KFold(10, shuffle=True, random_state=0).split(y):
        yield X.iloc[train], np.asarray(y)[train], X.iloc[test], np.asarray(y)[test]


def as_frame(columns, labels):
    return pd.DataFrame(columns), labels.astype(str)


def read_table(path):
    return as_frame(*learner.files.read(path))


def circuit(stem):
    """Learn from the training and validation files of a contest function, columns shuffled."""
    parts = [learner.files.read(f"{stem}.{part}.pla.gz") for part in ("train", "valid", "test")]
    X = np.vstack([np.column_stack(list(columns.values())) for columns, _ in parts]).astype(bool)
    X = concepts.seeded(stem.name).permutation(X, axis=1)
    y, known = np.concatenate([labels for _, labels in parts]), len(X) - len(parts[-1][1])
    yield X[:known], y[:known], X[known:], y[known:]


def held_out(stem):
    train, test = learner.files.read_stem(stem)
    yield *as_frame(*train), *as_frame(*test)


def add_folders(parser):
    parser.add_argument("--tables", type=Path, help="a folder of ARFF files")
    parser.add_argument("--circuits", type=Path, help="a folder of exNN.{train,valid,test}.pla.gz")
    parser.add_argument("--adult", type=Path, help="the stem of adult.{names,data,test}")


def suites(args):
    """The generated and bundled suites, and those whose files the command line has named."""
    loaders = {
        n: getattr(datasets, f"load_{n}") for n in ("iris", "wine", "breast_cancer", "digits")
    }
    found = {
        "concepts": {name: partial(samples, name) for name in CONCEPTS},
        "bundled": {
            name: partial(ten_folds, partial(load, return_X_y=True, as_frame=True))
            for name, load in loaders.items()
        },
    }
    if args.tables:
        paths = sorted(args.tables.glob("*.arff"))
        found["tables"] = {p.stem: partial(ten_folds, partial(read_table, p)) for p in paths}
    if args.circuits:
        names = [path.name.split(".")[0] for path in sorted(args.circuits.glob("*.train.pla.gz"))]
        found["circuits"] = {name: partial(circuit, args.circuits / name) for name in names}
    if args.adult:
        found["adult"] = {"adult": partial(held_out, args.adult)}
    return found
