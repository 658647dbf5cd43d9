"""Random histories of one manager, checked against truth tables."""

import copy

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from truth_tables import exists, function_of, lookup, points, table_of, tabulate

from robdd import BDD, NodeLimitError

NAMES = list("abcde")
ALL = 2**32 - 1
QUICK = settings(max_examples=30, deadline=None, derandomize=True, database=None)
tables = st.integers(0, ALL)
slots = st.integers(0, 5)
orders = st.permutations(NAMES)
names = st.sampled_from(NAMES)


class Session(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.bdd = BDD(NAMES)
        self.functions = [*map(self.bdd.var, NAMES), self.bdd.true]
        self.tables = [table_of(NAMES, f) for f in self.functions]

    def keep(self, i, f, table):
        self.functions[i], self.tables[i] = f, table & ALL

    @rule(i=slots, table=tables)
    def build(self, i, table):
        self.keep(i, function_of(self.bdd, NAMES, table), table)

    @rule(i=slots, j=slots, op=st.sampled_from(["and", "or", "xor", "equiv", "diff"]))
    def apply(self, i, j, op):
        a, b = self.tables[i], self.tables[j]
        table = {"and": a & b, "or": a | b, "xor": a ^ b, "equiv": ~a ^ b, "diff": a & ~b}[op]
        self.keep(i, self.bdd.apply(op, self.functions[i], self.functions[j]), table)

    @rule(i=slots, j=slots, k=slots, room=st.integers(0, 40))
    def ite_under_a_limit(self, i, j, k, room):
        f, t = self.functions, self.tables
        self.bdd.node_limit = room
        try:
            self.keep(i, self.bdd.ite(f[i], f[j], f[k]), t[i] & t[j] | ~t[i] & t[k])
        except NodeLimitError:
            assert len(self.bdd) - 2 + 17 > room  # no function of five variables has more nodes
        self.bdd.node_limit = None

    @rule(i=slots, j=slots, quantified=st.lists(names, unique=True, max_size=2))
    def and_exists(self, i, j, quantified):
        f = self.bdd.and_exists(self.functions[i], self.functions[j], quantified)
        self.keep(i, f, exists(NAMES, self.tables[i] & self.tables[j], quantified))

    @rule(i=slots, j=slots, order=orders, value=st.booleans())
    def let(self, i, j, order, value):
        x, y, z = order[:3]

        def holds(p):
            changed = {x: value, y: p[x], z: lookup(NAMES, self.tables[j], p)}
            return lookup(NAMES, self.tables[i], p | changed)

        f = self.bdd.let({x: value, y: x, z: self.functions[j]}, self.functions[i])
        self.keep(i, f, tabulate(NAMES, holds))

    @rule(i=slots, j=slots)
    def restrict(self, i, j):
        f = self.bdd.restrict(self.functions[i], self.functions[j])
        assert (table_of(NAMES, f) ^ self.tables[i]) & self.tables[j] == 0
        self.keep(i, f, table_of(NAMES, f))

    @rule(i=slots)
    def copy_handle(self, i):
        self.functions[i] = copy.copy(self.functions[i])

    @rule()
    def collect(self):
        self.bdd.collect_garbage()

    @rule(level=st.integers(0, 3))
    def swap(self, level):
        upper = self.bdd.var_at_level(level)
        self.bdd.swap(level)
        assert self.bdd.level_of_var(upper) == level + 1

    @rule(order=orders)
    def impose(self, order):
        self.bdd.reorder(order)
        assert self.bdd.order == order

    @rule(converge=st.booleans(), max_swaps=st.sampled_from([0, 3, 1000]))
    def sift(self, converge, max_swaps):
        self.bdd.collect_garbage()
        before = len(self.bdd)
        self.bdd.sift(converge, max_swaps)
        after = len(self.bdd)
        self.bdd.collect_garbage()
        assert len(self.bdd) == after <= before

    @invariant()
    def functions_are_right_and_canonical(self):
        self.bdd.assert_consistent()
        assert [table_of(NAMES, f) for f in self.functions] == self.tables
        assert len(set(self.functions)) == len(set(self.tables))


TestSession = Session.TestCase
TestSession.settings = settings(QUICK, stateful_step_count=30)


@QUICK
@given(tables, orders)
def test_equal_functions_are_one_node_however_built(table, order):
    bdd = BDD(NAMES)
    f = function_of(bdd, NAMES, table)
    rows = [list(p.values()) for p in points(NAMES) if lookup(NAMES, table, p)]
    nodes = f.to_nodes()
    for _ in range(2):
        assert ~function_of(bdd, NAMES, ALL ^ table) == f
        assert bdd.from_rows(NAMES, rows[::-1] + rows) == f
        assert bdd.from_nodes(*nodes).where(1) == f
        assert bdd.ite(bdd.var("c"), f.let(c=True), f.let(c=False)) == f
        bdd.reorder(order)
    assert f.to_nodes() == function_of(BDD(order), NAMES, table).to_nodes()


@QUICK
@given(st.lists(st.integers(0, 4), min_size=32, max_size=32), st.integers(1, ALL), orders)
def test_a_diagram_keeps_its_values_through_restrict_and_reordering(values, care_table, order):
    bdd = BDD(order)
    rows = np.array([list(p.values()) for p in points(NAMES)])
    cared = np.array([lookup(NAMES, care_table, p) for p in points(NAMES)])
    care = bdd.from_rows(NAMES, rows[cared])
    full = bdd.from_rows(NAMES, rows, values)
    partial = bdd.from_rows(NAMES, rows[cared], np.array(values)[cared], default=9)
    small = bdd.restrict(partial, care)
    bdd.sift()
    assert [bdd.evaluate(full, p) for p in points(NAMES)] == values
    assert bdd.ite(care, full, bdd.terminal(9)) == partial
    assert bdd.ite(care, small, full) == full
    assert 9 not in small.values
    assert full.where(3).count(5) == values.count(3)
    bdd.assert_consistent()


@QUICK
@given(st.lists(st.tuples(names, st.integers(0, 99), st.integers(0, 99)), min_size=1, max_size=12))
def test_from_nodes_takes_unordered_and_unreduced_graphs(drawn):
    nodes = [(name, a % (i + 3) - 3, b % (i + 3) - 3) for i, (name, a, b) in enumerate(drawn)]
    bdd = BDD(NAMES)
    diagram = bdd.from_nodes(nodes, len(nodes) - 1)
    for p in points(NAMES):
        ref = len(nodes) - 1
        while ref >= 0:
            name, low, high = nodes[ref]
            ref = high if p[name] else low
        assert bdd.evaluate(diagram, p) == ~ref
    bdd.assert_consistent()
