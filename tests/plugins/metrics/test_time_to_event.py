import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lifelines.utils import concordance_index

import recidia as rc
from tests.plugins.survival.helpers import outcome

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
people = st.lists(
    st.tuples(st.integers(0, 5), st.integers(0, 1), st.integers(-3, 3), st.sampled_from([0, 0.5, 1, 3])),
    max_size=25,
)


def count_every_pair(time, event, score, own_weight, other_weight):
    concordant = comparable = 0.0
    for i in np.flatnonzero(event):
        for j in range(len(time)):
            if time[i] < time[j] or (time[i] == time[j] and not event[j]):
                comparable += own_weight[i] * other_weight[j]
                concordant += own_weight[i] * other_weight[j] * (np.sign(score[i] - score[j]) + 1) / 2
    return concordant / comparable if comparable else np.nan


@given(people, st.booleans())
@settings(max_examples=150)
def test_concordance_equals_a_count_of_every_pair(rows, weighted):
    time, event, score, weight = np.array([(2, 0, 0, 1), *rows], dtype=float).T
    weight = weight if weighted else np.ones(len(time))
    ours = rc.metric("concordance")(outcome(time, event), score, sample_weight=weight if weighted else None)
    assert ours == pytest.approx(count_every_pair(time, event, score, weight, weight), nan_ok=True)


@given(people, st.sampled_from([None, 2, 3.5]))
@settings(max_examples=150)
def test_unos_concordance_equals_a_weighted_count(rows, horizon):
    time, event, score, weight = np.array([(2, 0, 0, 1), *rows], dtype=float).T
    own = np.where(time <= (horizon or np.inf), weight, 0)
    for moment in set(time[(event == 0) & (weight > 0)]):
        later, censored = weight[time > moment].sum(), weight[(time == moment) & (event == 0)].sum()
        if later:
            own[time > moment] /= (later / (later + censored)) ** 2
    ours = rc.metric("uno_concordance")(outcome(time, event), score, sample_weight=weight, horizon=horizon)
    assert ours == pytest.approx(count_every_pair(time, event, score, own, weight), nan_ok=True)


def test_rossi_where_everybody_is_censored_at_the_end(rossi_xy):
    X, y = rossi_xy
    risk = X["prio"] / 20
    harrell = concordance_index(y["time"], -risk, y["event"])
    assert rc.metric("concordance")(y, risk) == pytest.approx(harrell)
    assert rc.metric("uno_concordance")(y, risk) == pytest.approx(harrell)
    assert rc.metric("brier")(y, risk, horizon=52) == pytest.approx(np.mean((y["event"] - risk) ** 2))
    assert rc.metric("auc")(y, risk, horizon=26) == pytest.approx(rc.metric("auc")(y["time"] <= 26, risk))


@pytest.mark.parametrize("tied", [False, True])
def test_heavy_censoring_leaves_every_weighted_metric_at_its_uncensored_value(tied):
    rng = np.random.default_rng(0)
    hazard = 0.1 * rng.lognormal(size=200_000)
    until, leaves = rng.exponential(1 / hazard), rng.exponential(3, len(hazard))
    if tied:
        until, leaves = np.ceil(until), np.ceil(leaves)
    full, seen = outcome(until, np.ones(len(until))), outcome(np.minimum(until, leaves), until <= leaves)
    assert seen["event"].mean() < 0.36
    curves = pd.DataFrame({time: 1 - np.exp(-hazard * time) for time in (1, 2, 5)})
    for name in ("auc", "brier", "log_loss", "recall", "false_positive_rate", "precision", "uno_concordance"):
        metric = rc.metric(name)
        assert metric(seen, curves[5], horizon=5) == pytest.approx(
            metric(full, curves[5], horizon=5), abs=0.005
        ), name
    for name in ("calibration_slope", "observed_expected"):
        assert rc.metric(name)(seen, curves[5], horizon=5) == pytest.approx(1, abs=0.02)
    integrated = rc.metric("integrated_brier")
    assert integrated(seen, curves) == pytest.approx(integrated(full, curves), abs=0.001)


def test_integrated_brier_is_the_trapezoid_over_the_span_in_any_column_order():
    y = outcome([1, 2, 3, 4, 6], [1, 0, 1, 0, 1])
    risks = pd.DataFrame(np.random.default_rng(0).random((5, 3)), columns=[5, 1, 2])
    weight = [1, 2, 0.5, 0, 1]
    at = {time: rc.metric("brier")(y, risks[time], horizon=time, sample_weight=weight) for time in risks}
    integrated = rc.metric("integrated_brier")
    expected = ((at[1] + at[2]) / 2 + 3 * (at[2] + at[5]) / 2) / 4
    assert integrated(y, risks, sample_weight=weight) == pytest.approx(expected)
    assert integrated(y, risks[[2]], sample_weight=weight) == pytest.approx(at[2])
