"""Diagrams in files. Each format is converted to or from a `Document`, never a manager."""

from pathlib import Path

from robdd.formats import dddmp, dot, plain
from robdd.formats.document import Document

WRITERS = {
    "json": plain.write_json,
    "pickle": plain.write_pickle,
    "dddmp": dddmp.write,
    "dot": lambda document: dot.write(document).encode(),
}
READERS = {"json": plain.read_json, "pickle": plain.read_pickle, "dddmp": dddmp.read}
PICTURES = ("pdf", "png", "svg")


def write(document: Document, path: Path, filetype: str | None) -> None:
    """Opens the file only once its content is ready, so a failure leaves an older one intact."""
    filetype = _filetype(path, filetype, [*WRITERS, *PICTURES])
    content = _draw(document, filetype) if filetype in PICTURES else WRITERS[filetype](document)
    path.write_bytes(content)


def read(path: Path, filetype: str | None) -> Document:
    reader = READERS[_filetype(path, filetype, list(READERS))]
    try:
        return reader(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None


def _filetype(path: Path, filetype: str | None, known: list[str]) -> str:
    filetype = filetype or path.suffix.lower()[1:]
    filetype = "pickle" if filetype in ("p", "pkl") else filetype
    if filetype not in known:
        raise ValueError(f"unknown file type {filetype!r} for {path}; use {', '.join(known)}")
    return filetype


def _draw(document: Document, filetype: str) -> bytes:
    import subprocess

    try:
        return subprocess.check_output(["dot", f"-T{filetype}"], input=WRITERS["dot"](document))
    except FileNotFoundError:
        raise RuntimeError(f"{filetype} needs Graphviz's `dot`; install it or dump .dot") from None
