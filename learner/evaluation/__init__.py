"""How a model does on labelled rows, and how far those rows have moved since training.

`scoring` sets a model's predictions beside the truth, `metrics` measures them, `drift` compares the
rows with the training rows, and `summary` holds the result and words it as tables.
"""

from learner.evaluation.drift import Drift
from learner.evaluation.metrics import Band, Cutoff, Metrics
from learner.evaluation.scoring import evaluate, evaluate_fold, evaluate_folds, evaluate_training
from learner.evaluation.summary import Evaluation

__all__ = [
    "Band",
    "Cutoff",
    "Drift",
    "Evaluation",
    "Metrics",
    "evaluate",
    "evaluate_fold",
    "evaluate_folds",
    "evaluate_training",
]
