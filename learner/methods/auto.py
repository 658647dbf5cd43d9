"""The default method: race many starts, search the most promising, and keep the shortest."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from learner.methods.effort import Effort, Found
from learner.methods.race import Entry, Race
from learner.objective.length import Code
from learner.sample import Sample
from learner.search.draft import Draft
from learner.search.loop import Search
from learner.search.moves import Move, new_node, redirect_edge, remove_node
from learner.starts.defaults import STAGES
from learner.starts.merging import level_merging
from learner.starts.start import Start, usual_weight

RACE_WORDS, LOGICAL_RACE_WORDS = 80, 256  # the race runs on a subsample of at most this size
FINISH_WORDS, FINISH_SHARE = 1024, 16  # its winner is finished on this many, or on one word in 16

# Work for one start, and again for the search from one seed. Yes/no columns get more, since
# there an exact formula may be waiting to be found.
LEAST_WORK, ROW_WORK = 1.2e7, 6e3
LOGICAL_LEAST_WORK, LOGICAL_ROW_WORK = 1e8, 1.5e4
USUAL_CLASSES = 50  # past this many, the work grows with the classes
FINISH_ROW_WORK = 2e3

FINALISTS = 2
FINAL_MARGIN = 1.15  # an unfinished search goes on if it scores within this multiple of the leader
FOCUS = (-1.6, 0.4, -0.6)  # log2 of the cells of a truth table over the rows that fill it
EXACTING = ("rules", "fringe")  # starts that do not pay on noisy tables with many thresholds
NOISY_SHARE, MANY_TESTS = 0.1, 64
PROOF_ROWS, PROOF_BITS = 200, 3.0  # from this many rows on, a graph must save this many bits


@dataclass(frozen=True)
class Auto:
    """The default method. Its parts are fields so that a benchmark can leave one out."""

    name: ClassVar[str] = "auto"
    stages: Sequence[Mapping[str, Start]] = STAGES
    moves: tuple[Move, ...] = (remove_node, redirect_edge, new_node)
    focus: tuple[float, ...] = FOCUS

    def learn(self, sample: Sample, effort: Effort) -> Found:
        if sample.is_logical:
            small = sample.thinned(LOGICAL_RACE_WORDS)
            work = max(LOGICAL_LEAST_WORK, LOGICAL_ROW_WORK * small.row_count)
        else:
            small = sample.thinned(RACE_WORDS)
            work = max(LEAST_WORK, ROW_WORK * small.row_count)
        work *= max(1, sample.class_count / USUAL_CLASSES)
        race = self._race(small, effort, work)
        entries = self._heats(race, effort)
        entries += _finals(race, entries, min(entries), effort)
        best = self._refocused(race, min(entries), effort)
        best = min([best, *_finals(race, [best], best, effort)])
        if not _is_proven(race, [best, *entries]):
            best = race.constant()
        if small is not sample:
            large = sample.thinned(max(FINISH_WORDS, sample.word_count // FINISH_SHARE))
            race = self._race(large, effort, max(work / 2, FINISH_ROW_WORK * large.row_count))
            bits = best.graph_bits if best.is_formula else math.inf
            best = min(race.entry(Draft.of(best.graph, race.code), bits), race.final(best))
        return Found(Draft.of(best.graph, race.code), best.graph_bits)

    def _race(self, sample: Sample, effort: Effort, work: float) -> Race:
        weight = usual_weight(sample) if effort.graph_weight is None else effort.graph_weight
        search = Search(self.moves, doubt=2.0)
        return Race(Code(sample, weight), search, effort.node_limit, effort.budget(work))

    def _heats(self, race: Race, effort: Effort) -> list[Entry]:
        sample, entries = race.code.sample, [race.constant()]
        for stage in self.stages:
            leader = min(entries)
            if race.is_over(leader) or not sample.test_count or not race.max_nodes:
                break
            is_noisy = leader.errors > NOISY_SHARE * sample.total
            is_hopeless = is_noisy and sample.test_count > MANY_TESTS and not sample.is_logical
            starts = [s for name, s in stage.items() if not (is_hopeless and name in EXACTING)]
            heats = [partial(race.heat, start, leader.score) for start in starts]
            entries += [e for heat in effort.run(heats, 0.6 / len(self.stages)) for e in heat]
        return entries

    def _refocused(self, race: Race, leader: Entry, effort: Effort) -> Entry:
        """Start again from the truth table of the tests that matter most to the leader.

        Local edits cannot mend a bad order, but on few tests the sample is dense enough to choose
        a good one; the search then brings the other tests back.
        """
        sample, tried = race.code.sample, set()
        for extra in self.focus if sample.is_logical else ():
            tests = race.weightiest(leader, round(math.log2(sample.row_count) + extra))
            if not race.is_over(leader) and tests not in tried:
                tried.add(tests)
                entries = race.heat(partial(level_merging, tests=tests), leader.score)
                leader = min([leader, *entries, *_finals(race, entries, leader, effort)])
        return leader


def _finals(race: Race, entries: list[Entry], leader: Entry, effort: Effort) -> list[Entry]:
    close = [e for e in sorted(set(entries))[:FINALISTS] if e.score < FINAL_MARGIN * leader.score]
    return effort.run([partial(race.final, entry) for entry in close if entry.is_cut_short], 0.1)


def _is_proven(race: Race, entries: list[Entry]) -> bool:
    """Whether some graph compresses the labels by a margin, which chance seldom manages.

    A tiny sample could prove nothing, so there the bar is lowered in proportion to the rows.
    """
    if race.code.weight < usual_weight(race.code.sample):
        return True  # the caller has asked for a closer fit than the rows can justify
    share, constant = min(1.0, race.code.sample.total / PROOF_ROWS), race.constant()
    return any(
        share * (entry.graph_bits - constant.graph_bits + PROOF_BITS)
        < constant.error_bits - entry.error_bits
        for entry in entries
    )
