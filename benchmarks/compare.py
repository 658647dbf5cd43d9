"""The default method beside a tuned CART and LightGBM: error, size, log loss and time.

    OMP_NUM_THREADS=1 python benchmarks/compare.py [SUITE ...] [--tables FOLDER]
        [--circuits FOLDER] [--adult STEM] [--each]

Seconds are for the whole fit, encoding and tuning included. Nodes are a geometric mean.
"""

import argparse
import warnings

import contestants
import numpy as np
import problems
from contestants import geometric_mean, score
from report import print_row, print_table

CONTESTANTS = {
    "learner": contestants.graph,
    "CART": contestants.cart,
    "LightGBM": contestants.lightgbm,
}


def print_summary(title, name, results):
    error, nodes, loss, seconds = np.transpose(results)
    figures = f"{error.mean():.2f}", f"{geometric_mean(nodes, 1):,.1f}", f"{loss.mean():.3f}"
    print_row(title, name, *figures, f"{seconds.mean():.3f}", f"{geometric_mean(seconds):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chosen", nargs="*", metavar="SUITE")
    parser.add_argument("--each", action="store_true", help="also print each problem")
    problems.add_folders(parser)
    args = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    suites = problems.suites(args)
    for contestant in CONTESTANTS.values():  # so that no import is timed
        score(contestant, suites["bundled"]["iris"], 1)
    print_table(["Suite", "Learner", "Error %", "Nodes", "Log loss", "Mean s", "Geometric mean s"])
    for title in args.chosen or suites:
        results = {name: [] for name in CONTESTANTS}
        for problem_name, problem in suites[title].items():
            for name, contestant in CONTESTANTS.items():
                results[name].append(score(contestant, problem))
                if args.each:
                    print_summary(problem_name, name, results[name][-1:])
        for name, rows in results.items():
            print_summary(f"{title} ({len(rows)})", name, rows)


if __name__ == "__main__":
    main()
