"""The commands that learn a model: fit and c45."""

import sys
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import learner
from learner import files
from learner.cli import evaluation, inputs
from learner.cli.arguments import C45_SWITCHES, C45_VALUE_FLAGS
from learner.cli.output import check_output, counted, is_standard, note
from learner.cli.using import describe, is_data_name

LISTED_LABELS = 1 << 16  # a larger PLA is fitted from its cubes, where the options allow that


def fit(args: Namespace) -> None:
    _check_model_path(args.output, [*files.paths_of(args.data), *files.paths_of(args.test)])
    needs_rows = args.cv or args.test or args.ignore or args.categorical or args.method != "auto"
    needs_rows = needs_rows or args.exact is False or args.graph_weight is not None
    needs_rows = needs_rows or (args.max_nodes is not None and not args.exact)
    table = inputs.open_table(args.data, args, None if needs_rows else LISTED_LABELS)
    if table.specification and not needs_rows and (len(table.outputs) > 1 or not table.fields):
        return _fit_cubes(table, args)
    test = (
        inputs.open_table(args.test, Namespace(**vars(args) | {"weight": None}))
        if args.test
        else None
    )
    targets = inputs.targets(table, args.target)
    X, y = _examples(table, targets, args)
    target, weights = targets[0], X.weights
    if test is not None:  # before the wait
        test.target_name(target)
    fold_columns = evaluation.fold_columns(table, targets, args)
    if args.cv and args.cv > len(y):
        raise ValueError(f"--cv {args.cv} needs a row for each fold, but there are {len(y)}.")
    if getattr(args, "verbosity", 0) > 0:
        print(describe(X | {target: y}), end="\n\n")
    settings = _settings(args, weights)
    model = learner.fit(X, y, **settings)
    if args.output:
        model.save(args.output)
    print(model)
    if any("identifiers=[]" in text for text in model.notes):
        note("to learn from identifiers too, add --keep-identifiers.")
    evaluation.show("Training", model, X, y)
    if test is not None:
        evaluation.show("Test", model, *inputs.examples_like(test, target, model))
    if args.cv:
        evaluation.cross_validate(model, X, y, settings, args, fold_columns)


def _fit_cubes(table: files.Table, args: Namespace) -> None:
    with inputs.noting(table):
        note(f"learning {counted(len(table.outputs), 'output')} from the cubes in {table.source}")
    model = learner.fit(table.specification, **_settings(args, None))
    if args.output:
        model.save(args.output)
    print(f"{model}\n\nIt equals {table.source} at every point that is not a don't-care.")


def c45(args: Namespace) -> None:
    given = [f"-{flag}" for flag in C45_VALUE_FLAGS + C45_SWITCHES if vars(args)[f"flag_{flag}"]]
    if given:
        note(f"ignoring {' '.join(given)}: graphs are not pruned. See --graph-weight instead.")
    _, data, test = map(str, files.stem_paths(args.stem))
    fixed: dict[str, Any] = {"format": "c45", "target": None, "weight": None}
    fixed |= {"categorical": [], "numeric": [], "ignore": []}
    fit(Namespace(**vars(args), **fixed, data=data, test=test if args.unseen else None))


def _check_model_path(output: str | None, sources: list[Path]) -> None:
    check_output(output, sources)
    if output and (is_standard(output) or is_data_name(output)):
        raise ValueError(
            f"a model is saved as JSON, so name a file such as model.json, not {output}."
        )


def _examples(table: files.Table, targets: list[str], args: Namespace) -> tuple[files.Columns, Any]:
    target = targets[0]
    with inputs.noting(table):
        table = inputs.labelled(table, *targets)
        X, y = table.examples(targets, *inputs.column_choices(table, args))
    if not X:
        raise ValueError(
            f"{table.source} has no column to learn from beside {target[:40]!r}. "
            "If its columns were not told apart, give --separator or --format."
        )
    _check_labels(y, target)
    shape = f"{counted(len(y), 'row')} of {counted(len(X), 'column')}"
    note(f"learning {target!r} from {shape} in {table.source}")
    return X, y


def _check_labels(y: np.ndarray, target: str) -> None:
    """Refuse a column that is plainly not one of classes, which the last one often is not."""
    values = set(y.tolist())
    has_fractions = any(isinstance(value, float) and not value.is_integer() for value in values)
    if has_fractions or len(values) > max(50, len(y) // 2):
        raise ValueError(
            f"column {target!r} has {len(values):,} different values in {len(y):,} rows"
            f"{', with fractions' * has_fractions}, so it does not look like classes. Name the "
            "labels with --target" + ", or name it in --categorical." * has_fractions
        )


def _settings(args: Namespace, weights: np.ndarray | None) -> dict[str, Any]:
    """The keywords of `learner.fit`."""
    if args.jobs == 0:
        raise ValueError("--jobs must be 1 or more, or -1 for one process a core.")
    names = ("method", "graph_weight", "max_nodes", "time_limit", "class_weight", "exact")
    return {name: getattr(args, name) for name in names} | {
        "sample_weight": weights,
        "identifiers": [] if args.keep_identifiers else None,
        "n_jobs": args.jobs,
        "progress": sys.stderr.isatty() and not args.no_progress and bool(find_spec("tqdm")),
    }
