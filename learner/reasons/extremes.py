"""The least and the greatest prediction under stated conditions: two shortest paths."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from learner.model import Fitted
from learner.reasons.compiling import COMPILING, compile_model, limited
from learner.reasons.constraints import read_conditions, scope_text, unseen_note
from learner.reasons.examples import STRANGE_NOTE, find_example, options_of
from learner.reasons.layers import Gauge
from learner.reasons.measures import find_measure
from learner.reasons.names import example_lines


@dataclass(frozen=True)
class Bounds:
    """The ends of a risk or an amount, and rows that attain them. It unpacks as the two ends."""

    least: float
    greatest: float
    least_row: dict[str | int, Any]
    greatest_row: dict[str | int, Any]
    needs_unseen: bool  # an end takes a kind of value that is new to its column
    text: str = field(repr=False)

    def __iter__(self) -> Iterator[float]:
        return iter((self.least, self.greatest))

    def __str__(self) -> str:
        return self.text


def bounds(
    model: Fitted, conditions: Any = None, label: Any = None, *, node_limit: int | None = None
) -> Bounds:
    """The range of the amount, or of the probability of `label`, which is by default the event.

    It is over all possible rows that meet `conditions`, which are as for `check_implies`.

    >>> import learner
    >>> model = learner.fit({"age": range(60)}, [age >= 30 for age in range(60)])
    >>> found = bounds(model, "age > 20")
    >>> round(found.least), round(found.greatest), found.greatest_row
    (0, 1, {'age': 30})
    """
    measure, given = find_measure(model, label), read_conditions(model, conditions)
    if empty := [condition.column for condition in given.values() if not condition]:
        raise ValueError(f"No possible row meets the conditions on column {empty[0]!r}.")
    with limited(node_limit, COMPILING) as limit:
        compiled = compile_model(model, limit)
        options, examples = options_of(compiled.space, given), []
        box = {at: np.array([c is not None for c in found]) for at, found in enumerate(options)}
        for sign in -1, 1:
            graph, values = compiled.gauge(sign * measure.values)
            flag = Gauge(graph, values >= values[graph.top_score(box)])
            example = find_example(compiled.space, flag, options, limit)
            assert example is not None
            examples.append(example)
    least, greatest = measure.values[[example.leaf(model) for example in examples]].tolist()
    rows = [example.row(model.columns, given) for example in examples]
    ends = list(map(measure.parting([least, greatest]).text, (least, greatest)))
    span = f"runs from {ends[0]} to {ends[1]}" if least < greatest else f"is {ends[0]}"
    lines = [f"T{measure.name[1:]} {span} {scope_text(given) if given else 'over all rows'}."]
    for example, row, end in zip(examples if least < greatest else (), rows, ends, strict=False):
        lines += example_lines([row], example.keys(model.columns, given), [end])
    is_strange = any(example.is_strange for example in examples)
    text = "\n".join(filter(None, [*lines, STRANGE_NOTE * is_strange, unseen_note(given)]))
    return Bounds(least, greatest, rows[0], rows[1], is_strange, text)
