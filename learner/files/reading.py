"""Choosing a reader for a file, and splitting its table into inputs and labels."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from learner.files import declared, delimited, logic, typed
from learner.files.layout import without_totals
from learner.files.source import MAX_LABELS, Options, member, read_bytes, stem_of
from learner.files.table import Table, blaming

if TYPE_CHECKING:
    from learner.api import Model

FORMATS = ("csv", "tsv", "parquet", "xlsx", "arff", "c45", "pla", "truth")
OTHER_SUFFIXES = {"pq": "parquet", "xlsm": "xlsx", "tab": "tsv", "names": "c45"}
UNREADABLE = ("xls", "ods", "json", "jsonl", "zip", "feather", "pkl")
DATA_SUFFIXES = (*FORMATS, *OTHER_SUFFIXES, "data", "test", "cases", "xls", "ods", "feather", "gz")
READERS = {
    "csv": delimited.read_delimited,
    "tsv": delimited.read_delimited,
    "parquet": typed.read_parquet,
    "xlsx": typed.read_excel,
    "arff": declared.read_arff,
}

Examples = tuple[Any, Any]


def read(
    path: str | os.PathLike[str],
    target: str | Sequence[str] | None = None,
    *,
    like: "Model | None" = None,
    categorical: Iterable[str] = (),
    numeric: Iterable[str] = (),
    ignore: Iterable[str] = (),
    **options: Any,
) -> Examples:
    """The inputs of a file as a dict of columns, and its labels.

    `target` names the labels, or several outputs. By default they are the last column. With `like`,
    a model's columns and its target are read as they were in training. `options` are those of
    `Options`. A file that is wrong or ambiguous raises ValueError, and what was assumed is logged.
    A PLA with too many points for rows gives its cubes and None, which `fit` takes as well.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "homes.csv")
    ...     _ = path.write_text("zip;size;sold\\n02139;61,5;yes\\n10001;48;no\\n")
    ...     X, y = read(path)
    >>> X["zip"].tolist(), X["size"].tolist(), y.tolist()
    (['02139', '10001'], [61.5, 48.0], ['yes', 'no'])
    """
    output = target if isinstance(target, str | None) else ",".join(target)
    table = open_table(path, Options(**options), output, None if like else MAX_LABELS)
    if table.specification and not table.fields:
        return table.specification, None
    table = without_totals(table)
    targets = table.targets_of(target, like)
    choices = (
        [names] if isinstance(names, str) else names for names in (categorical, numeric, ignore)
    )
    X, y = table.examples(targets, *choices) if like is None else table.examples_like(like, targets)
    for note in table.notes:
        logging.getLogger(__package__).warning("%s: %s", table.source, note)
    return X, y


def read_stem(stem: str | os.PathLike[str], **options: Any) -> tuple[Examples, Examples | None]:
    """The training examples of a C4.5 stem, and its test examples if it has a .test file.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "golf.names").write_text("play, stay.\\nwind: continuous.")
    ...     _ = pathlib.Path(folder, "golf.data").write_text("3, play\\n40, stay.")
    ...     read_stem(pathlib.Path(folder, "golf"))
    (({'wind': array([ 3, 40])}, array(['play', 'stay'], dtype=object)), None)
    """
    _, data, test = stem_paths(stem)
    options["format"] = "c45"
    return read(data, **options), read(test, **options) if test.exists() else None


def stem_paths(stem: str | os.PathLike[str]) -> list[Path]:
    """The .names, .data and .test files of a C4.5 stem, which may be given as one of them.

    >>> [path.name for path in stem_paths("golf")]
    ['golf.names', 'golf.data', 'golf.test']
    """
    path = Path(stem)
    if not member(path, ".names").exists() and path.is_file():
        path = stem_of(path)
    return [member(path, suffix) for suffix in (".names", ".data", ".test")]


def paths_of(path: str | os.PathLike[str] | None) -> list[Path]:
    """The files that belong with a path, so that none of them is written over.

    >>> [path.name for path in paths_of("iris.csv")]
    ['iris.csv']
    """
    if path is None:
        return []
    return [Path(path), *(stem_paths(path) if _format_of(Path(path)) == "c45" else ())]


def open_table(
    path: str | os.PathLike[str],
    options: Options | None = None,
    output: str | None = None,
    most_labels: int | None = None,
) -> Table:
    """A file's table, with no column read yet. The last two arguments are `read_pla`'s."""
    path, options = Path(path), options or Options()
    kind = options.format or _format_of(path)
    if kind not in FORMATS:
        raise ValueError(f"{path}: {kind} files cannot be read. Use one of {', '.join(FORMATS)}.")
    if kind == "c45" and ".names" in path.name.lower()[-9:]:
        path = member(stem_of(path), ".data")
    with blaming(path):
        data = read_bytes(path)
        if kind == "c45":
            table = declared.read_c45(data, options, member(stem_of(path), ".names"))
        elif kind == "pla":
            table = logic.read_pla(data, options, output, most_labels)
        elif kind == "truth":
            table = logic.read_truth(data, options, output)
        else:
            table = READERS[kind](data, options)
    return replace(table, options=options, source=str(path))


def _format_of(path: Path) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix[1:]
    if suffix in FORMATS or suffix in UNREADABLE:
        return suffix
    if suffix in ("data", "test", "cases") and member(stem_of(path), ".names").exists():
        return "c45"
    return OTHER_SUFFIXES.get(suffix, "csv")
