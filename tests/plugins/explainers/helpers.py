"""Shapley values straight from their definition, and small cohorts."""

from itertools import product
from math import factorial

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from tests.helpers import people

COLUMNS = ["age<25", "prior", "offence", "drink"]


def brute_force(function, X, background):
    """Enumerates every coalition of the columns of `X`."""
    features = X.shape[1]
    masks = list(product([False, True], repeat=features))
    pool = pd.concat([X, background], ignore_index=True)
    cases = list(product(masks, range(len(X)), range(len(X), len(pool))))
    rows = pd.DataFrame(
        {
            name: pool[name].array.take([own if mask[j] else other for mask, own, other in cases])
            for j, name in enumerate(X.columns)
        }
    )
    worth = dict(zip(masks, function(rows).reshape(len(masks), len(X), -1).mean(axis=2), strict=True))
    values = np.zeros(X.shape)
    for mask, j in product(masks, range(features)):
        if not mask[j]:
            weight = factorial(sum(mask)) * factorial(features - sum(mask) - 1) / factorial(features)
            values[:, j] += weight * (worth[(*mask[:j], True, *mask[j + 1 :])] - worth[mask])
    return values


def output(model, unit):
    """The model's own prediction, in the unit that an explanation states."""
    if not hasattr(model, "predict_proba"):
        return model.predict
    link = {"log-odds": logit, "probability": np.asarray}[unit]
    return lambda X: link(model.predict_proba(X)[:, 1])


def totals(explanation):
    return explanation.values.sum(axis=1) + explanation.base_values


def labelled(rows=240, seed=0):
    """Columns of every kind with gaps, a yes/no outcome, and a survival outcome."""
    frame = people(rows, seed)
    frame["drink"] = pd.Categorical(frame["drink"], ["never", "some", "often"], ordered=True)
    return frame[COLUMNS], frame["arrest"], frame[["weeks", "arrest"]].set_axis(["time", "event"], axis=1)


def numbers(rows=120, features=4, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, features))).add_prefix("f")
    score = X["f0"] + X.iloc[:, -1] * X["f0"] - 0.5 * X.iloc[:, -1]
    return X, (random.random(rows) < expit(score)).astype(int)
