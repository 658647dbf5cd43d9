"""Speed and memory on large tables, beside scikit-learn's tree, as Markdown.

    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/scale.py [PART ...]

The parts are fit, predict, growth, shapes and papers; the default is all. Growth takes about
3 GB of memory and needs a Unix system.
"""

import argparse
import multiprocessing
import sys
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from report import parse_parts, print_table, timed
from sklearn.tree import DecisionTreeClassifier

import learner
from learner.table import encode, read_training

ROWS = 1_000_000
NOISE = 0.1


def noisy_rule(row_count, column_count=20, seed=0):
    """Uniform floats, labelled by a rule of three terms with a tenth of the labels flipped."""
    random = np.random.default_rng(seed)
    X = random.random((row_count, column_count))
    y = (X[:, 0] > 0.47) & (X[:, 3] > 0.58)
    y |= (X[:, 7] > 0.61) & (X[:, 11] < 0.39)
    y |= (X[:, 14] < 0.23) & (X[:, 19] > 0.52)
    y[random.choice(row_count, int(NOISE * row_count), replace=False, shuffle=False)] ^= True
    return X, y.astype(np.int8)


def many_categories(row_count, seed=0):
    X, y = noisy_rule(row_count, seed=seed)
    codes = np.random.default_rng(seed + 100).integers(0, 100_000, row_count)
    return pd.DataFrame(X).assign(category=codes.astype(str)), y


def many_classes(row_count, seed=0):
    X, _ = noisy_rule(row_count, seed=seed)
    return X, (X[:, 0] * 20).astype(int) * 15 + (X[:, 1] * 15).astype(int)


def error(model, X, y):
    return f"{100 * np.mean(model.predict(X) != y):.2f}%"


def tree():
    return DecisionTreeClassifier(max_leaf_nodes=32, random_state=0)


def fit():
    (X, y), test = noisy_rule(ROWS), noisy_rule(100_000, seed=1)
    (ours, model), (theirs, peer) = timed(learner.fit, X, y), timed(tree().fit, X, y)
    print_table(
        ["fit on 1,000,000 x 20 floats", "seconds", "speed", "nodes", "test error"],
        ["learner", f"{ours:.2f}", f"{theirs / ours:.1f}x", model.n_nodes, error(model, *test)],
        ["tree", f"{theirs:.2f}", "1x", peer.get_n_leaves() - 1, error(peer, *test)],
    )


def predict():
    X, y = noisy_rule(ROWS)
    frame = pd.DataFrame(X).add_prefix("x")
    model = learner.fit(X[:50_000], y[:50_000])
    plain, named = (tree().fit(table[:50_000], y[:50_000]) for table in (X, frame))
    row, record, one = X[0], frame.iloc[0].to_dict(), X[:1]
    cases = [
        ("1,000,000 rows, array", lambda: model.predict(X), lambda: plain.predict(X), 1),
        (
            "1,000,000 rows, DataFrame",
            lambda: model.predict(frame),
            lambda: named.predict(frame),
            1,
        ),
        ("one row, array", lambda: model.predict_one(row), lambda: plain.predict(one), 1000),
        ("one row, dict", lambda: model.predict_one(record), lambda: plain.predict(one), 1000),
    ]
    rows = []
    for name, *calls, number in cases:
        ours, theirs = (min(timeit.repeat(call, number=number, repeat=9)) * 1e3 for call in calls)
        unit = "ms" if number == 1 else "µs"
        rows.append([name, f"{ours:.1f} {unit}", f"{theirs:.1f} {unit}", f"{theirs / ours:.1f}x"])
    print_table(["predict", "learner", "tree", "speed"], *rows)


def peak_megabytes():
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure_growth(row_count):
    learner.fit(*noisy_rule(100))
    X, y = noisy_rule(row_count)
    before = peak_megabytes()
    seconds, model = timed(learner.fit, X, y)
    extra = peak_megabytes() - before
    return [
        f"{row_count:,}",
        f"{seconds:.2f}",
        f"{X.nbytes / 1e6:.0f}",
        f"{extra:.0f}",
        model.n_nodes,
    ]


def growth():
    # A process keeps its peak for life, so each size gets a new one.
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        rows = pool.map(measure_growth, [ROWS // 10, ROWS, ROWS * 10])
        print_table(["rows of 20 floats", "seconds", "input MB", "further MB", "nodes"], *rows)


def measure_shape(name, make):
    X, y = make(0)
    packing = timed(lambda: encode(read_training(X, y)))[0]
    seconds, model = timed(learner.fit, X, y)
    return [name, f"{seconds:.1f}", f"{packing:.1f}", model.n_nodes, error(model, *make(1))]


def shapes():
    cases = {
        "2,000 rows, 10,000 columns": lambda seed: noisy_rule(2000, 10_000, seed),
        "500,000 rows, 100,000 categories": lambda seed: many_categories(500_000, seed),
        "100,000 rows, 300 classes": lambda seed: many_classes(100_000, seed),
    }
    rows = (measure_shape(*case) for case in cases.items())
    print_table(["table", "seconds", "of which encoding", "nodes", "test error"], *rows)


def papers():
    methods = {
        "default": learner.fit,
        "smog": partial(learner.fit, method="smog"),
        "CITRE": learner.citre.fit,
        "CITRE, `prune=True`": partial(learner.citre.fit, prune=True),
        "unpruned tree": DecisionTreeClassifier(random_state=0).fit,
    }
    tables = [noisy_rule(row_count) for row_count in (500, 5000)]
    rows = ([name, *(f"{timed(f, *t)[0]:.2f}" for t in tables)] for name, f in methods.items())
    print_table(["seconds to fit 20 floats", "500 rows", "5,000 rows"], *rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for part in parse_parts(parser, fit, predict, growth, shapes, papers).parts:
        part()


if __name__ == "__main__":
    main()
