"""The default method: race many starts, and search the most promising."""

from collections.abc import Iterator, Sequence

import numpy as np

from learner.budget import Budget
from learner.graph import Graph
from learner.sample import Sample
from learner.search.draft import Draft
from learner.search.effort import Effort, Found
from learner.search.length import Code
from learner.search.loop import Search
from learner.search.moves import new_node, redirect_edge, remove_node, replace_close_pair
from learner.search.ordering import ordered, sifted
from learner.starts.fringe import fulfringe
from learner.starts.layered import layered
from learner.starts.linear import score_card
from learner.starts.parity import congruences, scan
from learner.starts.rules import rules
from learner.starts.start import Seed, Start
from learner.starts.tally import climb, tally
from learner.starts.tree import grow

WEIGHT = 0.6
LOG = []


def tree_start(sample: Sample, budget: Budget) -> Iterator[Seed]:
    yield Seed(grow(sample, budget, price=0.4, ordered=True, max_nodes=400))


def layered_start(sample: Sample, budget: Budget) -> Iterator[Seed]:
    yield Seed(layered(sample, budget))


def fringe_start(sample: Sample, budget: Budget) -> Iterator[Seed]:
    yield fulfringe(sample, budget, price=0.4, negative=int(sample.class_totals.argmax()))


def card_start(sample: Sample, budget: Budget) -> Iterator[Seed]:
    if card := score_card(sample, budget):
        yield card.seed()


def count_start(sample: Sample, budget: Budget) -> Iterator[Seed]:
    if sample.test_count <= 64:
        yield climb(sample, np.ones(sample.test_count, int), budget).seed()


def parity_start(sample: Sample, budget: Budget) -> Iterator[Seed]:
    for tests in scan(sample, Budget(budget.work / 2, budget.deadline))[:1]:
        weights = np.zeros(sample.test_count, int)
        weights[list(tests)] = 1
        yield climb(sample, weights, budget).seed()
        if len(tests) <= 6:
            yield Seed(layered(sample, budget, tests))


def congruence_start(sample: Sample, budget: Budget) -> Iterator[Seed]:
    for weights, prime in congruences(sample, Budget(budget.work / 10, budget.deadline)):
        multiples = [(k * weights + (prime - 1) // 2) % prime - (prime - 1) // 2 for k in range(1, prime)]
        best = min(multiples, key=lambda m: tally(sample, m).cost)
        yield climb(sample, best, budget).seed()


STARTS = [tree_start, layered_start, rules, fringe_start, card_start, count_start, parity_start, congruence_start]
MOVES = (remove_node, redirect_edge, new_node, replace_close_pair)


def learn(sample: Sample, effort: Effort, extra: Sequence[Start] = ()) -> Found:
    import time
    code = Code(sample, effort.graph_weight or WEIGHT)
    constant = Draft.of(Graph((), ~int(sample.class_totals.argmax())), code)
    found = [Found(constant, constant.graph_bits)]
    if not sample.test_count or not constant.errors:
        return found[0]
    search = Search(MOVES, doubt=2.0)
    work = 3e7 + 3e4 * sample.row_count
    LOG.clear()
    for start in [*STARTS, *extra]:
        t0 = time.process_time()
        for seed in start(sample, effort.budget(work)):
            t1 = time.process_time()
            budget = effort.budget(3 * work)
            graph = ordered(seed.graph, budget)
            if graph is None:
                continue
            draft = Draft.of(graph, code)
            if seed.formula_bits is not None:
                draft = search.sift(draft, budget)
                if len(draft) > 1600:
                    continue
                found.append(Found(draft, min(draft.graph_bits, seed.formula_bits)))
                LOG.append((getattr(start, "__name__", "") + "F", found[-1], t1 - t0, time.process_time() - t1))
            t2 = time.process_time()
            if len(draft) < 700:
                draft = search.run(draft, budget)
                found.append(Found(draft, draft.graph_bits))
                LOG.append((getattr(start, "__name__", ""), found[-1], t1 - t0, time.process_time() - t2))
            t0 = time.process_time()
    best = min(found, key=lambda f: f.cost)
    draft = search.within(effort.max_nodes, best.draft, effort.budget(work))
    return best if draft is best.draft else Found(draft, draft.graph_bits)
