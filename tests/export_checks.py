"""Ways to run each export, and large models to run."""

import shutil

import numpy as np
import pyarrow as pa
import pytest
from models import build_model

from learner.graph import Graph
from learner.table import Column, Threshold

needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")

ARROW_TYPES = {
    "float": pa.float64(),
    "integer": pa.int64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "datetime": pa.timestamp("us"),
    "zoned": pa.timestamp("us", "UTC"),
    "duration": pa.duration("us"),
}


def predictions(model, rows):
    columns = {key: np.fromiter((row[key] for row in rows), object) for key in rows[0]}
    return model.predict(columns).tolist()


def arrow_table(model, rows):
    def typed(column):
        values = [row[column.key] for row in rows]
        if column.kind != "category":
            return pa.array(values, ARROW_TYPES[column.kind])
        if "text" in column.families:
            return pa.array(values, pa.string())
        if any(isinstance(value, float) for value in column.categories):
            return pa.array([value if value is None else float(value) for value in values], "f8")
        return pa.array(values, pa.int64())

    return pa.table({column.name: typed(column) for column in model.columns})


def load_python(model):
    module = {}
    exec(compile(model.to_python().encode("ascii"), "model.py", "exec"), module)
    return module


def bit_model(input_count, nodes, classes=(0, 1)):
    columns = [Column(f"x{at}", at, "integer", low=0, high=1) for at in range(input_count)]
    tests = [Threshold(column, (0,), below=False) for column in columns]
    return build_model(columns, np.array(classes), tests, Graph(tuple(nodes), len(nodes) - 1))


def counter_model(input_count, modulus=2):
    """The number of ones modulo `modulus`, which by default is parity."""
    nodes, below = [], [~count for count in range(modulus)]
    for test in reversed(range(input_count)):
        level = [(test, below[k], below[(k + 1) % modulus]) for k in range(min(modulus, test + 1))]
        below = list(range(len(nodes), len(nodes) + len(level)))
        nodes += level
    return bit_model(input_count, nodes, range(modulus))


def chain_model(input_count, goes_on):
    """A decision list that goes on while each input equals `goes_on`."""
    nodes = []
    for test in reversed(range(input_count)):
        pair = (~(test % 2), len(nodes) - 1 if nodes else ~(1 - test % 2))
        nodes.append((test, *(pair if goes_on else pair[::-1])))
    return bit_model(input_count, nodes)


def bit_rows(model, count, chance=0.5):
    bits = np.random.default_rng(0).random((count, len(model.columns))) < chance
    keys = [column.key for column in model.columns]
    return [dict(zip(keys, row, strict=True)) for row in bits.astype(int).tolist()]


def one_test_model(test, classes=None):
    """Predicts the second class where the test holds."""
    classes = np.array([0, 1]) if classes is None else classes
    return build_model([test.column], classes, [test], Graph(((0, ~0, ~1),), 0))
