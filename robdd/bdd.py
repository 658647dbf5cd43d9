"""The last layer of `BDD`: questions about functions, text and files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from operator import index
from pathlib import Path
from random import Random
from typing import Any

from robdd import bulk, covers, expressions, files, logic, solutions
from robdd.algebra import Algebra
from robdd.formats import dot
from robdd.handles import Function, Handle
from robdd.manager import H, as_names
from robdd.solutions import Assignment
from robdd.store import BOTTOM

Roots = Handle | Iterable[Handle] | Mapping[str, Handle] | None


class BDD(Algebra):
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

    def succ(self, u: H) -> tuple[int, H | None, H | None]:
        """The level, low child and high child of `u`.

        >>> bdd = BDD(["x"])
        >>> bdd.succ(bdd.var("x"))
        (0, <Function False>, <Function True>)
        """
        self._node(u)
        return u.level, u.low, u.high

    def support(self, u: Handle, as_levels: bool = False) -> set[Any]:
        """The names, or the levels, of the variables that `u` depends on.

        >>> bdd = BDD(["x", "y"])
        >>> bdd.support(bdd.add_expr("x & (y | ~y)"))
        {'x'}
        """
        s = self._store
        levels = s.support(self._node(u))
        return levels if as_levels else {s.names[level] for level in levels}

    def evaluate(self, u: Handle, values: Mapping[str, Any]) -> int:
        """A function's truth value or a diagram's integer. Reads only the variables on the path.

        >>> bdd = BDD(["x", "y"])
        >>> bdd.evaluate(bdd.add_expr("x | y"), {"x": False, "y": True})
        True
        """
        s, node = self._store, self._node(u)
        while (level := s.level[node]) != BOTTOM:
            name = s.names[level]
            if name not in values:
                raise ValueError(f"no value for {name!r}; use let() for a partial assignment")
            node = s.high[node] if values[name] else s.low[node]
        return node == 1 if type(u) is Function else s.values[node]

    def count(self, u: Function, nvars: int | None = None) -> int:
        """The exact number of solutions over `nvars` variables, by default those of the support.

        >>> bdd = BDD(["x", "y"])
        >>> bdd.count(bdd.add_expr("x | y")), bdd.count(bdd.var("x"), nvars=70)
        (3, 590295810358705651712)
        """
        return solutions.count(self._store, self._boolean(u), nvars and index(nvars))

    def weighted_count(self, u: Function, weights: Mapping[str, Any]) -> Any:
        """The sum over all solutions of the product of their literals' weights.

        A variable maps to a (false, true) pair of weights, or to its probability of being true.
        Solutions range over these variables and the support; one without weights has (1, 1).
        Integers and fractions give exact results.

        >>> bdd = BDD(["x", "y"])
        >>> bdd.weighted_count(bdd.add_expr("x | y"), {"x": 0.5, "y": (0.75, 0.25)})
        0.625
        """
        return solutions.weighted_count(self._store, self._boolean(u), weights)

    def cubes(self, u: Function) -> Iterator[Assignment]:
        """Lazily, the paths to true: disjoint partial assignments that together make up `u`.

        The manager may be used, collected and reordered in the meantime.

        >>> bdd = BDD(["x", "y"])
        >>> list(bdd.cubes(bdd.add_expr("x | y")))
        [{'x': False, 'y': True}, {'x': True}]
        """
        self._boolean(u)
        return self._paths(u)

    def _paths(self, u: Function) -> Iterator[Assignment]:
        """This frame holds the handle, and with it the nodes, until the last path."""
        yield from solutions.paths(self._store, u.node)

    def pick_iter(
        self, u: Function, care_vars: Iterable[str] | None = None
    ) -> Iterator[Assignment]:
        """Lazily, the `cubes`, each completed in every way over `care_vars` or else the support.

        >>> bdd = BDD(["x", "y"])
        >>> list(bdd.pick_iter(bdd.var("x"), care_vars=["x", "y"]))
        [{'x': True, 'y': False}, {'x': True, 'y': True}]
        """
        names = self._sorted(self.support(u) if care_vars is None else care_vars)
        return (each for path in self.cubes(u) for each in solutions.completions(path, names))

    def pick(self, u: Function, care_vars: Iterable[str] | None = None) -> Assignment | None:
        """The first solution of `pick_iter`, or None if there is none.

        >>> bdd = BDD(["x", "y"])
        >>> bdd.pick(bdd.add_expr("x & ~y")), bdd.pick(bdd.false)
        ({'x': True, 'y': False}, None)
        """
        return next(self.pick_iter(u, care_vars), None)

    def sample(
        self,
        u: Function,
        size: int = 1,
        care_vars: Iterable[str] = (),
        seed: int | Random | None = None,
    ) -> list[Assignment]:
        """`size` independent, exactly uniform solutions over the support and `care_vars`.

        >>> bdd = BDD(["x", "y"])
        >>> [each["x"] != each["y"] for each in bdd.sample(bdd.add_expr("x ^ y"), 3, seed=0)]
        [True, True, True]
        """
        if self._boolean(u) == 0:
            raise ValueError("the function is false, so there is no solution to sample")
        if size < 0:
            raise ValueError(f"size must be at least 0, not {size}")
        names = self._sorted([*self.support(u), *as_names(care_vars)])
        rng = seed if isinstance(seed, Random) else Random(seed)
        return solutions.sample(self._store, u.node, names, size, rng)

    def isop(self, u: Function, care: Function | None = None) -> list[Assignment]:
        """An irredundant sum of products: no product, and no literal, can be dropped.

        It equals `u` everywhere or, given `care`, wherever that holds.

        >>> bdd = BDD(["x", "y", "z"])
        >>> bdd.isop(bdd.add_expr("x & y | ~z"))
        [{'x': True, 'y': True}, {'z': False}]
        """
        cover = self.cover(u, care)
        covers.check_listable([cover], "count or enumerate it with cover()")
        return list(cover)

    def cover(self, u: Function, care: Function | None = None) -> covers.Cover:
        """The products of `isop`, to be counted, or enumerated lazily, however many they are.

        >>> bdd = BDD(["x", "y", "z"])
        >>> cover = bdd.cover(bdd.add_expr("x & y | ~z"))
        >>> cover.product_count, cover.literal_count, next(iter(cover))
        (2, 3, {'x': True, 'y': True})
        """
        nodes = self._boolean(u), 1 if care is None else self._boolean(care)
        return self._run(covers.cover, nodes)

    def size(self, roots: Roots = None) -> int:
        """The nodes under a list or dict of handles, as `len` counts them, but shared ones once.

        >>> bdd = BDD(["x", "y"])
        >>> bdd.size([bdd.add_expr("x & y"), bdd.add_expr("x | y")])
        5
        """
        return len(self._store.reachable(map(self._node, self._labelled(roots)[0])))

    def to_nodes(self, roots: Roots = None) -> tuple[list[bulk.Node], list[int]]:
        """`Function.to_nodes` for several roots: one list of nodes, and a reference for each."""
        return bulk.to_nodes(self._store, [self._node(u) for u in self._labelled(roots)[0]])

    def at_least(self, k: int, operands: Iterable[str | Function]) -> Function:
        """True where `k` or more of the `operands`, which are names or functions, are true.

        >>> bdd = BDD(["x", "y", "z"])
        >>> bdd.at_least(2, ["x", "y", ~bdd.var("z")]).count()
        4
        """
        return logic.at_least(self, index(k), as_names(operands))  # type: ignore[arg-type]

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
        return dot.write(files.document(self, roots))

    def dump(
        self,
        filename: str | Path,
        roots: Roots = None,
        filetype: str | None = None,
        *,
        inputs: Iterable[str] | None = None,
    ) -> None:
        """Write `roots`, given as for `to_dot`. See `load` for an example.

        The type comes from the name's ending unless it is given: json, pickle (.p), dddmp, dot,
        with Graphviz installed pdf, png or svg, or as a circuit aig, aag, v or pla. A circuit's
        `inputs` are by default all the variables, in order of declaration.
        """
        files.dump(self, Path(filename), roots, filetype, inputs)

    def load(
        self,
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

        >>> import tempfile
        >>> bdd = BDD(["x", "y"])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     bdd.dump(f"{folder}/f.json", {"f": bdd.add_expr("x | y")})
        ...     BDD().load(f"{folder}/f.json")["f"].count()
        3
        """
        return files.load(self, Path(filename), levels, filetype, care)

    def _labelled(self, roots: Roots) -> tuple[list[Any], list[str] | None]:
        """The handles, and their names if they came as a dict."""
        if roots is None:
            held = (weak() for handles in self._handles.values() for weak in handles.values())
            return [u for u in held if u is not None], None
        if not isinstance(roots, Mapping):
            return [roots] if isinstance(roots, Handle) else list(roots), None
        if not all(isinstance(label, str) for label in roots):
            raise TypeError("the roots' names must be strings")
        return list(roots.values()), list(roots)

    def _sorted(self, names: Iterable[str]) -> list[str]:
        return sorted(set(as_names(names)), key=self._store.level_of)
