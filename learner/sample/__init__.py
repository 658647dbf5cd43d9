"""The training rows as bits, and the popcounts on them."""

from learner.sample.packed import Sample

__all__ = ["Sample"]
