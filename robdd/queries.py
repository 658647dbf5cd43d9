"""The methods of `BDD` that ask about functions: their values, solutions, covers and sizes."""

from collections.abc import Iterable, Iterator, Mapping
from operator import index
from random import Random
from typing import Any

from robdd import bulk, solutions
from robdd.building import Builder
from robdd.handles import Function, H, Handle, Roots
from robdd.manager import as_names
from robdd.solutions import Assignment, Cover
from robdd.store import BOTTOM


class Queries(Builder):
    """A manager that also answers questions about its functions. Use it through `BDD`."""

    def support(self, u: Handle, as_levels: bool = False) -> set[Any]:
        """The names, or the levels, of the variables that `u` depends on.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y"])
        >>> bdd.support(bdd.add_expr("x & (y | ~y)"))
        {'x'}
        """
        s = self._store
        levels = s.support(self._node(u))
        return levels if as_levels else {s.names[level] for level in levels}

    def evaluate(self, u: Handle, values: Mapping[str, Any]) -> int:
        """A function's truth value or a diagram's integer. Reads only the variables on the path.

        >>> from robdd import BDD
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

    def succ(self, u: H) -> tuple[int, H | None, H | None]:
        """The level, low child and high child of `u`.

        >>> from robdd import BDD
        >>> bdd = BDD(["x"])
        >>> bdd.succ(bdd.var("x"))
        (0, <Function False>, <Function True>)
        """
        self._node(u)
        return u.level, u.low, u.high

    def count(self, u: Function, nvars: int | None = None) -> int:
        """The exact number of solutions over `nvars` variables, by default those of the support.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y"])
        >>> bdd.count(bdd.add_expr("x | y")), bdd.count(bdd.var("x"), nvars=70)
        (3, 590295810358705651712)
        """
        return solutions.count(self._store, self._boolean(u), nvars and index(nvars))

    def weighted_count(self, u: Function, weights: Mapping[str, Any]) -> Any:
        """The sum over all solutions of the product of their literals' weights.

        A variable maps to a (false, true) pair of weights, or to its probability of being true.
        Solutions range over these variables and the support; one without weights has (1, 1).
        Integers and fractions give exact results. Floats give a float, or a `Decimal` if the
        result is too small or too large for one.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y"])
        >>> bdd.weighted_count(bdd.add_expr("x | y"), {"x": 0.5, "y": (0.75, 0.25)})
        0.625
        """
        return solutions.weighted_count(self._store, self._boolean(u), weights)

    def marginals(self, u: Function, weights: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """For each declared variable, its chance of being true in a random solution of `u`.

        Solutions are equally likely, or else as likely as their `weights`, which are given as for
        `weighted_count`. The chances are floats, or exact if the weights are fractions.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y", "z"])
        >>> bdd.marginals(bdd.add_expr("x & (y | z)"), {"z": 0.25})
        {'x': 1.0, 'y': 0.8, 'z': 0.4}
        """
        return solutions.marginals(self._store, self._boolean(u), weights or {})

    def cubes(self, u: Function) -> Iterator[Assignment]:
        """Lazily, the paths to true: disjoint partial assignments that together make up `u`.

        The manager may be used, collected and reordered in the meantime.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y"])
        >>> list(bdd.cubes(bdd.add_expr("x | y")))
        [{'x': False, 'y': True}, {'x': True}]
        """
        self._boolean(u)
        return self._paths(u)

    def pick_iter(
        self, u: Function, care_vars: Iterable[str] | None = None
    ) -> Iterator[Assignment]:
        """Lazily, the `cubes`, each completed in every way over `care_vars` or else the support.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y"])
        >>> list(bdd.pick_iter(bdd.var("x"), care_vars=["x", "y"]))
        [{'x': True, 'y': False}, {'x': True, 'y': True}]
        """
        names = self._sorted(self.support(u) if care_vars is None else care_vars)
        return (each for path in self.cubes(u) for each in solutions.completions(path, names))

    def pick(self, u: Function, care_vars: Iterable[str] | None = None) -> Assignment | None:
        """The first solution of `pick_iter`, or None if there is none.

        >>> from robdd import BDD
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

        >>> from robdd import BDD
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

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y", "z"])
        >>> bdd.isop(bdd.add_expr("x & y | ~z"))
        [{'x': True, 'y': True}, {'z': False}]
        """
        cover = self.cover(u, care)
        solutions.check_listable([cover], "count or enumerate it with cover()")
        return list(cover)

    def cover(self, u: Function, care: Function | None = None) -> Cover:
        """The products of `isop`, to be counted, or enumerated lazily, however many they are.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y", "z"])
        >>> cover = bdd.cover(bdd.add_expr("x & y | ~z"))
        >>> cover.product_count, cover.literal_count, next(iter(cover))
        (2, 3, {'x': True, 'y': True})
        """
        nodes = self._boolean(u), 1 if care is None else self._boolean(care)
        return self._run(solutions.cover, nodes)

    def size(self, roots: Roots = None) -> int:
        """The nodes under a list or dict of handles, as `len` counts them, but shared ones once.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y"])
        >>> bdd.size([bdd.add_expr("x & y"), bdd.add_expr("x | y")])
        5
        """
        return len(self._store.reachable(map(self._node, self._labelled(roots)[0])))

    def to_nodes(self, roots: Roots = None) -> tuple[list[bulk.Node], list[int]]:
        """`Function.to_nodes` for several roots: one list of nodes, and a reference for each."""
        return bulk.to_nodes(self._store, [self._node(u) for u in self._labelled(roots)[0]])

    def _paths(self, u: Function) -> Iterator[Assignment]:
        """A generator that keeps the handle, and so its nodes, alive until the last path."""
        yield from solutions.paths(self._store, u.node)

    def _sorted(self, names: Iterable[str]) -> list[str]:
        return sorted(set(as_names(names)), key=self._store.level_of)
