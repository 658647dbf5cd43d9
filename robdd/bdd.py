"""The manager. Its methods check arguments, call a plain function on nodes and wrap the result."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import index
from pathlib import Path
from random import Random
from typing import Any, NoReturn, overload
from weakref import ref

from robdd import bulk, covers, dd_names, expressions, files, logic, operators, solutions, upkeep
from robdd.formats import dot
from robdd.handles import Diagram, Function, H, Handle
from robdd.reordering import Reordering
from robdd.sifting import MAX_SWAPS
from robdd.solutions import Assignment
from robdd.store import BOTTOM, NodeLimitError, Store

Order = Mapping[str, int] | Iterable[str]
Roots = Handle | Iterable[Handle] | Mapping[str, Handle] | None


class BDD:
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

    def __init__(
        self,
        levels: Order | None = None,
        *,
        node_limit: int | None = None,
        reordering: bool = False,
    ) -> None:
        self._store = Store()
        self._handles: dict[type, dict[int, ref[Any]]] = {Function: {}, Diagram: {}}
        self._pinned: dict[Handle, int] = {}
        self._collected_size = self._sifted_size = 0  # as each last left it
        self._reordering = bool(reordering)
        self.node_limit = node_limit
        if isinstance(levels, Mapping):
            for name, level in levels.items():
                self.add_var(name, level)
        elif levels is not None:
            self.declare(*as_names(levels))

    def __len__(self) -> int:
        """The nodes held, with terminals and garbage. A node and its negation count as one."""
        s = self._store
        return s.issued - len(s.free) + len(s.values)

    def __contains__(self, u: object) -> bool:
        return isinstance(u, Handle) and u.bdd is self

    def __repr__(self) -> str:
        return f"<BDD: {len(self.vars)} variables, {len(self)} nodes>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Copy or pickle the variables and settings. Each handle brings its own nodes."""
        return type(self), (self.var_levels,), self.configure()

    def __setstate__(self, settings: dict[str, Any]) -> None:
        self.configure(**settings)

    # Variables, their order, and memory

    def declare(self, *variables: str) -> None:
        """Add variables at the bottom of the order. Those already declared stay where they are.

        >>> bdd = BDD()
        >>> bdd.declare("x", "y", "x")
        >>> bdd.vars
        {'x': 0, 'y': 1}
        """
        s = self._store
        for name in variables:
            if not isinstance(name, str) or name not in s.levels:
                s.add_variable(name, len(s.names))

    def add_var(self, var: str, level: int | None = None) -> int:
        """Declare one variable, at the bottom or at a vacant `level`, and return its level.

        >>> BDD(["x"]).add_var("y")
        1
        """
        s = self._store
        if var not in s.levels:
            s.add_variable(var, len(s.names) if level is None else index(level))
        elif level is not None and level != s.levels[var]:
            raise ValueError(f"{var!r} is at level {s.levels[var]}; use reorder() to move it")
        return s.levels[var]

    @property
    def vars(self) -> dict[str, int]:
        """Each variable's level, in order of declaration. Do not modify it."""
        return self._store.levels

    @property
    def var_levels(self) -> dict[str, int]:
        """A copy of `vars`."""
        return self._store.levels.copy()

    @property
    def order(self) -> list[str]:
        """The variables from top to bottom."""
        return [name for name in self._store.names if name is not None]

    def level_of_var(self, var: str) -> int:
        """The place of `var` in the order, 0 at the top.

        >>> BDD(["x", "y"]).level_of_var("y")
        1
        """
        return self._store.level_of(var)

    def var_at_level(self, level: int) -> str:
        """The variable at `level`.

        >>> BDD(["x", "y"]).var_at_level(1)
        'y'
        """
        names = self._store.names
        if not 0 <= level < len(names) or names[level] is None:
            raise ValueError(f"no variable is at level {level}; there are {len(self.vars)}")
        return names[level]

    @property
    def node_limit(self) -> int | None:
        """The most decision nodes to hold, or None. Exceeding it raises `NodeLimitError`."""
        limit = self._store.limit
        return limit if isinstance(limit, int) else None

    @node_limit.setter
    def node_limit(self, limit: int | None) -> None:
        if limit is not None and index(limit) < 0:
            raise ValueError(f"node_limit must be None or at least 0, not {limit}")
        self._store.set_limit(float("inf") if limit is None else index(limit))

    def sift(self, converge: bool = False, max_swaps: int = MAX_SWAPS) -> None:
        """Look for a better order, in one pass or until a pass gains nothing.

        The node count never rises. After `max_swaps` trial swaps, the variable in hand goes to its
        best place and sifting stops. Unused variables keep their levels.

        >>> bdd = BDD(["a", "c", "b", "d"])
        >>> f = bdd.add_expr("a & b | c & d")
        >>> len(f), bdd.sift(), len(f)
        (8, None, 6)
        """
        upkeep.sift(self, converge, max_swaps)

    def reorder(self, var_order: Order | None = None) -> None:
        """Impose an order, given as a list of all the names or a dict of levels; or else sift.

        >>> bdd = BDD(["x", "y"])
        >>> bdd.reorder({"y": 0, "x": 1})
        >>> bdd.order
        ['y', 'x']
        """
        if var_order is None:
            return self.sift()
        names = as_names(var_order)
        if isinstance(var_order, Mapping):
            if sorted(var_order.values()) != list(range(len(names))):
                raise ValueError(f"the levels must be 0 to {len(names) - 1}, each used once")
            names.sort(key=var_order.__getitem__)
        if len(set(map(self._store.level_of, names))) < len(names):
            raise ValueError("the order names a variable twice")
        if missing := self.vars.keys() - set(names):
            raise ValueError(f"the order must name every variable, and lacks {min(missing)!r}")
        roots = upkeep.collect(self)
        self._store = Reordering(self._store, roots).impose(names)

    def swap(self, level: int) -> None:
        """Exchange the variables at `level` and `level + 1`.

        >>> bdd = BDD(["x", "y", "z"])
        >>> bdd.swap(1)
        >>> bdd.order
        ['x', 'z', 'y']
        """
        x, y = self.var_at_level(level), self.var_at_level(level + 1)
        self.reorder([y if name == x else x if name == y else name for name in self.order])

    def collect_garbage(self) -> None:
        """Free the nodes that no handle reaches. This also happens by itself as nodes pile up.

        >>> bdd = BDD(["x", "y"])
        >>> f = bdd.add_expr("x & y")
        >>> len(bdd), bdd.collect_garbage(), len(bdd)
        (5, None, 4)
        """
        upkeep.collect(self)

    def assert_consistent(self) -> None:
        """Raise AssertionError unless all nodes are ordered, reduced, unique and accounted for.

        >>> BDD(["x"]).assert_consistent()
        """
        self._store.check(upkeep.roots(self))

    # Making functions and diagrams

    @property
    def false(self) -> Function:
        """The constant false."""
        return self._wrap(Function, 0)

    @property
    def true(self) -> Function:
        """The constant true."""
        return self._wrap(Function, 1)

    def var(self, var: str) -> Function:
        """The function that is true where the declared variable `var` is.

        >>> BDD(["x"]).var("x").var
        'x'
        """
        return self._branch(Function, var, 0, 1)

    def terminal(self, value: int) -> Diagram:
        """The constant diagram for an integer from 0 up.

        >>> BDD().terminal(5).value
        5
        """
        return self._wrap(Diagram, self._store.terminal(_terminal_value(value)))

    def cube(self, dvars: Mapping[str, bool] | Iterable[str]) -> Function:
        """The conjunction of literals, given as a dict of values or as the names that are true.

        >>> bdd = BDD(["x", "y"])
        >>> bdd.cube({"x": True, "y": False}) == bdd.var("x") & ~bdd.var("y")
        True
        """
        values = dvars if isinstance(dvars, Mapping) else dict.fromkeys(as_names(dvars), True)
        return self._make(Function, operators.cube, values)

    def at_least(self, k: int, operands: Iterable[str | Function]) -> Function:
        """True where `k` or more of the `operands`, which are names or functions, are true.

        >>> bdd = BDD(["x", "y", "z"])
        >>> bdd.at_least(2, ["x", "y", ~bdd.var("z")]).count()
        4
        """
        return logic.at_least(self, index(k), as_names(operands))  # type: ignore[arg-type]

    def ite(self, g: Function, u: H, v: H) -> H:
        """If `g` then `u` else `v`, for two functions or two diagrams.

        >>> bdd = BDD(["x"])
        >>> bdd.ite(bdd.var("x"), bdd.false, bdd.true) == ~bdd.var("x")
        True
        """
        nodes = self._boolean(g), self._node(u), self._node(v)
        return self._make(_common_type(u, v), operators.ite, *nodes)

    def find_or_add(self, var: str, low: H, high: H) -> H:
        """If the variable `var` then `high` else `low`, wherever it lies in the order.

        >>> bdd = BDD(["x"])
        >>> bdd.find_or_add("x", bdd.false, bdd.true) == bdd.var("x")
        True
        """
        u, v = self._node(low), self._node(high)
        return self._branch(_common_type(low, high), var, u, v)

    def let(self, definitions: Mapping[str, bool | str | Function], u: H) -> H:
        """Replace variables, all at once, by any mix of constants, other names and functions.

        >>> bdd = BDD(["x", "y", "z"])
        >>> x, y, z = map(bdd.var, "xyz")
        >>> bdd.let({"x": "y", "y": ~x, "z": True}, x & y & z) == y & ~x
        True
        """
        node = self._node(u)
        nodes: dict[str, int | str] = {}
        for name, new in definitions.items():
            if isinstance(new, str):
                nodes[name] = new
            elif type(new) is not Function and new in (False, True):
                nodes[name] = 1 if new else 0
            else:
                nodes[name] = self._boolean(new)  # type: ignore[arg-type]
        return self._make(type(u), operators.substitute, nodes, node)

    def exist(self, qvars: Iterable[str], u: Function) -> Function:
        """True where some values of `qvars` satisfy `u`.

        >>> bdd = BDD(["x", "y"])
        >>> bdd.exist(["x"], bdd.var("x") & bdd.var("y")) == bdd.var("y")
        True
        """
        return self._make(Function, operators.exists, as_names(qvars), self._boolean(u))

    def forall(self, qvars: Iterable[str], u: Function) -> Function:
        """True where all values of `qvars` satisfy `u`.

        >>> bdd = BDD(["x", "y"])
        >>> bdd.forall(["x"], bdd.var("x") | bdd.var("y")) == bdd.var("y")
        True
        """
        return self._make(Function, operators.forall, as_names(qvars), self._boolean(u))

    def and_exists(self, u: Function, v: Function, qvars: Iterable[str]) -> Function:
        """`exist(qvars, u & v)` in one pass, without building the conjunction.

        >>> bdd = BDD(["x", "y"])
        >>> x, y = map(bdd.var, "xy")
        >>> bdd.and_exists(x, x ^ y, ["x"]) == ~y
        True
        """
        nodes = self._boolean(u), self._boolean(v)
        return self._make(Function, operators.and_exists, as_names(qvars), *nodes)

    def restrict(self, u: H, care: Function) -> H:
        """Something that equals `u` wherever `care` holds, with no more nodes or variables.

        This is Coudert and Madre's restrict. If `care` is false, the result is false, or terminal
        0. To set variables to constants, use `let`.

        >>> bdd = BDD(["x", "y"])
        >>> x, y = map(bdd.var, "xy")
        >>> bdd.restrict(x & y, care=x) == y
        True
        """
        return self._make(type(u), operators.restrict, self._node(u), self._boolean(care))

    def constrain(self, u: H, care: Function) -> H:
        """The generalised cofactor: `u` at the nearest point where `care` holds.

        Unlike `restrict` it distributes over the operators, and may bring in variables of `care`.

        >>> bdd = BDD(["x", "y"])
        >>> x, y = map(bdd.var, "xy")
        >>> bdd.constrain(y, care=x.equiv(y)) == x
        True
        """
        return self._make(type(u), operators.constrain, self._node(u), self._boolean(care))

    def from_nodes(self, nodes: Iterable[bulk.Node], root: int) -> Diagram:
        """The inverse of `to_nodes`. The graph need be neither ordered nor reduced.

        >>> BDD(["x", "y"]).from_nodes([("x", ~0, ~2), ("y", ~0, 0)], 1).to_nodes()
        ([('y', -1, -3), ('x', -1, 0)], 1)
        """
        return self._build(Diagram, list(nodes), [root])[0]

    @overload
    def from_rows(self, names: Iterable[str], rows: Any) -> Function: ...

    @overload
    def from_rows(
        self, names: Iterable[str], rows: Any, values: Any, default: int = 0
    ) -> Diagram: ...

    def from_rows(
        self, names: Iterable[str], rows: Any, values: Any = None, default: int = 0
    ) -> Function | Diagram:
        """The function that is true on just the rows of a 0/1 matrix with a column for each name.

        Given `values`, an integer for each row, the result is a diagram, and takes `default` on
        all other points.

        >>> bdd = BDD(["x", "y"])
        >>> bdd.from_rows(["x", "y"], [[0, 1], [1, 0]]) == bdd.var("x") ^ bdd.var("y")
        True
        >>> bdd.from_rows(["x", "y"], [[0, 1], [1, 0]], values=[3, 4]).values
        {0, 3, 4}
        """
        arguments = as_names(names), rows, values
        if values is None:
            return self._make(Function, bulk.from_rows, *arguments, 0)
        return self._make(Diagram, bulk.from_rows, *arguments, _terminal_value(default))

    def copy(self, u: H, other: BDD) -> H:
        """The same function in the manager `other`, which gains any variables that it lacks.

        >>> bdd, other = BDD(["x"]), BDD()
        >>> bdd.copy(bdd.var("x"), other) == other.var("x")
        True
        """
        self._node(u)
        if other is self:
            return u
        nodes, root = u.to_nodes()
        other.declare(*dict.fromkeys([name for name, _, _ in reversed(nodes)]))
        return other._build(type(u), nodes, [root])[0]

    # Questions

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
        return upkeep.run(self, covers.cover, nodes)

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

    # Text and files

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

    apply, quantify, succ = dd_names.apply, dd_names.quantify, dd_names.succ
    configure, incref, decref = dd_names.configure, dd_names.incref, dd_names.decref
    _add_int = dd_names.add_int

    # Between handles and nodes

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

    def _branch(self, kind: type[H], name: str, low: int, high: int) -> H:
        s = self._store
        node = s.find(s.level_of(name), low, high)
        if node is None:
            return self._make(kind, operators.named_branch, name, low, high)
        return self._wrap(kind, node)

    def _build(self, kind: type[H], nodes: Sequence[bulk.Node], roots: Sequence[int]) -> list[H]:
        return [self._wrap(kind, u) for u in upkeep.run(self, bulk.from_nodes, (nodes, roots))]

    def _make(self, kind: type[H], operation: Callable[..., int], *args: Any) -> H:
        return self._wrap(kind, upkeep.run(self, operation, args))

    def _combine(self, operation: Callable[..., int], u: int, other: Function) -> Function:
        """`_make` for the binary operators, which use no recursion and are called the most."""
        s = self._store
        s.patience -= 1
        if s.patience < 0 or type(other) is not Function or other.bdd is not self:
            return self._make(Function, operation, u, self._boolean(other))
        held = s.issued - len(s.free)
        try:
            return self._wrap(Function, operation(s, u, other.node))
        except NodeLimitError:
            pass
        return self._wrap(Function, upkeep.retry(self, operation, (u, other.node), held))

    def _wrap(self, kind: type[H], node: int) -> H:
        handles = self._handles[kind]
        if node in handles and (handle := handles[node]()) is not None:
            return handle
        handle = kind()
        handle.bdd = self
        handle.node = node
        handles[node] = ref(handle)
        return handle

    def _node(self, u: Handle) -> int:
        if isinstance(u, Handle) and u.bdd is self:
            return u.node
        _reject(self, u)

    def _boolean(self, u: Function) -> int:
        if type(u) is Function and u.bdd is self:
            return u.node
        _reject(self, u)


def _reject(bdd: BDD, u: object) -> NoReturn:
    if not isinstance(u, Handle):
        raise TypeError(
            f"expected a robdd function, not {type(u).__name__}; "
            "make one with bdd.var(name), bdd.true or bdd.false"
        )
    if u.bdd is not bdd:
        raise ValueError("the operands have different managers; move one with bdd.copy()")
    raise TypeError("expected a Boolean Function, not a Diagram; use diagram.where(value)")


def as_names(names: Iterable[str]) -> list[str]:
    """A list of the names. One string would be read letter by letter, so it counts as one name."""
    return [names] if isinstance(names, str) else list(names)


def _common_type(u: H, v: H) -> type[H]:
    if type(u) is not type(v):
        raise TypeError("the branches must be two Functions or two Diagrams; see bdd.terminal()")
    return type(u)


def _terminal_value(value: int) -> int:
    if index(value) < 0:
        raise ValueError(f"a terminal's value must be an integer from 0 up, not {value}")
    return int(value)
