"""The model that a printed, edited or typed text describes. Nothing in a text is ever run.

The lines are sorted into headings, declarations, formulas, parts and the body of each output. Then
all conditions are read, which settles the kind of each column, and only then is anything built.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any

from learner.graph import NO, YES
from learner.model.fitted import Fitted
from learner.table.column import Column
from learner.text.parsing.answers import Output, TargetText
from learner.text.parsing.cards import CardReader, ends_in_points, starts_bands
from learner.text.parsing.formulas import Reading, read_formula
from learner.text.parsing.graphs import GraphReader, RulesReader, read_part, rules_of_clause
from learner.text.parsing.resolving import Resolver
from learner.text.parsing.syntax import Atom, Statement
from learner.written import Written, decision_list, part_letters

MAX_CHARACTERS = 1 << 24
MAX_COLUMNS = 1 << 20

# Spaces, bars, and any bullet or number of a list.
_MARGIN = re.compile(r"""^[\s|]*(?:(?:[-*\u2022]|\d\d?[.)])\s+(?=[^\W\d]|['"]))?""")
_CONTINUES = re.compile(r"(and(?!\s+if\b)|or)\s", re.IGNORECASE)
_SKIPPED = re.compile(r"#.*|note\s*:.*|[-=:_+|\s]*", re.IGNORECASE)
_HEADINGS = {"risk that": "risk", "class of": "classes", "amount of": "amount"}


@dataclass
class Section:
    """The statements of one output, or of several that share a graph."""

    target: TargetText
    statements: list[Statement] = field(default_factory=list)
    formulas: list[Reading] = field(default_factory=list)
    is_card: bool = False


def parse(text: str) -> Fitted:
    """The model of a text. Raises `ValueError`, with the line and what was expected there."""
    if not isinstance(text, str):
        raise TypeError(f"Expected text, not a {type(text).__name__}. To read a file, use load.")
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"The text of a model has at most {MAX_CHARACTERS:,} characters.")
    parser = _Parser()
    for statement in _statements(text):
        with statement.blamed():
            parser.read(statement)
    return parser.model()


def _statements(text: str) -> Iterator[Statement]:
    """Each line, joined with those that continue it."""
    found: list[tuple[int, list[str], int, bool]] = []
    follows_gap = True
    for number, whole in enumerate(text.removeprefix("\ufeff").expandtabs().splitlines(), 1):
        line = _MARGIN.sub("", whole)
        indent, line = len(whole) - len(line), line.rstrip()
        if _SKIPPED.fullmatch(line):
            follows_gap |= not line
            continue
        if found and (found[-1][1][-1].endswith((",", ";")) or _CONTINUES.match(line)):
            found[-1][1].append(line)
        else:
            found.append((number, [line], indent, follows_gap))
        follows_gap = False
    is_spaced = all(gap for *_, gap in found)  # then the gaps mean nothing
    for number, lines, indent, gap in found:
        yield Statement(number, " ".join(lines), indent, gap and not is_spaced)


class _Parser:
    def __init__(self) -> None:
        self.resolver = Resolver()
        self.sections: list[Section] = []
        self.has_outputs = False
        self.definitions: dict[str, list[Statement]] = {}
        self.definition: list[Statement] = []  # the one that the next line may continue
        self.monotone: dict[str, int] = {}
        self.min_rows: float | None = None

    def read(self, statement: Statement) -> None:
        if self._read_heading(statement):
            return
        if not self.sections:
            self.sections.append(Section(TargetText(statement)))
        section, first = self.sections[-1], statement.peek()
        if formula := read_formula(statement):
            section.is_card = True
            section.formulas.append(formula)
        elif statement.sees("add up", "a total of", "every total"):
            section.is_card = True
        elif self._declare_target(statement, section.target) or self._declare_columns(statement):
            statement.finish()
        elif first.kind == "part" and statement.sees("means", ahead=1):
            if first.value in self.definitions:
                raise ValueError("this part is defined twice")
            statement.at += 2
            self.definition = self.definitions[first.value] = [statement]
        elif self.definition and (not statement.follows_gap or statement.sees("[")):
            self.definition.append(statement)
        else:
            self.definition = []
            section.statements.append(statement)

    def _read_heading(self, statement: Statement) -> bool:
        if statement.peek().kind == "number" and statement.sees("outputs", ahead=1):
            self.has_outputs = True
            return True
        if not (phrase := statement.take(*_HEADINGS)):
            return False
        target = TargetText(statement, statement.name("the target's name"), _HEADINGS[phrase])
        if target.task == "risk" and statement.take("=", "is"):
            target.event = statement.value()
        has_size = statement.take(":") and statement.peek(1).text.startswith("test")
        if not (has_size or statement.is_done):
            statement.at = 0  # a line on a column such as "amount of loan"
            return False
        if self.sections and not self.has_outputs:
            above = self.sections.pop()  # it may only be a title
            if above.target.task or [*map(ends_in_points, above.statements)] != [False]:
                raise ValueError("a heading stands first, and a text has only one")
        self.sections.append(Section(target))
        return True

    def _declare_target(self, statement: Statement, target: TargetText) -> bool:
        if phrase := statement.take("classes :", "classes , from the lowest :"):
            target.is_ordered, target.classes = "lowest" in phrase, []
            while not target.classes or statement.take(","):
                target.classes.append(statement.value(("(",)))
                if statement.take("( the event )"):
                    target.event = target.classes[-1]
            if len(set(target.classes)) < len(target.classes):
                raise ValueError("a class is named twice")
        elif statement.take("cutoff :"):
            target.cutoff = float(statement.number_between(0, 1, "a risk from 0% to 100%"))
        elif statement.take("exposure :"):
            target.exposure = statement.name()
            self.resolver.text_of(target.exposure, statement).is_numeric = True
        elif statement.take("least rows of a line :"):
            self.min_rows = statement.number_between(0, 1e18, "a number of rows")
        else:
            return False
        return True

    def _declare_columns(self, statement: Statement) -> bool:
        resolver = self.resolver
        if statement.take("monotone :"):
            while not statement.is_done:
                name = statement.name(stops=("up ,", "down ,", "up \n", "down \n"))
                self.monotone[name] = 1 if statement.require("up", "down") == "up" else -1
                resolver.text_of(name, statement).is_numeric = True
                statement.take(",")
        elif statement.take("special codes of"):
            text = resolver.text_of(statement.name(), statement)
            statement.require(":")
            text.special = statement.values()
        elif statement.take("levels of"):
            text = resolver.text_of(statement.name(stops=("that differ :",)), statement)
            ending = statement.require(", from the lowest :", "that differ :", ":")
            text.is_ranked, text.levels = "lowest" in ending, (*dict.fromkeys(statement.values()),)
        elif statement.take("columns of 1 or 0 :"):
            while not statement.is_done:
                resolver.text_of(statement.name(), statement).is_bit = True
                statement.take(",")
        elif statement.take("columns of yes or no hold 1 or 0"):
            resolver.are_flags_bits = True
        elif statement.take("columns by position : x0 to"):
            last = re.fullmatch(r"x(\d{1,7})", statement.next().text)
            if not last or int(last[1]) >= MAX_COLUMNS:
                raise ValueError(f"expected the last column, from x0 to x{MAX_COLUMNS - 1}")
            resolver.width = int(last[1]) + 1
        elif statement.take("a blank counts as :"):
            while not statement.is_done:
                resolver.note_stand_in(statement.condition(), statement)
                statement.take(";")
        elif statement.take("a blank counts as yes in :"):
            while not statement.is_done:
                resolver.note_stand_in(Atom(statement.name(), "yes"), statement)
                statement.take(",")
        elif statement.take("a blank yes/no value counts as no"):
            resolver.is_blank_no = True
            statement.take(", unless stated")
        elif statement.take("a blank category counts as one that no line names"):
            resolver.is_blank_unnamed = True
            statement.take(", unless stated")
        else:
            return False
        return True

    def _reader(self, section: Section) -> CardReader | RulesReader | GraphReader:
        """Read an output's statements, in the form that they show."""
        statements, target = section.statements, section.target
        if not (section.is_card or any(map(ends_in_points, statements))):
            if any(
                own.sees("otherwise", "else") or own.has("if :") or own.has("of :")
                for own in statements
            ):
                return RulesReader(statements, self.resolver, target)
            if any(own.has("->") and not starts_bands(own, is_card=False) for own in statements):
                has_titles = self.has_outputs and not target.task
                return GraphReader(statements, self.resolver, target, has_titles)
        return CardReader(statements, self.resolver, target, section.formulas)

    def model(self) -> Fitted:
        if not any(section.statements or section.formulas for section in self.sections):
            raise ValueError("The text has no lines of a model, such as 'age >= 65  +1'.")
        resolver = self.resolver
        readers = list(map(self._reader, self.sections))
        builders = {name: read_part(own, resolver) for name, own in self.definitions.items()}
        columns, parts = resolver.settle(), []
        for name, build in builders.items():
            parts.append(build())
            resolver.parts[name] = len(resolver.parts)
        for at, clause in enumerate(resolver.unnamed_parts.values()):
            parts.append(decision_list(rules_of_clause(clause, YES, resolver), NO))
            resolver.parts[f" {at}"] = len(resolver.parts)
        spare = (name for name in map(part_letters, count()) if name not in builders)
        names = (*builders, *islice(spare, len(resolver.unnamed_parts)))
        outputs: list[tuple[Output, TargetText]] = []
        for reader in readers:
            with reader.target.statement.blamed():
                reader.target.settle()
                outputs += ((output, reader.target) for output in reader.outputs())
                if len({output.name for output, _ in outputs}) < len(outputs):
                    raise ValueError("two outputs have the same name")
        with outputs[0][1].statement.blamed():
            blank = Written((), (), names=names).with_definitions(parts)
        singles = [blank.with_nodes_of(output.written).output(0) for output, _ in outputs]
        written = Written.joined(singles)[0] if len(singles) > 1 else singles[0]
        asked, found = written.asked(), list(resolver.tests)
        written = written.on_tests(asked)
        tests, targets = tuple(found[test] for test in asked), []
        for at, (output, text) in enumerate(outputs):
            own = written.output(at), output.form, output.readout
            target = Fitted.uncounted(columns, tests, *own, **self._fields(text)).target
            lines = output.lines or target.lines
            targets.append(
                replace(target, name=output.name, lines=lines, has_formula=output.has_formula)
            )
        return Fitted(
            columns,
            tests,
            written,
            tuple(targets),
            notes=tuple(
                note for own in readers if isinstance(own, CardReader) for note in own.notes
            ),
            method="parsed",
            is_named=resolver.width is None,
            monotone={resolver.texts[name].index: way for name, way in self.monotone.items()},
            min_rows=self.min_rows,
        )

    def _fields(self, target: TargetText) -> dict[str, Any]:
        exposure: Column | None = None
        if target.exposure is not None:
            exposure = self.resolver.texts[target.exposure].column
            if exposure.kind not in ("float", "integer"):
                raise target.statement.fault(f"the exposure {exposure.name!r} must be a number")
        return target.fields() | {"exposure": exposure}
