"""The sampled posteriors, against maximum likelihood, quadrature and known truths."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

import recidia as rc
from recidia.data.simulate import conviction_cohort
from tests.plugins.bayes import helpers
from tests.plugins.bayes.helpers import FEATURES, SAMPLED, WIDE, cox_cohort, cure_cohort, fit

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::recidia.RecidiaWarning")


def assert_agrees(summary, estimate, sd):
    """In a few hundred rows, a posterior's mean lies a little off its peak."""
    assert_allclose((summary["estimate"] - np.asarray(estimate)) / np.asarray(sd), 0, atol=0.3)
    assert_allclose(summary["sd"], sd, rtol=0.1)


def test_logistic_agrees_with_maximum_likelihood(rossi_xy):
    X, y = rossi_xy
    design, peak = np.column_stack([np.ones(len(X)), X]), np.zeros(8)
    for _ in range(20):
        risk = expit(design @ peak)
        information = (design.T * (risk * (1 - risk))) @ design
        peak += np.linalg.solve(information, design.T @ (y["event"] - risk))
    summary = fit("bayes_logistic", X, y, draws=2000, **WIDE).summary()
    assert list(summary.index) == ["intercept", *X]
    assert_agrees(summary, peak, np.sqrt(np.linalg.inv(information).diagonal()))
    assert_allclose(summary["ratio"], np.exp(summary["estimate"]))


def test_a_skewed_posterior_matches_quadrature():
    X, y = (
        pd.DataFrame({"x": [0] * 6 + [1] * 6}),
        pd.DataFrame({"event": [1, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 0]}),
    )
    middle, slope = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-15, 15, 401)] * 2))
    without, with_x = expit(middle - slope / 2), expit(middle + slope / 2)
    likelihood = without * (1 - without) ** 5 * with_x**5 * (1 - with_x)
    mass = softmax(np.log(likelihood) - (middle / 5) ** 2 / 2 - (slope / 2.5) ** 2 / 2)
    model = fit("bayes_logistic", X, y, draws=4000)
    found = model.summary().loc["x"]
    assert found["estimate"] == pytest.approx(mass @ slope, abs=0.06)
    assert found["sd"] == pytest.approx(np.sqrt(mass @ slope**2 - (mass @ slope) ** 2), rel=0.05)
    assert model.predict_proba(X)[-1, 1] == pytest.approx(mass @ with_x, abs=0.015)


def test_cox_agrees_with_the_partial_likelihood(rossi, rossi_xy):
    X, y = rossi_xy
    peer, model = CoxPHFitter().fit(rossi, "week", "arrest"), fit("bayes_cox", X, y, draws=2000, prior_sd=100)
    assert_agrees(model.summary(), peer.params_, peer.standard_errors_)
    assert_allclose(1 - model.predict_risk(X[:1], [26, 52])[0], [0.867858, 0.714894], atol=0.015)


@pytest.mark.parametrize("name", ["bayes_cox", "cox_bma"])
def test_the_baseline_band_is_kaplan_meiers(name):
    X, y, _ = cox_cohort(0)
    peer, times = KaplanMeierFitter().fit(y["time"], y["event"]), [0.3, 1, 3]
    band = 1 - peer.confidence_interval_.asof(times).to_numpy()[:, ::-1]
    curve = fit(name, X[[]], y).risk_curve(X[[]], times)
    assert_allclose(curve["risk"], 1 - peer.predict(times), atol=0.012)
    assert_allclose(curve["high"] - curve["low"], band[:, 1] - band[:, 0], rtol=0.12)


@pytest.mark.parametrize("name", ["bayes_cox", "bayes_cure", "cox_bma"])
def test_yearly_records_give_back_the_observed_rates(name):
    X, y, _ = cure_cohort(0, rows=3000)
    y = pd.DataFrame(
        {"time": np.where(y["event"], np.ceil(y["time"]), np.floor(y["time"])), "event": y["event"]}
    )
    observed = 1 - KaplanMeierFitter().fit(y["time"], y["event"]).predict([1, 2, 5])
    assert_allclose(fit(name, X, y).predict_risk(X, [1, 2, 5]).mean(axis=0), observed, atol=0.012)


def test_cure_agrees_with_maximum_likelihood():
    X, y, _ = cure_cohort(0, rows=1000)
    estimate, sd = helpers.cure_maximum_likelihood(X, y)
    estimate[-1] = np.exp(estimate[-1])
    sd[-1] *= estimate[-1]
    assert_agrees(fit("bayes_cure", X, y, draws=1500, shape_sd=100, **WIDE).summary(), estimate, sd)


def test_the_published_table_is_recovered_from_the_look_alike():
    frame = conviction_cohort()
    summary = (
        rc.model("bayes_cure", base=1.1, random_state=0)
        .fit(frame[FEATURES], frame[["time", "event"]])
        .summary()
    )
    published = [0.573, 0.532, 0.167, -0.405, 0.314, 0.665, 1.097, -0.786, -1.614, 0.061, 0.87]
    terms = [f"{part}:{term}" for part in ("incidence", "latency") for term in ["intercept", *FEATURES]]
    assert list(summary.index) == [*terms, "shape"]
    assert ((summary["estimate"] - published).abs() < 3.5 * summary["sd"]).all()
    # The paper's own intervals for NP are 0.459 to 0.611, and 0.867 to 1.318.
    assert_allclose(
        (summary["high"] - summary["low"])[["incidence:NP", "latency:NP"]], [0.152, 0.451], rtol=0.3
    )
    assert summary["r_hat"].max() <= 1.01 and summary["ess"].min() > 2000


@pytest.mark.parametrize(
    ("case", "rows"),
    [*((case, 500) for case in helpers.COVERAGE_CASES), ("bayes_logistic", 109), ("bayes_cox", 109)],
)
def test_intervals_cover_the_truth(case, rows):
    covered, errors = helpers.over_cohorts(case, 20, rows)
    assert covered.to_numpy().mean() > 0.87
    assert 0.75 < np.sqrt(np.square(errors.to_numpy()).mean()) < 1.25


@pytest.mark.parametrize("name", [*SAMPLED, "cox_bma"])
def test_whole_weights_are_repeated_rows(name):
    X, y, _ = cure_cohort(0, rows=200)
    counts = np.arange(200) % 2 + 1
    rows = np.repeat(np.arange(200), counts)
    repeated = fit(name, X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)).summary()
    assert_agrees(fit(name, X, y, sample_weight=counts).summary(), repeated["estimate"], repeated["sd"])


@pytest.mark.parametrize("name", [*SAMPLED, "cox_bma"])
def test_copies_of_a_person_add_no_certainty(name):
    X, y, _ = (cure_cohort if name == "bayes_cure" else cox_cohort)(0, rows=800)
    rows = np.tile(np.arange(800), 4)
    copied = fit(name, X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True), groups=rows)
    assert_allclose(copied.summary()["sd"], fit(name, X, y).summary()["sd"], rtol=0.2)


@pytest.mark.parametrize("name", [*SAMPLED, "cox_bma"])
def test_the_scale_of_sampling_weights_adds_no_certainty(name):
    X, y, _ = (cure_cohort if name == "bayes_cure" else cox_cohort)(0)
    weight = np.random.default_rng(0).uniform(0.9, 1.1, len(X))
    assert_allclose(fit(name, X, y, 1000 * weight).summary()["sd"], fit(name, X, y).summary()["sd"], rtol=0.2)


@pytest.mark.parametrize(
    ("name", "term", "options"),
    [("bayes_logistic", "age", {}), ("bayes_cox", "age", {}), ("bayes_cure", "latency:age", {"base": 1.1})],
)
def test_a_prior_is_in_the_units_of_the_summary(name, term, options):
    X, y, _ = cure_cohort(0, rows=200)
    found = fit(name, X, y, priors={term: [0.2, 0.001]}, **options).summary().loc[term]
    assert found["estimate"] == pytest.approx(0.2, abs=0.001)
    assert found["sd"] == pytest.approx(0.001, rel=0.1)
