"""Reduced ordered binary decision diagrams in pure Python. Start from `BDD`."""

from robdd.bdd import BDD
from robdd.dd_functions import (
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
from robdd.logic import Circuit
from robdd.solutions import Cover
from robdd.store import NodeLimitError

__all__ = [
    "BDD",
    "Circuit",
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
