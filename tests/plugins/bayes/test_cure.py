import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logsumexp

import recidia as rc
from tests.plugins.bayes.helpers import LATENCY, cure_cohort, cure_log_likelihood, fit
from tests.plugins.survival.helpers import outcome

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::FutureWarning")


def parameters(model, X):
    """p, μ and r by draw and row, from the reported draws alone."""
    draws = model.to_arviz().posterior["coefficient"].values.reshape(-1, len(model.summary()))
    design = np.column_stack([np.ones(len(X)), X]).T
    return expit(draws[:, :4] @ design), np.exp(draws[:, 4:8] @ design), draws[:, 8:].prod(axis=1)[:, None]


@pytest.mark.parametrize("family", LATENCY)
def test_each_family_recovers_its_truth_and_reports_what_its_draws_imply(family):
    X, y, truth = cure_cohort(1, family=family, shape=2.0)
    # In days, a latency intercept that ignored the unit would be far off.
    y["time"] *= 365
    truth["latency:intercept"] -= np.log(365) * (2.0 if family == "weibull" else 1)
    model = fit("bayes_cure", X, y, family=family, draws=500)
    summary = model.summary()
    assert ("shape" in summary.index) == (family != "exponential")
    assert ((summary["estimate"] - truth[summary.index]).abs() < 4 * summary["sd"]).all()

    few = X[10:15]
    ever, rate, shape = parameters(model, few)
    latency = LATENCY[family](rate, shape)
    assert_allclose(model.predict_risk(few, 400)[:, 0], (ever * latency.cdf(400)).mean(axis=0), rtol=0.01)
    for found, values, middle in (
        (model.ever_risk(few), ever, np.mean),
        (model.median_time(few), latency.median(), np.median),
    ):
        assert found.index.equals(few.index)
        assert_allclose(found["estimate"], middle(values, axis=0), rtol=0.02)
        assert_allclose(found[["low", "high"]].T, np.quantile(values, [0.025, 0.975], axis=0), rtol=0.05)
    assert_allclose(
        model.log_likelihood(few, y[10:15]),
        cure_log_likelihood(family, ever, rate, shape, y[10:15]),
        rtol=1e-7,
    )


def test_the_base_changes_the_latency_estimates_and_nothing_else():
    X, y, _ = cure_cohort(0, rows=200)
    natural, paper = fit("bayes_cure", X, y), fit("bayes_cure", X, y, base=1.1)
    factor = np.where(natural.summary().index.str.startswith("latency:"), np.log(1.1), 1)
    assert_allclose(paper.summary()["estimate"] * factor, natural.summary()["estimate"])
    assert_allclose(paper.summary()["ratio"], natural.summary()["ratio"])
    assert_allclose(paper.predict_risk(X, 2), natural.predict_risk(X, 2))


def test_each_part_has_its_own_features():
    X, y, _ = cure_cohort(0, rows=300)
    X["site"] = np.resize(["a", "b", "c"], len(X))
    model = fit("bayes_cure", X, y, incidence=["site", "age"], latency=["prior"])
    incidence = ["incidence:intercept", "incidence:age", "incidence:site=b", "incidence:site=c"]
    assert list(model.summary().index) == [*incidence, "latency:intercept", "latency:prior", "shape"]
    assert model.ever_risk(X.assign(prior=9)).equals(model.ever_risk(X))
    assert model.median_time(X.assign(age=9)).equals(model.median_time(X))
    assert fit("bayes_cure", X, y, incidence=[], latency=[]).predict(X).std() < 1e-12


def test_the_chance_of_ever_having_the_event_after_time_without_it():
    X, y, _ = cure_cohort(0)
    model, few, after = fit("bayes_cure", X, y, draws=500), X[:4], np.array([0, 0.5, 2, 0.5])
    ever, rate, shape = parameters(model, few)
    later = ever * LATENCY["weibull"](rate, shape).sf(after)
    found, expected = model.ever_risk(few, after=after), later / (1 - ever + later)
    assert_allclose(found["estimate"], expected.mean(axis=0), rtol=0.02)
    assert_allclose(found[["low", "high"]].T, np.quantile(expected, [0.025, 0.975], axis=0), rtol=0.05)
    assert_allclose(found[:1], model.ever_risk(few[:1]))
    for bad in (-1, [1, 2], np.nan, "soon"):
        with pytest.raises(rc.RecidiaError, match="`after`"):
            model.ever_risk(few, after=bad)


def test_a_steep_weibull_with_late_censoring():
    random = np.random.default_rng(0)
    event = random.random(400) < 0.4
    X, y = pd.DataFrame(index=range(400)), outcome(np.where(event, random.weibull(3, 400), 52), event)
    model = fit("bayes_cure", X, y)
    assert model.summary().loc["shape", "estimate"] == pytest.approx(3, abs=0.5)
    assert model.ever_risk(X[:1]).loc[0, "estimate"] == pytest.approx(event.mean(), abs=0.01)


def test_periods_remove_the_bias_of_rounded_times():
    X, y, truth = cure_cohort(0, rows=2000)
    y["time"] = np.where(y["event"], np.ceil(y["time"]), np.floor(y["time"]))
    assert fit("bayes_cure", X, y).summary().loc["shape", "estimate"] == pytest.approx(
        truth["shape"], abs=0.12
    )
    assert fit("bayes_cure", X, y, times="exact").summary().loc["shape", "estimate"] > truth["shape"] + 0.4


def test_loo_prefers_the_true_family():
    import arviz

    X, y, _ = cure_cohort(0, rows=300, shape=2.5)
    models = {
        family: fit("bayes_cure", X, y, family=family) for family in ("exponential", "lognormal", "weibull")
    }
    scores = {family: model.loo(X, y) for family, model in models.items()}
    assert list(arviz.compare(scores).index) == ["weibull", "lognormal", "exponential"]
    pointwise = cure_log_likelihood("weibull", *parameters(models["weibull"], X), y)
    importance_sampled = (np.log(len(pointwise)) - logsumexp(-pointwise, axis=0)).sum()
    # ArviZ 1 renamed it.
    found = scores["weibull"].elpd_loo if arviz.__version__ < "1" else scores["weibull"].elpd
    assert found == pytest.approx(importance_sampled, abs=0.5)


def test_loo_refuses_what_it_would_get_wrong():
    X, y, _ = cure_cohort(0, rows=400)
    model = fit("bayes_cure", X[:200], y[:200])
    for other in (slice(100), slice(200, None)):
        with pytest.raises(rc.RecidiaError, match="the 200 rows that were fitted on"):
            model.loo(X[other], y[other])
    with pytest.raises(rc.RecidiaError, match="without weights"):
        fit("bayes_cure", X, y, sample_weight=np.linspace(1, 2, 400)).loo(X, y)
