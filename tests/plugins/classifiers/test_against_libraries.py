"""Predictions come from plain state. Here the libraries predict for themselves."""

import numpy as np
import pytest
from scipy.special import logit
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm

import recidia as rc
from tests.plugins.classifiers.helpers import risk, sample

X, y, _ = sample(300)
NEW = sample(2500, seed=1)[0].clip(X.min(), X.max(), axis=1)


def standard(frame):
    return ((frame - X.mean()) / X.std(ddof=0)).to_numpy()


def shifted(frame):
    return (frame - X.min()).to_numpy(np.float32)


def rising_slope(scores, risks):
    """The slope, having checked that the log-odds are a rising line in `scores`."""
    line = np.polyfit(scores, logit(risks), 1)
    np.testing.assert_allclose(np.polyval(line, scores), logit(risks), atol=1e-6)
    assert line[0] > 0
    return line[0]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_logistic():
    theirs = linear_model.LogisticRegression(C=0.05, tol=1e-10).fit(standard(X), y)
    np.testing.assert_allclose(
        risk(rc.model("logistic", C=0.05).fit(X, y), NEW), risk(theirs, standard(NEW)), atol=1e-6
    )


def test_svm():
    theirs = svm.SVC(C=2, gamma=0.1, class_weight="balanced").fit(standard(X), y)
    ours = rc.model("svm", C=2, gamma=0.1).fit(X, y)
    assert 0.3 < rising_slope(theirs.decision_function(standard(NEW)), risk(ours, NEW)) < 2


def test_naive_bayes():
    joint = naive_bayes.GaussianNB(var_smoothing=0).fit(X, y).predict_joint_log_proba(NEW)
    ours = rc.model("naive_bayes", smoothing=1e-9).fit(X, y)
    assert 0.6 < rising_slope(joint[:, 1] - joint[:, 0], risk(ours, NEW)) < 1.3  # the columns are independent


def test_knn():
    theirs = risk(neighbors.KNeighborsClassifier(15).fit(standard(X), y), standard(NEW))
    ours = rc.model("knn", n_neighbors=15).fit(X, y)
    np.testing.assert_allclose(risk(ours, NEW), (15 * theirs + 2 * y.mean()) / 17)


@pytest.mark.parametrize("jobs", [None, 2])
def test_random_forest(jobs):
    options = {"n_estimators": 7, "min_samples_leaf": 4, "random_state": 3, "n_jobs": jobs}
    forest = ensemble.RandomForestClassifier(**options).fit(shifted(X), y)
    by_tree = []
    for tree in forest.estimators_:
        rows = tree.tree_.n_node_samples[tree.apply(shifted(NEW))]
        by_tree.append((rows * risk(tree, shifted(NEW)) + y.mean()) / (rows + 1))
    np.testing.assert_allclose(
        risk(rc.model("random_forest", **options).fit(X, y), NEW), np.mean(by_tree, axis=0)
    )


def test_adaboost():
    options = {"n_estimators": 25, "learning_rate": 0.5, "random_state": 0}
    theirs = ensemble.AdaBoostClassifier(**options).fit(shifted(X), y, 1 / np.bincount(y)[y])
    ours = rc.model("adaboost", **options).fit(X, y)
    slope = rising_slope(theirs.decision_function(shifted(NEW)), risk(ours, NEW))
    # scikit-learn divides the votes by their sum, and counts each for one class and against the other.
    assert slope == pytest.approx(theirs.estimator_weights_.sum() / 2)
    assert risk(ours, X).mean() == pytest.approx(y.mean())


def test_xgboost():
    from xgboost import XGBClassifier

    options = {
        "n_estimators": 20,
        "learning_rate": 0.2,
        "max_depth": 3,
        "min_child_weight": 2,
        "reg_lambda": 3,
    }
    options |= {"subsample": 0.8, "colsample_bynode": 0.6, "random_state": 5, "n_jobs": 1}
    theirs = XGBClassifier(**options, base_score=y.mean()).fit(shifted(X), y)
    np.testing.assert_allclose(
        risk(rc.model("xgboost", **options).fit(X, y), NEW), risk(theirs, shifted(NEW)), atol=1e-6
    )


def test_catboost():
    from catboost import CatBoostClassifier

    options = {"iterations": 20, "learning_rate": 0.2, "depth": 3, "l2_leaf_reg": 2, "random_state": 5}
    fixed = {
        "border_count": 64,
        "leaf_estimation_iterations": 1,
        "boost_from_average": True,
        "thread_count": 1,
    }
    theirs = CatBoostClassifier(**options, **fixed, allow_writing_files=False, verbose=0).fit(shifted(X), y)
    np.testing.assert_allclose(
        risk(rc.model("catboost", **options).fit(X, y), NEW), risk(theirs, shifted(NEW))
    )
