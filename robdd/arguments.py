"""Reading the arguments that several methods of `BDD` take, and refusing wrong ones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from operator import index
from typing import TYPE_CHECKING, Any, NoReturn

from robdd.handles import H, Handle

if TYPE_CHECKING:
    from robdd.bdd import BDD

Order = Mapping[str, int] | Iterable[str]
Roots = Handle | Iterable[Handle] | Mapping[str, Handle] | None


def labelled(bdd: BDD, roots: Roots) -> tuple[list[Any], list[str] | None]:
    """The handles, and their names if they came as a dict."""
    if roots is None:
        held = (weak() for handles in bdd._handles.values() for weak in handles.values())
        return [u for u in held if u is not None], None
    if not isinstance(roots, Mapping):
        return [roots] if isinstance(roots, Handle) else list(roots), None
    if not all(isinstance(label, str) for label in roots):
        raise TypeError("the roots' names must be strings")
    return list(roots.values()), list(roots)


def reject(bdd: BDD, u: object) -> NoReturn:
    if not isinstance(u, Handle):
        raise TypeError(
            f"expected a robdd function, not {type(u).__name__}; "
            "make one with bdd.var(name), bdd.true or bdd.false"
        )
    if u.bdd is not bdd:
        raise ValueError("the operands have different managers; move one with bdd.copy()")
    raise TypeError("expected a Boolean Function, not a Diagram; use diagram.where(value)")


def as_names(names: Iterable[str]) -> list[str]:
    """A list of the names. One string would be read letter by letter, so it counts as one name."""
    return [names] if isinstance(names, str) else list(names)


def common_type(u: H, v: H) -> type[H]:
    if type(u) is not type(v):
        raise TypeError("the branches must be two Functions or two Diagrams; see bdd.terminal()")
    return type(u)


def terminal_value(value: int) -> int:
    if index(value) < 0:
        raise ValueError(f"a terminal's value must be an integer from 0 up, not {value}")
    return int(value)
