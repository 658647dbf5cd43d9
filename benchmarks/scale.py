"""Speed and memory on large tables, beside scikit-learn's tree and LightGBM, as Markdown.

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
from itertools import product

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from report import parse_parts, print_table, timed
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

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


def effects(X):
    """A sum of smooth effects and steps, of eight of the columns."""
    smooth = 2 * X[:, 0] - 1.5 * X[:, 3] + np.sin(5 * X[:, 5]) + 4 * (X[:, 7] - 0.5) ** 2
    return smooth + (X[:, 11] > 0.7) - 0.8 * (X[:, 14] < 0.2) + X[:, 17] - np.sqrt(X[:, 19])


def additive_risk(row_count, seed=0):
    random = np.random.default_rng(seed)
    X = random.random((row_count, 20))
    return X, (effects(X) + random.logistic(size=row_count) > 2).astype(np.int8)


def additive_amount(row_count, seed=0):
    random = np.random.default_rng(seed)
    X = random.random((row_count, 20))
    return X, 100 + 10 * (effects(X) + random.normal(size=row_count))


def ten_classes(row_count, seed=0):
    """Each class's log-odds have a slope in one column and a bend in another."""
    random = np.random.default_rng(seed)
    X = random.random((row_count, 20))
    odds = 4 * X[:, :10] + 3 * abs(X[:, 10:] - 0.5) + random.gumbel(size=(row_count, 10))
    return X, odds.argmax(1).astype(np.int8)


def many_categories(row_count, seed=0):
    X, y = noisy_rule(row_count, seed=seed)
    codes = np.random.default_rng(seed + 100).integers(0, 100_000, row_count)
    return pd.DataFrame(X).assign(category=codes.astype(str)), y


def many_classes(row_count, seed=0):
    """The cells of a grid, as text: their numbers would be learned as an amount."""
    X, _ = noisy_rule(row_count, seed=seed)
    return X, ((X[:, 0] * 20).astype(int) * 15 + (X[:, 1] * 15).astype(int)).astype(str)


def error(model, X, y):
    return f"{100 * np.mean(model.predict(X) != y):.2f}%"


def tree():
    return DecisionTreeClassifier(max_leaf_nodes=32, random_state=0)


def auc(model, X, y):
    return f"AUC {100 * roc_auc_score(y, model.predict_proba(X)[:, 1]):.1f}"


def r2(model, X, y):
    return f"R2 {100 * r2_score(y, model.predict(X)):.1f}"


def fit():
    cases = [
        (noisy_rule, "tree", tree(), error),
        (additive_risk, "LightGBM", LGBMClassifier(n_jobs=1, verbose=-1), auc),
        (ten_classes, "LightGBM", LGBMClassifier(n_jobs=1, verbose=-1), error),
        (additive_amount, "tree", DecisionTreeRegressor(max_leaf_nodes=32, random_state=0), r2),
    ]
    rows = []
    for make, name, peer, figure in cases:
        (X, y), test = make(ROWS), make(100_000, seed=1)
        learner.fit(X[:100], y[:100])  # imports
        (ours, model), (theirs, _) = timed(learner.fit, X, y), timed(peer.fit, X, y)
        own = [f"{ours:.2f}", model.n_nodes, figure(model, *test)]
        other = [name, f"{theirs:.1f}", figure(peer, *test), f"{theirs / ours:.1f}x"]
        rows.append([make.__name__.replace("_", " "), *own, *other])
    print_table(["target", "seconds", "nodes", "test", "peer", "seconds", "test", "speed"], *rows)


def predict():
    X, y = additive_risk(ROWS)
    frame = pd.DataFrame(X).add_prefix("x")
    model, of_frame = (learner.fit(t[:50_000], y[:50_000], max_nodes=16) for t in (X, frame))
    plain, named = (tree().fit(table[:50_000], y[:50_000]) for table in (X, frame))
    row, record, one = X[0], frame.iloc[0].to_dict(), X[:1]
    cases = [
        (
            "1,000,000 rows, array",
            partial(model.predict_proba, X),
            partial(plain.predict_proba, X),
            1,
        ),
        (
            "1,000,000 rows, DataFrame",
            partial(of_frame.predict_proba, frame),
            partial(named.predict_proba, frame),
            1,
        ),
        ("one label, array", partial(model.predict_one, row), partial(plain.predict, one), 1000),
        (
            "one label, dict",
            partial(of_frame.predict_one, record),
            partial(plain.predict, one),
            1000,
        ),
    ]
    rows = []
    for name, *calls, number in cases:
        ours, theirs = (min(timeit.repeat(call, number=number, repeat=9)) * 1e3 for call in calls)
        unit = "ms" if number == 1 else "µs"
        rows.append([name, f"{ours:.1f} {unit}", f"{theirs:.1f} {unit}", f"{theirs / ours:.1f}x"])
    print_table([f"a {model.form} of {model.n_nodes}", "learner", "tree", "speed"], *rows)


def peak_megabytes():
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure_growth(make, row_count):
    learner.fit(*make(100))
    X, y = make(row_count)
    before = peak_megabytes()
    seconds, model = timed(learner.fit, X, y)
    extra = peak_megabytes() - before
    return [
        make.__name__.replace("_", " "),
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
        cases = product([noisy_rule, additive_risk, additive_amount], [ROWS, ROWS * 10])
        rows = pool.map(measure_growth, *zip(*cases, strict=True))
        print_table(["target", "rows", "seconds", "input MB", "further MB", "nodes"], *rows)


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
