"""What exists so that programs written for the `dd` package run unchanged.

`BDD` takes the first group as methods. The others are functions of the package, as in `dd`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from operator import index
from typing import TYPE_CHECKING, Any

from robdd.handles import Function, H, Handle
from robdd.store import BOTTOM

if TYPE_CHECKING:
    from robdd.arguments import Order
    from robdd.bdd import BDD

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


def apply(
    bdd: BDD, op: str, u: Function, v: Function | None = None, w: Function | None = None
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
    bdd._boolean(u)
    return call(*operands)


def quantify(bdd: BDD, u: Function, qvars: Iterable[str], forall: bool = False) -> Function:
    """`exist`, or `forall` if that is set.

    >>> from robdd import BDD
    >>> bdd = BDD(["x"])
    >>> bdd.quantify(bdd.var("x"), ["x"]) == bdd.true
    True
    """
    return bdd.forall(qvars, u) if forall else bdd.exist(qvars, u)


def succ(bdd: BDD, u: H) -> tuple[int, H | None, H | None]:
    """The level, low child and high child of `u`.

    >>> from robdd import BDD
    >>> bdd = BDD(["x"])
    >>> bdd.succ(bdd.var("x"))
    (0, <Function False>, <Function True>)
    """
    bdd._node(u)
    return u.level, u.low, u.high


def configure(bdd: BDD, **settings: Any) -> dict[str, Any]:
    """Set `reordering` (automatic sifting) or `node_limit`, and return the former settings.

    >>> from robdd import BDD
    >>> BDD().configure(reordering=True)
    {'reordering': False, 'node_limit': None}
    """
    former = {"reordering": bdd._reordering, "node_limit": bdd.node_limit}
    for name in settings.keys() - former.keys():
        raise ValueError(f"unknown setting {name!r}; use 'reordering' or 'node_limit'")
    bdd.node_limit = settings.get("node_limit", bdd.node_limit)
    bdd._reordering = bool(settings.get("reordering", bdd._reordering))
    return former


def incref(bdd: BDD, u: Handle) -> None:
    """Keep the nodes of `u` until a matching `decref`, even if every handle is dropped."""
    bdd._node(u)
    bdd._pinned[u] = bdd._pinned.get(u, 0) + 1


def decref(bdd: BDD, u: Handle) -> None:
    """Undo one `incref`. Nodes that have a handle are never freed.

    >>> from robdd import BDD
    >>> bdd = BDD(["x"])
    >>> bdd.incref(bdd.var("x")), bdd.collect_garbage(), len(bdd)
    (None, None, 3)
    >>> bdd.decref(bdd.var("x")), bdd.collect_garbage(), len(bdd)
    (None, None, 2)
    """
    bdd._node(u)
    if (count := bdd._pinned.pop(u, 0)) > 1:
        bdd._pinned[u] = count - 1


def add_int(bdd: BDD, number: int) -> Function:
    """The inverse of `int(u)`, for as long as a handle reaches that node.

    A node that has no handle of its own may get another number when the order changes.
    """
    s, node = bdd._store, index(number)
    if not s.holds(node):
        raise ValueError(f"no function @{node} is held")
    if len(s.values) > 2 and any(u > 1 and s.level[u] == BOTTOM for u in s.reachable([node])):
        raise ValueError(f"@{node} is a Diagram, not a Boolean function")
    return bdd._wrap(Function, node)


# Functions of the package


def and_exists(u: Function, v: Function, qvars: Iterable[str]) -> Function:
    """`BDD.and_exists`, in the manager of `u`.

    >>> from robdd import BDD
    >>> x = BDD(["x"]).var("x")
    >>> and_exists(x, ~x, ["x"])
    <Function False>
    """
    return u.bdd.and_exists(u, v, qvars)


def or_forall(u: Function, v: Function, qvars: Iterable[str]) -> Function:
    """`forall(qvars, u | v)` without building the disjunction, as in `dd.cudd`.

    >>> from robdd import BDD
    >>> x, y = map(BDD(["x", "y"]).var, "xy")
    >>> or_forall(x, y, ["x"]) == y
    True
    """
    return ~and_exists(~u, ~v, qvars)


def image(
    trans: Function,
    source: Function,
    rename: Mapping[str, str],
    qvars: Iterable[str],
    forall: bool = False,
) -> Function:
    """The successors of `source`: quantify `qvars` out of `trans & source`, then `rename`.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "x'"])
    >>> image(bdd.add_expr("x ^ x'"), bdd.var("x"), {"x'": "x"}, ["x"]) == ~bdd.var("x")
    True
    """
    return trans.bdd.let(rename, _quantified_product(trans, source, qvars, forall))


def preimage(
    trans: Function,
    target: Function,
    rename: Mapping[str, str],
    qvars: Iterable[str],
    forall: bool = False,
) -> Function:
    """The predecessors of `target`: `rename` it, conjoin `trans`, then quantify `qvars`.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "x'"])
    >>> preimage(bdd.add_expr("x ^ x'"), bdd.var("x"), {"x": "x'"}, ["x'"]) == ~bdd.var("x")
    True
    """
    return _quantified_product(trans, trans.bdd.let(rename, target), qvars, forall)


def _quantified_product(u: Function, v: Function, qvars: Iterable[str], forall: bool) -> Function:
    return u.bdd.forall(qvars, u & v) if forall else and_exists(u, v, qvars)


def reorder(bdd: BDD, order: Order | None = None) -> None:
    """`BDD.reorder`.

    >>> from robdd import BDD
    >>> bdd = BDD(["x", "y"])
    >>> reorder(bdd, ["y", "x"]), bdd.order
    (None, ['y', 'x'])
    """
    bdd.reorder(order)


def copy_vars(source: BDD, target: BDD) -> None:
    """Declare the variables of `source` in `target`, at the same levels.

    >>> from robdd import BDD
    >>> target = BDD()
    >>> copy_vars(BDD(["x", "y"]), target), target.order
    (None, ['x', 'y'])
    """
    for name, level in source.vars.items():
        target.add_var(name, level)


def copy_bdd(u: H, target: BDD) -> H:
    """`BDD.copy`, from the manager of `u`.

    >>> from robdd import BDD
    >>> copy_bdd(BDD(["x"]).var("x"), BDD()).var
    'x'
    """
    return u.bdd.copy(u, target)


def restrict(u: H, care_set: Function) -> H:
    """`BDD.restrict`, as `dd.cudd` spells it."""
    return u.bdd.restrict(u, care_set)


def count_nodes(functions: Iterable[Function]) -> int:
    """`BDD.size`, as `dd.cudd` spells it."""
    roots = list(functions)
    return roots[0].bdd.size(roots) if roots else 0
