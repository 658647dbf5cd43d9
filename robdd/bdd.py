"""The manager. Its methods check arguments, call a plain function on nodes and wrap the result."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import index
from typing import Any, overload
from weakref import ref

from robdd import (
    bulk,
    dd_names,
    expressions,
    files,
    logic,
    operators,
    questions,
    upkeep,
    variables,
)
from robdd.arguments import Order, as_names, common_type, reject, terminal_value
from robdd.handles import Diagram, Function, H, Handle
from robdd.store import NodeLimitError, Store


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

    declare, add_var = variables.declare, variables.add_var
    level_of_var, var_at_level = variables.level_of_var, variables.var_at_level
    sift, reorder, swap = variables.sift, variables.reorder, variables.swap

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

    at_least = logic.at_least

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
        return self._wrap(Diagram, self._store.terminal(terminal_value(value)))

    def cube(self, dvars: Mapping[str, bool] | Iterable[str]) -> Function:
        """The conjunction of literals, given as a dict of values or as the names that are true.

        >>> bdd = BDD(["x", "y"])
        >>> bdd.cube({"x": True, "y": False}) == bdd.var("x") & ~bdd.var("y")
        True
        """
        values = dvars if isinstance(dvars, Mapping) else dict.fromkeys(as_names(dvars), True)
        return self._make(Function, operators.cube, values)

    def ite(self, g: Function, u: H, v: H) -> H:
        """If `g` then `u` else `v`, for two functions or two diagrams.

        >>> bdd = BDD(["x"])
        >>> bdd.ite(bdd.var("x"), bdd.false, bdd.true) == ~bdd.var("x")
        True
        """
        nodes = self._boolean(g), self._node(u), self._node(v)
        return self._make(common_type(u, v), operators.ite, *nodes)

    def find_or_add(self, var: str, low: H, high: H) -> H:
        """If the variable `var` then `high` else `low`, wherever it lies in the order.

        >>> bdd = BDD(["x"])
        >>> bdd.find_or_add("x", bdd.false, bdd.true) == bdd.var("x")
        True
        """
        u, v = self._node(low), self._node(high)
        return self._branch(common_type(low, high), var, u, v)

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
        return self._make(Diagram, bulk.from_rows, *arguments, terminal_value(default))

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

    support, evaluate = questions.support, questions.evaluate
    count, weighted_count = questions.count, questions.weighted_count
    cubes, pick_iter, pick = questions.cubes, questions.pick_iter, questions.pick
    sample, isop, cover = questions.sample, questions.isop, questions.cover
    size, to_nodes = questions.size, questions.to_nodes

    # Text and files

    to_dot, dump, load = files.to_dot, files.dump, files.load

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

    # The spellings of dd

    apply, quantify, succ = dd_names.apply, dd_names.quantify, dd_names.succ
    configure, incref, decref = dd_names.configure, dd_names.incref, dd_names.decref
    _add_int = dd_names.add_int

    # Between handles and nodes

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
        reject(self, u)

    def _boolean(self, u: Function) -> int:
        if type(u) is Function and u.bdd is self:
            return u.node
        reject(self, u)
