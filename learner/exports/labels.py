"""A model reduced to its labels, as a BDD."""

from collections import Counter
from typing import Any

import robdd
from learner.model import Fitted
from learner.model.fitted import MAX_ORDERED_NODES


def to_bdd(
    model: Fitted, label: Any, bdd: robdd.BDD | None = None, output: Any = None
) -> robdd.Function:
    """The function of the model's tests that is true where it predicts `label`.

    Each variable is named by its test's wording. Functions can be combined only within one
    manager, so pass the same `bdd` to get several. Without one, `robdd.NodeLimitError` is raised
    past a million nodes.

    >>> import learner
    >>> model = learner.fit({"age": list(range(60))}, ["young"] * 30 + ["old"] * 30)
    >>> young = model.to_bdd("young")
    >>> model.to_bdd("old", young.bdd) == ~young
    True
    """
    single = model.output(output)
    if label not in single.labels:
        raise ValueError(f"The model has no class {label!r}. Its classes are {single.classes}.")
    if bdd is None:
        function = to_bdd(model, label, robdd.BDD(node_limit=MAX_ORDERED_NODES), output)
        function.bdd.node_limit = None
        return function
    name_of = dict(zip(model.tests, variable_names(model), strict=True))
    bdd.declare(*name_of.values())
    target = single.target
    graph = single.written.unrolled(lambda s: target.leaf_labels[target.leaf(s)], MAX_ORDERED_NODES)
    nodes = [(name_of[single.tests[test]], low, high) for test, low, high in graph.nodes]
    return bdd.from_nodes(nodes, graph.root).where(single.labels.index(label))


def variable_names(model: Fitted) -> list[str]:
    """The wording of each test, which mentions blanks if that alone tells two tests apart."""
    uses = Counter(map(str, model.tests))
    return [test.wording(blanks=True if uses[str(test)] > 1 else None) for test in model.tests]
