import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from recidia.api import Observed
from recidia_plugins.regression.partial_likelihood import derivatives, fit_cox
from recidia_plugins.regression.risk_sets import RiskSets
from recidia_plugins.regression.subdistribution import SubdistributionSets


def literal_efron(observed, stratum, score):
    time, status, weight = observed.time, observed.status, observed.weight
    entry = -1 if observed.entry is None else observed.entry
    total, hazard, in_sight = 0.0, weight * np.exp(score), observed.risk_table().censoring().just_before
    for moment, own in set(zip(time[status == 1], stratum[status == 1], strict=True)):
        tied = (time == moment) & (status == 1) & (stratum == own)
        share = 1.0 * (entry < moment) * (time >= moment)
        staying = (status > 1) & (time < moment)
        share[staying] = in_sight(moment) / in_sight(time[staying])
        total += weight[tied] @ score[tied]
        for gone in np.arange(tied.sum()) / tied.sum():
            at_risk = hazard @ (share * (stratum == own))
            total -= weight[tied].mean() * np.log(at_risk - gone * hazard[tied].sum())
    return total


@pytest.mark.parametrize("kind", ["plain", "entry", "competing"])
@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 2), st.integers(0, 1)), max_size=25),
    st.integers(0, 99),
)
def test_derivatives_are_those_of_the_literal_likelihood(kind, people, seed):
    time, cause, stratum = np.array([(2, 1, 0), *people]).T
    rng = np.random.default_rng(seed)
    X, beta, weight = rng.normal(size=(len(time), 2)), rng.normal(size=2), rng.uniform(0.2, 2, len(time))
    entry = time - rng.integers(1, 4, len(time)) if kind == "entry" else None
    observed = Observed.of_causes(cause if kind == "competing" else cause % 2, time, entry).weighted(weight)
    sets = SubdistributionSets(observed, stratum)
    value, gradient, information = derivatives(sets, X, beta)
    assert value == pytest.approx(literal_efron(observed, stratum, X @ beta), abs=1e-9)
    assert_allclose(
        gradient, approx_fprime(beta, lambda b: literal_efron(observed, stratum, X @ b)), atol=1e-4
    )
    assert_allclose(information, -approx_fprime(beta, lambda b: derivatives(sets, X, b)[1]), atol=1e-4)


def test_a_start_changes_nothing_even_if_bad(rossi_xy):
    X, y = rossi_xy
    sets = RiskSets(Observed.of(y))
    fit = fit_cox(sets, X.to_numpy())
    for start in (fit.coefficients * 0.9, np.full(7, 50.0)):
        assert_allclose(fit_cox(sets, X.to_numpy(), start=start).coefficients, fit.coefficients, atol=1e-9)


def test_a_column_that_orders_the_events_perfectly_is_ridged():
    time = np.arange(1.0, 201)
    X = np.column_stack([-time, np.random.default_rng(0).normal(size=200)])
    fit = fit_cox(RiskSets(Observed(np.ones(200), time)), X)
    assert fit.ridged[0]
    assert 0 < fit.coefficients[0] < 1


def test_the_baseline_without_ties_is_nelson_aalen():
    sets = RiskSets(Observed(np.array([1, 1, 0, 1]), np.array([3.0, -0.0, 2, 5])))
    assert sets.times.tolist() == [-np.inf, 0, 3, 5]
    assert_allclose(sets.baseline_hazard(np.zeros(4)), np.cumsum([0, 1 / 4, 1 / 2, 1]))
