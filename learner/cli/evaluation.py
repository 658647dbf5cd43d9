"""Errors and confusion matrices, on given rows or by cross-validation."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

import learner
from learner.cli.output import aligned, counted
from learner.extras import require
from learner.files import Columns, spell

Confusion = Counter[tuple[Any, Any]]  # (actual, predicted) -> rows, or their weight

MAX_MATRIX_CLASSES = 20  # past this, the commonest confusions are listed instead
MAX_HEADING = 12  # longer labels are numbered, so that the matrix stays narrow


def confusion(model: "learner.Model", X: Columns, y: np.ndarray, weights: Any = None) -> Confusion:
    pairs = zip(y.tolist(), model.predict(X).tolist(), strict=True)
    if weights is None:
        return Counter(pairs)
    totals: Confusion = Counter()
    for pair, weight in zip(pairs, weights.tolist(), strict=True):
        totals[pair] += weight
    return totals


def report(title: str, counts: Confusion, classes: Iterable[Any]) -> str:
    """The error and the confusion matrix.

    >>> print(report("Test", Counter({("a", "a"): 6, ("a", "b"): 1, ("b", "b"): 3}), "ab"))
    Test: 1 of 10 rows wrong, error 10.00%
    <BLANKLINE>
    actual \\ predicted  a  b
    a                   6  1
    b                   0  3
    """
    wrong, total = _wrong(counts), counts.total()
    heading = f"{title}: {_count(wrong)} of {_count(total)} rows wrong, error {_error(counts):.2%}"
    labels = list(dict.fromkeys([*classes, *(actual for actual, _ in counts)]))
    table = _matrix(counts, labels) if len(labels) <= MAX_MATRIX_CLASSES else _commonest(counts)
    return f"{heading}\n\n{table}"


def _wrong(counts: Confusion) -> float:
    return sum(count for (actual, predicted), count in counts.items() if actual != predicted)


def _error(counts: Confusion) -> float:
    return _wrong(counts) / (counts.total() or 1)


def _count(count: float) -> str:
    return str(int(count)) if count == int(count) else f"{count:.6g}"


def _name(label: Any) -> str:
    text = spell(label)
    return text if text.isprintable() else repr(text)


def _matrix(counts: Confusion, labels: list[Any]) -> str:
    names = headings = list(map(_name, labels))
    if max(map(len, names)) > MAX_HEADING or sum(map(len, names)) > 5 * MAX_HEADING:
        headings = [f"({number})" for number in range(1, len(names) + 1)]
        names = [f"{heading} {name}" for heading, name in zip(headings, names, strict=True)]
    rows = [
        [name, *(_count(counts[actual, predicted]) for predicted in labels)]
        for name, actual in zip(names, labels, strict=True)
    ]
    return aligned([["actual \\ predicted", *headings], *rows])


def _commonest(counts: Confusion) -> str:
    rows = [[_name(a), _name(b), _count(count)] for (a, b), count in counts.most_common() if a != b]
    return aligned([["actual", "predicted", "rows"], *rows[:MAX_MATRIX_CLASSES]], left=(0, 1))


def stratified_folds(y: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold. The rows of each class are shuffled and dealt in turn."""
    code_of = {label: code for code, label in enumerate(dict.fromkeys(y.tolist()))}
    codes = np.fromiter(map(code_of.__getitem__, y.tolist()), np.intp, len(y))
    rows = np.random.default_rng(seed).permutation(len(y))
    folds = np.empty(len(y), np.intp)
    folds[rows[codes[rows].argsort(kind="stable")]] = np.arange(len(y)) % count
    return folds


def cross_validate(
    X: Columns, y: np.ndarray, settings: dict[str, Any], fold_count: int, seed: int
) -> tuple[str, Confusion]:
    """A line on how the folds varied, and their confusions added up. `settings` are `fit`'s."""
    folds, jobs = stratified_folds(y, fold_count, seed), settings["n_jobs"]
    each = settings | {"n_jobs": 1, "progress": False}
    tasks = ((X, y, folds == fold, each) for fold in range(fold_count))
    if jobs == 1:
        results = (_run_fold(*task) for task in tasks)
    else:
        joblib = require("joblib", "--jobs")
        run = joblib.Parallel(jobs, return_as="generator")
        results = run(joblib.delayed(_run_fold)(*task) for task in tasks)
    if settings["progress"]:
        bar = require("tqdm", "The progress bar").tqdm
        results = bar(results, "Cross-validating", fold_count, leave=False, unit="fold")
    confusions, sizes, stopped = zip(*results, strict=True)
    spread = np.std(list(map(_error, confusions)), ddof=1) / fold_count**0.5
    summary = (
        f"Standard error {spread:.2%} over the folds, with {np.mean(sizes):.1f} nodes on average"
    )
    if any(stopped):
        summary += f"; the time limit stopped {counted(sum(stopped), 'fold')}"
    return summary + ".", sum(confusions, Counter())


def _run_fold(
    X: Columns, y: np.ndarray, is_held: np.ndarray, settings: dict[str, Any]
) -> tuple[Confusion, int, bool]:
    def part(rows: np.ndarray) -> tuple[Columns, np.ndarray, Any]:
        weights = settings["sample_weight"]
        columns = X.take(rows)
        return columns, y[rows], None if weights is None else weights[rows]

    inputs, labels, weights = part(~is_held)
    model = learner.fit(inputs, labels, **settings | {"sample_weight": weights})
    return confusion(model, *part(is_held)), model.n_nodes, model.stopped_early
