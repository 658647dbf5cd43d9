"""Hypothesis strategies for random models, and rows that probe every branch of them."""

import math

import numpy as np
from hypothesis import strategies as st

from learner.api import Model
from learner.cards import Term, card_of
from learner.graph import DescriptionLength, Graph
from learner.model.census import Counts
from learner.model.readouts import Formula, Spread, Table
from learner.model.target import Target, usual_event
from learner.table import Column, InSet, IsMissing, Threshold
from learner.table.scalars import DAY, category_order
from learner.written import Written, decision_list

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
FORMULAS = {
    "risk": Formula("logit", -1.3, 0.25),
    "amount": Formula("identity", 1200.5, 0.1),
    "log amount": Formula("log", 350.0, 0.02),
}
CLASS_SHAPES = ("graph", "rules", "parts", "vote", "bands", "remainder", "risk")
SHAPES = (*CLASS_SHAPES, "amount", "log amount", "amount graph")


def _subsets(values, min_size=1, max_size=4):
    return st.lists(st.sampled_from(values), min_size=min_size, max_size=max_size, unique=True)


@st.composite
def _columns(draw, name, index, kinds):
    kind, has_blanks = draw(st.sampled_from(kinds)), draw(st.booleans())
    if kind == "boolean":
        return Column(name, index, kind, (False, True), has_blanks=has_blanks)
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
    if column.kind == "category":
        chosen = draw(_subsets(column.categories, 1, len(column.categories) - 1))
        return InSet(column, tuple(sorted(chosen, key=category_order)), blank)
    cuts = draw(_subsets(CUTS[column.kind], 1, draw(st.sampled_from([1, 1, 3]))))
    return Threshold(column, tuple(sorted(cuts)), blank, below=draw(st.integers(0, 3)) < 3)


@st.composite
def models(draw, kinds=KINDS, names=NAMES, max_tests=6, shapes=("graph",)):
    """Models in any of `SHAPES`, with shared nodes and leaves; some are constant."""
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
    written = card_of(random_terms(random, asked, is_vote=shape == "vote"))
    lowest, highest = written.score_range()
    if shape in ("vote", "bands", "remainder"):
        cuts = sorted(set(random.integers(lowest, highest + 1, 1 + (shape == "bands")).tolist()))
        is_periodic = shape == "remainder" or (shape == "vote" and random.random() < 0.5)
        reading = {"period": 2 + (shape != "vote")} if is_periodic else {"cuts": tuple(cuts)}
        return build_model(columns, classes, tests, written, random, form="card", **reading)
    formula = FORMULAS[shape]
    classes = None if shape != "risk" else classes if len(classes) == 2 else CLASS_ARRAYS[0]
    return build_model(columns, classes, tests, written, random, form="card", formula=formula)


def random_terms(random, asked, is_vote=False):
    terms = []
    while asked:
        test, inner = asked[0], 0 if is_vote else int(random.integers(3))
        cut = 1 + int(random.integers(inner + 1))
        within = (tuple(random_terms(random, a)) for a in (asked[1:cut], asked[cut : 1 + inner]))
        points = random.permutation(2) if is_vote else random.integers(-3, 6, 2)
        terms.append(Term(test, tuple(points.tolist()), tuple(within)))
        asked = asked[1 + inner :]
    return terms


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
    scores, width = np.array(written.scores()), 1 if classes is None else len(classes)
    leaf_count = len(scores) if formula else scores[-1] + 1
    if reading:
        leaf_count = reading.get("period") or len(reading["cuts"]) + 1
    if random is None:
        leaf_counts = 1 + 9 * np.eye(width)[np.arange(leaf_count) % width]
    else:
        leaf_counts = random.integers(1, 20, (leaf_count, width)).astype(float)
    # Each node or leaf splits its rows evenly among the edges that lead to it.
    parents = [ref for _, *pair in written.nodes for ref in pair]
    edges = np.zeros((len(written.nodes), 2, width))
    for number, (_, *pair) in enumerate(written.nodes):
        for side, ref in enumerate(pair):
            below = edges[ref].sum(0) if ref >= 0 else leaf_counts[~ref]
            edges[number, side] = below / parents.count(ref)
    values = (leaf_counts + 0.5) / (leaf_counts + 0.5).sum(axis=1, keepdims=True)
    counts = (Counts(c, c.sum(1)) for c in (leaf_counts, edges.sum(1), edges[:, 1]))
    if classes is None:
        values = 2.5 * leaf_counts - 10
        spread = Spread(np.array([1.0]), np.array([0.005, 0.995]), np.array([[-1, 2.0], [-3, 4]]))
        extra = {"spread": spread}
    else:
        extra = {"event": usual_event(classes, leaf_counts.sum(0))}
    readout = formula or Table(values, **reading)
    target = Target(None, form, classes, readout, scores, *counts, **extra)
    length = DescriptionLength(10.0 * written.size, 25.5)
    return Model(tuple(columns), tuple(tests), written, (target,), length)


def probes(model, column):
    """A blank, every category and an unseen one, or values at and beside each cut."""
    if column.kind == "boolean":
        return [False, True, None]
    if column.kind == "category":
        return [*column.categories, "unseen" if "text" in column.families else 99, None]
    tests = [test for test in model.tests if isinstance(test, Threshold) and test.column == column]
    cuts = [column.low, *(cut for test in tests for cut in test.cuts)]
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
