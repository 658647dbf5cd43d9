"""How often a line's points lie within 1.96 standard errors of the truth, which should be 95%.

    python benchmarks/standard_errors.py [refit] [fit] [--rows N] [--repeats N]

The truth is what the same lines get on a far larger sample. `refit` takes lines that were written
before the rows were seen, and `fit` chooses its lines on those rows. Points that are rounded to
whole ones count with their rounding.
"""

import argparse

import numpy as np
import pandas as pd
from report import parse_parts, print_row, print_table

import learner

LINES = """
age       for each 10 above 20, up to 80   ?
job       clerk                            0
          cook                             ?
          pilot                            ?

smoker    ?
"""
KINDS = "risk", "grades", "softmax", "amount", "uneven amount", "counts", "costs"
POPULATION = 60_000


def draw(kind, count, random, is_weighted=False):
    """Rows, targets and weights. Smokers weigh more, whatever their targets."""
    X = pd.DataFrame(
        {
            "age": random.uniform(20, 90, count).round(2),
            "job": random.choice(["clerk", "cook", "pilot"], count, p=[0.6, 0.3, 0.1]),
            "smoker": random.random(count) < 0.3,
            "noise": random.random(count),
            "years": random.uniform(0.2, 2, count),
        }
    )
    effect = 0.03 * (X.age - 55) + 0.8 * X.smoker + 0.5 * (X.job == "cook") - (X.job == "pilot")
    latent = effect + random.logistic(size=count)
    if kind == "risk":
        y = latent > 1
    elif kind == "grades":
        y = pd.cut(latent, [-np.inf, -1, 0.5, 2, np.inf], labels=list("abcd"))
    elif kind == "softmax":  # c and d are hard to tell apart
        shared = 0.07 * (X.age - 55)
        utilities = np.array([effect, 0 * effect, shared - 1, shared - 1 + 0.5 * X.smoker])
        y = np.array(list("abcd"))[(utilities + random.gumbel(size=(4, count))).argmax(0)]
    elif kind.endswith("amount"):
        spread = 1 + (kind != "amount") * (3 * (X.job == "pilot") + X.smoker)
        y = 10 * (effect + spread * random.normal(size=count))
    else:
        y = random.poisson(np.exp(effect / 2) * X.years * random.gamma(4, 1 / 4, count))
        y = y if kind == "counts" else random.gamma(2 * y, 300)
    weights = random.lognormal(0, 0.5, count) * (1 + 3 * X.smoker) if is_weighted else None
    return X, pd.Series(y, name="y"), weights


def effects(model):
    """(lines, classes): each line's effect on the linear predictor, and its standard error."""
    readout = model.target.readout
    unit = np.log1p(readout.step) if getattr(readout, "link", "") == "log" else readout.step
    points = np.array([line.points for line in model.card], float)
    if points.shape[1] > 1:
        points -= points.mean(1, keepdims=True)
    errors = [line.errors or (np.nan,) * points.shape[1] for line in model.target.lines]
    return unit * points, unit * np.array(errors)


def coverage(kind, is_weighted, rows, repeats, is_chosen):
    """The share of the intervals that hold the truth."""
    random, has_exposure = np.random.default_rng(0), kind in ("counts", "costs")
    population = draw(kind, POPULATION, random, is_weighted)
    options = {"exposure": "years"} if has_exposure else {}
    card = learner.parse("Amount of y\nExposure: years\n" * has_exposure + LINES)
    truth, hits = effects(card.refit(*population))[0], []
    for _ in range(repeats):
        X, y, weights = draw(kind, rows, random, is_weighted)
        if is_chosen:
            model = learner.fit(X, y, form="card", sample_weight=weights, **options)
            if not any(line.errors for line in model.target.lines):
                continue
            truth = effects(model.refit(*population))[0]
        else:
            model = card.refit(X, y, weights)
        found, errors = effects(model)
        hits += (abs(found - truth) <= 1.96 * errors)[np.isfinite(errors)].tolist()
    return np.mean(hits)


def refit(kind, is_weighted, rows, repeats):
    return coverage(kind, is_weighted, rows, 10 * repeats, is_chosen=False)


def fit(kind, is_weighted, rows, repeats):
    return coverage(kind, is_weighted, rows, repeats, is_chosen=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=15, help="of fit; refit gets ten times more")
    args = parse_parts(parser, refit, fit)
    cases = [(part, is_weighted) for part in args.parts for is_weighted in (False, True)]
    print_table(["Target", *(part.__name__ + ", weighted" * own for part, own in cases)])
    for kind in KINDS:
        found = (part(kind, own, args.rows, args.repeats) for part, own in cases)
        print_row(kind, *(f"{share:.0%}" for share in found))


if __name__ == "__main__":
    main()
