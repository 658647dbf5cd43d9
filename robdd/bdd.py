"""`BDD`, the manager that users hold. This module adds text and files to its base classes."""

import gzip
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from robdd import expressions, logic
from robdd.formats import aiger, dddmp, dimacs, document, pla, source, truth, verilog
from robdd.formats.document import Document
from robdd.handles import Diagram, Function, Roots
from robdd.manager import as_names
from robdd.queries import Queries

WRITERS: dict[str, Callable[[Document], bytes]] = {
    "json": document.write_json,
    "pickle": document.write_pickle,
    "dddmp": dddmp.write,
    "dot": lambda content: document.write_dot(content).encode(),
    **{picture: partial(document.draw, picture) for picture in ("pdf", "png", "svg")},
}
READERS = {"json": document.read_json, "pickle": document.read_pickle, "dddmp": dddmp.read}
LOGIC_TYPES = ("aig", "aag", "pla", "truth", "cnf")
SYNONYMS = {"p": "pickle", "pkl": "pickle", "dimacs": "cnf", "verilog": "v", "aiger": "aig"}

Names = Iterable[str] | None


class BDD(Queries):
    """A manager of reduced ordered binary decision diagrams that share one variable order.

    `levels` declares variables, as a list of names from the top down or as a dict of levels.
    `node_limit` bounds the number of decision nodes, and `reordering` turns on automatic sifting.
    Use a manager from one thread at a time.

    >>> bdd = BDD()
    >>> bdd.declare("x", "y", "z")
    >>> f = bdd.add_expr("x & y | z")
    >>> bdd.count(f), bdd.exist(["z"], f) == bdd.true
    (5, True)
    """

    def add_expr(self, e: str) -> Function:
        r"""The function of an expression over declared variables, in the syntax of `dd`.

        >>> bdd = BDD(["x", "y"])
        >>> bdd.add_expr(r"\E y: x /\ y") == bdd.add_expr("ite(x, TRUE, y & ~y)")
        True
        """
        return expressions.Parser(self, e).evaluate()

    def to_expr(self, u: Function) -> str:
        """An expression that `add_expr` reads. Names that are not identifiers are quoted.

        >>> bdd = BDD(["x", "age > 30"])
        >>> bdd.to_expr(bdd.var("x") & bdd.var("age > 30"))
        'ite(x, "age > 30", FALSE)'
        """
        return expressions.write(self._store, self._boolean(u))

    def to_dot(self, roots: Roots = None) -> str:
        """Graphviz text for a handle, a list or dict of handles, or else all that are held.

        >>> bdd = BDD(["x"])
        >>> 'label="x"' in bdd.to_dot({"f": bdd.var("x")})
        True
        """
        return document.write_dot(self._document(roots))

    def dump(
        self,
        filename: str | Path,
        roots: Roots = None,
        filetype: str | None = None,
        *,
        inputs: Names = None,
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
            content = WRITERS[filetype](self._document(roots))
        else:
            handles, labels = self._labelled(roots)
            named = dict(zip(labels or source.numbered("f", len(handles)), handles, strict=True))
            ports = self.vars if inputs is None else inputs
            if filetype == "pla":
                content = pla.write(logic.to_pla(self, named, ports))
            elif filetype == "v":
                content = verilog.write(logic.to_netlist(self, named, ports), stem).encode()
            else:
                content = aiger.write(
                    logic.to_netlist(self, named, ports), binary=filetype == "aig"
                )
        path.write_bytes(gzip.compress(content, mtime=0) if source.is_packed(path) else content)

    def load(
        self,
        filename: str | Path,
        levels: bool = True,
        filetype: str | None = None,
        *,
        inputs: Names = None,
        latches: Names = None,
        care: bool = False,
        weights: bool = False,
    ) -> Any:
        """Read the roots of a JSON, pickle or DDDMP file, or the outputs of a logic file.

        Logic files are AIGER, PLA, truth tables and CNF. They give a dict of functions, except that
        a sequential circuit gives a `Circuit`. Their `inputs` and `latches` are the variables with
        the file's names, unless other names are given here, by position.

        With `care`, each output is a pair: its function, and where that matters. With `weights`,
        a CNF file's formula is a pair for `weighted_count`: its projection, and the file's weights.

        Missing variables are declared below the others. If `levels` is false, saved diagrams
        declare only those that they use. No file can run code.

        >>> import tempfile
        >>> bdd = BDD(["x", "y"])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     bdd.dump(f"{folder}/f.aig", {"f": bdd.add_expr("x & ~y")})
        ...     bdd.load(f"{folder}/f.aig", inputs=["y", "x"]) == {"f": bdd.add_expr("y & ~x")}
        True
        """
        path = Path(filename)
        stem, filetype = _stem_and_type(path, filetype, [*READERS, *LOGIC_TYPES])
        try:
            if filetype in READERS and (care or inputs is not None):
                raise ValueError("only logic files have care sets and inputs")
            if weights and (filetype != "cnf" or care):
                raise ValueError("weights=True is for CNF files, and cannot be joined with care")
            if latches is not None and filetype not in ("aig", "aag"):
                raise ValueError("only AIGER files have latches")
            content = source.read_bytes(path)
            if filetype in READERS:
                return self._from_document(READERS[filetype](content), levels)
            if filetype == "pla":
                pairs = self._load_pla(content, inputs)
                return pairs if care else {name: u for name, (u, _) in pairs.items()}
            if filetype == "truth":
                loaded = self._load_truth(content, inputs)
            elif filetype == "cnf":
                loaded = {stem: self._load_cnf(content, inputs, weights)}
            else:
                loaded = self._load_aiger(content, inputs, latches)
            if care and isinstance(loaded, logic.Circuit):
                raise ValueError("a sequential circuit has no care sets")
        except ValueError as error:
            raise ValueError(f"cannot load {path}: {error}") from None
        return {name: (u, self.true) for name, u in loaded.items()} if care else loaded

    def _load_pla(self, content: bytes, inputs: Names) -> dict[str, tuple[Function, Function]]:
        cubes = pla.read(content)
        names = self._bind_inputs(cubes.inputs, len(cubes.outputs), inputs)
        return logic.from_pla(self, cubes._replace(inputs=names))

    def _load_truth(self, content: bytes, inputs: Names) -> Any:
        tables = truth.read(content)
        names = self._bind_inputs(tables.inputs, len(tables.outputs), inputs)
        return logic.from_truth_tables(self, tables._replace(inputs=names))

    def _load_aiger(self, content: bytes, inputs: Names, latches: Names) -> Any:
        design = aiger.read_design(content)
        names = self._bind_inputs(design.names["i"], len(design.names["o"]), inputs)
        names += _renamed(design.names["l"], latches, "latches")
        if len(set(names)) < len(names):
            raise ValueError("an input and a latch have the same name")
        circuit = logic.from_design(self, design, names)
        return circuit if design.is_sequential else circuit.outputs

    def _load_cnf(self, content: bytes, inputs: Names, with_weights: bool) -> Any:
        cnf = dimacs.read(content)
        cnf = cnf._replace(variables=_renamed(cnf.variables, inputs, "inputs"))
        if with_weights:
            weights = dimacs.counting_weights(cnf)
            hidden = [name for name in cnf.variables if name not in weights]
            return self.exist(hidden, logic.from_cnf(self, cnf)), weights
        if cnf.directives:
            line, keyword, _ = cnf.directives[0]
            warnings.warn(
                f"line {line} of the CNF file is a '{keyword}' line, which is not used here; "
                "load(name, weights=True) applies its projection set and gives its weights",
                stacklevel=3,
            )
        return logic.from_cnf(self, cnf)

    def _bind_inputs(self, ports: list[str], output_count: int, given: Names) -> list[str]:
        """The variables for a circuit's inputs. Warns if it looks like an earlier one, renamed."""
        names = _renamed(ports, given, "inputs")
        earlier = self._loaded_inputs.setdefault((len(names), output_count), names[:])
        if given is None and set(earlier) != set(names):
            warnings.warn(
                "this circuit has as many ports as one loaded before, but its inputs have other "
                f"names, such as {min(set(names) - set(earlier))!r}, so they are other variables; "
                "to match inputs by position, use load(name, inputs=names)",
                stacklevel=4,
            )
        return names

    def _document(self, roots: Roots) -> Document:
        handles, labels = self._labelled(roots)
        nodes, refs = self.to_nodes(handles)
        return Document(self.order, nodes, refs, [type(u) is Function for u in handles], labels)

    def _from_document(self, content: Document, levels: bool) -> Any:
        variables, nodes, refs, boolean, labels = content
        used = {name for name, _, _ in nodes}
        self.declare(*(name for name in variables if levels or name in used))
        roots = [
            self._wrap(Function, u.node) if is_function else u
            for u, is_function in zip(self._build(Diagram, nodes, refs), boolean, strict=True)
        ]
        return roots if labels is None else dict(zip(labels, roots, strict=True))


def _renamed(ports: Sequence[str], given: Names, option: str) -> list[str]:
    if given is None:
        return list(ports)
    names = as_names(given)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"{option} must be the names of variables")
    if len(names) != len(ports):
        raise ValueError(f"it has {len(ports)} {option}, but {len(names)} names were given")
    if len(set(names)) < len(names):
        raise ValueError(f"a name is given for two {option}")
    return names


def _stem_and_type(path: Path, filetype: str | None, known: list[str]) -> tuple[str, str]:
    inner = path.with_suffix("") if source.is_packed(path) else path
    filetype = (filetype or inner.suffix[1:]).lower()
    filetype = SYNONYMS.get(filetype, filetype)
    if filetype not in known:
        raise ValueError(f"unknown file type {filetype!r} for {path}; use {', '.join(known)}")
    return inner.stem, filetype
