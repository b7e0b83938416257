"""Sampling weights, competing events and time spent event-free, against known truths."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import recidia as rc
from recidia.api import Observed, ReportContext
from tests.plugins.bayes.helpers import case_control, cox_cohort, cure_cohort, fit

with_curves = pytest.mark.parametrize("name", ["bayes_cox", "bayes_cure", "cox_bma"])


@pytest.mark.parametrize("name", ["bayes_logistic", "bayes_cox", "bayes_cure", "cox_bma"])
def test_a_case_control_sample_gives_the_populations_risk_with_a_band_that_covers(name):
    cohort = cure_cohort if name == "bayes_cure" else cox_cohort
    person, errors = pd.DataFrame({"age": [3.0], "prior": [1], "flag": [0.3]}), []
    rate = np.exp(-0.19 if name == "bayes_cure" else -0.75)
    truth = -np.expm1(-rate) * (expit(0.15) if name == "bayes_cure" else 1)
    for seed in range(20):
        X, observed = case_control(*cohort(seed, 1500)[:2], seed)
        options = {"horizons": [1]} if name == "bayes_logistic" else {}
        model = fit(name, X, observed, **options)
        low, high = model.predict_interval(person, 1)
        errors.append((model.predict_risk(person, 1) - truth) / ((high - low) / 3.92))
    assert abs(np.mean(errors)) < 0.6 and 0.65 < np.std(errors) < 1.35


def competing(seed, rows=1000):
    """Constant hazards: 0.2 for the event, doubled by the flag, and 0.4 for its competitor."""
    random = np.random.default_rng(seed)
    flag = random.integers(2, size=rows)
    times = np.array(
        [random.uniform(1, 12, rows), random.exponential(5 / (1 + flag)), random.exponential(2.5, rows)]
    )
    return pd.DataFrame({"flag": flag}), pd.DataFrame(
        {"time": times.min(axis=0), "event": times.argmin(axis=0)}
    )


@pytest.mark.parametrize("name", ["bayes_cox", "cox_bma"])
def test_intervals_under_competing_events_are_those_of_the_incidence(name):
    X, y = competing(0, rows=2000)
    model, people = fit(name, X, y), pd.DataFrame({"flag": [0, 1]})
    hazard = np.array([[0.2], [0.4]])
    truth = hazard / (hazard + 0.4) * -np.expm1(-(hazard + 0.4) * [1, 4])
    for after in (None, [0.5, 1]):
        risk, (low, high) = (
            model.predict_risk(people, [1, 4], after),
            model.predict_interval(people, [1, 4], 0.99, after),
        )
        assert (low < truth).all() and (truth < high).all() and (high - low).max() < 0.15
        assert_allclose((low + high) / 2, risk, atol=0.006)
    assert model.summary().loc["flag", "ratio"] == pytest.approx(2, abs=0.3)
    assert model.summary(cause=2).loc["flag", "ratio"] == pytest.approx(1, abs=0.15)
    assert model.exact_form() is None


def test_the_band_of_an_incidence_is_as_wide_as_the_binomial_one():
    X, y = competing(1)
    y = y.query("time < 1").reindex(y.index).fillna({"time": 1, "event": 0})
    curve, rate = fit("bayes_cox", X[[]], y).risk_curve(X[[]], [1]).iloc[0], (y["event"] == 1).mean()
    assert curve["risk"] == pytest.approx(rate, abs=0.003)
    assert curve["high"] - curve["low"] == pytest.approx(3.92 * np.sqrt(rate * (1 - rate) / len(y)), rel=0.08)


def test_a_cure_model_says_nothing_of_ever_where_events_compete():
    X, y, _ = cure_cohort(0, rows=800)
    y["event"] = y["event"] * np.resize([1, 2], len(y))
    model = fit("bayes_cure", X[["flag"]], y, latency=[])
    curve = model.risk_curve(X, [3]).iloc[0]
    assert curve["low"] < Observed.of(y).incidence().at(3) < curve["high"]
    for method in (model.ever_risk, model.median_time):
        with pytest.raises(rc.RecidiaError, match="competing events"):
            method(X)
    items = model.report_items(ReportContext(X, Observed.of(y), (3.0,), 10))
    assert [item.name for item in items] == ["posterior", "diagnostics"] and "cause-specific" in items[
        0
    ].caption


@with_curves
def test_intervals_after_time_spent_event_free_surround_the_risk(name):
    X, y, _ = cure_cohort(0)
    model, few, after = fit(name, X, y), X[:5], [1, 0, 0.5, 1, 2]
    risk, (low, high) = (
        model.predict_risk(few, [1, 2], after),
        model.predict_interval(few, [1, 2], 0.2, after),
    )
    assert_allclose((low + high) / 2, risk, atol=0.006)
    assert_allclose(model.predict_interval(few, 1, after=0), model.predict_interval(few, 1))
    assert model.predict_interval(X[:0], [1, 2], after=1)[0].shape == (0, 2)
