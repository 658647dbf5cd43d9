"""Budgets counted in work, so that a fit ends in bounded time with a repeatable result."""

import math
import time
from dataclasses import dataclass


@dataclass
class Budget:
    """Work left, in popcounts of one word or what takes as long, and a moment by which to stop."""

    work: float = math.inf
    deadline: float = math.inf  # on the clock of `time.time`, which processes share

    def spend(self, work: float) -> None:
        self.work -= work

    def share(self, part: float) -> "Budget":
        """A budget of its own for one task, in proportion to what is left of this one."""
        return Budget(part * self.work, self.deadline)

    @property
    def late(self) -> bool:
        return time.time() > self.deadline

    @property
    def spent(self) -> bool:
        return self.work <= 0 or self.late
