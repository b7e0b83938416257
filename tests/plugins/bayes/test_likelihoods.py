"""The compiled arithmetic, against SciPy and difference quotients."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from recidia_plugins.bayes import cox, cure, kernels, logistic
from recidia_plugins.bayes.sampling import Target
from tests.plugins.bayes.helpers import LATENCY, cure_log_likelihood
from tests.plugins.survival.helpers import outcome

ROWS = 37


@pytest.fixture
def random():
    return np.random.default_rng(0)


def assert_same_posterior(target, log_likelihood, random):
    """Values and gradients, in coordinates that are shifted and mixed."""
    size = target.prior.shape[1]
    centre, root = 0.2 * random.normal(size=size), 0.1 * random.normal(size=(size, size))

    def expected(z):
        point = centre + z @ root
        return (
            target.weight @ log_likelihood(point)
            - np.square((point - target.prior[0]) / target.prior[1]).sum() / 2
        )

    for z in random.normal(size=(3, size)):
        value, gradient = target.density(centre, root)(z)
        assert value == pytest.approx(expected(z), rel=1e-9)
        slopes = [(expected(z + step) - expected(z - step)) / 2e-5 for step in 1e-5 * np.eye(size)]
        assert_allclose(gradient, slopes, rtol=1e-4, atol=1e-4)


def weight_and_prior(random, size, rows=ROWS):
    return random.uniform(0.5, 3, rows), random.uniform(0.5, 2, (2, size))


def test_logistic(random):
    design, event = random.normal(size=(3, ROWS)), random.integers(2, size=ROWS)
    target = Target(logistic.likelihood, (), (design,), (event,), *weight_and_prior(random, 3))
    assert_same_posterior(
        target, lambda point: stats.bernoulli.logpmf(event, special.expit(point @ design)), random
    )


def test_cox_integrates_the_gamma_steps_out(random):
    design, exposure, events = (
        random.normal(size=(3, ROWS)),
        random.random((4, ROWS)),
        random.random((4, ROWS)) < 0.1,
    )
    columns, (weight, prior) = (
        (events.sum(axis=1) + 2.0, np.full(4, 0.5)),
        weight_and_prior(random, 3, rows=4),
    )
    target = Target(cox.likelihood, (), (design @ events.T, design), columns, weight, prior, exposure)
    steps = np.linspace(0, 5, 20_001)[1:, None]

    def integrated(point):
        ratios = np.exp(point @ design)
        likelihood = np.exp(
            events @ np.log(ratios) + events.sum(axis=1) * np.log(steps) - steps * (exposure @ ratios)
        )
        return np.log((likelihood * steps * np.exp(-0.5 * steps)).sum(axis=0) * steps[0]) - special.gammaln(
            columns[0]
        )

    assert events.any(axis=1).all()
    assert_same_posterior(target, integrated, random)


@pytest.mark.parametrize("times", ["exact", "periods"])
@pytest.mark.parametrize("family", LATENCY)
def test_cure(family, times, random):
    design, y = (
        random.normal(size=(2, ROWS)),
        outcome(random.integers(1, 6, ROWS) / 2, random.random(ROWS) < 0.6),
    )
    time, event, has_shape = y["time"].to_numpy(), y["event"].to_numpy(), family != "exponential"
    columns = event, np.log(time), np.log(np.maximum(time - 0.5, 0.5))
    designs = (design, design, *[np.ones((1, ROWS))] * has_shape)
    target = Target(
        cure.likelihood, (family, times), designs, columns, *weight_and_prior(random, 4 + has_shape)
    )

    def expected(point):
        parameters = special.expit(point[:2] @ design), np.exp(point[2:4] @ design), np.exp(point[-1])
        if times == "periods":
            return cure_log_likelihood(family, *parameters, y, start=time - 0.5)
        return cure_log_likelihood(family, *parameters, y) + event * np.log(time)

    assert_same_posterior(target, expected, random)


def test_a_weibull_censored_far_in_its_tail_is_finite():
    one, time = np.ones((1, 1)), np.log([52.0])
    columns, prior = (np.zeros(1), time, time), np.array([[0, 0, np.log(3)], [1, 1, 1]])
    target = Target(cure.likelihood, ("weibull", "exact"), (one, one, one), columns, one[0], prior)
    value, gradient = target.density(prior[0], np.eye(3))(np.zeros(3))
    assert value == pytest.approx(np.log(0.5))
    assert_allclose(gradient, [-0.5, 0, 0], atol=1e-12)


def test_kernels_match_the_libraries(random):
    powers = random.uniform(-299, 299, 2000)
    assert_allclose([kernels.exp(x) for x in powers], np.exp(powers), rtol=1e-12)
    numbers = np.exp([*powers, *powers / 1e4])
    assert_allclose([kernels.log(x) for x in numbers], np.log(numbers), rtol=1e-13)
    assert 0 < kernels.exp(-1e308) < kernels.exp(1e308) ** 2 < np.inf
    shapes = np.exp(random.uniform(-3, 6, 2000))
    places = stats.gamma.isf(np.exp(-(random.uniform(0.01, 8, 2000) ** 2)), shapes)
    found = [kernels.gammaincc(*pair) for pair in zip(shapes, places, strict=True)]
    assert_allclose(found, special.gammaincc(shapes, places), rtol=1e-8)
    assert_allclose([kernels.psi(x) for x in shapes], special.psi(shapes), atol=1e-6)
