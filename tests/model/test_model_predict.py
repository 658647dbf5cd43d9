import numpy as np
from hypothesis import given
from models import models_and_rows


def slow_leaf(model, row):
    ref = model.graph.root
    while ref >= 0:
        index, low, high = model.graph.nodes[ref]
        test = model.tests[index]
        ref = high if test.holds(row[test.column.key]) else low
    return ~ref


@given(models_and_rows())
def test_every_way_to_predict_agrees_with_a_plain_walk(case):
    model, rows = case
    leaves = [slow_leaf(model, row) for row in rows]
    labels = [model.classes[model.leaf_labels[leaf]] for leaf in leaves]
    lists = [list(row.values()) for row in rows]
    assert model.leaves(rows).tolist() == leaves
    assert model.predict(lists).tolist() == labels
    assert [model.predict_one(row) for row in rows] == labels
    assert [model.predict_one(row) for row in lists] == labels
    assert [model.classes[k] for k in np.argmax(model.predict_proba(rows), axis=1)] == labels
    assert str(model)
