"""Time the exact answers on adult and on a circuit, and print the tables of docs/reasons.md.

    python benchmarks/reasons.py C45_FOLDER [--models FOLDER]

C45_FOLDER holds adult.names, adult.data and adult.test. The circuit is a 150-node graph for the
carry out of a 50-bit adder. With --models, fitted models are kept there for the next run.

shap's explainers get the same model, rows and background, as float matrices with categories coded
as numbers, which is the fastest input for `predict_proba`. They are warmed up first. Our times
for Shapley values include compiling the model.
"""

import argparse
import copy
import time
from pathlib import Path

import numpy as np
import shap

import learner
from learner.graph import DescriptionLength, Graph
from learner.table import Column, Threshold

BACKGROUND_ROWS = 100
ROW_COUNT = 200
PEER_ROW_COUNT = 20
EXACT_ROW_COUNT = 2
MAX_EXACT_COLUMNS = 14


def seconds(call, *args, **options):
    start = time.perf_counter()
    result = call(*args, **options)
    return time.perf_counter() - start, result


def adult(folder, models):
    """A model of adult, one fitted on the test file, and the test rows."""
    (X, y), (test_X, test_y) = learner.files.read_stem(folder / "adult")
    texts = [at for at, values in enumerate(X.values()) if values.dtype == object]
    both = [np.concatenate([X[name], test_X[name]]) for name in X]
    for at in texts:
        codes = {value: code for code, value in enumerate(sorted(set(both[at]) - {None}))}
        both[at] = [codes.get(value, np.nan) for value in both[at]]
    train, test = np.split(np.column_stack(both).astype(float), [len(y)])

    def fitted(name, rows, labels):
        if models and (models / name).exists():
            return learner.load(models / name)
        model = learner.fit(rows, labels, categorical=texts)
        if models:
            models.mkdir(exist_ok=True)
            model.save(models / name)
        return model

    return fitted("adult.json", train, y), fitted("adult-test.json", test, test_y), test


def carry(bit_count, carry_in):
    """The carry out of an adder as a model, with the top bits first."""
    columns = [Column(f"x{at}", at, "integer", low=0, high=1) for at in range(2 * bit_count)]
    nodes, below = [], ~carry_in
    for a in reversed(range(0, 2 * bit_count, 2)):
        nodes += [(a + 1, ~0, below), (a + 1, below, ~1), (a, len(nodes), len(nodes) + 1)]
        below = len(nodes) - 1
    # The lowest bit has a node whose children are equal, which a model never has.
    spare = 0 if carry_in == 0 else 1
    renumber = {spare: nodes[spare][1], **{at: at - 1 for at in range(spare + 1, len(nodes))}}
    kept = [(t, *(renumber.get(r, r) for r in refs)) for t, *refs in nodes if refs[0] != refs[1]]
    counts = np.array([[99.0, 1.0], [1.0, 99.0]])
    return learner.Model(
        columns=tuple(columns),
        class_array=np.array([0, 1]),
        tests=tuple(Threshold(column, (0,), below=False) for column in columns),
        graph=Graph(tuple(kept), len(kept) - 1),
        leaf_counts=counts,
        node_counts=np.ones((len(kept), 2)),
        leaf_probabilities=counts / 100,
        description_length=DescriptionLength(0, 0),
        is_named=False,
    )


def questions(model, other, rows):
    """Milliseconds for each kind of question."""
    model = copy.copy(model)  # nothing is remembered about a copy
    found = {"first question, which compiles": seconds(model.explain, rows[0])[0]}
    for name in "explain", "counterfactual":
        times = [seconds(getattr(model, name), row)[0] for row in rows]
        found[f"`{name}`, mean a row"] = np.mean(times)
        found[f"`{name}`, 99th percentile"] = np.quantile(times, 0.99)
    ordered = [column.key for column in model.tested_columns if column.is_ordered][:6]
    for name in "check_monotone", "check_ignores":
        found[f"`{name}`"] = np.mean([seconds(getattr(model, name), key)[0] for key in ordered])
    claims = [({key: (1, None)}, model.classes[1]) for key in ordered]
    found["`check_implies`"] = np.mean([seconds(model.check_implies, *c)[0] for c in claims])
    found["`diff` with a second model"] = seconds(model.diff, other)[0]
    return {name: f"{1000 * value:,.1f}" for name, value in found.items()}


def shapley(model, rows, background):
    """Our milliseconds a row, and each of shap's explainers beside them."""
    taken, ours = seconds(copy.copy(model).shap_values, rows, background)
    each = taken / len(rows)
    found = {"`shap_values`": f"{1000 * each:.2f} ms"}
    masker = shap.maskers.Independent(background, max_samples=len(background))
    peers = {"Permutation": (shap.PermutationExplainer, PEER_ROW_COUNT)}
    if rows.shape[1] <= MAX_EXACT_COLUMNS:
        peers["Exact"] = shap.ExactExplainer, EXACT_ROW_COUNT
    for name, (kind, count) in peers.items():
        explainer = kind(model.predict_proba, masker, seed=0)
        explainer(rows[-1:], silent=True)
        taken, theirs = seconds(explainer, rows[:count], silent=True)
        error = np.abs(theirs.values - ours[:count]).max()
        ratio = taken / count / each
        found[f"shap's `{name}Explainer`"] = f"{1000 * taken / count:,.1f} ms ({ratio:,.0f}x)"
        found[f"largest difference from `{name}Explainer`"] = f"{error:.1g}"
    return found


def print_table(title, results):
    print(f"\n| {title} | {' | '.join(results)} |\n|---|{'---|' * len(results)}")
    for line in dict.fromkeys(name for found in results.values() for name in found):
        cells = [found.get(line, "too many columns") for found in results.values()]
        print(f"| {line} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", type=Path)
    args = parser.parse_args()
    random = np.random.default_rng(0)
    bits = random.integers(0, 2, (ROW_COUNT + BACKGROUND_ROWS, 100)).astype(float)
    problems = {
        "adult": adult(args.folder, args.models),
        "circuit": (carry(50, 0), carry(50, 1), bits),
    }
    timings, comparisons = {}, {}
    for name, (model, other, rows) in problems.items():
        title = f"{name}, {model.n_nodes} nodes"
        rows, background = np.split(random.permutation(rows), [len(rows) - BACKGROUND_ROWS])
        timings[title] = questions(model, other, rows[:ROW_COUNT])
        comparisons[title] = shapley(model, rows[:ROW_COUNT], background)
    print_table("Milliseconds", timings)
    print_table(f"A row, with {BACKGROUND_ROWS} background rows", comparisons)


if __name__ == "__main__":
    main()
