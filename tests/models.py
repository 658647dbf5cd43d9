"""Hypothesis strategies for random models, and rows that probe every branch of them."""

import math
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from learner.api import Model
from learner.graph import DescriptionLength, Graph
from learner.model.readouts import Formula, Grades, Softmax, Spread, Table
from learner.model.target import Counts, LineFacts, usual_event
from learner.table import Column, InSet, IsMissing, Ladder, Threshold
from learner.table.scalars import DAY, category_order
from learner.table.tests import just_below
from learner.written import Count, Line, Written, card_of, decision_list

NAMES = [
    *("age", "x", "select", "class", "row", "two words", "it's", 'say "hi"', "line\nbreak"),
    *("größe", "年齢", "a\\b", "<b>&", "{c}", "1st", "%s", "a;--", "input", "[d]", "`e`"),
]
TEXTS = [*NAMES[:14], "", " ", "02139", "2139", "Red", "red", "a, b", "NULL", "missing", "nan"]
CLASS_ARRAYS = [
    np.array(["no", "yes"], dtype=object),
    np.array(["<b>", "it's", "line\nbreak", "年"], dtype=object),
    np.array([0, 1]),
    np.array([-1, 2, 2**53 + 1]),
    np.array([False, True]),
    np.array([1.0, 2.0]),
    np.array(["only"], dtype=object),
]
MOMENTS = [0, 18_000 * DAY, 18_001 * DAY, 18_001 * DAY + 45_000_000_000, 19_000 * DAY + 1]
CUTS = {
    "float": [-1e300, -2.5, 0.0, 1e-7, 0.1, 0.30000000000000004, 1.5, 30.0, 1e22],
    "integer": [-(2**62), -3, 0, 1, 30, 2**53, 2**53 + 1],
    "date": [-400 * DAY, *MOMENTS[:3]],
    "datetime": MOMENTS,
    "zoned": MOMENTS,
    "duration": [-DAY, 0, 1_500_000, 3 * DAY],
}
KINDS = ("float", "integer", "category", "boolean", "date", "datetime", "zoned", "duration")
PLAIN_KINDS = KINDS[:4]
ALL_KINDS = (*KINDS, "bit", "ranked")
FORMULAS = {
    "risk": Formula("logit", -1.3, 0.25),
    "amount": Formula("identity", 1200.5, 0.1),
    "log amount": Formula("log", 350.0, 0.02),
    "scaled": Formula("logit", 5.37, -0.0139, start=585),
    "limited amount": Formula("identity", 0.4, 0.05, limits=(0.0, 1.0)),
    "rate": Formula("log", 0.12, 0.05),
}
# For each kind of column, some ladders as (start, step, is_log).
LADDERS = {
    "float": [(-2.5, 0.1, False), (0, 1.5, False), (0.1, 0.25, True), (20, 0.1, True)],
    "integer": [(-3, 1, False), (0, 5, False), (1, 2.5, False), (1, 0.5, True)],
    "date": [(18_000 * DAY, 7 * DAY, False)],
    "datetime": [(18_000 * DAY, DAY // 4, False)],
    "zoned": [(18_000 * DAY, DAY // 4, False)],
    "duration": [(0, DAY // 24, False)],
}
CLASS_SHAPES = ("graph", "rules", "parts", "vote", "bands", "remainder", "risk")
SHAPES = (*CLASS_SHAPES, "amount", "log amount", "amount graph")
# Cards as people write them: bands, sets, codes, slopes and nested lines. Some have no counts.
CARD_SHAPES = tuple(f"{name} card" for name in (*FORMULAS, "softmax", "grades"))
ALL_SHAPES = (*SHAPES, "counting parts", *CARD_SHAPES)


def _subsets(values, min_size=1, max_size=4):
    return st.lists(st.sampled_from(values), min_size=min_size, max_size=max_size, unique=True)


@st.composite
def _columns(draw, name, index, kinds):
    kind, has_blanks = draw(st.sampled_from(kinds)), draw(st.booleans())
    if kind == "boolean":
        return Column(name, index, kind, (False, True), has_blanks=has_blanks)
    if kind == "bit":
        return Column(name, index, "integer", (), 0, 1, has_blanks)
    if kind == "ranked":
        levels = tuple(draw(_subsets(TEXTS, 2, 7)))
        return Column(name, index, "category", levels, has_blanks=has_blanks, is_ranked=True)
    if kind == "category":
        pool = draw(st.sampled_from([TEXTS, TEXTS, [-1, 0, 1, 2.5, 7, 2**53 + 1]]))
        categories = sorted(draw(_subsets(pool, 2, 5)), key=category_order)
        return Column(name, index, kind, tuple(categories), has_blanks=has_blanks)
    high = 1e23 if kind == "float" else CUTS[kind][-1] + DAY
    return Column(name, index, kind, (), CUTS[kind][0], high, has_blanks)


@st.composite
def _tests(draw, column):
    blank = draw(st.booleans())
    if column.has_blanks and draw(st.integers(0, 3)) == 3:
        return IsMissing(column)
    if column.kind == "boolean":
        return InSet(column, (True,), blank)
    if column.is_bit:
        return Threshold(column, (0,), blank, below=draw(st.booleans()))
    if column.is_ranked:
        count = draw(st.integers(1, len(column.categories) - 1))
        return InSet(column, column.categories[:count], blank)
    if column.kind == "category":
        chosen = draw(_subsets(column.categories, 1, len(column.categories) - 1))
        return InSet(column, tuple(sorted(chosen, key=category_order)), blank)
    cuts = draw(_subsets(CUTS[column.kind], 1, draw(st.sampled_from([1, 1, 3]))))
    return Threshold(column, tuple(sorted(cuts)), blank, below=draw(st.integers(0, 3)) < 3)


@st.composite
def models(draw, kinds=KINDS, names=NAMES, max_tests=6, shapes=("graph",)):
    """Models in any of `ALL_SHAPES`, with shared nodes and leaves; some are constant."""
    chosen = draw(_subsets(names, 1, 5))
    columns = [draw(_columns(name, index, kinds)) for index, name in enumerate(chosen)]
    test_count = draw(st.sampled_from([*range(max_tests, -1, -1)]))
    tests = [draw(_tests(draw(st.sampled_from(columns)))) for _ in range(test_count)]
    tests = list(dict.fromkeys(tests))
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    shape, classes = draw(st.sampled_from(shapes)), draw(st.sampled_from(CLASS_ARRAYS))
    model = random_model(random, shape if tests else "graph", columns, classes, tests)
    if model.target.event is not None and random.random() < 0.3:
        return model.with_cutoff(0.3)
    return model


def random_model(random, shape, columns, classes, tests):
    count = len(tests)
    if shape in ("graph", "amount graph"):
        graph = random_graph(random, count, leaf_count=int(random.integers(2, 6)))
        return build_model(columns, classes if shape == "graph" else None, tests, graph, random)
    asked = random.permutation([*range(count), *random.integers(count, size=2)]).tolist()
    if shape == "rules":
        groups = np.array_split(asked, random.integers(1, len(asked)))
        terms = [[(t, bool(random.integers(2))) for t in dict.fromkeys(g.tolist())] for g in groups]
        graph = decision_list([(term, ~int(random.integers(1, 3))) for term in terms], ~0)
        return build_model(columns, classes, tests, graph, random, form="rules")
    if shape == "parts":
        first = random_graph(random, count, 2)
        second = decision_list([([(~0, False), (asked[0], True)], ~1)], ~0)
        nodes = (~0, ~0, ~1), (asked[1], 0, ~2), (~1, 1, 0)
        return build_model(
            columns, classes, tests, Written(nodes, (2,), (), (first, second)), random
        )
    if shape == "counting parts":
        votes = tuple(Line(((test, bool(random.integers(2))),), (1,)) for test in range(count))
        weighted = (Line(((~0, False),), (2,)), Line(((0, True),), (1,)))
        parts = Count(votes, (1,), int(random.integers(2, 4))), Count(weighted, (2, 3))
        rules = decision_list([([(~0, True)], ~1), ([(~1, False), (asked[0], True)], ~1)], ~0)
        written = Written.of(rules).with_definitions(parts)
        return build_model(columns, classes, tests, written, random, form="rules")
    if shape in CARD_SHAPES:
        return random_card(random, shape.removesuffix(" card"), columns, classes, tests)
    written = card_of(random_lines(random, asked, is_vote=shape == "vote"))
    lowest, highest = min(written.scores()), max(written.scores())
    if shape in ("vote", "bands", "remainder"):
        cuts = sorted(set(random.integers(lowest, highest + 1, 1 + (shape == "bands")).tolist()))
        is_periodic = shape == "remainder" or (shape == "vote" and random.random() < 0.5)
        reading = {"period": 2 + (shape != "vote")} if is_periodic else {"cuts": tuple(cuts)}
        return build_model(columns, classes, tests, written, random, form="card", **reading)
    formula = FORMULAS[shape]
    classes = None if shape != "risk" else classes if len(classes) == 2 else CLASS_ARRAYS[0]
    return build_model(columns, classes, tests, written, random, form="card", formula=formula)


def simple_card(points):
    """A card whose line k gives points[k] where test k holds."""
    return card_of([Line(((test, True),), (own,)) for test, own in enumerate(points)])


def random_lines(random, asked, is_vote=False):
    """Lines that ask the tests in turn, alone or up to three together."""
    lines = []
    while asked:
        size = 1 if is_vote else int(random.choice([1, 1, 2, 3]))
        conditions = tuple((test, bool(random.integers(2))) for test in dict.fromkeys(asked[:size]))
        lines.append(Line(conditions, (1 if is_vote else int(random.integers(-3, 6)),)))
        asked = asked[size:]
    return lines


def random_block(random, column):
    """The conditions, as (test, outcome) pairs, of a column's lines."""
    blank = bool(random.integers(2))
    missing = [[(IsMissing(column), True)]] * (random.random() < 0.4)
    if column.kind == "boolean":
        return [[(InSet(column, (True,), blank), bool(random.integers(2)))], *missing]
    if column.kind == "category":
        groups = np.array_split(random.permutation(len(column.categories)), 2)
        sets = [tuple(column.categories[at] for at in sorted(group)) for group in groups]
        first, second = InSet(column, sets[0], blank), InSet(column, sets[1])
        rest = (first, False) if random.random() < 0.3 else (second, True)
        return [[(first, True)], [rest], *missing]
    if column.is_bit:
        return [[(Threshold(column, (0,), blank), bool(random.integers(2)))], *missing]
    codes = [Threshold.equal_to(column, code, False, True) for code in column.special]
    ordinary = [(code, False) for code in codes]
    block = [[(code, True)] for code in codes]
    if has_slope := random.random() < 0.7:
        start, step, is_log = LADDERS[column.kind][random.integers(len(LADDERS[column.kind]))]
        rungs = int(random.integers(1, 7))
        ladder = Ladder(column, start, step, rungs, is_log, int(random.integers(rungs + 1)) * blank)
        block.append([*ordinary, (ladder, True)])
    if not has_slope or random.random() < 0.3:
        pool = CUTS[column.kind][1:4] if column.kind == "date" else CUTS[column.kind][1:]
        cuts = [pool[at] for at in sorted(random.choice(len(pool), 2, replace=False))]
        if random.random() < 0.5:
            above = [(at_least(column, cut), True) for cut in cuts]
        else:
            above = [(Threshold(column, (cut,), blank), False) for cut in cuts]
        below = [(test, not outcome) for test, outcome in above]
        bands = [[below[0]], [above[0], below[1]], [above[1]]]
        block += [[*ordinary, *band] for band in bands]
    return block + missing


def random_card(random, readout, columns, classes, contexts):
    """A card with a block for each column, and some lines nested under the tests in `contexts`."""
    coded = {c.index for c in columns if c.kind in ("float", "integer") and random.random() < 0.3}
    columns = [replace(c, special=(-7, 99)) if c.index in coded else c for c in columns]
    contexts = [replace(test, column=columns[test.column.index]) for test in contexts]
    if readout in ("risk", "scaled") and len(classes) != 2:
        classes = CLASS_ARRAYS[0]
    elif readout in ("softmax", "grades") and len(classes) < 3:
        classes = np.array(["low", "mid", "high"], dtype=object)
    width, place, lines = len(classes) if readout == "softmax" else 1, {}, []
    for column in columns:
        block = random_block(random, column)
        others = [test for test in contexts if test.column != column]
        for test in others[: random.integers(3)]:
            block.append([(test, bool(random.integers(2))), *block[random.integers(len(block))]])
        for conditions in block:
            literals = tuple(
                (place.setdefault(test, len(place)), side) for test, side in conditions
            )
            points = random.integers(-4, 6, width) * (random.random(width) < 0.85)
            lines.append(Line(literals, tuple(points.tolist())))
    extra = {}
    if readout == "softmax":
        formula = Softmax(tuple(random.integers(-5, 6, width).tolist()), 0.2)
    elif readout == "grades":
        formula, extra = Grades(0.25, (-1.2, 0.4, 1.75)[: len(classes) - 1]), {"is_ordered": True}
    else:
        formula = FORMULAS[readout]
        classes = classes if formula.link == "logit" else None
    if readout == "rate":
        columns = [*columns, Column("years at risk", len(columns), "float")]
        extra = {"exposure": columns[-1]}
    model = build_model(columns, classes, list(place), card_of(lines), random, "card", formula)
    model = model.with_target(**extra)
    return without_counts(model) if random.random() < 0.25 else model


def without_counts(model):
    """The model as if it had been typed in."""
    target = model.target
    kept = ("class_array", "event", "cutoff", "is_ordered", "exposure")
    facts = {name: getattr(target, name) for name in kept}
    parts = model.columns, model.tests, model.written, target.form, target.readout
    return Model.uncounted(*parts, **facts)


def random_graph(random, test_count, leaf_count):
    """A graph that uses every test, with test 0 at the top."""
    nodes, orphans, refs = [], [], [~leaf for leaf in range(leaf_count)]
    for test in reversed(range(test_count)):
        level = {}
        while orphans or not level:
            pair = [orphans.pop() for _ in range(min(len(orphans), 1 + (test == 0) + len(level)))]
            others = [ref for ref in random.permutation(refs).tolist() if ref not in pair]
            level[tuple(random.permutation([*pair, *others][:2]).tolist())] = None
        if test and len(level) == 1 and random.random() < 0.6:
            level[tuple(random.choice(refs, 2, replace=False).tolist())] = None
        orphans = list(range(len(nodes), len(nodes) + len(level)))
        nodes += [(test, *pair) for pair in level]
        refs += orphans
    leaves = sorted({ref for _, *pair in nodes for ref in pair if ref < 0}, reverse=True)
    renamed = {ref: ~number for number, ref in enumerate(leaves)}
    nodes = [(test, renamed.get(low, low), renamed.get(high, high)) for test, low, high in nodes]
    return Graph(tuple(nodes), len(nodes) - 1)


def build_model(columns, classes, tests, graph, random=None, form="graph", formula=None, **reading):
    """A model with made-up counts. Without `random`, leaf k predicts class k modulo classes.

    With `classes=None` it predicts an amount.
    """
    if not (classes is None or isinstance(classes, np.ndarray)):
        classes = np.array(classes, dtype=object)
    written = graph if isinstance(graph, Written) else Written.of(graph)
    width = 1 if classes is None else len(classes)
    leaf_count = reading.get("period") or len(reading.get("cuts", ())) + 1
    blank = formula or Table(np.zeros((leaf_count if reading else max(written.scores()) + 1, 1)))
    model = Model.uncounted(columns, tests, written, form, blank, class_array=classes)
    leaf_count = len(model.target.leaves.rows)
    if random is None:
        leaf_counts = 1 + 9 * np.eye(width)[np.arange(leaf_count) % width]
    else:
        leaf_counts = random.integers(1, 20, (leaf_count, width)).astype(float)
    values = (leaf_counts + 0.5) / (leaf_counts + 0.5).sum(axis=1, keepdims=True)
    facts = {"leaves": Counts(leaf_counts, leaf_counts.sum(1))}
    if form == "card":
        rows = [float(1 + at % 7) for at in range(len(model.card))]
        observed = tuple(values[0].tolist())
        facts["lines"] = tuple(LineFacts(count, count, observed) for count in rows)
    else:
        facts |= _node_counts(written, leaf_counts)
    if classes is None:
        values = 2.5 * leaf_counts - 10
        errors = np.array([[-1, 2.0], [-3, 4]])
        facts["spread"] = Spread(np.array([1.0]), np.array([0.005, 0.995]), errors)
    else:
        facts["event"] = usual_event(classes, leaf_counts.sum(0))
    model = model.with_target(readout=formula or Table(values, **reading), **facts)
    return replace(model, description_length=DescriptionLength(10.0 * written.size, 25.5))


def _node_counts(written, leaf_counts):
    """Each node or leaf splits its rows evenly among the edges that lead to it."""
    parents = [ref for _, *pair in written.nodes for ref in pair]
    edges = np.zeros((len(written.nodes), 2, leaf_counts.shape[1]))
    for number, (_, *pair) in enumerate(written.nodes):
        for side, ref in enumerate(pair):
            below = edges[ref].sum(0) if ref >= 0 else leaf_counts[~ref]
            edges[number, side] = below / parents.count(ref)
    nodes, passing = (Counts(counts, counts.sum(1)) for counts in (edges.sum(1), edges[:, 1]))
    return {"nodes": nodes, "passing": passing}


def probes(model, column):
    """A blank, every category and an unseen one, or values at and beside each cut and rung."""
    if any(target.exposure == column for target in model.targets):
        return [0.0, 0.5, 1.0, 3.0]
    if column.kind == "boolean":
        return [False, True, None]
    if column.kind == "category":
        return [*column.categories, "unseen" if "text" in column.families else 99, None]
    tests = [t for t in model.tests if isinstance(t, Threshold | Ladder) and t.column == column]
    cuts = [column.low or 0, *(cut for test in tests for cut in test.cuts)]
    if column.kind != "float":
        unit = DAY if column.kind == "date" else 1
        cuts = [math.floor(cut) // unit * unit for cut in cuts]
    if column.kind == "float":
        near = [math.nextafter(cut, to) for cut in cuts for to in (cut, -math.inf, math.inf)]
        return [*near, -math.inf, math.inf, None]
    step = DAY if column.kind == "date" else 1
    return [*(column.value(cut + shift) for cut in cuts for shift in (0, -step, step)), None]


def probe_rows(model, count=40, seed=0):
    """Dicts from every column's name to one of its probes."""
    random = np.random.default_rng(seed)
    choices = {column.key: probes(model, column) for column in model.columns}
    return [
        {key: values[random.integers(len(values))] for key, values in choices.items()}
        for _ in range(count)
    ]


@st.composite
def models_and_rows(draw, row_count=40, **options):
    model = draw(models(**options))
    return model, probe_rows(model, row_count, draw(st.integers(0, 2**16)))


def at_least(column, value):
    """The test that holds from `value` up."""
    return Threshold(column, (just_below(column, value),), below=False)
