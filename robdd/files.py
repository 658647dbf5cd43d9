"""`BDD.dump` and `BDD.load`: the choice of a format, and the way between it and a manager."""

from __future__ import annotations

import gzip
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robdd import logic
from robdd.formats import aiger, dddmp, dimacs, dot, pla, plain, source, verilog
from robdd.formats.document import Document
from robdd.handles import Diagram, Function

if TYPE_CHECKING:
    from robdd.bdd import BDD, Roots

WRITERS: dict[str, Callable[[Document], bytes]] = {
    "json": plain.write_json,
    "pickle": plain.write_pickle,
    "dddmp": dddmp.write,
    "dot": lambda document: dot.write(document).encode(),
    **{picture: partial(dot.draw, picture) for picture in ("pdf", "png", "svg")},
}
READERS = {"json": plain.read_json, "pickle": plain.read_pickle, "dddmp": dddmp.read}
SYNONYMS = {"p": "pickle", "pkl": "pickle", "dimacs": "cnf", "verilog": "v", "aiger": "aig"}


def dump(
    bdd: BDD, path: Path, roots: Roots, filetype: str | None, inputs: Iterable[str] | None
) -> None:
    """Opens the file only once its content is ready, so a failure leaves an older one intact."""
    stem, filetype = _stem_and_type(path, filetype, [*WRITERS, "aig", "aag", "v", "pla"])
    if filetype in WRITERS:
        content = WRITERS[filetype](document(bdd, roots))
    else:
        handles, labels = bdd._labelled(roots)
        named = dict(zip(labels or source.numbered("f", len(handles)), handles, strict=True))
        ports = bdd.vars if inputs is None else inputs
        if filetype == "pla":
            content = pla.write(logic.to_pla(bdd, named, ports))
        elif filetype == "v":
            content = verilog.write(logic.to_netlist(bdd, named, ports), stem).encode()
        else:
            content = aiger.write(logic.to_netlist(bdd, named, ports), binary=filetype == "aig")
    path.write_bytes(gzip.compress(content, mtime=0) if source.is_packed(path) else content)


def load(bdd: BDD, path: Path, levels: bool, filetype: str | None, care: bool) -> Any:
    stem, filetype = _stem_and_type(path, filetype, [*READERS, "aig", "aag", "pla", "cnf"])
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
            outputs = logic.from_netlist(bdd, aiger.read(content))
            pairs = {name: (u, bdd.true) for name, u in outputs.items()}
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
    return pairs if care else {name: u for name, (u, _) in pairs.items()}


def document(bdd: BDD, roots: Roots) -> Document:
    handles, labels = bdd._labelled(roots)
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
