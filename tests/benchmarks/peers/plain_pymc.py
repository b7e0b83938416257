"""The Bayesian models as a user would write them in PyMC. `plain_pymc.py CSV DRAWS` fits the cure model."""

import sys

import numpy as np
import pandas as pd
import pymc as pm

FEATURES = ["NP", "NPS", "age_decades", "Av_u16"]


def cure_data(frame):
    design = np.column_stack([np.ones(len(frame)), frame[FEATURES]])
    return {"design": design, "time": frame["time"].to_numpy(), "event": frame["event"].to_numpy(float)}


def cure(frame):
    with pm.Model() as model:
        design, time, event = (pm.Data(name, values) for name, values in cure_data(frame).items())
        ever = pm.math.sigmoid(design @ pm.Normal("incidence", 0, 2.5, shape=5))
        log_rate, shape = design @ pm.Normal("latency", 0, 2.5, shape=5), pm.LogNormal("shape", 0, 1)
        hazard = pm.math.exp(log_rate) * time**shape
        happened = pm.math.log(ever * shape) + log_rate + (shape - 1) * pm.math.log(time) - hazard
        censored = pm.math.log(1 - ever + ever * pm.math.exp(-hazard))
        pm.Potential("outcome", pm.math.where(event > 0, happened, censored).sum())
    return model


def logistic(frame):
    with pm.Model() as model:
        log_odds = cure_data(frame)["design"] @ pm.Normal("coefficients", 0, 2.5, shape=5)
        pm.Bernoulli("outcome", logit_p=log_odds, observed=frame["event"].to_numpy())
    return model


def cox(frame, intervals=30):
    """The same model as `bayes_cox`: a baseline hazard that is constant between quantiles of the event times."""
    time, event = frame["time"].to_numpy(), frame["event"].to_numpy(bool)
    knots = np.array([0, *np.quantile(time[event], np.arange(1, intervals) / intervals), time.max()])
    exposure = np.clip(time[:, None] - knots[:-1], 0, np.diff(knots))
    events = np.histogram(time[event], knots)[0]
    with pm.Model() as model:
        score = frame[FEATURES].to_numpy() @ pm.Normal("coefficients", 0, 2.5, shape=4)
        baseline = pm.Gamma("baseline", 0.01, 0.01, shape=intervals)
        expected = (exposure @ baseline) @ pm.math.exp(score)
        pm.Potential("outcome", events @ pm.math.log(baseline) + score @ event.astype(float) - expected)
    return model


def cox_partial(frame):
    """Breslow's partial likelihood, which has no baseline to sample."""
    frame = frame.sort_values(["time", "event"], ascending=[False, True])
    with pm.Model() as model:
        score = frame[FEATURES].to_numpy() @ pm.Normal("coefficients", 0, 2.5, shape=4)
        pm.Potential(
            "outcome", frame["event"].to_numpy(float) @ (score - pm.math.log(pm.math.exp(score).cumsum()))
        )
    return model


if __name__ == "__main__":
    draws = int(sys.argv[2])
    with cure(pd.read_csv(sys.argv[1])):
        pm.sample(draws, tune=draws, chains=4, cores=1, random_seed=0, progressbar=False)
