"""Fulfringe (Oliveira and Sangiovanni-Vincentelli, 1993): features from the fringes of a tree."""

from collections.abc import Iterator

from learner.budget import Budget
from learner.graph import Graph
from learner.objective import Objective, Seed, tuning
from learner.sample import Sample
from learner.starts.features import Features, disjunction, exclusive_or
from learner.starts.tree import grow


def fringe_features(tree: Graph, negative: int) -> Iterator[Graph]:
    """The definitions that the three rows of patterns suggest. Class `negative` is not positive."""
    for g, *children in tree.nodes:
        for a in False, True:
            parent, sibling = children[a], children[not a]
            if parent < 0:
                continue
            p, *branches = tree.nodes[parent]
            for b in False, True:
                leaf = branches[b]
                if leaf >= 0:
                    continue
                if (
                    sibling >= 0
                    and tree.nodes[sibling][0] == p
                    and tree.nodes[sibling][2 - b] == leaf
                ):
                    yield exclusive_or(g, p)
                if leaf != ~negative and sibling == leaf:
                    yield disjunction([[(g, not a)], [(p, b)]])
                elif leaf != ~negative:
                    yield disjunction([[(g, a), (p, b)]])


def fulfringe(sample: Sample, budget: Budget, price: float = 0.0, negative: int = 0) -> Seed:
    """Regrow a tree on the features of the last until it stops shrinking; return the smallest."""
    features = Features(sample)
    best, stale = None, 0
    while True:
        tree = grow(features.sample(), budget, price=price)
        stale += 1
        if best is None or (len(tree.nodes) < len(best.nodes) and not budget.spent):
            best, stale = tree, 0
        added = [features.add(definition) for definition in fringe_features(tree, negative)]
        if budget.spent or stale >= tuning.PATIENCE or not any(added):
            break
    return features.seed(best)


def fringe(objective: Objective, budget: Budget) -> Iterator[Seed]:
    """Fulfringe on pruned trees, with the commonest class as the negative one."""
    sample = objective.sample
    yield fulfringe(sample, budget, objective.growth_price, int(sample.class_totals.argmax()))
