"""The Weibull cure model as a competent user would write it in PyMC.

Features are standardised, times are scaled, and each kind of row is given only its own arithmetic.
"""

import numpy as np
import pymc as pm


def cure_data(X, y):
    design = np.column_stack([np.ones(len(X)), (X - X.mean()) / (2 * X.std())])
    event = y["event"].to_numpy(bool)
    log_time = np.log(y["time"] / y["time"][event].median()).to_numpy()
    return {"x1": design[event], "t1": log_time[event], "x0": design[~event], "t0": log_time[~event]}


def cure(X, y):
    with pm.Model() as model:
        x1, t1, x0, t0 = (pm.Data(name, values) for name, values in cure_data(X, y).items())
        incidence, latency = (
            pm.Normal(name, 0, 2.5, shape=1 + X.shape[1]) for name in ("incidence", "latency")
        )
        log_shape = pm.Normal("log_shape", 0, 1)
        u1, u0 = (x @ latency + pm.math.exp(log_shape) * t for x, t in ((x1, t1), (x0, t0)))
        happened = log_shape + u1 - pm.math.exp(u1) - pm.math.log1pexp(-x1 @ incidence)
        ever = pm.math.sigmoid(x0 @ incidence)
        censored = pm.math.log(1 - ever + ever * pm.math.exp(-pm.math.exp(u0)))
        pm.Potential("outcome", happened.sum() + censored.sum())
    return model
