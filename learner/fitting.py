"""`fit`: from a table to a model."""

import math
import numbers
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from learner.api import Model
from learner.errors import OptionError
from learner.extras import require
from learner.learn.config import Config
from learner.learn.graphs.auto import Auto
from learner.learn.graphs.smog import Smog
from learner.learn.logic.chain import learn_each
from learner.learn.logic.exact import is_truth_table, learn_exactly, share_nodes
from learner.learn.logic.merging import merge_outputs
from learner.learn.selection import fit_output
from learner.model import Fitted
from learner.model.structure import check_cutoff
from learner.options import read_constraints
from learner.table import Training, read_training
from learner.table.training import read_outputs
from learner.written import Form
from robdd.formats.pla import Pla

FORMS: dict[str, Form | None] = {"auto": None, "graph": "graph", "rules": "rules", "card": "card"}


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
        Like `cutoff`, it needs an `event` unless the labels are 0 and 1 or Boolean.
    min_rows : the fewest training rows behind any leaf or line of a card.
    interactions : False for a card with no nested line.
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
    _check_amount("graph_weight", graph_weight, numbers.Real)
    _check_amount("max_nodes", max_nodes, numbers.Integral)
    _check_amount("min_rows", min_rows, numbers.Integral)
    check_cutoff(cutoff)
    _check_amount("time_limit", None if time_limit == math.inf else time_limit, numbers.Real)
    if n_jobs is not None and not (isinstance(n_jobs, numbers.Integral) and n_jobs):
        raise OptionError(
            f"n_jobs must be a number of processes, or -1 for all, not {n_jobs!r}.", "n_jobs"
        )
    if not isinstance(form, str) or form not in FORMS:
        raise ValueError(f'form must be "auto", "graph", "rules" or "card", not {form!r}.')
    deadline = time.time() + (math.inf if time_limit is None else time_limit)
    how, is_guided = _method(method), knowledge is not None or symmetries is not None
    if is_guided and isinstance(how, Smog):
        raise ValueError('knowledge and symmetries need method="auto"; smog cannot use them.')
    if is_guided and isinstance(how, Auto):
        from learner import citre

        how = replace(how, guide=partial(citre.start, knowledge=knowledge, symmetries=symmetries))
    if isinstance(how, Smog) and form not in ("auto", "graph"):
        raise OptionError(
            f'form={form!r} needs method="auto"; smog learns graphs only.',
            f"form={form!r}",
            'method="auto"',
        )
    if exact not in (None, True, False):
        raise ValueError(f"exact must be True, False or None, not {exact!r}.")
    if exact and task == "amount":
        raise OptionError(
            'exact=True is for classes. Drop it, or task="amount".', "exact=True", 'task="amount"'
        )
    task = "classes" if exact and task == "auto" else task
    is_bound = form in ("rules", "card") or bool(monotone) or (min_rows or 0) > 1
    is_free = graph_weight is None and max_nodes is None and isinstance(how, Auto) and not is_bound
    if isinstance(X, Pla):
        if exact is False or is_bound or not isinstance(how, Auto):
            raise ValueError("A PLA's cubes allow only an exact graph. Give rows for other fits.")
        from learner.learn.logic.cubes import learn_cubes

        return Model.of(learn_cubes(X, Config(None, max_nodes, deadline, form=FORMS[form])))
    X = list(X) if isinstance(X, Iterator) else X  # each output reads it

    def read(labels: Any, row_weights: Any, class_weights: Any) -> Training:
        columns = categorical, identifiers, feature_names
        roles = {"special": special, "groups": groups, "exposure": exposure}
        return read_training(
            X, labels, row_weights, class_weights, *columns, task=task, named=monotone, **roles
        )

    def learn(training: Training, config: Config) -> Fitted:
        """The model of one output."""
        return fit_output(
            training, read_constraints(training, config, event, cutoff, monotone), how
        )

    trainings = read_outputs(read, y, sample_weight, class_weight)
    with _progress_bar(progress) as advance:
        config = Config(
            graph_weight, max_nodes, deadline, n_jobs or 1, advance, FORMS[form], min_rows=min_rows
        )
        config = replace(config, interactions=interactions)
        is_complete = (exact or (exact is None and is_free)) and (
            getattr(X, "is_specification", False) or all(map(is_truth_table, trainings))
        )
        may_share = isinstance(how, Auto) and not is_bound
        may_chain = may_share and form == "auto" and not is_guided
        learn_all = partial(learn_each, trainings, learn, config, may_chain)
        if exact or is_complete:
            model = learn_exactly(trainings, learn_all, config, is_complete, is_bound)
            if may_share and (pla := getattr(X, "specification", None)):
                from learner.learn.logic.cubes import keep_cover_short

                model = keep_cover_short(model, pla, config)
        else:
            model = merge_outputs(learn_all(), trainings[0])
            model = share_nodes(model, trainings, config) if may_share else model
    events = (read_constraints(each, config, event, cutoff, None).event for each in trainings)
    cutoff = None if cutoff is None else float(cutoff)
    pairs = zip(model.targets, events, strict=True)
    targets = tuple(replace(target, event=own, cutoff=cutoff) for target, own in pairs)
    return Model.of(replace(model, targets=targets))


def _check_amount(name: str, value: Any, kind: type) -> None:
    if value is None:
        return
    if not isinstance(value, kind) or isinstance(value, bool) or not 0 <= float(value) < math.inf:  # type: ignore[arg-type]
        number = "a whole number" if kind is numbers.Integral else "a finite number"
        raise OptionError(f"{name} must be {number}, 0 or more, not {value!r}.", name)


def _method(method: object) -> Auto | Smog:
    if isinstance(method, Auto | Smog):
        return method
    if not isinstance(method, str) or method not in (Auto.name, Smog.name):
        raise ValueError(f'method must be "auto", "smog" or a learner.Smog, not {method!r}.')
    return Auto() if method == Auto.name else Smog()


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
