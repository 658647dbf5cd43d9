"""What a model shows, before it is laid out as text, HTML or DOT.

`learner.text.parsing` reads every wording here back, so the two change together.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from learner.graph import NO, YES, Graph
from learner.model.fitted import Fitted
from learner.model.readouts import Formula, Grades, Softmax, Table
from learner.model.target import Counts, Target
from learner.table.column import Column, quoted
from learner.table.text_format import plain_form
from learner.text.card_rows import Row, card_rows, start_texts
from learner.text.words import (
    Wording,
    count_text,
    counts_text,
    exact_text,
    is_risk,
    is_yes_no,
    label_text,
    share_text,
    target_name,
    wrong_weight,
)
from learner.written import Count, Literal, rules_of

BANDS = 7  # of totals, in the table under a card


class Step(NamedTuple):
    """Rows that meet the conditions in the way that `title` says leave at `leaf`."""

    title: str  # such as "any of" or "at least 3 of"; "" for a single condition
    conditions: list[str]  # none in the last step, which takes the other rows
    leaf: int
    counts: Counts | None = None  # of those rows, if they are not all the leaf's


class Band(NamedTuple):
    """Some totals of a card with a formula, and their training rows."""

    totals: str
    leaves: slice
    value: float  # the mean risk or amount that the card gives those rows
    observed: float | None  # the share of them with the event; None for an amount
    rows: float


def summary(model: Fitted) -> str:
    """The task, the size and the training rows, on one line."""
    first = model.targets[0]
    tests = "1 test" if model.n_nodes == 1 else f"{model.n_nodes:,} tests"
    total, facts = first.leaves.weights.sum(), [tests]
    if model.outputs:
        task = f"{len(model.targets)} outputs"
    elif first.is_amount:
        task = f"Amount of {target_name(first)}"
    elif is_risk(first):
        task = f"Risk that {target_name(first)} = {label_text(model.event)}"
    else:
        task = f"Class of {target_name(first)}"
    if total:
        facts.append(counts_text(first.leaves))
    if total and not model.outputs and is_risk(first):
        facts.append(f"{share_text(first.leaves.weights[:, first.event].sum() / total)} overall")
    elif total and not any(target.is_amount for target in model.targets):
        wrong = sum(wrong_weight(target).sum() for target in model.targets)
        facts.append(f"{count_text(wrong) if wrong else 'none'} wrong")
    doubt = ". Chance could have given as good a fit" if model.is_doubtful else ""
    return f"{task}: {', '.join(facts)}{doubt}"


class View:
    """One output as `steps` if it has them, else as a card's `rows`, and else as a graph.

    A model of several outputs has only `heading`, `words`, `definition` and `column_notes`. Take
    the rest from the view of each `model.output(k)`.
    """

    def __init__(self, model: Fitted) -> None:
        self.model, self.words = model, Wording(model, "note")
        if not all(isinstance(target.readout, Table) for target in model.targets):
            self.words = Wording(model, "lines" if model.outputs else "blocks")

    @property
    def heading(self) -> str:
        return summary(self.model)

    @cached_property
    def steps(self) -> list[Step] | None:
        """The steps of rules, of a vote or of a parity. Other models have None."""
        model, readout = self.model, self.model.target.readout
        if model.form == "rules":
            return self._rule_steps()
        is_plain = {line.points for line in model.card} == {(1,)} and not model.has_slopes
        if not (is_plain and isinstance(readout, Table) and len(readout.values) == 2):
            return None
        accepted = range(readout.cuts[0] + 1, len(model.card) + 1) if readout.cuts else [1]
        if not accepted or accepted[0] < 1 or any(facts.is_pinned for facts in model.target.lines):
            return None
        title, items = self._count(Count(model.card, tuple(accepted), readout.period))
        return [Step(title, items, 1), Step("", [], 0)]

    @property
    def has_rows(self) -> bool:
        """Whether the output shows as the lines of a card."""
        return self.model.form == "card" and self.steps is None

    def _rule_steps(self) -> list[Step]:
        """Neighbouring rules that lead to one leaf make one step."""
        graph, target = self.model.written.graph, self.model.target
        (rules, otherwise), head = rules_of(graph), graph.root
        if len(rules) == 1 and all(test < 0 and not outcome for test, outcome in rules[0][0]):
            either = [self.words.literal(test, True) for test, _ in rules[0][0]]
            return [
                Step("any of" if len(either) > 1 else "", either, ~otherwise),
                Step("", [], ~rules[0][1]),
            ]
        runs: list[tuple[list[str], int, list[tuple[int, bool]]]] = []  # with the edges to the leaf
        failures: list[tuple[int, bool]] = []
        for literals, end in rules:
            if not runs or runs[-1][1] != ~end:
                runs.append(([], ~end, []))
            node, failures = head, []
            for _, outcome in literals:
                failures.append((node, not outcome))
                head, node = graph.nodes[node][2 - outcome], graph.nodes[node][1 + outcome]
            runs[-1][0].append(self.words.conjunction(literals))
            runs[-1][2].append((failures[-1][0], literals[-1][1]))
        runs.append(([], ~otherwise, failures))
        uses, steps = Counter(leaf for _, leaf, _ in runs), []
        for texts, leaf, edges in runs:
            counts = target.on_edges(edges) if uses[leaf] > 1 else None
            steps.append(Step("any of" if len(texts) > 1 else "", texts, leaf, counts))
        return steps

    def _count(self, count: Count) -> tuple[str, list[str]]:
        """How many of some conditions must hold, and those conditions."""
        items = [self.words.conjunction(line.conditions) for line in count.lines]
        points = [line.points[0] for line in count.lines]
        if is_weighted := set(points) != {1}:
            items = [f"{own} for {item}" for own, item in zip(points, items, strict=True)]
        accepted, most = list(count.accepted), sum(own for own in points if own > 0)
        if count.period:
            amount = f"{', '.join(map(str, accepted))} mod {count.period}"
        elif accepted and accepted == list(range(accepted[0], most + 1)):
            amount = f"at least {accepted[0]}"
        else:
            amount = f"exactly {', '.join(map(str, accepted or [most + 1]))}"
        plainer = {"1 mod 2": "an odd number", "0 mod 2": "an even number"}
        plainer |= {f"at least {most}": "all", "at least 1": "any"}
        return f"{amount} points of" if is_weighted else f"{plainer.get(amount, amount)} of", items

    def definition(self, number: int) -> tuple[str, list[str]] | None:
        """A part as a title, such as "any of", and conditions; None if it reads best as a graph."""
        part = self.model.written.definitions[number]
        if isinstance(part, Count):
            return self._count(part)
        if pair := _exclusive_or(part):
            return "exactly 1 of", [self.words.literal(*literal) for literal in pair]
        with suppress(ValueError):
            rules, otherwise = rules_of(part)
            ends = [end for _, end in rules]
            if otherwise == NO and set(ends) == {YES}:
                terms = [self.words.conjunction(literals) for literals, _ in rules]
                return "any of" if len(terms) > 1 else "", terms
            if otherwise == YES and ends == [NO]:
                return "any of", [self.words.literal(test, not side) for test, side in rules[0][0]]
        return None

    @property
    def point_titles(self) -> list[str]:
        """The headings of a card's columns of points."""
        target, readout = self.model.target, self.model.target.readout
        if isinstance(readout, Softmax):
            return list(map(label_text, target.labels))
        return ["Amount" if target.additive else "Points"]

    @cached_property
    def rows(self) -> list[Row]:
        """The lines of a card in their order, after the row "start from" if there is one."""
        return card_rows(self.words) if self.model.form == "card" else []

    @property
    def sentences(self) -> list[str]:
        """How a card's total becomes its prediction. A card with `readings` has only the first."""
        target, readout = self.model.target, self.model.target.readout
        what = "the points of the lines that hold"
        if isinstance(readout, Softmax):
            what = "each class's start and its points on the lines that hold"
        elif start_texts(target):
            what = "the start and the lines that hold"
        found = [f"Add up {what}."]
        if self.model.has_slopes:
            found[0] += " On a slope, only full steps count."
        if isinstance(readout, Table) or not target.has_formula:
            return found
        if isinstance(readout, Softmax):
            chance = f"exp({exact_text(readout.step)} * total) / the sum of that for all classes"
            return [*found, f"Chance of a class = {chance}"]
        if isinstance(readout, Grades):
            for label, cutoff in zip(target.labels, readout.cutoffs, strict=False):
                chance = _logistic(-cutoff, readout.step)
                found.append(f"Chance of a class above {label_text(label)} = {chance}")
        elif readout.link == "logit":
            found.append(f"Risk = {_logistic(readout.base, readout.step)}")
        else:
            return [*found, _amount_formula(target, readout)]
        if not any(facts.is_unfitted for facts in target.lines):
            found.append(_label_sentence(target))
        return found

    @property
    def readings(self) -> list[tuple[str, int]]:
        """For a card that a table reads, the totals of each leaf in words, and that leaf."""
        readout = self.model.target.readout
        if self.model.form != "card" or not isinstance(readout, Table):
            return []
        if readout.period is not None:
            return [(f"total mod {readout.period} = {k}", k) for k in range(readout.period)]
        tops = [*(range(len(readout.values) - 1) if readout.cuts is None else readout.cuts)]
        texts = [f"total <= {tops[0]}"] if tops else ["always"]
        for below, top in zip(tops, [*tops[1:], None], strict=False):
            if top is None:
                texts.append(f"total >= {below + 1}")
            else:
                texts.append(
                    f"total = {top}" if top == below + 1 else f"{below + 1} <= total <= {top}"
                )
        return [(text, leaf) for leaf, text in enumerate(texts)]

    @property
    def bands(self) -> list[Band]:
        """The totals of a card with a formula in equal steps, with what training saw there."""
        target, found = self.model.target, []
        if not isinstance(target.readout, Formula) or not target.leaves.weights.any():
            return []
        for band in total_bands(target):
            seen, values = target.leaves.weights[band], target.leaf_values[band, target.event or 0]
            if seen.any():
                ends = dict.fromkeys(target.scores[band][[0, -1]] + target.readout.start)
                observed = None if target.is_amount else seen[:, target.event].sum() / seen.sum()
                mean, rows = seen.sum(1) @ values / seen.sum(), target.leaves.rows[band].sum()
                found.append(Band(" to ".join(map(str, ends)), band, mean, observed, rows))
        return found

    @property
    def target_notes(self) -> list[str]:
        """What the lines do not show of the target: its classes, cutoff and exposure."""
        target, found = self.model.target, []
        if target.exposure:
            found.append(f"Exposure: {quoted(target.exposure.name)}")
        if target.is_amount:
            return found
        names = list(map(label_text, target.labels))
        usual = 1 if len(names) == 2 else None
        is_marked = target.event is not None and (is_risk(target) or target.event != usual)
        if is_marked:
            names[target.event or 0] += " (the event)"
        if target.is_ordered:
            found.append(f"Classes, from the lowest: {', '.join(names)}")
        elif is_marked or not _shows_classes(self.model):
            found.append(f"Classes: {', '.join(names)}")
        if target.cutoff is not None:
            found.append(f"Cutoff: {exact_text(Decimal(str(target.cutoff)).scaleb(2))}%")
        return found

    @property
    def column_notes(self) -> list[str]:
        """What the lines do not show of the columns: constraints, codes, levels and blanks."""
        model, found = self.model, []
        if model.monotone:
            ways = {1: "up", -1: "down"}
            pairs = (
                f"{quoted(model.columns[k].name)} {ways[way]}" for k, way in model.monotone.items()
            )
            found.append(f"Monotone: {', '.join(pairs)}")
        if model.min_rows is not None and model.form == "card":
            found.append(f"Least rows of a line: {exact_text(model.min_rows)}")
        for column in model.tested_columns:
            found += self._declarations(column)
        if bits := [quoted(column.name) for column in model.tested_columns if column.is_bit]:
            is_all = len(bits) == sum(map(is_yes_no, model.tested_columns)) > 1
            is_all &= not any(View(model.output(k)).has_rows for k in range(len(model.targets)))
            found.append(
                "Columns of yes or no hold 1 or 0."
                if is_all
                else f"Columns of 1 or 0: {', '.join(bits)}"
            )
        if not model.is_named:
            found.append(f"Columns by position: x0 to x{len(model.columns) - 1}")
        return found + self.words.blanks()

    def _declarations(self, column: Column) -> Iterator[str]:
        name = quoted(column.name)
        if column.special:
            yield f"Special codes of {name}: {', '.join(map(column.text, column.special))}"
        if column.is_ranked:
            levels = ", ".join(map(column.text, column.categories))
            yield f"Levels of {name}, from the lowest: {levels}"
        elif column.kind == "category":
            # Without these, a reader would take them for a blank or for a level that is named.
            forms = Counter([*map(plain_form, column.categories), ""])
            if twins := [level for level in column.categories if forms[plain_form(level)] > 1]:
                yield f"Levels of {name} that differ: {', '.join(map(column.text, twins))}"

    @property
    def notes(self) -> list[str]:
        stopped = "The search was stopped early; this is the best model found by then."
        return [*self.model.notes, stopped] if self.model.stopped_early else list(self.model.notes)


def _shows_classes(model: Fitted) -> bool:
    """Whether the leaves name all the classes, and those stand in sorted order."""
    target = model.target
    if not isinstance(target.readout, Table) or len({*map(type, target.labels)}) > 1:
        return False
    shown = {target.leaf_labels[leaf] for leaf in target.places(target.scores).tolist()}
    return len(shown) == len(target.labels) and list(target.labels) == sorted(target.labels)


def _exclusive_or(part: Graph) -> list[Literal] | None:
    """Two literals of which exactly one must hold, if that is the whole part."""
    test, low, high = part.nodes[part.root] if part.root >= 0 else (0, NO, NO)
    if min(low, high) >= 0:
        (second, *ends), (other, *other_ends) = part.nodes[low], part.nodes[high]
        if second == other and ends == other_ends[::-1] and max(ends) < 0:
            return [(test, True), (second, ends[1] == YES)]
    return None


def _logistic(base: float, step: float) -> str:
    slope = f"{'-' if step > 0 else '+'} {exact_text(abs(step))}"
    return f"1 / (1 + exp({exact_text(-base)} {slope} * total))"


def _amount_formula(target: Target, formula: Formula) -> str:
    """The formula of an amount in words, with the limits that some total can reach."""
    text = "total"
    if formula.link == "log":
        text = f"{exact_text(formula.base)} * {exact_text(1 + Decimal(str(formula.step)))} ** total"
    ends = formula.at(target.scores[[0, -1]])
    is_open = any(facts.is_unfitted for facts in target.lines)
    limits = [
        f"{words} {exact_text(limit)}"
        for words, limit in zip(("at least", "at most"), formula.limits, strict=True)
        if limit in ends or (is_open and np.isfinite(limit))
    ]
    if limits:
        text += f", but {' and '.join(limits)}"
    if target.exposure:
        return f"Rate = {text}; multiply it by the exposure"
    return f"{target_name(target)} = {text}"


def _label_sentence(target: Target) -> str:
    """Which totals predict which class."""
    totals = (target.scores + target.readout.start).tolist()
    pairs = groupby(zip(target.leaf_labels, totals, strict=True), key=lambda pair: pair[0])
    (_, lowest), *higher = [(next(run)[1], label_text(target.labels[k])) for k, run in pairs]
    if not higher:
        return f"Every total predicts {lowest}."
    (first, highest), *others = higher[::-1]
    middle = "".join(f"from {start} it predicts {label}, " for start, label in others)
    return f"A total of {first} or more predicts {highest}, {middle}and a lower one {lowest}."


def total_bands(target: Target) -> list[slice]:
    """The leaves of a card with a formula, in equal steps of totals from the least to the greatest.

    The outermost hundredth of the rows on each side joins the first and last band.
    """
    scores, weights = target.scores, target.leaves.weights.sum(1)
    low, high = scores[np.searchsorted(weights.cumsum(), np.array([0.01, 0.99]) * weights.sum())]
    step = -(-(high - low + 1) // BANDS)
    starts = np.unique([0, *np.searchsorted(scores, np.arange(low + step, high + 1, step))])
    return [slice(a, b) for a, b in zip(starts, [*starts[1:], len(scores)], strict=True)]
