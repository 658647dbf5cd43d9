"""The package-level functions of `dd`, so that programs written for it run unchanged."""

from collections.abc import Iterable, Mapping

from robdd.bdd import BDD
from robdd.handles import Function, H
from robdd.manager import Order


def and_exists(u: Function, v: Function, qvars: Iterable[str]) -> Function:
    """`BDD.and_exists`, in the manager of `u`.

    >>> x = BDD(["x"]).var("x")
    >>> and_exists(x, ~x, ["x"])
    <Function False>
    """
    return u.bdd.and_exists(u, v, qvars)


def or_forall(u: Function, v: Function, qvars: Iterable[str]) -> Function:
    """`forall(qvars, u | v)` without building the disjunction, as in `dd.cudd`.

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

    >>> bdd = BDD(["x", "x'"])
    >>> preimage(bdd.add_expr("x ^ x'"), bdd.var("x"), {"x": "x'"}, ["x'"]) == ~bdd.var("x")
    True
    """
    return _quantified_product(trans, trans.bdd.let(rename, target), qvars, forall)


def _quantified_product(u: Function, v: Function, qvars: Iterable[str], forall: bool) -> Function:
    return u.bdd.forall(qvars, u & v) if forall else and_exists(u, v, qvars)


def reorder(bdd: BDD, order: Order | None = None) -> None:
    """`BDD.reorder`.

    >>> bdd = BDD(["x", "y"])
    >>> reorder(bdd, ["y", "x"]), bdd.order
    (None, ['y', 'x'])
    """
    bdd.reorder(order)


def copy_vars(source: BDD, target: BDD) -> None:
    """Declare the variables of `source` in `target`, at the same levels.

    >>> target = BDD()
    >>> copy_vars(BDD(["x", "y"]), target), target.order
    (None, ['x', 'y'])
    """
    for name, level in source.vars.items():
        target.add_var(name, level)


def copy_bdd(u: H, target: BDD) -> H:
    """`BDD.copy`, from the manager of `u`.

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
