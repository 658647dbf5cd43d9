"""One output's model: a card or a label model, whichever is shorter, that obeys the analyst."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from learner.methods import amounts, leaves, obeying
from learner.methods.assembly import Solution, assemble
from learner.methods.auto import Auto
from learner.methods.cards import FirstCard, card_solution, first_card, prepared
from learner.methods.effort import Effort, Found
from learner.methods.finishing import finish, why_constant
from learner.methods.smog import Smog
from learner.model import Fitted
from learner.model.card_text import card_lines
from learner.model.words import Wording, wrong_weight
from learner.objective import card_tuning as tuning
from learner.objective.constraints import Constraints
from learner.objective.losses import Loss
from learner.sample import Sample
from learner.search.card_draft import Columns
from learner.table import Test, Training


class Choice:
    def __init__(
        self,
        training: Training,
        test_of: Callable[[int], Test],
        sample: Sample,
        effort: Effort,
        wanted: Constraints,
    ) -> None:
        self.training, self.test_of, self.sample = training, test_of, sample
        self.effort, self.wanted = effort, wanted

    def model(self, method: Auto | Smog) -> Fitted:
        may_be_card = isinstance(method, Auto) and self.effort.form in (None, "card")
        if self.training.amounts is not None:
            model = self._amount_card() if may_be_card else self._label_model(method)
            model = amounts.with_spread(model, self.training)
        elif may_be_card and self.training.class_count == 2:
            model = self._risk_model(method)
        else:
            model = self._label_model(method)
        is_late = model.stopped_early or self.effort.budget(0).late
        return replace(model, monotone=dict(self.wanted.monotone), stopped_early=is_late)

    def _amount_card(self) -> Fitted:
        notes: list[str] = []

        def grow(columns: Columns) -> FirstCard:
            first, notes[:] = amounts.first_amount_card(columns, self.effort)
            return first

        model = self._card(grow(prepared(self.sample, self.test_of, self.wanted)), grow)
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
            return self._label_model(method)
        saved = (first.flat_bits - first.bits) / first.flat_bits
        found = method.learn(self.sample, replace(self.effort, card_share=saved))
        seed = leaves.by_risk([found.seed, *found.rivals], found.objective, self.effort.budget(1e9))
        found = found._replace(seed=seed, rivals=())
        label_bits = replace(found.objective, sample=first.sample).leaf_score(seed)
        LOG.append(
            (
                label_bits,
                first.bits,
                first.taught_bits,
                first.flat_bits,
                len(first.draft),
                seed.written.size,
                first.sample.total,
            )
        )
        card_bits = first.taught_bits + tuning.FORM_BITS
        if seed.written.size and label_bits <= card_bits:
            free = self._finished(found, method)
            model = self._obeying(free)
            added = model and model.description_length.total - free.description_length.total
            if (
                model
                and label_bits + (added or 0) * first.sample.total / self.sample.total <= card_bits
            ):
                return model
        return self._card(first, grow)

    def _card(self, first: FirstCard, grow: Callable[[Columns], FirstCard]) -> Fitted:
        """The finished card. Two tests on one column can leave too few rows between them."""
        event = self.wanted.event
        while True:
            numbers, solution = card_solution(first, self.test_of, event)
            model = self._assembled([*map(self.test_of, numbers)], solution)
            short = self._short_line(model)
            if short is None:
                return model
            columns = first.draft.columns
            signs = columns.signs.copy()
            signs[numbers[solution.written.asked()[short]]] = np.nan
            first = grow(Columns(columns.sample, signs, columns.min_rows))

    def _short_line(self, card: Fitted) -> int | None:
        """The last test of a line that has fewer real rows than were asked for."""
        least = self.wanted.min_rows
        lines = card_lines(card, Wording(card)) if least else []
        return next(
            (line.literals[-1][0] for line in lines if (line.rows or 0) < (least or 0)), None
        )

    def _label_model(self, method: Auto | Smog) -> Fitted:
        model = self._obeying(self._finished(method.learn(self.sample, self.effort), method))
        if model is not None:
            return model
        if self.effort.form == "card":
            raise ValueError('No card obeys min_rows and monotone here. Use form="auto".')
        self.effort = replace(self.effort, form="graph")
        return self._label_model(method)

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
        if least is None and model.method == Auto.name and self.training.class_count == 2:
            least = min(tuning.MIN_ROWS, int(wrong_weight(model.target).sum()))
        if model.form == "rules" and wanted.monotone:
            model = mended(obeying.without_wrong_signs(model, wanted))
        if least:
            model = mended(obeying.with_enough_rows(model, least))
        if self.training.amounts is not None:
            model = mended(
                obeying.solution_of(model, values=amounts.leaf_means(model, self.training))
            )
        if wanted.monotone and (values := obeying.in_order(model, wanted)) is not None:
            model = mended(obeying.pooled(model, values))
        return model


LOG: list = []
