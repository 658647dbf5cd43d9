"""From a census-like table with blanks and noise to a model that is read, checked and shipped.

    python examples/income.py

The table is generated, in the shape of the UCI adult table.
"""

import sqlite3
import tempfile
from pathlib import Path

import numpy as np

import learner


def census(row_count, seed):
    rng = np.random.default_rng(seed)
    table = {
        "age": rng.integers(17, 80, row_count),
        "years_of_school": rng.integers(6, 19, row_count),
        "married": rng.choice(["yes", "no"], row_count),
        "occupation": rng.choice(["manager", "professional", "clerk", "craft", None], row_count),
        "capital_gain": rng.integers(0, 15_000, row_count) * (rng.random(row_count) < 0.1),
        "hours": rng.normal(40, 10, row_count).round(),
    }
    is_skilled = np.isin(table["occupation"], ["manager", "professional"])
    is_skilled |= table["years_of_school"] > 15
    is_settled = (table["married"] == "yes") & (table["age"] > 29)
    is_rich = (table["capital_gain"] > 7000) | (is_settled & is_skilled)
    return table, np.where(is_rich ^ (rng.random(row_count) < 0.08), "high", "low")


X, y = census(4000, seed=0)
X_test, y_test = census(2000, seed=1)
model = learner.fit(X, y)
print(model)
print(f"\nTest error: {np.mean(model.predict(X_test) != y_test):.1%}, where the noise is 8%\n")
print(model.to_rules(), end="\n\n")

person = {"age": 45, "years_of_school": 12, "married": "yes", "occupation": "clerk"}
person |= {"capital_gain": 0, "hours": 40}
print(model.explain(person), end="\n\n")
print(model.counterfactual(person, fixed=["age", "capital_gain"]), end="\n\n")
print(model.check_monotone("years_of_school", "high"))

with tempfile.TemporaryDirectory() as folder:
    model.save(Path(folder, "income.json"))
    reloaded = learner.load(Path(folder, "income.json"))

database = sqlite3.connect(":memory:")
database.execute(f"CREATE TABLE people ({', '.join(X_test)})")
people = zip(*(column.tolist() for column in X_test.values()), strict=True)
database.executemany("INSERT INTO people VALUES (?, ?, ?, ?, ?, ?)", people)
in_sql = [row[-1] for row in database.execute(reloaded.to_sql(table="people"))]
database.close()
assert in_sql == model.predict(X_test).tolist()
print(f"\nSaved, loaded and run as SQL, it gives the same {len(in_sql)} labels.")
