"""The methods of `BDD` that declare variables, and read or change their order."""

from __future__ import annotations

from collections.abc import Mapping
from operator import index
from typing import TYPE_CHECKING

from robdd import sifting, upkeep
from robdd.arguments import Order, as_names
from robdd.reordering import Reordering
from robdd.sifting import MAX_SWAPS

if TYPE_CHECKING:
    from robdd.bdd import BDD


def declare(bdd: BDD, *variables: str) -> None:
    """Add variables at the bottom of the order. Those already declared stay where they are.

    >>> from robdd import BDD
    >>> bdd = BDD()
    >>> bdd.declare("x", "y", "x")
    >>> bdd.vars
    {'x': 0, 'y': 1}
    """
    s = bdd._store
    for name in variables:
        if not isinstance(name, str) or name not in s.levels:
            s.add_variable(name, len(s.names))


def add_var(bdd: BDD, var: str, level: int | None = None) -> int:
    """Declare one variable, at the bottom or at a vacant `level`, and return its level.

    >>> from robdd import BDD
    >>> BDD(["x"]).add_var("y")
    1
    """
    s = bdd._store
    if var not in s.levels:
        s.add_variable(var, len(s.names) if level is None else index(level))
    elif level is not None and level != s.levels[var]:
        raise ValueError(f"{var!r} is at level {s.levels[var]}; use reorder() to move it")
    return s.levels[var]


def level_of_var(bdd: BDD, var: str) -> int:
    """The place of `var` in the order, 0 at the top.

    >>> from robdd import BDD
    >>> BDD(["x", "y"]).level_of_var("y")
    1
    """
    return bdd._store.level_of(var)


def var_at_level(bdd: BDD, level: int) -> str:
    """The variable at `level`.

    >>> from robdd import BDD
    >>> BDD(["x", "y"]).var_at_level(1)
    'y'
    """
    names = bdd._store.names
    if not 0 <= level < len(names) or names[level] is None:
        raise ValueError(f"no variable is at level {level}; there are {len(bdd.vars)}")
    return names[level]


def sift(bdd: BDD, converge: bool = False, max_swaps: int = MAX_SWAPS) -> None:
    """Look for a better order, in one pass or until a pass gains nothing.

    The node count never rises. After `max_swaps` trial swaps, the variable in hand goes to its
    best place and sifting stops. Unused variables keep their levels.

    >>> from robdd import BDD
    >>> bdd = BDD(["a", "c", "b", "d"])
    >>> f = bdd.add_expr("a & b | c & d")
    >>> len(f), bdd.sift(), len(f)
    (8, None, 6)
    """
    bdd._store = sifting.sift(bdd._store, upkeep.collect(bdd), converge, max_swaps)
    bdd._collected_size = bdd._sifted_size = len(bdd._store)


def reorder(bdd: BDD, var_order: Order | None = None) -> None:
    """Impose an order, given as a list of all the names or a dict of levels; or else sift.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y"])
    >>> bdd.reorder({"y": 0, "x": 1})
    >>> bdd.order
    ['y', 'x']
    """
    if var_order is None:
        return bdd.sift()
    names = as_names(var_order)
    if isinstance(var_order, Mapping):
        if sorted(var_order.values()) != list(range(len(names))):
            raise ValueError(f"the levels must be 0 to {len(names) - 1}, each used once")
        names.sort(key=var_order.__getitem__)
    if len(set(map(bdd._store.level_of, names))) < len(names):
        raise ValueError("the order names a variable twice")
    if missing := bdd.vars.keys() - set(names):
        raise ValueError(f"the order must name every variable, and lacks {min(missing)!r}")
    roots = upkeep.collect(bdd)
    bdd._store = Reordering(bdd._store, roots).impose(names)


def swap(bdd: BDD, level: int) -> None:
    """Exchange the variables at `level` and `level + 1`.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y", "z"])
    >>> bdd.swap(1)
    >>> bdd.order
    ['x', 'z', 'y']
    """
    x, y = bdd.var_at_level(level), bdd.var_at_level(level + 1)
    bdd.reorder([y if name == x else x if name == y else name for name in bdd.order])
