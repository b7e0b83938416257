"""The grid (eight classifiers, four encodings, ten folds) beside a scikit-learn loop with the same settings.

Each side runs as a whole process, imports and worker start-up included, and then again in that process.
"""

import json
import subprocess
import sys
import time

from tests.benchmarks.harness import Row, speedup

MODELS = ["svm", "logistic", "naive_bayes", "knn", "random_forest", "xgboost", "adaboost", "catboost"]
WINDOWS = (1, 3, 5)
NUMERIC = ["age", "years_together", "children", "earlier_arrests"]
NOMINAL = ["marital_status", "site", "employed", "court_referred"]


def ours(frame, scales, jobs):
    import recidia as rc

    features = rc.Features(numeric=NUMERIC, nominal=NOMINAL, ordinal=scales)
    result = rc.Experiment(
        rc.Dataset(frame, outcome=rc.Outcome(event="reassault"), features=features),
        encoders=["none", *(rc.use("filtered_target", window=window) for window in WINDOWS)],
        models=MODELS,
        metrics=["auc", "brier", "balanced_accuracy", "precision", "recall"],
        validation=rc.Validation(folds=10),
    ).run(jobs)
    assert result.failures.empty
    return result.metrics.query("metric == 'brier' and model != 'baseline'")["estimate"].mean()


def peer_models():
    """What the built-ins' defaults come to at 98 training rows with 29 events."""
    from catboost import CatBoostClassifier
    from sklearn import (
        calibration,
        ensemble,
        linear_model,
        naive_bayes,
        neighbors,
        pipeline,
        preprocessing,
        svm,
    )
    from xgboost import XGBClassifier

    def scaled(model):
        return pipeline.make_pipeline(preprocessing.StandardScaler(), model)

    def calibrated(model):
        return calibration.CalibratedClassifierCV(model, cv=5, ensemble=False)

    return [
        scaled(calibrated(svm.SVC(C=0.5, gamma=0.012, class_weight="balanced"))),
        scaled(linear_model.LogisticRegression(C=0.04, solver="newton-cholesky", tol=1e-8)),
        calibrated(naive_bayes.GaussianNB()),
        scaled(neighbors.KNeighborsClassifier(25)),
        ensemble.RandomForestClassifier(100, min_samples_leaf=5, random_state=0),
        XGBClassifier(**XGBOOST, n_jobs=1),
        ensemble.AdaBoostClassifier(n_estimators=20, learning_rate=0.25, random_state=0),
        CatBoostClassifier(**CATBOOST, thread_count=1, allow_writing_files=False, logging_level="Silent"),
    ]


XGBOOST = {
    "n_estimators": 60,
    "max_depth": 2,
    "learning_rate": 0.05,
    "subsample": 0.7,
    "colsample_bynode": 0.5,
}
XGBOOST |= {"min_child_weight": 0.67, "reg_lambda": 5.4}
CATBOOST = {
    "iterations": 97,
    "depth": 3,
    "learning_rate": 0.04,
    "border_count": 64,
    "leaf_estimation_iterations": 1,
    "l2_leaf_reg": 2.7,
    "boost_from_average": True,
}


def peer(frame, scales):
    import numpy as np
    import pandas as pd
    from sklearn import metrics
    from sklearn.model_selection import StratifiedKFold

    y, briers = frame["reassault"].to_numpy(), []
    plain = pd.get_dummies(frame.drop(columns="reassault")).to_numpy(float)

    def encoded(train, window):
        columns = [frame[name].to_numpy(float) for name in NUMERIC]
        for name in [*scales, *NOMINAL]:
            codes = pd.factorize(frame[name], sort=True)[0]
            half = window // 2 if name in scales else 0
            kernel, size = np.array([1] * half + [2] + [1] * half), codes.max() + 1
            events, rows = (
                np.convolve(np.bincount(codes[train], w, size), kernel, "same") for w in (y[train], None)
            )
            columns.append(np.where(rows > 0, events / np.maximum(rows, 1), y[train].mean())[codes])
        return np.column_stack(columns)

    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(plain, y):
        for X in [plain, *(encoded(train, window) for window in WINDOWS)]:
            for model in peer_models():
                risk = model.fit(X[train], y[train]).predict_proba(X[test])[:, 1]
                flagged = risk >= y[train].mean()
                metrics.roc_auc_score(y[test], risk), metrics.balanced_accuracy_score(y[test], flagged)
                metrics.precision_recall_fscore_support(y[test], flagged, average="binary", zero_division=0)
                briers.append(metrics.brier_score_loss(y[test], risk))
    return np.mean(briers)


def timed(jobs):
    done = subprocess.run([sys.executable, "-m", __name__, str(jobs)], check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def measure(data):
    theirs = timed(0)
    for jobs, target in ((1, 1), (2, 1.7)):
        mine = timed(jobs)
        for run in ("first", "second"):
            yield speedup(f"The grid, jobs={jobs}, {run} run", mine[run], theirs[run], "the loop", target)
    yield Row("The grid, mean Brier score", mine["brier"], round(theirs["brier"], 4), "", at_most=True)


if __name__ == "__main__":
    start, jobs, figures = time.perf_counter(), int(sys.argv[1]), {}
    from recidia.data.simulate import treatment_cohort

    cohort = treatment_cohort()
    levels = {
        name: list(range(1, 10 if name[0] == "s" else 6)) for name in cohort.filter(regex="^(self|partner)_")
    }
    for run in ("first", "second"):
        figures["brier"] = ours(cohort, levels, jobs) if jobs else peer(cohort, levels)
        figures[run], start = time.perf_counter() - start, time.perf_counter()
    print(json.dumps(figures))
