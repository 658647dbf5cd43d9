"""Made-up stand-ins for the public tables that the manual's commands read.

Each has the columns that the pages name, and enough signal for a card. The real tables are not in
the repository, so the commands are run on these, and their printed figures are not compared.
"""

import numpy as np
import pandas as pd

ROWS = 600


def events(random, log_odds):
    return (random.random(ROWS) < 1 / (1 + np.exp(-log_odds))).astype(int)


def lending_club(random):
    table = pd.DataFrame({"term": random.choice(["term_36", "term_60"], ROWS)})
    table["int_rate"] = random.uniform(5, 28, ROWS).round(2)
    return table.assign(Class=events(random, 0.25 * table.int_rate - 6))


def credit_data(random):
    levels = {
        "Home": ["owner", "rent", "parents", "other", "priv", "ignore"],
        "Marital": ["married", "single", "separated", "widow", "divorced"],
        "Records": ["no", "yes"],
        "Job": ["fixed", "freelance", "partime", "others"],
    }
    highs = {"Seniority": 40, "Time": 72, "Age": 68, "Expenses": 180, "Income": 400}
    highs |= {"Assets": 20_000, "Debt": 3000, "Amount": 3000, "Price": 4000}
    table = pd.DataFrame({name: random.choice(own, ROWS) for name, own in levels.items()})
    table = table.assign(**{name: random.integers(0, high, ROWS) for name, high in highs.items()})
    log_odds = 2 * (table.Records == "yes") - 0.1 * table.Seniority - 0.005 * table.Income
    table["Income"] = table.Income.where(random.random(ROWS) > 0.1)
    return table.assign(Status=events(random, log_odds))


def diamonds(random):
    table = pd.DataFrame({"carat": random.uniform(0.2, 2.5, ROWS).round(2)})
    table["color"] = random.choice(list("DEFGHIJ"), ROWS)
    return table.assign(price=(4000 * table.carat**1.7 * random.lognormal(0, 0.1, ROWS)).round())


def carseats(random):
    table = pd.DataFrame({"Price": random.integers(50, 180, ROWS)})
    table["ShelveLoc"] = random.choice(["Bad", "Medium", "Good"], ROWS)
    sales = 18 - 0.08 * table.Price + 4 * (table.ShelveLoc == "Good") + random.normal(0, 1, ROWS)
    return table.assign(Sales=sales.round(2))


TABLES = {f"{make.__name__}.csv": make for make in (lending_club, credit_data, diamonds, carseats)}


def write_stand_ins(words):
    """Write each table that a command names into the current folder."""
    for name in TABLES.keys() & words:
        TABLES[name](np.random.default_rng(0)).to_csv(name, index=False)
