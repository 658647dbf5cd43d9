"""The base of `BDD`: its variables, their order, and the life cycle of its nodes.

Between two operations every node that matters has a handle, which the manager knows by a weak
reference. Handles need no finalizer, so there is none in which Ctrl-C could get lost.
"""

import sys
from collections.abc import Callable, Iterable, Mapping
from math import inf
from operator import index
from threading import RLock
from typing import Any, NoReturn, TypeVar
from weakref import ref

from robdd import sifting
from robdd.handles import Diagram, Function, H, Handle, Roots
from robdd.reordering import Reordering
from robdd.sifting import MAX_SWAPS
from robdd.store import NodeLimitError, ReorderingDueError, Store

T = TypeVar("T")
Order = Mapping[str, int] | Iterable[str]

FIRST_COLLECTION = 1 << 15  # nodes
LAZY_COLLECTION = 1 << 18  # nodes; below it, garbage costs less than the cached results it backs
FIRST_REORDERING = 1 << 10  # nodes
FIRST_INTERRUPTION = 1 << 12  # nodes that one operation may always add before it is stopped
ALLOWANCE_GROWTH = 1.25  # each time that one operation is stopped, so that it ends at last
MAX_SIFTS_AT_LIMIT = 8  # for one operation, before NodeLimitError is raised
MIN_CACHE_SIZE = 1 << 17  # results kept between operations; more in a larger manager
MAINTENANCE_PERIOD = 64  # operations between checks of these sizes, if few nodes are being made
SHALLOW = 400  # fewer variables than this fit in Python's usual recursion limit

_recursion_lock = RLock()


class Manager:
    """Owns the store and the handles, and runs operations. See `BDD` for its arguments."""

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
        self._groups: dict[str, tuple[str, ...]] = {}  # variable -> the members of its group
        self._loaded_inputs: dict[tuple[int, int], list[str]] = {}  # by the counts of ports
        self._collected_size = self._sifted_size = 0  # nodes after the last collection and sift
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
        return type(self), (self.var_levels,), self.configure() | {"groups": self._groups.copy()}

    def __setstate__(self, settings: dict[str, Any]) -> None:
        self._groups = settings.pop("groups", {})
        self.configure(**settings)

    def configure(self, **settings: Any) -> dict[str, Any]:
        """Set `reordering` (automatic sifting) or `node_limit`, and return the former settings.

        >>> from robdd import BDD
        >>> BDD().configure(reordering=True)
        {'reordering': False, 'node_limit': None}
        """
        former = {"reordering": self._reordering, "node_limit": self.node_limit}
        for name in settings.keys() - former.keys():
            raise ValueError(f"unknown setting {name!r}; use 'reordering' or 'node_limit'")
        self.node_limit = settings.get("node_limit", self.node_limit)
        self._reordering = bool(settings.get("reordering", self._reordering))
        self._store.countdown = 0
        return former

    @property
    def node_limit(self) -> int | None:
        """The most decision nodes to hold, or None. Exceeding it raises `NodeLimitError`."""
        limit = self._store.limit
        return limit if isinstance(limit, int) else None

    @node_limit.setter
    def node_limit(self, limit: int | None) -> None:
        if limit is not None and index(limit) < 0:
            raise ValueError(f"node_limit must be None or at least 0, not {limit}")
        self._store.set_limit(inf if limit is None else index(limit))

    # Variables and their order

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

    def declare(self, *variables: str) -> None:
        """Add variables at the bottom of the order. Those already declared stay where they are.

        >>> from robdd import BDD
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

        >>> from robdd import BDD
        >>> BDD(["x"]).add_var("y")
        1
        """
        s = self._store
        if var not in s.levels:
            s.add_variable(var, len(s.names) if level is None else index(level))
        elif level is not None and level != s.levels[var]:
            raise ValueError(f"{var!r} is at level {s.levels[var]}; use reorder() to move it")
        return s.levels[var]

    def level_of_var(self, var: str) -> int:
        """The place of `var` in the order, 0 at the top.

        >>> from robdd import BDD
        >>> BDD(["x", "y"]).level_of_var("y")
        1
        """
        return self._store.level_of(var)

    def var_at_level(self, level: int) -> str:
        """The variable at `level`.

        >>> from robdd import BDD
        >>> BDD(["x", "y"]).var_at_level(1)
        'y'
        """
        names = self._store.names
        if not 0 <= level < len(names) or names[level] is None:
            raise ValueError(f"no variable is at level {level}; there are {len(self.vars)}")
        return names[level]

    def group(self, variables: Iterable[str] | Mapping[str, int]) -> None:
        """Make sifting move these variables as one block, and keep their order within it.

        If they are not yet neighbours in this order, they gather at the first one's place. As in
        `dd.cudd`, a dict gives the top variable and the size of each of several groups.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y", "x'"])
        >>> bdd.group(["x", "x'"])
        >>> bdd.order
        ['x', "x'", 'y']
        """
        if isinstance(variables, Mapping):
            for name, size in variables.items():
                top = self.level_of_var(name)
                self.group([self.var_at_level(top + at) for at in range(size)])
            return
        members = tuple(as_names(variables))
        levels = [self.level_of_var(name) for name in members]
        if len(set(members)) < len(members):
            raise ValueError("the group names a variable twice")
        for name in members:
            if self._groups.get(name, members) != members:
                raise ValueError(f"{name!r} is already in the group {list(self._groups[name])}")
        if len(members) < 2:
            return
        if levels != list(range(levels[0], levels[0] + len(levels))):
            followers = set(members[1:])
            order = [name for name in self.order if name not in followers]
            after = order.index(members[0]) + 1
            self.reorder([*order[:after], *members[1:], *order[after:]])
        self._groups.update(dict.fromkeys(members, members))

    def sift(self, converge: bool = False, max_swaps: int = MAX_SWAPS) -> None:
        """Look for a better order, in one pass or until a pass gains nothing.

        The node count never rises. Sifting stops after about `max_swaps` trial swaps. Groups stay
        together, and unused variables keep their places.

        >>> from robdd import BDD
        >>> bdd = BDD(["a", "c", "b", "d"])
        >>> f = bdd.add_expr("a & b | c & d")
        >>> len(f), bdd.sift(), len(f)
        (8, None, 6)
        """
        self._sift(self._collect(), converge, max_swaps)

    def reorder(self, var_order: Order | None = None) -> None:
        """Impose an order, given as a list of all the names or a dict of levels; or else sift.

        >>> from robdd import BDD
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
        roots = self._collect()
        self._store = Reordering(self._store, roots).impose(names)

    def swap(self, level: int) -> None:
        """Exchange the variables at `level` and `level + 1`.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y", "z"])
        >>> bdd.swap(1)
        >>> bdd.order
        ['x', 'z', 'y']
        """
        x, y = self.var_at_level(level), self.var_at_level(level + 1)
        self.reorder([y if name == x else x if name == y else name for name in self.order])

    # Memory

    def collect_garbage(self) -> None:
        """Free the nodes that no handle reaches. This also happens by itself as nodes pile up.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y"])
        >>> f = bdd.add_expr("x & y")
        >>> len(bdd), bdd.collect_garbage(), len(bdd)
        (5, None, 4)
        """
        self._collect()

    def assert_consistent(self) -> None:
        """Raise AssertionError unless all nodes are ordered, reduced, unique and accounted for.

        >>> from robdd import BDD
        >>> BDD(["x"]).assert_consistent()
        """
        self._store.check(self._roots())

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

    def _roots(self) -> list[int]:
        """The nodes that have handles. Forgets the handles that have died."""
        for kind, handles in self._handles.items():
            self._handles[kind] = {u: weak for u, weak in handles.items() if weak() is not None}
        return [u for handles in self._handles.values() for u in handles]

    def _collect(self, kept: Iterable[int] = ()) -> list[int]:
        """Free the nodes that neither a handle nor `kept` reaches, and return the roots."""
        roots = [*self._roots(), *kept]
        self._store.collect(roots)
        self._collected_size = len(self._store)
        return roots

    def _sift(self, roots: list[int], converge: bool = False, max_swaps: int = MAX_SWAPS) -> None:
        self._store = sifting.sift(self._store, roots, self._groups, converge, max_swaps)
        self._collected_size = self._sifted_size = len(self._store)

    def _maintain(self) -> Store:
        """Bound the garbage and the computed tables, and sift if the live nodes have doubled.

        Only a collection tells how many are live, so collections come sooner if sifting may be due.
        """
        s, live = self._store, self._collected_size
        sift_at = max(FIRST_REORDERING, 2 * self._sifted_size) if self._reordering else inf
        collect_at = max(FIRST_COLLECTION, 2 * live, min(16 * live, LAZY_COLLECTION))
        if len(s) > min(collect_at, max(sift_at, 1.5 * live)):
            self.collect_garbage()
            if len(s) > sift_at:
                self.sift()
        elif sum(map(len, s.caches)) > max(MIN_CACHE_SIZE, 2 * len(s)):
            s.clear_caches()
        s = self._store
        s.countdown = MAINTENANCE_PERIOD
        s.interrupt_at = _allowance(s) if self._reordering else inf
        return s

    # Running operations

    def _make(self, kind: type[H], operation: Callable[..., int], *args: Any) -> H:
        return self._wrap(kind, self._run(operation, args))

    def _run(self, operation: Callable[..., T], args: tuple[Any, ...]) -> T:
        """Call `operation(store, *args)`. The caller holds handles for any nodes in `args`."""
        s = self._store
        s.countdown -= 1
        if s.countdown < 0:
            s = self._maintain()
        size_before = s.issued - len(s.free)
        try:
            try:
                if len(s.names) < SHALLOW:
                    return operation(s, *args)
            except RecursionError:  # the caller was already near the limit
                pass
            return _run_deep(operation, s, args)
        except NodeLimitError:
            pass
        return self._retry(operation, args, size_before)

    def _combine(self, operation: Callable[..., int], u: int, other: Function) -> Function:
        """`_make` for the binary operators, which use no recursion and are called the most."""
        s = self._store
        s.countdown -= 1
        if s.countdown < 0 or type(other) is not Function or other.bdd is not self:
            return self._make(Function, operation, u, self._boolean(other))
        size_before = s.issued - len(s.free)
        try:
            return self._wrap(Function, operation(s, u, other.node))
        except NodeLimitError:
            pass
        return self._wrap(Function, self._retry(operation, (u, other.node), size_before))

    def _retry(self, operation: Callable[..., T], args: tuple[Any, ...], size_before: int) -> T:
        """Make room for an operation that began with `size_before` nodes and was stopped."""
        if self._reordering:
            return self._retry_with_sifting(operation, args)
        self.collect_garbage()
        if len(self._store) < size_before:  # or else a second try would fail too
            try:
                return _run_deep(operation, self._store, args)
            except NodeLimitError:
                self.collect_garbage()
        raise NodeLimitError.at(self._store.limit)

    def _retry_with_sifting(self, operation: Callable[..., T], args: tuple[Any, ...]) -> T:
        """Each time that the operation outgrows its allowance, sift and start it again.

        Its partial results take part in the sifting, since its operands may be small in any order.
        """
        allowance, sifts_at_limit, has_halved = 0.0, 0, False
        while True:
            self.collect_garbage()
            s = self._store
            allowance = max(ALLOWANCE_GROWTH * allowance, _allowance(s), 2 * self._sifted_size)
            s.interrupt_at = allowance
            try:
                result: Any = _run_deep(operation, s, args)
            except ReorderingDueError:
                pass
            except NodeLimitError:  # sift once, and then only while that helps a great deal
                if sifts_at_limit >= (MAX_SIFTS_AT_LIMIT if has_halved else 1):
                    break
                sifts_at_limit += 1
            else:
                if has_halved and type(result) is int:  # its last part has not been sifted yet
                    self._sift(self._collect([result]))
                return result
            self._sift([*self._roots(), *s.parentless()])
            has_halved = 2 * len(self._store) < len(s)
        self.collect_garbage()
        raise NodeLimitError.at(self._store.limit)

    # Between handles and nodes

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


def as_names(names: Iterable[str]) -> list[str]:
    """A list of the names. One string would be read letter by letter, so it counts as one name."""
    return [names] if isinstance(names, str) else list(names)


def _allowance(s: Store) -> int:
    """The nodes that the store may hold before automatic reordering stops an operation."""
    return 2 * len(s) + len(s.names) + FIRST_INTERRUPTION


def _run_deep(operation: Callable[..., T], s: Store, args: tuple[Any, ...]) -> T:
    """Raise the recursion limit by a frame for each level. These frames take no C stack.

    The limit belongs to the whole process, so threads take turns.
    """
    with _recursion_lock:
        limit = sys.getrecursionlimit()
        try:
            sys.setrecursionlimit(min(limit + len(s.names) + 50, 2**31 - 1))
            return operation(s, *args)
        finally:
            sys.setrecursionlimit(limit)
