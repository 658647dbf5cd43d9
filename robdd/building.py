"""The methods of `BDD` that build functions and diagrams.

Each checks its arguments, runs a function of `operators` or `bulk` on nodes, and wraps the result.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import index
from typing import Any, overload

from robdd import bulk, operators
from robdd.handles import Diagram, Function, H
from robdd.manager import Manager, as_names
from robdd.store import BOTTOM

_SPELLINGS: list[tuple[str, int, Callable[..., Function]]] = [
    ("not ~ !", 1, Function.__invert__),
    ("and /\\ & &&", 2, Function.__and__),
    ("or \\/ | ||", 2, Function.__or__),
    ("xor # ^", 2, Function.__xor__),
    ("implies => ->", 2, Function.implies),
    ("equiv <=> <->", 2, Function.equiv),
    ("diff -", 2, lambda u, v: ~u.implies(v)),
    ("forall \\A", 2, lambda u, v: u.bdd.forall(u.support, v)),
    ("exists \\E", 2, lambda u, v: u.bdd.exist(u.support, v)),
    ("ite", 3, lambda u, v, w: u.bdd.ite(u, v, w)),
]
OPERATORS = {word: (arity, call) for words, arity, call in _SPELLINGS for word in words.split()}


class Builder(Manager):
    """A manager that builds functions. Use it through `BDD`."""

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

        >>> from robdd import BDD
        >>> BDD(["x"]).var("x").var
        'x'
        """
        return self._branch(Function, var, 0, 1)

    def terminal(self, value: int) -> Diagram:
        """The constant diagram for an integer from 0 up.

        >>> from robdd import BDD
        >>> BDD().terminal(5).value
        5
        """
        return self._wrap(Diagram, self._store.terminal(_terminal_value(value)))

    def cube(self, dvars: Mapping[str, bool] | Iterable[str]) -> Function:
        """The conjunction of literals, given as a dict of values or as the names that are true.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y"])
        >>> bdd.cube({"x": True, "y": False}) == bdd.var("x") & ~bdd.var("y")
        True
        """
        if not isinstance(dvars, (dict, Mapping)):  # the test for a dict is the quicker
            dvars = dict.fromkeys(as_names(dvars), True)
        return self._wrap(Function, self._run(operators.cube, (dvars,)))

    def apply(
        self, op: str, u: Function, v: Function | None = None, w: Function | None = None
    ) -> Function:
        """Apply an operator by name: not, and, or, xor, implies, equiv, diff, ite or a symbol.

        "exists" and "forall" quantify `v` over the support of `u`.

        >>> from robdd import BDD
        >>> bdd = BDD(["x"])
        >>> bdd.apply("=>", bdd.var("x"), bdd.false) == bdd.apply("not", bdd.var("x"))
        True
        """
        if op not in OPERATORS:
            raise ValueError(f"unknown operator {op!r}; use one of {' '.join(OPERATORS)}")
        arity, call = OPERATORS[op]
        operands = (u, v, w) if w is not None else (u, v) if v is not None else (u,)
        if len(operands) != arity:
            raise ValueError(f"{op!r} takes {arity} operands, not {len(operands)}")
        self._boolean(u)
        return call(*operands)

    def ite(self, g: Function, u: H, v: H) -> H:
        """If `g` then `u` else `v`, for two functions or two diagrams.

        >>> from robdd import BDD
        >>> bdd = BDD(["x"])
        >>> bdd.ite(bdd.var("x"), bdd.false, bdd.true) == ~bdd.var("x")
        True
        """
        nodes = self._boolean(g), self._node(u), self._node(v)
        return self._make(_common_type(u, v), operators.ite, *nodes)

    def find_or_add(self, var: str, low: H, high: H) -> H:
        """If the variable `var` then `high` else `low`, wherever it lies in the order.

        >>> from robdd import BDD
        >>> bdd = BDD(["x"])
        >>> bdd.find_or_add("x", bdd.false, bdd.true) == bdd.var("x")
        True
        """
        u, v = self._node(low), self._node(high)
        return self._branch(_common_type(low, high), var, u, v)

    def at_least(self, k: int, operands: Iterable[str | Function]) -> Function:
        """True where `k` or more of the `operands`, which are names or functions, are true.

        It counts from the bottom of the order up, so that with variables each step makes one node.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y", "z"])
        >>> bdd.at_least(2, ["x", "y", ~bdd.var("z")]).count()
        4
        """
        k, operands = index(k), as_names(operands)  # type: ignore[arg-type]
        tests = [self.var(each) if isinstance(each, str) else each for each in operands]
        for test in tests:
            self._boolean(test)
        if not 0 < k <= len(tests):
            return self.true if k <= 0 else self.false
        enough = [self.true] + [self.false] * k  # by j: at least j of the tests so far
        for done, test in enumerate(sorted(tests, key=lambda test: -test.level), 1):
            for j in range(min(done, k), max(0, k - 1 - (len(tests) - done)), -1):
                enough[j] = self.ite(test, enough[j - 1], enough[j])
        return enough[k]

    def let(self, definitions: Mapping[str, bool | str | Function], u: H) -> H:
        """Replace variables, all at once, by any mix of constants, other names and functions.

        >>> from robdd import BDD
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

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y"])
        >>> bdd.exist(["x"], bdd.var("x") & bdd.var("y")) == bdd.var("y")
        True
        """
        return self._make(Function, operators.exists, as_names(qvars), self._boolean(u))

    def forall(self, qvars: Iterable[str], u: Function) -> Function:
        """True where all values of `qvars` satisfy `u`.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y"])
        >>> bdd.forall(["x"], bdd.var("x") | bdd.var("y")) == bdd.var("y")
        True
        """
        return self._make(Function, operators.forall, as_names(qvars), self._boolean(u))

    def quantify(self, u: Function, qvars: Iterable[str], forall: bool = False) -> Function:
        """`exist`, or `forall` if that is set.

        >>> from robdd import BDD
        >>> bdd = BDD(["x"])
        >>> bdd.quantify(bdd.var("x"), ["x"]) == bdd.true
        True
        """
        return self.forall(qvars, u) if forall else self.exist(qvars, u)

    def and_exists(self, u: Function, v: Function, qvars: Iterable[str]) -> Function:
        """`exist(qvars, u & v)` in one pass, without building the conjunction.

        >>> from robdd import BDD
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

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y"])
        >>> x, y = map(bdd.var, "xy")
        >>> bdd.restrict(x & y, care=x) == y
        True
        """
        return self._make(type(u), operators.restrict, self._node(u), self._boolean(care))

    def constrain(self, u: H, care: Function) -> H:
        """The generalised cofactor: `u` at the nearest point where `care` holds.

        Unlike `restrict` it distributes over the operators, and may bring in variables of `care`.

        >>> from robdd import BDD
        >>> bdd = BDD(["x", "y"])
        >>> x, y = map(bdd.var, "xy")
        >>> bdd.constrain(y, care=x.equiv(y)) == x
        True
        """
        return self._make(type(u), operators.constrain, self._node(u), self._boolean(care))

    def from_nodes(self, nodes: Iterable[bulk.Node], root: int) -> Diagram:
        """The inverse of `to_nodes`. The graph need be neither ordered nor reduced.

        >>> from robdd import BDD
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

        >>> from robdd import BDD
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

    def copy(self, u: H, other: Builder) -> H:
        """The same function in the manager `other`, which gains any variables that it lacks.

        >>> from robdd import BDD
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

    def _add_int(self, number: int) -> Function:
        """The inverse of `int(u)`, for as long as a handle reaches that node.

        A node that has no handle of its own may get another number when the order changes.
        """
        s, node = self._store, index(number)
        if not s.holds(node):
            raise ValueError(f"no function @{node} is held")
        if len(s.values) > 2 and any(u > 1 and s.level[u] == BOTTOM for u in s.reachable([node])):
            raise ValueError(f"@{node} is a Diagram, not a Boolean function")
        return self._wrap(Function, node)

    def _branch(self, kind: type[H], name: str, low: int, high: int) -> H:
        s = self._store
        node = s.find(s.level_of(name), low, high)
        if node is None:
            return self._make(kind, operators.named_branch, name, low, high)
        return self._wrap(kind, node)

    def _build(self, kind: type[H], nodes: Sequence[bulk.Node], roots: Sequence[int]) -> list[H]:
        return [self._wrap(kind, u) for u in self._run(bulk.from_nodes, (nodes, roots))]


def _common_type(u: H, v: H) -> type[H]:
    if type(u) is not type(v):
        raise TypeError("the branches must be two Functions or two Diagrams; see bdd.terminal()")
    return type(u)


def _terminal_value(value: int) -> int:
    if index(value) < 0:
        raise ValueError(f"a terminal's value must be an integer from 0 up, not {value}")
    return int(value)
