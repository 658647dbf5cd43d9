"""CITRE: decision trees with constructed features, domain knowledge and symmetries.

Matheus and Rendell, "Constructive Induction on Decision Trees" (1989).

>>> from learner import citre
>>> result = citre.fit({"a": list("xxoo"), "b": list("xoxo")}, [1, 0, 0, 1])
>>> print(result.constructed[0])
a = V and b = V, for V in {o, x}
"""

from learner.citre import steps
from learner.citre.fitting import Result, fit, start
from learner.citre.formulas import Feature, Formula
from learner.citre.grid import Grid, all_of, same_piece
from learner.citre.problem import Problem

__all__ = [
    "Feature",
    "Formula",
    "Grid",
    "Problem",
    "Result",
    "all_of",
    "fit",
    "same_piece",
    "start",
    "steps",
]
