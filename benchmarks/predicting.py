"""Time `predict_proba` of a 16-line card with slopes beside a 32-leaf tree, and `learner.parse`.

Run from the repository root: `python benchmarks/predicting.py`. The figures are processor time,
the best of five runs, so set OMP_NUM_THREADS=1.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import learner

ROWS, COLUMNS, TRAINING_ROWS = 1_000_000, 20, 20_000


def best_ms(work: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def main() -> None:
    random = np.random.default_rng(0)
    matrix = random.normal(size=(ROWS, COLUMNS))
    effects = matrix[:, :5].sum(1) + abs(matrix[:, 5:9]).sum(1) + 2 * (matrix[:, 9:12] > 0.5).sum(1)
    labels = effects + random.logistic(size=ROWS) > 6
    frame = pd.DataFrame(matrix, columns=[f"x{at}" for at in range(COLUMNS)])
    for name, table in ("row-major array", matrix), ("DataFrame", frame.copy()):
        few = table[:TRAINING_ROWS], labels[:TRAINING_ROWS]
        card = learner.fit(*few, form="card", max_nodes=16)
        tree = DecisionTreeClassifier(max_leaf_nodes=32, random_state=0).fit(*few)
        ours, theirs = (best_ms(partial(model.predict_proba, table)) for model in (card, tree))
        print(
            f"{name}: {card.n_nodes} tests on {len(card.features)} columns take {ours:.0f} ms, "
            f"and the tree {theirs:.0f} ms: {theirs / ours:.1f} times as long"
        )
    printing, parsing = best_ms(card.__str__), best_ms(partial(learner.parse, str(card)))
    print(f"Printing the card takes {printing:.0f} ms, and parsing it {parsing:.0f} ms.")


if __name__ == "__main__":
    main()
