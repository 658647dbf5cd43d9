"""The model that a printed, edited or typed text describes. Nothing in a text is ever run."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import groupby
from typing import Any

import numpy as np

from learner.graph import NO, YES, Graph, trimmed
from learner.model.fitted import Fitted
from learner.model.points import point_tables, possible_scores
from learner.model.readouts import Formula, Grades, Readout, Softmax, Table
from learner.text.answers import Outcome
from learner.text.bodies import (
    CardBody,
    GraphBody,
    Group,
    Leaves,
    RulesBody,
    ends_in_points,
    is_band,
    is_header,
)
from learner.text.formulas import Reading, match_formula, read_formula
from learner.text.resolving import Resolver
from learner.text.syntax import Statement
from learner.written import Count, Form, Written, card_of, decision_list

MAX_CHARACTERS = 1 << 24
MAX_COLUMNS = 1 << 20

_MARGIN = re.compile(r"[\s|]*(?:[-*\u2022]\s+(?=[^\W\d]|['\"]))?")
_CONTINUES = re.compile(r"(and(?!\s+if\b)|or)\s", re.IGNORECASE)
_SKIPPED = re.compile(r"#.*|note ?:.*|[-=:_+| ]*", re.IGNORECASE)
_PROSE = re.compile(r"(add up|a total of|every total)\b", re.IGNORECASE)

# A written model, its form, its readout, and further fields of its target.
Output = tuple[Written, Form, Readout, dict[str, Any]]


@dataclass
class Section:
    """The statements of one output."""

    outcome: Outcome
    statements: list[Statement] = field(default_factory=list)
    formulas: list[Reading] = field(default_factory=list)
    is_card: bool = False


def parse(text: str) -> Fitted:
    """The model of a text. Raises `ValueError`, with the line and what was expected there."""
    if not isinstance(text, str):
        raise TypeError(
            f"Expected the text of a model, not a {type(text).__name__}. To read a file, use learner.load."
        )
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"The text of a model has at most {MAX_CHARACTERS:,} characters.")
    return _Parser(text).model()


def _logical_lines(text: str) -> Iterator[tuple[int, str, int, bool]]:
    """Each line with those that continue it: its number, text, indent, and whether a gap is above."""
    found: list[tuple[int, list[str], int, bool]] = []
    is_gap = True
    for number, line in enumerate(text.removeprefix("\ufeff").expandtabs().splitlines(), 1):
        indent = _MARGIN.match(line).end()  # type: ignore[union-attr]
        line = line[indent:].rstrip()
        if _SKIPPED.fullmatch(" ".join(line.split())):
            is_gap |= not line
        elif found and (found[-1][1][-1][-1] in ",;" or _CONTINUES.match(line)):
            found[-1][1].append(line)
            is_gap = False
        else:
            found.append((number, [line], indent, is_gap))
            is_gap = False
    is_spaced = all(gap for *_, gap in found)  # then the gaps mean nothing
    return ((n, " ".join(lines), indent, gap and not is_spaced) for n, lines, indent, gap in found)


class _Parser:
    def __init__(self, text: str) -> None:
        self.resolver = Resolver()
        self.sections: list[Section] = []
        self.definitions: dict[str, list[Statement]] = {}
        self.monotone: dict[str, int] = {}
        self.min_rows: float | None = None
        self.has_outputs = False
        self.notes: list[str] = []
        definition: list[Statement] = []  # which a gap ends
        for number, line, indent, follows_gap in _logical_lines(text):
            words = " ".join(line.split())
            formula = match_formula(words)
            statement = Statement(number, line, indent, follows_gap)
            if self._read_heading(statement):
                continue
            if not self.sections:
                self.sections.append(Section(Outcome(statement)))
            section = self.sections[-1]
            if formula or _PROSE.match(words):
                section.is_card = True
                section.formulas += [read_formula(formula, statement)] if formula else []
            elif self._read_declaration(statement, section.outcome):
                statement.finish()
            elif statement.peek().kind == "part" and statement.sees("means", ahead=1):
                if statement.peek().value in self.definitions:
                    raise statement.fault("this part is defined twice")
                definition = self.definitions[statement.peek().value] = [statement]
            elif definition and (not statement.follows_gap or statement.sees("[")):
                definition.append(statement)
            else:
                definition = []
                section.statements.append(statement)
        if not any(section.statements or section.formulas for section in self.sections):
            raise ValueError("The text has no lines of a model, such as 'age >= 65  +1'.")

    def _read_heading(self, statement: Statement) -> bool:
        if type(statement.peek().value) is int and statement.sees("outputs", ahead=1):
            self.has_outputs = True
            return True
        if not (phrase := statement.take("risk that", "class of", "amount of")):
            return False
        outcome = Outcome(statement, statement.name("the target's name", ("(",)))
        outcome.task = {"risk that": "risk", "class of": "classes", "amount of": "amount"}[phrase]
        if phrase == "risk that" and statement.take("=", "is"):
            statement.takes_numbers = False
            outcome.event = statement.value()
        has_size = statement.sees(":") and statement.sees(
            "test", "tests", "test.", "tests.", ahead=2
        )
        if not (has_size or statement.is_done or (statement.take(":") and statement.is_done)):
            statement.at = 0  # a line on a column such as "amount of loan"
            return False
        if self.sections and not self.has_outputs:
            if self.sections[-1].outcome.task or len(self.sections[-1].statements) > 1:
                raise statement.fault("a heading stands first, and a text has only one")
            self.sections.pop()  # a title
        self.sections.append(Section(outcome))
        return True

    def _read_declaration(self, statement: Statement, outcome: Outcome) -> bool:
        resolver, statement.takes_numbers = self.resolver, False
        if phrase := statement.take("classes :", "classes , from the lowest :"):
            outcome.is_ordered, classes = "lowest" in phrase, list[Any]()
            while not classes or statement.take(","):
                classes.append(statement.value(("(",)))
                if statement.take("( the event )"):
                    outcome.event = classes[-1]
            if len(set(classes)) < len(classes):
                raise statement.fault("a class is named twice")
            outcome.classes = classes
        elif statement.take("cutoff :"):
            cutoff = statement.peek()
            if cutoff.kind not in ("percent", "number") or not 0 <= cutoff.value <= 1:
                raise statement.expected("a risk from 0% to 100%")
            outcome.cutoff = float(statement.next().value)
        elif statement.take("exposure :"):
            outcome.exposure = statement.name()
            resolver.usage(outcome.exposure, statement).is_numeric = True
        elif statement.take("monotone :"):
            while not statement.is_done:
                name = statement.name(stops=("up ,", "down ,", "up \n", "down \n"))
                self.monotone[name] = 1 if statement.require("up", "down") == "up" else -1
                resolver.usage(name, statement).is_numeric = True
                statement.take(",")
        elif statement.take("least rows of a line :"):
            if statement.peek().kind != "number" or not 0 <= statement.peek().value < 1e18:
                raise statement.expected("a number of rows")
            self.min_rows = statement.next().value
        elif statement.take("special codes of"):
            usage, _ = resolver.usage(statement.name(), statement), statement.require(":")
            usage.special = statement.values()
        elif statement.take("levels of"):
            usage = resolver.usage(statement.name(stops=("that differ :",)), statement)
            usage.is_ranked = "lowest" in statement.require(
                ", from the lowest :", "that differ :", ":"
            )
            usage.levels = tuple(dict.fromkeys(statement.values()))
        elif statement.take("columns of 1 or 0 :"):
            while not statement.is_done:
                resolver.usage(statement.name(), statement).is_bit = True
                statement.take(",")
        elif statement.take("columns of yes or no hold 1 or 0"):
            resolver.are_flags_bits = True
        elif statement.take("columns by position : x0 to"):
            last = re.fullmatch(r"x(\d{1,7})", statement.peek().text)
            if not last or int(last[1]) >= MAX_COLUMNS:
                raise statement.expected("the last column, such as x9")
            resolver.width, _ = int(last[1]) + 1, statement.next()
        elif statement.take("a blank counts as :"):
            while not statement.is_done:
                resolver.note_stand_in(statement.condition(), statement)
                statement.take(";")
        elif phrase := statement.take(
            "a blank yes/no value counts as", "a blank category counts as"
        ):
            resolver.is_blank_no |= "yes/no" in phrase
            resolver.is_blank_unlisted |= "category" in phrase
            statement.at = len(statement.tokens)
        else:
            statement.takes_numbers = True
            return False
        return True

    def model(self) -> Fitted:
        resolver = self.resolver
        builders = [self._read_section(section) for section in self.sections]
        part_builders = [self._read_part(own) for own in self.definitions.values()]
        resolver.settle()
        parts = []
        for name, build in zip(self.definitions, part_builders, strict=True):
            parts.append(build())
            resolver.parts[name] = len(resolver.parts)
        outputs = [output for build in builders for output in build()]
        names = tuple(self.definitions)
        singles = [
            replace(own[0], names=names).with_definitions(parts).output(0) for own in outputs
        ]
        written = Written.joined(singles)[0] if len(singles) > 1 else singles[0]
        asked, found = written.asked(), list(resolver.tests)
        written = written.renumbered({test: at for at, test in enumerate(asked)}.__getitem__)
        columns, tests = tuple(resolver.columns.values()), tuple(found[test] for test in asked)
        targets = tuple(
            Fitted.uncounted(columns, tests, written.output(at), form, readout, **facts).target
            for at, (_, form, readout, facts) in enumerate(outputs)
        )
        if len({target.name for target in targets}) < len(targets):
            raise self.sections[-1].outcome.statement.fault("two outputs have the same name")
        return Fitted(
            columns,
            tests,
            written,
            targets,
            notes=tuple(self.notes),
            method="parsed",
            is_named=resolver.width is None,
            monotone={resolver.columns[name].index: way for name, way in self.monotone.items()},
            min_rows=self.min_rows,
        )

    def _read_part(self, statements: list[Statement]) -> Callable[[], Graph | Count]:
        first, resolver = statements[0], self.resolver
        first.at = 2
        if not any(statement.has("->") for statement in statements):
            group = Group.read_title(first)
            first.take(":")
            for statement in statements:
                group.read_items(statement, resolver)
            if not group.items:
                raise first.expected("a condition")
            if group.accepts:
                return lambda: group.count(resolver)
            return lambda: decision_list(group.rules(resolver, YES), NO)
        body = GraphBody(statements[bool(first.take(":")) :], resolver, has_titles=False)
        ends = {}
        for leaf, (answer, statement) in enumerate(body.leaves.statements.items()):
            if answer.label not in ("holds", "fails"):
                raise statement.fault("a part's branches end in 'holds' or 'fails'")
            ends[~leaf] = YES if answer.label == "holds" else NO

        def build() -> Graph:
            nodes, (root,) = body.build()
            renamed = [
                (test, ends.get(low, low), ends.get(high, high)) for test, low, high in nodes
            ]
            return trimmed(renamed, ends.get(root, root))

        return build

    def _read_section(self, section: Section) -> Callable[[], list[Output]]:
        """Read an output's statements. The result builds it, once the columns are settled."""
        statements, outcome, resolver = section.statements, section.outcome, self.resolver
        has_points = any(map(ends_in_points, statements))
        if (
            has_points
            and len(statements) > 1
            and statements[1].follows_gap
            and _is_title(statements[0])
        ):
            statements = statements[1:]
        is_card = section.is_card or has_points
        if not is_card and any(
            own.sees("otherwise", "else")
            or (own.has(":") and own.has("if") and not own.has(", if"))
            for own in statements
        ):
            rules = RulesBody(statements, resolver)
            return lambda: [self._rules_output(rules, outcome)]
        if is_card or not any(own.has("->") and not is_band(own) for own in statements):
            is_softmax = any(formula.link == "softmax" for formula in section.formulas)
            if is_softmax and not outcome.classes:
                raise section.formulas[0].statement.fault(
                    "expected a line such as 'Classes: a, b, c' too"
                )
            card = CardBody(statements, resolver, len(outcome.classes) if is_softmax else 1)
            if not section.formulas:
                card.read_bands()
            return lambda: [self._card_output(card, section)]
        graph = GraphBody(statements, resolver, has_titles=self.has_outputs and not outcome.task)

        def build() -> list[Output]:
            nodes, roots = graph.build()
            facts, table = self._table(graph.leaves, outcome)
            return [
                (
                    Written(nodes, (root,)),
                    "graph",
                    table,
                    facts | ({"name": name} if name is not None else {}),
                )
                for name, root in zip(graph.roots, roots, strict=True)
            ]

        return build

    def _facts(self, outcome: Outcome, leaves: Leaves | None = None) -> dict[str, Any]:
        facts = outcome.settle(list(leaves.statements) if leaves else ())
        if outcome.exposure is not None:
            facts["exposure"] = self.resolver.columns[outcome.exposure]
            if facts["exposure"].kind not in ("float", "integer"):
                raise outcome.statement.fault(f"the exposure {outcome.exposure!r} must be a number")
        return facts

    def _table(self, leaves: Leaves, outcome: Outcome) -> tuple[dict[str, Any], Table]:
        facts = self._facts(outcome, leaves)
        return facts, Table(np.array([outcome.values(*pair) for pair in leaves.statements.items()]))

    def _rules_output(self, rules: RulesBody, outcome: Outcome) -> Output:
        facts, table = self._table(rules.leaves, outcome)
        if not (rules.steps and rules.steps[0][0].accepts):
            return Written.of(rules.build()), "rules", table, facts
        group, leaf, _ = rules.steps[0]
        count = group.count(self.resolver)
        card = card_of(count.lines)
        leaves = rules.otherwise, leaf
        readout = _by_total(
            table, card.scores(), count.period, lambda t: leaves[t in count.accepted]
        )
        return card, "card", readout, facts

    def _card_output(self, card: CardBody, section: Section) -> Output:
        outcome, formulas, start = section.outcome, section.formulas, card.start or (Fraction(0),)
        links = {formula.link for formula in formulas}
        if len(formulas) > 1 and (links != {"logit"} or len({f.step for f in formulas}) > 1):
            raise formulas[-1].statement.fault(
                "a card has one formula, or one for each grade with the same step"
            )
        link = formulas[0].link if formulas else None
        wanted = {
            "logit": "risk" if len(formulas) == 1 else "classes",
            "softmax": "classes",
            "log": "amount",
            "identity": "amount",
        }.get(link or "")
        if wanted and outcome.task and (outcome.task == "amount") != (wanted == "amount"):
            raise formulas[0].statement.fault("this formula does not fit the heading")
        outcome.task = wanted or outcome.task
        is_sum = link == "identity" or not (
            link or card.bands or outcome.classes or outcome.task in ("risk", "classes")
        )
        unit = card.unit() if is_sum else Fraction(1, card.unit(*start).denominator)
        if unit != 1 and not is_sum:
            self.notes.append(
                f"The points were multiplied by {unit.denominator} to make them whole."
            )
        lines, line_facts = card.build(unit)
        try:
            tables = point_tables(lines, list(self.resolver.tests))
        except ValueError as error:
            raise outcome.statement.fault(
                f"{error} of their smallest step. Give them fewer digits"
            ) from None
        readout: Readout
        if card.bands:
            facts, table = self._table(card.leaves, outcome)
            scores = possible_scores(tables).tolist()
            if card.period and (unit != 1 or start[0]):
                raise card.bands[0][2].fault("remainders need whole points, and no start")
            readout = _by_total(
                table, scores, card.period, lambda t: card.band_of(t * unit + start[0])
            )
        else:
            facts = self._facts(outcome)
            readout = _formula_readout(section, unit, start, is_sum)
            facts["has_formula"] = bool(formulas) or is_sum
        return card_of(lines), "card", readout, facts | {"lines": line_facts}


def _is_title(statement: Statement) -> bool:
    return all(token.kind == "word" for token in statement.tokens) and not is_header(statement)


def _by_total(
    table: Table, scores: list[int], period: int | None, leaf_of: Callable[[int], int]
) -> Table:
    """The table that gives each score, or each remainder, the values of its leaf."""
    if period:
        return Table(table.values[[leaf_of(total) for total in range(period)]], period=period)
    runs = [(leaf, list(run)[-1]) for leaf, run in groupby(scores, leaf_of)]
    return Table(table.values[[leaf for leaf, _ in runs]], tuple(top for _, top in runs[:-1]))


def _formula_readout(
    section: Section, unit: Fraction, start: Sequence[Fraction], is_sum: bool
) -> Readout:
    """The readout of a card whose points are counted in units."""
    outcome, formulas = section.outcome, section.formulas
    link, base, step, limits, statement = (
        formulas[0]
        if formulas
        else Reading("", Fraction(0), Fraction(1), (-math.inf, math.inf), outcome.statement)
    )
    if is_sum:
        return Formula("identity", float(base + step * start[0]), float(step * unit), limits)
    whole, count = [int(own / unit) for own in start], len(outcome.classes)
    if max(map(abs, whole)) > 2**30:
        raise statement.fault("the card starts from too many points")
    if link == "softmax":
        if step < 0:
            raise statement.fault("the step must be above 0")
        return Softmax(tuple(whole) if len(whole) == count else (0,) * count, float(step * unit))
    if link == "log":
        factor = step if unit == 1 else math.expm1(math.log1p(step) * unit)
        return Formula("log", float(base), float(factor), limits, whole[0])
    if count == 2 and not (outcome.is_ordered and statement.sees("chance of")):
        return Formula("logit", float(base), float(step * unit), start=whole[0])
    cutoffs = [float(-own.base - step * start[0]) for own in formulas] or [
        *map(float, range(count - 1))
    ]
    if not outcome.is_ordered or len(cutoffs) != count - 1 or cutoffs != sorted(cutoffs):
        raise statement.fault(
            "one column of points needs two classes, or 'Classes, from the lowest:' and a falling "
            "chance above each grade but the last"
        )
    return Grades(float(step * unit), tuple(cutoffs))
