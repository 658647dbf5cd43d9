"""From a table as the user holds it to yes/no tests and their packed sample."""

from learner.table.column import Column, UnseenWarning, match_labels
from learner.table.encoding import encode
from learner.table.redaction import for_model
from learner.table.tests import InSet, IsMissing, Ladder, Test, Threshold
from learner.table.training import Training, read_training

__all__ = [
    "Column",
    "InSet",
    "IsMissing",
    "Ladder",
    "Test",
    "Threshold",
    "Training",
    "UnseenWarning",
    "encode",
    "for_model",
    "match_labels",
    "read_training",
]
