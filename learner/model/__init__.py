"""A learned decision graph: prediction, text and storage."""

from learner.model.fitted import Fitted

__all__ = ["Fitted"]
