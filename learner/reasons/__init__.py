"""Exact answers about a model: why, what if, and what changed.

`space` turns rows into states of columns, and `compiling` turns a model into a diagram that asks
about each column once. Three algorithms answer from it: sweeps of the diagram (`diagrams`), a list
of paths where the diagram would be too large (`boxes`), and branch and bound where several totals
matter at once (`search`, `goals`). `examples` and `pairs` choose among them, for one model and for
two. Each of the other modules reads, answers and words one kind of question.
"""

from learner.reasons.checks import (
    Bounds,
    Verdict,
    bounds,
    check_ignores,
    check_implies,
    check_monotone,
)
from learner.reasons.compiling import NODE_LIMIT
from learner.reasons.counterfactuals import Counterfactual, counterfactual
from learner.reasons.difference import Difference, Disagreement, diff
from learner.reasons.explanation import Cost, Explanation, Step, explain
from learner.reasons.questions import find_measure
from learner.reasons.ranking import ReasonPlan, Reasons, reason_plan, reasons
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
    "ReasonPlan",
    "Reasons",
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
    "find_measure",
    "reason_plan",
    "reasons",
    "shap_values",
]
