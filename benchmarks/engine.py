"""Time robdd beside dd.autoref and dd.cudd, and print the tables of docs/robdd-speed.md.

    python benchmarks/engine.py build [WORD ...]     # only the workloads that contain a word
    python benchmarks/engine.py sift [WORD ...]
    python benchmarks/engine.py memory

Automatic reordering is off in all three. A time is the best of up to five runs in a new manager,
whose creation is not timed. The packages must agree on every solution count.
"""

import argparse
import gc
import random
import tracemalloc
from statistics import geometric_mean

import dd.autoref
import dd.cudd
from engine_workloads import BUILDING, SIFTING, multiplier, variables
from report import print_row, print_table, timed

import robdd

PACKAGES = (robdd, dd.autoref, dd.cudd)


def manager(package):
    bdd = package.BDD()
    bdd.configure(reordering=False)
    return bdd


def best_time(prepare, budget=0.5, runs=5):
    """The least seconds taken by the call that `prepare()` returns, and its last result."""
    times = []
    while len(times) < runs and sum(times) < budget:
        result = None
        call = prepare()
        gc.collect()
        seconds, result = timed(call)
        times.append(seconds)
    return min(times), result


def compare(workloads, measure, *extra_columns):
    """`measure(package, workload)` gives the seconds, then the counts, then any extra cells."""
    columns = "robdd ms", "autoref ms", "CUDD ms", "autoref / robdd", "robdd / CUDD"
    print_table(["Workload", *columns, *extra_columns])
    gains, gaps = [], []
    for name, workload in workloads.items():
        seconds, counts, *extras = zip(*(measure(p, workload) for p in PACKAGES), strict=True)
        if not counts[0] == counts[1] == counts[2]:
            raise AssertionError(f"{name}: the packages disagree: {counts}")
        gains.append(seconds[1] / seconds[0])
        gaps.append(seconds[0] / seconds[2])
        cells = [f"{1000 * each:,.1f}" for each in seconds]
        print_row(name, *cells, f"{gains[-1]:.1f}", f"{gaps[-1]:.1f}", *sum(extras, ()))
    means = (f"**{geometric_mean(ratios):.1f}**" for ratios in (gains, gaps))
    print_row("Geometric mean", "", "", "", *means, *[""] * len(extra_columns))


def solution_counts(roots):
    return [f"{float(f.bdd.count(f)):.10g}" for f in roots]  # CUDD counts in floating point


def measure_building(package, workload):
    def prepare():
        bdd = manager(package)
        return lambda: workload(bdd)

    seconds, roots = best_time(prepare)
    return seconds, solution_counts(roots)


def measure_sifting(package, workload):
    """Sizes are comparable because each package's final order is rebuilt and counted in robdd."""

    def prepare():
        bdd = manager(package)
        roots = workload(bdd)
        return lambda: package.reorder(bdd) or roots

    seconds, roots = best_time(prepare, runs=3)
    judge = robdd.BDD(roots[0].bdd.var_levels)
    rebuilt = workload(judge)
    judge.collect_garbage()
    if solution_counts(rebuilt) != solution_counts(roots):
        raise AssertionError("sifting changed a function")
    return seconds, solution_counts(roots), f"{len(judge):,}"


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
    parser.add_argument("table", choices=["build", "sift", "memory"])
    parser.add_argument("words", nargs="*", default=[""])
    args = parser.parse_args()

    def chosen(workloads):
        return {k: v for k, v in workloads.items() if any(word in k for word in args.words)}

    if args.table == "build":
        compare(chosen(BUILDING), measure_building)
    elif args.table == "sift":
        compare(chosen(SIFTING), measure_sifting, "robdd nodes", "autoref nodes", "CUDD nodes")
    else:
        memory()


if __name__ == "__main__":
    main()
