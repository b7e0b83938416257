import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier

import recidia as rc
from recidia.api import AtHorizons
from tests.plugins.survival.helpers import cohort, linear


@pytest.mark.parametrize(
    "classifier", [DummyClassifier(), LinearDiscriminantAnalysis()], ids=["weights", "none"]
)
def test_censoring_does_not_bias_the_risks(classifier):
    X, y = cohort(20_000, linear)
    horizons = np.array([0.5, 1.5])
    truth = 1 - np.exp(-np.exp(linear(X.to_numpy()))[:, None] * horizons)
    risk = AtHorizons(classifier, horizons).fit(X, y).predict_risk(X, horizons)
    assert_allclose(risk.mean(axis=0), truth.mean(axis=0), atol=0.015)


def test_risks_never_fall_and_the_score_is_the_last(rossi_xy):
    X, y = rossi_xy
    model = AtHorizons(DecisionTreeClassifier(min_samples_leaf=20, random_state=0), [52, 26, 39]).fit(X, y)
    assert (model.at(26).predict_proba(X)[:, 1] > model.at(39).predict_proba(X)[:, 1]).any()
    risk = model.predict_risk(X, [26, 39, 52])
    assert (np.diff(risk) >= 0).all()
    assert_array_equal(model.predict_risk(X, [39])[:, 0], risk[:, 1])
    assert_array_equal(model.predict(X), risk[:, 2])


def test_a_fixed_study_end_gives_the_plain_classifier(rossi_xy):
    X, y = rossi_xy
    plain = rc.model("logistic").fit(X, y["event"]).predict_proba(X)[:, 1]
    assert_allclose(rc.model("logistic", horizons=[52]).fit(X, y).predict(X), plain)


def test_other_horizons_are_refused(rossi_xy):
    X, y = rossi_xy
    with pytest.raises(rc.RecidiaError, match="fitted for the horizons '26', '52' only"):
        AtHorizons(DummyClassifier(), [26, 52]).fit(X, y).predict_risk(X, 30)


@pytest.mark.parametrize(("horizon", "message"), [(0.5, "Nobody had the event"), (60, "Nobody was followed")])
def test_a_horizon_with_nothing_to_learn_is_refused(horizon, message, rossi_xy):
    with pytest.raises(rc.RecidiaError, match=message):
        AtHorizons(DummyClassifier(), [horizon]).fit(*rossi_xy)
