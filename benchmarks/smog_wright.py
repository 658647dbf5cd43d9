"""Section 5.2 of Oliveira and Sangiovanni-Vincentelli (1996) on rebuilt 8-input functions.

    python benchmarks/smog_wright.py

Each learner sees 125 of the 256 points and is tested on all 256, ten times over. The output is a
Markdown table of mean percentage errors. The minimal DNF needs pyeda.
"""

import concepts
import numpy as np
from contestants import pruned_tree
from pyeda.boolalg import espresso
from report import print_row, print_table
from sklearn.neighbors import KNeighborsClassifier

import learner

INPUT_COUNT, TRAIN_COUNT, RUN_COUNT = 8, 125, 10
FUNCTIONS = {
    "parity": concepts.parity(INPUT_COUNT),
    "majority": concepts.majority,
    "palindrome": concepts.palindrome,
    "primes": concepts.prime,
    "comparison": concepts.greater,
    "sum, bit 0": concepts.sum_bit(0),
    "sum, bit 2": concepts.sum_bit(2),
    "sum, bit 4": concepts.sum_bit(4),
    "substring 101": concepts.substring("101"),
    "substring 1100": concepts.substring("1100"),
    "multiplexer": concepts.multiplexer(2),
}


def minimal_dnf(X, y):
    """Espresso's cover of the positive rows, with unseen points as don't-cares."""
    # A cube has 1 for a negated input, 2 for a plain one and 3 for one that is left out.
    rows = [(tuple((row + 1).tolist()), (int(label),)) for row, label in zip(X, y, strict=True)]
    espresso.set_config(single_expand=False, remove_essential=True, force_irredundant=True,
                        unwrap_onset=True, recompute_onset=False, use_super_gasp=False)  # fmt: skip
    cover = espresso.espresso(INPUT_COUNT, 1, rows, intype=espresso.FTYPE | espresso.RTYPE)
    terms = [
        [k if code == 2 else -k for k, code in enumerate(cube, 1) if code != 3] for cube, _ in cover
    ]
    formula = concepts.dnf(*terms)
    assert (formula(X) == y).all(), "the cover must agree with the training rows"
    return formula


# Each takes training rows and returns a function that predicts.
LEARNERS = {
    "smog": lambda X, y: learner.fit(X, y, method="smog").predict,
    "Tree": lambda X, y: pruned_tree(X, y).predict,
    "Nearest neighbour": lambda X, y: KNeighborsClassifier(1).fit(X, y).predict,
    "Minimal DNF": minimal_dnf,
}


def mean_errors(name, concept):
    points = concepts.all_points(INPUT_COUNT)
    labels, rng = concept(points), concepts.seeded(name)
    samples = [rng.permutation(len(points))[:TRAIN_COUNT] for _ in range(RUN_COUNT)]
    return [
        100 * np.mean([fit(points[rows], labels[rows])(points) != labels for rows in samples])
        for fit in LEARNERS.values()
    ]


def main():
    print_table(["Function", *LEARNERS])
    table = {name: mean_errors(name, concept) for name, concept in FUNCTIONS.items()}
    table["**mean**"] = np.mean(list(table.values()), axis=0)
    for name, errors in table.items():
        print_row(name, *(f"{error:.1f}" for error in errors))


if __name__ == "__main__":
    main()
