"""What the survival models have in common."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import recidia as rc
from tests.plugins.survival.helpers import cohort, t8

QUICK = {
    "cox": {},
    "flexible_cox": {},
    "aft": {},
    "survival_forest": {"n_estimators": 20, "random_state": 0},
    "deepsurv": {"max_epochs": 10, "random_state": 0},
}
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_model = pytest.mark.parametrize("name", QUICK)
step_curves = pytest.mark.parametrize("name", ["cox", "flexible_cox", "survival_forest", "deepsurv"])
regressions = pytest.mark.parametrize("name", ["cox", "aft"])


def build(name, **options):
    if name == "deepsurv" and not find_spec("torch"):
        pytest.skip("needs torch")
    return rc.model(name, **QUICK[name] | options)


@every_model
def test_risks_rise_with_time_and_score_and_match_the_observed_rate(name, rossi_xy):
    X, y = rossi_xy
    model = build(name).fit(X, y)
    risk = model.predict_risk(X, [0, 10, 26, 52])
    assert (risk[:, 0] == 0).all() and (np.diff(risk) >= 0).all() and risk.max() < 1
    assert risk[:, -1].mean() == pytest.approx(y["event"].mean(), abs=0.015)
    assert np.corrcoef(model.predict(X), risk[:, -1])[0, 1] > 0.9
    assert model.score(X, y) > 0.6
    assert_array_equal(model.predict_risk(X, [52, 10, 52]), risk[:, [3, 1, 3]])
    assert model.predict_risk(X[:0], [10, 26]).shape == (0, 2)


@step_curves
def test_curves_are_steps_that_start_at_no_risk(name):
    X, y = t8()
    before, at, after = build(name).fit(X, y).predict_risk(X, [0, 10, 15]).T
    assert (before == 0).all() and (at > 0.2).all()
    assert_array_equal(after, at)


@step_curves
def test_an_event_on_day_zero_is_kept(name):
    X, y = t8()
    assert (build(name).fit(X, y.assign(time=y["time"] - 10)).predict_risk(X, 0) > 0.2).all()


@step_curves
def test_a_horizon_past_the_follow_up_is_refused(name, rossi_xy):
    with pytest.raises(rc.RecidiaError, match="520 lies past the longest follow-up, 52"):
        build(name).fit(*rossi_xy).predict_risk(rossi_xy[0], 520)


@every_model
def test_a_negative_duration_is_refused_by_row(name, rossi_xy):
    X, y = rossi_xy
    y.loc[[7, 19], "time"] = -1
    with pytest.raises(rc.RecidiaError, match="rows 7, 19"):
        build(name).fit(X, y)


@every_model
def test_shifting_or_renaming_a_column_changes_nothing(name, rossi_xy):
    X, y = rossi_xy
    shifted = X.assign(age=X["age"] + 20_000).rename(columns={"fin": "age<25", "race": "time"})
    expected = build(name).fit(X, y).predict_risk(X, 52)
    assert_allclose(build(name).fit(shifted, y).predict_risk(shifted, 52), expected, atol=1e-5)


@every_model
def test_rows_of_no_weight_count_for_nothing(name, rossi_xy):
    X, y = rossi_xy
    weighted = build(name).fit(X, y, sample_weight=np.arange(len(X)) < 300)
    assert_allclose(
        weighted.predict_risk(X, 40), build(name).fit(X[:300], y[:300]).predict_risk(X, 40), atol=1e-6
    )


@every_model
def test_weights_undo_the_oversampling_of_events(name):
    X, y = cohort(6000, lambda X: X[:, 0] / 2 - 2)
    kept = (y["event"] == 1) | (X.index % 4 == 0)
    model = build(name).fit(X[kept], y[kept], sample_weight=np.where(y["event"], 1, 4)[kept])
    truth = 1 - np.exp(-np.exp(X["x0"] / 2 - 2))
    assert model.predict_risk(X, 1).mean() == pytest.approx(truth.mean(), abs=0.015)


@pytest.mark.parametrize("name", [*QUICK, "fine_gray"])
def test_under_a_competing_event_the_risk_is_the_incidence(name):
    X, y = cohort(3000, lambda X: np.log(2) + 0 * X[:, 0])
    share = np.where(X["x0"] > 0, 0.7, 0.3)
    y["event"] *= np.where(np.random.default_rng(1).random(len(X)) < share, 1, 2)
    model = (rc.model(name) if name == "fine_gray" else build(name)).fit(X[["x0"]] > 0, y)
    risks = model.predict_risk(pd.DataFrame({"x0": [False, True]}), 1)[:, 0]
    assert_allclose(risks, np.array([0.3, 0.7]) * (1 - np.exp(-2)), atol=0.03)


@every_model
def test_the_state_alone_predicts(name, rossi_xy):
    X, y = rossi_xy
    model = build(name).fit(X, y)
    restored = clone(model)
    restored.set_state(model.get_state())
    assert_array_equal(restored.predict_risk(X[X.columns[::-1]], 26), model.predict_risk(X, 26))


@every_model
@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
@pytest.mark.parametrize("columns", [[], ["same"]])
def test_no_information_gives_the_base_rate(name, columns, rossi_xy):
    X, y = rossi_xy[0].assign(same=0.1), rossi_xy[1]
    risk = build(name).fit(X[columns], y).predict_risk(X.assign(same=7)[columns], 52)
    assert_allclose(risk, y["event"].mean(), atol=0.01)


@regressions
@pytest.mark.parametrize(
    ("extra", "twin"), [(0.1, []), (lambda X: X["prio"], ["prio"]), (lambda X: 1 - X["fin"], ["fin"])]
)
@pytest.mark.filterwarnings("ignore:Some terms")
def test_a_redundant_column_is_dropped_by_name(name, extra, twin, rossi_xy):
    X, y = rossi_xy
    with pytest.warns(rc.RecidiaWarning, match="Left out of the regression: 'extra'"):
        summary = build(name).fit(X.assign(extra=extra), y).summary()
    assert summary.loc["extra", "estimate"] == 0 and np.isnan(summary.loc["extra", "sd"])
    without = build(name).fit(X, y).summary()
    assert_allclose(summary["estimate"].drop("extra"), without["estimate"], atol=1e-6)
    assert_allclose(summary.drop(["extra", *twin]), without.drop(twin), atol=1e-6)
    assert summary.loc[twin, "ratio"].isna().all()


@regressions
@pytest.mark.parametrize("flagged", [1, 20])
def test_a_flag_among_the_censored_only_is_ridged_by_name(name, flagged, rossi_xy):
    X, y = rossi_xy
    flag = X.index.isin(X.index[y["event"] == 0][:flagged])
    with pytest.warns(rc.RecidiaWarning, match="effect of 'flag' cannot be estimated"):
        summary = build(name).fit(X.assign(flag=flag), y).summary()
    assert 0.3 < abs(summary.loc["flag", "estimate"]) < 3.5
    assert 1 < summary.loc["flag", "sd"] < 2.5


@regressions
def test_the_additive_form_is_the_score(name, rossi_xy):
    X, y = rossi_xy
    model = build(name).fit(X, y)
    form = model.exact_form()
    assert_allclose(form.intercept + form.terms(model.matrix(X)).sum(axis=1), model.predict(X), atol=1e-12)


def test_a_pipeline_in_a_grid_search(rossi_xy):
    X, y = rossi_xy
    search = GridSearchCV(
        make_pipeline(StandardScaler(), rc.model("cox")), {"cox__ridge": [0, 30]}, cv=3
    ).fit(X, y)
    assert 0.55 < search.best_score_ < 0.7


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("cox", "ridge", -1),
        ("cox", "ridge", "1"),
        ("cox", "ridge", float("nan")),
        ("aft", "distribution", "gamma"),
        ("survival_forest", "n_estimators", 0),
        ("survival_forest", "min_samples_leaf", 0.1),
        ("survival_forest", "max_features", "half"),
        ("survival_forest", "n_jobs", 0),
        ("deepsurv", "preset", "papers"),
        ("deepsurv", "dropout", 1),
        ("deepsurv", "learning_rate", 0),
        ("deepsurv", "batch_size", 1),
    ],
)
def test_a_bad_option_is_refused_by_name(name, option, value, rossi_xy):
    with pytest.raises(rc.RecidiaError, match=f"`{option}`"):
        build(name, **{option: value}).fit(*rossi_xy)
