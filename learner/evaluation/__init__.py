"""How a model does on labelled rows, and how far those rows have moved since training.

`answers` sets a model's answers beside the truth, `figures` measures them, `drift` compares the
rows with the training rows, and `sections` words the result for the terminal and the report.
"""

from learner.evaluation.drift import Drift
from learner.evaluation.figures import Band, Figures
from learner.evaluation.result import Evaluation, evaluate, evaluate_folds, evaluate_training

__all__ = [
    "Band",
    "Drift",
    "Evaluation",
    "Figures",
    "evaluate",
    "evaluate_folds",
    "evaluate_training",
]
