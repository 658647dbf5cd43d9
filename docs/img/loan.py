"""Remake the README's picture: python docs/img/loan.py"""

from pathlib import Path

import numpy as np

import learner

ROW_COUNT = 3000

random = np.random.default_rng(0)
X = {
    "income": random.integers(10, 100, ROW_COUNT) * 1000,
    "home": random.choice(["owned", "rented", "other"], ROW_COUNT),
    "guarantor": random.choice(["no", "yes"], ROW_COUNT, p=[0.7, 0.3]),
    "late payments": random.poisson(1.2, ROW_COUNT),
    "years employed": random.integers(0, 12, ROW_COUNT),
    "age": random.integers(18, 80, ROW_COUNT),
}
can_pay = (X["income"] > 50_000) | ((X["home"] == "owned") & (X["guarantor"] == "yes"))
is_reliable = (X["late payments"] <= 1) | (X["years employed"] > 5)
is_noise = random.random(ROW_COUNT) < 0.02
y = {"decision": np.where((can_pay & is_reliable) ^ is_noise, "approve", "decline")}

model = learner.fit(X, y, event="decline")
Path(__file__).with_suffix(".svg").write_text(model.to_svg(), encoding="utf-8")
print(model)
