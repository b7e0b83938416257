import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import recidia as rc
from tests.plugins.survival.helpers import cohort, linear, outcome


def error(name, X, y, horizon, truth, **options):
    return np.abs(rc.model(name, **options).fit(X, y).predict_risk(X, horizon)[:, 0] - truth).mean()


@pytest.mark.parametrize(("log_hazard", "share"), [(linear, 2), (lambda X: np.abs(X[:, 0]), 0.3)])
def test_it_follows_a_bend_and_loses_little_where_there_is_none(log_hazard, share):
    X, y = cohort(3000, log_hazard)
    truth = 1 - np.exp(-0.5 * np.exp(log_hazard(X.to_numpy())))
    assert error("flexible_cox", X, y, 0.5, truth) < share * error("cox", X, y, 0.5, truth)


def test_it_follows_hazards_that_cross():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"flag": rng.integers(2, size=4000)})
    shape = np.where(X["flag"], 0.7, 1.4)
    y = outcome(rng.weibull(shape), np.ones(4000))
    for horizon in (0.3, 2):
        truth = 1 - np.exp(-(horizon**shape))
        assert error("flexible_cox", X, y, horizon, truth) < 0.02
        assert error("flexible_cox", X, y, horizon, truth, periods=1) > 0.03


def test_with_no_bends_or_drift_and_many_events_it_is_cox():
    X, y = cohort(5000, linear)
    plain = rc.model("flexible_cox", waves=0, periods=1).fit(X, y)
    assert_allclose(plain.predict_risk(X, 1), rc.model("cox").fit(X, y).predict_risk(X, 1), atol=0.02)


def test_noise_is_shrunk_whatever_the_weights_or_the_copies():
    X, y = cohort(150, lambda X: 0 * X[:, 0], columns=60)
    model, person = rc.model("flexible_cox"), np.repeat(np.arange(150), 8)
    spread = model.fit(X, y).predict(X).std()
    assert spread < 0.5
    assert model.fit(X, y, sample_weight=np.full(150, 20.5)).predict(X).std() == pytest.approx(spread)
    assert model.fit(X.iloc[person], y.iloc[person], groups=person).predict(X).std() < 1.3 * spread


def test_rare_flags_that_give_the_outcome_away_stay_finite():
    rng = np.random.default_rng(0)
    event = rng.random(2000) < 0.25
    X = pd.DataFrame({"cause": np.where(event, rng.geometric(0.4, 2000), 0).astype(str)})
    y = outcome(np.where(event, rng.random(2000), 1), event)
    risk = rc.model("flexible_cox").fit(X, y).predict_risk(X, 1)[:, 0]
    assert risk[~event].max() < 0.02 and np.median(risk[event]) > 0.9


def test_each_columns_part_adds_up_to_the_score(rossi_xy):
    X, y = rossi_xy
    model = rc.model("flexible_cox").fit(X, y)
    assert_allclose(model.exact_form().terms(model.matrix(X)).sum(axis=1), model.predict(X), atol=1e-12)
