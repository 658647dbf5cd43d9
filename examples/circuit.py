"""Recover an 8-bit comparator from 3% of its truth table, and count its errors exactly.

    python examples/circuit.py

The examples go through an Espresso PLA file, as in the IWLS 2020 contest.
"""

import tempfile
from pathlib import Path

import numpy as np

import learner

BITS, ROW_COUNT = 8, 2000
NAMES = [f"{word}{bit}" for word in "ab" for bit in reversed(range(BITS))]

pairs = np.random.default_rng(0).integers(0, 2**BITS, (ROW_COUNT, 2)).tolist()
lines = [f".i {2 * BITS}", ".o 1", f".ilb {' '.join(NAMES)}", ".ob greater", ".type fr"]
lines += [f"{a:0{BITS}b}{b:0{BITS}b} {int(a > b)}" for a, b in pairs]
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "comparator.pla")
    path.write_text("\n".join([*lines, ".e"]))
    X, y = learner.files.read(path)

model = learner.fit(X, y)
print(model.to_verilog("comparator"))
print(f"{model.n_nodes} nodes; {len(model.to_aiger())} bytes as AIGER")

# The learned function and the true one are BDDs, so their difference can be counted exactly.
learned = model.to_bdd(1)
bdd = learned.bdd
bdd.declare(*NAMES)
greater = bdd.false
for bit in range(BITS):
    a, b = bdd.var(f"a{bit}"), bdd.var(f"b{bit}")
    greater = bdd.ite(a ^ b, a, greater)
print(f"Wrong on {bdd.count(learned ^ greater, nvars=2 * BITS)} of all {4**BITS} inputs")
