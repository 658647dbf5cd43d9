"""The learners that the benchmarks compare, and how one is scored on a problem.

A contestant maps (X, y) to the classes, a function from rows to probabilities, and its nodes.
"""

import itertools

import numpy as np
import pandas as pd
from report import timed
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier

import learner


def graph(X, y, **options):
    model = learner.fit(X, y, **options)
    return model.classes, model.predict_proba, model.n_nodes


def one_hot(X):
    """The rows as numbers, and a function that codes further rows in the same way."""
    if not isinstance(X, pd.DataFrame):
        return X, np.asarray
    coded = pd.get_dummies(X)

    def code(rows):
        return pd.get_dummies(rows).reindex(columns=coded.columns, fill_value=0).to_numpy("f4")

    return coded.to_numpy("f4"), code


def pruned_tree(X, y, scoring=None):
    """An entropy tree whose pruning is chosen by three inner folds."""
    grid = {"ccp_alpha": np.array([32, 16, 10, 6, 3, 0]) / len(y)}
    tree = DecisionTreeClassifier(criterion="entropy", random_state=0)
    return GridSearchCV(tree, grid, scoring=scoring, cv=KFold(3, shuffle=True, random_state=0)).fit(
        X, y
    )


def cart(X, y, scoring=None):
    """The pruned tree on one-hot columns, with one row of even odds added to each leaf."""
    numbers, code = one_hot(X)
    tree = pruned_tree(numbers, y, scoring).best_estimator_
    sizes = tree.tree_.n_node_samples[:, None]
    shares = (tree.tree_.value[:, 0] * sizes + 1 / tree.n_classes_) / (sizes + 1)
    return tree.classes_, lambda rows: shares[tree.apply(code(rows))], tree.get_n_leaves() - 1


def lightgbm(X, y, **options):
    from lightgbm import LGBMClassifier

    numbers, code = one_hot(X)
    model = LGBMClassifier(n_jobs=1, verbose=-1, **options).fit(numbers, y)
    trees = model.booster_.model_to_string().split("num_leaves=")[1:]
    nodes = sum(int(tree.split()[0]) - 1 for tree in trees)
    return model.classes_, lambda rows: model.predict_proba(code(rows)), nodes


def score(contestant, problem, split_count=None):
    """The mean percentage error, nodes, log loss and seconds over a problem's splits."""
    results = []
    for X, y, X_test, y_test in itertools.islice(problem(), split_count):
        seconds, (classes, probabilities, nodes) = timed(contestant, X, y)
        truth, odds = y_test[:, None] == np.asarray(classes), probabilities(X_test)
        error = 100 - 100 * truth[np.arange(len(truth)), odds.argmax(axis=1)].mean()
        loss = -np.log(np.maximum((truth * odds).sum(axis=1), 1e-6)).mean()
        results.append([error, nodes, loss, seconds])
    return np.mean(results, axis=0)


def geometric_mean(values, least=0):
    return np.exp(np.log(np.maximum(values, least)).mean())
