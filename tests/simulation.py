"""Simulated cohorts whose follow-up depends on the features, with each person's true risk."""

import numpy as np
import pandas as pd

HORIZON = 1095.0
KINDS = ["late scheme", "late scheme that works", "year of release", "early drop-out", "independent"]


def cohort(kind, rows, seed, deaths=0.0):
    """Releases over six years, with records that end on one day. `marked` is the group to watch.

    `eventual` says whether the event came by the horizon, seen or not, and `deaths` is a competing hazard.
    """
    random = np.random.default_rng(seed)
    released, priors = random.uniform(0, 2190, rows), random.poisson(2, rows).astype(float)
    age, until = random.uniform(18, 60, rows), 2191 - released
    marked, effect = (released > 1250) & (random.random(rows) < 0.85), 0.0
    if kind == "late scheme that works":
        effect = -0.5
    elif kind == "early drop-out":
        marked, effect = random.random(rows) < 0.4, 0.8
        until = random.exponential(np.where(marked, 750, 5000))
    elif kind == "independent":
        marked, effect = random.random(rows) < 0.4, 0.5
    hazard = np.exp(0.2 * (priors - 2) - 0.02 * (age - 39) + effect * marked) / 2400
    dying = deaths * np.exp(0.04 * (age - 39))
    when, died = random.exponential(1 / hazard), random.exponential(1 / np.maximum(dying, 1e-12))
    priors[random.random(rows) < 0.03] = np.nan
    status = np.column_stack([until, when, died]).argmin(axis=1)
    return pd.DataFrame(
        {
            "priors": priors,
            "age": age,
            "marked": marked.astype(float),
            "year": 2015 + released // 365,
            "decile": np.ceil(10 * pd.Series(np.log(hazard) + random.normal(0, 0.2, rows)).rank(pct=True)),
            "time": np.ceil(np.minimum(until, np.minimum(when, died))),
            "event": status,
            "eventual": (when <= np.minimum(HORIZON, died)).astype(int),
            "true_risk": hazard / (hazard + dying) * -np.expm1(-(hazard + dying) * HORIZON),
        }
    )


def features(kind):
    return ["priors", "age", "marked", *["year"] * (kind == "year of release")]
