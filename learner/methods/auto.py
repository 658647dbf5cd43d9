"""The default method: race many starts, search the most promising, and keep the shortest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from learner.budget import Budget
from learner.methods.effort import Effort, Found
from learner.methods.race import Entry, Race, best
from learner.objective import Objective, Seed, tuning, usual_weight
from learner.sample import Sample
from learner.search.draft import Draft
from learner.search.loop import Search
from learner.search.moves import Move, new_node, redirect_edge, remove_node
from learner.starts import Start
from learner.starts.chains import chain
from learner.starts.congruence import congruence
from learner.starts.fringe import fringe
from learner.starts.layered import layers, wary_layers
from learner.starts.linear import votes
from learner.starts.merging import level_merging
from learner.starts.parity import exclusive_ors
from learner.starts.rules import rules
from learner.starts.tally import count
from learner.starts.tree import regrown, tree

# A stage runs only if those before it have left something to gain.
STAGES: tuple[dict[str, Start], ...] = (
    {"chain": chain, "count": count},
    {"tree": tree, "layers": layers},
    {"rules": rules},
    {"congruence": congruence, "exclusive-or": exclusive_ors},
    {"votes": votes, "wary layers": wary_layers, "fringe": fringe},
    {"level merging": level_merging},
)
LATE_STAGES = 2  # these only refine what others have found, so a rival that leads ends the race


@dataclass(frozen=True)
class Auto:
    """The default method. Its parts are fields so that a benchmark can leave one out."""

    name: ClassVar[str] = "auto"
    stages: Sequence[Mapping[str, Start]] = STAGES
    moves: tuple[Move, ...] = (remove_node, redirect_edge, new_node)
    focus: tuple[float, ...] = tuning.FOCUS

    def learn(self, sample: Sample, effort: Effort) -> Found:
        race = self._race(sample.thinned(round(_by_columns(sample, tuning.RACE_WORDS))), effort)
        entries, is_outdone = self._heats(race, effort)
        if any(map(race.is_over, entries)):
            entries.append(_restated(race, best(entries), (count, congruence, rules)))
        elif not is_outdone:
            leader = best(entries)
            entries += _finals(race, entries, leader, effort)
            entries.append(_pursued(race, self._refocused(race, best(entries), effort), leader))
        winner, is_doubtful = _against_chance(race, entries)
        rivals, tally = _counters(race, entries, winner)
        if race.objective.sample is not sample and not is_outdone:
            race, winner = self._on_more_rows(sample, winner, effort)
        return Found(winner.seed, race.objective, is_doubtful, rivals, tally)

    def _on_more_rows(self, sample: Sample, winner: Entry, effort: Effort) -> tuple[Race, Entry]:
        words, share = tuning.FINISH_WORDS
        race = self._race(sample.thinned(max(words, int(share * sample.word_count))), effort)
        race = replace(race, budget=race.budget.share(1 / 3))
        winner = race.entry(winner.seed)
        if winner.seed.is_plain and race.objective.form in (None, "graph"):
            winner = best([winner, race.final(winner)])
        return race, winner

    def _race(self, sample: Sample, effort: Effort) -> Race:
        rows = max(sample.row_count, _by_columns(sample, tuning.LEAST_ROWS))
        budget = effort.budget(rows * _by_columns(sample, tuning.ROW_WORK))
        search = Search(self.moves, doubt=tuning.HOPE_BITS)
        return Race(effort.objective(sample, usual_weight(sample)), search, budget)

    def _heats(self, race: Race, effort: Effort) -> tuple[list[Entry], bool]:
        """The entries, and whether the rival has beaten them and left nothing to find."""
        objective, rival = race.objective, effort.rival
        entries = [race.entry(objective.constant)]
        stages = self.stages if objective.sample.test_count and objective.max_nodes else ()
        for number, stage in enumerate(stages):
            leader = best(entries)
            bar = min(leader.score, rival.share * entries[0].score if rival else math.inf)
            if any(map(race.is_over, entries)):
                break
            if bar < leader.score and len(stages) - number <= LATE_STAGES:
                return entries, True
            heats = [partial(race.heat, start, bar) for start in stage.values()]
            for heat in filter(None, effort.run(heats, 0.6 / len(stages))):
                entries += heat
                if rival and not rival.explains(best(heat).seed, best(heat).bits):
                    rival = None
        return entries, False

    def _refocused(self, race: Race, leader: Entry, effort: Effort) -> Entry:
        """Start again from the tests that matter most to the leader.

        Local edits cannot mend a bad order, but on few tests the sample is dense enough to choose
        a good one; the search then brings the other tests back.
        """
        leader, tried = _restated(race, leader, [congruence, rules]), set()
        for extra in self.focus:
            if race.is_over(leader) or not leader.seed.is_plain or not leader.seed.written.size:
                break
            size = round(math.log2(race.objective.sample.row_count) + extra)
            tests = Draft.of(leader.seed.graph, race.objective).weightiest(size)
            if tests not in tried:
                tried.add(tests)
                entries = race.heat(partial(level_merging, tests=tests), leader.score)
                leader = best([leader, *entries, *_finals(race, entries, leader, effort)])
                if not entries or best(entries).score > tuning.MARGIN**2 * leader.score:
                    break
        return leader


def _by_columns(sample: Sample, ends: tuple[float, float]) -> float:
    """Between a value for columns with many tests and one for yes/no columns, by their shares."""
    share = np.count_nonzero(sample.column_sizes == 1) / max(sample.column_count, 1)
    return ends[0] ** (1 - share) * ends[1] ** share


def _restated(race: Race, leader: Entry, starts: Sequence[Start]) -> Entry:
    """The leader, or a shorter formula of its tests, which is easier to find among so few."""
    asked = sorted(leader.seed.written.asked())
    for start in starts if len(asked) > 1 else ():
        leader = best([leader, *race.heat(partial(_among, asked, start), leader.score)])
    return leader


def _among(tests: list[int], start: Start, objective: Objective, budget: Budget) -> Iterator[Seed]:
    return (seed.renumbered(tests) for seed in start(objective.on(tests), budget))


def _finals(race: Race, entries: list[Entry], leader: Entry, effort: Effort) -> list[Entry]:
    """More search for the best two entries, if they are close and were cut short."""
    first = sorted(dict.fromkeys(entries), key=lambda entry: entry.score)[:2]
    close = [e for e in first if e.is_cut_short and e.score < tuning.MARGIN * leader.score]
    return effort.run([partial(race.final, entry) for entry in close], 0.1)


def _pursued(race: Race, leader: Entry, earlier: Entry) -> Entry:
    """Search on while that gains: from where it was cut short, or else from a graph grown anew."""
    last = earlier.score
    while leader.seed.is_plain and leader.score < (1 - tuning.STILL_GAINING) * last:
        last, start = leader.score, leader
        if not leader.is_cut_short:
            if race.is_over(leader) or 3 * leader.bits > leader.score:  # or little is unexplained
                break
            start = race.entry(regrown(race.objective, race.budget.share(1), leader.seed.graph))
        leader = best([leader, race.final(start)])
    return leader


def _counters(race: Race, entries: list[Entry], winner: Entry) -> tuple[list[Seed], Seed | None]:
    """The parities and counters that change no label, and the best one that the winner beat."""
    counters = [entry for entry in entries if entry.seed.period]
    proven = [e for e in counters if race.objective.is_evidence(e.bits, e.errors)]
    is_beaten = proven and winner.seed.written.size and not winner.seed.period
    silent = [entry.seed for entry in counters if len(set(entry.seed.labels)) == 1]
    return silent, best(proven).seed if is_beaten else None


def _against_chance(race: Race, entries: list[Entry]) -> tuple[Entry, bool]:
    """The winner, or the constant if no entry is evidence; and whether the winner is doubtful."""
    objective, winner = race.objective, best(entries)
    if not winner.seed.written.size or objective.weight < usual_weight(objective.sample):
        return winner, False  # the caller has asked for a closer fit than the rows can justify
    if any(objective.is_evidence(entry.bits, entry.errors) for entry in entries):
        return winner, False
    if objective.sample.total < tuning.PROOF_ROWS:
        return winner, True
    return entries[0], False
