"""The two samplers, their diagnostics, and the way from one to the other."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import recidia as rc
from recidia_plugins.bayes import metropolis, sampling
from tests.helpers import experiment
from tests.plugins.bayes.helpers import cox_cohort, cure_cohort, fit
from tests.plugins.survival.helpers import cohort, linear, outcome

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def shifted(draws, log_ratios, random):
    return draws + 0.3 * random.normal(size=draws.shape[1]), log_ratios


def sticky(draws, log_ratios, random):
    return np.repeat(draws[::20], 20, axis=0), log_ratios


def missing_a_tail(draws, log_ratios, random):
    return draws, random.exponential(2, len(log_ratios))


def spoil(monkeypatch, fault, chains):
    chain, left = metropolis.chain, iter(range(chains))

    def spoiled(proposal, draws, thin, random):
        found = chain(proposal, draws, thin, random)
        return found if next(left, None) is None else fault(*found, random)

    monkeypatch.setattr(metropolis, "chain", spoiled)


@pytest.mark.parametrize("fault", [shifted, sticky, missing_a_tail])
def test_a_faulty_run_is_retried_with_more_draws(fault, monkeypatch):
    spoil(monkeypatch, fault, chains=2)
    model = fit("bayes_cox", *cox_cohort(0, rows=100)[:2])
    assert model.attempts_ == 2 and model.draws_.shape == (2, 1800, 3)
    assert model.summary()["r_hat"].max() <= 1.01


@pytest.mark.parametrize(("max_minutes", "attempts"), [(3, 3), (1e-4, 1)])
def test_a_fit_that_never_converges_says_why(max_minutes, attempts, monkeypatch, recwarn):
    runs = []

    def diverging(posterior, draws, chains, **settings):
        runs.append(settings["target_accept"])
        return np.random.default_rng(0).normal(size=(chains, draws, 3)), 3, 10 * draws

    spoil(monkeypatch, shifted, chains=6)
    monkeypatch.setattr("recidia_plugins.bayes.nuts.run", diverging)
    with pytest.raises(rc.RecidiaError, match=r"did not converge.*3 draws diverged"):
        fit("bayes_cox", *cox_cohort(0, rows=100)[:2], max_minutes=max_minutes)
    assert len(set(runs)) == attempts
    assert any("may take" in str(warning.message) for warning in recwarn) == (attempts == 1)


def test_a_failed_candidate_is_listed_and_not_ranked():
    result = experiment(models=["logistic", rc.use("bayes_logistic", draws=10, chains=1)]).run()
    assert result.failures["cause"].str.contains("did not converge").all() and len(result.failures) == 1
    assert set(result.metrics["model"]) == {"baseline", "logistic"}


def test_the_seed_settles_the_draws_whatever_the_threads():
    X, y, _ = cox_cohort(0, rows=100)
    draws = fit("bayes_cox", X, y).draws_
    assert_array_equal(fit("bayes_cox", X, y, n_jobs=2).draws_, draws)
    assert not np.allclose(fit("bayes_cox", X, y, random_state=1).draws_, draws)


def test_one_chain_is_judged_by_its_halves():
    assert (
        fit("bayes_cox", *cox_cohort(0, rows=100)[:2], chains=1, draws=1201).summary()["r_hat"].max() <= 1.01
    )


@pytest.mark.parametrize("name", ["bayes_logistic", "bayes_cox"])
def test_many_terms_on_109_people_need_no_gradients(name):
    assert fit(name, *cohort(109, linear, columns=24)).sampler_ != "NUTS"


def test_a_hundred_million_counted_people_lose_nothing_to_rounding():
    X, y = pd.DataFrame({"x": [0, 0, 1, 1]}), pd.DataFrame({"event": [0, 1, 0, 1]})
    counts = np.array([4e7, 1e7, 2.5e7, 2.5e7])
    found = fit("bayes_logistic", X, y, counts, max_minutes=1e-6).summary().loc["x"]
    assert found["sd"] == pytest.approx(np.sqrt((1 / counts).sum()), rel=0.1)
    assert found["estimate"] == pytest.approx(np.log(4), abs=1e-4)


def test_nuts_takes_over_where_follow_up_is_short_and_otherwise_agrees(monkeypatch):
    """One test, because both fits share one compilation."""
    X, y, _ = cure_cohort(0, rows=250)
    short = outcome(np.minimum(y["time"], 0.4), y["event"] & (y["time"] <= 0.4))
    with pytest.warns(rc.RecidiaWarning, match="too short to identify a cured share"):
        model = fit("bayes_cure", X, short, draws=1500)
    assert model.sampler_ == "NUTS"
    assert model.predict_risk(X, 0.4).mean() == pytest.approx(short["event"].mean(), abs=0.01)
    with pytest.warns(rc.RecidiaWarning, match="too short"):
        ever = model.ever_risk(X)
    assert (ever["high"] - ever["low"]).median() > 0.4
    with pytest.warns(rc.RecidiaWarning, match="extrapolates"):
        model.predict_risk(X, 4)

    X, y, _ = cure_cohort(0, rows=109)
    quick = fit("bayes_cure", X, y, draws=3000)
    monkeypatch.setattr(sampling, "_LONGEST_LAG", 0)
    slow = fit("bayes_cure", X, y, draws=3000)
    assert quick.sampler_ != slow.sampler_ == "NUTS"
    gaps = (quick.summary() - slow.summary()).div(slow.summary()["sd"], axis=0)
    assert_allclose(gaps[["estimate", "sd"]], 0, atol=0.1)
    assert_allclose(gaps[["low", "high"]], 0, atol=0.3)
