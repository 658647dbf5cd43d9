"""Short rules that cover a graph, found by widening its paths.

This is the EXPAND and IRREDUNDANT of two-level minimisation, on a model's tests. The paths split
the possible rows between them, so a rule forces a label exactly when it meets no path with another
label. A set of paths, or of a column's cells, is held as the bits of an int.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, reduce
from itertools import accumulate
from operator import and_, or_

from learner.graph import Graph, fold
from learner.text.words import Wording

Step = tuple[int, bool]  # a test and its outcome
Steps = tuple[Step, ...]
Box = dict[int, int]  # for each column that some steps ask about, the cells that pass them all
Cover = list[tuple[Steps, int]]  # rules, each with its terminal

ANY = -1  # the set of all cells, or of all paths


def count_paths(graph: Graph) -> int:
    """The number of paths from the root to a terminal, possible or not.

    >>> count_paths(Graph(((1, ~0, ~1), (0, 0, ~1)), root=1))
    3
    """
    return fold(graph, lambda terminal: 1, lambda test, low, high: low + high)


def cover(words: Wording, graph: Graph, limit: int) -> Cover | None:
    """Rules for a graph over the model's tests whose terminals stand for answers.

    Every possible row meets a rule, all rules that it meets give its label, and no rule has a step
    that could be dropped. Gives None if it takes more than `limit` rules.
    """
    paths = _Paths(words, graph)
    rules: Cover = []
    contents, covered = [], 0
    for number in sorted(range(len(paths.found)), key=lambda at: len(paths.found[at][0])):
        if not covered >> number & 1:
            if len(rules) > 2 * limit:  # too many to hope that the pass below drops enough
                return None
            steps, label = paths.found[number]
            rules.append((paths.widen(steps, label), label))
            contents.append(paths.inside(rules[-1][0]))
            covered |= contents[-1]
    # Last to first, drop each rule whose paths all lie in earlier rules or in kept ones.
    earlier, kept, later = list(accumulate(contents, or_, initial=0)), [], 0
    for at in reversed(range(len(rules))):
        if contents[at] & ~(earlier[at] | later):
            kept.append(rules[at])
            later |= contents[at]
    return kept[::-1] if len(kept) <= limit else None


class _Paths:
    """The possible paths of a graph, indexed by label and by what they ask of each column."""

    def __init__(self, words: Wording, graph: Graph) -> None:
        self.column = [test.column.index for test in words.model.tests]
        self.cells = {
            (test, outcome): words.condition([(test, outcome)]).cells
            for test in {test for test, _, _ in graph.nodes}
            for outcome in (False, True)
        }
        self.found: list[tuple[Steps, int]] = []
        self.labelled: dict[int, int] = defaultdict(int)
        self.asking: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        for steps, box, label in self._walk(graph):
            path = 1 << len(self.found)
            self.found.append((steps, label))
            self.labelled[label] |= path
            for column, cells in box.items():
                self.asking[column][cells] |= path
        self.all = (1 << len(self.found)) - 1
        self.meeting, self.within = cache(self._meeting), cache(self._within)

    def _walk(self, graph: Graph) -> Iterator[tuple[Steps, Box, int]]:
        stack: list[tuple[int, Steps, Box]] = [(graph.root, (), {})]
        while stack:
            ref, steps, box = stack.pop()
            if ref < 0:
                yield steps, box, ~ref
                continue
            test, low, high = graph.nodes[ref]
            column = self.column[test]
            for step, child in ((test, False), low), ((test, True), high):
                if cells := box.get(column, ANY) & self.cells[step]:
                    stack.append((child, (*steps, step), {**box, column: cells}))

    def _meeting(self, column: int, steps: Steps) -> int:
        """The paths that some value of the column takes while it passes these steps."""
        cells = reduce(and_, map(self.cells.__getitem__, steps), ANY)
        return ~sum(paths for asked, paths in self.asking[column].items() if not asked & cells)

    def _within(self, step: Step) -> int:
        """The paths on which every row passes this step."""
        asking = self.asking[self.column[step[0]]]
        return sum(paths for asked, paths in asking.items() if not asked & ~self.cells[step])

    def inside(self, steps: Steps) -> int:
        return reduce(and_, map(self.within, steps), self.all)

    def widen(self, steps: Steps, label: int) -> Steps:
        """Drop each step in turn if the others still force the label."""
        groups: dict[int, Steps] = defaultdict(tuple)
        for step in steps:
            groups[self.column[step[0]]] += (step,)
        meetings = [self.meeting(column, group) for column, group in groups.items()]
        later = list(accumulate(reversed(meetings), and_, initial=ANY))[-2::-1]
        rivals = self.all ^ self.labelled[label]  # those that meet the columns settled so far
        kept: Steps = ()
        for (column, group), rest in zip(groups.items(), later, strict=True):
            threats = rivals & rest
            for step in group:
                fewer = tuple(other for other in group if other != step)
                if not threats & self.meeting(column, fewer):
                    group = fewer
            rivals &= self.meeting(column, group)
            kept += group
        return kept
