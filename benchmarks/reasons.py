"""Time the exact answers on default models, and print the tables of docs/reasons.md.

    python benchmarks/reasons.py RISK.csv AMOUNT.csv CIRCUIT.pla ... [--models FOLDER]

Each argument is a table whose last column is the target. A generated table of 50,000 rows and four
classes comes last, for a large graph. One model is fitted on its rows and, for `diff`, a second on
half of them. With --models they are kept there for the next run.

shap's explainers get the same model, rows and background, as float matrices with categories coded
as numbers, which is the fastest input for a prediction. They are warmed up first. Ratios are
against our time with compiling included.
"""

import argparse
import copy
from functools import partial
from pathlib import Path

import numpy as np
import shap
from report import print_row, print_table, timed
from sklearn.datasets import make_classification

import learner

BACKGROUND_ROWS = 100
ROW_COUNT = 100
PEER_ROW_COUNT = 10
EXACT_ROW_COUNT = 1
MAX_EXACT_COLUMNS = 14
GENERATED = Path("generated")


def read(path):
    """A table's rows as a float matrix, its target, and the positions of its categories."""
    if path == GENERATED:
        return *make_classification(50_000, 20, n_informative=15, n_classes=4, random_state=0), []
    X, y = learner.files.read(path)
    columns = list(X.values())
    texts = [at for at, values in enumerate(columns) if values.dtype == object]
    for at in texts:
        codes = {value: code for code, value in enumerate(sorted(set(columns[at]) - {None}))}
        columns[at] = [codes.get(value, np.nan) for value in columns[at]]
    return np.column_stack(columns).astype(float), y, texts


def problem(path, folder):
    """Two models of a table, and its rows."""
    (rows, y, texts), models = read(path), []
    for step in 1, 2:
        saved = folder and folder / f"{path.name}-{step}.json"
        if saved and saved.exists():
            models.append(learner.load(saved))
            continue
        models.append(learner.fit(rows[::step], y[::step], categorical=texts))
        if saved:
            folder.mkdir(exist_ok=True)
            models[-1].save(saved)
    return *models, rows


def predictor(model):
    return model.predict if model.task == "amount" else model.predict_proba


def questions(model, other, rows):
    """Milliseconds for each kind of question. Each counterfactual aims at another row's value."""
    model = copy.copy(model)  # nothing is remembered about a copy
    label = None if model.task == "amount" else model.classes[-1]
    values = predictor(model)(rows).reshape(len(rows), -1)[:, -1]
    found = {"compiling": timed(model.bounds, None, label)[0]}
    found["`explain`"] = np.mean([timed(model.explain, row)[0] for row in rows])
    aims = [
        {"at_most" if b < a else "at_least": b} for a, b in zip(values, values[::-1], strict=True)
    ]
    times = [
        timed(model.counterfactual, r, label, **aim)[0] for r, aim in zip(rows, aims, strict=True)
    ]
    found["`counterfactual`"] = np.mean(times)
    found["`bounds`"] = timed(model.bounds, None, label)[0]
    keys = model.features[:6]
    for name in "check_monotone", "check_ignores":
        found[f"`{name}`"] = np.mean([timed(getattr(model, name), key)[0] for key in keys])
    found["`diff`"] = timed(model.diff, other)[0]
    found["`ordered()`"] = timed(model.ordered)[0]
    return {name: f"{1000 * value:,.1f}" for name, value in found.items()}


def shapley(model, rows, background):
    """Our milliseconds a row, and each of shap's explainers beside them."""
    taken, ours = timed(copy.copy(model).shap_values, rows, background)
    each = taken / len(rows)
    found = {f"`shap_values`, {len(background)} background rows": f"{1000 * each:.1f}"}
    masker = shap.maskers.Independent(background, max_samples=len(background))
    peers = {"Permutation": (partial(shap.PermutationExplainer, seed=0), PEER_ROW_COUNT)}
    if rows.shape[1] <= MAX_EXACT_COLUMNS:
        peers["Exact"] = shap.ExactExplainer, EXACT_ROW_COUNT
    for name, (kind, count) in peers.items():
        explainer = kind(predictor(model), masker)
        explainer(rows[-1:], silent=True)
        taken, theirs = timed(explainer, rows[:count], silent=True)
        error = np.abs(theirs.values - ours[:count]).max() / np.abs(ours[:count]).max()
        ratio = taken / count / each
        text = f"{1000 * taken / count:,.1f} ({ratio:,.1f}x; off by {error:.1g})"
        found[f"shap's `{name}Explainer`"] = text
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--models", type=Path)
    args = parser.parse_args()
    random, results = np.random.default_rng(0), {}
    for path in *args.tables, GENERATED:
        model, other, rows = problem(path, args.models)
        rows = random.permutation(rows)
        rows, background = rows[:ROW_COUNT], rows[-BACKGROUND_ROWS:]
        title = f"{path.name.partition('.')[0]}, {model.n_nodes}-node {model.form}"
        results[title] = questions(model, other, rows) | shapley(model, rows, background)
    print_table(["Milliseconds a call or row", *results])
    for line in dict.fromkeys(name for found in results.values() for name in found):
        print_row(line, *(found.get(line, "too many columns") for found in results.values()))


if __name__ == "__main__":
    main()
