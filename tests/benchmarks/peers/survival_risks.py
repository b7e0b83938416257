"""scikit-survival's held-out risks: `survival_risks.py FILE ...` prints JSON, by file and model."""

import json
import sys
import warnings

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv


def log_likelihood(scores, y):
    """Breslow's partial likelihood, for each column of scores."""
    order = np.argsort(-y["time"])
    scores, time, event = scores[order], y["time"][order], y["event"][order]
    at_risk = np.logaddexp.accumulate(scores)[np.searchsorted(-time, -time, side="right") - 1]
    return (scores - at_risk)[event].sum(axis=0)


def elastic_net(X, y):
    """With the penalty that has the best cross-validated partial likelihood, as glmnet chooses it."""
    alphas = CoxnetSurvivalAnalysis(n_alphas=30, alpha_min_ratio=0.01).fit(X, y).alphas_
    gains = np.zeros(len(alphas))
    for train, _ in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y["event"]):
        path = CoxnetSurvivalAnalysis(alphas=alphas).fit(X[train], y[train]).coef_
        scores = X @ path[:, np.minimum(np.arange(len(alphas)), path.shape[1] - 1)]
        gains += log_likelihood(scores, y) - log_likelihood(scores[train], y[train])
    return CoxnetSurvivalAnalysis(alphas=alphas[: gains.argmax() + 1], fit_baseline_model=True).fit(X, y)


def risks(sample):
    varies = np.ptp(sample["X"], axis=0) > 0
    X, held = sample["X"][:, varies], sample["held"][:, varies]
    X, held = ((rows - X.mean(axis=0)) / X.std(axis=0) for rows in (X, held))
    y = Surv.from_arrays(sample["event"], sample["time"])
    models = {
        "elastic net": elastic_net(X, y),
        "forest": RandomSurvivalForest(min_samples_leaf=15, random_state=0).fit(X, y),
        "boosting": GradientBoostingSurvivalAnalysis(
            learning_rate=0.05, max_depth=2, min_samples_leaf=15, random_state=0
        ).fit(X, y),
    }
    for name, model in models.items():
        curves = np.insert(model.predict_survival_function(held, return_array=True), 0, 1, axis=1)
        yield name, (1 - curves[:, np.searchsorted(model.unique_times_, sample["times"], "right")]).tolist()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps([dict(risks(np.load(path))) for path in sys.argv[1:]]))
