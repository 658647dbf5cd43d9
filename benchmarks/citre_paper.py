"""The experiments of Matheus and Rendell (1989), and the extensions that they propose.

    python benchmarks/citre_paper.py [table1] [played] [trees] [graphs] [dnf]

Each part prints a Markdown table of percentage accuracies with 95% confidence intervals.
"""

import argparse
from itertools import product

import concepts
import numpy as np
from report import parse_parts, print_row, print_table
from scipy import stats

import learner
from learner import citre

SAMPLE_COUNT = 15
TABLE_SAMPLE_COUNT = 100  # the paper's 15 leave intervals wider than the differences
GRID = citre.Grid(concepts.SQUARES)
PAPER_KNOWLEDGE = citre.all_of(GRID.adjacent, citre.same_piece)
LINES = citre.all_of(GRID.in_line, citre.same_piece)

# By (generalisation, knowledge): first, last, difference, new terms, node count difference.
PAPER_TABLE = {
    (False, False): "69.8 ± 1.8 | 71.2 ± 3.3 | 1.4 ± 3.3 | 367 (596) | 12.1 ± 5.2",
    (True, False): "69.8 ± 1.8 | 76.7 ± 2.7 | 6.9 ± 2.5 | 387 (941) | 14.3 ± 8.3",
    (False, True): "69.8 ± 1.8 | 75.7 ± 1.8 | 5.9 ± 2.0 | 27 (40) | 10.2 ± 3.9",
    (True, True): "69.8 ± 1.8 | 76.2 ± 4.0 | 6.4 ± 4.5 | 37 (57) | 11.4 ± 6.6",
}


def interval(values):
    """The mean, and half its 95% confidence interval by Student's t."""
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{np.mean(values):.1f} ± {half:.1f}"


def board_samples(train_count, max_lead=0, count=SAMPLE_COUNT):
    """An empty square is a blank cell, so that a variable ranges over x and o, as in the paper."""
    rngs = (concepts.seeded("boards", number) for number in range(count))
    drawn = (concepts.draw_boards(rng, train_count, max_lead=max_lead) for rng in rngs)
    return [(X.mask(X == "blank"), y, T.mask(T == "blank"), t) for X, y, T, t in drawn]


def dnf_samples(input_count, train_count):
    for number in range(SAMPLE_COUNT):
        rng = concepts.seeded("dnf", input_count, number)
        concept = concepts.random_dnf(rng, input_count, term_count=4, literal_count=3)
        test, train = (concepts.random_points(rng, n, input_count) for n in (2000, train_count))
        yield train, concept(train), test, concept(test)


def run(fit, samples, **options):
    """The models, and their accuracies."""
    models = [fit(X, y, **options) for X, y, _, _ in samples]
    right = [m.predict(X) == y for m, (_, _, X, y) in zip(models, samples, strict=True)]
    return models, 100 * np.mean(right, axis=1)


def first_and_last(samples, **options):
    """The cells of one row of the paper's Table 1."""
    plain, first = run(citre.fit, samples, max_rounds=0)
    final, last = run(citre.fit, samples, **options)
    terms = [result.considered_count for result in final]
    saved = [a.split_count - b.split_count for a, b in zip(plain, final, strict=True)]
    accuracies = " | ".join(map(interval, (first, last, last - first)))
    return f"{accuracies} | {np.mean(terms):.0f} ({max(terms)}) | {interval(saved)}"


RESULT_COLUMNS = "First", "Last", "Difference", "New terms (max)", "Nodes saved"


def table1(max_lead=0):
    print_table(["Generalise", "Knowledge", "Source", *RESULT_COLUMNS])
    samples = board_samples(100, max_lead, TABLE_SAMPLE_COUNT)
    for (generalize, informed), paper in PAPER_TABLE.items():
        knowledge = PAPER_KNOWLEDGE if informed else None
        ours = first_and_last(samples, generalize=generalize, knowledge=knowledge, positive="x")
        print_row(*("yes" if flag else "no" for flag in (generalize, informed)), "paper", paper)
        print_row("", "", "here", ours)


def played():
    """Table 1 on boards whose piece counts hint at the winner, as they do at the end of a game."""
    table1(max_lead=1)


def learning_curves(fit):
    sizes = 50, 100, 200, 400
    print_table(["Given", *(f"{size} boards" for size in sizes)])
    given = {
        "nothing": {},
        "lines": {"knowledge": LINES},
        "symmetries": {"symmetries": GRID.symmetries()},
        "lines and symmetries": {"knowledge": LINES, "symmetries": GRID.symmetries()},
    }
    for title, options in given.items():
        cells = (interval(run(fit, board_samples(size), **options)[1]) for size in sizes)
        print_row(title, *cells)


def trees():
    learning_curves(citre.fit)


def graphs():
    learning_curves(learner.fit)


def dnf():
    print_table(["Inputs", "Rows", *RESULT_COLUMNS])
    for input_count, train_count in product((16, 32), (100, 200, 400)):
        cells = first_and_last(list(dnf_samples(input_count, train_count)))
        print_row(input_count, train_count, cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for part in parse_parts(parser, table1, played, trees, graphs, dnf).parts:
        part()


if __name__ == "__main__":
    main()
