"""`fit`: from a table to a model."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from learner.api import Model
from learner.errors import require
from learner.learn.config import Config
from learner.learn.graphs.auto import Auto
from learner.learn.graphs.smog import Smog
from learner.learn.outputs import Fitter
from learner.model import Fitted
from learner.options import read_config, read_constraints, read_cutoff, read_method, read_task
from learner.table import Training, read_training
from learner.table.training import read_outputs
from robdd.formats.pla import Pla


def fit(
    X: Any,
    y: Any = None,
    *,
    method: str | Smog | Auto = "auto",
    form: str = "auto",
    task: str = "auto",
    event: Any = None,
    cutoff: float | None = None,
    monotone: Mapping[Any, int] | None = None,
    min_rows: int | None = None,
    interactions: bool = True,
    graph_weight: float | None = None,
    max_nodes: int | None = None,
    time_limit: float | None = None,
    exact: bool | None = None,
    sample_weight: Any = None,
    class_weight: Any = None,
    groups: Any = None,
    exposure: Any = None,
    special: Mapping[Any, Any] | None = None,
    categorical: Any = None,
    identifiers: Any = None,
    feature_names: Any = None,
    knowledge: Any = None,
    symmetries: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Model:
    """Learn a small, readable model that predicts the labels or amounts `y` from the table `X`.

    Parameters
    ----------
    X : a DataFrame, a 2-D array, a list of rows, a dict of columns, or a PLA's cubes with no `y`.
    y : one label or amount for each row, or a table with a column for each output.
    method : "auto", or "smog" for the method of Oliveira and Sangiovanni-Vincentelli (1996),
        whose options are those of `learner.Smog`.
    form : "auto" for the shortest model, or "graph", "rules" or "card".
    task : "classes" or "amount"; by default the values of `y` decide.
    event : the class whose risk is shown. Of two, it is by default 1 or True, or else the rarer.
    cutoff : predict the event from this risk up, in place of the likeliest class.
    monotone : columns with which the risk or amount may only rise (1) or only fall (-1).
        It needs an `event` unless the labels are 0 and 1, Boolean or ordered. So does `cutoff`.
    min_rows : the fewest training rows behind any leaf or line of a card.
    interactions : False for a card with no nested line, so that each column stands by itself.
    graph_weight : what a bit of graph costs against a bit of errors; more gives a smaller graph.
        By default it follows the number of rows, and is 1 for "smog".
    max_nodes : the most tests that the model may have.
    time_limit : seconds after which the best graph so far is returned, marked `stopped_early`.
    exact : True for the smallest model found that gets no training row wrong. That is the default
        for a PLA that is no sample and for a truth table, unless an option limits the model.
    sample_weight : a weight for each row; 0 drops it and 3 equals three copies.
    class_weight : a weight for each label, or "balanced".
    groups : the person or firm that each row belongs to, as a column of `X`, which is then no
        input, or as a value for each row. Rows of one group count for less than independent ones.
    exposure : a column of `X`, such as years at risk: `y` is a count or cost for that much of it.
    special : the codes in numeric columns, as in `{"months": [-7, -999]}`. They get tests of their
        own, and stand outside the column's order and so outside `monotone`.
    categorical : columns whose values are categories although they look like numbers.
    identifiers : the columns to leave out, in place of those that look like identifiers.
    feature_names : names for the columns of a table that has none.
    knowledge, symmetries : as in `learner.citre.fit`, which then serves as one more start.
    n_jobs : processes for the starts, through joblib. The model does not depend on it.
    progress : whether to show a bar.

    Raises `ValueError` or `TypeError`, with the cause and the remedy, if an argument is unusable.

    >>> model = fit({"hour": list(range(24)) * 5}, [9 <= hour < 17 for hour in range(24)] * 5)
    >>> model.n_nodes, model.predict({"hour": [3, 12]}).tolist()
    (2, [False, True])
    """
    config = read_config(form, graph_weight, max_nodes, min_rows, interactions, time_limit, n_jobs)
    method = read_method(method, config, knowledge, symmetries)
    task, cutoff = read_task(task, exact), read_cutoff(cutoff)
    constrain = partial(read_constraints, event=event, cutoff=cutoff, monotone=monotone)
    fitter = Fitter(method, exact, bool(monotone), constrain)
    if isinstance(X, Pla):
        return Model.of(fitter.fit_cubes(X, config))

    read = partial(
        read_training,
        list(X) if isinstance(X, Iterator) else X,  # each output reads it
        categorical=categorical,
        identifiers=identifiers,
        feature_names=feature_names,
        task=task,
        special=special,
        groups=groups,
        exposure=exposure,
        named=monotone,
    )
    trainings = read_outputs(read, y, sample_weight, class_weight)
    with _progress_bar(progress) as advance:
        model = fitter.fit_rows(trainings, replace(config, advance=advance), source=X)
    return Model.of(_with_events(model, trainings, partial(constrain, config=config), cutoff))


def _with_events(
    model: Fitted,
    trainings: list[Training],
    constrain: Callable[[Training], Config],
    cutoff: float | None,
) -> Fitted:
    """The model with each output's event and the cutoff, which no search looks at."""
    targets = (
        replace(target, event=constrain(training).event, cutoff=cutoff)
        for target, training in zip(model.targets, trainings, strict=True)
    )
    return replace(model, targets=tuple(targets))


@contextmanager
def _progress_bar(shown: bool) -> Iterator[Callable[[float], object]]:
    """A function to call with each share of the fit that is done."""
    if not shown:
        yield float
        return
    tqdm = require("tqdm.auto", "progress=True", "cli").tqdm
    with tqdm(total=1.0, bar_format="Learning {percentage:3.0f}%|{bar}| {elapsed}") as bar:
        yield lambda share: bar.update(min(share, max(0.0, 0.95 - bar.n)))
        bar.update(1.0 - bar.n)
