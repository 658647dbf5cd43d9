"""Whole circuits from PLA files and from samples: the tables of docs/circuits.md.

    python benchmarks/circuits.py [PART ...] [--logic FOLDER] [--iwls STEM ...]

FOLDER holds .pla files of type f or fd, such as the MCNC benchmarks. A STEM names two files of the
IWLS 2020 contest, STEM.train.pla.gz and STEM.test.pla.gz. Needs dd with CUDD, and berkeley-abc.
"""

import argparse
import gzip
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, mean

import dd.cudd
import numpy as np
from engine import converge, manager, plain_size
from engine_workloads import sums_of_cubes
from report import parse_parts, print_row, print_table

import learner
from robdd.formats import pla

GATES = "strash; dc2; dc2; resub -K 8; dc2; dc2; print_stats"
ON_CARE_SET = "miter -m -n f.pla m.aig; write differ.aig; miter -i -n differ.aig free.pla; iprove"


def abc(script, model, **sources):
    """What ABC prints, with the model in m.aig and each source's bytes in NAME.pla."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.aig").write_bytes(model.to_aiger())
        for name, source in sources.items():
            Path(folder, f"{name}.pla").write_bytes(source)
        return subprocess.check_output(["berkeley-abc", "-q", script], cwd=folder, text=True)


def proof(model, source):
    """`cec` reads a don't-care as 0, so with those a miter shows that only they differ."""
    table = pla.read(source)
    if not any("-" in marks for marks in table.marks):
        return "cec" if "are equivalent" in abc("cec f.pla m.aig", model, f=source) else "FAILED"
    marks = [each.translate(str.maketrans("1-", "01")) for each in table.marks]
    printed = abc(ON_CARE_SET, model, f=source, free=pla.write(table._replace(marks=marks)))
    return "miter" if "UNSATISFIABLE" in printed else "FAILED"


def timed_fit(*data):
    start = time.process_time()
    return learner.fit(*data), f"{time.process_time() - start:.1f}"


def cudd_nodes(table, while_building):
    """The decision nodes of the on-sets after sifting to convergence, without complement edges."""
    bdd = manager(dd.cudd, while_building)
    on_sets = sums_of_cubes(bdd, table, range(len(table.inputs)))
    converge(dd.cudd, bdd)
    return plain_size(on_sets) - 2


def specification(path):
    table = pla.read(source := path.read_bytes())
    model, seconds = timed_fit(table)
    printed = abc(f"read m.aig; {GATES}; read f.pla; {GATES}", model, f=source)
    gates = map(int, re.findall(r"and =\s*(\d+)", printed))
    sizes = model.n_nodes, min(cudd_nodes(table, False), cudd_nodes(table, True)), *gates
    ports = f"{len(table.inputs)}/{len(table.outputs)}"
    print_row(path.stem, ports, proof(model, source), seconds, *sizes)
    return sizes


def specifications(args):
    if paths := sorted(args.logic.glob("*.pla")) if args.logic else []:
        print_table(["PLA", "Ports", "Proof", "Seconds", "Nodes", "CUDD", "Gates", "ABC"])
        columns = list(zip(*map(specification, paths), strict=True))
        for name, average in ("geometric mean", geometric_mean), ("mean", mean):
            print_row(name, "", "", "", *(f"{average(column):.1f}" for column in columns))


def sums(bits, a, b):
    def digits(number, count):
        return number[:, None] >> np.arange(count) & 1

    return np.hstack([digits(a, bits), digits(b, bits)]), digits(a + b, bits + 1)


def comparisons(bits, rows, rng):
    """Two words that share a prefix of random length, so that every bit matters."""
    a, b = rng.random((2, rows, bits)) < 0.5
    b = np.where(np.arange(bits) < rng.integers(bits, size=(rows, 1)), a, b)
    return np.hstack([a, b]), (a & ~b)[np.arange(rows), (a != b).argmax(1)]


def samples(args):
    print_table(["Function", "Rows", "Seconds", "Nodes", "Wrong", "Tested"])
    rng = np.random.default_rng(0)

    def shuffled(name, training, test):
        (X, y), (X_test, y_test) = training, test
        order = rng.permutation(X.shape[1])
        model, seconds = timed_fit(X[:, order], y)
        wrong = (model.predict(X_test[:, order]) != y_test).reshape(len(y_test), -1).any(1)
        print_row(name, f"{len(y):,}", seconds, model.n_nodes, wrong.sum(), f"{len(wrong):,}")

    every_pair = divmod(np.arange(1 << 16), 256)
    shuffled("8-bit adder", sums(8, *rng.integers(256, size=(2, 2000))), sums(8, *every_pair))
    for bits in 32, 64:
        shuffled(f"{bits}-bit comparator", *(comparisons(bits, n, rng) for n in (50_000, 20_000)))
    for stem in args.iwls:
        X, y = learner.files.read(f"{stem}.train.pla.gz")
        model, seconds = timed_fit(X, y)
        test = gzip.decompress(Path(f"{stem}.test.pla.gz").read_bytes())
        printed = abc("&r m.aig; &mltest f.pla", model, f=test)
        tested, wrong = map(
            int, re.search(r"Total =\s*(\d+).\s*Errors =\s*(\d+)", printed).groups()
        )
        print_row(f"IWLS {stem.name}", f"{len(y):,}", seconds, model.n_nodes, wrong, f"{tested:,}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--logic", type=Path, metavar="FOLDER")
    parser.add_argument("--iwls", type=Path, nargs="+", default=[], metavar="STEM")
    args = parse_parts(parser, specifications, samples)
    for part in args.parts:
        part(args)
