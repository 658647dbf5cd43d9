"""Time robdd beside dd.autoref and dd.cudd, and print the tables of docs/robdd-speed.md.

    python benchmarks/engine.py summary --logic FOLDER               # the next two, and their means
    python benchmarks/engine.py build [WORD ...] [--logic FOLDER]    # no reordering
    python benchmarks/engine.py listed WORD ... --logic FOLDER       # the same, in the files' order
    python benchmarks/engine.py reorder [WORD ...] --logic FOLDER    # automatic reordering
    python benchmarks/engine.py sift [WORD ...] [--logic FOLDER]     # one pass, and convergence
    python benchmarks/engine.py memory

Words choose the workloads whose name or kind contains one. The folder holds AIGER, PLA and DIMACS
files. A time is the least processor time of up to five runs in a new manager, whose creation is
not timed. The packages must agree on every solution count.
"""

import argparse
import gc
import random
import time
import tracemalloc
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import dd.autoref
import dd.cudd
from engine_workloads import BUILDING, SIFTING, from_folder, multiplier, variables
from report import print_row, print_table

import robdd

PACKAGES = (robdd, dd.autoref, dd.cudd)
SIFTERS = (robdd, dd.cudd)  # dd.autoref takes minutes to reorder a netlist


def manager(package, reordering=False):
    bdd = package.BDD()
    bdd.configure(reordering=reordering)
    return bdd


def best_time(prepare, budget=1.0, runs=5):
    """The least seconds taken by the call that `prepare()` returns, and its last result."""
    times = []
    while len(times) < runs and sum(times) < budget:
        result = None
        call = prepare()
        gc.collect()
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return min(times), result


def compare(kinds, measure, columns, ratios):
    """`measure(workload)` gives a figure for each column; `ratios` pair the columns' numbers.

    Returns, by kind and for "all", the values that each ratio took.
    """
    print_table(["Workload", *columns, *(f"{columns[a]} / {columns[b]}" for a, b in ratios)])

    def print_mean(name, rows):
        means = (f"**{geometric_mean(column):.2f}**" for column in zip(*rows, strict=True))
        print_row(f"Geometric mean of {len(rows)} {name}", *[""] * len(columns), *means)

    every_row, by_kind = [], {}
    for kind, workloads in kinds.items():
        for name, workload in workloads.items():
            figures = measure(workload)
            every_row.append([figures[a] / figures[b] for a, b in ratios])
            cells = (f"{round(figure, 1):,}" for figure in figures)
            print_row(name, *cells, *(f"{ratio:.2f}" for ratio in every_row[-1]))
        by_kind[kind] = every_row[-len(workloads) :]
        print_mean(kind, by_kind[kind])
    if len(kinds) > 1:
        print_mean("workloads", every_row)
    return {k: list(zip(*rows, strict=True)) for k, rows in (by_kind | {"all": every_row}).items()}


def race(packages, prepare, runs=5):
    """Each package's milliseconds and nodes. `prepare(package)` gives the call to time."""
    times, sizes, counts = [], [], []
    for package in packages:
        seconds, roots = best_time(partial(prepare, package), runs=runs)
        times.append(1000 * seconds)
        sizes.append(plain_size(roots))
        counts.append([f"{float(f.bdd.count(f)):.8g}" for f in roots])  # CUDD counts in floats
        del roots
    if any(each != counts[0] for each in counts):
        raise AssertionError(f"the packages disagree: {counts}")
    return times, sizes


def plain_size(roots):
    """The distinct functions under the roots, so that complement edges make no difference."""
    if isinstance(roots[0], robdd.Function):
        return roots[0].bdd.size(roots)
    seen, stack = set(), list(roots)
    while stack:
        if (u := stack.pop()) not in seen:
            seen.add(u)
            if u.var is not None:
                stack += (~u.low, ~u.high) if u.negated else (u.low, u.high)
    return len(seen)


def build(kinds):
    def measure(workload):
        return race(PACKAGES, lambda package: partial(workload, manager(package)))[0]

    return compare(kinds, measure, ["robdd ms", "autoref ms", "CUDD ms"], [(1, 0), (0, 2)])


def reorder(kinds):
    def measure(workload):
        times, sizes = race(SIFTERS, lambda package: partial(workload, manager(package, True)))
        return *times, *sizes

    columns = ["robdd ms", "CUDD ms", "robdd nodes", "CUDD nodes"]
    return compare(kinds, measure, columns, [(0, 1), (2, 3)])


def summary(built, reordered):
    rows = {f"Building {kind}: autoref's time / ours": built[kind][0] for kind in built}
    rows["Building all: our time / CUDD's"] = built["all"][1]
    rows["Reordering: our time / CUDD's"], rows["Reordering: our nodes / CUDD's"] = reordered["all"]
    print_table(["Ratio", "Workloads", "Geometric mean", "Least", "Most"])
    for name, ratios in rows.items():
        figures = geometric_mean(ratios), min(ratios), max(ratios)
        print_row(name, len(ratios), *(f"{figure:.2f}" for figure in figures))


def converge(package, bdd):
    if package is robdd:
        return bdd.sift(converge=True)
    before = float("inf")
    while len(bdd) < before:
        before = len(bdd)
        bdd.reorder()


def sift(kinds):
    def measure(workload):
        def prepare(improve, package):
            bdd = manager(package)
            roots = workload(bdd)
            return lambda: improve(package, bdd) or roots

        times, sizes = race(PACKAGES, partial(prepare, lambda package, bdd: bdd.reorder()), 3)
        return *times, sizes[0], sizes[2], *race(SIFTERS, partial(prepare, converge), 1)[1]

    columns = ["robdd ms", "autoref ms", "CUDD ms", "robdd nodes", "CUDD nodes"]
    columns += ["robdd converged", "CUDD converged"]
    compare(kinds, measure, columns, [(1, 0), (0, 2), (3, 4), (5, 6)])


def memory():
    """Peak bytes of Python objects, against the most nodes held at once and those left alive."""
    print_table(["Workload", "Peak MB", "Peak nodes", "Bytes a node", "Live nodes at the end"])

    class Watched(robdd.BDD):
        most = 0

        def collect_garbage(self):  # the manager also calls this by itself
            self.most = max(self.most, len(self))
            super().collect_garbage()

    workloads = {
        "multiplier 10": lambda bdd: multiplier(bdd, 10),
        "build and drop 2,000 times": lambda bdd: churn(bdd, 2_000),
        "build and drop 10,000 times": lambda bdd: churn(bdd, 10_000),
    }
    for name, workload in workloads.items():
        tracemalloc.start()
        bdd = Watched()
        _held = workload(bdd)
        bdd.collect_garbage()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print_row(name, f"{peak / 1e6:.1f}", f"{bdd.most:,}", peak // bdd.most, f"{len(bdd):,}")


def churn(bdd, rounds):
    rng = random.Random(3)
    xs = variables(bdd, (f"x{i}" for i in range(40)))
    for _ in range(rounds):
        f = bdd.false
        for _ in range(5):
            a, b, c = rng.sample(xs, 3)
            f |= a & b & ~c


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    tables = ["summary", "build", "listed", "reorder", "sift", "memory"]
    parser.add_argument("table", choices=tables)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--logic", type=Path, metavar="FOLDER")
    args = parser.parse_args()
    files, listed = (from_folder(args.logic, each) if args.logic else {} for each in (False, True))
    building = {"formulas": BUILDING, **files}
    reordering = listed | {"PLAs": {}}  # a PLA seldom grows enough to set it off

    def chosen(kinds):
        kept = {
            kind: {k: v for k, v in workloads.items() if any(w in k + kind for w in args.words)}
            for kind, workloads in kinds.items()
        }
        if not any(kept.values()):
            parser.error("no workload is left; give --logic FOLDER, or other words")
        return {kind: workloads for kind, workloads in kept.items() if workloads}

    if args.table == "summary":
        building, reordering = chosen(building), chosen(reordering)
        summary(build(building), reorder(reordering))
    elif args.table == "build":
        build(chosen(building))
    elif args.table == "listed":  # some files do not fit in memory in that order
        build(chosen(listed))
    elif args.table == "reorder":
        reorder(chosen(reordering))
    elif args.table == "sift":  # in its listed order, the others may not fit in memory
        sift(chosen({"formulas": SIFTING, "PLAs": listed.get("PLAs", {})}))
    else:
        memory()


if __name__ == "__main__":
    main()
