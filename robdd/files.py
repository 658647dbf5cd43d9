"""The methods of `BDD` that write and read files: the choice of a format, and the way to it."""

from __future__ import annotations

import gzip
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robdd import logic
from robdd.arguments import Roots, labelled
from robdd.formats import aiger, dddmp, dimacs, dot, pla, plain, source, truth, verilog
from robdd.formats.document import Document
from robdd.handles import Diagram, Function

if TYPE_CHECKING:
    from robdd.bdd import BDD

WRITERS: dict[str, Callable[[Document], bytes]] = {
    "json": plain.write_json,
    "pickle": plain.write_pickle,
    "dddmp": dddmp.write,
    "dot": lambda document: dot.write(document).encode(),
    **{picture: partial(dot.draw, picture) for picture in ("pdf", "png", "svg")},
}
READERS = {"json": plain.read_json, "pickle": plain.read_pickle, "dddmp": dddmp.read}
SYNONYMS = {"p": "pickle", "pkl": "pickle", "dimacs": "cnf", "verilog": "v", "aiger": "aig"}


def to_dot(bdd: BDD, roots: Roots = None) -> str:
    """Graphviz text for a handle, a list or dict of handles, or else all that are held.

    >>> from robdd import BDD
    >>> bdd = BDD(["x"])
    >>> 'label="x"' in bdd.to_dot({"f": bdd.var("x")})
    True
    """
    return dot.write(document(bdd, roots))


def dump(
    bdd: BDD,
    filename: str | Path,
    roots: Roots = None,
    filetype: str | None = None,
    *,
    inputs: Iterable[str] | None = None,
) -> None:
    """Write `roots`, given as for `to_dot`. See `load` for an example.

    The type comes from the name's ending unless it is given: json, pickle (.p), dddmp, dot,
    with Graphviz installed pdf, png or svg, or as a circuit aig, aag, v or pla. A circuit's
    `inputs` are by default all the variables, in order of declaration. The file is opened only
    once its content is ready, so a failure leaves an older one intact.
    """
    path = Path(filename)
    stem, filetype = _stem_and_type(path, filetype, [*WRITERS, "aig", "aag", "v", "pla"])
    if filetype in WRITERS:
        content = WRITERS[filetype](document(bdd, roots))
    else:
        handles, labels = labelled(bdd, roots)
        named = dict(zip(labels or source.numbered("f", len(handles)), handles, strict=True))
        ports = bdd.vars if inputs is None else inputs
        if filetype == "pla":
            content = pla.write(logic.to_pla(bdd, named, ports))
        elif filetype == "v":
            content = verilog.write(logic.to_netlist(bdd, named, ports), stem).encode()
        else:
            content = aiger.write(logic.to_netlist(bdd, named, ports), binary=filetype == "aig")
    path.write_bytes(gzip.compress(content, mtime=0) if source.is_packed(path) else content)


def load(
    bdd: BDD,
    filename: str | Path,
    levels: bool = True,
    filetype: str | None = None,
    *,
    care: bool = False,
) -> Any:
    """Read the roots in a JSON, pickle or DDDMP file, or the outputs of AIGER, PLA or CNF.

    With `care`, each output of a logic file is a pair: its function, and where that matters.
    Missing variables are declared in the file's order: all of them or, if `levels` is false,
    only those in use. Variables already declared stay where they are. No file can run code.

    >>> from robdd import BDD
    >>> import tempfile
    >>> bdd = BDD(["x", "y"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bdd.dump(f"{folder}/f.json", {"f": bdd.add_expr("x | y")})
    ...     BDD().load(f"{folder}/f.json")["f"].count()
    3
    """
    path = Path(filename)
    stem, filetype = _stem_and_type(path, filetype, [*READERS, "aig", "aag", "pla", "cnf", "truth"])
    try:
        content = source.read_bytes(path)
        if filetype in READERS:
            if care:
                raise ValueError("only logic files have care sets")
            return _from_document(bdd, READERS[filetype](content), levels)
        if filetype == "pla":
            pairs = logic.from_pla(bdd, pla.read(content))
        elif filetype == "cnf":
            pairs = {stem: (logic.from_cnf(bdd, dimacs.read(content)), bdd.true)}
        else:
            if filetype == "truth":
                outputs = logic.from_truth_tables(bdd, truth.read(content))
            else:
                outputs = logic.from_netlist(bdd, aiger.read(content))
            pairs = {name: (u, bdd.true) for name, u in outputs.items()}
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
    return pairs if care else {name: u for name, (u, _) in pairs.items()}


def document(bdd: BDD, roots: Roots) -> Document:
    handles, labels = labelled(bdd, roots)
    nodes, refs = bdd.to_nodes(handles)
    return Document(bdd.order, nodes, refs, [type(u) is Function for u in handles], labels)


def _from_document(bdd: BDD, document: Document, levels: bool) -> Any:
    variables, nodes, refs, boolean, labels = document
    used = {name for name, _, _ in nodes}
    bdd.declare(*(name for name in variables if levels or name in used))
    roots = [
        bdd._wrap(Function, u.node) if is_function else u
        for u, is_function in zip(bdd._build(Diagram, nodes, refs), boolean, strict=True)
    ]
    return roots if labels is None else dict(zip(labels, roots, strict=True))


def _stem_and_type(path: Path, filetype: str | None, known: list[str]) -> tuple[str, str]:
    inner = path.with_suffix("") if source.is_packed(path) else path
    filetype = (filetype or inner.suffix[1:]).lower()
    filetype = SYNONYMS.get(filetype, filetype)
    if filetype not in known:
        raise ValueError(f"unknown file type {filetype!r} for {path}; use {', '.join(known)}")
    return inner.stem, filetype
