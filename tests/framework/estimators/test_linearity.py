import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import chi2

from recidia.api import effective_weights, fit_log_odds, linearity_p


def items(rng, rows, bend):
    x = rng.integers(1, 10, rows).astype(float)
    return x, (rng.random(rows) < expit(-1 + 0.2 * (x - 5) + bend * (x - 5) ** 2)).astype(int)


def test_newton_finds_the_posterior_mode_and_its_curvature():
    rng = np.random.default_rng(0)
    columns, counts, offset = rng.normal(size=(30, 3)), rng.integers(1, 9, 30), rng.normal(size=30)
    events, precision = rng.binomial(counts, 0.3), np.array([0, 1, 5.0])

    def loss(at):
        risk = expit(columns @ at + offset)
        return -events @ np.log(risk) - (counts - events) @ np.log1p(-risk) + precision @ at**2 / 2

    at, information = fit_log_odds(columns, events, counts, precision, offset)
    np.testing.assert_allclose(at, minimize(loss, np.zeros(3)).x, atol=1e-5)
    step = np.array([1, -2, 3]) * 1e-4
    assert step @ information @ step == pytest.approx(
        loss(at + step) + loss(at - step) - 2 * loss(at), rel=1e-4
    )


def test_newton_converges_from_far_away():
    at, _ = fit_log_odds(np.ones((1, 1)), np.array([1.0]), np.array([4.0]), np.zeros(1), offset=25.0)
    assert expit(at[0] + 25) == pytest.approx(0.25)


def test_the_p_value_is_that_of_the_textbook_score_test():
    x, y = items(np.random.default_rng(1), 200, 0.04)
    full = np.vander(x, 3, increasing=True)
    line = minimize(lambda at: np.logaddexp(0, full[:, :2] @ at).sum() - y @ full[:, :2] @ at, [0, 0]).x
    risk = expit(full[:, :2] @ line)
    score = (y - risk) @ full
    statistic = score @ np.linalg.solve((full.T * risk * (1 - risk)) @ full, score)
    assert linearity_p(x, y) == pytest.approx(chi2.sf(statistic, 1), rel=1e-4)
    assert linearity_p(np.append(3e6 - 7 * x, np.nan), np.append(y, 1), np.full(201, 9)) == pytest.approx(
        linearity_p(x, y)
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_a_straight_link_is_called_bent_about_one_time_in_twenty(weighted):
    rng = np.random.default_rng(2)
    p = [
        linearity_p(*items(rng, 200, 0), rng.exponential(size=200) if weighted else None) for _ in range(500)
    ]
    assert 0.025 < np.mean(np.array(p) < 0.05) < 0.08


def test_a_u_shape_is_found():
    assert linearity_p(*items(np.random.default_rng(3), 400, 0.12)) < 1e-4


@pytest.mark.parametrize(
    ("x", "y"), [([1, 2, 1, 2], [0, 1, 1, 0]), ([1, 2, 3, 4], [1, 1, 1, 1]), ([1, 2, 3, 4], [0, 0, 1, 1])]
)
def test_no_test_with_two_values_one_class_or_separation(x, y):
    assert np.isnan(linearity_p(x, y))


def test_effective_weights_sum_to_kishs_sample_size():
    weights = effective_weights(np.array([0, 1, 0, 1]), np.array([10.0, 10, 30, 30]))
    assert weights.sum() == pytest.approx(80**2 / 2000)
