"""Reduced ordered binary decision diagrams in pure Python. Start from `BDD`."""

from robdd.bdd import BDD
from robdd.covers import Cover
from robdd.dd_names import (
    and_exists,
    copy_bdd,
    copy_vars,
    count_nodes,
    image,
    or_forall,
    preimage,
    reorder,
    restrict,
)
from robdd.handles import Diagram, Function
from robdd.store import NodeLimitError

__all__ = [
    "BDD",
    "Cover",
    "Diagram",
    "Function",
    "NodeLimitError",
    "and_exists",
    "copy_bdd",
    "copy_vars",
    "count_nodes",
    "image",
    "or_forall",
    "preimage",
    "reorder",
    "restrict",
]
