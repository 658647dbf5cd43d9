"""Hypothesis strategies for random models, and rows that probe every branch of them."""

import math

import numpy as np
from hypothesis import strategies as st

from learner.api import Model
from learner.graph import DescriptionLength, Graph
from learner.table import Column, InSet, IsMissing, Threshold
from learner.table.scalars import DAY, category_order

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
def models(draw, kinds=KINDS, names=NAMES, max_tests=6):
    """Reduced ordered graphs with shared nodes and leaves; some are constant."""
    chosen = draw(_subsets(names, 1, 5))
    columns = [draw(_columns(name, index, kinds)) for index, name in enumerate(chosen)]
    test_count = draw(st.sampled_from([*range(max_tests, -1, -1)]))
    tests = [draw(_tests(draw(st.sampled_from(columns)))) for _ in range(test_count)]
    tests = list(dict.fromkeys(tests))
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    graph = random_graph(random, len(tests), leaf_count=int(random.integers(2, 6)))
    return build_model(columns, draw(st.sampled_from(CLASS_ARRAYS)), tests, graph, random)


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


def build_model(columns, classes, tests, graph, random=None):
    """A model with made-up counts. Without `random`, leaf k predicts class k modulo classes."""
    classes = classes if isinstance(classes, np.ndarray) else np.array(classes, dtype=object)
    leaf_count = -min([graph.root, *(ref for _, *pair in graph.nodes for ref in pair)])
    if random is None:
        leaf_counts = 1 + 9 * np.eye(len(classes))[np.arange(leaf_count) % len(classes)]
    else:
        leaf_counts = random.integers(1, 20, (leaf_count, len(classes))).astype(float)
    # Each node or leaf splits its rows evenly among the edges that lead to it.
    parents = [ref for _, *pair in graph.nodes for ref in pair]
    node_counts = np.zeros((len(graph.nodes), len(classes)))
    for number, (_, *pair) in enumerate(graph.nodes):
        for ref in pair:
            below = node_counts[ref] if ref >= 0 else leaf_counts[~ref]
            node_counts[number] += below / parents.count(ref)
    probabilities = (leaf_counts + 0.5) / (leaf_counts + 0.5).sum(axis=1, keepdims=True)
    return Model(
        *(tuple(columns), classes, tuple(tests), graph, leaf_counts, node_counts, probabilities),
        DescriptionLength(10.0 * len(graph.nodes), 25.5),
    )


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
