"""The exact model of a PLA, straight from its cubes, with a cover no longer than the PLA's."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import and_, or_

import numpy as np

import robdd
from learner.budget import Budget
from learner.exports.circuits import Cover, cube_count, functions_of, has_bits, pla_of, short_cover
from learner.graph import NO, YES, DescriptionLength, trimmed
from learner.learn.config import Config
from learner.learn.logic.exact import check_size
from learner.learn.logic.minimisation import NODE_LIMIT, Forest, forest_bits, minimise
from learner.model import Fitted
from learner.model.readouts import Table
from learner.model.target import Counts, Target
from learner.settings import settings
from learner.table import Column, Threshold
from learner.written import Form, Literal, Written, decision_list
from robdd import logic
from robdd.formats.pla import Pla

SPARE_NODES = 5000
NODES_PER_TEST = 20


def learn_cubes(pla: Pla, config: Config) -> Fitted:
    """The smaller of an ordered graph and rules, which equal the PLA on its care set.

    The model has no rows to count. A PLA that lists no on-set gets only the graph.
    """
    budget = config.budget(settings.complete_work)
    if "f" in pla.type:
        cover, models = _short_cover(pla), []
        literal_count = sum(len(cube) - cube.count("-") for cubes in cover for cube in cubes)
        with suppress(robdd.NodeLimitError):
            models.append(_graph_with_short_cover(pla, cover, budget, literal_count))
        if not models or models[0].n_nodes > literal_count:
            models.append(_rules_model(pla, cover, config.form or "rules"))
        model = models[-1]
    else:
        model = _graph_model(pla, budget)
    check_size(model, config)
    return replace(model, stopped_early=budget.late)


def keep_cover_short(model: Fitted, pla: Pla, config: Config) -> Fitted:
    """An exact model of a PLA's rows, or that of its cubes if the cover would be too long.

    The caller may have changed the rows, and then the model is returned as it is.
    """
    ports = [column.name for column in model.columns], [target.name for target in model.targets]
    is_boolean = has_bits(model) and all({*target.labels} <= {0, 1} for target in model.targets)
    if "f" not in pla.type or ports != (pla.inputs, pla.outputs) or not is_boolean:
        return model
    bdd, functions = functions_of(model, NODE_LIMIT)
    pairs = list(zip(functions.values(), logic.from_pla(bdd, pla).values(), strict=True))
    if all(u == on for u, (on, _) in pairs):
        return _with_cover(model, _on_cubes(pla))
    is_changed = any((u ^ on) & care != bdd.false for u, (on, care) in pairs)
    if is_changed or _has_short_cover(model, len(pla.cubes)):
        return model
    return learn_cubes(pla, config)


def _graph_with_short_cover(pla: Pla, cover: Cover, budget: Budget, bound: int) -> Fitted:
    """The graph that makes the best use of the don't-cares, or else the graph of `cover`.

    The values that minimisation gives to don't-cares save nodes, but they may cost cubes. A short
    search shows whether they do before the long one is made.
    """
    if "r" in pla.type or ("d" in pla.type and any("-" in marks for marks in pla.marks)):
        with suppress(robdd.NodeLimitError):
            draft = _graph_model(pla, budget.share(settings.draft_share), bound)
            if _has_short_cover(draft, len(pla.cubes)):
                graph = _graph_model(pla, budget, bound)
                return graph if _has_short_cover(graph, len(pla.cubes)) else draft
    return _with_cover(_graph_model(pla_of(pla.inputs, pla.outputs, cover), budget, bound), cover)


def _has_short_cover(model: Fitted, most: int) -> bool:
    """Whether `to_pla` finds a cover of at most so many cubes from the model's graph alone."""
    inputs = [column.name for column in model.columns]
    with suppress(robdd.NodeLimitError):
        bdd, functions = functions_of(model, _node_limit(model.n_nodes))
        return short_cover(bdd, functions, inputs, most) is not None
    return False


def _node_limit(test_count: float) -> int:
    """The nodes that are worth making for a function that is known to need only so many tests."""
    return int(min(NODE_LIMIT, SPARE_NODES + NODES_PER_TEST * test_count))


def _graph_model(pla: Pla, budget: Budget, bound: float = math.inf) -> Fitted:
    """One ordered graph for all outputs. Raises `NodeLimitError` if it is far above `bound`."""
    bdd = robdd.BDD(node_limit=_node_limit(bound))
    bdd.configure(reordering=True)
    functions = logic.from_pla(bdd, pla._replace(inputs=list(map(str, range(len(pla.inputs))))))
    bdd.configure(reordering=False)  # minimisation sifts within its budget
    dont_care, off, on = map(bdd.terminal, range(3))
    wanted = [bdd.ite(care, bdd.ite(u, on, off), dont_care) for u, care in functions.values()]
    on_sets = [bdd.ite(u, on, off) for u, _ in functions.values()]  # often well filled already
    equals = [Forest.of(bdd, on_sets)] if on_sets != wanted else []
    return _model(pla, minimise(Forest.of(bdd, wanted), budget, equals, bound).written(), "graph")


def _rules_model(pla: Pla, cover: Cover, form: Form) -> Fitted:
    """A rule for each cube of a cover."""
    singles = []
    for cubes in cover:
        rules = [(_literals(cube), YES) for cube in cubes]
        singles.append(Written.of(trimmed(*decision_list(rules, NO))))
    return _with_cover(_model(pla, Written.joined(singles)[0], form), cover)


def _model(pla: Pla, written: Written, form: Form) -> Fitted:
    """The model of a graph whose tests are the PLA's inputs and whose exits are 0 and 1."""
    columns = [Column(name, at, "integer", low=0, high=1) for at, name in enumerate(pla.inputs)]
    asked = written.asked()
    readout, leaves = Table(np.eye(2)), Counts(np.zeros((2, 2)), np.zeros(2))
    targets = (
        Target(name, form, np.arange(2), readout, np.array(written.scores(at)), leaves, event=1)
        for at, name in enumerate(pla.outputs)
    )
    return Fitted(
        columns=tuple(columns),
        tests=tuple(Threshold(columns[at], (0,), below=False) for at in asked),
        written=written.on_tests(asked),
        targets=tuple(targets),
        description_length=DescriptionLength(forest_bits(written, len(columns), 2), 0.0),
    )


def _with_cover(model: Fitted, cover: Cover) -> Fitted:
    """The model with a cover of its function, unless `to_pla` does as well without it."""
    if _has_short_cover(model, cube_count(cover)):
        return model
    pairs = zip(model.targets, cover, strict=True)
    return replace(model, targets=tuple(replace(target, cover=own) for target, own in pairs))


def _literals(cube: str) -> list[Literal]:
    return [(at, symbol == "1") for at, symbol in enumerate(cube) if symbol != "-"]


def _on_cubes(pla: Pla) -> Cover:
    rows = list(zip(pla.cubes, pla.marks, strict=True))
    return [
        tuple(dict.fromkeys(cube for cube, marks in rows if marks[at] == "1"))
        for at in range(len(pla.outputs))
    ]


def _short_cover(pla: Pla) -> Cover:
    """A cover with no more cubes than the PLA, and wider ones if the off-set is listed."""
    if "r" not in pla.type:
        return _on_cubes(pla)
    cover = _expand(pla, is_shared=False)
    return cover if cube_count(cover) <= len(pla.cubes) else _expand(pla, is_shared=True)


def _expand(pla: Pla, is_shared: bool) -> Cover:
    """Espresso's EXPAND (Brayton and others, 1984): widen each on-cube until it meets an off-cube.

    A cube that lies in an earlier wide one is dropped. With `is_shared`, a cube is widened once for
    all its outputs, so that their number cannot grow. Sets of the PLA's rows are bits of an int.
    """
    inputs, outputs = range(len(pla.inputs)), range(len(pla.outputs))
    inside = {
        (at, bit): _rows(pla.cubes, at, str(int(bit))) for at in inputs for bit in (False, True)
    }
    left, off = ([_rows(pla.marks, at, mark) for at in outputs] for mark in "10")
    cover: list[list[str]] = [[] for _ in outputs]
    for row in sorted(range(len(pla.cubes)), key=lambda row: -pla.cubes[row].count("-")):
        cube, waiting = pla.cubes[row], [at for at in outputs if left[at] >> row & 1]
        for group in [waiting] if is_shared and waiting else [[at] for at in waiting]:
            on_rows, off_rows = (reduce(or_, (rows[at] for at in group)) for rows in (left, off))
            kept = _blocking(_literals(cube), inside, on_rows, off_rows)
            if kept is None:
                where = f"line {pla.lines[row]}" if pla.lines else f"cube {row}"
                raise ValueError(f"{where}: an output is on here, at a point where it is also off")
            wide = "".join(cube[at] if (at, cube[at] == "1") in kept else "-" for at in inputs)
            for at in group:
                cover[at].append(wide)
                left[at] &= ~reduce(and_, map(inside.__getitem__, kept), on_rows)
    return list(map(tuple, cover))


def _rows(texts: Sequence[str], at: int, symbol: str) -> int:
    """The set of the rows that have a symbol at a position."""
    return int("0" + "".join("1" if text[at] == symbol else "0" for text in reversed(texts)), 2)


def _blocking(
    literals: Sequence[Literal], inside: Mapping[Literal, int], on_rows: int, off_rows: int
) -> set[Literal] | None:
    """Few of the literals, which shut out all off-rows and hold for many on-rows, or None."""
    blocked = {(at, bit): inside[at, not bit] & off_rows for at, bit in literals}
    kept, unblocked = [], off_rows
    while unblocked:
        gains = {
            literal: (rows & unblocked).bit_count() * (inside[literal] & on_rows).bit_count() ** 2
            for literal, rows in blocked.items()
        }
        if not any(gains.values()):
            return None
        kept.append(max(gains, key=gains.__getitem__))
        unblocked &= ~blocked[kept[-1]]
        on_rows &= inside[kept[-1]]
    for literal in list(kept):  # later choices may have made an earlier one redundant
        if reduce(or_, (blocked[other] for other in kept if other != literal), 0) == off_rows:
            kept.remove(literal)
    return set(kept)
