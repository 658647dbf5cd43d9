"""Time the way from a table to its packed tests, on one thread: `python benchmarks/reading.py`."""

import time

import numpy as np
import pandas as pd

from learner.table import encode, read_training


def least_milliseconds(repeats, function, *arguments):
    """The least processor time of some calls, and the result of the last."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = function(*arguments)
        times.append(time.process_time() - start)
    return 1000 * min(times), result


def small_frame(random, rows):
    """Eight columns of floats, four of whole numbers and four of text."""
    columns = [*random.normal(size=(8, rows)).round(2), *random.integers(0, 30, (4, rows))]
    columns += list(random.choice(list("abcde"), (4, rows)))
    X = pd.DataFrame({f"c{at}": column for at, column in enumerate(columns)})
    return X, (X.c0 + random.logistic(size=rows) > 0).to_numpy()


def main():
    random = np.random.default_rng(0)
    tables = {f"{rows:,} rows, pandas": small_frame(random, rows) for rows in (100, 1000)}
    X = random.normal(size=(1_000_000, 20))
    tables["1,000,000 rows, a risk"] = X, X[:, 0] + random.logistic(size=len(X)) > 2
    tables["1,000,000 rows, 10 classes"] = X, X[:, :10].argmax(axis=1)
    print(f"{'':28}{'read, ms':>10}{'encode, ms':>12}")
    for name, (X, y) in tables.items():
        repeats = 3 if len(y) > 1000 else 30
        reading, training = least_milliseconds(repeats, read_training, X, y)
        print(f"{name:28}{reading:10.1f}{least_milliseconds(repeats, encode, training)[0]:12.1f}")


if __name__ == "__main__":
    main()
