"""The options of `fit` that speak of a table's classes and columns, checked against it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from learner.errors import OptionError
from learner.learn.config import Config
from learner.model.target import is_yes_no, usual_event
from learner.table import Training
from learner.table.column import match_labels
from learner.table.training import column_positions


def read_constraints(
    training: Training, config: Config, event: Any, cutoff: float | None, monotone: Any
) -> Config:
    directions, classes = _directions(training, monotone), training.class_array
    if training.amounts is not None:
        if event is not None or cutoff is not None:
            raise OptionError(
                'y is read as an amount, which has no event or cutoff. Pass task="classes" if '
                "its values are classes.",
                'task="classes"',
            )
        return replace(config, monotone=directions)
    if event is not None:
        return replace(
            config, event=int(match_labels([event], classes, "event")[0]), monotone=directions
        )
    if cutoff is None and directions and training.is_ordered and len(classes) > 2:
        return replace(config, monotone=directions)
    if (cutoff is not None or directions) and not is_yes_no(classes):
        raise OptionError(
            f"{'monotone' if directions else 'cutoff'} is about the risk of an event. Pass event= "
            f"with one of the classes {classes[:20].tolist()}.",
            "event=",
        )
    totals = (
        np.bincount(training.labels, training.row_weights) if len(classes) == 2 else np.zeros(0)
    )
    return replace(config, event=usual_event(classes, totals), monotone=directions)


def _directions(training: Training, monotone: Any) -> dict[int, int]:
    if monotone is None:
        return {}
    if not isinstance(monotone, Mapping):
        raise TypeError(f'monotone must be a dict such as {{"debt": 1}}, not {monotone!r:.40}.')
    keys, directions = [column.key for column in training.columns], {}
    for name, sign in monotone.items():
        (position,) = column_positions([name], keys, "monotone")
        column = training.columns[position]
        if isinstance(sign, bool | np.bool_) or sign not in (-1, 0, 1):
            raise ValueError(
                f"monotone gives {name!r} {sign!r}. Use 1 to rise with it or -1 to fall."
            )
        if sign and column.kind == "category" and not column.is_ranked:
            raise OptionError(
                f"monotone names {name!r}, whose categories have no order. Make it an ordered "
                "categorical, or numbers.",
                "monotone",
                "an ordered categorical",
            )
        if sign:
            directions[position] = int(sign)
    return dict(sorted(directions.items()))
