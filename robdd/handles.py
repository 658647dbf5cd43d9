"""The handles that users hold. They are immutable, and keep their nodes and manager alive.

A manager has at most one handle of each type for a node. So `==` is identity, which takes constant
time and is False across managers.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NoReturn, Self, TypeVar

from robdd import bulk, operators
from robdd.operators import conjoin, disjoin, equiv, implies, xor
from robdd.store import BOTTOM


class Handle:
    """The part that `Function` and `Diagram` share. Get handles from a `BDD`."""

    __slots__ = ("__weakref__", "bdd", "node")
    bdd: Any  # the `BDD` that made it, whose module imports this one
    node: int

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"a {type(self).__name__} has no truth value; write &, | and ~ for and, or and not, "
            "and test with `f == bdd.true` or `f != bdd.false`"
        )

    def __hash__(self) -> int:
        return self.node

    def __int__(self) -> int:
        return self.node

    def __len__(self) -> int:
        """The number of nodes, terminals included."""
        return len(self.bdd._store.reachable([self.node]))

    def __repr__(self) -> str:
        if self.var is None:
            return f"<{type(self).__name__} {self.bdd.evaluate(self, {})}>"
        return f"<{type(self).__name__} @{self.node}: {len(self)} nodes under {self.var!r}>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Follow the manager if it has been copied; otherwise the copy shares it."""
        return self.bdd.copy(self, memo.setdefault(id(self.bdd), self.bdd))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.bdd, type(self), *self.to_nodes())

    @property
    def dag_size(self) -> int:
        """The same as `len`."""
        return len(self)

    @property
    def var(self) -> str | None:
        """The top variable, or None for a terminal."""
        s = self.bdd._store
        level = s.level[self.node]
        return None if level == BOTTOM else s.names[level]

    @property
    def level(self) -> int:
        """The top variable's level. Terminals lie one below the last variable."""
        s = self.bdd._store
        level = s.level[self.node]
        return len(s.names) if level == BOTTOM else level

    @property
    def low(self) -> Self | None:
        """The cofactor where the top variable is false, or None for a terminal."""
        child = self.bdd._store.low[self.node]
        return None if child == self.node else self.bdd._wrap(type(self), child)

    @property
    def high(self) -> Self | None:
        """The cofactor where the top variable is true, or None for a terminal."""
        child = self.bdd._store.high[self.node]
        return None if child == self.node else self.bdd._wrap(type(self), child)

    @property
    def support(self) -> set[str]:
        """The variables that it depends on."""
        return self.bdd.support(self)

    def let(self, **definitions: bool | str | Function) -> Self:
        """`BDD.let`, with the definitions as keywords."""
        return self.bdd.let(definitions, self)

    def to_nodes(self) -> tuple[list[bulk.Node], int]:
        """The (variable, low, high) triples, bottom level first, and the root's reference.

        A reference is an index into the list, or `~k` for terminal k. False is 0 and true is 1.

        >>> from robdd import BDD
        >>> BDD(["x", "y"]).add_expr("x & y").to_nodes()
        ([('y', -1, -2), ('x', -1, 0)], 1)
        """
        nodes, (root,) = bulk.to_nodes(self.bdd._store, [self.node])
        return nodes, root


H = TypeVar("H", bound=Handle)
Roots = Handle | Iterable[Handle] | Mapping[str, Handle] | None


def _unpickle(bdd: Any, kind: type[Handle], nodes: list[bulk.Node], root: int) -> Handle:
    return bdd._build(kind, nodes, [root])[0]


class Function(Handle):
    """A Boolean function. `&`, `|`, `^` and `~` combine functions; `f <= g` tests implication.

    >>> from robdd import BDD
    >>> x, y = map(BDD(["x", "y"]).var, "xy")
    >>> ~(x & y) == ~x | ~y, x & y <= x, x.implies(y).count()
    (True, True, 3)
    """

    __slots__ = ()

    @property
    def negated(self) -> bool:
        """True for false alone: to code written for dd, every terminal is true or its negation."""
        return self.node == 0

    def __str__(self) -> str:
        """A reference that `add_expr` understands for as long as a handle reaches this node."""
        return f"@{self.node}"

    def __invert__(self) -> Function:
        return self.bdd._wrap(Function, self.node ^ 1)

    def __and__(self, other: Function) -> Function:
        return self.bdd._combine(conjoin, self.node, other)

    def __or__(self, other: Function) -> Function:
        return self.bdd._combine(disjoin, self.node, other)

    def __xor__(self, other: Function) -> Function:
        return self.bdd._combine(xor, self.node, other)

    def __le__(self, other: Function) -> bool:
        return self.bdd._run(operators.entails, (self.node, self.bdd._boolean(other)))

    def __lt__(self, other: Function) -> bool:
        return self <= other and self is not other

    def implies(self, other: Function) -> Function:
        """The function `~self | other`."""
        return self.bdd._combine(implies, self.node, other)

    def equiv(self, other: Function) -> Function:
        """The function that is true where the two agree."""
        return self.bdd._combine(equiv, self.node, other)

    def exist(self, *variables: str) -> Function:
        """See `BDD.exist`."""
        return self.bdd.exist(variables, self)

    def forall(self, *variables: str) -> Function:
        """See `BDD.forall`."""
        return self.bdd.forall(variables, self)

    def count(self, nvars: int | None = None) -> int:
        """See `BDD.count`."""
        return self.bdd.count(self, nvars)

    def pick(self, care_vars: Iterable[str] | None = None) -> Mapping[str, bool] | None:
        """See `BDD.pick`."""
        return self.bdd.pick(self, care_vars)

    def to_expr(self) -> str:
        """See `BDD.to_expr`."""
        return self.bdd.to_expr(self)


class Diagram(Handle):
    """A function from assignments to the integers 0, 1, 2 and so on, such as class numbers.

    >>> from robdd import BDD
    >>> bdd = BDD(["x"])
    >>> d = bdd.ite(bdd.var("x"), bdd.terminal(7), bdd.terminal(2))
    >>> d.values, d.high.value, d.where(2) == ~bdd.var("x")
    ({2, 7}, 7, True)
    """

    __slots__ = ()

    @property
    def value(self) -> int | None:
        """A terminal's value, or None for a decision node."""
        return self.bdd._store.values.get(self.node)

    @property
    def values(self) -> set[int]:
        """Every value that it takes."""
        s = self.bdd._store
        return {s.values[u] for u in s.reachable([self.node]) if u in s.values}

    def where(self, value: int) -> Function:
        """The Boolean function that is true where this diagram takes `value`."""
        return self.bdd._make(Function, operators.where, self.node, value)
