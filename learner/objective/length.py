"""The codes for models: how many bits it takes to state a graph, rules or a tally."""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from typing import NamedTuple

from learner.graph import Graph, Node
from learner.written import Count, Form, Line, Rule, Written, lines_of, rules_of

LN2 = math.log(2)
NODE_SHAPE_BITS = 4.0  # what a node adds to the graph code besides its test
# A constructed feature: for each operand whether it is constructed, and one of five operators on
# operands in no order. These are an and with either sign on each operand, and an exclusive-or.
OPERATOR_BITS = 2 + math.log2(5) - 1


class Names(NamedTuple):
    """What it takes to name each test."""

    bits: Sequence[float]  # for its column and for what it asks of that
    columns: Sequence[int]  # the column of each
    column_count: int

    def with_parts(self, count: int) -> "Names":
        """With so many parts as further columns, which negative numbers index."""
        columns = self.column_count + count
        more = math.log2(columns / self.column_count)
        bits = [own + more for own in self.bits] + [math.log2(columns)] * count
        return Names(bits, [*self.columns, *range(-count, 0)], columns)


def log2_choose(n: float, k: float) -> float:
    """Bits to say which k of n things; weights make both fractional."""
    return (math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(max(n - k, 0) + 1)) / LN2


def log2_factorial(n: int) -> float:
    """The bits saved by not stating the order of n different things."""
    return math.lgamma(n + 1) / LN2


def count_bits(n: float) -> float:
    """Bits for a whole number n >= 0 with no bound: its probability is 1 / ((n + 1)(n + 2))."""
    return math.log2((n + 1) * (n + 2))


def written_bits(
    written: Written,
    form: Form,
    names: Names,
    class_count: int,
    leaf_count: int | None = None,
    is_periodic: bool = False,
) -> float:
    """The length of a graph, rules or a tally, with its parts and the class of each leaf.

    Without a `leaf_count` the exits are classes. An amount has one class.
    """
    bits = 0.0
    if written.parts:
        names = names.with_parts(len(written.parts))
        bits = count_bits(len(written.parts)) + sum(
            _part_bits(p, names) for p in written.definitions
        )
    if form == "card" and written.nodes:
        reading = leaf_count or 1, is_periodic, class_count
        return bits + _tally_bits(lines_of(written), names, *reading)
    terminals = class_count
    exits = sum(child < 0 for _, *children in written.nodes for child in children)
    if leaf_count is not None and written.nodes:
        bits += 1  # whether every exit has a leaf of its own, so that it names a class
        if form == "rules" or leaf_count < exits:
            bits += count_bits(leaf_count) + leaf_count * math.log2(class_count)
            terminals = leaf_count
    if form == "rules" and written.nodes:
        return bits + rules_bits(rules_of(written.graph)[0], names.bits, max(terminals, 2))
    return bits + graph_bits(written.nodes, names.bits, terminals)


def _part_bits(part: Graph | Count, names: Names) -> float:
    """Which of three forms a part has, and then its length in that form."""
    if isinstance(part, Count):
        holds = [total in part.accepted for total in range(1 + sum(p for _, (p,) in part.lines))]
        leaf_count = part.period or 1 + sum(a != b for a, b in pairwise(holds))
        return math.log2(3) + _tally_bits(part.lines, names, leaf_count, bool(part.period), 2)
    bits = graph_bits(part.nodes, names.bits)
    with suppress(ValueError):
        bits = min(bits, rules_bits(rules_of(part)[0], names.bits, 2))
    return math.log2(3) + bits


def paper_graph_bits(
    nodes: Mapping[int, Node], root: int, test_count: int, class_count: int
) -> float:
    """Section 3 of the smog paper: a walk that describes each node once and then refers to it."""
    bits = 0.0
    seen: set[int] = set()
    stack = [(root, 0)]
    while stack:
        ref, depth = stack.pop()
        if ref < 0 or ref in seen:
            bits += 1 + math.log2(class_count + len(seen))
        else:
            bits += 1 + math.log2(test_count - depth)
            seen.add(ref)
            _, low, high = nodes[ref]
            stack += (high, depth + 1), (low, depth + 1)
    return bits


def graph_bits(
    nodes: Collection[Node], test_bits: Sequence[float], class_count: int = 2, tops: int = 1
) -> float:
    """The default code: the paper's walk, but terminals and tests already named are cheap.

    One bit an edge says whether it leads to a new node. Then come which of the other edges lead to
    nodes and not to terminals, and where; and which nodes repeat an earlier node's test, and which.
    A graph of several outputs may have several `tops`: nodes that no edge leads to.
    """
    size = len(nodes)
    if not size:
        return 1 + math.log2(class_count)
    tests = {test for test, _, _ in nodes}
    exits = sum([(low < 0) + (high < 0) for _, low, high in nodes])
    joins = size + tops - exits
    repeats = size - len(tests)
    shape = 2 * size + 1 + math.log2(size) + log2_choose(size + tops, joins)
    targets = exits * math.log2(class_count) + joins * math.log2(size)
    names = math.fsum([test_bits[test] for test in tests])
    reuse = math.log2(size) + log2_choose(size - 1, repeats) + repeats * math.log2(len(tests))
    return shape + targets + names + reuse


def term_bits(tests: Sequence[int], test_bits: Sequence[float]) -> float:
    """For each literal, in no order: its test, its outcome, and whether another follows."""
    return sum(test_bits[test] + 2 for test in tests) - log2_factorial(len(tests))


def rules_bits(rules: Sequence[Rule], test_bits: Sequence[float], class_count: int) -> float:
    """The last class, and then runs of rules that each differ in class from what follows them.

    A bit says whether another run follows, and another rule in a run. These keep no order. The
    literals' outcomes are sent together, since they often agree.
    """
    outcomes = [outcome for literals, _ in rules for _, outcome in literals]
    bits = 1 + math.log2(class_count) + _sign_bits(len(outcomes), sum(outcomes)) - len(outcomes)
    for _, run in groupby(rules, key=lambda rule: rule[1]):
        terms = [1 + term_bits([test for test, _ in literals], test_bits) for literals, _ in run]
        bits += 1 + math.log2(class_count - 1) + sum(terms) - log2_factorial(len(terms))
    return bits


def _tally_bits(
    lines: Sequence[Line], names: Names, leaf_count: int, is_periodic: bool, class_count: int
) -> float:
    """A tally's tests, their points, and how its total is read."""
    tests = [test for ((test, _),), _ in lines]
    points = [size if outcome else -size for ((_, outcome),), (size,) in lines]
    span = sum(map(abs, points)) + 1
    reading = reading_bits(leaf_count, is_periodic, span, class_count)
    return points_bits(tests, points, names) + reading


def points_bits(tests: Sequence[int], points: Sequence[int], names: Names) -> float:
    """How many tests; the tests, in no order; the largest size of a point; each size and sign.

    One bit says whether the tests lie on different columns, which are then named as a set.
    """
    size, columns = len(tests), names.column_count
    largest = max([1, *map(abs, points)])
    bits = count_bits(size) + 1 + math.fsum([names.bits[test] for test in tests])
    if len({names.columns[test] for test in tests}) == size:
        bits += log2_choose(columns, size) - size * math.log2(max(columns, 1))
    else:
        bits -= log2_factorial(size)
    signs = _sign_bits(size, sum(point < 0 for point in points))
    return bits + count_bits(largest - 1) + size * math.log2(largest) + signs


def _sign_bits(size: int, negative: int) -> float:
    return math.log2(size + 1) + log2_choose(size, negative)


def reading_bits(labels: int, is_periodic: bool, span: int, class_count: int) -> float:
    """How `span` totals are read: by so many remainders, by one threshold, or by so many bands."""
    if is_periodic:
        return 2 + count_bits(labels - 2) + labels * math.log2(class_count)
    classes = math.log2(class_count) + (labels - 1) * math.log2(max(class_count - 1, 1))
    cuts = log2_choose(span - 1, labels - 1)
    return classes + cuts + (1 if labels == 2 else 2 + math.log2(span))
