"""The statements of rules, counts, graphs and parts.

Each reader takes its statements when it is made, which notes their conditions with the resolver.
It can build once the resolver has settled the columns.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from learner.graph import NO, YES, Graph, Node, trimmed
from learner.text.parsing.answers import Output, TargetText
from learner.text.parsing.resolving import Clause, Resolver
from learner.text.parsing.syntax import Junction, Statement, atoms_of
from learner.written import Count, Line, Rule, Written, card_of, decision_list

MAX_DEPTH = 200  # of the branches within one block of a graph
MAX_COUNT = 10_000  # of a count's points together, and of its period


class Group:
    """Conditions under a title such as "any of:" or "at least 3 of:", or under none."""

    def __init__(self, statement: Statement, resolver: Resolver) -> None:
        self.statement, self.resolver = statement, resolver
        self.items: list[tuple[int, Clause]] = []  # each with its points
        self.title: str | None = None  # None for "any of"
        self.numbers: list[int] = []
        self.period: int | None = None
        if statement.has("of :") and not statement.take("any of :"):
            self._read_title(statement)

    def _read_title(self, statement: Statement) -> None:
        if phrase := statement.take("an odd number", "an even number"):
            self.title, self.numbers, self.period = "exactly", [int("odd" in phrase)], 2
        else:
            self.title = statement.take("all", "at least", "at most", "exactly") or "exactly"
            while self.title != "all" and (not self.numbers or statement.take(",")):
                self.numbers.append(statement.whole_number())
            self.period = statement.whole_number() if statement.take("mod") else None
        statement.take("points")
        statement.require("of :")
        if self.period is not None and not 2 <= self.period <= MAX_COUNT:
            raise ValueError(f"the number after 'mod' lies between 2 and {MAX_COUNT:,}")

    def read_items(self, statement: Statement, stops: Sequence[str] = ()) -> None:
        while not statement.is_done and not statement.sees(*stops):
            points = 1
            if self.title and statement.peek().kind == "number" and statement.sees("for", ahead=1):
                points = statement.whole_number()
                statement.require("for")
            self.items.append((points, self.resolver.note(statement.condition(), statement)))
            if not statement.take(";") and not statement.sees(*stops):
                statement.finish("'and', 'or' or the end of the line")

    def _require_items(self) -> None:
        if not self.items:
            raise self.statement.fault("expected conditions after this")

    def rules(self, end: int) -> list[Rule]:
        self._require_items()
        return [
            rule for _, clause in self.items for rule in rules_of_clause(clause, end, self.resolver)
        ]

    def count(self) -> Count:
        self._require_items()
        literals = self.resolver.literals
        lines = tuple(Line(tuple(literals(clause)), (points,)) for points, clause in self.items)
        least, most = (sum(pick(points, 0) for points, _ in self.items) for pick in (min, max))
        if most - least > MAX_COUNT:
            raise self.statement.fault(f"a count has at most {MAX_COUNT:,} points")
        bound = self.numbers[0] if self.numbers else most
        bounds = {"all": (most, most), "at least": (bound, most), "at most": (least, bound)}
        low, high = bounds.get(self.title or "", (1, 0))
        totals = range(self.period) if self.period else range(least, most + 1)
        accepted = (total for total in totals if low <= total <= high or total in self.numbers)
        return Count(lines, tuple(accepted), self.period)


def rules_of_clause(clause: Clause, end: int, resolver: Resolver) -> list[Rule]:
    """One rule, or one for each side of an "or" between columns or parts."""
    expression, sides = clause.expression, [clause.expression]
    if isinstance(expression, Junction) and expression.operator == "or":
        first, *others = atoms_of(expression)
        if first.is_part or any(atom.subject != first.subject for atom in others):
            sides = list(expression.members)
    return [(resolver.literals(Clause(side, clause.statement)), end) for side in sides]


class RulesReader:
    """Steps, each with the leaf of the rows that meet its conditions, and a last leaf."""

    def __init__(self, statements: list[Statement], resolver: Resolver, target: TargetText) -> None:
        self.resolver, self.target = resolver, target
        self.steps: list[tuple[Group, int]] = []
        *others, last = statements
        for statement in others:
            with statement.blamed():
                self._read(statement)
        with last.blamed():
            if not last.take("otherwise", "else"):
                raise ValueError("expected 'otherwise' and an answer as the last of the rules")
            last.take("->", ":")
            self.otherwise = target.read_leaf(last)
            last.finish()

    def _read(self, statement: Statement) -> None:
        """Read "if a then yes", "a -> yes", "yes if any of:", or conditions under the last."""
        statement.take("else")
        if statement.has("->") or statement.has("then"):
            statement.take("if")
            group = Group(statement, self.resolver)
            group.read_items(statement, ("->", "then"))
            statement.require("->", "then")
            self.steps.append((group, self.target.read_leaf(statement)))
            statement.finish()
        elif statement.has("if"):
            leaf = self.target.read_leaf(statement)
            statement.require("if")
            self.steps.append((Group(statement, self.resolver), leaf))
            statement.take(":")
        elif not self.steps:
            raise ValueError("expected an answer and 'if', as in 'yes if any of:'")
        self.steps[-1][0].read_items(statement)

    def outputs(self) -> list[Output]:
        target = self.target
        counts = [(group, leaf) for group, leaf in self.steps if group.title]
        if not counts:
            rules = [rule for group, leaf in self.steps for rule in group.rules(~leaf)]
            written = Written.of(decision_list(rules, ~self.otherwise))
            return [Output(written, "rules", target.table(), target.name)]
        group, leaf = counts[0]
        if len(self.steps) > 1:
            raise group.statement.fault("a count must be the only rule, or else a part")
        lines, accepted, period = group.count()
        card = card_of(lines)
        table = target.table_of_totals(
            card.scores(), period, lambda total: leaf if total in accepted else self.otherwise
        )
        return [Output(card, "card", table, target.name)]


class Branching(NamedTuple):
    """A node of a graph as it was read. A child is a node, a leaf's number, or a `Jump`."""

    conditions: tuple[Clause, ...]
    children: tuple[Any, ...]


class Jump(NamedTuple):
    block: str
    statement: Statement


class GraphReader:
    """Branches, under a title for each output if `has_titles`, and the blocks that they go to."""

    def __init__(
        self, statements: list[Statement], resolver: Resolver, target: TargetText, has_titles: bool
    ) -> None:
        self.resolver, self.target, self.stack = resolver, target, statements[::-1]
        self.roots: dict[str | None, Any] = {}
        self.blocks: dict[str, Branching] = {}
        if not has_titles and (statements[0].take("always") or statements[0].sees("->")):
            self.roots[target.name] = self._read_ending(self.stack.pop())
        elif not has_titles:
            self.roots[target.name] = self._read_node(statements[0], 0)
        while self.stack:
            with (statement := self.stack.pop()).blamed():
                if statement.take("["):
                    name = _block_name(statement)
                    self.blocks[name] = self._read_node(statement, 0)
                elif not has_titles:
                    raise ValueError("the graph is complete above this line")
                else:
                    title, has_branches = statement.name(), statement.take(":")
                    self.roots[title] = (
                        self._read_node(statement, 0)
                        if has_branches
                        else self._read_ending(statement)
                    )

    def _read_node(self, above: Statement, depth: int) -> Branching:
        if depth > MAX_DEPTH:
            raise above.fault(f"the branches lie more than {MAX_DEPTH} deep. Use 'go to [1]'")
        conditions, children = [], list[Branching | Jump | int]()
        for _ in range(2):
            if not self.stack or self.stack[-1].sees("["):
                raise above.fault("expected two branches, each ending in '->' and an answer")
            above = statement = self.stack.pop()
            with statement.blamed():
                conditions.append(self.resolver.note(statement.condition(), statement))
            if statement.is_done or (statement.sees("(") and not statement.has("->")):
                children.append(self._read_node(statement, depth + 1))
            else:
                children.append(self._read_ending(statement))
        return Branching(tuple(conditions), tuple(children))

    def _read_ending(self, statement: Statement) -> Jump | int:
        with statement.blamed():
            statement.require("->")
            is_jump = statement.take("go to [")
            found = (
                Jump(_block_name(statement), statement)
                if is_jump
                else self.target.read_leaf(statement)
            )
            statement.finish()
        return found

    def nodes(self) -> tuple[tuple[Node, ...], list[int]]:
        """The nodes, children first, and the root of each title."""
        nodes: list[Node] = []
        made: dict[str, int] = {}

        def ref(child: Branching | Jump | int) -> int:
            if isinstance(child, Branching):
                test, outcome = self.resolver.split(*child.conditions)
                second, first = map(ref, child.children[::-1])
                nodes.append((test, second, first) if outcome else (test, first, second))
                return len(nodes) - 1
            if isinstance(child, Jump) and child.block not in made:
                raise child.statement.fault(f"expected a block [{child.block}] further down")
            return made[child.block] if isinstance(child, Jump) else ~child

        for name, block in reversed(self.blocks.items()):
            made[name] = ref(block)
        roots = list(map(ref, self.roots.values()))
        return tuple(nodes), roots

    def outputs(self) -> list[Output]:
        (nodes, roots), table = self.nodes(), self.target.table()
        pairs = zip(self.roots, roots, strict=True)
        return [Output(Written(nodes, (root,)), "graph", table, name) for name, root in pairs]


def _block_name(statement: Statement) -> str:
    name = statement.next().text
    statement.require("]")
    return name


def read_part(statements: list[Statement], resolver: Resolver) -> Callable[[], Graph | Count]:
    """Read what follows "<A> means". The result builds the part."""
    first = statements[0]
    if not any(statement.has("->") for statement in statements):
        with first.blamed():
            group = Group(first, resolver)
        first.take(":")
        for statement in statements:
            with statement.blamed():
                group.read_items(statement)
        return group.count if group.title else lambda: decision_list(group.rules(YES), NO)
    target = TargetText(first)
    branches = statements[1:] if first.take(":") else statements
    reader = GraphReader(branches or [first], resolver, target, False)
    ends = {}
    for answer, (leaf, statement) in target.leaves.items():
        if answer.label not in ("holds", "fails"):
            raise statement.fault("a part's branches end in 'holds' or 'fails'")
        ends[~leaf] = YES if answer.label == "holds" else NO

    def build() -> Graph:
        nodes, (root,) = reader.nodes()
        renamed = [(test, ends.get(low, low), ends.get(high, high)) for test, low, high in nodes]
        return trimmed(renamed, ends.get(root, root))

    return build
