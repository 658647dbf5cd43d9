"""Risks and amounts beside a tuned CART and LightGBM, and what else is promised of a card.

    OMP_NUM_THREADS=1 python benchmarks/cards.py [PART ...] --risks FOLDER --amounts FOLDER

A folder holds CSV files whose last column is the target: 0 or 1 for a risk. Each is cut into five
folds. Seconds are for the whole fit, encoding and tuning included. Nodes are a geometric mean.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from contestants import cart, geometric_mean, graph, lightgbm, one_hot
from report import parse_parts, print_row, print_table, timed
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeRegressor

import learner


def tables(folder):
    for path in sorted(folder.glob("*.csv*")):
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        yield path.name.split(".")[0], frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()


def folds(X, y):
    for train, test in KFold(5, shuffle=True, random_state=0).split(y):
        yield X.iloc[train], y[train], X.iloc[test], y[test]


def compare(folder, contestants, heading, figures):
    """Each contestant maps (X, y) to a function that predicts, and its nodes."""
    print_table(["Learner", *heading, "Nodes", "Mean s", "Geometric mean s"])
    results = {name: [] for name in contestants}
    for _, X, y in tables(folder):
        for name, contestant in contestants.items():
            rows = []
            for X_train, y_train, X_test, y_test in folds(X, y):
                seconds, (*_, predict, nodes) = timed(contestant, X_train, y_train)
                rows.append([*figures(y_test, predict(X_test)), nodes, seconds])
            results[name].append(np.mean(rows, axis=0))
    for name, rows in results.items():
        *scores, nodes, seconds = np.transpose(rows)
        sizes = f"{geometric_mean(nodes, 1):,.1f}", f"{seconds.mean():.3f}"
        print_row(
            name, *(f"{s.mean():.3f}" for s in scores), *sizes, f"{geometric_mean(seconds):.3f}"
        )


def risks(args):
    contestants = {
        "learner": graph,
        "learner, max_nodes=10": partial(graph, max_nodes=10),
        "CART": partial(cart, scoring="neg_log_loss"),
        "LightGBM": partial(lightgbm, num_leaves=4),
    }

    def figures(y, shares):
        return roc_auc_score(y, shares[:, 1]), log_loss(y, shares)

    compare(args.risks, contestants, ["AUC", "Log loss"], figures)


def amount_card(X, y):
    model = learner.fit(X, y)
    return model.predict, model.n_nodes


def amount_tree(X, y):
    """A tree whose size is chosen by three inner folds."""
    numbers, code = one_hot(X)
    grid, cv = {"max_leaf_nodes": [8, 16, 32, 64, 128, 256]}, KFold(3, shuffle=True, random_state=0)
    tree = GridSearchCV(DecisionTreeRegressor(random_state=0), grid, cv=cv).fit(numbers, y)
    return lambda rows: tree.predict(code(rows)), tree.best_estimator_.get_n_leaves() - 1


def amount_boosting(X, y):
    from lightgbm import LGBMRegressor

    numbers, code = one_hot(X)
    model = LGBMRegressor(n_jobs=1, verbose=-1).fit(numbers, y)
    nodes = model.booster_.trees_to_dataframe().split_feature.count
    return lambda rows: model.predict(code(rows)), nodes()


def amounts(args):
    contestants = {"learner": amount_card, "CART": amount_tree, "LightGBM": amount_boosting}
    compare(args.amounts, contestants, ["R2"], lambda y, found: [r2_score(y, found)])


def intervals(args):
    """The share of held-out amounts inside their intervals."""
    levels, shares = (0.5, 0.9, 0.99), []
    for _, X, y in tables(args.amounts):
        inside = []
        for X_train, y_train, X_test, y_test in folds(X, y):
            model = learner.fit(X_train, y_train)
            ends = (model.predict_interval(X_test, level).T for level in levels)
            inside.append([np.mean((low <= y_test) & (y_test <= high)) for low, high in ends])
        shares.append(np.mean(inside, axis=0))
    print_table(["Asked", "Mean coverage", "Least", "Greatest"])
    for level, found in zip(levels, np.transpose(shares), strict=True):
        print_row(level, *(f"{f(found):.3f}" for f in (np.mean, np.min, np.max)))


def stability(args):
    """The standard deviation of a row's risk over 20 bootstrap fits, in the mean over the rows."""
    print_table(["Table", "learner", "CART"])
    for name, X, y in tables(args.risks):
        if args.table in (None, name):
            draws = np.random.default_rng(0).integers(len(y), size=(20, len(y)))
            fits = ([fit(X.iloc[d], y[d])[1](X)[:, 1] for d in draws] for fit in (graph, cart))
            print_row(name, *(f"{np.std(found, axis=0).mean():.3f}" for found in fits))


def monotone(args):
    """The AUC when each numeric column whose quartiles' risks move one way is held to that way."""
    print_table(["Form", "Free", "Monotone"])
    for form in "auto", "graph":
        scores = []
        for _, X, y in tables(args.risks):
            signs = {}
            for name, column in X.select_dtypes("number").items():
                bands = column if column.nunique() < 5 else pd.qcut(column, 4, duplicates="drop")
                steps = set(np.sign(np.diff(pd.Series(y).groupby(bands, observed=True).mean())))
                signs[name] = int(steps.pop()) if len(steps) == 1 else 0
            for X_train, y_train, X_test, y_test in folds(X, y):
                fits = (learner.fit(X_train, y_train, form=form, monotone=m) for m in (None, signs))
                scores.append([model.evaluate(X_test, y_test).auc for model in fits])
        print_row(form, *(f"{auc:.3f}" for auc in np.mean(scores, axis=0)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--risks", type=Path)
    parser.add_argument("--amounts", type=Path)
    parser.add_argument("--table", help="the one table whose stability is measured")
    args = parse_parts(parser, risks, amounts, intervals, stability, monotone)
    warnings.simplefilter("ignore")
    for part in args.parts:
        if args.amounts if part in (amounts, intervals) else args.risks:
            part(args)


if __name__ == "__main__":
    main()
