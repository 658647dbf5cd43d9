"""Microbenchmarks of the learner's kernels: popcount scoring and one pass of each move.

    OMP_NUM_THREADS=1 python benchmarks/kernels.py

The graph is a 40-node tree for a noisy multiplexer with 32 inputs. Each move's time includes the
scoring pass that it needs. The engine's kernels are in engine_operations.py.
"""

from functools import partial

import problems
from bitarray.util import count_and
from report import best_seconds, print_row, print_table

from learner.budget import Budget
from learner.learn.graphs import moves
from learner.learn.graphs.draft import Draft
from learner.learn.graphs.moves import Scores
from learner.learn.graphs.objective import Objective
from learner.learn.graphs.tree import Entropy, grow
from learner.table import encode, read_training

ROW_COUNTS = 1000, 10_000, 100_000


def one_pass(move, draft):
    return list(move(Scores(draft, Budget(), set())))


def kernels(row_count):
    X, y, _, _ = next(problems.samples("noisy mux11", row_count))
    sample = encode(read_training(X, y))[1]
    graph, objective = grow(Entropy(sample), Budget(), 40, ordered=True), Objective(sample, 1.0)
    draft, views = Draft.of(graph, objective), sample.test_views
    return {
        "32 x 32 popcounts, kernel": lambda: sample.cross(sample.vectors, sample.vectors),
        "32 x 32 popcounts, `count_and`": lambda: [count_and(a, b) for a in views for b in views],
        "vectors and cost of a graph": lambda: Draft.of(graph, objective).sides,
        "RemoveNode": partial(one_pass, moves.remove_one_node, draft),
        "ReplacePair": partial(one_pass, moves.replace_pair, draft),
        "new node": partial(one_pass, moves.new_node, draft),
    }


def main():
    columns = [kernels(row_count) for row_count in ROW_COUNTS]
    print_table(["Milliseconds", *(f"{row_count:,} rows" for row_count in ROW_COUNTS)])
    for name in columns[0]:
        print_row(name, *(f"{1e3 * best_seconds(column[name]):.2f}" for column in columns))


if __name__ == "__main__":
    main()
