"""The AND gates that compute one output of a written graph. Literals are those of `Netlist`."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import reduce
from itertools import combinations, count, zip_longest

import robdd
from learner.exports.bdds import require_no_cutoff
from learner.graph import Graph, fold
from learner.model import Fitted
from learner.model.readouts import Softmax
from learner.ordering import in_order
from learner.written import Line, Written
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


def card_gates(net: Netlist, model: Fitted, asked: Asked, wanted: Wanted) -> list[int]:
    """A card without slopes as an adder or in its ordered form, whichever takes fewer gates."""
    scores = model.target.scores.tolist()

    def adder(net: Netlist) -> list[int]:
        total, lowest = _total(net, model.card, asked)
        return [_look_up(net, total, {s - lowest: s in own for s in scores}) for own in wanted]

    def cost(build: Callable[[Netlist], list[int]]) -> int:
        trial = deepcopy(net)
        trial.outputs = dict(zip(map(str, count()), build(trial), strict=False))
        return len(trial.pruned().gates)

    gates = cost(adder)
    with suppress(robdd.NodeLimitError):
        kinds: dict[tuple[bool, ...], int] = {}
        kind_of = {
            score: kinds.setdefault(tuple(score in own for own in wanted), len(kinds))
            for score in scores
        }
        limit = ORDERED_GROWTH * gates + 1000
        graph = in_order(model.unrolled(lambda score: kind_of.get(score, 0), limit), limit)
        exits = [{kind_of[score] for score in own} for own in wanted]
        if cost(lambda net: graph_gates(net, graph, asked, exits)) <= gates:
            return graph_gates(net, graph, asked, exits)
    return adder(net)


def softmax_gates(net: Netlist, model: Fitted, asked: Asked) -> list[int]:
    """For each class, whether it has the first highest total on a card without slopes."""
    totals, softmax = [], model.target.readout
    assert isinstance(softmax, Softmax)
    require_no_cutoff(model)
    columns = [
        [Line(when, (own[label],)) for when, own in model.card]
        for label in range(len(softmax.bases))
    ]
    lows = [base + _lowest(lines) for base, lines in zip(softmax.bases, columns, strict=True)]
    for lines, low in zip(columns, lows, strict=True):
        totals.append(_total(net, lines, asked, low - min(lows))[0])
    wins = [TRUE] * len(totals)
    for first, second in combinations(range(len(totals)), 2):
        is_less = FALSE
        for a, b in zip_longest(totals[first], totals[second], fillvalue=FALSE):
            is_less = net.mux(net.xor(a, b), b, is_less)
        wins[first] = net.and_(wins[first], is_less ^ 1)
        wins[second] = net.and_(wins[second], is_less)
    return wins


def _lowest(lines: Sequence[Line]) -> int:
    return sum(min(line.points[0], 0) for line in lines)


def _total(
    net: Netlist, lines: Sequence[Line], asked: Asked, extra: int = 0
) -> tuple[list[int], int]:
    """The bits of the lines' sum above its lowest, plus `extra`, and that lowest sum.

    Negative points are added, with their sign turned, for the rows that fail the line.
    """
    addends = [(TRUE, extra)]
    for conditions, (points,) in lines:
        met = reduce(net.and_, (asked[test] ^ 1 ^ outcome for test, outcome in conditions))
        addends.append((met ^ (points < 0), abs(points)))
    return _sum(net, addends), _lowest(lines)


def _sum(net: Netlist, addends: Iterable[tuple[int, int]]) -> list[int]:
    """The bits of the total, lowest first, from full adders of seven gates (Dadda, 1965)."""
    places: dict[int, deque[int]] = defaultdict(deque)
    for literal, points in addends:
        for place in range(points.bit_length()):
            places[place].extend([literal] if points >> place & 1 else [])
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
