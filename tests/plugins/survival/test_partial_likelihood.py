import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from recidia_plugins.survival.partial_likelihood import RiskSets, derivatives, fit_cox


def literal_efron(time, event, weight, score):
    total, hazard = 0.0, weight * np.exp(score)
    for moment in set(time[event == 1]):
        tied = (time == moment) & (event == 1)
        total += weight[tied] @ score[tied]
        for gone in np.arange(tied.sum()) / tied.sum():
            total -= weight[tied].mean() * np.log(hazard[time >= moment].sum() - gone * hazard[tied].sum())
    return total


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans()), max_size=25), st.integers(0, 99))
def test_derivatives_are_those_of_the_literal_likelihood(people, seed):
    time, event = np.array([(2, True), *people]).T
    rng = np.random.default_rng(seed)
    X, beta, weight = rng.normal(size=(len(time), 2)), rng.normal(size=2), rng.uniform(0.2, 2, len(time))
    sets = RiskSets(time, event, weight)
    value, gradient, information = derivatives(sets, X[sets.order], beta)
    assert value == pytest.approx(literal_efron(time, event, weight, X @ beta))
    assert_allclose(
        gradient, approx_fprime(beta, lambda b: literal_efron(time, event, weight, X @ b)), atol=1e-4
    )
    assert_allclose(
        information, -approx_fprime(beta, lambda b: derivatives(sets, X[sets.order], b)[1]), atol=1e-4
    )


def test_a_start_changes_nothing_even_if_bad(rossi_xy):
    X, y = rossi_xy
    sets = RiskSets(y["time"].to_numpy(), y["event"].to_numpy())
    fit = fit_cox(sets, X.to_numpy())
    for start in (fit.coefficients * 0.9, np.full(7, 50.0)):
        assert_allclose(fit_cox(sets, X.to_numpy(), start=start).coefficients, fit.coefficients, atol=1e-9)


def test_a_column_that_orders_the_events_perfectly_is_ridged():
    time = np.arange(1.0, 201)
    X = np.column_stack([-time, np.random.default_rng(0).normal(size=200)])
    fit = fit_cox(RiskSets(time, np.ones(200)), X)
    assert fit.ridged[0]
    assert 0 < fit.coefficients[0] < 1


def test_the_baseline_without_ties_is_nelson_aalen():
    sets = RiskSets(np.array([3.0, -0.0, 2, 5]), np.array([1, 1, 0, 1]))
    assert sets.times.tolist() == [0, 3, 5]
    assert_allclose(sets.baseline_hazard(np.zeros(4)), np.cumsum([1 / 4, 1 / 2, 1]))
