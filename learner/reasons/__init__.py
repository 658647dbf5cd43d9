"""Exact answers about a model: why, what if, and what changed.

`compiling` turns the written graph into one that asks about each column once, with `robdd`
(`space`) and with a card's points kept on the edges (`totals`). `layers` sweeps one such graph,
and `frontier` searches two at once. `boxes` stands in where that graph would be too large.
Each question has a module of its own.
"""

from learner.reasons.checks import Verdict, check_ignores, check_implies, check_monotone
from learner.reasons.compiling import NODE_LIMIT
from learner.reasons.counterfactuals import Counterfactual, counterfactual
from learner.reasons.difference import Difference, Disagreement, diff
from learner.reasons.explanation import Cost, Explanation, Step, explain
from learner.reasons.extremes import Bounds, bounds
from learner.reasons.rules import merge
from learner.reasons.shapley import shap_values
from learner.table.conditions import Condition, conjunction

__all__ = [
    "NODE_LIMIT",
    "Bounds",
    "Condition",
    "Cost",
    "Counterfactual",
    "Difference",
    "Disagreement",
    "Explanation",
    "Step",
    "Verdict",
    "bounds",
    "check_ignores",
    "check_implies",
    "check_monotone",
    "conjunction",
    "counterfactual",
    "diff",
    "explain",
    "merge",
    "shap_values",
]
