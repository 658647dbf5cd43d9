"""`Model`: a fitted model, with the methods that print, explain and export it."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from learner.model import Fitted
from learner.model.scaling import scale_card
from learner.text.card_rows import line_records
from learner.text.printing import model_text
from learner.text.view import summary

if TYPE_CHECKING:
    import robdd
    from learner import evaluation, exports
    from learner.reasons import Bounds, Counterfactual, Difference, Explanation, Reasons, Verdict

MAX_SAVED_ORDERED_NODES = 50_000


class Model(Fitted):
    """What `fit` returns: it predicts, prints, explains and exports itself.

    >>> import learner
    >>> model = learner.fit({"age": list(range(60))}, ["young"] * 30 + ["old"] * 30)
    >>> model.classes, model.features, model.n_nodes
    (['old', 'young'], ['age'], 1)
    >>> model.predict({"age": [5, 50]}).tolist(), model.predict_one({"age": 29})
    (['young', 'old'], 'young')
    """

    @classmethod
    def of(cls, fitted: Fitted) -> Self:
        return cls(**{field.name: getattr(fitted, field.name) for field in fields(fitted)})

    def __str__(self) -> str:
        return model_text(self)

    def __repr__(self) -> str:
        return f"<{summary(self)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        sealed = self._sealed
        return type(self), tuple(getattr(sealed, field.name) for field in fields(sealed))

    @cached_property
    def _sealed(self) -> Self:
        """The model without its training rows, and with the counts that would have come from it."""
        from learner.exports.rules import counted_rules

        targets = tuple(map(replace, self.targets))  # copies, which have nothing cached
        bare = replace(self, written=replace(self.written), targets=targets, counters=())
        if not self.counters or self.outputs or not self.target.has_leaves:
            return bare
        if self.target.is_amount:
            return replace(bare, rule_counts=counted_rules(self))
        order = None
        with suppress(MemoryError):
            order = None if self.is_ordered else self.ordered_form(MAX_SAVED_ORDERED_NODES)
        return replace(bare, counted_order=order, rule_counts=counted_rules(self))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, which `learner.load` reads. The file is replaced atomically."""
        from learner.model import storage

        storage.save(self._sealed, path)

    @property
    def lines(self) -> list[dict[str, Any]]:
        """A card as one dict for each line: its words, points, standard error and training rows."""
        return line_records(self)

    def scaled(self, points: float = 600, odds: float = 19, double: float = 50) -> Self:
        """A risk card in whole points on a credit score's scale, where higher is safer.

        A total of `points` means `odds` to 1 against the event, and `double` more points double
        those odds. A note gives the most that the rounding moves any risk.
        """
        return scale_card(self, points, odds, double)

    def refit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        base_only: bool = False,
        *,
        groups: Any = None,
    ) -> Self:
        """A new model with the same lines, whose points, base and counts come from these rows.

        Pinned points stay. A graph or a list of rules gets new values at its leaves. `base_only`
        keeps all the points, and moves only the base. `groups` is as in `fit`.

        >>> card = parse("smoker  ?")
        >>> X, y = {"smoker": [True, False] * 40}, [1, 0] * 32 + [0, 1] * 8
        >>> card.refit(X, y).predict_proba({"smoker": [True, False]})[:, 1].round(1).tolist()
        [0.8, 0.2]
        """
        from learner.learn.refit import refit

        return self.of(refit(self, X, y, sample_weight, base_only, groups))

    def evaluate(
        self, X: Any, y: Any, sample_weight: Any = None, *, by: Any = None
    ) -> "evaluation.Evaluation":
        """How well the model does on these rows, and how far they have drifted since training.

        `by` names a column of `X` or gives a value for each row, and adds each group's figures.
        """
        from learner import evaluation

        return evaluation.evaluate(self, X, y, sample_weight, by)

    def to_report(
        self, X: Any = None, y: Any = None, sample_weight: Any = None, *, by: Any = None
    ) -> str:
        """One self-contained HTML page with the model, its figures and its checks."""
        from learner import exports

        return exports.to_report(self, X, y, sample_weight, by)

    def _repr_svg_(self) -> str | None:
        from learner import exports

        return exports.notebook_svg(self)

    def to_dot(self) -> str:
        """Graphviz source for a picture of the graph."""
        from learner import exports

        return exports.to_dot(self)

    def to_svg(self) -> str:
        """A picture of the graph as SVG. Needs Graphviz."""
        from learner import exports

        return exports.to_svg(self)

    def to_png(self, dpi: int = 96) -> bytes:
        """A picture of the graph as PNG. Needs Graphviz."""
        from learner import exports

        return exports.to_png(self, dpi)

    def to_rules(self, max_rules: int = 2000, *, X: Any = None, y: Any = None) -> "exports.Rules":
        """The model as rules, each with its support and accuracy."""
        from learner import exports

        return exports.to_rules(self, max_rules, X=X, y=y)

    def to_sql(
        self,
        table: str = "t",
        dialect: str = "sqlite",
        *,
        schema: str | None = None,
        output: str = "prediction",
        probabilities: bool = True,
        reasons: int = 0,
    ) -> str:
        """One query that returns the columns of `table`, the probabilities and the prediction."""
        from learner import exports

        return exports.to_sql(
            self,
            table,
            dialect,
            schema=schema,
            output=output,
            probabilities=probabilities,
            reasons=reasons,
        )

    def to_python(self) -> str:
        """The source of a module with `predict(row)` and no dependencies."""
        from learner import exports

        return exports.to_python(self)

    def to_verilog(self, module: str = "model") -> str:
        """A circuit with the table's own ports if its columns are bits, or else one a test."""
        from learner import exports

        return exports.to_verilog(self, module)

    def to_aiger(self) -> bytes:
        """The circuit of `to_verilog` in binary AIGER."""
        from learner import exports

        return exports.to_aiger(self)

    def to_pla(self) -> str:
        """The circuit of `to_verilog` as an Espresso PLA."""
        from learner import exports

        return exports.to_pla(self)

    def to_bdd(
        self, label: Any, bdd: "robdd.BDD | None" = None, output: Any = None
    ) -> "robdd.Function":
        """The function of the tests that is true where the model predicts `label`."""
        from learner import exports

        return exports.to_bdd(self, label, bdd, output)

    def explain(
        self, row: Any, label: Any = None, *, output: Any = None, node_limit: int | None = None
    ) -> "Explanation":
        """The path of `row`, what each column costs it, and columns that force its prediction."""
        from learner import reasons

        return reasons.explain(self.output(output), row, label, node_limit=node_limit)

    def counterfactual(
        self,
        row: Any,
        to: Any = None,
        fixed: Iterable[Any] = (),
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        output: Any = None,
        node_limit: int | None = None,
    ) -> "Counterfactual | None":
        """The fewest changes that give `row` another label, risk or amount; None if none can."""
        from learner import reasons

        model = self.output(output)
        return reasons.counterfactual(
            model, row, to, fixed, at_least=at_least, at_most=at_most, node_limit=node_limit
        )

    def reasons(self, X: Any, top: int = 3, *, output: Any = None) -> "Reasons":
        """For each row, the names of the columns that add most to its risk or amount."""
        from learner import reasons

        return reasons.reasons(self.output(output), X, top)

    def shap_values(
        self,
        X: Any,
        background: Any,
        *,
        on: str = "risk",
        output: Any = None,
        node_limit: int | None = None,
    ) -> np.ndarray:
        """Exact Shapley values: (rows, columns, classes), or (rows, columns) for an amount."""
        from learner import reasons

        model = self.output(output)
        return reasons.shap_values(model, X, background, on=on, node_limit=node_limit)

    def bounds(
        self,
        conditions: Any = None,
        label: Any = None,
        *,
        output: Any = None,
        node_limit: int | None = None,
    ) -> "Bounds":
        """The least and greatest risk or amount of any row that meets `conditions`."""
        from learner import reasons

        return reasons.bounds(self.output(output), conditions, label, node_limit=node_limit)

    def diff(
        self,
        other: "Model",
        *,
        max_rules: int | None = None,
        output: Any = None,
        node_limit: int | None = None,
    ) -> "Difference":
        """Where two models' labels differ, and their largest gap in risk or amount."""
        from learner import reasons

        return reasons.diff(self, other, max_rules=max_rules, output=output, node_limit=node_limit)

    def check_monotone(
        self,
        column: Any,
        label: Any = None,
        *,
        increasing: bool = True,
        order: Sequence[Any] | None = None,
        on: str = "risk",
        output: Any = None,
        node_limit: int | None = None,
    ) -> "Verdict":
        """Prove or refute that the risk, amount or label moves one way as `column` rises."""
        from learner import reasons

        model = self.output(output)
        return reasons.check_monotone(
            model, column, label, increasing=increasing, order=order, on=on, node_limit=node_limit
        )

    def check_ignores(
        self, column: Any, *, on: str = "risk", output: Any = None, node_limit: int | None = None
    ) -> "Verdict":
        """Prove or refute that `column` never changes the risk, amount or label."""
        from learner import reasons

        return reasons.check_ignores(self.output(output), column, on=on, node_limit=node_limit)

    def check_implies(
        self,
        conditions: Any,
        label: Any = None,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        output: Any = None,
        node_limit: int | None = None,
    ) -> "Verdict":
        """Prove or refute that all rows that meet `conditions` get `label`, or keep to a limit."""
        from learner import reasons

        model = self.output(output)
        return reasons.check_implies(
            model, conditions, label, at_least=at_least, at_most=at_most, node_limit=node_limit
        )


def parse(text: str) -> Model:
    """The model that a printed, edited or typed text describes.

    Raises `ValueError` with the line and what was expected there. Nothing in the text is run.

    >>> card = parse("age >= 65  +2\\nsex = female  +1")
    >>> card.totals({"age": [70, 30], "sex": ["female", "male"]}).tolist()
    [3, 0]
    """
    from learner.text import parsing

    return Model.of(parsing.parse(text))


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` wrote, or the text of one from a file named *.txt.

    Any other file raises `ValueError`.
    """
    name = os.fspath(path)
    if name.lower().endswith(".txt"):
        from learner.text.parsing import MAX_CHARACTERS

        try:
            with open(name, encoding="utf-8-sig") as file:
                text = file.read(MAX_CHARACTERS + 1)
            if not text.lstrip().startswith("{"):
                return parse(text)
        except UnicodeDecodeError:
            raise ValueError(f"{name} is not UTF-8 text. Save it again as UTF-8.") from None
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    from learner.model import storage

    return Model.of(storage.load(name))
