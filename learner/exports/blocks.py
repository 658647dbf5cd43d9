"""A graph cut into trees, so that code for it states each node once and never nests deeply.

Glossary
    head    the top node of a block: the root, a shared node, or one that would nest too deeply
    block   a head and the nodes below it, down to terminals and other heads
    branch  (test, outcome, ref), where the outcome is the one that a blank never has

A block reads "if this branch, else if that branch, else ...". Blanks always fall through to the
else, as a comparison with SQL's NULL or Python's NaN does.
"""

from collections import Counter
from collections.abc import Sequence

from learner.graph import Graph
from learner.table import Test

Branch = tuple[Test, bool, int]


class Blocks:
    """The heads of a graph, numbered from the root down, and the branches under each node."""

    def __init__(self, graph: Graph, tests: Sequence[Test], max_depth: int) -> None:
        self.graph, self.tests = graph, tests
        self.heads: dict[int, int] = {}  # node -> its number
        self.stages: list[list[int]] = []  # heads, each in a later stage than all that lead to it
        parents = Counter(child for _, *children in graph.nodes for child in children)
        depth, stage = {graph.root: max_depth}, Counter[int]()
        for node in reversed(range(len(graph.nodes))):
            if parents[node] > 1 or depth[node] >= max_depth:
                if stage[node] == len(self.stages):
                    self.stages.append([])
                self.stages[stage[node]].append(node)
                depth[node] = 0
                stage[node] += 1
            (_, _, nested), following = self._split(node)
            for child, step in (nested, 1), (following, 0):
                depth[child] = depth[node] + step
                stage[child] = max(stage[child], stage[node])
        self.heads = {node: at for at, node in enumerate(n for s in self.stages for n in s)}

    def is_exit(self, ref: int) -> bool:
        """Whether an edge to `ref` leaves its block."""
        return ref < 0 or ref in self.heads

    def chain(self, node: int) -> tuple[list[Branch], int]:
        """The branches to try in turn from `node`, and the exit if none is taken."""
        branches = []
        while True:
            branch, node = self._split(node)
            branches.append(branch)
            if self.is_exit(node):
                return branches, node

    def _split(self, node: int) -> tuple[Branch, int]:
        index, low, high = self.graph.nodes[node]
        test = self.tests[index]
        return ((test, False, low), high) if test.blank else ((test, True, high), low)
