"""Whole circuits from PLA files, truth tables and samples: the tables of docs/circuits.md.

    python benchmarks/circuits.py [PART ...] [--logic FOLDER] [--truth FOLDER] [--iwls STEM ...]

`--logic` holds .pla files of type f or fd, such as the MCNC benchmarks. `--truth` holds
NAME.truth.gz for functions of the IWLS 2022 contest, and best.csv with the columns `function` and
`best_gates`. A STEM names the files STEM.train.pla.gz, STEM.valid.pla.gz and STEM.test.pla.gz of
the IWLS 2020 contest. Needs dd with CUDD, and berkeley-abc. Seconds are processor time.
"""

import argparse
import csv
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
TRAINING_FILES = "train", "valid"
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


def timed_fit(*data, **options):
    start = time.process_time()
    return learner.fit(*data, **options), f"{time.process_time() - start:.1f}"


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
    sizes += len(pla.read(model.to_pla()).cubes), len(table.cubes)
    ports = f"{len(table.inputs)}/{len(table.outputs)}"
    print_row(path.stem, ports, proof(model, source), seconds, *sizes)
    return sizes


def specifications(args):
    if paths := sorted(args.logic.glob("*.pla")) if args.logic else []:
        sizes = "Nodes", "CUDD", "Gates", "ABC", "Cubes", "Source's"
        print_table(["PLA", "Ports", "Proof", "Seconds", *sizes])
        columns = list(zip(*map(specification, paths), strict=True))
        for name, average in ("geometric mean", geometric_mean), ("mean", mean):
            print_row(name, "", "", "", *(f"{average(column):.1f}" for column in columns))


def truth_table(path, best):
    """Our gates and ABC's, each over the contest's best."""
    start = time.process_time()
    X, y = learner.files.read(path)
    circuit = learner.fit(X, y).to_aiger()
    seconds = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.aig").write_bytes(circuit)
        Path(folder, "f.truth").write_bytes(gzip.decompress(path.read_bytes()))
        script = (
            f"read m.aig; {GATES}; read_truth -xf f.truth; collapse; sop; {GATES}; cec -n m.aig"
        )
        printed = subprocess.check_output(["berkeley-abc", "-q", script], cwd=folder, text=True)
    ours, alone = map(int, re.findall(r"and =\s*(\d+)", printed))
    verdict = "cec" if "are equivalent" in printed else "FAILED"
    print_row(path.name.split(".")[0], verdict, f"{seconds:.1f}", ours, alone, best)
    return ours / best, alone / best


def contest(args):
    if args.truth:
        print_table(["Function", "Proof", "Seconds", "Gates", "ABC alone", "Best"])
        ratios = [
            truth_table(args.truth / f"{row['function']}.truth.gz", int(row["best_gates"]))
            for row in csv.DictReader((args.truth / "best.csv").read_text().splitlines())
        ]
        means = (f"{geometric_mean(column):.2f}" for column in zip(*ratios, strict=True))
        print_row("geometric mean over the best", "", "", *means, "1")


def sparse(args):
    """Random cubes of 50 inputs and 5 outputs, between which most points are don't-cares."""
    print_table(["Cubes", "Seconds", "Nodes", "Cubes written"])
    rng = np.random.default_rng(0)
    for count in 50, 200:
        cubes = ["".join(rng.choice(list("01-"), 50, p=[0.4, 0.4, 0.2])) for _ in range(count)]
        marks = ["".join(rng.choice(list("01"), 5)) for _ in cubes]
        inputs = [f"x{at}" for at in range(50)]
        model, seconds = timed_fit(pla.Pla(inputs, list("abcde"), cubes, marks, "fr"))
        print_row(count, seconds, model.n_nodes, len(pla.read(model.to_pla()).cubes))


def outputs(args):
    """Many outputs on 1,000 rows of 20 bits. Each is `ab + cd` on four random columns."""
    print_table(["Outputs", "Seconds", "For each output", "Nodes"])
    rng = np.random.default_rng(0)
    X = rng.random((1000, 20)) < 0.5
    for count in 30, 100, 300:
        a, b, c, d = X.T[np.array([rng.choice(20, 4, replace=False) for _ in range(count)]).T]
        model, seconds = timed_fit(X, (a & b | c & d).T)
        print_row(count, seconds, f"{float(seconds) / count:.3f}", model.n_nodes)


def exact(args):
    """The default fit beside `exact=True`, on the training and validation rows together."""
    if args.iwls:
        print_table(["Function", "Rows", "Seconds", "Nodes", "Exact: seconds", "Exact: nodes"])
    for stem in args.iwls:
        (X, y), (more_X, more_y) = (
            learner.files.read(f"{stem}.{part}.pla.gz") for part in TRAINING_FILES
        )
        X, y = {name: np.r_[X[name], more_X[name]] for name in X}, np.r_[y, more_y]
        fits = timed_fit(X, y), timed_fit(X, y, exact=True)
        cells = [cell for model, seconds in fits for cell in (seconds, model.n_nodes)]
        print_row(stem.name, f"{len(y):,}", *cells)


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
    parser.add_argument("--truth", type=Path, metavar="FOLDER")
    parser.add_argument("--iwls", type=Path, nargs="+", default=[], metavar="STEM")
    args = parse_parts(parser, specifications, contest, sparse, outputs, exact, samples)
    for part in args.parts:
        part(args)
