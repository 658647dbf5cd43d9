"""The options of `fit`, checked by themselves and against the table."""

import math
import numbers
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from learner.errors import OptionError
from learner.learn.config import Config
from learner.learn.graphs.auto import Auto
from learner.learn.graphs.smog import Smog
from learner.learn.selection import Method
from learner.model.structure import check_cutoff
from learner.model.target import is_yes_no, usual_event
from learner.table import Training
from learner.table.column import match_labels
from learner.table.training import column_positions
from learner.written import Form

FORMS: dict[str, Form | None] = {"auto": None, "graph": "graph", "rules": "rules", "card": "card"}


def read_config(
    form: Any,
    graph_weight: Any,
    max_nodes: Any,
    min_rows: Any,
    interactions: Any,
    time_limit: Any,
    n_jobs: Any,
) -> Config:
    """The options that need no table. The clock of `time_limit` starts here."""
    _check_size("graph_weight", graph_weight, numbers.Real)
    _check_size("max_nodes", max_nodes, numbers.Integral)
    _check_size("min_rows", min_rows, numbers.Integral)
    _check_size("time_limit", None if time_limit == math.inf else time_limit, numbers.Real)
    if n_jobs is not None and not (isinstance(n_jobs, numbers.Integral) and n_jobs):
        raise OptionError(
            f"n_jobs must be a number of processes, or -1 for all, not {n_jobs!r}.", "n_jobs"
        )
    if not isinstance(form, str) or form not in FORMS:
        raise ValueError(f'form must be "auto", "graph", "rules" or "card", not {form!r}.')
    if interactions not in (True, False):
        raise ValueError(f"interactions must be True or False, not {interactions!r}.")
    return Config(
        graph_weight=graph_weight,
        max_nodes=max_nodes,
        deadline=time.time() + (math.inf if time_limit is None else time_limit),
        n_jobs=int(n_jobs or 1),
        form=FORMS[form],
        min_rows=min_rows,
        interactions=bool(interactions),
    )


def _check_size(name: str, value: Any, kind: Any) -> None:
    if value is None:
        return
    if not isinstance(value, kind) or isinstance(value, bool) or not 0 <= float(value) < math.inf:
        number = "a whole number" if kind is numbers.Integral else "a finite number"
        raise OptionError(f"{name} must be {number}, 0 or more, not {value!r}.", name)


def read_method(method: Any, config: Config, knowledge: Any, symmetries: Any) -> Method:
    """The learner of graphs. With knowledge or symmetries, CITRE is one more of its starts."""
    if isinstance(method, str) and method in (Auto.name, Smog.name):
        method = Auto() if method == Auto.name else Smog()
    if not isinstance(method, Auto | Smog):
        raise ValueError(f'method must be "auto", "smog" or a learner.Smog, not {method!r}.')
    if isinstance(method, Smog) and config.form not in (None, "graph"):
        form = f"form={config.form!r}"
        message = f'{form} needs method="auto"; smog learns graphs only.'
        raise OptionError(message, form, 'method="auto"')
    if knowledge is None and symmetries is None:
        return method
    if isinstance(method, Smog):
        raise ValueError('knowledge and symmetries need method="auto"; smog cannot use them.')
    from learner import citre

    return replace(method, guide=partial(citre.start, knowledge=knowledge, symmetries=symmetries))


def read_task(task: str, exact: Any) -> str:
    """The task, which an exact fit settles."""
    if exact not in (None, True, False):
        raise ValueError(f"exact must be True, False or None, not {exact!r}.")
    if exact and task == "amount":
        raise OptionError(
            'exact=True is for classes. Drop it, or task="amount".', "exact=True", 'task="amount"'
        )
    return "classes" if exact and task == "auto" else task


def read_cutoff(cutoff: Any) -> float | None:
    check_cutoff(cutoff)
    return None if cutoff is None else float(cutoff)


def read_constraints(
    training: Training, config: Config, event: Any, cutoff: float | None, monotone: Any
) -> Config:
    """The config with one output's event, and the directions of `monotone` by column position."""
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
