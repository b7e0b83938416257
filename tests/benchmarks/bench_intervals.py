"""How often a study's intervals hold the refitted model's figure on new people, and the paired test's size."""

import os

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

import recidia as rc
from recidia.api import Classifier, fit_log_odds
from tests.benchmarks.harness import Row

STUDIES = int(os.environ.get("RECIDIA_STUDIES", 1000))
NAMES = ["priors", "age", "drugs", "noise"]
# Each has about 45 events, or 180 in the last. Studies with under 30 are drawn again.
SHAPES = [(0.02, 2200), (0.1, 450), (0.3, 150), (0.3, 600)]


class Quick(Classifier):
    """Logistic regression with little overhead, since it is fitted 100,000 times."""

    def learn(self, data):
        columns = np.c_[np.ones(len(data.event)), data.matrix]
        self.line_ = fit_log_odds(
            columns, data.event, data.observed.weights, np.full(columns.shape[1], 0.01)
        )[0]

    def risk(self, matrix):
        return expit(self.line_[0] + matrix @ self.line_[1:])


def people(rows, shift, random):
    X = pd.DataFrame(random.normal(size=(rows, 4)), columns=NAMES)
    X["priors"], X["drugs"] = np.log1p(random.poisson(np.exp(X["priors"]))), X["drugs"] > 0.5
    return X.astype(float), expit(shift + 0.7 * X["priors"] - 0.5 * X["age"] + 0.5 * X["drugs"]).to_numpy()


def study(X, event, models, seed, folds=10):
    data = rc.Dataset(X.assign(event=event), rc.Outcome("event"), rc.Features(numeric=X.columns.tolist()))
    return rc.Experiment(data, ["none"], models, ["brier", "auc"], [], rc.Validation(folds=folds), seed).run()


def coverage(rate, rows):
    shift = brentq(lambda shift: people(50_000, shift, np.random.default_rng(0))[1].mean() - rate, -9, 3)
    random, held = np.random.default_rng(1), []
    new, truth = people(40_000, shift, random)
    # Each new person stands twice, with and without the event, weighted by the true chance.
    outcomes, weights = np.repeat([1, 0], len(new)), np.append(truth, 1 - truth)
    while len(held) < STUDIES:
        X, risk = people(rows, shift, random)
        if (event := random.random(rows) < risk).sum() >= 30:
            result = study(X, event, ["quick"], len(held))
            later = np.tile(result.fitted("quick").predict(new), 2)
            table = result.metrics.query("model == 'quick'").set_index("metric")
            figures = pd.Series(
                {m: rc.metric(m)(outcomes, later, sample_weight=weights) for m in table.index}
            )
            held.append(figures.between(table["low"], table["high"]))
    return 100 * pd.DataFrame(held).mean()


def rejected(seed, folds):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(300, 2)), columns=["a", "b"])
    models = [rc.use("quick", features=name) for name in X]
    table = study(X, random.random(300) < expit(0.5 * X.sum(axis=1) - 1.5), models, seed, folds).comparisons
    return (
        table.query("against == 'best' and metric == 'brier' and model != 'baseline'")["p_value"] < 0.05
    ).any()


def measure(data):
    rc.register(rc.ModelSpec("quick", Quick, "Logistic regression"))
    for rate, rows in SHAPES:
        for metric, share in coverage(rate, rows).items():
            work = f"{metric} interval holds, {rate:.0%} events in {rows:,} rows, distance from 95%"
            yield Row(work, abs(share - 95), 3, " points", at_most=True, detail=f"{share:.1f}% of {STUDIES}")
    for folds in (3, 10):
        size = 100 * np.mean([rejected(seed, folds) for seed in range(STUDIES // 2)])
        yield Row(
            f"The paired test rejects between equally good models, {folds} folds", size, 5, "%", at_most=True
        )
