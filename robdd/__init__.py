"""Reduced ordered binary decision diagrams in pure Python. Start from `BDD`."""

from robdd.bdd import BDD
from robdd.handles import Diagram, Function
from robdd.store import NodeLimitError

__all__ = ["BDD", "Diagram", "Function", "NodeLimitError"]
