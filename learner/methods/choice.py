"""One output's model: a card or a label model, whichever is shorter, that obeys the analyst."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from learner.learn.assembly import Solution, assemble
from learner.methods import amounts, leaves, obeying
from learner.methods.auto import Auto
from learner.methods.cards import FirstCard, card_solution, first_card, longer_card, prepared
from learner.methods.effort import Effort, Found
from learner.methods.finishing import finish, why_constant
from learner.methods.lookups import crowded
from learner.methods.smog import Smog
from learner.model import Fitted
from learner.model.card_text import card_lines
from learner.model.words import Wording, wrong_weight
from learner.objective import tuning
from learner.objective.constraints import Constraints
from learner.objective.losses import Loss
from learner.sample import Sample
from learner.search.card_draft import Columns
from learner.table import Test, Training


@dataclass(frozen=True)
class Choice:
    training: Training
    test_of: Callable[[int], Test]
    sample: Sample
    effort: Effort
    wanted: Constraints

    def model(self, method: Auto | Smog) -> Fitted:
        may_be_card = isinstance(method, Auto) and self.effort.form in (None, "card")
        if self.training.amounts is not None:
            model = self._amount_card(method) if may_be_card else self._label_model(method)
            model = amounts.with_spread(model, self.training)
        elif may_be_card and self.training.class_count == 2:
            model = self._risk_model(method)
        else:
            model = self._label_model(method)
        is_late = model.stopped_early or self.effort.budget(0).late
        return replace(model, monotone=dict(self.wanted.monotone), stopped_early=is_late)

    def _amount_card(self, method: Auto | Smog) -> Fitted:
        notes: list[str] = []

        def grow(columns: Columns) -> FirstCard:
            first, notes[:] = amounts.first_amount_card(columns, self.effort)
            return first

        model = self._card(grow(prepared(self.sample, self.test_of, self.wanted)), grow)
        if not model.n_nodes and self.effort.form is None and not notes:
            as_graph = replace(self, effort=replace(self.effort, form="graph"))
            graph = as_graph._label_model(method)  # of its bands, where a parity would show
            if graph.n_nodes and not graph.is_doubtful:
                return graph
        if not model.n_nodes:
            is_plain = not np.ptp(self.sample.row_amounts)
            notes.append(why_constant(is_plain, self.sample, self.effort, "amount"))
        return replace(model, notes=(*model.notes, *notes))

    def _risk_model(self, method: Auto | Smog) -> Fitted:
        """Both kinds are judged on the card's rows, the card by its teacher's code."""

        def grow(columns: Columns) -> FirstCard:
            sample = columns.sample
            loss = Loss("logit", sample.row_classes.astype(float), sample.row_weights)
            return first_card(columns, loss, self.effort)

        first = grow(prepared(self.sample, self.test_of, self.wanted))
        if not len(first.draft):
            return self._label_model(method, lambda: self._card(first, grow))
        found = method.learn(self.sample, replace(self.effort, rival=first))
        asked = [*map(self.test_of, found.seed.written.asked())]
        has_bands = crowded(asked, max(tuning.REFINED_TESTS, len(asked) // 2))  # a finish may gain
        seed = leaves.by_risk([found.seed, *found.rivals], found.objective, self.effort.budget(1e9))
        found = found._replace(seed=seed, rivals=())
        objective = replace(found.objective, sample=first.sample)
        label_bits, own_bits = objective.leaf_score(seed), objective.bits(seed)
        label_bits += np.multiply(tuning.FLATTERY, [own_bits, max(label_bits - own_bits, 0)]).min()
        is_close = first.rival_bits < tuning.MARGIN * label_bits
        is_long = self.effort.max_nodes is None and seed.written.size > first.limit
        if is_close and is_long and first.is_full:
            first = longer_card(first, seed.written.size)  # then neither would fit on a page
        if seed.written.size and (label_bits <= first.rival_bits or has_bands):
            free, scale = self._finished(found, method), first.sample.total / self.sample.total
            if model := self._obeying(free):
                before, after = (scale * m.description_length.total for m in (free, model))
                if (after if has_bands else label_bits + after - before) <= first.rival_bits:
                    return model
        return self._card(first, grow)

    def _card(self, first: FirstCard, grow: Callable[[Columns], FirstCard]) -> Fitted:
        """The finished card. Two tests on one column can leave too few rows between them."""
        event = self.wanted.event
        while True:
            numbers, tests, solution = card_solution(first, self.training, self.test_of, event)
            model = self._assembled(tests, solution)
            short = self._short_line(model)
            if short is None:
                return model
            first = grow(first.draft.columns.without(numbers[solution.written.asked()[short]]))

    def _short_line(self, card: Fitted) -> int | None:
        """The last test of a line that has fewer real rows than were asked for."""
        least = self.wanted.min_rows
        lines = card_lines(card, Wording(card)) if least else []
        return next(
            (line.literals[-1][0] for line in lines if (line.rows or 0) < (least or 0)), None
        )

    def _label_model(
        self, method: Auto | Smog, otherwise: Callable[[], Fitted] | None = None
    ) -> Fitted:
        found = method.learn(self.sample, self.effort)
        models = [self._obeying(self._finished(found, method))]
        is_graded = bool(self.wanted.monotone) or self.training.amounts is not None
        is_graded |= isinstance(method, Auto) and self.effort.form is not None  # no card has risks
        if self.effort.form != "card" and (models[0] is None or is_graded):
            for is_deferred in (False, True)[: 1 + bool(self.wanted.monotone)]:
                models.append(self._obeying(self._leaning_tree(found, is_deferred)))
        if not any(models) and otherwise:
            return otherwise()
        if not any(models):
            raise ValueError('No card obeys min_rows and monotone here. Use form="auto".')
        return min(filter(None, models), key=lambda model: model.description_length.total)

    def _leaning_tree(self, found: Found, is_deferred: bool) -> Fitted:
        """A tree that splits by risk or amount, and never against `monotone`.

        Mending it costs little, where mending a graph that has learned a dip may level it.
        If `is_deferred` it asks the other columns first, so that a step along a monotone column
        leads to few other leaves.
        """
        objective, classes = (
            replace(found.objective, form="graph"),
            np.arange(self.sample.class_count),
        )
        worths = classes if self.wanted.event is None else classes == self.wanted.event
        leanings = np.outer(worths, self.wanted.signs(self.sample, self.test_of))
        seed = objective.constant
        barred = np.where(leanings.any(0), np.nan, leanings)
        for stage in [barred] * is_deferred + [leanings]:
            seed = leaves.split_by_risk(seed, objective, self.effort.budget(1e9), stage)
        asked = seed.written.asked()
        written, labels = leaves.with_leaves(seed)
        tree = Solution(written.renumbered(asked.index), "graph", objective.bits(seed), labels)
        model = self._assembled([*map(self.test_of, asked)], tree)
        if self.effort.form != "rules":
            return model
        rules = obeying.solution_of(model, obeying.as_rules(model, self.effort.node_limit))
        return self._assembled(model.tests, replace(rules, form="rules"))

    def _finished(self, found: Found, method: Auto | Smog) -> Fitted:
        return finish(self.training, self.test_of, found, self.effort, method.name, self.wanted)

    def _assembled(self, tests: Sequence[Test], solution: Solution) -> Fitted:
        return assemble(self.training, tests, solution, self.wanted)

    def _obeying(self, model: Fitted) -> Fitted | None:
        """A label model, mended to obey the constraints; None for a tally that does not."""
        wanted, least = self.wanted, self.wanted.min_rows

        def mended(solution: Solution | None) -> Fitted:
            if solution is None:
                return model
            new = self._assembled(model.tests, solution)
            return replace(
                new, notes=model.notes, method=model.method, is_doubtful=model.is_doubtful
            )

        if model.form == "card":
            is_short = (
                model.target.leaves.rows.min() < (least or 0) or self._short_line(model) is not None
            )
            return (
                None
                if is_short or (wanted.monotone and obeying.in_order(model, wanted) is not None)
                else model
            )
        is_risk = self.training.amounts is None and self.training.class_count == 2
        if least is None and model.method == Auto.name and is_risk:
            least = min(tuning.MIN_ROWS, int(wrong_weight(model.target).sum()))
        if least:
            model = mended(obeying.with_enough_rows(model, least))
        if self.training.amounts is not None:
            model = mended(
                obeying.solution_of(model, values=amounts.leaf_means(model, self.training))
            )
        if wanted.monotone and (values := obeying.in_order(model, wanted)) is not None:
            model = mended(obeying.pooled(model, values))
        return model
