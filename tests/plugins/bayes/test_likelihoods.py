"""Each likelihood in NumPy and in PyMC, against SciPy, quadrature and difference quotients."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import recidia as rc
from tests.plugins.bayes.helpers import LATENCY, SAMPLED, cure_cohort, cure_log_likelihood, fit

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "error::RuntimeWarning")
X, Y, _ = cure_cohort(0, rows=300)
DESIGN = np.column_stack([np.ones(len(X)), X])


def assert_same_posterior(model, log_likelihood):
    """Densities may differ by a constant. `log_likelihood` takes coefficients in the user's units."""
    posterior, pymc_model = model._posterior, model.to_pymc()
    mode, covariance = posterior.laplace()
    points = np.random.default_rng(0).multivariate_normal(mode, covariance, 3)
    point = pymc_model["standardised"]
    outputs = [pymc_model["likelihood"], pymc_model["coefficient"]]
    in_pymc = pymc_model.compile_fn(outputs, inputs=[point], mode="FAST_COMPILE", point_fn=False)
    likelihoods, coefficients = zip(*map(in_pymc, points), strict=True)
    expected = np.array([log_likelihood(each) for each in coefficients])
    assert np.ptp(likelihoods - expected) < 1e-6
    expected += stats.norm.logpdf(points, *posterior.prior).sum(axis=1)
    assert np.ptp(posterior.log_density(points, precise=True) - expected) < 1e-6
    assert np.ptp(posterior.log_density(points) - expected) < 1e-3

    def slopes(at):
        steps = 1e-3 * np.eye(len(at))
        return (posterior.log_density(at + steps, True) - posterior.log_density(at - steps, True)) / 2e-3

    assert_allclose(slopes(mode), 0, atol=2e-3)
    curvature = [(slopes(mode - step) - slopes(mode + step)) / 2e-3 for step in 1e-3 * np.eye(len(mode))]
    assert_allclose(np.linalg.inv(covariance), curvature, rtol=1e-3, atol=1e-2)


def test_logistic():
    assert_same_posterior(
        fit("bayes_logistic", X, Y),
        lambda line: stats.bernoulli.logpmf(Y["event"], special.expit(DESIGN @ line)).sum(),
    )


def test_cox_integrates_the_gamma_steps_out():
    model = fit("bayes_cox", X, Y, intervals=3, baseline_weight=4)
    baseline, log_steps = model._posterior.baseline, np.linspace(-25, 3, 20_001)[:, None]
    exposure = (baseline.reached[:, None] - np.arange(4)).clip(0, 1)
    events = np.histogram(Y["time"][Y["event"] == 1], model.knots_ * (1 + 1e-12))[0]

    def integrated(slopes):
        score = (X - X.mean()).to_numpy() @ slopes
        terms = (events + 1) * log_steps - np.exp(log_steps) * (4 + np.exp(score) @ exposure)
        return score @ Y["event"] + special.logsumexp(terms, axis=0).sum()

    assert_same_posterior(model, integrated)


@pytest.mark.parametrize(
    ("family", "times"), [*((family, "exact") for family in LATENCY), ("weibull", "periods")]
)
def test_cure(family, times):
    y = Y.assign(time=np.ceil(4 * Y["time"])) if times == "periods" else Y
    event_times = np.append(0, np.unique(y["time"][y["event"] == 1]))
    start = event_times[np.searchsorted(event_times, y["time"]) - 1] if times == "periods" else None

    def expected(line):
        parameters = special.expit(DESIGN @ line[:4]), np.exp(line[4]), line[-1]
        with np.errstate(divide="ignore"):
            return cure_log_likelihood(family, *parameters, y, start).sum()

    assert_same_posterior(fit("bayes_cure", X, y, family=family, times=times, latency=[]), expected)


@pytest.mark.parametrize("name", SAMPLED)
def test_a_pickled_model_holds_nobodys_rows_and_takes_them_back(name):
    model, y = fit(name, X, Y), Y["event"] if name == "bayes_logistic" else Y
    larger = fit(name, *cure_cohort(0, rows=3000)[:2])
    assert len(pickle.dumps(larger)) == pytest.approx(len(pickle.dumps(model)), abs=200)
    copy = pickle.loads(pickle.dumps(model))
    with pytest.raises(rc.RecidiaError, match=r"to_pymc\(X, y\)"):
        copy.to_pymc()
    for given, kept in zip(copy.to_pymc(X, y).data_vars, model.to_pymc().data_vars, strict=True):
        assert_allclose(given.get_value(), kept.get_value())
