"""Files and names as the command line gives them."""

import csv
from argparse import Namespace
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

import learner
from learner import files
from learner.cli.output import counted, note

if TYPE_CHECKING:
    from learner import Model


def load_model(args: Namespace) -> "Model":
    """The model as --cutoff and --costs have it, or the one of its outputs that --target names."""
    model = learner.load(args.model)
    names = listed(filter(None, [args.target]), model.outputs or ())
    if model.outputs and len(names) == 1:
        model = model.output(one_of(names[0], model.outputs, "output"))
    return model if args.cutoff is None else model.with_cutoff(args.cutoff)


def load_single(args: Namespace) -> "Model":
    """As `load_model`, for a question that is about one output."""
    model = load_model(args)
    if model.outputs:
        raise ValueError(f"choose an output with --target: {', '.join(model.outputs)}.")
    return model


def label(text: str | None, model: "Model") -> Any:
    return None if text is None else one_of(text, model.labels)


def open_table(path: str, args: Namespace, most_labels: int | None = None) -> files.Table:
    given = {field.name: getattr(args, field.name, None) for field in fields(files.Options)}
    if given["separator"] in ("tab", "\\t"):
        given["separator"] = "\t"
    table = files.open_table(path, files.Options(**given), args.target, most_labels)
    weight = getattr(args, "weight", None)
    return table if weight is None else replace(table, weight=table.locate(weight))


def targets(table: files.Table, given: str | None, model: "Model | None" = None) -> list[str]:
    """The columns that --target names, or else those of the model or the file."""
    return table.targets_of(None if given is None else listed([given], table.names), model)


@contextmanager
def noting(table: files.Table) -> Iterator[None]:
    """Tell the user what was assumed while `table` was read."""
    yield
    for message in table.notes:
        note(f"{table.source}: {message}")
    table.notes.clear()


def labelled(
    table: files.Table,
    names: list[str],
    as_text: Container[str | None],
    as_numbers: Container[str | None],
) -> files.Table:
    """The rows that have a label in each of these columns."""
    if not len(table):
        raise ValueError(f"{table.source} has no rows.")
    table = files.without_totals(table)
    for name in names:
        is_blank = table.blanks(name, name in as_text, name in as_numbers)
        if is_blank.all():
            raise ValueError(f"{table.source} has no labels in column {name!r}. Correct --target.")
        if is_blank.any():
            rows, line = counted(int(is_blank.sum()), "row"), table.lines[int(is_blank.argmax())]
            table.note(f"skipping {rows} with no label in {name!r}, from line {line}.")
            table = table.take(np.flatnonzero(~is_blank))
    return table


def examples_like(
    table: files.Table, target: str | None, model: "Model", may_be_open: bool = False
) -> tuple[files.Table, files.Columns, Any]:
    """The labelled rows of a table, and their inputs and labels, read as in training.

    A typed card may leave its task and classes open. With `may_be_open`, the file decides them.
    """
    names = targets(table, target, model)
    if may_be_open and model.method == "parsed" and not model.targets[0].leaves.rows.any():
        with noting(table):
            table = labelled(table, names, (), ())
            X, y = table.examples(names, ignore=[name for name in table.names if name not in names])
            X.update(table.inputs_like(model))
        return table, X, y
    amounts = [n for n, target in zip(names, model.targets, strict=False) if target.is_amount]
    with noting(table):
        table = labelled(table, names, set(names) - set(amounts), amounts)
        X, y = table.examples_like(model, names)
    if model.task == "classes" and not model.outputs:
        known = {files.spell(label).casefold() for label in model.classes}
        if known.isdisjoint(files.spell(label).casefold() for label in set(y.tolist())):
            raise ValueError(
                f"{table.source}: column {names[0]!r} holds none of the model's labels, such as "
                f"{model.classes[0]!r}. Name the labels with --target."
            )
    return table, X, y


def listed(values: Iterable[str], known: Container[str] = ()) -> list[str]:
    """The names in options such as `--ignore a,b`. A known name may hold a comma."""
    rows = ([value] if value in known else next(csv.reader([value]), []) for value in values)
    return [name if name in known else name.strip() for row in rows for name in row]


def setting(text: str, names: list[str], flag: str, owner: str = "the model") -> tuple[str, str]:
    """The column and the value of COLUMN=VALUE, either of which may hold an equals sign."""
    name = max((name for name in names if text.startswith(f"{name}=")), key=len, default=None)
    if name is not None:
        return name, text[len(name) + 1 :].strip()
    if "=" not in text:
        raise ValueError(f"{flag} takes COLUMN=VALUE, not {text!r}.")
    name, _, value = text.partition("=")
    return one_of(name.strip(), names, "column", owner), value.strip()


def column_choices(table: files.Table, args: Namespace) -> list[list[str]]:
    return [listed(names, table.names) for names in (args.categorical, args.numeric, args.ignore)]


def one_of(
    text: str | None, values: Sequence[Any], noun: str = "label", owner: str = "the model"
) -> Any:
    """The value that `text` spells, or None for None."""
    if text is None:
        return None
    for value in values:
        if text in (str(value), files.spell(value)):
            return value
    close = [value for value in values if files.spell(value).casefold() == text.casefold()]
    if len(close) == 1:
        return close[0]
    shown = ", ".join(map(files.spell, values[:20])) + ", ..." * (len(values) > 20)
    raise ValueError(f"{owner} has no {noun} {text!r}. Use one of: {shown}.")
