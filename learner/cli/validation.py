"""Cross-validation for `learner fit --cv`."""

import warnings
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import numpy as np

import learner
from learner import evaluation, files
from learner.cli.output import counted
from learner.errors import require
from learner.evaluation import folds
from learner.table import read_training
from learner.table.cells import Cells, read_cells
from learner.table.column import UnseenWarning
from learner.table.frames import Columns

Named = tuple[str, Cells]  # a column and its name


def check_folds(table: files.Table, args: Namespace) -> Named | None:
    """Refuse folds that the table cannot have, and give the column that --time names."""
    if args.cv and args.cv > len(table):
        raise ValueError(f"--cv {args.cv} needs a row for each fold, but there are {len(table)}.")
    if args.time is None:
        return None
    if not args.cv:
        raise ValueError("--time says how to cross-validate. Add --cv, such as --cv 5.")
    name = table.locate(args.time)
    cells = read_cells(table.column(name))
    if cells.family in ("category", "boolean"):
        raise ValueError(f"--time needs dates or numbers, but {name!r} holds categories.")
    if (blanks := cells.blanks()) is not None:
        line = table.lines[int(blanks.argmax())]
        raise ValueError(f"--time needs a value in each row, but {name!r} has none on line {line}.")
    return name, cells


def cross_validate(
    model: "learner.Model",
    X: Columns,
    y: Any,
    settings: dict[str, Any],
    args: Namespace,
    time: Named | None,
) -> None:
    """Print the figures of `--cv`. `settings` are those with which `fit` made the model.

    Shuffled folds let a model learn from the future, so if any of them tests a date, the figures in
    that date's order follow.
    """
    group, weights = settings.get("groups"), X.weights
    first = np.ma.getdata(y[model.outputs[0]]) if model.outputs else y
    training = read_training(X, first, np.ones(len(first)), task=model.task)  # keeps every row
    keys = [training.copy_keys, group and folds.group_keys(read_cells(X[group]))]
    units = folds.units([key for key in keys if key is not None], training.row_count)
    if len({target.is_amount for target in model.targets}) == 1:
        settings = settings | {"task": model.task}  # the values of a fold could suggest the other
    rows = np.arange(len(units)) if weights is None else np.flatnonzero(weights)
    how = f", by {group}" if group else ", copies kept together" * (len(set(units)) < len(units))
    if time is None:
        splits = folds.shuffled(training.labels[rows], units[rows], args.cv, args.seed)
        title = f"Cross-validation, {args.cv} folds{how}"
        tested = _run(title, model, X, y, settings, [(rows[a], rows[b]) for a, b in splits])
        dates = [
            c for c in (*model.tested_columns, *tested) if c.kind in ("date", "datetime", "zoned")
        ]
        if not dates:
            return
        time = dates[0].name, training.cells[dates[0].index]
        print(f"\nA model that tests {time[0]} learned from the future in those folds.")
    blanks = time[1].blanks()
    rows = rows if blanks is None else rows[~blanks[rows]]
    splits = folds.in_time(time[1].data[rows], units[rows], args.cv)
    title = f"Cross-validation, {counted(len(splits), 'fold')} forward in {time[0]}{how}"
    _run(title, model, X, y, settings, [(rows[a], rows[b]) for a, b in splits])


def _run(
    title: str,
    model: "learner.Model",
    X: Columns,
    y: Any,
    settings: dict[str, Any],
    splits: list[folds.Split],
) -> list[Any]:
    """Print the figures of these splits, and give the columns that their models test."""
    jobs, each = settings.get("n_jobs", 1), settings | {"n_jobs": 1, "progress": False}
    event = None if model.outputs or model.task == "amount" else model.event
    tasks = [(X, y, split, each | _waived(event, y, split[0])) for split in splits]
    results: Iterable[Any] = (_run_fold(*task) for task in tasks)
    if jobs != 1:
        joblib = require("joblib", "--jobs")
        run = joblib.Parallel(jobs, return_as="generator")
        results = run(joblib.delayed(_run_fold)(*task) for task in tasks)
    if settings["progress"]:
        bar = require("tqdm", "The progress bar").tqdm
        results = bar(results, "Cross-validating", len(splits), leave=False, unit="fold")
    found, sizes, stopped, tested = zip(*results, strict=True)
    spreads = []
    for name, key, spec in ("error", "error", ".2%"), ("AUC", "auc", ".3f"), ("R2", "r2", ".3f"):
        values = [value for fold, _ in found if (value := getattr(fold, key)) is not None]
        if len(values) > 1:
            spreads.append(f"{np.std(values, ddof=1) / len(values) ** 0.5:{spec}} in {name}")
    summary = (
        f"Standard error {' and '.join(spreads)} over the folds, with " if spreads else "With "
    )
    summary += f"{np.mean(sizes):.1f} nodes on average"
    if any(stopped):
        summary += f"; the time limit stopped {counted(sum(stopped), 'fold')}"
    print(f"\n{evaluation.evaluate_folds(model, found, title)}\n\n{summary}.", flush=True)
    return [column for columns in tested for column in columns]


def _waived(event: Any, y: Any, rows: np.ndarray) -> dict[str, None]:
    """The keywords about the event, if these rows have none or nothing else, as early ones may."""
    is_mixed = event is None or 0 < np.count_nonzero(y[rows] == event) < len(rows)
    return {} if is_mixed else dict.fromkeys(["event", "cutoff", "monotone"])


def _run_fold(X: Columns, y: Any, split: folds.Split, settings: dict[str, Any]) -> tuple[Any, ...]:
    (table, truth), (held, held_truth) = (
        (X.take(rows), Columns(y).take(rows) if isinstance(y, dict) else y[rows]) for rows in split
    )
    model = learner.fit(table, truth, sample_weight=table.weights, **settings)
    with warnings.catch_warnings(action="ignore", category=UnseenWarning):  # as folds must meet
        found = evaluation.evaluate_fold(model, held, held_truth, held.weights)
    return found, model.n_nodes, model.stopped_early, model.tested_columns
