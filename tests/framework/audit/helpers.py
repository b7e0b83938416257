"""Simulated cohorts whose risks are given, so that every audited figure has a known truth."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import recidia as rc

HORIZON = 10
CUT = 0.4


def cohort(rows=600, seed=0, overrated=0.0, follow_up=None, shift=0.0):
    """`risk` is the true risk by `HORIZON`, but `overrated` in log-odds for group b, whose `x` has a `shift`.

    `follow_up` gives the mean time to censoring in groups a and b. `truth` is the uncensored outcome.
    """
    random = np.random.default_rng(seed)
    in_b = random.random(rows) < 0.4
    x = random.normal(size=rows) + shift * in_b
    true_risk = expit(1.2 * x - 0.6)
    when = random.exponential(HORIZON / -np.log1p(-true_risk))
    until = np.full(rows, np.inf) if follow_up is None else random.exponential(np.take(follow_up, in_b))
    until = np.minimum(until, 1.5 * HORIZON)
    return pd.DataFrame(
        {
            "x": x,
            "group": np.where(in_b, "b", "a"),
            "sex": random.choice(["f", "m"], rows, p=[0.3, 0.7]),
            "risk": expit(logit(true_risk) + overrated * in_b),
            "time": np.minimum(when, until),
            "event": (when <= until).astype(int),
            "truth": (when <= HORIZON).astype(int),
        }
    )


def study(frame, censored=False, model=None, data=None, features=("x",), **options):
    """By default the column `risk` is the only model, taken as it is."""
    timing = {"horizon": HORIZON} if censored else {}
    outcome = rc.Outcome("event", time="time", horizons=[HORIZON]) if censored else rc.Outcome("truth")
    data = {"groups": ["group"], "reference": {"group": "a"}} if data is None else data
    settings = {
        "encoders": ["none"],
        "models": [model or rc.use("score", column="risk", recalibrate=False, **timing)],
        "metrics": ["brier"],
        "explainers": [],
        "threshold": CUT,
        "validation": rc.Validation(folds=3),
    }
    dataset = rc.Dataset(frame, outcome, rc.Features(numeric=list(features)), **data)
    return rc.Experiment(dataset, **(settings | options)).run(jobs=1)


def figures(result, table="audit", **keys):
    """The rows of a table with these keys, less the baseline's, by metric."""
    frame = result.table(table)
    frame = frame[frame["model"] != "baseline"] if "model" in frame else frame
    return frame[(frame[list(keys)] == pd.Series(keys, dtype=object)).all(axis=1)].set_index("metric")


def texts(result, code):
    return result.findings.loc[result.findings["code"] == code, "text"].tolist()


def gap_coverage(simulations, censored=False, model=None, rows=1000):
    """How often the intervals for the gaps in false-positive rate and recall cover the planted ones."""
    design = {"shift": 0.5} if model else {"overrated": 0.6}
    everyone = cohort(1_000_000, 10**6, **design)
    rates = (everyone["risk"] >= CUT).groupby([everyone["group"], everyone["truth"]]).mean()
    truth = (rates["b"] - rates["a"]).set_axis(["false_positive_rate", "recall"])
    covered = []
    for seed in range(simulations):
        frame = cohort(rows, seed, follow_up=(40, 10) if censored else None, **design)
        gaps = figures(study(frame, censored, model), "group_gaps").loc[truth.index]
        covered.append(truth.between(gaps["low"], gaps["high"]))
    return pd.DataFrame(covered).mean()


def false_alarms(simulations, model=None, rows=1000, follow_up=(60, 6)):
    """How often groups that differ in censoring alone give a finding."""
    results = (study(cohort(rows, seed, follow_up=follow_up), True, model) for seed in range(simulations))
    return np.mean([bool(texts(result, "group_gap")) for result in results])
