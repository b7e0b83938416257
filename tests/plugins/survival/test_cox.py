import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import CoxPHFitter
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import recidia as rc
from recidia.api import Observed, ReportContext
from tests.plugins.survival.helpers import cohort, linear, outcome, t8

R_COEFFICIENTS = [-0.37942217, -0.05743774, 0.31389979, -0.14979570, -0.43370388, -0.08487108, 0.09149708]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::recidia.RecidiaWarning")


def test_rossi_matches_r(rossi_xy):
    X, y = rossi_xy
    model = rc.model("cox").fit(X, y)
    summary = model.summary()
    assert_allclose(summary["estimate"], R_COEFFICIENTS, atol=1e-8)
    sd, fin = 0.19137948, R_COEFFICIENTS[0]
    expected = [sd, fin - 1.959964 * sd, fin + 1.959964 * sd, np.exp(fin)]
    assert_allclose(summary.loc["fin", ["sd", "low", "high", "ratio"]], expected, atol=1e-7)
    assert model.log_likelihood_ == pytest.approx(-658.747659, abs=1e-6)
    assert model.score(X, y) == pytest.approx(0.6403292, abs=1e-7)
    assert_allclose(1 - model.predict_risk(X[:1], [26, 52])[0], [0.867858, 0.714894], atol=1e-6)
    assert_allclose(
        model.proportional_hazards_test(X, y).loc[["age", "(global)"], "p"], [0.015, 0.013], atol=5e-4
    )


def test_heavy_ties_match_r():
    X, y = t8()
    model = rc.model("cox").fit(X, y)
    assert model.coef_[0] == pytest.approx(-0.3211347, abs=1e-7)
    assert 1 - model.predict_risk(X[:1], 15)[0, 0] == pytest.approx(0.6014, abs=5e-5)


def test_weights_match_lifelines(rossi, rossi_xy):
    weight = np.random.default_rng(0).integers(1, 4, len(rossi))
    ours = rc.model("cox").fit(*rossi_xy, sample_weight=weight).summary()
    peer = CoxPHFitter().fit(rossi.assign(w=weight), "week", "arrest", weights_col="w")
    assert_allclose(ours["estimate"], peer.params_, atol=1e-5)
    assert_allclose(ours["sd"], peer.standard_errors_, atol=1e-5)


def test_ridge_matches_lifelines(rossi, rossi_xy):
    # lifelines penalises the mean log-likelihood, and standardises by the sample sd.
    peer = CoxPHFitter(penalizer=20 * (len(rossi) - 1) / len(rossi) ** 2)
    peer.fit(rossi, "week", "arrest", fit_options={"precision": 1e-14, "r_precision": 1e-15})
    assert_allclose(rc.model("cox", ridge=20).fit(*rossi_xy).coef_, peer.params_, atol=1e-5)


def test_fractional_weights_give_lifelines_robust_errors():
    X, y = cohort(150, linear)
    weight = np.random.default_rng(1).uniform(0.2, 3, len(X))
    peer = CoxPHFitter().fit(X.join(y).assign(w=weight), "time", "event", weights_col="w", robust=True)
    assert_allclose(rc.model("cox").fit(X, y, weight).summary()["sd"], peer.standard_errors_, rtol=1e-4)


def test_copies_of_a_person_add_no_certainty(rossi_xy):
    X, y = rossi_xy
    rows = np.tile(np.arange(len(X)), 4)
    once = rc.model("cox").fit(X, y, groups=np.arange(len(X))).summary()
    four_times = rc.model("cox").fit(X.iloc[rows], y.iloc[rows], groups=rows).summary()
    assert_allclose(four_times["sd"], once["sd"], rtol=0.01)


def test_row_order_changes_nothing(rossi_xy):
    X, y = rossi_xy
    rows = np.random.default_rng(0).permutation(len(X))
    one, other = rc.model("cox").fit(X, y), rc.model("cox").fit(X.iloc[rows], y.iloc[rows])
    assert other.log_likelihood_ == pytest.approx(one.log_likelihood_, abs=1e-9)
    assert_allclose(other.summary(), one.summary(), atol=1e-10)
    tests = other.proportional_hazards_test(X.iloc[rows], y.iloc[rows])
    assert_allclose(tests, one.proportional_hazards_test(X, y), atol=1e-9)


def test_ridge_shares_an_effect_between_copies(rossi_xy):
    X, y = rossi_xy
    with pytest.warns(rc.RecidiaWarning, match="cannot be told apart"):
        estimate = rc.model("cox", ridge=1).fit(X.assign(again=X["prio"]), y).summary()["estimate"]
    assert_allclose(estimate[["prio", "again"]], R_COEFFICIENTS[-1] / 2, rtol=0.01)


@pytest.mark.parametrize("sd", [0.05, 0.3])
def test_an_automatic_ridge_finds_the_spread_of_the_effects(sd):
    effects, errors = np.random.default_rng(1).normal(0, sd, 30), np.zeros(2)
    for seed in range(10):
        X, y = cohort(1000 if sd < 0.1 else 150, lambda X: X @ effects, columns=30, seed=seed)
        fits = [rc.model("cox", ridge=ridge).fit(X, y) for ridge in ("auto", 0)]
        errors += [np.square(fit.coef_ - effects).sum() for fit in fits]
        assert 0.5 * sd < fits[0].ridge_ ** -0.5 < 1.6 * sd
    assert errors[0] < 0.75 * errors[1]


@given(st.lists(st.floats(0.01, 3), max_size=4, unique=True))
def test_cutting_follow_up_into_slices_changes_nothing(cuts):
    X, y = cohort(80, linear)
    y["time"] = np.ceil(y["time"] * 5) / 5
    edges = np.array([0, *sorted(cuts), np.inf])
    person, piece = np.nonzero(edges[:-1] < y[["time"]].to_numpy())
    end = np.minimum(y["time"].to_numpy()[person], edges[piece + 1])
    slices = outcome(end, y["event"][person] * (end == y["time"][person])).assign(entry=edges[piece])
    whole = rc.model("cox").fit(X, y, groups=np.arange(80))
    cut = rc.model("cox").fit(X.iloc[person].reset_index(drop=True), slices, groups=person)
    assert_allclose(cut.summary(), whole.summary(), atol=1e-8)
    assert_allclose(cut.predict_risk(X, 1), whole.predict_risk(X, 1), atol=1e-8)


def test_fine_gray_is_cox_when_nothing_competes(rossi_xy):
    cox, fine_gray = (rc.model(name).fit(*rossi_xy) for name in ("cox", "fine_gray"))
    assert_allclose(fine_gray.summary(), cox.summary())
    assert_allclose(fine_gray.predict_risk(rossi_xy[0], 30), cox.predict_risk(rossi_xy[0], 30))


def test_the_test_of_proportional_hazards_allows_for_people_who_repeat():
    X, y = cohort(600, linear)
    rows, model = np.tile(np.arange(600), 5), rc.model("cox").fit(X, y)
    repeated = model.proportional_hazards_test(X.iloc[rows], y.iloc[rows], groups=rows)
    assert_allclose(
        repeated["chi_squared"], model.proportional_hazards_test(X, y)["chi_squared"], rtol=0.3, atol=0.1
    )


def test_a_rare_flag_does_not_trip_the_robust_test_of_proportional_hazards():
    rejected = []
    for seed in range(40):
        X, y = cohort(200, linear, seed=seed)
        X, weight = X.assign(rare=X.index.isin(X.index[y["event"] == 1][:2])), 0.5 + X.index % 2
        rejected.append(
            rc.model("cox").fit(X, y, weight).proportional_hazards_test(X, y, weight)["p"].iloc[-1] < 0.05
        )
    assert np.mean(rejected) <= 0.125


def test_one_extreme_value_does_not_stop_the_fit(rossi_xy):
    X, y = rossi_xy
    first = y["time"].idxmin()
    # That person is certain to go first, so the fit is that of the others.
    others = rc.model("cox").fit(X.drop(index=first), y.drop(index=first))
    X.loc[first, "prio"] = 99_999
    model = rc.model("cox").fit(X, y)
    assert_allclose(model.coef_, others.coef_, atol=1e-6)
    assert_allclose(model.predict_risk(X[:3], 52), others.predict_risk(X[:3], 52), atol=1e-6)


def test_more_columns_than_events_stay_finite():
    X, y = cohort(30, linear, columns=40)
    with pytest.warns(rc.RecidiaWarning):
        model = rc.model("cox").fit(X, y)
    assert np.abs(model.coef_).max() < 5


def test_a_nominal_feature_is_measured_against_its_reference_and_tested_whole(rossi_xy):
    X, y = rossi_xy
    X = X[["fin"]].assign(
        band=pd.cut(X["age"], [0, 20, 25, 99], labels=["young", "mid", "old"], ordered=False)
    )
    model = rc.model("cox").fit(X, y)
    assert len(model.summary().filter(like="band=", axis=0)) == 2
    assert model.proportional_hazards_test(X, y)["df"].to_dict() == {"fin": 1, "band": 2, "(global)": 3}


def test_the_test_of_proportional_hazards_keeps_its_level_and_finds_crossing_hazards():
    rejected = []
    for seed in range(200):
        X, y = cohort(150, linear, seed=seed)
        rejected.append(rc.model("cox").fit(X, y).proportional_hazards_test(X, y)["p"].iloc[-1] < 0.05)
    assert 0.015 <= np.mean(rejected) <= 0.09
    X = pd.DataFrame({"group": np.arange(300) % 2})
    y = outcome(np.random.default_rng(0).weibull(0.7 + X["group"]), np.ones(300))
    assert rc.model("cox").fit(X, y).proportional_hazards_test(X, y).loc["group", "p"] < 1e-6


def test_report_items(rossi_xy):
    X, y = rossi_xy
    X = X.rename(columns={"fin": r"$5-\$10^_$"})
    context = ReportContext(X, Observed.of(y), (52.0,), 10)
    ratios, tests, finding = rc.model("cox").fit(X, y).report_items(context)
    assert_allclose(ratios.frame["ratio"], np.exp(R_COEFFICIENTS), atol=1e-7)
    assert tests.frame["feature"].tolist() == [*X.columns, "(global)"]
    assert "'age', 'wexp'" in finding.text
    figure = Figure()
    ratios.draw(ratios.frame, figure)
    figure.draw_without_rendering()
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == X.columns.tolist()


def test_cox_and_all_predictions_need_no_heavy_library(rossi_xy, tmp_path):
    X, y = rossi_xy
    models = [rc.model("cox").fit(X, y), rc.model("aft").fit(X, y)]
    pd.to_pickle((models, X, y), tmp_path / "models")
    script = (
        "import sys, pandas; models, X, y = pandas.read_pickle(sys.argv[1]); "
        "models[0].fit(X, y); [model.predict_risk(X, 52) for model in models]; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path / "models"], text=True).split()
    assert "recidia_plugins.survival.cox" in loaded
    assert not {"numba", "torch", "lifelines"} & set(loaded)


def test_only_the_runaway_feature_is_held_back():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"age": random.normal(size=200), "priors": random.poisson(2, 200), "lone": np.eye(200)[0]}
    )
    time = random.exponential(400, 200)
    time[0] = time.min() / 2
    with pytest.warns(rc.RecidiaWarning, match="effect of 'lone' cannot"):
        rc.model("cox").fit(X, pd.DataFrame({"time": time.clip(max=365), "event": time < 365}))
