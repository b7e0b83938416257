"""Simulated follow-up with a known truth."""

import numpy as np
import pandas as pd

import recidia as rc

RIVAL_HAZARD = 1 / 1500


def hazard(x):
    return np.exp(0.7 * x) / 900


def true_incidence(x, days):
    total = hazard(x) + RIVAL_HAZARD
    return hazard(x) / total * -np.expm1(-total * days)


def releases(rows=600, seed=0):
    """Rearrest or death, with drop-out and a study that closes 200 to 1,500 days after release."""
    random = np.random.default_rng(seed)
    x = random.normal(size=rows)
    ends = [
        np.minimum(random.exponential(2500, rows), random.uniform(200, 1500, rows)),
        random.exponential(1 / hazard(x)),
        random.exponential(1 / RIVAL_HAZARD, rows),
    ]
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "x": x,
            "sex": random.choice(["F", "M"], rows, p=[0.3, 0.7]),
            "days": np.ceil(np.min(ends, axis=0)),
            "status": np.array(["none", "rearrest", "died"])[np.argmin(ends, axis=0)],
        }
    )


def sliced(frame, seed=0):
    """Each follow-up cut in two at a random day, in shuffled rows."""
    cut = np.floor(frame["days"] * np.random.default_rng(seed).random(len(frame)))
    early = frame.assign(begin=0.0, days=cut, status="none")[cut > 0]
    return pd.concat([early, frame.assign(begin=cut)]).sample(frac=1, random_state=seed, ignore_index=True)


def reassessed(people=400, seed=0, drift=1.0):
    """A score every 100 days that alone sets the hazard, and that changes by `drift`. Rearrests repeat."""
    random, rows = np.random.default_rng(seed), []
    for person in range(people):
        score, day, sex = random.normal(), 0.0, random.choice(["F", "M"])
        while day < 500:
            wait = np.ceil(random.exponential(np.exp(-score) * 700))
            rows.append([person, sex, score, day, day + min(wait, 100), int(wait <= 100)])
            day += min(wait, 100) + 30 * (wait <= 100)  # 30 days in custody
            score = (score + drift * random.normal()) / np.hypot(1, drift)
    return pd.DataFrame(rows, columns=["id", "sex", "score", "begin", "days", "rearrest"])


def study(frame, outcome=None, data=None, features=("x",), **options):
    outcome = {"event": "status", "positive": "rearrest", "competing": "died", "horizons": 365} | (
        outcome or {}
    )
    dataset = rc.Dataset(
        frame, rc.Outcome(**{"time": "days"} | outcome), rc.Features(numeric=list(features)), **(data or {})
    )
    settings = {
        "encoders": ["none"],
        "models": ["cox"],
        "explainers": [],
        "validation": rc.Validation(folds=3),
    }
    return rc.Experiment(dataset, **(settings | options)).run(jobs=1)
