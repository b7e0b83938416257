import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from numpy.testing import assert_allclose, assert_array_equal

from recidia.api import NoFollowUpError, at_horizon, censoring_curve, survival_curve

people = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 1), st.integers(0, 3)), max_size=30)


@given(people, st.sampled_from([0, 1, 2.5, 4, 5]))
def test_the_weighted_event_rate_is_one_minus_kaplan_meier(rows, horizon):
    time, event, weight = np.array([(5, 0, 1), *rows], dtype=float).T
    survival = KaplanMeierFitter().fit(*(np.repeat(part, weight.astype(int)) for part in (time, event)))
    labels, weights = at_horizon(time, event, horizon, weight)
    assert survival_curve(time, event, weight).at(horizon) == pytest.approx(
        survival.predict(horizon), abs=1e-12
    )
    assert np.average(labels, weights=weights) == pytest.approx(1 - survival.predict(horizon), abs=1e-12)
    assert weights.sum() == pytest.approx(weight.sum())


def test_events_leave_before_censorings_at_a_tie():
    time, event = np.array([1.0, 1, 2, 3]), np.array([1, 0, 1, 0])
    assert_allclose(censoring_curve(time, event).at(np.array([0.5, 1, 2, 3])), [1, 2 / 3, 2 / 3, 0])
    labels, weights = at_horizon(time, event, 2.5)
    assert_array_equal(labels, [1, 0, 1, 0])
    assert_allclose(weights, [1, 0, 1.5, 1.5])


def test_a_fixed_study_end_needs_no_weights(rossi):
    labels, weights = at_horizon(rossi["week"].to_numpy(), rossi["arrest"].to_numpy(), 52)
    assert_array_equal(labels, rossi["arrest"])
    assert_array_equal(weights, 1)


def test_a_horizon_that_nobody_reached_is_refused(rossi):
    with pytest.raises(NoFollowUpError, match="horizon 53: the longest follow-up is 52"):
        at_horizon(rossi["week"].to_numpy(), rossi["arrest"].to_numpy(), 53)


@given(st.integers(0, 10**6))
def test_rounding_does_not_hide_that_nobody_reached_the_horizon(seed):
    weight = np.random.default_rng(seed).uniform(0.1, 3, 5)
    with pytest.raises(NoFollowUpError):
        at_horizon(np.array([1.0, 2, 2, 2, 2]), np.array([1, 1, 0, 1, 0]), 3, weight)
