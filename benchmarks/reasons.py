"""Time the exact answers on adult and on a circuit, and print the tables of docs/reasons.md.

    python benchmarks/reasons.py UCI_FOLDER/adult IWLS_FOLDER/ex80 [--models FOLDER]

The arguments are stems: of adult.names, .data and .test, and of a contest circuit's .train.pla.gz
and .valid.pla.gz. With --models, fitted models are kept there for the next run.

shap's explainers get the same model, rows and background, as float matrices with categories coded
as numbers, which is the fastest input for `predict_proba`. They are warmed up first. Ratios are
against our time with compiling included.
"""

import argparse
import copy
from functools import partial
from pathlib import Path

import numpy as np
import shap
from report import print_row, print_table, timed

import learner
import robdd

BACKGROUND_ROWS = 100
ROW_COUNT = 200
PEER_ROW_COUNT = 20
EXACT_ROW_COUNT = 2
MAX_EXACT_COLUMNS = 14
LOW_WEIGHT = 0.3  # lets a circuit's graph grow until it meets max_nodes


def fitted(folder, name, X, y, **options):
    if folder and (folder / name).exists():
        return learner.load(folder / name)
    model = learner.fit(X, y, **options)
    if folder:
        folder.mkdir(exist_ok=True)
        model.save(folder / name)
    return model


def adult(stem, models):
    """A model of adult, one fitted on the test file, and the test rows."""
    (X, y), (test_X, test_y) = learner.files.read_stem(stem)
    texts = [at for at, values in enumerate(X.values()) if values.dtype == object]
    both = [np.concatenate([X[name], test_X[name]]) for name in X]
    for at in texts:
        codes = {value: code for code, value in enumerate(sorted(set(both[at]) - {None}))}
        both[at] = [codes.get(value, np.nan) for value in both[at]]
    train, test = np.split(np.column_stack(both).astype(float), [len(y)])
    model = fitted(models, "adult.json", train, y, categorical=texts)
    return model, fitted(models, "adult-test.json", test, test_y, categorical=texts), test


def circuit(stem, models):
    """A model of about 150 nodes, a smaller one from the validation file, and that file's rows."""
    found = []
    for part, max_nodes in ("train", 150), ("valid", 30):
        X, y = learner.files.read(f"{stem}.{part}.pla.gz")
        rows = np.column_stack(list(X.values())).astype(float)
        name = f"{stem.name}-{part}.json"
        found.append(fitted(models, name, rows, y, max_nodes=max_nodes, graph_weight=LOW_WEIGHT))
    return *found, rows


def questions(model, other, rows):
    """Milliseconds for each kind of question."""
    model = copy.copy(model)  # nothing is remembered about a copy
    found = {"first question, which compiles": timed(model.explain, rows[0])[0]}
    for name in "explain", "counterfactual":
        times = [timed(getattr(model, name), row)[0] for row in rows]
        found[f"`{name}`, mean a row"] = np.mean(times)
        found[f"`{name}`, 99th percentile"] = np.quantile(times, 0.99)
    ordered = [column.key for column in model.tested_columns if column.is_ordered][:6]
    for name in "check_monotone", "check_ignores":
        found[f"`{name}`"] = np.mean([timed(getattr(model, name), key)[0] for key in ordered])
    claims = [({key: (1, None)}, model.classes[1]) for key in ordered]
    found["`check_implies`"] = np.mean([timed(model.check_implies, *c)[0] for c in claims])
    taken, ending = timed(compare, model, other)
    texts = {name: f"{1000 * value:,.1f}" for name, value in found.items()}
    return texts | {"`diff` with a second model": f"{1000 * taken:,.0f} ({ending})"}


def compare(model, other):
    try:
        return f"{other.n_nodes} nodes, {len(model.diff(other).rules)} rules"
    except robdd.NodeLimitError:
        return f"{other.n_nodes} nodes, stopped at the node limit"


def shapley(model, rows, background):
    """Our milliseconds a row, and each of shap's explainers beside them."""
    model = copy.copy(model)
    taken, ours = timed(model.shap_values, rows, background)
    each = taken / len(rows)
    again = timed(model.shap_values, rows, background)[0] / len(rows)
    found = {
        "`shap_values`": f"{1000 * each:.2f} ms",
        "the same, once compiled": f"{1000 * again:.2f} ms",
    }
    masker = shap.maskers.Independent(background, max_samples=len(background))
    peers = {"Permutation": (partial(shap.PermutationExplainer, seed=0), PEER_ROW_COUNT)}
    if rows.shape[1] <= MAX_EXACT_COLUMNS:
        peers["Exact"] = shap.ExactExplainer, EXACT_ROW_COUNT
    for name, (kind, count) in peers.items():
        explainer = kind(model.predict_proba, masker)
        explainer(rows[-1:], silent=True)
        taken, theirs = timed(explainer, rows[:count], silent=True)
        error = np.abs(theirs.values - ours[:count]).max()
        ratio = taken / count / each
        found[f"shap's `{name}Explainer`"] = f"{1000 * taken / count:,.1f} ms ({ratio:,.0f}x)"
        found[f"largest difference from `{name}Explainer`"] = f"{error:.1g}"
    return found


def print_results(title, results):
    print_table([title, *results])
    for line in dict.fromkeys(name for found in results.values() for name in found):
        cells = [found.get(line, "too many columns") for found in results.values()]
        print_row(line, *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("adult", type=Path)
    parser.add_argument("circuit", type=Path)
    parser.add_argument("--models", type=Path)
    args = parser.parse_args()
    random = np.random.default_rng(0)
    problems = {
        "adult": adult(args.adult, args.models),
        args.circuit.name: circuit(args.circuit, args.models),
    }
    timings, comparisons = {}, {}
    for name, (model, other, rows) in problems.items():
        title = f"{name}, {model.n_nodes} nodes"
        rows, background = np.split(random.permutation(rows), [len(rows) - BACKGROUND_ROWS])
        timings[title] = questions(model, other, rows[:ROW_COUNT])
        comparisons[title] = shapley(model, rows[:ROW_COUNT], background)
    print_results("Milliseconds", timings)
    print_results(f"A row, with {BACKGROUND_ROWS} background rows", comparisons)


if __name__ == "__main__":
    main()
