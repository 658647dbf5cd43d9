"""Learning curves in the manner of the smog paper's Figure 8.

    python benchmarks/learning_curves.py UCI_FOLDER docs/img/curves.svg

Each point is the mean of ten runs. A fifth of the rows is set aside for testing, and the training
set is a growing share of the rest.
"""

import argparse
from functools import partial
from pathlib import Path

import concepts
import contestants
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import problems

RUNS = 10
SHARES = np.array([0.05, 0.1, 0.2, 0.4, 0.7, 1.0])
TABLES = {"krkp": "kr.vs.kp", "ion": "ionosphere", "breast": "breast.w"}
CONTESTANTS = {"learner": contestants.graph, "CART": contestants.cart}


def splits(X, y, row_count):
    for run in range(RUNS):
        test, train = np.split(concepts.seeded(run).permutation(len(y)), [len(y) // 5])
        yield X.iloc[train[:row_count]], y[train[:row_count]], X.iloc[test], y[test]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("picture")
    args = parser.parse_args()
    data = {
        name: problems.read_table(args.folder / f"{stem}.arff") for name, stem in TABLES.items()
    }
    X, y, _, _ = next(problems.samples("mux11", 1000))
    data["mux11"] = pd.DataFrame(X), y
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "curves"})
    figure, panels = plt.subplots(1, len(data), figsize=(11, 2.8), layout="constrained")
    for panel, (title, (X, y)) in zip(panels, data.items(), strict=True):
        sizes = (SHARES * (len(y) - len(y) // 5)).astype(int)
        for name, contestant in CONTESTANTS.items():
            errors = [contestants.score(contestant, partial(splits, X, y, n))[0] for n in sizes]
            panel.plot(sizes, errors, marker="o", markersize=3, label=name)
        panel.set(title=title, xlabel="training rows", ylim=(0, None))
    panels[0].set_ylabel("test error %")
    panels[0].legend()
    figure.savefig(args.picture, metadata={"Date": None})


if __name__ == "__main__":
    main()
