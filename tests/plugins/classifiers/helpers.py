import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.utils.estimator_checks import check_estimator

CLASSIFIERS = [
    "logistic",
    "pairwise_logistic",
    "svm",
    "naive_bayes",
    "knn",
    "random_forest",
    "xgboost",
    "adaboost",
    "catboost",
]


def sample(rows, seed=0, strength=1.0, columns=5):
    """Simulated normal columns, of which two carry signal; the outcome; and the true risk."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    truth = expit(strength * (X["x0"] - 0.7 * X["x1"]).to_numpy() - 1)
    return X, (rng.random(rows) < truth).astype(int), truth


def risk(model, X):
    return model.predict_proba(X)[:, 1]


def failed_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 40
    return {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
