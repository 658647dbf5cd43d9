"""Choosing a reader for a file, and splitting its table into inputs and labels."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from learner.files import c45
from learner.files.arff import read_arff
from learner.files.delimited import read_delimited
from learner.files.parquet import read_parquet
from learner.files.pla import read_pla
from learner.files.source import Options, read_bytes
from learner.files.table import Columns, Table, blaming

if TYPE_CHECKING:
    from learner.api import Model

FORMATS = ("csv", "tsv", "parquet", "xlsx", "arff", "c45", "pla")
OTHER_SUFFIXES = {"pq": "parquet", "xlsm": "xlsx", "tab": "tsv", "names": "c45"}
UNREADABLE = ("xls", "ods", "json", "jsonl", "zip", "feather", "pkl")

Examples = tuple[Columns, np.ndarray]


def read(
    path: str | os.PathLike[str],
    target: str | None = None,
    *,
    like: "Model | None" = None,
    categorical: Iterable[str] = (),
    numeric: Iterable[str] = (),
    ignore: Iterable[str] = (),
    **options: Any,
) -> Examples:
    """The inputs of a file as a dict of columns, and its labels.

    `target` names the labels, or a PLA's output. By default they are the last column. With `like`,
    the columns that a model tests are read as they were in training. `options` are those of
    `Options`. A file that is wrong or ambiguous raises ValueError, and what was assumed is logged.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "homes.csv")
    ...     _ = path.write_text("zip;size;sold\\n02139;61,5;yes\\n10001;48;no\\n")
    ...     X, y = read(path)
    >>> X["zip"].tolist(), X["size"].tolist(), y.tolist()
    (['02139', '10001'], [61.5, 48.0], ['yes', 'no'])
    """
    table = open_table(path, Options(**options), target)
    name = table.target_name(target)
    choices = (
        [names] if isinstance(names, str) else names for names in (categorical, numeric, ignore)
    )
    X = table.inputs(name, *choices) if like is None else table.inputs_like(like)
    y = table.labels(name, None if like is None else like.classes)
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
    if not c45.member(path, ".names").exists() and path.is_file():
        path = c45.stem_of(path)
    return [c45.member(path, suffix) for suffix in (".names", ".data", ".test")]


def paths_of(path: str | os.PathLike[str] | None) -> list[Path]:
    """The files that belong with a path, so that none of them is written over.

    >>> [path.name for path in paths_of("iris.csv")]
    ['iris.csv']
    """
    if path is None:
        return []
    return [Path(path), *(stem_paths(path) if _format_of(Path(path)) == "c45" else ())]


def open_table(
    path: str | os.PathLike[str], options: Options | None = None, output: str | None = None
) -> Table:
    """A file's table, with no column read yet. `output` chooses among those of a PLA file."""
    path, options = Path(path), options or Options()
    kind = options.format or _format_of(path)
    if kind not in FORMATS:
        raise ValueError(f"{path}: {kind} files cannot be read. Use one of {', '.join(FORMATS)}.")
    if kind == "c45" and ".names" in path.name.lower()[-9:]:
        path = c45.member(c45.stem_of(path), ".data")
    with blaming(path):
        data = read_bytes(path)
        if kind == "c45":
            table = c45.read_c45(data, options, c45.member(c45.stem_of(path), ".names"))
        elif kind == "pla":
            table = read_pla(data, options, output)
        elif kind == "xlsx":
            from learner.files.excel import read_excel

            table = read_excel(data, options)
        else:
            readers = {"arff": read_arff, "parquet": read_parquet}
            table = readers.get(kind, read_delimited)(data, options)
    return replace(table, options=options, source=str(path))


def _format_of(path: Path) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix[1:]
    if suffix in FORMATS or suffix in UNREADABLE:
        return suffix
    if suffix in ("data", "test", "cases") and c45.member(c45.stem_of(path), ".names").exists():
        return "c45"
    return OTHER_SUFFIXES.get(suffix, "csv")
