"""The one objective: the code for a model, the loss for the targets, and the constraints."""

from learner.objective.cost import Objective, usual_weight
from learner.objective.seed import Seed

__all__ = ["Objective", "Seed", "usual_weight"]
