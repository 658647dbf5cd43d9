"""A first variable order for a circuit, cubes or clauses, from their structure alone.

Each function returns the variables' numbers, from 0, in their order from the top down.
"""

from collections.abc import Sequence

from robdd.formats.netlist import Netlist

MAX_ROUNDS = 50


def for_netlist(net: Netlist) -> list[int]:
    """Depth first from the deepest output, with the inputs of later outputs interleaved.

    A new input goes straight after the input that was met last (Fujii, Ootomo and Hori 1993).
    """
    input_count = len(net.inputs)
    operands = {gate >> 1: (a >> 1, b >> 1) for (a, b), gate in net.gates.items()}
    depth = [0] * (input_count + 1)
    for a, b in operands.values():
        depth.append(1 + max(depth[a], depth[b]))
    after = {0: 0}  # the order as a ring, in which 0 marks the top
    last_under: dict[int, int] = {}  # gate -> the input that was met last on leaving it
    for output in sorted((each >> 1 for each in net.outputs.values()), key=lambda s: -depth[s]):
        last, stack, seen = 0, [output], set()
        while stack:
            signal = stack.pop()
            if signal < 0:
                last_under[-signal] = last
            elif signal and signal not in seen:
                seen.add(signal)
                if signal <= input_count:
                    if signal not in after:
                        after[signal], after[last] = after[last], signal
                    last = signal
                elif signal in last_under:
                    last = last_under[signal]
                else:
                    stack += [-signal, *sorted(operands[signal], key=depth.__getitem__)]
    order, signal = [], after[0]
    while signal:
        order.append(signal - 1)
        signal = after[signal]
    return order + [at for at in range(input_count) if at + 1 not in after]


def for_cubes(cubes: Sequence[str], input_count: int) -> list[int]:
    """The inputs that most cubes test come first; equals stay in the file's order."""
    symbols = "".join(cubes)
    return sorted(range(input_count), key=lambda at: symbols[at::input_count].count("-"))


def for_clauses(clauses: Sequence[Sequence[int]], variable_count: int) -> list[int]:
    """FORCE (Aloul, Markov and Sakallah 2003): move each variable to the centre of its clauses,
    and keep the order in which the clauses span least."""
    groups = [[abs(literal) - 1 for literal in clause] for clause in clauses if len(clause) > 1]
    order = best = list(range(variable_count))
    least = float("inf")
    for _ in range(MAX_ROUNDS):
        place = dict(zip(order, range(variable_count), strict=True))
        pulls: list[list[float]] = [[] for _ in order]
        span = 0
        for group in groups:
            places = [place[x] for x in group]
            span += max(places) - min(places)
            centre = sum(places) / len(places)
            for x in group:
                pulls[x].append(centre)
        if span == least:
            break
        if span < least:
            least, best = span, order
        centres = [sum(pull) / len(pull) if pull else place[x] for x, pull in enumerate(pulls)]
        order = sorted(order, key=centres.__getitem__)
    return best
