"""What each start and move of the default method contributes: the mean error without it.

    python benchmarks/ablation.py [--tables FOLDER] [--circuits FOLDER] [--jobs N]

The order of the other starts is kept, so a later one still runs only if something is left to gain.
"""

import argparse
from functools import partial

import contestants
import joblib
import numpy as np
import problems
from report import print_row, print_table

from learner.learn.graphs.auto import Auto

SUITES = "concepts", "tables", "circuits"


def variants():
    whole = Auto()
    yield "nothing", whole
    for name in [name for stage in whole.stages for name in stage]:
        stages = [{n: start for n, start in stage.items() if n != name} for stage in whole.stages]
        yield f"{name} start", Auto(stages=stages)
    yield "parts", Auto(may_have_parts=False)
    for move in whole.moves:
        moves = tuple(other for other in whole.moves if other is not move)
        yield move.__name__.replace("_", " "), Auto(moves=moves)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    problems.add_folders(parser)
    args = parser.parse_args()
    suites = {name: suite for name, suite in problems.suites(args).items() if name in SUITES}
    print_table(["Left out", *(f"{name}: error %, nodes" for name in suites)])
    for title, method in variants():
        contestant, cells = partial(contestants.graph, method=method), []
        for suite in suites.values():
            tasks = (joblib.delayed(contestants.score)(contestant, p) for p in suite.values())
            error, nodes, *_ = np.transpose(joblib.Parallel(args.jobs)(tasks))
            cells.append(f"{error.mean():.2f}, {contestants.geometric_mean(nodes, 1):.1f}")
        print_row(title, *cells)


if __name__ == "__main__":
    main()
