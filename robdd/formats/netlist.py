"""Combinational circuits of AND gates and inverters, which need no manager.

A *literal* is AIGER's: twice the number of a signal, plus one if it is negated, so `a ^ 1` is the
negation of `a`. Signal 0 is false; then come the inputs, and then the gates, operands first.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from robdd.bulk import Node

FALSE, TRUE = 0, 1


class Netlist:
    """A circuit under construction. Constants are folded and equal gates are shared.

    >>> net = Netlist(["a", "b", "unused"])
    >>> a, b = net.inputs["a"], net.inputs["b"]
    >>> net.outputs.update(sum=net.xor(a, b), carry=net.and_(a, b))
    >>> len(net.gates), net.or_(a, TRUE), net.and_(a, a ^ 1)
    (3, 1, 0)
    """

    def __init__(self, inputs: Iterable[str]) -> None:
        self.inputs: dict[str, int] = {}  # name -> literal, in the order of the ports
        self.outputs: dict[str, int] = {}  # the same; the caller fills it
        self.gates: dict[tuple[int, int], int] = {}  # (larger, smaller operand) -> literal
        for name in inputs:
            if name in self.inputs:
                raise ValueError(f"two inputs are named {name!r}")
            self.inputs[name] = 2 * len(self.inputs) + 2

    def and_(self, a: int, b: int) -> int:
        if a < b:
            a, b = b, a
        if b == FALSE or a == b ^ 1:
            return FALSE
        if b in (TRUE, a):
            return a
        return self.gates.setdefault((a, b), 2 * (len(self.inputs) + len(self.gates) + 1))

    def or_(self, a: int, b: int) -> int:
        return self.and_(a ^ 1, b ^ 1) ^ 1

    def xor(self, a: int, b: int) -> int:
        """Three gates, of which one is `and_(a, b)`, so a half adder's carry is free."""
        return self.and_(self.and_(a, b) ^ 1, self.or_(a, b))

    def mux(self, test: int, high: int, low: int) -> int:
        """If `test` then `high` else `low`, in at most three gates, which its negation shares."""
        if high == low:
            return low
        if low == TRUE or (low != FALSE and (high == TRUE or (high != FALSE and low & 1))):
            return self.mux(test, high ^ 1, low ^ 1) ^ 1
        return self.or_(self.and_(test, high), self.and_(test ^ 1, low))

    def add_nodes(
        self, nodes: Iterable[Node], roots: Iterable[int], tests: Mapping[str, int] | None = None
    ) -> list[int]:
        """A multiplexer for each node of a Boolean node list, and the literal of each root.

        `tests` gives the literal for each node's variable; by default it is the input of that name.
        """
        tests = self.inputs if tests is None else tests
        literals = {~0: FALSE, ~1: TRUE}
        for ref, (name, low, high) in enumerate(nodes):
            literals[ref] = self.mux(tests[name], literals[high], literals[low])
        return [literals[root] for root in roots]

    def pruned(self) -> "Netlist":
        """The same ports, without the gates that no output needs."""
        needed = {literal & ~1 for literal in self.outputs.values()}
        for (a, b), gate in reversed(self.gates.items()):
            if gate in needed:
                needed.update((a & ~1, b & ~1))
        net = Netlist(self.inputs)
        new = {literal: literal for literal in range(2 * len(self.inputs) + 2)}
        for (a, b), gate in self.gates.items():
            if gate in needed:
                new[gate] = net.and_(new[a], new[b])
                new[gate + 1] = new[gate] ^ 1
        net.outputs = {name: new[literal] for name, literal in self.outputs.items()}
        return net


def port_names(names: Sequence[str], forbidden: str) -> list[str]:
    """Distinct names in which each match of the pattern `forbidden` has become `_`.

    A name that a format can hold is kept, the first time that it occurs.

    >>> port_names(["a b", "a_b", "", "a_b"], " ")
    ['a_b_2', 'a_b', '_', 'a_b_3']
    """
    legal = [re.sub(forbidden, "_", name) or "_" for name in names]
    kept = {name: at for at, name in reversed(list(enumerate(names))) if name == legal[at]}
    taken, suffixes = set(kept), dict.fromkeys(legal, 1)
    for at, stem in enumerate(legal):
        if kept.get(stem) != at:
            while legal[at] in taken:
                suffixes[stem] += 1
                legal[at] = f"{stem}_{suffixes[stem]}"
            taken.add(legal[at])
    return legal
