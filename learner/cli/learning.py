"""The commands that make a model: fit, c45, refit and scale."""

import sys
from argparse import Namespace
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import learner
from learner import files
from learner.cli import inputs, validation
from learner.cli.arguments import C45_SWITCHES, C45_VALUE_FLAGS, flag_of, keywords, parser
from learner.cli.output import check_output, counted, is_data_name, is_standard, note, write
from learner.cli.using import describe
from learner.evaluation.summary import evaluation_text

LISTED_LABELS = 1 << 16  # a larger PLA is fitted from its cubes, where the options allow that
NOTED_KEYWORDS = "identifiers=[]", 'task="classes"', 'task="amount"'  # that a model's notes name
DIRECTIONS = {"up": 1, "down": -1, "1": 1, "+1": 1, "-1": -1}


def fit(args: Namespace) -> None:
    _check_model_path(args.output, [*files.paths_of(args.data), *files.paths_of(args.test)])
    needs_rows = _needs_rows(args)
    table = inputs.open_table(args.data, args, None if needs_rows else LISTED_LABELS)
    if table.specification and not needs_rows and (len(table.outputs) > 1 or not table.fields):
        return _fit_cubes(table, args)
    test, targets = _open_test(args), inputs.targets(table, args.target)
    if test is not None:  # so that a mistake shows before the wait
        test.targets_of(targets, None)
    table, X, y = _examples(table, targets, args)
    outputs = y if isinstance(y, dict) else {targets[0]: y}
    time = validation.check_folds(table, args)
    if getattr(args, "verbosity", 0) > 0:
        print(describe(X | outputs), end="\n\n")
    settings = _settings(args) | _column_settings(args, table, outputs)
    model = learner.fit(X, y, sample_weight=X.weights, **settings)
    _save_and_print(model, args.output)
    for keyword in NOTED_KEYWORDS:
        if any(keyword in text for text in model.notes):
            note(f"for {keyword}, add {flag_of(keyword)}.")
    _print_figures(model, X, y, test)
    if args.cv:
        validation.cross_validate(model, X, y, settings, args, time)


def c45(args: Namespace) -> None:
    if given := [f"-{flag}" for flag in C45_VALUE_FLAGS + C45_SWITCHES if vars(args)[flag]]:
        note(f"ignoring {' '.join(given)}: graphs are not pruned. See --graph-weight instead.")
    _, data, test = map(str, files.stem_paths(args.stem))
    own = parser().parse_args(["fit", "--format", "c45", "--", data])
    fit(Namespace(**vars(own) | vars(args) | {"test": test if args.unseen else None}))


def refit(args: Namespace) -> None:
    sources = [Path(args.model), *files.paths_of(args.data), *files.paths_of(args.test)]
    _check_model_path(args.output, sources)
    model, test = inputs.load_model(args), _open_test(args)
    table = inputs.open_table(args.data, args)
    table, X, y = inputs.examples_like(table, args.target, model, may_be_open=True)
    groups = None if args.group is None else table.column(table.locate(args.group))
    if model.is_named and table.has_names:
        X.update(_other_columns(table, [*X, *inputs.targets(table, args.target, model)]))
    model = model.refit(X, y, X.weights, groups=groups, **keywords(args))
    _save_and_print(model, args.output)
    _print_figures(model, X, y, test)


def _other_columns(table: files.Table, used: list[str]) -> dict[str, Any]:
    """The columns that a model does not read, which tell copied rows from similar ones."""
    found, left_out = {}, {*map(table.find, used), *table.ignored, *table.outputs, table.weight}
    for name in table.names:
        if name not in left_out:
            with suppress(ValueError):  # a column that cannot be read must not stop the refit
                found[name] = table.column(name)
    return found


def scale(args: Namespace) -> None:
    _check_model_path(args.output, [Path(args.model)])
    _save_and_print(inputs.load_single(args).scaled(args.points, **keywords(args)), args.output)


def _check_model_path(output: str | None, sources: list[Path]) -> None:
    check_output(output, sources)
    if output and (is_standard(output) or is_data_name(output)):
        raise ValueError(
            f"a model is saved as JSON or text, so name it model.json or model.txt, not {output}."
        )


def _save_and_print(model: "learner.Model", output: str | None) -> None:
    if output and Path(output).suffix.lower() == ".txt":
        write(str(model), output)
    elif output:
        model.save(output)
    print(model)


def _open_test(args: Namespace) -> files.Table | None:
    unweighted = Namespace(**vars(args) | {"weight": None})
    return inputs.open_table(args.test, unweighted) if args.test else None


def _print_figures(
    model: "learner.Model", X: files.Columns, y: Any, test: files.Table | None
) -> None:
    """The training rows cannot drift, and flatter the model, so they get the brief form."""
    found = replace(model.evaluate(X, y, X.weights), title="Training")
    print(f"\n{evaluation_text(found, is_brief=True)}", flush=True)
    if test is not None:
        _, X, y = inputs.examples_like(test, None, model)
        print(f"\n{model.evaluate(X, y, X.weights)}", flush=True)


def _needs_rows(args: Namespace) -> bool:
    """Whether some option asks for more than the exact function of a PLA's cubes."""
    lists = args.cv, args.test, args.ignore, args.categorical, args.order, args.monotone
    values = args.graph_weight, args.event, args.min_rows, None if args.exact else args.max_nodes
    is_usual = args.method != "smog" and args.exact is not False
    return any(lists) or any(value is not None for value in values) or not is_usual


def _fit_cubes(table: files.Table, args: Namespace) -> None:
    with inputs.noting(table):
        note(f"learning {counted(len(table.outputs), 'output')} from the cubes in {table.source}")
    _save_and_print(learner.fit(table.specification, **_settings(args)), args.output)
    print(f"\nIt equals {table.source} at every point that is not a don't-care.")


def _examples(
    table: files.Table, targets: list[str], args: Namespace
) -> tuple[files.Table, files.Columns, Any]:
    """The rows that have a label, with their inputs and their labels."""
    categorical, numeric, ignore = inputs.column_choices(table, args)
    roles = [table.locate(name) for name in (args.group, args.exposure) if name is not None]
    ignore = [name for name in ignore if table.find(name) not in roles]  # `fit` must see them
    if args.exposure is not None:
        numeric += [args.exposure, *targets]
    elif args.task == "amount":
        numeric += targets
    for text in args.order:
        name, levels = inputs.setting(text, table.names, "--order", table.source)
        table = replace(table, orders={**table.orders, name: tuple(inputs.listed([levels]))})
        categorical.append(name)
    with inputs.noting(table):
        as_text, as_numbers = (set(map(table.find, names)) for names in (categorical, numeric))
        table = inputs.labelled(table, targets, as_text, as_numbers)
        X, y = table.examples(targets, categorical, numeric, ignore)
    names, width = ", ".join(repr(name[:40]) for name in targets), len(X.keys() - set(roles))
    if not width:
        raise ValueError(
            f"{table.source} has no column to learn from beside {names}. "
            "If its columns were not told apart, give --separator or --format."
        )
    shape = f"{counted(len(table), 'row')} of {counted(width, 'column')}"
    note(f"learning {names} from {shape} in {table.source}")
    return table, X, y


def _settings(args: Namespace) -> dict[str, Any]:
    """The keywords of `learner.fit` that need no table."""
    has_bar = sys.stderr.isatty() and not args.no_progress and bool(find_spec("tqdm"))
    return keywords(args) | {"cutoff": args.cutoff, "progress": has_bar}


def _column_settings(
    args: Namespace, table: files.Table, outputs: dict[str, Any]
) -> dict[str, Any]:
    """The keywords of `learner.fit` that name a label or a column."""
    roles = {"groups": args.group, "exposure": args.exposure}
    settings: dict[str, Any] = {key: table.locate(name) for key, name in roles.items() if name}
    if args.event is not None:
        labels = dict.fromkeys(label for y in outputs.values() for label in y.tolist())
        settings["event"] = inputs.one_of(args.event, list(labels), owner=table.source)
    known = {f"{name}={word}" for name in table.names for word in DIRECTIONS}
    for text in inputs.listed(args.monotone, known):
        name, word = inputs.setting(text, table.names, "--monotone", table.source)
        if word not in DIRECTIONS:
            raise ValueError(f"--monotone takes COLUMN=up or COLUMN=down, not {text!r}.")
        settings.setdefault("monotone", {})[name] = DIRECTIONS[word]
    for text in args.special:
        name, words = inputs.setting(text, table.names, "--special", table.source)
        try:
            codes = [float(word) for word in words.split(",")]
        except ValueError:
            raise ValueError(
                f"--special takes numbers, as in months=-7,-999, not {text!r}."
            ) from None
        own = settings.setdefault("special", {}).setdefault(name, [])
        own += (int(code) if code.is_integer() else code for code in codes)
    return settings
