"""Exact fits of PLA files, beside CUDD's sifted diagram and ABC's own circuit.

    python benchmarks/circuits.py FOLDER [NAME ...]

FOLDER holds .pla files, such as the MCNC benchmarks. Needs dd with CUDD, and berkeley-abc.
"""

import argparse
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, mean

import dd.cudd
from report import print_row, print_table

import learner
import robdd
from robdd import logic
from robdd.formats import aiger, pla

SCRIPT = "strash; dc2; dc2; resub -K 8; dc2; dc2"


def is_proved(circuit, source):
    """Whether an AIGER file has the PLA's ports, and equals it on its care set."""
    bdd, net = robdd.BDD(), aiger.read(circuit)
    bdd.configure(reordering=True)
    found, wanted = logic.from_netlist(bdd, net), logic.from_pla(bdd, source)
    is_equal = all((found[name] ^ on) & care == bdd.false for name, (on, care) in wanted.items())
    return is_equal and (list(net.inputs), list(found)) == (source.inputs, source.outputs)


def cudd_nodes(source, while_building):
    """The on-sets in the order that CUDD's sifting converges to, without complement edges."""
    ours = robdd.BDD(source.inputs)
    ours.configure(reordering=True)
    on_sets = [on for on, _ in logic.from_pla(ours, source).values()]
    cudd = dd.cudd.BDD()
    cudd.configure(reordering=while_building)
    cudd.declare(*source.inputs)
    held = [cudd.false] * len(source.outputs)
    for cube, marks in zip(source.cubes, source.marks, strict=True):
        bits = zip(source.inputs, cube, strict=True)
        literals = {name: bit == "1" for name, bit in bits if bit != "-"}
        held = [
            u | cudd.cube(literals) if m == "1" else u for u, m in zip(held, marks, strict=True)
        ]
    size = len(cudd) + 1
    while len(cudd) < size:
        size = len(cudd)
        dd.cudd.reorder(cudd)
    ours.reorder(sorted(source.inputs, key=cudd.level_of_var))
    return len(ours.to_nodes(on_sets)[0])


def abc_gates(path):
    command = ["berkeley-abc", "-q", f"read {path.name}; {SCRIPT}; print_stats"]
    printed = subprocess.run(command, cwd=path.parent, capture_output=True, text=True).stdout
    return int(re.search(r"and =\s*(\d+)", printed)[1])


def measure(path):
    source = pla.read(path.read_bytes())
    start = time.process_time()
    model = learner.fit(source)
    seconds = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        (circuit := Path(folder, "model.aig")).write_bytes(model.to_aiger())
        proved, gates = is_proved(circuit.read_bytes(), source), abc_gates(circuit)
    sizes = (
        model.n_nodes,
        cudd_nodes(source, False),
        cudd_nodes(source, True),
        gates,
        abc_gates(path),
    )
    ports = f"{len(source.inputs)} / {len(source.outputs)}"
    print_row(path.stem, ports, "yes" if proved else "NO", f"{seconds:.1f}", *sizes)
    return sizes


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    paths = [p for p in sorted(args.folder.glob("*.pla")) if p.stem in (args.names or [p.stem])]
    if not paths:
        parser.error(f"{args.folder} holds no such .pla file")
    heading = "PLA", "In / out", "Proved", "Seconds", "Nodes", "CUDD", "CUDD, dynamic"
    print_table((*heading, "AND gates", "ABC alone"))
    columns = list(zip(*map(measure, paths), strict=True))
    for name, average in ("geometric mean", geometric_mean), ("mean", mean):
        print_row(name, "", "", "", *(f"{average(column):.1f}" for column in columns))


if __name__ == "__main__":
    main()
