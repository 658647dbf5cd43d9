"""Starts: each turns an objective into classifiers, which are scored and then searched."""

from collections.abc import Callable, Iterable

from learner.budget import Budget
from learner.learn.graphs.objective import Classifier, Objective

Start = Callable[[Objective, Budget], Iterable[Classifier]]
