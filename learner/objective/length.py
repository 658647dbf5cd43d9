"""Description lengths: the codes for graphs, rules and tallies, and for the labels given one."""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

import numpy as np

from learner.graph import Node
from learner.sample import Sample
from learner.written import Rule

LN2 = math.log(2)
NODE_SHAPE_BITS = 4.0  # what a node adds to the graph code besides its test
# A constructed feature: for each operand whether it is constructed, and one of five operators on
# operands in no order. These are an and with either sign on each operand, and an exclusive-or.
OPERATOR_BITS = 2 + math.log2(5) - 1


def log2_choose(n: float, k: float) -> float:
    """Bits to say which k of n things; weights make both fractional."""
    return (math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(max(n - k, 0) + 1)) / LN2


def log2_factorial(n: int) -> float:
    """The bits saved by not stating the order of n different things."""
    return math.lgamma(n + 1) / LN2


def count_bits(n: float) -> float:
    """Bits for a whole number n >= 0 with no bound: its probability is 1 / ((n + 1)(n + 2))."""
    return math.log2((n + 1) * (n + 2))


def exception_bits(rows: float, errors: float, class_count: int, paper: bool = False) -> float:
    """Equation 5 of the smog paper, plus the right class of each exception.

    The paper takes every number of errors to be as likely. Here a small one is likelier.

    >>> round(exception_bits(8, 1, 2, paper=True), 9)  # 3 bits for how many, 3 for which
    6.0
    """
    chance = rows * (1 - 1 / class_count)
    # Past chance the binomial shrinks again, which would reward a graph for being wrong.
    excess, errors = max(0.0, errors - chance), min(errors, chance)
    others = math.log2(max(class_count - 1, 1))
    how_many = math.log2(max(rows, 1)) if paper else count_bits(errors)
    return how_many + log2_choose(rows, errors) + errors * others + excess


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
    """The default code: the same walk, but terminals and tests already named are cheap.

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


def points_bits(sample: Sample, tests: np.ndarray, points: np.ndarray) -> float:
    """A tally's tests, in no order; the largest size of a point; each one's size and sign.

    One bit says whether the tests lie on different columns, which are then named as a set.
    """
    size, columns = len(tests), sample.column_count
    largest = int(abs(points).max(initial=1))
    names = 1 + sample.test_bits[tests].sum()
    if len(set(sample.test_columns[tests].tolist())) == size:
        names += log2_choose(columns, size) - size * math.log2(max(columns, 1))
    else:
        names -= log2_factorial(size)
    signs = _sign_bits(size, int((points < 0).sum()))
    return count_bits(size) + names + count_bits(largest - 1) + size * math.log2(largest) + signs


def _sign_bits(size: int, negative: int) -> float:
    return math.log2(size + 1) + log2_choose(size, negative)


def reading_bits(labels: int, is_periodic: bool, span: int, class_count: int) -> float:
    """How `span` totals are read: by so many remainders, by one threshold, or by so many bands."""
    if is_periodic:
        return 2 + count_bits(labels - 2) + labels * math.log2(class_count)
    classes = math.log2(class_count) + (labels - 1) * math.log2(max(class_count - 1, 1))
    cuts = log2_choose(span - 1, labels - 1)
    return classes + cuts + (1 if labels == 2 else 2 + math.log2(span))


def label_bits(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Bits to send labels one by one, each predicted from `prior` plus the counts so far.

    Classes run along the first axis. This is the Dirichlet-multinomial code.
    """
    strength = prior.sum(0)
    whole = _log_gamma(counts.sum(0) + strength) - _log_gamma(strength)
    return (whole - (_log_gamma(counts + prior) - _log_gamma(prior)).sum(0)) / LN2


def _log_gamma(x: np.ndarray) -> np.ndarray:
    """Stirling's series two steps up, which is within 1e-4 for every positive x."""
    z = np.add(x, 2, dtype=float)
    return (z - 0.5) * np.log(z) - z + 0.9189385 + 1 / (12.1 * z) - np.log(x * (z - 1))
