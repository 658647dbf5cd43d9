"""The first layer of `BDD`: variables, their order, and the lifetime of nodes."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from operator import index
from threading import RLock
from typing import Any, NoReturn, TypeVar
from weakref import ref

from robdd.handles import Diagram, Function, Handle
from robdd.reordering import Reordering
from robdd.sifting import MAX_SWAPS, sift
from robdd.store import NodeLimitError, Store

H = TypeVar("H", bound=Handle)
T = TypeVar("T")
Order = Mapping[str, int] | Iterable[str]

FIRST_COLLECTION = 1 << 15  # nodes
FIRST_REORDERING = 1 << 10  # nodes
MAX_CACHED = 1 << 17  # results kept from one operation to the next
PATIENCE = 64  # operations between looks at these sizes, if few nodes are being made
SHALLOW = 400  # fewer variables than this fit in Python's usual recursion limit

_recursion_lock = RLock()


class Manager:
    """Owns a `Store`, and knows through weak references which nodes have handles.

    Collection and reordering happen only between operations, when every node that matters has a
    handle. Handles need no finalizer, so there is none in which Ctrl-C could get lost.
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
        self._collect_at = FIRST_COLLECTION
        self._reorder_at = FIRST_REORDERING
        self._reordering = bool(reordering)
        self.node_limit = node_limit
        if isinstance(levels, Mapping):
            for name, level in levels.items():
                self.add_var(name, level)
        elif levels is not None:
            self.declare(*as_names(levels))

    def __len__(self) -> int:
        """The number of nodes, with the terminals and any garbage not yet collected."""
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

    def declare(self, *variables: str) -> None:
        """Add variables at the bottom of the order. Those already declared stay where they are.

        >>> bdd = Manager()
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

        >>> Manager(["x"]).add_var("y")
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

        >>> Manager(["x", "y"]).level_of_var("y")
        1
        """
        return self._store.level_of(var)

    def var_at_level(self, level: int) -> str:
        """The variable at `level`.

        >>> Manager(["x", "y"]).var_at_level(1)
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

    def configure(self, **settings: Any) -> dict[str, Any]:
        """Set `reordering` (automatic sifting) or `node_limit`, and return the former settings.

        >>> Manager().configure(reordering=True)
        {'reordering': False, 'node_limit': None}
        """
        former = {"reordering": self._reordering, "node_limit": self.node_limit}
        for name in settings.keys() - former.keys():
            raise ValueError(f"unknown setting {name!r}; use 'reordering' or 'node_limit'")
        self.node_limit = settings.get("node_limit", self.node_limit)
        self._reordering = bool(settings.get("reordering", self._reordering))
        return former

    def sift(self, converge: bool = False, max_swaps: int = MAX_SWAPS) -> None:
        """Look for a better order, in one pass or until a pass gains nothing.

        The node count never rises. After `max_swaps` trial swaps, the variable in hand goes to its
        best place and sifting stops. Unused variables keep their levels.

        >>> from robdd import BDD
        >>> bdd = BDD(["a", "c", "b", "d"])
        >>> f = bdd.add_expr("a & b | c & d")
        >>> len(f), bdd.sift(), len(f)
        (8, None, 6)
        """
        self._store = sift(self._store, self._collect(), converge, max_swaps)
        self._reorder_at = max(FIRST_REORDERING, 2 * len(self._store))

    def reorder(self, var_order: Order | None = None) -> None:
        """Impose an order, given as a list of all the names or a dict of levels; or else sift.

        >>> bdd = Manager(["x", "y"])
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
        roots = self._collect()
        self._store = Reordering(self._store.copy(), roots).impose(names)

    def swap(self, level: int) -> None:
        """Exchange the variables at `level` and `level + 1`.

        >>> bdd = Manager(["x", "y", "z"])
        >>> bdd.swap(1)
        >>> bdd.order
        ['x', 'z', 'y']
        """
        x, y = self.var_at_level(level), self.var_at_level(level + 1)
        self.reorder([y if name == x else x if name == y else name for name in self.order])

    def collect_garbage(self) -> None:
        """Free the nodes that no handle reaches. This also happens by itself as nodes pile up.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y"])
        >>> f = bdd.add_expr("x & y")
        >>> len(bdd), bdd.collect_garbage(), len(bdd)
        (5, None, 4)
        """
        self._collect()

    def incref(self, u: Handle) -> None:
        """Keep the nodes of `u` until a matching `decref`, even if every handle is dropped."""
        self._node(u)
        self._pinned[u] = self._pinned.get(u, 0) + 1

    def decref(self, u: Handle) -> None:
        """Undo one `incref`. Nodes that have a handle are never freed.

        >>> from robdd import BDD
        >>> bdd = BDD(["x"])
        >>> bdd.incref(bdd.var("x")), bdd.collect_garbage(), len(bdd)
        (None, None, 3)
        >>> bdd.decref(bdd.var("x")), bdd.collect_garbage(), len(bdd)
        (None, None, 2)
        """
        self._node(u)
        if (count := self._pinned.pop(u, 0)) > 1:
            self._pinned[u] = count - 1

    def assert_consistent(self) -> None:
        """Raise AssertionError unless all nodes are ordered, reduced, unique and accounted for.

        >>> Manager(["x"]).assert_consistent()
        """
        self._store.check(self._roots())

    def _collect(self) -> list[int]:
        """Collect garbage, and return the roots."""
        roots = self._roots()
        self._store.collect(roots)
        self._collect_at = max(FIRST_COLLECTION, 2 * len(self._store))
        return roots

    def _roots(self) -> list[int]:
        """The nodes that have handles. Forgets the handles that have died."""
        for kind, handles in self._handles.items():
            self._handles[kind] = {u: weak for u, weak in handles.items() if weak() is not None}
        return [u for handles in self._handles.values() for u in handles]

    def _wrap(self, kind: type[H], node: int) -> H:
        handles = self._handles[kind]
        if node in handles and (handle := handles[node]()) is not None:
            return handle
        handle = kind()
        handle.bdd = self  # type: ignore[assignment]  # every manager in use is a BDD
        handle.node = node
        handles[node] = ref(handle)
        return handle

    def _node(self, u: Handle) -> int:
        if isinstance(u, Handle) and u.bdd is self:
            return u.node
        self._reject(u)

    def _boolean(self, u: Function) -> int:
        if type(u) is Function and u.bdd is self:
            return u.node
        self._reject(u)

    def _reject(self, u: object) -> NoReturn:
        if not isinstance(u, Handle):
            raise TypeError(
                f"expected a robdd function, not {type(u).__name__}; "
                "make one with bdd.var(name), bdd.true or bdd.false"
            )
        if u.bdd is not self:
            raise ValueError("the operands have different managers; move one with bdd.copy()")
        raise TypeError("expected a Boolean Function, not a Diagram; use diagram.where(value)")

    def _make(self, kind: type[H], operation: Callable[..., int], *args: Any) -> H:
        return self._wrap(kind, self._run(operation, args))

    def _run(self, operation: Callable[..., T], args: tuple[Any, ...]) -> T:
        """Call `operation(store, *args)`. The caller holds handles for any nodes in `args`."""
        s = self._store
        s.patience -= 1
        if s.patience < 0:
            s = self._tidy()
        held = s.issued - len(s.free)
        try:
            if len(s.names) < SHALLOW:
                return operation(s, *args)
            return _run_deep(operation, s, args)
        except RecursionError:  # the caller was already near the limit
            pass
        except NodeLimitError as error:
            self.sift() if self._reordering else self.collect_garbage()
            if len(self._store) >= held:  # no room was gained, so a second try would fail too
                raise error.with_traceback(None) from None
        try:
            return _run_deep(operation, self._store, args)
        except NodeLimitError as error:
            self.collect_garbage()
            raise error.with_traceback(None) from None

    def _tidy(self) -> Store:
        """Bound the garbage and the computed tables, and reorder if that is due."""
        s = self._store
        if len(s) > self._collect_at or (self._reordering and len(s) > 2 * self._reorder_at):
            self.collect_garbage()
            if self._reordering and len(s) > self._reorder_at:
                self.sift()
        elif sum(map(len, s.caches)) > MAX_CACHED:
            s.clear_caches()
        self._store.patience = PATIENCE
        return self._store


def _run_deep(operation: Callable[..., T], s: Store, args: tuple[Any, ...]) -> T:
    """Lend `operation` a frame for each level. Since Python 3.11 these take no C stack.

    The limit belongs to the whole process, so threads take turns.
    """
    with _recursion_lock:
        limit = sys.getrecursionlimit()
        try:
            sys.setrecursionlimit(min(limit + len(s.names) + 50, 2**31 - 1))
            return operation(s, *args)
        finally:
            sys.setrecursionlimit(limit)


def as_names(names: Iterable[str]) -> list[str]:
    """A list of the names. One string would be read letter by letter, so it counts as one name."""
    return [names] if isinstance(names, str) else list(names)
