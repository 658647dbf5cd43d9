"""The AND gates that compute one output of a written graph. Literals are those of `Netlist`."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import reduce
from itertools import count

import robdd
from learner.graph import Graph, fold
from learner.ordering import in_order
from learner.written import Written, lines_of
from robdd.formats.netlist import FALSE, TRUE, Netlist

Asked = Mapping[int, int]  # the literal of each test and part
Wanted = Sequence[set[int]]  # for each literal that is wanted, the scores at which it is true
ORDERED_GROWTH = 4  # a card's ordered form is tried up to this many nodes for each of its gates


def with_parts(net: Netlist, written: Written, tests: Sequence[int]) -> Asked:
    asked = dict(enumerate(tests))
    for number, part in enumerate(written.parts):
        asked[~number] = _multiplexers(net, part, asked, {1})
    return asked


def graph_gates(net: Netlist, graph: Graph, asked: Asked, wanted: Wanted) -> list[int]:
    """At most three gates a node: upwards for one function, and downwards for many."""
    if len(wanted) <= 2:  # two are each other's negation, which `mux` shares
        return [_multiplexers(net, graph, asked, exits) for exits in wanted]
    arriving: dict[int, int] = defaultdict(int, {graph.root: TRUE})
    for ref, (test, low, high) in graph.top_down():
        for child, literal in (low, asked[test] ^ 1), (high, asked[test]):
            arriving[child] = net.or_(arriving[child], net.and_(arriving[ref], literal))
    return [reduce(net.or_, (arriving[~k] for k in sorted(exits)), FALSE) for exits in wanted]


def _multiplexers(net: Netlist, graph: Graph, asked: Asked, exits: set[int]) -> int:
    return fold(graph, lambda k: int(k in exits), lambda t, a, b: net.mux(asked[t], b, a))


def card_gates(net: Netlist, card: Written, asked: Asked, wanted: Wanted) -> list[int]:
    """A card as an adder or in its ordered form, whichever takes fewer gates."""

    def adder(net: Netlist) -> list[int]:
        taken = sum(min(line.points[0], 0) for line in lines_of(card))
        total = _sum(net, _addends(net, card, asked))
        return [
            _look_up(net, total, {score - taken: score in scores for score in card.scores()})
            for scores in wanted
        ]

    def cost(build: Callable[[Netlist], list[int]]) -> int:
        trial = deepcopy(net)
        trial.outputs = dict(zip(map(str, count()), build(trial), strict=False))
        return len(trial.pruned().gates)

    gates = cost(adder)
    with suppress(robdd.NodeLimitError):
        kinds: dict[tuple[bool, ...], int] = {}
        kind_of = {
            score: kinds.setdefault(tuple(score in scores for scores in wanted), len(kinds))
            for score in card.scores()
        }
        limit = ORDERED_GROWTH * gates + 1000
        graph = in_order(card.unrolled(kind_of.__getitem__, limit), limit)
        exits = [{kind_of[score] for score in scores} for scores in wanted]
        if cost(lambda net: graph_gates(net, graph, asked, exits)) <= gates:
            return graph_gates(net, graph, asked, exits)
    return adder(net)


def _addends(net: Netlist, card: Written, asked: Asked) -> Iterator[tuple[int, int]]:
    """Each line's literal and its points. Negative points go to the rows that fail the line."""
    for conditions, (points,) in lines_of(card):
        met = reduce(net.and_, (asked[test] ^ 1 ^ outcome for test, outcome in conditions))
        yield met ^ (points < 0), abs(points)


def _sum(net: Netlist, addends: Iterator[tuple[int, int]]) -> list[int]:
    """The bits of the total, lowest first, from full adders of seven gates (Dadda, 1965)."""
    places: dict[int, deque[int]] = defaultdict(deque)
    for literal, points in addends:
        for place in range(points.bit_length()):
            places[place].extend([literal] * (points >> place & 1))
    total: list[int] = []
    while places:
        bits = places.pop(len(total), deque())
        while len(bits) > 1:
            a, b, c = bits.popleft(), bits.popleft(), bits.popleft() if bits else FALSE
            bits.append(net.xor(odd := net.xor(a, b), c))
            places[len(total) + 1].append(net.or_(net.and_(a, b), net.and_(odd, c)))
        total.append(bits[0] if bits else FALSE)
    return total


def _look_up(net: Netlist, bits: Sequence[int], table: Mapping[int, bool]) -> int:
    """A function of a number. It skips any bit that the numbers in `table` let it."""
    if len(set(table.values())) == 1:
        return TRUE if any(table.values()) else FALSE
    *lower, top = bits
    half = 1 << len(lower)
    low = {number: value for number, value in table.items() if number < half}
    high = {number - half: value for number, value in table.items() if number >= half}
    if all(low.get(number, value) == value for number, value in high.items()):
        return _look_up(net, lower, low | high)
    return net.mux(top, _look_up(net, lower, high), _look_up(net, lower, low))
