"""Formulas as the named parts of a written graph."""

from collections.abc import Callable, Sequence

from learner.citre.formulas import Condition, Formula
from learner.graph import NO, YES, Builder, Graph
from learner.written import Literal, Written, decision_list


class Parts:
    """Makes a part of each compound formula, once. `number` gives a condition's test."""

    def __init__(self, number: Callable[[Condition], int]) -> None:
        self._number = number
        self._parts: dict[Graph, int] = {}

    def literal(self, formula: Formula) -> Literal:
        """The test or part to ask, and the outcome for which the formula holds."""
        if isinstance(formula, Condition):
            return self._number(formula), formula.outcome
        if formula.operator == "not":
            test, outcome = self.literal(formula.parts[0])
            return test, not outcome
        return ~self._parts.setdefault(self._definition(formula), len(self._parts)), True

    def _definition(self, formula: Formula) -> Graph:
        if formula.operator == "xor":
            build, even, odd = Builder(), NO, YES
            for test, outcome in map(self.literal, reversed(formula.parts)):
                low, high = (even, odd) if outcome else (odd, even)
                even, odd = build.node(test, low, high), build.node(test, high, low)
            return build.graph(even)
        terms = (formula,) if formula.operator == "and" else formula.parts
        factors = (term.parts if term.operator == "and" else (term,) for term in terms)
        return decision_list([([*map(self.literal, term)], YES) for term in factors], NO)

    def written(self, graph: Graph, formulas: Sequence[Formula]) -> Written:
        """A graph whose tests index `formulas`, with the parts made so far and those it needs."""
        literals = {test: self.literal(formulas[test]) for _, (test, _, _) in graph.top_down()}
        nodes = []
        for formula, low, high in graph.nodes:
            test, outcome = literals[formula]
            nodes.append((test, low, high) if outcome else (test, high, low))
        return Written(tuple(nodes), (graph.root,), parts=tuple(self._parts))
