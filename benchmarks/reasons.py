"""Time the exact answers and bulk reasons on default models, for the table of docs/reasons.md.

    python benchmarks/reasons.py fico.csv hotel_rates.csv pendigits.csv [--graph] [--shap]

Each argument is a table whose last column is the target. One model is fitted on its rows and, for
`diff`, a second on half of them. Times are processor time. --graph adds a large graph, fitted to a
generated table of 50,000 rows and four classes.

With --shap, shap's PermutationExplainer gets the same model, rows and background. All rows are
float matrices with categories coded as numbers, which is the fastest input for a prediction.
"""

import argparse
import copy
import time
from pathlib import Path

import numpy as np
from report import print_row, print_table

import learner
import robdd

BACKGROUND_ROWS = 100
ROW_COUNT = 10
CHECKED_COLUMNS = 6
BULK_ROWS = 200_000
GENERATED = Path("generated")


def read(path):
    """A table's rows as a float matrix, its target, and the positions of its categories."""
    if path == GENERATED:
        from sklearn.datasets import make_classification

        return *make_classification(50_000, 20, n_informative=15, n_classes=4, random_state=0), []
    X, y = learner.files.read(path)
    columns = list(X.values())
    texts = [at for at, values in enumerate(columns) if values.dtype == object]
    for at in texts:
        codes = {value: code for code, value in enumerate(sorted(set(columns[at]) - {None}))}
        columns[at] = [codes.get(value, np.nan) for value in columns[at]]
    return np.column_stack(columns).astype(float), y, texts


def seconds(work, *arguments, **options):
    """The processor time of one call, and its result, or the error if it was refused."""
    start = time.process_time()
    try:
        result = work(*arguments, **options)
    except robdd.NodeLimitError as error:
        result = error
    return time.process_time() - start, result


def summary(calls, share=1):
    """The mean milliseconds of some calls, and how many of them were refused."""
    refused = sum(isinstance(result, robdd.NodeLimitError) for _, result in calls)
    text = f"{1000 * share * np.mean([taken for taken, _ in calls]):,.1f}"
    return f"{text} ({refused} of {len(calls)} refused)" if refused else text


def predictor(model):
    return model.predict if model.task == "amount" else model.predict_proba


def questions(model, other, table):
    """Milliseconds for each kind of question. Each counterfactual aims at another row's answer."""
    model, rows = copy.copy(model), table[:ROW_COUNT]  # nothing is remembered about a copy
    label = None if model.task == "amount" else model.classes[-1]
    if label is None or len(model.classes) == 2:
        values = predictor(model)(rows).reshape(len(rows), -1)[:, -1]
        pairs = zip(values, values[::-1], strict=True)
        aims = [{"to": label, "at_most" if b < a else "at_least": b} for a, b in pairs]
    else:
        aims = [{"to": own} for own in model.predict(rows)[::-1]]
    keys = [column.key for column in model.tested_columns if column.is_ordered][:CHECKED_COLUMNS]
    bulk = table[np.arange(BULK_ROWS) % len(table)]
    background = table[-BACKGROUND_ROWS:]
    return {
        "the first `explain`, which compiles": summary([seconds(model.explain, rows[0])]),
        "`explain`": summary([seconds(model.explain, row) for row in rows]),
        "`counterfactual`": summary(
            [seconds(model.counterfactual, r, **aim) for r, aim in zip(rows, aims, strict=True)]
        ),
        "`bounds`": summary([seconds(model.bounds, None, label)]),
        "`check_monotone`": summary([seconds(model.check_monotone, key, label) for key in keys]),
        "`check_ignores`": summary([seconds(model.check_ignores, key) for key in keys]),
        "`diff`": summary([seconds(model.diff, other)]),
        "`shap_values`, for each row": summary(
            [seconds(model.shap_values, rows, background)], 1 / len(rows)
        ),
        "`reasons`, for a million rows": summary([seconds(model.reasons, bulk)], 1e6 / BULK_ROWS),
        "predicting those rows": summary([seconds(predictor(model), bulk)], 1e6 / BULK_ROWS),
    }


def sampled_shapley(model, table):
    """The milliseconds a row of shap's sampler, and its largest error over the largest value."""
    import shap

    rows, background = table[:ROW_COUNT], table[-BACKGROUND_ROWS:]
    masker = shap.maskers.Independent(background, max_samples=len(background))
    explainer = shap.PermutationExplainer(predictor(model), masker, seed=0)
    explainer(rows[-1:], silent=True)  # it compiles itself on the first call
    taken, theirs = seconds(explainer, rows, silent=True)
    text, ours = f"{1000 * taken / len(rows):,.1f}", seconds(model.shap_values, rows, background)[1]
    if isinstance(ours, np.ndarray):
        text += f" (off by {np.abs(theirs.values - ours).max() / np.abs(ours).max():.1g})"
    return {"shap's `PermutationExplainer`": text}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", type=Path, nargs="*")
    parser.add_argument("--graph", action="store_true")
    parser.add_argument("--shap", action="store_true")
    args = parser.parse_args()
    random, results = np.random.default_rng(0), {}
    for path in args.tables + [GENERATED] * args.graph:
        (rows, y, texts), form = read(path), "graph" if path == GENERATED else "auto"
        model, other = (
            learner.fit(rows[::n], y[::n], categorical=texts, form=form) for n in (1, 2)
        )
        rows = random.permutation(rows)
        title = f"{path.name.partition('.')[0]}: {model.form} of {model.n_nodes}"
        results[title] = questions(model, other, rows)
        if args.shap:
            results[title] |= sampled_shapley(model, rows)
    print_table(["Milliseconds", *results])
    for line in next(iter(results.values()), ()):
        print_row(line, *(found[line] for found in results.values()))


if __name__ == "__main__":
    main()
