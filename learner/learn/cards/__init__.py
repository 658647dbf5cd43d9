"""Score cards for risks, classes, grades and amounts, with one code path for all of them."""

from learner.learn.cards.proposal import propose

__all__ = ["propose"]
