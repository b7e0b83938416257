"""The scorecard against the strongest classifiers on NIJ year 1, on the same folds."""

import sys
from pathlib import Path

import numpy as np

import recidia as rc
from recidia.api import fill_unset, stratified_folds
from tests.benchmarks.classifier_data import nij
from tests.benchmarks.harness import Row

RIVALS = ("logistic", "pairwise_logistic", "random_forest", "xgboost", "catboost")


def measure(data):
    if data is None:
        return
    # From its folder, so that the development environment need not hold the package.
    sys.path.insert(0, str(Path(__file__).parents[2] / "contrib/recidia-scorecard/src"))
    from recidia_scorecard.model import Scorecard

    X, y = nij(data)
    aucs, items = {name: [] for name in ("scorecard", *RIVALS)}, []
    for train, test in stratified_folds(y, None, 5, seed=0):
        for name, values in aucs.items():
            model = Scorecard() if name == "scorecard" else rc.model(name)
            fill_unset(model, random_state=0, n_jobs=1)
            risk = model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])[:, 1]
            values.append(rc.metric("auc")(y[test], risk))
            if name == "scorecard":
                items.append(model.card()["item"].nunique())
    auc = {name: np.mean(values) for name, values in aucs.items()}
    gap = max(auc[name] for name in RIVALS) - auc["scorecard"]
    detail = "; ".join(f"{name} {value:.4f}" for name, value in auc.items())
    yield Row("Scorecard, NIJ year 1: AUC below the best classifier", gap, 0.02, "", True, detail)
    yield Row("Scorecard, NIJ year 1: items", max(items), 10, "", True)
