"""A simulated cohort with an instrument, and a validation of it."""

import numpy as np
import pandas as pd
from scipy.special import expit

import recidia as rc

LEVELS = {"Low": 0, "Medium": 3, "High": 6}
ITEMS = [f"item{number}" for number in range(8)]


def cohort(rows=3000, seed=0, intercept=0.0, slope=0.0):
    """Eight yes/no items and their total. Group B scores higher, and has the planted bias."""
    random = np.random.default_rng(seed)
    in_b = random.random(rows) < 0.4
    trait = random.normal(0.5 * in_b - 0.5)
    frame = pd.DataFrame((random.random((rows, 8)) < expit(trait)[:, None]) * 1, columns=ITEMS)
    total = frame.sum(axis=1)
    truth = expit(-2 + 0.35 * total + in_b * (intercept + slope * (total - 4)))
    when = random.exponential(-52 / np.log1p(-truth))
    until = random.uniform(20, 150, rows)
    return frame.assign(
        total=total,
        group=np.where(in_b, "B", "A"),
        truth=truth,
        arrest=(when <= 52) * 1,
        weeks=np.minimum(when, until),
        seen=(when <= until) * 1,
    )


def validation(frame, timed=False, study=None, data=None, **options):
    outcome = (
        rc.Outcome(event="seen", time="weeks", horizons=[26, 52]) if timed else rc.Outcome(event="arrest")
    )
    dataset = rc.Dataset(frame, outcome, **({"groups": ["group"]} | (data or {})))
    settings = {
        "models": [rc.use("score", **({"column": "total"} | options))],
        "validation": rc.Validation(folds=2),
    }
    return rc.Experiment(dataset, **(settings | (study or {}))).run()


def said(result, code):
    return " ".join(result.findings.query("code == @code")["text"])


def everyone(result, table):
    return result.table(table).query("group == 'everyone'")
