"""The time of a fit beside a tuned CART's, measured in turn on the same rows.

    OMP_NUM_THREADS=1 python benchmarks/speed.py DATA_FOLDER [SUITE ...] [--splits N]

DATA_FOLDER has a folder for each suite: ARFF files in tables/, the contest's PLA files in
iwls2020/, and CSV files with the target last in the others. Each time is the mean processor time of
a whole fit, with CART's one-hot coding and the choice of its size on three inner folds.
"""

import argparse
import time
import warnings
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import problems
from cards import amount_tree, folds, tables
from contestants import cart, geometric_mean
from report import print_row, print_table

import learner

RISK_TREE = partial(cart, scoring="neg_log_loss")
PEERS = {
    "tables": cart,
    "classes": cart,
    "small_risks": RISK_TREE,
    "small_amounts": amount_tree,
    "risks": RISK_TREE,
    "amounts": amount_tree,
    "circuits": cart,
}


def splits_by_problem(data, suite):
    if suite in ("tables", "circuits"):
        folders = argparse.Namespace(tables=data / "tables", circuits=data / "iwls2020", adult=None)
        return (problem() for problem in problems.suites(folders)[suite].values())
    return (folds(X, y) for _, X, y in tables(data / suite))


def seconds(fit, X, y):
    start = time.process_time()
    fit(X, y)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("suites", nargs="*", metavar="SUITE", default=list(PEERS))
    parser.add_argument("--splits", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for fit in learner.fit, cart:  # so that no import is timed
        fit(np.arange(60.0)[:, None] / 2, np.arange(60) % 7 > 2)
    print_table(["Suite", "learner, s", "CART, s", "Ratio", "Geometric mean of ratios"])
    for suite in args.suites:
        times = [
            np.mean(
                [
                    [seconds(fit, X, y) for fit in (learner.fit, PEERS[suite])]
                    for X, y, _, _ in islice(splits, args.splits)
                ],
                axis=0,
            )
            for splits in splits_by_problem(args.data, suite)
        ]
        ours, theirs = np.transpose(times)
        ratios = ours.mean() / theirs.mean(), geometric_mean(ours / theirs)
        means = f"{ours.mean():.3f}", f"{theirs.mean():.3f}"
        print_row(suite, *means, *(f"{ratio:.2f}" for ratio in ratios))


if __name__ == "__main__":
    main()
