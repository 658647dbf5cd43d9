"""Description lengths: the codes for graphs and for the labels given a graph."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from learner.graph import Node
from learner.sample import Sample

LN2 = math.log(2)


def log2_choose(n: float, k: float) -> float:
    """Bits to say which k of n things; weights make both fractional."""
    return (math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(max(n - k, 0) + 1)) / LN2


def count_bits(n: int) -> float:
    """Bits for a whole number n >= 0 with no bound: its probability is 1 / ((n + 1)(n + 2))."""
    return math.log2((n + 1) * (n + 2))


def exception_bits(rows: float, errors: float, class_count: int) -> float:
    """Equation 5 of the smog paper, plus the right class of each exception.

    >>> round(exception_bits(8, 1, 2), 9)  # 3 bits for how many, 3 for which
    6.0
    """
    chance = rows * (1 - 1 / class_count)
    # Past chance the binomial shrinks again, which would reward a graph for being wrong.
    excess, errors = max(0.0, errors - chance), min(errors, chance)
    others = math.log2(max(class_count - 1, 1))
    return math.log2(max(rows, 1)) + log2_choose(rows, errors) + errors * others + excess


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


def graph_bits(nodes: Collection[Node], test_bits: Sequence[float], class_count: int = 2) -> float:
    """The default code: the same walk, but terminals and tests already named are cheap.

    One bit an edge says whether it leads to a new node. Then come which of the other edges lead to
    nodes and not to terminals, and where; and which nodes repeat an earlier node's test, and which.
    """
    size = len(nodes)
    if not size:
        return 1 + math.log2(class_count)
    tests = {test for test, _, _ in nodes}
    exits = sum([(low < 0) + (high < 0) for _, low, high in nodes])
    joins = size + 1 - exits
    repeats = size - len(tests)
    shape = 2 * size + 1 + math.log2(size) + log2_choose(size + 1, joins)
    targets = exits * math.log2(class_count) + joins * math.log2(size)
    names = math.fsum([test_bits[test] for test in tests])
    reuse = math.log2(size) + log2_choose(size - 1, repeats) + repeats * math.log2(len(tests))
    return shape + targets + names + reuse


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


@dataclass(frozen=True)
class Code:
    """What a search minimises on one sample: `weight` times graph bits, plus error bits."""

    sample: Sample
    weight: float
    paper: bool = False

    def graph_bits(self, nodes: Mapping[int, Node], root: int) -> float:
        if self.paper:
            return paper_graph_bits(nodes, root, self.sample.test_count, self.sample.class_count)
        return graph_bits(nodes.values(), self._test_bits, self.sample.class_count)

    def error_bits(self, errors: float) -> float:
        return exception_bits(self.sample.total, errors, self.sample.class_count)

    @cached_property
    def _test_bits(self) -> list[float]:
        return self.sample.test_bits.tolist()
