"""The commands that read a model or a file: predict, evaluate, show, lines, export and columns."""

import inspect
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import learner
from learner import files
from learner.cli import inputs
from learner.cli.arguments import EXPORT_SUFFIXES, keywords
from learner.cli.output import check_output, counted, is_data_name, note, write, write_table
from learner.text.words import aligned, amount_text

KINDS = {"b": "boolean", "i": "number", "u": "number", "f": "number", "M": "date"}


def predict(args: Namespace) -> None:
    check_output(args.output, [args.model, *files.paths_of(args.data)])
    model, table = inputs.load_model(args), inputs.open_table(args.data, args)
    with inputs.noting(table):
        X = table.inputs_like(model)
    if len(gaps := np.flatnonzero(np.diff(table.lines) > 1)) and not (args.keep or args.keep_all):
        note(
            f"{table.source}: the rows skip a line after line {table.lines[gaps[0]]}, so the "
            "output does not line up with the file. Match them with --keep."
        )
    kept = (
        table.names if args.keep_all else map(table.locate, inputs.listed(args.keep, table.names))
    )
    result = {name: table.stored(name) for name in kept}
    copied = set(result)
    for single in map(model.output, range(len(model.targets))):
        suffix = f"_{single.target.name}" if model.outputs else ""
        for name, column in _answers(single, X, _applicable(args, single, model)):
            name += suffix
            while name in result:
                name += "_new"
            result[name] = column
    write_table(result, args.output, copied)


def _applicable(args: Namespace, single: "learner.Model", model: "learner.Model") -> Namespace:
    """The options without those that this output has no answer to, and another one has."""
    has_answer = {
        "risk": lambda target: target.event is not None,
        "proba": lambda target: not target.is_amount,
        "interval": lambda target: target.is_amount,
        "reasons": lambda target: target.is_amount or target.event is not None,
    }
    others = (
        option
        for option, has in has_answer.items()
        if not has(single.target) and any(map(has, model.targets))
    )
    return Namespace(**vars(args) | dict.fromkeys(others))


def _answers(model: "learner.Model", X: Any, args: Namespace) -> Iterator[tuple[str, np.ndarray]]:
    yield "prediction", model.predict(X)
    event = model.target.event
    if args.risk:
        if event is None:
            raise ValueError("the model has no event, and so no risk. See --proba and --interval.")
        yield "risk", model.predict_proba(X)[:, event]
    if args.proba:
        if model.task == "amount":
            raise ValueError(
                "the model predicts an amount, so it has no probabilities. Use --interval, or fit "
                "with --task classes."
            )
        chances = model.predict_proba(X).T
        yield from zip((f"p({files.spell(c)})" for c in model.classes), chances, strict=True)
    if args.interval is not None:
        if model.task != "amount":
            raise ValueError("only a model of an amount has intervals. Use --risk or --proba.")
        yield from zip(("low", "high"), model.predict_interval(X, args.interval).T, strict=True)
    if args.reasons:
        yield from model.reasons(X, top=args.reasons).to_dict().items()
    if event is None or len(model.classes) > 2 or args.risk or args.proba or args.reasons:
        return
    if model.n_nodes and len(set(model.leaf_labels)) == 1:
        note("the risk varies, but never enough to change the label. Add --risk, or a --cutoff.")


def evaluate(args: Namespace) -> None:
    check_output(args.output, [args.model, *files.paths_of(args.data)])
    if args.output and Path(args.output).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"the report is a web page, so name it report.html, not {args.output}.")
    model, table = inputs.load_model(args), inputs.open_table(args.data, args)
    table, X, y = inputs.examples_like(table, args.target, model)
    by = None
    if args.by is not None:
        name = table.locate(args.by)
        with inputs.noting(table):
            by = {name: X[name] if name in X else table.column(name)}
    if args.output:
        write(model.to_report(X, y, X.weights, by=by), args.output)
    print(model.evaluate(X, y, X.weights, by=by))


def show(args: Namespace) -> None:
    model = inputs.load_model(args)
    print(model.to_rules(**keywords(args)) if args.rules else model)


def lines(args: Namespace) -> None:
    check_output(args.output, [args.model])
    found = inputs.load_single(args).lines
    names = list(dict.fromkeys(name for line in found for name in line))
    if args.output:
        table = {name: np.array([line.get(name) for line in found], object) for name in names}
        write_table(table, args.output)
        return
    left = [at for at, name in enumerate(names) if isinstance(found[0].get(name), str)]
    rows = ([_short(line.get(name)) for name in names] for line in found)
    print("\n".join(aligned([names, *rows], left)))


def _short(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" * value
    if isinstance(value, float):
        return amount_text(value, 3 if abs(value) < 100 else len(str(int(value))))
    return "" if value is None else str(value)


def export(args: Namespace) -> None:
    by_suffix = {suffix: form for form, suffix in EXPORT_SUFFIXES.items()}
    form = args.to or by_suffix.get(Path(args.output or "").suffix.lower())
    if form is None:
        raise ValueError(f"choose a form with --to: {', '.join(EXPORT_SUFFIXES)}.")
    check_output(args.output, [args.model])
    if form == "pla" and Path(args.output or "").suffix.lower() == ".pla":
        _check_is_no_source(Path(args.output))
    elif is_data_name(args.output):
        raise ValueError(f"{args.output} names a data file. End -o with {EXPORT_SUFFIXES[form]}.")
    if args.reasons and form != "sql":
        raise ValueError("--reasons goes with --to sql. For a file of reasons, use predict.")
    model = inputs.load_model(args)
    method = model.__str__ if form == "text" else getattr(model, f"to_{form}")
    own = inspect.signature(method).parameters
    result = method(**{name: value for name, value in keywords(args).items() if name in own})
    write(result if isinstance(result, bytes) else str(result), args.output)


def _check_is_no_source(path: Path) -> None:
    """An export may replace an earlier one, but not the PLA that the model may have come from."""
    from learner.exports.circuits import PLA_HEADING

    if path.is_file() and not path.read_bytes().startswith(PLA_HEADING.encode()):
        raise ValueError(
            f"{path} is a PLA that no export wrote, and would be lost. Choose another."
        )


def columns(args: Namespace) -> None:
    table = inputs.open_table(args.data, args)
    targets = inputs.targets(table, args.target)
    with inputs.noting(table):
        table = files.without_totals(table)
        X, y = table.examples(targets, *inputs.column_choices(table, args))
    found = describe(X | (y if isinstance(y, dict) else {targets[0]: y}))
    names = ", ".join(map(repr, targets))
    print(f"{counted(len(table), 'row')}; the labels are in {names}\n\n{found}")


def describe(table: dict[str, np.ndarray]) -> str:
    """A line for each column, with its type, its blanks and its range or commonest values."""
    rows = [[name, *_summary(column)] for name, column in table.items()]
    heading = ["column", "type", "blanks", "distinct", "values"]
    return "\n".join(aligned([heading, *rows], left=(0, 1, 4)))


def _summary(column: np.ndarray) -> list[str]:
    counts = Counter(value for value in column.tolist() if value is not None and value == value)
    kind = KINDS.get(column.dtype.kind) or _object_kind(next(iter(counts), ""))
    if kind in ("category", "boolean"):
        shown = [repr(files.spell(value)[:30])[1:-1] for value, _ in counts.most_common(4)]
        values = ", ".join(shown) + ", ..." * (len(counts) > len(shown))
    else:
        values = " to ".join(files.spell(end(counts)) for end in (min, max) if counts)
    return [kind, str(len(column) - counts.total()), str(len(counts)), values]


def _object_kind(value: object) -> str:
    if isinstance(value, str | bool):
        return "category" if isinstance(value, str) else "boolean"
    return "number" if isinstance(value, int | float) else type(value).__name__.lower()
