"""Cards: written graphs whose branches all rejoin, seen as terms in series and terms within terms.

This is the shape of the alternating decision trees of Freund and Mason (1999).
"""

from collections.abc import Sequence
from typing import NamedTuple

from learner.graph import Node
from learner.table.implied import _cells
from learner.table.tests import Test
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
    points: list[tuple[tuple[int, ...], tuple[int, ...]]] = []

    def lay(series: Sequence[Term], onward: int) -> int:
        for term in reversed(series):
            nodes.append((term.test, lay(term.within[0], onward), lay(term.within[1], onward)))
            points.append(((term.points[0],), (term.points[1],)))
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


def banded(card: Written, tests: Sequence[Test]) -> tuple[tuple[Term, ...], int]:
    """A card's terms with each put where earlier tests on its column leave it open.

    A column's thresholds thus become bands. Also gives the points that every row is left to get.
    """
    cells = _cells(card.asked(), tests)

    def place(terms: Sequence[Term], series: list[Term], known: int) -> int:
        """Add terms to a series, and return the points of those that `known` settles."""
        return sum(
            one(term, series, known) for term in sorted(terms, key=lambda t: not any(t.within))
        )

    def sides(term: Term, known: int) -> list[int]:
        return [
            side for side in (0, 1) if term.test not in cells or cells[term.test][side] & ~known
        ]

    def after(test: int, known: int) -> tuple[int, int]:
        fails, holds = cells.get(test, (0, 0))
        return known | holds, known | fails

    def one(term: Term, series: list[Term], known: int) -> int:
        if len(open_sides := sides(term, known)) == 1:
            return term.points[open_sides[0]] + place(term.within[open_sides[0]], series, known)
        for at, host in enumerate(series):
            met = [side for way in after(host.test, known) for side in sides(term, way)]
            is_copied = any(term.within[side] and met.count(side) > 1 for side in (0, 1))
            if len(met) < 4 and not is_copied:
                series[at] = grown(host, ([term], [term]), known)
                return 0
        series.append(grown(Term(term.test, term.points), term.within, known))
        return 0

    def grown(host: Term, added: Sequence[Sequence[Term]], known: int) -> Term:
        low, high = map(list, host.within)
        ways = zip(host.points, added, (low, high), after(host.test, known), strict=True)
        a, b = (points + place(terms, series, way) for points, terms, series, way in ways)
        return Term(host.test, (a, b), (tuple(low), tuple(high)))

    series: list[Term] = []
    constant = place(terms_of(card), series, 0)
    return tuple(series), constant
