"""Simulated cohorts with a known truth, and likelihoods written without the package's code."""

import numpy as np
import pandas as pd
from attrs import evolve
from scipy import stats
from scipy.optimize import minimize
from scipy.special import expit

import recidia as rc
from recidia.api import Observed
from tests.plugins.survival.helpers import outcome

SAMPLED = ("bayes_logistic", "bayes_cox", "bayes_cure")
FEATURES = ["NP", "NPS", "age_decades", "Av_u16"]
WIDE = {"prior_sd": 100, "intercept_sd": 100}
# The time to the event, given the rate μ and the shape r.
LATENCY = {
    "weibull": lambda rate, shape: stats.weibull_min(shape, scale=rate ** (-1 / shape)),
    "exponential": lambda rate, shape: stats.expon(scale=1 / rate),
    "lognormal": lambda rate, shape: stats.lognorm(1 / shape, scale=1 / rate),
    "loglogistic": lambda rate, shape: stats.fisk(shape, scale=1 / rate),
    "gamma": lambda rate, shape: stats.gamma(shape, scale=1 / rate),
}


def fit(name, X, y, sample_weight=None, groups=None, **options):
    """A short, seeded fit. `bayes_logistic` takes the event alone, unless it is given `horizons`."""
    if name != "cox_bma":
        options = {"draws": 600, "chains": 2, "random_state": 0} | options
    if name == "bayes_logistic" and "horizons" not in options:
        y = y["event"]
    return rc.model(name, **options).fit(X, y, sample_weight=sample_weight, groups=groups)


def risks(model, X, horizon):
    return (
        model.predict_risk(X, horizon)[:, 0]
        if hasattr(model, "predict_risk")
        else model.predict_proba(X)[:, 1]
    )


def _features(random, rows):
    columns = {"age": random.normal(3, 1, rows).round(1), "prior": random.poisson(1.5, rows)}
    return pd.DataFrame(columns | {"flag": (random.random(rows) < 0.3).astype(int)})


def _censored(when, until):
    return outcome(np.minimum(when, until), when <= until)


def logistic_cohort(seed, rows=500):
    """The truth holds at time 1, by which over a third of those without the event are lost to follow-up."""
    random, truth = np.random.default_rng(seed), {"intercept": 0.3, "age": -0.4, "prior": 0.4, "flag": 0.5}
    X, (intercept, *slopes) = _features(random, rows), truth.values()
    when = np.exp(random.logistic(size=rows) - intercept - X.to_numpy() @ slopes)
    return X, _censored(when, random.exponential(2, rows)), pd.Series(truth), when <= 1


def cox_cohort(seed, rows=500):
    random, truth = np.random.default_rng(seed), pd.Series({"age": -0.4, "prior": 0.3, "flag": 0.5})
    X = _features(random, rows)
    when = LATENCY["weibull"](np.exp(X.to_numpy() @ truth), 0.8).rvs(random_state=random)
    return X, _censored(when, random.exponential(3, rows)), truth


def cure_cohort(seed, rows=500, family="weibull", shape=1.3):
    random, incidence, latency = np.random.default_rng(seed), [0.8, -0.4, 0.4, 0.5], [0.3, -0.2, 0.2, -0.3]
    X = _features(random, rows)
    design = np.column_stack([np.ones(rows), X])
    when = LATENCY[family](np.exp(design @ latency), shape).rvs(random_state=random)
    when[random.random(rows) > expit(design @ incidence)] = np.inf
    terms = [f"{part}:{term}" for part in ("incidence", "latency") for term in ["intercept", *X]]
    truth = pd.Series([*incidence, *latency, shape], [*terms, "shape"])
    return X, _censored(when, random.uniform(2, 15, rows)), truth


def _logistic_summary(seed, rows, options):
    X, y, truth, by_horizon = logistic_cohort(seed, rows)
    return fit("bayes_logistic", X, y.assign(event=by_horizon), **options).summary(), truth


def _summary(name, cohort, **fixed):
    def summary(seed, rows, options):
        X, y, truth, *_ = cohort(seed, rows)
        return fit(name, X, y, **fixed, **options).summary(), truth

    return summary


def case_control(X, y, seed):
    """Everyone who had the event by time 0.3 and a fifth of the rest, with weights that are whole numbers."""
    weight = np.where(y["event"] & (y["time"] < 0.3), 1.0, 5.0)
    kept = np.random.default_rng([seed, 1]).random(len(y)) < 1 / weight
    return X[kept], evolve(Observed.of(y[kept]), weight=weight[kept], sampled=True)


COVERAGE_CASES = {
    "bayes_logistic": _logistic_summary,
    "bayes_logistic under censoring": _summary("bayes_logistic", logistic_cohort, horizons=[1]),
    "bayes_cox": _summary("bayes_cox", cox_cohort),
    "bayes_cure": _summary("bayes_cure", cure_cohort),
}


def over_cohorts(case, cohorts, rows=500, **options):
    """Whether each 95% interval holds the truth, and each error in posterior sds: both (cohorts, terms)."""
    fits = [COVERAGE_CASES[case](seed, rows, options | {"random_state": seed}) for seed in range(cohorts)]
    covered = [truth.between(summary["low"], summary["high"]) for summary, truth in fits]
    errors = [(summary["estimate"] - truth) / summary["sd"] for summary, truth in fits]
    return pd.DataFrame(covered), pd.DataFrame(errors)


def cure_log_likelihood(family, ever, rate, shape, y, start=None):
    """By row. With `start`, an event falls between that and its time."""
    latency, time = LATENCY[family](rate, shape), y["time"].to_numpy()
    happened = latency.logpdf(time) if start is None else np.log(latency.sf(start) - latency.sf(time))
    return np.where(y["event"], np.log(ever) + happened, np.log(1 - ever + ever * latency.sf(time)))


def cure_maximum_likelihood(X, y):
    """Weibull estimates and their standard errors: incidence, latency, then log r."""
    design, log_time = np.column_stack([np.ones(len(y)), X]), np.log(y["time"].to_numpy())

    def loss(point):
        incidence, latency = np.split(point[:-1], 2)
        ever, log_hazard = expit(design @ incidence), design @ latency + np.exp(point[-1]) * log_time
        happened = np.log(ever) + point[-1] + log_hazard - log_time - np.exp(log_hazard)
        return -np.where(y["event"], happened, np.log(1 - ever + ever * np.exp(-np.exp(log_hazard)))).sum()

    peak = minimize(loss, np.zeros(2 * design.shape[1] + 1)).x
    steps = 1e-4 * np.eye(len(peak))
    curvature = [
        [loss(peak + a + b) - loss(peak + a - b) - loss(peak - a + b) + loss(peak - a - b) for a in steps]
        for b in steps
    ]
    return peak, np.sqrt(np.linalg.inv(np.array(curvature) / 4e-8).diagonal())
