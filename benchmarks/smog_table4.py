"""Table 4 of Oliveira and Sangiovanni-Vincentelli (1996), beside the paper's figures and a tree.

    python benchmarks/smog_table4.py UCI_FOLDER [PROBLEM ...] [--seed N] [--graph-weight W]

UCI_FOLDER holds the ARFF files named in `UCI_FILES`. The output is a Markdown table of
percentage errors: the mean and standard deviation over ten stratified folds.
"""

import argparse
import warnings
from pathlib import Path

import concepts
import numpy as np
import pandas as pd
from contestants import pruned_tree
from report import print_row, print_table
from scipy.stats import ttest_rel
from sklearn.model_selection import StratifiedKFold

import learner

# The paper's smog mean, smog deviation and C4.5 mean. Its other five rows have no definition.
PAPER = {
    "dnf1": (18.10, 7.26, 21.00),
    "dnf2": (2.70, 1.25, 12.20),
    "dnf3": (1.90, 1.10, 7.30),
    "dnf4": (6.60, 2.27, 31.10),
    "mux6": (0, 0, 1.50),
    "mux11": (0, 0, 5.80),
    "par4_16": (0, 0, 18.30),
    "par5_32": (0, 0, 50.50),
    "krkp": (0.31, 0.26, 0.52),
    "monk1": (0, 0, 0),
    "monk2": (0, 0, 32.83),
    "monk3": (0, 0, 0),
    "vote": (5.29, 2.64, 4.63),
    "tictactoe": (2.82, 1.97, 7.07),
    "breast": (6.72, 2.44, 5.85),
    "credit": (19.57, 5.08, 14.03),
    "ion": (7.71, 4.48, 8.57),
    "diabetes": (23.56, 3.67, 22.93),
    "german": (34.40, 5.25, 28.70),
    "glass": (7.49, 7.10, 8.88),
    "vehicles": (12.88, 4.27, 13.24),
    "heart": (23.33, 9.73, 24.05),
}
SLACK_WHEN_EXACT = 0.5  # points allowed where the paper's deviation is zero

# (inputs, rows, concept)
GENERATED = {
    name: (input_count, 1000, concepts.dnf(*terms))
    for name, (input_count, terms) in concepts.DNF_TARGETS.items()
} | {
    "mux6": (16, 200, concepts.multiplexer(2)),
    "mux11": (32, 1000, concepts.multiplexer(3)),
    "par4_16": (16, 1000, concepts.parity(4)),
    "par5_32": (32, 1000, concepts.parity(5)),
}
UCI_FILES = {
    "krkp": "kr.vs.kp",
    "vote": "vote",
    "tictactoe": "tic-tac-toe",
    "breast": "breast.w",
    "credit": "credit.a",
    "ion": "ionosphere",
    "diabetes": "diabetes",
    "german": "credit.g",
    "glass": "glass",
    "vehicles": "vehicle",
    "heart": "heart.statlog",
}
# The paper's method takes two classes and does not say how it grouped these. Ours is a guess.
OTHER_CLASS = {"glass": ["containers", "tableware", "headlamps"], "vehicles": ["opel", "saab"]}


def variants(name, folder):
    """(title, X, y) for each way in which a problem is run."""
    if name in UCI_FILES:
        columns, labels = learner.files.read(folder / f"{UCI_FILES[name]}.arff")
        X, y = pd.DataFrame(columns), labels.astype(str)
        if name in OTHER_CLASS:
            grouped = np.isin(y, OTHER_CLASS[name])
            return [(f"{name}, two classes", X, grouped), (f"{name}, all classes", X, y)]
        return [(name, X, y)]
    rng = concepts.seeded(name)
    if name in GENERATED:
        input_count, row_count, concept = GENERATED[name]
        points = concepts.random_points(rng, row_count, input_count)
        X, y = pd.DataFrame(points), concept(points)
    else:
        X, y = concepts.monks_problem(int(name[-1]))
    shuffled = X.iloc[:, rng.permutation(X.shape[1])].set_axis(X.columns, axis=1)
    return [(name, X, y), (f"{name}, shuffled", shuffled, y)]


def score_fold(X, y, train, test, graph_weight):
    """smog's error, the tree's error and smog's nodes."""
    one_hot = pd.get_dummies(X).to_numpy(float)
    model = learner.fit(X.iloc[train], y[train], method="smog", graph_weight=graph_weight)
    tree = pruned_tree(one_hot[train], y[train])
    guesses = model.predict(X.iloc[test]), tree.predict(one_hot[test])
    return *(100 * np.mean(guess != y[test]) for guess in guesses), model.n_nodes


def paired_test(smog, tree):
    """The one-tailed paired t-test: who errs less, and the p-value."""
    if np.isclose(smog.mean(), tree.mean()):
        return "tie"
    winner, side = ("smog", "less") if smog.mean() < tree.mean() else ("tree", "greater")
    p = ttest_rel(smog, tree, alternative=side).pvalue
    return f"**{winner}**, {p:.3f}" if p < 0.05 else f"{winner}, {p:.3f}"


def table_row(name, title, X, y, args):
    folds = StratifiedKFold(10, shuffle=True, random_state=args.seed).split(X, y)
    scores = [score_fold(X, y, *fold, args.graph_weight) for fold in folds]
    smog, tree, nodes = np.transpose(scores)
    mean, deviation, c45 = PAPER[name]
    within = smog.mean() <= mean + (deviation or SLACK_WHEN_EXACT)
    if title.endswith("all classes"):  # not the paper's problem
        paper, verdict, peer = "", "", ""
    else:
        paper, peer = f"{mean:.2f} ± {deviation:.2f}", f"{c45:.2f}"
        verdict = "yes" if within else "**no**"
    ours, theirs = (f"{errors.mean():.2f} ± {errors.std(ddof=1):.2f}" for errors in (smog, tree))
    return title, paper, ours, verdict, f"{nodes.mean():.0f}", peer, theirs, paired_test(smog, tree)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the folder of UCI files")
    parser.add_argument("problems", nargs="*", help=f"some of: {', '.join(PAPER)}")
    parser.add_argument("--seed", type=int, default=0, help="decides the folds")
    parser.add_argument("--graph-weight", type=float, help="the weight of the paper's note 3")
    args = parser.parse_intermixed_args()
    warnings.filterwarnings("ignore", "The least populated class")  # glass has one of 9 rows
    if unknown := set(args.problems) - set(PAPER):
        parser.error(f"unknown problems {sorted(unknown)}; choose from {', '.join(PAPER)}")
    print_table(
        ["Problem", "Paper's smog", "smog", "Within", "Nodes", "Paper's C4.5", "Tree", "Better, p"]
    )
    for name in args.problems or PAPER:
        for variant in variants(name, args.folder):
            print_row(*table_row(name, *variant, args))


if __name__ == "__main__":
    main()
