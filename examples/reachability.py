"""Find the states that a sequential circuit can reach, and check its bad-state properties.

    python examples/reachability.py [CIRCUIT.aig]

Without a file, it checks a three-bit Johnson counter, which reaches six of its eight states.
"""

import sys
import tempfile
from pathlib import Path

import robdd

JOHNSON_COUNTER = """aag 6 0 3 0 3 2
2 7
4 2
6 4
10
12
8 2 5
10 8 6
12 4 6
l0 a
l1 b
l2 c
b0 state_101
b1 b_and_c
"""


def schedule(bdd, circuit):
    """The transition relation in parts, each with the variables that no later part reads.

    Quantifying those at once keeps the products small (Burch, Clarke and Long 1991).
    """
    parts = [circuit.constraint]
    parts += [bdd.var(circuit.primed[q]).equiv(f) for q, f in circuit.latches.items()]
    last_reader = dict.fromkeys([*circuit.inputs, *circuit.latches], 0)
    for at, part in enumerate(parts):
        last_reader.update(dict.fromkeys(part.support & last_reader.keys(), at))
    return [
        (part, [name for name, last in last_reader.items() if last == at])
        for at, part in enumerate(parts)
    ]


def layers(bdd, circuit):
    """The states that are first reached after 0, 1, 2, ... steps."""
    steps = schedule(bdd, circuit)
    unprimed = {primed: latch for latch, primed in circuit.primed.items()}
    reached = frontier = circuit.initial
    while frontier != bdd.false:
        yield frontier
        image = frontier
        for part, finished in steps:
            image = bdd.and_exists(image, part, finished)
        frontier = bdd.let(unprimed, image) & ~reached
        reached |= frontier


def report(path):
    bdd = robdd.BDD(reordering=True)
    circuit = bdd.load(path)
    if not isinstance(circuit, robdd.Circuit):
        sys.exit(f"{path} has no latches and no properties")
    reached, failures = bdd.false, {}
    for depth, states in enumerate(layers(bdd, circuit)):
        reached |= states
        for name, bad in circuit.bad.items():
            if states & circuit.constraint & bad != bdd.false:
                failures.setdefault(name, depth)
    count = bdd.count(reached, nvars=len(circuit.latches))
    print(f"{count} states are reachable, within {depth} steps; they take {len(reached)} nodes")
    for name in circuit.bad:
        verdict = f"is reached after {failures[name]} steps" if name in failures else "is safe"
        print(name, verdict)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        report(sys.argv[1])
    else:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "counter.aag").write_text(JOHNSON_COUNTER)
            report(Path(folder, "counter.aag"))
