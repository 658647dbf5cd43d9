"""A model's graph reduced to labels, in which leaves that predict one class are one terminal."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import robdd
from learner.graph import Graph
from learner.model import Fitted


def to_bdd(model: Fitted, label: Any, bdd: robdd.BDD | None = None) -> robdd.Function:
    """The function of the model's tests that is true where it predicts `label`.

    Each variable is named by its test's wording. Functions can be combined only within one
    manager, so pass the same `bdd` to get several.

    >>> import learner
    >>> model = learner.fit({"age": list(range(60))}, ["young"] * 30 + ["old"] * 30)
    >>> young = model.to_bdd("young")
    >>> model.to_bdd("old", young.bdd) == ~young
    True
    """
    if label not in model.labels:
        raise ValueError(f"The model has no class {label!r}. Its classes are {model.classes}.")
    bdd = robdd.BDD() if bdd is None else bdd
    return _diagram(model, bdd, variable_names(model)).where(model.labels.index(label))


def variable_names(model: Fitted) -> list[str]:
    """The wording of each test, which mentions blanks if that alone tells two tests apart."""
    uses = Counter(map(str, model.tests))
    return [test.wording(blanks=True if uses[str(test)] > 1 else None) for test in model.tests]


def label_graph(model: Fitted) -> Graph:
    """The reduced graph over the model's tests whose terminals are classes."""
    names = list(map(str, range(len(model.tests))))
    nodes, root = _diagram(model, robdd.BDD(), names).to_nodes()
    return Graph(tuple((int(name), low, high) for name, low, high in nodes), root)


def _diagram(model: Fitted, bdd: robdd.BDD, names: Sequence[str]) -> robdd.Diagram:
    def relabel(ref: int) -> int:
        return ref if ref >= 0 else ~model.leaf_labels[~ref]

    bdd.declare(*names)
    nodes = [(names[test], relabel(low), relabel(high)) for test, low, high in model.graph.nodes]
    return bdd.from_nodes(nodes, relabel(model.graph.root))
