"""The fit of one output: each learner proposes a candidate, and the fewest bits win."""

from dataclasses import replace
from typing import Any

import numpy as np

from learner.learn.cards import propose
from learner.learn.config import Candidate, Config
from learner.learn.graphs.auto import Auto
from learner.learn.graphs.smog import Smog
from learner.learn.intervals import with_spread
from learner.learn.monotone import monotone_notes
from learner.model import Fitted
from learner.objective.targets import winsorised
from learner.table import Training, encode
from learner.table.encoding import subsample

Method = Auto | Smog

# The options that can leave only a constant model, each with the value that lifts it.
LIMITS: dict[str, Any] = {
    "max_nodes": None,
    "min_rows": None,
    "monotone": {},
    "form": None,
    "graph_weight": None,
}


def fit_output(training: Training, config: Config, method: Method) -> Fitted:
    """The model of one output."""
    search_rows = subsample(training)[0] if isinstance(method, Auto) else training
    if search_rows.amounts is not None:
        search_rows = replace(search_rows, amounts=winsorised(search_rows.amounts))
    model = _shortest(search_rows, config, method).finish(training)
    if training.amounts is not None:
        model = with_spread(model, training)
    model = replace(model, monotone=dict(config.monotone), stopped_early=config.is_late)
    model = replace(model, notes=(*model.notes, *monotone_notes(model, search_rows)))
    if not model.n_nodes:
        note = f"The model is constant because {_why_constant(search_rows, config, method)}."
        model = replace(model, notes=(*model.notes, note))
    return model


def _shortest(search_rows: Training, config: Config, method: Method) -> Candidate:
    card = propose(search_rows, config) if _may_be_card(search_rows, config, method) else None
    graph = method.propose(search_rows, config, card)
    return min(filter(None, [graph, card]), key=lambda candidate: candidate.bits)


def _may_be_card(training: Training, config: Config, method: Method) -> bool:
    """A card cannot use the caller's knowledge of the classes, so it must then be asked for."""
    if not isinstance(method, Auto):
        return False
    is_guided = method.guide is not None and training.amounts is None
    return config.form == "card" or (config.form is None and not is_guided)


def _why_constant(training: Training, config: Config, method: Method) -> str:
    """Why the model has no test. To tell whether an option is to blame, it fits without that."""
    target = "label" if training.amounts is None else "amount"
    if not np.ptp(training.labels if training.amounts is None else training.amounts / 2):
        return f"every training row has the same {target}"
    if not encode(training)[1].test_count:
        return "no usable column varies"
    if config.max_nodes == 0:
        return "max_nodes is 0"
    if config.is_late:
        return "the time ran out before a better one was found"

    def finds_more(lifted: list[str]) -> bool:
        freer = replace(config, advance=float, **{name: LIMITS[name] for name in lifted})
        return _shortest(training, freer, method).finish(training).n_nodes > 0

    given = [name for name, free in LIMITS.items() if getattr(config, name) != free]
    if given and finds_more(given):
        alone = [name for name in given if len(given) > 1 and finds_more([name])]
        causes = " or ".join(alone) or " and ".join(given)
        return f"nothing better was found under {causes}. Without that there is a better one"
    return (
        f"none was found that explains the {target}s better than chance could. More rows,"
        " other columns or a lower graph_weight may give one"
    )
