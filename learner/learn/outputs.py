"""The fit of all a table's outputs: one by one, or together where an exact circuit is wanted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from learner.learn.config import Config
from learner.learn.graphs.auto import Auto
from learner.learn.logic.chain import learn_each
from learner.learn.logic.exact import is_truth_table, learn_exactly, share_nodes
from learner.learn.logic.merging import merge_outputs
from learner.learn.selection import Method, fit_output
from learner.model import Fitted
from learner.table import Training
from robdd.formats.pla import Pla


@dataclass(frozen=True)
class Fitter:
    """How the caller wants a table learned."""

    method: Method
    exact: bool | None  # None leaves it to the table
    is_monotone: bool
    constrain: Callable[[Training, Config], Config]  # adds one output's event and constraints

    def fit_rows(self, trainings: Sequence[Training], config: Config, source: Any) -> Fitted:
        """The model of a table with one training table for each output.

        `source` is the caller's table, which knows whether a logic file specified it.
        """
        is_complete = self._wants_exact(config) and (
            getattr(source, "is_specification", False) or all(map(is_truth_table, trainings))
        )
        learn_all = partial(learn_each, trainings, self._fit_one, config, self._may_chain(config))
        if not (self.exact or is_complete):
            model = merge_outputs(learn_all(), trainings[0])
            return share_nodes(model, trainings, config) if self._may_rewrite(config) else model
        model = learn_exactly(trainings, learn_all, config, is_complete, self._is_bound(config))
        if self._may_rewrite(config) and (pla := getattr(source, "specification", None)):
            from learner.learn.logic.cubes import keep_cover_short

            model = keep_cover_short(model, pla, config)
        return model

    def fit_cubes(self, pla: Pla, config: Config) -> Fitted:
        """The exact model of a PLA's cubes, which are never expanded into rows."""
        from learner.learn.logic.cubes import learn_cubes

        if self.exact is False or not self._may_rewrite(config):
            raise ValueError("A PLA's cubes allow only an exact graph. Give rows for other fits.")
        return learn_cubes(pla, config)

    def _fit_one(self, training: Training, config: Config) -> Fitted:
        return fit_output(training, self.constrain(training, config), self.method)

    def _is_bound(self, config: Config) -> bool:
        """Whether a form or a constraint is set that rewriting the graph would not keep."""
        return config.form in ("rules", "card") or self.is_monotone or (config.min_rows or 0) > 1

    def _may_rewrite(self, config: Config) -> bool:
        return isinstance(self.method, Auto) and not self._is_bound(config)

    def _may_chain(self, config: Config) -> bool:
        """Whether one output may ask another."""
        is_guided = isinstance(self.method, Auto) and self.method.guide is not None
        return self._may_rewrite(config) and config.form is None and not is_guided

    def _wants_exact(self, config: Config) -> bool:
        """Whether a complete table is to be fitted exactly, as it is if no option limits it."""
        if self.exact is not None:
            return self.exact
        is_limited = config.graph_weight is not None or config.max_nodes is not None
        return self._may_rewrite(config) and not is_limited
