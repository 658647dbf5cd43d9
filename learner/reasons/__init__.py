"""Exact answers about a model: why, what if, and what changed.

`domain` says which values a column can hold, `space` compiles a model onto those with `robdd`, and
`layers` sweeps the result. Each question has a module of its own.
"""

from learner.reasons.checks import Verdict, check_ignores, check_implies, check_monotone
from learner.reasons.counterfactuals import Counterfactual, counterfactual
from learner.reasons.difference import Difference, Disagreement, diff
from learner.reasons.explanation import Explanation, Step, explain
from learner.reasons.rules import merge
from learner.reasons.shapley import shap_values
from learner.reasons.space import NODE_LIMIT
from learner.table.conditions import Condition, conjunction

__all__ = [
    "NODE_LIMIT",
    "Condition",
    "Counterfactual",
    "Difference",
    "Disagreement",
    "Explanation",
    "Step",
    "Verdict",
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
