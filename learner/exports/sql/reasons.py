"""The reasons of a card in SQL: the columns that add most to each row's risk or amount.

Each column gets a rank, which is what it adds times a power of ten, plus a code of its own. The
codes fall from column to column, so no two ranks are equal and a tie goes to the earlier column.
"""

from collections.abc import Callable, Sequence
from functools import partial

from learner.exports.program import word
from learner.exports.sql.dialect import BREAK, Dialect, Expression, Names, call, case, enclose
from learner.model import Fitted
from learner.reasons import reason_plan
from learner.written import Line


class Reasons:
    """The definitions and scores that find the reasons. `write` gives the sum of some lines."""

    def __init__(
        self, model: Fitted, sql: Dialect, count: int, write: Callable[[Sequence[Line], Names], str]
    ) -> None:
        self.sql, self.count, self.write, self.plan = sql, count, write, reason_plan(model)
        columns = self.plan.columns
        self.radix = 10 ** len(str(len(columns)))
        self.names = {len(columns) - at: own.column.name for at, own in enumerate(columns)}
        self.ranks = [f"rank{code}_{word(name)}" for code, name in self.names.items()]
        self.definitions: dict[str, Expression] = {}
        start = Line((), (int(model.target.readout.start),))
        self.scores: dict[str, Expression] = {"total": partial(write, [start, *model.card])}
        self.is_limited = self.plan.floor is not None or self.plan.ceiling is not None
        if self.is_limited:
            self.definitions["points"] = partial(write, model.card)
        self.definitions |= {name: partial(self._rank, at) for at, name in enumerate(self.ranks)}
        last = min(count, len(columns))
        for place in range(1, last + 1):
            name, rank = f"reason{place}", partial(self._highest_rank, place)
            if place < last:
                self.definitions[name] = rank
            self.scores[name] = rank if place == last else partial(_handed_on, name)

    def _rank(self, at: int, of: Names) -> str:
        plan, own = self.plan, self.plan.columns[at]
        least = call(self.sql.LEAST, [self.write(other, of) for other in own.alternatives])
        adds = enclose("(", [self.write(own.lines, of), f"- ({least})"])
        if self.is_limited:
            score = f"{plan.sign} * {of('points')}"
            checks = []
            if plan.floor is not None:
                checks.append(f"{score} > {plan.floor}")
            if plan.ceiling is not None:
                checks.append(f"{score} - {adds} < {plan.ceiling}")
            adds = case([(" AND ".join(checks), adds)], "0")
        return f"{len(self.ranks) - at} + {self.radix} * {adds}"

    def _highest_rank(self, place: int, of: Names) -> str:
        """The highest rank below that of the reason before."""
        ranks = [*map(of, self.ranks)]
        if place > 1:
            before = of(f"reason{place - 1}")
            ranks = [BREAK + "  " + case([(f"{rank} < {before}", rank)], "0") for rank in ranks]
        return call(self.sql.GREATEST, ranks)

    def columns(self, score: Names) -> dict[str, str]:
        """The total and the name of each reason, from the last step."""
        sql, found = self.sql, {"total": f"CAST({score('total')} AS INTEGER)"}
        arms = [f"WHEN {code} THEN {sql.text(name)}" for code, name in self.names.items()]
        for place in range(1, self.count + 1):
            name = "NULLIF('', '')"  # a NULL of the type of text
            if place <= len(self.ranks):
                rank = score(f"reason{place}")
                code = case([(f"{rank} > {self.radix}", f"{rank} % {self.radix}")])
                name = enclose(f"CASE {code}", arms, "END")
            found[f"reason_{place}"] = name
        return found


def _handed_on(name: str, of: Names) -> str:
    return of(name)
