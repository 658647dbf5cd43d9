"""Fewer gates for a circuit with few inputs, by resubstitution under simulated annealing.

Each signal is held as its whole truth table, in the bits of an int. A move picks a gate, finds the
points at which some output depends on it, and writes it anew as an AND or an OR of other signals
that is right at those points (Muroga and others, "The transduction method", 1989). Most moves leave
the size as it is, but they open the way for those that free gates.
"""

import math
import random
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from functools import reduce
from itertools import combinations, count
from operator import or_

from learner.settings import settings
from robdd.formats.netlist import FALSE, TRUE, Netlist

MAX_INPUTS = 16  # that the gates read; a truth table then takes 8 kB
MAX_GATES = 10_000
MOVE_WORK = 50  # what a move costs besides its visit to each gate
POINTS_PER_WORK = 2500  # a visit takes twice as long with this many points as with few

Gates = dict[int, tuple[int, int]]  # each gate's literal -> its operands, which come before it
Divisor = tuple[int, int]  # a literal that may be an operand, and the points that it turns off


def resubstituted(net: Netlist) -> Netlist:
    """An equal circuit with no more gates. The same circuit always gives the same result.

    >>> net = Netlist("abc")
    >>> a, b, c = net.inputs.values()
    >>> net.outputs["f"] = net.or_(net.and_(a, b), net.and_(a, c))
    >>> len(resubstituted(net).gates)
    2
    """
    net = net.pruned()
    operands = {literal & ~1 for pair in net.gates for literal in pair}
    inputs = [literal for literal in net.inputs.values() if literal in operands]
    if len(inputs) > MAX_INPUTS or not len(inputs) <= len(net.gates) <= MAX_GATES:
        return net
    circuit, rng = _Circuit(net, inputs), random.Random(0)
    best = dict(circuit.gates), circuit.outputs
    visit_work = 1 + 2 ** len(inputs) / POINTS_PER_WORK
    work = left = min(settings.annealing_work, settings.annealing_pair_work * len(net.gates) ** 2)
    while left > 0 and circuit.gates:
        for gate in rng.sample(list(circuit.gates), len(circuit.gates)):
            if gate in circuit.gates and left > 0:
                temperature = settings.annealing_temperature * left / work
                circuit.move(gate, -temperature * math.log(1 - rng.random()), rng)
                left -= MOVE_WORK + visit_work * len(circuit.gates)
        if len(circuit.gates) <= len(best[0]):
            best = dict(circuit.gates), circuit.outputs
    return _netlist(net, *best)


def _netlist(ports: Netlist, gates: Gates, outputs: Sequence[int]) -> Netlist:
    net = Netlist(ports.inputs)
    new = {literal: literal for literal in range(2 * len(net.inputs) + 2)}
    for gate, (a, b) in gates.items():
        new[gate] = net.and_(new[a], new[b])
        new[gate + 1] = new[gate] ^ 1
    net.outputs = {name: new[literal] for name, literal in zip(ports.outputs, outputs, strict=True)}
    return net.pruned()


class _Circuit:
    """Gates that can be replaced, with a truth table for each literal. Every gate is in use."""

    def __init__(self, net: Netlist, inputs: Sequence[int]) -> None:
        self.all_points = (1 << 2 ** len(inputs)) - 1
        self.tables = {FALSE: 0, TRUE: self.all_points}
        for place, literal in enumerate(inputs):
            self._set_table(literal, self.all_points // (2**2**place + 1))
        self.gates: Gates = {}
        self.outputs = list(net.outputs.values())
        self.uses = Counter[int]()
        self.new_literals = count(2 * (len(net.inputs) + len(net.gates) + 1), 2)
        for (a, b), gate in net.gates.items():
            self._add(gate, a, b)
        self._hold(self.outputs)

    def move(self, gate: int, allowance: float, rng: random.Random) -> None:
        """Try other operands for a gate, and take the best if they add at most so many gates."""
        flipped = self._flipped(gate)
        care = 0
        for output in self.outputs:
            if output in flipped:
                care |= flipped[output] ^ self.tables[output]
        goal = gate + (rng.random() < settings.annealing_or_share)  # the literal to write as an AND
        on, off = care & self.tables[goal], care & self.tables[goal ^ 1]
        offered = self._offer_pairs(gate, on, off, flipped, rng)
        divisors = [
            (literal ^ 1, turned_off)
            for literal, table in self.tables.items()
            if not table & on and literal not in flipped and (turned_off := table & off)
        ]
        if reduce(or_, (turned_off for _, turned_off in divisors), 0) == off:
            growth, operands = self._choose_operands(gate, divisors, off, rng)
            if growth <= allowance:
                rng.shuffle(operands)
                self._replace(goal, operands, [literal for literal in flipped if not literal & 1])
        self._delete(other for other in offered if not self.uses[other])

    def _choose_operands(
        self, gate: int, divisors: list[Divisor], off: int, rng: random.Random
    ) -> tuple[float, list[int]]:
        """The best of a few random sets of new operands, after the gates that it would add."""
        old = self.gates[gate]
        freed = self._release(old)
        least, best = math.inf, list(old)
        for _ in range(settings.annealing_trials):
            rng.shuffle(divisors)
            if rng.random() < 0.5:  # prefer the signals that stay in any case
                divisors.sort(key=lambda divisor: divisor[0] & ~1 in freed)
            operands = _covering(divisors, off)
            if set(operands) != set(old) and (cost := self._cost(operands)) < least:
                least, best = cost, operands
        self._hold(old)
        return least - (len(freed) + 1), best

    def _offer_pairs(
        self, gate: int, on: int, off: int, excluded: Container[int], rng: random.Random
    ) -> list[int]:
        """New gates, as yet unused, on two signals from a gate's cone that are divisors together.

        They let a move factor `ab + ac` into `a(b + c)`.
        """
        cone = list(self.gates[gate])
        for literal in cone:
            if len(cone) < settings.annealing_near:
                cone += self.gates.get(literal & ~1, ())
        cone += rng.choices(list(self.tables), k=settings.annealing_far)
        literals = {
            literal ^ sign for literal in cone for sign in (0, 1) if literal not in excluded
        }
        meeting = [
            (literal, points) for literal in literals if (points := self.tables[literal] & on)
        ]
        pairs = [
            (a, b)
            for (a, on_a), (b, on_b) in combinations(meeting, 2)
            if not on_a & on_b and self.tables[a] & self.tables[b] & off
        ]
        return [
            self._add(next(self.new_literals), *pair)
            for pair in rng.sample(pairs, min(len(pairs), settings.annealing_pairs))
        ]

    def _flipped(self, gate: int) -> dict[int, int]:
        """The tables of a gate and of all that depend on it, if its value were the opposite."""
        tables = self.tables
        flipped = {gate: tables[gate + 1], gate + 1: tables[gate]}
        for other, (a, b) in self.gates.items():
            if a in flipped or b in flipped:
                flipped[other] = flipped.get(a, tables[a]) & flipped.get(b, tables[b])
                flipped[other + 1] = flipped[other] ^ self.all_points
        return flipped

    def _replace(self, goal: int, operands: Sequence[int], fanout: Sequence[int]) -> None:
        """Put an AND in a literal's place. `fanout` has its gate and then all that depend on it."""
        gate, literal = fanout[0], operands[0]
        for operand in operands[1:]:
            literal = self._add(next(self.new_literals), literal, operand)
        new = {goal: literal, goal ^ 1: literal ^ 1}
        is_changed = self.tables[literal] != self.tables[goal]
        for other in fanout[1:]:  # they go to the end, behind their new operands
            a, b = self.gates.pop(other)
            a, b = self.gates[other] = new.get(a, a), new.get(b, b)
            if is_changed:
                self._set_table(other, self.tables[a] & self.tables[b])
        self.outputs = [new.get(output, output) for output in self.outputs]
        self._hold([literal] * self.uses[gate])
        self._delete(self._release([gate] * self.uses[gate]))

    def _add(self, gate: int, a: int, b: int) -> int:
        self.gates[gate] = a, b
        self._set_table(gate, self.tables[a] & self.tables[b])
        return gate

    def _delete(self, gates: Iterable[int]) -> None:
        for gate in gates:
            del self.gates[gate], self.uses[gate], self.tables[gate], self.tables[gate + 1]

    def _set_table(self, literal: int, table: int) -> None:
        self.tables[literal], self.tables[literal + 1] = table, table ^ self.all_points

    def _cost(self, operands: Sequence[int]) -> int:
        """The gates that an AND of these takes, with the released ones that it needs again."""
        self._hold(operands)
        return len(operands) - 1 + len(self._release(operands))

    def _release(self, literals: Iterable[int]) -> set[int]:
        """Count one use less of each literal, and return the gates that lose their last."""
        queue, freed = list(literals), set()
        for literal in queue:
            signal = literal & ~1
            self.uses[signal] -= 1
            if not self.uses[signal] and signal in self.gates:
                freed.add(signal)
                queue += self.gates[signal]
        return freed

    def _hold(self, literals: Iterable[int]) -> None:
        """The reverse of `_release`."""
        queue = list(literals)
        for literal in queue:
            signal = literal & ~1
            if not self.uses[signal] and signal in self.gates:
                queue += self.gates[signal]
            self.uses[signal] += 1


def _covering(divisors: Sequence[Divisor], off: int) -> list[int]:
    """Literals that together turn off all these points. Early divisors are preferred."""
    operands = []
    while off:
        literal, turned_off = _next_divisor(divisors, off)
        operands.append(literal)
        off ^= off & turned_off
    return operands or [TRUE]


def _next_divisor(divisors: Sequence[Divisor], off: int) -> Divisor:
    """The first that turns off all the points alone, or else together with those before it."""
    for divisor in divisors:
        if divisor[1] & off == off:
            return divisor
    for divisor in divisors:
        off ^= off & divisor[1]
        if not off:
            break
    return divisor
