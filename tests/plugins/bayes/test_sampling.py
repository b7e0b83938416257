"""Diagnostics, retries, and the limit on size."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import recidia as rc
from recidia_plugins.bayes import sampling
from recidia_plugins.bayes.diagnostics import convergence
from tests.helpers import experiment
from tests.plugins.bayes.helpers import SAMPLED, cox_cohort, fit
from tests.plugins.survival.helpers import outcome

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.mark.parametrize("length", [500, 501])
def test_diagnostics_match_arviz(length):
    import arviz

    noise = np.random.default_rng(0).normal(size=(4, length, 5))
    draws = np.stack(
        [lfilter([1], [1, -memory], noise[..., j]) for j, memory in enumerate([0, 0.9, -0.4, 0, 0])], -1
    )
    draws[0, :, 3] += 0.3
    draws[0, :, 4] *= 2
    expected = [
        [arviz.rhat(one), arviz.ess(one, method="bulk"), arviz.ess(one, method="tail", prob=(0.05, 0.95))]
        for one in draws.transpose(2, 0, 1)
    ]
    assert_allclose(convergence(draws)["r_hat"], np.array(expected)[:, 0], rtol=1e-4)
    assert_allclose(convergence(draws), expected, rtol=0.02)


def apart(draws):
    draws[0] += draws.std(axis=(0, 1))
    return draws, 0


def sticky(draws):
    return np.tile(np.repeat(draws[:1, :20], draws.shape[1] // 40, axis=1), (len(draws), 2, 1)), 0


def divergent(draws):
    return draws, 3


def spoil(monkeypatch, fault, times):
    """Spoils the first runs of the sampler, and lists the settings of all."""
    run, runs = sampling._run, []

    def spoiled(*arguments, **settings):
        runs.append(settings)
        draws, divergences, steps = run(*arguments, **settings)
        return *(fault(draws) if len(runs) <= times else (draws, divergences)), steps

    monkeypatch.setattr(sampling, "_run", spoiled)
    return runs


@pytest.mark.parametrize("fault", [apart, sticky, divergent])
def test_a_faulty_run_is_retried_with_safer_settings(fault, monkeypatch):
    runs = spoil(monkeypatch, fault, times=1)
    model = fit("bayes_cox", *cox_cohort(0, rows=100)[:2])
    assert len(runs) == model.attempts_ == 2
    assert all(runs[1][setting] > runs[0][setting] for setting in ("tune", "target_accept"))
    assert runs[1]["draws"] > runs[0]["draws"] or fault is divergent
    assert model.summary()["r_hat"].max() <= 1.01


@pytest.mark.parametrize(
    ("fault", "message"),
    [(apart, r"R-hat is 1\.\d+ for '"), (sticky, "effective draws"), (divergent, "3 draws diverged")],
)
def test_a_fit_that_never_converges_says_why(fault, message, monkeypatch):
    spoil(monkeypatch, fault, times=3)
    with pytest.raises(rc.RecidiaError, match=f"did not converge.*{message}"):
        fit("bayes_cox", *cox_cohort(0, rows=100)[:2], draws=200)


def test_no_retry_starts_that_would_pass_the_time_limit(monkeypatch):
    runs = spoil(monkeypatch, apart, times=3)
    with pytest.raises(rc.RecidiaError, match="another attempt would pass `max_minutes`: R-hat"):
        fit("bayes_cox", *cox_cohort(0, rows=100)[:2], max_minutes=0.005)
    assert len(runs) == 1


def test_a_failed_candidate_is_listed_and_not_ranked():
    result = experiment(models=["logistic", rc.use("bayes_logistic", draws=10, chains=1)]).run()
    assert result.failures["cause"].str.contains("did not converge").all() and len(result.failures) == 1
    assert set(result.metrics["model"]) == {"baseline", "logistic"}


def test_the_seed_settles_the_draws_whatever_the_threads():
    X, y, _ = cox_cohort(0, rows=100)
    draws = fit("bayes_cox", X, y).draws_
    assert_array_equal(fit("bayes_cox", X, y, n_jobs=2).draws_, draws)
    assert not np.allclose(fit("bayes_cox", X, y, random_state=1).draws_, draws)


@pytest.mark.parametrize("name", SAMPLED)
def test_a_long_fit_is_refused_with_its_time_and_an_alternative(name, monkeypatch):
    runs, random = spoil(monkeypatch, divergent, times=3), np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(200_000, 3)))
    y = outcome(random.exponential(size=len(X)), random.random(len(X)) < 0.5)
    with pytest.raises(
        rc.RecidiaError, match=r"200,000 distinct rows would take about \d+ minutes.*Use `(logistic|cox)`"
    ):
        fit(name, X, y, chains=4, draws=20_000)
    assert not runs


def test_many_rows_of_few_kinds_are_sampled():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.integers(2, size=300_000)})
    y = pd.DataFrame({"event": random.random(len(X)) < np.where(X["x"], 0.5, 0.2)})
    found = fit("bayes_logistic", X, y, max_minutes=0.01).summary().loc["x"]
    assert found["sd"] == pytest.approx(np.sqrt((1 / 0.25 + 1 / 0.16) / 150_000), rel=0.1)
    assert found["estimate"] == pytest.approx(np.log(4), abs=0.025)
