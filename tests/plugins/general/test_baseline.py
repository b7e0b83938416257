import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter

import recidia as rc
from tests.plugins.classifiers.helpers import failed_checks, risk


def test_scikit_learns_checks():
    assert failed_checks(rc.model("baseline")) == {}


def test_the_weighted_event_rate_with_no_features():
    X = pd.DataFrame(index=range(4))
    assert risk(rc.model("baseline").fit(X, ["No", "Yes", "No", "No"], [1, 3, 1, 0]), X).tolist() == [0.6] * 4


def test_one_minus_kaplan_meier(rossi_xy):
    X, y = rossi_xy
    y, times = y.assign(time=np.minimum(y["time"], 20 + np.arange(len(y)) % 40)), [0, 10.5, 26, 52]
    expected = 1 - KaplanMeierFitter().fit(y["time"], y["event"]).predict(times).to_numpy()
    model = rc.model("baseline").fit(X, y)
    np.testing.assert_allclose(model.predict_risk(X[:2], times), [expected] * 2, atol=1e-12)
    assert model.score(X, y) == 0.5


def test_questions_that_the_fit_cannot_answer_are_refused(rossi_xy):
    X, y = rossi_xy
    with pytest.raises(rc.RecidiaError, match="past the longest follow-up, 52"):
        rc.model("baseline").fit(X, y).predict_risk(X, [520])
    with pytest.raises(rc.RecidiaError, match="predict_risk"):
        rc.model("baseline").fit(X, y).predict_proba(X)
    with pytest.raises(rc.RecidiaError, match="predict_proba"):
        rc.model("baseline").fit(X, y["event"]).predict_risk(X, [26])
    with pytest.raises(rc.RecidiaError, match="nobody had the event"):
        rc.model("baseline").fit(X, y.assign(event=0))
