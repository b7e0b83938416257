"""Each classifier's defaults beside its library's, by Brier skill: the share of the base rate's error removed."""

import numpy as np
from catboost import CatBoostClassifier
from sklearn import calibration, ensemble, linear_model, naive_bayes, neighbors, svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import recidia as rc
from tests.benchmarks.classifier_data import draws, real_sets
from tests.benchmarks.harness import Row

LIBRARIES = {
    "logistic": linear_model.LogisticRegression(max_iter=1000),
    "svm": calibration.CalibratedClassifierCV(svm.SVC(), ensemble=False),
    "naive_bayes": naive_bayes.GaussianNB(),
    "knn": neighbors.KNeighborsClassifier(),
    "random_forest": ensemble.RandomForestClassifier(random_state=0),
    "xgboost": XGBClassifier(n_jobs=1),
    "adaboost": ensemble.AdaBoostClassifier(random_state=0),
    "catboost": CatBoostClassifier(thread_count=1, allow_writing_files=False, logging_level="Silent"),
}


def skill(model, samples):
    skills = []
    for X, y, X_held, y_held in samples:
        risk = model.fit(X, y).predict_proba(X_held)[:, 1]
        skills.append(1 - np.mean((risk - y_held) ** 2) / np.mean((y.mean() - y_held) ** 2))
    return 100 * np.mean(skills)


def measure(data):
    sets, rng = real_sets(data), np.random.default_rng(0)
    for rows, count in ((109, 4), (1000, 2)):
        usable = [(rc.encoder("none").fit_transform(X), y) for X, y in sets.values() if len(y) > 1.3 * rows]
        samples = [sample for X, y in usable for sample in draws(X, y, rows, count, rng)]
        for name, library in LIBRARIES.items():
            ours, theirs = (
                skill(rc.model(name), samples),
                skill(make_pipeline(StandardScaler(), library), samples),
            )
            work = f"Defaults of {name}, Brier skill at {rows:,} rows of {len(usable)} data sets"
            yield Row(
                work, ours, round(max(theirs, 0), 1), "%", detail=f"the library's defaults {theirs:.1f}%"
            )
