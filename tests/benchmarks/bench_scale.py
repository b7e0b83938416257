"""Ten times the rows may cost fifteen times the time, and a million rows by 30 features 8 GB."""

import resource
from functools import partial

import numpy as np

import recidia as rc
from recidia.registry import default_registry
from tests.benchmarks.cohorts import agency_file
from tests.benchmarks.harness import Row, seconds

ENCODERS = ("none", "one_hot", "filtered_target", "adaptive_target")


def jobs(rows):
    frame, features = agency_file(rows)
    data = rc.Dataset(
        frame, outcome=rc.Outcome(event="arrest", time="days", horizons=[730]), features=features
    )
    X, y, event = data.X, data.y, data.observed.event
    work = {name: lambda name=name: rc.encoder(name).fit_transform(X, event) for name in ENCODERS}
    work |= {
        name: lambda name=name: rc.model(name).fit(X, event).predict_proba(X)
        for name in ("logistic", "xgboost")
    }
    work |= {
        name: lambda name=name: rc.model(name).fit(X, y).predict_risk(X, [730])
        for name in ("cox", "survival_forest")
    }
    times, rate = np.linspace(73, 730, 10), np.exp(0.5 * X["n0"].to_numpy()) / 2_000
    curves = 1 - np.exp(-np.outer(rate, times))
    untied = y.assign(time=y["time"] - np.random.default_rng(0).random(rows))
    for name in (entry.spec.name for entry in default_registry().entries if entry.spec.kind == "metric"):
        metric = rc.metric(name)
        prediction = curves if metric.takes == "curves" else curves[:, -1].copy()
        for label, outcome in ((name, y), (f"{name}, untied times", untied)):
            work[label] = partial(metric, outcome, prediction, horizon=730, horizons=times, threshold=0.3)
    return work


def steady_seconds(work):
    first = seconds(work, 1)
    return min(first, seconds(work, 3)) if first < 1 else first


def measure(data):
    for work in jobs(2_000).values():  # imports and compiling
        work()
    small = {name: steady_seconds(work) for name, work in jobs(100_000).items()}
    for name, work in jobs(1_000_000).items():
        large = steady_seconds(work)
        detail = f"{small[name]:.3g} s, then {large:.3g} s"
        yield Row(
            f"Scale, {name}, 100,000 to 1,000,000 rows", large / small[name], 15, at_most=True, detail=detail
        )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    yield Row("Scale, peak memory over all of these", peak, 8, " GB", at_most=True)
