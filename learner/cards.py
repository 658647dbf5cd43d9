"""Cards: written graphs whose branches all rejoin, seen as terms in series and terms within terms.

This is the shape of the alternating decision trees of Freund and Mason (1999).
"""

from collections.abc import Sequence
from typing import NamedTuple

from learner.graph import Node
from learner.written import Written

END = ~0  # the one exit of a card


class Term(NamedTuple):
    """A test, and for each outcome the points that it gives and the terms that are then asked."""

    test: int
    points: tuple[int, int]
    within: tuple[tuple["Term", ...], tuple["Term", ...]] = ((), ())
    node: int = -1  # its number in the written graph that it was read from


def card_of(terms: Sequence[Term]) -> Written:
    """The written graph of terms in series.

    >>> card_of([Term(0, (0, 2), ((), (Term(1, (0, 1)),))), Term(2, (3, 0))]).scores()
    [0, 2, 3, 5, 6]
    """
    nodes: list[Node] = []
    points: list[tuple[int, int]] = []

    def lay(series: Sequence[Term], onward: int) -> int:
        for term in reversed(series):
            nodes.append((term.test, lay(term.within[0], onward), lay(term.within[1], onward)))
            points.append(term.points)
            onward = len(nodes) - 1
        return onward

    root = lay(terms, END)
    return Written(tuple(nodes), (root,), tuple(points))


def terms_of(card: Written) -> tuple[Term, ...]:
    """The reverse of `card_of`. Raises `ValueError` if the graph is no card."""
    joins: list[int] = []  # where the two branches of each node meet again
    for _, low, high in card.nodes:
        while low != high:
            low, high = sorted((low, high))
            if high < 0:
                raise ValueError("a card has more than one exit")
            high = joins[high]
        joins.append(low)
    unread = set(range(len(joins)))

    def read(ref: int, stop: int) -> tuple[Term, ...]:
        series = []
        while ref != stop:
            if ref not in unread:
                raise ValueError("the branches of a card cross")
            unread.remove(ref)
            test, low, high = card.nodes[ref]
            within = read(low, joins[ref]), read(high, joins[ref])
            series.append(Term(test, card.edge_points(ref), within, ref))
            ref = joins[ref]
        return tuple(series)

    return read(card.graph.root, END)


def rebased(
    series: Sequence[Term], usual: Sequence[bool] | None = None
) -> tuple[tuple[Term, ...], int]:
    """The same card with no points for each test's `usual` outcome, or else with none below zero.

    Also gives what that took off every total.

    >>> rebased([Term(0, (0, -2))])[1], rebased([Term(0, (0, -2))], [False])[1]
    (-2, 0)
    """
    terms, taken = [], 0
    for term in series:
        (low, a), (high, b) = (rebased(within, usual) for within in term.within)
        a, b = a + term.points[0], b + term.points[1]
        zero = min(a, b) if usual is None else (a, b)[usual[term.test]]
        terms.append(Term(term.test, (a - zero, b - zero), (low, high)))
        taken += zero
    return tuple(terms), taken
