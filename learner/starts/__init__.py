"""Starts: each turns an objective into seeds, which are ranked as they are and then searched."""

from collections.abc import Callable, Iterable

from learner.budget import Budget
from learner.objective import Objective, Seed

Start = Callable[[Objective, Budget], Iterable[Seed]]
