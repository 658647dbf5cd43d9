"""A learned decision graph: prediction, text and storage."""

from learner.model.model import Model

__all__ = ["Model"]
