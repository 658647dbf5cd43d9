"""The commands that learn a model: fit and c45."""

import sys
from argparse import Namespace
from dataclasses import replace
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
DIRECTIONS = {"up": 1, "down": -1, "1": 1, "+1": 1, "-1": -1}


def fit(args: Namespace) -> None:
    _check_model_path(args.output, [*files.paths_of(args.data), *files.paths_of(args.test)])
    needs_rows = _needs_rows(args)
    table = inputs.open_table(args.data, args, None if needs_rows else LISTED_LABELS)
    if table.specification and not needs_rows and (len(table.outputs) > 1 or not table.fields):
        return _fit_cubes(table, args)
    unweighted = Namespace(**vars(args) | {"weight": None})
    test = inputs.open_table(args.test, unweighted) if args.test else None
    targets = inputs.targets(table, args.target)
    table, X, y = _examples(table, targets, args)
    outputs = y if isinstance(y, dict) else {targets[0]: y}
    if test is not None:  # before the wait
        test.targets_of(targets, None)
    fold_columns = evaluation.fold_columns(table, args)
    if args.cv and args.cv > (row_count := len(outputs[targets[0]])):
        raise ValueError(f"--cv {args.cv} needs a row for each fold, but there are {row_count}.")
    if getattr(args, "verbosity", 0) > 0:
        print(describe(X | outputs), end="\n\n")
    settings = _settings(args, X.weights) | _wishes(args, table, outputs)
    model = learner.fit(X, y, **settings)
    if args.output:
        model.save(args.output)
    print(model)
    if any("identifiers=[]" in text for text in model.notes):
        note("to learn from identifiers too, add --keep-identifiers.")
    evaluation.show("Training", model, X, y)
    if test is not None:
        evaluation.show("Test", model, *inputs.examples_like(test, None, model))
    if args.cv:
        evaluation.cross_validate(model, X, y, settings, args, fold_columns)


def _needs_rows(args: Namespace) -> bool:
    """Whether some option asks for more than the exact function of a PLA's cubes."""
    lists = args.cv, args.test, args.ignore, args.categorical, args.order, args.monotone
    values = args.graph_weight, args.event, args.min_rows, None if args.exact else args.max_nodes
    is_usual = args.method == "auto" and args.exact is not False
    return any(lists) or any(value is not None for value in values) or not is_usual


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
    fixed |= {"categorical": [], "numeric": [], "ignore": [], "order": []}
    fit(Namespace(**vars(args), **fixed, data=data, test=test if args.unseen else None))


def _check_model_path(output: str | None, sources: list[Path]) -> None:
    check_output(output, sources)
    if output and (is_standard(output) or is_data_name(output)):
        raise ValueError(
            f"a model is saved as JSON, so name a file such as model.json, not {output}."
        )


def _examples(
    table: files.Table, targets: list[str], args: Namespace
) -> tuple[files.Table, files.Columns, Any]:
    """The rows that have a label, with their inputs and their labels."""
    categorical, numeric, ignore = inputs.column_choices(table, args)
    numeric += targets * (args.task == "amount")
    for text in args.order:
        name, levels = inputs.setting(text, table.names, "--order", table.source)
        table = replace(table, orders={**table.orders, name: tuple(inputs.listed([levels]))})
        categorical.append(name)
    with inputs.noting(table):
        as_text, as_numbers = (set(map(table.find, names)) for names in (categorical, numeric))
        table = inputs.labelled(table, targets, as_text, as_numbers)
        X, y = table.examples(targets, categorical, numeric, ignore)
    names = ", ".join(repr(name[:40]) for name in targets)
    if not X:
        raise ValueError(
            f"{table.source} has no column to learn from beside {names}. "
            "If its columns were not told apart, give --separator or --format."
        )
    if args.task == "auto" and not isinstance(y, dict) and y.dtype.kind in "OM":
        _check_labels(y, targets[0])
    shape = f"{counted(len(table), 'row')} of {counted(len(X), 'column')}"
    note(f"learning {names} from {shape} in {table.source}")
    return table, X, y


def _check_labels(y: np.ndarray, target: str) -> None:
    """Refuse names or dates that hardly repeat, which the last column often holds."""
    values = set(y.tolist())
    if len(values) > max(50, len(y) // 2) and not isinstance(y[0], int | float):
        raise ValueError(
            f"column {target!r} has {len(values):,} different values in {len(y):,} rows, so it "
            "does not look like classes. Name the labels with --target, or add --task classes."
        )


def _wishes(args: Namespace, table: files.Table, outputs: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `learner.fit` that name a label or a column."""
    wishes: dict[str, Any] = {}
    if args.event is not None:
        labels = dict.fromkeys(label for y in outputs.values() for label in y.tolist())
        wishes["event"] = inputs.one_of(args.event, list(labels), owner=table.source)
    known = {f"{name}={word}" for name in table.names for word in DIRECTIONS}
    for text in inputs.listed(args.monotone, known):
        name, word = inputs.setting(text, table.names, "--monotone", table.source)
        if word not in DIRECTIONS:
            raise ValueError(f"--monotone takes COLUMN=up or COLUMN=down, not {text!r}.")
        wishes.setdefault("monotone", {})[name] = DIRECTIONS[word]
    return wishes


def _settings(args: Namespace, weights: np.ndarray | None) -> dict[str, Any]:
    """The keywords of `learner.fit`."""
    if args.jobs == 0:
        raise ValueError("--jobs must be 1 or more, or -1 for one process a core.")
    names: tuple[str, ...] = ("method", "form", "task", "cutoff", "exact", "class_weight")
    names += ("graph_weight", "max_nodes", "min_rows", "time_limit")
    return {name: getattr(args, name) for name in names} | {
        "sample_weight": weights,
        "identifiers": [] if args.keep_identifiers else None,
        "n_jobs": args.jobs,
        "progress": sys.stderr.isatty() and not args.no_progress and bool(find_spec("tqdm")),
    }
