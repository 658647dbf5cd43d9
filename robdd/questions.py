"""The methods of `BDD` that ask about functions: their values, solutions, covers and sizes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from operator import index
from random import Random
from typing import TYPE_CHECKING, Any

from robdd import bulk, covers, solutions, upkeep
from robdd.arguments import Roots, as_names, labelled
from robdd.handles import Function, Handle
from robdd.solutions import Assignment
from robdd.store import BOTTOM

if TYPE_CHECKING:
    from robdd.bdd import BDD


def support(bdd: BDD, u: Handle, as_levels: bool = False) -> set[Any]:
    """The names, or the levels, of the variables that `u` depends on.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y"])
    >>> bdd.support(bdd.add_expr("x & (y | ~y)"))
    {'x'}
    """
    s = bdd._store
    levels = s.support(bdd._node(u))
    return levels if as_levels else {s.names[level] for level in levels}


def evaluate(bdd: BDD, u: Handle, values: Mapping[str, Any]) -> int:
    """A function's truth value or a diagram's integer. Reads only the variables on the path.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y"])
    >>> bdd.evaluate(bdd.add_expr("x | y"), {"x": False, "y": True})
    True
    """
    s, node = bdd._store, bdd._node(u)
    while (level := s.level[node]) != BOTTOM:
        name = s.names[level]
        if name not in values:
            raise ValueError(f"no value for {name!r}; use let() for a partial assignment")
        node = s.high[node] if values[name] else s.low[node]
    return node == 1 if type(u) is Function else s.values[node]


def count(bdd: BDD, u: Function, nvars: int | None = None) -> int:
    """The exact number of solutions over `nvars` variables, by default those of the support.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y"])
    >>> bdd.count(bdd.add_expr("x | y")), bdd.count(bdd.var("x"), nvars=70)
    (3, 590295810358705651712)
    """
    return solutions.count(bdd._store, bdd._boolean(u), nvars and index(nvars))


def weighted_count(bdd: BDD, u: Function, weights: Mapping[str, Any]) -> Any:
    """The sum over all solutions of the product of their literals' weights.

    A variable maps to a (false, true) pair of weights, or to its probability of being true.
    Solutions range over these variables and the support; one without weights has (1, 1).
    Integers and fractions give exact results.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y"])
    >>> bdd.weighted_count(bdd.add_expr("x | y"), {"x": 0.5, "y": (0.75, 0.25)})
    0.625
    """
    return solutions.weighted_count(bdd._store, bdd._boolean(u), weights)


def cubes(bdd: BDD, u: Function) -> Iterator[Assignment]:
    """Lazily, the paths to true: disjoint partial assignments that together make up `u`.

    The manager may be used, collected and reordered in the meantime.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y"])
    >>> list(bdd.cubes(bdd.add_expr("x | y")))
    [{'x': False, 'y': True}, {'x': True}]
    """
    bdd._boolean(u)
    return _paths(bdd, u)


def _paths(bdd: BDD, u: Function) -> Iterator[Assignment]:
    """This frame holds the handle, and with it the nodes, until the last path."""
    yield from solutions.paths(bdd._store, u.node)


def pick_iter(
    bdd: BDD, u: Function, care_vars: Iterable[str] | None = None
) -> Iterator[Assignment]:
    """Lazily, the `cubes`, each completed in every way over `care_vars` or else the support.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y"])
    >>> list(bdd.pick_iter(bdd.var("x"), care_vars=["x", "y"]))
    [{'x': True, 'y': False}, {'x': True, 'y': True}]
    """
    names = _sorted(bdd, bdd.support(u) if care_vars is None else care_vars)
    return (each for path in bdd.cubes(u) for each in solutions.completions(path, names))


def pick(bdd: BDD, u: Function, care_vars: Iterable[str] | None = None) -> Assignment | None:
    """The first solution of `pick_iter`, or None if there is none.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y"])
    >>> bdd.pick(bdd.add_expr("x & ~y")), bdd.pick(bdd.false)
    ({'x': True, 'y': False}, None)
    """
    return next(bdd.pick_iter(u, care_vars), None)


def sample(
    bdd: BDD,
    u: Function,
    size: int = 1,
    care_vars: Iterable[str] = (),
    seed: int | Random | None = None,
) -> list[Assignment]:
    """`size` independent, exactly uniform solutions over the support and `care_vars`.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y"])
    >>> [each["x"] != each["y"] for each in bdd.sample(bdd.add_expr("x ^ y"), 3, seed=0)]
    [True, True, True]
    """
    if bdd._boolean(u) == 0:
        raise ValueError("the function is false, so there is no solution to sample")
    if size < 0:
        raise ValueError(f"size must be at least 0, not {size}")
    names = _sorted(bdd, [*bdd.support(u), *as_names(care_vars)])
    rng = seed if isinstance(seed, Random) else Random(seed)
    return solutions.sample(bdd._store, u.node, names, size, rng)


def _sorted(bdd: BDD, names: Iterable[str]) -> list[str]:
    return sorted(set(as_names(names)), key=bdd._store.level_of)


def isop(bdd: BDD, u: Function, care: Function | None = None) -> list[Assignment]:
    """An irredundant sum of products: no product, and no literal, can be dropped.

    It equals `u` everywhere or, given `care`, wherever that holds.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y", "z"])
    >>> bdd.isop(bdd.add_expr("x & y | ~z"))
    [{'x': True, 'y': True}, {'z': False}]
    """
    cover = bdd.cover(u, care)
    covers.check_listable([cover], "count or enumerate it with cover()")
    return list(cover)


def cover(bdd: BDD, u: Function, care: Function | None = None) -> covers.Cover:
    """The products of `isop`, to be counted, or enumerated lazily, however many they are.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y", "z"])
    >>> cover = bdd.cover(bdd.add_expr("x & y | ~z"))
    >>> cover.product_count, cover.literal_count, next(iter(cover))
    (2, 3, {'x': True, 'y': True})
    """
    nodes = bdd._boolean(u), 1 if care is None else bdd._boolean(care)
    return upkeep.run(bdd, covers.cover, nodes)


def size(bdd: BDD, roots: Roots = None) -> int:
    """The nodes under a list or dict of handles, as `len` counts them, but shared ones once.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y"])
    >>> bdd.size([bdd.add_expr("x & y"), bdd.add_expr("x | y")])
    5
    """
    return len(bdd._store.reachable(map(bdd._node, labelled(bdd, roots)[0])))


def to_nodes(bdd: BDD, roots: Roots = None) -> tuple[list[bulk.Node], list[int]]:
    """`Function.to_nodes` for several roots: one list of nodes, and a reference for each."""
    return bulk.to_nodes(bdd._store, [bdd._node(u) for u in labelled(bdd, roots)[0]])
