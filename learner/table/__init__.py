"""From a table as the user holds it to yes/no tests."""

from learner.table.column import Column
from learner.table.tests import InSet, IsMissing, Test, Threshold

__all__ = ["Column", "InSet", "IsMissing", "Test", "Threshold"]
