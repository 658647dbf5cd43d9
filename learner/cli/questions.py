"""The commands that give exact answers: explain, counterfactual, shap, diff, bounds and check."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

import learner
from learner import files
from learner.cli import inputs
from learner.cli.arguments import keywords
from learner.cli.output import check_output, counted, write_table
from learner.text.words import amount_text

BACKGROUND_ROWS = 100
REFUTED = 1  # the exit status when models differ or a claim is false, as with diff and cmp


def explain(args: Namespace) -> None:
    model = inputs.load_single(args)
    label = inputs.label(args.label, model)
    for heading, row in _rows(model, args):
        print(f"{heading}{model.explain(row, label, **keywords(args))}")


def counterfactual(args: Namespace) -> None:
    model, aim = inputs.load_single(args), _limits(args)
    wanted = inputs.label(args.to, model)
    fixed = inputs.listed(args.fixed, [column.name for column in model.columns])
    limits = " and ".join(f"{key.replace('_', ' ')} {value:g}" for key, value in aim.items())
    goal = limits or args.to or "another label"
    for heading, row in _rows(model, args):
        found = model.counterfactual(row, wanted, fixed, **keywords(args))
        print(heading, f"No allowed change gives {goal}." if found is None else found, sep="")


def _limits(args: Namespace) -> dict[str, float]:
    given = {"at_least": args.at_least, "at_most": args.at_most}
    return {key: value for key, value in given.items() if value is not None}


def _rows(model: "learner.Model", args: Namespace) -> Iterator[tuple[str, dict[Any, Any]]]:
    """The rows that DATA, --row and --set describe, each with a heading if there are several."""
    if args.data is None and (args.row or not args.set):
        raise ValueError("give a DATA file, or a value for each column with --set COLUMN=VALUE.")
    table = files.one_row() if args.data is None else inputs.open_table(args.data, args)
    numbers = args.row or range(1, len(table) + 1)
    if max(numbers, default=1) > len(table):
        raise ValueError(f"{table.source} has only {counted(len(table), 'row')}.")
    names = [column.name for column in model.columns]
    table = table.with_cells(dict(inputs.setting(text, names, "--set") for text in args.set))
    with inputs.noting(table):
        X = table.inputs_like(model)
    for position, number in enumerate(numbers):
        heading = "\n" * (position > 0) + f"Row {number}\n" if len(numbers) > 1 else ""
        yield heading, {key: X[str(key)][number - 1] for key in model.features}


def shap(args: Namespace) -> None:
    sources = [args.model, *files.paths_of(args.data), *files.paths_of(args.background)]
    check_output(args.output, sources)
    model = inputs.load_single(args)
    label = inputs.label(args.label, model)
    X = _inputs(inputs.open_table(args.data, args), model)
    background = _sample(X)
    if args.background:
        background = _inputs(inputs.open_table(args.background, args), model)
    values = model.shap_values(X, background, **keywords(args))
    if is_flat := values.ndim == 2:
        labels, values = [None], values[:, :, None]
    else:
        labels = model.classes if args.label is None else [label]
        values = values[:, :, [model.classes.index(label) for label in labels]]
    values = values[:, : len(model.features)]
    names = np.array([str(key) for key in model.features], dtype=object)
    if args.mean:
        means = np.abs(values).mean(axis=(0, 2))
        order = np.argsort(-means, kind="stable")
        write_table({"column": names[order], "mean_abs_shap": means[order]}, args.output)
        return
    result = {"row": np.repeat(np.arange(1, len(values) + 1), len(labels))}
    if not is_flat:
        result["class"] = np.tile(np.array(labels, dtype=object), len(values))
    result |= {f"shap({name})": values[:, at].ravel() for at, name in enumerate(names)}
    write_table(result, args.output)


def _inputs(table: files.Table, model: "learner.Model") -> files.Columns:
    if not len(table):
        raise ValueError(f"{table.source} has no rows.")
    with inputs.noting(table):
        return table.inputs_like(model)


def _sample(X: files.Columns) -> files.Columns:
    row_count = len(next(iter(X.values())))
    rows = np.random.default_rng(0).permutation(row_count)[:BACKGROUND_ROWS]
    return X.take(rows)


def diff(args: Namespace) -> int:
    model = inputs.load_model(args)
    other = inputs.load_model(Namespace(**vars(args) | {"model": args.other}))
    if args.data is not None:
        return _diff_on_rows(model, other, args)
    difference = model.diff(other, **keywords(args))
    print(difference)
    return 0 if difference.equivalent else REFUTED


def _diff_on_rows(model: "learner.Model", other: "learner.Model", args: Namespace) -> int:
    """The rows of a file whose labels change, and how far their risks or amounts move."""
    if model.outputs or other.outputs:
        raise ValueError("choose an output with --target.")
    if model.task != other.task:
        raise ValueError("one model predicts classes and the other an amount.")
    table, pair = inputs.open_table(args.data, args), (model, other)
    tables = [_inputs(table, own) for own in pair]
    before, after = (own.predict(X) for own, X in zip(pair, tables, strict=True))
    rows = f"the {counted(len(table), 'row')} of {table.source}"
    if model.task == "amount":
        gaps = abs(after - before)
        mean, most = (amount_text(gap, 3) for gap in (gaps.mean(), gaps.max()))
        print(f"On {rows}, the amount moves by {mean} on average, and by {most} at most.")
        return REFUTED if gaps.any() else 0
    changes = Counter(
        zip(*(map(files.spell, own.tolist()) for own in (before, after)), strict=True)
    )
    changes = Counter({labels: count for labels, count in changes.items() if len(set(labels)) > 1})
    print(f"Of {rows}, {changes.total():,} get another label (first -> second).")
    for (first, second), count in changes.most_common():
        print(f"  {first} -> {second}: {counted(count, 'row')}")
    if model.event is not None and files.spell(model.event) == files.spell(other.event):
        risks = [
            own.predict_proba(X)[:, own.target.event] for own, X in zip(pair, tables, strict=True)
        ]
        gaps = 100 * abs(risks[1] - risks[0])
        mean, most = f"{gaps.mean():.1f}", f"{gaps.max():.1f}"
        print(f"The risk moves by {mean} percentage points on average, and by {most} at most.")
    return REFUTED if changes else 0


def bounds(args: Namespace) -> None:
    model = inputs.load_single(args)
    print(model.bounds(args.where, inputs.label(args.label, model), **keywords(args)))


def check(args: Namespace) -> int:
    model, options = inputs.load_single(args), keywords(args)
    label = inputs.label(args.label, model)
    if args.implies is None and _limits(args):
        raise ValueError("--at-least and --at-most go with --implies.")
    if args.monotone is None and (args.decreasing or args.order):
        raise ValueError("--decreasing and --order go with --monotone.")
    if args.ignores is not None:
        verdict = model.check_ignores(args.ignores, **options)
    elif args.implies is not None:
        if args.label is None and not _limits(args):
            raise ValueError("--implies needs a claim: --label, --at-least or --at-most.")
        options.pop("on", None)  # the claim says what it is about
        verdict = model.check_implies(args.implies, label, **options)
    else:
        options |= {"order": _order(model, args.monotone, args.order)}
        verdict = model.check_monotone(
            args.monotone, label, increasing=not args.decreasing, **options
        )
    print(verdict)
    return 0 if verdict.holds else REFUTED


def _order(model: "learner.Model", name: str, text: str | None) -> list[Any] | None:
    if text is None:
        return None
    columns = {column.name: column for column in model.columns}
    categories = columns[inputs.one_of(name, list(columns), "column")].categories
    return [inputs.one_of(word, categories, "category") for word in inputs.listed([text])]
