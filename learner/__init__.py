"""Small, readable decision graphs learned from data.

>>> import learner
>>> rows = [[a, b, c] for a in (0, 1) for b in (0, 1) for c in (0, 1)] * 8
>>> model = learner.fit(rows, [a ^ c for a, _, c in rows])
>>> model.n_nodes, model.features
(2, ['x0', 'x2'])
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from learner import citre, files
    from learner.api import Model, load, parse
    from learner.estimator import DecisionGraphClassifier as DecisionGraphClassifier
    from learner.estimator import DecisionGraphRegressor as DecisionGraphRegressor
    from learner.fitting import fit
    from learner.learn.graphs.smog import Smog

# The estimators are left out, so that `import *` works without scikit-learn.
__all__ = ["Model", "Smog", "citre", "files", "fit", "load", "parse"]

# Imported on first use, so that a program pays only for what it calls.
_HOMES = {
    "DecisionGraphClassifier": "learner.estimator",
    "DecisionGraphRegressor": "learner.estimator",
    "Model": "learner.api",
    "Smog": "learner.learn.graphs.smog",
    "fit": "learner.fitting",
    "load": "learner.api",
    "parse": "learner.api",
}


def __getattr__(name: str) -> Any:
    if name in ("citre", "files"):
        return importlib.import_module(f"learner.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'learner' has no attribute {name!r}")
    globals()[name] = value = getattr(importlib.import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted({*__all__, *_HOMES})
